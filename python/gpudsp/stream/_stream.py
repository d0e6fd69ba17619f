"""What every stream class does with a piece."""

import math
import threading
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _c, _core, _repeats
from .._arguments import whole, with_arrays
from .._arrays import DTYPES, Array
from .._input import Input
from .._layouts import item_bytes, library_of
from .._pieces import Cuts

_WORKING_TYPES = ("f32", "cf32", "f64", "cf64")  # which any piece can be turned into


def _pair_axis(sample_type: str | None) -> tuple[int, ...]:
    """The axis of I and Q, for the complex types that have no dtype."""
    is_pair = sample_type and sample_type[0] == "c" and sample_type not in _WORKING_TYPES
    return (2,) if is_pair else ()


def _holds(wide: str, narrow: str) -> bool:
    """Whether samples of one type lose nothing as the other."""
    loses_imaginary = narrow[0] == "c" and wide[0] != "c"
    loses_digits = narrow.endswith("64") and not wide.endswith("64")
    return wide in _WORKING_TYPES and not loses_imaginary and not loses_digits


class _Kind(NamedTuple):
    """What a stream's first piece settles."""

    device: str
    input_type: str
    rows: tuple[int, ...]  # the axes before time

    def __str__(self) -> str:
        axes = ", ".join([*map(str, self.rows), "samples"])
        return f"{self.input_type} [{axes}] on {self.device}"


class Stream:
    """A subclass gives the core's config, and the shape of an item of output."""

    _columns: list[int] | None = None  # of the core's output, if not all are wanted

    def __init__(
        self,
        name: str,
        device: str,
        input_type: str | None,
        item: tuple[int, ...],
        /,
        **config: Any,
    ) -> None:
        """One axis of the item may be -1, for whatever the core gives."""
        self._name, self._device, self._input_type = name, device, input_type
        self._config = with_arrays(config)
        self._item = item
        self._start()
        if device != "auto":
            _core.Queue(device)  # to refuse a wrong one now

    def _start(self) -> None:
        self._lock = threading.Lock()
        self._format = self._request(self._input_type or "cf32", 1).format()
        self._ports = getattr(self._format, "in")
        self._kind: _Kind | None = None
        self._has_begun = False
        self._clipped_before = 0  # by earlier core objects
        self._nothing: Array = None  # an empty piece, for flush

    def __getstate__(self) -> dict[str, Any]:
        """For copy and pickle, which give another stream of the same settings."""
        if self._has_begun:
            raise TypeError(
                "a stream cannot be copied midway; call flush() or reset() first"
            )
        its_own = (
            "_lock",
            "_format",
            "_ports",
            "_kind",
            "_nothing",
            "_queue",
            "_core",
            "_event",
            "_recordings",
        )
        return {k: v for k, v in vars(self).items() if k not in its_own}

    def __setstate__(self, settings: dict[str, Any]) -> None:
        vars(self).update(settings)
        self._start()

    @property
    def delay_samples(self) -> float:
        """How many input samples late the output is, as the block counts them."""
        return float(self._format.delay_samples)

    @property
    def clipped_count(self) -> int:
        """The samples of an integer output_type that have clipped. It waits for them."""
        with self._lock:
            return self._count_clipped()

    def _count_clipped(self) -> int:
        return self._clipped_before + (self._core.clipped_count() if self._kind else 0)

    def __call__(self, piece: Array, *, out: Array | None = None) -> Array:
        """Takes the next samples, and gives the outputs that they complete.

        Args:
            piece: [..., samples]. Only its length may change from piece to piece.
            out: where to write, with room for output_count(samples) or more. The
                result is then the part of it that was written.
        """
        with self._lock:
            if not self._has_begun:
                return self._run(piece, out, flushes=False)
            return self._go_on(piece, out)

    def _go_on(self, piece: Array, out: Array | None) -> Array:
        """A piece like an earlier one, which gives as many outputs, is a replay."""
        arrays, key, addresses = [piece] if out is None else [piece, out], [], []
        for x in arrays:
            library = library_of(type(x))
            if not library or not (description := library.describe(x)):
                return self._run(piece, out, flushes=False)
            key.append((type(x), description))
            addresses.append(library.address_of(x))
        size = math.prod(piece.shape)
        if out is not None:
            before, after = (
                math.prod(out.shape) * item_bytes(out),
                size * item_bytes(piece),
            )
            if -before < addresses[1] - addresses[0] < after:  # they may overlap
                return self._run(piece, out, flushes=False)
        whole_key = (*key, self._core.output_count(size // self._values_an_item))
        if (result := self._recordings.replay(whole_key, arrays, addresses)) is not None:
            return result
        return self._recordings.call(
            whole_key, arrays, lambda: self._run(piece, out, False)
        )

    def flush(self, *, out: Array | None = None) -> Array:
        """Ends the stream: gives the outputs still owed, and resets."""
        with self._lock:
            nothing = self._empty_piece() if self._nothing is None else self._nothing
            return self._run(nothing, out, flushes=True)

    def reset(self) -> None:
        """Forgets the stream. The next piece starts another, of any shape and type."""
        with self._lock:
            if self._kind:
                self._core.reset()
            self._has_begun = False

    def output_count(self, n_samples: int) -> int:
        """The outputs that a next piece of so many samples will give."""
        n = whole("n_samples", n_samples, 2**38, 0)
        with self._lock:
            if not self._kind:
                source = self._source(self._empty_piece())
                self._open(self._kind_of(source)[0], source.queue)
            return self._core.output_count(n)

    def _prepare(self, core: _core.Stream, is_complex: bool) -> None:
        """Calls the setters of a new core object."""

    def _request(self, input_type: str, batch: int) -> _core.Request:
        streams = {"batch": batch} if "batch" in _c.fields(f"{self._name}_config") else {}
        fields: dict[str, Any] = {**self._config, **streams, "input_type": input_type}
        return _core.Request(self._name, **fields)

    @property
    def _frame(self) -> tuple[int, ...]:
        """The axis after time, if a piece has frames in place of samples."""
        return (self._ports.width,) if self._config.get("channelized") else ()

    @property
    def _parts(self) -> int:
        return 1 + len(_pair_axis(self._input_type))

    def _empty_piece(self) -> Array:
        rows = (self._ports.count,) if self._ports.count > 1 else ()
        shape = (*rows, 0, *self._frame, *[2] * (self._parts - 1))
        types = (self._input_type or "cf32", self._config.get("output_type") or "cf32")
        if "bfloat16" in map(DTYPES.get, types):
            import torch

            return torch.empty(shape, dtype=getattr(torch, DTYPES[types[0]]))
        return np.empty(shape, DTYPES[types[0]])

    def _source(self, piece: Array) -> Input:
        return Input(piece, self._device, name="piece")

    def _kind_of(self, source: Input) -> tuple[_Kind, int]:
        """Also the number of samples or frames."""
        given, shape, parts = self._input_type, source.shape, self._parts
        if given and given not in _WORKING_TYPES and source.dtype != DTYPES[given]:
            raise ValueError(
                f"piece holds {source.dtype}; input_type {given!r} needs {DTYPES[given]}"
            )
        if given in ("f32", "f64") and source.is_complex:
            raise ValueError(f"piece is complex; input_type {given!r} needs real samples")
        if parts == 2:
            if shape[-1] % 2 or (len(shape) > 1 and shape[-1] != 2):
                raise ValueError(
                    f"piece has the shape {shape}; {given!r} needs pairs of I and Q, as "
                    "[..., samples, 2] or in turn in a flat array"
                )
            shape = shape[:-1] or (shape[0] // 2,)
        time = len(shape) - 1 - len(self._frame)
        rows = shape[:time]
        if (inputs := self._ports.count) > 1 and (
            rows != (inputs,) or shape[2:] != self._frame
        ):
            axes = f"frames, {self._frame[0]}" if self._frame else "samples"
            axes += ", 2" * (parts - 1)
            raise ValueError(
                f"piece has the shape {source.shape}; use [{inputs}, {axes}]"
            )
        if shape[max(time, 0) + 1 :] != self._frame:
            axes = f"..., frames, {self._frame[0]}" + ", 2" * (parts - 1)
            raise ValueError(f"piece has the shape {source.shape}; use [{axes}]")
        if 0 in rows:
            raise ValueError(f"piece has the shape {source.shape}; use 1 stream or more")
        return _Kind(source.queue.device, given or source.input_type, rows), shape[time]

    def _open(self, kind: _Kind, first: _core.Queue) -> None:
        """Pieces may come on any CUDA stream, and their work is ordered by events. Those
        cost more than a short kernel, so the core uses the first piece's own stream if
        that is the default one. Any other might be destroyed while it is still needed."""
        queue = first if first.is_default_stream else _core.Queue(kind.device)
        core = _core.Stream(queue, self._request(kind.input_type, math.prod(kind.rows)))
        self._prepare(core, kind.input_type.startswith("c"))
        event = None if kind.device == "cpu" else _core.Event(queue)
        self._clipped_before = self._count_clipped()
        self._core: _core.Stream = core
        self._queue: _core.Queue = queue
        self._kind, self._event = kind, event
        self._recordings = _repeats.Recordings()
        self._values_an_item = math.prod([*kind.rows, *self._frame, self._parts])

    def _go_on_with(self, kind: _Kind, queue: _core.Queue) -> _Kind:
        if not self._has_begun or not self._kind:
            if (
                kind != self._kind
                or queue.is_default_stream > self._queue.is_default_stream
            ):
                self._open(kind, queue)
            return kind
        if _holds(self._kind.input_type, kind.input_type):
            kind = kind._replace(input_type=self._kind.input_type)
        if kind != self._kind:
            raise ValueError(
                f"piece is {kind}, but the stream began as {self._kind}; keep to that, "
                "or call flush() or reset() first"
            )
        return kind

    def _run(self, piece: Array, out: Array | None, flushes: bool) -> Array:
        source = self._source(piece)
        kind, n_in = self._kind_of(source)
        kind = self._go_on_with(kind, source.queue)
        core, outputs = self._core, self._core.outputs
        if self._input_type or kind.input_type != source.input_type:
            source.read_as = DTYPES[kind.input_type]
        count = core.flush_count() if flushes else core.output_count(n_in)
        rows = kind.rows if self._ports.count == 1 or outputs.count > 1 else ()
        known = math.prod(n for n in self._item if n > 0)
        item = [n if n > 0 else outputs.width // known for n in self._item]
        output_type = _core.sample_name(outputs.type)
        pair, dtype = _pair_axis(output_type), DTYPES[output_type]
        shape = (*rows, count, *item)
        in_bytes, out_bytes = (
            n * ports.width * _core.call("sample_bytes", ports.type)
            for n, ports in ((n_in, core.inputs), (count, outputs))
        )

        def run(queue: _core.Queue, first_in: int, first_out: int) -> None:
            sources = [first_in + i * in_bytes for i in range(self._ports.count)]
            outs = [first_out + i * out_bytes for i in range(outputs.count)]
            is_one_stream = queue.is_default_stream and self._queue.is_default_stream
            event = None if is_one_stream else self._event
            if event:
                event.order(queue, self._queue)
            if flushes:
                core.flush(outs, count)
            else:
                core.process(sources, n_in, outs, count)
            if event:
                event.order(self._queue, queue)

        room = direct = None
        if out is not None:
            wanted = (*shape[:-1], len(self._columns)) if self._columns else shape
            room = source.room_in(out, wanted + pair, len(rows), dtype)
            is_usable = _arrays.is_dense(room) and not source.shares_host_memory(room)
            direct = room if is_usable and not self._columns else None
        cuts = None
        if source.is_uploaded:
            cuts = Cuts(len(kind.rows), start=lambda _: core, out_time=len(rows))
            if len(source.shape) < self._parts:  # I and Q in turn
                source.change(lambda flat: flat.reshape(n_in, 2))
        y = source.apply_as(run, shape + pair, dtype, direct, cuts)
        if not self._has_begun and not flushes:
            self._nothing = source.emptied(len(kind.rows))
        self._has_begun = not flushes and (self._has_begun or n_in > 0)
        with _arrays.device_of(y):
            y = y[(..., self._columns, *map(slice, pair))] if self._columns else y
            if room is not None and direct is None:
                room[...] = y
        return y if room is None else room
