"""The defining sums in float64, by which benchmarks and tests judge every result."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray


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


def relative_error(got: ArrayLike, wanted: ArrayLike) -> float:
    """In the L2 norm. NaN if either holds one."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    if got.shape != wanted.shape:
        raise ValueError(f"the result's shape is {got.shape}, not {wanted.shape}")
    return float(np.linalg.norm(got - wanted) / (np.linalg.norm(wanted) or 1.0))
