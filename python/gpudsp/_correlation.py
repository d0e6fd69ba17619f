"""The correlator's arguments, as the array function and the stream class take them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core
from ._arguments import Taps, whole

# In the order of gpudsp_correction, with the value that changes nothing.
_CORRECTIONS = {
    "offset_samples": 0,
    "delay_s": 0,
    "delay_rate": 0,
    "phase_rad": 0,
    "phase_rate_rad_s": 0,
    "gain": 1,
}
_NEED_THE_RATE = ("delay_s", "delay_rate", "phase_rate_rad_s")


def _for_each(name: str, given: _arrays.Array, ninputs: int) -> NDArray[Any]:
    values = _arrays.to_numpy(name, given)
    if values.shape != (ninputs,) or values.dtype.kind == "c":
        raise ValueError(
            f"{name} is {given!r}; give {ninputs} real numbers, one an input"
        )
    if name == "gain" and not values.all():
        raise ValueError(f"gain is {given!r}; use gains above 0")
    return values


def sizes(
    ninputs: int, numchans: int, taps: _arrays.Array | None, taps_per_channel: int
) -> dict[str, Any]:
    """Those fields of the config."""
    baselines = ninputs * (ninputs + 1) // 2
    channels = whole("numchans", numchans, min(2**20, 2**26 // baselines))
    deepest = min(1024, 2**26 // channels)
    depth = whole("taps_per_channel", taps_per_channel, deepest)
    given = None if taps is None else Taps.of("taps", taps, deepest * channels)
    if given and given.is_complex:
        raise ValueError("taps are complex; use real ones")
    return {
        "ninputs": ninputs,
        "numchans": channels,
        "taps": given,
        "taps_per_channel": depth,
    }


def is_continuum(mode: str) -> bool:
    if mode not in ("spectrum", "continuum"):
        raise ValueError(f"mode is {mode!r}; use 'spectrum' or 'continuum'")
    return mode == "continuum"


class Tuning:
    """Where the band lies, and the part of it that is wanted, in cycles a sample."""

    def __init__(
        self,
        samp_rate: float | None,
        center_freq: float,
        band_hz: tuple[float, float] | None,
    ) -> None:
        self.samp_rate, self.center_freq, self.band_hz = samp_rate, center_freq, band_hz
        self.rate = 1.0 if samp_rate is None else samp_rate
        if not 0 < self.rate < np.inf:
            raise ValueError(f"samp_rate is {samp_rate!r}; use a positive rate in Hz")
        self.need_rate("band_hz", band_hz)
        ends = (-np.inf, np.inf) if band_hz is None else band_hz
        self.band = [(f - center_freq) / self.rate for f in ends]

    def need_rate(self, name: str, value: object) -> None:
        if value is not None and self.samp_rate is None:
            raise ValueError(f"{name} is given without samp_rate; give that too")

    def check_band(self, size: int, is_complex: bool) -> None:
        """That it holds a bin of such a transform."""
        if self.band_hz is None:
            return
        at, band = (np.fft.fftfreq if is_complex else np.fft.rfftfreq)(size), self.band
        if len(band) != 2 or not ((at > band[0] - 1e-12) & (at < band[1] + 1e-12)).any():
            raise ValueError(
                f"band_hz is {self.band_hz!r}; give a low and a high end that hold a "
                f"bin, about the center_freq of {self.center_freq}"
            )


class Steering:
    """What a correlator is told once it is made: its corrections and its band."""

    def __init__(
        self,
        ninputs: int,
        tuning: Tuning,
        continuum: bool,
        *corrections: _arrays.Array | None,
    ) -> None:
        """The corrections are in the order of gpudsp_correction."""
        given = dict(zip(_CORRECTIONS, corrections, strict=True))
        for name in _NEED_THE_RATE:
            tuning.need_rate(name, given[name])
        if tuning.band_hz is not None and not continuum:
            raise ValueError("band_hz is given for a spectrum; use mode='continuum'")
        self._tuning = tuning
        self._rows = np.array([list(_CORRECTIONS.values())], float).repeat(ninputs, 0)
        for column, (name, values) in enumerate(given.items()):
            if values is not None:
                self._rows[:, column] = _for_each(name, values, ninputs)

    def spread_samples(self, n_samples: int = 0) -> float:
        """The most that the corrections can set the inputs apart, within so many."""
        offsets, delays_s, rates = self._rows.T[:3]
        at_start = np.ptp(offsets + delays_s * self._tuning.rate)
        return float(at_start + np.ptp(rates) * n_samples)

    def apply(self, correlator: _core.Stream) -> None:
        correlator.set_corrections(
            self._rows, self._tuning.rate, self._tuning.center_freq
        )
        correlator.set_band(*self._tuning.band)
