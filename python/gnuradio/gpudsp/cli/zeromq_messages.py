"""The messages of GNU Radio's ZeroMQ blocks with Pass Tags on: a header, then items."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import pmt

from .serial_pmt import Reader

_HEADER = struct.Struct("=HBQQ")  # magic, version, the first item's number, tag count
_OFFSET = struct.Struct("=Q")  # a tag's, before its key, value and source
_MAGIC, _VERSION = 0x5FF0, 1
_START = struct.pack("=HB", _MAGIC, _VERSION)
_LATEST_S = 2**37  # a later time has no date


def _number(value: Any) -> float | None:
    return value if type(value) in (int, float) and abs(value) < 1e100 else None


def _time(value: Any) -> Fraction | None:
    is_pair = isinstance(value, tuple) and len(value) == 2
    if not is_pair or any(_number(part) is None for part in value):
        return None
    time_s = Fraction(value[0]) + Fraction(value[1])
    return time_s if abs(time_s) < _LATEST_S else None


# The tags that matter here, and what makes a value of each, or None if it is not one.
_MEANINGS: dict[str, Callable[[Any], Any]] = {
    "rx_rate": _number,
    "rx_freq": _number,
    "rx_time": _time,
    "streams": _number,
    "datatype": lambda value: value if isinstance(value, str) else None,
    "flagged": lambda value: value is not False,
    "end": lambda _: True,
}


class NoHeaderError(ValueError):
    pass


@dataclass
class Message:
    first: int
    # By the item's place in the message. They are PMTs to pack, and unpack as Python's.
    tags: dict[int, dict[str, Any]]
    payload: bytes | memoryview

    @classmethod
    def unpack(cls, parts: Sequence[memoryview]) -> "Message":
        """A key may come before the header's part, and more items after it."""
        if len(parts) > 1 and parts[0][: len(_START)] != _START:
            parts = parts[1:]
        if parts[0][: len(_START)] != _START:
            raise NoHeaderError
        reader, tags = Reader(parts[0]), dict[int, dict[str, Any]]()
        *_, first, count = reader.unpack(_HEADER.format)
        for _ in range(count):
            (offset,) = reader.unpack(_OFFSET.format)
            key, value, _source = (reader.value() for _ in range(3))
            if isinstance(key, str) and key in _MEANINGS:
                if (meaning := _MEANINGS[key](value)) is None:
                    raise ValueError(f"its {key} tag is {value!r:.40}")
                tags.setdefault(offset - first, {})[key] = meaning
        payload = parts[0][reader.position :]
        return cls(first, tags, b"".join([payload, *parts[1:]]) if parts[1:] else payload)

    def pack(self) -> bytes:
        tags = [
            _OFFSET.pack(self.first + place)
            + b"".join(map(pmt.serialize_str, (pmt.intern(key), value, pmt.PMT_F)))
            for place, here in self.tags.items()
            for key, value in here.items()
        ]
        header = _HEADER.pack(_MAGIC, _VERSION, self.first, len(tags))
        return b"".join([header, *tags, self.payload])
