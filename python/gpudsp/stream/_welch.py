"""Welch's spectra."""

from typing import Any

import numpy as np

from .. import _core, _windows
from .._arguments import Taps, positive, whole
from ._stream import Stream

_DETRENDS = {False: 0, True: 1, "constant": 1, "linear": 2}


class Welch(Stream):
    """Gives [..., spectra, bins] of [..., samples], as the pwelch block does.

    Complex samples give nfft bins in FFT order, and real ones nfft // 2 + 1.

    Args:
        nperseg, averages: the samples in a segment, and the segments in a spectrum.
        noverlap, nfft: None is half of nperseg, and nperseg.
        window: as for scipy.signal.get_window, or an array of values.
        scaling: "density", "spectrum" or "raw".
        detrend: True or "constant" takes each segment's mean out, and "linear" its line.
        mode: "mean", "median" or "kurtosis" of each spectrum's own segments, or "max"
            or "exponential" of all.
        alpha: in "exponential", a segment's weight is (1 - alpha)^age.
        db, shift: 10 log10 of the power, and ascending frequencies.
        samp_rate: in Hz, for a density. None is 1.
    """

    def __init__(
        self,
        nperseg: int,
        averages: int,
        *,
        noverlap: int | None = None,
        nfft: int | None = None,
        window: Any = "hann",
        scaling: str = "density",
        detrend: bool | str = False,
        mode: str = "mean",
        alpha: float = 0.1,
        db: bool = False,
        shift: bool = False,
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
        samp_rate: float | None = None,
    ) -> None:
        size = whole("nperseg", nperseg, 2**24)
        if detrend not in tuple(_DETRENDS):
            raise ValueError(f"detrend is {detrend!r}; use False, 'constant' or 'linear'")
        super().__init__(
            "welch",
            device,
            input_type,
            (-1,),
            output_type=output_type,
            nperseg=size,
            averages=whole("averages", averages, 2**40),
            noverlap=size // 2
            if noverlap is None
            else whole("noverlap", noverlap, size - 1, 0),
            nfft=size if nfft is None else whole("nfft", nfft, 2**24, size),
            window=Taps.of("window", _windows.values(window, size), 2**24),
            scaling=scaling,
            detrend=_DETRENDS[detrend],
            mode=mode,
            alpha=positive("alpha", alpha),
            db=db,
            shift=shift,
            samp_rate=1.0 if samp_rate is None else positive("samp_rate", samp_rate),
        )

    def kurtosis_thresholds(self, false_alarm_rate: float) -> tuple[float, float]:
        """The kurtosis of Gaussian noise is below the first or above the second in that
        share of the bins, half on each side."""
        config, found = self._request(self._input_type or "cf32", 1).config, np.empty(2)
        rate = positive("false_alarm_rate", false_alarm_rate)
        _core.call("welch_kurtosis_thresholds", config, rate, found, found[1:])
        return float(found[0]), float(found[1])
