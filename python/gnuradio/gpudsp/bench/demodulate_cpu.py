"""`gpudsp bench demodulate` on the CPU: whole flowgraphs, ours beside stock ones."""

import contextlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gnuradio import analog

from gpudsp import signal

from ..gpudsp_python import demodulator
from . import cpu, reference, table
from .demodulation_reference import Definition

SAMPLES = 2**24


class Shape(NamedTuple):
    mode: str
    samp_rate: int
    audio_rate_hz: int


SHAPES = [
    Shape("fm", 48_000, 48_000),
    Shape("nfm", 48_000, 16_000),
    Shape("wfm", 240_000, 48_000),
    Shape("am", 24_000, 8000),
]


def _stock(shape: Shape) -> tuple[str, tuple[Any, ...]]:
    """The block in gnuradio.analog, and its arguments."""
    mode, rate, audio_rate = shape
    blocks: dict[str, tuple[str, tuple[Any, ...]]] = {
        "fm": ("quadrature_demod_cf", (rate / (2 * np.pi * 5e3),)),
        "nfm": ("nbfm_rx", (audio_rate, rate)),
        "wfm": ("wfm_rcv", (rate, rate // audio_rate)),
        "am": ("am_demod_cf", (rate, rate // audio_rate, 3200, 4800)),
    }
    return blocks[mode]


def _measure(shape: Shape) -> table.Row:
    x = np.random.default_rng(0).standard_normal(2**17, np.float32).view(np.complex64)
    definition, start = Definition(*shape), x[None, :10_000]
    error = reference.relative_error(
        signal.demodulate(start, *shape, device="cpu"),
        definition.answer_and_frames(start.astype("c16"))[0],
    )
    name, arguments = _stock(shape)
    made = []

    # A hierarchical block cannot be in two flowgraphs, so each run makes its own.
    def rival(graph: Any, source: Any) -> Any:
        with contextlib.redirect_stdout(None):  # nbfm_rx prints
            made.append(getattr(analog, name)(*arguments))
        return cpu.alone(made[-1])(graph, source)

    ours = cpu.alone(demodulator(*shape, device="cpu"))
    return {
        **shape._asdict(),
        **cpu.compare(ours, {name: rival}, x, SAMPLES),
        "error": reference.checked(shape, error, "cpu", definition.tolerance),
    }


def run(filters: list[str], csv_path: Path | None) -> None:
    table.show("CPU", map(_measure, table.select(SHAPES, filters)), csv_path)
