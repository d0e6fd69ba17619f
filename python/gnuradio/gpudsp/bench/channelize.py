"""`gpudsp bench channelize`: the C call on a GPU, against the card's limits and CuPy."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpudsp import _core

from . import channelize_cpu, gpu, reference, table


class Shape(NamedTuple):
    channels: int
    taps_per_channel: int
    decimation: int
    input_len: int
    dtype: str

    @property
    def frames(self) -> int:
        return self.input_len // self.decimation

    @property
    def in_bytes(self) -> int:
        return self.input_len * np.dtype(self.dtype).itemsize

    @property
    def out_bytes(self) -> int:
        """A call that ends inside a frame leaves the next one with a frame more."""
        return (self.frames + 1) * self.channels * 8

    @property
    def group(self) -> str:
        if self.input_len <= 2**20:
            return "2^20 samples"
        if self.taps_per_channel == 32:
            return "long, default taps"
        if self.dtype == "float32":
            return "long, real input"
        return (
            "long, oversampled"
            if self.decimation < self.channels
            else "long, critically sampled"
        )

    def taps(self) -> NDArray[np.float32]:
        rng = np.random.default_rng(self.channels)
        return rng.standard_normal(self.channels * self.taps_per_channel, np.float32)

    def request(self) -> _core.Request:
        input_type = "f32" if self.dtype == "float32" else "cf32"
        return _core.Request(
            "channelizer",
            numchans=self.channels,
            decimation=self.decimation,
            taps=self.taps(),
            input_type=input_type,
        )

    def floor_us(self, rig: gpu.Rig) -> float:
        n_taps = self.channels * self.taps_per_channel
        parts = np.dtype(self.dtype).itemsize // 4
        per_frame = 2 * n_taps + 2.5 * self.channels * math.log2(self.channels)
        moved = self.in_bytes + 4 * n_taps + self.frames * self.channels * 8
        return rig.floor_us(moved, self.frames * parts * per_frame)


def _shapes() -> Iterator[Shape]:
    counts = (
        2,
        3,
        4,
        5,
        6,
        8,
        10,
        16,
        20,
        32,
        40,
        64,
        80,
        100,
        128,
        256,
        1000,
        1024,
        4096,
    )
    for length in (2**20, 2**26):
        filters = [(m, p, "complex64") for p in (4, 8, 16) for m in counts]
        for m, p, dtype in filters + [(m, 8, "float32") for m in (8, 64, 1024)]:
            for decimation in (m,) if m % 2 else (m, m // 2):
                yield Shape(m, p, decimation, length, dtype)
    yield Shape(8, 8, 8, 2**26 - 1024, "float32")  # the longest that MatX can do
    yield from (Shape(m, 32, m, 2**26, "complex64") for m in (8, 64, 256, 1024, 4096))


SHAPES = list(_shapes())


def _error(rig: gpu.Rig, shape: Shape, channelizer: _core.Stream) -> float:
    """Of the first, the last and some random frames, written over noise."""
    rig.spoil_outputs(shape)
    channelizer.process(
        rig.inputs.address, shape.input_len, rig.outputs.address, shape.frames
    )
    taps, got, wanted = shape.taps(), [], []
    others = np.random.default_rng(0).integers(shape.frames, size=14)
    for frame in (0, shape.frames - 1, *others.tolist()):
        end = (frame + 1) * shape.decimation
        first, row = max(end - len(taps), 0), frame * shape.channels
        x = rig.fetch(rig.inputs, shape.dtype, first, end)
        wanted.append(
            reference.channelize(
                x, taps, shape.channels, shape.decimation, [frame], first
            )[0]
        )
        got.append(rig.fetch(rig.outputs, "complex64", row, row + shape.channels))
    return reference.relative_error(got, wanted)


def _time_cupy(rig: gpu.Rig, shape: Shape) -> float:
    from cupyx.signal import channelize_poly

    return rig.time_cupy(
        lambda x, taps: channelize_poly(x, taps, shape.channels),
        (shape.input_len,),
        shape.dtype,
        shape.taps(),
    )


def _measure(rig: gpu.Rig, shape: Shape) -> table.Row:
    channelizer = _core.Stream(rig.queue, shape.request())
    error = reference.checked(shape, _error(rig, shape, channelizer), channelizer.plan)
    us = channelizer.time(
        rig.buffers(shape), shape.input_len, shape.frames + 1, gpu.GROUPS
    )
    floor_us = shape.floor_us(rig)
    with_cupy = rig.has_cupy and shape.decimation == shape.channels
    return {
        **shape._asdict(),
        "us": round(us, 2),
        "floor_us": round(floor_us, 2),
        "x_floor": round(us / floor_us, 2),
        "cupy_us": _time_cupy(rig, shape) if with_cupy else "",
        "error": error,
        "plan": channelizer.plan,
    }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, with_cupy: bool
) -> None:
    if queue.limits is None:
        channelize_cpu.run(filters, csv_path)
        return
    shapes = table.select(SHAPES, filters)
    kernels = {shape._replace(input_len=0) for shape in shapes}
    gpu.compile_all((shape.request() for shape in kernels), queue.limits)
    gpu.Rig(queue, shapes, with_cupy).report(_measure, csv_path)
