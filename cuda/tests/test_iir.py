"""What the recursive filter adds to the checks that every operation has."""

from dataclasses import dataclass

import numpy as np
import pytest
import scipy.signal
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core
from operations.driver import Driver, each_method
from operations.spec import CARDS, TOLERANCE
from operations.specs.iir import SWEEP, Shape


@dataclass(frozen=True)
class Given(Shape):
    sections: tuple = ()

    def sos(self):
        return np.array(self.sections, float).reshape(-1, 6)


def given(sos, decimation=1):
    return Given(0, decimation, "f32", sections=tuple(np.ravel(sos)))


def both_ways(driver, raw, *pad):
    return driver.shape.filter_both_ways(driver.caller, driver.core, raw, *pad)


@pytest.mark.parametrize("shape", SWEEP, ids=str)
def test_both_ways(device, shape):
    sizes = [(shape.usual_length(), 27), (28, 27), (1, 0)]
    cases = [(*shape.samples(n), pad) for n, pad in sizes]
    wanted = [shape.answer_both_ways(x, pad) for _, x, pad in cases]
    for driver in each_method(device, shape):
        for (raw, _, pad), right in zip(cases, wanted, strict=True):
            assert relative_error(both_ways(driver, raw, pad), right) < TOLERANCE


def test_the_judge_of_both_ways_is_scipys():
    shape = Shape(8, 3, batch=2)
    x = shape.samples(500)[1]
    theirs = scipy.signal.sosfiltfilt(shape.sos(), x)[:, ::3]
    assert relative_error(shape.answer_both_ways(x), theirs) < 1e-13


def test_both_ways_leaves_the_stream_as_it_was(device):
    shape = Shape(4, 3)
    raw, wanted = shape.case(1000)
    for driver in each_method(device, shape):
        head = driver.process(raw[:, :500])
        both_ways(driver, raw)
        got = driver.join([head, driver.process(raw[:, 500:])])
        assert relative_error(got, wanted) < TOLERANCE


@pytest.mark.parametrize("q", [13, 300, 10_000])
def test_poles_near_1_cost_floats_nothing(real_device, q):
    """SciPy puts the whole gain in the first section. It is 1e-33 for the last q."""
    shape = given(scipy.signal.cheby1(8, 0.05, 0.8 / q, output="sos"), q)
    raw, x = shape.samples(300_000)
    driver = Driver(real_device, shape)
    assert relative_error(driver.process(raw), shape.answer(x)) < TOLERANCE
    assert relative_error(both_ways(driver, raw), shape.answer_both_ways(x)) < TOLERANCE


@pytest.mark.parametrize(
    "sos",
    [
        [1, 0, 0, 1, -1.4999, 0.49995],  # real poles, one of them near 1
        [1, 0, 0, 1, -1.8, 0.81],  # a double pole
        [1, -1, 0, 1, 1.9, 0.95],  # near -1
        [2, 4, 6, 2, 0, 0],  # none
        [1, 0, 0, 1, -1, 0],  # a running sum
    ],
    ids=str,
)
def test_every_kind_of_pole(real_device, sos):
    shape = given(sos)
    raw, x = shape.samples(20_000)
    wanted = scipy.signal.lfilter(sos[:3], sos[3:], x)
    for driver in each_method(real_device, shape):
        assert relative_error(driver.process(raw), wanted) < TOLERANCE


def test_an_unstable_filter_is_at_rest_until_its_input_starts(real_device):
    """The scan would multiply that state of 0 by a power that has overflowed."""
    shape = given([1, 0, 0, 1, -2, 0])
    assert "serial" in shape.request().plan(CARDS["H100"])
    assert not shape.fits("scan", CARDS["H100"])
    raw = np.zeros((1, 3000, 1), np.float32)
    raw[0, -4] = 1
    got = Driver(real_device, shape).process(raw)[0]
    assert got.tolist() == [0] * 2996 + [1, 2, 4, 8]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_nan_spoils_only_what_follows_it_in_its_own_stream(device, bad):
    shape = Shape(5, 3, batch=3, interleaved=True)
    raw, wanted = shape.case(9000)
    raw[1, 4000] = bad
    spoiled = np.zeros(wanted.shape, bool)
    spoiled[1, 1334:] = True
    for driver in each_method(device, shape):
        got = driver.process(raw)
        assert np.array_equal(~np.isfinite(got), spoiled)
        assert relative_error(got[~spoiled], wanted[~spoiled]) < TOLERANCE
        is_finite = np.isfinite(both_ways(driver, raw))
        assert is_finite[::2].all()
        assert not is_finite[1].any()
        driver.core.reset()
        assert np.isfinite(driver.process(raw[:, :3000])).all()


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("batch", "interleaved", "n"),
    [(1, False, 2**23 + 5), (3, True, 2**21), (2**18, False, 40), (2**18, True, 40)],
)
def test_more_runs_than_the_card_holds_at_once(batch, interleaved, n):
    shape = Shape(4, 7, "f32", batch=batch, interleaved=interleaved)
    raw, wanted = shape.case(n)
    assert relative_error(Driver("cuda", shape).process(raw), wanted) < TOLERANCE


def test_what_both_ways_refuses():
    memory = np.zeros((3, 100), np.float32)
    x, between, out = (row.ctypes.data for row in memory)
    core = Driver("cpu", Shape(2, 1, "f32")).core
    for *call, message in [
        (x, 9, 9, between, out, "n_in is 9; use more than pad, which is 9"),
        (x, 50, 9, 0, out, "between is NULL"),
        (x, 50, 9, x + 196, out, "between overlaps in or out"),
        (x, 50, 9, out - 232, out, "between overlaps in or out"),
    ]:
        with pytest.raises(ValueError, match=f"^iir: {message}"):
            core.filter_both_ways(*call)
    summing = Driver("cpu", given([1, 0, 0, 1, -1, 0])).core
    with pytest.raises(ValueError, match="a pole is at 1, so the filter has no steady"):
        summing.filter_both_ways(x, 50, 9, between, out)
    with pytest.raises(ValueError, match="^iir: the object is NULL"):
        _core.call("iir_filter_both_ways", None, x, 50, 9, between, out)
