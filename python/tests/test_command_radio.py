"""The command on a live radio: SoapySDR's test device, through the real Soapy source."""

import json
import re
import signal
import time
from datetime import datetime
from pathlib import Path

import h5py
import numpy as np
import pytest
from gnuradio.gpudsp.cli import clocks
from graphs.command import finish, metadata_of, table, wait_for_bytes

pytestmark = pytest.mark.usefixtures("radio")
RADIO = "soapy:driver=gpudsp_test"
TUNED = "--rate 250k --freq 100M"
RTL_SDR = ",min_freq=24e6,direct_samp="


@pytest.mark.parametrize(
    ("flags", "streamed"),
    [("", "CF32"), ("--format ci8", "CS8"), ("--format ci16", "CS16")],
)
def test_it_tunes_and_streams_each_format(command, flags, streamed):
    line = f"psd {RADIO},tones=100.05e6,log=log {TUNED} --gain 30 --time 0.2 {flags}"
    done = command(f"{line} -n 1000 --scaling spectrum")
    level = re.search(rb"The peak is at 100.05 MHz: (\S+) dBFS", done.stdout)[1]
    assert 10 ** (float(level) / 20) == pytest.approx(0.25, abs=1 / 256)  # 8 bits' step
    assert re.search(rb"50,000 samples in .*, 0 overflows", done.stdout)
    log = Path("log").read_text().splitlines()
    assert {"rate 250000", f"format {streamed}", "gain 0 30"} <= set(log)
    requests = [int(line.split()[1]) for line in log if line.startswith("largest")]
    assert max(requests) <= 0.02 * 250e3


def test_an_overflow_is_counted_and_marked(command):
    before_s = time.time()
    radio = f"{RADIO},overflow_at=0.1,overflow_samples=5000"
    done = command(f"channelize {radio} {TUNED} --time 0.2 -n 10 --map 1 -o out")
    assert done.stdout.endswith(b", 1 overflow\n")
    first, second = metadata_of("out")["captures"]
    start_s, resumed_s = (
        datetime.fromisoformat(c["datetime"][:26] + "+00:00").timestamp()
        for c in (first, second)
    )
    assert before_s - 0.01 < start_s < time.time()
    assert (second["sample_start"], second["global_index"]) == (2500, 3000)
    assert resumed_s - start_s == pytest.approx(0.12, abs=2e-6)


@pytest.mark.parametrize("rest", ["2", "0 --trust-freq"])
def test_an_rtl_sdr_on_hf_at_its_true_level(command, rest):
    """This one's ci16 has only 12 bits."""
    radio = f"{RADIO},tones=7.15e6,full_scale=2048{RTL_SDR}{rest}"
    line = f"psd {radio} --rate 250k --freq 7.1M --time 0.05 -n 1000 --scaling spectrum"
    assert b"The peak is at 7.15 MHz: -12.0 dBFS" in command(line).stdout


@pytest.mark.parametrize("clock", ["time=0", "clock_pace=2", "clock_pace=0.5"])
def test_an_overflow_of_unknown_length_is_marked(command, clock):
    radio = f"{RADIO},overflow_at=0.4,{clock}"
    command(f"resample {radio} {TUNED} --time 0.5 --to 50k -o out -o out.cf32")
    for metadata in map(metadata_of, ("out", "out.cf32")):
        assert metadata["annotations"] == [
            {"sample_start": 20000, "label": "samples missing"}
        ]
        assert metadata["captures"][1] == {"sample_start": 20000, "frequency": 100e6}


def test_after_a_long_gap_a_wrong_clock_gives_way_to_the_computers(command):
    radio = f"{RADIO},overflow_at=0.1,overflow_samples=250000,clock_pace=2"
    command(f"psd {radio} {TUNED} --time 0.3 -n 250 --overlap 0 --interval 50ms -o a.h5")
    with h5py.File("a.h5") as file:
        assert list(file["flagged"]) == [False, False, True, False, False, False]
        assert file["time_s"][-1] == pytest.approx(1.25, abs=clocks.EARLY_S)


@pytest.mark.parametrize(
    ("clock_s", "counted_s", "waited_s", "is_believable"),
    [
        (0.12, 0.1, 0.05, True),
        (0.24, 0.1, 0.12, False),
        (5, 0.1, 5.2, True),
        (10, 0.1, 5.2, False),
        (86400, 86399, 86395, True),  # crystals differ
        (110, 99, 100, False),
        (60, 50, 120, False),
    ],
)
def test_which_clocks_are_believed(clock_s, counted_s, waited_s, is_believable):
    assert clocks.Elapsed(clock_s, counted_s, waited_s).is_believable == is_believable


def test_an_overflow_that_gnu_radio_only_prints_is_marked(command):
    """As before 3.10.5. The tone shows where samples are missing."""
    old = "from gnuradio import gr; gr.version = lambda: '3.10.1.1'"
    radio = f"{RADIO},tones=100.001e6,overflow_at=0.3,overflow_samples=1111"
    done = command(f"resample {radio} {TUNED} --time 0.5 --ratio 1 -o out", first=old)
    assert done.stdout.endswith(b", 1 overflow\n")
    (note,) = metadata_of("out")["annotations"]
    samples = np.fromfile("out.sigmf-data", np.complex64)
    turns = np.angle(samples[1:] / samples[:-1]) / (2 * np.pi)
    assert list(np.flatnonzero(abs(turns - 1e3 / 250e3) > 1e-5) + 1) == [
        note["sample_start"]
    ]


@pytest.mark.parametrize("how", ["loud", "silent"])
def test_a_radio_that_goes_away(command, how):
    radio = f"{RADIO},noise=0.1,vanish_at=0.2,vanish={how}"
    line = f"psd {radio} {TUNED} --timeout 1 -n 100 --overlap 0 -o out.h5"
    command.fails(line, "has given no samples for 1 s; has it been unplugged?")
    with h5py.File("out.h5") as file:
        assert list(file["averages"]) == [500]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (f",absent=1 {TUNED}", "is it plugged in"),
        (f"x {TUNED}", "cannot open soapy:driver=gpudsp_testx"),
        (" --freq 100M", "needs --rate"),
        (" --rate 1M", "needs --freq"),
        (" --rate 50M --freq 100M", "Unsupported sample rate"),
        (" --rate 1M --freq 10G", "--freq is 10 GHz; use 1 MHz to 6 GHz"),
        (f" {TUNED} --gain 500", "--gain is 500; use"),
        (f" {TUNED} --format cu8", "a radio gives ci16, ci8 or cf32"),
        (f" {TUNED} --streams 2", "channel"),
        (f",formats=CS16 {TUNED}", "CF32"),
        (f" {TUNED} --bytes 0", "--bytes is for a file or a pipe"),
        (f"{RTL_SDR}0 --rate 1M --freq 7.1M", "add ,direct_samp=2 to the radio's name"),
        (f"{RTL_SDR}2 {TUNED}", "use 0 Hz to 28.8 MHz, or leave out direct_samp"),
        (f",unlocked_above=90e6 {TUNED}", "its tuner does not lock at 100 MHz"),
    ],
)
def test_a_radio_that_cannot_do_it(command, rest, message):
    command.fails(f"psd {RADIO}{rest} -o out.csv", message)
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_live_run_well(command, number):
    line = f"psd {RADIO},noise=0.1 {TUNED} -n 64 --interval 50ms -o a.csv -o a.h5"
    process = command.start(line)
    wait_for_bytes("a.csv")
    process.send_signal(number)
    assert finish(process).stderr == ""
    with h5py.File("a.h5") as file:
        assert file["power"].size == len(table("a.csv")) > 0


def test_two_radios_correlate_with_the_defaults_of_effex(command):
    radios = f"{RADIO},noise=0.1,log=log {RADIO},noise=0.1,offset=777"
    assert "give --calibrate" in command(f"correlate {radios}", status=1).stderr
    done = command(f"correlate {radios} -T 1.5 -o out.csv --save-calibration c.json")
    assert float(re.search(rb"coherence (\S+)", done.stdout)[1]) > 0.99
    assert not np.isnan(json.loads(Path("c.json").read_text())["offset_samples"]).any()
    heading = Path("out.csv").read_text().partition("\n")[0]
    assert heading.endswith(
        "bandwidth:2400000.0,frequency:1420400000.0,num_samp:262144,resolution:4096,"
        "gain:49.6,mode:SPECTRUM"
    )
