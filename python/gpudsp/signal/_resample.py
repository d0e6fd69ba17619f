"""SciPy's resample_poly and upfirdn, which differ in where their outputs start."""

import functools
import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _core, _gradients, _windows
from .._arguments import Taps, check_streams, checked_axis, whole
from .._input import Input
from .._pieces import Cuts
from .._repeats import replayed
from . import _kept, _padding

_MOST_FACTOR = 2**32 - 1  # before it is reduced
_MOST_TERM = MOST_TAPS = 2**24
_SMALL = 2**14  # samples, which are quicker to copy than to pad at each end apart
# The most products for the general kernel, in a sum and in a call. Finding an output's
# place counts as 32. At this size an H200 took 72 us by it, and 61 by a shape's own.
_BRIEF_SUM, _BRIEF_CALL = 2**12, 2**23


def array_and_input(x: _arrays.Array, device: str) -> tuple[_arrays.Array, Input]:
    """x as an array, which may need a gradient, and the Input of its values."""
    if _arrays.module_of(x) is np:
        x = _arrays.to_numpy("x", x)
    return x, Input(x.detach() if _arrays.needs_gradient(x) else x, device)


def copy(x: _arrays.Array, source: Input) -> _arrays.Array:
    return x.clone() if _arrays.needs_gradient(x) else source.copy()


class Method(NamedTuple):
    """A filter of one stream or of many, which lie in the layout that its calls name."""

    run: Callable[[int, int, int, str], None]  # of samples, out, batch and layout
    # The rest are as in Cuts, but that start is given `layout` too.
    start: Callable[..., _core.Stream] | None
    reach: int
    advances: bool


def along_axis(
    source: Input,
    axis: int,
    n_out: int,
    method: Method,
    is_complex: bool,
    is_double: bool,
) -> _arrays.Array:
    """What the method writes: n_out along that axis."""
    before, after = source.shape[:axis], source.shape[axis + 1 :]
    batch = math.prod(before + after)
    check_streams(batch, 2**30)
    if math.prod(before) > 1 and math.prod(after) > 1:  # neither of the core's layouts
        source.move_axis_last(axis)
        y = along_axis(source, len(before + after), n_out, method, is_complex, is_double)
        return _arrays.move_axis(y, -1, axis)
    is_interleaved = math.prod(after) > 1
    layout = "interleaved" if is_interleaved else "sequential"

    def run(_queue: _core.Queue, samples: int, out: int, batch: int = batch) -> None:
        if batch:
            method.run(samples, out, batch, layout)

    rows = range(axis + 1, len(source.shape)) if is_interleaved else range(axis)
    start = functools.partial(method.start, layout=layout) if method.start else None
    cuts = Cuts(axis, rows, start, method.reach, advances=method.advances)
    shape = (*before, n_out, *after)
    return source.apply(run, shape, is_complex=is_complex, is_double=is_double, cuts=cuts)


def _with_values(taps: Taps, values: Any) -> Taps:
    return taps._replace(data=values.tobytes())


class Filter(NamedTuple):
    """y[m] = sum_n x[n] taps[m down + start - n up], for a ratio in lowest terms."""

    taps: Taps
    up: int
    down: int
    start: int

    def _is_brief(self, outputs: int) -> bool:
        """Whether to spare a GPU the wait for a program of this shape's own."""
        products = self.taps.length // self.up
        return products <= _BRIEF_SUM and outputs * (products + 32) <= _BRIEF_CALL

    def _sums(
        self, x: _arrays.Array, axis: int, n_out: int, device: str
    ) -> _arrays.Array:
        source = Input(x, device)
        is_complex = source.is_complex or self.taps.is_complex
        is_double = source.is_double or self.taps.is_double
        n_in = source.shape[axis]

        def start(batch: int, layout: str, **options: Any) -> _core.Stream:
            resampler = _kept.stream(
                "resampler",
                source.queue,
                interpolation=self.up,
                decimation=self.down,
                taps=self.taps,
                align="causal",
                input_type=source.input_type,
                output_type=_arrays.working_type(is_complex, is_double),
                batch=batch,
                layout=layout,
                **options,
            )
            resampler.shift(self.start)
            return resampler

        def run(samples: int, out: int, batch: int, layout: str) -> None:
            is_general = source.queue.limits and self._is_brief(batch * n_out)
            name = "general" if is_general else ""
            resampler = start(batch, layout, method=name, keeps_no_history=True)
            resampler.advance(samples, n_in, out, n_out)

        method = Method(run, start, self.taps.length // self.up, advances=True)
        return along_axis(source, axis, n_out, method, is_complex, is_double)

    def apply(
        self, x: _arrays.Array, axis: int, n_out: int, device: str
    ) -> _arrays.Array:
        """The first outputs, where x is 0 beyond its ends. It may be deferred."""

        def adjoint(gradient: _arrays.Array) -> _arrays.Array:
            taps = _with_values(self.taps, self.taps.values()[::-1].conj())
            back = Filter(taps, self.down, self.up, taps.length - 1 - self.start)
            return back._sums(gradient, axis, x.shape[axis], device)

        return _gradients.linear(lambda x: self._sums(x, axis, n_out, device), adjoint, x)

    def apply_padded(
        self, x: _arrays.Array, axis: int, n_out: int, device: str, mode: str, cval: Any
    ) -> _arrays.Array:
        """The same, where x goes on by one of _padding's EXTENSIONS. Of a large array,
        only the ends are copied, for the outputs that reach beyond them."""
        if n_out == 0 or (mode == "constant" and cval == 0):
            return self.apply(x, axis, n_out, device)
        taps, up, down, start = self
        rows, n_in = _arrays.move_axis(x, axis, -1), x.shape[axis]
        if n_in == 0 and mode != "constant":
            raise ValueError(f"x has no samples to pad by {mode!r}; use 'constant'")
        source = array_and_input(x, device)[1]
        is_complex = source.is_complex or (taps.is_complex and np.iscomplexobj(cval))
        if np.iscomplexobj(cval) and not is_complex:
            raise TypeError(
                f"cval is {cval!r}, but x and the taps are real; use a real one"
            )
        kind = _arrays.working_type(is_complex, source.is_double or taps.is_double)
        is_deferred = source.is_large and not _arrays.needs_gradient(x)
        extend = _padding.samples_by_parts if is_deferred else _padding.samples

        def outputs(first: int, end: int) -> _arrays.Array:
            oldest = -(-(first * down + start - taps.length + 1) // up)
            newest = max(((end - 1) * down + start) // up, oldest)
            padded = extend(rows, oldest, newest + 1, mode, cval, _arrays.DTYPES[kind])
            shifted = self._replace(start=first * down + start - oldest * up)
            return shifted.apply(padded, x.ndim - 1, end - first, device)

        head = max((taps.length - 1 - start - up) // down + 1, 0)
        tail = min(-(-(n_in * up - start) // down), n_out)
        with _arrays.device_of(x):
            if head >= tail or math.prod(x.shape) <= _SMALL:
                return _arrays.move_axis(outputs(0, n_out), -1, axis)
            y = self.apply(x, axis, n_out, device)
            y = y.clone() if _arrays.needs_gradient(y) else y  # it may be a view
            for first, end in ((0, head), (tail, n_out)):
                if first < end:
                    _arrays.move_axis(y, axis, -1)[..., first:end] = outputs(first, end)
        return y


def _ratio(up: int, down: int) -> tuple[int, int, int]:
    """In lowest terms, and the factor that they had in common."""
    up, down = whole("up", up, _MOST_FACTOR), whole("down", down, _MOST_FACTOR)
    common = math.gcd(up, down)
    for name, factor in (("up", up), ("down", down)):
        if factor // common > _MOST_TERM:
            raise ValueError(
                f"{name} is {factor}; use at most {_MOST_TERM}, in lowest terms"
            )
    return up // common, down // common, common


def _check_padding(name: str, mode: Any, known: tuple[str, ...]) -> None:
    if not isinstance(mode, str) or mode not in known:
        raise ValueError(f"{name} is {mode!r}; use one of {', '.join(known)}")


def _number(cval: Any) -> complex:
    value = cval.item() if getattr(cval, "shape", None) == () else cval
    if not isinstance(value, numbers.Complex):
        raise TypeError(f"cval is {cval!r}; use a number")
    return float(value) if isinstance(value, numbers.Real) else complex(value)


@functools.lru_cache(maxsize=16)
def lowpass(n_taps: int, narrowing: int, gain: int, window: Any, is_double: bool) -> Taps:
    """SciPy's firwin, for a band that is so many times narrower than the whole."""
    taps = np.sinc((np.arange(n_taps) - (n_taps - 1) / 2) / narrowing)
    taps *= _windows.values(window, n_taps, periodic=False)
    taps = taps / taps.sum() * gain
    return Taps.of("window", taps.astype("f8" if is_double else "f4"), n_taps)


def _designed(up: int, down: int, window: Any, is_double: bool) -> Taps:
    wider = max(up, down)
    if (n_taps := 20 * wider + 1) > MOST_TAPS:
        raise ValueError(
            f"the filter for {up}/{down} would have {n_taps} taps, and the limit is "
            f"{MOST_TAPS}; use a simpler ratio, or two stages"
        )
    try:
        hash(window)
    except TypeError:  # it holds a list, so it cannot be kept
        return lowpass.__wrapped__(n_taps, wider, up, window, is_double)
    return lowpass(n_taps, wider, up, window, is_double)


@replayed("x")
def resample_poly(
    x: _arrays.Array,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: float | None = None,
    *,
    device: str = "auto",
) -> _arrays.Array:
    """Resamples x by up / down with no delay, as scipy.signal.resample_poly does.

    Args:
        x: real or complex.
        up, down: whole numbers. The ratio is reduced, and if it is 1, x is copied.
        axis: the one that is resampled.
        window: the window that the filter is designed with, or a list or array of taps.
        padtype: what x is beyond its ends. It is one of upfirdn's modes, or x's "mean",
            "median", "maximum" or "minimum".
        cval: the value for "constant". None is 0.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        ceil(n * up / down) samples along the axis, for x's n.
    """
    up, down, _ = _ratio(up, down)
    _check_padding("padtype", padtype, _padding.EXTENSIONS + _padding.BACKGROUNDS)
    if cval is not None and padtype != "constant":
        raise ValueError(f"cval has no effect when padtype is {padtype!r}; use None")
    x, source = array_and_input(x, device)
    axis = checked_axis(axis, source)
    if up == down:
        return copy(x, source)
    if _windows.is_values(window):
        taps = Taps.of("window", window, MOST_TAPS, gain=up)
    else:
        # SciPy gives its own taps the type of x, unless that is an integer.
        taps = _designed(up, down, window, source.is_double or source.is_integer)
    fir = Filter(taps, up, down, (taps.length - 1) // 2)
    n_out = -(-source.shape[axis] * up // down)
    if padtype in _padding.EXTENSIONS or n_out == 0:
        value = 0 if cval is None else _number(cval)
        return fir.apply_padded(x, axis, n_out, device, padtype, value)

    # The filter's branches differ a little in gain, so an offset would leave a ripple.
    is_double = source.is_double or taps.is_double
    is_double |= source.is_integer and padtype in ("mean", "median")
    kind = _arrays.DTYPES[_arrays.working_type(source.is_complex, is_double)]
    if source.is_large and not _arrays.needs_gradient(x):
        rows = _arrays.move_axis(x, axis, -1)
        level = source.like(_padding.background_by_parts(rows, padtype, kind))
        rest = _arrays.move_axis(_padding.less(rows, level), -1, axis)
        y = fir.apply(rest, axis, n_out, device)
        y += _arrays.move_axis(level, -1, axis)
        return y
    with _arrays.device_of(x):
        x = _padding.converted(x, kind)
        level = _padding.background(_arrays.move_axis(x, axis, -1), padtype)
        level = _arrays.move_axis(level, -1, axis)
        return fir.apply(x - level, axis, n_out, device) + level


@replayed("x")
def upfirdn(
    h: _arrays.Array,
    x: _arrays.Array,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: float = 0,
    *,
    device: str = "auto",
) -> _arrays.Array:
    """Upsamples, filters and downsamples x, as scipy.signal.upfirdn does.

    Args:
        h: real or complex taps, at up times x's rate.
        x: real or complex.
        up, down: whole numbers.
        axis: the one that is filtered.
        mode: how x goes on beyond its ends. It is "constant", "edge", "wrap",
            "symmetric", "reflect", "antisymmetric", "antireflect", "smooth" or "line".
        cval: the value for "constant".
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        ((n - 1) * up + len(h) - 1) // down + 1 samples along the axis, for x's n.
    """
    up, down, common = _ratio(up, down)
    mode = mode.lower() if isinstance(mode, str) else mode
    _check_padding("mode", mode, _padding.EXTENSIONS)
    taps = Taps.of("h", h, MOST_TAPS)
    x, source = array_and_input(x, device)
    axis = checked_axis(axis, source)
    if common > 1:  # the other taps meet no sample
        taps = _with_values(taps, taps.values()[::common])
    n_out = max(((source.shape[axis] - 1) * up + taps.length - 1) // down + 1, 0)
    fir = Filter(taps, up, down, 0)
    return fir.apply_padded(x, axis, n_out, device, mode, _number(cval))
