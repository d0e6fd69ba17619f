"""The GPU's transform of sizes with a large prime factor."""

import math

import numpy as np
import pytest
import scipy.fft
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core
from operations.chirps import CRAMPED, WITH_EVERY_KERNEL, Shape
from operations.convolutions import random_array
from operations.driver import Guarded
from operations.spec import CARDS

# Three transforms' worth of rounding: there, back, and the filter's.
TOLERANCE = {False: 6e-7, True: 4e-15}
H100, SMALL = CARDS["H100"], CARDS["RTX 2060"]

# With the levels of columns that each has. 2048 and 14,336 fill half of their lengths.
PLANS = [
    (Shape(131), H100, 0),
    (Shape(2048), H100, 0),
    (Shape(14_336), H100, 0),
    (Shape(1499, in_double=True), SMALL, 0),
    (Shape(20_426), SMALL, 1),
    (Shape(200_939), H100, 1),
    (WITH_EVERY_KERNEL, CRAMPED, 2),
]


def name(value):
    return str(value) if isinstance(value, Shape) else ""


def samples(shape, count):
    return random_array((count, shape.size), "c16" if shape.in_double else "c8")


@pytest.mark.gpu
@pytest.mark.parametrize(("shape", "limits", "levels"), PLANS, ids=name)
def test_it_is_the_dft(shape, limits, levels):
    """In more rows than it has room for, apart and in place. NaN keeps to its row."""
    queue = _core.Queue("cuda")
    if len(shape.lengths(queue.limits)) > len(shape.lengths(limits)):
        limits = queue.limits  # this card is smaller still
    x = samples(shape, 3)
    x[1, -1] = np.nan
    wanted = scipy.fft.fft(x[::2].astype("c16"))
    source, out = Guarded(queue, x), Guarded(queue, np.zeros_like(x))
    made = shape.create(queue, limits, 2)
    made.forward(len(x), source.address, out.address)
    made.forward(len(x), source.address, source.address)
    got = out.read()
    assert relative_error(got[::2], wanted) < TOLERANCE[shape.in_double]
    assert np.isnan(got[1]).all()
    assert np.array_equal(source.read(), got, equal_nan=True)


@pytest.mark.parametrize(("shape", "limits", "levels"), PLANS, ids=name)
def test_those_shapes_reach_each_count_of_levels(shape, limits, levels):
    assert len(shape.lengths(limits)) == levels + 1


@pytest.mark.parametrize("in_double", [False, True])
@pytest.mark.parametrize("card", CARDS)
def test_every_size_has_a_plan_with_little_padding(card, in_double):
    for size in np.geomspace(2048, 2**29, 150).astype(int).tolist():
        length = math.prod(Shape(size, in_double).lengths(CARDS[card]))
        assert 2 * size - 1 <= length < 2.6 * size
