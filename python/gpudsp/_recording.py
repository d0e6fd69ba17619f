"""The C calls that a function makes, recorded so that they can be made on other arrays.

Checking arguments and finding a stream takes Python several times as long as a short
call's kernels take. All of that follows from the arguments and the arrays' shapes, so
_repeats.py has it done once. What is left is to allocate, and to make the same C calls at
the new addresses.

A function can be recorded if the core reads its arguments, as they are or converted, and
writes one output, and if it returns only views of that and copies of kept arrays. The
recorder sees by itself when that is not so: the core is then given an address that it
does not know, or a result lies elsewhere. It cannot see what Python does besides. So a
function that looks at samples or reads a file must call forbid(), and any other work that
a later call must do too goes through each_time().
"""

import contextlib
import ctypes
import itertools
import math
import operator
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from . import _c, _core
from ._layouts import Array, Library, item_bytes, library_of

_MOST_TABLE_BYTES = 2**16  # of a host array that the core is given, such as corrections

Step = tuple[Callable[..., Any], tuple[Any, ...]]  # it returns a status, or None
Slot = tuple[ctypes.c_void_p, int, int]  # an argument, its array's index, and an offset


class _UnrecordableError(Exception):
    pass


class _Allocation(NamedTuple):
    make: Callable[..., Array]
    address_of: Callable[[Array], int]
    source: int | None = None  # the index of the array that it converts, if any


def _empty(like: Array, shape: tuple[int, ...]) -> _Allocation:
    library = _library(like)
    return _Allocation(library.allocator(like, shape), library.address_of)


class _Result(NamedTuple):
    array: int  # its index among those given, and then those allocated
    view: Callable[[Array], Array] | None


class Recording(NamedTuple):
    """Only one thread at a time may use it."""

    # Weakly, so that it keeps no stream's memory from being freed.
    handles: list["weakref.ref[_core.Handle]"]
    allocations: list[_Allocation]
    slots: list[Slot]
    steps: list[Step]
    results: list[_Result]
    gives_tuple: bool
    keeps: list[object]  # what the steps point to

    def replay(self, arrays: list[Array], addresses: list[int]) -> Any:
        """What the function would return, or None if it has to run after all. It adds to
        both lists."""
        handles, allocations, slots, steps, results, gives_tuple, _ = self
        held = [handle() for handle in handles]
        if None in held or (_c.watchers and _recorder()):  # which must see the C calls
            return None
        for make, address_of, source in allocations:
            arrays.append(made := make() if source is None else make(arrays[source]))
            addresses.append(address_of(made))
        for slot, index, offset in slots:
            slot.value = addresses[index] + offset
        for call, arguments in steps:
            if status := call(*arguments):
                _c.raise_failure(status)
        if gives_tuple:
            return tuple([view(arrays[i]) if view else arrays[i] for i, view in results])
        index, view = results[0]
        return view(arrays[index]) if view else arrays[index]


def _library(x: object) -> Library:
    if (library := library_of(type(x))) is None:
        raise _UnrecordableError
    return library


class _Region(NamedTuple):
    """An array's memory. Holding the array keeps any other from getting its address."""

    array: Array
    start: int
    n_bytes: int

    @classmethod
    def of(cls, x: Array) -> "_Region":
        """It is empty unless the array has no gaps and no repeats, in some order."""
        library, n_bytes = _library(x), item_bytes(x)
        for stride, length in sorted(zip(library.strides_of(x), x.shape, strict=True)):
            n_bytes *= length if length == 1 or stride == n_bytes else 0
        return cls(x, library.address_of(x), n_bytes)


def _bounds(x: Array) -> range:
    """The addresses from its lowest byte to its highest, with any gaps."""
    library = _library(x)
    reaches = [s * (n - 1) for s, n in zip(library.strides_of(x), x.shape, strict=True)]
    start = library.address_of(x) + sum(min(reach, 0) for reach in reaches)
    return range(start, start + sum(map(abs, reaches)) + item_bytes(x))


def _may_be_mistaken(x: Array, y: Array) -> bool:
    """Whether a part of one could pass for the other, as y[:1] does if x is y's first
    row. Two arrays of one layout, such as two columns, are told apart by their starts."""
    layouts = [(a.shape, _library(a).strides_of(a), item_bytes(a)) for a in (x, y)]
    a, b = _bounds(x), _bounds(y)
    return layouts[0] != layouts[1] and a.start < b.stop and b.start < a.stop


def _order_of_axes(x: Array, given: Array) -> tuple[int, ...] | None:
    """The one in which the given array is x, if there is any."""
    library = _library(x)
    if type(x) is not type(given) or x.dtype != given.dtype:
        return None
    ours, theirs = (
        sorted(zip(a.shape, library.strides_of(a), range(a.ndim), strict=True))
        for a in (x, given)
    )
    is_alike = [axis[:2] for axis in ours] == [axis[:2] for axis in theirs]
    if not is_alike or library.address_of(x) != library.address_of(given):
        return None
    pairs = sorted(zip(ours, theirs, strict=True), key=lambda pair: pair[0][2])
    return tuple(axis[2] for _, axis in pairs)


class Recorder:
    """Watches one call of a function on these arrays."""

    def __init__(self, given: Sequence[Array]) -> None:
        self._n_given, pairs = len(given), itertools.combinations(given, 2)
        self._is_forbidden = any(_may_be_mistaken(x, y) for x, y in pairs)
        self._regions = [_Region.of(x) for x in given]
        self._output: int | None = None  # an index of those
        self._copies: list[int] = []
        self._allocations: dict[int, _Allocation] = {}
        self._handles: set[_core.Handle] = set()
        self._slots: list[Slot] = []
        self._steps: list[Step] = []
        self._keeps: list[object] = []

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        _c.watchers[threading.get_ident()] = self
        try:
            yield
        finally:
            del _c.watchers[threading.get_ident()]

    def forbid(self) -> None:
        self._is_forbidden = True

    def _place_of(self, address: int) -> tuple[int, int]:
        """The index of its region, and its offset. One array may be given twice."""
        found = [
            i
            for i, (_, start, n_bytes) in enumerate(self._regions)
            # A new array has an address of its own even if it is empty.
            if start <= address < start + max(n_bytes, i >= self._n_given)
        ]
        if len({id(self._regions[i].array) for i in found}) != 1:
            raise _UnrecordableError
        return found[0], address - self._regions[found[0]].start

    def _add(self, x: Array) -> int:
        self._regions.append(_Region.of(x))
        return len(self._regions) - 1

    def note_output(self, x: Array, is_new: bool) -> None:
        # Between two operations, Python may have done something to the first's output.
        self._is_forbidden |= self._output is not None
        with self._unless_unrecordable():
            address = _library(x).address_of(x)
            self._output = self._add(x) if is_new else self._place_of(address)[0]

    def note_conversion(
        self, convert: Callable[[Array], Array], x: Array, y: Array
    ) -> None:
        with self._unless_unrecordable():
            library = _library(x)
            if library.address_of(y) == library.address_of(x):
                return
            found = [
                (i, order)
                for i, region in enumerate(self._regions[: self._n_given])
                if (order := _order_of_axes(x, region.array))
            ]
            if len({id(self._regions[i].array) for i, _ in found}) != 1:
                raise _UnrecordableError
            source, order = found[0]
            self._allocations[self._add(y)] = _Allocation(
                lambda given: convert(library.transposed(given, order)),
                library.address_of,
                source,
            )

    def note_scratch(self, x: Array) -> None:
        with self._unless_unrecordable():
            self._add(x)

    def note_copy(self, queue: _core.Queue, copy: Array, kept: Array) -> None:
        with self._unless_unrecordable():
            self._copies.append(self._add(copy))
            self._keeps.append(kept)
            to, source = self._regions[-1], _Region.of(kept)
            arguments = queue, to.start, ctypes.c_void_p(source.start), source.n_bytes
            self.note_call("copy", arguments)

    def note_step(self, step: Step) -> None:
        self._steps.append(step)

    def note_call(self, name: str, arguments: tuple[Any, ...]) -> None:
        if self._is_forbidden:
            return
        with self._unless_unrecordable():
            kinds = _c.function(name).argtypes  # type: ignore[attr-defined]
            ready = tuple(map(self._argument, kinds, arguments))
            self._steps.append((_c.unchecked(name), ready))

    @contextlib.contextmanager
    def _unless_unrecordable(self) -> Iterator[None]:
        try:
            yield
        except _UnrecordableError:
            self.forbid()

    def _argument(self, kind: Any, value: Any) -> Any:
        """As an object of ctypes, which a call need not convert."""
        if isinstance(value, kind):
            return value
        if kind is not ctypes.c_void_p:
            return kind(value)
        if isinstance(value, _core.Handle):
            self._handles.add(value)
            return ctypes.c_void_p(value.address)
        if isinstance(value, _core.Table) and value.array.nbytes <= _MOST_TABLE_BYTES:
            self._keeps.append(table := value.array.copy())
            return ctypes.c_void_p(table.ctypes.data)
        if isinstance(value, ctypes.Array):  # of addresses or counts, one for each port
            ports = type(value).from_buffer_copy(value)
            for i, address in enumerate(value if value._type_ is kind else ()):
                self._follow(kind.from_buffer(ports, i * ctypes.sizeof(kind)), address)
            return ports
        if value is None or isinstance(value, int):
            return self._follow(ctypes.c_void_p(), value)
        raise _UnrecordableError

    def _follow(self, slot: ctypes.c_void_p, address: int | None) -> ctypes.c_void_p:
        if address:
            self._slots.append((slot, *self._place_of(address)))
        return slot

    def finish(self, returned: Any, on_loss: Callable[[Any], object]) -> Recording | None:
        """Given what the function returned. on_loss is called if a stream is freed."""
        arrays = returned if type(returned) is tuple else (returned,)
        with self._unless_unrecordable():
            results = [self._result(x) for x in arrays]
        if self._is_forbidden or self._output not in [result.array for result in results]:
            return None
        allocations = [
            self._allocations.get(i) or _empty(x, tuple(x.shape))
            for i, (x, _, _) in enumerate(self._regions)
            if i >= self._n_given
        ]
        handles = [weakref.ref(handle, on_loss) for handle in self._handles]
        parts = self._slots, self._steps, results, arrays is returned, self._keeps
        return Recording(handles, allocations, *parts)

    def _result(self, x: Array) -> _Result:
        """Also chooses how its memory is allocated, so that it seldom needs a view."""
        library = _library(x)
        if 0 in x.shape and self._output and not self._regions[self._output].n_bytes:
            index, offset = self._output, 0  # a tensor's address is then always 0
        else:
            index, offset = self._place_of(library.address_of(x))
        if index in self._allocations or index not in (self._output, *self._copies):
            raise _UnrecordableError
        region, shape, strides = (
            self._regions[index],
            tuple(x.shape),
            library.strides_of(x),
        )
        if index < self._n_given:  # the start of the caller's own room
            return _Result(index, operator.itemgetter(tuple(map(slice, shape))))
        count = region.n_bytes // item_bytes(x)
        in_order = all(
            shape[d] == 1 or strides[d] == item_bytes(x) * math.prod(shape[d + 1 :])
            for d in range(len(shape))
        )
        if count == 0 or (in_order and math.prod(shape) == count):
            self._allocations[index] = _empty(x, shape)
            return _Result(index, None)
        self._allocations[index] = _empty(x, (count,))
        return _Result(index, lambda flat: library.view(flat, shape, strides, offset))


def _recorder() -> Recorder | None:
    """This thread's, while it records."""
    return _c.watchers.get(threading.get_ident()) if _c.watchers else None


def forbid() -> None:
    """The function that is running must not be replayed."""
    if recorder := _recorder():
        recorder.forbid()


def each_time(call: Callable[..., None], *arguments: Any) -> None:
    """Makes that call now, and in every replay."""
    if not (recorder := _c.watchers.pop(threading.get_ident(), None)):
        return call(*arguments)
    try:
        recorder.note_step((call, arguments))
        return call(*arguments)
    finally:
        _c.watchers[threading.get_ident()] = recorder


def converted(convert: Callable[[Array], Array], x: Array) -> Array:
    """convert(x), which is x itself or a dense copy, for the core to read."""
    y = convert(x)
    if recorder := _recorder():
        recorder.note_conversion(convert, x, y)
    return y


def output(x: Array, is_new: bool = True) -> Array:
    """Marks the array that the core is about to write. One that is not new must be the
    start of one of the function's arguments."""
    if recorder := _recorder():
        recorder.note_output(x, is_new)
    return x


def scratch(x: Array) -> Array:
    """Marks a new array that only the core uses."""
    if recorder := _recorder():
        recorder.note_scratch(x)
    return x


def copied(queue: _core.Queue, copy: Array, kept: Array) -> Array:
    """Marks a new copy of an array that nothing will change."""
    if recorder := _recorder():
        recorder.note_copy(queue, copy, kept)
    return copy
