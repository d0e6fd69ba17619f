"""gpudsp resample and gpudsp channelize, and the files of samples that they write."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from graphs.command import metadata_of, save, save_sigmf, tone
from operations.samples import noise
from scipy.io import wavfile

START = {"frequency": 100e6, "datetime": "2024-03-01T12:00:00Z"}


def seconds_after_start(capture):
    late = np.datetime64(capture["core:datetime"][:-1]) - np.datetime64("2024-03-01T12")
    return late / np.timedelta64(1, "s")


@pytest.mark.parametrize(
    ("flags", "rate_hz"),
    [("--to 48k", 48e3), ("--to 2.4M", 2.4e6), ("--ratio 3/7", 3e6 / 7)],
)
def test_a_tone_keeps_its_frequency_level_and_time(command, real_device, flags, rate_hz):
    stored = tone(10e3, 1e6, 70_000).astype(np.complex64)
    save_sigmf("in", stored.tobytes(), "cf32_le", [START])
    command(f"resample in {flags} -o out --device {real_device}")
    samples, metadata = np.fromfile("out.sigmf-data", np.complex64), metadata_of("out")
    assert metadata["global"]["sample_rate"] == pytest.approx(rate_hz, 1e-15)
    assert metadata["captures"][0]["datetime"] == "2024-03-01T12:00:00.000000000Z"
    assert len(samples) == round(0.07 * rate_hz)
    # The stock design's ripple is 70 dB down.
    expected = tone(10e3, rate_hz, len(samples))
    np.testing.assert_allclose(samples[100:-100], expected[100:-100], atol=0.5 * 4e-4)


def test_a_rate_with_no_small_ratio_is_met_nearly_and_told(command):
    save("in.cf32", noise(1000))
    done = command("resample in.cf32 --rate 1M --to 333333.4 -o out")
    rate_hz = metadata_of("out")["global"]["sample_rate"]
    assert rate_hz == pytest.approx(333333.4, 1e-6)
    assert f"which gives {rate_hz / 1e3:.15g} kS/s" in done.stderr


def test_dump1090_decodes_the_resampled_recording(command, recordings, real_device):
    name = recordings / "adsb_modes1_1090M_2000k.cu8"
    command(f"resample {name} --to 2.4M -o out.cu8 --device {real_device}")
    assert Path("out.cu8").stat().st_size == 2 * 428242
    if not shutil.which("dump1090-mutability"):
        pytest.skip("needs dump1090-mutability")
    decoder = ["dump1090-mutability", "--ifile", "out.cu8", "--raw"]
    messages = subprocess.check_output(decoder, text=True, timeout=60).split()
    # The stock resampler's output gives 134 of these.
    assert sum(m.startswith(("*8d4d2023", "*8f4d2023")) for m in messages) >= 134


@pytest.mark.parametrize(
    ("name", "part", "expected"),
    [
        ("out.cs8", "i1", [0, 1, -1, 127, 127, -128, 0, 64]),
        ("out.cu8", "u1", [128, 128, 127, 254, 255, 0, 128, 192]),
        ("out.sc16q11", "<i2", [6, 10, -10, 2032, 2047, -2048, 6, 1024]),
        ("out.cs16", "<i2", [102, 154, -154, 32512, 32767, -32768, 102, 16384]),
    ],
)
def test_integers_are_rounded_and_clipped(command, name, part, expected):
    save("in.cf32", np.array([0.4, 0.6, -0.6, 127, 300, -300, 0.4, 64]) / 256)
    done = command(f"resample in.cf32 --rate 1M --ratio 1 --scale 2 -o {name}")
    assert np.fromfile(name, part).tolist() == expected
    assert f"{name}: 1 sample of 4 clipped" in done.stderr
    (note,) = metadata_of(name)["annotations"]
    assert (note["label"], note["comment"]) == ("clipped", "1 sample of 4 clipped")


def test_several_outputs_and_only_samples_on_standard_output(command):
    save("in.cf32", noise(1000))
    done = command("resample in.cf32 --rate 1M --to 500k -o - -o a.cfile -o b --verbose")
    assert len(done.stdout) == 500 * 8
    assert (
        done.stdout == Path("a.cfile").read_bytes() == Path("b.sigmf-data").read_bytes()
    )
    assert "a.cfile: 500 samples of cf32, 500 kS/s" in done.stderr


def test_sigmf_accepts_a_resampled_recording(command, judge):
    stored = np.column_stack([tone(f, 1e6, 4000).real for f in (1e3, 2e3)])
    note = {"sample_start": 1000, "sample_count": 2000, "label": "burst"}
    fields = {"num_channels": 2, "license": "https://example.org/", "sha512": "0" * 128}
    save_sigmf("in", stored.astype("f4").tobytes(), "rf32_le", [START], [note], **fields)
    command("resample in --to 250k --out-format i16 -o out.sigmf-meta")
    read = judge.recording("out.sigmf-meta")
    assert read.rate_hz == 250e3
    np.testing.assert_allclose(read.samples[50:-50], stored[::4][50:-50], atol=3e-4)
    assert read.annotations == [
        {"core:sample_start": 250, "core:sample_count": 500, "core:label": "burst"}
    ]
    assert metadata_of("out")["global"]["license"] == "https://example.org/"


@pytest.mark.parametrize(("oversample", "rate_hz"), [(1, 125e3), (2, 250e3)])
def test_each_channel_has_its_true_rate_frequency_and_time(
    command, judge, oversample, rate_hz
):
    times_s = np.arange(40_000) / 1e6
    pulse = tone(-245e3, 1e6, len(times_s)) * np.exp(-(((times_s - 0.02) / 1e-3) ** 2))
    save_sigmf("in", pulse.astype(np.complex64).tobytes(), "cf32_le", [START])
    command(f"channelize in -n 8 --oversample {oversample} -o out")
    for channel, offset_hz in enumerate(np.fft.fftfreq(8, 1e-6)):
        read = judge.recording(f"out_ch{channel}.sigmf-meta")
        (capture,) = read.captures
        assert (read.rate_hz, capture["core:frequency"]) == (rate_hz, 100e6 + offset_hz)
        if offset_hz != -250e3:
            assert abs(read.samples).max() < 0.5e-5 * 1.1
            continue
        power = abs(read.samples.astype(complex)) ** 2
        assert power.max() == pytest.approx(0.25, 1e-3)
        middle_s = np.average(np.arange(len(power)), weights=power) / rate_hz
        assert seconds_after_start(capture) + middle_s == pytest.approx(0.02, abs=2e-9)
        turn = np.vdot(read.samples[:-1], read.samples[1:])
        assert np.angle(turn) / (2 * np.pi) * rate_hz == pytest.approx(5e3, 1e-5)


@pytest.mark.parametrize("name", ["in.wav", "in.cs16 --rate 1M"])
def test_channels_span_the_whole_input(command, real_device, name):
    stored = np.zeros((64 * 500, 2), np.int16)
    stored[:640, 0] = stored[-640:, 0] = 16384  # ten frames each
    stored.tofile("in.cs16")
    wavfile.write("in.wav", 10**6, stored)
    command(f"channelize {name} -n 64 --map 0 -o out.cf32 --device {real_device}")
    levels = abs(np.fromfile("out.cf32", np.complex64))
    assert len(levels) == 500
    np.testing.assert_allclose(levels[[5, 250, 495]], [0.5, 0, 0.5], atol=0.03)


def test_a_name_that_would_mislead_is_refused(command):
    save("in_100M_1000k.cf32", noise(1000))
    line = "resample in_100M_1000k.cf32 --to 48k -o in_100M_1000k_b.cf32"
    command.fails(line, "read as 1 MS/s, but the samples are at 48 kS/s; put {rate} in")


def test_raw_channels_say_their_tuning_in_their_names(command, real_device):
    save("in_100M_1000k.cf32", noise(8000))
    line = "channelize in_100M_1000k.cf32 --spacing 125k --select 99.75M,100.125M"
    done = command(f"{line} -o a.cf32 -o 'b{{channel}}.cf32' -o - --device {real_device}")
    frames = np.frombuffer(done.stdout, np.complex64).reshape(1000, 2)
    for column, names in enumerate(
        [("a_ch6_99.75M_125k", "b6"), ("a_ch1_100.125M_125k", "b1")]
    ):
        for name in names:
            assert Path(f"{name}.cf32").read_bytes() == frames[:, column].tobytes()
    assert len(list(Path().iterdir())) == 5


def offset_of_the_tone_hz(name, rate_hz):
    samples = np.fromfile(name, np.complex64)[100:-100]
    return np.angle(np.vdot(samples[:-1], samples[1:])) / (2 * np.pi) * rate_hz


@pytest.mark.parametrize(
    ("flags", "rate_hz"),
    [
        ("--spacing 25k", 25e3),
        ("-n 7 --oversample 1.1", 1.1e6 / 7),
        ("--spacing 22.05k --bandwidth 12k", 22_050),
        ("--bandwidth 12k", 15e3),
    ],
)
def test_a_selected_frequency_is_the_centre_wherever_it_is(
    command, judge, real_device, flags, rate_hz
):
    times_s = np.arange(40_000) / 1e6
    pulse = tone(321_456.7, 1e6, len(times_s)) * np.exp(-(((times_s - 0.02) / 1e-3) ** 2))
    save_sigmf("in", pulse.astype(np.complex64).tobytes(), "cf32_le", [START])
    command(f"channelize in --select 100.3204567M {flags} -o out --device {real_device}")
    read = judge.recording("out.sigmf-meta")
    (capture,) = read.captures
    assert read.rate_hz == pytest.approx(rate_hz, 1e-15)
    assert (capture["core:frequency"], seconds_after_start(capture)) == (100_320_456.7, 0)
    assert len(read.samples) == np.ceil(0.04 * rate_hz)
    power = abs(read.samples.astype(complex)) ** 2
    middle_s = np.average(np.arange(len(power)), weights=power) / rate_hz
    assert (power.max(), middle_s) == (
        pytest.approx(0.25, 1e-3),
        pytest.approx(0.02, 1e-7),
    )
    turn = np.vdot(read.samples[:-1], read.samples[1:])
    assert np.angle(turn) / (2 * np.pi) * rate_hz == pytest.approx(1e3, 1e-5)


def test_each_selected_channel_has_its_bandwidth_and_a_number_of_its_own(command):
    save("in.cf32", tone(105e3, 1e6, 100_000))
    line = "channelize in.cf32 --rate 1M --spacing 25k --select 100k,101k"
    command(f"{line} --bandwidth 10k,4k -o out")
    levels = [
        np.fromfile(f"out_ch{n}.sigmf-data", np.complex64)[200:-200] for n in (0, 1)
    ]
    np.testing.assert_allclose(np.abs(levels).T, [[0.5, 0]] * 2100, atol=1e-5)
    rows = command(line).stdout.splitlines()[1:3]
    assert [row.split()[1:3] for row in rows] == [[b"0", b"100"], [b"1", b"101"]]


def test_a_selected_channel_stays_centred_through_a_retune(command):
    stored = np.r_[tone(250e3, 1e6, 40_000), tone(-3e3, 1e6, 40_000)]
    captures = [START, {"sample_start": 40_000, "frequency": 100.253e6}]
    save_sigmf("in", stored.astype(np.complex64).tobytes(), "cf32_le", captures)
    command("channelize in --spacing 25k --select 100.25M -o out")
    assert {capture["frequency"] for capture in metadata_of("out")["captures"]} == {
        100.25e6
    }
    for half in np.fromfile("out.sigmf-data", np.complex64).reshape(2, -1):
        np.testing.assert_allclose(half[100:-100], 0.5, atol=1e-4)


def test_a_selected_channel_marks_a_gap_and_its_time_outside_the_band(command):
    captures = [
        START,
        {"sample_start": 8000, "frequency": 200e6},
        {"sample_start": 12_000, "frequency": 100e6},
        {"sample_start": 16_010, "frequency": 100e6, "datetime": "2024-03-01T12:00:05Z"},
    ]
    gap = {"sample_start": 16_010, "label": "samples missing"}
    save_sigmf("in", noise(20_000).tobytes(), "cf32_le", captures, [gap])
    command("channelize in --spacing 25k --select 100.01M -o out")
    metadata = metadata_of("out")
    assert metadata["annotations"] == [
        {"sample_start": 200, "sample_count": 100, "label": "outside the band"},
        gap | {"sample_start": 401},
    ]
    dated = {each["sample_start"]: "datetime" in each for each in metadata["captures"]}
    assert dated == {0: True, 200: True, 300: True, 401: False}
    zeros = np.flatnonzero(np.fromfile("out.sigmf-data", np.complex64) == 0)
    assert list(zeros) == list(range(200, 300))


@pytest.mark.parametrize(
    "flags", ["--select 125k --atten 135", "--map 1 --bandwidth 100k"]
)
def test_the_grid_has_deeper_stop_bands_and_takes_a_bandwidth(command, flags):
    save("in.cf32", tone(174e3, 1e6, 40_000))
    command(f"channelize in.cf32 --rate 1M -n 8 {flags} -o out.cf32")
    assert abs(np.fromfile("out.cf32", np.complex64)[100:-100]) == pytest.approx(
        0.5, 0.01
    )


def test_the_advice_for_the_air_band_gives_its_channels(command):
    save("in_125M_2048k.cf32", tone(25e3 / 3, 2.048e6, 200_000))
    flags = "--spacing 8.33k --map 1 -o out.cf32"
    advice = "with --select, record at 2050k, or first run gpudsp resample --to 2050k"
    command.fails(f"channelize in_125M_2048k.cf32 {flags}", advice)
    command("resample in_125M_2048k.cf32 --to 2050k -o fitted")
    command(f"channelize fitted {flags}")
    command(
        "channelize in_125M_2048k.cf32 --spacing 8.33k --select 125.008333333M -o b.cf32"
    )
    for name in ("out.cf32", "b.cf32"):
        assert offset_of_the_tone_hz(name, 25e3 / 3) == pytest.approx(0, abs=0.01)


def test_the_powers_of_each_tuning_are_listed(command):
    stored = np.r_[tone(250e3, 1e6, 80_000, 0.1), tone(-250e3, 1e6, 80_000, 1)]
    captures = [{"frequency": 100e6}, {"sample_start": 80_000, "frequency": 200e6}]
    save_sigmf("in", stored.astype(np.complex64).tobytes(), "cf32_le", captures)
    rows = [
        line.split() for line in command("channelize in -n 4").stdout.splitlines()[1:9]
    ]
    loud = [
        (int(r[1]), float(r[2]), round(float(r[4]))) for r in rows if float(r[4]) > -30
    ]
    assert loud == [(1, 100.25, -20), (3, 199.75, 0)]


def test_each_stream_is_channelized(command, real_device):
    save("in.cf32", np.column_stack([tone(250e3, 1e6, 8000, a) for a in (0.1, 0.2)]))
    line = "channelize in.cf32 --rate 1M --streams 2 -n 4 --map 1 -o out"
    command(f"{line} --device {real_device}")
    assert metadata_of("out")["global"]["num_channels"] == 2
    frames = np.fromfile("out.sigmf-data", np.complex64).reshape(2000, 2)
    np.testing.assert_allclose(abs(frames[100:-100]) / [0.1, 0.2], 1, 1e-4)


def test_a_wider_pass_band_reaches_further_from_a_channels_centre(command):
    save("in.cf32", tone(200e3, 1e6, 8000, 0.1))
    for name, width, level in [("usual", "", 0), ("wide", "--passband 0.9", 0.1)]:
        command(
            f"channelize in.cf32 --rate 1M -n 4 --oversample 2 --map 0 {width} -o {name}"
        )
        got = np.fromfile(f"{name}.sigmf-data", np.complex64)
        np.testing.assert_allclose(abs(got[100:-100]), level, atol=1e-5)


def test_with_no_output_it_lists_the_channels_powers(command):
    save("in.cf32", tone(250e3, 1e6, 80_000, 0.1))
    lines = command("channelize in.cf32 --rate 1M --freq 100M -n 4").stdout.splitlines()
    rows = [line.split() for line in lines[1:5]]
    assert [(int(row[1]), float(row[2])) for row in rows] == [
        (2, 99.5),
        (3, 99.75),
        (0, 100),
        (1, 100.25),
    ]
    assert float(rows[3][4]) == -20.0
    assert max(float(row[4]) for row in rows[:3]) < -70  # the clicks at its two ends


def test_a_real_input_gives_its_positive_channels(command):
    save("in.f32", tone(250e3, 1e6, 8000).real)
    command("channelize in.f32 --rate 1M -n 8 -o out")
    assert len(list(Path().glob("out*data"))) == 4
    assert metadata_of("out_ch2")["captures"][0]["frequency"] == 250e3
    samples = np.fromfile("out_ch2.sigmf-data", np.complex64)
    np.testing.assert_allclose(abs(samples[100:-100]), 0.25, 1e-4)
