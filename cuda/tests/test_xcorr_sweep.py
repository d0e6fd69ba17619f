"""Every plan and the CPU path against the defining sum in float64."""

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core
from operations.core import CARDS
from operations.core_xcorr import METHODS, TOLERANCE, Driver, at_different_paces, sweep

SHAPES = list(sweep())


def check(queue, shape, methods, limits=None):
    frames = 3_000_000 // (shape.ninputs * max(shape.n_taps, 4 * shape.numchans))
    products = shape.ninputs**2 * shape.numchans
    frames = int(
        np.clip(frames, 27, min(3000, max(2_000_000 // products * shape.averages, 27)))
    )
    raw, x = shape.samples(frames)
    wanted = shape.answer(x)
    # Rings this short wrap many times.
    skew = 5 if shape.channelized else 2 * shape.numchans + 50
    for method in methods:
        room = 2 * skew + shape.steered * (6 * shape.numchans + 200)
        driver = Driver(queue, shape, method, limits, room)
        assert method in driver.xcorr.plan
        for calls in ([raw], at_different_paces(raw, skew, shape.numchans)):
            error = relative_error(driver.stream(calls), wanted)
            assert error < TOLERANCE, f"{driver.xcorr.plan}, in {len(calls)} calls"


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
    assert min(map(planned.count, METHODS)) >= 12
