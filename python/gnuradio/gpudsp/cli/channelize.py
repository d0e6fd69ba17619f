"""gpudsp channelize: an input split into channels."""

import math
import resource
from argparse import ArgumentParser
from dataclasses import replace

import numpy as np

from . import channels, inputs, plots, quantities, sample_outputs
from .channel_outputs import Dealer
from .channels import Channels
from .formats import Format
from .history import Array, History, Mean, narrowed, tell_if_spoiled
from .job import Job
from .quantities import with_unit
from .sample_files import Origin
from .sample_outputs import SampleOutput
from .source import Source
from .tap import Stamp, Tap, Writer

SUMMARY = "split a band into channels"
OUTPUTS = (
    sample_outputs.KINDS + ". Each channel gets its own file or port, and the name may "
    "hold {channel}, {freq} and {rate}"
)
PLOT = "the channels' powers, in all and against time"


def add_options(parser: ArgumentParser) -> None:
    inputs.add_options(parser)
    one_of = parser.add_mutually_exclusive_group().add_argument
    one_of(
        "-n", "--channels", type=quantities.count, metavar="N", help="in the whole band"
    )
    one_of(
        "--spacing",
        type=quantities.spacing,
        metavar="HZ",
        help="or their width, as in 25k",
    )
    one_of = parser.add_mutually_exclusive_group().add_argument
    one_of(
        "--select",
        type=quantities.list_of(quantities.frequency),
        metavar="HZ,HZ",
        help="keep only channels centred on these frequencies, on the grid or not",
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
    one_of = parser.add_mutually_exclusive_group().add_argument
    one_of(
        "--bandwidth",
        type=quantities.list_of(quantities.rate),
        metavar="HZ",
        help="the whole width that a channel passes, or one for each of --select, which "
        "then needs no --spacing (0.8 of the spacing)",
    )
    one_of(
        "--passband",
        type=quantities.real,
        metavar="SHARE",
        help="or a channel is flat to this share of the spacing, on each side of its "
        "centre; more needs --oversample (0.4)",
    )
    sample_outputs.add_options(parser)


class _Powers:
    """Each channel's mean power over all streams, for the plot or as a table."""

    def __init__(self, job: Job, source: Source, made: Channels) -> None:
        self._job, self._source, self._made = job, source, made
        self._plot = plots.Plot(job, [source]) if job.options.plot else None
        self._freqs_hz, self._order = np.unique(made.freqs_hz, return_index=True)
        # Those of --select may lie closer than they are wide.
        self._spacing_hz = spacing_hz = np.diff(self._freqs_hz).min(
            initial=made.spacing_hz
        )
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
            levels = plots.decibels(mean.values, self._source.format.is_double)
            for place, freq_hz, level in zip(self._order, freqs_hz, levels, strict=True):
                # One of --select that a retune has put out of the band is only zeros.
                offset_hz = freq_hz - center_hz
                if abs(offset_hz) <= self._source.facts.rate_hz / 2 + 1e-3:
                    number = self._made.number(place, offset_hz)
                    freq = with_unit(freq_hz, "Hz")
                    self._job.console.say(
                        f"Channel {number:<5}{freq:>16}{level:8.1f} dBFS"
                    )


def _writer(
    job: Job, name: str, source: Source, made: Channels, results: Format
) -> Writer:
    facts, count = source.facts, len(made.freqs_hz)
    whole = Origin(facts, made.rate_hz, facts.center_hz)
    if sample_outputs.takes_every_channel(name) and count > 1:
        return SampleOutput(job, name, True, source.streams * count, whole)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    outputs, digits = [], len(str((made.grid_count or count) - 1))
    for place, freq_hz in enumerate(made.freqs_hz):
        origin = replace(whole, center_hz=freq_hz)
        number = made.number(place, freq_hz - (facts.center_hz or 0.0))
        own = sample_outputs.channel_name(
            name, f"{number:0{digits}}", place, count, origin
        )
        outputs.append(SampleOutput(job, own, True, source.streams, origin))
    return Dealer(job, outputs, source, results.dtype)


def build(job: Job) -> None:
    options = job.options
    source = inputs.open_input(job, options.input)
    results = sample_outputs.results_format(job, source, True)
    made = channels.make(options, source, results.name)
    for port, block in zip(source.ports(), made.blocks, strict=True):
        job.graph.connect(port, block)
    writers = [_writer(job, name, source, made, results) for name in options.output]
    if options.plot or not options.output:
        writers.append(_Powers(job, source, made))
    frame = math.ceil(round(source.facts.rate_hz / made.rate_hz, 6))
    too_short = f"{source.facts.name} gave fewer than the {frame} samples of one frame"
    Tap(job, made.blocks, results.dtype, writers, too_short, made.delay_frames)
