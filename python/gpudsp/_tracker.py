"""The block that steers the correlator and the feed rotation."""

import math
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import ArrayLike

from ._commands import CMD, source_after
from ._lifetime import KeptAlive
from ._observation import (
    Floats,
    Site,
    Source,
    Time,
    antenna_positions,
    antennas_of_inputs,
    number,
    unix_time,
)
from ._sky import DAY_S, Sky, rate_of

# Cubic Hermite interpolation is then within 1e-12 of the baseline's length.
_DELAY_STEP_S = 60.0
# The angle swings fast near the zenith. This follows it to 0.2 degrees from there.
_ANGLE_STEP_S = 10.0
_LEAD_S = 120.0
_POLL_S = 0.05


class tracker(KeptAlive, gr.basic_block):  # type: ignore[misc]
    """Sends timetables of a source's geometric delays and parallactic angle.

    Connect `delays` to the `cmd` port of `xcorr`, and `angle` to that of `feed_rotation`.
    The source is ICRS `ra_deg` and `dec_deg`, or `body="sun"`. `start_time` is the UTC of
    the stream's first sample, and None is the moment that the flowgraph starts.
    """

    def __init__(
        self,
        latitude_deg: float,
        longitude_deg: float,
        antennas_enu_m: ArrayLike,
        *,
        height_m: float = 0.0,
        input_antennas: Sequence[int] | None = None,
        ra_deg: float | None = None,
        dec_deg: float | None = None,
        body: str | None = None,
        start_time: Time | None = None,
        dut1_s: float | None = None,
        duration_s: float = DAY_S,
    ) -> None:
        super().__init__("tracker", None, None)
        site = Site.of(latitude_deg, longitude_deg, height_m, dut1_s)
        antennas = antenna_positions(antennas_enu_m)
        self._positions_m = antennas[antennas_of_inputs(input_antennas, len(antennas))]
        self._sky = Sky(site, Source.of(ra_deg, dec_deg, body))
        self._given_start_s = (
            None if start_time is None else unix_time("start_time", start_time)
        )
        self._duration_s = number("duration_s", duration_s, 1, 31 * DAY_S)

        self._lock = threading.RLock()
        self._serving = False
        self._start_s: float | None = None  # until the first run
        self._started = self._published = 0.0  # on the monotonic clock
        self.message_port_register_in(CMD)
        self.message_port_register_out(pmt.intern("delays"))
        self.message_port_register_out(pmt.intern("angle"))

    def set_source(
        self,
        ra_deg: float | None = None,
        dec_deg: float | None = None,
        body: str | None = None,
    ) -> None:
        """Turns to another source, and sends new timetables."""
        self._turn_to(Source.of(ra_deg, dec_deg, body))

    def delays_s(self, times: Time | Sequence[Time] | Floats) -> Floats:
        """[..., input]: how long after the site's origin each input sees the wave."""
        times_s, shape = _unix_times(times)
        return self._delays_s(times_s).reshape(*shape, len(self._positions_m))

    def delay_rates(self, times: Time | Sequence[Time] | Floats) -> Floats:
        """[..., input], in seconds per second."""
        times_s, shape = _unix_times(times)
        return rate_of(self._delays_s, times_s).reshape(*shape, len(self._positions_m))

    def parallactic_angle_rad(self, times: Time | Sequence[Time] | Floats) -> Floats:
        """From north through east to the zenith, at the source; from -pi to pi."""
        times_s, shape = _unix_times(times)
        return self._sky.parallactic_angle_rad(times_s).reshape(shape)

    def start(self) -> bool:
        try:
            with self._lock:
                given = self._given_start_s
                self._start_s = time.time() if given is None else given
                self._started = time.monotonic()
                self._obey_commands()
                self._publish()
                if not self._serving:
                    self._serving = True
                    threading.Thread(target=self._serve, daemon=True).start()
        except Exception as error:  # one that escaped would hang the flowgraph
            self.logger.error(f"no timetable was sent: {error}")
        # Nothing tells a block with no stream that a file has ended, so the flowgraph
        # would wait for it forever. It leaves the scheduler now, and _serve goes on.
        done = pmt.cons(pmt.intern("done"), pmt.from_long(1))
        self.to_basic_block()._post(pmt.intern("system"), done)
        return True

    def _serve(self) -> None:
        """Takes commands, and renews the timetables, until their readers are no more."""
        while True:
            time.sleep(_POLL_S)
            with self._lock:
                try:
                    self._obey_commands()
                    if time.monotonic() - self._published > self._duration_s / 2:
                        self._publish()
                except Exception as error:
                    if "block not found" in str(error):
                        self._serving = False
                        return
                    self.logger.error(f"no timetable was sent: {error}")

    def _obey_commands(self) -> None:
        source, obeyed = self._sky.source, False
        for _ in range(self.nmsgs(CMD)):
            try:
                source = source_after(self.delete_head_nowait(CMD), source)
                obeyed = True
            except ValueError as error:
                self.logger.error(f"cmd: the source is unchanged: {error}")
        if obeyed:
            self._turn_to(source)

    def _turn_to(self, source: Source | None) -> None:
        with self._lock:
            self._sky = Sky(self._sky.site, source)
            self._publish()

    def _delays_s(self, times_s: Floats) -> Floats:
        return self._sky.delays_s(self._positions_m, times_s)

    def _publish(self) -> None:
        start_s = self._start_s
        if start_s is None:
            return
        self._published = time.monotonic()
        # A file may be behind the wall clock or ahead of it, so reach out both ways.
        elapsed_s = self._published - self._started
        first_s = math.floor(max(0, elapsed_s - self._duration_s)) - _LEAD_S
        span_s = elapsed_s + self._duration_s - first_s

        def rows(step_s: float) -> Floats:
            return start_s + first_s + step_s * np.arange(math.ceil(span_s / step_s) + 1)

        def send(
            port: str, key: str, step_s: float, values: Floats, rates: Floats
        ) -> None:
            track = {
                "start_time": pmt.from_double(start_s),
                "first_s": pmt.from_double(first_s),
                "step_s": pmt.from_double(step_s),
                "values": pmt.init_f64vector(values.size, values.ravel().tolist()),
                "rates": pmt.init_f64vector(rates.size, rates.ravel().tolist()),
                "columns": pmt.from_long(values.size // len(values)),
            }
            self.message_port_pub(pmt.intern(port), _pmt_dict({key: _pmt_dict(track)}))

        times_s = rows(_DELAY_STEP_S)
        delays, rates = self._delays_s(times_s), rate_of(self._delays_s, times_s)
        send("delays", "delay_track", _DELAY_STEP_S, delays, rates)
        send("angle", "angle_track", _ANGLE_STEP_S, *self._angles(rows(_ANGLE_STEP_S)))

    def _angles(self, times_s: Floats) -> tuple[Floats, Floats]:
        nudge_s = 1 / 16  # exact when added to a Unix time
        before, angles, after = (
            self._sky.parallactic_angle_rad(times_s + n * nudge_s) for n in (-1, 0, 1)
        )
        turned = (after - before + np.pi) % (2 * np.pi) - np.pi
        # At the zenith the angle jumps, and its rate would throw a cubic far off.
        fastest = np.pi / _ANGLE_STEP_S
        return np.unwrap(angles), np.clip(turned / (2 * nudge_s), -fastest, fastest)


def _pmt_dict(entries: dict[str, Any]) -> Any:
    made = pmt.make_dict()
    for key, value in entries.items():
        made = pmt.dict_add(made, pmt.intern(key), value)
    return made


def _unix_times(times: Time | Sequence[Time] | Floats) -> tuple[Floats, tuple[int, ...]]:
    given = np.asarray(times, object)
    return np.array([unix_time("a time", t) for t in given.flat], float), given.shape
