"""What the sink knows of one item of a correlator, from its tags."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from ._observation import EARLIEST_UTC_S, Floats


@dataclass(frozen=True)
class Band:
    freqs_hz: tuple[float, ...]  # in the item's order
    width_hz: float
    guessed: bool  # the tags gave no frequencies, so these only number the bins

    @property
    def order(self) -> NDArray[np.intp]:
        return np.argsort(self.freqs_hz, kind="stable")

    @property
    def ascending_hz(self) -> Floats:
        return np.sort(self.freqs_hz)


@dataclass(frozen=True)
class Integration:
    values: NDArray[np.complex64]  # [baseline, bin], in the item's order
    band: Band
    start_s: float  # Unix time
    duration_s: float
    timed: bool  # if not, the duration stands in for one that is not known
    averages: int
    flagged: bool

    @property
    def middle_s(self) -> float:
        return self.start_s + self.duration_s / 2


@dataclass
class TagReader:
    """Follows one run of a stream. A tag holds until the next with its key."""

    next_start_s: float
    _clock_origin_s: float | None = None  # the UTC at which a radio's own clock read 0
    _is_first: bool = True
    _held: dict[str, Any] = field(default_factory=dict)

    def read(self, values: NDArray[np.complex64], tags: dict[str, Any]) -> Integration:
        self._held.update(tags)
        duration_s = self._positive("integration_s")
        # With no duration, later times could not be squared with the ones made up.
        if "rx_time" in tags and (duration_s or self._is_first):
            self.next_start_s = self._utc(tags["rx_time"])
        start_s, self._is_first = self.next_start_s, False
        self.next_start_s += duration_s or 1.0
        return Integration(
            values,
            self._band(values.shape[1]),
            start_s,
            duration_s or 1.0,
            duration_s is not None,
            int(self._positive("averages") or 1),
            "flagged" in tags and pmt.is_true(tags["flagged"]),
        )

    def _number(self, key: str) -> float | None:
        value = pmt.to_python(self._held.get(key, pmt.PMT_NIL))
        return value if isinstance(value, int | float) and np.isfinite(value) else None

    def _positive(self, key: str) -> float | None:
        value = self._number(key)
        return value if value and value > 0 else None

    def _utc(self, rx_time: Any) -> float:
        reading = pmt.to_python(rx_time)
        if not isinstance(reading, tuple) or len(reading) != 2:
            return self.next_start_s
        reading_s = float(reading[0] + reading[1])
        if reading_s >= EARLIEST_UTC_S:
            return reading_s
        if self._clock_origin_s is None:
            self._clock_origin_s = self.next_start_s - reading_s
        return self._clock_origin_s + reading_s

    def _band(self, bins: int) -> Band:
        width_hz = self._positive("bin_width_hz")
        freqs = self._held.get("channel_freqs_hz", pmt.PMT_NIL)
        if pmt.is_f64vector(freqs) and pmt.length(freqs) == bins:
            freqs_hz = tuple(pmt.f64vector_elements(freqs))
            if width_hz is None:
                width_hz = float(min(np.diff(np.unique(freqs_hz)).tolist() or [1]))
            return Band(freqs_hz, width_hz, False)
        numbered = (self._number("rx_freq") or 0.0) + np.arange(bins, dtype=float)
        return Band(tuple(numbered), width_hz or 1.0, bins > 1 or width_hz is None)
