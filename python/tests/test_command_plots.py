"""--plot. An SVG file keeps its words, so that they can be checked."""

import re
from pathlib import Path

import numpy as np
import pytest
from gnuradio.gpudsp.cli.history import History
from graphs.command import save, save_sigmf
from operations.samples import noise

pytest.importorskip("matplotlib")
TIME = "Time (s) from 2024-03-01T12:00:00Z"


def words_in(name):
    return set(re.findall("<!-- (.*) -->", Path(name).read_text()))


@pytest.mark.parametrize(
    ("line", "labels"),
    [
        ("psd", ["Power density (dBFS/Hz)", "Stream 1"]),
        ("resample --to 800k", ["Power density (dBFS/Hz)"]),
        ("channelize -n 16", ["Channel power (dBFS)"]),
        ("channelize -n 4 --select 1420M,1420.01M,1420.3M", ["Channel power (dBFS)"]),
        ("channelize -n 2000", ["Channel power (dBFS)"]),
        ("correlate -R 64 -N 4096", ["Lag peak", "Phase (degrees)", "Amplitude (dBFS)"]),
        ("correlate -R 64 --mode test", ["Delay taken out of input 1 (ns)"]),
    ],
)
def test_axes_have_real_units(command, line, labels):
    start = {"frequency": 1420e6, "datetime": "2024-03-01T12:00:00Z"}
    save_sigmf(
        "in", noise(100_000).repeat(2).tobytes(), "cf32_le", [start], num_channels=2
    )
    assert command(f"{line} in --plot a.svg").stderr == ""
    words = words_in("a.svg")
    assert {"in.sigmf-data", "Frequency (MHz)", TIME, *labels} <= words
    assert words & {"1420.0", "1420.00"}


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("psd -n 64", "Frequency from the centre (kHz)"),
        ("channelize -n 4", "The first of 3 tunings"),
    ],
)
def test_a_sweep(command, line, label):
    captures = [{"sample_start": 5000 * n, "frequency": 1e8 + 1e6 * n} for n in range(3)]
    save_sigmf("in", noise(15_000).tobytes(), "cf32_le", captures)
    assert command(f"{line} in --plot a.svg").stderr == ""
    assert {"Frequency (MHz)", label} <= words_in("a.svg")


@pytest.mark.parametrize("line", ["psd", "channelize -n 4", "correlate --streams 2"])
def test_silence_with_no_frequency_and_an_odd_name(command, line):
    save("$_^$.cf32", np.zeros(40_000, complex))
    command(f"{line} $_^$.cf32 --rate 48k --plot a.svg")
    assert {"Frequency from the centre (kHz)", "Time (s)"} <= words_in("a.svg")


def test_a_waterfall_stays_small_and_true():
    history = History(8)
    for second in range(1000):
        history.add(second, 1, np.array([second + 0.5]))
    assert list(history.edges_s) == [*range(0, 1000, 128), 1000]
    np.testing.assert_allclose(history.rows[:, 0], history.middles_s)
