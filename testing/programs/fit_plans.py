"""Fits the weights of cuda/internal/weights.h to the times of time_plans.py, with no GPU.

fit_plans.py FILE.csv...

The models are the core's own, which are called with other weights.
"""

import csv
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gpudsp import _c, _core
from operations import candidates
from operations.candidates import Floats, Shape
from scipy.optimize import least_squares

FOLDS = 4
# How hard a weight is pulled to its usual value, which settles any that the times do not:
# a factor of e costs as much as an error of 2% in one time.
PULL = 0.02


class Timed(NamedTuple):
    """A shape's times in microseconds, by the text that forces each plan."""

    shape: Shape
    limits: Any
    us: dict[str, float]

    def costs(self, weights: Floats) -> Floats:
        found = candidates.priced(self.shape, self.limits, self.us, weights)
        return np.array(list(found.values()))

    def errors(self, weights: Floats) -> Floats:
        """Logarithms of costs over times. Only their differences decide a choice."""
        ratios = np.log(self.costs(weights) / list(self.us.values()))
        return np.asarray(ratios - ratios.mean())

    def loss(self, weights: Floats) -> float:
        """The time of the cheapest over that of the fastest."""
        us = list(self.us.values())
        return us[self.costs(weights).argmin()] / min(us)


def read(paths: Sequence[Path]) -> list[Timed]:
    found: dict[tuple[Shape, tuple[int, ...]], dict[str, float]] = {}
    for path in paths:
        for row in csv.DictReader(path.read_text().splitlines()):
            shape = Shape(row["operation"], row["fields"], int(row["n_in"]))
            card = tuple(int(row[name]) for name in _c.fields("limits"))
            found.setdefault((shape, card), {})[row["method"]] = float(row["us"])
    return [Timed(shape, _core.Limits(*card), us) for (shape, card), us in found.items()]


def contests(timed: Timed) -> list[Timed]:
    """The sets of its plans whose costs compare. The correlator's model has only the F
    stage, so its methods do not."""
    names = candidates.priced(timed.shape, timed.limits, list(filter(None, timed.us)))
    sets: dict[str, dict[str, float]] = {}
    for name in names:
        kind = name.partition(":")[0] if timed.shape.operation == "xcorr" else ""
        sets.setdefault(kind, {})[name] = timed.us[name]
    return [timed._replace(us=us) for us in sets.values() if len(us) > 1]


def usual(operation: str) -> Floats:
    return np.array(list(candidates.usual_weights(operation).values()))


def fitted(sets: Sequence[Timed]) -> Floats:
    """In logarithms, which keeps all positive. A few wild times have little say. The pull
    also keeps the costs in their unit, by which short calls are planned."""
    old = usual(sets[0].shape.operation)

    def errors(x: Floats) -> Floats:
        return np.concatenate([*(s.errors(old * np.exp(x)) for s in sets), PULL * x])

    found = least_squares(
        errors, np.zeros(len(old)), loss="soft_l1", f_scale=0.05, ftol=1e-2
    )
    return np.asarray(old * np.exp(found.x))


def scores(trials: Sequence[tuple[Floats, Sequence[Timed]]]) -> list[float]:
    """The median and the 90th percentile of the errors, and the mean and worst losses."""
    each = [(weights, s) for weights, sets in trials for s in sets]
    errors = np.expm1(abs(np.concatenate([s.errors(weights) for weights, s in each])))
    losses = [s.loss(weights) - 1 for weights, s in each]
    return [*np.percentile(errors, [50, 90]), statistics.mean(losses), max(losses)]


def show_fastest(shapes: Sequence[Timed]) -> None:
    gains = sorted((s.us[""] / min(s.us.values()), i) for i, s in enumerate(shapes))
    mean = statistics.geometric_mean(gain for gain, _ in gains)
    print(f"The usual plan takes {mean:.3f} times as long as the fastest. At worst:")
    for gain, i in gains[:-11:-1]:
        shape, limits, us = shapes[i]
        print(f"{gain:6.2f}  {shape.fields}: {min(us, key=us.__getitem__)}")
        print(f"        and not {shape.request().plan(limits)}")


def show_fit(sets: Sequence[Timed]) -> None:
    operation = sets[0].shape.operation
    weights = fitted(sets)
    parts = [sets[i::FOLDS] for i in range(FOLDS)]
    others = [[s for p in parts if p is not part for s in p] for part in parts]
    print(f"{'':32}{'Error of a time':>16}{'Choice slower by':>18}")
    print(f"{'':32}{'median':>8}{'90%':>8}{'mean':>8}{'worst':>8}")
    for name, trials in {
        "Usual weights": [(usual(operation), sets)],
        "Fitted weights": [(weights, sets)],
        "Fitted, on shapes left out": list(zip(map(fitted, others), parts, strict=True)),
    }.items():
        print(f"{name:32}" + "".join(f"{figure:8.1%}" for figure in scores(trials)))
    old = candidates.usual_weights(operation)
    for name, new in zip(old, weights, strict=True):
        if f"{new:.3g}" != f"{old[name]:.3g}":
            print(f".{name} = {new:.3g}, /* usual: {old[name]:g} */")


def report(timed: Sequence[Timed]) -> None:
    for operation in dict.fromkeys(each.shape.operation for each in timed):
        shapes = [each for each in timed if each.shape.operation == operation]
        count = sum(len(each.us) for each in shapes)
        print(f"\n{operation}: {count} plans of {len(shapes)} shapes")
        if with_usual := [each for each in shapes if "" in each.us]:
            show_fastest(with_usual)
        sets = [found for each in shapes for found in contests(each)]
        if len(sets) < FOLDS:
            print(f"A fit needs several plans of {FOLDS} shapes; time for longer.")
        else:
            show_fit(sets)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    report(read([Path(name) for name in sys.argv[1:]]))
