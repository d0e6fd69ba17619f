"""The demodulator's arguments, as the array function and the stream class take them."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays
from ._arguments import positive

Levels = float | Sequence[float] | NDArray[Any] | None


def _at_least_0(name: str, value: Any) -> float:
    """In the core, 0 asks for the default and -1 for 0."""
    if not isinstance(value, numbers.Real) or not float(value) >= 0:
        raise ValueError(f"{name} is {value!r}; use a number from 0 up")
    return float(value) or -1.0


def config(
    mode: str,
    samp_rate: float,
    *,
    deemphasis_s: float | None,
    squelch_hysteresis_db: float,
    squelch_hang_s: float,
    agc: bool,
    stereo: bool,
    **optional_hz: float | None,
) -> dict[str, Any]:
    """The core's fields. The squelch is left to its setter."""
    if mode is None:
        raise ValueError("mode is None; use fm, nfm, wfm, am, usb, lsb or cw")
    tau = 0.0 if deemphasis_s is None else _at_least_0("deemphasis_s", deemphasis_s)
    return {
        "mode": mode,
        "samp_rate": positive("samp_rate", samp_rate),
        **{k: 0.0 if v is None else positive(k, v) for k, v in optional_hz.items()},
        "deemphasis_s": tau,
        "squelch_hysteresis_db": _at_least_0(
            "squelch_hysteresis_db", squelch_hysteresis_db
        ),
        "squelch_hang_s": _at_least_0("squelch_hang_s", squelch_hang_s),
        "no_agc": not agc,
        "stereo": bool(stereo),
    }


def levels(squelch_db: Levels) -> NDArray[np.float64]:
    """As the core's setter takes them."""
    if squelch_db is None:
        return np.array([-np.inf])
    given: Any = [squelch_db] if isinstance(squelch_db, numbers.Real) else squelch_db
    values = _arrays.to_numpy("squelch_db", given)
    if values.dtype.kind == "c":
        raise ValueError("squelch_db holds complex values; use real ones")
    flat = np.array(values, np.float64).ravel()
    if (wrong := flat[~(np.isinf(flat) | (abs(flat) <= 300))]).size:
        raise ValueError(f"squelch_db is {wrong[0]}; use -300 to 300, or None")
    return flat
