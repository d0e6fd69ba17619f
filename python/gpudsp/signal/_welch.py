"""SciPy's welch, csd and coherence."""

import functools
import math
import warnings
from typing import Any

import numpy as np

from .. import _arrays, _core, _windows
from .._arguments import Taps, check_streams, checked_axis, whole
from . import _kept

_MOST_POINTS = 2**24
_ENDLESS = 2**40  # averages; flush gives the result, so one plan serves every length
Spectrum = tuple[_arrays.Array, _arrays.Array]


# By type too: GNU Radio's window types equal numbers, and a number is a Kaiser window.
@functools.lru_cache(maxsize=16, typed=True)
def _named_window(window: Any, nperseg: int) -> Taps:
    return Taps.of("window", _windows.values(window, nperseg), _MOST_POINTS)


def _window_for(window: Any, nperseg: int | None, n_samples: int) -> Taps:
    if _windows.is_values(window):
        values = Taps.of("window", window, _MOST_POINTS)
        if values.is_complex:
            raise NotImplementedError("window is complex; use real values")
        if values.length > n_samples or nperseg not in (None, values.length):
            raise ValueError(
                f"window has {values.length} values, and x {n_samples} samples; "
                "use no more than those, and as many as any nperseg given"
            )
        return values
    nperseg = 256 if nperseg is None else whole("nperseg", nperseg, 2**62)
    if nperseg > n_samples:
        warnings.warn(
            f"nperseg is {nperseg}, but x has only {n_samples} samples; using those",
            stacklevel=4,
        )
    return _named_window(window, whole("nperseg", min(nperseg, n_samples), _MOST_POINTS))


def _check_options(fs: float, detrend: Any, scaling: str, average: str) -> None:
    if not 0 < fs < math.inf:
        raise ValueError(f"fs is {fs!r}; use a positive rate")
    if detrend and detrend not in ("constant", "c"):
        is_lacking = callable(detrend) or detrend in ("linear", "l")
        raise (NotImplementedError if is_lacking else ValueError)(
            f"detrend is {detrend!r}; use 'constant' or False"
        )
    if scaling not in ("density", "spectrum"):
        raise ValueError(f"scaling is {scaling!r}; use 'density' or 'spectrum'")
    if average != "mean":
        kind = NotImplementedError if average == "median" else ValueError
        raise kind(f"average is {average!r}; use 'mean'")


def _estimate(
    source: _arrays.Input,
    result: str,
    fs: float,
    window: Any,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: Any,
    axis: int,
    onesided: bool = True,
    scaling: str = "density",
    average: str = "mean",
) -> Spectrum:
    _check_options(fs, detrend, scaling, average)
    axis = checked_axis(axis, source)
    others, n_in = source.shape[:axis] + source.shape[axis + 1 :], source.shape[axis]
    kinds = {"is_complex": result == "cross", "is_double": source.is_double}
    if 0 in source.shape:  # as SciPy, which gives two empty arrays
        empty = source.apply(lambda *_: None, source.shape, **kinds)
        return source.like(np.empty(source.shape)), empty

    values = _window_for(window, nperseg, n_in)
    size = values.length
    shared = size // 2 if noverlap is None else whole("noverlap", noverlap, 2**32 - 1, 0)
    points = size if nfft is None else whole("nfft", nfft, _MOST_POINTS)
    check_streams(math.prod(others), 2**24, points)
    onesided = onesided and not source.is_complex
    freqs = (np.fft.rfftfreq if onesided else np.fft.fftfreq)(points, 1 / fs)
    # Along the first axis the streams are interleaved, and need no copy.
    if axis > 0:
        source.move_axis_last(axis)

    def run(queue: _core.Queue, *addresses: int) -> None:
        welch = _kept.stream(
            "welch",
            queue,
            nperseg=size,
            averages=_ENDLESS,
            window=values,
            noverlap=shared,
            nfft=points,
            scaling=scaling,
            result=result,
            detrend=bool(detrend),
            two_sided=not onesided,
            input_type=source.input_type,
            batch=math.prod(others),
            layout="interleaved" if axis == 0 else "sequential",
        )
        welch.set_samp_rate(float(fs))
        welch.process(addresses[:-1], n_in, 0, 0)
        welch.flush(addresses[-1], 1)

    spectra = source.apply(run, (*others, len(freqs)), **kinds)
    return source.like(freqs), _arrays.move_axis(spectra, -1, axis)


def welch(
    x: _arrays.Array,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
    *,
    device: str = "auto",
) -> Spectrum:
    """The frequencies and the power spectrum of x, as scipy.signal.welch gives them.

    Args:
        x: real or complex. A complex spectrum always has two sides.
        fs: the sample rate.
        window: as for scipy.signal.get_window, or an array of values.
        nperseg: samples in a segment. None is 256, or the window's length.
        noverlap: samples that segments share. None is half of nperseg.
        nfft: the FFT's length. None is nperseg.
        detrend: "constant" removes each segment's mean, and False does not.
        scaling: "density" or "spectrum".
        average: only "mean".
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.
    """
    segments = (fs, window, nperseg, noverlap, nfft, detrend, axis)
    source = _arrays.Input(x, device)
    return _estimate(source, "power", *segments, return_onesided, scaling, average)


def csd(
    x: _arrays.Array,
    y: _arrays.Array,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
    *,
    device: str = "auto",
) -> Spectrum:
    """The frequencies and the mean of conj(X) Y, as scipy.signal.csd gives them.

    x and y are broadcast together, and the shorter is padded with zeros. The other
    arguments are welch's.
    """
    segments = (fs, window, nperseg, noverlap, nfft, detrend, axis)
    source = _arrays.Pair(x, y, axis, device)
    return _estimate(source, "cross", *segments, return_onesided, scaling, average)


def coherence(
    x: _arrays.Array,
    y: _arrays.Array,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    axis: int = -1,
    *,
    device: str = "auto",
) -> Spectrum:
    """The frequencies and |Pxy|^2 / (Pxx Pyy), as scipy.signal.coherence gives them.

    x and y have one length. The other arguments are welch's.
    """
    segments = (fs, window, nperseg, noverlap, nfft, detrend, axis)
    source = _arrays.Pair(x, y, axis, device, pads=False)
    return _estimate(source, "coherence", *segments)
