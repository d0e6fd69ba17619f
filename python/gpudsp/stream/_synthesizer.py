"""The synthesizer."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _c, _core
from .._arguments import Taps, positive, whole
from .._arrays import Array
from ._filters import channels_for, hop_of
from ._stream import Stream, _Kind


class Synthesizer(Stream):
    """Joins [..., frames, channels] into [..., samples], as the synthesizer block does.

    Args:
        numchans: channel k goes to k / numchans of the output's rate, in FFT order.
        taps: a low-pass filter at the output's rate. None designs one, which if
            oversampled inverts a Channelizer of the same arguments.
        oversample_rate: numchans / I, for a whole interpolation I.
        atten: the designed filter's stop band, in dB.
        passband: that of the Channelizer to invert.
        channel_map: the channels that a frame holds, if not all. Repeats are added.
        channel_freqs_hz: or their frequencies. Each takes the nearest channel.
        samp_rate, center_freq: a channel's rate and the band's centre, in Hz, for those
            frequencies.
    """

    _channel_map: list[int] | None = None

    def __init__(
        self,
        numchans: int,
        taps: Array | None = None,
        oversample_rate: float = 1,
        atten: float = 100,
        *,
        passband: float = 0.4,
        channel_map: Sequence[int] | None = None,
        channel_freqs_hz: Sequence[float] | None = None,
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
        samp_rate: float | None = None,
        center_freq: float = 0.0,
    ) -> None:
        channels = whole("numchans", numchans, 2**20)
        hop = hop_of(channels, oversample_rate)
        rate = None if samp_rate is None else positive("samp_rate", samp_rate) * hop
        chosen = channels_for(channels, channel_map, channel_freqs_hz, rate, center_freq)
        super().__init__(
            "synthesizer",
            device,
            input_type,
            (),
            output_type=output_type,
            numchans=channels,
            interpolation=hop,
            taps=Taps.if_any(taps, 2**27),
            atten=positive("atten", atten),
            passband=positive("passband", passband),
        )
        self._channel_map = chosen

    @property
    def _frame(self) -> tuple[int, ...]:
        return (len(self._channel_map) if self._channel_map else self._ports.width,)

    def _request(self, input_type: str, batch: int) -> _core.Request:
        if self._channel_map:  # whose frames are spread in the stream's precision
            types = (input_type, self._config["output_type"])
            input_type = "cf64" if {"cf64", "f64"}.intersection(types) else "cf32"
        return super()._request(input_type, batch)

    def _open(self, kind: _Kind, first: _core.Queue) -> None:
        super()._open(kind, first)
        if self._channel_map:
            mapped: Any = _Mapped(self._core, self._queue, kind, self._channel_map)
            self._core = mapped


class _Mapped:
    """A core stream whose input is first spread into whole frames."""

    def __init__(
        self, core: _core.Stream, queue: _core.Queue, kind: _Kind, channel_map: list[int]
    ) -> None:
        self._core, self._queue, self._streams = core, queue, math.prod(kind.rows)
        sizes = core.inputs.width, len(channel_map)
        types = _c.enum("sample_type")[kind.input_type], core.inputs.type
        self._merger = _core.Handle("merger", queue, *sizes, False, *types)
        self._merger.set_channels(np.array(channel_map, np.uint32), len(channel_map))
        self._frame_bytes = core.inputs.width * _core.call(
            "sample_bytes", core.inputs.type
        )
        self._room, self._frames = 1, queue.alloc(self._frame_bytes)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._core, name)

    def process(self, sources: list[int], n_in: int, out: list[int], room: int) -> int:
        if (count := self._streams * n_in) > self._room:
            self._frames = self._queue.alloc(self._frame_bytes * count)
            self._room = count
        self._merger.spread(sources[0], count, self._frames.address)
        return self._core.process(self._frames.address, n_in, out, room)
