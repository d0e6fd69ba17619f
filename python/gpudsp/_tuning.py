"""The tuner's arguments, as its function and its stream class both take them."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core
from ._arguments import Taps, positive

_MOST_TUNERS = 2**16


def hertz(name: str, given: _arrays.Array) -> NDArray[np.float64]:
    """One number or a flat list of them."""
    if (length := operator.length_hint(given)) > _MOST_TUNERS:
        raise ValueError(f"{name} has {length} values; use 1 to {_MOST_TUNERS}")
    values = np.atleast_1d(_arrays.to_numpy(name, given))
    if values.ndim != 1 or values.size == 0 or values.dtype.kind == "c":
        raise ValueError(
            f"{name} is {values.dtype} of the shape {values.shape}; use a flat list of 1 "
            "or more real numbers"
        )
    return np.array(values, np.float64)


def filter_config(
    samp_rate: float,
    out_rate_hz: float,
    bandwidth_hz: _arrays.Array | None,
    taps: _arrays.Array | None,
    atten: float,
) -> dict[str, Any]:
    """Every value is fit to be the key of a cache."""
    widths = None if bandwidth_hz is None else hertz("bandwidth_hz", bandwidth_hz)
    return {
        "samp_rate": samp_rate,
        "out_rate_hz": positive("out_rate_hz", out_rate_hz),
        "bandwidth_hz": None if widths is None else tuple(widths.tolist()),
        "taps": Taps.if_any(taps, 2**24),
        "atten": positive("atten", atten),
    }


def set_doppler(core: _core.Stream, table: NDArray[np.float64]) -> None:
    times, offsets = table[:, 0].copy(), table[:, 1:].copy()
    core.set_doppler(times, len(times), offsets, offsets.shape[1])
