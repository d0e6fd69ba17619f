"""Which of a correlator's baselines is which antenna pair's polarisation product."""

from collections.abc import Sequence

import numpy as np

from .integration import Visibilities

# UVH5 numbers them as AIPS does.
_CODES = {"rr": -1, "ll": -2, "rl": -3, "lr": -4, "xx": -5, "yy": -6, "xy": -7, "yx": -8}


def _feeds(antennas: list[int], input_feeds: Sequence[str] | None) -> list[str]:
    if max(map(antennas.count, antennas)) > 2:
        raise ValueError(f"input_antennas is {antennas}; give an antenna 1 or 2 inputs")
    if input_feeds is None:
        return ["xy"[antennas[:i].count(a)] for i, a in enumerate(antennas)]
    listed = input_feeds if isinstance(input_feeds, Sequence) else ()
    feeds = [str(feed).lower() for feed in listed]
    if (
        len(feeds) != len(antennas)
        or not (set(feeds) <= {"x", "y"} or set(feeds) <= {"r", "l"})
        or len(set(zip(antennas, feeds, strict=True))) != len(feeds)
    ):
        raise ValueError(
            f"input_feeds is {input_feeds!r}; use {len(antennas)} letters, all x and y "
            "or all r and l, and none twice on one antenna"
        )
    return feeds


class Products:
    """In UVH5, uvw is antenna 2's position minus antenna 1's, and a source at s has the
    phase +2 pi uvw.s / wavelength. So product pq of the pair (a, b) is the mean of
    conj(X_ap) X_bq: the conjugate of the correlator's V[ap, bq]."""

    def __init__(self, antennas: list[int], input_feeds: Sequence[str] | None) -> None:
        feeds = _feeds(antennas, input_feeds)
        inputs = {pair: i for i, pair in enumerate(zip(antennas, feeds, strict=True))}
        used = sorted(set(antennas))
        names = [name for name in _CODES if set(name) <= set(feeds)]
        self.codes = [_CODES[name] for name in names]
        self.pairs = np.array([(a, b) for a in used for b in used if a <= b])

        # Each is [pair, product]; an input that does not exist is -1.
        first, second = (
            np.array(
                [[inputs.get((a, name[side]), -1) for name in names] for a in column]
            )
            for side, column in enumerate(self.pairs.T)
        )
        baseline_of = np.zeros((len(antennas), len(antennas)), int)
        upper = np.triu_indices(len(antennas))
        baseline_of[upper] = baseline_of[upper[::-1]] = np.arange(len(upper[0]))
        self._baselines = baseline_of[first, second]
        self.missing = (first < 0) | (second < 0)
        self._imaginary_signs = np.sign(first - second)

    def arrange(self, values: Visibilities) -> Visibilities:
        """From [baseline, bin] to [pair, bin, product]. An input with itself is real."""
        arranged: Visibilities = values[self._baselines]
        arranged.imag[self._imaginary_signs < 0] *= -1
        arranged.imag[self._imaginary_signs == 0] = 0
        arranged[self.missing] = 0
        return arranged.transpose(0, 2, 1)
