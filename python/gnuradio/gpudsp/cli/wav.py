"""What the chunks of a WAV file say, in its RIFF, RIFX, RF64 and Wave64 forms."""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from .formats import Format

Read = Callable[[int, int], bytes]  # so many bytes, from this place
_MOST_CHUNKS = 256
_MOST_NOTE_BYTES = 1 << 16
_UNKNOWN_SIZE = 0x7FFF0000  # or more: what a program that writes to a pipe puts
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE


@dataclass(frozen=True)
class _Form:
    order: str
    first_chunk: int
    heading: str  # of a chunk: its name and its size
    alignment: int
    counts_heading: bool = False


_RIFF = _Form("<", 12, "4sI", 2)
_FORMS = {
    rb"(RIFF|RF64|BW64)....WAVE": _RIFF,
    rb"RIFX....WAVE": replace(_RIFF, order=">"),
    rb"riff.{20}wave": _Form("<", 40, "4s12xQ", 8, True),
}


@dataclass
class Wav:
    channels: int = 0
    rate_hz: int = 0
    frame_bytes: int = 0
    part: Format | None = None  # of one channel, if it is a format of ours
    center_hz: int | None = None
    first_byte: int | None = None  # of the samples
    end_byte: int | None = None  # None if they run to the end, whatever the header says
    is_kiwi: bool = False
    has_several_parts: bool = False


def _chunks(read: Read, form: _Form, at: int) -> Iterator[tuple[bytes, int, int]]:
    """Each one's name, and the place and the size of its body."""
    heading = struct.Struct(form.order + form.heading)
    while len(found := read(heading.size, at)) == heading.size:
        name, size = heading.unpack(found)
        size -= heading.size * form.counts_heading
        if not re.fullmatch(rb"[ -~]{4}", name):
            return
        yield name, at + heading.size, max(size, 0)
        at += heading.size + max(size, 0) + -size % form.alignment


def _center_hz(name: bytes, body: bytes) -> int | None:
    """As SDR Console, Perseus, and SDR#, HDSDR and SDRuno note it."""
    if in_xml := re.search(rb'RadioCenterFreq="(\d+)', body.replace(b"\0", b"")):
        return int(in_xml[1])
    if b"<?xml" in body[:16].replace(b"\0", b""):
        return None
    at = 0 if name == b"rcvr" else 32  # after the times of the start and the stop
    return int.from_bytes(body[at : at + 4], "little") or None


def _note(wav: Wav, order: str, name: bytes, body: bytes) -> None:
    wav.is_kiwi |= name == b"kiwi"
    if name in (b"auxi", b"rcvr"):
        wav.center_hz = wav.center_hz or _center_hz(name, body)
    if name == b"fmt " and len(body) >= 16:
        code, wav.channels, wav.rate_hz, _, wav.frame_bytes = struct.unpack_from(
            f"{order}HHIIH", body
        )
        if code == _EXTENSIBLE and len(body) >= 26:
            (code,) = struct.unpack_from(f"{order}H", body, 24)
        bits = 8 * wav.frame_bytes // max(wav.channels, 1)
        kind = {_PCM: "u" if bits == 8 else "i", _FLOAT: "f"}.get(code)
        wav.part = Format.find(f"{kind}{bits}{'_be' * (order == '>')}")


def read_header(read: Read, file_bytes: int | None) -> Wav | None:
    """None if it is no WAV file. A pipe has no `file_bytes`, and shows only its start."""
    start = read(40, 0)
    form = next((f for magic, f in _FORMS.items() if re.match(magic, start, re.S)), None)
    if not form:
        return None
    wav, long_size = Wav(), None
    for name, at, size in islice(_chunks(read, form, form.first_chunk), _MOST_CHUNKS):
        if name == b"data":
            wav.first_byte, end = at, at + (size if long_size is None else long_size)
            if file_bytes is not None:
                _find_the_end(wav, read, form, end, file_bytes)
            elif 0 < size < _UNKNOWN_SIZE or long_size:
                wav.end_byte = end
            break
        body = read(min(size, _MOST_NOTE_BYTES), at)
        if name == b"ds64":  # RF64's sizes, which do not fit in their chunks
            long_size = int.from_bytes(body[8:16], "little")
        _note(wav, form.order, name, body)
    return wav


def _find_the_end(wav: Wav, read: Read, form: _Form, end: int, file_bytes: int) -> None:
    """The stated `end` is too early if the recorder was killed, or went past 4 GB. Then
    what follows it is more samples, and not more chunks."""
    if end > file_bytes:
        wav.end_byte = file_bytes
        return
    after = end + -end % form.alignment
    later = list(islice(_chunks(read, form, after), _MOST_CHUNKS))
    ends = [after, *(at + size for _, at, size in later)]
    stated_bytes = 8 + struct.unpack(f"{form.order}4xI", read(8, 0))[0]
    wav.has_several_parts = any(name in (b"data", b"RIFF") for name, _, _ in later)
    is_tagged = re.match(rb"ID3[\x02-\x04]\0", read(5, after)) or (
        file_bytes - after == 128 and read(3, after) == b"TAG"
    )
    if (
        is_tagged
        or any(abs(file_bytes - each) < form.alignment for each in ends)
        or (later and after < stated_bytes < _UNKNOWN_SIZE)
    ):
        wav.end_byte = end
        for name, at, size in later:
            _note(wav, form.order, name, read(min(size, _MOST_NOTE_BYTES), at))
