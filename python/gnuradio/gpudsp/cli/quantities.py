"""Numbers as radio people type and read them."""

import re
import time
from argparse import ArgumentTypeError
from collections.abc import Callable
from datetime import datetime, timezone
from fractions import Fraction
from typing import TypeVar

from gpudsp._times import unix_time

T = TypeVar("T")

PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}  # nobody means millihertz
_SECONDS = {
    "": Fraction(1),
    "us": Fraction(1, 10**6),
    "ms": Fraction(1, 10**3),
    "s": Fraction(1),
    "min": Fraction(60),
    "h": Fraction(3600),
}
_MOST_AVERAGES = 1 << 38
_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*"


def _refuse(text: str, wanted: str) -> ArgumentTypeError:
    return ArgumentTypeError(f"{text!r} is not {wanted}")


def frequency(text: str) -> float:
    if found := re.fullmatch(_NUMBER + r"([kmg]?)(?:hz|sps|s/s)?\s*", text.lower()):
        return float(Fraction(found[1]) * PREFIXES[found[2]])
    raise _refuse(text, "a number of hertz, such as 2.4M, 1420.4MHz or 2.4e6")


def rate(text: str) -> float:
    if (value := frequency(text)) > 0:
        return value
    raise _refuse(text, "above 0")


def spacing(text: str) -> float:
    """The air band's 8.33 kHz is short for a third of 25."""
    spacing_hz = rate(text)
    return 25e3 / 3 if 8330 <= spacing_hz < 8333.4 else spacing_hz


def duration(text: str) -> Fraction:
    found = re.fullmatch(_NUMBER + r"(|us|ms|s|min|h)\s*", text.lower())
    if found and Fraction(found[1]) > 0:
        return Fraction(found[1]) * _SECONDS[found[2]]
    raise _refuse(text, "a length of time, such as 10, 20ms, 5min or 2h")


def averages_in(interval_s: Fraction, step_s: Fraction) -> int:
    """The segments or frames that come nearest to --interval."""
    if interval_s > _MOST_AVERAGES * step_s:
        raise ValueError(
            f"--interval is {float(interval_s):g} s; "
            f"use at most {float(_MOST_AVERAGES * step_s):g} s, which is 2^38 averages"
        )
    return max(round(interval_s / step_s), 1)


def real(text: str) -> float:
    if found := re.fullmatch(_NUMBER, text.lower()):
        return float(found[1])
    raise _refuse(text, "a number")


def decibels(text: str) -> float:
    return real(text.lower().removesuffix("db"))


def index(text: str) -> int:
    """There is no 4k, which is 4000 to some and 4096 to others."""
    if found := re.fullmatch(r"\s*2(?:\^|\*\*)(\d\d?)\s*", text):
        text = str(1 << int(found[1]))
    if found := re.fullmatch(_NUMBER, text.lower()):
        value = Fraction(found[1])
        if value.denominator == 1 and 0 <= value < 2**31:
            return int(value)
    raise _refuse(text, "a whole number from 0 to 2^31 - 1, such as 4096, 2^18 or 1e6")


def count(text: str) -> int:
    if value := index(text):
        return value
    raise _refuse(text, "1 or more")


def byte_span(text: str) -> tuple[int, int | None]:
    """The first byte, and the one after the last if it is given."""
    if found := re.fullmatch(r"(\d{1,18})(?::(\d{1,18})?)?", text):
        first, end = int(found[1]), int(found[2]) if found[2] else None
        if end is None or end > first:
            return first, end
    raise _refuse(text, "a first byte or a span of bytes, such as 4096 or 512:66048")


def ratio(text: str) -> Fraction:
    if found := re.fullmatch(f"{_NUMBER}(?:[/:]{_NUMBER})?", text.lower()):
        above, below = Fraction(found[1]), Fraction(found[2] or 1)
        if above > 0 and below > 0:
            return above / below
    raise _refuse(text, "a ratio above 0, such as 2, 1.2 or 6/5")


def moment(text: str) -> Fraction:
    """Unix time. A float would round it to a quarter of a microsecond."""
    if text == "now":
        return now()
    decimals = re.search(r"\.\d+", text)
    try:
        whole_s = unix_time("", text.replace(decimals[0], "", 1) if decimals else text)
    except ValueError:
        raise _refuse(text, "a time from 1970 on, such as 2024-03-01T12:00:00Z") from None
    return Fraction(whole_s) + Fraction(decimals[0] if decimals else 0)


def list_of(parse: Callable[[str], T]) -> Callable[[str], list[T]]:
    return lambda text: [parse(part) for part in text.split(",")]


def now() -> Fraction:
    return Fraction(time.time_ns(), 10**9)


def iso_time(unix_s: Fraction) -> str:
    whole, nanoseconds = divmod(round(unix_s * 10**9), 10**9)
    second = datetime.fromtimestamp(whole, timezone.utc)
    return f"{second:%Y-%m-%dT%H:%M:%S}.{nanoseconds:09d}Z"


def prefix_for(value: float) -> tuple[float, str]:
    for scale, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= scale:
            return scale, prefix
    return 1.0, ""


def with_unit(value: float, unit: str, digits: int = 10) -> str:
    scale, prefix = prefix_for(value)
    return f"{value / scale:.{digits}g} {prefix}{unit}"


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"
