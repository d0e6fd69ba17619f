"""WAV and FLAC files as inputs."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from gnuradio import blocks, gr

from . import containers, names, wav
from .formats import Format
from .job import Job
from .quantities import counted
from .recording import FileSource, Segment, WavSource
from .source import Facts, Source

SUFFIXES = (".wav", ".rf64", ".w64", ".flac")
_HIGHEST_AUDIO_HZ = 96_000
_JUDGED_FRAMES = 1 << 18


def read_header(file: int) -> wav.Wav | None:
    return wav.read_header(partial(os.pread, file), os.fstat(file).st_size)


def _center_hz(
    job: Job, path: Path, noted_hz: int | None, rate_hz: float
) -> float | None:
    """The header's outlives a renaming, but keeps only 32 bits."""
    if job.options.freq is not None:
        return float(job.options.freq)
    hints = names.read(path)
    if noted_hz:
        return next((f for f in hints.freqs_hz if f % 2**32 == noted_hz), float(noted_hz))
    return hints.center_hz(str(path), rate_hz)


def _facts(job: Job, path: Path, header: wav.Wav, part: Format) -> Facts:
    """A pair of channels is I and Q, unless --streams counts each by itself."""
    options, channels = job.options, header.channels
    if options.format:
        stored = options.format
        streams = options.streams or max(channels // (1 + stored.is_complex), 1)
    else:
        streams = options.streams or (channels if channels % 2 else channels // 2)
        if channels not in (streams, 2 * streams):
            raise ValueError(
                f"--streams is {streams}, but {path} has {counted(channels, 'channel')}; "
                "a stream is one of them, or a pair"
            )
        stored = replace(part, is_complex=channels > streams)
    if not (rate_hz := options.rate or header.rate_hz):
        raise ValueError(f"the sample rate of {path} is unknown; give --rate, as in 2.4M")
    return Facts(
        str(path),
        stored,
        rate_hz,
        _center_hz(job, path, header.center_hz, rate_hz),
        options.start_time or names.read(path).start_s,
        streams,
    )


def _is_one_signal(path: Path) -> bool:
    """I and Q have equal powers and nothing in common. The two channels of audio are
    nearly the same, or one is silent."""
    graph, source = gr.top_block(), blocks.wavfile_source(os.fsencode(path), False)
    sinks = [blocks.vector_sink_f() for _ in range(2)]
    for channel, sink in enumerate(sinks):
        graph.connect((source, channel), blocks.head(4, _JUDGED_FRAMES), sink)
    graph.run()
    count = min(len(sink.data()) for sink in sinks)
    pair = np.nan_to_num([sink.data()[:count] for sink in sinks], posinf=0, neginf=0)
    if count < 2:
        return False
    weaker, stronger = np.linalg.eigvalsh(np.cov(pair))
    return bool(weaker < 0.1 * stronger)


def _open_decoded(job: Job, path: Path, file: int, header: wav.Wav) -> Source:
    """Through libsndfile, which knows every encoding but believes the header's length."""
    try:
        block = blocks.wavfile_source(os.fsencode(path), False)
    except RuntimeError as error:
        job.console.catch_up()  # which would repeat this
        raise ValueError(
            f"cannot read {path}: {str(error).rstrip('.')}; if it is raw samples, give "
            "--bytes 0"
        ) from None
    header = replace(header, channels=block.channels(), rate_hz=block.sample_rate())
    part = Format.named("i16" if 0 < block.bits_per_sample() <= 16 else "f32")
    facts = _facts(job, path, header, part)
    may_be_audio = facts.center_hz is None and facts.rate_hz <= _HIGHEST_AUDIO_HZ
    is_pair = header.channels == 2 and not job.options.streams
    if may_be_audio and is_pair and _is_one_signal(path):
        raise ValueError(
            f"the two channels of {path} hold much the same signal, as in audio; "
            "give --streams 2 for audio, or --streams 1 for I and Q"
        )
    if header.part and header.first_byte and header.end_byte:
        if header.part.is_double:  # which that block would make floats
            samples = Segment(header.first_byte, header.end_byte)
            return FileSource(
                job, _facts(job, path, header, header.part), file, [samples]
            )
        # For the progress bar.
        frames = (header.end_byte - header.first_byte) // header.frame_bytes
        facts = replace(facts, frames=frames)
    return WavSource(job, facts, block)


def open_wav(job: Job, path: Path, file: int) -> Source:
    header = read_header(file)
    if header and (header.is_kiwi or header.has_several_parts):
        raise containers.of_wav(header).refusal(str(path))
    file_bytes = os.fstat(file).st_size
    if not job.options.format and (
        not header or header.first_byte is None or header.end_byte is not None
    ):
        return _open_decoded(job, path, file, header or wav.Wav())
    if not header or header.first_byte is None:
        raise ValueError(
            f"{path} has no WAV data chunk; leave out --format, or for raw samples give "
            "--bytes 0"
        )
    if not (part := job.options.format or header.part):
        raise ValueError(
            f"the header of {path} is unfinished; mend it with sox --ignore-length"
        )
    samples = Segment(header.first_byte, header.end_byte or file_bytes)
    return FileSource(job, _facts(job, path, header, part), file, [samples])
