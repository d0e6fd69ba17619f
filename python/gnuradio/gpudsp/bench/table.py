"""Choosing a benchmark's shapes, and showing its rows as they come."""

import contextlib
import csv
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

Row = dict[str, object]
Shape = TypeVar("Shape", bound=Any)  # a named tuple


def select(shapes: Sequence[Shape], filters: Iterable[str]) -> list[Shape]:
    """The shapes that pass every filter, such as "channels=8,64"."""
    chosen = list(shapes)
    for text in filters:
        column, _, values = text.partition("=")
        if column not in shapes[0]._fields or not values:
            raise ValueError(
                f"the filter is {text!r}; use COLUMN=VALUES "
                f"with one of {', '.join(shapes[0]._fields)}"
            )
        there = dict.fromkeys(str(getattr(shape, column)) for shape in chosen)
        wanted = values.split(",")
        chosen = [s for s in chosen if str(getattr(s, column)) in wanted]
        if missing := ",".join(value for value in wanted if value not in there):
            fault = f"no shape has {column}={missing}; use {column}={','.join(there)}"
            if not chosen:
                raise ValueError(fault)
            print(f"gpudsp: warning: {fault}", file=sys.stderr)
    return chosen


def show(card: str, rows: Iterable[Row], csv_path: Path | None) -> list[Row]:
    """Prints the rows, and writes them to the file with the card's name on each."""
    shown: list[Row] = []
    with contextlib.ExitStack() as stack:
        writer = (
            csv.writer(stack.enter_context(csv_path.open("w", newline="")))
            if csv_path
            else None
        )
        for row in rows:
            if not shown:
                widths = [max(len(name), len(str(row[name])), 9) for name in row]
                print(card, " ".join(map(str.rjust, row, widths)), sep="\n")
            print(
                *(
                    str(cell).rjust(width)
                    for cell, width in zip(row.values(), widths, strict=True)
                ),
                flush=True,
            )
            if writer:
                writer.writerows([["card", *row]] * (not shown) + [[card, *row.values()]])
            shown.append(row)
    return shown
