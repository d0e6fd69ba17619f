"""The C correlator: long sums, bad samples, and what it refuses."""

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core
from operations.driver import Driver, Guarded
from operations.specs.xcorr import CENTER, RATE, TOLERANCE, Shape

MANY = Shape(9, 64, 50)  # enough inputs for tensor cores


@pytest.mark.parametrize("ninputs", [2, 9])
def test_a_long_integration_loses_no_precision(real_device, ninputs):
    """A float32 running sum of these would stall at 2**24."""
    queue, frames = _core.Queue(real_device), 2**25 if ninputs == 2 else 2**22
    driver = Driver(queue, Shape(ninputs, 1, frames, channelized=True))
    piece = Guarded(queue, np.full(2**20, 0.6 + 0.8j, np.complex64))
    for _ in range(frames // 2**20 - 1):
        driver.core.process([piece.address] * ninputs, [2**20] * ninputs, 0, 0)
    np.testing.assert_allclose(driver.process([piece.read()] * ninputs), 1, atol=1e-6)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("shape", "frames"),
    [
        (Shape(2, 256, 1, remove_dc=True, steered=True), 12_000),
        (Shape(8, 16, 70_000, 16, "ci8"), 80_000),
        (Shape(16, 8, 50_000, 8), 40_000),
        (Shape(64, 64, 700, channelized=True, normalize=True), 2500),
    ],
    ids=str,
)
def test_a_call_longer_than_the_scratch(shape, frames):
    queue = _core.Queue("cuda")
    raw, x = shape.samples(frames)
    wanted = shape.answer(x)
    for method in shape.methods_on(queue.limits):
        assert (
            relative_error(Driver(queue, shape, method).stream([raw]), wanted) < TOLERANCE
        )


def test_channelized_input_need_only_be_aligned_to_a_sample(real_device):
    queue, shape = _core.Queue(real_device), Shape(16, 32, 300, channelized=True)
    raw, x = shape.samples(300)
    driver, source = (
        Driver(queue, shape),
        Guarded(queue, np.append(np.float32([0, 0]), raw)),
    )
    out = Guarded(queue, np.zeros((1, 136, 32), np.complex64))
    rows = [source.address + 8 + i * raw[0].nbytes for i in range(16)]
    driver.core.process(rows, [300] * 16, out.address, 1)
    assert relative_error(out.read(), shape.answer(x)) < TOLERANCE


@pytest.mark.parametrize("shape", [Shape(3, 64, 50), MANY], ids=str)
def test_a_nan_spoils_only_its_own_baselines_and_integration(device, shape):
    raw, x = shape.samples(150)
    raw[1, 64 * 70] = np.nan
    got, wanted = Driver(_core.Queue(device), shape).stream([raw]), shape.answer(x)
    spoiled = np.isnan(got).any(-1)
    first, second = np.triu_indices(shape.ninputs)
    own = np.flatnonzero((first == 1) | (second == 1))
    assert np.argwhere(spoiled).tolist() == [[1, baseline] for baseline in own]
    assert relative_error(got[~spoiled], wanted[~spoiled]) < TOLERANCE


def test_each_baseline_is_accurate_however_the_levels_differ(real_device):
    """Halves would lack the range, and one product of TF32 the digits."""
    raw, x = MANY.samples(50)
    levels = 2.0 ** np.linspace(-40, 40, MANY.ninputs).round()[:, None]
    raw *= levels[..., None].astype(np.float32)
    (got,) = Driver(_core.Queue(real_device), MANY).stream([raw])
    (wanted,) = MANY.answer(x * levels)
    assert max(map(relative_error, got, wanted)) < TOLERANCE
    first, second = np.triu_indices(MANY.ninputs)
    assert (got[first == second].imag == 0).all()


@pytest.mark.parametrize("shape", [Shape(3, 64, 50), MANY], ids=str)
def test_many_short_calls_after_a_reset_in_mid_integration(real_device, shape):
    """A GPU leaves each call's sums where the next call adds to them."""
    raw, x = shape.samples(160)
    driver = Driver(_core.Queue(real_device), shape)
    driver.process(raw[:, : 64 * 30])
    driver.core.reset()
    calls = np.split(raw, 64 * np.r_[4:42, 45, 52, 53, 80, 81], 1)
    assert relative_error(driver.stream(calls), shape.answer(x)) < TOLERANCE


def test_a_silent_input_has_no_coherence(device):
    shape = Shape(2, 64, 50, normalize=True)
    raw, _ = shape.samples(50)
    raw[1] = 0
    (got,) = Driver(_core.Queue(device), shape).stream([raw])
    np.testing.assert_allclose(got, np.outer([1, 0, 0], np.ones(64)), atol=1e-6)


def test_a_refused_call_changes_nothing(device):
    shape = Shape(2, 16, 10)
    raw, x = shape.samples(1000)
    driver = Driver(_core.Queue(device), shape, max_skew=100)
    source = Guarded(driver.queue, raw)
    both = [source.address] * 2
    with pytest.raises(ValueError, match="input 1 would be too far ahead.*max_skew"):
        driver.core.process(both, [0, 9000], 0, 0)
    with pytest.raises(
        ValueError, match="input 1's delay_rate is 0.5; use a value within"
    ):
        driver.core.set_corrections(
            np.array([[5, 0, 0, 0, 0, 0], [0, 0, 0.5, 0, 0, 0]]), RATE, CENTER
        )
    with pytest.raises(ValueError, match="input 0's gain is -1"):
        driver.core.set_corrections(np.array([[0, 0, 0, 0, 0, -1.0]] * 2), RATE, CENTER)
    with pytest.raises(ValueError, match="samp_rate is 0"):
        driver.core.set_corrections(np.ones((2, 6)), 0, CENTER)
    assert relative_error(driver.stream([raw]), shape.answer(x)) < TOLERANCE
