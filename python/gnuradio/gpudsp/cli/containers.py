"""Recognises, by its first bytes, a file that is more than samples.

Read as raw, its headers would pass for a signal. Each kind has a function here that says
what the file is, and either where its samples lie or what else to do with it. A kind
that gains a reader is opened in `inputs`, ahead of this check.
"""

import io
import re
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from . import packets, wav
from .formats import Format

HEAD_BYTES = 1 << 20  # enough for a few frames of any kind
_BASEBAND = "read it with Python's baseband package, and save the samples as .cf32"
_EXPORT = "export its samples as a raw file, such as .cf32"
_IN_DOUBT = ". If it is only samples after all, give --bytes 0"


@dataclass(frozen=True)
class Samples:
    """Samples that lie together in a file, and what its header says of them."""

    first_byte: int
    end_byte: int | None = None
    format: Format | None = None
    rate_hz: float | None = None
    center_hz: float | None = None
    streams: int = 1

    @property
    def flags(self) -> str:
        """With which the command reads them."""
        return " ".join(
            [f"--bytes {self.first_byte}" + (f":{self.end_byte}" * bool(self.end_byte))]
            + ([f"--format {self.format.flag}"] if self.format else [])
            + ([f"--rate {self.rate_hz:.15g}"] if self.rate_hz else [])
            + ([f"--freq {self.center_hz:.15g}"] if self.center_hz else [])
            + ([f"--streams {self.streams}"] if self.streams > 1 else [])
        )


@dataclass(frozen=True)
class Container:
    kind: str
    cure: str  # unless flags can pick the samples out
    samples: Samples | None = None

    def moved_by(self, offset: int, limit: int) -> "Container":
        """For one that lies inside a file, between these bytes."""
        if not (samples := self.samples):
            return self
        end_byte = offset + samples.end_byte if samples.end_byte else limit
        moved = replace(
            samples, first_byte=offset + samples.first_byte, end_byte=end_byte
        )
        return replace(self, samples=moved)

    def refusal(self, name: str) -> ValueError:
        cure = (
            f"read its samples with {self.samples.flags}" if self.samples else self.cure
        )
        return ValueError(f"{name} is {self.kind}, and not raw samples; {cure}")


def _unpack(program: str) -> str:
    return f"unpack it first, with {program}"


_SIGNATURES = {
    rb"\x1f\x8b\x08[\0-\x1f].{4}[\0\x02\x04][\0-\x0d\xff]": (
        "compressed with gzip",
        _unpack("gzip -d"),
    ),
    rb"BZh[1-9]1AY&SY": ("compressed with bzip2", _unpack("bzip2 -d")),
    rb"\xfd7zXZ\0": ("compressed with xz", _unpack("xz -d")),
    rb"\x5d\0\0..\xff{8}\0": ("compressed with lzma", _unpack("xz -d")),
    rb"(?:P\*M\x18\x04\0\0\0.{4})?\x28\xb5\x2f\xfd": (
        "compressed with zstd",
        _unpack("zstd -d"),
    ),
    rb"\x04\x22\x4d\x18[\x40-\x7f]": ("compressed with lz4", _unpack("lz4 -d")),
    rb"PK\x03\x04.\0": ("a zip archive (as NumPy's .npz is)", _unpack("unzip")),
    rb"7z\xbc\xaf\x27\x1c": ("a 7z archive", _unpack("7z x")),
    rb"Rar!\x1a\x07": ("a RAR archive", _unpack("unrar x")),
    rb".{257}ustar[\0 ]": ("a tar archive", _unpack("tar xf")),
    rb"MATLAB \d\.\d MAT-file": ("a MATLAB MAT file", _EXPORT),
    rb"(?:|.{512}|.{1024}|.{2048}|.{4096})\x89HDF\r\n\x1a\n": ("an HDF5 file", _EXPORT),
    rb"SIMPLE  = +[TF]": ("a FITS file", _EXPORT),
    rb"TDSm....[\x68\x69]\x12|TDSm....\0\0\x12": ("a LabVIEW TDMS file", _EXPORT),
    rb"\{TYPE: ?SM": ("a Rohde & Schwarz waveform", _EXPORT),
    rb"ZIQ[_2]": ("a SatDump ZIQ file", "convert it to .cf32 with SatDump"),
    rb"\x0c\0\0\0HEADER_START": (
        "a SIGPROC filterbank file",
        "it holds powers, so give the recording of voltages that it was made from",
    ),
    rb"(?:\xd4\xc3|\x4d\x3c)\xb2\xa1\x02\0|\xa1\xb2(?:\xc3\xd4|\x3c\x4d)\0\x02"
    rb"|\n\r\r\n....(?:\x4d\x3c\x2b\x1a|\x1a\x2b\x3c\x4d)": (
        "a pcap capture of network packets",
        _EXPORT,
    ),
    rb"fLaC[\0\x80]\0\0\x22": ("a FLAC file", "give the file's name, with no --format"),
    rb"FORM....AIF[FC]|\.snd\0\0|caff\0\x01|OggS\0\x02"
    rb"|ID3[\x02-\x04]\0[\0\x40\x80]|....ftyp": (
        "an AIFF, AU, CAF, Ogg, MP3 or MP4 audio file",
        "convert it to WAV, with sox or ffmpeg",
    ),
    rb"\x66\x66\xed\xfe[\x01\x02]\0\0\0": (
        "part of a Mark 6 recording of VDIF",
        f"gather it, {_BASEBAND}",
    ),
}


def _by_signature(head: bytes) -> Container | None:
    for signature, (kind, cure) in _SIGNATURES.items():
        if re.match(signature, head, re.S):
            return Container(kind, cure)
    return None


def of_wav(header: wav.Wav) -> Container:
    if header.is_kiwi:
        return Container(
            "a KiwiSDR WAV file, with time stamps among its samples",
            "join its data chunks, or record without --kiwi-wav",
        )
    if header.has_several_parts:
        return Container("several WAV files in one", "split it, and join them with sox")
    found = Container("a WAV file", "give the file's name, with no --format")
    if header.first_byte is None or not header.part:
        return found
    is_complex = header.channels % 2 == 0
    samples = Samples(
        header.first_byte,
        header.end_byte,
        replace(header.part, is_complex=is_complex),
        header.rate_hz,
        header.center_hz,
        header.channels // (1 + is_complex),
    )
    return replace(found, samples=samples)


def _wav(head: bytes) -> Container | None:
    header = wav.read_header(lambda count, at: head[at : at + count], None)
    return of_wav(header) if header else None


def _sdriq(head: bytes) -> Container | None:
    """It has no signature, but its header ends with a checksum."""
    if len(head) < 32:
        return None
    rate_hz, center_hz, _, bits, _, checksum = struct.unpack_from("<IQQIII", head)
    if bits not in (16, 24) or checksum != zlib.crc32(head[:28]):
        return None
    stored = Format.named("ci16" if bits == 16 else "ci32q23")
    samples = Samples(32, None, stored, rate_hz, center_hz)
    return Container("an SDRangel .sdriq file", "", samples)


def _dada(head: bytes) -> Container | None:
    keys = "HDR_SIZE|HDR_VERSION|UTC_START|OBS_OFFSET|NBIT|NDIM|NPOL|NCHAN|TSAMP|FREQ|BW"
    text = head.partition(b"\0")[0].decode("latin-1")
    fields = dict(re.findall(rf"(?m)^[ \t]*({keys}|INSTRUMENT)[ \t]+([^\s#]+)", text))
    if len(fields) < 3 and "HDR_SIZE" not in fields:
        return None
    found = Container("a DADA file", _BASEBAND)
    with suppress(KeyError, ValueError, ZeroDivisionError):
        first_byte = int(fields.get("HDR_SIZE", 4096))
        # Others have channels, a mirrored band, or samples in an order of their own.
        if (
            len(head) >= first_byte
            and int(fields["NBIT"]) == 8
            and int(fields.get("NCHAN", 1)) == 1
            and int(fields["NDIM"]) == 2
            and float(fields.get("BW", 1)) > 0
            and fields.get("INSTRUMENT") != "MKBF"
        ):
            rate_hz, center_hz = 1e6 / float(fields["TSAMP"]), float(fields["FREQ"]) * 1e6
            stored, streams = Format.named("ci8"), int(fields["NPOL"])
            samples = Samples(first_byte, None, stored, rate_hz, center_hz, streams)
            return replace(found, samples=samples)
    return found


def _guppi(head: bytes) -> Container | None:
    """Cards of 80 characters, as in FITS."""
    cards = re.match(rb"(?:[A-Z][A-Z0-9_ -]{7}=[ -~]{71}){2}", head)
    return cards and Container("a GUPPI raw file", _BASEBAND)


def _blue(head: bytes) -> Container | None:
    if not re.match(rb"BLUE(EEEI|IEEE){2}", head):
        return None
    found = Container("a MIDAS Blue file", _EXPORT)
    if len(head) < 512:
        return found
    order = "<" if head[4:8] == b"EEEI" else ">"
    (is_detached,) = struct.unpack_from(f"{order}i", head, 12)
    first, size, kind, mode, code = struct.unpack_from(f"{order}ddicc", head, 32)
    (period_s,) = struct.unpack_from(f"{order}d", head, 264)
    part = {b"B": "i8", b"I": "i16", b"L": "i32", b"F": "f32", b"D": "f64"}.get(code)
    is_sound = 0 <= first < 2**63 and 0 < size < 2**63 and period_s > 0
    if is_detached or kind // 1000 != 1 or mode not in b"CS" or not (part and is_sound):
        return found
    ending = "_be" * (head[8:12] == b"IEEE")
    stored = Format.named("c" * (mode == b"C") + part + ending)
    samples = Samples(int(first), int(first + size), stored, 1 / period_s)
    return replace(found, samples=samples)


def _npy(head: bytes) -> Container | None:
    if not head.startswith(b"\x93NUMPY"):
        return None
    found = Container("a NumPy .npy file", "load it, and write it with tofile()")
    file, npy = io.BytesIO(head), np.lib.format
    try:
        is_first_version = npy.read_magic(file) == (1, 0)  # type: ignore[no-untyped-call]
        read = (
            npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        )
        shape, _, dtype = read(file)  # type: ignore[no-untyped-call]
    except Exception:  # a broken header can raise almost anything
        return found
    # In any other array, only its owner knows which values are I, Q and streams.
    if len(shape) != 1 or dtype.kind not in "cf":
        return found
    part = f"cf{4 * dtype.itemsize}" if dtype.kind == "c" else f"f{8 * dtype.itemsize}"
    stored = Format.find(part + "_be" * (dtype.str[0] == ">"))
    return replace(found, samples=Samples(file.tell(), None, stored)) if stored else found


def is_file_meta(head: bytes) -> bool:
    """Its first header is a serialised PMT dictionary of 149 bytes."""
    return head.startswith((b"\x09", b"\x07")) and b"\2\0\7rx_rate" in head[:149]


def _file_meta(head: bytes) -> Container | None:
    if not is_file_meta(head):
        return None
    return Container(
        "from GNU Radio's File Meta Sink",
        "in a flowgraph, connect a File Meta Source to a File Sink",
    )


def _packets(head: bytes) -> Container | None:
    mark5b, lwa = struct.pack("<I", 0xABADDEED), struct.pack(">I", 0xDEC0DE5C)
    if packets.is_vdif(head):
        return Container("a VDIF file", _BASEBAND + _IN_DOUBT)
    if head.startswith(mark5b) or packets.has_sync_word(head, mark5b):
        return Container("a Mark 5B file", _BASEBAND + _IN_DOUBT)
    if head.startswith(lwa) or packets.has_sync_word(head, lwa):
        return Container("a file of LWA frames", _EXPORT + _IN_DOUBT)
    if packets.is_vita49(head):
        return Container("a file of VITA 49 (VRT, DIFI) packets", _EXPORT + _IN_DOUBT)
    return None


def _text(head: bytes) -> Container | None:
    """A weak signal can be all printable, but then none or half of it is line ends."""
    start = head[:4096].removeprefix(b"\xef\xbb\xbf")
    is_lines = re.fullmatch(rb"[\t\r\n -~]{64,}", start) and 1 < start.count(
        b"\n"
    ) < 0.4 * len(start)
    is_json = re.match(rb'\s*\{\s*"[\w:]{4,}"\s*:\s*[\[{"]', start)
    if not is_json and (not is_lines or len(set(start)) < 10):
        return None
    return Container("text, such as CSV or JSON", _EXPORT + _IN_DOUBT)


_RECOGNISERS: list[Callable[[bytes], Container | None]] = [
    _wav,
    _by_signature,
    _sdriq,
    _dada,
    _guppi,
    _blue,
    _npy,
    _file_meta,
    _packets,
    _text,
]


def recognise(head: bytes) -> Container | None:
    """`head` is up to HEAD_BYTES of the file's start."""
    return next(filter(None, (each(head) for each in _RECOGNISERS)), None)


def require_raw(name: str, head: bytes) -> None:
    if found := recognise(head):
        raise found.refusal(name)
