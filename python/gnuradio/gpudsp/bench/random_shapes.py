"""Calls of gpudsp.signal at shapes drawn at random, each with its work and its check."""

import math
import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from gpudsp import signal

from . import reference

Sizes = Iterator[tuple[int, ...]]  # for each call

AT_ONCE = 1 << 22  # points of the float64 sums that need the whole input
ROUND_SIZES = [
    2**a * 3**b * 5**c for a in range(1, 20) for b in range(3) for c in range(7)
]


class Call(NamedTuple):
    """Its functions take the input, which is an array of complex floats."""

    name: str
    run: Callable[..., Any]  # it also takes `device`
    # Of a result, against the float64 sum. It is also given the array library.
    error: Callable[[Any, Any, Any], float]
    # For each input sample: the bytes read and written, and a fast method's arithmetic.
    n_bytes: float
    flops: float
    peer: Callable[[Any, Any, Any], Any] | None = None  # also given cupyx.scipy.signal


def _on_host(array: Any) -> Any:
    return array.get() if hasattr(array, "get") else array


def _taps(count: int) -> Any:
    return np.random.default_rng(count).standard_normal(count).astype("f4")


def _fft_flops(size: int) -> float:
    """For each point. A large prime factor costs two transforms of twice the size."""
    is_smooth = pow(2 * 3 * 5 * 7 * 11 * 13, 64, size) == 0
    return 5 * math.log2(size) if is_smooth else 20 * math.log2(2 * size)


def _channelize(channels: int, each: int, decimation: int) -> Call:
    taps = _taps(channels * each)

    def error(_arrays: Any, x: Any, y: Any) -> float:
        frames = range(max(len(y) - max(64 // channels, 1), 0), len(y))
        first = max(frames[0] * decimation - len(taps), 0)
        wanted = reference.channelize(
            _on_host(x[first:]), taps, channels, decimation, frames, first
        )
        return reference.relative_error(_on_host(y[frames[0] :]), wanted)

    ratio = channels / decimation
    return Call(
        f"{channels} channels of {each} taps by {decimation}",
        lambda x, **where: signal.channelize_poly(x, taps, channels, decimation, **where),
        error,
        8 * (1 + ratio),
        ratio * (4 * each + _fft_flops(channels)),
    )


def _resampling_error(
    taps: Any, up: int, down: int, start: int, _arrays: Any, x: Any, y: Any
) -> float:
    """Of the last outputs that lie within the input."""
    end = len(x) * up // down
    times = [m * down + start for m in range(max(end - 64, 0), end)]
    first = max((times[0] - len(taps)) // up, 0)
    wanted = reference.resample(_on_host(x[first:]), taps, up, times, first)
    return reference.relative_error(_on_host(y[end - len(times) : end]), wanted)


def _upfirdn(up: int, down: int, count: int) -> Call:
    taps = _taps(count)

    def peer(arrays: Any, functions: Any, x: Any) -> Any:
        return functions.oaconvolve(x, arrays.asarray(taps))

    return Call(
        f"{up}/{down} with {count} taps",
        lambda x, **where: signal.upfirdn(taps, x, up, down, **where),
        partial(_resampling_error, taps, up, down, 0),
        8 * (1 + up / down),
        0,
        peer if up == down else None,
    )


def _resample_poly(up: int, down: int) -> Call:
    half = 10 * max(up, down)
    taps = np.sinc(np.arange(-half, half + 1) / max(up, down))
    taps *= np.kaiser(2 * half + 1, 5.0)
    return Call(
        f"resample_poly {up}/{down}",
        lambda x, **where: signal.resample_poly(x, up, down, **where),
        partial(_resampling_error, taps * up / taps.sum(), up, down, half),
        8 * (1 + up / down),
        0,
    )


def _welch(size: int, overlap: int) -> Call:
    options: dict[str, Any] = {"noverlap": overlap, "return_onesided": False}
    hop = size - overlap

    def error(arrays: Any, x: Any, result: Any) -> float:
        window = arrays.hanning(size + 1)[:-1]
        starts = arrays.arange(0, len(x) - size + 1, hop)[:, None]
        total, step = arrays.zeros(size), max(AT_ONCE // size, 1)
        for first in range(0, len(starts), step):
            rows = x[starts[first : first + step] + arrays.arange(size)].astype(complex)
            rows -= rows.mean(1, keepdims=True)
            total += (abs(arrays.fft.fft(rows * window)) ** 2).sum(0)
        wanted = total / len(starts) / (window**2).sum()
        return reference.relative_error(_on_host(result[1]), _on_host(wanted))

    return Call(
        f"{size} points" + " with no overlap" * (not overlap),
        lambda x, **where: signal.welch(x, nperseg=size, **options, **where),
        error,
        8,
        size / hop * (_fft_flops(size) + 6),
        lambda _, functions, x: functions.welch(x, nperseg=size, **options),
    )


def _fx(inputs: int, channels: int) -> Call:
    each = 4

    def rows_of(x: Any, multiple: int = 1) -> Any:
        length = len(x) // inputs
        return x[: inputs * length].reshape(inputs, -1)[:, : length - length % multiple]

    def error(arrays: Any, x: Any, result: Any) -> float:
        taps = arrays.asarray(reference.effex_taps(channels, each)[::-1].copy())
        rows = rows_of(x, channels).reshape(inputs, -1, channels)
        frames, step = rows.shape[1] - each + 1, max(AT_ONCE // inputs // channels, 1)
        total = arrays.zeros((channels, inputs, inputs), complex)
        for first in range(0, frames, step):
            end = min(first + step, frames)
            folded = sum(
                rows[:, first + i : end + i] * branch
                for i, branch in enumerate(taps.reshape(each, -1))
            )
            bins = arrays.fft.fft(folded).transpose(2, 0, 1)
            total += bins @ bins.conj().transpose(0, 2, 1)
        wanted = _on_host(total / frames).transpose(1, 2, 0)[np.triu_indices(inputs)]
        return reference.relative_error(_on_host(result), wanted)

    return Call(
        f"{inputs} inputs of {channels} channels",
        lambda x, **where: signal.fx_correlate(
            x[: len(x) // inputs * inputs].reshape(inputs, -1), channels, **where
        ),
        error,
        8,
        4 * each + _fft_flops(channels) + 4 * (inputs + 1),
    )


class Draw(random.Random):
    def spread(self, low: float, high: float, count: int) -> list[float]:
        """One value from each of `count` equal steps of a logarithmic range."""
        steps = ((i + self.random()) / count for i in range(count))
        return [low * (high / low) ** step for step in steps]

    def sizes(self, low: int, high: int, count: int) -> list[int]:
        """Of every five: two powers of two, two round numbers, and one of any kind."""

        def snap(kind: int, size: float) -> int:
            if kind in (0, 2):
                return 1 << round(math.log2(size))
            nearest = min(ROUND_SIZES, key=lambda each: abs(each - size))
            return nearest if kind < 4 else round(size)

        first = self.randrange(5)
        spread = enumerate(self.spread(low, high, count))
        return [snap((first + i) % 5, size) for i, size in spread]


def channelize(draw: Draw, n: int) -> Sizes:
    for channels in draw.sizes(4, n >> 8, 25):
        each = draw.choice([4, 8, 12, 20, 32])
        oversampling = draw.choice([1, 1, 2, 4 / 3, 32 / 27])
        yield channels, each, round(channels / oversampling)


def resample(draw: Draw, _n: int) -> Sizes:
    for count in draw.spread(100, 100_000, 5):
        yield 1, 1, round(count)
    for down in draw.spread(2, 2000, 6):
        yield 1, round(down), round(down * draw.uniform(30, 400))
    for up in (2, draw.randint(3, 8)):
        yield up, 1, round(up * draw.uniform(30, 1000))
    for down in map(round, draw.spread(3, 10_000, 7)):
        ups = range(max(2, down // 50), 2 * down)
        up = draw.choice([each for each in ups if math.gcd(each, down) == 1])
        yield up, down, 33 * max(up, down)


def welch(draw: Draw, n: int) -> Sizes:
    return ((size, size // 2) for size in draw.sizes(64, n >> 3, 20))


def fx(draw: Draw, n: int) -> Sizes:
    counts = [round(count) for count in draw.spread(2, 64, 12)]
    draw.shuffle(counts)
    return zip(counts, draw.sizes(64, n >> 12, 12), strict=True)


def usual() -> Iterator[Call]:
    """The same everyday calls for any seed."""
    yield _channelize(64, 8, 64)
    yield _resample_poly(4, 5)
    yield _resample_poly(1, 16)
    yield _welch(1024, 0)._replace(peer=None)
    yield _fx(2, 1024)


_DRAWN: dict[str, tuple[Callable[[Draw, int], Sizes], Callable[..., Call]]] = {
    "channelize": (channelize, _channelize),
    "resample": (resample, _upfirdn),
    "welch": (welch, _welch),
    "fx": (fx, _fx),
}
GROUPS = [*_DRAWN, "short", "numpy"]


def sizes(group: str, seed: int, n: int) -> Sizes:
    """For an input of n samples."""
    return _DRAWN[group][0](Draw(f"{group} {seed}"), n)


def calls(group: str, seed: int, n: int) -> Iterator[Call]:
    if group not in _DRAWN:
        return usual()
    return starmap(_DRAWN[group][1], sizes(group, seed, n))
