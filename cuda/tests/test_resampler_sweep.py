"""Every plan and the CPU path against SciPy in float64."""

import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core
from operations.core import CARDS, TOLERANCE, ragged_pieces
from operations.core_resampler import METHODS, Driver, sweep

SHAPES = list(sweep())


def usual_length(shape):
    """Several tiles, unless the reference would then take too long."""
    periods = 90_000 // max(shape.up, shape.down) // min(shape.batch, 8) + 3
    products = shape.batch * (shape.n_taps + shape.up)
    return min(periods, 2**25 // products + 1) * shape.down + shape.down // 3


def check(queue, shape, methods, limits=None, n_in=None):
    n_in = n_in or usual_length(shape)
    raw, wanted = shape.case(n_in)
    short = raw[:, : max(shape.n_taps // shape.up // 3, 1)]
    for method in methods:
        driver = Driver(queue, shape, method, limits)
        assert method in driver.resampler.plan
        for pieces in ([raw], ragged_pieces(raw, 1, shape.n_taps)):
            error = relative_error(driver.stream(pieces), wanted)
            assert error < TOLERANCE, f"{driver.resampler.plan}, in {len(pieces)} pieces"

        # An input shorter than the filter, after a longer one has filled the history.
        driver.process(raw[:, : shape.n_taps])
        driver.resampler.reset()
        error = relative_error(driver.stream([short]), shape.answer(short))
        assert error < TOLERANCE, f"{driver.resampler.plan}, on a short input"


def cpu_methods(shape):
    # Each branch has a spectrum for each column, so a large ratio has too many.
    return ["", "direct"] + ["fft"] * (shape.up * shape.down < 5000)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_cpu(shape):
    check(_core.Queue("cpu"), shape, cpu_methods(shape))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_plan(shape):
    queue = _core.Queue("cuda")
    check(queue, shape, ["", *shape.methods(queue.limits)])


@pytest.mark.gpu
@pytest.mark.parametrize("shape", SHAPES[::6], ids=str)
def test_the_plan_for_a_small_card(shape):
    check(_core.Queue("cuda"), shape, [""], CARDS["RTX 2060"])


@pytest.mark.parametrize("card", CARDS)
def test_the_sweep_reaches_every_method(card):
    planned = [method for shape in SHAPES for method in shape.methods(CARDS[card])]
    assert min(map(planned.count, METHODS)) >= 150
