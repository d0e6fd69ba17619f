"""Lets a Python block be used as freely as a C++ one."""

import contextlib
import gc
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from gnuradio.gr import gr_python

from .gpudsp_python import _is_held_by_cpp

# Blocks that only a flowgraph still holds.
_orphans: set[Any] = set()


def _free_orphans(*_collection: object) -> None:
    for block in list(_orphans):
        if not _is_held_by_cpp(block.gateway):
            _orphans.discard(block)


gc.callbacks.append(_free_orphans)


class KeptAlive:
    """A flowgraph holds only the C++ half of a Python block, and crashes if the Python
    half has been collected. So that half is kept for as long as the other is held."""

    gateway: Any

    def to_basic_block(self) -> Any:
        _free_orphans()  # their buffers are scarce, and may be needed now
        return self.gateway.to_basic_block()

    # The defaults still exist while the interpreter shuts down.
    def __del__(
        self, is_held: Any = _is_held_by_cpp, orphans: set[Any] = _orphans
    ) -> None:
        if "gateway" in self.__dict__ and is_held(self.gateway):
            orphans.add(self)


# The users' blocks whose threads will need the interpreter again, if only to stop.
_running: set[Any] = set()


@contextlib.contextmanager
def needing_interpreter(block: Any) -> Iterator[None]:
    _running.add(block)
    try:
        yield
    finally:
        _running.discard(block)


def _halt(graph: Any) -> None:
    gr_python.top_block_stop_unlocked(graph)
    if threading.current_thread() is threading.main_thread():
        gr_python.top_block_wait_unlocked(graph)
    else:  # the garbage collector may be running in one of the graph's own threads
        threading.Thread(target=gr_python.top_block_wait_unlocked, args=[graph]).start()


def halt_in_time(graph: Any) -> None:
    """For a flowgraph that has just started. One that is freed while it runs waits for
    its blocks with the GIL held, which a Python block needs. So this has it stopped
    first, and also before the interpreter exits."""
    if _running and "_gpudsp_halt" not in vars(graph):
        vars(graph)["_gpudsp_halt"] = weakref.finalize(graph, _halt, graph._impl)
