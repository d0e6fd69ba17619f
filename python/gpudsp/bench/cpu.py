"""What the benchmarks on the CPU share: whole flowgraphs, ours beside the stock block."""

import statistics
import time
from typing import Any

import numpy as np
from gnuradio import blocks, gr
from numpy.typing import NDArray

from . import table

RUNS = 3


def _kind(item_bytes: int) -> str:
    return "c" if item_bytes == 8 else "f"


def _run(block: Any, x: NDArray[Any], n_samples: int, sinks: list[Any]) -> float:
    """The seconds that the flowgraph takes."""
    graph = gr.top_block()
    source = getattr(blocks, f"vector_source_{_kind(x.itemsize)}")(x, True)
    graph.connect(source, blocks.head(x.itemsize, n_samples), block)
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    graph.start()
    started = time.perf_counter()
    graph.wait()
    return time.perf_counter() - started


def outputs(block: Any, x: NDArray[Any], ports: int) -> NDArray[Any]:
    """[time, port], of the same type as x."""
    sinks = [getattr(blocks, f"vector_sink_{_kind(x.itemsize)}")() for _ in range(ports)]
    _run(block, x, len(x), sinks)
    return np.transpose([sink.data() for sink in sinks])


def compare(
    ours: Any, stock: Any, x: NDArray[Any], n_samples: int, ports: int
) -> table.Row:
    """Input rates, from repeating x. The two take turns, so that noise falls on both."""

    def seconds(block: Any) -> float:
        return _run(
            block, x, n_samples, [blocks.null_sink(x.itemsize) for _ in range(ports)]
        )

    runs = [(seconds(ours), seconds(stock)) for _ in range(RUNS)]
    our_rate, stock_rate = (
        n_samples / statistics.median(times) / 1e6 for times in zip(*runs, strict=True)
    )
    return {
        "MS_per_s": round(our_rate, 1),
        "stock_MS_per_s": round(stock_rate, 1),
        "x_stock": round(our_rate / stock_rate, 2),
    }
