"""SciPy's resample_poly and upfirdn, which differ in where their outputs start."""

import functools
import math
from collections.abc import Callable
from typing import Any

from .. import _arrays, _core, _windows
from .._arguments import Taps, check_streams, checked_axis, whole
from . import _kept

_MOST_FACTOR = 2**32 - 1  # before it is reduced
_MOST_TERM = _MOST_TAPS = 2**24
_EXTENSIONS = (
    *("wrap", "edge", "smooth", "symmetric", "reflect"),
    *("antisymmetric", "antireflect", "line"),
)
_BACKGROUNDS = ("mean", "median", "maximum", "minimum")


def _ratio(up: int, down: int) -> tuple[int, int]:
    up, down = whole("up", up, _MOST_FACTOR), whole("down", down, _MOST_FACTOR)
    for name, factor in (("up", up), ("down", down)):
        if factor // math.gcd(up, down) > _MOST_TERM:
            raise ValueError(
                f"{name} is {factor}; use at most {_MOST_TERM}, in lowest terms"
            )
    return up, down


def _check_padding(name: str, mode: str, cval: Any, known: tuple[str, ...]) -> None:
    if mode != "constant":
        kind = NotImplementedError if mode in known else ValueError
        raise kind(f"{name} is {mode!r}; use 'constant', or pad x yourself")
    if cval is not None and cval != 0:
        raise NotImplementedError(f"cval is {cval!r}; use 0, or pad x yourself")


@functools.lru_cache(maxsize=16)
def _design(up: int, down: int, window: str, parameter: float) -> Taps:
    wider = max(up, down)
    if (n_taps := 20 * wider + 1) > _MOST_TAPS:
        raise ValueError(
            f"the filter for {up}/{down} would have {n_taps} taps, and the limit is "
            f"{_MOST_TAPS}; use a simpler ratio, or two stages"
        )
    return Taps(_core.lowpass(n_taps, 0.5 / wider, up, window, parameter).tobytes())


def _resample(
    source: _arrays.Input,
    axis: int,
    taps: Taps,
    up: int,
    down: int,
    align: str,
    count: Callable[[int], int],
) -> _arrays.Array:
    """count(n) is the number of outputs for n samples."""
    before, n_in, after = (
        source.shape[:axis],
        source.shape[axis],
        source.shape[axis + 1 :],
    )
    batch, n_out = math.prod(before + after), count(n_in)
    check_streams(batch, 2**30)
    if math.prod(before) > 1 and math.prod(after) > 1:  # neither of the core's layouts
        source.move_axis_last(axis)
        y = _resample(source, len(source.shape) - 1, taps, up, down, align, count)
        return _arrays.move_axis(y, -1, axis)

    def run(queue: _core.Queue, samples: int, out: int) -> None:
        resampler = _kept.stream(
            "resampler",
            queue,
            keeps_no_history=True,
            interpolation=up,
            decimation=down,
            taps=taps,
            align=align,
            input_type=source.input_type,
            batch=batch,
            layout="interleaved" if math.prod(after) > 1 else "sequential",
        )
        if batch:
            resampler.advance(samples, n_in, out, n_out)

    return source.apply(
        run,
        (*before, n_out, *after),
        is_complex=source.is_complex or taps.is_complex,
        is_double=source.is_double or taps.is_double,
    )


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
        padtype, cval: x is 0 beyond its ends. There is no other padding.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        ceil(n * up / down) samples along the axis, for x's n.
    """
    up, down = _ratio(up, down)
    common = math.gcd(up, down)
    up, down = up // common, down // common
    _check_padding("padtype", padtype, cval, _EXTENSIONS + _BACKGROUNDS)
    source = _arrays.Input(x, device)
    axis = checked_axis(axis, source)
    if up == down:
        return source.copy()
    if _windows.is_values(window):
        taps = Taps.of("window", window, _MOST_TAPS, gain=up)
    else:
        # SciPy gives its own taps the type of x, unless that is an integer.
        taps = _design(up, down, *_windows.name_and_parameter(window))
        if source.is_integer:
            taps = Taps.of("window", taps.values().astype(float), _MOST_TAPS)
    return _resample(
        source, axis, taps, up, down, "centered", lambda n: -(-n * up // down)
    )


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
        mode, cval: x is 0 beyond its ends. There is no other padding.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        ((n - 1) * up + len(h) - 1) // down + 1 samples along the axis, for x's n.
    """
    up, down = _ratio(up, down)
    _check_padding("mode", mode, cval, _EXTENSIONS)
    taps, source = Taps.of("h", h, _MOST_TAPS), _arrays.Input(x, device)

    def count(n: int) -> int:
        return max(((n - 1) * up + taps.length - 1) // down + 1, 0)

    return _resample(source, checked_axis(axis, source), taps, up, down, "causal", count)
