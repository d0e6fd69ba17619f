"""A tuner's Doppler table, as its block, its function and its stream class take it."""

import operator
import os

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _doppler_file, _recording
from ._times import EARLIEST_UTC_S, Time, unix_time

Table = NDArray[np.float64]

_MOST_OFFSETS = 2**24


def table_of(given: _arrays.Array | None) -> Table:
    """Rows of a time and then offsets, from an array or a file. None has no rows."""
    if isinstance(given, str | os.PathLike):
        _recording.forbid()
        given = _doppler_file.read(given)
    if (length := operator.length_hint(given)) > _MOST_OFFSETS:
        raise ValueError(f"doppler has {length} rows; use at most {_MOST_OFFSETS}")
    table = np.empty(0) if given is None else _arrays.to_numpy("doppler", given)
    table = np.atleast_2d(table) if table.size else np.empty((0, 2))
    if table.ndim != 2 or table.shape[1] < 2 or table.dtype.kind == "c":
        raise ValueError(
            f"doppler is {table.dtype} of the shape {table.shape}; use real rows of a "
            "time in seconds, and then an offset in Hz for all tuners or for each"
        )
    if (count := table[:, 1:].size) > _MOST_OFFSETS:
        raise ValueError(f"doppler has {count} offsets; use at most {_MOST_OFFSETS}")
    return table.astype(np.float64)


def start_of(start_time: Time | None) -> float | None:
    return None if start_time is None else unix_time("start_time", start_time)


def from_first_sample(given: _arrays.Array | None, start_time: Time | None) -> Table:
    """The table, with times that count from the first sample, as the block places it."""
    table, start_s = table_of(given), start_of(start_time)
    if len(table) < 2:  # which is the same at any time
        return table
    needs_date = table[0, 0] >= EARLIEST_UTC_S
    if start_s is not None and (start_s >= EARLIEST_UTC_S) == needs_date:
        table[:, 0] -= start_s
    elif needs_date:
        raise ValueError(
            f"doppler is in Unix time, from {table[0, 0]:.15g}, and start_time is "
            f"{start_time!r}; give the date of the first sample"
        )
    if table[:, 0].max() < 0:
        raise ValueError(
            f"doppler ends {-table[-1, 0]:.6g} s before the first sample; use a table "
            "that covers it"
        )
    return table


def check_begun(table: Table, duration_s: float) -> None:
    """For one from from_first_sample, and a stream of a known length."""
    if len(table) > 1 and table[:, 0].min() > duration_s:
        raise ValueError(
            f"doppler begins {table[0, 0]:.6g} s after the first sample, and there are "
            f"only {duration_s:.6g} s; use a table that covers them"
        )
