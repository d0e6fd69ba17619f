"""gpudsp psd, against SciPy."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from graphs.command import figure_in, save, save_sigmf, table, told_at_exit, tone, welch
from operations.samples import noise, random_samples

CSV_DB = 1e-4  # its last digit


@pytest.mark.parametrize(
    ("stored", "flags", "settings"),
    [
        ("ci16", "", {"bins": 4096}),
        ("cu8", "-n 1000 --overlap 75%", {"bins": 1000, "noverlap": 750}),
        ("cf32", "-n 255 --window kaiser:8", {"bins": 255, "window": ("kaiser", 8)}),
        ("i16", "-n 512 --scaling spectrum", {"bins": 512, "scaling": "spectrum"}),
    ],
)
def test_the_mean_of_a_file_is_scipys(command, real_device, stored, flags, settings):
    raw, values = random_samples(np.random.default_rng(0), stored, (300_001,))
    raw.tofile(f"in_100M_2400k.{stored}")
    command(f"psd in_100M_2400k.{stored} {flags} -o a.csv -o a.h5 --device {real_device}")
    offsets_hz, power = welch(values, 2.4e6, **settings)
    freqs_hz, levels = np.loadtxt("a.csv", delimiter=",", skiprows=1, unpack=True)
    np.testing.assert_allclose(freqs_hz, 100e6 + offsets_hz, 1e-14)
    np.testing.assert_allclose(levels, 10 * np.log10(power), 0, CSV_DB)
    with h5py.File("a.h5") as file:
        np.testing.assert_allclose(file["frequency_hz"], 100e6 + offsets_hz, 1e-14)
        np.testing.assert_allclose(file["power"], [[power]], 1e-5)
        assert file.attrs["power_unit"] == ("FS^2" if "scaling" in flags else "FS^2/Hz")


def test_a_spectrum_for_each_interval_and_stream(command, real_device):
    samples = noise(2 * 2500).reshape(-1, 2)
    start = {"frequency": 1e8, "datetime": "2024-03-01T12:00:00Z"}
    save_sigmf("in", samples.tobytes(), "cf32_le", [start], num_channels=2)
    flags = f"-n 100 --overlap 0 --interval 1ms --device {real_device}"
    done = command(f"psd in {flags} -o - -o a.h5")
    parts = np.split(samples, [1000, 2000])
    expected = np.array([welch(part, 1e6, 100, noverlap=0)[1].T for part in parts])
    with h5py.File("a.h5") as file:
        assert file.attrs["format"] == "gpudsp spectra 1"
        assert file.attrs["start_time"] == "2024-03-01T12:00:00.000000000Z"
        np.testing.assert_allclose(file["power"], expected, 1e-5)
        np.testing.assert_allclose(file["time_s"], [0, 1e-3, 2e-3], 1e-9)
        assert list(file["averages"]) == [10, 10, 5]
        assert list(file["center_hz"]) == [1e8] * 3
        assert not any(file["flagged"])
    rows = table(done.stdout.splitlines()).reshape(3, 100)
    np.testing.assert_allclose(
        rows["unix_time_s"][:, 0] - 1709294400, [0, 1e-3, 2e-3], 0, 1e-6
    )
    levels = 10 * np.log10(expected[:, 1])
    np.testing.assert_allclose(rows["power_dbfs_per_hz_1"], levels, 0, CSV_DB)


def test_each_tuning_of_a_sweep_has_its_own_mean(command):
    parts = [noise(3000), 10 * noise(3000, 1)]
    captures = [{"frequency": 102e6}, {"sample_start": 3000, "frequency": 101e6}]
    save_sigmf("in", np.concatenate(parts).tobytes(), "cf32_le", captures)
    command("psd in -n 100 -o a.csv")
    rows = table("a.csv")
    np.testing.assert_allclose(rows["frequency_hz"], 100.5e6 + 1e4 * np.arange(200))
    power = np.concatenate([welch(part, 1e6, 100)[1] for part in reversed(parts)])
    np.testing.assert_allclose(rows["power_dbfs_per_hz"], 10 * np.log10(power), 0, CSV_DB)


def test_a_long_sweep_is_right_in_little_memory(command):
    """Two passes over tunings whose sums come to 130 MB."""
    tunings, bins = 250, 1 << 16
    captures = [
        {"sample_start": bins * n, "frequency": 1e6 * (1000 - n % tunings)}
        for n in range(2 * tunings)
    ]
    levels = np.arange(2 * tunings) % 100 + 1
    save_sigmf("in", levels.astype("i1").repeat(2 * bins).tobytes(), "ci8", captures)
    line = f"psd in -n {bins} --scaling spectrum --device cpu -o a.h5 --force"
    kibibytes = []
    for flags in ("--time 0.2", ""):
        command(f"{line} {flags}", first=told_at_exit("status"))
        kibibytes.append(figure_in("status", "VmHWM"))
    assert np.ptp(kibibytes) < 100_000  # the sums and their means would take 256,000
    with h5py.File("a.h5") as file:
        np.testing.assert_array_equal(file["center_hz"], 1e6 * np.arange(751, 1001))
        expected = (2 * (levels / 128) ** 2).reshape(2, -1).mean(0)[::-1]
        np.testing.assert_allclose(file["power"][:, 0, bins // 2], expected, 1e-5)


def with_gaps(starts, length):
    """A tone on a bin, which each gap turns by half a cycle."""
    turns = np.searchsorted(starts, np.arange(length), "right")
    stored = (tone(250e3, 1e6, length, 0.1) * (-1.0) ** turns).astype(np.complex64)
    captures = [
        {"sample_start": start, "global_index": start + 2 * number}
        for number, start in enumerate([0, *starts])
    ]
    save_sigmf("in", stored.tobytes(), "cf32_le", captures)


def test_gaps_do_not_splatter_over_the_mean(command):
    with_gaps(list(range(1010, 100_000, 1000)), 100_000)
    command("psd in -n 64 --scaling spectrum -o a.csv -o a.h5")
    levels = np.sort(table("a.csv")["power_dbfs"])
    assert levels[-1] == pytest.approx(-20, abs=CSV_DB)
    assert levels[-4] < -140  # beyond the window's three bins, only rounding
    with h5py.File("a.h5") as file:
        assert file["averages"][0] == 100_000 // 32 - 1 - 2 * 99


def test_a_mean_that_must_hold_gaps_is_flagged(command):
    with_gaps(list(range(50, 1000, 50)), 1000)
    command("psd in -n 64 -o a.csv")
    assert table("a.csv")["flagged"].all()


def test_a_nan_spoils_only_its_part_and_is_told(command):
    samples = tone(250e3, 1e6, 200_000, 0.1)
    samples[5000] = np.nan
    save("in.cf32", samples)
    done = command("psd in.cf32 --rate 1M -n 64 --scaling spectrum")
    assert b"The peak is at 250 kHz: -20.0 dBFS" in done.stdout
    assert "some samples are not finite" in done.stderr


def test_the_sensor_peaks_where_it_should(command, recordings, real_device):
    pytest.importorskip("matplotlib")
    name = recordings / "sensible_living_433.92M_250k.cu8"
    done = command(f"psd {name} -o psd.csv --plot psd.png --device {real_device}")
    rows = table("psd.csv")
    assert (
        round(rows["frequency_hz"][rows["power_dbfs_per_hz"].argmax()], -3) == 433.926e6
    )
    assert b"The peak is at 433.926" in done.stdout
    assert Path("psd.png").read_bytes().startswith(b"\x89PNG")
