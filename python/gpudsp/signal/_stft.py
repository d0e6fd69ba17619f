"""SciPy's stft, istft and spectrogram.

Some messages hold the words of SciPy's, so that a program that matches those still can.
"""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _arrays, _gradients, _recording, _windows
from .._arguments import Taps, check_streams, checked_axis, warn
from .._arrays import Array
from .._deferred import Deferred
from .._input import Input
from .._repeats import replayed
from . import _segments, _short_time
from ._segments import truncated
from ._short_time import MOST_POINTS, Framing

_BOUNDARIES = ("even", "odd", "constant", "zeros", None)
_DETRENDS = {"constant": "constant", "c": "constant", "linear": "linear", "l": "linear"}
_MODES = ("psd", "complex", "magnitude", "angle", "phase")
Spectra = tuple[Array, Array, Array]


def _checked_rate(fs: Any) -> float:
    if not 0 < fs < math.inf:
        raise ValueError(f"fs is {fs!r}; use a positive rate")
    return float(fs)


def _core_scaling(scaling: str) -> str:
    if scaling not in ("spectrum", "psd"):
        raise ValueError(
            f"Parameter {scaling=} not in ['spectrum', 'psd']! Use one of those"
        )
    return "density" if scaling == "psd" else scaling


def _checked_nperseg(nperseg: Any) -> int:
    if nperseg < 1:
        raise ValueError(f"nperseg is {nperseg}; nperseg must be a positive integer")
    return truncated("nperseg", nperseg, 2**62)


def _checked_nfft(nfft: Any, size: int) -> int:
    if nfft < size:
        raise ValueError(
            f"nfft is {nfft}; nfft must be greater than or equal to nperseg, {size}"
        )
    return truncated("nfft", nfft, MOST_POINTS)


def _hop_of(noverlap: Any, size: int) -> int:
    """A negative noverlap leaves gaps between the segments."""
    shared = truncated("noverlap", noverlap, 2**62, -MOST_POINTS)
    if shared >= size:
        raise ValueError(
            f"noverlap is {shared}; noverlap must be less than nperseg, which is {size}"
        )
    return size - shared


def _given_window(window: Array) -> Taps:
    if len(shape := np.shape(window)) != 1:
        raise ValueError(f"window has the shape {tuple(shape)}; window must be 1-D")
    return Taps.of("window", window, MOST_POINTS)


def _named_window(window: Any, size: int, streams: int) -> Taps:
    size = truncated("nperseg", size, MOST_POINTS)
    check_streams(streams, 2**24, size)  # before a long window is made
    return _segments.named(window, size) or Taps(np.ones(size, np.float32).tobytes())


def _window_for(window: Any, nperseg: Any, n_samples: int, streams: int) -> Taps:
    size = None if nperseg is None else _checked_nperseg(nperseg)
    if _windows.is_values(window):
        values = _given_window(window)
        if values.length > n_samples:
            raise ValueError(
                f"window is longer than input signal: it has {values.length} values; use "
                f"at most {n_samples}"
            )
        if size not in (None, values.length):
            raise ValueError(
                "the value specified for nperseg is different from length of window: it "
                f"is {size}; use {values.length}, or None"
            )
        return values
    if (size := size or 256) > n_samples:
        warn(
            f"nperseg = {size} is greater than input length  = {n_samples}, using "
            f"nperseg = {n_samples}",
        )
    return _named_window(window, min(size, n_samples), streams)


def _core_detrend(detrend: Any) -> str:
    if callable(detrend) or not detrend:
        return "none"
    if not isinstance(detrend, str) or detrend not in _DETRENDS:
        raise ValueError(
            f"detrend is {detrend!r}; use 'constant', 'linear', False or a function"
        )
    return _DETRENDS[detrend]


def _extended(x: Array, boundary: str | None, margin: int, length: int) -> Array:
    """With `margin` samples more at each end, and then cut or padded to `length`."""
    n = x.shape[-1]
    y = _arrays.new_floats((*x.shape[:-1], max(length, n + 2 * margin)), x)
    end = margin + n
    y[..., :margin], y[..., margin:end], y[..., end:] = 0, x, 0
    if boundary not in ("zeros", None) and margin:
        inward = np.arange(1, margin + 1) * (boundary != "constant")
        before, after = y[..., margin + inward[::-1]], y[..., end - 1 - inward]
        if boundary == "odd":
            before = 2 * y[..., margin : margin + 1] - before
            after = 2 * y[..., end - 1 : end] - after
        y[..., :margin], y[..., end : end + margin] = before, after
    return y[..., :length]


def _extended_by_parts(x: Array, boundary: str | None, margin: int, length: int) -> Array:
    """The same, deferred."""
    n = x.shape[-1]

    def make(first: int, end: int, x: Array) -> Array:
        if first >= 0 and end <= n:
            return x[..., first:end]
        # An end is extended from the margin + 1 samples that are nearest to it.
        low = max(min(first, n - margin - 1), 0)
        y = _extended(
            x[..., low : max(end, margin + 1)], boundary, margin, margin + end - low
        )
        return y[..., margin + first - low :]

    span = range(-margin, length - margin)
    return Deferred(make, (x,), span, np.dtype(_arrays.float_dtype(x)))


def _detrended(
    x: Array, framing: Framing, detrend: Callable[[Array], Array], axis: int
) -> Array:
    """The segments end to end. The function gets a copy of them all, with their samples
    along `axis`."""
    *others, n_samples = x.shape
    shape = (*others, framing.frames_in(n_samples), framing.size)
    segments = _arrays.new_floats(shape, x)
    if hasattr(x, "unfold"):  # PyTorch's
        segments[...] = x.unfold(-1, framing.size, framing.hop)
    else:
        tricks = sys.modules[type(x).__module__.partition(".")[0]].lib.stride_tricks
        strides = (*x.strides[:-1], framing.hop * x.strides[-1], x.strides[-1])
        segments[...] = tricks.as_strided(x, shape, strides)
    given = _arrays.move_axis(segments, -1, axis)
    if (got := tuple(np.shape(result := detrend(given)))) != tuple(given.shape):
        raise ValueError(
            f"detrend gave the shape {got}; use a function that returns its argument's, "
            f"{tuple(given.shape)}"
        )
    segments = _arrays.new_floats(shape, x)
    _arrays.move_axis(segments, -1, axis)[...] = result
    return segments.reshape(*others, -1)


def _times(source: Input, count: int, hop: int, start: float, fs: float) -> Array:
    """Many are made on the device, and few are quicker uploaded."""
    is_few = count <= 2**14
    times = np.arange(float(count)) if is_few else source.counted(count)
    with _arrays.device_of(times):
        if hop != 1:
            times *= hop
        if start:
            times += start
        if fs != 1:
            times /= fs
    return source.like(times) if is_few else times


def _transformed(
    x: Array,
    source: Input,
    framing: Framing,
    axis: int,
    detrend: Any,
    mode: str,
    boundary: str | None,
    padded: bool,
    device: str,
) -> Array:
    """[..., frames, bins]. The core pads with zeros, and anything else is done here."""
    time_axis, trend = checked_axis(axis, source), _core_detrend(detrend)
    has_gradient = _arrays.needs_gradient(x)
    if boundary in ("zeros", None) and not callable(detrend) and not has_gradient:
        is_interleaved = time_axis == 0 and len(source.shape) > 1  # that needs no copy
        if not is_interleaved:
            source.move_axis_last(time_axis)
        return _short_time.transform(
            source,
            framing,
            is_interleaved=is_interleaved,
            mode=mode,
            detrend=trend,
            boundary=bool(boundary),
            padded=padded,
        )

    margin = framing.size // 2 if boundary else 0
    length = source.shape[time_axis] + 2 * margin
    count = framing.frames_in(length + padded * framing.padding_after(length))
    cut = framing._replace(hop=framing.size) if callable(detrend) else framing
    is_deferred = source.is_large and not callable(detrend) and not has_gradient
    extend = _extended_by_parts if is_deferred else _extended

    def prepared(whole: Array) -> Array:
        last = _arrays.move_axis(whole, time_axis, -1)
        y = extend(last, boundary, margin, framing.samples_in(count))
        if callable(detrend):
            return _detrended(source.as_given(y), framing, detrend, axis)
        return y

    if not has_gradient:
        source.change(prepared)
        return _short_time.transform(source, cut, mode=mode, detrend=trend)
    return _gradients.linear(
        lambda y: _short_time.transform(Input(y, device), cut, detrend=trend),
        lambda frames: _short_time.transform_adjoint(frames, cut, trend, device),
        prepared(x),
    )


def _spectra(
    x: Array,
    fs: float,
    window: Any,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: Any,
    onesided: bool,
    axis: int,
    *,
    scaling: str,
    device: str,
    mode: str = "complex",
    boundary: str | None = None,
    padded: bool = False,
    usual_share: int = 2,
) -> Spectra:
    """With no noverlap, segments share 1 / usual_share of their samples."""
    passes_gradient = mode == "complex" and _arrays.needs_gradient(x)
    source = Input(x.detach() if passes_gradient else x, device)
    if 0 in source.shape:  # as SciPy, which gives three empty arrays
        freqs, times, nothing = (source.like(np.empty(source.shape)) for _ in range(3))
        return freqs, times, nothing
    time_axis, fs = checked_axis(axis, source), _checked_rate(fs)
    n_samples = source.shape[time_axis]
    values = _window_for(window, nperseg, n_samples, math.prod(source.shape) // n_samples)
    size = values.length
    points = size if nfft is None else _checked_nfft(nfft, size)
    hop = _hop_of(size // usual_share if noverlap is None else noverlap, size)
    if values.is_complex:
        _arrays.refuse_gradient("x", x)
    two_sided = not onesided or source.is_complex or values.is_complex
    if onesided and two_sided:
        warn(
            f"{'Input data' if source.is_complex else 'The window'} is complex, "
            "switching to return_onesided=False",
        )
    framing = Framing(values, hop, points, two_sided, scaling, fs)
    freqs = _segments.frequencies(source, points, fs, not two_sided)
    frames = _transformed(
        x, source, framing, axis, detrend, mode, boundary, bool(padded), device
    )
    start = 0 if boundary else size / 2
    times = _segments.axis_of(source, _times, frames.shape[-2], hop, start, fs)
    return freqs, times, _arrays.move_axis(frames, -1, time_axis)


@replayed("x")
def stft(
    x: Array,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = False,
    return_onesided: bool = True,
    boundary: str | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: str = "spectrum",
    *,
    device: str = "auto",
) -> Spectra:
    """The frequencies, times and short-time transform of x, as scipy.signal.stft's.

    Args:
        x: real or complex. A complex transform always has two sides.
        fs: the sample rate.
        window: as for scipy.signal.get_window, or an array of values.
        nperseg: samples in a segment. None is 256, or the window's length.
        noverlap: samples that segments share. None is half of nperseg.
        nfft: the FFT's length. None is nperseg.
        detrend: "constant" removes each segment's mean, "linear" its least-squares line,
            and False nothing. A function is given all the segments at once.
        boundary: how x goes on for half a segment beyond each end: "zeros", "even",
            "odd", "constant", or None for not at all.
        padded: whether zeros complete the last segment.
        scaling: "spectrum" or "psd", for what the squared magnitudes are.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        The transform has the frequencies along `axis`, and the times last.
    """
    if boundary not in _BOUNDARIES:
        raise ValueError(
            f"boundary is {boundary!r}; use 'zeros', 'even', 'odd', 'constant' or None"
        )
    return _spectra(
        *(x, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, axis),
        scaling=_core_scaling(scaling),
        device=device,
        boundary=boundary,
        padded=padded,
    )


@replayed("x")
def spectrogram(
    x: Array,
    fs: float = 1.0,
    window: Any = ("tukey", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    mode: str = "psd",
    *,
    device: str = "auto",
) -> Spectra:
    """The frequencies, times and spectra of x's segments, as scipy.signal.spectrogram's.

    Args:
        noverlap: None is an eighth of nperseg.
        scaling: "density" or "spectrum".
        mode: "psd", "complex", "magnitude", "angle", or "phase", which is the angle
            unwrapped along frequency.

    The other arguments, and the result's axes, are stft's.
    """
    if mode not in _MODES:
        raise ValueError(f"mode is {mode!r}; use one of {', '.join(_MODES)}")
    if scaling not in ("density", "spectrum"):
        raise ValueError(f"scaling is {scaling!r}; use 'density' or 'spectrum'")
    return _spectra(
        *(x, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, axis),
        scaling=scaling,
        device=device,
        mode=mode,
        usual_share=8,
    )


def _axes_of(shape: tuple[int, ...], time_axis: int, freq_axis: int) -> tuple[int, int]:
    if (ndim := len(shape)) < 2:
        raise ValueError(f"Zxx has the shape {shape}. Input stft must be at least 2d!")
    for name, axis in (("time_axis", time_axis), ("freq_axis", freq_axis)):
        if not -ndim <= operator.index(axis) < ndim:
            raise ValueError(f"{name} is {axis}; Zxx has the axes 0 to {ndim - 1}")
    if time_axis % ndim == freq_axis % ndim:
        raise ValueError(
            f"time_axis is {time_axis}, and freq_axis {freq_axis}. Must specify "
            "differing time and frequency axes!"
        )
    if 0 in (shape[time_axis], shape[freq_axis]):
        raise ValueError(
            f"Zxx has the shape {shape}; use 1 or more times and frequencies"
        )
    return time_axis % ndim, freq_axis % ndim


def _window_to_invert(window: Any, size: int, streams: int, onesided: bool) -> Taps:
    if not _windows.is_values(window):
        return _named_window(window, size, streams)
    values = _given_window(window)
    if values.length != size:
        raise ValueError(
            f"window has {values.length} values; window must have length of {size}, or "
            "else give its own as nperseg"
        )
    if values.is_complex and onesided:  # the cast warns, as SciPy's does
        _recording.forbid()
        return Taps.of("window", values.values().astype(float), MOST_POINTS)
    return values


@replayed("Zxx")
def istft(
    Zxx: Array,
    fs: float = 1.0,
    window: Any = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: str = "spectrum",
    *,
    device: str = "auto",
) -> tuple[Array, Array]:
    """The times and the signal whose stft is nearest to Zxx, as scipy.signal.istft's.

    It warns if some sample lies under no window, and so cannot be recovered.

    Args:
        nperseg, nfft: None is the even length that gives Zxx's bins.
        input_onesided: whether Zxx is one side of a real signal's transform.
        boundary: whether stft was given one, which is then cut off.
        time_axis, freq_axis: of Zxx. The signal has all but the second.

    The other arguments are those that stft was given.
    """
    has_gradient = _arrays.needs_gradient(Zxx)
    source = Input(Zxx.detach() if has_gradient else Zxx, device, "Zxx")
    time_axis, freq_axis = _axes_of(source.shape, time_axis, freq_axis)
    n_frames, bins = source.shape[time_axis], source.shape[freq_axis]
    usual = 2 * (bins - 1) if input_onesided else bins
    size = _checked_nperseg(usual if nperseg is None else nperseg)
    if nfft is None:
        nfft = size if input_onesided and size == usual + 1 else usual
    points = _checked_nfft(nfft, size)
    hop = _hop_of(size // 2 if noverlap is None else noverlap, size)
    streams = math.prod(source.shape) // (n_frames * bins)
    values = _window_to_invert(window, size, streams, input_onesided)
    fs = _checked_rate(fs)
    framing = Framing(values, hop, points, not input_onesided, _core_scaling(scaling), fs)

    def prepared(whole: Array) -> Array:
        frames = _arrays.move_axis(whole, time_axis, -1)
        frames = _arrays.move_axis(frames, freq_axis - (freq_axis > time_axis), -1)
        if bins == framing.bins:
            return frames
        extend = _extended_by_parts if source.is_large and not has_gradient else _extended
        return extend(frames, None, 0, framing.bins)

    if values.is_complex:
        _arrays.refuse_gradient("Zxx", Zxx)
        source.change(prepared)
        y = _short_time.invert_with_complex_window(source, framing)
    elif has_gradient:
        y = _gradients.linear(
            lambda z: _short_time.invert(Input(z, device), framing),
            lambda samples: _short_time.inverse_adjoint(samples, framing, device),
            prepared(Zxx),
        )
    else:
        source.change(prepared)
        y = _short_time.invert(source, framing)
    margin = size // 2 if boundary else 0
    if not _short_time.covers_all(framing, n_frames, margin):
        warn(
            "NOLA condition failed, STFT may not be invertible: some samples lie under "
            f"no window; use more overlap{'' if boundary else ', or a boundary'}",
        )
    y = y[..., margin : y.shape[-1] - margin]
    y = _arrays.move_axis(y, -1, time_axis - (freq_axis < time_axis))
    # SciPy counts along the first axis.
    return _segments.axis_of(source, _times, y.shape[0], 1, 0, fs), y
