"""`gpudsp bench synthesize` on the CPU: whole flowgraphs, ours beside the stock one."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gnuradio import blocks, filter

from ..gpudsp_python import synthesizer
from . import cpu, reference, table
from .stock import Port

SAMPLES = 2**24


class Shape(NamedTuple):
    channels: int
    taps_per_channel: int


SHAPES = [Shape(m, p) for m in (2, 8, 20, 64, 256) for p in (8, 32)]


def _dealt_to(block: Any, channels: int) -> cpu.Build:
    """The source's samples go to the block's ports in turn."""

    def build(graph: Any, source: Any) -> list[Port]:
        deal = blocks.stream_to_streams(8, channels)
        graph.connect(source, deal)
        for port in range(channels):
            graph.connect((deal, port), (block, port))
        return [(block, 0)]

    return build


def _measure(shape: Shape) -> table.Row:
    rng, m = np.random.default_rng(0), shape.channels
    x = rng.standard_normal(2**17 // m * m * 2, np.float32).view(np.complex64)
    taps = rng.standard_normal(m * shape.taps_per_channel, np.float32)
    ours = _dealt_to(synthesizer(m, taps, device="cpu"), m)
    stock = _dealt_to(filter.pfb_synthesizer_ccf(m, taps.tolist(), False), m)
    wanted = reference.synthesize(x.reshape(-1, m), taps, m)
    got = cpu.outputs(ours, x)[:, 0]
    error = reference.checked(shape, reference.relative_error(got, wanted), "cpu")
    rates = cpu.compare(ours, {"pfb_synthesizer_ccf": stock}, x, SAMPLES)
    return {**shape._asdict(), **rates, "error": error}


def run(filters: list[str], csv_path: Path | None) -> None:
    table.show("CPU", map(_measure, table.select(SHAPES, filters)), csv_path)
