"""`gpudsp bench resample`: the C call on a GPU, against the card's limits and CuPy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpudsp import _core

from . import gpu, reference, resample_cpu, table


class Shape(NamedTuple):
    batch: int
    input_len: int
    up: int
    down: int
    filter_len: int
    dtype: str
    layout: str = "sequential"

    @property
    def output_len(self) -> int:
        return -(-self.input_len * self.up // self.down)

    @property
    def in_bytes(self) -> int:
        return self.batch * self.input_len * np.dtype(self.dtype).itemsize

    @property
    def out_bytes(self) -> int:
        return self.batch * self.output_len * np.dtype(self.dtype).itemsize

    @property
    def flops(self) -> float:
        """Of the defining sum, whatever the method."""
        return 2 * self.out_bytes / 4 * self.filter_len / self.up

    @property
    def group(self) -> str:
        if self.layout == "interleaved":
            return "64 interleaved streams"
        if self.batch > 1:
            return "42 x 256,000 samples"
        groups = {
            10**8: "10^8 samples",
            256_000: "256,000 samples",
            2**26: "other filters",
        }
        return groups.get(self.input_len, "launch-bound")

    def taps(self) -> NDArray[np.float32]:
        return np.random.default_rng(0).standard_normal(self.filter_len, np.float32)

    def request(self, method: str = "") -> _core.Request:
        return _core.Request(
            "resampler",
            method,
            interpolation=self.up,
            decimation=self.down,
            taps=self.taps(),
            align="centered",
            input_type="f32" if self.dtype == "float32" else "cf32",
            batch=self.batch,
            layout=self.layout,
        )


def _shapes(dtype: str) -> Iterator[Shape]:
    """MatX's 52, with SciPy's filter length; then ours."""
    everywhere = [(384, 3125), (384, 175), (4, 5), (1, 4), (1, 16)]
    batched = [*everywhere, (2, 3), (1, 8), (1, 64)]
    single = [(7, 64), (7, 128), (4, 1), (8, 1), (16, 1)]
    for batch, length, ratios in (
        (1, 256, everywhere),
        (1, 3000, everywhere),
        (1, 31_000, everywhere),
        (1, 256_000, [*batched, *single, (64, 37), (64, 1)]),
        (42, 256_000, batched),
        (1, 10**8, [*everywhere, *single, (2, 3), (1, 2), (1, 8), (1, 192)]),
    ):
        for up, down in ratios:
            yield Shape(batch, length, up, down, 20 * max(up, down) + 1, dtype)
    yield Shape(64, 2**20, 4, 5, 101, dtype, "interleaved")
    yield Shape(64, 2**20, 1, 4, 81, dtype, "interleaved")
    # Plain FIR filters, long filters, and the lengths that the block designs.
    filters = [(1, 1, n) for n in (16, 64, 256, 1024, 4096, 100_000)]
    filters += [
        (1, 8, 4001),
        (1, 1000, 20_001),
        (1, 10, 329),
        (6, 5, 197),
        (160, 147, 5253),
    ]
    yield from (Shape(1, 2**26, *f, dtype) for f in filters)


SHAPES = [*_shapes("float32"), *_shapes("complex64")]


def error_of(rig: gpu.Rig, shape: Shape, resampler: _core.Stream) -> float:
    """Of the first, the last and some random outputs, written over noise."""
    rig.spoil_outputs(shape)
    resampler.advance(
        rig.inputs.address, shape.input_len, rig.outputs.address, shape.output_len
    )

    def fetch(memory: _core.Memory, length: int, s: int, first: int, end: int) -> Any:
        if shape.layout == "sequential":
            return rig.fetch(memory, shape.dtype, s * length + first, s * length + end)
        rows = rig.fetch(memory, shape.dtype, first * shape.batch, end * shape.batch)
        return rows[s :: shape.batch]

    taps, got, wanted = shape.taps(), [], []
    corners = [[0, 0], [shape.batch - 1, shape.output_len - 1]]
    others = np.random.default_rng(0).integers(
        [shape.batch, shape.output_len], size=(30, 2)
    )
    for s, m in corners + others.tolist():
        t = m * shape.down + (len(taps) - 1) // 2
        first = max((t - len(taps)) // shape.up, 0)
        end = min(t // shape.up + 1, shape.input_len)
        x = fetch(rig.inputs, shape.input_len, s, first, end)
        wanted.append(reference.resample(x, taps, shape.up, [t], first))
        got.append(fetch(rig.outputs, shape.output_len, s, m, m + 1))
    return reference.relative_error(got, wanted)


def _time_cupy(rig: gpu.Rig, shape: Shape) -> float:
    from cupyx.scipy.signal import upfirdn

    axis = 0 if shape.layout == "interleaved" else -1
    size = (shape.batch, shape.input_len)[:: 1 if axis else -1]
    return rig.time_cupy(
        lambda x, taps: upfirdn(taps, x, shape.up, shape.down, axis=axis),
        size if shape.batch > 1 else (shape.input_len,),  # which CuPy does faster
        shape.dtype,
        shape.taps(),
    )


def _measure(rig: gpu.Rig, shape: Shape) -> table.Row:
    resampler = _core.Stream(rig.queue, shape.request())
    error = reference.checked(shape, error_of(rig, shape, resampler), resampler.plan)
    # The calls go on with one stream, so each also saves its history.
    us = resampler.time(rig.buffers(shape), shape.input_len, shape.output_len, gpu.GROUPS)
    moved = shape.in_bytes + 4 * shape.filter_len + shape.out_bytes
    floor_us = rig.floor_us(moved, shape.flops)
    with_cupy = rig.has_cupy and shape.flops < 1e12  # beyond that a call takes seconds
    return {
        **shape._asdict(),
        "us": round(us, 2),
        "gflops": round(shape.flops / us / 1e3, 1),
        "floor_us": round(floor_us, 2),
        "x_floor": round(us / floor_us, 3),
        "cupy_us": _time_cupy(rig, shape) if with_cupy else "",
        "error": error,
        "plan": resampler.plan,
    }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, with_cupy: bool
) -> None:
    if queue.limits is None:
        resample_cpu.run(filters, csv_path)
        return
    shapes = table.select(SHAPES, filters)
    kernels = {shape._replace(input_len=0) for shape in shapes}
    gpu.compile_all((shape.request() for shape in kernels), queue.limits)
    gpu.Rig(queue, shapes, with_cupy).report(_measure, csv_path)
