"""Fits the weights of cuda/ops/resampler/tiling_cost.c to a card.

fit_tiling.py measure FILE.csv SECONDS    times tilings on the GPU for so long
fit_tiling.py fit FILE.csv                fits the weights to those times, with no GPU

The model is the core's own, which is called with other weights.
"""

import csv
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gnuradio.gpudsp.bench import gpu, reference, resample, table
from gpudsp import _c, _core
from numpy.typing import NDArray
from scipy.optimize import least_squares

Floats = NDArray[np.float64]
Tilings = NDArray[np.intc]  # a row of CHOICES for each

CHOICES, WEIGHTS, LIMITS = (
    list(_c.fields(name)) for name in ("tiling", "tiling_weights", "limits")
)
GROUPS = 5  # of calls, for each time
MOST = 100  # other tilings of a shape than the model's choice
SLOWEST = 2.5  # times the best, by the model. Beyond that its accuracy does not matter.
# How hard a weight is pulled to its shipped value, which settles any that the times do
# not: a factor of e costs as much as an error of 2% in one time.
PULL = 0.02


def usual_shape(
    up: int, down: int, taps: int, dtype: str, batch: int = 1
) -> resample.Shape:
    length = _core.call("tiling_usual_call") * down // max(up, down) // batch
    layout = "interleaved" if batch > 1 else "sequential"
    return resample.Shape(batch, length, up, down, taps, dtype, layout)


FILTERS = [(1, 1, 64), (4, 5, 101), (2, 3, 61), (6, 5, 197), (1, 4, 81), (1, 10, 329)]
FILTERS += [
    (1, 192, 3841),
    (7, 64, 1281),
    (8, 1, 161),
    (160, 147, 5253),
    (384, 3125, 62501),
]
SHAPES = [
    usual_shape(*each, dtype) for each in FILTERS for dtype in ("float32", "complex64")
] + [usual_shape(*each, "complex64", 64) for each in [(4, 5, 101), (1, 4, 81)]]


def shipped() -> Floats:
    weights = _c.struct("tiling_weights").from_address(_core.call("tiling_shipped"))
    return np.array([getattr(weights, name) for name in WEIGHTS])


def candidates(config: Any, limits: Any) -> Tilings:
    count = np.zeros(1, np.uintp)
    _core.call("tiling_list", config, limits, None, 0, count)
    tilings = np.empty((int(count[0]), len(CHOICES)), np.intc)
    _core.call("tiling_list", config, limits, tilings, len(tilings), count)
    return tilings


def predict(config: Any, limits: Any, weights: Floats, tilings: Tilings) -> Floats:
    cycles = np.empty(len(tilings))
    _core.call("tiling_predict", config, limits, weights, tilings, len(tilings), cycles)
    return cycles


def method_of(tiling: Sequence[int]) -> str:
    return "tiled:" + ",".join(map(str, tiling))


def worth_timing(shape: resample.Shape, limits: Any) -> list[list[int]]:
    """The model's choice, and then the others at random, its favourites mostly sooner."""
    config = shape.request().config
    tilings = candidates(config, limits)
    # Different limits on threads and splits often come to the same tiling.
    cycles, first = np.unique(
        predict(config, limits, shipped(), tilings), return_index=True
    )
    ranks = np.arange(1, np.count_nonzero(cycles <= SLOWEST * cycles[0]))
    odds = 1 / (ranks + 5)
    drawn = np.random.default_rng(0).choice(
        ranks, min(len(ranks), MOST), False, odds / odds.sum()
    )
    return list(tilings[first[[0, *drawn]]].tolist())


def timings(queue: _core.Queue, seconds: float) -> Iterator[table.Row]:
    """The shapes take turns, so each has as many tilings whenever the time is up."""
    deadline, limits = time.monotonic() + seconds, queue.limits
    rig = gpu.Rig(queue, SHAPES, with_cupy=False)
    each = [[(shape, t) for t in worth_timing(shape, limits)] for shape in SHAPES]
    jobs = [job for turn in zip_longest(*each) for job in turn if job]

    def compiled(job: tuple[resample.Shape, list[int]]) -> _core.Request:
        request = job[0].request(method_of(job[1]))
        request.compile(limits)
        return request

    pool = ThreadPoolExecutor(max((os.cpu_count() or 1) - 2, 1))
    try:
        for (shape, tiling), request in zip(jobs, pool.map(compiled, jobs), strict=True):
            stream = _core.Stream(queue, request)
            reference.checked(shape, resample.error_of(rig, shape, stream), stream.plan)
            us = stream.time(
                rig.buffers(shape), shape.input_len, shape.output_len, GROUPS
            )
            yield (
                {name: getattr(limits, name) for name in LIMITS}
                | shape._asdict()
                | dict(zip(CHOICES, tiling, strict=True))
                | {"us": round(us, 2)}
            )
            if time.monotonic() > deadline:
                return
    finally:
        pool.shutdown(cancel_futures=True)


class Timed(NamedTuple):
    """The tilings of one shape."""

    config: Any
    limits: Any
    tilings: Tilings
    us: Floats

    def cycles(self, weights: Floats) -> Floats:
        return predict(self.config, self.limits, weights, self.tilings)


def read(path: Path) -> list[Timed]:
    by_shape: dict[resample.Shape, list[dict[str, Any]]] = {}
    with path.open(newline="") as file:
        for text in csv.DictReader(file):
            row = {k: int(v) if v.isdigit() else v for k, v in text.items()}
            shape = resample.Shape(*(row[name] for name in resample.Shape._fields))
            by_shape.setdefault(shape, []).append(row)
    return [
        Timed(
            shape.request().config,
            _core.Limits(*(rows[0][name] for name in LIMITS)),
            np.array([[row[name] for name in CHOICES] for row in rows], np.intc),
            np.array([float(row["us"]) for row in rows]),
        )
        for shape, rows in by_shape.items()
    ]


class Model(NamedTuple):
    weights: Floats
    cycle_us: float
    launch_us: float

    def errors(self, shapes: Sequence[Timed]) -> Floats:
        """The logarithms of the predicted times over the measured ones."""
        cycles = np.concatenate([shape.cycles(self.weights) for shape in shapes])
        us = np.concatenate([shape.us for shape in shapes])
        return np.log((self.launch_us + self.cycle_us * cycles) / us)

    def losses(self, shapes: Sequence[Timed]) -> Floats:
        """For each shape, the time of the tiling that it picks over the fastest's."""
        return np.array(
            [s.us[s.cycles(self.weights).argmin()] / s.us.min() for s in shapes]
        )


def solve(errors: Callable[[Floats], Floats], start: Floats) -> Floats:
    """In logarithms, which keeps all positive. A few wild times have little say."""
    found = least_squares(
        lambda x: errors(start * np.exp(x)),
        np.zeros(len(start)),
        loss="soft_l1",
        f_scale=0.05,
    )
    return start * np.exp(found.x)


def as_shipped(shapes: Sequence[Timed]) -> Model:
    """The shipped weights, with the length of a cycle and of a launch that suit best."""
    found = solve(lambda v: Model(shipped(), *v).errors(shapes), np.array([5e-4, 2.0]))
    return Model(shipped(), *found)


def fitted(shapes: Sequence[Timed]) -> Model:
    """Doubling the cycle and halving every cost would fit as well. The pull keeps the
    weights in their unit, since plan.c compares these cycles with other plans'."""
    old = shipped()

    def errors(v: Floats) -> Floats:
        return np.append(Model(v[2:], *v[:2]).errors(shapes), PULL * np.log(v[2:] / old))

    found = solve(errors, np.array([5e-4, 2.0, *old]))
    return Model(found[2:], *found[:2])


def scores(trials: Sequence[tuple[Model, Sequence[Timed]]]) -> str:
    errors = np.expm1(abs(np.concatenate([m.errors(shapes) for m, shapes in trials])))
    losses = np.concatenate([model.losses(shapes) for model, shapes in trials])
    figures = [*np.percentile(errors, [50, 90]), losses.mean() - 1, losses.max() - 1]
    return "".join(f"{figure:8.1%}" for figure in figures)


def report(shapes: list[Timed], folds: int = 4) -> None:
    if len(shapes) < folds:
        sys.exit(
            f"the file has {len(shapes)} shapes; measure for long enough to get {folds}"
        )
    model = fitted(shapes)
    parts = [shapes[i::folds] for i in range(folds)]
    others = [[s for p in parts if p is not part for s in p] for part in parts]
    print(f"{sum(len(shape.us) for shape in shapes)} tilings of {len(shapes)} shapes")
    print(f"{'':32}{'Error of a time':>16}{'Choice slower by':>18}")
    print(f"{'':32}{'median':>8}{'90%':>8}{'mean':>8}{'worst':>8}")
    for name, trials in {
        "Shipped weights": [(as_shipped(shapes), shapes)],
        "Fitted weights": [(model, shapes)],
        "Fitted, on shapes left out": list(zip(map(fitted, others), parts, strict=True)),
    }.items():
        print(f"{name:32}{scores(trials)}")
    print(
        f"\nA cycle is {1e3 * model.cycle_us:.2f} ns, a launch {model.launch_us:.1f} us."
    )
    for name, old, new in zip(WEIGHTS, shipped(), model.weights, strict=True):
        print(f".{name} = {new:.3g}, /* shipped: {old:g} */")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["measure", path, seconds]:
            card = _core.Queue("cuda")
            table.show(card.card, timings(card, float(seconds)), Path(path))
        case ["fit", path]:
            report(read(Path(path)))
        case _:
            sys.exit(__doc__)
