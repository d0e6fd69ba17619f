"""SciPy's welch, csd, coherence and periodogram."""

import math
from typing import Any

import numpy as np

from .. import _arrays, _c, _core, _pieces, _windows
from .._arguments import check_streams, checked_axis
from .._deferred import made
from .._input import Input, Pair
from .._pieces import Cuts
from .._repeats import replayed
from . import _kept, _segments

_ENDLESS = 2**40  # averages, so that one plan serves every length
_DETRENDS = {"constant": 1, "c": 1, "linear": 2, "l": 2}
Spectrum = tuple[_arrays.Array, _arrays.Array]


def _check_options(fs: float, detrend: Any, scaling: str, average: str) -> None:
    if not 0 < fs < math.inf:
        raise ValueError(f"fs is {fs!r}; use a positive rate")
    if not callable(detrend) and detrend and detrend not in tuple(_DETRENDS):
        raise ValueError(
            f"detrend is {detrend!r}; use 'constant', 'linear', False or a function"
        )
    if scaling not in ("density", "spectrum"):
        raise ValueError(f"scaling is {scaling!r}; use 'density' or 'spectrum'")
    if average not in ("mean", "median"):
        raise ValueError(f"average is {average!r}; use 'mean' or 'median'")


def _median_room(count: int, values_each: int) -> int:
    """Segments to plan for. Lengths within an eighth of each other share a plan."""
    most = min(2**32 // values_each, 2**30)
    if count > most:
        raise ValueError(
            f"x holds {count} segments, and a median keeps {values_each} values of each; "
            f"use at most {most}, by less overlap or fewer streams in a call"
        )
    grain = 1 << max(count.bit_length() - 4, 0)
    return min(-(-count // grain) * grain, most)


def _plans_kept(values: int) -> int:
    """Large plans hold much of the device's memory."""
    return 16 if values <= 2**22 else 2 if values <= 2**26 else 0


def _estimate(
    source: Input,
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
    shorter = source.shorter if isinstance(source, Pair) else None
    if 0 in source.shape or shorter == 0:  # as SciPy, which gives two empty arrays
        shape = list(source.shape)
        if shorter is not None:
            shape[axis] = shorter
        return source.like(np.empty(shape)), source.like(np.empty(shape))
    axis = checked_axis(axis, source)
    others = source.shape[:axis] + source.shape[axis + 1 :]
    segments = _segments.chosen(window, nperseg, noverlap, nfft, source.shape[axis])
    _check_options(fs, detrend, scaling, average)
    streams, count = math.prod(others), segments.count_in(source.shape[axis])
    check_streams(streams, 2**24, segments.nfft)
    onesided = onesided and not source.is_complex
    has_complex_window = bool(segments.window and segments.window.is_complex)
    if onesided and has_complex_window:
        raise ValueError(
            "window is complex, so the spectrum has two sides; use complex samples, or "
            "return_onesided=False"
        )
    mode = average if count > 2 else "mean"  # the median of two is their mean
    averages, values_each = 1 if count == 1 else _ENDLESS, segments.nfft
    if mode == "median":
        averages = _median_room(count, streams * values_each)
        values_each *= averages

    # Along the first axis the streams are interleaved, and need no copy.
    is_cut_out = callable(detrend) or segments.step > segments.size
    is_interleaved = axis == 0 and not is_cut_out
    if not is_interleaved:
        source.move_axis_last(axis)
    if is_cut_out:
        function = detrend if callable(detrend) else None
        source.change(lambda x: _segments.cut_out(source, x, segments, function))
    # A function may mix the rows, so it gets them all. Where the card should not have all
    # at once, it has to do its work beforehand.
    keeps_rows = callable(detrend) and streams > 1
    if keeps_rows and (mode == "median" or _pieces.is_large(8 * streams * segments.nfft)):
        source.change(made)
        keeps_rows = False
    input_type = source.input_type
    if has_complex_window:
        input_type = _arrays.working_type(True, source.is_double)
        source.read_as = _arrays.DTYPES[input_type]
    freqs = _segments.frequencies(source, segments.nfft, float(fs), onesided)

    def as_left(batch: int, keeps_no_history: bool) -> _core.Stream:
        return _kept.as_left(
            "welch",
            source.queue,
            _plans_kept(batch * values_each),
            keeps_no_history=keeps_no_history,
            nperseg=segments.size,
            noverlap=0 if is_cut_out else segments.size - segments.step,
            nfft=segments.nfft,
            averages=averages,
            mode=mode,
            scaling=scaling,
            result=result,
            detrend=_DETRENDS[detrend] if detrend and not callable(detrend) else 0,
            two_sided=not onesided,
            input_type=input_type,
            batch=batch,
            layout="interleaved" if is_interleaved else "sequential",
            **segments.window_fields(),
        )

    def start(batch: int) -> _core.Stream:
        welch = as_left(batch, False)
        welch.reset()
        welch.set_samp_rate(float(fs))
        return welch

    time = 0 if is_interleaved else len(others)

    def run(_queue: _core.Queue, *addresses: int, batch: int = streams) -> None:
        x, y, out = addresses[0], addresses[-2], addresses[-1]
        welch, n_in = as_left(batch, True), source.shape[time]
        _c.function("welch_estimate")(welch, x, y, n_in, float(fs), out)

    rows = range(is_interleaved, is_interleaved + len(others))
    grain = segments.size if is_cut_out else 1
    cuts = Cuts(time, rows, start, segments.size, grain, adds_up=True)
    if keeps_rows:
        cuts = cuts._replace(rows=range(0), start=lambda _: start(streams))
    spectra = source.apply(
        run,
        (*others, len(freqs)),
        is_complex=result == "cross",
        is_double=source.is_double,
        cuts=cuts,
    )
    return freqs, _arrays.move_axis(spectra, -1, axis)


@replayed("x")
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
        detrend: "constant" removes each segment's mean, "linear" its least-squares line,
            and False nothing. A function is given each segment, with time last.
        scaling: "density" or "spectrum".
        average: "mean", or "median", which ignores rare bursts.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.
    """
    segments = (fs, window, nperseg, noverlap, nfft, detrend, axis)
    source = Input(x, device)
    return _estimate(source, "power", *segments, return_onesided, scaling, average)


@replayed("x", "y")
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
    if y is x:  # SciPy's result is then real
        source = Input(x, device)
        return _estimate(source, "power", *segments, return_onesided, scaling, average)
    source = Pair(x, y, axis, device)
    return _estimate(source, "cross", *segments, return_onesided, scaling, average)


@replayed("x", "y")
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

    x and y are broadcast together. The other arguments are welch's.
    """
    segments = (fs, window, nperseg, noverlap, nfft, detrend, axis)
    source = Pair(x, y, axis, device)
    if not source.shorter or 0 in source.shape:
        return _estimate(source, "coherence", *segments)

    # SciPy pads the shorter input for the cross spectrum, but not for its own power.
    onesided = not source.is_complex
    freqs, cross = _estimate(source, "cross", *segments)
    last = _arrays.move_axis(cross, axis, -1)
    with _arrays.device_of(cross):
        shares = [abs(last), abs(last)]
        for share, each in zip(shares, (x, y), strict=True):
            alone = Input(each, device)
            power = _estimate(alone, "power", *segments, onesided)[1]
            if power.shape[axis] != len(freqs):
                raise ValueError(
                    f"nperseg is more than the {source.shorter} samples of the shorter "
                    "input; use no more than those"
                )
            share /= _arrays.move_axis(power, axis, -1)
        return freqs, _arrays.move_axis(shares[0] * shares[1], -1, axis)


@replayed("x")
def periodogram(
    x: _arrays.Array,
    fs: float = 1.0,
    window: Any = "boxcar",
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    *,
    device: str = "auto",
) -> Spectrum:
    """The frequencies and the power spectrum of all of x as one segment, as
    scipy.signal.periodogram gives them.

    x is padded with zeros to nfft, or cut short to it. The other arguments are welch's.
    """
    source = Input(x, device)
    window, size = "boxcar" if window is None else window, None
    if 0 not in source.shape:
        axis = checked_axis(axis, source)
        size = source.shape[axis]
        if nfft is not None and nfft < size:
            size = nfft = _segments.truncated("nfft", nfft, _segments.MOST_POINTS)
            source.change(lambda whole: whole[(slice(None),) * axis + (slice(size),)])
        if size > _segments.MOST_POINTS:
            raise ValueError(f"x has {size} samples; use at most {_segments.MOST_POINTS}")
        if _windows.is_values(window) and len(window) != size:
            raise ValueError(
                f"window has {len(window)} values; the size of the window must be the "
                f"same size of the input on the specified axis, so give {size}"
            )
    segment = (fs, window, size, 0, nfft, detrend, axis)
    return _estimate(source, "power", *segment, return_onesided, scaling)
