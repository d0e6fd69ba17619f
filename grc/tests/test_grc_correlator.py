"""The ports, the samples and the calibration of the correlator's blocks, from GRC."""

import json
import sys

import numpy as np
import pmt
import pytest
from gnuradio import gpudsp
from graphs import assert_close, data, run
from graphs.companion import RATE_HZ, between_files, command
from graphs.correlating import Rig
from operations.delays import delayed_noise
from operations.samples import noise

# Input 1 is 7 samples late, twice as strong, and a radian ahead.
PAIR = (delayed_noise(1 << 15, [0, 7]) * [[1], [2 * np.exp(1j)]]).astype(np.complex64)
CALIBRATING = {"numchans": "64", "calibrate": "True", "calibration_samples": "8192"}


def draw(folder, kind, fields, x=PAIR, vlen=3 * 1024, message=None):
    return between_files(folder, kind, fields, x, 1, vlen, message=message)


def run_to_exit(canvas):
    assert canvas.graph.is_valid()
    command(sys.executable, canvas.generate(), cwd=canvas.folder)


LISTS = ("taps", "offset_samples", "delay_s", "delay_rate", "phase_rad", "gain")
CORRECTED = {
    "offset_samples": [0, 7],
    "delay_s": [0, 1e-7],
    "delay_rate": [0, 1e-9],
    "phase_rad": [0, 1],
    "phase_rate_rad_s": [3, 0],
    "gain": [1, 2],
    "taps_per_channel": 2,
    "remove_dc": True,
    "shift": True,
    "center_freq": 1e8,
}
BAND = {"mode": "continuum", "band_hz": (-1e5, 2e5)}
VECTORS = PAIR.reshape(2, -1, 4)


def case(kind, sizes, arguments, vlen, x=PAIR, **fields):
    """The fields are the arguments as text, unless they are given."""
    fields = {name: str(value) for name, value in arguments.items()} | fields
    return pytest.param(
        kind, sizes, arguments, fields, vlen, x, id=f"{kind} {fields}"[:60]
    )


@pytest.mark.parametrize(
    ("kind", "sizes", "arguments", "fields", "vlen", "x"),
    [
        case("xcorr", (2, 1024, 1000), {}, 3072),
        case("xcorr", (2, 1024, 1000), {}, 3072, **dict.fromkeys(LISTS, "")),
        case("xcorr", (2, 1024, 1000), CORRECTED, 3072, gain="1, 2"),
        case(
            "xcorr",
            (3, 8, 1000),
            {"taps": [1, 2]},
            48,
            PAIR[[0, 1, 0]],
            ninputs="3",
            numchans="8",
        ),
        # A field that is hidden has no say.
        case(
            "xcorr",
            (2, 1024, 1000),
            {"input_type": "f32"},
            3 * 513,
            PAIR.real.copy(),
            shift="True",
            band_hz="[1, 2]",
        ),
        case("xcorr", (2, 1024, 1000), {**BAND, "normalize": True}, 3),
        case("x_engine", (2, 4, 1000), {}, 12, VECTORS),
        case("x_engine", (2, 4, 1000), {"input_type": "f32"}, 12, VECTORS.real.copy()),
        case(
            "x_engine",
            (3, 4, 1000),
            {"mode": "continuum", "normalize": True},
            6,
            VECTORS[[0, 1, 0]],
            ninputs="3",
        ),
        case("lag_correlator", (2, 65536, 512), {}, 1025),
        case(
            "lag_correlator",
            (3, 65536, 9),
            {"band_hz": (0, 2e5), "whiten": True},
            38,
            PAIR[[0, 1, 0]],
            ninputs="3",
            max_lag="9",
        ),
    ],
)
def test_has_the_right_ports_and_gives_what_python_gives(
    tmp_path, kind, sizes, arguments, fields, vlen, x
):
    graph = draw(tmp_path, kind, fields, x, vlen).build()
    run(graph)
    block = getattr(gpudsp, kind)(*sizes, **arguments, samp_rate=RATE_HZ)
    for i, sink in enumerate(Rig(block, list(x)).run().sinks):
        assert_close(data(getattr(graph, f"out{i}")), data(sink))


@pytest.mark.parametrize(
    ("kind", "fields", "vlen", "port", "key", "wanted"),
    [
        ("xcorr", CALIBRATING, 192, "calibration", "offset_samples", [0, 7]),
        ("lag_correlator", {"length": "8192"}, 1025, "peak", "lag_samples", [7]),
    ],
)
def test_results_come_out_as_messages(tmp_path, kind, fields, vlen, port, key, wanted):
    graph = draw(tmp_path, kind, fields, vlen=vlen, message=port).build()
    run(graph)
    found = pmt.to_python(graph.debug.get_message(0))[key]
    assert list(found) == pytest.approx(wanted, abs=0.01)


def test_the_corrections_follow_their_variables(tmp_path):
    names = gpudsp.xcorr(2, 8, 1).corrections()
    graph = draw(tmp_path, "xcorr", dict.fromkeys(names, "1e-4, 1e-4 + knob")).build()
    graph.set_knob(1e-4)
    for name in names:
        assert list(graph.block.corrections()[name]) == [1e-4, 2e-4]


def assert_calibrated(corrections):
    found = [corrections[name][1] for name in ("offset_samples", "phase_rad", "gain")]
    assert found == pytest.approx([7, 1, 2], abs=0.01)


GUESSES = {"offset_samples": "0, knob", "phase_rad": "0, knob", "gain": "1, 1 + knob"}


@pytest.mark.parametrize(
    "when", [{}, {"calibrate": "False", "calibration_period_s": "9"}]
)
def test_no_variable_wipes_a_calibration(tmp_path, when):
    graph = draw(tmp_path, "xcorr", CALIBRATING | GUESSES | when, vlen=192).build()
    run(graph)
    graph.set_knob(3)
    graph.set_samp_rate(2e6)
    assert_calibrated(graph.block.corrections())


def test_a_calibration_is_saved_and_loaded_and_text_stays_text(tmp_path):
    path = tmp_path / 'Jo\'s "knob" ${1} \\n.json'
    run_to_exit(draw(tmp_path, "xcorr", {**CALIBRATING, "save_path": path}, vlen=192))
    assert_calibrated(json.loads(path.read_text()))
    graph = draw(tmp_path, "xcorr", {**GUESSES, "load_path": path}).build()
    graph.set_knob(3)
    run(graph)
    assert_calibrated(graph.block.corrections())


def test_with_no_lock_the_saved_calibration_is_kept(tmp_path):
    (tmp_path / "kept.json").write_text("earlier")
    unrelated = noise(2 << 14).reshape(2, -1)
    fields = {**CALIBRATING, "save_path": "kept.json"}
    run_to_exit(draw(tmp_path, "xcorr", fields, unrelated, 192))
    assert (tmp_path / "kept.json").read_text() == "earlier"
