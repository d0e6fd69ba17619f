"""The arb_resampler, judged by the sums of docs/maths.md."""

import functools
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import numpy as np
from gnuradio.gpudsp.bench import arb_reference

from operations.samples import USUAL_FORMATS, random_samples
from operations.spec import PAIR, SIDE_BY_SIDE, Block, Spec


@functools.cache
def exact(rate):
    """The first convergent of the rate's continued fraction that rounds to it."""
    terms, rest = [], Fraction(rate)
    while True:
        terms.append(Fraction(math.floor(rest)))
        convergent = functools.reduce(lambda tail, term: term + 1 / tail, terms[::-1])
        if float(convergent) == rate:
            return convergent
        rest = 1 / (rest - terms[-1])


def times_of(n_in, rate):
    """Of all the outputs of a stream at one rate."""
    return [m / exact(rate) for m in range(math.ceil(n_in * exact(rate)))]


@dataclass(frozen=True)
class Shape(Spec):
    rate: float
    n_taps: int = 0  # for the designed filter
    flt_size: int = 32
    atten: float = 100
    input_type: str = "cf32"
    batch: int = 1
    interleaved: bool = False
    output_type: str = "auto"

    name = "arb_resampler"
    methods: ClassVar = {"two-stage": 40, "polyphase": 20}
    can_take_over = True

    def taps(self):
        rng = np.random.default_rng(self.n_taps)
        kind = self.tap_type(False)
        return random_samples(rng, kind, (self.n_taps,))[1] if self.n_taps else None

    def samples(self, n_in):
        rng = np.random.default_rng(0)
        return random_samples(rng, self.input_type, (self.batch, n_in))

    def as_stream(self):
        given = (self.rate, self.taps(), self.flt_size, self.atten)
        return "ArbResampler", "arb_resampler", given, {}

    def config(self):
        same = ("rate", "flt_size", "atten", "input_type", "batch")
        return {name: getattr(self, name) for name in same} | {"taps": self.taps()}

    def item_shape(self, width):
        return ()

    def answer(self, x):
        return self.answer_at(x, times_of(x.shape[-1], self.rate), self.rate)

    def answer_at(self, x, times, rate):
        if self.n_taps:
            return arb_reference.by_taps(x, times, self.taps(), self.flt_size)
        return arb_reference.by_design(x, times, rate, self.atten)

    def usual_length(self):
        """Several tiles, where the rate allows that."""
        at_higher_rate = 4000 // min(self.batch, 4)
        wanted = max(at_higher_rate / max(self.rate, 1), min(50 / self.rate, 200_000), 5)
        return round(wanted) + 3

    def inputs_to_judge(self):
        """Also one that is shorter than the filter."""
        raw, x = self.samples(self.usual_length())
        return [(raw, self.answer(x)), (raw[:, :4], self.answer(x[:, :4]))]


def sweep():
    """Seeded shapes that reach every corner of every plan."""
    rng = np.random.default_rng(5)
    rates = [1.0, 2.0, 0.5, 0.25, 1 / 32, 0.1, 48000 / 44100, 1 + 3e-5, 1 - 3e-5, 1000.0]
    rates += [1 - 2**-53, 1 / 36, 0.0277, 2e-4, 1.7e-5, 333.3]
    rates += np.exp(np.linspace(np.log(0.002), np.log(40), 28)).tolist()
    for number, rate in enumerate(rates + rates[::2]):
        batch = int(rng.choice([1, 1, 1, 2, 3, 9] if rate > 0.005 else [1, 2]))
        flt_size = int(rng.choice([32, 32, 32, 1, 7, 128]))
        each = rng.choice([0.3, 5, 26, 26, 70, 300, 2000 if rate < 0.1 else 49])
        yield Shape(
            rate,
            math.ceil(each * flt_size * rng.uniform(0.9, 1)) * (number >= len(rates)),
            flt_size,
            float(rng.choice([100, 100, 100, 60, 130])),
            str(
                rng.choice(["cf32", "cf32", "cf32", "f32", "f32", "f32", *USUAL_FORMATS])
            ),
            batch,
            bool(batch > 1 and rng.random() < 0.6),
        )


SWEEP = list(sweep())
SMALL = [
    ("polyphase", Shape(1.37, 211, input_type="cu8", batch=2), 500),
    ("two-stage", Shape(0.73), 900),
]
EACH_PLAN = [
    ("two-stage", Shape(3.3, input_type="i16", batch=2), 1500),
    ("two-stage", Shape(1.01, **SIDE_BY_SIDE), 1500),
    ("two-stage", Shape(0.011, atten=120, **SIDE_BY_SIDE), 12_000),
    ("polyphase", Shape(0.05, 9000, input_type="f32"), 9000),
]
COMPILED = [
    ("two-stage", Shape(0.73)),
    ("two-stage", Shape(2.5, atten=130, input_type="i16", **SIDE_BY_SIDE)),
    ("polyphase", Shape(0.05, 9000, input_type="cu8")),
]
BAD_CONFIGS = [
    ({"rate": 0.0}, "rate is 0; use 1e-6 to 1e6 outputs for each input"),
    ({"rate": np.nan}, "rate is nan; use 1e-6 to 1e6"),
    ({"rate": 1_000_001}, "rate is 1000001; use 1e-6 to 1e6"),
    ({"flt_size": 2**16 + 1}, "flt_size is 65537; use 1 to 65536"),
    ({"atten": 131}, "atten is 131; use more than 0, and at most 130 dB"),
    ({"atten": 261, "output_type": "cf64"}, "atten is 261; .* or 260 with an input or"),
    ({"atten": -3}, "atten is -3; use more than 0"),
    ({"taps": np.float32([1, np.inf])}, r"taps\[1\] is inf; use finite taps"),
    ({"taps": np.zeros(2**22 + 1, np.float32)}, "there are 4194305 taps; use 1 to"),
    ({"batch": 2**30 + 1}, "batch is 1073741825; use 1 to 1073741824"),
    (
        {"taps": None, "rate": 1e-6, "batch": 100},
        r"vlen is 100; with \d+ samples kept for each stream, use 1 to 27",
    ),
    ({"method": "two-stage"}, "the CPU cannot run this shape by the method 'two-stage'"),
]
BLOCKS = [Block("arb_resampler", 0.75, {"rate": 0.75})]
CALLS = [("resample_arbitrary", (PAIR, 0.77))]
