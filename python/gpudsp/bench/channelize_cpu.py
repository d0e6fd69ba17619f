"""`gpudsp bench channelize` on the CPU: whole flowgraphs, ours beside the stock block."""

import statistics
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gnuradio import blocks, gr
from gnuradio.filter import pfb
from numpy.typing import NDArray

from ..gpudsp_python import channelizer
from . import reference, table

SAMPLES = 2**24
RUNS = 3


class Shape(NamedTuple):
    channels: int
    taps_per_channel: int
    decimation: int


# At 1024 channels the stock block runs out of Linux's shared memory segments.
SHAPES = [
    Shape(m, p, d) for m in (2, 8, 20, 64, 256) for p in (8, 32) for d in (m, m // 2)
]


def _run(block: Any, x: NDArray[np.complex64], n_samples: int, sinks: list[Any]) -> float:
    """The seconds that the flowgraph takes."""
    graph = gr.top_block()
    graph.connect(blocks.vector_source_c(x, True), blocks.head(8, n_samples), block)
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    graph.start()
    started = time.perf_counter()
    graph.wait()
    return time.perf_counter() - started


def _measure(shape: Shape) -> table.Row:
    rng = np.random.default_rng(0)
    x = rng.standard_normal(2**17, np.float32).view(np.complex64)
    taps = rng.standard_normal(shape.channels * shape.taps_per_channel, np.float32)
    arguments = (shape.channels, taps.tolist(), shape.channels / shape.decimation)
    ours, ports = channelizer(*arguments, device="cpu"), range(shape.channels)

    sinks = [blocks.vector_sink_c() for _ in ports]
    _run(ours, x, len(x), sinks)
    wanted = reference.channelize(x, taps, shape.channels, shape.decimation)
    error = reference.relative_error(
        np.transpose([sink.data() for sink in sinks]), wanted
    )
    if not error < 2e-6:
        raise RuntimeError(f"{shape} is wrong by {error:.1e}")

    def rate(block: Any) -> float:
        runs = [
            _run(block, x, SAMPLES, [blocks.null_sink(8) for _ in ports])
            for _ in range(RUNS)
        ]
        return SAMPLES / statistics.median(runs) / 1e6

    our_rate, stock_rate = rate(ours), rate(pfb.channelizer_ccf(*arguments))
    return {
        **shape._asdict(),
        "MS_per_s": round(our_rate, 1),
        "stock_MS_per_s": round(stock_rate, 1),
        "x_stock": round(our_rate / stock_rate, 2),
        "error": f"{error:.1e}",
    }


def run(filters: list[str], csv_path: Path | None) -> None:
    table.show("CPU", map(_measure, table.select(SHAPES, filters)), csv_path)
