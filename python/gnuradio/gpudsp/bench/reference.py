"""The defining sums in float64, by which benchmarks and tests judge every result."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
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


def synthesize(
    x: ArrayLike, taps: ArrayLike, interpolation: int, first_frame: int = 0
) -> NDArray[np.complex128]:
    """y[n] = sum_m sum_k x[m, k] g[n - m I] exp(2j pi k (n + 2 I) / M).

    x is the stream from first_frame on, and what came before counts as 0.
    """
    x, taps = np.asarray(x, np.complex128), np.asarray(taps, np.complex128)
    n_frames, numchans = x.shape
    # The sum over k is a DFT, and depends only on n modulo M.
    sums = np.fft.ifft(x) * numchans
    y = np.zeros(n_frames * interpolation, np.complex128)
    turns = (np.arange(len(y)) + (first_frame + 2) * interpolation) % numchans
    for m, row in enumerate(sums):
        reached = slice(m * interpolation, m * interpolation + len(taps))
        y[reached] += taps[: len(y[reached])] * row[turns[reached]]
    return y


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


def tuner_edge(
    bandwidth: float, out_rate: float, atten: float = 80
) -> tuple[float, float]:
    """The middle of the edge of the tuner's filter, and its softness."""
    passes, stops = bandwidth / 2, min(0.75 * bandwidth, 0.6 * out_rate)
    widths = -NormalDist().inv_cdf(10 ** (-atten / 20)) / np.sqrt(2)
    return (passes + stops) / 2, (stops - passes) / 2 / widths


def tuner_filter(
    mixed: NDArray[Any],
    times: NDArray[Any],
    bandwidth: float,
    out_rate: float,
    atten: float = 80,
    widths: float = 4,
) -> NDArray[np.complex128]:
    """[..., samples] through that filter, as [times, ...]. The input's rate is 1.

    What it leaves out of the impulse response is under exp(-widths^2). Times may be
    Fractions.
    """
    cutoff, softness = tuner_edge(bandwidth, out_rate, atten)
    reach, n = int(widths / np.pi / softness), mixed.shape[-1]
    y = np.empty((len(times), *mixed.shape[:-1]), complex)
    for m, time in enumerate(times):
        first, end = max(int(time) - reach, 0), min(int(time) + reach, n)
        t = float(time - int(time)) + (int(time) - np.arange(first, end))
        h = 2 * cutoff * np.sinc(2 * cutoff * t) * np.exp(-((np.pi * softness * t) ** 2))
        y[m] = mixed[..., first:end] @ h
    return y


def raw_welch(
    x: NDArray[Any], window: ArrayLike, noverlap: int, nfft: int
) -> NDArray[np.float64]:
    """The mean of |FFT(window * segment)|^2, two-sided."""
    window = np.asarray(window, np.float64)
    segments = sliding_window_view(x, len(window))[:: len(window) - noverlap]

    def power(first: int) -> NDArray[np.float64]:
        bins = np.fft.fft(segments[first : first + at_once] * window, nfft)
        return np.asarray((bins.real**2 + bins.imag**2).sum(0))

    at_once = max(2**18 // nfft, 1)
    with ThreadPoolExecutor() as pool:
        total = sum(pool.map(power, range(0, len(segments), at_once)), np.zeros(nfft))
    return total / len(segments)


def effex_taps(numchans: int, taps_per_channel: int) -> NDArray[np.float64]:
    """A sinc of unit gain under a periodic Hamming window."""
    n = numchans * taps_per_channel
    sinc = np.sinc((np.arange(n) - (n - 1) / 2) / numchans)
    window = np.hamming(n + 1)[:-1] if n > 1 else 1.0
    return np.asarray(sinc / sinc.sum() * window)


def spectra(windows: NDArray[Any], taps: ArrayLike, numchans: int) -> NDArray[Any]:
    """sum_l h[l] w[-1 - l] exp(2j pi k l / M), for windows as long as the padded taps."""
    padded = np.zeros(windows.shape[-1])
    padded[: np.size(taps)] = taps
    terms = (windows[..., ::-1] * padded).reshape(*windows.shape[:-1], -1, numchans)
    return np.fft.ifft(terms.sum(-2), norm="forward")


def visibilities(frames: NDArray[Any]) -> NDArray[Any]:
    """[baseline, bin] of mean(X_i conj(X_j)), from [input, frame, bin]."""
    by_bin = np.ascontiguousarray(frames.transpose(2, 0, 1), np.complex128)
    square = by_bin @ by_bin.conj().transpose(0, 2, 1) / frames.shape[1]
    first, second = np.triu_indices(len(frames))
    return np.asarray(square[:, first, second].T)


def fx(x: NDArray[Any], taps: NDArray[Any], numchans: int) -> NDArray[Any]:
    """One integration of [input, sample], for whole rows of taps."""
    windows = sliding_window_view(x, len(taps), -1)[:, ::numchans]

    def part(first: int) -> NDArray[Any]:
        frames = spectra(windows[:, first : first + at_once], taps, numchans)
        return np.asarray(visibilities(frames) * frames.shape[1])

    at_once = max(2**19 // numchans // len(x), 64)
    with ThreadPoolExecutor() as pool:
        total = sum(pool.map(part, range(0, windows.shape[1], at_once)))
    return np.asarray(total / windows.shape[1])


def lags(x: ArrayLike, reference: ArrayLike, max_lag: int) -> NDArray[Any]:
    """sum_n x[n + lag] conj(reference[n]), by a transform in float64."""
    both = np.array([x, reference], np.complex128)
    bins = np.fft.fft(both, 2 * both.shape[1])
    return np.roll(np.fft.ifft(bins[0] * bins[1].conj()), max_lag)[: 2 * max_lag + 1]


def relative_error(got: ArrayLike, wanted: ArrayLike) -> float:
    """In the L2 norm. NaN if either holds one."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    if got.shape != wanted.shape:
        raise ValueError(f"the result's shape is {got.shape}, not {wanted.shape}")
    return float(np.linalg.norm(got - wanted) / (np.linalg.norm(wanted) or 1.0))


def checked(shape: object, error: float, plan: str, tolerance: float = TOLERANCE) -> str:
    """The error for a table. A benchmark stops at a wrong result."""
    if not error < tolerance:
        raise RuntimeError(f"{shape} is wrong by {error:.1e} with {plan}")
    return f"{error:.1e}"
