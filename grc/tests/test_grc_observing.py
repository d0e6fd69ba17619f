"""The tracker and the visibility sink, as GNU Radio Companion's compiler sees them."""

import json
import sys

import numpy as np
import pytest
from gnuradio import gpudsp
from test_grc import command, compile_graph

pytest.importorskip("erfa")
h5py = pytest.importorskip("h5py")


def ones_into_a_sink(folder, fields, vlen=3 * 1024):
    ones = {"vector": f"[1] * {2 * vlen}", "vlen": str(vlen), "repeat": "False"}
    blocks = {
        "ra": ("variable", {"value": "10"}),
        "ones": ("blocks_vector_source_x", ones),
        "sink": ("gpudsp_visibility_sink", fields),
    }
    return compile_graph(folder, blocks, [("ones", 0, "sink")])


def with_a_tracker(folder, fields):
    blocks = {
        "ra": ("variable", {"value": "10"}),
        "tracker": ("gpudsp_tracker", fields),
        "ones": ("blocks_vector_source_x", {"repeat": "False"}),
        "null": ("blocks_null_sink", {}),
    }
    return compile_graph(folder, blocks, [("ones", 0, "null")])


def drive(folder, compiled, then=""):
    assert compiled.returncode == 0, compiled.stdout + compiled.stderr
    program = f"import graph; g = graph.graph(); g.set_ra(20); g.run(); {then}"
    ran = command(sys.executable, "-c", program, cwd=folder)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_the_sink_runs_with_its_defaults(tmp_path):
    drive(tmp_path, ones_into_a_sink(tmp_path, {}))
    with h5py.File(tmp_path / "visibilities.uvh5") as file:
        assert file["Data/visdata"].shape == (6, 1024, 1)


def test_the_sinks_fields_reach_the_file_and_text_stays_text(tmp_path):
    fields = {
        "path": 'Jo\'s "dish" ${1}.uvh5',
        "ninputs": "4",
        "bins": "2",
        "source": "position",
        "ra_deg": "ra",
        "input_antennas": "0, 0, 1, 1",
        "input_feeds": "rlrl",
        "start_time": "2024-11-10",
        "telescope_name": "2+2",
    }
    drive(tmp_path, ones_into_a_sink(tmp_path, fields, 20))
    with h5py.File(tmp_path / fields["path"]) as file:
        header = file["Header"]
        assert header["telescope_name"][()] == b"2+2"
        assert header["polarization_array"][:].tolist() == [-1, -2, -3, -4]
        assert header["time_array"][0] == pytest.approx(2460624.5, abs=1e-4)
        assert header["phase_center_catalog/0/cat_lon"][()] == np.radians(20)


@pytest.mark.parametrize(
    ("fields", "arguments"),
    [
        ({}, {"ra_deg": 299.868, "dec_deg": 40.734}),
        ({"ra_deg": "ra", "input_antennas": ""}, {"ra_deg": 20, "dec_deg": 40.734}),
        (
            {"source": "sun", "input_antennas": "1", "start_time": "1709294400"},
            {"body": "sun", "input_antennas": [1]},
        ),
    ],
)
def test_the_tracker_runs_and_follows_its_fields(tmp_path, fields, arguments):
    then = "print(g.tracker.delays_s(1.7e9).tolist())"
    said = drive(tmp_path, with_a_tracker(tmp_path, fields), then)
    wanted = gpudsp.tracker(50, 7, [(0, 0, 0), (10, 0, 0)], **arguments).delays_s(1.7e9)
    np.testing.assert_allclose(json.loads(said.splitlines()[-1]), wanted)


@pytest.mark.parametrize(
    ("build", "fields"),
    [
        (with_a_tracker, {"dec_deg": "100"}),
        (with_a_tracker, {"antennas_enu_m": "[(0, 0), (1, 0)]"}),
        (with_a_tracker, {"input_antennas": "[0, 2]"}),
        (ones_into_a_sink, {"path": "a.txt"}),
        (ones_into_a_sink, {"input_feeds": "xr"}),
    ],
)
def test_a_bad_field_is_caught_on_the_canvas(tmp_path, build, fields):
    compiled = build(tmp_path, fields)
    assert compiled.returncode != 0
    assert "Assertion" in compiled.stdout + compiled.stderr
