"""`gpudsp bench latency`: how far a block's output is behind a live pipe."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from gnuradio import blocks, gr

from gpudsp import _core

from ..gpudsp_python import channelizer, pwelch, resampler, xcorr
from . import table

WARM_UP_S, SECONDS = 0.3, 1.5
AIM_MS = 50


class Shape(NamedTuple):
    operation: str
    samp_rate: int
    input_type: str


# A block, and the input samples for each of its items. Averages are short, as they count.
OPERATIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "channelize": (lambda **common: channelizer(8, vector_output=True, **common), 8),
    "resample": (lambda **common: resampler(1, 5, **common), 5),
    "welch": (lambda **common: pwelch(256, 2, **common), 256),
    "xcorr": (lambda **common: xcorr(2, 64, 4, **common), 256),
}

SHAPES = [
    Shape(operation, samp_rate, input_type)
    for operation in OPERATIONS
    for samp_rate in (250_000, 2_400_000)
    for input_type in ("cf32", "ci16", "cu8")
]


class Rig:
    """A source, which feeds every input of the shape's block, and a sink."""

    def __init__(self, shape: Shape, device: str, source_of: Callable[[int], Any]):
        """`source_of` takes the size of an item."""
        make, self._decimation = OPERATIONS[shape.operation]
        block = make(
            device=device, input_type=shape.input_type, samp_rate=shape.samp_rate
        )
        self._shape = shape
        self.item_bytes: int = block.input_signature().sizeof_stream_item(0)
        self.source, self.graph = source_of(self.item_bytes), gr.top_block()
        self._sink = blocks.null_sink(block.output_signature().sizeof_stream_item(0))
        for port in range(block.input_signature().min_streams()):
            self.graph.connect(self.source, (block, port))
        self.graph.connect(block, self._sink)

    def watch(self, started: float, feed: Callable[[float], object]) -> table.Row:
        """Every half millisecond, the age of the oldest sample that has no output yet.

        The stream began at this monotonic time, and `feed` is told how long ago that is.
        """
        ages_ms = []
        elapsed = 0.0
        while elapsed < WARM_UP_S + SECONDS:
            time.sleep(0.0005)
            # The count before the clock, so that a pause here cannot hide any delay.
            done_s = self._samples_out() / self._shape.samp_rate
            elapsed = time.monotonic() - started
            if elapsed > WARM_UP_S:
                ages_ms.append(1e3 * (elapsed - done_s))
            feed(elapsed)
        return {
            **self._shape._asdict(),
            "median_ms": round(float(np.median(ages_ms)), 1),
            "worst_ms": round(max(ages_ms), 1),
        }

    def check_all_came_out(self, samples_in: int) -> None:
        """Once the stream has ended. Its last item may stand for fewer samples."""
        if abs(self._samples_out() - samples_in) >= self._decimation:
            raise RuntimeError(
                f"{self._shape.operation} was given {samples_in} samples, "
                f"but its output stands for {self._samples_out()}"
            )

    def _samples_out(self) -> int:
        return int(self._sink.nitems_read(0)) * self._decimation


def _measure(shape: Shape, device: str) -> table.Row:
    """Through the stock File Source, which waits until it has filled each request."""
    out, into = os.pipe()
    os.set_blocking(into, False)  # so that a flowgraph that has failed cannot hang this
    with open(into, "wb", buffering=0) as pipe:
        with open(out, "rb"):
            rig = Rig(
                shape, device, lambda size: blocks.file_source(size, f"/dev/fd/{out}")
            )
        written = 0

        def feed(elapsed_s: float) -> None:
            nonlocal written
            due = int(elapsed_s * shape.samp_rate) * rig.item_bytes
            written += pipe.write(bytes(due - written)) or 0

        rig.graph.start()
        try:
            row = rig.watch(time.monotonic(), feed)
        finally:
            pipe.close()
            rig.graph.wait()
    rig.check_all_came_out(written // rig.item_bytes)
    return row


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, with_cupy: bool
) -> None:
    rows = (_measure(shape, queue.device) for shape in table.select(SHAPES, filters))
    shown = table.show(queue.card, rows, csv_path)
    late = sum(cast(float, row["worst_ms"]) > AIM_MS for row in shown)
    print(f"{len(shown) - late} of {len(shown)} stayed within {AIM_MS} ms.")
