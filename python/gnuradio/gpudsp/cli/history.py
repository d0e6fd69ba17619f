"""Summaries of a run that take the same memory however long it is."""

from collections.abc import Collection
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .job import Job

Array = NDArray[Any]


def narrowed(values: Array, most: int) -> Array:
    """Means of neighbours along the last axis, so that there are at most so many."""
    length = values.shape[-1]
    if length <= most:
        return values
    step = -(-length // most)
    starts = np.arange(0, length, step)
    means: Array = np.add.reduceat(values, starts, -1) / np.minimum(length - starts, step)
    return means


class Mean:
    """A value that is not finite would spoil the whole run, so it is left out."""

    def __init__(self, start_s: Fraction = Fraction(0)) -> None:
        self.start_s = start_s
        self.weight = 0
        self.spoiled = 0
        self.sum: Any = 0.0

    def add(self, values: Array, weight: int) -> None:
        if np.isfinite(values).all():
            self.sum = (
                self.sum + values.astype(np.promote_types(values.dtype, "f8")) * weight
            )
            self.weight += weight
        else:
            self.sum = self.sum + np.zeros(values.shape)
            self.spoiled += 1

    @property
    def values(self) -> Array:
        mean: Array = self.sum / (self.weight or np.nan)
        return mean


def tell_if_spoiled(job: Job, means: Collection[Mean]) -> None:
    if not any(mean.weight for mean in means):
        job.fail("no part of the input gives a finite result; is the format right?")
    elif any(mean.spoiled for mean in means):
        job.console.warn(
            "some samples are not finite, and the mean leaves out what they spoil; is "
            "the format right?"
        )


class History:
    """Rows against time. When it is full, neighbours are merged, two by two."""

    def __init__(self, most_rows: int) -> None:
        self._most_rows = most_rows
        self._sums: list[Array] = []
        self._weights: list[float] = []
        self._starts_s: list[float] = []
        self._end_s = 0.0
        self._per_row = self._in_last = 1

    def add(self, start_s: float, length_s: float, values: Array) -> None:
        """A clock that goes back is ignored."""
        start_s = max(start_s, self._end_s) if self._starts_s else start_s
        self._end_s = start_s + length_s
        if self._in_last < self._per_row:
            self._sums[-1] += values * length_s
            self._weights[-1] += length_s
            self._in_last += 1
            return
        if len(self._sums) == self._most_rows:
            self._sums = [a + b for a, b in zip(*[iter(self._sums)] * 2, strict=True)]
            self._weights = list(np.reshape(self._weights, (-1, 2)).sum(1))
            self._starts_s = self._starts_s[::2]
            self._per_row *= 2
        self._sums.append(values * length_s)
        self._weights.append(length_s)
        self._starts_s.append(start_s)
        self._in_last = 1

    @property
    def edges_s(self) -> Array:
        """One more than there are rows."""
        return np.array([*self._starts_s, self._end_s])

    @property
    def ends_s(self) -> Array:
        """A row ends before the next begins where the input has a gap."""
        ends: Array = self.edges_s[:-1] + self._weights
        return ends

    @property
    def middles_s(self) -> Array:
        middles: Array = self.edges_s[:-1] + np.array(self._weights) / 2
        return middles

    @property
    def rows(self) -> Array:
        return np.array([s / w for s, w in zip(self._sums, self._weights, strict=True)])
