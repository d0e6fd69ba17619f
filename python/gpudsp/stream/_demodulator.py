"""The demodulator."""

from .. import _core, _demodulation
from .._arrays import Array
from ._stream import Stream


class Demodulator(Stream):
    """Turns complex [..., samples] into audio, as the demodulator block does.

    The arguments are those of signal.demodulate. Audio comes in frames of some
    milliseconds, and in stereo has a last axis for left and right.
    """

    def __init__(
        self,
        mode: str,
        samp_rate: float,
        audio_rate_hz: float | None = None,
        *,
        deviation_hz: float | None = None,
        deemphasis_s: float | None = None,
        squelch_db: _demodulation.Levels = None,
        squelch_hysteresis_db: float = 3.0,
        squelch_hang_s: float = 0.25,
        audio_bandwidth_hz: float | None = None,
        agc: bool = True,
        stereo: bool = False,
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
    ) -> None:
        self._levels = _demodulation.levels(squelch_db)
        config = _demodulation.config(
            mode,
            samp_rate,
            audio_rate_hz=audio_rate_hz,
            deviation_hz=deviation_hz,
            deemphasis_s=deemphasis_s,
            squelch_hysteresis_db=squelch_hysteresis_db,
            squelch_hang_s=squelch_hang_s,
            audio_bandwidth_hz=audio_bandwidth_hz,
            agc=agc,
            stereo=stereo,
        )
        item = (2,) if stereo else ()
        super().__init__(
            "demodulator", device, input_type, item, output_type=output_type, **config
        )

    def set_squelch_db(self, squelch_db: _demodulation.Levels) -> None:
        """One level or one for each stream, or None, from the next audio on."""
        levels = _demodulation.levels(squelch_db)
        with self._lock:
            if self._has_begun:
                self._core.set_squelch_db(levels, levels.size)
            else:  # the next piece may have other streams, and will make another object
                self._clipped_before, self._kind = self._count_clipped(), None
            self._levels = levels

    def _prepare(self, core: _core.Stream, is_complex: bool) -> None:
        # Before the first piece, output_count and flush take the stream to be single.
        self._lacks_levels = core.format.batch == 1 and self._levels.size != 1
        if not self._lacks_levels:
            core.set_squelch_db(self._levels, self._levels.size)

    def _run(self, piece: Array, out: Array | None, flushes: bool) -> Array:
        if not flushes and not self._has_begun:
            source = self._source(piece)
            self._go_on_with(self._kind_of(source)[0], source.queue)
            if self._lacks_levels:  # the core says why it refuses them
                self._core.set_squelch_db(self._levels, self._levels.size)
        return super()._run(piece, out, flushes)
