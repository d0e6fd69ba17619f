"""The files and pipes of gpudsp listen, through breaks in the input and bad endings."""

import os
import resource
import shutil
import signal
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from graphs.command import figure_in, finish, save_sigmf, told_at_exit, wait_until
from graphs.listening import Band, assert_heard, rows_in

RATE = 200e3
RADIO = "listen soapy:driver=gpudsp_test,noise=0.01,tones=100.05e6;99.925e6"
TUNED = "--rate 250k --freq 100M --spacing 25k -o out"
TELL_TRAFFIC = (
    "import atexit; from gpudsp import _core; "
    "atexit.register(lambda: open('traffic', 'w').write(str(_core.traffic()[1])))"
)


def limited(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


def wait_for_files(count):
    wait_until(lambda: len(list(Path("out").glob("*.wav"))) >= count)


def test_only_open_channels_audio_crosses_the_bus(command, remote_device):
    def downloaded(band):
        line = f"{band.save()} --spacing 12.5k --device {remote_device} -o out --force"
        command(line, first=TELL_TRAFFIC)
        return int(Path("traffic").read_text())

    idle = downloaded(Band(1e6, 1.0))
    assert 0 < idle < 0.1 * 79 * 16000 * 2  # powers and spectra, against all the audio
    busy = downloaded(Band(1e6, 1.0).fm(50e3, 30, 0.2, 0.7).fm(-400e3, 30, 0.5, 0.8))
    assert len(rows_in()) == 2
    assert busy - idle == 2 * sum(len(row.audio) for row in rows_in())


@pytest.mark.parametrize("flags", ["--spacing 12.5k", "--spacing 20k --mode cw"])
def test_a_longer_and_busier_run_stalls_the_device_no_more(command, flags):
    tell = TELL_TRAFFIC.replace("traffic()[1]", "fake_stalls()")
    counts = []
    for band in (Band(RATE, 0.3), Band(RATE, 3.0).fm(50e3, 30, 1).carrier(-40e3, 30, 2)):
        command(f"{band.save()} {flags} --device fake -o out --force", first=tell)
        counts.append(int(Path("traffic").read_text()))
    assert rows_in()
    assert counts[0] == counts[1]


def test_a_thousand_open_channels_need_few_files_and_no_more_memory_with_time(command):
    Band(500e3, 0.5).samples.tofile("piece")
    line = "listen - --format cf32 --rate 500k --spacing 490 --mode cw --squelch off"
    peaks = []
    for pieces in (3, 8):
        command(
            f"{line} -q -o out --force",
            Path("piece").read_bytes() * pieces,
            first=told_at_exit("status"),
            **limited(resource.RLIMIT_NOFILE, 64),
        )
        peaks.append(figure_in("status", "VmHWM") << 10)
    sizes = [path.stat().st_size for path in Path("out").glob("*.wav")]
    assert len(Path("out/log.csv").read_text().splitlines()) - 1 == len(sizes) > 1000
    assert set(sizes) == {44 + 2 * 4 * 16000}
    assert peaks[1] - peaks[0] < 64 << 20  # the 2.5 s more are 78 MiB of audio
    shutil.rmtree("out")


def test_an_earlier_run_is_kept_unless_told(command):
    line = Band(RATE, 0.3).fm(50e3, 30).save() + " --spacing 25k -o out"
    command(line)
    (first,) = rows_in()
    command.fails(line, "out/log.csv exists; give --append to add to it, or --force")
    command(f"{line} --append")
    names = [row.cells["file"] for row in rows_in()]
    assert names == ["000000.000s_100.05MHz.wav", "000000.000s_100.05MHz-2.wav"]

    for name in ("out/notes.wav", "outside.wav"):
        Path(name).write_text("mine")
        with open("out/log.csv", "a") as log:
            log.write(f"0,0,0,0,../{name}\n0,0,0,0,{Path(name).name}\n")
    command(f"{line} --force")
    assert [row.cells for row in rows_in(others=["notes.wav"])] == [first.cells]
    assert Path("outside.wav").exists()
    command.fails(line.replace("-o out", "-o one.wav"), "-o one.wav is not a folder")


def test_a_long_transmission_is_split_with_no_loss(command):
    line = Band(RATE, 2.5).fm(50e3, 30).save() + " --select 100.05M"
    command(f"{line} -o whole")
    command(f"{line} --split 1 -o out")
    assert_heard(rows_in(), [(50e3, 0, 1), (50e3, 1, 2), (50e3, 2, 2.5)], doubt_s=1e-6)
    joined = np.concatenate([row.audio for row in rows_in()])
    assert abs(joined - rows_in("whole")[0].audio).max() < 1.5 / 32767


@pytest.mark.parametrize("channels", ["--spacing 25k", "--select 100.05M,100.12M"])
def test_gaps_and_retunes_give_true_times_and_frequencies(
    command, remote_device, channels
):
    """10 s are lost at 0.5 s, and at 1 s the radio moves up by 170 kHz."""
    band = Band(RATE, 1.5).fm(50e3, 30, 0.2, 1.0).fm(-50e3, 30, 1.1, 1.4)
    captures = [
        {"frequency": 100e6, "datetime": "2024-03-01T12:00:00.000000Z"},
        {"sample_start": 100_000, "datetime": "2024-03-01T12:00:10.500000Z"},
        {"sample_start": 200_000, "frequency": 100.17e6},
    ]
    save_sigmf("in", band.samples.tobytes(), "cf32_le", captures, sample_rate=RATE)
    command(f"listen in {channels} --device {remote_device} -o out")
    rows = rows_in()
    assert_heard(rows, [(50e3, 0.2, 0.5), (50e3, 10.5, 11), (120e3, 11.1, 11.4)])
    assert [row.cells["flags"] for row in rows] == ["cut", "cut", ""]
    assert rows[1].cells["utc"] == "2024-03-01T12:00:10.500Z"
    assert rows[1].cells["file"] == "20240301T120010.500Z_100.05MHz.wav"


def test_the_pipe_stays_with_one_transmission_and_keeps_time(command):
    band = Band(RATE, 2.0).fm(50e3, 30, 0.2, 0.7, 500).fm(-50e3, 30, 0.4, 1.6, 900)
    done = command(f"{band.save()} --spacing 25k --audio-rate 22050 -o - -o out")
    piped = np.frombuffer(done.stdout, "<i2") / 32767
    assert len(piped) == 2 * 22050
    second, first = rows_in()
    expected = np.zeros_like(piped)
    for row, from_s in ((first, 0), (second, 1.05)):
        start = round(row.start_s * 22050)
        skipped = max(round(from_s * 22050) - start, 0)
        expected[start + skipped : start + len(row.audio)] = row.audio[skipped:]
    handover = slice(round(0.95 * 22050), round(1.05 * 22050))  # at the first one's hang
    piped[handover] = 0
    np.testing.assert_array_equal(piped, expected)
    assert "2 transmissions on 7 channels" in done.stderr


def test_it_plays(command, tmp_path):
    """On an ALSA device that writes a file."""
    pytest.importorskip("gnuradio.audio")
    Path("alsa.conf").write_text(
        'pcm.tape { type file; slave.pcm { type null }; file "played"; format raw }'
    )
    alsa = {
        "ALSA_CONFIG_PATH": f"{tmp_path}/alsa.conf",
        "GR_CONF_AUDIO_AUDIO_MODULE": "alsa",
    }
    line = Band(RATE, 1.0).fm(50e3, 30, 0.2, 0.7).save() + " --select 100.05M --play"
    command(f"{line} --audio-device tape -o out", env=os.environ | alsa)
    (row,) = rows_in()
    played = np.fromfile("played", "<i4") / 2**31
    assert len(played) >= 16000, "the end was left in the device's buffer"
    played = played[round(row.start_s * 16000) :]
    np.testing.assert_allclose(played[: len(row.audio)], row.audio, atol=1e-4)
    command.fails(line, "cannot play on the default sound device", env=os.environ | alsa)


@pytest.mark.parametrize(("most_bytes", "full"), [(20_001, "MHz.wav"), (700, "log.csv")])
def test_after_a_full_disk_the_log_agrees_with_the_files(command, most_bytes, full):
    line = Band(RATE, 1.0).save() + " --spacing 12.5k --squelch off -o out"
    line += " --time 10ms" * (full == "log.csv")
    too_large = limited(resource.RLIMIT_FSIZE, most_bytes)
    command.fails(line, f"{full}: File too large", **too_large)
    rows = rows_in()
    if full == "log.csv":
        assert 5 < len(rows) < 15
    else:
        assert [(len(row.audio), row.cells["flags"]) for row in rows] == [
            (9978, "cut")
        ] * 15


def test_a_device_that_fails_leaves_whole_files(command):
    line = Band(RATE, 10.0).fm(50e3, 30).save() + " --spacing 25k --device fake -o out"
    failing = "from gpudsp import _core; _core.fake_fail_after(300)"
    command.fails(line, "fake", first=failing)
    (row,) = rows_in()
    assert 0 < row.end_s < 10
    assert row.cells["flags"] == "cut"


@pytest.mark.parametrize("leaves", [True, False])
def test_a_reader_that_leaves_or_stalls_costs_no_file(command, leaves):
    line = Band(RATE, 6.0).fm(50e3, 30).save() + " --select 100.05M --audio-rate 48k"
    process = command.start(f"{line} -o - -o out")
    os.read(process.stdout.fileno(), 100)
    if leaves:
        process.stdout.close()
    else:
        process.terminate()
    assert process.wait(60) == (1 if leaves else 128 + signal.SIGTERM)
    told = b"its reader closed the pipe" if leaves else b"an output takes no more"
    assert told in process.stderr.read()
    assert len(rows_in()) == 1


@pytest.mark.usefixtures("radio")
class TestOnARadio:
    @pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
    def test_a_signal_finishes_the_files(self, command, number):
        process = command.start(f"{RADIO} {TUNED}")
        wait_for_files(2)
        command.fails(
            f"{RADIO} {TUNED} --force", "another program is writing out/log.csv"
        )
        process.send_signal(number)
        finish(process)
        low, high = rows_in()
        assert (low[:2], high[:2]) == ((99.925e6, 0), (100.05e6, 0))
        assert low.end_s == high.end_s > 0.5
        started = datetime.fromisoformat(low.cells["utc"].replace("Z", "+00:00"))
        assert 0 < datetime.now().timestamp() - started.timestamp() < 120

    def test_one_that_vanishes(self, command):
        command.fails(
            f"{RADIO},vanish_at=0.5 {TUNED} --timeout 1", "has it been unplugged?"
        )
        assert_heard(rows_in(), [(-75e3, 0, 0.5), (50e3, 0, 0.5)])

    @pytest.mark.parametrize("has_clock", [True, False])
    def test_an_overflow(self, command, has_clock):
        radio = f"{RADIO},overflow_at=0.3,overflow_samples=25000,time={has_clock:d}"
        command(f"{radio} {TUNED} --time 0.6")
        before, after = rows_in()[:2]
        assert (before.end_s, before.cells["flags"]) == (0.3, "cut")
        assert after.cells["flags"] == ("cut" if has_clock else "cut untimed")
        if has_clock:
            assert (after.start_s, after.end_s) == pytest.approx((0.4, 0.7))
