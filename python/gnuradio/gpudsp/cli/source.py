"""The block at the head of a command's flowgraph, whatever the input is."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import NDArray

from gpudsp import _core

from .._lifetime import KeptAlive
from ..gpudsp_python import _Deinterleaver
from .formats import Bytes, Format
from .job import WORK_DONE, Job
from .quantities import counted, with_unit

_MEBIBYTE = 1 << 20
MOST_STREAMS = 4096


@dataclass(frozen=True)
class Facts:
    """A frame is one sample of each stream."""

    name: str
    format: Format
    rate_hz: float
    center_hz: float | None
    start_s: Fraction | None  # Unix time, where it is known
    streams: int = 1
    frames: int | None = None
    is_live: bool = False
    gain_db: float | None = None
    sigmf: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        parts = [self.format.name, with_unit(self.rate_hz, "S/s")]
        if self.streams > 1:
            parts[0] = f"{self.streams} streams of {parts[0]}"
        if self.center_hz is not None:
            parts.append(f"at {with_unit(self.center_hz, 'Hz')}")
        return f"{self.name} as {', '.join(parts)}"


def time_value(time_s: Fraction) -> Any:
    """As UHD sends it. Seconds are unsigned, so before 0 the fraction is negative."""
    whole = max(math.floor(time_s), 0)
    return pmt.make_tuple(pmt.from_uint64(whole), pmt.from_double(float(time_s - whole)))


def time_from(value: Any) -> Fraction:
    whole, fraction = pmt.to_python(value)
    return Fraction(whole) + Fraction(fraction)


class Source(KeptAlive, gr.basic_block):  # type: ignore[misc]
    """Gives the picked streams as one vector, with true tags.

    A subclass has `read`. One that wraps a stock block names it as `upstream`.
    """

    can_overflow = False
    can_wait = True  # for a slow output
    known_gaps = 0  # before the run
    known_centers_hz: frozenset[float] = frozenset()  # of its retunes, likewise

    def __init__(
        self, job: Job, facts: Facts, upstream: Any = None, ports: int = 0
    ) -> None:
        if facts.streams > MOST_STREAMS:
            raise ValueError(
                f"{facts.name} has {facts.streams} streams; the most is {MOST_STREAMS}"
            )
        picked = job.options.pick or list(range(facts.streams))
        if len(picked) > MOST_STREAMS:
            raise ValueError(
                f"--pick has {len(picked)} streams; the most is {MOST_STREAMS}"
            )
        if max(picked) >= facts.streams:
            raise ValueError(
                f"--pick has {max(picked)}, but {facts.name} has "
                f"{counted(facts.streams, 'stream')}, numbered from 0"
            )
        given = facts.format.for_blocks
        if given.is_double and not job.options.needs_doubles:
            given = Format.floats(given.is_complex)
        item_bytes = given.size * len(picked)
        upstream_bytes = ports and upstream.output_signature().sizeof_stream_item(0)
        super().__init__(
            "input",
            [(np.uint8, (upstream_bytes,))] * ports,
            [(np.uint8, (item_bytes,))],
        )
        self.job, self.facts, self.streams = job, facts, len(picked)
        self.format = given  # of its output
        self.frame_bytes = facts.format.size * facts.streams
        self.frames = self.overflows = 0
        self.has_ended = False
        self.padding_frames = 0  # of silence after the end, to empty a filter
        self._limit = job.options.time and math.ceil(
            job.options.time * Fraction(facts.rate_hz)
        )
        ends = [end for end in (facts.frames, self._limit) if end]
        self.total_frames: int | None = min(ends, default=None)

        self._picked = picked
        self._scratch: Bytes | None = None
        if picked != list(range(facts.streams)) or given != facts.format:
            frames = max(4 * _MEBIBYTE // self.frame_bytes, 1)
            self._scratch = np.empty((frames, self.frame_bytes), np.uint8)
        self._tags: dict[str, Any] = {}
        self.start_s = facts.start_s or Fraction(0)  # a radio learns it more exactly
        self._clock = (0, self.start_s)
        self._center_hz = facts.center_hz or 0.0
        self._tags["rx_rate"] = pmt.from_double(facts.rate_hz)
        self._tags["rx_freq"] = pmt.from_double(self._center_hz)
        self._tags["rx_time"] = time_value(self.start_s)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        if not ports:  # `read` waits, so the scheduler need not add 250 ms to a silence
            with suppress(AttributeError):  # it is deprecated
                self.set_blkd_input_timer_value(1)
        for port in range(ports):
            job.graph.connect((upstream, port), (self, port))
        job.sources.append(self)

    def read(self, frames: Bytes, inputs: list[Bytes]) -> int | None:
        """Fills the start of `frames` with what has come, and says how many that is, or
        None at the end. It waits only briefly."""
        raise NotImplementedError

    def block_arguments(self, one_stream: bool = False) -> dict[str, Any]:
        """For a block that reads this one, or one of its `ports`. We never wait to fill
        a ring, so a large one adds no delay."""
        on_cpu = _core.Queue(self.job.options.device).device == "cpu"
        ring_bytes = (2 if on_cpu or self.facts.is_live else 32) * _MEBIBYTE
        streams = 1 if one_stream else self.streams
        return {
            "device": self.job.options.device,
            "input_type": self.format.name,
            "samp_rate": self.facts.rate_hz,
            "center_freq": self._center_hz,
            "buffer_bytes": max(
                ring_bytes * streams // self.streams,
                64 * streams * self.format.size,
                1 << 18,
            ),
        }

    def ports(self) -> list[tuple[Any, int]]:
        """One for each stream. They are parted on the device. Call it only once."""
        if self.streams == 1:
            return [(self, 0)]
        parter = _Deinterleaver(self.streams, **self.block_arguments())
        self.job.graph.connect(self, parter)
        return [(parter, port) for port in range(self.streams)]

    def elapsed_s(self, time_s: Fraction) -> float:
        """From the first sample to a time in the tags."""
        return float(time_s - self.start_s)

    def next_time_s(self) -> Fraction:
        """These four are for `read`, and speak of the first frame that it gives next."""
        frame, time_s = self._clock
        return time_s + (self.frames - frame) / Fraction(self.facts.rate_hz)

    def set_time(self, time_s: Fraction) -> bool:
        """Says whether that is a jump."""
        jumps = abs(time_s - self.next_time_s()) * Fraction(self.facts.rate_hz) > 0.5
        if not self.frames:
            self.start_s = time_s
        if jumps or not self.frames:
            self._clock = (self.frames, time_s)
            self._tags["rx_time"] = time_value(time_s)
        return jumps

    def set_center(self, center_hz: float) -> None:
        if center_hz != self._center_hz:
            self._center_hz = center_hz
            self._tags["rx_freq"] = pmt.from_double(center_hz)

    def flag(self) -> None:
        """Samples are missing, and how many is not known."""
        self._tags["flagged"] = pmt.intern("gap")

    def wants_a_call(self) -> bool:
        """Even with nothing from upstream."""
        return self.job.is_stopping or self.frames == self._limit

    def forecast(self, _room: int, ninputs: int) -> list[int]:
        return [0 if self.has_ended or self.wants_a_call() else 1] * ninputs

    def general_work(self, inputs: list[Bytes], outputs: list[Bytes]) -> int:
        try:
            made = None if self.has_ended else self._deliver(inputs, outputs[0])
        except Exception as error:  # one that escaped would hang the flowgraph
            self.job.fail(error)
            made = None
        self.has_ended |= made is None
        return self._pad(outputs[0]) if made is None else made

    def _pad(self, output: Bytes) -> int:
        made = min(self.padding_frames, len(output)) if self.frames else 0
        self.padding_frames -= made
        output[:made] = 128 if self.format.name == "cu8" else 0
        return made or WORK_DONE

    def _deliver(self, inputs: list[Bytes], output: Bytes) -> int | None:
        if self.job.is_stopping or self.frames == self._limit:
            return None
        room = len(output)
        if self._limit:
            room = min(room, self._limit - self.frames)
        stored = output if self._scratch is None else self._scratch
        made = self.read(stored[:room], inputs)
        if not made:
            return made
        if self._scratch is not None:
            self._pick(self.facts.format.decode(stored[:made], self.format), output)
        for key, value in self._tags.items():
            self.add_item_tag(0, self.frames, pmt.intern(key), value)
        self._tags.clear()
        self.frames += made
        return made

    def _pick(self, frames: Bytes, output: Bytes) -> None:
        sample = np.dtype("c16" if self.format.size == 16 else f"u{self.format.size}")
        samples: NDArray[Any] = frames.view(sample)
        for column, stream in enumerate(self._picked):
            output[: len(frames)].view(sample)[:, column] = samples[:, stream]
