"""Medians and spectral kurtosis, judged by what they make of noise and interference."""

from dataclasses import replace

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core
from operations.driver import Driver, each_method, judge
from operations.samples import noise
from operations.specs.welch import RATE, TOLERANCE, Shape


def as_raw(x):
    parts = [x.real, x.imag] if np.iscomplexobj(x) else [x]
    return np.stack(parts, -1).astype(np.float32)[None, None]


def spectra(device, shape, x):
    return Driver(device, shape).stream([as_raw(x)])[0]


def thresholds(shape, rate):
    found = np.empty(2)
    _core.call(
        "welch_kurtosis_thresholds", shape.request().config, rate, found, found[1:]
    )
    return found


def test_a_median_reads_the_noise_under_bursts(real_device):
    shape = Shape(256, 999, mode="median")
    x = noise(shape.length(999)) / np.sqrt(2)
    assert RATE * spectra(real_device, shape, x).mean() == pytest.approx(1, abs=0.01)
    x[100::25_600] = 1e4  # in one segment of a hundred
    assert RATE * spectra(real_device, shape, x).mean() == pytest.approx(1, abs=0.03)
    assert RATE * spectra(real_device, replace(shape, mode="mean"), x).mean() > 1000


@pytest.mark.parametrize("segments", [9, 10])
def test_a_median_of_values_that_repeat(real_device, segments):
    shape = Shape(64, segments, mode="median", window="boxcar", input_type="f32")
    for levels in ([0] * 10, [1] * 5 + [2] * 5, [3, 1, 1, 1, 1, 1, 1, 0, 3, 3]):
        x = np.outer(levels[:segments], noise(64).real.round()).ravel()
        wanted = shape.answer(x[None, None])[0]
        assert relative_error(spectra(real_device, shape, x), wanted) < TOLERANCE


@pytest.mark.parametrize(
    ("shape", "segments"),
    [
        (Shape(8, 5000, mode="median", result="cross"), 7001),
        (Shape(8, 5000, mode="median", input_type="f64"), 7001),
        # More spectra than the rows of one piece hold.
        pytest.param(Shape(2048, 7, 2047, mode="median"), 1700, marks=pytest.mark.gpu),
    ],
    ids=str,
)
def test_long_medians_and_many(real_device, shape, segments):
    judge(
        _core.Queue(real_device), shape, [""], cases=[shape.case(shape.length(segments))]
    )


@pytest.mark.parametrize("mode", ["median", "kurtosis"])
def test_a_nan_spoils_one_spectrum_of_one_stream(real_device, mode):
    shape = Shape(64, 5, mode=mode, detrend=2, batch=2)
    raw, wanted = shape.case(shape.length(15))
    raw[0, 1, 6 * 64 + 9, 0] = np.nan
    for driver in each_method(real_device, shape):
        got = driver.stream([raw])
        assert np.isnan(got[1, 1]).all(), driver.core.plan
        got[1, 1] = wanted[1, 1]
        assert relative_error(got, wanted) < TOLERANCE, driver.core.plan


@pytest.mark.parametrize(
    ("window", "noverlap", "averages"),
    [("hann", 0, 4), ("hann", 128, 16), ("boxcar", 128, 32), ("blackmanharris", 224, 64)],
)
def test_the_kurtosis_of_noise_has_a_mean_of_1(window, noverlap, averages):
    shape = Shape(256, averages, noverlap, window=window, mode="kurtosis")
    got = spectra("cpu", shape, noise(shape.length(400 * averages)))
    assert got.mean() == pytest.approx(1, abs=0.01)


def test_so_has_every_bin_of_real_noise():
    shape = Shape(16, 200, 8, 64, mode="kurtosis", input_type="f32")
    got = spectra("cpu", shape, noise(shape.length(200 * 600)).real)
    np.testing.assert_allclose(got.mean(0), 1, atol=0.025)


@pytest.mark.parametrize("level", [1e-13, 1e13])
def test_the_kurtosis_is_the_same_at_any_level(real_device, level):
    """The squares of these powers are beyond the range of a float."""
    shape, x = Shape(64, 8, mode="kurtosis"), noise(512)
    got, wanted = (spectra(real_device, shape, gain * x) for gain in (level, 1))
    assert relative_error(got, wanted) < TOLERANCE


def test_silence_and_a_single_segment_have_no_kurtosis(real_device):
    x = np.concatenate([np.zeros(512), noise(512 + 64)])
    got = spectra(real_device, Shape(64, 8, mode="kurtosis"), x)
    assert np.isnan(got[::2]).all()
    assert np.isfinite(got[1]).all()


@pytest.mark.parametrize(
    ("window", "noverlap", "averages"),
    [("boxcar", 0, 32), ("hann", 512, 100), ("hann", 768, 100)],
)
def test_noise_crosses_the_thresholds_as_often_as_asked(window, noverlap, averages):
    shape = Shape(1024, averages, noverlap, window=window, mode="kurtosis")
    got = spectra("cpu", shape, noise(shape.length(100 * averages)))
    for rate in (0.1, 0.01):
        low, high = thresholds(shape, rate)
        assert (got < low).mean() == pytest.approx(rate / 2, rel=0.25)
        assert (got > high).mean() == pytest.approx(rate / 2, rel=0.25)


def test_the_thresholds_of_a_long_average_are_those_of_a_normal_distribution():
    low, high = thresholds(Shape(64, 4 * 10**10, mode="kurtosis"), 0.0026998)
    assert [1e5 * (low - 1), 1e5 * (high - 1)] == pytest.approx([-3, 3], abs=0.002)


def test_a_carrier_falls_below_the_thresholds_and_pulses_rise_above(real_device):
    shape = Shape(256, 400, 128, mode="kurtosis")
    time = np.arange(shape.length(400))
    carrier = 0.5 * np.exp(2j * np.pi * 40 / 256 * time)
    pulses = 0.7 * np.exp(2j * np.pi * 150 / 256 * time) * (time % 8000 < 400)
    (got,) = spectra(real_device, shape, noise(time.size) + carrier + pulses)
    low, high = thresholds(shape, 1e-5)
    assert {40} <= set(np.flatnonzero(got < low)) <= {39, 40, 41}
    assert {150} <= set(np.flatnonzero(got > high)) <= {149, 150, 151}


@pytest.mark.parametrize(
    ("shape", "rate", "message"),
    [
        (Shape(64, 100), 0.1, "mode is not kurtosis"),
        (Shape(64, 100, mode="kurtosis"), 1.0, "false_alarm_rate is 1; use 1e-12 or"),
        (Shape(64, 20, 32, mode="kurtosis"), 0.1, "averages is 20; .* need 32 or more"),
    ],
)
def test_thresholds_that_cannot_be_given_are_refused(shape, rate, message):
    with pytest.raises(ValueError, match=message):
        thresholds(shape, rate)
