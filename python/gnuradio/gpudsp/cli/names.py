"""What a recording's name says of it."""

import re
from argparse import ArgumentTypeError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from .formats import Format
from .quantities import frequency, moment, with_unit

_STAMP = r"(\d{4})(\d\d)(\d\d)_(\d\d)(\d\d)(\d\d)"
_GQRX = re.compile(rf"gqrx_{_STAMP}_(\d+)_(\d+)_fc", re.I)
_UTC = re.compile(rf"_{_STAMP}Z")  # of SDR#, SDRuno and HDSDR
_SATDUMP = re.compile(r"_\d+SPS_\d+Hz")  # whose .s16 and .f32 are complex
_Q11 = re.compile(r"(?<![a-z0-9])(?:sc|cs|ci)16[-_]?q11(?![a-z0-9])", re.I)  # a bladeRF's
# Universal Radio Hacker writes a decimal point as an underscore, and adds a bandwidth.
_URH = re.compile(r"-({0}Hz)-({0}Sps)(?:-{0}Hz)?".format(r"\d+(?:[_.]\d+)?[KkMG]?"))
# We end a channel's name as rtl_433 would, and what comes before may be the whole band's.
_ENDING = re.compile(r"_-?[\d.]+M_[\d.]+k(?=\.[a-zA-Z]\w*$)")
# As rtl_433 reads them, a bare M is a frequency and a bare k a rate. But 40m is a band,
# and a hyphen is a sign only after an underscore.
_WORD = re.compile(
    r"(?<![a-z0-9])(?<!\d[.,])((?:(?<=_)-)?\d+(?:[.,]\d+)?(?:e\+?\d\d?)?)"
    r"(?:( ?[kmg]?hz|(?-i:M))|( ?[kmg]?sps|k))(?![a-z0-9])",
    re.I,
)
_DATE_OR_TIME = re.compile(
    r"(?<!\d)(?:\d{4}([-_.])\d\d\1\d\d|\d\d([-_.])\d\d\2(?:\d{4}|\d\d)|\d{6,}Z?)(?![\d.])"
    r"(?=[-_ T])"
)
_DIGITS_BEFORE = re.compile(r"([a-z]*)(?<![\d.])(\d{1,4}(?:[-_ ']\d{3})*)[-_ ']$", re.I)
# What a word before a number makes of it. A bandwidth, say, is neither of the two.
_LABELS = {
    "rate": "fs|sr|rate|srate|samp|samprate|samplerate",
    "freq": "fc|cf|freq|frequency|center|centre",
    "other": "bw|bandwidth|span|offset|shift|dev|deviation|step|spacing|filter|lpf|tone",
}
_NEITHER_AFTER = re.compile(
    rf"[-_ ](?:(?:{_LABELS['other']})(?![-_ =]\d)|wide|samples|points|baud)(?![a-z0-9])",
    re.I,
)


@dataclass
class Hints:
    """A name may give several values, and then does not say which it means."""

    format: Format | None = None
    rates_hz: set[float] = field(default_factory=set)
    freqs_hz: set[float] = field(default_factory=set)
    start_s: Fraction | None = None

    def rate_hz(self, name: str) -> float | None:
        return _only(name, self.rates_hz, "S/s", "--rate")

    def centers_hz(self, rate_hz: float) -> set[float]:
        """A name that has no other word for the rate may give it in hertz, as in
        capture_2.4M.cf32 or voice_44kHz.wav."""
        if rate_hz in self.rates_hz and len(self.freqs_hz) == 1:
            return self.freqs_hz
        return {each for each in self.freqs_hz if abs(each / rate_hz - 1) > 0.003}

    def center_hz(self, name: str, rate_hz: float) -> float | None:
        return _only(name, self.centers_hz(rate_hz), "Hz", "--freq")


def _only(name: str, values: set[float], unit: str, flag: str) -> float | None:
    if len(values) > 1:
        listed = " or ".join(with_unit(value, unit) for value in sorted(values))
        raise ValueError(f"the name of {name} may mean {listed}; give {flag}")
    return next(iter(values), None)


def says_q11(name: str) -> bool:
    return bool(_Q11.search(name))


def _format(path: Path) -> Format | None:
    stored = Format.find(path.suffix[1:])
    if stored and _SATDUMP.search(path.name):
        stored = replace(stored, is_complex=True)
    if says_q11(path.name):
        return Format.named("sc16q11") if not stored else stored.as_filled_in("sc16q11")
    return stored


def _readings(before: str, number: str, unit: str, is_ending: bool) -> set[str]:
    """The values that a number may have, given the text before it."""
    if "," in number:  # which may mark decimals or thousands
        return {number.replace(",", "."), number.replace(",", "")}
    # So may another mark between digits, as in 868_3MHz, 433-92MHz or 2 400 000sps.
    found = _DIGITS_BEFORE.search(_DATE_OR_TIME.sub("#", before))
    if not found or not number.isdigit() or len(number) > 6:
        return {number}
    letters, whole = found[1], re.sub(r"\D", "", found[2])
    # How many digits make it look like a whole value, and not like decimals.
    is_whole = number[0] != "0" and len(number) >= (2 if unit == "k" else 3)
    if letters:  # as in cs16_48k, ch123_3M_1k.cf32 or b210_915MHz, but not fs2_4Msps
        is_label = re.fullmatch(f"f|{_LABELS['rate']}|{_LABELS['freq']}", letters, re.I)
        is_apart = not is_label and (len(whole) < 3 or is_whole or is_ending)
    else:  # as in take_2_100M_250k.cu8 or take_2_48k.cf32
        is_apart = is_whole and len(whole) < 3 and (is_ending or unit == "k")
    if is_apart or re.match(r"0\d", whole):
        return {number}
    return {number, f"{whole}.{number}", *[whole + number] * (len(number) == 3)}


def _meaning(word: re.Match[str], is_ending: bool) -> str:
    """One of _LABELS, by the number's unit and the words beside it."""
    before, rate_unit = word.string[: word.start()], word[3]
    if rate_unit and rate_unit.lower() != "k":  # in samples a second
        return "rate"
    if _NEITHER_AFTER.match(word.string, word.end()):
        return "other"
    for meaning, labels in () if is_ending else _LABELS.items():
        label = re.search(rf"(?<![a-z])({labels})[-_ =]$", before, re.I)
        # "tone" is as often just what the file holds, so a bare k after it stays a rate.
        if label and not (rate_unit and label[1].lower() == "tone"):
            return meaning
    return "rate" if rate_unit else "freq"


def _add_words(hints: Hints, text: str, ending_at: int | None) -> None:
    for word in _WORD.finditer(text, ending_at or 0):
        number, freq_unit, rate_unit = word.groups()
        before, unit = text[: word.start()], freq_unit or rate_unit
        kind = _meaning(word, is_ending=ending_at is not None)
        if kind == "other":
            continue
        for reading in _readings(before, number, unit, ending_at is not None):
            value = frequency(reading + unit)
            if kind == "freq":
                hints.freqs_hz.add(value)
            elif value > 0:
                hints.rates_hz.add(value)


def read(path: Path) -> Hints:
    hints, text = Hints(_format(path)), path.name
    gqrx, ending = _GQRX.search(text), _ENDING.search(text)
    if stamp := gqrx or _UTC.search(text):
        with suppress(ArgumentTypeError):
            hints.start_s = moment("{}-{}-{}T{}:{}:{}".format(*stamp.groups()))
    if gqrx and not ending:
        hints.format = hints.format or Format.floats(True)
        hints.freqs_hz, hints.rates_hz = {float(gqrx[7])}, {float(gqrx[8])} - {0}
        text = text[gqrx.end() :]
    elif not ending and (urh := _URH.search(text)):
        hints.freqs_hz, hints.rates_hz = (
            {frequency(word.replace("_", "."))} - {0} for word in urh.groups()
        )
        text = text[urh.end() :]
    _add_words(hints, text, ending and ending.start())
    return hints


def freq_word(freq_hz: float) -> str:
    return np.format_float_positional(freq_hz / 1e6, 9, trim="-") + "M"


def rate_word(rate_hz: float) -> str:
    return np.format_float_positional(rate_hz / 1e3, 12, trim="-") + "k"
