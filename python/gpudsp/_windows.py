"""A window in any of the forms that SciPy and GNU Radio give one."""

import functools
import inspect
import numbers
import sys
from typing import Any

import numpy as np

from ._arguments import warn
from ._window_shapes import SHAPES, Values

_OTHER_NAMES = {
    "barthann": ("brthan", "bth"),
    "bartlett": ("bart", "brt"),
    "blackman": ("black", "blk"),
    "blackmanharris": ("blackharr", "bkh"),
    "bohman": ("bman", "bmn"),
    "boxcar": ("box", "ones", "rect", "rectangular"),
    "chebwin": ("cheb",),
    "cosine": ("halfcosine",),
    "exponential": ("poisson",),
    "flattop": ("flat", "flt"),
    "gaussian": ("gauss", "gss"),
    "general_cosine": ("general cosine",),
    "general_gaussian": ("general gaussian", "general gauss", "general_gauss", "ggs"),
    "general_hamming": ("general hamming",),
    "hamming": ("hamm", "ham"),
    "hann": ("han",),
    "kaiser": ("ksr",),
    "kaiser_bessel_derived": ("kaiser bessel derived", "kbd"),
    "lanczos": ("sinc",),
    "nuttall": ("nutl", "nut"),
    "parzen": ("parz", "par"),
    "taylor": ("taylorwin",),
    "triang": ("triangle", "tri"),
    "tukey": ("tuk",),
}
_NAMES = {other: name for name in SHAPES for other in (name, *_OTHER_NAMES.get(name, ()))}
_LONGEST_KEPT = 2**16


def is_values(window: Any) -> bool:
    """Whether it is a list of values, and not a name."""
    is_bare = (
        isinstance(window, tuple) and bool(window) and not isinstance(window[0], str)
    )
    return is_bare or isinstance(window, list) or getattr(window, "ndim", 0) > 0


def is_boxcar(window: Any) -> bool:
    """Whether it is one of the names for all ones."""
    return isinstance(window, str | tuple) and _parsed(window, True)[0] == "boxcar"


def _refusal(window: Any, advice: str) -> ValueError:
    return ValueError(f"window is {window!r:.60}; {advice}")


@functools.cache
def _parameters_of(name: str) -> list[inspect.Parameter]:
    return list(inspect.signature(SHAPES[name]).parameters.values())[1:]


def _parsed(window: Any, periodic: bool) -> tuple[str, tuple[Any, ...], bool]:
    """Its own name, its parameters fit to be a key, and whether it is periodic."""
    if isinstance(window, numbers.Real) or getattr(window, "shape", None) == ():
        window = window if isinstance(window, str) else ("kaiser", float(window))
    name, *given = window if isinstance(window, tuple) and window else (window,)
    stem, _, suffix = name.rpartition("_") if isinstance(name, str) else ("", "", "")
    if suffix in ("periodic", "symmetric"):
        name, periodic = stem, suffix == "periodic"
    if not isinstance(name, str) or name not in _NAMES:
        raise _refusal(
            window,
            "use ('kaiser', beta), ('tukey', alpha), hann, blackmanharris, flattop, "
            "another name of scipy.signal.get_window's, or an array of values",
        )
    name = _NAMES[name]
    taken = _parameters_of(name)
    if not sum(p.default is p.empty for p in taken) <= len(given) <= len(taken):
        spelt = ", ".join([repr(name), *(p.name for p in taken)])
        raise _refusal(window, f"use ({spelt})" if taken else f"use {spelt} alone")
    plain = (np.asarray(value).tolist() for value in given)
    return name, tuple(tuple(p) if isinstance(p, list) else p for p in plain), periodic


def _check(name: str, parameters: tuple[Any, ...], length: int, periodic: bool) -> None:
    """What SciPy refuses, or warns of."""
    if name == "kaiser_bessel_derived" and (periodic or length % 2):
        raise ValueError(
            f"it is only defined for symmetric shapes of an even number of points, and "
            f"this is {'periodic' if periodic else 'symmetric'} with {length}"
        )
    if name == "exponential" and not periodic and parameters[:1] not in ((), (None,)):
        raise ValueError("a symmetric one has no center; use None")
    if name == "dpss" and length > 1 and not 0 < parameters[0] < length / 2:
        raise ValueError(f"use an NW above 0 and below {length / 2}, half its length")
    if name == "chebwin" and abs(parameters[0]) < 45:
        warn(
            f"This window is not suitable for spectra: at {parameters[0]} dB, its noise "
            "bandwidth is wider than at 45",
        )


def _made(name: str, parameters: tuple[Any, ...], length: int, periodic: bool) -> Values:
    if length < 2:
        return np.ones(length)
    with np.errstate(all="ignore"):
        made = SHAPES[name](length + periodic, *parameters)[:length]
    if made.dtype != np.float64 or made.ndim != 1 or not np.isfinite(made).all():
        raise ValueError("those parameters do not give finite, real values")
    return made


_kept = functools.lru_cache(maxsize=32)(_made)


def values(window: Any, length: int, periodic: bool = True) -> Any:
    """As scipy.signal.get_window(window, length, fftbins=periodic), in float64.

    A name that ends in _periodic or _symmetric is that whatever `periodic` says, and GNU
    Radio's types are symmetric. Values are returned as they were given.
    """
    fft = sys.modules.get("gnuradio.fft")  # whoever has one of its types has imported it
    if fft and isinstance(window, fft.window.win_type):
        if window.name in ("WIN_TUKEY", "WIN_GAUSSIAN", "WIN_EXPONENTIAL"):
            raise ValueError(
                f"window is {window.name}, which needs a parameter; "
                "pass the values that fft.window.build gives"
            )
        return np.array(fft.window.build(window, length) if length > 1 else [1.0])
    if is_values(window):
        return window
    name, parameters, periodic = _parsed(window, periodic)
    try:
        _check(name, parameters, length, periodic)
        make = _kept if length <= _LONGEST_KEPT else _made
        return make(name, parameters, length, periodic).copy()
    except (TypeError, ValueError, OverflowError) as fault:
        raise _refusal(window, str(fault).removeprefix("window: ")) from None
