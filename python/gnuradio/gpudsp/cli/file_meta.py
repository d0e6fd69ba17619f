"""NAME.hdr, in which GNU Radio's File Meta Sink may keep its headers apart."""

import os
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from . import containers
from .containers import Samples
from .formats import Format
from .names import Hints
from .serial_pmt import Reader

_TYPES = {0: "i8", 1: "i16", 2: "i32", 5: "f32", 6: "f64"}
_FIXED_BYTES = 149  # of a header, before its extra tags


def _headers(path: str) -> Iterator[dict[str, Any]]:
    with open(path, "rb") as file:
        while containers.is_file_meta(fixed := file.read(_FIXED_BYTES)):
            header = Reader(fixed).dictionary()
            extra = file.read(min(header["strt"] - _FIXED_BYTES, 1 << 24))
            yield (Reader(extra).dictionary() if extra else {}) | header


def _filled(headers: list[dict[str, Any]], file_bytes: int) -> list[dict[str, Any]]:
    """Those that have samples. A killed sink's last does not count its own."""
    has_more = file_bytes > sum(header["bytes"] for header in headers)
    return [h for h in headers if h["bytes"] or (has_more and h is headers[-1])]


def _goes_on(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """Whether one segment follows another with no retune and no gap."""
    whole_s, part_s = (
        b - a for a, b in zip(before["rx_time"], after["rx_time"], strict=True)
    )
    lost = (whole_s + part_s) * before["rx_rate"] - before["bytes"] / before["size"]
    is_tuned_alike = all(before.get(k) == after.get(k) for k in ("rx_rate", "rx_freq"))
    return is_tuned_alike and abs(lost) < 0.5


def _first_stretch(headers: list[dict[str, Any]]) -> tuple[Samples, bool]:
    """The samples up to the first break, and whether that is all of them."""
    first, end_byte, is_all = headers[0], None, True
    for count, pair in enumerate(pairwise(headers), 1):
        if not _goes_on(*pair):
            end_byte, is_all = sum(h["bytes"] for h in headers[:count]), False
            break
    stored = Format.named("c" * first["cplx"] + _TYPES[first["type"]])
    center_hz = float(first["rx_freq"]) if "rx_freq" in first else None
    streams = max(first["size"] // stored.size, 1)
    return Samples(0, end_byte, stored, first["rx_rate"], center_hz, streams), is_all


def check(name: str, hints: Hints, given_format: Format | None) -> None:
    """The file itself is raw. It is refused if it has a break, or if it would be read as
    other than its headers say. `hints` gains their tuning, beside the name's."""
    if not os.path.isfile(path := f"{name}.hdr"):
        return
    try:
        headers = _filled(list(_headers(path)), os.path.getsize(name))
        if not headers:
            return
        samples, is_all = _first_stretch(headers)
    except (ValueError, KeyError, TypeError, ZeroDivisionError):
        raise ValueError(
            f"{path} is a File Meta Sink's header that cannot be read; to read {name} "
            "without it, give --bytes 0"
        ) from None
    if not is_all:
        raise ValueError(
            f"{name} has a retune or a gap, which its File Meta header {path} marks; "
            f"read the samples before it with {samples.flags}"
        )
    if not given_format and (hints.format != samples.format or samples.streams > 1):
        raise ValueError(
            f"{name} is from GNU Radio's File Meta Sink; read it with {samples.flags}"
        )
    hints.rates_hz |= {samples.rate_hz} if samples.rate_hz else set()
    hints.freqs_hz |= {samples.center_hz} if samples.center_hz else set()
