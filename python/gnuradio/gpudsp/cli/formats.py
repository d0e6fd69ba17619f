"""How samples are stored, in SigMF's terms, and their conversion."""

import re
from argparse import ArgumentTypeError
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

# What GNU Radio, UHD, SoapySDR, rtl_433, bladeRF and Universal Radio Hacker call them.
_ALIASES = {
    "cfile": "cf32",
    "complex": "cf32",
    "fc32": "cf32",
    "fc64": "cf64",
    "cs32": "ci32",
    "cs16": "ci16",
    "sc16": "ci16",
    "complex32s": "ci16",
    "complex32u": "cu16",
    "sc16q11": "ci16q11",
    "cs8": "ci8",
    "sc8": "ci8",
    "complex16s": "ci8",
    "complex16u": "cu8",
    "s16": "i16",
    "s8": "i8",
}
_BLOCK_TYPES = "cf32 ci16 ci8 cu8 f32 i16 i8 cf64 f64 cf16 f16 cbf16 bf16".split()
USUAL = ", ".join(_BLOCK_TYPES)
_LARGEST_BFLOAT = float.fromhex("0x1.fep127")


def _bfloat_bits(parts: NDArray[Any]) -> NDArray[np.uint16]:
    """Of the nearest, with ties to even."""
    fraction, exponent = np.frexp(parts)
    nearest = np.ldexp(np.rint(256 * fraction) / 256, exponent).astype(np.float32)
    return np.asarray(nearest.view(np.uint32) >> 16, np.uint16)


@dataclass(frozen=True)
class Format:
    part: "np.dtype[Any]"
    is_complex: bool
    # Where it is stated, a signed integer's full scale is 2 to this power, as in ci16q11.
    fraction_bits: int | None = None
    is_bfloat: bool = False  # which NumPy lacks, so `part` is a half of the other kind

    @classmethod
    @lru_cache
    def find(cls, name: str) -> "Format | None":
        found = re.fullmatch(
            r"([cr]?)(b?f16|f32|f64|[iu](?:8|16|32))(?:q([1-9]\d?))?(?:_([lb])e)?",
            _ALIASES.get(name.lower(), name.lower()),
        )
        if not found:
            return None
        order = ">" if found[4] == "b" else "<"
        word = found[2].removeprefix("b")
        part = np.dtype(f"{order}{word[0]}{int(word[1:]) // 8}")
        fraction_bits = int(found[3]) if found[3] else None
        if fraction_bits and (part.kind != "i" or fraction_bits >= 8 * part.itemsize):
            return None
        return cls(part, found[1] == "c", fraction_bits, found[2] == "bf16")

    @classmethod
    def named(cls, name: str) -> "Format":
        if found := cls.find(name):
            return found
        raise ArgumentTypeError(
            f"{name!r} is not a known format; use one of {USUAL}, or a SigMF datatype"
        )

    @classmethod
    def floats(cls, is_complex: bool, in_double: bool = False) -> "Format":
        return cls(np.dtype("<f8" if in_double else "<f4"), is_complex)

    def as_filled_in(self, other: "Format | str | None") -> "Format":
        """Takes the full scale of a format with the same words, unless it has one."""
        other = Format.named(other) if isinstance(other, str) else other
        if not other or self.fraction_bits or self._word != other._word:
            return self
        return replace(self, fraction_bits=other.fraction_bits)

    @property
    def _word(self) -> str:
        return f"{'b' * self.is_bfloat}{self.part.kind}{8 * self.part.itemsize}"

    @property
    def is_double(self) -> bool:
        return self._word == "f64"

    @property
    def is_half(self) -> bool:
        return self._word.endswith("f16")

    @property
    def dtype(self) -> "np.dtype[Any]":
        """Of a whole sample of floats or doubles."""
        return np.dtype(f"{'c' if self.is_complex else 'f'}{self.size}")

    @property
    def _full_bits(self) -> int:
        return self.fraction_bits or 8 * self.part.itemsize - 1

    @property
    def fills_its_word(self) -> bool:
        return self._full_bits == 8 * self.part.itemsize - 1

    @property
    def name(self) -> str:
        """Without the byte order."""
        scale = "" if self.fills_its_word else f"q{self.fraction_bits}"
        return f"{'c' * self.is_complex}{self._word}{scale}"

    @property
    def flag(self) -> str:
        """As --format takes it."""
        return self.name + "_be" * (self.part.str[0] == ">")

    @property
    def datatype(self) -> str:
        """SigMF's name, which cannot say that a word is only partly filled.

        It has none for halves, which are spelt in its manner."""
        order = {"<": "_le", ">": "_be", "|": ""}[self.part.str[0]]
        return f"{'c' if self.is_complex else 'r'}{self._word}{order}"

    @property
    def size(self) -> int:
        return self.part.itemsize * (1 + self.is_complex)

    @property
    def for_blocks(self) -> "Format":
        """The nearest format that the blocks take."""
        if self.name in _BLOCK_TYPES:
            return replace(self, part=self.part.newbyteorder("<"), fraction_bits=None)
        return Format.floats(self.is_complex)

    def _zero_and_scale(self) -> tuple[float, float]:
        full = 2.0**self._full_bits
        return {"f": (0.0, 1.0), "i": (0.0, full), "u": (full - 0.5, full)}[
            self.part.kind
        ]

    def decode(self, stored: Bytes, wanted: "Format") -> Bytes:
        """Gives the same samples as floats, or in the format `for_blocks`."""
        parts: NDArray[Any] = stored.view(self.part)
        if wanted.name != self.name:
            zero, scale = self._zero_and_scale()
            parts = (parts - zero) / scale
        return parts.astype(wanted.part, copy=False).view(np.uint8)

    def encode(self, samples: NDArray[Any], gain: float) -> tuple[Bytes, int]:
        """Gives their bytes, and how many were clipped. As an integer, NaN clips to 0."""
        parts: NDArray[Any] = (
            np.ascontiguousarray(samples).reshape(-1).view(samples.real.dtype)
        )
        if self.part.kind == "f":
            return self._encode_floats(parts if gain == 1 else parts * gain, samples.size)
        zero, scale = self._zero_and_scale()
        precise: Any = np.float64 if self.part.itemsize > 2 else parts.dtype
        rounded = np.rint(parts.astype(precise, copy=False) * (gain * scale) + zero)
        lowest = 0 if self.part.kind == "u" else -scale
        kept = np.clip(rounded, lowest, lowest + 2 * scale - 1)
        spoiled = kept != rounded
        clipped = 0
        if spoiled.any():
            clipped = int(spoiled.reshape(samples.size, -1).any(axis=1).sum())
            kept[np.isnan(kept)] = round(zero)
        return kept.astype(self.part).view(np.uint8), clipped

    def _encode_floats(self, parts: NDArray[Any], count: int) -> tuple[Bytes, int]:
        """What is finite stays so, in a narrower type too."""
        clipped = 0
        if self.part.itemsize < parts.itemsize:
            largest = (
                _LARGEST_BFLOAT if self.is_bfloat else float(np.finfo(self.part).max)
            )
            beyond = (abs(parts) > largest) & np.isfinite(parts)
            if beyond.any():
                clipped = int(beyond.reshape(count, -1).any(axis=1).sum())
                parts = np.where(beyond, np.copysign(largest, parts), parts)
        if self.is_bfloat:
            parts = _bfloat_bits(parts).view(np.float16)
        return parts.astype(self.part, copy=False).view(np.uint8), clipped
