"""Windows, and the channelizer's default filter."""

import numpy as np
import pytest
from gpudsp import _core
from scipy import signal


def designed(numchans, atten=0, **others):
    request = _core.Request("channelizer", numchans=numchans, atten=atten, **others)
    return _core.Stream(_core.Queue("cpu"), request).taps().astype(float)


def check_response(numchans, atten, passband=0.4):
    taps = designed(numchans, atten, decimation=1, passband=passband)
    gain = abs(np.fft.rfft(taps, 16 * len(taps)))
    spacings = np.fft.rfftfreq(16 * len(taps)) * numchans
    assert taps.sum() == pytest.approx(1, abs=1e-6)
    assert np.array_equal(taps, taps[::-1])
    assert 20 * np.log10(gain[spacings >= passband + 0.2].max()) <= -atten
    assert abs(20 * np.log10(gain[spacings <= passband])).max() < 0.1


@pytest.mark.parametrize("numchans", [2, 3, 8, 104, 112, 128, 256, 4096])
def test_the_default_filter_meets_its_specification(numchans):
    assert len(designed(numchans)) == 32 * numchans
    check_response(numchans, 100)


@pytest.mark.parametrize("numchans", [2, 5, 64])
def test_every_attenuation_is_met(numchans):
    for atten in range(40, 141, 2):
        check_response(numchans, atten)


@pytest.mark.parametrize("passband", [0.01, 0.25, 0.5, 0.9, 1.9])
def test_another_pass_band_moves_both_edges_and_keeps_the_length(passband):
    for numchans, atten in [(5, 40), (8, 100), (64, 130)]:
        check_response(numchans, atten, passband)
    assert len(designed(8, decimation=2, passband=passband)) == 32 * 8


def test_a_pass_band_of_0_is_the_usual_one():
    assert np.array_equal(designed(8), designed(8, passband=0.4))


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
