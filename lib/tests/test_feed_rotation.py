"""Feed rotation, beyond the checks that follow from its spec."""

import numpy as np
import pytest
from gnuradio import gpudsp
from graphs import Feed, assert_close, frames, play_out, play_to, post, tags_of, time_tag
from graphs.correlating import Rig, timetable
from graphs.observing import ARRAY, CYGNUS_A, START_S
from operations.samples import noise
from operations.specs.feed_rotation import matrices

X = noise(8000).reshape(2, -1)


def rotated(angles, feed_type="linear"):
    return np.einsum("nij,jn->ni", matrices(angles, feed_type), X)


def test_the_angles_add_and_change_live_and_tags_keep_their_port(device):
    feeds = [Feed(X[0]), Feed(X[1], [(70, "note", 1)])]
    block = gpudsp.feed_rotation("linear", 0.1, receptor_angle_rad=0.2, device=device)
    rig = Rig(block, feeds)
    rig.graph.start()
    play_to(1000, block, *feeds)
    block.set_angle_rad(-100.5)
    play_out(rig.graph, *feeds)
    assert_close(frames(rig.sinks), rotated(np.repeat([0.3, -100.3], [1000, 3000])))
    assert [tags_of(sink, "note") for sink in rig.sinks] == [[], [(70, 1)]]


def test_it_undoes_a_timetable_across_a_gap(device):
    t = np.arange(4000) / 1e3 + np.repeat([0, 20], [2500, 1500])
    block = gpudsp.feed_rotation(angle_rad=0.5, inverse=True, device=device)
    post(block, timetable("angle_track", [[0], [30]], [[0.3], [0.3]]))
    tags = [(0, "rx_rate", 1e3), time_tag(0, 2, 0.0), time_tag(2500, 24, 0.5)]
    assert_close(frames(Rig(block, X, {0: tags}).run().sinks), rotated(-0.5 - 0.3 * t))


@pytest.mark.parametrize("feed_type", ["linear", "circular"])
@pytest.mark.parametrize("start_s", [START_S - 4 * 3600, None])
def test_a_tracker_undoes_the_parallactic_angle_if_it_has_a_date(feed_type, start_s):
    pytest.importorskip("erfa")
    tracker = gpudsp.tracker(**ARRAY, **CYGNUS_A, start_time=start_s)
    angles = tracker.parallactic_angle_rad(START_S - 4 * 3600 + 2 * np.arange(4000))
    assert np.ptp(angles) > 1  # two hours, across the transit
    block = gpudsp.feed_rotation(feed_type, inverse=True, samp_rate=0.5)
    rig = Rig(block, rotated(angles, feed_type).T.astype("c8", "C"))
    rig.graph.msg_connect(tracker, "angle", block, "cmd")
    assert tags_of(rig.run().sinks[1], "spoiled") == ([] if start_s else [(0, True)])
    if start_s:  # the manual promises the timetable to 0.01 degrees
        assert_close(frames(rig.sinks), X.T, np.radians(0.01))


@pytest.mark.parametrize("feed_type", ["linear", "circular"])
@pytest.mark.parametrize(("kind", "error"), [("f4", 2e-7), ("f8", 1e-15)])
@pytest.mark.parametrize("shape", [(), (0,), (300, 7)])
def test_the_function_gives_the_matrices(real_device, feed_type, kind, error, shape):
    angles = np.asarray(np.random.default_rng(0).uniform(-1e3, 1e3, shape), kind).T
    got = gpudsp.signal.feed_rotation(angles, feed_type, device=real_device)
    assert (got.real.dtype, got.shape) == (kind, (*angles.shape, 2, 2))
    assert (abs(got - matrices(angles.astype(float), feed_type)) <= error).all()


def test_bad_arguments():
    with pytest.raises(ValueError, match="holds int64; use float32 or float64"):
        gpudsp.signal.feed_rotation(np.arange(3))
    with pytest.raises(ValueError, match="use linear or circular"):
        gpudsp.feed_rotation("round", device="cpu")
    with pytest.raises(ValueError, match="angle_rad is nan"):
        gpudsp.feed_rotation(device="cpu").set_angle_rad(np.nan)
