"""The correlator, judged by its defining sum. Its lengths are in frames."""

from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import ClassVar

import numpy as np
from gnuradio.gpudsp.bench import reference

from operations.samples import FORMATS, USUAL_FORMATS, random_samples
from operations.spec import PAIR, TOLERANCE_IN_DOUBLE, Block, Spec

# Products double the spectra's error, and the hardware's sine adds 1e-6.
TOLERANCE = 4e-6
RATE, CENTER = 2e6, 1e8
BAND = (-0.3, 0.2)


@dataclass(frozen=True)
class Shape(Spec):
    ninputs: int
    numchans: int
    averages: int
    n_taps: int = 0  # random ones; with 0, the designed filter
    input_type: str = "cf32"
    channelized: bool = False
    remove_dc: bool = False
    continuum: bool = False
    normalize: bool = False
    shift: bool = False
    steered: bool = False
    output_type: str = "auto"

    name, tolerance, has_inputs, has_streams = "xcorr", TOLERANCE, True, False
    can_narrow = False
    methods: ClassVar = dict.fromkeys(("fused", "spectra", "cufft", "x_engine"), 12)

    @property
    def is_real(self):
        return FORMATS[self.input_type][1] == 1 and not self.channelized

    @property
    def tolerance_in_double(self):
        """Rounding a correction's phase, of many turns, moves the answer by that much."""
        seconds = self.usual_length() * self.numchans / RATE
        _, delay_s, delay_rate, _, phase_rate, _ = np.abs(self.corrections()).max(0)
        radians = (
            2 * np.pi * CENTER * (delay_s + delay_rate * seconds) + phase_rate * seconds
        )
        return TOLERANCE_IN_DOUBLE + 2.0**-51 * radians

    def taps(self):
        if not self.n_taps:
            return reference.effex_taps(self.numchans, 4)
        taps = np.random.default_rng(1).uniform(-0.5, 1, self.n_taps)
        return taps if self.in_double else taps.astype(np.float32)

    @property
    def skew(self):
        """How far an input runs ahead in ragged calls. Rings this short wrap often."""
        return 5 if self.channelized else 2 * self.numchans + 50

    def as_stream(self):
        sizes = (self.ninputs, self.numchans, self.averages)
        if self.channelized:
            return "XEngine", "x_engine", sizes, {"normalize": self.normalize}
        names = (
            "offset_samples delay_s delay_rate phase_rad phase_rate_rad_s gain".split()
        )
        given = (
            dict(zip(names, self.corrections().T, strict=True)) if self.steered else {}
        )
        given |= {"remove_dc": self.remove_dc, "samp_rate": RATE, "center_freq": CENTER}
        return "Correlator", "xcorr", sizes, given

    def config(self):
        fields = asdict(self) | {"taps": self.taps() if self.n_taps else None}
        del fields["n_taps"], fields["steered"]
        room = 2 * self.skew + self.steered * (6 * self.numchans + 200)
        return fields | {"max_skew": room}

    def prepare(self, stream):
        stream.set_band(*BAND)
        if self.steered:
            stream.set_corrections(self.corrections(), RATE, CENTER)

    def item_shape(self, width):
        baselines = self.ninputs * (self.ninputs + 1) // 2
        return baselines, width // baselines

    def usual_length(self):
        frames = 3_000_000 // (self.ninputs * max(self.n_taps, 4 * self.numchans))
        most = 2_000_000 // (self.ninputs**2 * self.numchans) * self.averages
        return int(np.clip(frames, 27, min(3000, max(most, 27))))

    def ragged(self, raw):
        """Calls with a piece of each input, of any length."""
        rng, n, skew = np.random.default_rng(self.numchans), raw.shape[1], self.skew
        marks = np.sort([0, 1, *rng.integers(n, size=4), *range(0, n, max(n // 3, skew))])
        cuts = np.maximum.accumulate(
            marks + rng.integers(skew, size=(len(raw), len(marks))), 1
        )
        cuts[0, :2] = 0, 1
        return list(zip(*map(np.split, raw, cuts), strict=True))

    def corrections(self):
        """[input, field], with rates that move a whole delay every few dozen frames."""
        rows = np.random.default_rng(2).uniform(-1, 1, (self.ninputs, 6))
        rate = min(0.03 / self.numchans, 1e-3)
        rows *= [
            3 * self.numchans + 20,
            9 / RATE,
            rate,
            3,
            0.1 * RATE / self.numchans,
            0.5,
        ]
        return (rows + np.array([0, 0, 0, 0, 0, 1])) * self.steered

    def samples(self, frames):
        """Raw [input, item, ...], and the values that it stands for."""
        size = (
            (frames, self.numchans) if self.channelized else (frames * self.numchans + 1,)
        )
        return random_samples(
            np.random.default_rng(3), self.input_type, (self.ninputs, *size)
        )

    def frames(self, x, corrections):
        """[input, frame, bin], straight from the definition."""
        if self.channelized:
            return x
        m, taps = self.numchans, self.taps()
        width = -(-len(taps) // m) * m
        offset, delay_s, delay_rate, phase, phase_rate, gain = corrections.T[..., None]

        def delays(first_new):
            t = (first_new + m - 1 - (len(taps) - 1) / 2) / RATE
            tau = delay_s + delay_rate * t
            return (
                t,
                tau,
                offset + tau * RATE,
                np.floor(offset + tau * RATE + 0.5).astype(int),
            )

        # The first frame is the first whose whole window has samples of every input.
        start = width - m
        while (lack := width - m - start - delays(start)[3].min()) > 0:
            start += lack
        first_new = np.arange(start, x.shape[1] + np.abs(offset).max() + 20, m).astype(
            int
        )
        first_new = first_new[(first_new + m + delays(first_new)[3] <= x.shape[1]).all(0)]
        t, tau, delay, whole = delays(first_new)

        times = first_new[:, None] + m - width + np.arange(width)
        items = times + whole[..., None]
        windows = np.take_along_axis(x[:, None], items, -1)
        if self.remove_dc:
            windows = windows - windows.mean(-1, keepdims=True)
        f = np.fft.rfftfreq(m) if self.is_real else np.fft.fftfreq(m)
        turns = CENTER * tau - (phase + phase_rate * t) / (2 * np.pi)
        factors = np.exp(2j * np.pi * (turns[..., None] + (delay - whole)[..., None] * f))
        bins = reference.spectra(windows, taps, m)[..., : len(f)]
        return bins * factors / np.where(gain, gain, 1)[..., None]

    def answer(self, x, corrections=None):
        frames = self.frames(
            x, self.corrections() if corrections is None else corrections
        )
        left_out = 0 if self.channelized else (len(self.taps()) - 1) // self.numchans
        count = frames.shape[1]
        cuts = sorted({0, *range(-left_out % self.averages, count, self.averages), count})
        v = np.array([reference.visibilities(frames[:, a:b]) for a, b in pairwise(cuts)])
        if self.continuum:
            f = (np.fft.rfftfreq if self.is_real else np.fft.fftfreq)(self.numchans)
            v = v[..., (f > BAND[0] - 1e-9) & (f < BAND[1] + 1e-9)].sum(-1, keepdims=True)
        if self.normalize:
            first, second = np.triu_indices(self.ninputs)
            powers = v[:, first == second].real
            v = v / np.sqrt(powers[:, first] * powers[:, second])
        return np.fft.fftshift(v, -1) if self.shift else v


def sweep():
    yield Shape(2, 4096, 600)
    yield Shape(2, 4096, 7, steered=True, remove_dc=True)
    yield Shape(2, 16, 1 << 20)
    yield Shape(64, 32, 300, channelized=True)
    yield Shape(2, 40_000, 5, input_type="i8")
    yield Shape(3, 1, 100)
    rng = np.random.default_rng(4)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    for index in range(72):
        channelized, input_type = index % 4 == 0, pick("cf32", *USUAL_FORMATS)
        ninputs = pick(2, 2, 2, 3, 4, 5, 8, 9, 16, 20, 33, 41, 55, 64)
        sizes = (2, 3, 8, 17, 64, 100, 243, 256, 1000, 1024, 2048, 8192)
        numchans = pick(*(m for m in sizes if m * ninputs**2 < 150_000))
        shape = Shape(
            ninputs,
            numchans,
            pick(1, 3, 16, 50, 1000),
            0
            if channelized
            else pick(0, 0, numchans, 3 * numchans - 1, 19 * numchans + 1),
            input_type,
            channelized,
            remove_dc=not channelized and pick(False, False, True),
            continuum=pick(False, False, False, True),
            steered=not channelized and pick(False, True),
        )
        # A quotient is only as good as its smallest power, which few frames make tiny.
        yield replace(
            shape,
            shift=not shape.is_real and pick(False, True),
            normalize=shape.averages >= 16 and pick(False, True),
        )


SWEEP = list(sweep())
SMALL = [
    ("fused", Shape(2, 16, 7, steered=True, remove_dc=True), 45),
    ("x_engine", Shape(3, 17, 7, input_type="ci8", channelized=True), 40),
]
EACH_PLAN = [
    ("fused", Shape(2, 4096, 9), 20),
    ("fused", Shape(2, 256, 10_000, input_type="ci16"), 400),
    ("fused", Shape(5, 100, 50, 299, "i8", continuum=True), 120),
    ("spectra", Shape(3, 1024, 16, input_type="f32", steered=True), 40),
    ("spectra", Shape(20, 64, 16, 0, "cu8", normalize=True, shift=True), 40),
    ("spectra", Shape(9, 256, 16), 50),
    ("cufft", Shape(4, 17, 9, remove_dc=True, steered=True), 60),
    ("x_engine", Shape(55, 33, 9, 0, "ci16", channelized=True), 30),
    ("x_engine", Shape(9, 8, 300, channelized=True), 700),
]
COMPILED = [
    ("fused", Shape(3, 100, 99, 0, "i8", remove_dc=True, continuum=True)),
    ("spectra", Shape(20, 1024, 9, 9000, "cu8", normalize=True)),
    ("spectra", Shape(9, 1024, 9, input_type="f32")),
    ("cufft", Shape(8, 17, 9, shift=True)),
    ("x_engine", Shape(55, 33, 9, 0, "ci16", channelized=True)),
    ("spectra", Shape(12, 64, 9, 0, "cf64")),
]
BAD_CONFIGS = [
    ({"ninputs": 1}, "ninputs is 1; use 2 to 64"),
    ({"numchans": 0}, "numchans is 0; with 2 inputs, use 1 to 1048576"),
    ({"averages": 0}, "averages is 0"),
    ({"taps": np.ones(16385, np.float32)}, "there are 16385 taps; use 1 to 16384"),
    (
        {"channelized": True, "remove_dc": True},
        "remove_dc is set; channelized input is not",
    ),
    ({"max_skew": 2**30}, "max_skew is 1073741824; use up to"),
]
BLOCKS = [
    Block(
        "xcorr",
        1 / 64,
        {"ninputs": 2, "numchans": 8, "averages": 8, "max_skew_samples": 9999},
    ),
    Block("x_engine", 1 / 64, {"ninputs": 2, "numchans": 1, "averages": 64}),
]
CALLS = [("fx_correlate", (PAIR, 16))]
