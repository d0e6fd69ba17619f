"""The blocks' operations on whole arrays.

NumPy in gives NumPy out. A CuPy or PyTorch array on a GPU is used where it is, on its
library's current stream, and that library allocates the result. The arithmetic is float32
even for float64 input, and integers are never scaled.
"""

import functools
import math
import numbers
import threading

import numpy as np

from . import _arrays, _core

__all__ = ["channelize_poly"]


def _whole(name: str, value: object, most: int) -> int:
    if not isinstance(value, numbers.Integral) or not 1 <= int(value) <= most:
        raise ValueError(f"{name} is {value!r}; use a whole number from 1 to {most}")
    return int(value)


@functools.lru_cache(maxsize=16)
def _channelizer(
    queue: _core.Queue,
    _thread: int,  # an object serves one thread at a time
    numchans: int,
    decimation: int,
    taps: bytes | None,
    complex_taps: bool,
    input_type: str,
    batch: int,
) -> _core.Channelizer:
    floats = None if taps is None else np.frombuffer(taps, np.float32)
    request = _core.ChannelizerRequest(
        numchans, decimation, floats, complex_taps, input_type=input_type, batch=batch
    )
    return _core.Channelizer(queue, request)


def channelize_poly(
    x: _arrays.Array,
    taps: _arrays.Array | None,
    numchans: int,
    decimation: int | None = None,
    *,
    device: str = "auto",
) -> _arrays.Array:
    """Splits the last axis of x into equal channels, as the channelizer block does.

    Args:
        x: real or complex, [..., samples].
        taps: a real or complex low-pass filter at x's rate. None is the block's own.
        numchans: 1 to 2**20. Channel k is centred on k / numchans of x's rate.
        decimation: 1 to numchans. None is numchans, which is critical sampling.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        [..., samples // decimation, numchans], complex.
    """
    channels = _whole("numchans", numchans, 2**20)
    hop = channels if decimation is None else _whole("decimation", decimation, channels)
    tap_bytes, complex_taps = None, False
    if taps is not None:
        values = _arrays.to_numpy("taps", taps)
        if values.ndim != 1 or values.size == 0:
            raise ValueError(
                f"taps has the shape {values.shape}; use a flat list of 1 or more"
            )
        tap_bytes, complex_taps = (
            _arrays.to_single(values).tobytes(),
            values.dtype.kind == "c",
        )
    source = _arrays.Input(x, device)
    if not source.shape:
        raise ValueError("x is a scalar; use an array with samples on its last axis")
    *rows, n_samples = source.shape
    n_frames, batch = n_samples // hop, math.prod(rows)
    input_type = "cf32" if source.is_complex else "f32"

    def run(queue: _core.Queue, samples: int, frames: int) -> None:
        channelizer = _channelizer(
            queue,
            threading.get_ident(),
            channels,
            hop,
            tap_bytes,
            complex_taps,
            input_type,
            batch,
        )
        channelizer.reset()
        channelizer.process(samples, n_samples if batch else 0, frames, n_frames)

    return source.apply(run, (*rows, n_frames, channels))
