"""How SciPy's estimates of spectra cut their input into segments, and window them."""

import functools
import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _pieces, _recording, _windows
from .._arguments import Taps, warn, whole
from .._arrays import Array
from .._deferred import Deferred, part
from .._input import Input

MOST_POINTS = 2**30


class Segments(NamedTuple):
    size: int
    step: int
    nfft: int
    window: Taps | None  # None for a boxcar, which needs no table

    def count_in(self, n_samples: int) -> int:
        return (n_samples - self.size) // self.step + 1

    def window_fields(self) -> dict[str, Any]:
        """Of the core's config, which takes a complex window as pairs of numbers."""
        if self.window is None:
            return {"window_type": "boxcar"}
        if not self.window.is_complex:
            return {"window": self.window}
        pairs = self.window._replace(is_complex=False)
        return {"window": pairs, "n_window": self.size, "window_type": "complex"}


def truncated(name: str, value: Any, most: int, least: int = 1) -> int:
    """SciPy drops the fraction of a length such as 0.75 * nperseg, and so does this."""
    if type(value) is int and least <= value <= most:  # the usual case, for speed
        return value
    if getattr(value, "shape", None) == ():
        value = value.item()
    is_number = isinstance(value, numbers.Real) and abs(float(value)) < 2**63
    return whole(name, int(value) if is_number else value, most, least)


def _made(window: Any, length: int) -> Taps | None:
    if _windows.is_boxcar(window):
        return None
    return Taps.of("window", _windows.values(window, length), MOST_POINTS)


# By type too: GNU Radio's window types equal numbers, and a number is a Kaiser window.
_short, _long = (functools.lru_cache(count, typed=True)(_made) for count in (16, 2))


def named(window: Any, length: int) -> Taps | None:
    try:
        hash(window)
    except TypeError:  # a parameter is a list or an array
        return _made(window, length)
    make = _short if length <= 2**16 else _long if length <= 2**24 else _made
    return make(window, length)


def _given(window: Array, nperseg: int | None, n_samples: int) -> Taps:
    values = Taps.of("window", window, MOST_POINTS)
    if values.length > n_samples or nperseg not in (None, values.length):
        raise ValueError(
            f"window has {values.length} values, and x {n_samples} samples; "
            "use no more than those, and as many as any nperseg given"
        )
    if values.is_complex:  # SciPy multiplies by its conjugate
        return values._replace(data=values.values().conj().tobytes())
    return values


def chosen(
    window: Any, nperseg: Any, noverlap: Any, nfft: Any, n_samples: int
) -> Segments:
    """From SciPy's arguments. A negative noverlap leaves gaps between the segments."""
    if isinstance(nperseg, int | float | np.number) and float(nperseg) < 1:
        raise ValueError(f"Parameter nperseg={nperseg} leaves no samples; use 1 or more")
    size = None if nperseg is None else truncated("nperseg", nperseg, 2**62)
    values = _given(window, size, n_samples) if _windows.is_values(window) else None
    size = values.length if values else size or 256
    if size > n_samples:
        # It starts as SciPy's does, so that a filter for that one hides this too.
        warn(f"nperseg={size} is greater than signal length {n_samples}; using that")
    size = whole("nperseg", min(size, n_samples), MOST_POINTS)
    points = size if nfft is None else truncated("nfft", nfft, MOST_POINTS)
    if points < size:
        raise ValueError(f"nfft is {points}; use nperseg ({size}) or more")
    shared = (
        size // 2
        if noverlap is None
        else truncated("noverlap", noverlap, 2**62, -(2**62))
    )
    if shared >= size:
        raise ValueError(f"noverlap is {shared}; use less than nperseg ({size})")
    return Segments(size, size - shared, points, values or named(window, size))


def cut_out(source: Input, x: Array, segments: Segments, detrend: Any) -> Array:
    """The segments of the last axis, end to end. If there is a function, it is given a
    copy of each in turn, as SciPy gives them from 1.16 on.

    For a large upload they are deferred, and only whole segments may be asked for.
    """
    *others, n_samples = x.shape
    size, step = segments.size, segments.step
    length = segments.count_in(n_samples) * size
    most_bytes = 16 * math.prod(others) * max(length, n_samples)  # whatever the type
    if not (_pieces.is_large(most_bytes) and source.is_uploaded):
        return _copies(source.as_given(x), segments, detrend)

    def make(first: int, end: int, x: Array) -> Array:
        samples = part(first // size * step, (end // size - 1) * step + size, x)
        return _copies(
            source.as_given(samples) if detrend else samples, segments, detrend
        )

    return Deferred(make, (x,), range(length), np.dtype(_arrays.float_dtype(x)))


def _copies(x: Array, segments: Segments, detrend: Any) -> Array:
    *others, n_samples = x.shape
    size, step, count = segments.size, segments.step, segments.count_in(n_samples)
    rows = _arrays.new_floats((*others, count, size), x)
    if detrend:
        for s in range(count):
            rows[..., s, :] = x[..., s * step : s * step + size]
            rows[..., s, :] = _checked(detrend(rows[..., s, :]), (*others, size))
    else:  # they have gaps between them
        step = min(step, n_samples)  # any longer one also gives one segment
        last = (count - 1) * step
        rows[..., :-1, :] = x[..., :last].reshape(*others, count - 1, step)[..., :size]
        rows[..., -1, :] = x[..., last : last + size]
    return rows.reshape(*others, count * size)


def _checked(segment: Array, wanted: tuple[int, ...]) -> Array:
    if (shape := tuple(np.shape(segment))) != wanted:
        raise ValueError(
            f"detrend gave the shape {shape}; use a function that returns its segment's, "
            f"{wanted}"
        )
    return segment


def _made_frequencies(
    source: Input, nfft: int, fs: float, onesided: bool
) -> _arrays.Array:
    """As NumPy's fftfreq, but on the device."""
    freqs = source.counted(nfft // 2 + 1 if onesided else nfft)
    with _arrays.device_of(freqs):
        if not onesided:
            freqs[(nfft + 1) // 2 :] -= nfft
        freqs *= 1.0 / (nfft * (1 / fs))
    return freqs


def frequencies(source: Input, nfft: int, fs: float, onesided: bool) -> Array:
    return axis_of(source, _made_frequencies, nfft, fs, onesided)


@functools.lru_cache(maxsize=32)
def _kept_axis(*_key: object) -> list[Array]:
    return []


def axis_of(
    source: Input, make: Callable[..., Array], size: int, *others: float
) -> Array:
    """make(source, size, *others), which gives the frequencies or the times of a result.
    Making a few takes longer than a short spectrum does, so those are copied."""
    if size > 2**16:
        return make(source, size, *others)
    kept = _kept_axis(source.place, make, size, *others)
    if not kept:
        kept.append(make(source, size, *others))
    return _recording.copied(source.queue, _arrays.copy_of(kept[0]), kept[0])
