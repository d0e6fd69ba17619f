"""ZeroMQ as an input and an output, in the form of GNU Radio's PUB and SUB blocks with
tags.

Those blocks cannot tell the rate before a flowgraph is built, notice a lost message, or
end a stream, so this speaks their protocol itself.
"""

import threading
import time
from collections import deque
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
import pmt

from gpudsp._times import EARLIEST_UTC_S

from ..observing.observation import require
from .clocks import Elapsed
from .formats import Bytes, Format
from .job import POLL_S, Job
from .quantities import counted, with_unit
from .source import Facts, Source, time_value
from .tap import Stamp
from .zeromq_messages import Message, NoHeaderError

SCHEME = "zmq:"
_MESSAGE_BYTES = 1 << 18
_QUEUED_MESSAGES = 256
_MOST_MEBIBYTES = 128  # of one message that comes, and of all that wait to be read
_STUDIED_MESSAGES, _STUDY_S = 5, 2.0  # at the start, to learn what the sender counts
_SILENCE_S = 30
_UNDELIVERED = "a receiver takes no more, so the last samples are lost"
_RECONNECT_S = 0.3  # a receiver that is already waiting tries every 0.1 to 0.2 s


def _open(name: str, kind: str) -> Any:
    zmq = require("zmq")
    try:
        socket = zmq.Context.instance().socket(getattr(zmq, kind))
        socket.hwm, socket.linger = _QUEUED_MESSAGES, 0
        socket.maxmsgsize = _MOST_MEBIBYTES << 20
        (socket.connect if kind == "SUB" else socket.bind)(name.removeprefix(SCHEME))
    except zmq.ZMQError as error:
        raise ValueError(
            f"cannot open {name}: {zmq.strerror(error.errno)}; an input is like "
            "zmq:tcp://HOST:5555, and an output like zmq:tcp://*:5555"
        ) from None
    return socket


class _Subscription:
    def __init__(self, job: Job, name: str) -> None:
        self._name, self._socket = name, _open(name, "SUB")
        self._socket.subscribe(b"")
        self._patience_s = float(job.options.timeout or _SILENCE_S)
        self._heard_s = time.monotonic()
        self._most_queued = _QUEUED_MESSAGES
        self._ahead: deque[Message] = deque()

    def study(self) -> list[Message]:
        """The first few messages, which `receive` then gives again. One of our own says
        all that there is to know."""
        while not (first := self.receive()):
            pass
        due_s = time.monotonic() + min(_STUDY_S, self._patience_s)
        self._ahead.append(first)
        while len(self._ahead) < _STUDIED_MESSAGES and time.monotonic() < due_s:
            if self._ahead[-1].tags.get(0, {}).keys() & {"datatype", "end"}:
                break
            self._ahead.extend(filter(None, [self._next()]))
        return list(self._ahead)

    def receive(self) -> Message | None:
        message = self._ahead.popleft() if self._ahead else self._next()
        is_silent = not message or not (message.payload or message.tags)
        if is_silent and time.monotonic() - self._heard_s > self._patience_s:
            raise RuntimeError(
                f"{self._name} has sent nothing for {self._patience_s:g} s; is the "
                "sender running, and is each message, with its header, under "
                f"{_MOST_MEBIBYTES} MiB?"
            )
        return message

    def _next(self) -> Message | None:
        if not self._socket.poll(1000 * POLL_S):
            return None
        parts = [part.buffer for part in self._socket.recv_multipart(copy=False)]
        fitting = max((_MOST_MEBIBYTES << 20) // (sum(map(len, parts)) or 1), 2)
        if fitting < self._most_queued:
            self._socket.rcvhwm = self._most_queued = fitting
        try:
            message = Message.unpack(parts)
        except NoHeaderError:
            raise ValueError(
                f"{self._name} sends no tag header; turn on Pass Tags in the sender"
            ) from None
        except ValueError as error:
            raise ValueError(f"{self._name} sent a broken tag header: {error}") from None
        if message.payload:
            self._heard_s = time.monotonic()
        return message


def _item_bytes(job: Job, facts: Facts, messages: list[Message]) -> int:
    """The size of what the sender's offsets count, which need not be a frame."""
    tags, frame_bytes = messages[0].tags.get(0, {}), facts.format.size * facts.streams
    if stored := Format.find(tags.get("datatype", "")):
        return stored.size * max(int(tags.get("streams", 1)), 1)
    # A message that was lost between two makes their items seem smaller.
    sizes = [
        Fraction(len(a.payload), b.first - a.first)
        for a, b in pairwise(messages)
        if b.first > a.first
    ]
    size = max(sizes, default=Fraction(0))
    if size.denominator > 1 or size in (0, frame_bytes):
        return frame_bytes
    if size > frame_bytes:
        if job.options.streams and not size % frame_bytes:
            return int(size)
        vlen = size / facts.format.size
        ways = f"--streams 1 if they follow one another, or --streams {vlen} if not, or "
        raise ValueError(
            f"{facts.name} sends vectors of {size} bytes, and not single samples of "
            f"{facts.format.name}; give {ways * (vlen.denominator == 1)}their --format"
        )
    if sizes.count(size) < 3:
        return frame_bytes
    is_part = size == facts.format.part.itemsize and facts.format.part.kind != "f"
    if is_part or not size % facts.format.size:
        return int(size)
    raise ValueError(
        f"{facts.name} sends items of {counted(int(size), 'byte')}, which are not "
        f"samples of {facts.format.name}; give their --format"
    )


def subscribe(job: Job, name: str) -> Source:
    subscription, options = _Subscription(job, name), job.options
    messages = subscription.study()
    tags = messages[0].tags.get(0, {})
    rate_hz = options.rate or tags.get("rx_rate")
    if not rate_hz or rate_hz < 0:
        raise ValueError(
            f"{name} sent no rx_rate tag with its first samples; give --rate"
        )
    time_s = tags.get("rx_time")
    facts = Facts(
        name,
        options.format or Format.named(tags.get("datatype", "cf32")),
        rate_hz,
        tags.get("rx_freq") if options.freq is None else options.freq,
        options.start_time or (time_s if time_s and time_s >= EARLIEST_UTC_S else None),
        options.streams or max(int(tags.get("streams", 1)), 1),
        is_live=True,
    )
    return _Subscriber(job, facts, subscription, messages)


class _Subscriber(Source):
    """--rate and --freq replace the first tags. Later changes are followed."""

    can_overflow = True

    def __init__(
        self,
        job: Job,
        facts: Facts,
        subscription: _Subscription,
        studied: list[Message],
    ) -> None:
        self._item_bytes = _item_bytes(job, facts, studied)
        super().__init__(job, facts)
        self._subscription = subscription
        self._is_ours = "datatype" in studied[0].tags.get(0, {})
        self._origin_s: Fraction | None = None  # our time, less the sender's
        self._first_reading = (Fraction(0), 0, 0.0)  # its time, frame and arrival
        self._sent_rate_hz = None if job.options.rate else facts.rate_hz
        self._shift_hz = 0.0 if job.options.freq is None else None
        self._last_first = self._next = studied[0].first  # in the sender's count
        self._frames = np.empty((0, self.frame_bytes), np.uint8)
        self._taken = 0
        self._tags_due: deque[tuple[int, dict[str, Any]]] = deque()  # by frame

    def _take(self, message: Message) -> None:
        name, size = self.facts.name, len(message.payload)
        if size % self.frame_bytes or message.first * self._item_bytes % self.frame_bytes:
            raise ValueError(
                f"{name} sent {counted(size, 'byte')}, which "
                f"is not whole samples of {self.facts.format.name}; give --format"
            )
        if self._last_first < message.first < self._next:
            raise ValueError(
                f"the offsets in the headers of {name} do not count its samples; if it "
                "sends vectors, give their length as --streams"
            )
        items = size // self._item_bytes
        if not all(0 <= place <= items for place in message.tags):
            raise ValueError(
                f"{name} sent a broken tag header: a tag is outside its items"
            )
        self._frames = np.frombuffer(message.payload, np.uint8).reshape(
            -1, self.frame_bytes
        )
        self._taken = 0
        self._tags_due = deque(
            (place * self._item_bytes // self.frame_bytes, message.tags[place])
            for place in sorted(message.tags)
        )
        lost = Fraction((message.first - self._next) * self._item_bytes, self.frame_bytes)
        self._last_first, self._next = message.first, message.first + items
        self.overflows += lost != 0
        lost_s = lost / Fraction(self.facts.rate_hz)
        if 0 < lost_s < EARLIEST_UTC_S:
            self.set_time(self.next_time_s() + lost_s)
        elif lost:  # the sender has started again
            self.flag()

    def read(self, frames: Bytes, _inputs: list[Bytes]) -> int | None:
        if self._taken == len(self._frames) and not self._tags_due:
            if not (message := self._subscription.receive()):
                return 0
            self._take(message)
        first = self._taken
        while self._tags_due and self._tags_due[0][0] == first:
            _, tags = self._tags_due.popleft()
            if "end" in tags and first == len(self._frames):
                return None
            self._obey(tags)
        until = self._tags_due[0][0] if self._tags_due else len(self._frames)
        self._taken = min(first + len(frames), until)
        frames[: self._taken - first] = self._frames[first : self._taken]
        return self._taken - first

    def _obey(self, tags: dict[str, Any]) -> None:
        if rate_hz := tags.get("rx_rate"):
            self._sent_rate_hz = self._sent_rate_hz or rate_hz
            if rate_hz != self._sent_rate_hz:
                raise RuntimeError(
                    f"the rate of {self.facts.name} changed to "
                    f"{with_unit(rate_hz, 'S/s')}; the output holds what came before"
                )
        if (center_hz := tags.get("rx_freq")) is not None:
            if self._shift_hz is None:
                self._shift_hz = self.job.options.freq - center_hz
            self.set_center(center_hz + self._shift_hz)
        is_timed = "rx_time" not in tags or self._follow_clock(tags["rx_time"])
        if tags.get("flagged") or not is_timed:
            self.overflows += 1
            self.flag()

    def _follow_clock(self, time_s: Fraction) -> bool:
        """Says whether it tells truly how many samples are missing here, if any."""
        if self._is_ours and self._sent_rate_hz:  # its times are counts, at its own rate
            time_s *= Fraction(self._sent_rate_hz) / Fraction(self.facts.rate_hz)
        if self._origin_s is None:
            self._origin_s = self.next_time_s() - time_s
            self._first_reading = (time_s, self.frames, time.monotonic())
            return not self.frames  # in mid-stream, a radio tells the time after a gap
        first_s, frame, arrival_s = self._first_reading
        elapsed = Elapsed(
            float(time_s - first_s),
            (self.frames - frame) / self.facts.rate_hz,
            time.monotonic() - arrival_s,
        )
        if not self._is_ours and time_s < EARLIEST_UTC_S and elapsed.looks_doubled:
            return False
        self.overflows += self.set_time(self._origin_s + time_s)
        return True


class Publisher:
    """Every message says what it holds, so that a receiver may join at any time.

    A recording waits for a receiver. Anything but a radio waits for a slow one.
    """

    def __init__(
        self, job: Job, name: str, stored: Format, streams: int, is_tuned: bool
    ) -> None:
        self.name, self._job, self._stored, self._streams = name, job, stored, streams
        self._is_tuned = is_tuned
        self._needs_receiver = not any(s.facts.is_live for s in job.sources)
        self._waits = all(s.can_wait for s in job.sources)
        self._socket = _open(name, "XPUB")
        self._socket.xpub_nodrop = self._waits
        self._has_receiver = False
        self._sent = self._unheard = 0
        job.ready_s = time.monotonic() + _RECONNECT_S

    def mark_clipping(self, _words: str) -> bool:
        return False

    def write(self, data: Bytes, stamp: Stamp) -> None:
        frames = data.reshape(-1, self._stored.size * self._streams)
        step = max(_MESSAGE_BYTES // frames.shape[1], 1)
        for start in range(0, len(frames), step):
            here = stamp.after(start) if start else stamp
            tags = {
                "rx_rate": pmt.from_double(here.rate_hz),
                "rx_time": time_value(here.time_s),
                "datatype": pmt.intern(self._stored.datatype),
                "streams": pmt.from_long(self._streams),
                **({"flagged": pmt.PMT_T} if here.flagged else {}),
            }
            if self._is_tuned or here.center_hz:
                tags["rx_freq"] = pmt.from_double(here.center_hz)
            piece = frames[start : start + step]
            if not self._send(Message(self._sent, {0: tags}, piece.tobytes())):
                self._unheard += len(piece)
            self._sent += len(piece)

    def _hear_of_receivers(self, wait_s: float) -> None:
        while self._socket.poll(1000 * wait_s):
            self._has_receiver, wait_s = self._socket.recv().startswith(b"\1"), 0
            if self._needs_receiver and not self._has_receiver:
                raise RuntimeError(f"the receiver of {self.name} has left")

    def _send(self, message: Message) -> bool:
        """Says whether there was a receiver."""
        zmq, data = require("zmq"), message.pack()
        while True:
            self._hear_of_receivers(0)
            if self._needs_receiver and not self._has_receiver:
                self._job.remark = f"waiting for a receiver on {self.name}"
                self._hear_of_receivers(POLL_S)
            else:
                try:
                    self._socket.send(data, zmq.NOBLOCK)
                    self._job.remark = ""
                    return self._has_receiver
                except zmq.Again:
                    time.sleep(0.002)  # polling says that it is always ready
            if self._job.is_stopping:
                return False

    def close(self) -> None:
        if self._unheard:
            unheard = counted(self._unheard, "sample")
            self._job.console.warn(f"{self.name} had no receiver for {unheard}")
        try:
            is_sent = self._send(Message(self._sent, {0: {"end": pmt.PMT_T}}, b""))
            if self._has_receiver and not is_sent:
                raise RuntimeError(_UNDELIVERED)
        finally:
            patient = self._waits and not self._job.is_stopping
            self._socket.close(linger=-1 if patient else 1000)
            self._job.output_moved_s = time.monotonic()
            if _Delivery(self._job) not in self._job.finishers:
                self._job.finishers.append(_Delivery(self._job))


@dataclass(frozen=True)
class _Delivery:
    """Waits for every closed socket's messages to leave, unless it is told to end."""

    job: Job

    def __call__(self) -> None:
        context = require("zmq").Context.instance()
        waiter = threading.Thread(target=context.destroy, daemon=True)
        waiter.start()
        while waiter.is_alive():
            waiter.join(POLL_S)
            if waiter.is_alive() and self.job.is_stuck:
                raise RuntimeError(_UNDELIVERED)
