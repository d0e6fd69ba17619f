"""The channelizer and the synthesizer on whole arrays. Each is the other's adjoint."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays, _core, _gradients
from .._arguments import Taps, check_streams, whole
from .._input import Input
from .._pieces import Cuts
from .._repeats import replayed
from . import _kept


@replayed("x")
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
    if _arrays.needs_gradient(x) and x.ndim > 0:
        return _gradients.linear(
            lambda v: channelize_poly(v, taps, channels, hop, device=device),
            partial(_channelizers_adjoint, given, hop, x.shape[-1], device),
            x,
        )
    source = Input(x, device)
    *rows, n_samples = source.shape
    n_frames, batch = n_samples // hop, math.prod(rows)
    branch_taps = -(-given.length // channels) if given else 32 if channels > 1 else 1
    check_streams(batch, 2**20, branch_taps * channels)

    def start(batch: int, keeps_no_history: bool = False) -> _core.Stream:
        return _kept.stream(
            "channelizer",
            source.queue,
            keeps_no_history=keeps_no_history,
            numchans=channels,
            decimation=hop,
            taps=given,
            input_type=source.input_type,
            batch=batch,
        )

    def run(_queue: _core.Queue, samples: int, frames: int, batch: int = batch) -> None:
        channelizer = start(batch, keeps_no_history=True)
        channelizer.process(samples, n_samples if batch else 0, frames, n_frames)

    cuts = Cuts(len(rows), range(len(rows)), start, branch_taps * channels)
    shape = (*rows, n_frames, channels)
    return source.apply(
        run, shape, is_complex=True, is_double=source.is_double, cuts=cuts
    )


@replayed("x")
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
    if _arrays.needs_gradient(x) and x.ndim > 1:
        width = x.shape[-1]
        return _gradients.linear(
            lambda v: synthesize_poly(v, taps, interpolation, device=device),
            partial(
                _synthesizers_adjoint, given, width, int(interpolation or width), device
            ),
            x,
        )
    source = Input(x, device)
    if len(source.shape) < 2:
        raise ValueError(f"x has the shape {source.shape}; use [..., frames, numchans]")
    *rows, n_frames, width = source.shape
    channels, batch = whole("numchans", width, 2**20), math.prod(rows)
    hop = channels
    if interpolation is not None:
        hop = whole("interpolation", interpolation, channels)
    check_streams(batch, 2**20)

    def start(batch: int) -> _core.Stream:
        return _kept.stream(
            "synthesizer",
            source.queue,
            numchans=channels,
            interpolation=hop,
            taps=given,
            input_type=source.input_type,
            batch=batch,
        )

    # Made first, so that a size past the limits is refused before the result has memory.
    first = start(1 if source.is_large else batch)

    def run(_queue: _core.Queue, frames: int, samples: int, batch: int = batch) -> None:
        made = start(batch) if source.is_uploaded else first
        made.process(frames, n_frames if batch else 0, samples, n_frames * hop)

    reach = math.ceil(2 * first.format.delay_samples) + 1
    cuts = Cuts(len(rows), range(len(rows)), start, reach)
    shape = (*rows, n_frames * hop)
    return source.apply(
        run, shape, is_complex=True, is_double=source.is_double, cuts=cuts
    )


def _adjoint_taps(name: str, given: Taps | None, step: int, **sizes: int) -> NDArray[Any]:
    """A bank's taps, padded to one over a multiple of `step`, reversed and conjugated."""
    if given:
        taps = given.values()
    else:
        request = _core.Request(name, "", True, input_type="cf64", **sizes)
        taps = _core.Stream(_core.Queue("cpu"), request).taps("float64")
    return np.pad(taps, (0, -len(taps) % step + 1))[::-1].conj()


def _channelizers_adjoint(
    given: Taps | None, hop: int, n_samples: int, device: str, frames: _arrays.Array
) -> _arrays.Array:
    import torch

    *_, n_frames, channels = frames.shape
    sizes = {"numchans": channels, "decimation": hop}
    taps = _adjoint_taps("channelizer", given, channels, **sizes)
    first = len(taps) - hop
    more = -(-(first + n_samples) // hop) - n_frames
    padded = torch.nn.functional.pad(frames, (0, 0, 0, more))
    return synthesize_poly(padded, taps, hop, device=device)[..., first:][..., :n_samples]


def _synthesizers_adjoint(
    given: Taps | None, channels: int, hop: int, device: str, samples: _arrays.Array
) -> _arrays.Array:
    import torch

    taps = _adjoint_taps("synthesizer", given, hop, numchans=channels, interpolation=hop)
    padded = torch.nn.functional.pad(samples, (hop - 1, len(taps) - hop))
    frames = channelize_poly(padded, taps, channels, hop, device=device)
    return frames[..., (len(taps) - 1) // hop :, :]
