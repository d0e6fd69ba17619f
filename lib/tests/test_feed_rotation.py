"""The feed_rotation block. test_random_graphs.py draws circular feeds and integers."""

import numpy as np
import pytest
from gnuradio import gpudsp
from graphs import Feed, assert_close, frames, play_out, play_to, post, tags_of, time_tag
from graphs.correlating import Rig, timetable
from operations.samples import noise

X = noise(8000).reshape(2, -1)


def rotated(angles):
    c, s = np.cos(angles), np.sin(angles)
    return np.transpose([c * X[0] + s * X[1], c * X[1] - s * X[0]])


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


def test_bad_arguments():
    with pytest.raises(ValueError, match="use linear or circular"):
        gpudsp.feed_rotation("round", device="cpu")
    with pytest.raises(ValueError, match="angle_rad is nan"):
        gpudsp.feed_rotation(device="cpu").set_angle_rad(np.nan)
