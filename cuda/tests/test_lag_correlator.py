"""The C lag correlator: long transforms, its band, and its peaks."""

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _c, _core
from operations.delays import delayed_noise
from operations.driver import Driver, Guarded, each_method, judge
from operations.spec import CARDS, TOLERANCE
from operations.specs.lag_correlator import Shape


@pytest.mark.gpu
@pytest.mark.parametrize("card", ["RTX 2060", "H100"])
@pytest.mark.parametrize("length", [2**20, 2**21, 2**22, 5_000_000])
def test_long_transforms(card, length):
    queue = _core.Queue("cuda")
    shape, limits = Shape(2, length, length - 1), CARDS[card] if card != "H100" else None
    methods = shape.methods_on(limits or queue.limits)
    judge(queue, shape, methods, limits, [shape.case(length)])


@pytest.mark.gpu
def test_more_stretches_than_the_scratch_holds():
    queue, shape = _core.Queue("cuda"), Shape(2, 5000, 10, "ci8")
    judge(queue, shape, shape.methods_on(queue.limits), cases=[shape.case(3_002_500)])


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    ("length", "size"), [(900, 1024), (8000, 8192), (250_000, 2**18)]
)
def test_band_and_whitening(real_device, length, size, whiten):
    x = delayed_noise(length, [0, 5], noise_power=1)
    bins, f = np.fft.fft(x.astype(complex), size), np.fft.fftfreq(size)
    cross = bins[1] * bins[0].conj()
    cross = cross / (abs(cross) if whiten else 1) * ((f >= -0.125) & (f <= 0.3))
    for driver in each_method(real_device, Shape(2, length, 20)):
        driver.core.set_band(-0.125, 0.3)
        driver.core.set_whiten(whiten)
        got = driver.stream([x])[0, 0]
        assert relative_error(got, np.roll(np.fft.ifft(cross), 20)[:41]) < TOLERANCE


def peaks_of(device, x, max_lag):
    driver = Driver(device, Shape(len(x), x.shape[1], max_lag))
    lags = Guarded(driver.queue, driver.stream([x]))
    peaks = (_c.struct("lag_peak") * (len(x) - 1))()
    driver.core.peaks(lags.address, 1, peaks)
    return peaks


@pytest.mark.parametrize("fill", [1.0, 0.8, 0.5])
def test_the_peak_lies_between_samples(device, fill):
    delays = np.array([0, 7.25, -0.5, 25, -1001, 20000.3])
    x = delayed_noise(2**17, delays, fill=fill)
    x[1:] *= 2 * np.exp(0.7j)
    peaks = peaks_of(device, x, 30_000)
    assert [p.lag_samples for p in peaks] == pytest.approx(delays[1:], abs=0.01)
    assert [p.phase_rad for p in peaks] == pytest.approx([0.7] * 5, abs=0.01)
    overlaps = 2**17 - abs(delays[1:])
    assert [p.magnitude for p in peaks] == pytest.approx(2 * overlaps, rel=0.03)


def test_peaks_at_the_end_of_the_range_and_of_nothing(device):
    x = delayed_noise(5000, [0, 10, 0, 0])
    x[2], x[3] = 0, np.nan
    edge, silent, spoiled = peaks_of(device, x, 10)
    assert edge.lag_samples == 10
    assert (silent.lag_samples, silent.magnitude) == (0, 0)
    assert np.isnan(spoiled.magnitude)


def test_a_band_that_is_backwards():
    with pytest.raises(ValueError, match="give its low end first"):
        Driver("cpu", Shape(2, 64, 5)).core.set_band(0.2, 0.1)
