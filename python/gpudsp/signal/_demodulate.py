"""The demodulator on whole arrays."""

import math
import weakref
from typing import Any

import numpy as np

from .. import _arrays, _core, _demodulation, _recording
from .._arguments import check_streams, positive
from .._input import Input
from .._pieces import Cuts
from .._repeats import replayed
from . import _kept

# The levels that each kept stream has. Setting them waits for the device.
_squelches: "weakref.WeakKeyDictionary[_core.Stream, bytes]" = weakref.WeakKeyDictionary()
_NO_SQUELCH = _demodulation.levels(None).tobytes()


def _set_squelch(stream: "weakref.ref[Any]", levels: bytes) -> None:
    demodulator = stream()
    if demodulator and _squelches.get(demodulator, _NO_SQUELCH) != levels:
        _squelches[demodulator] = b""
        values = np.frombuffer(levels)
        demodulator.set_squelch_db(values, values.size)
        _squelches[demodulator] = levels


@replayed("x")
def demodulate(
    x: _arrays.Array,
    mode: str,
    fs: float,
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
) -> _arrays.Array:
    """Turns the last axis of x into audio, as the demodulator block does.

    Args:
        x: complex, [..., samples], with each channel centred on 0 Hz.
        mode: "nfm", "wfm", "am", "usb", "lsb" or "cw", or "fm", the bare discriminator.
        fs: x's rate in Hz.
        audio_rate_hz: any rate. None is fs.
        deviation_hz: what full modulation is in FM. None is 75e3 for "wfm", else 5e3.
        deemphasis_s: FM's time constant, or 0. None is 75e-6, but 0 for "fm".
        squelch_db: the power, in dB of full scale, under which the audio is zeros. One
            value, or one for each stream.
        squelch_hysteresis_db, squelch_hang_s: the squelch closes this long after the
            power has fallen this far under squelch_db.
        audio_bandwidth_hz: where the flat band ends, or its width for "cw".
        agc: whether "am", "usb", "lsb" and "cw" are brought to full scale.
        stereo: whether "wfm" gives left and right.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        [..., ceil(samples * audio_rate_hz / fs)], real and with no delay. In stereo, a
        last axis holds left and right.
    """
    config = _demodulation.config(
        mode,
        positive("fs", fs),
        audio_rate_hz=audio_rate_hz,
        deviation_hz=deviation_hz,
        deemphasis_s=deemphasis_s,
        squelch_hysteresis_db=squelch_hysteresis_db,
        squelch_hang_s=squelch_hang_s,
        audio_bandwidth_hz=audio_bandwidth_hz,
        agc=agc,
        stereo=stereo,
    )
    levels, source = (
        _demodulation.levels(squelch_db),
        Input(x, device),
    )
    *rows, n_in = source.shape
    batch = math.prod(rows)
    check_streams(batch, 2**20)

    def start(batch: int, **options: Any) -> _core.Stream:
        demodulator = _kept.stream(
            "demodulator",
            source.queue,
            kept=4,
            input_type=source.input_type,
            batch=batch,
            **options,
            **config,
        )
        if batch:
            _recording.each_time(_set_squelch, weakref.ref(demodulator), levels.tobytes())
        return demodulator

    whole = None if source.is_large else start(batch, keeps_no_history=True)

    def run(_: _core.Queue, samples: int, audio: int, batch: int = batch) -> None:
        is_whole = batch == math.prod(rows)
        made = whole if whole and is_whole else start(batch, keeps_no_history=True)
        made.process_last(samples, n_in if batch else 0, audio)

    demodulator = whole or start(1 if levels.size == 1 else batch)
    cuts = Cuts(len(rows), range(len(rows)), start, 2 * demodulator.reach())
    if levels.size > 1:  # one object has the levels of all the rows
        cuts = cuts._replace(rows=range(0), start=lambda _: start(batch))
    shape = (*rows, demodulator.total_count(n_in), *[2] * bool(stereo))
    return source.apply(
        run, shape, is_complex=False, is_double=source.is_double, cuts=cuts
    )
