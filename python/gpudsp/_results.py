"""Host memory for large results. What the user has just dropped is used again.

The system clears each new page when it is first written, and that takes longer than the
bus does to fill it.
"""

import collections
import contextlib
import math
import mmap
import os
import queue
import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_BYTES = 2**23
_HUGE_PAGE_BYTES = 2**21
_MOST_SPARE_BYTES = min(2**31, os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE // 8)
_KEPT_S = 1.0  # after the latest was dropped


class _Spares:
    """A process's dropped blocks, and a thread that frees them if none is wanted soon.

    A result may be collected at any moment, even while its own thread holds a lock, so
    this takes only steps that need none.
    """

    def __init__(self) -> None:
        self.blocks: collections.deque[mmap.mmap] = collections.deque(maxlen=4)
        self._process = os.getpid()
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()
        threading.Thread(target=self._watch, name="gpudsp results", daemon=True).start()

    def _watch(self) -> None:
        while True:
            try:
                self._news.get(timeout=_KEPT_S if self.blocks else None)
            except queue.Empty:
                self.blocks.clear()

    def keep(self, block: mmap.mmap) -> None:
        if self._process != os.getpid():
            return
        self.blocks.append(block)
        with contextlib.suppress(IndexError):
            while sum(map(len, self.blocks.copy())) > _MOST_SPARE_BYTES:
                self.blocks.popleft()
        self._news.put(None)

    def take(self, n_bytes: int) -> mmap.mmap:
        for block in reversed(self.blocks.copy()):
            if n_bytes <= len(block) <= n_bytes + n_bytes // 4:
                with contextlib.suppress(ValueError):  # another thread has just taken it
                    self.blocks.remove(block)
                    return block
        block = mmap.mmap(-1, n_bytes, mmap.MAP_PRIVATE)
        with contextlib.suppress(OSError):  # the system has none
            block.madvise(mmap.MADV_HUGEPAGE)
        return block


_spares: list[_Spares] = []  # once there is a need


def _forget_the_parents() -> None:
    while _spares:
        _spares.pop().blocks.clear()


os.register_at_fork(after_in_child=_forget_the_parents)


def _lent(n_bytes: int) -> NDArray[np.uint8]:
    """From the start of a huge page."""
    if not _spares:
        _spares.append(_Spares())
    block = _spares[0].take(n_bytes)
    whole = np.frombuffer(block, np.uint8)  # the base of every view that comes of it
    weakref.finalize(whole, _spares[0].keep, block).atexit = False
    return whole[-whole.ctypes.data % _HUGE_PAGE_BYTES :]


def empty(shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    n_mapped = (n_bytes // _HUGE_PAGE_BYTES + 2) * _HUGE_PAGE_BYTES  # room to align it
    if n_bytes >= _LEAST_BYTES and n_mapped <= _MOST_SPARE_BYTES:
        # With no memory or no thread to be had, it is left to NumPy.
        with contextlib.suppress(OSError, RuntimeError):
            return _lent(n_mapped)[:n_bytes].view(dtype).reshape(shape)
    return np.empty(shape, dtype)
