"""The description of an observation that the tracker and the sink share, checked."""

import importlib
import math
import numbers
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpudsp._arguments import whole
from gpudsp._times import Time, unix_time

Floats = NDArray[np.float64]

_MOST_ANTENNAS = 1024


def require(module: str) -> Any:
    """Imports a package that the rest of gpudsp does without."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this needs the Python package {module}; "
            f"on Debian or Ubuntu, install python3-{module}"
        ) from error


def number(name: str, value: object, least: float, most: float) -> float:
    if not isinstance(value, numbers.Real) or value < least or not value <= most:
        raise ValueError(f"{name} is {value!r}; use a number from {least:g} to {most:g}")
    return float(value)


def given_start_s(start_time: Time | None) -> float | None:
    return None if start_time is None else unix_time("start_time", start_time)


@dataclass(frozen=True)
class Site:
    """Geodetic, on WGS 84."""

    latitude_deg: float
    longitude_deg: float
    height_m: float
    dut1_s: float | None  # UT1 - UTC, if it is known

    @classmethod
    def of(
        cls, latitude_deg: object, longitude_deg: object, height_m: object, dut1_s: object
    ) -> "Site":
        return cls(
            number("latitude_deg", latitude_deg, -90, 90),
            math.remainder(number("longitude_deg", longitude_deg, -180, 360), 360),
            number("height_m", height_m, -500, 10_000),
            None if dut1_s is None else number("dut1_s", dut1_s, -1, 1),
        )


@dataclass(frozen=True)
class Source:
    """A fixed ICRS position, or a body that moves."""

    ra_deg: float = 0.0
    dec_deg: float = 0.0
    body: str | None = None

    @classmethod
    def of(cls, ra_deg: object, dec_deg: object, body: object) -> "Source":
        if body is None:
            return cls(
                number("ra_deg", ra_deg, 0, 360), number("dec_deg", dec_deg, -90, 90)
            )
        if not isinstance(body, str) or body.lower() != "sun":
            raise ValueError(f"body is {body!r}; use 'sun', or None")
        if ra_deg is not None or dec_deg is not None:
            raise ValueError(
                f"body is {body!r} with ra_deg {ra_deg!r} and dec_deg {dec_deg!r}; "
                "give the body or the position"
            )
        return cls(body="sun")

    def arguments(self) -> dict[str, Any]:
        if self.body:
            return {"body": self.body}
        return {"ra_deg": self.ra_deg, "dec_deg": self.dec_deg}


def _check_length(name: str, entries: object) -> None:
    if (length := operator.length_hint(entries)) > _MOST_ANTENNAS:
        raise ValueError(f"{name} has {length} entries; use at most {_MOST_ANTENNAS}")


def antenna_positions(antennas_enu_m: ArrayLike) -> Floats:
    _check_length("antennas_enu_m", antennas_enu_m)
    try:
        positions = np.array(antennas_enu_m, np.float64)
    except (TypeError, ValueError):
        positions = np.empty(0)
    if (
        positions.shape[1:] != (3,)
        or not positions.size
        or not np.isfinite(positions).all()
    ):
        raise ValueError(
            f"antennas_enu_m is {antennas_enu_m!r}; use (east, north, up) in metres for "
            "each antenna, such as [(0, 0, 0), (10, 0, 0)]"
        )
    return positions


def antennas_of_inputs(input_antennas: Sequence[int] | None, antennas: int) -> list[int]:
    if input_antennas is None:
        return list(range(antennas))
    _check_length("input_antennas", input_antennas)
    if not isinstance(input_antennas, Sequence | np.ndarray) or not len(input_antennas):
        raise ValueError(
            f"input_antennas is {input_antennas!r}; use an antenna's number for each "
            "input, such as [0, 0, 1, 1]"
        )
    return [
        whole(f"input_antennas[{i}]", antenna, antennas - 1, 0)
        for i, antenna in enumerate(input_antennas)
    ]


def input_positions(
    antennas_enu_m: ArrayLike, input_antennas: Sequence[int] | None
) -> Floats:
    antennas = antenna_positions(antennas_enu_m)
    return antennas[antennas_of_inputs(input_antennas, len(antennas))]
