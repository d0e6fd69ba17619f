"""Reads GNU Radio's serialised PMTs into Python values.

GNU Radio's own reader believes any length, and reads on past the end of its input. This
one takes time and memory in proportion to the bytes that are really there.
"""

import struct
from typing import Any

_TRUE, _FALSE, _SYMBOL, _NULL, _PAIR, _VECTOR, _DICT = 0, 1, 2, 6, 7, 8, 9
_UNIFORM_VECTOR, _TUPLE = 10, 12
_CONSTANTS = {_TRUE: True, _FALSE: False, _NULL: None}
_NUMBERS = {3: ">i", 4: ">d", 11: ">Q", 13: ">q"}
_COMPLEX = 5
_ELEMENT_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)  # by a uniform vector's type
_DEEPEST = 100
_MOST_VALUES = 1 << 20  # about a second's work


class Reader:
    """Each call goes on from the last, and raises ValueError if the bytes are broken."""

    def __init__(self, data: bytes | memoryview) -> None:
        self._data = memoryview(data)
        self._values = 0
        self.position = 0

    def take(self, count: int) -> memoryview:
        if count > (left := len(self._data) - self.position):
            raise ValueError(f"it needs {count:,} bytes where {left:,} are left")
        self.position += count
        return self._data[self.position - count : self.position]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def value(self, depth: int = 0) -> Any:
        """A tuple or a vector is a tuple, and a uniform vector is its bytes. A chain of
        pairs, such as a dictionary, is a list that ends with the last pair's tail."""
        if depth > _DEEPEST:
            raise ValueError(f"its values are nested more than {_DEEPEST} deep")
        chain = []
        while (kind := self._kind()) in (_PAIR, _DICT):
            chain.append(self.value(depth + 1))
        last = self._body(kind, depth)
        return [*chain, last] if chain else last

    def dictionary(self) -> dict[str, Any]:
        entries = self.value()
        return {
            entry[0]: entry[1]
            for entry in (entries if isinstance(entries, list) else [])
            if isinstance(entry, list) and isinstance(entry[0], str)
        }

    def _kind(self) -> int:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise ValueError(f"it has more than {_MOST_VALUES:,} values")
        return self.take(1)[0]

    def _body(self, kind: int, depth: int) -> Any:
        if kind in _CONSTANTS:
            return _CONSTANTS[kind]
        if kind in _NUMBERS:
            return self.unpack(_NUMBERS[kind])[0]
        if kind == _COMPLEX:
            return complex(*self.unpack(">2d"))
        if kind == _SYMBOL:
            return str(self.take(*self.unpack(">H")), errors="replace")
        if kind in (_TUPLE, _VECTOR):
            return tuple(self.value(depth + 1) for _ in range(*self.unpack(">I")))
        if kind == _UNIFORM_VECTOR:
            element, count, padding = self.unpack(">BIB")
            if element < len(_ELEMENT_BYTES):
                return self.take(padding + count * _ELEMENT_BYTES[element])[padding:]
        raise ValueError(f"a value that ends at byte {self.position} is of no known type")
