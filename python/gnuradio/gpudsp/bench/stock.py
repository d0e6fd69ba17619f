"""Each way in which GNU Radio's own blocks can channelize or resample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gnuradio import blocks, filter, gr
from numpy.typing import NDArray

Port = tuple[Any, int]


def polyphase_bank(
    graph: Any,
    source: Any,
    taps: NDArray[Any],
    numchans: int,
    decimation: int,
    channels: Sequence[int],
) -> list[Port]:
    """The two blocks of pfb.channelizer_ccf, with ports for only the channels wanted."""
    deal = blocks.stream_to_streams(8, numchans)
    bank = filter.pfb_channelizer_ccf(numchans, taps.tolist(), numchans / decimation)
    bank.set_channel_map(list(channels))
    bank.set_tag_propagation_policy(gr.TPP_DONT)  # or it needs all of its ports
    graph.connect(source, deal)
    for branch in range(numchans):
        graph.connect((deal, branch), (bank, branch))
    return [(bank, port) for port in range(len(channels))]


def filter_bank(
    graph: Any,
    source: Any,
    taps: NDArray[Any],
    numchans: int,
    decimation: int,
    channels: Sequence[int],
) -> list[Port]:
    """A band-pass fft_filter_ccc for each channel. Its frames come one later."""
    ports = []
    for channel in channels:
        radians = 2 * np.pi * channel / numchans
        band_pass = taps * np.exp(1j * radians * (np.arange(len(taps)) - decimation))
        chain = [filter.fft_filter_ccc(decimation, [0, *band_pass.tolist()])]
        # Critical sampling by itself folds each channel down to 0 Hz.
        if offset := channel * decimation % numchans:
            chain.append(blocks.rotator_cc(-2 * np.pi * offset / numchans))
        graph.connect(source, *chain)
        ports.append((chain[-1], 0))
    return ports


def resamplers(up: int, down: int, kind: str) -> list[str]:
    """The names of the blocks that can do this ratio. `kind` is a suffix such as ccf."""
    names = ["rational_resampler"]
    if up == 1:
        names += ["fft_filter", "fir_filter"]
    elif down == 1:
        names += ["interp_fir_filter"]
    return [f"{name}_{kind}" for name in names]


def resampler(name: str, up: int, down: int, taps: Sequence[complex]) -> Any:
    ratio = (up, down) if name.startswith("rational") else (up * down,)
    return getattr(filter, name)(*ratio, taps)


def resampler_start(name: str, up: int, n_taps: int) -> int:
    """The `start` of that block's sum, as in gpudsp/resampler.h."""
    return (n_taps - 1) // up * up if name.startswith("rational") else 0
