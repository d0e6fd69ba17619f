"""Whole observations: their dates and labels, how they stop, and many in a row."""

import threading
import time

import h5py
import numpy as np
import pytest
from gnuradio import gpudsp, gr
from graphs import Feed, holdings, play_to, run, running, source, time_tag, until
from graphs.correlating import Rig, coherence
from graphs.observing import CYGNUS_A, SITE, START_S, observe_briefly

pytest.importorskip("erfa")

ARRAY = {**SITE, "antennas_enu_m": [(0, 0, 0), (120, 15, 2)]}
SKY = {**ARRAY, **CYGNUS_A}
BAND = {"samp_rate": 1e5, "center_freq": 1420.4e6}
BINS = 16


def recording(count=16_000, start_s=START_S, **changes):
    sky = gpudsp.sky_source(**SKY | BAND | changes, start_time=start_s, noise_power=0.0)
    return sky.samples(count)


def correlator(device="cpu", averages=100, **options):
    small = {"max_skew_samples": 2**14, "calibration_samples": 2**12, **BAND}
    return gpudsp.xcorr(2, BINS, averages, device=device, **small | options)


def tracked(inputs, tags=None, block=None, **tracking):
    rig = Rig(block or correlator(), inputs, tags and {0: tags, 1: tags})
    rig.tracker = gpudsp.tracker(**SKY | tracking)
    rig.graph.msg_connect(rig.tracker, "delays", rig.block, "cmd")
    return rig


def worst_phase_deg(rig):
    return abs(np.angle(coherence(rig.items(3)), deg=True)).max()


def test_a_recording_with_no_date_is_flagged(log):
    rig = tracked(recording(100_000)).run()
    assert len(rig.tags("flagged")) == len(rig.items(3))
    assert "give the tracker start_time" in str(log)


@pytest.mark.parametrize("start_time", [None, START_S - 40 * 86_400])
def test_a_date_in_the_tags_is_followed_wherever_it_lies(start_time):
    rig = tracked(recording(), [time_tag(0, START_S, 0.0)], start_time=start_time).run()
    assert worst_phase_deg(rig) < 0.5
    assert not rig.tags("flagged")


def test_a_recording_may_outrun_the_first_timetable():
    band = {"samp_rate": 100.0, "center_freq": 1e7}
    block = correlator(averages=10, **band)
    rig = tracked(
        recording(20_000, **band), None, block, start_time=START_S, duration_s=1
    )
    assert worst_phase_deg(rig.run()) < 0.5
    assert not rig.tags("flagged")


def test_a_live_stream_is_dated_by_its_first_sample_once_it_has_kept_pace():
    """The radio is slow to start."""
    feeds = [Feed(np.ones(10**6, np.complex64)) for _ in range(2)]
    rig = tracked(feeds, block=correlator(averages=1250))
    with running(rig.graph):
        time.sleep(0.8)
        began_s = time.time()
        while time.time() < began_s + 3:
            feeds[0].allowed = feeds[1].allowed = int((time.time() - began_s) * 1e5) + 1
            time.sleep(0.01)
    assert sum(rig.tags("rx_time")[0]) == pytest.approx(began_s, abs=0.5)
    assert list(rig.tags("flagged")) == list(range(len(rig.tags("flagged"))))
    assert 5 < len(rig.tags("flagged")) < len(rig.items(3))


def test_a_recording_that_has_lost_an_unknown_time_is_flagged_from_there():
    radio = source(recording()[0], [(8000, "flagged", "gap")])
    rig = tracked([radio] * 2, start_time=START_S).run()
    assert list(rig.tags("flagged")) == list(range(5, len(rig.items(3))))


def test_a_source_cannot_be_followed_without_the_centre(log):
    block = correlator(center_freq=0)
    rig = tracked(recording(), block=block, start_time=START_S).run()
    assert len(rig.tags("flagged")) == len(rig.items(3))
    assert "a tracker needs center_freq" in str(log)


def test_a_finished_tracker_steers_no_later_correlator():
    first = tracked(recording(), start_time=START_S, duration_s=1).run()
    old, name = first.tracker, first.block.alias()
    del first
    feeds = [Feed(np.ones(3200, np.complex64)) for _ in range(2)]
    second = Rig(correlator(), feeds)
    with running(second.graph):
        old.set_source(10, 20)
        time.sleep(0.6)  # in which a new timetable would be due
        play_to(3200, second.block, *feeds)
        until(lambda: len(second.items(3)) == 2)
    assert second.block.alias() == name
    assert worst_phase_deg(second) < 1e-3


def test_a_correlator_forgets_its_tracker_with_the_run():
    block = tracked(recording(), start_time=START_S).run().block
    rig = Rig(block, np.ones((2, 3200), np.complex64)).run()
    assert worst_phase_deg(rig) < 1e-3
    assert rig.tags("tracked") == {0: False}


def recorded(path, inputs, block, tracking=None, **described):
    graph, sink = gr.top_block(), gpudsp.visibility_sink(path, 2, BINS, **described)
    for port, x in enumerate(inputs):
        graph.connect(source(x) if isinstance(x, np.ndarray) else x, (block, port))
    graph.connect(block, sink)
    if tracking:
        graph.msg_connect(gpudsp.tracker(**tracking), "delays", block, "cmd")
    return graph, sink


@pytest.mark.parametrize(
    ("tracking", "stated", "options", "dec_deg"),
    [
        (None, CYGNUS_A, {}, None),
        (CYGNUS_A, {}, {}, CYGNUS_A["dec_deg"]),
        (CYGNUS_A, {"ra_deg": 1, "dec_deg": 2}, {}, CYGNUS_A["dec_deg"]),
        (None, {"ra_deg": 1, "dec_deg": 2}, {"delay_rate": [0, 1e-12]}, 2),
    ],
    ids=["untracked", "not stated", "misstated", "steered by hand"],
)
def test_the_phase_centre_is_what_was_tracked(
    tmp_path, tracking, stated, options, dec_deg
):
    when = {**ARRAY, "start_time": START_S}
    tracking = tracking and when | tracking
    graph, _ = recorded(
        tmp_path / "v.uvh5",
        recording(),
        correlator(**options),
        tracking,
        **when,
        **stated,
    )
    run(graph)
    with h5py.File(tmp_path / "v.uvh5") as file:
        centre = file["Header/phase_center_catalog/0"]
        assert centre["cat_type"][()] == (b"sidereal" if dec_deg else b"unprojected")
        assert np.degrees(centre["cat_lat"][()]) == pytest.approx(dec_deg or 90)
        assert b"placeholder" not in file["Header/history"][()]


def test_the_file_says_what_was_removed_and_what_was_made_up(tmp_path, judge):
    x = recording(antennas_enu_m=[(0, 0, 0)] * 2)
    inputs = [x[0, 5:], 2j * x[1]]
    run(recorded(tmp_path / "v.uvh5", inputs, correlator(calibrate=True), **ARRAY)[0])
    with h5py.File(tmp_path / "v.uvh5") as file:
        history = file["Header/history"][()].decode()
        removed = [
            file[f"Corrections/{k}"][0, 1]
            for k in ("offset_samples", "phase_rad", "gain")
        ]
    assert removed == pytest.approx([5, np.pi / 2, 2], abs=0.01)
    assert "placeholders: date (the computer's" in history
    assert f"phase_rad 0, {removed[1]:.9g}" in history
    assert len(judge.read(tmp_path / "v.uvh5").times_s) == 10


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("count", [1000, 4000])
def test_stop_leaves_every_sample_in_the_file(device, tmp_path, count, calibrate):
    feeds = [Feed(x) for x in recording(antennas_enu_m=[(0, 0, 0)] * 2)]
    block = correlator(device, calibrate=calibrate, calibration_samples=2048)
    graph, sink = recorded(tmp_path / "v.uvh5", feeds, block, **ARRAY)
    with running(graph):
        play_to(count, block, *feeds)
    with h5py.File(sink.paths()[0]) as file:
        frames = file["Header/integration_time"][::3] * 1e5 / BINS
        assert frames.sum() == pytest.approx(count // BINS - 3)
        assert count < 2048 or not file["Data/flags"][()].any()


def test_times_go_on_through_a_lock(tmp_path):
    radios = gpudsp.sky_source(**SKY, **BAND, start_time=START_S)
    inputs = [(radios, 0), (radios, 1)]
    graph, sink = recorded(tmp_path / "v.uvh5", inputs, correlator(averages=999), **ARRAY)
    with running(graph):
        until(lambda: sink.nitems_read(0) >= 2)
        graph.lock()
        graph.unlock()
        until(lambda: len(sink.paths()) == 2)
    with h5py.File(sink.paths()[0]) as first, h5py.File(sink.paths()[1]) as second:
        assert first["Header/time_array"][-1] < second["Header/time_array"][0]


def test_observations_in_a_row_leave_nothing_behind(device, tmp_path):
    def held_after(runs):
        for _ in range(runs):
            observe_briefly(tmp_path / "v.uvh5", device)
        until(lambda: threading.active_count() <= threads)
        return {k: v for k, v in holdings.counts().items() if k != "mappings"}

    threads = threading.active_count()
    first = held_after(2)
    assert all(n <= first[what] for what, n in held_after(6).items())
