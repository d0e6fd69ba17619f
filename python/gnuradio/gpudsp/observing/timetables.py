"""The messages of a tracker."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pmt

from gpudsp._times import unix_time

from .observation import Floats
from .sky import Sky, rate_of

# Cubic Hermite interpolation is then within 1e-12 of the baseline's length.
_DELAY_STEP_S = 60.0
# The angle swings fast near the zenith. This follows it to 0.2 degrees from there.
_ANGLE_STEP_S = 10.0
_LEAD_S = 120.0
_RENEWAL_S = 3600.0  # what a block that has outrun its timetable gets at a time


@dataclass(frozen=True)
class Timetables:
    """Of one source, in one run. Seconds count from `start_s`."""

    sky: Sky
    positions_m: Floats
    start_s: float
    dated: bool

    def from_time(self, table: Callable[[float, float], Any], time_s: float) -> Any:
        """For a block whose stream has come to this Unix time, outside its timetable."""
        seconds = unix_time("the stream's time", time_s) - self.start_s
        return table(seconds, seconds + _RENEWAL_S)

    def delays(self, first_s: float, last_s: float) -> Any:
        delays_s = functools.partial(self.sky.delays_s, self.positions_m)
        times_s = self._rows(first_s, last_s, _DELAY_STEP_S)
        rates = rate_of(delays_s, times_s)
        return self._message(first_s, _DELAY_STEP_S, delays_s(times_s), rates)

    def angle(self, first_s: float, last_s: float) -> Any:
        times_s = self._rows(first_s, last_s, _ANGLE_STEP_S)
        nudge_s = 1 / 16  # exact when added to a Unix time
        before, angles, after = (
            self.sky.parallactic_angle_rad(times_s + n * nudge_s) for n in (-1, 0, 1)
        )
        turned = (after - before + np.pi) % (2 * np.pi) - np.pi
        # At the zenith the angle jumps, and its rate would throw a cubic far off.
        fastest = np.pi / _ANGLE_STEP_S
        rates = np.clip(turned / (2 * nudge_s), -fastest, fastest)
        return self._message(first_s, _ANGLE_STEP_S, np.unwrap(angles), rates)

    def _rows(self, first_s: float, last_s: float, step_s: float) -> Floats:
        first_s = math.floor(first_s) - _LEAD_S
        steps = np.arange(math.ceil((last_s - first_s) / step_s) + 1)
        return self.start_s + first_s + step_s * steps

    def _message(
        self, first_s: float, step_s: float, values: Floats, rates: Floats
    ) -> Any:
        assert self.sky.source
        return _pmt_dict(
            {
                "start_time": pmt.from_double(self.start_s),
                "dated": pmt.from_bool(self.dated),
                "source": pmt.to_pmt(self.sky.source.arguments()),
                "first_s": pmt.from_double(math.floor(first_s) - _LEAD_S),
                "step_s": pmt.from_double(step_s),
                "values": pmt.init_f64vector(values.size, values.ravel().tolist()),
                "rates": pmt.init_f64vector(rates.size, rates.ravel().tolist()),
                "columns": pmt.from_long(values.size // len(values)),
            }
        )


def _pmt_dict(entries: dict[str, Any]) -> Any:
    made = pmt.make_dict()
    for key, value in entries.items():
        made = pmt.dict_add(made, pmt.intern(key), value)
    return made
