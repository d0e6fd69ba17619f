"""gpudsp psd: the power spectrum of an input."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ..gpudsp_python import pwelch
from . import inputs, plots, quantities, spectrum_files
from .formats import Format
from .history import Array, History, narrowed, tell_if_spoiled
from .job import Job
from .quantities import counted, with_unit
from .source import Source
from .spectrum_files import CsvWriter, Hdf5Writer, Layout, Spectrum
from .tap import Stamp, Tap
from .tunings import Tunings

SUMMARY = "measure the power spectrum"
OUTPUTS = spectrum_files.KINDS
PLOT = "the spectrum and a waterfall"
_MOST_AVERAGES = 1 << 24
_LIVE_ROW_S = 0.05  # of a waterfall whose length is not known
_MOST_SKIPPED = 0.01  # of a recording, in the spectra that hold its gaps


def _window(text: str) -> str | tuple[str, float]:
    name, colon, parameter = text.partition(":")
    return (name, quantities.real(parameter)) if colon else name


def _overlap(text: str) -> float:
    share = quantities.real(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= share < 1:
        raise ArgumentTypeError(f"{text!r} is not a share under 1, such as 0.5 or 75%")
    return share


def add_options(parser: ArgumentParser) -> None:
    inputs.add_options(parser)
    add = parser.add_argument
    add(
        "-n",
        "--bins",
        type=quantities.count,
        default=4096,
        metavar="N",
        help="samples in a segment (4096); real input gives half as many bins",
    )
    add(
        "--window",
        type=_window,
        default="hann",
        metavar="NAME",
        help="hann, blackmanharris, flattop, kaiser:BETA and so on (hann)",
    )
    add(
        "--overlap", type=_overlap, default=0.5, metavar="SHARE", help="of segments (0.5)"
    )
    add(
        "--scaling",
        choices=("density", "spectrum"),
        default="density",
        help="power in each hertz (density), or the power of a tone",
    )
    add(
        "--interval",
        type=quantities.duration,
        metavar="TIME",
        help="write a spectrum this often, and not one mean of the whole input",
    )


class Spectra:
    """Takes the output of pwelch: writes it or its mean, draws it, and tells its peak."""

    def __init__(
        self,
        job: Job,
        source: Source,
        layout: Layout,
        step_s: float,
        files: Sequence[CsvWriter | Hdf5Writer] = (),
    ) -> None:
        self._job, self._source, self._layout = job, source, layout
        self._step_s, self._files = step_s, files
        self._failed: list[CsvWriter | Hdf5Writer] = []
        self._plot = plots.Plot(job, [source]) if job.options.plot else None
        self._history = History(plots.ROWS)
        shape = (layout.streams, len(layout.offsets_hz))
        self._tunings = Tunings(shape, skips_gaps=not layout.is_series)

    def write(self, items: Array, stamp: Stamp) -> None:
        (power,) = items.reshape(len(items), self._layout.streams, -1)  # each has tags
        self._tunings.add(power, stamp)
        if self._plot:
            self._history.add(
                self._source.elapsed_s(stamp.time_s),
                stamp.averages * self._step_s,
                narrowed(power[: plots.MOST_TRACES], plots.COLUMNS),
            )
        if self._layout.is_series:
            self._add(
                Spectrum(
                    power, stamp.center_hz, stamp.time_s, stamp.averages, stamp.flagged
                )
            )

    def _add(self, spectrum: Spectrum) -> None:
        """A file that fails does not cost the others."""
        for file in self._files:
            try:
                if file not in self._failed:
                    file.add(spectrum)
            except Exception as error:
                self._failed.append(file)
                self._job.fail(error)

    def close(self) -> None:
        tunings, layout = self._tunings, self._layout
        if not layout.is_series:
            for file in self._files:
                if isinstance(file, CsvWriter):
                    file.has_flags = tunings.any_mean_has_gap
            for mean in tunings:
                self._add(mean)
        for file in self._files:
            self._job.attempt(file.close)
        tell_if_spoiled(self._job, tunings.means)
        if self._plot:
            means = ((mean.center_hz, mean.power) for mean in tunings)
            self._plot.spectra(
                layout.offsets_hz, means, len(tunings), self._history, layout.label
            )
        if self._job.options.command == "psd" and not self._job.has_failed:
            self._tell_peaks()

    def _tell_peaks(self) -> None:
        """The median of a sweep is that of its tunings' medians."""
        layout, found = self._layout, []
        for mean in (mean for mean in self._tunings if mean.averages):
            levels = plots.decibels(mean.power, layout.in_double)
            peaks_hz = mean.center_hz + layout.offsets_hz[levels.argmax(1)]
            found.append([peaks_hz, levels.max(1), np.median(levels, 1)])
        unit = "dBFS/Hz" if layout.is_density else "dBFS"
        for stream, (freqs_hz, peaks, medians) in enumerate(
            np.transpose(found, (2, 1, 0))
        ):
            self._job.console.say(
                f"{f'Stream {stream} peaks' if layout.streams > 1 else 'The peak is'} at "
                f"{with_unit(round(freqs_hz[peaks.argmax()]), 'Hz')}: {peaks.max():.1f} "
                f"{unit}, over a median of {np.median(medians):.1f}"
            )


def offsets_hz(bins: int, rate_hz: float, is_complex: bool) -> Array:
    numbers = np.arange(bins) - bins // 2 if is_complex else np.arange(bins // 2 + 1)
    return numbers * (rate_hz / bins)


def _averages_in_a_part(source: Source, step_s: float, is_drawn: bool) -> int:
    """The mean of a run is made in parts, so that a NaN or a gap spoils only one of them.
    Each is a row of the waterfall."""
    part_s = _LIVE_ROW_S
    if source.total_frames:
        parts = max(
            plots.ROWS / (1 if is_drawn else 8), source.known_gaps / _MOST_SKIPPED
        )
        part_s = source.total_frames / source.facts.rate_hz / parts
    if source.can_overflow:
        part_s = min(part_s, _LIVE_ROW_S)
    return min(int(part_s / step_s) + 1, _MOST_AVERAGES)


def draw(job: Job, source: Source, block: Any, given: Format, rate_hz: float) -> None:
    """Plots the spectrum of another command's output."""
    bins, is_complex = 1024, source.facts.format.is_complex
    step_s = bins / 2 / rate_hz
    welch = pwelch(
        bins,
        _averages_in_a_part(source, step_s, True),
        shift=is_complex,
        vlen=source.streams,
        input_type=given.name,
        device=job.options.device,
    )
    job.graph.connect(block, welch)
    layout = Layout(
        offsets_hz(bins, rate_hz, is_complex),
        source.streams,
        True,
        False,
        False,
        given.is_double,
    )
    too_short = f"there is no plot, which needs {bins} samples of output"
    Tap(job, [welch], given.part, [Spectra(job, source, layout, step_s)], too_short)


def build(job: Job) -> None:
    options = job.options
    if options.bins < 2:
        raise ValueError("--bins is 1; use 2 or more")
    source = inputs.open_input(job, options.input)
    facts = source.facts
    shared = int(options.overlap * options.bins)
    step_s = (options.bins - shared) / Fraction(facts.rate_hz)
    if options.interval:
        averages = quantities.averages_in(options.interval, step_s)
        if abs(averages * step_s / options.interval - 1) > 0.1:
            job.console.warn(
                f"spectra are {float(averages * step_s):.4g} s apart, the nearest that "
                "whole segments allow; lower --bins to come closer"
            )
    else:
        averages = _averages_in_a_part(source, float(step_s), bool(options.plot))
    welch = pwelch(
        options.bins,
        averages,
        noverlap=shared,
        window=options.window,
        scaling=options.scaling,
        shift=facts.format.is_complex,
        vlen=source.streams,
        **source.block_arguments(),
    )
    layout = Layout(
        offsets_hz(options.bins, facts.rate_hz, facts.format.is_complex),
        source.streams,
        options.scaling == "density",
        facts.start_s is not None,
        options.interval is not None,
        source.format.is_double,
    )
    files = [spectrum_files.open_output(job, name, layout) for name in options.output]
    spectra = Spectra(job, source, layout, float(step_s), files)
    job.graph.connect(source, welch)
    too_short = (
        f"{facts.name} gave fewer than {counted(options.bins, 'sample')}; lower --bins"
    )
    Tap(
        job, [welch], np.float64 if layout.in_double else np.float32, [spectra], too_short
    )
