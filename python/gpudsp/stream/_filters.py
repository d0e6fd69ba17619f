"""The channelizer and the resampler."""

from collections.abc import Sequence

from .._arguments import Taps, positive, whole
from .._arrays import Array
from ._stream import Stream


class Channelizer(Stream):
    """Splits [..., samples] into [..., frames, channels], as the channelizer block does.

    Args:
        numchans: channel k is centred on k / numchans of the rate, in FFT order.
        taps: a low-pass filter at the input's rate. None designs one.
        oversample_rate: numchans / D, for a whole decimation D.
        atten: the designed filter's stop band, in dB.
        passband: where its pass band ends, in channel spacings.
        channel_map: the channels to give, if not all.
        channel_freqs_hz: or their frequencies. Each takes the nearest channel.
        samp_rate, center_freq: in Hz, for those frequencies.
    """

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
        self._columns = channels_for(
            channels, channel_map, channel_freqs_hz, samp_rate, center_freq
        )
        super().__init__(
            "channelizer",
            device,
            input_type,
            (channels,),
            output_type=output_type,
            numchans=channels,
            decimation=hop,
            taps=Taps.if_any(taps, 2**27),
            atten=positive("atten", atten),
            passband=positive("passband", passband),
        )


def hop_of(channels: int, oversample_rate: float) -> int:
    """The samples of the whole band for each sample of a channel."""
    hop = channels / positive("oversample_rate", oversample_rate)
    if not 1 <= round(hop) <= channels or abs(hop - round(hop)) > 1e-6 * hop:
        raise ValueError(
            f"oversample_rate is {oversample_rate}; use {channels} / D, for a whole "
            f"D from 1 to {channels}"
        )
    return round(hop)


def channels_for(
    channels: int,
    channel_map: Sequence[int] | None,
    channel_freqs_hz: Sequence[float] | None,
    band_rate: float | None,
    center_freq: float,
) -> list[int] | None:
    """Those that the map or the frequencies choose, or None for all."""
    if channel_freqs_hz is not None:
        if channel_map is not None:
            raise ValueError("channel_map and channel_freqs_hz are both given; use one")
        rate = positive("samp_rate", band_rate)
        channel_map = [_nearest(f, channels, rate, center_freq) for f in channel_freqs_hz]
    if channel_map is None:
        return None
    return [whole("a channel", k, channels - 1, 0) for k in channel_map]


def _nearest(freq_hz: float, channels: int, rate: float, center_freq: float) -> int:
    if not abs(freq_hz - center_freq) <= rate / 2:
        raise ValueError(
            f"channel_freqs_hz has {freq_hz}; use {center_freq - rate / 2} to "
            f"{center_freq + rate / 2} Hz"
        )
    return round((freq_hz - center_freq) / rate * channels) % channels


class Resampler(Stream):
    """Resamples [..., samples] by interpolation / decimation, as the block does.

    Args:
        taps: a real or complex low-pass filter, at interpolation times the input's rate.
            None designs GNU Radio's.
        fractional_bw: where the designed pass band ends, as a share of the lower rate.
        align: "stock" gives GNU Radio's samples, "causal" those of SciPy's upfirdn, and
            "centered" those of its resample_poly, which have no delay.
    """

    def __init__(
        self,
        interpolation: int,
        decimation: int,
        taps: Array | None = None,
        fractional_bw: float = 0.4,
        *,
        align: str = "stock",
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
    ) -> None:
        super().__init__(
            "resampler",
            device,
            input_type,
            (),
            output_type=output_type,
            interpolation=whole("interpolation", interpolation, 2**32 - 1),
            decimation=whole("decimation", decimation, 2**32 - 1),
            taps=Taps.if_any(taps, 2**24),
            fractional_bw=fractional_bw,
            align=align,
        )
