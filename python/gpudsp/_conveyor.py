"""Host arrays to and from a GPU, while it works. The core's conveyor does the copying."""

import contextlib
import ctypes
import functools
import itertools
import os
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c, _core, _cores

PIECE_BYTES = 2**24
_MOST_THREADS = 12
_PATIENCE_MS = 50  # how soon Ctrl-C is seen
_ALIGNMENT = 256
_NARROW = ("int8", "uint8", "int16", "uint16")
# The conversions that the core's threads make as they copy.
_WIDENINGS = {
    (np.dtype(name), "float32" if name in _NARROW else "float64"): value
    for name, value in _c.enum("widening").items()
    if name != "nothing"
}

Values = NDArray[Any]


@functools.cache
def element_bytes(dtype: str) -> int:
    return 2 if dtype == "bfloat16" else np.dtype(dtype).itemsize


def converted(x: Values, dtype: str) -> Values:
    """NumPy has no bfloat16, so for that it gives the bits."""
    if dtype == "bfloat16":
        return (x.astype("f4", copy=False).view("u4") >> 16).astype("u2")
    return x.astype(dtype, copy=False)


def packed(arrays: list[Values], dtypes: list[str]) -> list[int]:
    """Where each starts in one allocation, as that dtype, and then where they end."""
    offsets = [0]
    for x, dtype in zip(arrays, dtypes, strict=True):
        end = offsets[-1] + x.size * element_bytes(dtype)
        offsets.append(end + -end % _ALIGNMENT)
    return offsets


def _described(x: Values, widening: int = 0) -> Any:
    axes = (ctypes.c_int64 * (2 * x.ndim))(*x.shape, *x.strides)
    lengths = ctypes.addressof(axes)
    strides = lengths + 8 * x.ndim
    made = _c.struct("host_array")(
        x.ctypes.data, x.ndim, lengths, strides, x.itemsize, widening
    )
    made.axes = axes
    return ctypes.byref(made)


class _Bay:
    """Device memory for one piece, and the latest transfer to or from it."""

    def __init__(self) -> None:
        self.memory: _core.Memory | None = None
        self.n_bytes = 0
        self.ticket = ctypes.c_uint64()
        self.arrays: list[Values] = []  # held for as long as the threads may use them


class Conveyor(_core.Handle):
    """Pieces take two bays in turn each way, so one is copied while the other is used."""

    def __init__(self, queue: _core.Queue) -> None:
        super().__init__("conveyor", queue, min(_cores.usable(), _MOST_THREADS))
        self.queue = self._home = queue  # of the work, and of the bays' memory
        self._bays = [_Bay() for _ in range(4)]
        self._begin(queue)

    def _begin(self, queue: _core.Queue) -> None:
        self.queue = queue
        self._in, self._out = map(itertools.cycle, (self._bays[:2], self._bays[2:]))

    def _end(self) -> None:
        """After this, nothing touches the arrays."""
        self.stop()
        with contextlib.suppress(RuntimeError):  # the failure is already on its way
            self.queue.wait()
        self.queue = self._home
        for bay in self._bays:
            bay.arrays = []
            if bay.n_bytes > self._usual_bytes():
                bay.memory, bay.n_bytes = None, 0

    @staticmethod
    def _usual_bytes() -> int:
        """Of a bay. The outputs of equal pieces differ a little in number."""
        return PIECE_BYTES + PIECE_BYTES // 8

    def _address(self, bay: _Bay, n_bytes: int) -> int:
        if not bay.memory or bay.n_bytes < n_bytes:
            self.queue.wait()
            size = max(n_bytes, min(2 * n_bytes, self._usual_bytes()))
            bay.memory, bay.n_bytes = None, 0
            bay.memory, bay.n_bytes = self._home.alloc(size), size
        return bay.memory.address

    def _until_done(self, name: str, *arguments: Any) -> None:
        is_done = ctypes.c_bool()
        _c.brief(name)(self, *arguments, 0, ctypes.byref(is_done))
        while not is_done:
            _c.function(name)(self, *arguments, _PATIENCE_MS, ctypes.byref(is_done))

    def _join(self, bay: _Bay) -> None:
        self._until_done("conveyor_join", self.queue, bay.ticket)

    def _upload(self, arrays: list[Values], dtypes: list[str]) -> tuple[_Bay, list[int]]:
        *offsets, n_bytes = packed(arrays, dtypes)
        bay = next(self._in)
        bay.arrays, first = [], self._address(bay, n_bytes)
        addresses = [first + offset for offset in offsets]
        for x, dtype, address in zip(arrays, dtypes, addresses, strict=True):
            widening = _WIDENINGS.get((x.dtype, dtype), 0)
            bay.arrays.append(x if widening else converted(x, dtype))
            source, ticket = (
                _described(bay.arrays[-1], widening),
                ctypes.byref(bay.ticket),
            )
            _c.brief("conveyor_upload")(self, self.queue, address, source, ticket)
        return bay, addresses

    def uploads(
        self, pieces: Iterable[list[Values]], dtypes: list[str]
    ) -> Iterator[list[int]]:
        """For each piece, the addresses of its arrays on the device, dense and of those
        dtypes. Queue all the work that reads them before asking for the next."""
        started = (self._upload(arrays, dtypes) for arrays in pieces)
        coming = next(started, None)
        while coming:
            (bay, addresses), coming = coming, next(started, None)
            self._join(bay)
            yield addresses

    @contextlib.contextmanager
    def download(self, out: Values) -> Iterator[int]:
        """Where the work that is queued in this context is to write `out`, dense."""
        bay = next(self._out)
        self._join(bay)
        address = self._address(bay, out.nbytes)
        yield address
        bay.arrays = [out]
        ticket = ctypes.byref(bay.ticket)
        _c.brief("conveyor_download")(self, self.queue, _described(out), address, ticket)


@functools.cache
def _berth(_device: str, _process: int) -> tuple[threading.RLock, list[Conveyor]]:
    return threading.RLock(), []


@contextlib.contextmanager
def borrowed(queue: _core.Queue) -> Iterator[Conveyor]:
    """The device's conveyor, for work on that queue. All is done when the context ends.

    Threads take turns at it, since they would share the bus anyway. A signal's handler
    that interrupts a call finds it gone, and makes another.
    """
    lock, idle = _berth(queue.device, os.getpid())
    with lock:
        conveyor = idle.pop() if idle else Conveyor(queue)
        try:
            conveyor._begin(queue)
            yield conveyor
            conveyor._until_done("conveyor_finish")
            queue.wait()
        except RuntimeError as error:
            if "cannot allocate" not in str(error):
                raise
            raise RuntimeError(
                f"{error}. The card has too little free memory for what this call needs "
                "there at once; use shorter rows, or device='cpu'"
            ) from None
        finally:
            conveyor._end()
            idle[:] = [conveyor]
