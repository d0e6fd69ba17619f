"""Whether a radio's clock may be believed about the length of a gap.

A clock is read only at the start and after each gap, so a wrong pace looks like a longer
or a shorter gap. SoapyRTLSDR 0.3.3's counts bytes, and so runs at twice the pace.
The computer's clock is too rough to measure a gap, but it does show that.
"""

from dataclasses import dataclass

EARLY_S = 0.3  # by how much buffers can make the computer's reckoning too short
_LATE_S = 1.0  # or too long
_DRIFT = 2e-4  # of one crystal against another


@dataclass(frozen=True)
class Elapsed:
    """From one sample to a later one, in three reckonings."""

    clock_s: float  # the radio's
    counted_s: float  # the length of the samples that came
    waited_s: float  # the computer's

    @property
    def looks_doubled(self) -> bool:
        return self.clock_s >= 2 * self.counted_s and self.clock_s > 1.4 * self.waited_s

    @property
    def is_believable(self) -> bool:
        """For samples that came straight from the radio."""
        ahead_s, drift_s = self.clock_s - self.waited_s, _DRIFT * self.waited_s
        return -_LATE_S - drift_s < ahead_s < EARLY_S + drift_s and not self.looks_doubled
