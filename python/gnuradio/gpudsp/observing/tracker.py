"""The block that steers the correlator and the feed rotation."""

import functools
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import ArrayLike

from gpudsp._times import Time, unix_time

from .._failures import Fallible
from .._lifetime import KeptAlive
from ..gpudsp_python import _MessageReaders, _RunWatch
from .commands import CMD, source_after
from .observation import (
    Floats,
    Site,
    Source,
    given_start_s,
    input_positions,
    number,
)
from .sky import DAY_S, Sky, rate_of
from .timetables import Timetables

_POLL_S = 0.05


class tracker(KeptAlive, Fallible, gr.basic_block):  # type: ignore[misc]
    """Sends timetables of a source's geometric delays and parallactic angle.

    Connect `delays` to the `cmd` port of `xcorr`, and `angle` to that of `feed_rotation`.
    The source is ICRS `ra_deg` and `dec_deg`, or `body="sun"`. `start_time` is the UTC of
    the stream's first sample. None is for a stream that is live, or has UTC in its tags.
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
        self._positions_m = input_positions(antennas_enu_m, input_antennas)
        self._sky = Sky(site, Source.of(ra_deg, dec_deg, body))
        self._given_start_s = given_start_s(start_time)
        self._duration_s = number("duration_s", duration_s, 1, 31 * DAY_S)

        self._lock = threading.RLock()
        self._runs = _RunWatch()
        self._readers: Any = None  # those of the latest run
        self._start_s = 0.0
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
        self._failure.forget()
        try:
            with self._lock:
                if not self._runs.is_resumed(self.gateway):
                    given = self._given_start_s
                    self._start_s = time.time() if given is None else given
                    self._started = time.monotonic()
                self._readers = None
                self._obey_commands()
                self._readers = _MessageReaders(self.gateway)
                self._publish()
        except Exception as error:
            self._fail(f"no timetable was sent: {error}", is_of_start=True)
        # Nothing tells a block with no stream that a file has ended, so the flowgraph
        # would wait for it forever. It leaves the scheduler now, and _serve goes on.
        done = pmt.cons(pmt.intern("done"), pmt.from_long(1))
        self.gateway._post(pmt.intern("system"), done)
        return True

    def stop(self) -> bool:
        with self._lock:
            if readers := self._readers:
                readers.take_over()
                if readers.are_running():
                    threading.Thread(
                        target=self._serve, args=[readers], daemon=True
                    ).start()
        return True

    def _serve(self, readers: Any) -> None:
        """Takes commands, and renews the timetables, for as long as their readers run."""
        while True:
            time.sleep(_POLL_S)
            with self._lock:
                if readers is not self._readers or not readers.are_running():
                    return
                try:
                    self._obey_commands()
                    if time.monotonic() - self._published > self._duration_s / 2:
                        self._publish()
                except Exception as error:
                    self._fail(f"no timetable was sent: {error}")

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
        if self._readers is None:
            return
        self._published = time.monotonic()
        # A file may be behind the wall clock or ahead of it, so reach out both ways.
        elapsed_s = self._published - self._started
        first_s, last_s = (
            max(0, elapsed_s - self._duration_s),
            elapsed_s + self._duration_s,
        )
        dated = self._given_start_s is not None
        tables = Timetables(self._sky, self._positions_m, self._start_s, dated)
        for port, key, table in (
            ("delays", "delay_track", tables.delays),
            ("angle", "angle_track", tables.angle),
        ):
            renew = functools.partial(tables.from_time, table)
            self._readers.send(port, key, table(first_s, last_s), renew)


def _unix_times(times: Time | Sequence[Time] | Floats) -> tuple[Floats, tuple[int, ...]]:
    given = np.asarray(times, object)
    return np.array([unix_time("a time", t) for t in given.flat], float), given.shape
