"""An array that is computed from others, and only a part at a time.

So a large array in host memory can be padded, or cut into segments, on its way to a GPU,
with no copy of all of it.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any


@dataclasses.dataclass(slots=True)
class Deferred:
    """Each of its rows comes from that row of each source. A row runs along `axis`."""

    # make(first, end, *sources) gives those samples of each row. It takes and gives rows
    # along the last axis. What it gives may be a view, and of a narrower dtype.
    make: Callable[..., Array]
    sources: tuple[Array, ...]
    span: range  # of the samples that it holds
    dtype: "np.dtype[Any]"
    axis: int = -1

    @property
    def shape(self) -> tuple[int, ...]:
        shape = list(self.sources[0].shape)
        shape[self.axis] = len(self.span)
        return tuple(shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def strides(self) -> tuple[int, ...]:
        """Of its first source, in any unit. They say which cuts are quick to read."""
        x = self.sources[0]
        return tuple(x.stride() if hasattr(x, "stride") else x.strides)

    def __getitem__(self, index: tuple[slice, ...]) -> "Deferred":
        """It makes nothing yet."""
        rows = [*index, *[slice(None)] * (self.ndim - len(index))]
        span, rows[self.axis] = self.span[rows[self.axis]], slice(None)
        sources = tuple(x[tuple(rows)] for x in self.sources)
        return dataclasses.replace(self, sources=sources, span=span)


def made(x: Array) -> Array:
    """All of a deferred array. Any other is given as it is."""
    if not isinstance(x, Deferred):
        return x
    if x.axis in (-1, x.ndim - 1):
        return x.make(x.span.start, x.span.stop, *x.sources)
    sources = (source.swapaxes(x.axis, -1) for source in x.sources)
    return x.make(x.span.start, x.span.stop, *sources).swapaxes(x.axis, -1)


def part(first: int, end: int, x: Array) -> Array:
    """x[..., first:end], which is made now if x is deferred."""
    return made(x[(*[slice(None)] * (x.ndim - 1), slice(first, end))])
