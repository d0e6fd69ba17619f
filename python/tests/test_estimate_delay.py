"""estimate_delay: its accuracy, and when it says that it has no lock."""

import itertools

import numpy as np
import pytest
from gnuradio.gpudsp.signal import estimate_delay, fx_correlate
from operations.delays import degrees_but_for_nyquist, delayed_noise

FILLS = [1.0, 0.8, 0.5]


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("delay", [7.25, -0.5, -1001, 20000.3])
def test_finds_delay_phase_and_gain(real_device, fill, delay):
    x = delayed_noise(2**17, [0, delay], fill=fill)
    x[1] *= 0.3 * np.exp(-2j)
    found = estimate_delay(*x, device=real_device)
    assert found.locked
    assert found.delay == pytest.approx(delay, abs=0.01)
    assert (found.phase, found.gain, found.coherence) == pytest.approx(
        (-2, 0.3, 1), abs=0.005
    )
    undone = {"offset_samples": [0, found.delay], "phase_rad": [0, found.phase]}
    cross = fx_correlate(x, 256, **undone, device=real_device)[1]
    filled = np.delete(abs(np.fft.fftfreq(256)) <= fill / 2, 128)
    assert abs(degrees_but_for_nyquist(cross)[filled]).max() < 1


def cramer_rao(n, fill, noise_power):
    """Each of the n fill bins tells 2 w^2 g^2 / (1 - g^2), where g is its coherence."""
    g = 1 / (1 + fill * noise_power)
    return (n * fill * 2 * (2 * np.pi * fill) ** 2 / 12 * g**2 / (1 - g**2)) ** -0.5


@pytest.mark.parametrize("fill", FILLS)
def test_at_0_db_it_is_within_twice_the_cramer_rao_bound(real_device, fill):
    n, delays = 8192, np.random.default_rng(0).uniform(-50, 50, 200)
    found = [
        estimate_delay(
            *delayed_noise(n, [0, d], fill=fill, noise_power=1, seed=seed),
            device=real_device,
        )
        for seed, d in enumerate(delays)
    ]
    rms = np.sqrt(np.mean((np.array([f.delay for f in found]) - delays) ** 2))
    assert all(f.locked for f in found)
    assert rms < 2 * cramer_rao(n, fill, 1)
    assert np.mean([f.delay_error for f in found]) == pytest.approx(rms, rel=0.2)


@pytest.mark.parametrize("noise_power", [1, 50])
def test_a_narrow_signal_is_not_pulled_by_the_noise_around_it(real_device, noise_power):
    n, fill = 2**17, 0.02
    off_centre = np.exp(1j * np.arange(n))
    found = [
        estimate_delay(
            *delayed_noise(n, [0, 500.3], fill=fill, noise_power=noise_power, seed=seed)
            * off_centre,
            device=real_device,
        )
        for seed in range(12)
    ]
    errors = np.array([f.delay for f in found]) - 500.3
    assert all(f.locked for f in found)
    assert np.sqrt(np.mean(errors**2)) < 2 * cramer_rao(n, fill, noise_power)
    assert (abs(errors) < 5 * np.array([f.delay_error for f in found])).all()


def unrelated(n, seed, fill=1.0):
    return np.array(
        [delayed_noise(n, [0], fill=fill, seed=2 * seed + i)[0] for i in range(2)]
    )


@pytest.mark.parametrize("fill", [*FILLS, 0.05])
@pytest.mark.parametrize(
    "shared",
    [0, 10 + 20j, 300 * np.exp(0.777j * np.arange(16384))],
    ids=["nothing", "dc", "tone"],
)
def test_unrelated_noise_gives_no_lock(real_device, fill, shared):
    for seed in range(5):
        assert not estimate_delay(
            *unrelated(16384, seed, fill) + shared, device=real_device
        ).locked


def test_false_alarms_are_no_commoner_than_asked_for():
    found = [
        estimate_delay(*unrelated(4096, seed), max_lag=20, false_alarm=0.2, device="cpu")
        for seed in range(400)
    ]
    assert 0 < sum(f.locked for f in found) <= 0.2 * 400


def test_dc_and_a_strong_tone_do_not_move_it(real_device):
    x = delayed_noise(2**16, [0, -300.4], noise_power=1)
    x += np.array([[5], [4j]]) + 30 * np.exp(2.5j * np.arange(2**16))
    found = estimate_delay(*x, device=real_device)
    assert (found.locked, found.delay) == (True, pytest.approx(-300.4, abs=0.02))


def test_weak_band_edges_count_less(real_device):
    """As behind a receiver's filter, the outer fifth is 20 dB down and out of phase."""
    bins, f = np.fft.fft(delayed_noise(2**16, [0, 3.3])), np.fft.fftfreq(2**16)
    bins[:, abs(f) > 0.4] *= 0.1
    bins[1, abs(f) > 0.4] *= np.exp(0.5j * np.sign(f[abs(f) > 0.4]))
    assert estimate_delay(*np.fft.ifft(bins), device=real_device).delay == pytest.approx(
        3.3, abs=0.01
    )


def test_real_signals_and_unequal_lengths(real_device):
    x = (
        delayed_noise(50_000, [0, 12.6], fill=0.3)
        * np.exp(0.5j * np.pi * np.arange(50_000))
    ).real
    found = estimate_delay(x[0], x[1, :40_000], device=real_device)
    assert (found.locked, found.delay) == (True, pytest.approx(12.6, abs=0.01))
    assert found.gain == pytest.approx(1, abs=0.01)
    # The carrier was not delayed, which is a phase.
    assert np.exp(1j * found.phase) == pytest.approx(
        np.exp(0.5j * np.pi * 12.6), abs=0.02
    )


@pytest.mark.parametrize("bad", [0, np.nan])
def test_nothing_gives_no_lock(real_device, bad):
    found = estimate_delay(
        delayed_noise(5000, [0])[0], np.full(5000, bad), device=real_device
    )
    assert (found.locked, found.coherence, found.quality) == (False, 0, 0)


def test_a_delay_beyond_max_lag_gives_no_lock(real_device):
    x = delayed_noise(2**15, [0, 500.5])
    assert not estimate_delay(*x, max_lag=100, device=real_device).locked


def test_the_tart_recording(real_device, recordings):
    packed = np.fromfile(recordings / "tart_5ant_1bit.bin", np.uint8).reshape(5, -1)
    x = np.unpackbits(packed, 1)[:, :65535] * 2.0 - 1

    def estimate(pair, part=np.s_[:]):
        return estimate_delay(*x[list(pair), part], max_lag=1000, device=real_device)

    assert estimate((2, 3)).locked
    assert abs(estimate((2, 3)).delay) < 1.5
    for pair in itertools.combinations(range(5), 2):
        if (whole := estimate(pair)).locked:
            halves = [
                estimate(pair, part).delay for part in (slice(32768), slice(32768, None))
            ]
            assert halves == pytest.approx([whole.delay] * 2, abs=2), pair


@pytest.mark.parametrize(
    ("length", "options", "message"),
    [
        (1000, {}, "reference has 1000 samples; use 1024"),
        (2000, {"max_lag": -1}, "max_lag is -1"),
        (2000, {"false_alarm": 1}, "false_alarm is 1"),
    ],
)
def test_bad_arguments(length, options, message):
    with pytest.raises(ValueError, match=message):
        estimate_delay(np.ones(length), np.ones(length), **options)
