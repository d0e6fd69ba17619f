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


def snapshot(values: NDArray[Any]) -> bytes:
    """The same as values.tobytes()."""
    n_bytes = values.nbytes
    if not _LEAST_KEPT_BYTES <= n_bytes <= MOST_KEPT_BYTES:
        return values.tobytes()
    flat = values.ravel()
    latest = _latest(n_bytes, flat[:: flat.size // 7 + 1].tobytes())
    data = latest[0]
    if not data or not function("same_bytes")(data, flat.ctypes.data, n_bytes):
        data = latest[0] = flat.tobytes()
    return data
