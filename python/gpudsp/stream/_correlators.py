"""The FX correlator, its X stage alone, and the lag correlator."""

from .. import _core, _correlation
from .._arguments import whole
from .._arrays import Array
from ._stream import Stream


class Correlator(Stream):
    """Gives [integrations, baselines, bins] of [inputs, samples], as xcorr does.

    Args:
        ninputs, numchans: 2 to 64 inputs, and the FFT's length.
        averages: the frames in an integration.
        max_skew_samples: how far the corrections may set the inputs apart.

    The others are as for gpudsp.signal.fx_correlate.
    """

    def __init__(
        self,
        ninputs: int,
        numchans: int,
        averages: int,
        *,
        taps: Array | None = None,
        taps_per_channel: int = 4,
        offset_samples: Array | None = None,
        delay_s: Array | None = None,
        shift: bool = False,
        delay_rate: Array | None = None,
        phase_rad: Array | None = None,
        phase_rate_rad_s: Array | None = None,
        gain: Array | None = None,
        remove_dc: bool = False,
        mode: str = "spectrum",
        band_hz: tuple[float, float] | None = None,
        normalize: bool = False,
        max_skew_samples: int | None = None,
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
        samp_rate: float | None = None,
        center_freq: float = 0.0,
    ) -> None:
        n, continuum = whole("ninputs", ninputs, 64, 2), _correlation.is_continuum(mode)
        skew = max_skew_samples
        super().__init__(
            "xcorr",
            device,
            input_type,
            (n * (n + 1) // 2, -1),
            output_type=output_type,
            **_correlation.sizes(n, numchans, taps, taps_per_channel),
            averages=whole("averages", averages, 2**40),
            max_skew=None if skew is None else whole("max_skew_samples", skew, 2**29),
            remove_dc=remove_dc,
            continuum=continuum,
            normalize=normalize,
            shift=shift,
        )
        self._tuning = _correlation.Tuning(samp_rate, center_freq, band_hz)
        self._tuning.check_band(self._config["numchans"], is_complex=True)
        corrections = (
            offset_samples,
            delay_s,
            delay_rate,
            phase_rad,
            phase_rate_rad_s,
            gain,
        )
        self._steering = _correlation.Steering(n, self._tuning, continuum, *corrections)
        most = skew or (2**23 if n <= 8 else 2**26 // n)
        if (spread := self._steering.spread_samples()) > most:
            raise ValueError(
                f"the corrections set the inputs {spread:.0f} samples apart; raise "
                f"max_skew_samples from {most} to that"
            )

    def _prepare(self, core: _core.Stream, is_complex: bool) -> None:
        self._tuning.check_band(self._config["numchans"], is_complex)
        self._steering.apply(core)


class XEngine(Stream):
    """Gives [integrations, baselines, channels] of [inputs, frames, channels], such as a
    Channelizer's, as the x_engine block does. The arguments are Correlator's."""

    def __init__(
        self,
        ninputs: int,
        numchans: int,
        averages: int,
        *,
        mode: str = "spectrum",
        normalize: bool = False,
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
    ) -> None:
        n = whole("ninputs", ninputs, 64, 2)
        super().__init__(
            "xcorr",
            device,
            input_type,
            (n * (n + 1) // 2, -1),
            output_type=output_type,
            ninputs=n,
            numchans=whole("numchans", numchans, 2**20),
            averages=whole("averages", averages, 2**40),
            channelized=True,
            continuum=_correlation.is_continuum(mode),
            normalize=normalize,
            max_skew=1,  # a piece has as much of every input
        )


class LagCorrelator(Stream):
    """Gives [stretches, inputs - 1, lags] of [inputs, samples], as the block does.

    Each `length` samples give sum(x[i, n + lag] * conj(x[0, n])), for the lags from
    -max_lag to max_lag.

    Args:
        band_hz: keeps only the frequencies between these two.
        whiten: keeps only each frequency's phase.
        samp_rate, center_freq: in Hz, for band_hz.
    """

    def __init__(
        self,
        ninputs: int,
        length: int,
        max_lag: int,
        *,
        band_hz: tuple[float, float] | None = None,
        whiten: bool = False,
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
        samp_rate: float | None = None,
        center_freq: float = 0.0,
    ) -> None:
        n, size = whole("ninputs", ninputs, 64, 2), whole("length", length, 2**27)
        reach = whole("max_lag", max_lag, size - 1, 0)
        super().__init__(
            "lag_correlator",
            device,
            input_type,
            (n - 1, -1),
            output_type=output_type,
            ninputs=n,
            length=size,
            max_lag=reach,
        )
        self._tuning = _correlation.Tuning(samp_rate, center_freq, band_hz)
        self._tuning.check_band(1 << (size + reach - 1).bit_length(), is_complex=True)
        self._whiten = bool(whiten)

    def _prepare(self, core: _core.Stream, is_complex: bool) -> None:
        core.set_band(*self._tuning.band)
        core.set_whiten(self._whiten)
