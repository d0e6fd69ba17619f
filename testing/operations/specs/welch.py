"""Welch's method, judged by SciPy."""

from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

from operations.samples import FORMATS, USUAL_FORMATS, random_samples
from operations.spec import PAIR, SIDE_BY_SIDE, Block, Spec

TOLERANCE = 1e-5
RATE, ALPHA = 48e3, 0.07
DETRENDS = (False, "constant", "linear")


@dataclass(frozen=True)
class Shape(Spec):
    nperseg: int
    averages: int
    noverlap: int = 0
    nfft: int = 0
    window: str = "hann"
    scaling: str = "density"
    mode: str = "mean"
    result: str = "power"
    detrend: int = 0  # or 1 for the mean, and 2 for a line
    db: bool = False
    shift: bool = False
    two_sided: bool = False
    input_type: str = "cf32"
    batch: int = 1
    interleaved: bool = False
    output_type: str = "auto"

    name, tolerance, has_inputs, hoppers_own = "welch", TOLERANCE, True, ("cluster",)
    can_narrow = False
    methods: ClassVar = {"fused": 20, "cluster": 8, "split": 20, "cufft": 20, "lag": 20}

    @property
    def inputs(self):
        return 1 if self.result == "power" else 2

    def window_values(self):
        values = scipy.signal.get_window(
            self.window.removeprefix("complex "), self.nperseg
        )
        if self.window.startswith("complex"):
            values = values * np.exp(1j * np.linspace(0.5, 1.5, self.nperseg) ** 2)
            return values.astype(complex if self.in_double else np.complex64)
        return values.astype(float if self.in_double else np.float32)

    def as_stream(self):
        names = ("noverlap", "window", "scaling", "detrend", "mode", "db", "shift")
        given = {name: getattr(self, name) for name in names}
        given |= {"nfft": self.nfft or None, "alpha": ALPHA, "samp_rate": RATE}
        given["detrend"] = DETRENDS[self.detrend]
        return "Welch", "pwelch", (self.nperseg, self.averages), given

    def config(self):
        fields = asdict(self) | {"window": self.window_values(), "alpha": ALPHA}
        del fields["interleaved"]
        if self.window == "boxcar":
            fields |= {"window": None, "window_type": "boxcar"}
        if self.window.startswith("complex"):
            pairs = fields["window"].view(fields["window"].real.dtype)
            fields |= {
                "window": pairs,
                "n_window": self.nperseg,
                "window_type": "complex",
            }
        return fields

    def prepare(self, stream):
        stream.set_samp_rate(RATE)

    def comparable(self, got):
        return 10 ** (got.astype(float) / 10) if self.db else got

    def usual_length(self):
        points = (self.nfft or self.nperseg) * self.batch
        segments = int(np.clip(400_000 // points, 10, 300))
        return self.length(segments) + (self.nperseg - self.noverlap) // 2

    def length(self, segments):
        return (segments - 1) * (self.nperseg - self.noverlap) + self.nperseg

    def samples(self, n_in):
        """Raw as [input, stream, time, part], and their values. Inputs are related."""
        rng = np.random.default_rng(0)
        raw, x = random_samples(rng, self.input_type, (self.inputs, self.batch, n_in))
        # This leaves a null at Nyquist, whose kurtosis would be that of rounding errors.
        if self.mode != "kurtosis":
            raw[-1, :, 1::2], x[-1, :, 1::2] = raw[0, :, :-1:2], x[0, :, :-1:2]
        return raw, x

    def _products(self, x):
        """The scaled segments, multiplied out: [xy, xx, yy][stream, segment, bin]."""
        window = self.window_values().astype(complex)
        step = self.nperseg - self.noverlap
        segments = sliding_window_view(x + np.zeros(1), self.nperseg, -1)[..., ::step, :]
        if self.detrend:
            segments = scipy.signal.detrend(segments, type=DETRENDS[self.detrend])
        gains = {
            "density": RATE * (abs(window) ** 2).sum(),
            "spectrum": abs(window.sum()) ** 2,
            "raw": 1,
        }
        spectra = scipy.fft.fft(segments * window, self.nfft or None)
        a, b = spectra[0], spectra[-1]
        return np.array([a.conj() * b, abs(a) ** 2, abs(b) ** 2]) / gains[self.scaling]

    def _kurtosis(self, powers):
        """Of [stream, segment, bin], as docs/maths.md has it."""
        count, nfft = powers.shape[1:]
        if count == 1:
            return np.full_like(powers[:, 0], np.nan)
        window, step = self.window_values().astype(complex), self.nperseg - self.noverlap
        lags = [
            abs(np.vdot(window[lag:], window[: len(window[lag:])]))
            for lag in step * np.arange(count)
        ]
        m = count**2 / (scipy.linalg.toeplitz(lags / lags[0]) ** 2).sum()
        d = 1
        if FORMATS[self.input_type][1] == 1:
            lean = scipy.fft.fft(window**2, nfft)[2 * np.arange(nfft) % nfft]
            d = 1 / (1 + abs(lean / lean[0]) ** 2)
        spread = count * (powers**2).sum(1) / powers.sum(1) ** 2 - 1
        return (m * d + 1) / (m - 1) * spread

    def _average(self, products, first, end):
        own = products[:, :, first:end]
        if self.mode == "mean":
            return own.mean(2)
        if self.mode == "median":
            terms = np.arange(1, (end - first - 1) // 2 * 2 + 2)
            bias = -((-1.0) ** terms / terms).sum()
            return (np.median(own.real, 2) + 1j * np.median(own.imag, 2)) / bias
        if self.mode == "kurtosis":
            return np.array([self._kurtosis(own[0].real)] * 3)
        if self.mode == "max":
            return products[:, :, :end].real.max(2)
        weights = (1 - ALPHA) ** np.arange(end)[::-1]
        return np.average(products[:, :, :end], 2, weights)

    def answer(self, x):
        """[stream, spectrum, bin] in float64, never in dB, with an unfinished average."""
        products = self._products(x)
        count, nfft = products.shape[2:]
        spans = [
            (s, min(s + self.averages, count)) for s in range(0, count, self.averages)
        ]
        xy, xx, yy = np.stack([self._average(products, *span) for span in spans], 2)
        y = abs(xy) ** 2 / xx / yy if self.result == "coherence" else xy
        y = y if self.result == "cross" else y.real
        if FORMATS[self.input_type][1] == 1 and not self.two_sided:
            y = y[..., : nfft // 2 + 1]
            is_ratio = self.result == "coherence" or self.mode == "kurtosis"
            y[..., 1 : (nfft + 1) // 2] *= 1 if is_ratio else 2
        return np.fft.fftshift(y, -1) if self.shift else y


def sweep(count=150):
    """Seeded shapes that reach every corner of every plan."""
    rng = np.random.default_rng(4)
    lengths = [3, 16, 21, 64, 97, 100, 255, 256, 256, 500, 625, 1000, 1009, 1024, 1024]
    lengths += [2048, 3000, 4096, 4096, 4099, 6144, 8192, 16384, 20480, 32768, 65536]

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    for _ in range(count):
        nperseg = pick(*lengths)
        padded = [nperseg + 1, 2 * nperseg, 1 << (4 * nperseg).bit_length()]
        nfft = pick(0, 0, 0, *[n for n in padded if n <= 65536])
        input_type = pick("cf32", "cf32", "cf32", "f32", "f32", *USUAL_FORMATS)
        result = pick("power", "power", "power", "power", "cross", "coherence")
        mode = pick("mean", "mean", "mean", "exponential", "max")
        two_sided = FORMATS[input_type][1] == 2 or pick(False, False, True)
        batch = pick(1, 1, 1, 2, 3, 20 if max(nperseg, nfft) < 2000 else 2)
        yield Shape(
            nperseg,
            pick(4, 7, 30, 1000, 1 if result == "power" else 5),
            pick(0, nperseg // 2, nperseg // 2, nperseg - 1, int(rng.integers(nperseg))),
            nfft,
            pick("hann", "hamming", "blackmanharris", "boxcar"),
            pick("density", "spectrum", "raw"),
            "mean" if mode == "max" and result != "power" else mode,
            result,
            # With a flat window, removing the mean leaves a coherence of 0 / 0.
            detrend=result != "coherence" and pick(False, True),
            db=result == "power" and pick(False, False, True),
            shift=two_sided and pick(False, True),
            two_sided=two_sided,
            input_type=input_type,
            batch=batch,
            interleaved=batch > 1 and pick(False, True),
        )


def long_sweep():
    """Lengths for the cluster plan, and for each kind of the split plan's strips."""
    options = [
        {"shift": True},
        {"detrend": True, "mode": "exponential", "input_type": "ci16", "batch": 2},
        {"mode": "max", "input_type": "f32", "batch": 2, "interleaved": True},
        {"detrend": True, "db": True, "input_type": "i8"},
    ]
    for nfft in (32768, 65536, 33 * 4096, 2**18):
        spans = [(nfft, 0), (nfft, nfft // 2), (nfft - 1001, 77), (5000, 4000)]
        for (nperseg, noverlap), more in zip(spans, options, strict=True):
            yield Shape(nperseg, 7, noverlap, nfft, **more)
    yield Shape(200_000, 4, 1, result="coherence", input_type="cu8")
    yield Shape(10**6, 3, 900_000, result="cross", detrend=True)
    yield Shape(2**21, 4, 2**21 - 999)
    real_cross = {"result": "cross", "input_type": "f32", "two_sided": True}
    yield Shape(56_250, 5, 50_000, window="flattop", detrend=True, **real_cross)
    yield Shape(9000, 4, 100, 22_500, mode="median", **real_cross)
    yield Shape(211 * 307, 3, 60_000, detrend=True, mode="exponential")


def robust_sweep():
    """Medians, kurtoses, lines and complex windows, on each plan."""
    median, kurtosis = {"mode": "median"}, {"mode": "kurtosis"}
    real_pairs = {"input_type": "f32", "batch": 2}
    yield Shape(1000, 7, 400, **median, detrend=2, shift=True)
    yield Shape(250, 6, 100, 256, **median, result="cross", **real_pairs)
    yield Shape(13, 400, 9, **median, db=True, input_type="i16", **SIDE_BY_SIDE)
    yield Shape(30_000, 6, 1, 32768, **median, detrend=2, **real_pairs)
    yield Shape(250, 50, 200, 256, **kurtosis, detrend=1, **real_pairs)
    yield Shape(32768, 5, 16384, window="complex hamming", **kurtosis, **SIDE_BY_SIDE)
    yield Shape(500, 30, 250, window="boxcar", detrend=2, input_type="f32")
    yield Shape(2048, 7, window="complex hann", detrend=2, result="coherence")
    yield Shape(100_003, 1, detrend=2, window="boxcar", input_type="f32")
    yield Shape(2**17, 3, 2**17 - 5000, detrend=2, mode="median", input_type="f32")


SWEEP = [*sweep(), *long_sweep(), *robust_sweep()]
SMALL = [
    ("fused", Shape(100, 4, 50, result="cross", detrend=True), 1400),
    ("fused", Shape(64, 3, 20, 100, mode="exponential", input_type="i16", batch=2), 900),
    ("fused", Shape(64, 5, 32, mode="median", detrend=2), 900),
    ("fused", Shape(64, 8, mode="kurtosis", input_type="f32"), 900),
]
EACH_PLAN = [
    ("fused", Shape(4096, 5, 2048, shift=True), 50_000),
    ("fused", Shape(1000, 9, 500, input_type="i16", batch=2), 30_000),
    ("fused", Shape(256, 70, mode="max", input_type="ci8", **SIDE_BY_SIDE), 30_000),
    ("split", Shape(9000, 2, 0, 200_000, detrend=True, input_type="i16"), 30_000),
    ("split", Shape(8192, 3, 4096, detrend=True, input_type="f32", batch=2), 40_000),
    (
        "split",
        Shape(16384, 2, result="cross", mode="exponential", **SIDE_BY_SIDE),
        60_000,
    ),
    ("split", Shape(2**18, 2, 2**18 - 9999, detrend=True), 290_000),
    ("split", Shape(31_250, 3, 30_000, detrend=True), 36_000),
    ("cluster", Shape(32768, 3, 30_000, input_type="ci8", batch=2), 50_000),
    ("cluster", Shape(60_000, 40, 59_000, 65536, detrend=True), 95_000),
    ("cufft", Shape(97, 7, 40, result="coherence", input_type="cu8", batch=2), 3000),
    ("cufft", Shape(21, 30, 0, 64, detrend=True, **SIDE_BY_SIDE), 2000),
    ("cufft", Shape(70_001, 1, detrend=2, window="boxcar"), 70_001),
    ("split", Shape(8192, 4, 8000, mode="median", result="cross"), 10_000),
    ("lag", Shape(500, 9, 250, 4096, detrend=True), 6000),
    ("lag", Shape(30, 4, 0, 1001, input_type="i8", **SIDE_BY_SIDE), 700),
]
COMPILED = [
    ("fused", Shape(1000, 9, detrend=True, input_type="i16")),
    ("split", Shape(65536, 9, result="cross", mode="exponential")),
    ("split", Shape(10**6, 9, detrend=True, input_type="i16")),
    ("cufft", Shape(1009, 9, db=True, mode="max", input_type="cu8")),
    ("fused", Shape(1024, 9, mode="median", detrend=2, input_type="cf64")),
    ("split", Shape(2**18, 9, mode="kurtosis", input_type="f64", window="boxcar")),
    ("cluster", Shape(32768, 9, detrend=2, input_type="cf64", window="complex hann")),
    ("lag", Shape(500, 9, nfft=65536, batch=2, interleaved=True)),
    ("cluster", Shape(65536, 9, detrend=True, input_type="i16")),
]
KURTOSIS = {"mode": "kurtosis", "result": "power"}
BAD_CONFIGS = [
    ({"nperseg": 0}, "nperseg is 0; use 1 to 1073741824"),
    ({"noverlap": 100}, r"noverlap is 100; use less than nperseg \(100\)"),
    ({"nfft": 3}, r"nfft is 3; use nperseg \(100\) to 1073741824"),
    ({"averages": 0}, "averages is 0; use 1 to"),
    ({"window": np.ones(5, "f")}, r"the window has 5 values; give nperseg \(100\)"),
    ({"window": np.zeros(100, "f")}, "the window is all zeros"),
    ({"window": [1, np.nan] * 50}, r"window\[1\] is nan"),
    ({"window": [1, -1] * 50, "scaling": "spectrum"}, "sums to 0"),
    ({"samp_rate": -1}, "samp_rate is -1; use a positive rate"),
    ({"alpha": 1.5}, "alpha is 1.5; use a value above 0 and up to 1"),
    ({"mode": "peak"}, "mode is 'peak'; use mean, max, exponential, median or kurtosis"),
    ({"detrend": 3}, "detrend is 3; use a gpudsp_detrend"),
    ({"window_type": "boxcar"}, "window_type is boxcar, which takes no values"),
    ({"window_type": "complex", "input_type": "f32"}, "its values, and complex input"),
    ({"result": "coherence", "mode": "median"}, "median is for a power or a cross"),
    ({"mode": "median", "averages": 2**26}, "keeps 100 values .* use 1 to 42949672"),
    ({"mode": "kurtosis"}, "the mode kurtosis is for the power of one input"),
    ({**KURTOSIS, "db": True}, "db is for a power, and a kurtosis is none"),
    ({**KURTOSIS, "averages": 1}, "averages is 1; a kurtosis needs 2 or more"),
    ({**KURTOSIS, "noverlap": 99}, "noverlap is 99; for a kurtosis, use 0 to 98"),
    ({"result": "cross", "db": True}, "db is for the power of one input"),
    ({"result": "coherence", "mode": "max"}, "the mode max is for the power of one"),
    ({"input_type": "f32", "shift": True}, "shift is for two-sided spectra"),
]
BLOCKS = [Block("pwelch", 1 / 64, {"nperseg": 16, "averages": 4, "noverlap": 0})]
CALLS = [
    ("welch", (PAIR,)),
    ("periodogram", (PAIR,)),
    ("csd", tuple(PAIR)),
    ("coherence", tuple(PAIR)),
]
