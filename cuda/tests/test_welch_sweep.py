"""Every plan and the CPU path against SciPy in float64."""

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core
from operations.core import CARDS, ragged_pieces
from operations.core_welch import METHODS, TOLERANCE, Driver, long_sweep, sweep

SHAPES = [*sweep(), *long_sweep()]


def check(queue, shape, methods, limits=None):
    points = (shape.nfft or shape.nperseg) * shape.batch
    segments = int(np.clip(400_000 // points, 10, 300))
    raw, x = shape.samples(shape.length(segments) + (shape.nperseg - shape.noverlap) // 2)
    wanted = shape.answer(x)
    for method in methods:
        driver = Driver(queue, shape, method, limits)
        assert method in driver.welch.plan
        for pieces in ([raw], ragged_pieces(raw, 2, shape.nperseg)):
            got = driver.stream(pieces)
            got = 10 ** (got.astype(float) / 10) if shape.db else got
            error = relative_error(got, wanted)
            assert error < TOLERANCE, f"{driver.welch.plan}, in {len(pieces)} pieces"


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_cpu(shape):
    check(_core.Queue("cpu"), shape, [""])


@pytest.mark.gpu
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_plan(shape):
    queue = _core.Queue("cuda")
    check(queue, shape, shape.methods(queue.limits))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", SHAPES[::6], ids=str)
def test_the_plan_for_a_small_card(shape):
    check(_core.Queue("cuda"), shape, [""], CARDS["RTX 2060"])


@pytest.mark.parametrize("card", CARDS)
def test_the_sweep_reaches_every_method(card):
    planned = [method for shape in SHAPES for method in shape.methods(CARDS[card])]
    assert min(planned.count(m) for m in METHODS if m != "cluster") >= 20
    assert (planned.count("cluster") >= 8) == (card == "H100")
