"""The sound card, as the far end of a pipe of raw audio."""

import fcntl
import os
from contextlib import suppress

from gnuradio import blocks, gr

from .job import Job

_PIPE_S = 0.5  # of audio, by which it may lag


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
    samples = blocks.file_descriptor_source(gr.sizeof_short, reader)
    scaled = blocks.short_to_float(1, 32768)
    for block in (samples, scaled):  # a stock ring would hold seconds
        block.set_max_output_buffer(2048)
    job.graph.connect(samples, scaled, sink)
    return writer
