"""The mean spectrum of each tuning, in the same memory however many there are."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from .history import Array, Mean
from .job import naming
from .spectrum_files import Spectrum
from .tap import Stamp

_MOST_BYTES = 32 << 20  # beyond which the sums go to a temporary file


@dataclass
class _Tuning:
    mean: Mean
    place: int
    has_gap: bool = False
    mean_has_gap: bool = False


class Tunings:
    """A gap splatters over the whole band, so with `skips_gaps` a spectrum that holds one
    is left out of the mean, unless the tuning has no other."""

    def __init__(self, shape: tuple[int, int], skips_gaps: bool) -> None:
        self._shape, self._skips_gaps = shape, skips_gaps
        self._bytes = 8 * shape[0] * shape[1]
        self._tunings: dict[float, _Tuning] = {}  # by centre frequency
        self._current: _Tuning | None = None  # the only one whose sum is at hand
        self._store = tempfile.SpooledTemporaryFile(_MOST_BYTES)  # noqa: SIM115

    def __len__(self) -> int:
        return len(self._tunings)

    @property
    def means(self) -> list[Mean]:
        """For their counts. Their sums may be stored away."""
        return [tuning.mean for tuning in self._tunings.values()]

    @property
    def any_mean_has_gap(self) -> bool:
        return any(tuning.mean_has_gap for tuning in self._tunings.values())

    def add(self, power: Array, stamp: Stamp) -> None:
        tuning = self._turn_to(stamp.center_hz, stamp.time_s)
        tuning.has_gap |= stamp.flagged
        if self._skips_gaps and tuning.mean_has_gap and not stamp.flagged:
            tuning.mean, tuning.mean_has_gap = Mean(tuning.mean.start_s), False
        is_wanted = tuning.mean_has_gap or not (tuning.mean.weight and self._skips_gaps)
        if is_wanted or not stamp.flagged:
            tuning.mean.add(power, stamp.averages)
            tuning.mean_has_gap |= stamp.flagged

    def _turn_to(self, center_hz: float, time_s: Fraction) -> _Tuning:
        is_new = center_hz not in self._tunings
        if is_new:
            self._tunings[center_hz] = _Tuning(Mean(time_s), len(self._tunings))
        tuning, last = self._tunings[center_hz], self._current
        if last and tuning is not last:
            with naming(f"keep the tunings' means in {tempfile.gettempdir()}"):
                self._store.seek(last.place * self._bytes)
                self._store.write(last.mean.sum.tobytes())
            last.mean.sum = 0.0
            if not is_new:
                tuning.mean.sum = self._stored(tuning)
        self._current = tuning
        return tuning

    def _stored(self, tuning: _Tuning) -> Array:
        self._store.seek(tuning.place * self._bytes)
        return np.frombuffer(self._store.read(self._bytes)).reshape(self._shape)

    def __iter__(self) -> Iterator[Spectrum]:
        """In ascending frequency."""
        for center_hz, tuning in sorted(self._tunings.items()):
            mean = tuning.mean
            total = mean.sum if tuning is self._current else self._stored(tuning)
            flagged = tuning.has_gap or mean.spoiled > 0
            power = total / (mean.weight or np.nan)
            yield Spectrum(power, center_hz, mean.start_s, mean.weight, flagged)
