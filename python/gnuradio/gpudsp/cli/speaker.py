"""The sound card, as the far end of a pipe of raw audio."""

import fcntl
import os
from contextlib import suppress
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from .._lifetime import KeptAlive
from .job import WORK_DONE, Job

_PIPE_S = 0.5  # of audio, by which it may lag
# GNU Radio never plays what the card still holds at the end: by default 0.32 s on ALSA.
_SILENCE_S = 0.5


class _PipeThenSilence(KeptAlive, gr.sync_block):  # type: ignore[misc]
    def __init__(self, pipe: int, n_silent: int) -> None:
        super().__init__("speaker", None, [np.float32])
        self._pipe, self._n_silent = pipe, n_silent

    def work(self, _inputs: object, outputs: list[NDArray[Any]]) -> int:
        (output,) = outputs
        if samples := os.read(self._pipe, 2 * len(output)):
            output[: len(samples) // 2] = np.frombuffer(samples, np.int16) / 32768
            return len(samples) // 2
        made = min(self._n_silent, len(output))
        self._n_silent -= made
        output[:made] = 0
        return made or WORK_DONE


def open_speaker(job: Job, device: str, rate_hz: int) -> int:
    """Gives the end to write 16-bit samples to. Closing that ends the sound."""
    from gnuradio import audio  # some builds of GNU Radio lack it

    try:
        sink = audio.sink(rate_hz, device, True)
    except RuntimeError as error:
        raise RuntimeError(
            f"cannot play on {device or 'the default sound device'}; name another with "
            "--audio-device, or pipe -o - to a player"
        ) from error
    reader, writer = os.pipe()
    with suppress(OSError):
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, max(int(2 * rate_hz * _PIPE_S), 1 << 15))
    samples = _PipeThenSilence(reader, round(rate_hz * _SILENCE_S))
    samples.set_max_output_buffer(2048)  # a stock ring would hold seconds
    job.graph.connect(samples, sink)
    return writer
