"""`gpudsp bench resample` on the CPU: whole flowgraphs, ours beside stock ones."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..gpudsp_python import resampler
from . import cpu, reference, stock, table

SAMPLES = 2**24  # on the faster side


class Shape(NamedTuple):
    up: int
    down: int
    filter_len: int
    kind: str  # the stock block's suffix


# With the lengths that both blocks design, and then plain FIR filters.
FILTERS = [(4, 5, 165), (6, 5, 197), (160, 147, 5253), (384, 3125, 102_587), (8, 1, 263)]
FILTERS += [(1, 4, 131), (1, 192, 6303), (1, 1, 8), (1, 1, 64), (1, 1, 1024)]
SHAPES = [Shape(*f, kind) for kind in ("fff", "ccf", "ccc") for f in FILTERS]


def rivals(shape: Shape, taps: NDArray[Any]) -> dict[str, cpu.Build]:
    return {
        name: cpu.alone(stock.resampler(name, shape.up, shape.down, taps.tolist()))
        for name in stock.resamplers(shape.up, shape.down, shape.kind)
    }


def _measure(shape: Shape) -> table.Row:
    rng = np.random.default_rng(0)
    sample, tap = (np.float32 if c == "f" else np.complex64 for c in shape.kind[1:])
    x = rng.standard_normal(2**17, np.float32).view(sample)
    taps = rng.standard_normal(2 * shape.filter_len, np.float32).view(tap)
    taps = taps[: shape.filter_len]
    block = resampler(
        shape.up,
        shape.down,
        taps,
        tap_type="complex" if shape.kind == "ccc" else "real",
        input_type="f32" if shape.kind == "fff" else "cf32",
        device="cpu",
    )
    ours = cpu.alone(block)
    got = cpu.outputs(ours, x)[:, 0]
    picked = np.linspace(0, len(got) - 1, 100).astype(int)
    start = (len(taps) - 1) // shape.up * shape.up
    wanted = reference.resample(x, taps, shape.up, picked * shape.down + start)
    error = reference.checked(shape, reference.relative_error(got[picked], wanted), "cpu")

    n_samples = min(SAMPLES, SAMPLES * shape.down // shape.up)
    return {
        **shape._asdict(),
        **cpu.compare(ours, rivals(shape, taps), x, n_samples),
        "error": error,
    }


def run(filters: list[str], csv_path: Path | None) -> None:
    table.show("CPU", map(_measure, table.select(SHAPES, filters)), csv_path)
