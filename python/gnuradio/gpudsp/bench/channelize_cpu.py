"""`gpudsp bench channelize` on the CPU: whole flowgraphs, ours beside stock ones."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..gpudsp_python import channelizer
from . import cpu, reference, stock, table

SAMPLES = 2**24


class Shape(NamedTuple):
    channels: int
    taps_per_channel: int
    decimation: int


# At 1024 channels the stock block runs out of Linux's shared memory segments.
SHAPES = [
    Shape(m, p, d) for m in (2, 8, 20, 64, 256) for p in (8, 32) for d in (m, m // 2)
]


def rivals(shape: Shape, taps: NDArray[Any]) -> dict[str, cpu.Build]:
    job = (taps, shape.channels, shape.decimation, range(shape.channels))
    return {
        "pfb_channelizer_ccf": lambda graph, x: stock.polyphase_bank(graph, x, *job),
        "fft_filter_ccc": lambda graph, x: stock.filter_bank(graph, x, *job),
    }


def _measure(shape: Shape) -> table.Row:
    rng = np.random.default_rng(0)
    x = rng.standard_normal(2**17, np.float32).view(np.complex64)
    taps = rng.standard_normal(shape.channels * shape.taps_per_channel, np.float32)
    arguments = (shape.channels, taps.tolist(), shape.channels / shape.decimation)
    ours = cpu.alone(channelizer(*arguments, device="cpu"), shape.channels)
    wanted = reference.channelize(x, taps, shape.channels, shape.decimation)
    got = cpu.outputs(ours, x)
    error = reference.checked(shape, reference.relative_error(got, wanted), "cpu")
    rates = cpu.compare(ours, rivals(shape, taps), x, SAMPLES)
    return {**shape._asdict(), **rates, "error": error}


def run(filters: list[str], csv_path: Path | None) -> None:
    table.show("CPU", map(_measure, table.select(SHAPES, filters)), csv_path)
