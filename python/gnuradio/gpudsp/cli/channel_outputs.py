"""Gives each channel of gpudsp channelize to an output of its own."""

import threading
import time
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from .history import Array
from .job import Job
from .sample_outputs import SampleOutput
from .source import Source
from .tap import Stamp, Writers

_MOST_BYTES = 64 << 20  # held in all
_FILE_BYTES = 256 << 10  # held for each file, since a longer write saves nothing
_LEAST_WAIT_S, _WAIT_PER_FILE_S = 0.2, 0.0005  # so that a live run writes now and then
_TILE_BYTES = 256 << 10  # turned at a time, which the CPU's cache holds


class Dealer:
    """A few frames of a thousand channels would be a thousand tiny writes. So for files
    it holds frames until there are many, or they are old, or the stream has a break."""

    def __init__(
        self, job: Job, outputs: list[SampleOutput], source: Source, dtype: DTypeLike
    ) -> None:
        streams, self._half_band_hz = source.streams, source.facts.rate_hz / 2
        self._outputs = Writers(job, outputs)
        self._holds = len(outputs) > 1 and all(output.is_file for output in outputs)
        channel_bytes = min(_FILE_BYTES, _MOST_BYTES // len(outputs))
        # An odd length keeps the channels off each other's lines in the cache.
        self._room = channel_bytes // (np.dtype(dtype).itemsize * streams) | 1
        self._held = np.empty((len(outputs), self._room, streams), dtype)
        self._tile = max(_TILE_BYTES // self._held[:, 0].nbytes, 16)
        self._frames = 0
        self._first = Stamp()
        self._due_s = 0.0
        self._wait_s = max(_LEAST_WAIT_S, _WAIT_PER_FILE_S * len(outputs))
        self._lock = threading.Lock()
        if self._holds:
            job.polls.append(self._poll)

    def write(self, items: Array, stamp: Stamp) -> None:
        with self._lock:
            if self._frames and stamp != self._first.after(self._frames):
                self._deal()
            done = 0
            while done < len(items):
                if not self._frames:
                    self._first = stamp.after(done) if done else stamp
                    self._due_s = time.monotonic() + self._wait_s
                tile = items[done : done + min(self._tile, self._room - self._frames)]
                end = self._frames + len(tile)
                self._held[:, self._frames : end] = tile.transpose(2, 0, 1)
                self._frames, done = end, done + len(tile)
                if end == self._room:
                    self._deal()
            if not self._holds:
                self._deal()

    def _deal(self) -> None:
        frames, self._frames = self._frames, 0
        if frames:
            freqs_hz = self._first.channel_freqs_hz
            stamp = replace(self._first, channel_freqs_hz=())
            for place, samples in enumerate(self._held[:, :frames]):
                # The middle channel of a grid lies on the very edge, to rounding.
                apart_hz = abs(freqs_hz[place] - stamp.center_hz) - 1e-3
                is_silent = apart_hz > self._half_band_hz
                own = replace(stamp, center_hz=freqs_hz[place], is_silent=is_silent)
                self._outputs.write_to(place, samples, own)

    def _poll(self) -> None:
        if self._frames and time.monotonic() > self._due_s and self._lock.acquire(False):
            try:
                self._deal()
            finally:
                self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._deal()
        self._outputs.close()
