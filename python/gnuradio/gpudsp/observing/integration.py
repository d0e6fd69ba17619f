"""What the sink knows of one item of a correlator, from its tags."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from gpudsp._times import EARLIEST_UTC_S

from .observation import Floats, Source

Visibilities = NDArray[Any]  # complex64 or complex128
Corrections = dict[str, tuple[float, ...]]  # for each input, by the correlator's names

_BAND_KEYS = ("channel_freqs_hz", "bin_width_hz", "rx_freq")


def effective(corrections: Corrections) -> Corrections:
    """Those that do something."""
    return {
        name: values
        for name, values in corrections.items()
        if set(values) != {1.0 if name == "gain" else 0.0}
    }


def in_words(corrections: Corrections) -> str:
    each = (
        f"{name} {', '.join(f'{value:.9g}' for value in values)}"
        for name, values in corrections.items()
    )
    return "; ".join(each) or "nothing"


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
    values: Visibilities  # [baseline, bin], in the item's order
    band: Band
    start_s: float  # Unix time
    duration_s: float
    period_s: float  # the duration of one that is not cut short
    timed: bool  # if not, the duration stands in for one that is not known
    averages: int
    flagged: bool
    dated: bool  # if not, its time is only the computer's at the start of the run
    # What the correlator steered to: a source, or one that it cannot name, or nothing.
    tracked: Source | bool
    removed: Corrections  # by the correlator; empty if the tags do not say

    @property
    def middle_s(self) -> float:
        return self.start_s + self.duration_s / 2


@dataclass
class TagReader:
    """Follows one run of a stream. A tag holds until the next with its key."""

    next_start_s: float
    dated: bool  # whether that is known to be true
    _clock_origin_s: float | None = None  # the UTC at which a radio's own clock read 0
    _is_first: bool = True
    _held: dict[str, Any] = field(default_factory=dict)
    _band: Band | None = None  # kept until a tag changes it, as it is slow to read
    _tracked: Source | bool = True  # with no tag, the sink's user knows best
    _removed: Corrections = field(default_factory=dict)

    def read(self, values: Visibilities, tags: dict[str, Any]) -> Integration:
        is_same_band = all(
            pmt.equal(tags[key], self._held.get(key, pmt.PMT_NIL))
            for key in _BAND_KEYS
            if key in tags
        )
        self._held.update(tags)
        if not (self._band and is_same_band):
            self._band = self._read_band(values.shape[1])
        self._read_steering(tags)
        duration_s = self._positive("integration_s")
        # With no duration, later times could not be squared with the ones made up.
        if "rx_time" in tags and (duration_s or self._is_first):
            self.next_start_s = self._utc(tags["rx_time"])
        start_s, self._is_first = self.next_start_s, False
        self.next_start_s += duration_s or 1.0
        return Integration(
            values,
            self._band,
            start_s,
            duration_s or 1.0,
            1 / rate_hz if (rate_hz := self._positive("rx_rate")) else duration_s or 1.0,
            duration_s is not None,
            int(self._positive("averages") or 1),
            pmt.is_true(tags.get("flagged", pmt.PMT_F))
            or pmt.is_true(self._held.get("spoiled", pmt.PMT_F)),
            self.dated,
            self._tracked,
            self._removed,
        )

    def _read_steering(self, tags: dict[str, Any]) -> None:
        if "tracked" in tags:
            said = pmt.to_python(tags["tracked"])
            self._tracked = (
                Source.of(*map(said.get, ("ra_deg", "dec_deg", "body")))
                if isinstance(said, dict)
                else bool(said)
            )
        if "corrections" in tags:
            said = pmt.to_python(tags["corrections"])
            self._removed = {name: tuple(map(float, said[name])) for name in sorted(said)}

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
            self.dated = True
            return reading_s
        if self._clock_origin_s is None:
            self._clock_origin_s = self.next_start_s - reading_s
        return self._clock_origin_s + reading_s

    def _read_band(self, bins: int) -> Band:
        width_hz = self._positive("bin_width_hz")
        freqs = self._held.get("channel_freqs_hz", pmt.PMT_NIL)
        if pmt.is_f64vector(freqs) and pmt.length(freqs) == bins:
            freqs_hz = tuple(pmt.f64vector_elements(freqs))
            if width_hz is None:
                width_hz = float(min(np.diff(np.unique(freqs_hz)).tolist() or [1]))
            return Band(freqs_hz, width_hz, False)
        numbered = (self._number("rx_freq") or 0.0) + np.arange(bins, dtype=float)
        return Band(tuple(numbered), width_hz or 1.0, bins > 1 or width_hz is None)
