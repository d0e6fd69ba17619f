"""A live radio as an input, through GNU Radio's Soapy source."""

import re
import time
from contextlib import closing
from fractions import Fraction
from typing import Any

import numpy as np
from gnuradio import gr

from gpudsp._times import EARLIEST_UTC_S

from .clocks import EARLY_S, Elapsed
from .formats import Bytes, Format
from .job import Job
from .quantities import now, with_unit
from .source import MOST_STREAMS, Facts, Source, time_from
from .stderr_watch import StderrWatch

_SOAPY_TYPES = {"cf32_le": "fc32", "ci16_le": "sc16", "ci8": "sc8"}
_SILENCE_S = 3
_REQUEST_S = 0.01  # some drivers fill each request before they hand it over
_RING_S = 0.5  # what the radio may get ahead by, before it overflows
_DIRECT_BAND_HZ = (0.0, 28.8e6)  # up to the rate of an RTL-SDR's converter
_HF_CURE = (
    ". For HF on an RTL-SDR V3, add ,direct_samp=2 to the radio's name. On a V4, with "
    "librtlsdr 2 or later, give --trust-freq"
)


def _set_gain(
    radio: Any, channel: int, gain_db: float | None, usual_db: float | None
) -> None:
    allowed = radio.get_gain_range(channel)
    low, high = allowed.minimum(), allowed.maximum()
    if gain_db is None and usual_db is not None:
        gain_db = min(max(usual_db, low), high)
    if radio.has_gain_mode(channel):
        radio.set_gain_mode(channel, gain_db is None)
    if gain_db is None:
        return
    if not low <= gain_db <= high:
        raise ValueError(f"--gain is {gain_db:g}; use {low:g} to {high:g} dB")
    radio.set_gain(channel, gain_db)


def _check_frequency(radio: Any, channel: int, name: str, freq_hz: float) -> None:
    """Many drivers tune to the nearest that they can, and say nothing. An RTL-SDR lists
    its tuner's band even when direct sampling has switched the tuner off."""
    bands = [(r.minimum(), r.maximum()) for r in radio.get_frequency_range(channel)]
    has_direct = any(setting.key == "direct_samp" for setting in radio.get_setting_info())
    cure = _HF_CURE * (has_direct and freq_hz < _DIRECT_BAND_HZ[1])
    if has_direct and re.search(r"[:,]\s*direct_samp\s*=\s*[12]\b", name):
        bands, cure = [_DIRECT_BAND_HZ], ", or leave out direct_samp"
    if bands and not any(low <= freq_hz <= high for low, high in bands):
        allowed = " or ".join(" to ".join(with_unit(f, "Hz") for f in b) for b in bands)
        raise ValueError(f"--freq is {with_unit(freq_hz, 'Hz')}; use {allowed}{cure}")


def _tune(radio: Any, channel: int, freq_hz: float) -> None:
    """Of an RTL-SDR's tuner that fails to lock, librtlsdr only prints a line."""
    with closing(StderrWatch(rb"PLL not locked")) as watch:
        radio.set_frequency(channel, freq_hz)
        if watch.count():
            raise ValueError(
                f"its tuner does not lock at {with_unit(freq_hz, 'Hz')}; use a frequency "
                "further inside its band"
            )


def tags_overflows() -> bool:
    """Whether this GNU Radio's Soapy source does. A build from git may have no number."""
    found = re.match(r"v?(\d+)\.(\d+)\.(\d+)", gr.version())
    return bool(found and tuple(map(int, found.groups())) >= (3, 10, 5))


def open_radio(job: Job, name: str) -> Source:
    from gnuradio import soapy  # some builds of GNU Radio lack it

    options = job.options
    rate_hz = options.rate or options.radio_defaults.get("rate")
    freq_hz = options.radio_defaults.get("freq") if options.freq is None else options.freq
    if rate_hz is None or freq_hz is None:
        missing = "--rate" if rate_hz is None else "--freq"
        raise ValueError(f"{name} needs {missing}, as in --rate 2.4M --freq 100M")
    # In ci16, some drivers fill only 12 bits, and the Soapy source does not say which.
    stored = options.format or Format.floats(True)
    if stored.datatype not in _SOAPY_TYPES:
        raise ValueError(f"--format is {stored.name}; a radio gives ci16, ci8 or cf32")
    if (streams := options.streams or 1) > MOST_STREAMS:
        raise ValueError(f"{name} has {streams} streams; the most is {MOST_STREAMS}")
    try:
        radio = soapy.source(
            name.partition(":")[2],
            _SOAPY_TYPES[stored.datatype],
            streams,
            "",
            "",
            [""],
            [""],
        )
    except (RuntimeError, ValueError) as error:
        raise RuntimeError(
            f"cannot open {name}: {error}; is it plugged in, free, and its SoapySDR "
            "module installed?"
        ) from error
    try:
        for channel in range(streams):
            radio.set_sample_rate(channel, rate_hz)
            if not options.trust_freq:
                _check_frequency(radio, channel, name, freq_hz)
            _tune(radio, channel, freq_hz)
            _set_gain(radio, channel, options.gain, options.radio_defaults.get("gain"))
            if options.radio_antenna:
                radio.set_antenna(channel, options.radio_antenna)
    except (RuntimeError, ValueError) as error:
        raise RuntimeError(f"cannot set up {name}: {error}") from error
    facts = Facts(
        name,
        stored,
        radio.get_sample_rate(0),
        radio.get_frequency(0),
        options.start_time or now(),
        streams,
        is_live=True,
        gain_db=None
        if radio.has_gain_mode(0) and radio.get_gain_mode(0)
        else radio.get_gain(0),
    )
    return (RadioSource if tags_overflows() else UntaggedRadioSource)(job, facts, radio)


class RadioSource(Source):
    """The Soapy source tags its first sample, and the first after each overflow."""

    can_overflow, can_wait = True, False

    def __init__(self, job: Job, facts: Facts, radio: Any) -> None:
        radio.set_min_output_buffer(int(min(_RING_S * facts.rate_hz, 1 << 23)))
        radio.set_max_noutput_items(max(int(_REQUEST_S * facts.rate_hz), 1))
        super().__init__(job, facts, radio, facts.streams)
        self._patience_s = float(job.options.timeout or _SILENCE_S)
        self._heard_s: float | None = None
        self._origin_s = Fraction(0)  # the Unix time at which the radio's clock read 0
        self._started_s = 0.0  # the computer's monotonic time at the first sample

    def _is_overdue(self) -> bool:
        self._heard_s = self._heard_s or time.monotonic()
        return time.monotonic() - self._heard_s > self._patience_s

    def wants_a_call(self) -> bool:
        return super().wants_a_call() or self._is_overdue()

    def read(self, frames: Bytes, inputs: list[Bytes]) -> int:
        waiting = min(map(len, inputs))
        if not waiting:
            if self._is_overdue():
                raise RuntimeError(
                    f"{self.facts.name} has given no samples for {self._patience_s:g} s; "
                    "has it been unplugged?"
                )
            return 0
        self._heard_s = time.monotonic()
        made = self._follow_overflows(min(waiting, len(frames)), waiting)
        if not made:
            return 0
        sample = np.dtype(f"u{self.facts.format.size}")
        for column, channel in enumerate(inputs):
            frames[:made].view(sample)[:, column] = channel[:made].view(sample)[:, 0]
        self.consume_each(made)
        return made

    def _follow_overflows(self, most: int, waiting: int) -> int:
        """Marks a gap before the next frame. Gives how many then follow without one."""
        tags = self.get_tags_in_window(0, 0, most)
        here = {str(t.key): t.value for t in tags if t.offset == self.frames}
        reading_s = time_from(here["rx_time"]) if "rx_time" in here else None
        if not self.frames:
            self._start_clock(reading_s, waiting)
        elif here:
            self._mark_gap(reading_s, waiting)
        return min(
            [most, *(int(t.offset) - self.frames for t in tags if t.offset > self.frames)]
        )

    def _mark_gap(self, reading_s: Fraction | None, waiting: int) -> None:
        self.overflows += 1
        rate_hz = self.facts.rate_hz
        waited_s = time.monotonic() - waiting / rate_hz - self._started_s
        if reading_s is not None:
            time_s = self._origin_s + reading_s
            elapsed = Elapsed(
                float(time_s - self.start_s), self.frames / rate_hz, waited_s
            )
            if (
                elapsed.is_believable
                and time_s > self.next_time_s()
                and self.set_time(time_s)
            ):
                return
        self.flag()
        # Or else later times would be early by the sum of all the gaps.
        if self.start_s + Fraction(waited_s - EARLY_S) > self.next_time_s():
            self.set_time(self.start_s + Fraction(waited_s))

    def _start_clock(self, reading_s: Fraction | None, waiting: int) -> None:
        self._started_s = time.monotonic() - waiting / self.facts.rate_hz
        start_s = now() - waiting / Fraction(self.facts.rate_hz)
        if reading_s is not None and EARLIEST_UTC_S <= reading_s < 4 * EARLIEST_UTC_S:
            start_s = reading_s  # it has been set, perhaps by GPS
        start_s = self.job.options.start_time or start_s
        self._origin_s = start_s - (reading_s or 0)
        self.set_time(start_s)


class UntaggedRadioSource(RadioSource):
    """Before GNU Radio 3.10.5 the Soapy source has no tags, and only prints "sO".

    The gap is then somewhere among the samples that came since the last look. Those are
    dropped, so that its place is known. Of several radios, any may have been the one.
    """

    def __init__(self, job: Job, facts: Facts, radio: Any) -> None:
        others = [s for s in job.sources if isinstance(s, UntaggedRadioSource)]
        super().__init__(job, facts, radio)
        self._radio = radio
        self._watch: StderrWatch = (
            others[0]._watch if others else StderrWatch(rb"(?<![a-z])sO")
        )
        self._reports = self._doubted_until = 0
        self._is_in_gap = False
        if not others:
            job.polls.append(self._pass_on)
            job.restorers.append(self._watch.close)

    def _pass_on(self) -> None:
        self._watch.count()

    def _follow_overflows(self, most: int, waiting: int) -> int:
        if (reports := self._watch.count()) > self._reports:
            self._reports, self._is_in_gap = reports, True
            self._doubted_until = self._radio.nitems_written(0)
        if (doubted := self._doubted_until - self.nitems_read(0)) > 0:
            self.consume_each(min(doubted, waiting))
            return 0
        if not self.frames:
            self._start_clock(None, waiting)
        elif self._is_in_gap:
            self._mark_gap(None, waiting)
        self._is_in_gap = False
        return most
