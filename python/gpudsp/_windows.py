"""A window in any of the forms that SciPy and GNU Radio give one."""

import numbers
import sys
from typing import Any

from . import _core

_PLAIN = (
    *("boxcar", "hann", "hamming", "blackman", "blackmanharris", "nuttall", "flattop"),
    "bartlett",
)
_DEFAULTS = {"kaiser": (), "tukey": (0.5,)}  # of the one parameter that these take
_ALIASES = {"box": "boxcar", "rect": "boxcar", "rectangular": "boxcar", "flat": "flattop"}
_LACKING = (
    *("barthann", "bohman", "chebwin", "cosine", "dpss", "exponential", "gaussian"),
    *("general_cosine", "general_gaussian", "general_hamming", "kaiser_bessel_derived"),
    *("lanczos", "parzen", "taylor", "triang"),
)


def is_values(window: Any) -> bool:
    return isinstance(window, list) or getattr(window, "ndim", 0) > 0


def name_and_parameter(window: Any) -> tuple[str, float]:
    """For the core, from any of scipy.signal.get_window's forms."""
    if isinstance(window, numbers.Real):
        return "kaiser", float(window)
    name, *parameters = window if isinstance(window, tuple) and window else (window,)
    name = name.removesuffix("_periodic") if isinstance(name, str) else ""
    name = _ALIASES.get(name, name)
    if name in _PLAIN and not parameters:
        return name, 0.0
    if name in _DEFAULTS and len(given := parameters or _DEFAULTS[name]) == 1:
        return name, float(given[0])
    raise (NotImplementedError if name in _LACKING else ValueError)(
        f"window is {window!r:.60}; use ('kaiser', beta), ('tukey', alpha), "
        f"{', '.join(_PLAIN)}, or an array of values"
    )


def values(window: Any, length: int) -> Any:
    """SciPy's names give periodic windows, and GNU Radio's types symmetric ones."""
    fft = sys.modules.get("gnuradio.fft")  # whoever has one of its types has imported it
    if fft and isinstance(window, fft.window.win_type):
        if window.name in ("WIN_TUKEY", "WIN_GAUSSIAN", "WIN_EXPONENTIAL"):
            raise ValueError(
                f"window is {window.name}, which needs a parameter; "
                "pass the values that fft.window.build gives"
            )
        return fft.window.build(window, length) if length > 1 else [1.0]
    is_bare_list = isinstance(window, tuple) and window and not isinstance(window[0], str)
    if is_values(window) or is_bare_list:
        return window
    name, parameter = name_and_parameter(window)
    return _core.window(name, length, True, parameter)
