"""The channelizer on whole arrays."""

import math

from .. import _arrays, _core
from .._arguments import Taps, check_streams, whole
from . import _kept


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
    channels = whole("numchans", numchans, 2**20)
    hop = channels if decimation is None else whole("decimation", decimation, channels)
    given = None if taps is None else Taps.of("taps", taps, 2**27)
    source = _arrays.Input(x, device, precise=True)
    *rows, n_samples = source.shape
    n_frames, batch = n_samples // hop, math.prod(rows)
    branch_taps = -(-given.length // channels) if given else 32 if channels > 1 else 1
    check_streams(batch, 2**20, branch_taps * channels)

    def run(queue: _core.Queue, samples: int, frames: int) -> None:
        channelizer = _kept.stream(
            "channelizer",
            queue,
            numchans=channels,
            decimation=hop,
            taps=given,
            input_type=source.input_type,
            batch=batch,
        )
        channelizer.process(samples, n_samples if batch else 0, frames, n_frames)

    return source.apply(
        run, (*rows, n_frames, channels), is_complex=True, is_double=source.is_double
    )
