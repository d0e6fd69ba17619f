"""The core's short-time transform and its inverse on arrays, with their adjoints."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _arrays, _core
from .._arguments import Taps, check_streams
from .._arrays import Array
from .._input import Input
from .._pieces import Cuts
from . import _kept

MOST_POINTS = 2**24
LEAST_COVER = 1e-10  # as the core has it


class Framing(NamedTuple):
    """How a signal is cut into frames, and how those are scaled."""

    window: Taps
    hop: int
    nfft: int
    two_sided: bool
    scaling: str  # the core's
    fs: float

    @property
    def size(self) -> int:
        return self.window.length

    @property
    def bins(self) -> int:
        return self.nfft if self.two_sided else self.nfft // 2 + 1

    def frames_in(self, n_samples: int) -> int:
        return (n_samples - self.size) // self.hop + 1

    def samples_in(self, n_frames: int) -> int:
        return (n_frames - 1) * self.hop + self.size

    def padding_after(self, n_samples: int) -> int:
        return (self.size - n_samples) % self.hop % self.size

    def config(self) -> dict[str, Any]:
        return {
            "nperseg": self.size,
            "noverlap": self.size - self.hop,
            "nfft": self.nfft,
            "two_sided": self.two_sided,
            "scaling": self.scaling,
            "samp_rate": self.fs if self.scaling == "density" else 1.0,
            "window": self.window._replace(is_complex=False),  # as pairs of numbers
            "n_window": self.size,
        }

    def plans_kept(self, streams: int) -> int:
        """Large plans hold much of the device's memory."""
        return 16 if streams * self.nfft <= 2**20 else 2

    def root_scale(self) -> float:
        w = self.window.values().astype(float)
        is_density = self.scaling == "density"
        return float(1 / (math.sqrt(self.fs * (w @ w)) if is_density else abs(w.sum())))

    def unscaled(self, gain: float) -> "Framing":
        """With the window times `gain`, and no other scale."""
        values = self.window.values().astype(float) * gain
        return self._replace(window=Taps.of("window", values, MOST_POINTS), scaling="raw")

    def mirror_counts(self) -> NDArray[np.float32]:
        """How many of the whole spectrum's bins each of ours stands for."""
        k = np.arange(self.bins)
        return 1 + np.float32(not self.two_sided) * (2 * k % self.nfft > 0).astype("f4")


def transform(
    source: Input,
    framing: Framing,
    *,
    is_interleaved: bool = False,
    mode: str = "complex",
    detrend: str = "none",
    boundary: bool = False,
    padded: bool = False,
) -> Array:
    """[..., frames, bins], of [..., samples], or if interleaved, of [samples, ...]."""
    shape = source.shape
    n_in, others = (shape[0], shape[1:]) if is_interleaved else (shape[-1], shape[:-1])
    length = n_in + boundary * (framing.size // 2 * 2)
    count = framing.frames_in(length + padded * framing.padding_after(length))
    streams, input_type = math.prod(others), source.input_type
    check_streams(streams, 2**24, framing.size)
    if framing.window.is_complex:
        input_type = _arrays.working_type(True, source.is_double)
        source.read_as = _arrays.DTYPES[input_type]
    frame_bytes = framing.bins * (4 << source.is_double + (mode == "complex"))

    def start(batch: int) -> _core.Stream:
        return _kept.stream(
            "stft",
            source.queue,
            framing.plans_kept(batch),
            **framing.config(),
            window_type="complex" if framing.window.is_complex else "real",
            mode=mode,
            detrend=detrend,
            boundary=boundary,
            padded=padded,
            input_type=input_type,
            batch=batch,
            layout="interleaved" if is_interleaved else "sequential",
        )

    def run(_queue: _core.Queue, samples: int, frames: int, batch: int = streams) -> None:
        stft = start(batch)
        if (made := stft.process(samples, n_in, frames, count)) < count:
            written = made * frame_bytes * (batch if is_interleaved else 1)
            stft.flush(frames + written, count)

    size = (count, *others) if is_interleaved else (*others, count)
    rows = range(is_interleaved, is_interleaved + len(others))
    result = source.apply(
        run,
        (*size, framing.bins),
        is_complex=mode == "complex",
        is_double=source.is_double,
        cuts=Cuts(0 if is_interleaved else len(others), rows, start, framing.size),
    )
    return _arrays.move_axis(result, 0, -2) if is_interleaved else result


def invert(source: Input, framing: Framing, plain_sum: bool = False) -> Array:
    """[..., samples], of [..., frames, bins]. There is at least one frame."""
    *others, n_frames, _ = source.shape
    streams = math.prod(others)
    check_streams(streams, 2**24, framing.size)
    count = max(framing.samples_in(n_frames), n_frames * framing.hop)
    is_double = source.is_double or source.is_integer  # as NumPy adds 0j to integers
    sample_bytes = 4 << is_double + framing.two_sided

    def start(batch: int) -> _core.Stream:
        return _kept.stream(
            "istft",
            source.queue,
            framing.plans_kept(batch),
            **framing.config(),
            plain_sum=plain_sum,
            input_type=source.input_type,
            output_type=_arrays.working_type(framing.two_sided, is_double),
            batch=batch,
        )

    def run(_queue: _core.Queue, frames: int, samples: int, batch: int = streams) -> None:
        if batch:
            istft = start(batch)
            made = istft.process(frames, n_frames, samples, count)
            istft.flush(samples + made * sample_bytes, count)

    y = source.apply(
        run,
        (*others, count),
        is_complex=framing.two_sided,
        is_double=is_double,
        cuts=Cuts(len(others), range(len(others)), start, framing.size // framing.hop),
    )
    return y[..., : framing.samples_in(n_frames)]


def invert_with_complex_window(source: Input, framing: Framing) -> Array:
    """The core's windows are real, so this window's two parts are summed in turn."""
    w = framing.window.values().astype(complex)
    is_density = framing.scaling == "density"
    gain = math.sqrt(framing.fs) * np.linalg.norm(w) if is_density else abs(w.sum())
    if not gain > 0:
        raise ValueError("window adds up to 0; use one that does not")
    sums = cover(framing, source.shape[-2])
    gains = gain / np.where(sums > LEAST_COVER, sums, 1)
    is_double = source.is_double or source.is_integer
    weights = source.like(gains.astype("f8" if is_double else "f4"))

    def summed(part: NDArray[np.float64]) -> Array:
        window = Taps.of("window", part, MOST_POINTS)
        return invert(source, framing._replace(window=window, scaling="raw"), True)

    with _arrays.device_of(weights):
        parts = [(1, w.real), (-1j, w.imag)]  # of the conjugate
        return weights * sum(unit * summed(part) for unit, part in parts if part.any())


def cover(framing: Framing, n_frames: int) -> NDArray[np.float64]:
    """At each sample, the sum of the squares of the windows that lie over it."""
    depth = -(-framing.size // framing.hop)
    squares = np.zeros((depth, framing.hop))
    squares.flat[: framing.size] = abs(framing.window.values()).astype(float) ** 2
    rows = np.zeros((n_frames + depth - 1, framing.hop))
    for shift in range(min(depth, n_frames)):
        rows[shift : shift + max(depth, n_frames)] += (
            squares[shift] if depth < n_frames else squares
        )
    return rows.ravel()[: framing.samples_in(n_frames)]


def covers_all(framing: Framing, n_frames: int, trimmed: int) -> bool:
    """Whether every sample is under some window, but for so many at each end."""
    repeating = 2 * -(-framing.size // framing.hop) + 1  # more frames bring nothing new
    return _covers_all(framing, min(n_frames, repeating), trimmed)


@functools.lru_cache(maxsize=4)
def _covers_all(framing: Framing, n_frames: int, trimmed: int) -> bool:
    sums = cover(framing, n_frames)
    return bool((sums[trimmed : len(sums) - trimmed] > LEAST_COVER).all())


def transform_adjoint(
    frames: Array, framing: Framing, detrend: str, device: str
) -> Array:
    """For a signal that has just the samples of those frames."""

    def given(x: Array) -> Input:
        return Input(x, device)

    shares = given(frames).like(1 / framing.mirror_counts())
    back = framing.unscaled(framing.root_scale() * framing.nfft)
    if detrend == "none":
        return invert(given(frames * shares), back, plain_sum=True)
    # Detrending is its own adjoint, and goes between the window and the overlap.
    size = framing.size
    segments = invert(given(frames * shares), back._replace(hop=size), plain_sum=True)
    bare = back._replace(window=Taps.of("window", np.ones(size), size), nfft=size)
    spectra = transform(given(segments), bare._replace(hop=size), detrend=detrend)
    return invert(given(spectra), bare, plain_sum=True)


def inverse_adjoint(samples: Array, framing: Framing, device: str) -> Array:
    source = Input(samples, device)
    sums = cover(framing, framing.frames_in(source.shape[-1]))
    gains = 1 / np.where(sums > LEAST_COVER, sums, 1)
    weighed = samples * source.like(gains.astype("f8" if source.is_double else "f4"))
    back = framing.unscaled(1 / (framing.root_scale() * framing.nfft))
    frames = transform(Input(weighed, device), back)
    return frames * source.like(framing.mirror_counts())
