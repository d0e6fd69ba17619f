"""The defining sums in float64, by which benchmarks and tests judge every result."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

TOLERANCE = 2e-6


def channelize(
    x: ArrayLike,
    taps: ArrayLike,
    numchans: int,
    decimation: int,
    frames: Iterable[int] | None = None,
    first_sample: int = 0,
) -> NDArray[np.complex128]:
    """y[m, k] = sum_l h[l] x[t - l] exp(-2j pi k (t - l + 1 + D) / M), t = m D + D - 1.

    x is the stream from first_sample on, and what came before counts as 0.
    """
    x, taps = np.asarray(x, np.complex128), np.asarray(taps, np.complex128)
    frames = range(len(x) // decimation) if frames is None else frames
    rows = []
    for frame in frames:
        t = frame * decimation + decimation - 1
        lags = np.arange(min(len(taps), t - first_sample + 1))
        terms = taps[lags] * x[t - first_sample - lags]
        # Terms whose exponents agree modulo M are added first. The rest is a DFT.
        turns = (t - lags + 1 + decimation) % numchans
        rows.append(
            np.bincount(turns, terms.real, numchans)
            + 1j * np.bincount(turns, terms.imag, numchans)
        )
    return np.fft.fft(np.array(rows, np.complex128).reshape(-1, numchans))


def resample(
    x: ArrayLike,
    taps: ArrayLike,
    up: int,
    times: Iterable[int],
    first_sample: int = 0,
) -> NDArray[np.complex128]:
    """sum_n x[n] h[t - n up] for each time t. Output m has t = m down + start.

    x is the stream from first_sample on, and the rest counts as 0.
    """
    x, taps = np.asarray(x, np.complex128), np.asarray(taps, np.complex128)
    sums = []
    for t in times:
        lags = np.arange(t % up, len(taps), up)
        n = t // up - first_sample - np.arange(len(lags))
        known = (n >= 0) & (n < len(x))
        sums.append(np.sum(taps[lags[known]] * x[n[known]]))
    return np.array(sums)


def relative_error(got: ArrayLike, wanted: ArrayLike) -> float:
    """In the L2 norm. NaN if either holds one."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    if got.shape != wanted.shape:
        raise ValueError(f"the result's shape is {got.shape}, not {wanted.shape}")
    return float(np.linalg.norm(got - wanted) / (np.linalg.norm(wanted) or 1.0))


def checked(shape: object, error: float, plan: str) -> str:
    """The error for a table. A benchmark stops at a wrong result."""
    if not error < TOLERANCE:
        raise RuntimeError(f"{shape} is wrong by {error:.1e} with {plan}")
    return f"{error:.1e}"
