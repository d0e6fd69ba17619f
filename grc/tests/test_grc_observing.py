"""The tracker, the visibility sink and the simulated sky, from GRC."""

import numpy as np
import pytest
from gnuradio import gpudsp
from graphs import data, run
from graphs.companion import RATE_HZ, Canvas, between_files

pytest.importorskip("erfa")
h5py = pytest.importorskip("h5py")

SITE = (50, 7, [(0, 0, 0), (10, 0, 0)])


def test_the_sinks_fields_reach_the_file(tmp_path):
    fields = {
        "path": tmp_path / 'Jo\'s "dish" ${1}.uvh5',
        "ninputs": "4",
        "bins": "2",
        "observation": "tracked",
        "ra_deg": "knob",
        "input_antennas": "0, 0, 1, 1",
        "input_feeds": "rlrl",
        "start_time": "2024-11-10",
        "telescope_name": "2+2",
    }
    ones = np.ones((1, 2, 20), np.complex64)
    graph = between_files(tmp_path, "visibility_sink", fields, ones, ports=0).build()
    graph.set_knob(20)
    run(graph)
    with h5py.File(fields["path"]) as file:
        header = file["Header"]
        assert header["telescope_name"][()] == b"2+2"
        assert header["polarization_array"][:].tolist() == [-1, -2, -3, -4]
        assert header["time_array"][0] == pytest.approx(2460624.5, abs=1e-4)
        assert header["phase_center_catalog/0/cat_lon"][()] == np.radians(20)


@pytest.mark.parametrize(
    ("fields", "arguments"),
    [
        ({}, {"ra_deg": 299.868, "dec_deg": 40.734}),
        ({"ra_deg": "knob", "input_antennas": ""}, {"ra_deg": 20, "dec_deg": 40.734}),
        (
            {"body": "sun", "input_antennas": "1", "start_time": "1709294400"},
            {"body": "sun", "input_antennas": [1]},
        ),
    ],
)
def test_the_tracker_follows_its_fields(tmp_path, fields, arguments):
    graph = Canvas(tmp_path, {"tracker": ("gpudsp_tracker", fields)}).build()
    graph.set_knob(20)
    wanted = gpudsp.tracker(*SITE, **arguments).delays_s(1.7e9)
    np.testing.assert_allclose(graph.tracker.delays_s(1.7e9), wanted)


@pytest.mark.parametrize(
    ("fields", "arguments"),
    [
        ({}, {"ra_deg": 299.868, "dec_deg": 40.734}),
        (
            {
                "body": "sun",
                "input_antennas": "1, 0, 1",
                "noise_power": "2",
                "seed": "3",
            },
            {"body": "sun", "input_antennas": [1, 0, 1], "noise_power": 2, "seed": 3},
        ),
    ],
)
def test_the_simulated_sky_has_a_port_for_each_input(tmp_path, fields, arguments):
    band = {"samp_rate": RATE_HZ, "center_freq": 1420.4e6, "start_time": "2024-03-01"}
    sky = gpudsp.sky_source(*SITE, **band, **arguments)
    blocks = {"sky": ("gpudsp_sky_source", {"start_time": "2024-03-01", **fields})}
    connections = []
    for i in range(sky.ninputs):
        blocks[f"head{i}"] = ("blocks_head", {"num_items": 1000})
        blocks[f"out{i}"] = ("blocks_vector_sink_x", {})
        connections += [("sky", i, f"head{i}", 0), (f"head{i}", 0, f"out{i}", 0)]
    graph = Canvas(tmp_path, blocks, connections).build()
    run(graph)
    for i, wanted in enumerate(sky.samples(1000)):
        np.testing.assert_array_equal(data(getattr(graph, f"out{i}")), wanted)
