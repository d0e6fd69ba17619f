"""Checks on the arguments that the array functions have in common."""

import numbers
import operator
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _recording
from ._input import Input
from ._snapshots import snapshot


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """At the line that called this package."""
    _recording.each_time(_warn_outside, message, category)


def _warn_outside(message: str, category: type[Warning]) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("gpudsp."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def whole(name: str, value: Any, most: int, least: int = 1) -> int:
    """SciPy takes 2.0 for 2, and so does this."""
    is_number = type(value) is int or isinstance(value, numbers.Real)
    if not is_number or not least <= value <= most or value % 1:
        raise ValueError(
            f"{name} is {value!r}; use a whole number from {least} to {most}"
        )
    return int(value)


def positive(name: str, value: Any) -> float:
    """For a field in which the core would take 0 for its default."""
    if not isinstance(value, numbers.Real) or not 0 < float(value) < np.inf:
        raise ValueError(f"{name} is {value!r}; use a positive number")
    return float(value)


def check_streams(count: int, most: int, kept_samples: int = 1) -> None:
    """The core checks this too, but only once the result has been allocated."""
    if count > (most := min(most, 2**30 // kept_samples)):
        raise ValueError(f"x holds {count} streams; use at most {most} in a call")


def checked_axis(axis: int, source: Input) -> int:
    ndim = len(source.shape)
    if not -ndim <= operator.index(axis) < ndim:
        raise ValueError(f"axis is {axis}; x has the axes 0 to {ndim - 1}")
    return axis % ndim


class Taps(NamedTuple):
    """Floats, or doubles if they were given so, fit to be the key of a cache."""

    data: bytes
    is_complex: bool = False
    is_double: bool = False

    @classmethod
    def of(cls, name: str, given: _arrays.Array, most: int, gain: int = 1) -> "Taps":
        if (length := operator.length_hint(given)) > most:
            raise ValueError(f"{name} has {length} values; use at most {most}")
        values = _arrays.to_numpy(name, given)
        if values.ndim != 1 or values.size == 0:
            raise ValueError(
                f"{name} has the shape {values.shape}; use a flat list of 1 or more"
            )
        kind = values.dtype.kind == "c", _arrays.is_double(values.dtype)
        values = values.astype(_arrays.DTYPES[_arrays.working_type(*kind)], copy=False)
        return cls(snapshot(values if gain == 1 else values * gain), *kind)

    @classmethod
    def if_any(cls, given: _arrays.Array | None, most: int) -> "Taps | None":
        """None and an empty list both ask for designed taps, as for the blocks."""
        is_empty = given is None or (hasattr(given, "__len__") and len(given) == 0)
        return None if is_empty else cls.of("taps", given, most)

    @property
    def length(self) -> int:
        return len(self.data) // (4 << self.is_complex + self.is_double)

    def values(self) -> NDArray[Any]:
        kind = _arrays.working_type(self.is_complex, self.is_double)
        return np.frombuffer(self.data, _arrays.DTYPES[kind])


def with_arrays(config: dict[str, Any]) -> dict[str, Any]:
    """A config's fields as the core takes them."""
    return {k: v.values() if isinstance(v, Taps) else v for k, v in config.items()}
