"""The block at the end of a command's flowgraph, which hands its items to writers."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import DTypeLike, NDArray

from .._lifetime import KeptAlive
from .job import WORK_DONE, Job
from .source import time_from


@dataclass(frozen=True)
class Stamp:
    """What the tags say of an item. The items after it follow without a break."""

    time_s: Fraction = Fraction(0)  # Unix time, or from the start if that is not known
    rate_hz: float = 1.0
    center_hz: float = 0.0
    channel_freqs_hz: tuple[float, ...] = ()
    averages: int = 1
    flagged: bool = False
    is_silent: bool = False  # a channel's zeros, while a retune has it outside the band

    def after(self, items: int) -> "Stamp":
        time_s = self.time_s + items / Fraction(self.rate_hz)
        return replace(self, time_s=time_s, flagged=False)


@lru_cache(1)  # each integration has the same vector, which is slow to convert
def _freqs_from(vector: Any) -> tuple[float, ...]:
    return tuple(pmt.f64vector_elements(vector))


_FIELDS: dict[str, tuple[str, Any]] = {
    "rx_time": ("time_s", time_from),
    "rx_rate": ("rate_hz", pmt.to_double),
    "rx_freq": ("center_hz", pmt.to_double),
    "channel_freqs_hz": ("channel_freqs_hz", _freqs_from),
    "averages": ("averages", pmt.to_long),
    "flagged": ("flagged", pmt.is_true),
}


class Writer(Protocol):
    def write(self, items: NDArray[Any], stamp: Stamp) -> None:
        """`items` is [item, port, value], and is not ours to keep."""

    def close(self) -> None:
        """Called once, and only if something has been written."""


class Writers:
    """One that fails ends the run, but the others still get all that was read."""

    def __init__(self, job: Job, writers: Sequence[Writer]) -> None:
        self._job, self._writers = job, writers
        self._failed: set[int] = set()

    def write_to(self, place: int, items: NDArray[Any], stamp: Stamp) -> None:
        try:
            if place not in self._failed:
                self._writers[place].write(items, stamp)
        except Exception as error:
            self._failed.add(place)
            self._job.fail(error)

    def write(self, items: NDArray[Any], stamp: Stamp) -> None:
        for place in range(len(self._writers)):
            self.write_to(place, items, stamp)

    def close(self) -> None:
        for writer in self._writers:
            self._job.attempt(writer.close)


class Tap(KeptAlive, gr.sync_block):  # type: ignore[misc]
    def __init__(
        self,
        job: Job,
        blocks: Sequence[Any],
        dtype: DTypeLike,
        writers: Sequence[Writer],
        if_empty: str | None = None,
        skipped_items: int = 0,
    ) -> None:
        """Reads port 0 of each block. `if_empty` is the failure if nothing comes.

        The first `skipped_items` are a filter's delay, by which each tag is early too.
        """
        item_bytes = blocks[0].output_signature().sizeof_stream_item(0)
        width = item_bytes // np.dtype(dtype).itemsize
        super().__init__("output", [(dtype, (width,))] * len(blocks), None)
        self._job, self._writers, self._if_empty = job, Writers(job, writers), if_empty
        self._skipped = skipped_items
        self._stamp, self._stamped = Stamp(), 0  # of the last write, and its length
        self._changes: dict[int, dict[str, Any]] = defaultdict(dict)
        self._has_written = False
        self._is_open = True
        self._writing = threading.Lock()
        for port, block in enumerate(blocks):
            job.graph.connect(block, (self, port))
        job.finishers.append(self._close)

    def work(self, inputs: list[NDArray[Any]], _outputs: object) -> int:
        with self._writing:
            if not self._is_open:
                return WORK_DONE
            try:
                self._hand_on(
                    inputs[0][:, None] if len(inputs) == 1 else np.stack(inputs, 1)
                )
            except Exception as error:  # one that escaped would hang the flowgraph
                self._job.fail(error)
                return WORK_DONE
        return len(inputs[0])

    def _hand_on(self, items: NDArray[Any]) -> None:
        first = self.nitems_read(0)
        end = first + len(items)
        for tag in self.get_tags_in_window(0, 0, len(items)):
            if known := _FIELDS.get(str(tag.key)):
                self._changes[tag.offset + self._skipped][known[0]] = known[1](tag.value)
        starts = {max(first, self._skipped), *self._changes}
        for start, stop in pairwise([*sorted(at for at in starts if at < end), end]):
            stamp = self._next_stamp(self._changes.pop(start, {}))
            self._stamp, self._stamped = stamp, stop - start
            self._has_written = True
            self._writers.write(items[start - first : stop - first], stamp)
        self._job.output_moved_s = time.monotonic()

    def _next_stamp(self, changes: dict[str, Any]) -> Stamp:
        """Exact times are slow to add, so items are counted only where no tag has one."""
        if "time_s" not in changes:
            return replace(self._stamp.after(self._stamped), **changes)
        stamp = replace(self._stamp, **{"flagged": False, **changes})
        if self._skipped:
            return replace(stamp, time_s=stamp.after(self._skipped).time_s)
        return stamp

    def _close(self) -> None:
        # If that fails, a write is stuck in a pipe, and the files are left as they stand.
        if not self._writing.acquire(timeout=1):
            return
        self._is_open = False
        self._writing.release()
        if not self._has_written and self._if_empty:
            is_cut = self._job.is_stopping
            self._job.fail("interrupted before any output" if is_cut else self._if_empty)
        if self._has_written:
            self._writers.close()
