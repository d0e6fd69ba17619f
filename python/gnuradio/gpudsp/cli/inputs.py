"""The options that describe an input, and the choice of its source."""

import os
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from . import containers, file_meta, names, quantities, sigmf_reader, wav_input, zeromq
from .formats import USUAL, Format
from .job import Job, naming
from .radio import open_radio
from .recording import FileSource, Pipe, PipeSource, Segment
from .source import Facts, Source

KINDS = (
    "a SigMF recording, a raw or WAV file, - for standard input, soapy:driver=NAME for a "
    "radio, or zmq:tcp://HOST:PORT"
)


def add_options(
    parser: ArgumentParser,
    more_names: dict[str, list[str]] | None = None,
    several: bool = False,
) -> None:
    parser.add_argument(
        "input", nargs="+" if several else None, metavar="INPUT", help=KINDS
    )
    group = parser.add_argument_group(
        "input", "Each of these wins over what the file or its name says."
    )

    def add(flag: str, kind: Callable[[str], object], metavar: str, text: str) -> None:
        flags = [flag, *(more_names or {}).get(flag, [])]
        group.add_argument(*flags, type=kind, metavar=metavar, help=text)

    add("--format", Format.named, "TYPE", f"{USUAL}, or a SigMF datatype")
    add("--rate", quantities.rate, "HZ", "samples a second, as in 2.4M")
    add("--freq", quantities.frequency, "HZ", "the centre frequency, as in 1420.4MHz")
    add("--start-time", quantities.moment, "UTC", "of the first sample: ISO 8601, or now")
    add("--streams", quantities.count, "N", "interleaved streams, or a radio's channels")
    add("--pick", quantities.list_of(quantities.index), "N,N", "use only these streams")
    add("--time", quantities.duration, "TIME", "stop after this much input, as in 90s")
    add(
        "--bytes",
        quantities.byte_span,
        "FIRST[:END]",
        "read these bytes as raw samples, whatever header the input has",
    )
    add("--gain", quantities.decibels, "DB", "a radio's gain")
    add("--radio-antenna", str, "NAME", "a radio's input socket, as in RX2")
    add(
        "--timeout",
        quantities.duration,
        "TIME",
        "fail after this much silence (a radio 3 s, ZeroMQ 30 s, a pipe never)",
    )
    group.add_argument(
        "--trust-freq",
        action="store_true",
        help="tune a radio even outside the band that its driver lists",
    )
    parser.set_defaults(radio_defaults={}, needs_doubles=True)


def open_input(job: Job, name: str) -> Source:
    options = job.options
    if options.bytes and name.startswith(("soapy:", zeromq.SCHEME)):
        raise ValueError(f"--bytes is for a file or a pipe, which {name} is not")
    if name.startswith("soapy:"):
        return open_radio(job, name)
    if options.gain is not None or options.radio_antenna:
        job.console.warn(f"{name} is not a radio, so it has no gain or antenna to set")
    if name.startswith(zeromq.SCHEME):
        return zeromq.subscribe(job, name)
    if name == "-":
        if os.isatty(0):
            raise ValueError("standard input is a terminal; pipe samples into it")
        return _open_raw(job, "standard input", 0, names.Hints())
    if _is_sigmf(job, name):
        if not options.bytes:
            return sigmf_reader.open_sigmf(job, name)
        if not name.endswith(sigmf_reader.ARCHIVE):
            name = sigmf_reader.base_name(name) + sigmf_reader.DATA
    return _open_file(job, name)


def _is_sigmf(job: Job, name: str) -> bool:
    base = sigmf_reader.base_name(name)
    has_metadata = os.path.exists(base + sigmf_reader.META)
    if base == name:
        return has_metadata and not os.path.isfile(name)
    return has_metadata or not (name.endswith(sigmf_reader.DATA) and job.options.format)


def _open_file(job: Job, name: str) -> Source:
    """What it holds decides how it is read, before what it is called."""
    path = Path(name)
    if path.is_dir():
        raise ValueError(f"{name} is a folder; name a recording in it")
    file, hints = os.open(name, os.O_RDONLY), names.read(path)
    job.protect(file)
    if job.options.bytes or not os.path.isfile(file):
        return _open_raw(job, name, file, hints)
    head = _head_of(name, file)
    is_flac = head.startswith(b"fLaC") and not job.options.format
    is_named_wav = path.suffix.lower() in wav_input.SUFFIXES
    if (
        is_flac
        or wav_input.read_header(file)
        or (is_named_wav and not containers.recognise(head))
    ):
        return wav_input.open_wav(job, path, file)
    if sigmf_reader.marks_breaks_in(name, head):
        return sigmf_reader.open_sigmf(job, name + sigmf_reader.META, path)
    file_meta.check(name, hints, job.options.format)
    return _open_raw(job, name, file, hints)


def _head_of(name: str, file: int) -> bytes:
    with naming(f"read {name}"):
        return os.pread(file, containers.HEAD_BYTES, os.lseek(file, 0, os.SEEK_CUR))


def _raw_facts(job: Job, name: str, hints: names.Hints) -> Facts:
    options = job.options
    stored = options.format.as_filled_in(hints.format) if options.format else hints.format
    if not stored:
        raise ValueError(
            f"the format of {name} is unknown; give --format, one of {USUAL}"
        )
    rate_hz = options.rate or hints.rate_hz(name)
    if not rate_hz:
        raise ValueError(f"the sample rate of {name} is unknown; give --rate, as in 2.4M")
    return Facts(
        name,
        stored,
        rate_hz,
        hints.center_hz(name, rate_hz) if options.freq is None else options.freq,
        options.start_time or hints.start_s,
        options.streams or 1,
    )


def _open_raw(job: Job, name: str, file: int, hints: names.Hints) -> Source:
    job.protect(file)
    span = job.options.bytes
    if not os.path.isfile(file):
        pipe = Pipe(name, file, span)
        return PipeSource(job, _raw_facts(job, name, hints), pipe)
    if not span:
        containers.require_raw(name, _head_of(name, file))
    first, end = span or (0, None)
    here, size = os.lseek(file, 0, os.SEEK_CUR), os.fstat(file).st_size
    samples = Segment(min(here + first, size), min(here + end, size) if end else size)
    return FileSource(job, _raw_facts(job, name, hints), file, [samples])
