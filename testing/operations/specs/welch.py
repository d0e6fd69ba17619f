"""Welch's method, judged by SciPy."""

from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np
import scipy.signal

from operations.samples import FORMATS, USUAL_FORMATS, random_samples
from operations.spec import PAIR, SIDE_BY_SIDE, Block, Spec

TOLERANCE = 1e-5
RATE, ALPHA = 48e3, 0.07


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
    detrend: bool = False
    db: bool = False
    shift: bool = False
    two_sided: bool = False
    input_type: str = "cf32"
    batch: int = 1
    interleaved: bool = False

    name, tolerance, has_inputs, hoppers_own = "welch", TOLERANCE, True, ("cluster",)
    methods: ClassVar = {"fused": 20, "cluster": 8, "split": 20, "cufft": 20, "lag": 20}

    @property
    def inputs(self):
        return 1 if self.result == "power" else 2

    def window_values(self):
        return scipy.signal.get_window(self.window, self.nperseg).astype(np.float32)

    def as_stream(self):
        names = ("noverlap", "window", "scaling", "detrend", "mode", "db", "shift")
        given = {name: getattr(self, name) for name in names}
        given |= {"nfft": self.nfft or None, "alpha": ALPHA, "samp_rate": RATE}
        return "Welch", "pwelch", (self.nperseg, self.averages), given

    def config(self):
        fields = asdict(self) | {"window": self.window_values(), "alpha": ALPHA}
        del fields["interleaved"]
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
        raw[-1, :, 1::2], x[-1, :, 1::2] = raw[0, :, :-1:2], x[0, :, :-1:2]
        return raw, x

    def _products(self, x):
        """SciPy's scaled segments, multiplied out: [xy, xx, yy][stream, segment, bin]."""
        window = self.window_values().astype(float)
        *_, spectra = scipy.signal.spectrogram(
            x.astype(complex),
            RATE,
            window,
            noverlap=self.noverlap,
            nfft=self.nfft or None,
            detrend=self.detrend and "constant",
            return_onesided=False,
            scaling="density" if self.scaling == "density" else "spectrum",
            mode="complex",
        )
        spectra = spectra.swapaxes(-1, -2) * (
            window.sum() if self.scaling == "raw" else 1
        )
        a, b = spectra[0], spectra[-1]
        return np.array([a.conj() * b, abs(a) ** 2, abs(b) ** 2])

    def _average(self, products, first, end):
        if self.mode == "mean":
            return products[:, :, first:end].mean(2)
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
            y[..., 1 : (nfft + 1) // 2] *= 1 if self.result == "coherence" else 2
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
    """Lengths for the cluster plan, and for the split plan's strips of columns."""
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


SWEEP = [*sweep(), *long_sweep()]
SMALL = [
    ("fused", Shape(100, 4, 50, result="cross", detrend=True), 1400),
    ("fused", Shape(64, 3, 20, 100, mode="exponential", input_type="i16", batch=2), 900),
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
    ("cluster", Shape(32768, 3, 30_000, input_type="ci8", batch=2), 50_000),
    ("cluster", Shape(60_000, 40, 59_000, 65536, detrend=True), 95_000),
    ("cufft", Shape(97, 7, 40, result="coherence", input_type="cu8", batch=2), 3000),
    ("cufft", Shape(21, 30, 0, 64, detrend=True, **SIDE_BY_SIDE), 2000),
    ("lag", Shape(500, 9, 250, 4096, detrend=True), 6000),
    ("lag", Shape(30, 4, 0, 1001, input_type="i8", **SIDE_BY_SIDE), 700),
]
COMPILED = [
    ("fused", Shape(1000, 9, detrend=True, input_type="i16")),
    ("split", Shape(65536, 9, result="cross", mode="exponential")),
    ("split", Shape(10**6, 9, detrend=True, input_type="i16")),
    ("cufft", Shape(1009, 9, db=True, mode="max", input_type="cu8")),
    ("lag", Shape(500, 9, nfft=65536, batch=2, interleaved=True)),
    ("cluster", Shape(65536, 9, detrend=True, input_type="i16")),
]
BAD_CONFIGS = [
    ({"nperseg": 0}, "nperseg is 0; use 1 to 16777216"),
    ({"noverlap": 100}, r"noverlap is 100; use less than nperseg \(100\)"),
    ({"nfft": 3}, r"nfft is 3; use nperseg \(100\) to 16777216"),
    ({"averages": 0}, "averages is 0; use 1 to"),
    ({"window": np.ones(5, "f")}, r"the window has 5 values; give nperseg \(100\)"),
    ({"window": np.zeros(100, "f")}, "the window is all zeros"),
    ({"window": [1, np.nan] * 50}, r"window\[1\] is nan"),
    ({"window": [1, -1] * 50, "scaling": "spectrum"}, "sums to 0"),
    ({"samp_rate": -1}, "samp_rate is -1; use a positive rate"),
    ({"alpha": 1.5}, "alpha is 1.5; use a value above 0 and up to 1"),
    ({"mode": "peak"}, "mode is 'peak'; use mean, max or exponential"),
    ({"result": "cross", "db": True}, "db is for the power of one input"),
    ({"result": "coherence", "mode": "max"}, "the mode max is for the power of one"),
    ({"input_type": "f32", "shift": True}, "shift is for two-sided spectra"),
]
BLOCKS = [Block("pwelch", 1 / 64, {"nperseg": 16, "averages": 4, "noverlap": 0})]
CALLS = [("welch", (PAIR,)), ("csd", tuple(PAIR)), ("coherence", tuple(PAIR))]
