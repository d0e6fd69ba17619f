"""`gpudsp bench flowgraph`: whole flowgraphs, against the bus and the stock blocks."""

import functools
import importlib.util
import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gnuradio import blocks, gr

from gpudsp import _core

from ..gpudsp_python import _probe_sink
from . import circuits, receiver, reference, table
from .feeds import ITEM_BYTES, PACKET, Feed
from .stock import Port

WARM_UP_S, SPANS, SPAN_S, LIVE_SPAN_S = 0.3, 3, 0.25, 0.5
STALLED_S = 60
KEEPS_UP = 0.98  # of a live source's rate
STOCK_TOLERANCE = 1e-4  # its long sums are in float32


class Shape(NamedTuple):
    source: str
    graph: str
    input_type: str
    samp_rate: int

    def circuit(self) -> circuits.Circuit:
        return CIRCUITS[self.graph](self.source == "live")


# Averages are short on a live source, to give many outputs to time.
CIRCUITS: dict[str, Callable[[bool], circuits.Circuit]] = {
    "welch": lambda live: circuits.Welch(1024, 16 if live else 1024),
    "channelize4": lambda _: circuits.Channelizer(64, [1, 7, 32, 60]),
    "resample": lambda _: circuits.Resampler(1, 16),
    "xcorr": lambda live: circuits.Correlator(1024, 16 if live else 1024),
    "channelize64": lambda _: circuits.Channelizer(64, list(range(64))),
    "chain": lambda live: circuits.Chain(1 if live else 64),
    "square": lambda _: circuits.WelchOfSquare(1024, 1024),
    "nfm1000": lambda _: receiver.Receiver(1000),
}
OPERATIONS = list(CIRCUITS)[:4]

SHAPES = [
    *(
        Shape("dma", graph, input_type, 48_000_000_000 // item_bytes)
        for graph in OPERATIONS
        for input_type, item_bytes in ITEM_BYTES.items()
    ),
    Shape("dma", "channelize64", "cf32", 6_000_000_000),
    *(
        Shape(source, "chain", "cf32", samp_rate)
        for source in ("file_source", "vector_source")
        for samp_rate in (2_400_000, 1_000_000_000)
    ),
    Shape("signal_source", "chain", "cf32", 30_000_000_000),
    Shape("signal_source", "square", "cf32", 30_000_000_000),
    Shape("file_source", "nfm1000", "ci16", receiver.SAMP_RATE),
    Shape("live", "nfm1000", "ci16", receiver.SAMP_RATE),
    *(
        Shape("live", graph, "cf32", samp_rate)
        for graph in [*OPERATIONS, "chain"]
        for samp_rate in (1_000_000, 10_000_000, 100_000_000)
    ),
]


class Pace(NamedTuple):
    samples_per_s: float  # of each input
    cores: float


def _pace(graph: Any, source: Any, span_s: float, has_output: Callable[[], bool]) -> Pace:
    """The medians of a few spans, from when output has begun and the rings are full."""
    graph.start()
    try:
        deadline = time.monotonic() + STALLED_S
        while not has_output():
            if time.monotonic() > deadline:
                raise RuntimeError("the flowgraph has stalled")
            time.sleep(0.01)
        marks = []
        for wait_s in [WARM_UP_S] + SPANS * [span_s]:
            time.sleep(wait_s)
            marks.append(
                [time.monotonic(), source.nitems_written(0), time.process_time()]
            )
    finally:
        graph.stop()
        graph.wait()
    spans = [np.subtract(after, before) for before, after in pairwise(marks)]
    return Pace(*(statistics.median(span[i] / span[0] for span in spans) for i in (1, 2)))


class Run:
    """One flowgraph, which has been timed and checked: ours, or a stock rival."""

    def __init__(self, shape: Shape, device: str, folder: Path, rival: str = "") -> None:
        self._shape, self._graph = shape, gr.top_block()
        circuit = shape.circuit()
        self._circuit = circuit = circuit.rivals()[rival] if rival else circuit
        self._feeds = [
            Feed(
                shape.source,
                shape.input_type,
                shape.samp_rate,
                device,
                seed,
                folder,
                circuit.band(),
            )
            for seed in range(circuit.inputs)
        ]
        ports = self._stock() if rival else self._ours(device)
        self._sinks = [self._probe(port) for port in ports]
        self.pace = _pace(
            self._graph,
            self._feeds[0].block,
            LIVE_SPAN_S if shape.source == "live" else SPAN_S,
            lambda: all(s.nitems_read(0) >= circuit.checked_items for s in self._sinks),
        )
        self.inputs = circuit.inputs
        self.error = self._error()

    def _ours(self, device: str) -> list[Port]:
        return self._circuit.ours(
            self._graph,
            [feed.block for feed in self._feeds],
            device=device,
            input_type=self._shape.input_type,
            samp_rate=self._shape.samp_rate,
        )

    def _stock(self) -> list[Port]:
        sources = [feed.as_complex(self._graph) for feed in self._feeds]
        return self._circuit.stock(self._graph, sources)

    def _probe(self, port: Port) -> Any:
        block, number = port
        item_bytes = block.output_signature().sizeof_stream_item(number)
        sink = _probe_sink(item_bytes, self._circuit.checked_items)
        self._graph.connect(port, sink)
        return sink

    def _error(self) -> float:
        """Of each port's last items, which any slip before them would spoil."""
        n = self._circuit.checked_items
        streams: list[circuits.Stream] = [feed.samples for feed in self._feeds]

        @functools.cache
        def by_port(end: int) -> list[Any]:
            values = self._circuit.wanted(streams, range(end - n, end))
            return np.hsplit(values, len(self._sinks))

        wanted = [by_port(s.nitems_read(0))[i] for i, s in enumerate(self._sinks)]
        got = [np.frombuffer(s.last_items(), self._circuit.dtype) for s in self._sinks]
        return reference.relative_error(np.ravel(got), np.ravel(wanted))

    def latency_ms(self, percentile: float) -> float:
        """From when the packet with an item's last sample was due, to the sink's call."""
        started_s = max(feed.block.started_s() for feed in self._feeds)
        ends, times_s = np.transpose(self._sinks[0].calls())
        items = np.arange(1, int(ends[-1]) + 1)
        packets = -(-self._circuit.samples_for(items) // PACKET)
        due_s = packets * PACKET / self._shape.samp_rate
        late_s = times_s[np.searchsorted(ends, items)] - started_s - due_s
        return 1e3 * float(np.percentile(late_s[due_s > WARM_UP_S], percentile))


def _alone_per_s(shape: Shape, device: str, folder: Path) -> float:
    graph = gr.top_block()
    feed = Feed(shape.source, shape.input_type, shape.samp_rate, device, 0, folder)
    graph.connect(feed.block, blocks.null_sink(ITEM_BYTES[shape.input_type]))
    return _pace(graph, feed.block, SPAN_S, lambda: True).samples_per_s


def best_rival(shape: Shape, paces: dict[str, Pace]) -> str:
    """The fastest. Of those that keep up with a live source, the one with least work."""
    kept_up = [
        name
        for name, pace in paces.items()
        if shape.source == "live" and pace.samples_per_s > KEEPS_UP * shape.samp_rate
    ]
    if kept_up:
        return min(kept_up, key=lambda name: paces[name].cores)
    return max(paces, key=lambda name: paces[name].samples_per_s)


def _rival_pace(shape: Shape, device: str, folder: Path, name: str) -> Pace:
    run = Run(shape, device, folder, name)
    if not run.error < STOCK_TOLERANCE:
        raise RuntimeError(f"{shape} on {name} is wrong by {run.error:.1e}")
    return run.pace


def _measure(shape: Shape, device: str, upload_per_s: float, folder: Path) -> table.Row:
    """The limit is the bus, the stock source alone, or the live rate."""
    ours = Run(shape, device, folder)
    error = reference.checked(shape, ours.error, device, shape.circuit().tolerance)
    names = shape.circuit().rivals()
    paces = {name: _rival_pace(shape, device, folder, name) for name in names}
    rival = best_rival(shape, paces) if paces else ""
    stock = paces.get(rival)

    limit, is_live = 0.0, shape.source == "live"
    if shape.source == "dma":
        limit = upload_per_s / ITEM_BYTES[shape.input_type] / ours.inputs
    elif is_live:
        limit = shape.samp_rate
    elif shape.source != "signal_source":
        limit = _alone_per_s(shape, device, folder)
    rate = ours.pace.samples_per_s
    return {
        **shape._asdict(),
        "MS_per_s": round(rate / 1e6, 1),
        "of_limit": round(rate / limit, 2) if limit else "",
        "stock_MS_per_s": round(stock.samples_per_s / 1e6, 1) if stock else "",
        "x_stock": round(rate / stock.samples_per_s, 1) if stock else "",
        "cores": round(ours.pace.cores, 2),
        "stock_cores": round(stock.cores, 2) if stock else "",
        "median_ms": round(ours.latency_ms(50), 2) if is_live else "",
        "p99_ms": round(ours.latency_ms(99), 2) if is_live else "",
        "error": error,
        "stock_block": rival,
    }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, with_cupy: bool
) -> None:
    shapes = table.select(SHAPES, filters)
    if queue.limits and not importlib.util.find_spec("cupy"):
        print("The graph `square` is left out, since it needs CuPy.")
        shapes = [shape for shape in shapes if shape.graph != "square"]
    upload_per_s = (
        1e6 * queue.measure_peaks().upload_bytes_per_us if queue.limits else 0.0
    )
    with tempfile.TemporaryDirectory() as folder:
        rows = (_measure(s, queue.device, upload_per_s, Path(folder)) for s in shapes)
        table.show(queue.card, rows, csv_path)
    if upload_per_s:
        print(f"\nPage-locked memory uploads at {upload_per_s / 1e9:.1f} GB/s.")
