"""What the arb_resampler adds to a stream: its filter, its clock, and changes of rate."""

import ctypes
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from gnuradio.gpudsp.bench import arb_reference
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core, signal
from operations.driver import Driver
from operations.spec import SIDE_BY_SIDE, TOLERANCE, TOLERANCE_IN_DOUBLE
from operations.specs.arb_resampler import Shape, exact, times_of


@pytest.mark.parametrize("atten", [*range(40, 261, 5), 42.8, 57.1, 99.9, 100.1, 128.5])
def test_the_designed_filter_meets_its_atten(atten):
    """In its stop band and in all images. The pass band may be out by 4 times that."""
    g, reach = arb_reference.designed_filter(atten)
    times = np.arange(-reach, reach, 1 / 64)
    response = abs(np.fft.rfft(g(times), 2**17)) / 64
    cycles = np.fft.rfftfreq(2**17, 1 / 64)
    assert abs(response[cycles <= 0.4] - 1).max() < 4 * 10 ** (-atten / 20)
    assert response[cycles >= 0.6].max() < 10 ** (-atten / 20)


@pytest.mark.parametrize("rate", [0.013, 0.37, 0.9999, 1, 1.0884, 7.7])
def test_a_tone_comes_out_on_time_and_alone(device, rate):
    """With no use of the filter's definition. It has the ripple, and an image."""
    n, lower = round(300 / min(rate, 1)), min(rate, 1)
    cycles = lower * np.array([[-0.4], [0], [0.17], [0.39]])
    x = np.exp(2j * np.pi * cycles * np.arange(n)).astype(np.complex64)
    y = signal.resample_arbitrary(x, rate, device=device)
    wanted = np.exp(2j * np.pi * cycles * np.arange(y.shape[1]) / rate)
    ends = round(20 * max(rate, 1))
    assert abs(y - wanted)[:, ends:-ends].max() < 5e-5


@pytest.mark.parametrize("atten", [165, 260])
@pytest.mark.parametrize(
    ("rate", "dtype"), [(0.37, "c16"), (7 / 200, "c16"), (2.3, "f8")]
)
def test_doubles_reach_a_deeper_atten(real_device, atten, rate, dtype):
    """A tone at the edge of the pass band, and below a rate of 1 one that must go."""
    ratio, lower = exact(rate), exact(min(rate, 1))

    def tone(cycles, count):
        y = np.exp([2j * np.pi * float(cycles * n % 1) for n in range(count)])
        return y if dtype == "c16" else y.real

    n = round(200 / lower)
    x = tone(lower * 2 / 5, n) + (rate < 1) * tone(lower * 3 / 5, n)
    y = signal.resample_arbitrary(x, rate, atten=atten, device=real_device)
    ends = round(52 * max(rate, 1))
    error = abs(y - tone(lower * 2 / 5 / ratio, len(y)))[ends:-ends]
    assert error.max() < 5 * 10 ** (-atten / 20)
    wanted = arb_reference.by_design(x, times_of(n, rate), rate, atten)
    assert relative_error(y, wanted) < TOLERANCE_IN_DOUBLE


@pytest.mark.parametrize("n_taps", [0, 200])
@pytest.mark.parametrize("rate", [0.7 * math.e, 1 / math.pi])
def test_time_keeps_a_doubles_digits_to_the_end_of_a_long_call(real_device, rate, n_taps):
    """A step with 64 bits of fraction would be some 1e-13 samples out by then."""
    shape, n = Shape(rate, n_taps, input_type="f64"), round(2**22 / max(rate, 0.5))
    x = np.zeros(n)
    x[-400:] = np.random.default_rng(0).standard_normal(400)
    y = signal.resample_arbitrary(x, rate, shape.taps(), device=real_device)
    times = [m / exact(rate) for m in range(len(y) - 99, len(y))]
    assert relative_error(y[-99:], shape.answer_at(x, times, rate)) < 2e-14


@pytest.mark.parametrize(
    ("rate", "n_in", "n_out"),
    [
        (0.1, 1000, 100),  # a little more than 1/10, as a double
        (1.1, 100, 110),  # whose product in doubles is a little more than 110
        (48000 / 44100, 44100 * 10**6, 48000 * 10**6),
        (1 / 3, 3 * 2**36 + 1, 2**36 + 1),
        (1 + 2**-52, 2**38, 2**38 + 1),
        (1e-6, 1, 1),
        (1e6, 2**38, 10**6 * 2**38),
        (math.pi, 0, 0),
    ],
)
def test_the_rate_is_the_fraction_that_was_meant(rate, n_in, n_out):
    length = ctypes.c_size_t()
    _core.call("arb_resampler_length", rate, n_in, ctypes.byref(length))
    assert length.value == n_out


@pytest.mark.parametrize("n_taps", [0, 200])
@pytest.mark.parametrize("rate", [0.7 * math.e, 1 / math.pi])
def test_time_is_exact_after_a_long_stream(rate, n_taps):
    """A float32 step would be half a sample out by then."""
    shape, skipped = Shape(rate, n_taps), 2**24
    driver, zeros = Driver("cpu", shape), np.zeros(2**14, np.complex64)
    out = np.empty(2**16, np.complex64)
    made = sum(
        driver.core.process(zeros.ctypes.data, len(zeros), out.ctypes.data, len(out))
        for _ in range(skipped // len(zeros))
    )
    raw, x = shape.samples(300)
    got = driver.stream([raw])
    assert made + got.shape[1] == math.ceil((skipped + 300) * exact(rate))
    times = [(made + m) / exact(rate) - skipped for m in range(got.shape[1])]
    assert relative_error(got, shape.answer_at(x, times, rate)) < TOLERANCE


def through_changes(driver, raw, x, steps):
    """A step is (samples, the rate to set after them). Gives the outputs, and what they
    should be if each rate starts where the core says."""
    shape, parts, starts, at = driver.shape, [], [(0, driver.shape.rate)], 0
    for count, rate in steps:
        parts.append(driver.process(raw[:, at : at + count]))
        at += count
        driver.core.set_rate(rate)
        assert driver.core.rate() == rate
        made = sum(part.shape[1] for part in parts)
        starts = [start for start in starts if start[0] <= made]
        starts.append((made + driver.core.change_at(), rate))
    got = driver.join([*parts, driver.stream(shape.ragged(raw[:, at:]))])

    time, wanted = Fraction(0), []
    for (first, rate), (end, _) in zip(starts, [*starts[1:], (None, 0)], strict=True):
        count = (
            end - first
            if end is not None
            else math.ceil((x.shape[1] - time) * exact(rate))
        )
        wanted.append(
            shape.answer_at(x, [time + m / exact(rate) for m in range(count)], rate)
        )
        time += count / exact(rate)
    return got, np.hstack(wanted), starts


@pytest.mark.parametrize(
    "shape",
    [
        Shape(2.0),
        Shape(0.3, input_type="i16", **SIDE_BY_SIDE),
        Shape(2.0, 301, batch=2),
        Shape(2.0, input_type="cf64"),
    ],
    ids=str,
)
def test_a_new_rate_starts_at_the_next_output(device, shape):
    steps = [(0, 1.7), (500, 1.25), (1, 0.8), (700, 0.8), (0, 3), (0, 0.05), (3000, 0.06)]
    steps += [(900, 4.4), (10, 1 / 3), (400, 1.0)]
    driver, (raw, x) = Driver(device, shape), shape.samples(6000)
    got, wanted, starts = through_changes(driver, raw, x, steps)
    assert got.shape == wanted.shape
    assert relative_error(got, wanted) < shape.allowed_error
    assert len(starts) == len(steps) + 1


@pytest.mark.parametrize("shape", [Shape(1.1), Shape(0.1, **SIDE_BY_SIDE)], ids=str)
@pytest.mark.parametrize(
    "later", [[], [(100, 0.002)], [(2000, 6e-4)], [(50, 0.2)]], ids=str
)
def test_a_far_lower_rate_waits_for_the_samples_that_it_needs(device, shape, later):
    driver, (raw, x) = Driver(device, shape), shape.samples(45_000)
    got, wanted, starts = through_changes(driver, raw, x, [(9000, 0.001), *later])
    assert got.shape == wanted.shape
    assert relative_error(got[:, : starts[-1][0]], wanted[:, : starts[-1][0]]) < TOLERANCE
    assert relative_error(got[:, starts[-1][0] :], wanted[:, starts[-1][0] :]) < TOLERANCE
    # It has waited, but for less than half of the new filter.
    if not later:
        assert 9000 < starts[-1][0] / shape.rate < 9000 + 19 / 0.001


def test_nothing_aliases_after_the_rate_is_lowered(device):
    driver = Driver(device, Shape(1.0))
    x = np.exp(2j * np.pi * 0.07 * np.arange(6000)).astype(np.complex64)
    raw = x.view(np.float32).reshape(1, -1, 2)
    before = driver.process(raw[:, :3000])
    driver.core.set_rate(0.1)
    assert abs(before[0, 40:]) == pytest.approx(1, abs=1e-4)
    assert abs(driver.process(raw[:, 3000:])).max() < 1e-5


def test_a_rate_that_is_refused_changes_nothing_and_one_that_is_set_outlasts_reset(
    device,
):
    shape = Shape(0.6, batch=40)
    driver, (raw, x) = Driver(device, shape), shape.samples(300)
    head = driver.process(raw[:, :150])
    for rate, message in [
        (0, "rate is 0"),
        (math.inf, "rate is inf"),
        (1e-6, "batch or vlen is 40"),
    ]:
        with pytest.raises(ValueError, match=f"^arb_resampler: {message}; .*use "):
            driver.core.set_rate(rate)
    got = driver.join([head, driver.stream([raw[:, 150:]])])
    assert relative_error(got, shape.answer(x)) < TOLERANCE

    driver.process(raw)
    driver.core.set_rate(0.004)
    driver.core.reset()
    wanted = replace(shape, rate=0.004).answer(x)
    assert relative_error(driver.stream([raw]), wanted) < TOLERANCE


@pytest.mark.parametrize("on_host", [False, True])
def test_a_set_rate_that_fails_changes_nothing(on_host):
    shape, failures = Shape(0.6, batch=2), 0
    raw, x = shape.samples(400)
    for calls in range(8):
        driver = Driver("fake", shape)
        head = driver.process(raw[:, :200])
        _core.fake_fail_after(calls, once=True, on_host=on_host)
        try:
            driver.core.set_rate(1e-4)
            continue
        except RuntimeError:
            failures += 1
        finally:
            _core.fake_fail_after(-1)
        got = driver.join([head, driver.stream([raw[:, 200:]])])
        assert relative_error(got, shape.answer(x)) < TOLERANCE
    assert failures > 0


@pytest.mark.parametrize(("old", "new"), [(0, 500), (500, 0), (500, 90)])
def test_another_filter_takes_over_at_the_same_time(device, old, new):
    first = Driver(device, Shape(0.43, old))
    second, (raw, x) = Driver(first.queue, Shape(0.43, new)), first.shape.samples(2000)
    made = first.process(raw[:, :1000]).shape[1]
    second.core.take_over(first.core)
    wanted = second.shape.answer_at(x, times_of(2000, 0.43)[made:], 0.43)
    assert relative_error(second.stream([raw[:, 1000:]]), wanted) < TOLERANCE


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize(
    "shape",
    [
        Shape(0.02),
        Shape(0.7, input_type="f32"),
        Shape(2.3),
        Shape(2.3, input_type="f32"),
        Shape(0.7, input_type="cf64"),
        Shape(1.37, 211, input_type="cf64"),
        Shape(0.7, 640),
    ],
    ids=str,
)
def test_a_bad_sample_spoils_only_the_outputs_that_it_reaches(device, shape, bad):
    raw, x = shape.samples(6000)
    raw[0, 3001] = bad
    impulse = np.arange(6000)[None] == 3001
    got, wanted = Driver(device, shape).stream(shape.ragged(raw)), shape.answer(x)
    far = shape.answer(impulse)[0] == 0
    assert relative_error(got[:, far], wanted[:, far]) < shape.allowed_error
    assert not abs(got[:, ~far]).max() < 1e20


@pytest.mark.parametrize("rate", [1e-6, 1e6])
def test_the_furthest_rates(device, rate):
    n = 1_500_000 if rate < 1 else 2
    x = np.random.default_rng(0).standard_normal(n, np.float32) + 1
    y = signal.resample_arbitrary(x, rate, device=device)
    picked = np.linspace(0, len(y) - 1, 2 if rate < 1 else 500).astype(int).tolist()
    wanted = arb_reference.by_design(x, [m / exact(rate) for m in picked], rate)
    assert len(y) == math.ceil(n * rate)
    assert relative_error(y[picked], wanted) < TOLERANCE


@pytest.mark.parametrize("taps", [None, np.hanning(40)], ids=["designed", "given"])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_an_array_is_resampled_along_any_axis(device, dtype, axis, taps):
    x = np.random.default_rng(0).standard_normal((30, 41, 5)).astype(dtype)
    rows = np.moveaxis(x, axis, -1)
    for rate in (1.7, 0.3):  # which share an object
        y = signal.resample_arbitrary(x, rate, taps, 8, axis=axis, device=device)
        times = times_of(rows.shape[-1], rate)
        if taps is None:
            wanted = arb_reference.by_design(rows, times, rate)
        else:
            wanted = arb_reference.by_taps(rows, times, taps, 8)
        assert y.dtype == dtype
        allowed = TOLERANCE if dtype == "float32" else TOLERANCE_IN_DOUBLE
        assert relative_error(np.moveaxis(y, axis, -1), wanted) < allowed


def test_an_empty_array_gives_one_and_a_bad_rate_is_refused():
    assert signal.resample_arbitrary(np.zeros((3, 0)), 2.5).shape == (3, 0)
    assert signal.resample_arbitrary(np.zeros((0, 10)), 2.5).shape == (0, 25)
    for rate in (0, -1.0, np.nan, "2", 1e-7, 1e300):
        with pytest.raises(ValueError, match="rate is .*; use "):
            signal.resample_arbitrary(np.ones(8), rate)


@pytest.mark.parametrize("rate", [0.37, 0.7, 6 / 11, 0.06])
def test_a_sample_on_the_edge_of_a_cell_counts_once_wherever_a_call_ends(rate):
    """Simple fractions put samples there, and each call rounds its own times. Only the
    CPU carries cells from call to call."""
    driver = Driver("cpu", Shape(rate))
    raw, wanted = driver.shape.case(3000)
    for cut in range(2500, 2600):
        assert relative_error(driver.stream(np.split(raw, [cut], 1)), wanted) < TOLERANCE


@pytest.mark.gpu
@pytest.mark.parametrize("rate", [3e-4, 0.004, 1 / 32, 0.13, 0.49, 0.9999, 1.0001, 2.9])
@pytest.mark.parametrize(("columns", "dtype"), [(1, "c8"), (19, "c8"), (19, "f4")])
def test_a_call_that_fills_the_card_is_as_on_the_cpu(rate, columns, dtype):
    """Shorter calls, such as the sweep's, are cut into tiles that are not full."""
    rows = round(2**20 / min(max(rate, 0.15), 3)) // columns
    parts = np.random.default_rng(0).standard_normal((rows, 2 * columns), np.float32)
    got, wanted = (
        signal.resample_arbitrary(parts.view(dtype), rate, axis=0, device=device)
        for device in ("cuda", "cpu")
    )
    assert abs(got - wanted).max() < TOLERANCE * abs(wanted).max()
