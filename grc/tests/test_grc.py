"""The blocks as GNU Radio Companion's compiler sees them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from graphs import TIMEOUT_S

EXAMPLES = Path(__file__).parents[2] / "examples"


def command(*words, cwd):
    environment = {**os.environ, "HOME": str(cwd), "QT_QPA_PLATFORM": "offscreen"}
    return subprocess.run(
        words,
        cwd=cwd,
        env=environment,
        capture_output=True,
        text=True,
        timeout=2 * TIMEOUT_S,
    )


def compile_graph(folder, blocks, connections):
    """blocks is {name: (id, fields)}. Fields that are left out keep their defaults.

    A connection is (from, port, to, port), and the last may be left out if it is 0.
    """
    states = {"coordinate": [0, 0], "rotation": 0, "state": "enabled"}
    blocks = {"samp_rate": ("variable", {"value": "1024e3"}), **blocks}
    options = {"id": "graph", "generate_options": "no_gui", "run_options": "run"}
    graph = {
        "options": {"parameters": options, "states": states},
        "blocks": [
            {"name": name, "id": kind, "parameters": fields, "states": states}
            for name, (kind, fields) in blocks.items()
        ],
        "connections": [[*map(str, ends), "0"][:4] for ends in connections],
        "metadata": {"file_format": 1},
    }
    (folder / "graph.grc").write_text(yaml.safe_dump(graph))
    return command("grcc", "-o", ".", "graph.grc", cwd=folder)


def tone_into_files(folder, fields, ports, vlen=1):
    blocks = {
        "tone": ("gpudsp_signal_source", {"freqs_hz": "[3e3]", "n_samples": "102400"}),
        "split": ("gpudsp_channelizer", fields),
    }
    for port in range(ports):
        blocks[f"file{port}"] = (
            "blocks_file_sink",
            {"file": f"port{port}", "vlen": str(vlen)},
        )
    connections = [("split", port, f"file{port}") for port in range(ports)]
    return compile_graph(folder, blocks, [("tone", 0, "split"), *connections])


@pytest.mark.parametrize(
    ("fields", "vlen", "levels"),
    [
        ({}, 1, [1, 0, 0, 0]),
        ({"taps": "", "channel_map": "", "channel_freqs_hz": ""}, 1, [1, 0, 0, 0]),
        ({"numchans": "1024", "channel_map": "[3, 1020]"}, 1, [1, 0]),
        ({"numchans": "1024", "channel_map": "1020, 3"}, 1, [0, 1]),
        ({"numchans": "1024", "channel_freqs_hz": "3e3", "device": "cpu"}, 1, [1]),
        (
            {"numchans": "1024", "channel_map": "[2, 3, 4]", "vector_output": "True"},
            3,
            [0, 1, 0],
        ),
    ],
)
def test_shows_the_right_ports_compiles_and_runs(tmp_path, fields, vlen, levels):
    # The compiler refuses both a port that is missing and one that is left open.
    ports = len(levels) // vlen
    compiled = tone_into_files(tmp_path, fields, ports, vlen)
    assert compiled.returncode == 0, compiled.stdout + compiled.stderr
    ran = command(sys.executable, "graph.py", cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    last = [
        np.fromfile(tmp_path / f"port{p}", np.complex64)[-vlen:] for p in range(ports)
    ]
    np.testing.assert_allclose(abs(np.concatenate(last)), levels, atol=1e-4)


@pytest.mark.parametrize(
    "fields",
    [
        {"channel_map": "[4]"},
        {"channel_freqs_hz": "[1e6]"},
        {"channel_map": "[0]", "oversample_rate": "1.5"},
    ],
)
def test_a_bad_field_is_caught_on_the_canvas(tmp_path, fields):
    compiled = tone_into_files(tmp_path, fields, 1)
    assert compiled.returncode != 0
    assert "Assertion" in compiled.stdout + compiled.stderr


DRIVE_EXAMPLE = """
import time
from PyQt5 import Qt
from {name}_example import {name}_example

application = Qt.QApplication([])
graph = {name}_example()
graph.start()
graph.{slide}
while graph.{sink}.nitems_read(0) < {items}:
    application.processEvents()
    time.sleep(0.01)
graph.stop()
graph.wait()
print("shows", graph.{name}.{shown})
"""


@pytest.mark.parametrize(
    ("name", "slide", "sink", "items", "shown", "wanted"),
    [
        (
            "channelizer",
            "set_listen_mhz(434.52)",
            "channel",
            100_000,
            "channel_map()",
            [3],
        ),
        # The middle tap is the gain times the share of the band that passes.
        ("resampler", "set_cutoff_khz(150)", "after", 100_000, "taps()[252]", 0.125),
        ("pwelch", "set_averages(10)", "display", 50, "bins()", 4096),
    ],
)
def test_an_example_runs_and_its_slider_works(
    tmp_path, name, slide, sink, items, shown, wanted
):
    pytest.importorskip("gnuradio.qtgui")
    compiled = command("grcc", "-o", ".", EXAMPLES / f"{name}.grc", cwd=tmp_path)
    assert compiled.returncode == 0, compiled.stdout + compiled.stderr
    program = DRIVE_EXAMPLE.format(
        name=name, slide=slide, sink=sink, items=items, shown=shown
    )
    ran = command(sys.executable, "-c", program, cwd=tmp_path)
    assert "shows" in ran.stdout, ran.stderr
    assert json.loads(ran.stdout.split("shows")[1]) == pytest.approx(wanted, rel=0.01)


def ones_into_a_file(folder, fields, source_type, sink_type):
    ones = {"type": source_type, "vector": "[1] * 3000", "repeat": "False"}
    blocks = {
        "ones": ("blocks_vector_source_x", ones),
        "resample": ("gpudsp_resampler", fields),
        "file": ("blocks_file_sink", {"file": "out", "type": sink_type}),
    }
    return compile_graph(
        folder, blocks, [("ones", 0, "resample"), ("resample", 0, "file")]
    )


@pytest.mark.parametrize(
    ("fields", "source_type", "sink_type", "level"),
    [
        ({}, "complex", "complex", 1),
        ({"taps": ""}, "complex", "complex", 1),
        ({"input_type": "f32", "align": "centered"}, "float", "float", 1),
        ({"input_type": "f32", "tap_type": "complex"}, "float", "complex", 1),
        ({"tap_type": "complex", "taps": "[2j] * 13"}, "complex", "complex", 2j),
    ],
)
def test_the_resampler_settles_at_its_gain(
    tmp_path, fields, source_type, sink_type, level
):
    fields = {"interpolation": "13", "decimation": "15", **fields}
    compiled = ones_into_a_file(tmp_path, fields, source_type, sink_type)
    assert compiled.returncode == 0, compiled.stdout + compiled.stderr
    ran = command(sys.executable, "graph.py", cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    y = np.fromfile(
        tmp_path / "out", np.float32 if sink_type == "float" else np.complex64
    )
    assert len(y) == 2600
    np.testing.assert_allclose(y[100:-100], level, atol=1e-3)


@pytest.mark.parametrize("fields", [{"decimation": "0"}, {"fractional_bw": "0.5"}])
def test_a_bad_resampler_field_is_caught_on_the_canvas(tmp_path, fields):
    compiled = ones_into_a_file(tmp_path, fields, "complex", "complex")
    assert compiled.returncode != 0
    assert "Assertion" in compiled.stdout + compiled.stderr


@pytest.mark.parametrize(
    ("fields", "kind", "bins"),
    [
        ({}, "complex", 1024),
        (
            {"input_type": "f32", "nfft": "2048", "window": "window.WIN_HANN"},
            "float",
            1025,
        ),
    ],
)
def test_pwelch_has_a_port_for_its_bins(tmp_path, fields, kind, bins):
    blocks = {
        "ones": (
            "blocks_vector_source_x",
            {"type": kind, "vector": "[1] * 3000", "repeat": "False"},
        ),
        "welch": ("gpudsp_pwelch", {"scaling": "spectrum", **fields}),
        "file": ("blocks_file_sink", {"file": "out", "type": "float", "vlen": str(bins)}),
    }
    compiled = compile_graph(
        tmp_path, blocks, [("ones", 0, "welch"), ("welch", 0, "file")]
    )
    assert compiled.returncode == 0, compiled.stdout + compiled.stderr
    ran = command(sys.executable, "graph.py", cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    spectrum = np.fromfile(tmp_path / "out", np.float32)
    assert (len(spectrum), spectrum[0]) == (bins, pytest.approx(1))
