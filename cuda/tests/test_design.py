"""Windows, and the channelizer's default filter."""

import numpy as np
import pytest
from gpudsp import _core
from scipy import signal


def designed(numchans, atten=0):
    request = _core.Request("channelizer", numchans=numchans, atten=atten)
    return _core.Stream(_core.Queue("cpu"), request).taps().astype(float)


def check_response(numchans, atten):
    taps = designed(numchans, atten)
    gain = abs(np.fft.rfft(taps, 16 * len(taps)))
    spacings = np.fft.rfftfreq(16 * len(taps)) * numchans
    assert taps.sum() == pytest.approx(1, abs=1e-6)
    assert np.array_equal(taps, taps[::-1])
    assert 20 * np.log10(gain[spacings >= 0.6].max()) <= -atten
    assert abs(20 * np.log10(gain[spacings <= 0.4])).max() < 0.1


@pytest.mark.parametrize("numchans", [2, 3, 8, 104, 112, 128, 256, 4096])
def test_the_default_filter_meets_its_specification(numchans):
    assert len(designed(numchans)) == 32 * numchans
    check_response(numchans, 100)


@pytest.mark.parametrize("numchans", [2, 5, 64])
def test_every_attenuation_is_met(numchans):
    for atten in range(40, 141, 2):
        check_response(numchans, atten)


def test_one_channel_has_no_stop_band():
    assert list(designed(1)) == [1]


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("length", [1, 2, 64, 101])
def test_windows_are_scipys(length, periodic):
    for name in (
        "boxcar",
        "hann",
        "hamming",
        "blackman",
        "blackmanharris",
        "nuttall",
        "flattop",
    ):
        wanted = signal.get_window(name, length, periodic)
        np.testing.assert_allclose(
            _core.window(name, length, periodic), wanted, atol=1e-12
        )
    wanted = signal.get_window(("kaiser", 8.6), length, periodic)
    np.testing.assert_allclose(
        _core.window("kaiser", length, periodic, 8.6), wanted, atol=1e-12
    )


def test_a_bad_window_names_its_cause():
    with pytest.raises(ValueError, match="window is 'han'; use boxcar, hann"):
        _core.window("han", 8, True)
    with pytest.raises(ValueError, match="beta is -1"):
        _core.window("kaiser", 8, True, -1)
