"""SciPy's convolutions and correlation: their modes, their types and their errors."""

import functools
import math
import numbers
from typing import Any

import numpy as np

from .. import _arrays, _recording, _whole
from .._arguments import warn
from .._arrays import Array
from .._convolution import Options, Shape, Windows, convolved
from .._repeats import replayed

_NOT_IN_NUMPY = {"bfloat16": "float32", "complex32": "complex64"}


def _result_type(*names: str) -> str:
    if len(set(names)) == 1:
        return names[0]
    return np.result_type(*(_NOT_IN_NUMPY.get(name, name) for name in names)).name


def _kind(name: str) -> str:
    return np.dtype(_NOT_IN_NUMPY.get(name, name)).kind


@functools.lru_cache
def _types(first: str, second: str, as_fft: bool) -> tuple[str, str, int]:
    """The result's type, the one that the core works in, and an integer's bits.

    As in SciPy's FFT, `as_fft` takes integers to float64, and halves to float32.
    """
    if as_fft:
        floats = ["float64" if _kind(name) in "biu" else name for name in (first, second)]
        result = _result_type(*floats, "float32")
    else:
        result = _result_type(first, second)
    if _kind(result) in "biu":
        return result, "int64", 64 if result == "bool" else 8 * np.dtype(result).itemsize
    return result, _result_type(result, "float32"), 64


def _check_dimensions(a: Array, b: Array) -> None:
    if a.ndim != b.ndim:
        raise ValueError(
            f"in1 and in2 should have the same dimensionality, but have {a.ndim} and "
            f"{b.ndim} axes; give the smaller axes of length 1"
        )


def _checked_axes(axes: Any, ndim: int) -> tuple[int, ...]:
    if axes is None:
        return tuple(range(ndim))
    given = list(axes) if np.iterable(axes) else [axes]
    if not all(isinstance(axis, numbers.Integral) for axis in given):
        fault = "axes must be a scalar or iterable of integers"
    elif not given:
        fault = "when provided, axes cannot be empty"
    elif not all(-ndim <= axis < ndim for axis in given):
        fault = "axes exceeds dimensionality of input"
    elif len({axis % ndim for axis in given}) < len(given):
        fault = "all axes must be unique"
    else:
        return tuple(int(axis) % ndim for axis in given)
    raise ValueError(f"axes is {axes!r}, but {fault}; use some of 0 to {ndim - 1}")


def _neither_is_larger(a: Shape, b: Shape, axes: tuple[int, ...]) -> bool:
    """Whether each is the longer along some of those axes."""
    return any(a[d] > b[d] for d in axes) and any(a[d] < b[d] for d in axes)


@functools.lru_cache(maxsize=256)
def _windows(a: Shape, b: Shape, mode: str, axes: tuple[int, ...]) -> Windows:
    """Along the other axes, the arrays are broadcast."""
    pairs = list(enumerate(zip(a, b, strict=True)))
    if any(d not in axes and 1 != n != m != 1 for d, (n, m) in pairs):
        raise ValueError(
            f"incompatible shapes for in1 and in2: {a} and {b}; along an axis that is "
            "not convolved, use equal lengths, or 1"
        )
    if mode == "valid" and _neither_is_larger(a, b, axes):
        raise ValueError(
            f"in1 and in2 have the shapes {a} and {b}. For 'valid' mode, one must be at "
            "least as large as the other in every dimension"
        )

    def window(n: int, m: int) -> tuple[int, int]:
        if mode == "valid":
            return min(n, m) - 1, abs(n - m) + 1
        return ((m - 1) // 2, n) if mode == "same" else (0, n + m - 1)

    return tuple(
        window(n, m) if d in axes or min(n, m) == 1 else None for d, (n, m) in pairs
    )


def _check_mode(mode: Any) -> None:
    if not isinstance(mode, str) or mode not in ("full", "same", "valid"):
        raise ValueError(
            f"mode is {mode!r}; acceptable mode flags are 'valid', 'same', or 'full'"
        )


@functools.lru_cache(maxsize=256)
def _scipy_may_sum_directly(a: Shape, b: Shape, mode: str, windows: Windows) -> bool:
    """A bound on the sizes for which SciPy's "auto" does. Its users count on that, for
    NaN that stays local and for small results beside large ones."""
    outputs = math.prod(window[1] for window in windows if window)
    smaller, larger = sorted([math.prod(a), math.prod(b)])
    products = smaller * min(outputs, larger)
    size = math.prod(n + m - 1 for n, m in zip(a, b, strict=True))
    if len(a) > 1:
        return products <= 0.4 * size * math.log(size) + 7000
    return products <= (35 if mode == "same" else 27) * size * math.log(size) + 6e6


def _in_type(
    a: Array, b: Array, windows: Windows, options: Options, as_fft: bool
) -> Array:
    result, working, bits = _types(_whole.dtype_of(a), _whole.dtype_of(b), as_fft)
    y = convolved(a, b, windows, options, working, bits)
    return _whole.cast(y, result)


def _product(a: Array, b: Array, correlates: bool, device: str) -> Array:
    """Of two scalars."""
    options = Options(correlates, sums_directly=True, device=device)
    return _in_type(a[None], b[None], ((0, 1),), options, as_fft=False)[0]


def _by_method(
    in1: Array, in2: Array, mode: str, method: str, correlates: bool, device: str
) -> Array:
    a, b = _whole.together(in1, in2)
    _check_dimensions(a, b)
    if a.ndim == 0:
        return _product(a, b, correlates, device)
    _check_mode(mode)
    if method not in ("auto", "fft", "direct"):
        raise ValueError(f"method is {method!r}; use 'auto', 'fft' or 'direct'")
    shapes = tuple(a.shape), tuple(b.shape)
    for name, shape in zip(("in1", "in2"), shapes, strict=True):
        if 0 in shape:
            raise ValueError(f"{name} has 0 samples, and cannot be empty; use 1 or more")
    windows = _windows(*shapes, mode, tuple(range(a.ndim)))
    is_direct = method == "direct" or (
        method == "auto" and _scipy_may_sum_directly(*shapes, mode, windows)
    )
    y = _in_type(a, b, windows, Options(correlates, is_direct, device=device), False)
    # To look at a result that is on a GPU would be to wait for it.
    may_warn = not is_direct and isinstance(y, np.ndarray) and y.dtype.kind in "fc"
    if may_warn:
        _recording.forbid()
    if may_warn and not np.isfinite(y).all():
        warn(
            "Use of fft convolution lets NaN or infinity spoil outputs that do not "
            "depend on it; use method='direct'",
            RuntimeWarning,
        )
    return y


def _confined(a: Array, b: Array, windows: Windows, options: Options) -> Array:
    """The core keeps NaN and infinity local in only one of the arrays. Here they are
    taken out of both, and the outputs whose sums hold them become NaN."""
    _recording.forbid()
    module, pair, spoiled = _arrays.module_of(a), [a, b], []
    with _arrays.device_of(a):
        for i, x in enumerate(pair):
            if (
                _kind(_whole.dtype_of(x)) in "fc"
                and (is_bad := ~module.isfinite(x)).any()
            ):
                marks = [module.ones_like(y, dtype=module.float64) for y in pair]
                marks[i] = is_bad
                spoiled.append(
                    convolved(marks[0], marks[1], windows, options, "float64") > 0.5
                )
                pair[i] = module.where(is_bad, module.zeros_like(x), x)
        y = _in_type(pair[0], pair[1], windows, options, as_fft=True)
        for is_spoiled in spoiled:
            y = module.where(is_spoiled, module.full_like(y, math.nan), y)
    return y


def _along_axes(
    in1: Array, in2: Array, mode: str, axes: Any, confines_nan: bool, device: str
) -> Array:
    a, b = _whole.together(in1, in2)
    _check_dimensions(a, b)
    if a.ndim == 0:
        return _product(a, b, False, device)
    shapes = tuple(a.shape), tuple(b.shape)
    if 0 in shapes[0] + shapes[1]:
        return _whole.empty(a, (0,), "float64")
    summed = tuple(
        d for d in _checked_axes(axes, a.ndim) if shapes[0][d] > 1 and shapes[1][d] > 1
    )
    _check_mode(mode)
    # SciPy cuts an axis into blocks only where one array is over twice as long.
    confines_nan &= any(max(pair) > 2 * min(pair) for pair in zip(*shapes, strict=True))
    options = Options(sums_directly=not summed, confines_nan=confines_nan, device=device)
    windows = _windows(*shapes, mode, summed)
    if confines_nan and _neither_is_larger(*shapes, summed):
        return _confined(a, b, windows, options)
    return _in_type(a, b, windows, options, as_fft=bool(summed))


@replayed("in1", "in2")
def convolve(
    in1: Array,
    in2: Array,
    mode: str = "full",
    method: str = "auto",
    *,
    device: str = "auto",
) -> Array:
    """Convolves two arrays, as scipy.signal.convolve does.

    Args:
        in1, in2: numbers of any type, with as many axes as each other.
        mode: "full"; "same", for the middle with in1's shape; or "valid", for the outputs
            that need no sample from beyond an array's ends.
        method: "direct" sums each output's own terms. "fft" takes the fastest way, which
            for few taps is that too. "auto" is "direct" wherever SciPy's is, and else
            "fft". Integers are exact by all three.
        device: "auto", "cpu", "cuda" or "cuda:N", for arrays in host memory.

    Returns:
        sum(in1[n - k] * in2[k]), in the type of in1 * in2. Integers wrap round.
    """
    return _by_method(in1, in2, mode, method, False, device)


@replayed("in1", "in2")
def correlate(
    in1: Array,
    in2: Array,
    mode: str = "full",
    method: str = "auto",
    *,
    device: str = "auto",
) -> Array:
    """Cross-correlates two arrays, as scipy.signal.correlate does.

    Args:
        in1, in2, mode, method, device: as for convolve.

    Returns:
        sum(in1[n + lag] * conj(in2[n])). In full, lags start at 1 - len(in2).
    """
    return _by_method(in1, in2, mode, method, True, device)


@replayed("in1", "in2")
def fftconvolve(
    in1: Array, in2: Array, mode: str = "full", axes: Any = None, *, device: str = "auto"
) -> Array:
    """Convolves two arrays in the fastest way, as scipy.signal.fftconvolve does by FFT.

    Args:
        in1, in2, mode, device: as for convolve.
        axes: one or several to convolve along, or None for all. The others are broadcast.

    Returns:
        The convolution in floating point, which is float64 for integers. A NaN or an
        infinity may spoil all of the convolution that it is in.
    """
    return _along_axes(in1, in2, mode, axes, False, device)


@replayed("in1", "in2")
def oaconvolve(
    in1: Array, in2: Array, mode: str = "full", axes: Any = None, *, device: str = "auto"
) -> Array:
    """Convolves a large array with a small one, as scipy.signal.oaconvolve does.

    Args:
        in1, in2, mode, axes, device: as for fftconvolve.

    Returns:
        What fftconvolve does. But where one array is over twice as long as the other, a
        NaN or an infinity in the larger spoils only the outputs whose sums hold it.
        If each is the longer along some axis, that is so for both.
    """
    return _along_axes(in1, in2, mode, axes, True, device)
