"""What gpudsp correlate does with the correlator's output."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import DTypeLike

from .._lifetime import KeptAlive
from .._tags import tags_by_offset
from ..observing.integration import Integration
from ..observing.observation import Source as SkySource
from ..observing.visibility_sink import visibility_sink
from . import plots
from .history import Array, History, Mean, narrowed
from .job import WORK_DONE, Job
from .source import Source
from .tap import Stamp

_LAG_STEPS = 8  # in a sample
_LAGS_SHOWN = 32  # samples each side of the peak


def swept_delay_s(integration: Any, center_hz: float) -> Any:
    """The test of effex: from 800 turns of the carrier low, by half a turn each time."""
    return ((integration + 1) / 2 - 800) / center_hz


@lru_cache(1)  # each integration has the same vector, which is slow to convert
def _band_of(vector: Any) -> tuple[Array, Any]:
    """The frequencies in a channel_freqs_hz tag, and that tag for their sum."""
    freqs_hz = np.array(pmt.f64vector_elements(vector))
    return freqs_hz, pmt.init_f64vector(1, [freqs_hz.mean()])


class BandSum(KeptAlive, gr.sync_block):  # type: ignore[misc]
    """The correlator's continuum, made here so that the plot still has the spectra.

    With `sweeps`, the test delay is first taken out of input 1. It is only a phase, as in
    effex, and one for a whole integration, which the correlator's own rates are not.
    """

    def __init__(
        self, job: Job, baselines: int, bins: int, sweeps: bool, dtype: DTypeLike
    ) -> None:
        super().__init__(
            "band_sum",
            [(dtype, (baselines * bins,))],
            [(dtype, (baselines,))],
        )
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._job, self._bins, self._sweeps = job, bins, sweeps

    def work(self, inputs: list[Array], outputs: list[Array]) -> int:
        items = inputs[0].reshape(len(inputs[0]), -1, self._bins)
        try:
            first, tags = self.nitems_read(0), tags_by_offset(self, len(items))
            for number, item in enumerate(items, first):
                outputs[0][number - first] = self._sum(item, number, tags[number])
        except Exception as error:  # one that escaped would hang the flowgraph
            self._job.fail(error)
            return WORK_DONE
        return len(items)

    def _sum(self, item: Array, number: int, tags: dict[str, Any]) -> Array:
        freqs_hz, tags["channel_freqs_hz"] = _band_of(tags["channel_freqs_hz"])
        sums: Array = item.sum(1, np.complex128)
        if self._sweeps:
            delay_s = swept_delay_s(number, pmt.to_double(tags["rx_freq"]))
            sums[1] = item[1] @ np.exp(-2j * np.pi * freqs_hz * delay_s)
        tags["bin_width_hz"] = pmt.from_double(
            pmt.to_double(tags["bin_width_hz"]) * self._bins
        )
        for key, value in tags.items():
            self.add_item_tag(0, number, pmt.intern(key), value)
        return sums


class Sink(visibility_sink):
    """Obeys --force, and tells effex's CSV what only the command knows."""

    def __init__(self, job: Job, name: str, ninputs: int, bins: int, **sky: Any) -> None:
        super().__init__(name, ninputs, bins, **sky)
        self._job, self._claimed = job, job.claim(Path(name))
        self._csv_fields = {"mode": job.options.mode.upper()}
        if (gain_db := job.sources[0].facts.gain_db) is not None:
            self._csv_fields["gain"] = f"{gain_db:g}"
        job.finishers.append(self._tell)

    def _open(self, first: Integration, source: SkySource | None, why: str) -> None:
        if not self.paths():
            self._job.make_way(self._claimed)
        super()._open(first, source, why)

    def _tell(self) -> None:
        for path in () if self._job.has_failed else self.paths():
            self._job.console.say(f"Wrote {self._claimed.with_name(Path(path).name)}")


class Overview:
    """Keeps the products of input 0 with the next few, for the plot and the summary."""

    def __init__(self, job: Job, sources: Sequence[Source], correlator: Any) -> None:
        self._job, self._source, self._correlator = job, sources[0], correlator
        self._plot = plots.Plot(job, sources) if job.options.plot else None
        self._bins = correlator.bins()
        self._inputs = sum(source.streams for source in sources)
        self._autos = np.flatnonzero(np.equal(*np.triu_indices(self._inputs)))
        # Of the crosses and the powers: in good integrations, and in flagged ones.
        self._means = {flagged: (Mean(), Mean()) for flagged in (False, True)}
        self._has_good = False
        self._sums, self._spectra = History(8 * plots.ROWS), History(plots.ROWS)
        self._delays = History(8 * plots.ROWS)
        self._center_hz, self._freqs_hz = 0.0, np.empty(0)  # of the first integration
        self._count = self._flagged = 0

    def write(self, items: Array, stamp: Stamp) -> None:
        (item,) = items.reshape(len(items), -1, self._bins)  # each has tags
        if not self._count:
            self._center_hz = stamp.center_hz
            self._freqs_hz = np.array(stamp.channel_freqs_hz)
        self._count += 1
        self._flagged += stamp.flagged
        if stamp.center_hz != self._center_hz:
            self._job.console.warn(
                "the summary is of what came before the input was retuned"
            )
            return
        crosses = item[1 : self._inputs]
        self._has_good |= not stamp.flagged
        mean_crosses, mean_powers = self._means[stamp.flagged]
        mean_crosses.add(crosses, stamp.averages)
        mean_powers.add(item[self._autos].real.sum(1), stamp.averages)
        if not self._plot:
            return
        span = (
            self._source.elapsed_s(stamp.time_s),
            stamp.averages * self._job.options.resolution / self._source.facts.rate_hz,
        )
        self._spectra.add(*span, narrowed(crosses[0], plots.COLUMNS))
        if self._job.options.mode == "test":
            delay_s = swept_delay_s(self._count - 1, stamp.center_hz)
            self._delays.add(*span, np.array([delay_s]))
            crosses = crosses * np.exp(-2j * np.pi * self._freqs_hz * delay_s)
        self._sums.add(*span, crosses[: plots.MOST_TRACES].sum(1))

    def _lags(self, crosses: Array, scale: Array) -> tuple[Array, Array]:
        """Around each baseline's peak, counting the offset that has been taken out."""
        length = _LAG_STEPS * self._job.options.resolution
        coherence = abs(np.fft.fft(crosses, length)) / scale[:, None]
        reach = min(_LAG_STEPS * _LAGS_SHOWN, length // 2)
        peaks = (coherence.argmax(1) + length // 2) % length - length // 2
        steps = peaks[:, None] + np.arange(-reach, reach + 1)
        offsets = np.array(self._correlator.corrections()["offset_samples"])
        taken_out = (offsets - offsets[0])[1 : 1 + len(crosses), None]
        return steps / _LAG_STEPS + taken_out, np.take_along_axis(
            coherence, steps % length, 1
        )

    def close(self) -> None:
        crosses, powers = (mean.values for mean in self._means[not self._has_good])
        scale = np.maximum(np.sqrt(powers[0] * powers[1:]), 1e-300)
        if self._plot:
            shown = slice(plots.MOST_TRACES)
            self._plot.visibilities(
                self._freqs_hz,
                crosses[shown],
                self._lags(crosses[shown], scale[shown]),
                self._sums,
                self._spectra,
                self._delays.rows[:, 0] if self._job.options.mode == "test" else None,
            )
        if self._job.has_failed:
            return
        say = self._job.console.say
        for other, coherence in enumerate(crosses.sum(1) / scale, 1):
            say(
                f"Inputs 0 and {other}: coherence {abs(coherence):.3f} at "
                f"{np.angle(coherence, deg=True):.1f} degrees"
                f"{'' if self._has_good else ', but flagged'}"
            )
        say(f"Integrations: {self._count:,}, of which {self._flagged:,} flagged")
        if self._flagged == self._count:
            self._job.console.warn("every integration is flagged")
