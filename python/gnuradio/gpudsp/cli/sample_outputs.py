"""The options that describe an output of samples, and the choice of its writer."""

import os
import re
from argparse import ArgumentParser
from dataclasses import replace
from math import isclose
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from . import names, quantities, zeromq
from .formats import USUAL, Format
from .job import Job
from .quantities import counted, iso_time, with_unit
from .sample_files import Origin, RawWriter, SigmfWriter, StreamWriter
from .sigmf_reader import base_name
from .source import Source
from .tap import Stamp

KINDS = (
    "NAME.sigmf-meta or a bare NAME for SigMF, a raw file such as NAME.cu8, - for "
    "standard output, or zmq:tcp://*:PORT"
)
# Other programs would look for a header in a file of such a name.
_FOREIGN_SUFFIXES = re.compile(
    r"\.(wav|rf64|w64|flac|csv|txt|json|h5|hdf5|uvh5|fits|mat|png|np[yz]|sigmf|sdriq|dada"
    r"|vdif|vrt|blue|fil|pcap|gz|bz2|xz|zst|zip|tar)",
    re.I,
)
_MOST_CLIPPED = 0.01  # of the samples of an output that cannot say so


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out-format",
        type=Format.named,
        metavar="TYPE",
        help="of the output's samples; by default its extension's, or floats, which "
        "are doubles if the input's are",
    )
    parser.add_argument(
        "--scale",
        type=quantities.real,
        default=1.0,
        metavar="FACTOR",
        help="multiply the output by this; an integer format's full scale is 1",
    )
    parser.add_argument(
        "--unmarked",
        action="store_true",
        help="let a pipe carry gaps, retunes and clipping, which it cannot mark",
    )


def _is_stream(name: str) -> bool:
    is_special = os.path.exists(name) and not (
        os.path.isfile(name) or os.path.isdir(name)
    )
    return name in ("-", "/dev/stdout") or name.startswith(zeromq.SCHEME) or is_special


def _suffix(name: str) -> str:
    """The dot of 433.92M starts no extension."""
    suffix = "" if name.startswith(zeromq.SCHEME) else os.path.splitext(name)[1]
    return suffix if re.fullmatch(r"\.[a-z][a-z0-9-]*", suffix, re.I) else ""


def _is_sigmf(name: str) -> bool:
    return not _is_stream(name) and (not _suffix(name) or base_name(name) != name)


def results_format(job: Job, source: Source, is_complex: bool) -> Format:
    """What the blocks are to give: doubles, if the input or any output has those."""
    named = [Format.find(_suffix(name)[1:]) for name in job.options.output]
    formats = [source.format, job.options.out_format, *named]
    return Format.floats(is_complex, any(each.is_double for each in formats if each))


def _stored_format(job: Job, name: str, default: Format) -> Format:
    is_complex = default.is_complex
    given, by_name = job.options.out_format, Format.find(_suffix(name)[1:])
    if by_name and names.says_q11(os.path.basename(name)):
        by_name = by_name.as_filled_in("sc16q11")
    if _FOREIGN_SUFFIXES.fullmatch(_suffix(name)):
        raise ValueError(f"cannot write samples as {_suffix(name)}; use {KINDS}")
    if name.endswith("/"):
        raise ValueError(f"{name} is a folder; name a file in it")
    if given and by_name and given.name != by_name.name:
        raise ValueError(f"--out-format is {given.name}, but {name} says {by_name.name}")
    if not (given or by_name or _is_stream(name) or _is_sigmf(name)):
        raise ValueError(
            f"the format of {name} is unknown; give --out-format, one of {USUAL}"
        )
    stored: Format = given or by_name or default
    if stored.is_complex != is_complex:
        raise ValueError(
            f"the output is {'complex' if is_complex else 'real'}, and {stored.name} is "
            f"not; use {replace(stored, is_complex=is_complex).name}"
        )
    if not stored.fills_its_word and (_is_sigmf(name) or name.startswith(zeromq.SCHEME)):
        raise ValueError(
            f"SigMF and ZeroMQ have no type for {stored.name}; use "
            f"{replace(stored, fraction_bits=None).name}, or write a raw file"
        )
    if stored.is_half and _is_sigmf(name):
        raise ValueError(
            f"SigMF has no type for {stored.name}; write a raw file, such as "
            f"NAME.{stored.name}"
        )
    return stored


def channel_name(name: str, label: str, place: int, count: int, origin: Origin) -> str:
    """The name for one of `count` channels. Raw files say their tuning in it."""
    if name.startswith(zeromq.SCHEME) and (tcp := re.fullmatch(r"(.*:)(\d+)", name)):
        return f"{tcp[1]}{int(tcp[2]) + place}"
    words = {
        "{channel}": label,
        "{freq}": names.freq_word(origin.center_hz or 0.0),
        "{rate}": names.rate_word(origin.rate_hz),
    }
    if count > 1 and "{channel}" not in name and "{freq}" not in name:
        suffix = _suffix(name)
        is_raw = not _is_sigmf(name) and not _is_stream(name)
        added = "_ch{channel}_{freq}_{rate}" if is_raw else "_ch{channel}"
        name = name.removesuffix(suffix) + added + suffix
    for placeholder, word in words.items():
        name = name.replace(placeholder, word)
    return name


def _require_true_name(name: str, origin: Origin) -> None:
    """A raw file's name is all that says what it holds."""
    hints = names.read(Path(name))
    for said, true, unit, word in (
        (hints.rates_hz, origin.rate_hz, "S/s", "{rate}"),
        (hints.centers_hz(origin.rate_hz), origin.center_hz, "Hz", "{freq}"),
    ):
        if (
            said
            and true
            and not any(
                isclose(value, true, rel_tol=1e-6, abs_tol=1e-3) for value in said
            )
        ):
            raise ValueError(
                f"the name {name} will be read as {with_unit(min(said), unit)}, but the "
                f"samples are at {with_unit(true, unit)}; put {word} in that place"
            )


def takes_every_channel(name: str) -> bool:
    """A pipe or a device gets them interleaved."""
    return _is_stream(name) and not name.startswith(zeromq.SCHEME)


class SampleOutput:
    """Encodes samples for a writer, and tells what became of them."""

    def __init__(
        self, job: Job, name: str, is_complex: bool, streams: int, origin: Origin
    ) -> None:
        self._job, self._origin = job, origin
        default = Format.floats(is_complex, origin.facts.format.is_double)
        self._stored = stored = _stored_format(job, name, default)
        self._writer: zeromq.Publisher | SigmfWriter | StreamWriter
        if name.startswith(zeromq.SCHEME):
            is_tuned = origin.center_hz is not None
            self._writer = zeromq.Publisher(job, name, stored, streams, is_tuned)
        elif _is_sigmf(name):
            self._writer = SigmfWriter(job, base_name(name), stored, streams, origin)
        elif _is_stream(name):
            name = "-" if name == "/dev/stdout" else name
            self._writer = StreamWriter(job, name, stored, streams)
        else:
            self._writer = RawWriter(job, name, stored, streams, origin)
            _require_true_name(name, origin)
        self.is_file = isinstance(self._writer, SigmfWriter)
        self._first: Stamp | None = None
        self._frames = self._samples = self._clipped = 0

    def write(self, items: NDArray[Any], stamp: Stamp) -> None:
        data, clipped = self._stored.encode(items, self._job.options.scale)
        self._writer.write(data, stamp)
        self._first = self._first or stamp
        self._frames += len(items)
        self._samples += items.size
        self._clipped += clipped

    def close(self) -> None:
        name, first, options = self._writer.name, self._first, self._job.options
        words = f"{counted(self._clipped, 'sample')} of {self._samples:,} clipped"
        is_told = not self._clipped or self._writer.mark_clipping(words)
        self._writer.close()
        wider = "doubles" if self._stored.name.endswith("f32") else "floats"
        message = f"{name}: {words}; lower --scale, or write {wider}"
        if (
            not (is_told or options.unmarked)
            and self._clipped > _MOST_CLIPPED * self._samples
        ):
            raise RuntimeError(f"{message}, or give --unmarked")
        if self._clipped:
            self._job.console.warn(message)
        if first is None or self._job.has_failed:
            return
        facts = [
            f"{counted(self._frames, 'sample')} of {self._stored.name}",
            with_unit(first.rate_hz, "S/s"),
        ]
        if self._origin.center_hz is not None:
            facts.append(f"at {with_unit(self._origin.center_hz, 'Hz')}")
        if self._origin.facts.start_s is not None:
            facts.append(f"from {iso_time(first.time_s)}")
        self._job.console.say(f"{name}: {', '.join(facts)}")
