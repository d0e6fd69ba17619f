"""Every kind of stored input gives its own samples, rate, frequency and time."""

import os
import tarfile
from argparse import ArgumentTypeError
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from gnuradio.gpudsp.cli import names, quantities
from graphs.command import copied, save, save_sigmf
from operations.samples import USUAL_FORMATS, noise, random_samples
from scipy.io import wavfile

RNG = np.random.default_rng


@pytest.mark.parametrize("name", USUAL_FORMATS)
def test_each_sample_type_of_sigmf(command, real_device, name):
    raw, values = random_samples(RNG(0), name, (3000, 3))
    datatype = ("r" * (name[0] != "c")) + name + ("" if name[-1] == "8" else "_le")
    save_sigmf("in", raw.tobytes(), datatype, num_channels=3)
    dtype = np.complex64 if name[0] == "c" else np.float32
    samples, metadata = copied(command, f"in --device {real_device}", dtype)
    np.testing.assert_array_equal(samples.reshape(-1, 3), values)
    assert metadata["global"]["num_channels"] == 3


@pytest.mark.parametrize(
    ("datatype", "part", "zero", "scale"),
    [
        ("ci16_be", ">i2", 0, 2**15),
        ("ci32_le", "<i4", 0, 2**31),
        ("cu16_le", "<u2", 2**15 - 0.5, 2**15),
    ],
)
def test_types_that_the_blocks_do_not_take(command, datatype, part, zero, scale):
    stored = (RNG(0).uniform(-0.9, 0.9, 2000) * scale + zero).astype(part)
    save_sigmf("in", stored.tobytes(), datatype)
    samples, _ = copied(command, "in", np.float32)
    np.testing.assert_array_equal(samples, ((stored - zero) / scale).astype(np.float32))


@pytest.mark.parametrize(
    "name", ["a.b", "a.b.sigmf-meta", "a.b.sigmf-data", "a.b.sigmf-", "a.sigmf"]
)
def test_each_name_of_a_sigmf_recording(command, name):
    capture = {"frequency": 1420.4e6, "datetime": "2024-03-01T12:00:00.123456789Z"}
    save_sigmf("a.b", noise(100).tobytes(), "cf32_le", [capture], sample_rate=2.4e6)
    with tarfile.open("a.sigmf", "w") as archive:
        for ending in ("meta", "data"):
            archive.add(f"a.b.sigmf-{ending}", f"a/a.sigmf-{ending}")
    samples, metadata = copied(command, name)
    np.testing.assert_array_equal(samples, noise(100))
    assert metadata["global"]["sample_rate"] == 2.4e6
    assert metadata["captures"] == [{"sample_start": 0, **capture}]


def test_captures_keep_their_retunes_gaps_and_headers(command):
    parts = np.split(noise(300), 3)
    stored = b"".join(b"head" + part.tobytes() for part in parts) + b"end"
    captures = [
        {"frequency": 1e8, "datetime": "2024-03-01T12:00:00Z"},
        {"sample_start": 100, "frequency": 2e8},
        {"sample_start": 200, "frequency": 2e8, "global_index": 1200},
    ]
    captures = [{**capture, "header_bytes": 4} for capture in captures]
    save_sigmf("in", stored, "cf32_le", captures, trailing_bytes=3)
    samples, metadata = copied(command, "in")
    np.testing.assert_array_equal(samples, noise(300))
    assert [
        (c["sample_start"], c["frequency"], c["datetime"][17:], c.get("global_index"))
        for c in metadata["captures"]
    ] == [
        (0, 1e8, "00.000000000Z", None),
        (100, 2e8, "00.000100000Z", None),
        (200, 2e8, "00.001200000Z", 1200),
    ]


@pytest.mark.parametrize("flags", ["", "--rate 1.1M"])
def test_rounded_times_are_no_gaps(command, flags):
    times_s = [0, 0.0014, 0.0028, 0.0042 + 0.5]
    captures = [
        {"sample_start": 1400 * n, "datetime": f"2024-03-01T12:00:{time_s:06.3f}Z"}
        for n, time_s in enumerate(times_s)
    ]
    save_sigmf("in", noise(5000).tobytes(), "cf32_le", captures)
    _, metadata = copied(command, f"in {flags}")
    assert [capture["sample_start"] for capture in metadata["captures"]] == [0, 4200]


def test_the_start_follows_from_a_later_capture(command):
    capture = {"sample_start": 1000, "datetime": "2024-03-01T12:00:01Z", "frequency": 1e8}
    save_sigmf("in", noise(5000).tobytes(), "cf32_le", [capture])
    assert copied(command, "in")[1]["captures"] == [
        {
            "sample_start": 0,
            "frequency": 1e8,
            "datetime": "2024-03-01T12:00:00.999000000Z",
        }
    ]


def test_flags_win_over_metadata_and_pick_streams(command):
    samples = noise(900).reshape(-1, 3)
    save_sigmf("in", samples.tobytes(), "cf32_le", [{"frequency": 1e8}], num_channels=3)
    line = (
        "in --rate 250k --freq 433.92MHz --start-time 2024-03-01T13:00+01:00 --time 1ms"
    )
    got, metadata = copied(command, f"{line} --pick 2,0")
    np.testing.assert_array_equal(got.reshape(-1, 2), samples[:250, [2, 0]])
    assert metadata["global"]["sample_rate"] == 250e3
    (capture,) = metadata["captures"]
    assert capture["frequency"] == 433.92e6
    assert capture["datetime"] == "2024-03-01T12:00:00.000000000Z"


def test_the_sigmf_logo_is_two_channels(command, recordings):
    samples, metadata = copied(command, f"{recordings}/sigmf_logo", np.float32)
    frames = samples.reshape(-1, metadata["global"]["num_channels"]) * 32768
    assert frames.shape == (288000, 2)
    assert frames[:3].tolist() == [[-1, 0], [2, 0], [-2, 0]]
    assert len(metadata["annotations"]) == 3


@pytest.mark.parametrize(
    ("name", "stored", "rate_hz", "freq_hz"),
    [
        ("g001_433.92M_250k.cu8", "cu8", 250e3, 433.92e6),
        ("adsb_modes1_1090M_2000k.CU8", "cu8", 2e6, 1090e6),
        ("HackRF-433_920MHz-2_400MSps-2MHz.complex16s", "ci8", 2.4e6, 433.92e6),
        ("x-868.3MHz-1.024Msps.cs16", "ci16", 1.024e6, 868.3e6),
        ("gqrx_20240301_120000_145500000_1800000_fc.raw", "cf32", 1.8e6, 145.5e6),
        ("SDRSharp_20240301_120000Z_98500000Hz_IQ.wav", None, None, 98.5e6),
        ("ch3_-0.25M_125k.cfile", "cf32", 125e3, -250e3),
        ("gqrx_20240301_120000_1000_2000_fc_ch1_100.3M_300k.cf32", "cf32", 3e5, 100.3e6),
        ("band_100M_2400k_ch1_100.3M_300k.cs16", "ci16", 300e3, 100.3e6),
        ("2024-01-11_19-43-10_1024000SPS_1544500000Hz.s16", "ci16", 1.024e6, 1544.5e6),
        ("40m_ft8.f32", "f32", None, None),
        ("x_2.4e+06Hz.cf32", "cf32", None, 2.4e6),
        ("take2.fc32", "cf32", None, None),
        (
            "HackRF-20240301_120000-433_92MHz-2_4MSps-2MHz.complex",
            "cf32",
            2.4e6,
            433.92e6,
        ),
        ("RTL-SDR-20240301_120000-868_3MHz-1MSps.complex16u", "cu8", 1e6, 868.3e6),
        ("USRP-1_09GHz-250KSps.complex32u", "cu16", 250e3, 1.09e9),
        ("bladerf_sc16q11_915M_2000k.cs16", "ci16q11", 2e6, 915e6),
        ("rx_SC16_Q11_915MHz.bin", "ci16q11", None, 915e6),
        ("rx_915M_2000k.sc16q11", "ci16q11", 2e6, 915e6),
        ("tone_1000k_433M.cf32", "cf32", 1e6, 433e6),
        ("tone_10kHz_433M_dev_2Msps_wide.cf32", "cf32", 2e6, 433e6),
        ("take_2_433M_250k.cu8", "cu8", 250e3, 433e6),
        ("take_2_48k.cf32", "cf32", 48e3, None),
        ("rx0_2MHz_cs16_8k.bin", None, 8e3, 2e6),
        ("a_ch123_3M_1k.cf32", "cf32", 1e3, 3e6),
        ("b210_915MHz.cs16", "ci16", None, 915e6),
        ("2024-03-12_433MHz.cs8", "ci8", None, 433e6),
        ("20240312_121500_7MHz.cs8", "ci8", None, 7e6),
        ("fc_7074k_fs_48kHz_bw_3kHz.cf32", "cf32", 48e3, 7074e3),
        ("fm_200kHz_wide_10k_samples.cf32", "cf32", None, None),
        ("beacon 14.1 MHz.cf32", "cf32", None, 14.1e6),
    ],
)
def test_what_a_name_says(name, stored, rate_hz, freq_hz):
    hints = names.read(Path(name))
    assert (hints.format and hints.format.name) == stored
    assert hints.rates_hz == {rate_hz} - {None}
    assert hints.freqs_hz == {freq_hz} - {None}


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("remote_868_3MHz_1Msps.cu8", "--freq"),
        ("remote_868_3M_250k.cu8", "--freq"),
        ("aprs_144_800M_250k.cu8", "--freq"),
        ("fm_88-108MHz_20Msps.cs8", "--freq"),
        ("hi_1_420_405_751Hz_1Msps.cs8", "--freq"),
        ("x_433,92MHz_1Msps.cs8", "--freq"),
        ("x_100MHz_2_4Msps.cs8", "--rate"),
        ("fs2_4Msps.cs8", "--rate"),
        ("voice_44_1k.f32", "--rate"),
        ("x_100MHz_2 400 000sps.cs8", "--rate"),
        ("gqrx_20240301_120000_145500000_1800000_fc_48k.raw", "--rate"),
    ],
)
def test_a_name_that_may_mean_two_things(name, flag):
    hints = names.read(Path(name))
    with pytest.raises(ValueError, match=f"may mean .* or .*; give {flag}"):
        hints.center_hz(name, hints.rate_hz(name))


def test_a_rate_in_hertz_is_no_centre():
    assert names.read(Path("voice_44kHz.wav")).center_hz("", 44100) is None
    assert names.read(Path("x_1M_1000k.cf32")).center_hz("", 1e6) == 1e6


@pytest.mark.parametrize(
    ("line", "full_scale"),
    [("", 2**11), ("--format ci16", 2**11), ("--format ci16q15", 2**15)],
)
def test_twelve_bits_in_sixteen(command, line, full_scale):
    stored = np.array([2047, -2048, 1, 0], "<i2")
    stored.tofile("sc16q11_1k.cs16")
    samples, _ = copied(command, f"sc16q11_1k.cs16 {line}", np.float32)
    np.testing.assert_array_equal(samples, stored / full_scale)


@pytest.mark.parametrize(
    ("part", "fields", "full_scale"),
    [
        ("i4", {"recorder": "SDRangel"}, 2**23),
        ("i4", {"sdrangel:rx_bits": 16}, 2**23),
        ("i2", {"recorder": "SDRangel", "sdrangel:rx_bits": 24}, 2**15),
    ],
)
def test_sdrangel_fills_24_bits_of_32(command, part, fields, full_scale):
    stored = np.array([full_scale - 1, -full_scale, 1, 0], part)
    save_sigmf("in", stored.tobytes(), f"ci{8 * stored.itemsize}_le", **fields)
    np.testing.assert_array_equal(
        copied(command, "in", np.float32)[0], stored / full_scale
    )


def test_captures_at_different_rates_are_read_one_at_a_time(command):
    captures = [
        {"frequency": 145e6, "sdrangel:sample_rate": 48000},
        {"sample_start": 100, "frequency": 146e6, "sdrangel:sample_rate": 96000},
    ]
    save_sigmf("in", noise(300).tobytes(), "cf32_le", captures, sample_rate=48000)
    told = command.fails("psd in", "its captures differ in their sample rate")
    samples, metadata = copied(command, f"in {told.partition('and then ')[2]}")
    np.testing.assert_array_equal(samples, noise(300)[100:])
    assert metadata["global"]["sample_rate"] == 96000
    assert metadata["captures"][0]["frequency"] == 146e6


def test_a_raw_file_is_read_by_its_name(command):
    name = "gqrx_20240301_120000_145500000_1800000_fc.raw"
    save(name, noise(100))
    samples, metadata = copied(command, name)
    np.testing.assert_array_equal(samples, noise(100))
    assert metadata["global"]["sample_rate"] == 1.8e6
    (capture,) = metadata["captures"]
    assert capture["frequency"] == 145.5e6
    assert capture["datetime"].startswith("2024-03-01T12:00:00.0")


def test_a_file_that_takes_many_reads(command, real_device):
    raw, values = random_samples(RNG(0), "ci16", (10_000_003,))
    raw.tofile("in.cs16")
    samples, _ = copied(command, f"in.cs16 --rate 1M --device {real_device}")
    np.testing.assert_array_equal(samples, values)


@pytest.mark.parametrize(
    ("dtype", "zero", "scale"),
    [("u1", 128, 2**7), ("i2", 0, 2**15), ("i4", 0, 2**31), ("f4", 0, 1)],
)
def test_iq_wav(command, dtype, zero, scale):
    stored = (RNG(0).uniform(-1, 1, (70_000, 2)) * scale + zero).astype(dtype)
    wavfile.write("baseband_98500000Hz.wav", 192000, stored)
    samples, metadata = copied(command, "baseband_98500000Hz.wav", np.float32)
    expected = (stored.astype(float) - zero) / scale
    np.testing.assert_array_equal(samples, expected.astype(np.float32).ravel())
    assert metadata["global"]["datatype"] == "cf32_le"
    assert metadata["global"]["sample_rate"] == 192000
    assert metadata["captures"][0]["frequency"] == 98.5e6


@pytest.mark.parametrize(("channels", "flags"), [(1, ""), (2, "--streams 2")])
def test_real_wav(command, channels, flags):
    stored = RNG(0).integers(-32768, 32768, (500, channels), np.int16)
    wavfile.write("in.wav", 48000, stored)
    samples, metadata = copied(command, f"in.wav {flags}", np.float32)
    np.testing.assert_array_equal(samples * 32768, stored.ravel())
    assert metadata["global"]["datatype"] == "rf32_le"
    assert metadata["global"]["num_channels"] == channels


@pytest.mark.parametrize(
    ("stated_bytes", "flags"),
    [(0, ""), (4000, ""), (2**32 - 1, ""), (4000, "--format ci16 --rate 48k")],
)
def test_a_wav_whose_header_is_unfinished(command, stated_bytes, flags):
    stored = RNG(0).integers(-32768, 32768, (50_000, 2), np.int16)
    wavfile.write(name := "HDSDR_20200907_184033Z_7100kHz_RF.wav", 48000, stored)
    with open(name, "r+b") as file:
        file.seek(40)
        file.write(stated_bytes.to_bytes(4, "little"))
    samples, metadata = copied(command, f"{name} {flags}", np.float32)
    np.testing.assert_array_equal(samples * 32768, stored.ravel())
    (capture,) = metadata["captures"]
    assert (capture["frequency"], capture["datetime"][:19]) == (
        7.1e6,
        "2020-09-07T18:40:33",
    )


def test_stereo_audio_is_not_taken_for_i_and_q(command):
    voice, other = RNG(0).standard_normal((2, 5000), np.float32)
    wavfile.write("in.wav", 44100, np.column_stack([voice, 0.8 * voice + 0.1 * other]))
    command.fails("psd in.wav", "give --streams 2 for audio, or --streams 1 for I and Q")
    assert b"as cf32, 44.1 kS/s" in command("psd in.wav --streams 1").stdout
    wavfile.write("in.wav", 44100, np.column_stack([voice, 0.8 * other]))
    assert b"as cf32, 44.1 kS/s" in command("psd in.wav").stdout


def test_it_says_what_it_took_the_input_for(command):
    save("cap_2.4M.cf32", noise(10_000))
    printed = command("psd cap_2.4M.cf32 --rate 2.4M --streams 2").stdout
    assert printed.startswith(b"Read cap_2.4M.cf32 as 2 streams of cf32, 2.4 MS/s\n")


def test_a_pipe_that_cuts_samples_anywhere(command):
    stored = noise(200_000).tobytes()
    reader, writer = os.pipe()
    process = command.start(
        "resample - --format cf32 --rate 1M --ratio 1 -o -", stdin=reader
    )
    os.close(reader)
    with open(writer, "wb", buffering=0) as pipe:
        done = 0
        for end in [11, 16, 29, 4001, *range(40_003, len(stored), 40_003), len(stored)]:
            pipe.write(stored[done:end])
            # Each whole sample comes out before any more go in.
            whole = stored[done // 8 * 8 : end // 8 * 8]
            assert process.stdout.read(len(whole)) == whole
            done = end
    assert process.wait(60) == 0


@pytest.mark.parametrize("name", ["in.cf32", "- --format cf32"])
def test_a_last_partial_sample_is_a_warning(command, name):
    Path("in.cf32").write_bytes(stored := noise(100).tobytes() + b"abc")
    done = command(f"resample {name} --rate 1M --ratio 1 -o out.cf32", piped=stored)
    assert done.stderr.startswith("gpudsp: warning:")
    assert "part of a sample (3 bytes)" in done.stderr
    assert Path("out.cf32").read_bytes() == stored[:-3]


@pytest.mark.parametrize("name", ["$(a) 'b' é%s{0}.cf32", os.fsdecode(b"caf\xe9.cf32")])
def test_a_name_is_only_a_name(command, name):
    save(name, noise(5000))
    command(f'resample "{name}" --rate 1M --ratio 1 -o "2{name}"')
    assert Path(f"2{name}").read_bytes() == Path(name).read_bytes()


@pytest.mark.parametrize(
    ("parse", "texts", "value"),
    [
        ("frequency", ["2.4M", "2.4e6", "2400k", "2.4 MHz", "2.4MS/s", "2.4msps"], 2.4e6),
        ("frequency", ["1420.4MHz", "1.4204G", "1420400000"], 1420.4e6),
        ("frequency", ["-250k", "-.25M"], -250e3),
        ("duration", ["90", "1.5min", "90000ms", "0.025h"], 90),
        ("count", ["262144", "2^18", "2**18", "2.62144e5"], 1 << 18),
        ("ratio", ["6/5", "1.2", "2.4:2"], Fraction(6, 5)),
        ("decibels", ["49.6", "49.6dB"], 49.6),
    ],
)
def test_numbers_as_radio_people_type_them(parse, texts, value):
    assert {getattr(quantities, parse)(text) for text in texts} == {value}


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        *(("rate", text) for text in ("", "0", "-1k", "nan", "inf", "2,4M", "1e999")),
        *(("count", text) for text in ("0", "4k", "1.5", "2^40")),
        ("ratio", "1/0"),
        ("byte_span", "8:8"),
        ("duration", "1m"),
        ("moment", "01/02/2024"),
    ],
)
def test_what_is_not_such_a_number(parse, text):
    with pytest.raises(ArgumentTypeError, match=" is not "):
        getattr(quantities, parse)(text)
