"""Programs that between them hold every kernel.

Run on the stand-in for CUDA, this prints the text that NVRTC is given for each, as JSON.
"""

import ctypes
import json
from typing import NamedTuple

from gpudsp import _core

from operations import core_resampler, core_welch, core_xcorr
from operations.core import CARDS
from operations.core_channelizer import Shape


class LagShape(NamedTuple):
    ninputs: int
    length: int
    max_lag: int
    input_type: str

    def request(self, method):
        return _core.LagRequest(*self, method)


PLANS = [
    ("sliding", Shape(64, 64, 512)),
    ("sliding", Shape(100, 50, 1600, "cu8", complex_taps=True)),
    ("sliding", Shape(256, 128, 2048, "f32")),
    ("staged", Shape(3, 3, 96, "ci16")),
    ("staged", Shape(8, 3, 50, "i8", batch=5, interleaved=True)),
    ("tiled", Shape(210, 140, 20_000, "ci8", batch=3)),
    ("tiled", Shape(1024, 1024, 4096, "i16", batch=2, interleaved=True)),
    ("cufft", Shape(97, 97, 400)),
    ("cufft", Shape(2**20, 2**19, 2**21, "f32")),
    ("tiled", Shape(1000, 500, 16_000)),
    ("direct", core_resampler.Shape(1, 1000, 300_000, "i16", complex_taps=True)),
    ("tiled", core_resampler.Shape(4, 5, 101, "cu8")),
    ("tiled", core_resampler.Shape(384, 3125, 62_501, "f32", batch=2)),
    ("tiled", core_resampler.Shape(1, 192, 3841, batch=20, interleaved=True)),
    ("fft", core_resampler.Shape(3, 2, 100_000, "f32")),
    ("fused", core_welch.Shape(1000, 9, detrend=True, input_type="i16")),
    ("split", core_welch.Shape(65536, 9, result="cross", mode="exponential")),
    ("split", core_welch.Shape(10**6, 9, detrend=True, input_type="i16")),
    ("cufft", core_welch.Shape(1009, 9, db=True, mode="max", input_type="cu8")),
    ("lag", core_welch.Shape(500, 9, nfft=65536, batch=2, interleaved=True)),
    ("fused", core_xcorr.Shape(3, 100, 99, 0, "i8", remove_dc=True, continuum=True)),
    ("spectra", core_xcorr.Shape(20, 1024, 9, 9000, "cu8", normalize=True)),
    ("spectra", core_xcorr.Shape(9, 1024, 9, input_type="f32")),
    ("cufft", core_xcorr.Shape(8, 17, 9, shift=True)),
    ("x_engine", core_xcorr.Shape(55, 33, 9, 0, "ci16", channelized=True)),
    ("four_step", LagShape(3, 100_000, 50, "f32")),
    ("cufft", LagShape(2, 100, 99, "ci8")),
]


HOPPER_PLANS = [("cluster", core_welch.Shape(65536, 9, detrend=True, input_type="i16"))]
WITHOUT_CONSTANTS = [
    "ops/splitter/splitter.cu",
    "ops/generator/generator.cu",
    "ops/stopwatch/spin.cu",
    "ops/lag/peaks.cu",
    "ops/feed_rotation/feed_rotation.cu",
]


def texts():
    last = (ctypes.c_char * 2048).in_dll(ctypes.CDLL("libcuda.so.1"), "stub_last_program")
    for card, plans in [("RTX 2060", PLANS), ("H100", HOPPER_PLANS)]:
        for method, shape in plans:
            shape.request(method).compile(CARDS[card])
            yield last.value.decode()
    for path in WITHOUT_CONSTANTS:
        _core.compile(path, 75)
        yield last.value.decode()


if __name__ == "__main__":
    print(json.dumps(list(texts())))
