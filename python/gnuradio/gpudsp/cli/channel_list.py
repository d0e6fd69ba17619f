"""The channels that gpudsp listen hears, each with its mode and width."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise

from . import chirp
from .job import Job
from .names import freq_word
from .quantities import counted, with_unit
from .source import Source

MOST_CHANNELS = 65536
# The flat band that each mode is tuned through. A sideband fills one half of its own.
WIDTHS_HZ = {
    "nfm": 12.5e3,
    "wfm": 180e3,
    "am": 10e3,
    "usb": 6e3,
    "lsb": 6e3,
    "cw": 500.0,
    "fm": 12.5e3,
}
_AIR_BAND_HZ = (108e6, 137e6)
# The tuner's filter is 6 dB down at this many flat widths from its centre.
_EDGE_WIDTHS = 0.625


@dataclass(frozen=True)
class Channel:
    freq_hz: float  # with --spacing and no --anchor, from the centre
    mode: str
    width_hz: float  # that the signal may fill
    name: str = ""
    reach_hz: float = 0.0  # how far off a signal may be, and still be this channel's

    @property
    def tuner_width_hz(self) -> float:
        return self.width_hz * _sides(self.mode)


def _sides(mode: str) -> int:
    return 2 if mode in ("usb", "lsb") else 1


def _width_hz(job: Job, source: Source, mode: str, most_hz: float = math.inf) -> float:
    widest_hz = 0.8 * source.facts.rate_hz / _sides(mode)
    stated_hz: float | None = job.options.bandwidth
    if stated_hz and not 100 <= stated_hz <= widest_hz:
        raise ValueError(f"--bandwidth is {stated_hz:g}; use 100 to {widest_hz:g} Hz")
    return stated_hz or min(WIDTHS_HZ[mode] / _sides(mode), most_hz, widest_hz)


def _band(source: Source) -> tuple[float, float]:
    """From the centre. Below it, real samples have only the mirror image."""
    half_hz = source.facts.rate_hz / 2
    return -half_hz * source.facts.format.is_complex, half_hz


def _centers_hz(source: Source) -> list[float]:
    return [source.facts.center_hz or 0.0, *source.known_centers_hz]


def _is_in_band(source: Source, freq_hz: float) -> bool:
    low_hz, high_hz = _band(source)
    return any(low_hz <= freq_hz - each <= high_hz for each in _centers_hz(source))


def _band_words(source: Source) -> str:
    (low_hz, high_hz), centers_hz = _band(source), _centers_hz(source)
    words = (
        f"{freq_word(min(centers_hz) + low_hz)} to {freq_word(max(centers_hz) + high_hz)}"
    )
    if source.facts.center_hz is None:
        return f"{words}, or give the centre with --freq"
    return words + ", where the recording was tuned" * (len(set(centers_hz)) > 1)


def _on_grid(job: Job, source: Source) -> list[Channel]:
    options, mode = job.options, job.options.mode or "nfm"
    spacing_hz = options.spacing
    if spacing_hz < 125:
        raise ValueError(f"--spacing is {spacing_hz:g}; use 125 Hz or more")
    # A sideband has a sharp filter of its own.
    width_hz = _width_hz(
        job, source, mode, spacing_hz * (0.8 if _sides(mode) == 1 else 1)
    )
    low_hz, high_hz = _band(source)
    origin_hz = options.anchor or 0.0
    inset_hz = width_hz * _sides(mode) / 2
    steps: set[int] = set()
    for center_hz in {0.0} if options.anchor is None else set(_centers_hz(source)):
        first = math.ceil((center_hz + low_hz + inset_hz - origin_hz) / spacing_hz)
        last = math.floor((center_hz + high_hz - inset_hz - origin_hz) / spacing_hz)
        if last - first >= MOST_CHANNELS:
            raise ValueError(
                f"--spacing {with_unit(spacing_hz, 'Hz')} gives {last - first + 1} "
                f"channels; use up to {MOST_CHANNELS}"
            )
        steps.update(range(first, last + 1))
    if not steps:
        raise ValueError(
            f"no channel of --spacing {with_unit(spacing_hz, 'Hz')} is in the band; "
            "use a smaller one, or --select"
        )
    return [Channel(origin_hz + n * spacing_hz, mode, width_hz) for n in sorted(steps)]


def _selected(job: Job, source: Source) -> list[Channel]:
    freqs_hz, mode = sorted(set(job.options.select)), job.options.mode or "nfm"
    for freq_hz in freqs_hz:
        if not _is_in_band(source, freq_hz):
            raise ValueError(
                f"a frequency of --select is {with_unit(freq_hz, 'Hz')}; "
                f"use {_band_words(source)}"
            )
    # Close neighbours are a sign of narrow channels.
    gap_hz = min((high - low for low, high in pairwise(freqs_hz)), default=math.inf)
    most_hz = 0.8 * max(gap_hz, WIDTHS_HZ[mode])
    width_hz = _width_hz(job, source, mode, most_hz)
    return [Channel(freq_hz, mode, width_hz) for freq_hz in freqs_hz]


def _from_chirp(job: Job, source: Source) -> list[Channel]:
    options = job.options
    memories = chirp.read(options.chirp)
    job.protect(options.chirp)
    if not memories:
        raise ValueError(f"{options.chirp} has no channels; add rows below its heading")
    in_band = [each for each in memories if _is_in_band(source, each.freq_hz)]
    wanted = [each for each in in_band if options.include_skipped or not each.is_skipped]
    if not in_band:
        raise ValueError(
            f"no channel of {options.chirp} is within the band; use {_band_words(source)}"
        )
    if not wanted:
        raise ValueError(
            f"each channel of {options.chirp} within the band is marked to be skipped; "
            "give --include-skipped"
        )
    for count, why in (
        (len(memories) - len(in_band), "outside the band"),
        (len(in_band) - len(wanted), "marked to be skipped"),
    ):
        if count:
            job.console.warn(
                f"left out {counted(count, 'row')} of {options.chirp}, {why}"
            )

    # Memories that differ only in their tones or offsets are one channel to a listener.
    alike = defaultdict(list)
    for each in wanted:
        is_air = _AIR_BAND_HZ[0] <= each.freq_hz <= _AIR_BAND_HZ[1]
        mode = each.mode or options.mode or ("am" if is_air else "nfm")
        alike[each.freq_hz, mode].append(each)
    channels = []
    for (freq_hz, mode), same in sorted(alike.items()):
        most_hz = WIDTHS_HZ[mode] * max(each.width_share for each in same)
        name = " / ".join(dict.fromkeys(each.name for each in same if each.name))
        channels.append(
            Channel(freq_hz, mode, _width_hz(job, source, mode, most_hz), name)
        )
    return channels


def _with_reaches(channels: list[Channel]) -> list[Channel]:
    """A signal between two channels is the nearer one's."""
    freqs_hz = sorted({channel.freq_hz for channel in channels})
    gaps_hz = [math.inf, *(high - low for low, high in pairwise(freqs_hz)), math.inf]
    nearest_hz = dict(zip(freqs_hz, map(min, pairwise(gaps_hz)), strict=True))
    return [
        replace(
            each,
            reach_hz=min(
                max(nearest_hz[each.freq_hz] / 2, each.width_hz / 4),
                _EDGE_WIDTHS * each.width_hz,
            ),
        )
        for each in channels
    ]


def chosen(job: Job, source: Source) -> list[Channel]:
    options = job.options
    choose = _on_grid if options.spacing else _selected if options.select else _from_chirp
    channels = choose(job, source)
    if len(channels) > MOST_CHANNELS:
        raise ValueError(f"there are {len(channels)} channels; use up to {MOST_CHANNELS}")
    return _with_reaches(channels)
