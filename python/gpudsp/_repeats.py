"""Replays a recording when a function is called as it has been before."""

import functools
import inspect
import os
import threading
from collections.abc import Callable, Hashable
from itertools import starmap
from typing import Any, TypeVar, cast

import numpy as np

from . import _c
from ._layouts import Array, library_of
from ._recording import Recorder, Recording
from ._snapshots import MOST_KEPT_BYTES, is_snapshot_of, likely_snapshot, snapshot

Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_RECORDINGS, _MOST_REMEMBERED = 256, 2048
# Recording takes as long as five calls. Where lengths keep changing it would not pay,
# so beyond a burst, each recording is earned by so many calls. A replay counts for more,
# since it has saved time.
_PRICE, _MOST_CREDIT, _REPLAY_CREDIT = 64, 64 * 64, 8
_MOST_LISTED, _MOST_COPIED_BYTES = 2**16, 2**20
# Two equal values of one of these types mean the same, and neither can change.
_PLAIN = frozenset(
    [type(None), bool, int, float, complex, str, np.bool_]
    + [np.dtype(code).type for code in "bBhHiIlLqQefdFD"]
)


class Recordings:
    """The latest ones. Only one thread at a time may use them."""

    def __init__(self) -> None:
        self.by_key: dict[Hashable, Recording] = {}
        # Whether to record a key's next call. Only hashes are kept, as a key may hold
        # long taps, and to mistake one for another costs only time.
        self._is_due: dict[int, bool] = {}
        self._credit = _MOST_CREDIT

    def replay(self, key: Hashable, arrays: list[Array], addresses: list[int]) -> Any:
        """None if the function has to run."""
        if not (recording := self.by_key.get(key)):
            return None
        self._credit += _REPLAY_CREDIT
        return recording.replay(arrays, addresses)

    def call(self, key: Hashable, arrays: list[Array], run: Callable[[], Any]) -> Any:
        """run(), for a key with no recording. Recording takes time, so it waits for the
        key's second call."""
        code = hash(key)
        self._credit = min(self._credit + 1, _MOST_CREDIT)
        is_free = self._credit >= _PRICE and threading.get_ident() not in _c.watchers
        if not is_free or not self._is_due.get(code):
            if len(self._is_due) >= _MOST_REMEMBERED:
                self._is_due.clear()
            self._is_due.setdefault(code, True)
            return run()
        self._credit -= _PRICE
        recorder, by_key = Recorder(arrays), self.by_key
        with recorder.watching():
            returned = run()
        if recording := recorder.finish(returned, lambda _: by_key.pop(key, None)):
            by_key[key] = recording
            for old in list(by_key)[:-_MOST_RECORDINGS]:
                by_key.pop(old, None)  # another thread may have freed its stream
            self._is_due.pop(code, None)
        else:
            self._is_due[code] = False
        return returned


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.recordings = Recordings()


_thread = _OfThread()
os.register_at_fork(after_in_child=lambda: _thread.recordings.by_key.clear())


def _is_long_table(value: Any) -> bool:
    """Such a setting may be past a limit, and so is not copied until a call takes it."""
    return (
        type(value) is np.ndarray
        and _MOST_COPIED_BYTES < value.nbytes <= MOST_KEPT_BYTES
        and value.flags.c_contiguous
        and value.dtype.type in _PLAIN
    )


def _setting(value: Any, guesses: list[tuple[bytes, Any]]) -> Hashable:
    """What tells it from other values of its type, or None if there is no knowing.

    A long table is taken to be unchanged, and is added to `guesses` with its snapshot.
    Reading it takes about as long as a GPU's work, so that is done while the GPU works.
    """
    kind = type(value)
    if kind is np.ndarray:
        if value.nbytes <= _MOST_COPIED_BYTES and value.dtype.type in _PLAIN:
            return value.dtype, value.shape, snapshot(value)
        if _is_long_table(value) and (data := likely_snapshot(value)):
            guesses.append((data, value))
            return value.dtype, value.shape, data
    if kind in (tuple, list) and len(value) <= _MOST_LISTED:
        kinds = tuple(map(type, value))
        return (kinds, *value) if _PLAIN.issuperset(kinds) else None
    return None


def _keeping_tables(result: Any, settings: list[Any]) -> Any:
    for table in filter(_is_long_table, settings):
        snapshot(table)
    return result


def replayed(*samples: str) -> Callable[[Function], Function]:
    """For a function that keeps to the rules in _recording.py.

    `samples` are its parameters whose values only the core reads. All the others are
    settings. A call is the same as an earlier one if its settings have the same types and
    values, and its samples the same layout, device and CUDA stream.
    """

    def decorate(function: Function) -> Function:
        parameters = list(inspect.signature(function).parameters)
        places = [parameters.index(name) for name in samples]
        last_place = max(places)

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            key = [function, *kwargs]
            values = [*args, *kwargs.values()]
            at = places
            if len(args) <= last_place:
                names = [*parameters[: len(args)], *kwargs]
                if not set(samples) <= set(names):
                    return function(*args, **kwargs)
                at = [names.index(name) for name in samples]
            arrays, addresses = [], []
            for place in at:
                x, values[place] = values[place], None
                library = library_of(type(x))
                if not library or not (description := library.describe(x)):
                    return function(*args, **kwargs)
                arrays.append(x)
                addresses.append(library.address_of(x))
                key += type(x), description, x is arrays[0]
            guesses: list[tuple[bytes, Any]] = []
            for value in values:
                kind = type(value)
                if kind not in _PLAIN and not (value := _setting(value, guesses)):
                    return _keeping_tables(function(*args, **kwargs), values)
                key += kind, value
            recordings = _thread.recordings
            result = recordings.replay(whole_key := tuple(key), arrays, addresses)
            if guesses and not all(starmap(is_snapshot_of, guesses)):
                del result
                return _keeping_tables(function(*args, **kwargs), values)
            if result is not None:
                return result
            return recordings.call(whole_key, arrays, lambda: function(*args, **kwargs))

        return cast(Function, call)

    return decorate
