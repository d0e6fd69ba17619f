"""What gpudsp listen takes for a transmission, and what it leaves alone."""

from pathlib import Path

import numpy as np
import pytest
from graphs.listening import NOISE_WIDTH_HZ, Band, assert_heard, rows_in

RATE = 400e3


def heard(command, band, flags="--spacing 25k"):
    command(f"{band.save()} {flags} -o out --force")
    return rows_in()


def test_each_transmission_has_its_time_level_and_audio(command, device):
    band = Band(RATE, 2.0)
    band.fm(-150e3, 30, 0, 0.5, 400).fm(-150e3, 40, 1.0, 1.3, 600)
    band.fm(50e3, 20, 0.31, 1.77, 800).fm(75e3, 50, 1.5, 2.0, 1000)
    rows = heard(command, band, f"--spacing 25k --mode nfm --device {device}")
    expected = [(-150e3, 0, 0.5), (-150e3, 1, 1.3), (50e3, 0.31, 1.77), (75e3, 1.5, 2)]
    assert_heard(rows, expected)
    assert (rows[0].start_s, rows[-1].end_s) == (0, 2)
    assert [row.snr_db for row in rows] == pytest.approx([30, 40, 20, 50], abs=1)
    for row, tone_hz in zip(rows, (400, 600, 800, 1000), strict=True):
        freq_hz, sinad_db = row.tone()
        assert freq_hz == pytest.approx(tone_hz, abs=4)
        assert sinad_db > 25
        deemphasis = 1 / np.hypot(1, 2 * np.pi * tone_hz * 75e-6)
        level = np.sqrt(2) * row.audio[400:-400].std()
        assert level == pytest.approx(0.9 * 2.5 / 5 * deemphasis, rel=0.03)


def test_the_result_is_the_same_however_the_input_comes(command):
    line = Band(RATE, 1.0).fm(50e3, 20, 0.2, 0.7).fm(-25e3, 9).save() + " --spacing 25k"
    command(f"{line} -o out")
    piped = Path("band.cf32").read_bytes()
    command(f"{line.replace('band.cf32', '- --format cf32')} -o piped", piped)
    assert len(rows_in()) == 2
    for whole, in_pieces in zip(rows_in(), rows_in("piped"), strict=True):
        assert whole.cells == in_pieces.cells
        assert abs(whole.audio - in_pieces.audio).max() < 1.5 / 32767


@pytest.mark.parametrize(
    "flags",
    ["12.5k", "10k --mode am", "3k --mode usb", "500 --mode cw", "200k --mode wfm"],
)
def test_noise_gives_no_rows(command, flags):
    assert not heard(command, Band(RATE, 3.0), f"--spacing {flags}")


FLOORS = {
    "slope": lambda f: 30 * f,
    "roll-off": lambda f: -np.clip(abs(f) - 0.38, 0, 1) * 400,
    "dome": lambda f: -60 * f**2,
    "step": lambda f: 15.0 * (f > 0.06),
}


@pytest.mark.parametrize("floor", FLOORS)
def test_an_uneven_floor(command, floor):
    band = Band(RATE, 1.0).fm(-125e3, 15, 0.2, 0.6).fm(100e3, 15).filter(FLOORS[floor])
    rows = heard(command, band)
    assert_heard(rows, [(-125e3, 0.2, 0.6), (100e3, 0, 1)])
    assert [row.snr_db for row in rows] == pytest.approx([15, 15], abs=2)


@pytest.mark.parametrize("rate_hz", [24e3, 48e3, RATE])
def test_a_carrier_that_never_stops_on_the_only_channel(command, rate_hz):
    rows = heard(command, Band(rate_hz, 1.0).carrier(3e3, 25), "--select 100.003M")
    assert_heard(rows, [(3e3, 0, 1)], doubt_s=1e-6)
    assert rows[0].snr_db == pytest.approx(25, abs=1)


def test_the_spike_is_no_signal_but_hides_none(command):
    band = Band(RATE, 2.0).carrier(0, 25).fm(0, 20, 0.5, 1.0).carrier(0, 35, 1.5, 1.8)
    rows = heard(command, band)
    assert_heard(rows, [(0, 0.5, 1.0), (0, 1.5, 1.8)], doubt_s=0.05)


@pytest.mark.parametrize("mode", ["nfm", "am"])
def test_a_station_at_the_very_centre_from_the_first_sample(command, mode):
    """It has a pause of bare carrier, and leaves the spike behind when it goes."""
    band = Band(RATE, 2.0).carrier(0, 15).carrier(0, 35, 0.4, 1.0)
    for times_s in ((0, 0.4), (1.0, 1.5)):
        getattr(band, mode[-2:])(0, 35, *times_s)
    assert_heard(heard(command, band, f"--select 100M --mode {mode}"), [(0, 0, 1.5)])


@pytest.mark.parametrize("spike_db", [-50, 15])
def test_a_bare_carrier_at_the_very_centre_is_logged_when_it_ends(command, spike_db):
    band = Band(RATE, 2.0).carrier(0, spike_db).carrier(0, 35, 0, 1.01)
    rows = heard(command, band.fm(0, 30, 1.48, 1.8))
    assert_heard(rows, [(0, 0, 1.01), (0, 1.48, 1.8)])
    assert rows[0].snr_db == pytest.approx(35, abs=1.5)
    assert [row.cells["flags"] for row in rows] == ["backdated", ""]


@pytest.mark.parametrize(("offset_hz", "level_db"), [(50, 35), (-150, 25), (500, 15)])
def test_a_bare_carrier_just_off_the_centre_is_no_spike(command, offset_hz, level_db):
    rows = heard(command, Band(RATE, 1.0).carrier(0, 5).carrier(offset_hz, level_db))
    assert_heard(rows, [(0, 0, 1)], doubt_s=1e-6)
    assert rows[0].cells["flags"] == ""


SPIKES = {
    "corrected": lambda t: np.exp(-t / 0.2),
    "settling": lambda t: 1 + 5 * np.exp(-t / 0.01 + 300j * t),
    "wandering": lambda t: np.exp(2j * np.sin(9 * t)),
}


@pytest.mark.parametrize("spike", SPIKES)
def test_a_spike_that_changes_is_still_no_signal(command, spike):
    band = Band(RATE, 1.5)
    assert not heard(command, band.add(0, 35, band.times(), SPIKES[spike](band.times())))


def test_a_recording_that_is_hardly_wider_than_its_channel(command):
    band = Band(25e3, 1.5).filter(FLOORS["roll-off"]).fm(0, 25, 0.5, 1.0)
    assert_heard(heard(command, band, "--select 100M"), [(0, 0.5, 1.0)])


def test_signals_that_overlap_are_measured_against_the_true_noise(command):
    band = Band(RATE, 1.0)
    for step in range(-11, 0):
        band.fm(12.5e3 * step, 30, 0.2, 0.8, 1000, 4000)
    rows = heard(command, band, "--spacing 12.5k --bandwidth 12.5k")
    assert [row.snr_db for row in rows] == pytest.approx([30] * 11, abs=2)


def test_digital_silence_gain_steps_and_clicks(command):
    band = Band(RATE, 4.0).carrier(0, 20).fm(75e3, 25, 0.8, 2.7)
    t = band.times()
    band.samples *= np.select(
        [t < 0.519, t < 1.317, t < 2.2, t < 3.038], [0, 1, 10, 0.3], 9
    )
    band.samples[(t > 3.7)] = 0
    band.samples[(t > 3.2) & (t < 3.201)] *= 30
    band.samples[round(3.5 * RATE)] = 1e4
    assert_heard(heard(command, band), [(75e3, 0.8, 2.7)])


def test_a_band_of_zeros_and_one_of_no_noise(command):
    band = Band(RATE, 1.0)
    band.samples[:] = 0
    assert not heard(command, band)
    (row,) = heard(command, band.fm(50e3, 50, 0.3, 0.8))
    assert_heard([row], [(50e3, 0.3, 0.8)])
    assert 60 < row.snr_db <= 150


def test_a_click_makes_no_hole_in_a_weak_signal(command):
    band = Band(RATE, 1.0).fm(50e3, 15)
    band.samples[210_000] = 30
    (row,) = heard(command, band)
    assert_heard([row], [(50e3, 0, 1)])
    assert row.audio.reshape(-1, 64).any(axis=1).all()


def test_a_sample_that_is_not_finite_costs_only_a_moment(command):
    band = Band(RATE, 1.5).fm(50e3, 30)
    band.samples[300_000] = np.nan
    (row,) = heard(command, band)
    assert_heard([row], [(50e3, 0, 1.5)])
    assert row._replace(audio=row.audio[-8000:]).tone()[1] > 25


def test_a_band_with_every_channel_in_use(command):
    band, rng = Band(RATE, 0.6), np.random.default_rng(1)
    offsets_hz = 12.5e3 * np.arange(-15, 16)
    for offset_hz in offsets_hz:
        band.fm(offset_hz, rng.uniform(15, 40), tone_hz=rng.uniform(600, 1200))
    rows = heard(command, band, "--spacing 12.5k")
    assert_heard(rows, [(offset_hz, 0, 0.6) for offset_hz in offsets_hz])


@pytest.mark.parametrize("flags", ["--spacing 12.5k", "--select 100.0625M,99.9125M"])
def test_a_strong_signal_does_not_log_its_neighbours(command, flags):
    """One is too wide, and has phase noise. The other has a weak signal beside it."""
    band = Band(RATE, 1.5)
    t = band.times(0.3, 1.2)
    drift = np.cumsum(np.random.default_rng(2).normal(0, 0.01, len(t)))
    band.add(50e3, 70, t, np.exp(1j * (drift + 2.5 * np.sin(2 * np.pi * 2e3 * t))))
    band.fm(-100e3, 65, 0.1, 1.4, 500).fm(-87.5e3, 35, 0.5, 1.0, 500)
    expected = [(-87.5e3, 0.5, 1.0), (-100e3, 0.1, 1.4), (50e3, 0.3, 1.2)]
    assert_heard(heard(command, band, flags), expected[: 1 if "select" in flags else 3])


def test_a_signal_off_the_grid_goes_to_the_nearest_channel(command):
    rows = heard(command, Band(RATE, 0.5).fm(55e3, 40), "--spacing 12.5k")
    assert_heard(rows, [(50e3, 0, 0.5)])


def test_a_pause_is_silent_and_a_long_one_ends_it(command):
    band = (
        Band(RATE, 2.0).fm(50e3, 30, 0.1, 0.5).fm(50e3, 30, 0.7, 1).fm(50e3, 30, 1.5, 1.8)
    )
    rows = heard(command, band)
    assert_heard(rows, [(50e3, 0.1, 1.0), (50e3, 1.5, 1.8)])
    assert not rows[0].audio[7000:9000].any()
    assert_heard(heard(command, band, "--spacing 25k --hang 0.6"), [(50e3, 0.1, 1.8)])


@pytest.mark.parametrize(
    ("level", "offsets_hz"),
    [
        ("6", [25e3, 50e3]),
        ("15dB", [50e3]),
        ("fixed", [50e3]),
        ("off", [25e3, 50e3, 75e3]),
    ],
)
def test_levels_set_by_hand(command, level, offsets_hz):
    band = Band(RATE, 0.5).fm(25e3, 8).fm(50e3, 20)
    noise_dbfs = 10 * np.log10(0.003**2 * NOISE_WIDTH_HZ / RATE)
    level = level.replace("fixed", f"{noise_dbfs + 15:.0f}dBFS")
    rows = heard(command, band, f"--select 100.025M,100.05M,100.075M --squelch {level}")
    assert_heard(rows, [(offset_hz, 0, 0.5) for offset_hz in offsets_hz], doubt_s=1e-6)


@pytest.mark.parametrize(
    ("flags", "tone_hz"),
    [("usb --spacing 3k", 1e3), ("lsb --spacing 3k", 2e3), ("cw --spacing 1k", 700)],
)
def test_modes_with_no_carrier(command, flags, tone_hz):
    band = Band(48e3, 2.5).carrier(7e3, 20, 0.5, 0.9).carrier(7e3, 20, 1.6, 2.0)
    (row,) = heard(command, band, f"--mode {flags}")
    offset_hz = {"usb": 6e3, "lsb": 9e3, "cw ": 7e3}[flags[:3]]
    assert_heard([row], [(offset_hz, 0.4, 2.1)], doubt_s=0.03)
    assert row.tone()[0] == pytest.approx(tone_hz, abs=3)


def test_broadcast_fm_and_real_samples(command):
    band = Band(2e6, 0.4).fm(600e3, 45, peak_hz=75e3)
    band.samples.real.tofile("real.f32")
    command("listen real.f32 --rate 2M --spacing 200k --mode wfm -o out")
    (row,) = rows_in()
    assert_heard([row], [(600e3, 0, 0.4)], center_hz=0)
    assert row.rate_hz == 48000
    assert row.tone()[0] == pytest.approx(1e3, abs=3)
    assert row.tone()[1] > 40


def with_images(band, image_db):
    """As a radio whose I and Q are unequal gives it, with a spike at the centre too."""
    band.samples += 10 ** (image_db / 20) * np.exp(1j) * band.samples.conj() + 0.01
    return band


@pytest.mark.parametrize("image_db", [-26, -45])
def test_a_radios_images_are_no_transmissions(command, image_db):
    band = Band(RATE, 1.5).fm(50e3, 65, 0.21, 0.9).carrier(-100.3e3, 55).am(150e3, 60, 1)
    rows = heard(command, with_images(band, image_db))
    assert_heard(rows, [(50e3, 0.21, 0.9), (-100e3, 0, 1.5), (150e3, 1, 1.5)])


def test_a_weak_station_in_the_place_of_an_image_is_heard(command):
    band = Band(RATE, 1.5)
    band.fm(50e3, 50).fm(-50e3, 15, tone_hz=600, peak_hz=1.5e3)  # by its shape
    band.carrier(100e3, 50, 0.5).carrier(-100e3, 15, 0.2)  # as it came first
    band.carrier(150e3, 50).carrier(-150e3, 15, 0.4, 1.1)  # as it came later
    expected = [(50e3, 0, 1.5), (-50e3, 0, 1.5), (100e3, 0.5, 1.5), (-100e3, 0.2, 1.5)]
    expected += [(150e3, 0, 1.5), (-150e3, 0.4, 1.1)]
    assert_heard(heard(command, with_images(band, -55)), expected)


def test_a_station_with_the_shape_and_times_of_the_one_opposite_is_heard(command, device):
    """The radio's images are 50 dB down, so only the one of 150 kHz shows."""
    band = Band(RATE, 1.0).fm(150e3, 62)
    band.fm(50e3, 45, 0.3).fm(-50e3, 12, 0.3).carrier(100e3, 45).carrier(-100.02e3, 15)
    rows = heard(command, with_images(band, -50), f"--spacing 25k --device {device}")
    expected = [(150e3, 0, 1), (50e3, 0.3, 1), (-50e3, 0.3, 1)]
    assert_heard(rows, [*expected, (100e3, 0, 1), (-100e3, 0, 1)])


def test_an_image_does_not_lengthen_a_station_in_its_place(command):
    band = Band(RATE, 1.5).fm(50e3, 55).fm(-50e3, 30, 0.4, 0.9, tone_hz=600)
    rows = heard(command, with_images(band, -40))
    assert_heard(rows, [(50e3, 0, 1.5), (-50e3, 0.4, 0.9)], doubt_s=0.1)
