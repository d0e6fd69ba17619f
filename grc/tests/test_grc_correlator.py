"""The correlator's blocks and example, as GNU Radio Companion's compiler sees them."""

import ast
import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from correlating import Rig
from delays import delayed_noise
from gnuradio import gpudsp
from graphs import assert_close, data
from samples import noise
from test_grc import EXAMPLES, command, compile_graph

# Input 1 is 7 samples late, twice as strong, and a radian ahead.
PAIR = (delayed_noise(1 << 15, [0, 7]) * [[1], [2 * np.exp(1j)]]).astype(np.complex64)
CALIBRATING = {"numchans": "64", "calibrate": "True", "calibration_samples": "8192"}


def build(folder, kind, fields, x=PAIR, vlen=3 * 1024, port="complex", messages=()):
    """x is [input, ...]. A row's last axis is a vector, if it has two."""
    blocks = {
        "knob": ("variable", {"value": "0"}),
        "block": (f"gpudsp_{kind}", fields),
    }
    connections = []
    for i, row in enumerate(x):
        row.tofile(folder / f"in{i}")
        width = row.shape[1] if row.ndim == 2 else 1
        reader = {"file": f"in{i}", "type": port, "vlen": str(width), "repeat": "False"}
        blocks[f"reader{i}"] = ("blocks_file_source", reader)
        connections.append((f"reader{i}", 0, "block", i))
    for i in range(2 if kind == "feed_rotation" else 1):
        blocks[f"writer{i}"] = (
            "blocks_file_sink",
            {"file": f"out{i}", "vlen": str(vlen)},
        )
        connections.append(("block", i, f"writer{i}", 0))
    for name in messages:
        blocks["debug"] = ("blocks_message_debug", {})
        connections.append(("block", name, "debug", "store"))
    return compile_graph(folder, blocks, connections)


def drive(folder, compiled, steps="g.run()", shown="None"):
    assert compiled.returncode == 0, compiled.stdout + compiled.stderr
    program = (
        f"import graph, json, pmt; g = graph.graph(); {steps}; "
        f"print('shows', json.dumps({shown}, default=list))"
    )
    ran = command(sys.executable, "-c", program, cwd=folder)
    assert ran.returncode == 0, ran.stderr
    assert "Traceback" not in ran.stderr
    return json.loads(re.search("shows (.*)", ran.stdout)[1])


def output(folder, port=0):
    return np.fromfile(folder / f"out{port}", np.complex64)


def arguments_of(kind):
    """{name: default as text, or None}"""
    signature = getattr(gpudsp, kind).__init__.__doc__.split("\n")[0]
    found = re.findall(r", (\w+): [^,=)]+(?:= ([^,)]+))?", signature)
    return {name: default or None for name, default in found}


@pytest.mark.parametrize("kind", ["xcorr", "x_engine", "lag_correlator", "feed_rotation"])
def test_the_fields_are_pythons_arguments(kind):
    text = (Path(__file__).parents[1] / f"gpudsp_{kind}.block.yml").read_text()
    fields = {p["id"]: p["default"] for p in yaml.safe_load(text)["parameters"]}
    arguments = arguments_of(kind)
    assert [name for name in fields if not name.endswith("_path")] == list(arguments)
    for name, default in arguments.items():
        if default == "None":
            assert fields[name] in ("[]", "0", "-1", "samp_rate"), name
        elif default and default != repr(fields[name]):
            assert ast.literal_eval(default) == ast.literal_eval(fields[name]), name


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
        case("feed_rotation", (), {}, 1),
        case(
            "feed_rotation",
            (),
            {
                "feed_type": "circular",
                "angle_rad": 1,
                "inverse": True,
                "receptor_angle_rad": 0.5,
                "input_type": "f32",
            },
            1,
            PAIR.real.copy(),
        ),
    ],
)
def test_has_the_right_ports_and_gives_what_python_gives(
    tmp_path, kind, sizes, arguments, fields, vlen, x
):
    # The compiler refuses a port that is missing, open, or of the wrong size.
    port = "complex" if np.iscomplexobj(x) else "float"
    drive(tmp_path, build(tmp_path, kind, fields, x, vlen, port))
    block = getattr(gpudsp, kind)(*sizes, **arguments, samp_rate=1024e3)
    sinks = Rig(block, list(x)).run().sinks
    for i, sink in enumerate(sinks):
        assert_close(output(tmp_path, i), data(sink))


@pytest.mark.parametrize(
    ("kind", "fields", "x", "vlen"),
    [
        ("xcorr", {"averages": "0"}, PAIR, 3072),
        ("xcorr", {"delay_s": "1e-9"}, PAIR, 3072),
        ("xcorr", {"gain": "[1, 0]"}, PAIR, 3072),
        ("xcorr", {"max_lag": "2**18"}, PAIR, 3072),
        ("xcorr", {"mode": "continuum", "band_hz": "2, 1"}, PAIR, 3),
        ("x_engine", {"ninputs": "1"}, VECTORS[:1], 4),
        ("lag_correlator", {"length": "512"}, PAIR, 1025),
        ("feed_rotation", {"samp_rate": "0"}, PAIR, 1),
    ],
)
def test_a_bad_field_is_caught_on_the_canvas(tmp_path, kind, fields, x, vlen):
    compiled = build(tmp_path, kind, fields, x, vlen)
    assert compiled.returncode != 0
    assert re.search('Assertion ".*" failed', compiled.stdout + compiled.stderr)


@pytest.mark.parametrize(
    ("kind", "fields", "vlen", "port", "key", "wanted"),
    [
        ("xcorr", CALIBRATING, 192, "calibration", "offset_samples", [0, 7]),
        ("lag_correlator", {"length": "8192"}, 1025, "peak", "lag_samples", [7]),
    ],
)
def test_results_come_out_as_messages(tmp_path, kind, fields, vlen, port, key, wanted):
    compiled = build(tmp_path, kind, fields, vlen=vlen, messages=[port])
    shown = drive(
        tmp_path, compiled, shown=f"pmt.to_python(g.debug.get_message(0))['{key}']"
    )
    assert shown == pytest.approx(wanted, abs=0.01)


def test_the_corrections_follow_their_variables(tmp_path):
    names = gpudsp.xcorr(2, 8, 1).corrections()
    compiled = build(tmp_path, "xcorr", dict.fromkeys(names, "1e-4, 1e-4 + knob"))
    shown = drive(tmp_path, compiled, "g.set_knob(1e-4)", "g.block.corrections()")
    assert shown == {name: [1e-4, 2e-4] for name in names}


def test_the_angle_follows_its_variable(tmp_path):
    compiled = build(tmp_path, "feed_rotation", {"angle_rad": "knob"}, vlen=1)
    drive(tmp_path, compiled, f"g.set_knob({np.pi / 2}); g.run()")
    assert_close(output(tmp_path), PAIR[1])


def assert_calibrated(corrections):
    found = [corrections[name][1] for name in ("offset_samples", "phase_rad", "gain")]
    assert found == pytest.approx([7, 1, 2], abs=0.01)


GUESSES = {"offset_samples": "0, knob", "phase_rad": "0, knob", "gain": "1, 1 + knob"}


@pytest.mark.parametrize(
    "when", [{}, {"calibrate": "False", "calibration_period_s": "9"}]
)
def test_no_variable_wipes_a_calibration(tmp_path, when):
    compiled = build(tmp_path, "xcorr", CALIBRATING | GUESSES | when, vlen=192)
    steps = "g.run(); g.set_knob(3); g.set_samp_rate(2e6)"
    assert_calibrated(drive(tmp_path, compiled, steps, "g.block.corrections()"))


def test_a_calibration_is_saved_and_loaded_and_text_stays_text(tmp_path):
    name = 'Jo\'s "knob" ${1} \\n.json'
    drive(
        tmp_path, build(tmp_path, "xcorr", {**CALIBRATING, "save_path": name}, vlen=192)
    )
    assert_calibrated(json.loads((tmp_path / name).read_text()))
    compiled = build(tmp_path, "xcorr", {**GUESSES, "load_path": name})
    steps = "g.set_knob(3); g.run()"
    assert_calibrated(drive(tmp_path, compiled, steps, "g.block.corrections()"))


def test_with_no_lock_the_saved_calibration_is_kept(tmp_path):
    (tmp_path / "kept.json").write_text("earlier")
    unrelated = noise(2 << 14).reshape(2, -1)
    fields = {**CALIBRATING, "save_path": "kept.json"}
    drive(tmp_path, build(tmp_path, "xcorr", fields, unrelated, 192))
    assert (tmp_path / "kept.json").read_text() == "earlier"


@pytest.mark.parametrize(
    ("fields", "arguments"),
    [
        ({}, {"ra_deg": 299.868, "dec_deg": 40.734}),
        (
            {
                "source": "sun",
                "input_antennas": "1, 0, 1",
                "noise_power": "2",
                "seed": "3",
            },
            {"body": "sun", "input_antennas": [1, 0, 1], "noise_power": 2, "seed": 3},
        ),
    ],
)
def test_the_simulated_sky_has_a_port_for_each_input(tmp_path, fields, arguments):
    pytest.importorskip("erfa")
    band = {"samp_rate": 1024e3, "center_freq": 1420.4e6, "start_time": "2024-03-01"}
    sky = gpudsp.sky_source(50, 7, [(0, 0, 0), (10, 0, 0)], **band, **arguments)
    blocks = {"sky": ("gpudsp_sky_source", {"start_time": "2024-03-01", **fields})}
    connections = []
    for i in range(sky.ninputs):
        blocks[f"head{i}"] = ("blocks_head", {"num_items": "1000"})
        blocks[f"writer{i}"] = ("blocks_file_sink", {"file": f"out{i}"})
        connections += [("sky", i, f"head{i}"), (f"head{i}", 0, f"writer{i}")]
    drive(tmp_path, compile_graph(tmp_path, blocks, connections))
    for i, wanted in enumerate(sky.samples(1000)):
        np.testing.assert_array_equal(output(tmp_path, i), wanted)


WATCH_EXAMPLE = """
import time
import numpy
from gnuradio import blocks
from PyQt5 import Qt
from interferometer_example import interferometer_example

application = Qt.QApplication([])
graph = interferometer_example()
sinks = [blocks.vector_sink_f(), blocks.vector_sink_f()]
graph.connect(graph.drifting_phase, sinks[0])
graph.connect(graph.stopped_phase, sinks[1])
graph.start()
while min(graph.phases.nitems_read(0), *(len(sink.data()) for sink in sinks)) < 200:
    application.processEvents()
    time.sleep(0.01)
graph.stop()
graph.wait()
numpy.save("phases", [sink.data()[:200] for sink in sinks])
"""


def test_the_example_shows_fringes_turning_and_stopped(tmp_path):
    pytest.importorskip("gnuradio.qtgui")
    pytest.importorskip("erfa")
    compiled = command("grcc", "-o", ".", EXAMPLES / "interferometer.grc", cwd=tmp_path)
    assert compiled.returncode == 0, compiled.stdout + compiled.stderr
    ran = command(sys.executable, "-c", WATCH_EXAMPLE, cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    drifting, stopped = np.load(tmp_path / "phases.npy")

    # An east-west baseline, at the transit. Precession and the example's 2 degrees of
    # hour angle take off 0.2%.
    wavelengths = 1500 * 1420.4e6 / 299_792_458
    fringe_hz = 7.292115e-5 * wavelengths * np.cos(np.radians(40.734))
    rate_rad_s = np.polyfit(np.arange(200) / 50, np.unwrap(drifting), 1)[0]
    assert rate_rad_s == pytest.approx(2 * np.pi * fringe_hz, rel=0.005)
    # Noise leaves 1.9 degrees RMS in a point, and under 0.3 in a second's mean.
    assert abs(np.degrees(stopped)).max() < 8
    assert abs(np.degrees(stopped).reshape(4, -1).mean(1)).max() < 1
