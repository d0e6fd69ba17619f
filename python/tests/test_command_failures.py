"""A failure is one line that names its cause, and it loses nothing."""

import os
import resource
import signal
from pathlib import Path
from subprocess import PIPE, TimeoutExpired

import h5py
import numpy as np
import pytest
from graphs.command import finish, metadata_of, save, save_sigmf, table, wait_for_bytes
from operations.samples import noise
from scipy.io import wavfile

IN = "in_100M_1000k.cf32"


@pytest.fixture(autouse=True)
def _recording(command):
    save(IN, noise(100_000))


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("psd absent.cu8", "absent.cu8: No such file or directory"),
        ("psd .", ". is a folder"),
        ("psd a.cu8", "the sample rate of a.cu8 is unknown; give --rate"),
        ("psd a.bin --rate 1M", "the format of a.bin is unknown; give --format"),
        ("psd a_250k_1000k.cu8", "may mean 250 kS/s or 1 MS/s; give --rate"),
        ("psd empty_1k.cu8", "empty_1k.cu8 holds no samples"),
        ("psd - --format cu8 --rate 1M", "standard input gave no samples"),
        ("psd text.wav", "cannot read text.wav"),
        ("psd text.wav --format cu8", "text.wav has no WAV data chunk"),
        ("psd a.wav --streams 3", "a.wav has 2 channels"),
        ("psd a.sigmf-data", "a.sigmf-meta: No such file or directory"),
        (f"psd {IN} --pick 1", "has 1 stream, numbered from 0"),
        (f"psd {IN} -n 2^20 -o a.csv", "gave fewer than 1,048,576 samples; lower --bins"),
        (f"psd {IN} --window square", "--window is 'square'; use kaiser:BETA, tukey"),
        (f"psd {IN} -n 1e9", "--bins is 1000000000; use 1 to"),
        ("psd nan_1k.cf32", "no part of the input gives a finite result"),
        (f"psd {IN} --device cuda:63", "no usable GPU"),
        (f"psd {IN} -o a.txt", "cannot write spectra to a.txt"),
        (f"psd {IN} -o no/a.csv", "there is no folder no"),
        (f"psd {IN} -o a.csv -o ./a.csv", "would be written twice"),
        (f"psd {IN} --plot a.jpeg", "--plot is a.jpeg; use a name in .png"),
        (f"resample {IN} --to 48k", "there is nowhere to write"),
        (f"resample {IN} --to 1 -o a", "do it in two steps"),
        (f"resample {IN} --to 48k -o a.xyz", "the format of a.xyz is unknown"),
        (f"resample {IN} --to 48k -o a.f32", "the output is complex, and f32 is not"),
        (f"resample {IN} --to 48k -o b.cu8 --out-format ci8", "but b.cu8 says cu8"),
        (f"resample {IN} --to 48k -o /dev/full", "/dev/full: No space left on device"),
        (f"channelize {IN} --spacing 300k", "does not divide the rate, 1 MS/s"),
        (f"channelize {IN} -n 8 --oversample 3", "use 8/D for a whole D"),
        (f"channelize {IN} -n 8 --map 8", "a channel of --map is 8; use 0 to 7"),
        (f"channelize {IN} -n 2^24", "--channels is"),
        (f"channelize {IN} -n 8 --atten 900", "--atten is 900"),
        (f"channelize {IN} -n 8 --passband 0.8", "--passband is 0.8; use up to 0.4"),
        (f"resample {IN} --to 48k --passband 0.499999 -o b", "a lower --passband"),
        (f"correlate {IN} {IN} -R 2^25 -N 2^25", "--resolution is"),
        (f"correlate {IN} {IN} --feeds xyz -o a.uvh5", "--feeds is"),
        (f"correlate {IN} {IN} --site 100,0 -o a.uvh5", "the latitude of --site is 100"),
        (f"psd {IN} --device foo", "--device is"),
        (f"channelize {IN} -n 8 --select 433M", "a frequency of --select is 433000000"),
        (f"channelize {IN} --select 100M", "give --channels or --spacing, or else"),
        (f"channelize {IN} -n 8 --select 100.1M --atten 130", "--atten is 130; use 20"),
        (f"channelize {IN} -n 8 --select 100.1M --oversample 9", "up to the input's 1 M"),
        (f"channelize {IN} -n 8 --select 100.1M --passband 0.6", "0.6; use up to 0.5"),
        (f"channelize {IN} -n 8 --select 100M --bandwidth 126k", "use up to 125 kHz"),
        (f"channelize {IN} --select 100M --bandwidth 1k,2k", "--bandwidth has 2 values"),
        (f"channelize {IN} -n 8 --bandwidth 101k", "use up to 100 kHz"),
        (f"channelize {IN} -n 8 --bandwidth 1k,2k", "give one, or use --select"),
        (f"resample {IN} --to 48k -o soapy:driver=x", "gpudsp does not transmit"),
        (f"channelize {IN} -n 4 -o tcp://127.0.0.1:5555", "is an address; use NAME"),
        (f"psd {IN} -o zmq:ipc://a.csv", "is an address; use NAME.csv"),
        (f"psd {IN} --plot udp:a.png", "--plot udp:a.png is an address"),
        (f"correlate {IN} {IN} -o soapy:a.csv", "gpudsp does not transmit"),
        (f"resample {IN} --to 48k -o a.vdif --out-format cu8", "samples as .vdif"),
        (f"resample {IN} --to 48k -o b --out-format sc16q11", "no type for ci16q11"),
        (f"correlate {IN}", "that makes 1 input; give 2 to 64"),
        (f"correlate {IN} a_100M_250k.cf32", "the rates differ"),
        (f"correlate {IN} {IN} -o a.h5", "cannot write visibilities to a.h5"),
        (f"correlate {IN} {IN} --track sun", "--track needs --site"),
        (f"correlate {IN} {IN} -N 100", "--resolution is 4096; use from 2 to the 100"),
        (f"correlate {IN} {IN} --calibration a.cu8", "a.cu8"),
    ],
)
def test_what_cannot_be_done(command, line, message):
    for (
        name
    ) in "a.cu8 a.bin a_250k_1000k.cu8 text.wav a.sigmf-data a_100M_250k.cf32".split():
        Path(name).write_text("no radio made it" * 100)
    Path("empty_1k.cu8").touch()
    save("nan_1k.cf32", np.full(5000, np.nan, complex))
    wavfile.write("a.wav", 8000, np.zeros((100, 2), np.int16))
    before = contents()
    command.fails(line, message)
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        (f"psd {IN} --format wav", "'wav' is not a known format; use one of cf32"),
        (f"psd {IN} --rate fast", "'fast' is not a number of hertz"),
        (f"resample {IN} -o a", "one of the arguments --to --ratio is required"),
    ],
)
def test_a_wrong_command_line(command, line, message):
    command.fails(line, message, status=2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"global": {', '"global" {', "it is not JSON: Expecting ':' delimiter: line 2"),
        ('"global"', '"globe"', 'it has no "global" object'),
        ("cf32_le", "cf24", 'core:datatype is "cf24", which is not a known format'),
        ("core:sample_rate", "rate", "it has no core:sample_rate; give --rate"),
        (
            "1000000.0",
            '"1M"',
            'core:sample_rate is "1M", where it needs a number above 0',
        ),
        ("1000000.0", "NaN", "core:sample_rate is NaN"),
        ('channels": 1', 'channels": 0', "core:num_channels is 0"),
        ('start": 0', 'start": 0.5', "core:sample_start is 0.5, where it needs a whole"),
        (
            "2024-03-01",
            "01/03/2024",
            "core:datetime '01/03/2024T12:00:00Z' is not a time",
        ),
        ('"annotations": []', '"annotations": 3', '"annotations" is not a list'),
    ],
)
def test_broken_metadata(command, old, new, message):
    start = {"datetime": "2024-03-01T12:00:00Z"}
    save_sigmf("in", noise(5000).tobytes(), "cf32_le", [start], num_channels=1)
    meta = Path("in.sigmf-meta")
    meta.write_text(meta.read_text().replace(old, new))
    command.fails("psd in", f"in.sigmf-meta: {message}")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (f"resample {IN} --to 48k -o a.cf32", "a.cf32"),
        (f"resample {IN} --to 48k -o a", "a.sigmf-meta"),
        (f"channelize {IN} -n 4 -o a", "a_ch3.sigmf-data"),
        (f"psd {IN} -o a.csv", "a.csv"),
        (f"psd {IN} -o a.h5", "a.h5"),
        (f"correlate {IN} {IN} -o a.csv", "a.csv"),
        (f"correlate {IN} {IN} --save-calibration a.json", "a.json"),
    ],
)
def test_only_force_overwrites(command, line, name):
    Path(name).write_text("precious" * 100_000)
    before = contents()
    command.fails(line, f"{name} exists; give --force")
    command.fails(f"{line} --force --device cuda:63", "no usable GPU")
    assert contents() == before
    command(f"{line} --force")
    assert b"precious" not in Path(name).read_bytes()


def test_not_even_force_overwrites_the_input(command):
    save_sigmf("in", noise(100).tobytes(), "cf32_le")
    os.symlink(IN, "soft.cf32")
    os.link(IN, "hard.cf32")
    before = contents()
    for source, name in [(IN, IN), (IN, "soft.cf32"), (IN, "hard.cf32"), ("in", "in")]:
        command.fails(f"resample {source} --to 48k -o {name} --force", "is an input")
    with open(IN, "rb") as file:
        line = f"resample - --format cf32 --rate 1M --to 48k -o {IN} --force"
        command.fails(line, "is an input", stdin=file)
    with open(IN, "ab") as file:
        command.fails(f"resample {IN} --to 48k -o -", "is an input", stdout=file)
    assert contents() == before


def with_room_for(size):
    """A file that would pass this size fails as it does on a full disk."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return {"preexec_fn": limit}


# GNU Radio's rings are files too, so the limit has to be above their size.
ROOM = (1 << 24) + 3
ENDLESS = "/dev/urandom --format ci8 --rate 1M --device cpu"


def test_a_full_disk_leaves_whole_samples(command):
    line = f"resample {ENDLESS} --ratio 1 -o out"
    command.fails(line, "cannot write out.sigmf-data: File too", **with_room_for(ROOM))
    assert os.path.getsize("out.sigmf-data") == ROOM // 8 * 8
    assert metadata_of("out")["global"]["sample_rate"] == 1e6


def test_a_full_disk_leaves_whole_spectra(command):
    line = f"psd {ENDLESS} -n 2^16 --interval 1us -o out.h5"
    told = command(line, status=1, **with_room_for(ROOM)).stderr
    assert told.endswith("\ngpudsp: cannot write out.h5: File too large\n")
    with h5py.File("out.h5") as file:
        assert len(file["power"]) == len(file["time_s"]) > 50
        assert np.min(file["power"]) > 0


def test_a_full_disk_stops_the_correlator(command):
    line = f"correlate {ENDLESS} --streams 2 --no-calibrate -R 2^15 -N 2^18 -o out.csv"
    told = command(line, status=1, **with_room_for(ROOM)).stderr
    assert told.endswith("out.csv, so the recording ends: File too large\n")
    assert np.loadtxt("out.csv", complex, delimiter=",", skiprows=1).shape[1] == 1 << 15


@pytest.mark.parametrize("line", ["resample --to 48k", "psd --interval 10ms"])
def test_a_closed_pipe(command, line):
    process = command.start(f"{line} {ENDLESS} -o -")
    assert process.stdout.read(100)
    process.stdout.close()
    told = finish(process, 1).stderr
    assert told == "gpudsp: cannot write standard output: its reader closed the pipe\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_files_of_a_recording(command, number):
    with open("long_1000k.cu8", "wb") as file:
        file.truncate(1 << 38)
    process = command.start("psd long_1000k.cu8 --interval 1s -o a.h5 -o a.csv")
    wait_for_bytes("a.csv")
    process.send_signal(number)
    assert (
        "interrupted; the output holds what was read"
        in finish(process, 128 + number).stderr
    )
    with h5py.File("a.h5") as file:
        assert file["power"].size == len(table("a.csv")) > 0


def test_a_silent_pipe_can_time_out(command):
    process = command.start("psd - --format cu8 --rate 1M --timeout 0.2", stdin=PIPE)
    assert process.wait(60) == 1
    assert (
        process.stderr.read() == b"gpudsp: standard input has given nothing for 0.2 s\n"
    )


def test_results_that_cannot_be_printed(command):
    with open("/dev/full", "w") as full:
        command.fails(f"channelize {IN} -n 8", "standard output: No space", stdout=full)


def test_a_signal_ends_a_silent_pipe_and_loses_no_sample(command):
    reader, writer = os.pipe()
    line = "resample - --format cf32 --rate 1M --ratio 2 -o out"
    process = command.start(line, stdin=reader)
    os.write(writer, noise(4000).tobytes())
    wait_for_bytes("out.sigmf-data")
    process.terminate()
    finish(process)
    assert os.path.getsize("out.sigmf-data") == 8000 * 8
    os.close(reader)
    os.close(writer)


def test_a_second_signal_ends_a_run_whose_files_cannot_be_finished(command):
    pytest.importorskip("matplotlib")
    os.mkfifo("unread.png")
    process = command.start(f"psd {ENDLESS} --interval 1s -o a.csv --plot unread.png")
    wait_for_bytes("a.csv")
    process.terminate()
    with pytest.raises(TimeoutExpired):
        process.wait(0.5)
    process.terminate()
    assert "interrupted again" in finish(process, 128 + signal.SIGTERM).stderr


def test_a_signal_ends_a_run_whose_reader_is_stuck(command):
    process = command.start(f"resample {ENDLESS} --ratio 1 -o -")
    assert process.stdout.read(8)
    process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM
    assert b"an output takes no more" in process.stderr.read()
