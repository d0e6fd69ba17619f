"""The synthesizer on whole arrays."""

import math

from .. import _arrays, _core
from .._arguments import Taps, check_streams, whole
from . import _kept


def synthesize_poly(
    x: _arrays.Array,
    taps: _arrays.Array | None,
    interpolation: int | None = None,
    *,
    device: str = "auto",
) -> _arrays.Array:
    """Joins the channels on the last axis of x, as the synthesizer block does.

    Args:
        x: real or complex, [..., frames, numchans]. Channel k goes to k / numchans of
            the output's rate.
        taps: a real or complex low-pass filter at the output's rate. None is the block's
            own, which inverts channelize_poly's if interpolation is under numchans.
        interpolation: 1 to numchans. None is numchans, which is critical sampling.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        [..., frames * interpolation], complex.
    """
    given = None if taps is None else Taps.of("taps", taps, 2**27)
    source = _arrays.Input(x, device)
    if len(source.shape) < 2:
        raise ValueError(f"x has the shape {source.shape}; use [..., frames, numchans]")
    *rows, n_frames, width = source.shape
    channels, batch = whole("numchans", width, 2**20), math.prod(rows)
    hop = channels
    if interpolation is not None:
        hop = whole("interpolation", interpolation, channels)
    check_streams(batch, 2**20)
    # Made first, so that a size past the limits is refused before the result has memory.
    synthesizer = _kept.stream(
        "synthesizer",
        source.queue,
        numchans=channels,
        interpolation=hop,
        taps=given,
        input_type=source.input_type,
        batch=batch,
    )

    def run(_queue: _core.Queue, frames: int, samples: int) -> None:
        synthesizer.process(frames, n_frames if batch else 0, samples, n_frames * hop)

    return source.apply(
        run, (*rows, n_frames * hop), is_complex=True, is_double=source.is_double
    )
