"""The example flowgraphs: compiled by grcc, run under Xvfb, and judged by their plots."""

import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from graphs.companion import command, grcc

pytest.importorskip("gnuradio.qtgui", reason="needs GNU Radio's QT GUI blocks")
pytest.importorskip("gnuradio.soapy", reason="needs GNU Radio's Soapy source")

SOURCE = Path(__file__).parents[2]
EXAMPLES = sorted(path.stem for path in SOURCE.glob("examples/*.grc"))


def read(name):
    return yaml.safe_load((SOURCE / f"examples/{name}.grc").read_text())


def with_a_radio(name, tuning=None, **variables):
    """Switched over as the manual says. With `tuning`, the radio is the test device."""
    flowgraph = read(name)
    names = [block["name"] for block in flowgraph["blocks"]]
    for block in flowgraph["blocks"]:
        states, fields = block["states"], block["parameters"]
        if block["name"].startswith(("sim_", "radio")) or names.count(block["name"]) > 1:
            states["state"] = "enabled" if states["state"] == "disabled" else "disabled"
        if block["name"] == "radio" and tuning:
            fields |= {"driver": "gpudsp_test", "dev_args": repr(tuning)}
        if block["name"] in variables:
            fields["value"] = str(variables[block["name"]])
    return flowgraph


def compile_in(folder, *flowgraphs):
    paths = [folder / f"{each['options']['parameters']['id']}.grc" for each in flowgraphs]
    for path, flowgraph in zip(paths, flowgraphs, strict=True):
        path.write_text(yaml.safe_dump(flowgraph))
    grcc(folder, *paths)
    return paths


@contextlib.contextmanager
def display():
    """Xvfb picks a free number itself, so tests that run side by side cannot clash."""
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    words = "Xvfb -displayfd 1 -nolisten tcp -noreset -screen 0 1280x1024x24".split()
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def watch(folder, flowgraph, plots, steps=({},), sound_card=""):
    """See example_viewer.py. ALSA has no device but `sound_card`."""
    (folder / "alsa.conf").write_text(sound_card)
    with display() as name:
        done = command(
            sys.executable,
            SOURCE / "testing/graphs/example_viewer.py",
            *compile_in(folder, flowgraph),
            json.dumps({"plots": plots, "steps": steps}),
            cwd=folder,
            DISPLAY=name,
            QT_QPA_PLATFORM="xcb",
            ALSA_CONFIG_PATH=str(folder / "alsa.conf"),
        )
    assert "Traceback" not in done.stderr
    return dict(np.load(folder / "seen.npz")), done.stdout


def peaks(seen, key, above_db):
    """The places and the levels of the local maxima in a plot's mean."""
    y = seen[key].mean(0)
    found = (y > above_db) & (y > np.roll(y, 1)) & (y >= np.roll(y, -1))
    return list(seen[f"{key} x"][found]), list(y[found])


def assert_drawn(seen, key):
    """The curve on the screen is highest where the data is, to 1% of its width."""
    rows, columns = np.nonzero(seen[f"{key} drawn"])
    assert len(rows), "the plot is blank"
    drawn = (columns[rows == rows.min()].mean() - columns.min()) / np.ptp(columns)
    y = seen[key].mean(0)
    assert drawn == pytest.approx(y.argmax() / (len(y) - 1), abs=0.01)


def db(amplitudes):
    return list(20 * np.log10(amplitudes))


def test_these_are_all_the_examples():
    judged = "fm_receiver interferometer scanner spectrum_analyser wideband_monitor"
    assert judged.split() == EXAMPLES


@pytest.mark.parametrize("is_radio", [False, True])
def test_the_radio_is_off_until_it_is_switched_on(tmp_path, is_radio):
    for path in compile_in(tmp_path, *map(with_a_radio if is_radio else read, EXAMPLES)):
        program = path.with_suffix(".py").read_text()
        assert ("soapy.source(" in program) == is_radio, path.name
        assert ("blocks.throttle(" in program) != is_radio, path.name


def test_the_spectrum_analyser_shows_its_tones_and_obeys_its_controls(tmp_path):
    steps = [
        {"taper": "flattop"},
        {"center_mhz": 434.9},
        {"averages": 10},
        {"hold": "max"},
    ]
    seen, _ = watch(tmp_path, read("spectrum_analyser"), {"spectrum": [10, 4]}, steps)
    freqs_mhz, levels_db = peaks(seen, "0 spectrum", -45)
    assert freqs_mhz == pytest.approx([433.2, 434.1], abs=1e-3)
    # Noise of power 0.01 in 4096 bins, each 3.77 wide under a flat top.
    noise_rms = np.sqrt(0.01 * 3.77 / 4096)
    assert levels_db == pytest.approx(db(np.hypot([0.1, 0.01], noise_rms)), abs=0.5)
    assert_drawn(seen, "0 spectrum")
    assert peaks(seen, "1 spectrum", -45)[0] == pytest.approx([434.1], abs=1e-3)

    long, short, held = (seen[f"{step} spectrum"][-1, 2500:] for step in (1, 2, 3))
    assert long.mean() == pytest.approx(20 * np.log10(noise_rms), abs=0.2)
    assert short.std() > 2 * long.std()
    assert held.mean() > long.mean() + 3


def test_the_spectrum_analyser_tunes_a_radio(tmp_path, radio):
    flowgraph = with_a_radio("spectrum_analyser", "tones=434.3e6;100.5e6,noise=0.01")
    steps = [{}, {"center_mhz": 100}]
    seen, _ = watch(tmp_path, flowgraph, {"spectrum": [5, 2]}, steps)
    assert peaks(seen, "0 spectrum", -30)[0] == pytest.approx([434.3], abs=1e-3)
    assert peaks(seen, "1 spectrum", -30)[0] == pytest.approx([100.5], abs=1e-3)


MONITOR = {"levels": [10, 2], "detail": [10, 2]}


def test_the_monitor_finds_the_busy_channels_and_looks_into_one(tmp_path):
    steps = [{}, {"watch_mhz": 119.75}]
    seen, _ = watch(tmp_path, read("wideband_monitor"), MONITOR, steps)
    freqs_mhz, levels_db = peaks(seen, "0 levels", -65)
    assert freqs_mhz == pytest.approx([119.175, 119.75, 120.3, 120.775])
    assert levels_db == pytest.approx(db([0.01, 0.1, 0.3, 0.003]), abs=0.3)
    offsets_khz, levels_db = peaks(seen, "0 detail", -65)
    assert offsets_khz == pytest.approx([-5, 0, 5])
    assert levels_db == pytest.approx(db([0.03, 0.3, 0.03]), abs=0.3)
    assert_drawn(seen, "0 levels")
    assert_drawn(seen, "0 detail")
    assert peaks(seen, "1 detail", -65)[0] == pytest.approx([2.5])


def test_the_monitor_watches_a_radio_at_another_rate_and_frequency(tmp_path, radio):
    tuning = "tones=144.5e6;145.3025e6,noise=0.01"
    flowgraph = with_a_radio("wideband_monitor", tuning, samp_rate=2e6, center_freq=145e6)
    seen, _ = watch(tmp_path, flowgraph, MONITOR)
    assert peaks(seen, "0 levels", -30)[0] == pytest.approx([144.5, 145.3])
    assert peaks(seen, "0 detail", -30)[0] == pytest.approx([2.5])


AUDIO_HZ = 48_000
RECEIVER = {"band": [1, 2], "audio_plot": [AUDIO_HZ, AUDIO_HZ // 10]}


def assert_plays(audio, tone_hz, volume=0.3):
    """The stations deviate by 60 of 75 kHz, and de-emphasis takes a little off."""
    spectrum = abs(np.fft.rfft(audio.ravel())) * 2 / audio.size
    loudest = spectrum.argmax()
    assert loudest * AUDIO_HZ / audio.size == tone_hz
    wanted = volume * 0.9 * 60 / 75 / np.hypot(1, 2 * np.pi * tone_hz * 50e-6)
    assert spectrum[loudest] == pytest.approx(wanted, rel=0.02)
    assert np.linalg.norm(np.delete(spectrum, loudest)) < 0.01 * wanted


def test_the_receiver_plays_the_chosen_station_with_no_sound_card(tmp_path):
    steps = [{}, {"station_mhz": 97.3}, {"station_mhz": 98.6, "volume": 1}]
    seen, said = watch(tmp_path, read("fm_receiver"), RECEIVER, steps)
    assert "no sound card" in said
    assert_plays(seen["0 audio_plot"], 1000)
    assert_plays(seen["1 audio_plot"], 400)
    assert_plays(seen["2 audio_plot"], 1600, volume=1)
    busy_mhz = seen["0 band x"][seen["0 band"].mean(0) > -80]
    stations = np.split(busy_mhz, np.flatnonzero(np.diff(busy_mhz) > 0.05) + 1)
    assert list(map(np.mean, stations)) == pytest.approx([97.3, 98.3, 98.6], abs=0.01)


def test_the_receiver_uses_a_sound_card_if_there_is_one(tmp_path):
    pytest.importorskip("gnuradio.audio", reason="needs GNU Radio's Audio Sink")
    card = 'pcm.default { type file; slave.pcm { type null }; file "heard"; format raw }'
    _, said = watch(tmp_path, read("fm_receiver"), RECEIVER, sound_card=card)
    assert "no sound card" not in said
    heard = np.fromfile(tmp_path / "heard", np.int32).reshape(-1, 2) / 2**31
    for side in heard.T:
        assert_plays(side[AUDIO_HZ // 10 : AUDIO_HZ // 5], 1000)


def test_the_receiver_demodulates_a_radio(tmp_path, radio):
    """A bare carrier quiets the hiss, even if it is 15 kHz high."""
    flowgraph = with_a_radio("fm_receiver", "tones=98.315e6,noise=0.01")
    seen, _ = watch(tmp_path, flowgraph, RECEIVER, [{}, {"station_mhz": 97.3}])
    assert abs(seen["0 audio_plot"]).max() < 1e-3
    assert seen["1 audio_plot"].std() > 0.01
    assert peaks(seen, "0 band", -70)[0] == pytest.approx([98.315], abs=5e-3)
    assert_drawn(seen, "0 band")


def test_the_scanner_plays_the_stations_that_are_over_its_squelch(tmp_path):
    """They are at -20, -40 and -60 dB, and each deviates by half of 5 kHz."""
    steps = [{}, {"squelch_db": -70}, {"squelch_db": -30}, {"squelch_db": -10}]
    plots = {"audio_plot": [AUDIO_HZ, AUDIO_HZ // 10]}
    seen, _ = watch(tmp_path, read("scanner"), plots, steps)
    for step, tones_hz in enumerate([[400, 1000], [400, 1000, 1600], [400], []]):
        levels = abs(np.fft.rfft(seen[f"{step} audio_plot"].ravel())) * 20 / AUDIO_HZ
        assert list(10 * np.flatnonzero(levels > 0.01)) == tones_hz
        wanted = 0.3 * 0.9 / 2 / np.hypot(1, 2 * np.pi * np.array(tones_hz) * 75e-6)
        assert levels[levels > 0.01] == pytest.approx(wanted, rel=0.05)


def test_the_interferometer_shows_fringes_turning_and_stopped_and_records(tmp_path):
    pytest.importorskip("erfa")
    h5py = pytest.importorskip("h5py")
    flowgraph = read("interferometer")
    [recorder] = [block for block in flowgraph["blocks"] if block["name"] == "recorder"]
    recorder["states"]["state"] = "enabled"
    plots = {"drifting_plot": [0, 200], "stopped_plot": [0, 200]}
    seen, _ = watch(tmp_path, flowgraph, plots)
    drifting, stopped = (seen[f"0 {name}"].ravel() for name in plots)

    # An east-west baseline, at the transit. Precession and the example's 2 degrees of
    # hour angle take off 0.2%.
    wavelengths = 1500 * 1420.4e6 / 299_792_458
    fringe_hz = 7.292115e-5 * wavelengths * np.cos(np.radians(40.734))
    rate_rad_s = np.polyfit(np.arange(200) / 50, np.unwrap(np.angle(drifting)), 1)[0]
    assert rate_rad_s == pytest.approx(2 * np.pi * fringe_hz, rel=0.005)
    # Noise leaves 1.9 degrees RMS in a point, and under 0.3 in a second's mean.
    assert abs(np.angle(stopped, deg=True)).max() < 9
    assert abs(np.angle(stopped.reshape(4, -1).mean(1), deg=True)).max() < 1
    assert abs(stopped).mean() == pytest.approx(0.5, abs=0.01)

    with h5py.File(tmp_path / "cygnus.uvh5") as file:
        recorded = file["Data/visdata"][1::3].ravel()
    assert recorded.mean() == pytest.approx(0.5, abs=0.01)


def test_the_interferometer_correlates_a_radios_two_channels(tmp_path, radio):
    pytest.importorskip("erfa")
    # A tone at 1/16 of the rate is a quarter of a turn behind, 4 samples later.
    tuning = "channels=2,tones=1420.525e6,delay=4"
    flowgraph = with_a_radio("interferometer", tuning, center_freq=1420.4e6)
    plots = {"drifting_plot": [5, 20], "stopped_plot": [5, 20]}
    seen, _ = watch(tmp_path, flowgraph, plots)
    np.testing.assert_allclose(seen["0 drifting_plot"], 1j, atol=0.01)
    # The tracker turns the phase by wherever the source now is.
    np.testing.assert_allclose(abs(seen["0 stopped_plot"]), 1, atol=0.01)
