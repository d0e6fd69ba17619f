"""The feed_rotation block, and the dual-polarisation recording."""

import numpy as np
import pytest
from gnuradio import gpudsp, gr
from graphs import (
    Feed,
    assert_close,
    attach_sinks,
    data,
    post,
    run,
    running,
    source,
    tags_of,
    time_tag,
    until,
)
from graphs.correlating import Rig, timetable
from operations.samples import FORMATS, noise, random_samples


def pair(rig):
    return np.array([data(sink) for sink in rig.sinks])


def rotated(x, angles, feed_type="linear"):
    if feed_type == "circular":
        return x * np.exp(1j * np.outer([-1, 1], angles))
    c, s = np.cos(angles), np.sin(angles)
    return np.array([c * x[0] + s * x[1], c * x[1] - s * x[0]])


@pytest.mark.parametrize(("angle", "receptor"), [(30, 0), (10, 20)])
def test_the_sign_and_the_inverse(device, angle, receptor):
    options = {
        "angle_rad": np.radians(angle),
        "receptor_angle_rad": np.radians(receptor),
        "device": device,
    }
    x = np.array([[1] * 5, [0] * 5], np.complex64)
    turned = pair(Rig(gpudsp.feed_rotation("linear", **options), x).run())
    np.testing.assert_allclose(turned[:, 0], [0.866, -0.5], atol=1e-4)
    assert_close(
        pair(Rig(gpudsp.feed_rotation(inverse=True, **options), turned).run()), x
    )


@pytest.mark.parametrize("feed_type", ["linear", "circular"])
@pytest.mark.parametrize("input_type", FORMATS)
def test_every_type(device, feed_type, input_type):
    raw, x = random_samples(np.random.default_rng(0), input_type, (2, 3001))
    block = gpudsp.feed_rotation(feed_type, -100.5, input_type=input_type, device=device)
    rig = Rig(block, [np.tile(raw[0], (2, 1)), raw[1]], {1: [(70, "note", 1)]}).run()
    assert_close(pair(rig), rotated(x, -100.5, feed_type))
    assert [tags_of(sink, "note") for sink in rig.sinks] == [[], [(70, 1)]]


def test_the_angle_changes_live(device):
    x = noise(2000).reshape(2, -1)
    feeds = [Feed(row) for row in x]
    rig = Rig(gpudsp.feed_rotation(device=device), feeds)
    with running(rig.graph):
        for allowed, angle in ((400, 0.0), (1000, 1.0)):
            rig.block.set_angle_rad(angle)
            feeds[0].allowed = feeds[1].allowed = allowed
            until(lambda n=allowed: all(len(sink.data()) == n for sink in rig.sinks))
    assert_close(pair(rig), rotated(x, np.repeat([0.0, 1.0], [400, 600])))


def test_it_follows_a_timetable_across_a_gap(device):
    x, t = noise(8000).reshape(2, -1), np.arange(4000) / 1e3
    t[2500:] += 20
    block = gpudsp.feed_rotation(angle_rad=0.5, inverse=True, device=device)
    post(block, timetable("angle_track", [[0], [30]], [[0.3], [0.3]]))
    tags = [(0, "rx_rate", 1e3), time_tag(0, 2, 0.0), time_tag(2500, 24, 0.5)]
    assert_close(pair(Rig(block, x, {0: tags}).run()), rotated(x, -0.5 - 0.3 * t))


def test_bad_arguments():
    with pytest.raises(ValueError, match="use linear or circular"):
        gpudsp.feed_rotation("round", device="cpu")
    with pytest.raises(ValueError, match="angle_rad is nan"):
        gpudsp.feed_rotation(device="cpu").set_angle_rad(np.nan)


@pytest.mark.parametrize("angle", [0.0, 0.7])
def test_the_effelsberg_recording(device, recordings, angle):
    raw = np.fromfile(
        recordings / "effelsberg_b2016_dualpol.dada", np.int8, offset=4096
    ).reshape(-1, 2, 2)
    graph = gr.top_block()
    rotation = gpudsp.feed_rotation("linear", angle, input_type="ci8", device=device)
    # A boxcar makes the frames plain FFTs, so the continuum is the mean over the samples.
    correlator = gpudsp.xcorr(
        2, 32, 500, taps=[128 / 32] * 32, mode="continuum", device=device
    )
    for i in range(2):
        graph.connect(source(raw[:, i].copy()), (rotation, i))
        graph.connect((rotation, i), (correlator, i))
    (sink,) = attach_sinks(graph, correlator)
    run(graph)
    xx, xy, yy = data(sink)
    assert xx + yy == pytest.approx(20.5026 + 18.4409, abs=2e-4)
    unturned = [xx, yy, xy] == pytest.approx(
        [20.5026, 18.4409, 0.3182 - 0.1992j], abs=1e-4
    )
    assert unturned == (angle == 0)
