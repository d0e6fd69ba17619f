"""Outputs keep out of each other's way, and say what is wrong with their samples."""

import os
import resource
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest
from gnuradio.gpudsp._atomic_file import AtomicFile, write_whole
from gnuradio.gpudsp.cli import parser
from gnuradio.gpudsp.cli.destinations import check
from graphs.command import (
    copied,
    figure_in,
    finish,
    metadata_of,
    save,
    save_sigmf,
    told_at_exit,
    wait_for_bytes,
)
from operations.samples import noise

PIPED = "- --format cf32 --rate 1M"
ENDLESS = "/dev/urandom --format ci8 --rate 1M --device cpu"


def listed():
    return sorted(os.listdir())


@pytest.mark.parametrize(
    "line", ["psd --interval 1s -o s.h5", "correlate --streams 2 -R 64 -o s.csv"]
)
def test_force_after_a_kill_writes_the_same_name_and_tidies_up(command, line):
    name = line.split()[-1]
    Path(f"{name}.spare").write_text("precious")
    process = command.start(f"{line} {ENDLESS}")
    wait_for_bytes(name)
    command.fails(f"{line} {ENDLESS} --force", f"another program is writing {name}")
    process.kill()
    process.wait(60)
    assert len(listed()) > 2
    command(f"{line} {ENDLESS} --time 0.1 --force")
    assert listed() == [name, f"{name}.spare"]
    assert Path(f"{name}.spare").read_text() == "precious"


def waiting(command, line):
    """A command that has claimed its outputs, and has had no whole sample."""
    process = command.start(f"{line} {PIPED} --bytes {1 << 21}", stdin=PIPE)
    process.stdin.write(bytes(1 << 21))  # more than a pipe holds
    process.stdin.flush()
    return process


@pytest.mark.parametrize("force", ["", "--force"])
def test_of_two_commands_on_one_output_the_second_is_refused(command, force):
    first = waiting(command, f"resample --ratio 1 -o out {force}")
    line = f"resample {ENDLESS} --to 48k --time 0.1 -o out {force}"
    command.fails(line, "another program is writing out.sigmf-meta")
    finish(first, piped=noise(100).tobytes())
    assert metadata_of("out")["global"]["sample_rate"] == 1e6
    assert Path("out.sigmf-data").read_bytes() == noise(100).tobytes()


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("resample --ratio 1 -o out", "out.sigmf-meta"),
        ("resample --ratio 1 -o out", "out.sigmf-data"),
        ("psd -o out.h5", "out.h5"),
        ("correlate --streams 2 -R 64 -o out.csv", "out.csv"),
    ],
)
def test_a_file_that_comes_during_the_run_is_not_replaced(command, line, name):
    process = waiting(command, line)
    Path(name).write_text("precious")
    assert "exists" in finish(process, 1, noise(10_000).tobytes()).stderr
    assert [path for path in listed() if os.path.getsize(path)] == [name]
    assert Path(name).read_text() == "precious"


def test_an_atomic_file_replaces_none_that_takes_its_name(tmp_path):
    path, warnings = tmp_path / "a.csv", []
    with AtomicFile(path, warnings.append) as first, AtomicFile(path, print) as second:
        assert second.path.name == "a-1.csv"
        second.path.write_text("precious")
        with pytest.raises(FileExistsError):
            second.commit()
        first.write(b"one")
        first.commit()
        path.rename(tmp_path / "moved")
        path.write_text("precious")
        first.write(b"two")
        first.commit()
    assert "another file has taken its name" in warnings[0]
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {
        "a.csv": "precious",
        "a-1.csv": "precious",
        "moved": "onetwo",
    }


def test_a_whole_write_where_there_are_no_links(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    write_whole(path := tmp_path / ("x" * 255), b"first", False)
    with pytest.raises(FileExistsError):
        write_whole(path, b"second", False)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"first"]


def test_an_output_that_fails_costs_the_later_ones_nothing(command):
    save("in.cf32", noise(1000))
    line = "resample in.cf32 --rate 1M --ratio 1 -o /dev/full -o out.cf32"
    command.fails(line, "No space left")
    assert Path("out.cf32").read_bytes() == noise(1000).tobytes()


@pytest.mark.parametrize(
    ("name", "is_address"),
    [
        *((name, True) for name in ("SOAPY:x", "rtl_tcp:a.cf32", "udp://h/a.cf32")),
        *((name, True) for name in ("localhost:1234", "10.0.0.1:1234", "driver=hackrf")),
        *((name, False) for name in ("zmq:ipc://a", "./a:b", "2024-03-01T12:00:00.cf32")),
        *((name, False) for name in ("pass_12:30", "/tmp/soapy:x")),
    ],
)
def test_what_is_an_address(name, is_address):
    options = parser().parse_args(["resample", "in", "--to", "1k", "-o", name])
    try:
        check(options, "NAME or zmq:ADDRESS")
    except ValueError as error:
        refusal = str(error)
    else:
        refusal = ""
    assert refusal.endswith(f"give {os.path.abspath(name)}") == is_address


BROKEN = [
    {"sample_start": 0, "frequency": 1e8},
    {"sample_start": 400, "frequency": 2e8},
    {"sample_start": 600, "frequency": 2e8, "global_index": 700},
    {"sample_start": 800, "frequency": 2e8, "global_index": 900},
]
MISSING = [{"sample_start": 800, "label": "samples missing"}]


def test_a_raw_file_has_its_breaks_beside_it(command, judge):
    save_sigmf("in", noise(1000).tobytes(), "cf32_le", BROKEN, MISSING)
    command("resample in --ratio 1 -o out.cf32")
    assert len(judge.recording("out.cf32.sigmf-meta").captures) == 4
    samples, metadata = copied(command, "out.cf32")
    np.testing.assert_array_equal(samples, noise(1000))
    assert (metadata["captures"], metadata["annotations"]) == (BROKEN, MISSING)

    save("out.cf32", noise(1000, 1))  # by another program
    assert copied(command, "out.cf32 --rate 1M")[1]["captures"] == [{"sample_start": 0}]
    os.remove("out.cf32")
    command("resample in --ratio 1 --time 100us -o out.cf32")
    assert "out.cf32.sigmf-meta" not in listed()


@pytest.mark.parametrize(
    ("captures", "flags", "words"),
    [(BROKEN, "", "has a gap or a retune, which"), ([], "--out-format ci8", "clipped")],
)
def test_a_pipe_that_cannot_mark_gets_all_but_is_no_success(
    command, captures, flags, words
):
    save_sigmf("in", noise(1000).tobytes(), "cf32_le", captures)
    line = f"resample in --ratio 1 -o - {flags}"
    failed = command(line, status=1)
    assert words in failed.stderr
    assert failed.stderr.endswith("or give --unmarked\n")
    assert failed.stdout == command(f"{line} --unmarked").stdout


def test_more_channels_than_files_may_be_open_in_long_writes(command):
    """A retune starts a second write to each, after it has been closed."""
    captures = [{"frequency": 1e8}, {"sample_start": 300_000, "frequency": 2e8}]
    save_sigmf("in", noise(600_000).tobytes(), "cf32_le", captures)
    done = command(
        "channelize in -n 300 -q -o out -o - --unmarked --device cpu",
        first=told_at_exit("io"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)),
    )
    frames = np.frombuffer(done.stdout, np.complex64).reshape(2000, 300)
    for channel, samples in enumerate(frames.T):
        assert Path(f"out_ch{channel:03}.sigmf-data").read_bytes() == samples.tobytes()
    assert [
        (c["sample_start"], c["frequency"]) for c in metadata_of("out_ch003")["captures"]
    ] == [
        (0, 100.01e6),
        (1000, 200.01e6),
    ]
    assert figure_in("io", "syscw") < 30 * 300


def test_the_files_of_a_silent_pipe_are_brought_up_to_date(command):
    process = command.start(f"channelize {PIPED} -n 4 -o out", stdin=PIPE)
    process.stdin.write(noise(4000).tobytes())
    process.stdin.flush()
    wait_for_bytes("out_ch3.sigmf-data", 900 * 8)
    finish(process)
    assert os.path.getsize("out_ch3.sigmf-data") == 1000 * 8
