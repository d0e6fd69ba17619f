"""A calibration is made when asked for, and after that is kept, mended or flagged."""

import json

import numpy as np
import pytest
from gnuradio import gpudsp
from graphs import Feed, play_out, play_to, running, time_tag, tone
from graphs.correlating import Rig, coherence
from operations.delays import delayed_noise

N, CABLE, TURN = 2**17, 7.3, 0.4
BAND = {"samp_rate": 1e6, "center_freq": 1e8}


def correlator(device, averages=64, **options):
    options = {"calibrate": True, "calibration_samples": 2**14, **BAND, **options}
    return gpudsp.xcorr(2, 64, averages, max_skew_samples=2**17, device=device, **options)


def received(delay=0.0, phase_rad=0.0, power=1.0, noise_power=0.0, seed=0, count=N):
    """Of a signal with that power, through a longer cable on the second input."""
    x = delayed_noise(count, [0, CABLE + delay], seed=seed) * np.sqrt(power)
    x[1] *= np.exp(1j * (TURN + phase_rad))
    own = [delayed_noise(count, [0], seed=100 + 2 * seed + i)[0] for i in range(2)]
    return (x + np.sqrt(noise_power) * np.array(own)).astype(np.complex64)


def correlated(block, x, tags=None):
    return Rig(block, list(x), tags, "calibration").run()


def statuses(rig):
    return [message["status"] for message in rig.messages()]


def assert_is_the_cables(block, slip=0):
    found = block.corrections()
    assert found["offset_samples"][1] == pytest.approx(CABLE + slip, abs=0.02)
    assert found["phase_rad"][1] == pytest.approx(TURN, abs=0.02)


def delay_and_phase(items):
    """Of the second input, from [item, 3, bin] in FFT order."""
    cross = np.fft.fftshift(items[:, 1].sum(0))[1:]
    delay = np.angle(np.vdot(cross[:-1], cross[1:])) * 64 / (2 * np.pi)
    return delay, -np.angle(cross @ np.exp(-2j * np.pi * np.arange(-31, 32) / 64 * delay))


@pytest.mark.parametrize(
    "sky",
    [
        {"delay": 3, "phase_rad": 1, "noise_power": 1},
        {"delay": -2.4, "phase_rad": -2, "power": 9},
        {"delay": 5, "phase_rad": 1.5, "power": 9},
        {"delay": 0, "phase_rad": 1, "noise_power": 3},
    ],
    ids=["weaker", "as strong", "as strong and whole samples on", "only turned"],
)
def test_the_sky_is_measured_and_not_calibrated_away(device, sky):
    x = np.hstack([received(power=9), received(**sky, seed=1)])
    rig = correlated(correlator(device), x)
    assert statuses(rig) == ["locked"]
    assert_is_the_cables(rig.block)
    assert not rig.tags("flagged")
    wanted = (sky["delay"], sky["phase_rad"])
    assert delay_and_phase(rig.items(3)[-20:]) == pytest.approx(wanted, abs=0.1)


def test_a_sky_too_weak_to_see_is_not_flagged(device):
    x = np.hstack([received(power=9), received(power=1e-4, noise_power=1, seed=1)])
    rig = correlated(correlator(device), x)
    assert (statuses(rig), rig.block.locked(), rig.tags("flagged")) == (
        ["locked"],
        True,
        {},
    )


def test_samples_lost_on_the_sky_move_only_the_offset(device):
    sky = received(3, 1, noise_power=1, seed=1, count=2 * N)
    first, second = np.hstack([received(power=9), sky])
    rig = correlated(
        correlator(device), [first, np.delete(second, range(2 * N, 2 * N + 900))]
    )
    assert statuses(rig) == ["locked", "lock lost", "locked"]
    assert_is_the_cables(rig.block, slip=-900)
    assert delay_and_phase(rig.items(3)[-10:]) == pytest.approx((3, 1), abs=0.1)


def wrong_and_unflagged(rig, level):
    counts = np.array(list(rig.tags("averages").values()))
    noise = 5 * np.sqrt((1 - level**2) / (64 * counts))
    are_wrong = abs(coherence(rig.items(3)) - level) > 0.06 * level + noise
    return sorted(set(np.flatnonzero(are_wrong)) - rig.tags("flagged").keys())


@pytest.mark.parametrize(
    ("at", "lost", "averages", "noise_power", "options"),
    [
        (100_000, 5000, 64, 0, {}),
        (100_000, 1, 64, 0, {}),
        (100_000, -300, 1, 0, {}),
        (100_000, 40, 16, 3, {}),
        (100_000, 700, 64, 0, {"normalize": True}),
        (100_000, 700, 64, 0, {"shift": True}),
        (6000, 700, 16, 0, {}),
        (50_000, 700, 1024, 0, {}),
        (2 * N - 3000, 700, 16, 0, {}),
    ],
)
def test_a_drop_with_no_tag_spoils_no_unflagged_integration(
    device, at, lost, averages, noise_power, options
):
    x = list(received(noise_power=noise_power, count=2 * N))
    x[lost > 0] = np.delete(x[lost > 0], range(at, at + abs(lost)))
    rig = correlated(correlator(device, averages, **options), x)
    if not options.get("shift"):
        assert not wrong_and_unflagged(rig, 1 / (1 + noise_power))
    flagged = sum(rig.tags("averages")[item] for item in rig.tags("flagged"))
    assert 0 < 64 * flagged < 2**16 + 2**14 + 64 * averages
    if at < N:
        found = rig.messages()[-1]
        error = 5 * found["delay_error_samples"][1]
        assert found["offset_samples"][1] == pytest.approx(CABLE - lost, abs=error + 1e-3)


def dropped(x, *drops):
    """Each is an input, a place in what the earlier ones have left, and a count."""
    x = list(x)
    for row, at, count in drops:
        x[row] = np.delete(x[row], range(at, at + count))
    return x


@pytest.mark.parametrize("lost", [1, 94])
@pytest.mark.parametrize("apart", [3000, 37_000, 42_000, 60_000])
@pytest.mark.parametrize("second", [0, 1], ids=["one on each input", "both on one"])
def test_a_drop_soon_after_another_is_mended_too(lost, apart, second):
    x = received(noise_power=0.1, count=3 * N)
    x = dropped(x, (1, 100_000, lost), (second, 100_000 + apart, lost))
    rig = correlated(correlator("cpu"), x)
    assert_is_the_cables(rig.block, slip=-2 * lost * second)
    assert not wrong_and_unflagged(rig, 1 / 1.1)
    assert rig.block.locked()


@pytest.mark.parametrize("is_told", [False, True])
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(("turn_rad", "rise"), [(2, 1), (0, 1.6)])
def test_so_is_one_on_a_source_that_drifts(device, turn_rad, rise, normalize, is_told):
    x = received(count=4 * N) * np.linspace(1, rise, 4 * N)
    x[1] *= np.exp(1j * np.linspace(0, turn_rad, 4 * N))
    x += received(power=0, noise_power=0.25, count=4 * N)
    x = dropped(x.astype(np.complex64), (1, 3 * N, 20))
    tags = {1: [(3 * N, "flagged", "gap")] * is_told}
    rig = correlated(correlator(device, normalize=normalize), x, tags)
    offset = rig.block.corrections()["offset_samples"][1]
    assert offset == pytest.approx(CABLE - 20, abs=0.02)
    good = np.delete(coherence(rig.items(3)), list(rig.tags("flagged")))
    assert len(good) > 100
    assert abs(good).min() > 0.7


@pytest.mark.parametrize(("sky_power", "at"), [(0, 3 * N // 2), (0.2, N + 5000)])
def test_the_noise_source_mends_a_drop_that_the_sky_could_not(device, sky_power, at):
    on, sky = received(power=9, noise_power=1), received(3, 1, sky_power, 1, seed=1)
    x = dropped(np.hstack([on, sky, on[:, : N // 2], sky]), (1, at, 94))
    rig = correlated(correlator(device), x)
    assert_is_the_cables(rig.block, slip=-94)
    assert rig.block.locked()


def test_a_source_that_sets_is_no_loss_of_lock():
    fading = received(3, 1, seed=1, count=8 * N) * np.linspace(0.5, 0, 8 * N)
    sky = fading + received(power=0, noise_power=1, seed=2, count=8 * N)
    x = np.hstack([received(power=9), sky]).astype(np.complex64)
    assert statuses(correlated(correlator("cpu"), x)) == ["locked"]


def test_a_drop_beyond_max_lag_leaves_all_flagged(device):
    first, second = received(count=2 * N)
    rig = correlated(correlator(device), [first, np.delete(second, range(N, N + 20_000))])
    assert (statuses(rig), rig.block.locked()) == (["locked", "lock lost"], False)
    assert list(rig.tags("flagged")) == list(range(32, len(rig.items(3))))


def test_a_clock_that_runs_twice_as_fast_is_not_followed(device):
    first, second = received(count=2 * N)
    start = time_tag(0, 0, 0.0)
    tags = {0: [start], 1: [start, time_tag(N, 0, 2 * (N + 5000) / 1e6)]}
    rig = correlated(
        correlator(device), [first, np.delete(second, range(N, N + 5000))], tags
    )
    assert_is_the_cables(rig.block, slip=-5000)
    assert not wrong_and_unflagged(rig, 1)
    assert len(rig.tags("flagged")) <= 2


@pytest.mark.parametrize("offset_hz", [500, 80, 20])
def test_radios_on_separate_clocks_do_not_lock(device, offset_hz, log):
    x = received()
    x[1] *= tone(offset_hz / 1e6, N)
    rig = correlated(correlator(device), x)
    assert statuses(rig) == ["no lock"]
    assert len(rig.tags("flagged")) == len(rig.items(3))
    assert offset_hz > 20 or "the radios must share a clock" in str(log)


def retuned(device, before, after):
    """The receivers' phase is 1 radian more after the retune."""
    tags = [(0, "rx_freq", 1e8), (before.shape[1], "rx_freq", 2e8)]
    after[1] *= np.exp(1j)
    rig = correlated(correlator(device), np.hstack([before, after]), {0: tags, 1: tags})
    return rig, [item for item, hz in rig.tags("rx_freq").items() if hz == 2e8]


def test_a_noise_source_that_stays_on_calibrates_a_retune(device):
    rig, _ = retuned(device, received(), received(seed=1))
    assert statuses(rig) == ["locked", "locked"]
    assert not wrong_and_unflagged(rig, 1)
    assert not rig.tags("flagged")


@pytest.mark.parametrize("goes_off_first", [False, True])
def test_the_sky_does_not_calibrate_a_retune(device, goes_off_first):
    sky = received(3, 1, noise_power=1, seed=1)
    before = np.hstack([received(power=9), *[sky] * goes_off_first])
    rig, later = retuned(device, before, sky.copy())
    assert_is_the_cables(rig.block)
    assert list(rig.tags("flagged")) == later
    assert statuses(rig)[1:] == ["lock lost" if goes_off_first else "no lock"]


def test_nor_does_one_that_is_as_coherent_as_the_noise_source():
    sky = received(0.2, 1, 0.25, 0.25, seed=1)
    rig, later = retuned("cpu", np.hstack([received(noise_power=1), sky]), sky.copy())
    assert list(rig.tags("flagged")) == later


def test_a_request_that_finds_nothing_leaves_the_calibration(device):
    quiet, sky = received(power=0, noise_power=0.1, seed=1), received(3, 1, seed=2)
    feeds = [Feed(row) for row in np.hstack([received(power=9), quiet, sky])]
    rig = Rig(correlator(device), feeds, port="calibration")
    with running(rig.graph):
        play_to(N + N // 2, rig.block, *feeds)
        rig.block.calibrate()
        play_out(rig.graph, *feeds)
    assert statuses(rig) == ["locked", "no lock"]
    assert_is_the_cables(rig.block)
    assert not rig.tags("flagged")


@pytest.fixture
def saved(tmp_path):
    correlated(block := correlator("cpu"), received())
    block.save_calibration(tmp_path / "c.json")
    return tmp_path / "c.json"


def with_loaded(path, x, **options):
    block = correlator("cpu", calibrate=False, **options)
    block.load_calibration(path)
    return correlated(block, x)


@pytest.mark.parametrize("band", [{}, {"center_freq": 2e8}, {"samp_rate": 2e6}], ids=str)
def test_a_saved_calibration_holds_only_for_its_tuning(saved, band):
    rig = with_loaded(saved, received(2, 1, noise_power=1), **band)
    assert len(rig.tags("flagged")) == (len(rig.items(3)) if band else 0)
    assert_is_the_cables(rig.block)


def test_a_saved_offset_that_the_radios_no_longer_have_is_flagged(saved):
    rig = with_loaded(saved, received(4000))
    assert statuses(rig) == ["lock lost"]
    assert len(rig.tags("flagged")) == len(rig.items(3))


@pytest.mark.parametrize(("power", "is_flagged"), [(0, True), (1, False)])
def test_how_radios_once_started_holds_only_if_a_signal_shows_it(
    tmp_path, power, is_flagged
):
    correlated(block := correlator("cpu"), received(4000))
    block.save_calibration(tmp_path / "c.json")
    rig = with_loaded(tmp_path / "c.json", received(4003, 1, power, noise_power=1))
    assert len(rig.tags("flagged")) == is_flagged * len(rig.items(3))


def test_a_file_of_the_first_format_opens(tmp_path):
    first = {"offset_samples": [0, CABLE], "phase_rad": [0, TURN], "gain": [1, 1]}
    (tmp_path / "c.json").write_text(
        json.dumps({"format": "gpudsp calibration 1", **first})
    )
    rig = with_loaded(tmp_path / "c.json", received())
    assert not rig.tags("flagged")
    assert not wrong_and_unflagged(rig, 1)


def test_saving_harms_no_other_file(saved):
    other = saved.with_name("c.json.part")
    other.write_text("precious")
    correlator("cpu").save_calibration(saved)
    assert other.read_text() == "precious"
    assert sorted(path.name for path in saved.parent.iterdir()) == ["c.json", other.name]
