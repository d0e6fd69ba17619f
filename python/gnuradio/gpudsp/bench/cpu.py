"""What the benchmarks on the CPU share: whole flowgraphs, ours beside stock ones."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import blocks, gr
from numpy.typing import NDArray

from . import table
from .stock import Port

RUNS = 3
HEAT_SAMPLES = 2**19  # a short run, which drops the stock blocks that cannot win
HOPELESS = 3  # times as long as the fastest, in that run

# Given a flowgraph and a source in it, adds blocks and gives their outputs.
Build = Callable[[Any, Any], list[Port]]


def alone(block: Any, ports: int = 1) -> Build:
    def build(graph: Any, source: Any) -> list[Port]:
        graph.connect(source, block)
        return [(block, port) for port in range(ports)]

    return build


def _kind(item_bytes: int) -> str:
    return "c" if item_bytes == 8 else "f"


def _run(
    build: Build, x: NDArray[Any], n_samples: int, make_sink: Callable[[int], Any]
) -> tuple[float, list[Any]]:
    """The seconds that the flowgraph takes on x, repeated, and its sinks."""
    graph, head = gr.top_block(), blocks.head(x.itemsize, n_samples)
    graph.connect(getattr(blocks, f"vector_source_{_kind(x.itemsize)}")(x, True), head)
    sinks = []
    for block, port in build(graph, head):
        sinks.append(make_sink(block.output_signature().sizeof_stream_item(port)))
        graph.connect((block, port), sinks[-1])
    graph.start()
    started = time.perf_counter()
    graph.wait()
    return time.perf_counter() - started, sinks


def outputs(build: Build, x: NDArray[Any]) -> NDArray[Any]:
    """[time, port], of the same type as x, for as long as every port has samples."""
    make_sink = getattr(blocks, f"vector_sink_{_kind(x.itemsize)}")
    ports = [sink.data() for sink in _run(build, x, len(x), lambda _: make_sink())[1]]
    return np.transpose([port[: min(map(len, ports))] for port in ports])


def compare(
    ours: Build, rivals: dict[str, Build], x: NDArray[Any], n_samples: int
) -> table.Row:
    """Input rates, ours and the best rival's. They take turns, to share any noise."""

    def seconds(build: Build, count: int) -> float:
        return _run(build, x, count, blocks.null_sink)[0]

    heat = {name: seconds(build, HEAT_SAMPLES) for name, build in rivals.items()}
    names = [name for name in rivals if heat[name] < HOPELESS * min(heat.values())]
    builds = [ours, *(rivals[name] for name in names)]
    runs = [[seconds(build, n_samples) for build in builds] for _ in range(RUNS)]
    our_rate, *rates = (
        n_samples / statistics.median(times) / 1e6 for times in zip(*runs, strict=True)
    )
    stock_rate, name = max(zip(rates, names, strict=True))
    return {
        "MS_per_s": round(our_rate, 1),
        "stock_MS_per_s": round(stock_rate, 1),
        "x_stock": round(our_rate / stock_rate, 2),
        "stock_block": name,
    }
