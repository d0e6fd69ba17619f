"""A text file of Doppler offsets: on each line a time, and then one or more in Hz.

gr-satellites wants two bare numbers a line. People also keep such a table in a
spreadsheet, so this takes headings, comments, other separators and decimal commas.
"""

import csv
import json
import os
import re
from pathlib import Path

from ._times import unix_time

_SEPARATORS = (";", "\t", r"\|", ",", r"\s+")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.I | re.A)
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\S*", re.A)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # and not a spreadsheet's #DIV/0!
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# In a column's heading, and so not after a number as in "437.5 MHz".
_OTHER_UNIT = re.compile(r"(?<![\da-z])(?<!\d )([kmg]hz|[mun]s|min|ppm|m?jd)\b", re.I)
_TIME_LAST = re.compile(
    r"\W*(hz|freq|doppler|offset)\w*( \(hz\))?\W+(t|time\w*)\b.*", re.I
)
# A first row whose time is spoiled must not pass for a heading.
_STARTS_TABLE = re.compile(r"^[-+.,;|\s]*\d|[,;\t][-+]?\d[\d.,]*$|^\S+ +[-+]?\d+\.\d+$")

Line = tuple[int, str]


def read(path: str | os.PathLike[str]) -> list[list[float]]:
    data = Path(path).expanduser().read_bytes()
    text = data.decode(json.detect_encoding(data), "replace")
    try:
        return _rows(_lines_of_table(text))
    except ValueError as error:
        raise ValueError(f"the Doppler file {os.fspath(path)}: {error}") from None


def _lines_of_table(text: str) -> list[Line]:
    """Without the headings, comments, quotes and empty lines."""
    given = text.replace("\N{MINUS SIGN}", "-").splitlines()
    if re.search(r'^"[^",]*\d,\d[^"]*",|,"[^",]*\d,\d', text, re.M):  # CSV quotes a comma
        given = [";".join(cells) for cells in csv.reader(given)]
    lines: list[Line] = []
    heading = ""
    for number, whole in enumerate(given, 1):
        line = _COMMENT.sub("", whole).replace('"', "").rstrip(";,| \t\x1a").strip()
        if line and (lines or _STARTS_TABLE.search(line)):
            lines.append((number, line))
        elif not lines and re.search(r"\w", whole):
            heading = whole
    if not lines:
        raise ValueError("it has no rows; give a time in seconds and the Hz on each line")
    if unit := _OTHER_UNIT.search(heading):
        raise ValueError(f"its heading says {unit[0]}; use seconds and Hz")
    if _TIME_LAST.fullmatch(heading):
        raise ValueError(f"its heading is {heading[:60]!r}; put the time first")
    return lines


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in re.split(separator, line)]


def _is_row(cells: list[str]) -> bool:
    is_timed = _NUMBER.fullmatch(cells[0]) or _DATE.fullmatch(cells[0])
    return bool(is_timed) and len(cells) > 1 and all(map(_NUMBER.fullmatch, cells[1:]))


def _rows(lines: list[Line]) -> list[list[float]]:
    first = lines[0][1]
    separator = next((s for s in _SEPARATORS if _is_row(_cells(first, s))), ",")
    if separator == "\t" and not _DATE.match(first):
        separator = r"\s+"  # hands mix tabs and spaces
    table = [(number, _cells(line, separator)) for number, line in lines]
    for (number, line), (_, cells) in zip(lines, table, strict=True):
        if not _is_row(cells) or len(cells) != len(table[0][1]):
            raise ValueError(
                f"line {number} is {line[:60]!r}; give a time in seconds and then the "
                "Hz, with as many numbers on every line"
            )
    _check_commas(table)
    return [[_value(cell) for cell in cells] for _, cells in table]


def _check_commas(table: list[tuple[int, list[str]]]) -> None:
    """A comma is a decimal one only if the file shows that it is."""
    cells = [(number, cell) for number, row in table for cell in row if ":" not in cell]
    commas = [(number, cell) for number, cell in cells if "," in cell]
    if commas and (
        any("." in cell for _, cell in cells)
        or all(_MAY_BE_THOUSANDS.fullmatch(cell) for _, cell in commas)
    ):
        raise ValueError(
            "line {} has {}, which may be a fraction or thousands; use decimal points, "
            "and nothing between thousands".format(*commas[0])
        )


def _value(cell: str) -> float:
    return unix_time("a time", cell) if ":" in cell else float(cell.replace(",", "."))
