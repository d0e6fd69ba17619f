"""The tuner, judged by its defining sum."""

from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import numpy as np
import scipy.signal
from gnuradio.gpudsp.bench import reference

from operations.samples import USUAL_FORMATS, random_samples
from operations.spec import CARDS, PAIR, SIDE_BY_SIDE, TAPS, Block, Spec

RATE = 1e6


def turns_at(freqs_hz, samples):
    """[tuner, sample], modulo 1. Whole hertz go apart, so that no digits are lost."""
    whole = np.rint(freqs_hz)[:, None]
    return (whole * samples % RATE + (freqs_hz[:, None] - whole) * samples) / RATE


@dataclass(frozen=True)
class Shape(Spec):
    tuners: int
    ratio: float  # of the input's rate to the output's
    widths: tuple = ()  # over the output's rate, taken in turn
    input_type: str = "cf32"
    n_taps: int = 0
    complex_taps: bool = False
    atten: float = 80
    batch: int = 1
    interleaved: bool = False
    output_type: str = "auto"

    name = "tuner"
    methods: ClassVar = {"fft": 20, "zoom": 8, "mix": 6}

    def freqs_hz(self):
        """The first few lie where the spectrum wraps."""
        drawn = np.random.default_rng(self.tuners).uniform(-0.5, 0.5, self.tuners)
        edges = [0.5, 0.0, -0.5, -1e-4][: self.tuners - 1]
        return RATE * np.concatenate([edges, drawn[len(edges) :]])

    def filter_arguments(self):
        if self.n_taps:
            rng, kind = np.random.default_rng(1), self.tap_type(self.complex_taps)
            return {"taps": random_samples(rng, kind, (self.n_taps,))[1]}
        widths = np.resize(self.widths, self.tuners) * (RATE / self.ratio)
        return {"atten": self.atten} | ({"bandwidth_hz": widths} if self.widths else {})

    def as_stream(self):
        given = (self.freqs_hz(), RATE, RATE / self.ratio)
        return "Tuner", "tuner", given, self.filter_arguments()

    def config(self):
        return self.filter_arguments() | {
            "freqs_hz": self.freqs_hz(),
            "samp_rate": RATE,
            "out_rate_hz": RATE / self.ratio,
            "input_type": self.input_type,
            "batch": self.batch,
        }

    def samples(self, n_in):
        rng = np.random.default_rng(0)
        return random_samples(rng, self.input_type, (self.batch, n_in))

    def answer(self, x):
        n = np.arange(x.shape[1])
        turns = turns_at(self.freqs_hz(), n + max(self.n_taps - 1, 0) / 2)
        mixed = x[:, None] * np.exp(-2j * np.pi * turns)
        step = Fraction(RATE) / Fraction(RATE / self.ratio)
        step = round(step) if self.ratio % 1 == 0 else step
        times = np.arange(int(np.ceil(len(n) / self.ratio - 1e-9)), dtype=object) * step
        if self.n_taps:
            taps = self.filter_arguments()["taps"][None, None]
            y = scipy.signal.fftconvolve(mixed, taps, axes=-1)
            return y[..., times.astype(int)].swapaxes(1, 2)
        y = np.empty((len(x), len(times), self.tuners), complex)
        widths = np.resize(self.widths or 0.8, self.tuners)
        for width in set(widths):
            design = (
                width / self.ratio,
                1 / self.ratio,
                self.atten,
                4 + 2 * self.in_double,
            )
            own = np.ascontiguousarray(mixed[:, widths == width])
            y[..., widths == width] = reference.tuner_filter(
                own, times, *design
            ).swapaxes(0, 1)
        return y

    def methods_on(self, limits):
        """The CPU has the same ones."""
        return super().methods_on(limits or CARDS["H100"])

    def usual_length(self):
        return int(min(900 * self.ratio / min(self.widths or [1]), 60_000)) + 1


SWEEP = [
    Shape(1, 1),
    Shape(2, 1.0001, input_type="f32"),
    Shape(3, 2, (1.0,), "cu8", batch=2),
    Shape(5, 2.5, (0.9, 0.4, 0.05), atten=120),
    Shape(17, 3, atten=20),
    Shape(70, np.pi, input_type="ci16"),
    Shape(1, 1, (0.05,)),
    Shape(4, 7.3, (0.8, 0.3), "i8", **SIDE_BY_SIDE),
    Shape(9, 9.6, batch=5),
    Shape(2, 12, input_type="ci8", atten=50),
    Shape(33, 16, (0.5,)),
    Shape(6, 24.2, input_type="i16"),
    Shape(1, 50),
    Shape(11, 2.4e6 / 22050, (0.7, 0.3)),
    Shape(3, 100, input_type="f32", **SIDE_BY_SIDE),
    Shape(2, 130, (1.0,), batch=3),
    Shape(20, 200.5, atten=30),
    Shape(70, 400, input_type="ci16"),
    Shape(4, 1e3, (0.8, 0.1)),
    Shape(1, 5120, atten=120),
    *(
        Shape(
            tuners,
            down,
            (),
            kind,
            n_taps,
            tuners % 2 == 0,
            batch=batch,
            interleaved=down < 5,
        )
        for kind, (tuners, down, n_taps, batch) in zip(
            USUAL_FORMATS,
            [
                (1, 1, 1, 1),
                (2, 3, 40, 2),
                (5, 10, 201, 3),
                (9, 1, 3000, 1),
                (4, 97, 50, 1),
                (300, 7, 64, 1),
                (3, 2, 9, 4),
            ],
            strict=True,
        )
    ),
]
SMALL = [
    ("fft", Shape(3, 2.5, (0.8, 0.2), "cu8", batch=2), 6000),
    ("mix", Shape(2, 3, n_taps=20), 900),
    ("zoom", Shape(3, 14.7), 12_000),
]
EACH_PLAN = [
    ("fft", Shape(19, 100, input_type="i16", **SIDE_BY_SIDE), 40_000),
    ("zoom", Shape(70, 400, (0.8, 0.5)), 30_000),
    ("mix", Shape(9, 2, (), "f32", 700, True, **SIDE_BY_SIDE), 3000),
]
COMPILED = [
    ("zoom", Shape(5, 20_000, input_type="ci16")),
    ("mix", Shape(2, 3, n_taps=20)),
]
BAD_CONFIGS = [
    ({"freqs_hz": []}, "freqs_hz has 0 values; use 1 to 65536"),
    ({"freqs_hz": np.zeros(65537)}, "freqs_hz has 65537 values; use 1 to 65536"),
    (
        {"freqs_hz": [0, 500_001, 0]},
        r"freqs_hz\[1\] is 500001 Hz from the centre; use at most 500000 either",
    ),
    ({"freqs_hz": [0, 0, np.nan]}, r"freqs_hz\[2\] is nan"),
    ({"samp_rate": np.inf}, "samp_rate is inf; use a positive rate"),
    (
        {"out_rate_hz": 2e6},
        "out_rate_hz is 2000000; use .* up to the samp_rate of 1000000",
    ),
    ({"out_rate_hz": 0}, "out_rate_hz is 0; use 0.0596"),
    (
        {"bandwidth_hz": [1e5, 1e5]},
        "bandwidth_hz has 2 values; give one, or one for each of the 3",
    ),
    (
        {"bandwidth_hz": [400_001]},
        "bandwidth_hz has 400001; use more than 0, up to the out_rate_hz of 400000",
    ),
    (
        {"bandwidth_hz": [1]},
        "a band of 1 Hz is too narrow a part of .*; make .* 1.33 times",
    ),
    ({"atten": 121}, "atten is 121; use 20 to 120 dB, or to 260 with an input_type"),
    ({"atten": 261, "output_type": "cf64"}, "atten is 261; use 20 to 120 dB, or to 260"),
    ({"taps": TAPS}, "taps and bandwidth_hz are both given; use one"),
    (
        {"taps": TAPS, "bandwidth_hz": None},
        "taps need a whole decimation, and samp_rate / out_rate_hz is 2.5; use an "
        "out_rate_hz of 333333.3",
    ),
    ({"batch": 65537}, "batch is 65537; use 1 to 65536"),
]


class AtAnyTuning(Block):
    """Its tuners and its output's rate go with the rate and the centre that it gets."""

    def __call__(self, **options):
        rate = options.setdefault("samp_rate", RATE)
        freqs_hz = np.add(self.arguments["freqs_hz"], options.get("center_freq", 0))
        return super().__call__(
            freqs_hz=freqs_hz, out_rate_hz=rate * self.ratio, **options
        )


TUNED = {"freqs_hz": [1e3, -7e4], "samp_rate": 1024e3, "out_rate_hz": 256e3}
BLOCKS = [
    AtAnyTuning("tuner", 1 / 4, TUNED | {"taps": TAPS.tolist(), "vector_output": True})
]
CALLS = [("tune", (PAIR, [-0.2, 0.1], 1, 0.3))]
