"""An operation on a GPU, for arrays in host memory. Large ones go through it in pieces.

A piece is a group of whole rows, which the operation takes as it would the whole array.
Where rows are too long for that, a stream takes each group bit by bit.
"""

import contextlib
import ctypes
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from . import _c, _conveyor, _core
from ._conveyor import Values
from ._deferred import Deferred, made

_SMALL_BYTES = 2**20  # of input and output, which the driver copies as quickly by itself
# Where rows lie side by side in memory, a group of fewer would have short runs to copy.
_ADJACENT_ROWS = 1024
_ROUND_LENGTH = 256  # a multiple of this starts each row of a piece at an aligned address

Index = tuple[slice, ...]
Source = Values | Deferred  # which makes NumPy arrays


class Cuts(NamedTuple):
    """Where an operation's arrays may be cut."""

    time: int  # the inputs' axis of samples, and the output's
    # The axes of independent rows, in the inputs and the output. The operation takes the
    # number of rows in a group as `batch`.
    rows: range = range(0)
    # Given the number of rows, a stream at its start. None if it needs whole rows.
    start: Callable[[int], _core.Stream] | None = None
    reach: int = 0  # about how many samples of each row that stream keeps
    grain: int = 1  # that stream is given a multiple of so many samples, but at the end
    out_time: int | None = None  # the output's axis, if that differs
    adds_up: bool = False  # the stream gives one item, so the output lacks that axis
    advances: bool = False  # it gives any number of outputs by its call `advance`
    # Given the stream, an address and a count, it writes the last outputs. None flushes.
    end: Callable[[_core.Stream, int, int], object] | None = None


def boxes(shape: tuple[int, ...], most: int) -> tuple[int, list[Index]]:
    """Boxes of up to `most` indices that cover a shape, and the number in each. So that
    one object serves all, they are of one size, and the last may overlap another."""
    axis = next(d for d in range(len(shape) + 1) if math.prod(shape[d:]) <= most) - 1
    inner = [slice(0, n) for n in shape[axis + 1 :]]
    count = math.prod(shape[axis + 1 :])
    if axis < 0:
        return count, [tuple(inner)]
    length = shape[axis]
    size = -(-length // -(-length // (most // count)))
    starts = [min(first, length - size) for first in range(0, length, size)]
    spans = [[slice(i, i + 1) for i in range(n)] for n in shape[:axis]]
    spans.append([slice(first, first + size) for first in starts])
    return size * count, [(*box, *inner) for box in itertools.product(*spans)]


def _part(x: Any, cuts: Cuts, group: Index, span: slice | None = None) -> Any:
    """A group of the rows of an input or an output, or of an input, some samples too."""
    x = x[(slice(None),) * cuts.rows.start + group]
    return x if span is None else x[(slice(None),) * cuts.time + (span,)]


def _ports(addresses: list[int], n_bytes: int, count: int) -> list[int]:
    """Where an array holds several ports, they lie one after another."""
    each = count // len(addresses)
    return [first + i * (n_bytes // each) for first in addresses for i in range(each)]


@contextlib.contextmanager
def _abandoned_on_failure(stream: _core.Stream) -> Iterator[None]:
    try:
        yield
    except BaseException:
        stream.abandon()
        raise


def is_large(n_bytes: int) -> bool:
    return n_bytes > _conveyor.PIECE_BYTES


class Piece(NamedTuple):
    """A call that needs nothing of any other."""

    operation: Callable[..., object]  # of the queue, and the addresses of inputs and out
    inputs: list[Source]
    out: Values


def run_each(queue: _core.Queue, pieces: list[Piece], dtypes: list[str]) -> None:
    with _conveyor.borrowed(queue) as conveyor:
        uploads = conveyor.uploads(([*map(made, p.inputs)] for p in pieces), dtypes)
        for piece, sources in zip(pieces, uploads, strict=True):
            with conveyor.download(piece.out) as target:
                piece.operation(queue, *sources, target)


class Scratch:
    """Device memory for one call after another. Freeing it waits for the last."""

    def __init__(self, queue: _core.Queue) -> None:
        self._queue, self._n_bytes = queue, -1

    def address(self, n_bytes: int) -> int:
        if n_bytes > self._n_bytes:
            self._memory, self._n_bytes = self._queue.alloc(n_bytes), n_bytes
        return self._memory.address


@functools.lru_cache(maxsize=8)
def _small_rooms(_queue: _core.Queue) -> list[Scratch]:
    """Those not in use. To allocate and free one takes longer than a small call."""
    return []


class Job(NamedTuple):
    queue: _core.Queue
    operation: Callable[..., object]  # as a Piece's
    inputs: list[Source]
    dtypes: list[str]  # that it reads
    out: Values

    @property
    def in_bytes(self) -> int:
        sizes = map(_conveyor.element_bytes, self.dtypes)
        return sum(x.size * size for x, size in zip(self.inputs, sizes, strict=True))

    def run(self, cuts: Cuts | None = None) -> None:
        in_bytes, out_bytes = self.in_bytes, self.out.nbytes
        if in_bytes + out_bytes <= _SMALL_BYTES:
            self._run_small()
        elif cuts and in_bytes and is_large(max(in_bytes, out_bytes)):
            self._run_cut(cuts, max(in_bytes, out_bytes))
        else:
            self._run_rows(Cuts(0), 1, [()])

    def _run_small(self) -> None:
        queue, out, rooms = self.queue, self.out, _small_rooms(self.queue)
        try:
            room = rooms.pop()
        except IndexError:
            room = Scratch(queue)
        inputs = [*map(made, self.inputs)]
        offsets = _conveyor.packed(inputs, self.dtypes)
        first = room.address(offsets[-1] + out.nbytes)
        for x, dtype, offset in zip(inputs, self.dtypes, offsets, strict=False):
            dense = np.ascontiguousarray(_conveyor.converted(x, dtype))
            queue.upload(first + offset, dense.ctypes.data, dense.nbytes)
        self.operation(queue, *(first + offset for offset in offsets))
        queue.download(out.ctypes.data, first + offsets[-1], out.nbytes)
        rooms.append(room)

    def _run_cut(self, cuts: Cuts, n_bytes: int) -> None:
        x, piece_bytes = self.inputs[0], _conveyor.PIECE_BYTES
        rows, n_samples = tuple(x.shape[d] for d in cuts.rows), x.shape[cuts.time]
        row_bytes = n_bytes // math.prod(rows)
        # The stream of a filter that is longer than its rows holds more than they do.
        fitting = piece_bytes // max(row_bytes, cuts.reach * self.in_bytes // x.size // 2)
        row_step = min(
            (abs(x.strides[d]) for d in cuts.rows if x.shape[d] > 1), default=0
        )
        is_interleaved = cuts.rows.start > 0
        are_adjacent = is_interleaved or 0 < row_step < abs(x.strides[cuts.time])
        wanted = _ADJACENT_ROWS if are_adjacent else 1
        # A piece should be several times as long as what the stream keeps of it.
        least = max(4 * cuts.reach, 1)
        if not cuts.start or n_samples <= least or fitting >= wanted:
            self._run_rows(cuts, *boxes(rows, max(fitting, 1)))
            return
        piece_samples = piece_bytes * n_samples // row_bytes
        batch, groups = boxes(rows, max(min(wanted, piece_samples // least), 1))
        length = piece_samples // batch
        length -= length % _ROUND_LENGTH if length > _ROUND_LENGTH else 0
        length = max(length - length % cuts.grain, cuts.grain)
        self._run_streams(cuts, cuts.start, batch, groups, length)

    def _run_rows(self, cuts: Cuts, batch: int, groups: list[Index]) -> None:
        out = np.expand_dims(self.out, cuts.time) if cuts.adds_up else self.out
        operation = self.operation
        if len(groups) > 1:
            operation = functools.partial(operation, batch=batch)
        pieces = [
            Piece(
                operation, [_part(x, cuts, g) for x in self.inputs], _part(out, cuts, g)
            )
            for g in groups
        ]
        run_each(self.queue, pieces, self.dtypes)

    def _run_streams(
        self,
        cuts: Cuts,
        start: Callable[[int], _core.Stream],
        batch: int,
        groups: list[Index],
        length: int,
    ) -> None:
        n_samples = self.inputs[0].shape[cuts.time]
        axis = cuts.time if cuts.out_time is None else cuts.out_time
        out = np.expand_dims(self.out, axis) if cuts.adds_up else self.out
        starts = range(0, n_samples, length)
        pieces = (
            [made(_part(x, cuts, group, slice(at, at + length))) for x in self.inputs]
            for group in groups
            for at in starts
        )
        stream = start(batch)
        sample_bytes = self.in_bytes // len(self.inputs) // n_samples
        sample_bytes //= math.prod(self.inputs[0].shape[d] for d in cuts.rows)
        with _abandoned_on_failure(stream), _conveyor.borrowed(stream.queue) as conveyor:
            uploads = conveyor.uploads(pieces, self.dtypes)
            for i, group in enumerate(groups):
                stream = start(batch) if i else stream
                outlet = _Outlet(conveyor, stream, cuts, _part(out, cuts, group), axis)
                for at, sources in zip(starts, uploads, strict=False):
                    n_in = min(length, n_samples - at)
                    n_bytes = batch * n_in * sample_bytes
                    outlet.take(_ports(sources, n_bytes, stream.inputs.count), n_in)
                outlet.end()


class _Outlet:
    """Fills an array with a stream's outputs, along one axis."""

    def __init__(
        self,
        conveyor: _conveyor.Conveyor,
        stream: _core.Stream,
        cuts: Cuts,
        out: Values,
        axis: int,
    ) -> None:
        self._conveyor, self._stream, self._cuts = conveyor, stream, cuts
        self._rest, self._axis = out, axis

    def _next(self, count: int) -> Values:
        before = (slice(None),) * self._axis
        part = self._rest[(*before, slice(count))]
        self._rest = self._rest[(*before, slice(count, None))]
        return part

    def take(self, sources: list[int], n_in: int) -> None:
        stream, left = self._stream, self._rest.shape[self._axis]
        if self._cuts.advances and left == 0:
            return
        counts = (ctypes.c_size_t * len(sources))(*[n_in] * len(sources))
        part = self._next(_c.brief("stream_output_count")(stream, counts))
        count = part.shape[self._axis]
        with self._conveyor.download(part) as target:
            if self._cuts.advances:
                _c.brief(f"{stream.name}_advance")(stream, *sources, n_in, target, count)
                return
            targets = _ports([target], part.nbytes, stream.outputs.count)
            ins, outs = ((ctypes.c_void_p * len(x))(*x) for x in (sources, targets))
            n_out = ctypes.byref(ctypes.c_size_t())
            _c.brief("stream_process")(stream, ins, counts, outs, count, n_out)

    def end(self) -> None:
        stream, count = self._stream, self._rest.shape[self._axis]
        if count == 0:
            return
        with self._conveyor.download(self._rest) as target:
            if self._cuts.advances:
                stream.advance(None, 0, target, count)
            else:
                (self._cuts.end or _core.Stream.flush)(stream, target, count)
