"""The latest objects of each operation, so that a repeated call compiles nothing."""

import functools
import threading
from collections.abc import Callable
from typing import Any

from .. import _core
from .._arguments import with_arrays


def _make(name: str, queue: _core.Queue, _thread: int, **config: Any) -> _core.Stream:
    return _core.Stream(queue, _core.Request(name, **with_arrays(config)))


@functools.cache
def _cache(name: str, count: int) -> Callable[..., _core.Stream]:
    return functools.lru_cache(maxsize=count)(functools.partial(_make, name))


def as_left(name: str, queue: _core.Queue, kept: int, **config: Any) -> _core.Stream:
    """A stream, as its last call left it."""
    return _cache(name, kept)(queue, threading.get_ident(), **config)


def stream(name: str, queue: _core.Queue, kept: int = 16, **config: Any) -> _core.Stream:
    """A stream at its start. Each thread has its own, as the core requires."""
    made = _cache(name, kept)(queue, threading.get_ident(), **config)
    made.reset()
    return made
