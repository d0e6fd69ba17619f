"""The tuner."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core, _doppler, _tuning
from .._arguments import positive
from .._arrays import Array
from .._times import Time
from ._stream import Stream


class Tuner(Stream):
    """Tunes [..., samples] into [..., frames, tuners], as the tuner block does.

    Args:
        freqs_hz: each within samp_rate / 2 of center_freq.
        out_rate_hz: any rate up to samp_rate.
        bandwidth_hz: the flat, two-sided pass band, for all tuners or for each. None is
            0.8 out_rate_hz.
        taps: a low-pass filter at samp_rate, in place of that, for a whole decimation.
        atten: the designed filter's stop band, in dB: 20 to 120, or to 260 if input_type
            or output_type is of doubles.
        doppler: rows of a time in seconds from the stream's start, and then the Hz to add
            to all the frequencies, or to each; or the path of a text file of those.
        start_time: of the first sample, for a table in Unix time.
    """

    def __init__(
        self,
        freqs_hz: Array,
        samp_rate: float,
        out_rate_hz: float,
        *,
        bandwidth_hz: Array | None = None,
        taps: Array | None = None,
        atten: float = 80,
        doppler: Array | None = None,
        start_time: Time | None = None,
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
        center_freq: float = 0.0,
    ) -> None:
        if not math.isfinite(center_freq):
            raise ValueError(f"center_freq is {center_freq}; use a finite frequency")
        self._center_freq, self._start_time = center_freq, start_time
        self._doppler = _doppler.from_first_sample(doppler, start_time)
        rate = positive("samp_rate", samp_rate)
        super().__init__(
            "tuner",
            device,
            input_type,
            (-1,),
            output_type=output_type,
            freqs_hz=self._offsets(freqs_hz),
            **_tuning.filter_config(rate, out_rate_hz, bandwidth_hz, taps, atten),
        )
        if len(self._doppler):
            self.output_count(0)  # which makes the core check the table

    def set_freqs_hz(self, freqs_hz: Array) -> None:
        """Retunes from the next piece's first sample on, and keeps each phase."""
        offsets = self._offsets(freqs_hz)
        self.output_count(0)
        with self._lock:
            config: dict[str, Any] = self._config | {"freqs_hz": offsets}
            request = _core.Request("tuner", input_type=self._input_type, **config)
            request.format()  # it refuses NaN too
            self._core.set_freqs_hz(offsets, len(offsets))
            self._config = config

    def set_doppler(self, doppler: Array | None) -> None:
        """Another table, or none, from the next frame on. It keeps each phase."""
        table = _doppler.from_first_sample(doppler, self._start_time)
        self.output_count(0)
        with self._lock:
            _tuning.set_doppler(self._core, table)
            self._doppler = table

    def _offsets(self, freqs_hz: Array) -> NDArray[np.float64]:
        return _tuning.hertz("freqs_hz", freqs_hz) - self._center_freq

    def _prepare(self, core: _core.Stream, is_complex: bool) -> None:
        if len(self._doppler):
            _tuning.set_doppler(core, self._doppler)
