"""`gpudsp bench precision`: the channelizer's C call with each type in and out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpudsp import _core

from . import gpu, reference, table

N, PERIOD = 2**26, 2**16  # samples, and those after which the input repeats
# The dtype of a part, its full scale, and the error that rounding to it may bring.
TYPES = {
    "cf32": ("float32", 1, 2e-6),
    "cf16": ("float16", 1, 2**-11),
    "ci16": ("int16", 32768, 2**-11),
    "cf64": ("float64", 1, 1e-13),
}


class Shape(NamedTuple):
    channels: int
    taps_per_channel: int
    sample_type: str

    @property
    def n_bytes(self) -> int:
        return 2 * N * np.dtype(TYPES[self.sample_type][0]).itemsize

    def taps(self) -> NDArray[Any]:
        count = self.channels * self.taps_per_channel
        return np.random.default_rng(count).normal(0, count**-0.5, count)

    def request(self) -> _core.Request:
        types: dict[str, Any] = dict.fromkeys(
            ("input_type", "output_type"), self.sample_type
        )
        return _core.Request(
            "channelizer", numchans=self.channels, taps=self.taps(), **types
        )


SHAPES = [
    Shape(channels, taps, sample_type)
    for channels, taps in ((64, 4), (64, 8), (64, 16), (64, 32), (1024, 8))
    for sample_type in TYPES
]


def _time(queue: _core.Queue, shape: Shape) -> tuple[float, str, str]:
    """The microseconds, the error of the first frames, and the plan."""
    dtype, scale, tolerance = TYPES[shape.sample_type]
    parts = (np.random.default_rng(0).uniform(-0.2, 0.2, 2 * PERIOD) * scale).astype(
        dtype
    )
    source, out = queue.alloc(shape.n_bytes), queue.alloc(shape.n_bytes)
    queue.upload(source.address, parts.ctypes.data, done := parts.nbytes)
    while done < shape.n_bytes:
        _core.call("copy", queue, source.address + done, source.address, done)
        done *= 2
    made, frames = _core.Stream(queue, shape.request()), N // shape.channels
    made.process(source.address, N, out.address, frames)
    stored = np.empty_like(parts)
    queue.download(stored.ctypes.data, out.address, stored.nbytes)
    x, got = ((each.astype(float) / scale).view(complex) for each in (parts, stored))
    wanted = reference.channelize(x, shape.taps(), shape.channels, shape.channels)
    error = reference.relative_error(got, wanted.ravel())
    us = made.time([(source.address, out.address)], N, frames, gpu.GROUPS)
    return us, reference.checked(shape, error, made.plan, tolerance), made.plan


def _rows(queue: _core.Queue, shapes: list[Shape]) -> Iterator[table.Row]:
    bytes_per_us = queue.measure_peaks().bytes_per_us
    in_float = {shape._replace(sample_type="cf32") for shape in shapes}
    measured = {shape: _time(queue, shape) for shape in in_float | set(shapes)}
    for shape in shapes:
        us, error, plan = measured[shape]
        yield {
            **shape._asdict(),
            "us": round(us, 1),
            "x_floor": round(us * bytes_per_us / (2 * shape.n_bytes), 2),
            "x_cf32": round(us / measured[shape._replace(sample_type="cf32")][0], 2),
            "error": error,
            "plan": plan,
        }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, _with_cupy: bool
) -> None:
    if queue.limits is None:
        raise ValueError("bench precision times a GPU; use --device cuda")
    shapes = table.select(SHAPES, filters)
    gpu.compile_all((shape.request() for shape in shapes), queue.limits)
    table.show(queue.card, _rows(queue, shapes), csv_path)
