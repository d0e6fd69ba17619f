"""An array's values as bytes, for the keys of caches.

A user may change an array between two calls, so each call has to read it all. Copying and
hashing a long one would take many times as long as comparing it with its last snapshot.
Where they are the same, that very object is given again. Python has its hash already, and
finds it equal to itself without reading it.
"""

import functools
from typing import Any

from numpy.typing import NDArray

from ._c import function

_LEAST_KEPT_BYTES, MOST_KEPT_BYTES = 2**13, 2**27


@functools.lru_cache(maxsize=8)
def _latest(_n_bytes: int, _some_values: bytes) -> list[bytes]:
    return [b""]


def _place_for(flat: NDArray[Any]) -> list[bytes]:
    return _latest(flat.nbytes, flat[:: flat.size // 7 + 1].tobytes())


def likely_snapshot(values: NDArray[Any]) -> bytes:
    """The last one of an array that was alike in a few values, or else no bytes."""
    return _place_for(values.ravel())[0]


def is_snapshot_of(data: bytes, values: NDArray[Any]) -> bool:
    """The array is dense, and nothing is copied."""
    return len(data) == values.nbytes and bool(
        function("same_bytes")(data, values.ctypes.data, len(data))
    )


def snapshot(values: NDArray[Any]) -> bytes:
    """The same as values.tobytes()."""
    if not _LEAST_KEPT_BYTES <= values.nbytes <= MOST_KEPT_BYTES:
        return values.tobytes()
    flat = values.ravel()
    if not is_snapshot_of(data := likely_snapshot(flat), flat):
        data = _place_for(flat)[0] = flat.tobytes()
    return data
