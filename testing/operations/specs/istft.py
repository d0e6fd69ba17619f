"""The inverse of the short-time transform, judged by its defining sum."""

from dataclasses import dataclass

import numpy as np

from operations.samples import random_samples
from operations.spec import PAIR, SIDE_BY_SIDE
from operations.specs.stft import BAD_FRAMES, Framed


@dataclass(frozen=True)
class Shape(Framed):
    nperseg: int
    noverlap: int
    nfft: int
    input_type: str = "cf32"
    scaling: str = "spectrum"
    two_sided: bool = False
    plain_sum: bool = False
    batch: int = 1
    interleaved: bool = False
    output_type: str = "auto"

    name = "istft"

    def samples(self, n_in):
        size = (self.batch, n_in, self.nfft if self.two_sided else self.nfft // 2 + 1)
        return random_samples(np.random.default_rng(0), self.input_type, size)

    def as_stream(self):
        return "Istft", None, (self.nperseg,), self.keywords()

    def config(self):
        return super().config() | {"plain_sum": self.plain_sum}

    def answer(self, x):
        size, w, n_frames = self.nperseg, self.window(), x.shape[1]
        segments = (np.fft.ifft if self.two_sided else np.fft.irfft)(x, self.nfft)
        y = np.zeros(
            (len(x), n_frames * self.hop + max(self.noverlap, 0)), segments.dtype
        )
        cover = np.zeros(y.shape[1])
        for m in range(n_frames):
            reached = slice(m * self.hop, m * self.hop + size)
            y[:, reached] += w * segments[:, m, :size] / self.root_scale()
            cover[reached] += w**2
        return y if self.plain_sum else y / np.where(cover > 0, cover, 1)

    def item_shape(self, width):
        return ()

    def usual_length(self):
        return min(60_000 // self.nfft + 14, 500)


SWEEP = [
    Shape(1024, 512, 1024),
    Shape(200, 175, 256, "ci16", "density", two_sided=True, **SIDE_BY_SIDE),
    Shape(13, -20, 15, "f32", "raw", batch=5),
    Shape(2048, 1500, 2048, two_sided=True, plain_sum=True, batch=2),
    Shape(99, 98, 100, "cu8"),
    Shape(60, 0, 2 * 101, batch=3),
    Shape(70_000, 50_000, 2**17 + 2),
]
SMALL = [("fused", Shape(24, 17, 30, "ci16", "density", two_sided=True), 40)]
EACH_PLAN = [
    ("fused", Shape(60, 45, 64, **SIDE_BY_SIDE), 200),
    ("cufft", Shape(34, 20, 37, batch=2), 50),
]
COMPILED = [
    ("fused", Shape(1000, 500, 1024)),
    ("cufft", Shape(1009, 0, 1009, "ci16", two_sided=True, **SIDE_BY_SIDE)),
]
BAD_CONFIGS = BAD_FRAMES
BLOCKS = []
CALLS = [("istft", (PAIR[:, :1020].reshape(2, 17, 60),))]
