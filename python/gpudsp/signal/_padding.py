"""SciPy's ways to carry a signal on beyond its ends, along the last axis.

Only the samples that are asked for are made, in the array's own library. So they stay on
its device, and PyTorch's gradients pass through them.
"""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays, _conveyor, _pieces
from .._deferred import Deferred

EXTENSIONS = (
    *("constant", "wrap", "edge", "smooth", "symmetric", "reflect"),
    *("antisymmetric", "antireflect", "line"),
)
BACKGROUNDS = ("mean", "median", "maximum", "minimum")

_Numbers = NDArray[Any] | float
# A weight, and the places of two samples whose difference it multiplies.
_Difference = tuple[_Numbers, _Numbers, _Numbers]


def _rule(
    mode: str, beyond: NDArray[Any], n: int
) -> tuple[_Numbers, _Numbers, list[_Difference]]:
    """The samples that lie 1, 2, ... beyond an end of n. Each is a sign times one sample,
    plus some differences. Places count inward from that end, which is 0."""
    last = n - 1
    if mode in ("symmetric", "antisymmetric"):
        place = (beyond - 1) % (2 * n)
        sign = np.where(place < n, -1, 1) if mode == "antisymmetric" else 1
        return sign, np.minimum(place, 2 * n - 1 - place), []
    if mode == "edge" or n == 1:  # one sample has no slope, and nothing to reflect
        return 1, 0, []
    if mode == "wrap":
        return 1, -beyond % n, []
    if mode in ("smooth", "line"):
        other = 1 if mode == "smooth" else last
        return 1, 0, [(beyond / other, 0, other)]
    periods, place = np.divmod(beyond - 1, 2 * last)
    is_mirrored = place < last
    place = np.where(is_mirrored, place + 1, 2 * last - place - 1)
    if mode == "reflect":
        return 1, place, []
    drift = 2 * (periods + ~is_mirrored)
    return 1, np.where(is_mirrored, 0, place), [(is_mirrored, 0, place), (drift, 0, last)]


def _is_tensor(x: _arrays.Array) -> bool:
    return bool(_arrays.module_of(x).__name__ == "torch")


def converted(x: _arrays.Array, kind: str) -> _arrays.Array:
    if _is_tensor(x):
        return x.to(getattr(_arrays.module_of(x), kind))
    return x.astype(kind, copy=False)


def _picked(x: _arrays.Array, places: NDArray[Any]) -> _arrays.Array:
    """x[..., places], or one sample if they are all the same. A table of places would
    have to be sent to a GPU, so a run of them is taken as a slice."""
    first, last = int(places[0]), int(places[-1])
    steps = set(np.diff(places).tolist())
    if steps <= {0} or steps == {1}:
        return x[..., first : last + 1]
    if steps == {-1}:
        return _arrays.module_of(x).flip(x[..., last : first + 1], (-1,))
    return x[..., places]


def _times(values: _arrays.Array, weights: _Numbers) -> _arrays.Array:
    weights = np.array(weights, float, ndmin=1)
    if (weights == weights[0]).all():
        return values if weights[0] == 1 else values * float(weights[0])
    if _is_tensor(values):
        return values * values.new_tensor(weights)
    return values * _arrays.module_of(values).asarray(weights, values.dtype)


def _extension(
    x: _arrays.Array, beyond: NDArray[Any], is_end: bool, mode: str, kind: str
) -> _arrays.Array:
    """The samples that lie so far beyond an end, or one if they are all the same."""
    n = x.shape[-1]
    sign, base, differences = _rule(mode, beyond, n)

    def at(place: _Numbers) -> _arrays.Array:
        places = place + np.zeros_like(beyond)
        return converted(_picked(x, n - 1 - places if is_end else places), kind)

    made = _times(at(base), sign)
    for weight, *pair in differences:
        if np.any(weight):
            # A NaN must not come in by a weight of 0.
            one, other = (at(np.where(weight, place, base)) for place in pair)
            made = made + _times(one - other, weight)
    return made


def samples(
    x: _arrays.Array, first: int, end: int, mode: str, cval: complex, kind: str
) -> _arrays.Array:
    """x[..., first:end] as that type, where either index may lie outside x."""
    n, module = x.shape[-1], _arrays.module_of(x)
    inside = converted(x[..., max(first, 0) : max(end, 0)], kind)

    def outside(beyond: NDArray[Any], is_end: bool) -> _arrays.Array:
        shape = (*x.shape[:-1], len(beyond))
        if mode != "constant":
            return module.broadcast_to(_extension(x, beyond, is_end, mode, kind), shape)
        if _is_tensor(x):
            return inside.new_full(shape, cval)
        return module.full(shape, cval, kind)

    parts = [inside]
    if first < 0:
        parts.insert(0, outside(-np.arange(first, min(end, 0)), False))
    if end > n:
        parts.append(outside(np.arange(max(first, n), end) - (n - 1), True))
    return module.concatenate(parts, -1)


def samples_by_parts(
    x: _arrays.Array, first: int, end: int, mode: str, cval: complex, kind: str
) -> Deferred:
    """The same, deferred."""

    def make(first: int, end: int, x: _arrays.Array) -> _arrays.Array:
        return samples(x, first, end, mode, cval, kind)

    return Deferred(make, (x,), range(first, end), np.dtype(kind))


def _ranked(x: _arrays.Array, ranks: list[int]) -> _arrays.Array:
    """The mean of a tensor's samples of those ranks. PyTorch by itself orders no complex
    numbers, and its median is the lower of two."""
    values = x.detach().resolve_conj()
    for key in ("imag", "real") if x.is_complex() else ("real",):
        places = getattr(values, key).argsort(dim=-1, stable=True)
        x, values = x.gather(-1, places), values.gather(-1, places)
    has_nan = values.isnan().any(-1, keepdim=True)
    return x[..., ranks].mean(-1, keepdim=True).masked_fill(has_nan, np.nan)


def background(x: _arrays.Array, name: str) -> _arrays.Array:
    """One of BACKGROUNDS for each stream, with the last axis kept."""
    n = x.shape[-1]
    function = {"maximum": "amax", "minimum": "amin"}.get(name, name)
    if _is_tensor(x) and name != "mean":
        if name == "median":
            return _ranked(x, [(n - 1) // 2, n // 2])
        if x.is_complex():
            return _ranked(x, [n - 1 if name == "maximum" else 0])
    return getattr(_arrays.module_of(x), function)(x, axis=-1, keepdims=True)


def background_by_parts(x: _arrays.Array, name: str, kind: str) -> NDArray[Any]:
    """The same, as that type, of a large array in host memory. It copies no more than a
    piece at once, or for a median, a row."""
    *others, n = x.shape
    most = _conveyor.PIECE_BYTES // np.dtype(kind).itemsize
    level = np.empty((*others, 1), kind)
    if name == "median":
        for rows in _pieces.boxes(tuple(others), max(most // n, 1))[1]:
            copy = np.array(_arrays.to_numpy("x", x[rows]), kind, order="C")
            level[rows] = np.median(copy, -1, keepdims=True, overwrite_input=True)
            del copy  # before the next is made
        return level
    length = max(most // math.prod(others), 1)
    parts = (
        _arrays.to_numpy("x", x[..., at : at + length]) for at in range(0, n, length)
    )
    if name == "mean":
        wide = np.result_type(kind, float)
        level[..., 0] = sum(part.sum(-1, wide) for part in parts) / n
    else:
        extreme = getattr(np, name)
        level[...] = functools.reduce(extreme, (background(p, name) for p in parts))
    return level


def less(x: _arrays.Array, level: _arrays.Array) -> Deferred:
    """x less its background, in the background's type."""
    kind = _arrays.type_name(level)

    def make(
        first: int, end: int, x: _arrays.Array, level: _arrays.Array
    ) -> _arrays.Array:
        return converted(x[..., first:end], kind) - level

    return Deferred(make, (x, level), range(x.shape[-1]), np.dtype(kind))
