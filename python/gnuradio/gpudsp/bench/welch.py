"""`gpudsp bench welch`: the C call on a GPU, against the card's limits and CuPy."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpudsp import _core

from . import gpu, reference, table


class Shape(NamedTuple):
    input_len: int
    nperseg: int
    noverlap: int
    nfft: int
    dtype: str = "complex64"
    streams: int = 1  # interleaved

    @property
    def segments(self) -> int:
        return (self.input_len - self.nperseg) // (self.nperseg - self.noverlap) + 1

    @property
    def in_bytes(self) -> int:
        return self.streams * self.input_len * np.dtype(self.dtype).itemsize

    @property
    def out_bytes(self) -> int:
        return self.streams * self.nfft * 4

    @property
    def group(self) -> str:
        if self.streams > 1:
            return "64 interleaved streams"
        if self.nfft > self.nperseg:
            return "zero-padded"
        is_usual = self.dtype == "complex64" and self.nfft in SIZES
        return "2^26 samples" if is_usual else "other sizes, and real input"

    def window(self) -> NDArray[np.float32]:
        return np.hamming(self.nperseg + 1)[:-1].astype(np.float32)

    def request(self) -> _core.Request:
        return _core.Request(
            "welch",
            nperseg=self.nperseg,
            averages=self.segments,
            noverlap=self.noverlap,
            nfft=self.nfft,
            window=self.window(),
            scaling="raw",
            two_sided=True,
            input_type="f32" if self.dtype == "float32" else "cf32",
            batch=self.streams,
            layout="interleaved",
        )


SIZES = (256, 1024, 4096, 16384, 65536)
SHAPES = [
    *(Shape(n, 500, 250, 65536) for n in (164_750, 1_647_500)),
    *(Shape(2**26, n, overlap, n) for n in SIZES for overlap in (0, n // 2)),
    Shape(2**20, 1024, 0, 1024, streams=64),
    *(Shape(2**26, n, 0, n) for n in (1000, 1009, 2**20)),
    Shape(2**26, 1024, 0, 1024, "float32"),
]


def _error(rig: gpu.Rig, shape: Shape, welch: _core.Stream) -> float:
    """Of the last stream's whole spectrum, written over noise."""
    rig.spoil_outputs(shape)
    welch.process([rig.inputs.address], shape.input_len, rig.outputs.address, 1)
    x = rig.fetch(rig.inputs, shape.dtype, 0, shape.streams * shape.input_len)
    last = shape.streams - 1
    wanted = reference.raw_welch(
        x[last :: shape.streams], shape.window(), shape.noverlap, shape.nfft
    )
    got = rig.fetch(rig.outputs, "float32", last * shape.nfft, shape.streams * shape.nfft)
    return reference.relative_error(got, wanted)


def _time_cupy(rig: gpu.Rig, shape: Shape) -> float:
    from cupyx.scipy.signal import welch

    def call(x: Any, window: Any) -> object:
        sizes = (shape.nperseg, shape.noverlap, shape.nfft)
        return welch(x, 1.0, window, *sizes, False, return_onesided=False, axis=0)

    size = (shape.input_len, shape.streams) if shape.streams > 1 else (shape.input_len,)
    return rig.time_cupy(call, size, shape.dtype, shape.window())


def _measure(rig: gpu.Rig, shape: Shape) -> table.Row:
    welch = _core.Stream(rig.queue, shape.request())
    error = reference.checked(shape, _error(rig, shape, welch), welch.plan)
    us = welch.time(rig.buffers(shape), shape.input_len, 1, gpu.GROUPS, restarts=True)
    per_segment = 2 * shape.nperseg + shape.nfft * (5 * math.log2(shape.nfft) + 4)
    floor_us = rig.floor_us(
        shape.in_bytes + 4 * shape.nperseg + shape.out_bytes,
        shape.streams * shape.segments * per_segment,
    )
    return {
        **shape._asdict(),
        "us": round(us, 2),
        "floor_us": round(floor_us, 2),
        "x_floor": round(us / floor_us, 2),
        "cupy_us": _time_cupy(rig, shape) if rig.has_cupy else "",
        "scratch_MB": round(welch.scratch_bytes() / 1e6, 1),
        "error": error,
        "plan": welch.plan,
    }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, with_cupy: bool
) -> None:
    if queue.limits is None:
        raise ValueError(f"bench welch needs a GPU, and the device is {queue.device}")
    shapes = table.select(SHAPES, filters)
    gpu.compile_all((shape.request() for shape in shapes), queue.limits)
    gpu.Rig(queue, shapes, with_cupy).report(_measure, csv_path)
