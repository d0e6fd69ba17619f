"""gpudsp channelize: an input split into channels."""

import math
import resource
from argparse import ArgumentParser
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from ..gpudsp_python import channelizer
from . import inputs, names, plots, quantities, sample_outputs
from .channel_outputs import Dealer
from .history import Array, History, Mean, narrowed, tell_if_spoiled
from .job import Job
from .quantities import with_unit
from .sample_files import Origin
from .sample_outputs import SampleOutput
from .source import Source
from .tap import Stamp, Tap, Writer

SUMMARY = "split a band into equal channels"
OUTPUTS = (
    sample_outputs.KINDS + ". Each channel gets its own file or port, and the name may "
    "hold {channel}, {freq} and {rate}"
)
PLOT = "the channels' powers, in all and against time"
_MOST_CHANNELS = 1 << 20


def _spacing(text: str) -> float:
    """The air band's 8.33 kHz is short for a third of 25."""
    spacing_hz = quantities.rate(text)
    return 25e3 / 3 if 8330 <= spacing_hz < 8333.4 else spacing_hz


def add_options(parser: ArgumentParser) -> None:
    inputs.add_options(parser)
    one_of = parser.add_mutually_exclusive_group(required=True).add_argument
    one_of(
        "-n", "--channels", type=quantities.count, metavar="N", help="in the whole band"
    )
    one_of("--spacing", type=_spacing, metavar="HZ", help="or their width, as in 25k")
    one_of = parser.add_mutually_exclusive_group().add_argument
    one_of(
        "--select",
        type=quantities.list_of(quantities.frequency),
        metavar="HZ,HZ",
        help="keep only the channels at these frequencies",
    )
    one_of(
        "--map",
        type=quantities.list_of(quantities.index),
        metavar="N,N",
        help="or these, counted up from 0 at the centre and on round from the low edge",
    )
    parser.add_argument(
        "--oversample",
        type=quantities.ratio,
        default=1,
        metavar="RATIO",
        help="a channel's rate over the spacing, as in 2 or 4/3 (1)",
    )
    parser.add_argument(
        "--atten",
        type=quantities.decibels,
        default=100.0,
        metavar="DB",
        help="how far down the other channels are (100)",
    )
    parser.add_argument(
        "--passband",
        type=quantities.real,
        default=0.4,
        metavar="SHARE",
        help="a channel is flat to this share of the spacing, on each side of its "
        "centre; more needs --oversample (0.4)",
    )
    sample_outputs.add_options(parser)


class _Powers:
    """Each channel's mean power over all streams, for the plot or as a table."""

    def __init__(self, job: Job, source: Source, block: Any, spacing_hz: float) -> None:
        self._job, self._source, self._spacing_hz = job, source, spacing_hz
        self._plot = plots.Plot(job, [source]) if job.options.plot else None
        self._freqs_hz, self._order = np.unique(
            block.channel_freqs_hz(), return_index=True
        )
        self._count = round(source.facts.rate_hz / spacing_hz)
        self._tunings: dict[float, tuple[Array, Mean]] = {}  # by centre, as they came
        is_one_band = np.ptp(self._freqs_hz) < spacing_hz * (len(self._freqs_hz) - 0.5)
        self._columns = plots.COLUMNS if is_one_band else len(self._freqs_hz)
        self._history = History(plots.ROWS)
        self._row_s = (
            source.total_frames or 0
        ) / source.facts.rate_hz / plots.ROWS or 0.01

    def write(self, items: Array, stamp: Stamp) -> None:
        if stamp.center_hz not in self._tunings:
            freqs_hz = np.array(stamp.channel_freqs_hz)[self._order]
            self._tunings[stamp.center_hz] = freqs_hz, Mean()
        _, mean = self._tunings[stamp.center_hz]
        is_drawn = stamp.center_hz == next(iter(self._tunings))
        start_s = self._source.elapsed_s(stamp.time_s)
        step = int(self._row_s * stamp.rate_hz) + 1
        for first in range(0, len(items), step):
            row, row_s = items[first : first + step], start_s + first / stamp.rate_hz
            power = (row.real**2 + row.imag**2).mean((0, 1), np.float64)[self._order]
            mean.add(power, len(row))
            if is_drawn:
                self._history.add(
                    row_s, len(row) / stamp.rate_hz, narrowed(power, self._columns)
                )

    def close(self) -> None:
        means = [mean for _, mean in self._tunings.values()]
        tell_if_spoiled(self._job, means)
        if self._plot:
            self._plot.channels(
                self._freqs_hz,
                self._spacing_hz,
                means[0].values,
                self._history,
                len(means),
            )
        if self._job.options.output or self._job.has_failed:
            return
        for center_hz, (freqs_hz, mean) in sorted(self._tunings.items()):
            for freq_hz, level in zip(freqs_hz, plots.decibels(mean.values), strict=True):
                # A port of --select that a retune has put out of the band is only zeros.
                offset_hz = freq_hz - center_hz
                if abs(offset_hz) <= self._spacing_hz * (self._count / 2 + 0.25):
                    number = round(offset_hz / self._spacing_hz) % self._count
                    freq = with_unit(freq_hz, "Hz")
                    self._job.console.say(
                        f"Channel {number:<5}{freq:>16}{level:8.1f} dBFS"
                    )


def _channel_count(job: Job, source: Source) -> int:
    options, rate_hz = job.options, source.facts.rate_hz
    count: int = options.channels or max(round(rate_hz / options.spacing), 1)
    # Each stream has a channelizer of its own.
    if count > (most := min(_MOST_CHANNELS, (1 << 22) // source.streams)):
        given = (
            "--channels is" if options.channels else "the channels of --spacing number"
        )
        streams = f", with {source.streams} streams" if most < _MOST_CHANNELS else ""
        raise ValueError(f"{given} {count}; use 1 to {most}{streams}")
    if options.spacing and abs(count * options.spacing / rate_hz - 1) > 1e-6:
        # Another spacing would put all but the middle channel beside its signal.
        fitting_hz = round(math.ceil(rate_hz / options.spacing) * options.spacing, 3)
        raise ValueError(
            f"--spacing {with_unit(options.spacing, 'Hz')} does not divide the rate, "
            f"{with_unit(rate_hz, 'S/s')}; record at {names.rate_word(fitting_hz)}, or "
            f"first run gpudsp resample --to {names.rate_word(fitting_hz)}"
        )
    return count


def _require_on_grid(job: Job, source: Source, count: int) -> None:
    """A channel that is only near a frequency would have its signal off centre."""
    rate_hz, center_hz = source.facts.rate_hz, source.facts.center_hz or 0.0
    spacing_hz = rate_hz / count
    doubt_hz = min(spacing_hz / 1000, 25.0)  # of a number as typed, or a radio's tuning
    offsets_hz = [freq_hz - center_hz for freq_hz in job.options.select or []]
    for offset_hz in offsets_hz:
        if abs(offset_hz) > rate_hz / 2 + doubt_hz:
            low, high = (
                names.freq_word(center_hz + side * rate_hz / 2) for side in (-1, 1)
            )
            raise ValueError(
                f"a frequency of --select is {center_hz + offset_hz:.15g}; "
                f"use {low} to {high}"
            )
    for offset_hz in offsets_hz:
        place = offset_hz / spacing_hz
        if abs(place - round(place)) * spacing_hz <= doubt_hz:
            continue
        nearest = " or ".join(
            names.freq_word(center_hz + number * spacing_hz)
            for number in sorted(
                {math.floor(place), math.ceil(place)}, key=lambda n: abs(n - place)
            )
            if abs(number) <= count / 2
        )
        raise ValueError(
            f"--select {names.freq_word(center_hz + offset_hz)} is not at a channel's "
            f"centre; use {nearest}{_other_grid(job, offsets_hz, rate_hz, count)}"
        )


def _other_grid(job: Job, offsets_hz: list[float], rate_hz: float, count: int) -> str:
    """Advice on a count near this one that has a channel at each offset."""
    shares = [
        Fraction(round(each * 1000), round(rate_hz * 1000) or 1) for each in offsets_hz
    ]
    step = math.lcm(
        Fraction(job.options.oversample).numerator, *(s.denominator for s in shares)
    )
    other = step * max(count // step, 1)
    if other > 2 * count:
        return ", or tune the radio so that it is"
    return (
        f", or --channels {other}, which are {with_unit(rate_hz / other, 'Hz', 4)} apart"
    )


def _writer(job: Job, name: str, source: Source, block: Any, whole: Origin) -> Writer:
    numbers, freqs_hz = block.channel_map(), block.channel_freqs_hz()
    if sample_outputs.takes_every_channel(name) and len(numbers) > 1:
        return SampleOutput(job, name, True, source.streams * len(numbers), whole)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    outputs, digits = [], len(str(_channel_count(job, source) - 1))
    for place, (number, freq_hz) in enumerate(zip(numbers, freqs_hz, strict=True)):
        origin = replace(whole, center_hz=freq_hz)
        own = sample_outputs.channel_name(
            name, f"{number:0{digits}}", place, len(numbers), origin
        )
        outputs.append(SampleOutput(job, own, True, source.streams, origin))
    return Dealer(job, outputs, source.streams)


def build(job: Job) -> None:
    options = job.options
    source = inputs.open_input(job, options.input, split=True)
    facts = source.facts
    count = _channel_count(job, source)
    if count % options.oversample or options.oversample < 1:
        raise ValueError(
            f"--oversample is {options.oversample}; use {count}/D for a whole D "
            f"up to {count}"
        )
    _require_on_grid(job, source, count)
    decimation = int(count / options.oversample)
    chosen = options.map
    if not (chosen or options.select or facts.format.is_complex):
        chosen = list(range((count + 1) // 2))  # the rest are their mirror images
    blocks = [
        channelizer(
            count,
            None,
            float(options.oversample),
            options.atten,
            passband=options.passband,
            channel_map=chosen,
            channel_freqs_hz=options.select,
            vector_output=True,
            **source.block_arguments(),
        )
        for _ in range(source.streams)
    ]
    for port, block in enumerate(blocks):
        job.graph.connect((source, port), block)
    # The filter's delay is taken out, so that the output spans what the input does.
    delay_frames = round(blocks[0].delay_samples() / decimation)
    source.padding_frames = delay_frames * decimation
    whole = Origin(facts, facts.rate_hz / decimation, facts.center_hz)
    writers = [_writer(job, name, source, blocks[0], whole) for name in options.output]
    if options.plot or not options.output:
        writers.append(_Powers(job, source, blocks[0], facts.rate_hz / count))
    too_short = f"{facts.name} gave fewer than the {decimation} samples of one frame"
    Tap(job, blocks, np.complex64, writers, too_short, delay_frames)
