"""The benchmarks' results, as docs/measurements keeps them."""

import csv
import functools
from pathlib import Path
from types import SimpleNamespace

FOLDER = Path(__file__).parents[2] / "docs/measurements"
OPERATIONS = ("channelize", "resample", "welch", "xcorr")
PEERS = ("MatX", "CuPy", "PyTorch")


class Rows(list[SimpleNamespace]):
    def where(self, **wanted: object) -> "Rows":
        """Those with these values. A tuple lists several that will do."""
        sets = {k: v if isinstance(v, tuple) else (v,) for k, v in wanted.items()}
        return Rows(r for r in self if all(getattr(r, k) in sets[k] for k in sets))

    def one(self, **wanted: object) -> SimpleNamespace:
        found = self.where(**wanted)
        if len(found) != 1:
            raise ValueError(f"{len(found)} rows have {wanted}; run the whole benchmark")
        return found[0]

    def column(self, name: str) -> list[float]:
        return [getattr(row, name) for row in self]


def _cell(text: str) -> object:
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text or None


def _read(path: Path) -> Rows:
    with path.open(newline="") as file:
        rows = csv.DictReader(file)
        return Rows(SimpleNamespace(**{k: _cell(r[k]) for k in r}) for r in rows)


@functools.cache
def results(benchmark: str) -> Rows:
    """An operation's rows also have `peers`: {name: us}, on the same model of card."""
    rows = _read(FOLDER / f"{benchmark}.csv")
    if benchmark not in OPERATIONS:
        return rows
    timed = _read(FOLDER / f"peers/{benchmark}.csv")
    shape = [name for name in vars(timed[0]) if name not in ("card", *PEERS)]
    for row in rows:
        same = timed.where(**{name: getattr(row, name) for name in shape})
        row.peers = {
            name: us
            for peer in same
            for name, us in vars(peer).items()
            if peer.card in row.card.split() and name in PEERS and us
        }
    return rows
