"""`gpudsp bench arbitrary`: the arb_resampler's C call on a GPU, against the card's copy
rate, or on the CPU, whole flowgraphs beside the stock block."""

import math
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gnuradio import filter as stock_filter
from numpy.typing import NDArray

from gpudsp import _core

from ..gpudsp_python import arb_resampler
from . import arb_reference, cpu, gpu, reference, table

FLT_SIZE = 32
CPU_SAMPLES = 2**23  # on the faster side


class Shape(NamedTuple):
    rate: float
    filter_len: int = 0  # for the designed filter
    dtype: str = "complex64"
    batch: int = 1
    layout: str = "sequential"

    @property
    def input_len(self) -> int:
        return 2**26 // self.batch

    @property
    def exact_rate(self) -> Fraction:
        return Fraction(str(self.rate))

    @property
    def output_len(self) -> int:
        return math.ceil(self.input_len * self.exact_rate)

    @property
    def in_bytes(self) -> int:
        return self.batch * self.input_len * np.dtype(self.dtype).itemsize

    @property
    def out_bytes(self) -> int:
        return self.batch * self.output_len * np.dtype(self.dtype).itemsize

    @property
    def input_type(self) -> str:
        return "f32" if self.dtype == "float32" else "cf32"

    @property
    def group(self) -> str:
        if self.filter_len:
            return "given taps"
        return f"{self.batch} {self.layout} streams" if self.batch > 1 else self.dtype

    def taps(self) -> NDArray[np.float32] | None:
        taps = np.random.default_rng(0).standard_normal(self.filter_len, np.float32)
        return taps if self.filter_len else None

    def request(self) -> _core.Request:
        return _core.Request(
            "arb_resampler",
            rate=self.rate,
            taps=self.taps(),
            input_type=self.input_type,
            batch=self.batch,
            layout=self.layout,
        )

    def wanted(self, x: NDArray[Any], first: int, outputs: list[int]) -> NDArray[Any]:
        """In float64, from the samples that start at number `first`."""
        times, taps = [m / self.exact_rate - first for m in outputs], self.taps()
        if taps is None:
            return arb_reference.by_design(x, times, self.rate)
        return arb_reference.by_taps(x, times, taps, FLT_SIZE)


RATES = (0.001, 0.02, 0.1, 0.37, 0.91875, 0.99995, 1.00005, 1.0884, 3.3)
FEWER = (0.1, 0.91875, 1.0884)
# With about the lengths that the stock block designs.
GIVEN = [Shape(0.1, 7273), Shape(0.91875, 791), Shape(1.0884, 819)]
SHAPES = [Shape(rate) for rate in RATES] + [Shape(rate, 0, "float32") for rate in FEWER]
CPU_SHAPES = SHAPES + GIVEN
SHAPES += [
    Shape(rate, batch=256, layout=layout)
    for layout in ("sequential", "interleaved")
    for rate in FEWER
]
SHAPES += GIVEN


def _error_on_gpu(rig: gpu.Rig, shape: Shape, resampler: _core.Stream) -> float:
    """Of the first, the last and some random outputs, written over noise."""
    rig.spoil_outputs(shape)
    resampler.advance(
        rig.inputs.address, shape.input_len, rig.outputs.address, shape.output_len
    )
    resampler.reset()

    def fetch(memory: _core.Memory, length: int, s: int, first: int, end: int) -> Any:
        if shape.layout == "sequential":
            return rig.fetch(memory, shape.dtype, s * length + first, s * length + end)
        rows = rig.fetch(memory, shape.dtype, first * shape.batch, end * shape.batch)
        return rows[s :: shape.batch]

    reach = math.ceil(20 / min(shape.rate, 1) + shape.filter_len / FLT_SIZE)
    sizes, got, wanted = (shape.batch, shape.output_len), [], []
    others = np.random.default_rng(0).integers(sizes, size=(30, 2))
    for s, m in [(0, 0), (sizes[0] - 1, sizes[1] - 1), *others.tolist()]:
        at = math.floor(m / shape.exact_rate)
        first, end = max(at - reach, 0), min(at + reach, shape.input_len)
        x = fetch(rig.inputs, shape.input_len, s, first, end)
        wanted.append(shape.wanted(x, first, [m]))
        got.append(fetch(rig.outputs, shape.output_len, s, m, m + 1))
    return reference.relative_error(got, wanted)


def _measure_on_gpu(rig: gpu.Rig, shape: Shape) -> table.Row:
    resampler = _core.Stream(rig.queue, shape.request())
    error = reference.checked(shape, _error_on_gpu(rig, shape, resampler), resampler.plan)
    # The calls go on with one stream, so each also saves its history.
    us = resampler.time(rig.buffers(shape), shape.input_len, shape.output_len, gpu.GROUPS)
    floor_us = rig.floor_us(shape.in_bytes + shape.out_bytes, 0)
    return {
        **shape._asdict(),
        "us": round(us, 2),
        "floor_us": round(floor_us, 2),
        "x_floor": round(us / floor_us, 3),
        "error": error,
        "plan": resampler.plan,
    }


def _measure_on_cpu(shape: Shape) -> table.Row:
    x = np.random.default_rng(0).standard_normal(2**17, np.float32).view(shape.dtype)
    taps = shape.taps()
    ours = cpu.alone(
        arb_resampler(shape.rate, taps, input_type=shape.input_type, device="cpu")
    )
    got = cpu.outputs(ours, x)[:, 0]
    picked = np.linspace(0, len(got) - 1, 50).astype(int).tolist()
    error = reference.relative_error(got[picked], shape.wanted(x, 0, picked))

    name = "arb_resampler_fff" if shape.dtype == "float32" else "arb_resampler_ccf"
    stock = getattr(stock_filter.pfb, name)(
        shape.rate, None if taps is None else taps.tolist()
    )
    n_samples = round(CPU_SAMPLES / max(shape.rate, 1))
    return {
        **{key: getattr(shape, key) for key in ("rate", "filter_len", "dtype")},
        **cpu.compare(ours, {name: cpu.alone(stock)}, x, n_samples),
        "error": reference.checked(shape, error, "cpu"),
    }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, _with_cupy: bool
) -> None:
    """CuPy has no such resampler."""
    if queue.limits is None:
        rows = map(_measure_on_cpu, table.select(CPU_SHAPES, filters))
        table.show("CPU", rows, csv_path)
        return
    shapes = table.select(SHAPES, filters)
    kernels = {shape._replace(rate=1.0) for shape in shapes}
    gpu.compile_all((shape.request() for shape in kernels), queue.limits)
    gpu.Rig(queue, shapes, False).report(_measure_on_gpu, csv_path)
