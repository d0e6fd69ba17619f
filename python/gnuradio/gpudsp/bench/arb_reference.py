"""The arb_resampler's sums in float64, term by term, as docs/maths.md states them."""

import functools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def _kaiser(x: Array, beta: float) -> Array:
    return np.asarray(np.i0(beta * np.sqrt(np.maximum(1 - x * x, 0))) / np.i0(beta))


@functools.cache
def designed_filter(atten: float = 100) -> tuple[Callable[[Array], Array], float]:
    """g, of the time in samples of the lower rate, and its reach to each side."""
    atten = max(atten, 40)
    deeper = max(atten - 130, 0)
    half = math.ceil(atten * 7 / 20) + math.ceil(deeper / 45)
    width = 6 if atten <= 100 else 8 + 2 * math.ceil(deeper / 35)

    def window(cells: Array) -> Array:
        inside = abs(cells) < width / 2 - 1e-9
        return np.asarray(_kaiser(2 * cells / width, 0.732 * np.pi * width) * inside)

    def scaled(cells: Array) -> Array:
        shifted = cells[..., None] % 1 + np.arange(-width, width)
        return np.asarray(window(cells) / window(shifted).sum(-1))

    nodes = np.cos(np.pi * np.arange(width) / (width - 1)) / 2
    middles = np.arange(width) - (width - 1) / 2
    pulse = np.polyfit(nodes, scaled(nodes[:, None] + middles), width - 1)

    cells = np.arange(2 * half) - (half - 0.5)
    stop = atten + 4 + deeper / 15
    beta = 0.1102 * (stop - 8.7)
    if stop <= 50:
        beta = 0.5842 * (stop - 21) ** 0.4 + 0.07886 * (stop - 21)
    sinc = np.sinc(cells / 2) * _kaiser(cells / cells[-1], beta)
    sharp = np.linalg.solve(scaled(cells[:, None] - cells), 2 * sinc / sinc.sum())
    # g is a polynomial in each cell, and 0 in one more cell at each end.
    pieces = np.array([np.pad(np.convolve(sharp, power), 1) for power in pulse])
    reach = (pieces.shape[1] - 2) / 4

    def g(time: Array) -> Array:
        cell, into = np.divmod(2 * (time + reach), 1)
        powers = pieces[:, np.clip(cell.astype(int) + 1, 0, pieces.shape[1] - 1)]
        return np.asarray(np.polyval(powers, into - 0.5))

    return g, reach


def _weighed(
    x: Array, firsts: Array, length: int, weights: Callable[[slice, Array], Array]
) -> Array:
    """y[m] = sum_k weights(m, k) x[firsts[m] + k], for the k < length that x has."""
    y = np.zeros((*x.shape[:-1], len(firsts)), np.result_type(x, float))
    count = min(length, x.shape[-1])
    at_once = max(2**17 // max(count, 1), 1)
    for m in range(0, len(firsts), at_once):
        some = slice(m, m + at_once)
        n = np.clip(firsts[some, None], 0, x.shape[-1] - count) + np.arange(count)
        y[..., some] = (x[..., n] * weights(some, n - firsts[some, None])).sum(-1)
    return y


def by_design(
    x: Array, times: Sequence[Fraction], rate: float, atten: float = 100
) -> Array:
    """The outputs at those times, along x's last axis."""
    (g, reach), scale = designed_filter(atten), min(rate, 1)
    back = math.ceil(reach / scale)
    firsts = np.array([math.floor(t) for t in times], int) - back
    into = np.array([float(t % 1) for t in times])[:, None] + back
    return _weighed(
        x, firsts, 2 * back + 2, lambda m, k: scale * g(scale * (into[m] - k))
    )


def by_taps(x: Array, times: Sequence[Fraction], taps: Array, flt_size: int) -> Array:
    h = np.asarray(taps, float)
    slopes = np.pad(np.diff(h), (1, 2))
    places = [t * flt_size + len(h) // 2 % flt_size for t in times]
    newest, branch = np.divmod(np.array([math.floor(p) for p in places], int), flt_size)
    into = np.array([float(p % 1) for p in places])[:, None]
    length, padded = -(-len(h) // flt_size), np.pad(h, 1)

    def weights(m: slice, k: Array) -> Array:
        tap = np.clip(branch[m, None] + (length - 1 - k) * flt_size, -1, len(h)) + 1
        return np.asarray(padded[tap] + into[m] * slopes[tap])

    return _weighed(x, newest - length + 1, length, weights)
