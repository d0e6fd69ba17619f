"""Stored samples as inputs: regular files, pipes and WAV files."""

import fcntl
import os
import select
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from . import containers
from .formats import Bytes
from .job import POLL_S, Job, naming
from .quantities import counted
from .source import Facts, Source

# One thread copies from the page cache at a fraction of what the bus takes.
_READERS = min(len(os.sched_getaffinity(0)), 4)
_LEAST_SHARE_BYTES = 1 << 20
_PEEK_S, _PEEK_BYTES = 0.1, 1 << 16  # what a pipe is given, to show a header


@dataclass(frozen=True)
class Segment:
    """Frames that lie together in a file, and what changes at the first of them."""

    first_byte: int
    end_byte: int
    center_hz: float | None = None
    jump_s: Fraction = Fraction(0)
    follows_loss: bool = False  # of an unknown number of frames


def _warn_of_remainder(job: Job, name: str, spare_bytes: int) -> None:
    if spare_bytes:
        job.console.warn(
            f"{name} ends in part of a sample ({counted(spare_bytes, 'byte')}), "
            "which is left out"
        )


class FileSource(Source):
    def __init__(
        self, job: Job, facts: Facts, file: int, segments: list[Segment]
    ) -> None:
        frame_bytes = facts.format.size * facts.streams
        frames, spare_bytes = divmod(
            sum(s.end_byte - s.first_byte for s in segments), frame_bytes
        )
        if not frames:
            of_each = f" of all {facts.streams} streams" * (
                spare_bytes > 0 and facts.streams > 1
            )
            raise ValueError(f"{facts.name} holds no samples{of_each}")
        _warn_of_remainder(job, facts.name, spare_bytes)
        super().__init__(job, replace(facts, frames=frames))
        self.known_gaps = sum(bool(s.jump_s or s.follows_loss) for s in segments)
        self.known_centers_hz = frozenset(
            s.center_hz for s in segments if s.center_hz is not None
        )
        self._file, self._segments = file, deque(segments)
        self._position = self._end = 0
        self._readers = ThreadPoolExecutor(_READERS)

    def read(self, frames: Bytes, _inputs: list[Bytes]) -> int | None:
        while self._end - self._position < self.frame_bytes:
            if not self._segments:
                return None
            self._enter(self._segments.popleft())
        made = min(len(frames), (self._end - self._position) // self.frame_bytes)
        whole = frames[:made].reshape(-1)
        shares = max(min(_READERS, len(whole) // _LEAST_SHARE_BYTES), 1)
        cuts = [len(whole) * share // shares for share in range(shares + 1)]
        others = [
            self._readers.submit(self._fill, whole[low:high], self._position + low)
            for low, high in pairwise(cuts[1:])
        ]
        self._fill(whole[: cuts[1]], self._position)
        for other in others:
            other.result()
        self._position += len(whole)
        return made

    def _enter(self, segment: Segment) -> None:
        self._position, self._end = segment.first_byte, segment.end_byte
        if segment.center_hz is not None:
            self.set_center(segment.center_hz)
        if segment.jump_s:
            self.set_time(self.next_time_s() + segment.jump_s)
        if segment.follows_loss:
            self.flag()

    def _fill(self, room: Bytes, position: int) -> None:
        while len(room):
            with naming(f"read {self.facts.name}"):
                got = os.preadv(self._file, [room.data], position)
            if not got:
                raise RuntimeError(f"{self.facts.name} was cut short while it was read")
            room, position = room[got:], position + got


class Pipe:
    """Gives the bytes of `span`. With none it gives all, unless they have a header.

    Samples cannot wait for the megabyte that may take to tell, so the start is looked at
    again each time that it has doubled, before what has just come is handed on.
    """

    def __init__(
        self, name: str, descriptor: int, span: tuple[int, int | None] | None
    ) -> None:
        self._name, self._descriptor = name, descriptor
        self._first, self._end = span or (0, None)
        self._position = self._judged_bytes = 0
        self._head = None if span else bytearray()
        self._waiter = select.poll()
        self._waiter.register(descriptor, select.POLLIN)
        with suppress(OSError):  # it only saves calls
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)
        self._peeked = memoryview(b"" if span else self._peek())

    def _peek(self) -> bytes:
        """So that a header that has already come is refused whole, before all else."""
        peeked, due_s = b"", time.monotonic() + _PEEK_S
        while len(peeked) < _PEEK_BYTES and (left_s := due_s - time.monotonic()) > 0:
            if self._waiter.poll(1000 * left_s):
                with naming(f"read {self._name}"):
                    more = os.read(self._descriptor, containers.HEAD_BYTES)
                if not more:
                    break
                peeked += more
        self._judge(memoryview(peeked))
        return peeked

    def _judge(self, more: memoryview) -> None:
        if (head := self._head) is None:
            return
        head += more[: containers.HEAD_BYTES - len(head)]
        if len(head) == containers.HEAD_BYTES:
            self._head = None
        if not more or self._head is None or len(head) >= 2 * self._judged_bytes:
            self._judged_bytes = len(head)
            containers.require_raw(self._name, bytes(head))

    def read_into(self, room: memoryview) -> int | None:
        """Gives the count of bytes: 0 after a short silence, and None at the end."""
        if self._peeked:
            got = min(len(room), len(self._peeked))
            room[:got], self._peeked = self._peeked[:got], self._peeked[got:]
            return got
        if self._position == self._end:
            return None
        while self._waiter.poll(1000 * POLL_S):
            is_skipping = self._position < self._first
            until = self._first if is_skipping else self._end
            wanted = room[: until - self._position] if until else room
            with naming(f"read {self._name}"):
                got = os.readv(self._descriptor, [wanted])
            self._position += got
            self._judge(room[:got])
            if not (got and is_skipping):
                return got or None
        return 0


class PipeSource(Source):
    """Hands on whatever has come. The stock block would wait to fill its request."""

    def __init__(self, job: Job, facts: Facts, pipe: Pipe) -> None:
        super().__init__(job, replace(facts, is_live=True))
        self._pipe = pipe
        self._begun = np.empty(0, np.uint8)  # the start of a frame
        self._heard_s: float | None = None

    def read(self, frames: Bytes, _inputs: list[Bytes]) -> int | None:
        self._heard_s = self._heard_s or time.monotonic()
        room, held = frames.reshape(-1), len(self._begun)
        got = self._pipe.read_into(room[held:].data)
        if got is None:
            _warn_of_remainder(self.job, self.facts.name, held)
            return None
        if not got:
            patience_s = self.job.options.timeout
            if patience_s and time.monotonic() - self._heard_s > patience_s:
                raise RuntimeError(
                    f"{self.facts.name} has given nothing for {float(patience_s):g} s"
                )
            return 0
        self._heard_s = None
        room[:held] = self._begun
        made = (held + got) // self.frame_bytes
        self._begun = room[made * self.frame_bytes : held + got].copy()
        return made


class WavSource(Source):
    """libsndfile gives a float stream for each channel. Those that were integers of up to
    16 bits become so again, exactly, to cross the bus at half the size."""

    def __init__(self, job: Job, facts: Facts, wav: Any) -> None:
        wav.set_min_output_buffer(1 << 18)
        super().__init__(job, facts, wav, wav.channels())
        self._wav, self._is_all_here = wav, False

    def wants_a_call(self) -> bool:
        return True  # or the scheduler would end it with its upstream, and not say so

    def read(self, frames: Bytes, inputs: list[Bytes]) -> int | None:
        made = min(len(frames), *map(len, inputs))
        if not made and self._is_all_here:
            return None
        if not made:
            time.sleep(0.001)
            self._is_all_here = self._wav.detail().done()
            return 0
        parts = frames[:made].view(self.facts.format.part)
        scale = 1 if parts.dtype.kind == "f" else 32768
        for column, channel in enumerate(inputs):
            parts[:, column] = channel[:made].view(np.float32)[:, 0] * scale
        self.consume_each(made)
        return made
