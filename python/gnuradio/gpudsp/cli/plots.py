"""The pictures of --plot."""

import io
import os
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..observing.observation import require
from .history import Array, History, narrowed
from .job import Job
from .quantities import iso_time, prefix_for
from .sample_files import File
from .source import Source

MOST_TRACES = 4
ROWS, COLUMNS = 512, 1024  # of a waterfall
_MOST_POINTS = 1 << 17  # in the line of a sweep
_MOST_BARS = 128
_KINDS = (".png", ".pdf", ".svg")


def decibels(power: Array, in_double: bool) -> Array:
    """`in_double` is how it was measured, which sets the floor."""
    return np.asarray(10 * np.log10(np.maximum(power, 1e-300 if in_double else 1e-30)))


def _edges(middles: Array, width: float) -> Array:
    """Of the columns that `narrowed` leaves."""
    step = -(-len(middles) // COLUMNS)
    return np.append(middles[::step] - width / 2, middles[-1] + width / 2)


def _outline(freqs_hz: Array, power: Array, most: int, in_double: bool) -> Array:
    """The frequencies, and then each stream's levels, at no more than so many points.
    Peaks are kept, and a blank at the end parts it from the next tuning."""
    starts = np.arange(0, len(freqs_hz), -(-len(freqs_hz) // most))
    peaks = decibels(np.maximum.reduceat(power, starts, -1), in_double)
    rows = np.vstack([narrowed(freqs_hz, most), peaks])
    return np.pad(rows, [(0, 0), (0, 1)], constant_values=np.nan)


class Plot:
    """Checks at once that the picture can be made, which happens when the run ends."""

    def __init__(self, job: Job, sources: Sequence[Source]) -> None:
        name = job.options.plot
        self._kind = Path(name).suffix.lower()
        if self._kind not in _KINDS:
            raise ValueError(f"--plot is {name}; use a name in {', '.join(_KINDS)}")
        if not find_spec("matplotlib"):
            require("matplotlib")
        self._file = File(job, name)
        self._source, self._facts = sources[0], sources[0].facts
        self._title = ", ".join(
            dict.fromkeys(
                os.path.basename(s.facts.name)
                if os.path.exists(s.facts.name)
                else s.facts.name
                for s in sources
            )
        )

    def _decibels(self, power: Array) -> Array:
        return decibels(power, self._source.format.is_double)

    def _figure(self, height: float, *grid: int, **layout: Any) -> Any:
        figure = require("matplotlib.figure").Figure(
            (11, height), constrained_layout=True
        )
        title = self._title.encode(errors="replace").decode().replace("$", r"\$")
        figure.suptitle(f"{title:.100}")
        self._drawn = figure
        return figure.subplots(*grid, squeeze=False, **layout)

    def _save(self) -> None:
        picture = io.BytesIO()
        self._drawn.savefig(picture, format=self._kind[1:], dpi=110)
        self._file.append(picture.getvalue())
        self._file.close()

    def _frequency_axis(self, axes: Any, freqs_hz: Array, offsets: bool = False) -> float:
        """Labels it, and gives its unit in hertz."""
        unit_hz, prefix = prefix_for(np.abs(freqs_hz).max())
        if unit_hz == 1e9:  # 1420.4 MHz, as radio people say
            unit_hz, prefix = 1e6, "M"
        is_tuned = self._facts.center_hz or not self._facts.format.is_complex
        what = "Frequency" if is_tuned and not offsets else "Frequency from the centre"
        axes.set_xlabel(f"{what} ({prefix}Hz)")
        axes.ticklabel_format(axis="x", useOffset=False, style="plain")
        axes.tick_params(labelbottom=True)
        return unit_hz

    def _time_label(self) -> str:
        if self._facts.start_s is None:
            return "Time (s)"
        return f"Time (s) from {iso_time(self._source.start_s)[:19]}Z"

    def _times_s(self, times_s: Array) -> Array:
        """The label gives the start only to a whole second."""
        return times_s + float(self._source.start_s % 1)

    def _waterfall(
        self,
        axes: Any,
        edges: Array,
        history: History,
        rows: Array,
        label: str,
        **look: Any,
    ) -> None:
        if not look and (finite := rows[np.isfinite(rows)]).size:
            top = finite.max()
            look = {"vmin": max(np.percentile(finite, 5), top - 120), "vmax": top}
        edges_s, ends_s = history.edges_s, history.ends_s
        gaps = np.flatnonzero(edges_s[1:] - ends_s > (ends_s - edges_s[:-1]) / 2)
        times_s = self._times_s(np.insert(edges_s, gaps + 1, ends_s[gaps]))
        rows = np.insert(rows, gaps + 1, np.nan, axis=0)
        mesh = axes.pcolormesh(edges, times_s, rows, rasterized=True, **look)
        axes.set_ylim(times_s[-1], times_s[0])
        axes.set_ylabel(self._time_label())
        self._drawn.colorbar(mesh, ax=axes, label=label, pad=0.01)

    def spectra(
        self,
        offsets_hz: Array,
        means: Iterable[tuple[float, Array]],
        tunings: int,
        history: History,
        label: str,
    ) -> None:
        """`means` has the centre frequency and [stream, bin] of each of the tunings."""
        rows = self._decibels(history.rows)
        streams, is_swept = rows.shape[1], tunings > 1
        (top,), *others = self._figure(
            4 + 3 * streams, 1 + streams, 1, sharex=not is_swept
        )
        most = max(_MOST_POINTS // tunings, 2) if is_swept else len(offsets_hz)
        freqs_hz, *levels = np.hstack(
            [
                _outline(
                    hz + offsets_hz, mean[:streams], most, self._source.format.is_double
                )
                for hz, mean in means
            ]
        )
        unit_hz = self._frequency_axis(top, np.nan_to_num(freqs_hz))
        for stream, line in enumerate(levels):
            top.plot(freqs_hz / unit_hz, line, f"C{stream}", lw=0.7)
        top.set_ylabel(label)
        top.grid(alpha=0.3)
        top.margins(x=0)
        if streams > 1:
            top.legend(
                [f"Stream {stream}" for stream in range(streams)], loc="upper right"
            )
        columns_hz = offsets_hz if is_swept else freqs_hz[:-1]
        for stream, (axes,) in enumerate(others):
            unit_hz = self._frequency_axis(axes, columns_hz, is_swept)
            edges = _edges(columns_hz, offsets_hz[1] - offsets_hz[0]) / unit_hz
            self._waterfall(axes, edges, history, rows[:, stream], label)
            if streams > 1:
                axes.set_title(f"Stream {stream}", fontsize="medium")
        self._save()

    def channels(
        self,
        freqs_hz: Array,
        spacing_hz: float,
        mean: Array,
        history: History,
        tunings: int,
    ) -> None:
        """The channels ascend, and `history` has them narrowed if they make one band."""
        (top,), (bottom,) = self._figure(7, 2, 1, sharex=True)
        if tunings > 1:
            top.set_title(f"The first of {tunings:,} tunings", fontsize="medium")
        unit_hz = self._frequency_axis(top, freqs_hz)
        self._frequency_axis(bottom, freqs_hz)
        label, levels = "Channel power (dBFS)", self._decibels(mean)
        rows = self._decibels(history.rows)
        if len(freqs_hz) <= _MOST_BARS or np.diff(freqs_hz).max() > 1.5 * spacing_hz:
            floor = np.nan_to_num(levels).min() - 5
            top.bar(freqs_hz / unit_hz, levels - floor, 0.9 * spacing_hz / unit_hz, floor)
            # Each channel's own edges, with a blank between it and the next.
            edges_hz = np.add.outer(freqs_hz, [-spacing_hz / 2, spacing_hz / 2]).ravel()
            rows = np.insert(rows, range(1, len(freqs_hz)), np.nan, axis=1)
        else:
            top.plot(freqs_hz / unit_hz, levels, lw=0.7)
            edges_hz = _edges(freqs_hz, spacing_hz)
        top.set_ylabel(label)
        top.grid(axis="y", alpha=0.3)
        self._waterfall(bottom, edges_hz / unit_hz, history, rows, label)
        self._save()

    def visibilities(
        self,
        freqs_hz: Array,
        mean: Array,
        lags: tuple[Array, Array],
        sums: History,
        spectra: History,
        swept_s: Array | None,
    ) -> None:
        """Of input 0 with each of the next few. `lags` is their [baseline, lag] in
        samples and the coherence there. `swept_s` is the test delay of each of `sums`."""
        (gain, turn, lag), (gains, turns, fringes) = self._figure(7.5, 2, 3)
        self._drawn.set_figwidth(15)
        for axes in (gain, turn, fringes):
            unit_hz = self._frequency_axis(axes, freqs_hz)
            axes.locator_params(axis="x", nbins=5)
        band, along = narrowed(freqs_hz, COLUMNS) / unit_hz, self._times_s(sums.middles_s)
        along_label = self._time_label()
        if swept_s is not None:
            along, along_label = swept_s * 1e9, "Delay taken out of input 1 (ns)"
        for baseline, spectrum in enumerate(narrowed(mean, COLUMNS)):
            series = sums.rows[:, baseline]
            gain.plot(
                band, self._decibels(abs(spectrum)), lw=0.7, label=f"0 x {baseline + 1}"
            )
            turn.plot(band, np.angle(spectrum, deg=True), ".", ms=2)
            lag.plot(lags[0][baseline], lags[1][baseline], lw=1)
            gains.plot(along, self._decibels(abs(series)), ".-", lw=0.7, ms=3)
            turns.plot(along, np.angle(series, deg=True), ".", ms=3)
        gain.legend(title="Inputs", loc="lower center", ncol=MOST_TRACES)
        gain.set(title="Mean spectrum", ylabel="Amplitude in a channel (dBFS)")
        gains.set(title="Whole band", xlabel=along_label, ylabel="Amplitude (dBFS)")
        turn.set(title="Mean spectrum")
        turns.set(title="Whole band", xlabel=along_label)
        for axes in (turn, turns):
            axes.set(
                ylabel="Phase (degrees)", ylim=(-185, 185), yticks=range(-180, 181, 90)
            )
        lag.set(
            title="Lag peak", xlabel="Delay after input 0 (samples)", ylabel="Coherence"
        )
        lag.ticklabel_format(axis="x", useOffset=False, style="plain")
        lag.locator_params(axis="x", nbins=5)
        for axes in (gain, turn, lag, gains, turns):
            axes.grid(alpha=0.3)
        edges = _edges(freqs_hz, freqs_hz[1] - freqs_hz[0]) / unit_hz
        phases = np.angle(spectra.rows, deg=True)
        look = {"cmap": "twilight", "vmin": -180, "vmax": 180}
        self._waterfall(fringes, edges, spectra, phases, "Phase (degrees)", **look)
        fringes.set_title("Inputs 0 x 1")
        self._save()
