"""gpudsp correlate."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from gnuradio.gpudsp import sky_source
from graphs.command import save, save_sigmf
from operations.delays import delayed_noise
from operations.samples import noise

SAMPLES, LAG, TURN_DEG = 1 << 20, 1234, 40
EFFEX = "--bandwidth 2.4e6 --frequency 1420.4e6 --resolution 64 --num_samp 65536"


@pytest.fixture
def pair(command):
    """Half of each one's power is common, and the second is late and turned."""
    sky = noise(SAMPLES + LAG)
    a = sky[LAG:] + noise(SAMPLES, 1)
    b = sky[:SAMPLES] * np.exp(1j * np.radians(TURN_DEG)) + noise(SAMPLES, 2)
    save("a.cf32", a / 8)
    save("b.cf32", b / 8)
    return "a.cf32 b.cf32"


def effex_file(name):
    heading, *lines = Path(name).read_text().splitlines()
    fields = dict(field.split(":") for field in heading.split(","))
    return fields, np.loadtxt(lines, complex, delimiter=",", ndmin=2)


def coherence(done):
    found = re.search(rb"coherence (\S+) at (\S+) degrees", done.stdout)
    return float(found[1]), float(found[2])


def test_it_lines_two_recordings_up(command, pair, real_device):
    done = command(
        f"correlate {pair} {EFFEX} --calibrate -o out.csv --device {real_device}"
    )
    found = re.search(rb"Input 1 is (\S+) samples late, turned by (\S+) ", done.stdout)
    assert float(found[1]) == pytest.approx(LAG, abs=0.02)
    assert abs(float(found[2])) == pytest.approx(TURN_DEG, abs=1)
    assert coherence(done) == (pytest.approx(0.5, abs=0.01), pytest.approx(0, abs=1))
    fields, (freqs_hz, *rows) = effex_file("out.csv")
    assert fields["mode"] == "SPECTRUM"
    assert [
        float(fields[k]) for k in ("bandwidth", "frequency", "num_samp", "resolution")
    ] == [2.4e6, 1420.4e6, 65536, 64]
    np.testing.assert_allclose(freqs_hz, 1420.4e6 + np.arange(-32, 32) * 2.4e6 / 64)
    assert len(rows) == 16
    assert re.search(
        r"# removed: .*offset_samples 0, 123[34]", Path("out.csv").read_text()
    )
    assert abs(np.angle(np.mean(rows, 0), deg=True)).max() < 5


def test_unasked_it_removes_nothing_and_says_what_it_made_up(command, judge):
    for name, x in zip("ab", delayed_noise(2**16, [0, 5.37]) * [[1], [1j]], strict=True):
        save(f"{name}.cf32", x)
    done = command(f"correlate a.cf32 b.cf32 {EFFEX} -o out.uvh5")
    assert (
        "placeholders, as its history says, for: site, antenna positions, date"
        in done.stderr
    )
    read = judge.read("out.uvh5")
    cross = read.data[0, read.pairs.index([0, 1]), 1:, 0]
    wanted = 1j * np.exp(-2j * np.pi * 5.37 * np.arange(-31, 32) / 64)
    assert abs(np.angle(cross / wanted)).max() < 0.05


def test_a_gap_of_unknown_length_reaches_the_file_and_the_summary(command, judge):
    x = noise(8 * 65536)
    save_sigmf("a", x.tobytes(), "cf32_le", [{}])
    cut = np.delete(x, range(200_000, 200_500))
    gap = {"sample_start": 200_000}
    save_sigmf(
        "b", cut.tobytes(), "cf32_le", [{}, gap], [gap | {"label": "samples missing"}]
    )
    done = command(f"correlate a b {EFFEX} -o out.uvh5")
    assert coherence(done)[0] == 1
    assert b"Integrations: 9, of which 6 flagged" in done.stdout
    assert (
        judge.read("out.uvh5").flags.all((1, 2, 3)).tolist() == [False] * 3 + [True] * 6
    )


def test_it_tracks_through_captures_that_are_days_apart(command):
    site = {"latitude_deg": 50.5, "longitude_deg": 6.9, "ra_deg": 83.6, "dec_deg": 22}
    site |= {"antennas_enu_m": [(0, 0, 0), (25, 0, 0)], "noise_power": 0}
    dates = ["2024-03-01T12:00:00Z", "2024-03-04T18:00:00Z"]
    parts = [
        sky_source(**site, samp_rate=1e6, center_freq=1.4e9, start_time=date).samples(
            9000
        )
        for date in dates
    ]
    captures = [
        {"sample_start": 9000 * n, "frequency": 1.4e9, "datetime": date}
        for n, date in enumerate(dates)
    ]
    save_sigmf("in", np.hstack(parts).T.tobytes(), "cf32_le", captures, num_channels=2)
    place = "--site 50.5,6.9 --antenna 0,0,0 --antenna 25,0,0 --track 83.6,22"
    done = command(f"correlate in -R 50 -N 2000 {place}")
    assert coherence(done) == (pytest.approx(1, abs=0.01), pytest.approx(0, abs=0.5))
    assert b"Integrations: 10, of which 1 flagged" in done.stdout


def test_corrections_are_saved_and_used_again(command, pair):
    command(f"correlate {pair} {EFFEX} --save-calibration c.json")
    first, second = json.loads(Path("c.json").read_text())["offset_samples"]
    assert second - first == pytest.approx(LAG, abs=0.02)
    again = command(f"correlate {pair} {EFFEX} --calibration c.json")
    assert coherence(again) == (pytest.approx(0.5, abs=0.01), pytest.approx(0, abs=1))
    assert coherence(command(f"correlate {pair} {EFFEX} --no-calibrate"))[0] < 0.01


def test_a_recording_shorter_than_a_calibration(command, pair):
    done = command(f"correlate {pair} {EFFEX} --calibrate --time 4ms")
    assert coherence(done)[0] == pytest.approx(0.5, abs=0.03)


def test_inputs_with_nothing_in_common_are_told(command):
    save("in.cf32", noise(2 * 300_000))
    done = command(f"correlate in.cf32 --streams 2 {EFFEX} --calibrate")
    told, flagged = done.stderr.splitlines()
    assert "every integration is flagged" in flagged
    assert b"Integrations: 5, of which 5 flagged" in done.stdout
    assert "input 1: no lock; it needs a signal in common with input 0" in told
    assert told.endswith("--max-lag")
    Path("c.json").write_text("precious")
    done = command(
        f"correlate in.cf32 --streams 2 {EFFEX} --save-calibration c.json -f", status=1
    )
    assert "there was no lock, so c.json is not written" in done.stderr
    assert Path("c.json").read_text() == "precious"


def test_dates_far_apart_are_told(command):
    for name, second in ("a", 0), ("b", 1):
        start = {"datetime": f"2024-03-01T12:00:0{second}Z"}
        save_sigmf(name, noise(1_200_000).tobytes(), "cf32_le", [start])
    assert (
        "b.sigmf-data is dated 1 s after a.sigmf-data" in command("correlate a b").stderr
    )
    assert coherence(command("correlate a b --start-time 2024-03-01"))[0] == 1


def test_the_three_modes_of_effex_agree(command, pair):
    for mode in ("spectrum", "CONTINUUM", "test"):
        command(f"correlate {pair} {EFFEX} --mode {mode} --time 0.2 -o {mode}.csv")
    freqs_hz, *spectra = effex_file("spectrum.csv")[1]
    fields, continuum = effex_file("CONTINUUM.csv")
    assert (fields["mode"], fields["resolution"]) == ("CONTINUUM", "64")
    np.testing.assert_allclose(continuum[:, 0], np.mean(spectra, 1) / 2.4e6, 1e-5)
    fields, swept = effex_file("test.csv")
    assert fields["mode"] == "TEST"
    # From 800 periods of the carrier low, by half a period before each integration.
    delays_s = (-800 + np.arange(1, len(spectra) + 1) / 2) / 1420.4e6
    turned = spectra * np.exp(-2j * np.pi * np.outer(delays_s, freqs_hz))
    np.testing.assert_allclose(swept[:, 0], turned.mean(1) / 2.4e6, 1e-5)


def test_pyuvdata_reads_the_visibilities(command, judge):
    turns = np.exp(1j * np.radians([0, 30, 75]))
    stored = (noise(40_000)[:, None] * turns).astype(np.complex64)
    start = {"frequency": 1420.4e6, "datetime": "2024-03-01T12:00:00Z"}
    save_sigmf("in", stored.tobytes(), "cf32_le", [start], num_channels=3)
    site = "--site -45.86,170.51,30 --antenna 0,0,0 --antenna -3,4,0 --antenna 10,0,0"
    command(f"correlate in -R 50 --interval 10ms --no-calibrate {site} -o out.uvh5")
    read = judge.read("out.uvh5")
    np.testing.assert_allclose(read.freqs_hz, 1420.4e6 + np.arange(-25, 25) * 20e3)
    np.testing.assert_allclose(read.enu_m, [[0, 0, 0], [-3, 4, 0], [10, 0, 0]], atol=1e-6)
    np.testing.assert_allclose(np.diff(read.times_s[:3]), 0.01, atol=1e-4)
    assert read.times_s[0] - 1709294400 == pytest.approx(0.005, abs=2e-4)
    for (i, j), data in zip(read.pairs, read.data.swapaxes(0, 1), strict=True):
        np.testing.assert_allclose(data / abs(data), turns[j] / turns[i], atol=1e-5)

    command(f"correlate in -R 50 --no-calibrate {site} --track 83.6,22 -o crab.uvh5")
    assert judge.read("crab.uvh5").centre == "sidereal"
