"""The short-time transform, judged by its defining sum."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from operations.samples import random_samples
from operations.spec import PAIR, SIDE_BY_SIDE, Spec


class Framed(Spec):
    """What the transform and its inverse share."""

    methods: ClassVar = {"fused": 4, "cufft": 7}
    samp_rate = 50.0

    @property
    def hop(self):
        return self.nperseg - self.noverlap

    def window(self):
        """Nowhere near 0, where the inverse would magnify its errors."""
        values = np.random.default_rng(self.nperseg).uniform(0.5, 1.5, self.nperseg)
        return values if self.in_double else values.astype(np.float32).astype(float)

    def root_scale(self):
        w = self.window()
        gains = {"spectrum": w.sum() ** 2, "density": self.samp_rate * w @ w, "raw": 1}
        return gains[self.scaling] ** -0.5

    def keywords(self, *more):
        names = ("noverlap", "nfft", "scaling", "two_sided", "samp_rate", *more)
        return {name: getattr(self, name) for name in names} | {"window": self.window()}

    def config(self):
        names = ("nperseg", "input_type", "batch")
        return self.as_stream()[3] | {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Shape(Framed):
    nperseg: int
    noverlap: int
    nfft: int
    input_type: str = "cf32"
    mode: str = "complex"
    detrend: str = "none"
    scaling: str = "spectrum"
    two_sided: bool = False
    boundary: bool = False
    padded: bool = False
    batch: int = 1
    interleaved: bool = False
    output_type: str = "auto"

    name = "stft"

    @property
    def can_narrow(self):
        return self.mode == "complex"

    @property
    def allowed_error(self):
        """A weak bin has a strong one's error, which turns it further."""
        return super().allowed_error * (10 if self.mode in ("angle", "phase") else 1)

    def samples(self, n_in):
        return random_samples(
            np.random.default_rng(0), self.input_type, (self.batch, n_in)
        )

    def as_stream(self):
        keywords = self.keywords("mode", "detrend", "boundary", "padded")
        return "Stft", None, (self.nperseg,), keywords

    def answer(self, x):
        size = self.nperseg
        x = np.pad(x, [(0, 0), [size // 2 * self.boundary] * 2])
        x = np.pad(
            x, [(0, 0), (0, self.padded * ((size - x.shape[1]) % self.hop % size))]
        )
        starts = np.arange(0, x.shape[1] - size + 1, self.hop)
        segments = x[:, starts[:, None] + np.arange(size)]
        if self.detrend != "none":
            terms = min(1 + (self.detrend == "linear"), size)
            lines = np.linalg.qr(np.vander(np.linspace(-1, 1, size), terms))[0]
            segments = segments - segments @ lines @ lines.T
        one_sided = np.isrealobj(x) and not self.two_sided
        fft = np.fft.rfft if one_sided else np.fft.fft
        bins = fft(segments * self.window() * self.root_scale(), self.nfft)
        is_real = np.isrealobj(x) & (2 * np.arange(bins.shape[-1]) % self.nfft == 0)
        bins = np.where(is_real, bins.real, bins)
        return {
            "complex": lambda: bins,
            "psd": lambda: abs(bins) ** 2 * np.where(is_real, 1, 1 + one_sided),
            "magnitude": lambda: abs(bins),
            "angle": lambda: np.angle(bins),
            "phase": lambda: np.unwrap(np.angle(bins)),
        }[self.mode]()

    def usual_length(self):
        return self.nperseg + 3 + self.hop * min(40_000 // self.nfft + 2, 300)


ENDS = {"boundary": True, "padded": True}
SWEEP = [
    Shape(1024, 512, 1024, "f32", **ENDS),
    Shape(200, 25, 256, "ci16", "psd", "linear", "density", **SIDE_BY_SIDE),
    Shape(13, -20, 15, "i8", "magnitude", "constant", "raw", batch=5, **ENDS),
    Shape(4096, 3000, 4096, "f32", "psd", "constant", batch=2, padded=True),
    Shape(99, 98, 100, "cu8", "phase", boundary=True),
    Shape(60, 0, 2 * 101, "f32", "angle", two_sided=True),
    Shape(70_000, 1000, 2**17, "cf32", detrend="linear", **ENDS),
]
SMALL = [
    ("fused", Shape(24, 17, 30, "ci16", detrend="linear", scaling="raw", **ENDS), 200)
]
EACH_PLAN = [
    ("fused", Shape(60, 30, 64, "f32", "phase", **SIDE_BY_SIDE), 500),
    ("fused", Shape(97, 4, 97, batch=2), 500),
    ("cufft", Shape(34, 4, 34, "f32", detrend="constant", batch=2, **ENDS), 500),
]
COMPILED = [
    ("fused", Shape(1000, 500, 1024, "f32", "phase", "linear")),
    ("fused", Shape(1009, 0, 1009, "ci16", **SIDE_BY_SIDE)),
    ("cufft", Shape(1009, 0, 1009, "ci16", **SIDE_BY_SIDE)),
]
BAD_FRAMES = [
    ({"nperseg": 0}, "nperseg is 0; use 1 to 16777216"),
    ({"noverlap": 24}, r"noverlap is 24; use less than nperseg \(24\)"),
    ({"noverlap": -(2**24) - 1}, "down to -16777216"),
    ({"nfft": 23}, r"nfft is 23; use nperseg \(24\) to 16777216"),
    ({"window": np.ones(5)}, r"the window has 5 values; give nperseg \(24\)"),
    ({"window_f64": np.ones(24)}, "both window and window_f64"),
    ({"window": np.zeros(24)}, "the window is all zeros"),
    ({"window": [1, np.nan] * 12}, r"window\[1\] is nan"),
    ({"window": [1, -1] * 12, "scaling": "spectrum"}, "the window sums to 0"),
    ({"samp_rate": -1}, "samp_rate is -1"),
    ({"batch": 2**24 + 1}, "batch is 16777217"),
]
BAD_CONFIGS = [
    *BAD_FRAMES,
    ({"window_type": "boxcar"}, "window_type is boxcar, but values are given"),
    ({"window_type": "complex", "input_type": "f32"}, "and complex input"),
    ({"mode": "psd", "output_type": "f16"}, "f16, which cannot hold a power's range"),
]
BLOCKS = []
CALLS = [("stft", (PAIR.real,)), ("spectrogram", (PAIR.imag,))]
