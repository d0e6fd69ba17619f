"""The C Welch estimator's promises, beyond the sweep."""

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core
from operations.driver import Driver, each_method
from operations.samples import noise
from operations.spec import CARDS
from operations.specs.welch import RATE, TOLERANCE, Shape


def as_raw(x):
    return x.astype(np.complex64).view(np.float32).reshape(1, 1, -1, 2)


@pytest.mark.parametrize(
    "shape",
    [
        Shape(500, 40, 250, 65536, "blackmanharris"),
        Shape(4096, 40, window="blackmanharris", detrend=True),
    ],
    ids=str,
)
def test_a_noise_floor_100_db_under_a_tone_reads_right(real_device, shape):
    n = shape.length(40)
    tone = np.exp(2j * np.pi * 0.1234 * np.arange(n))
    raw = as_raw(tone + 1e-5 * np.sqrt(shape.nperseg / 4) * noise(n))
    wanted = 10 * np.log10(shape.answer(raw.view(np.complex64)[..., 0]))
    assert wanted.max() - np.median(wanted) == pytest.approx(100, abs=1.5)
    for driver in each_method(real_device, shape):
        got = 10 * np.log10(driver.stream([raw]))
        assert abs(got - wanted).max() < 0.1, driver.core.plan


def test_a_long_segment_may_come_in_short_calls(device):
    shape = Shape(1000, 2, 700, result="cross", batch=3)
    raw, x = shape.samples(2500)
    wanted = shape.answer(x)
    for driver in each_method(device, shape):
        got = driver.stream(np.array_split(raw, 41, axis=2))
        assert relative_error(got, wanted) < TOLERANCE, driver.core.plan


def test_a_large_offset_is_removed_exactly(real_device):
    shape = Shape(2048, 10, detrend=True)
    raw = as_raw(3e4 + 1e4j + noise(shape.length(10)))
    wanted = shape.answer(raw.view(np.complex64)[..., 0])
    for driver in each_method(real_device, shape):
        assert relative_error(driver.stream([raw]), wanted) < TOLERANCE, driver.core.plan


@pytest.mark.parametrize("window", ["hann", "bartlett"])
def test_the_bins_beside_0_hz_are_as_exact_as_the_others(real_device, window):
    """The mean of a long segment is first guessed, and pulses can mislead a guess."""
    shape = Shape(2**16, 2, window=window, detrend=True)
    n = np.arange(shape.length(2))
    raw = as_raw(300 + noise(n.size) + 3 * (n % 1024 < 32) + 3j * (n % 992 < 32))
    wanted = shape.answer(raw.view(np.complex64)[..., 0])[..., np.arange(-6, 7)]
    for driver in each_method(real_device, shape):
        got = driver.stream([raw])[..., np.arange(-6, 7)]
        assert got == pytest.approx(wanted, rel=1e-4), driver.core.plan


@pytest.mark.parametrize("input_type", ["cf32", "cf64"])
@pytest.mark.parametrize(
    ("window", "nfft", "is_spared"),
    [
        *[(name, 0, True) for name in ("hann", "hamming", "flattop", "boxcar")],
        *[(name, 0, False) for name in ("bartlett", "cosine", "complex hann")],
        ("hann", 60_000, False),
    ],
)
def test_only_a_sum_of_cosines_spares_the_pass_for_the_mean(
    window, nfft, is_spared, input_type
):
    shape = Shape(50_000, 9, 0, nfft, window, detrend=True, input_type=input_type)
    assert ("no pass for the mean" in shape.request().plan(CARDS["H100"])) == is_spared


def test_a_steep_line_is_removed(real_device):
    shape = Shape(2048, 3, detrend=2, input_type="cf64")
    n = shape.length(3)
    quiet = noise(n).astype(complex)
    raw = (quiet + 2.0**20 + 16j * np.arange(n)).view(float).reshape(1, 1, n, 2)
    wanted = shape.answer(quiet[None, None])
    for driver in each_method(real_device, shape):
        assert relative_error(driver.stream([raw]), wanted) < 1e-9, driver.core.plan


def test_a_noise_floor_250_db_under_a_tone_reads_right_in_double(real_device):
    """And at a level where a float would hold no power at all."""
    shape = Shape(512, 4, 0, 2048, "boxcar", db=True, input_type="cf64")
    n = shape.length(4)
    x = 1e-21 * (1j ** (np.arange(n) % 4) + 5e-12 * noise(n).astype(complex))
    wanted = 10 * np.log10(shape.answer(x[None, None]))[..., ::4]
    assert wanted.max() - np.median(wanted) == pytest.approx(250, abs=1.5)
    for driver in each_method(real_device, shape):
        got = driver.stream([x.view(float).reshape(1, 1, n, 2)])[..., ::4]
        assert abs(got - wanted).max() < 0.1, driver.core.plan


def test_unit_noise_has_a_density_of_0_db(device):
    shape = Shape(256, 2000, db=True)
    got = Driver(_core.Queue(device), shape).stream([as_raw(noise(512_000) / np.sqrt(2))])
    assert got.mean() + 10 * np.log10(RATE) == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize("window", ["boxcar", "hann", "flattop", "blackmanharris"])
@pytest.mark.parametrize("nperseg", [100, 4096])
def test_a_unit_tone_reads_1_under_any_window(real_device, window, nperseg):
    shape = Shape(nperseg, 3, window=window, scaling="spectrum")
    tone = np.exp(2j * np.pi * 17 * np.arange(3 * nperseg) / nperseg)
    got = Driver(_core.Queue(real_device), shape).stream([as_raw(tone)])
    assert got[0, 0, 17] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("level", [1.0, 0.9137])
def test_a_sum_of_2_to_the_25_frames_does_not_stall(real_device, level):
    # With all but one sample shared, every sample is a frame.
    shape = Shape(32, 2**25, 31, window="boxcar", scaling="spectrum", input_type="f32")
    driver = Driver(_core.Queue(real_device), shape)
    raw = np.full((1, 1, 2**22, 1), level, np.float32)
    got = driver.stream([raw[:, :, :31], *[raw] * 8])
    assert got.shape[1] == 1
    assert got[0, 0, 0] == pytest.approx(float(np.float32(level)) ** 2, abs=1e-6)


@pytest.mark.parametrize(
    ("shape", "segments"),
    [
        (Shape(1, 5), 23),
        (Shape(2**22, 2, 2**21, detrend=True), 3),
        (Shape(1000, 2, nfft=2**23), 2),
        (Shape(1000, 2, nfft=2**22 + 15, input_type="f32"), 2),
        (Shape(64, 3, batch=5000), 7),
        (Shape(64, 3, batch=5000, interleaved=True, mode="max"), 7),
        # More spectra, and then more segments in one, than a piece of a call holds.
        (Shape(1024, 1, 1023), 4000),
        (Shape(1024, 3, 1020, mode="exponential", input_type="i16"), 600),
        (Shape(32768, 70, 32767, batch=2), 75),
    ],
    ids=str,
)
def test_extreme_shapes(real_device, shape, segments):
    raw, x = shape.samples(shape.length(segments))
    got = Driver(_core.Queue(real_device), shape).stream([raw])
    assert relative_error(got, shape.answer(x)) < TOLERANCE


@pytest.mark.gpu
@pytest.mark.parametrize(
    "shape",
    [
        Shape(2**20, 17, 2**20 - 9, detrend=True, mode="exponential"),
        Shape(1_000_003, 27, 1_000_000, detrend=True, input_type="f32"),
    ],
    ids=str,
)
def test_a_run_of_more_segments_than_the_scratch_holds(shape):
    raw, x = shape.samples(shape.length(shape.averages))
    got = Driver(_core.Queue("cuda"), shape).stream([raw])
    assert relative_error(got, shape.answer(x)) < TOLERANCE


def test_silence_has_a_finite_level_in_db(real_device):
    for driver in each_method(real_device, Shape(2048, 2, db=True)):
        assert (driver.stream([as_raw(np.zeros(4096))]) == -300).all(), driver.core.plan


def test_db_output_recovers_after_silence(real_device):
    shape, x = Shape(256, 4, db=True), noise(1024)
    for driver in each_method(real_device, shape):
        got = driver.stream([as_raw(np.append(np.zeros(1024), x))]).ravel()
        assert (got[:256] == -300).all()
        wanted = shape.answer(x[None, None]).ravel()
        assert relative_error(10 ** (got[256:] / 10), wanted) < 1e-5, driver.core.plan


@pytest.mark.parametrize("mode", ["mean", "exponential"])
def test_a_nan_spoils_one_spectrum(real_device, mode):
    shape = Shape(1000, 4, nfft=2048, mode=mode)
    x = noise(12_000).copy()
    x[4000] = np.nan
    before, after = (shape.answer(part[None, None]) for part in (x[:4000], x[8000:]))
    for driver in each_method(real_device, shape):
        got = driver.stream([as_raw(x)])
        assert np.isnan(got[0, 1]).all(), driver.core.plan
        assert relative_error(got[:, ::2], np.hstack([before, after])) < TOLERANCE


@pytest.mark.gpu
def test_the_same_input_gives_the_same_bits():
    shape = Shape(2048, 500, 1024)
    raw = shape.samples(shape.length(500))[0]
    for driver in each_method("cuda", shape):
        assert np.array_equal(driver.stream([raw]), driver.stream([raw]))


@pytest.mark.parametrize(
    ("result", "inputs", "message"),
    [
        ("power", 2, "one input; use process"),
        ("cross", 1, "two inputs; use process_pair"),
    ],
)
def test_the_wrong_number_of_inputs_is_refused(result, inputs, message):
    driver = Driver("cpu", Shape(64, 2, result=result))
    call = "welch_process" + "_pair" * (inputs == 2)
    with pytest.raises(ValueError, match=message):
        _core.call(call, driver.core, *[64] * inputs, 0, 64, 0, np.zeros(1, np.uint64))


@pytest.mark.parametrize(("n", "segments"), [(63, 0), (192, 3)])
def test_a_whole_array_must_make_one_spectrum(n, segments):
    x, core = noise(n), Driver("cpu", Shape(64, 2)).core
    with pytest.raises(ValueError, match=rf"has {segments} segments; use 1 to averages"):
        core.estimate(x, None, n, 1.0, np.empty(64, np.float32))


@pytest.mark.parametrize(
    ("card", "shape", "method"),
    [
        ("H100", Shape(1024, 100), "fused"),
        ("H100", Shape(16384, 100), "fused"),
        ("RTX 2060", Shape(16384, 100), "split"),
        ("H100", Shape(65536, 100), "cluster"),
        ("H100", Shape(65536, 100, result="cross"), "split"),
        ("RTX 5090", Shape(65536, 100), "split"),
        ("RTX 3080", Shape(2**20, 100), "split"),
        ("H100", Shape(450_000, 100), "split"),
        ("H100", Shape(14 * 1459, 100), "split"),
        ("H100", Shape(2**25, 100, window="boxcar"), "cufft"),
        ("H100", Shape(1009, 100), "fused"),
        ("H100", Shape(1009, 60_000), "lag"),
        ("H100", Shape(8191, 100), "fused"),
        ("RTX 2060", Shape(8191, 100), "cufft"),
        ("H100", Shape(500, 658, 250, 65536), "lag"),
        ("H100", Shape(500, 658, 250, 4096, input_type="cf64"), "fused"),
        ("RTX 2060", Shape(4096, 100, input_type="cf64"), "split"),
        ("RTX 3080", Shape(500, 2, 250, 65536), "split"),
    ],
    ids=str,
)
def test_the_plan_suits_the_shape_and_the_card(card, shape, method):
    assert shape.request().plan(CARDS[card]).startswith(method)
