"""`gpudsp bench channelize` on the CPU: whole flowgraphs, ours beside the stock block."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from gnuradio.filter import pfb

from ..gpudsp_python import channelizer
from . import cpu, reference, table

SAMPLES = 2**24


class Shape(NamedTuple):
    channels: int
    taps_per_channel: int
    decimation: int


# At 1024 channels the stock block runs out of Linux's shared memory segments.
SHAPES = [
    Shape(m, p, d) for m in (2, 8, 20, 64, 256) for p in (8, 32) for d in (m, m // 2)
]


def _measure(shape: Shape) -> table.Row:
    rng = np.random.default_rng(0)
    x = rng.standard_normal(2**17, np.float32).view(np.complex64)
    taps = rng.standard_normal(shape.channels * shape.taps_per_channel, np.float32)
    arguments = (shape.channels, taps.tolist(), shape.channels / shape.decimation)
    ours = channelizer(*arguments, device="cpu")
    wanted = reference.channelize(x, taps, shape.channels, shape.decimation)
    got = cpu.outputs(ours, x, shape.channels)
    error = reference.checked(shape, reference.relative_error(got, wanted), "cpu")
    rates = cpu.compare(ours, pfb.channelizer_ccf(*arguments), x, SAMPLES, shape.channels)
    return {**shape._asdict(), **rates, "error": error}


def run(filters: list[str], csv_path: Path | None) -> None:
    table.show("CPU", map(_measure, table.select(SHAPES, filters)), csv_path)
