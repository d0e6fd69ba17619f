"""Channels from a CSV file of CHIRP's, also after a spreadsheet has saved it."""

import csv
import io
import json
import re
from argparse import ArgumentTypeError
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .quantities import frequency

_MOST_BYTES = 32 << 20
# Our mode for each of CHIRP's, and its width over that mode's usual one. Digital voice
# and packets get the bare discriminator, which is what their decoders take.
_MODES = {
    "WFM": ("wfm", 1.0),
    "FM": ("nfm", 1.0),
    "NFM": ("nfm", 0.8),
    "AM": ("am", 1.0),
    "NAM": ("am", 0.6),
    **dict.fromkeys(["USB", "DIG", "RTTYR", "FSKR"], ("usb", 1.0)),
    **dict.fromkeys(["LSB", "RTTY", "FSK"], ("lsb", 1.0)),
    **dict.fromkeys(["CW", "CWR", "NCW", "NCWR"], ("cw", 1.0)),
    **dict.fromkeys(["DV", "DN", "DMR", "P25"], ("fm", 0.8)),
    "PKT": ("fm", 1.0),
    **dict.fromkeys(["AUTO", ""], (None, 1.0)),
}


@dataclass(frozen=True)
class Memory:
    freq_hz: float
    name: str
    mode: str | None
    width_share: float
    is_skipped: bool


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise ValueError("it is over 32 MiB; give a CSV file that CHIRP has exported")
    try:
        return data.decode(json.detect_encoding(data)).replace("\x1a", "")
    except UnicodeDecodeError:  # as Excel saves it
        return data.decode("cp1252", "replace").replace("\x1a", "")


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each with its line's number. The heading shows which separator is in use."""
    heading = re.search(
        r'(?:^|([,;\t|]))[ "]*frequency[ "]*(?:([,;\t|])|$)', text, re.I | re.M
    )
    if not heading:
        raise ValueError("it has no Frequency column; in CHIRP, use File > Export to CSV")
    start = text.rfind("\n", 0, heading.start()) + 1
    reader = csv.reader(
        io.StringIO(text[start:]),
        delimiter=heading[1] or heading[2] or ";",
        skipinitialspace=True,
    )
    above = text.count("\n", 0, start)
    columns = [cell.strip().lower() for cell in next(reader)]
    for cells in reader:
        row = dict(zip(columns, map(str.strip, cells), strict=False))
        is_remark = cells and cells[0].startswith("#") and columns[0] != "name"
        if row.get("frequency", "").lower() not in ("", "frequency") and not is_remark:
            yield above + reader.line_num, row


def _freq_hz(cell: str) -> float:
    """CHIRP writes MHz with six decimals. A spreadsheet that takes the point for a mark
    of thousands makes that into hertz."""
    text = re.sub(r"[\s']", "", cell)
    if re.fullmatch(r"\d{1,3}([.,])\d{3}(\1\d{3})+|\d{7,}", text):
        return float(re.sub(r"\D", "", text))
    if re.fullmatch(r"\d(,\d{3}\.|\.\d{3},)\d+", text):  # 1,296.100000
        text = text[0] + text[2:]
    try:
        freq_hz = frequency(text.replace(",", ".") + "M" * text[-1:].isdigit())
    except ArgumentTypeError:
        freq_hz = -1
    if not 0 <= freq_hz < 1e11:
        raise ValueError(f"the Frequency is {cell!r}; use MHz, as in 146.520000")
    return freq_hz


def _memory(row: dict[str, str]) -> Memory:
    if row.get("duplex", "").isdigit():
        raise ValueError(
            f"a comma splits the Frequency, as {row['frequency']},{row['duplex']}; "
            "use a decimal point"
        )
    freq_hz, mode = _freq_hz(row["frequency"]), row.get("mode", "")
    if mode.upper() not in _MODES:
        raise ValueError(f"the Mode is {mode!r}; use {', '.join(filter(None, _MODES))}")
    is_skipped = row.get("skip", "").upper() == "S"
    return Memory(freq_hz, row.get("name", ""), *_MODES[mode.upper()], is_skipped)


def read(path: Path) -> list[Memory]:
    """Without the empty memories, which have a frequency of 0."""
    memories, place = [], str(path)
    try:
        for line, row in _rows(re.sub(r"\r\n?", "\n", _text_of(path)).replace("\0", "")):
            place = f"{path}, line {line}"
            memories.append(_memory(row))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{place}: {error}") from None
    return [memory for memory in memories if memory.freq_hz]
