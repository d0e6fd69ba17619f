"""Every plan of the convolver, on the corners of its shapes."""

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from operations.convolutions import Request, Shape, full, on_cpu, random_array, valid
from operations.driver import Guard
from operations.spec import CARDS, TOLERANCE

SUMS = [
    Shape("f4", (full(1, 1),)),
    Shape("f4", (full(4000, 15),)),
    Shape("f4", (full(241, 2100),), ((2, 1), (3, 3)), correlates=True),
    Shape("f4", (valid(30_000, 30_000),), correlates=True),
    Shape("f4", (valid(600, 599), valid(4, 3))),
    Shape("f8", ((500, 700, 650, 100),), ((1, 3),)),
    Shape("f8", (full(5, 3), (4, 6, 2, 4), full(70, 9))),
    Shape("c8", (full(100, 1300),), correlates=True),
    Shape("c8", (valid(12, 5), valid(200, 180)), correlates=True),
    Shape("c16", ((700, 90, 44, 700),), ((2, 2),), correlates=True),
    Shape("i8", (full(9, 4), full(150, 20)), correlates=True),
]
# Few types and sizes, since each is a program to compile.
TRANSFORMS = [
    ("one_level", Shape("f4", (full(1, 1),))),
    ("one_level", Shape("f4", (full(8000, 193),))),  # the most that one segment holds
    ("one_level", Shape("f4", (full(8000, 194),))),
    ("one_level", Shape("f4", ((8100, 185, 92, 8100),))),  # its end wraps round
    ("one_level", Shape("f4", ((8100, 187, 93, 8100),))),
    ("one_level", Shape("f4", (full(700, 30_000),), ((2, 1), (1, 3)), correlates=True)),
    ("one_level", Shape("f4", ((30_000, 900, 20_000, 50),))),
    ("one_level", Shape("f4", ((3000, 9000, 10, 50),), correlates=True)),
    ("one_level", Shape("c16", (full(9000, 500),), ((2, 2),), correlates=True)),
    ("one_level", Shape("f8", (full(40, 3), (9, 30, 14, 9), valid(20, 6)))),
    ("one_level", Shape("i8", (full(5000, 300),), correlates=True)),
    ("two_levels", Shape("f4", (full(12_000, 12_000),), ((2, 2),), correlates=True)),
    ("two_levels", Shape("f4", (full(190_000, 190_000),))),
    ("two_levels", Shape("c8", (full(190_000, 200_000),), correlates=True)),
    ("two_levels", Shape("f8", (full(130_000, 130_000),))),
    ("two_levels", Shape("c16", (full(300, 11), valid(200, 30)), ((2, 1),))),
    ("three_levels", Shape("f4", (full(100_000, 9000),), ((1, 2),))),
    ("three_levels", Shape("c16", (full(30_000, 30_000),), correlates=True)),
]


def run(device, method, shape, a, b, **fields):
    caller = Guard(device)
    method = method if caller.queue.limits else on_cpu(method)
    got = shape.run(caller, method, a, b, **fields)
    assert caller.plans[0].startswith(method)
    return got


def check(device, method, shape):
    a, b = shape.samples()
    got, wanted = run(device, method, shape, a, b), shape.answer(a, b)
    if shape.dtype == "i8":
        assert np.array_equal(got, wanted)
    else:
        steps = TOLERANCE / np.finfo("f4").eps
        assert relative_error(got, wanted) < steps * np.finfo(shape.dtype).eps


@pytest.mark.parametrize("method", ["direct", "tiled"])
@pytest.mark.parametrize("shape", SUMS, ids=str)
def test_the_direct_sums(real_device, method, shape):
    check(real_device, method, shape)


@pytest.mark.parametrize(("method", "shape"), TRANSFORMS, ids=str)
def test_the_transforms(real_device, method, shape):
    check(real_device, method, shape)


@pytest.mark.parametrize("method", ["direct", "tiled"])
@pytest.mark.parametrize("wild", [np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 0), (0, 1500), (0, -1), (1, 0), (1, 17), (1, -1)])
def test_a_direct_sum_has_only_its_own_terms(real_device, method, wild, place):
    shape = Shape("f8", (full(3000, 50),))
    arrays = shape.samples()
    arrays[place[0]][place[1]] = wild
    got = run(real_device, method, shape, *arrays)
    np.testing.assert_allclose(got, np.convolve(*arrays), atol=1e-13)


@pytest.mark.parametrize(
    ("method", "shape"),
    [
        ("one_level", Shape("f4", ((20_000, 99, 49, 20_000),), ((2, 1),))),
        ("one_level", Shape("c16", (full(150, 9000),), ((3, 1),), correlates=True)),
        ("two_levels", Shape("c16", (full(100, 11), valid(200, 30)), ((2, 1),))),
    ],
    ids=str,
)
def test_the_fft_can_keep_nan_to_the_sums_that_hold_it(real_device, method, shape):
    shape = shape._replace(confines_nan=True)
    arrays = shape.samples()
    larger = int(arrays[1][0].size > arrays[0][0].size)
    places = np.r_[0, 700, 703, 760, 3000:3100, 8191, arrays[larger][0].size - 1]
    marks = [np.ones(x.shape) for x in arrays]
    marks[larger][:] = 0
    marks[larger].flat[places] = 1
    wanted = np.where(shape.answer(*marks) > 0.5, np.nan, shape.answer(*arrays))
    arrays[larger].flat[places] = np.resize([np.nan, np.inf, -np.inf], len(places))
    got = run(real_device, method, shape, *arrays)
    np.testing.assert_allclose(got, wanted, atol=1e-4)


@pytest.mark.parametrize(
    "bits", [(1, 1), (15, 16), (20, 12), (31, 32), (63, 5), (63, 63)]
)
def test_the_digits_of_the_largest_integers_are_exact(real_device, bits):
    """Equal samples make the largest sums, and so the largest rounding errors."""
    shape = Shape("i8", (full(5000, 3000),))
    a, b = np.full(5000, 2 ** bits[0] - 1), np.full(3000, -(2 ** bits[1]))
    b[1::7] = ~b[0]
    got = run(real_device, "one_level", shape, a, b, a_bits=bits[0], b_bits=bits[1])
    assert np.array_equal(got, np.convolve(a, b))


def test_a_narrow_result_needs_fewer_digits_and_is_right_in_its_own_bits(real_device):
    shape = Shape("i8", (full(5000, 300),))
    a, b = random_array(5000, "i8", 0, 31), random_array(300, "i8", 1, 31)
    got = run(real_device, "one_level", shape, a, b, a_bits=31, b_bits=31, out_bits=16)
    assert np.array_equal(got.astype("i2"), np.convolve(a, b).astype("i2"))
    assert not np.array_equal(got, np.convolve(a, b))


@pytest.mark.parametrize("card", [None, *CARDS])
@pytest.mark.parametrize("dtype", ["f4", "c16", "i8"])
def test_every_size_has_a_plan_and_long_ones_take_the_fft(card, dtype):
    def plan(a, b):
        return Shape(dtype, (full(a, b),)).request().plan(card and CARDS[card])

    assert plan(2**24, 3).startswith(("direct", "tiled"))
    for size in [2**16 + 1, 10**6, 2**24, 2**29]:
        assert "level" in plan(size, size)
        assert "level" in plan(size, 20_000)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (Shape("f4", ()), "0 axes are convolved; use 1 to 8"),
        (Shape("f4", ((5, 3, 3, 5),)), "axis 0 cannot give 5 outputs from 3 on"),
        (Shape("f4", ((5, 0, 0, 1),)), "with 5 and 0 samples"),
        (Shape("f4", (full(5, 3),), ((2, 3),)), "with 2 and 3 samples"),
        (Shape("f4", (full(2**30, 2),)), r"use at most 2\*\*30"),
        (Shape("g", (full(5, 3),)), "a GPU has no long double"),
    ],
    ids=str,
)
def test_a_bad_config_is_refused(shape, message):
    with pytest.raises(ValueError, match=message):
        shape.request().plan(CARDS["H100"])


def test_a_plan_that_cannot_run_is_refused():
    config = Shape("f4", (full(10**6, 10**5),)).config("one_level")
    with pytest.raises(
        ValueError, match="cannot run this shape by the method 'one_level'"
    ):
        Request(config).plan(CARDS["H100"])
