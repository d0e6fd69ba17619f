"""The tracker: its astronomy, its timetables and its life in a flowgraph."""

import time
from datetime import datetime, timedelta, timezone

import numpy as np
import pmt
import pytest
from gnuradio import gpudsp
from graphs import post, run, running, until
from graphs.observing import (
    ANTENNAS,
    ARRAY,
    CYGNUS_A,
    START_S,
    Track,
    first_track,
    listen,
)

pytest.importorskip("erfa")

LIGHT_M_PER_S = 299_792_458
ARCSECOND = np.radians(1 / 3600)
DAY = np.linspace(0, 86_400, 97)


def tracker(**changes):
    source = {} if "body" in changes else CYGNUS_A
    return gpudsp.tracker(**{**ARRAY, **source, "start_time": START_S, **changes})


@pytest.mark.parametrize(
    ("site", "radec_deg"),
    [
        ((50.5, 6.9, 320), (299.868, 40.734)),
        ((-30.7, -110.0, 2000), (201.365, -43.019)),
        ((19.8, 204.5, 4000), (10, 90)),
        ((50.5, 6.9, 320), None),
    ],
)
def test_delays_and_angle_agree_with_astropy(judge, site, radec_deg):
    times_s = START_S + DAY
    directions, dut1_s = judge.ask("sky", *site, radec_deg, times_s.tolist())
    source = dict(zip(CYGNUS_A, radec_deg, strict=True)) if radec_deg else {"body": "sun"}
    block = gpudsp.tracker(
        *site[:2], np.eye(3), height_m=site[2], dut1_s=dut1_s, **source
    )
    # Astropy allows for polar motion, which was 0.27 arcseconds that day.
    errors = block.delays_s(times_s) * LIGHT_M_PER_S + directions
    assert abs(errors).max() < 0.35 * ARCSECOND

    east, north, up = np.transpose(directions)
    sin, cos = np.sin(np.radians(site[0])), np.cos(np.radians(site[0]))
    # The textbook's angle, from azimuth and elevation; its size is cos(dec) cos(el).
    wanted = sin * (1 - up**2) - cos * north * up - 1j * cos * east
    turned = wanted * np.exp(-1j * block.parallactic_angle_rad(times_s))
    assert abs(turned - abs(wanted)).max() < 0.7 * ARCSECOND


def test_dut1_turns_the_earth():
    np.testing.assert_allclose(
        tracker(dut1_s=0.5).delays_s(START_S),
        tracker().delays_s(START_S + 0.5),
        atol=1e-17,
    )


def test_the_antenna_towards_a_rising_source_is_early():
    # The Sun rises at about 06:20 UTC there.
    block = tracker(body="sun", antennas_enu_m=[(0, 0, 0), (300, 0, 0)])
    np.testing.assert_allclose(block.delays_s("2024-03-01T06:20"), [0, -1e-6], atol=3e-8)
    assert block.parallactic_angle_rad("2024-03-01T09:00") < 0


@pytest.mark.parametrize("source", [CYGNUS_A, {"body": "sun"}])
def test_the_timetable_of_delays_interpolates_for_a_day(source):
    block = tracker(**source, input_antennas=[2, 0, 0, 1])
    track = first_track(block, "delays")
    kinds = {key: type(value) for key, value in track.fields.items()}
    assert kinds == dict.fromkeys(["start_time", "first_s", "step_s"], float) | {
        "values": np.ndarray,
        "rates": np.ndarray,
        "columns": int,
        "dated": bool,
        "source": dict,
    }
    assert track.fields["start_time"] == START_S
    stream_s = np.arange(-60, 86_400, 17.25)
    wanted = tracker(**source).delays_s(START_S + stream_s)[:, [2, 0, 0, 1]]
    longest_s = np.linalg.norm(ANTENNAS, axis=1).max() / LIGHT_M_PER_S
    assert abs(track.at(stream_s) - wanted).max() < 1e-9 * longest_s

    slopes = (track.at(stream_s + 0.01) - track.at(stream_s - 0.01)) / 0.02
    rates = block.delay_rates(START_S + stream_s)
    assert abs(rates - slopes).max() < 1e-5 * abs(slopes).max()


@pytest.mark.parametrize(
    ("dec_deg", "error_deg"), [(40.7, 1e-6), (50.3, 0.01), (70, 1e-6)]
)
def test_the_timetable_of_angles_is_unwrapped_and_interpolates(dec_deg, error_deg):
    block = tracker(ra_deg=90, dec_deg=dec_deg)
    track = first_track(block, "angle")
    stream_s = np.arange(0, 86_400, 3.25)
    errors = track.at(stream_s)[:, 0] - block.parallactic_angle_rad(START_S + stream_s)
    assert abs(np.angle(np.exp(1j * errors), deg=True)).max() < error_deg


def test_the_timetable_comes_before_any_sample_and_a_file_ends_by_itself():
    graph, listener = listen(tracker(), "delays")
    run(graph)
    assert listener.heard_before_work == 1


@pytest.mark.parametrize(
    "start_time",
    [
        "1709294400",
        "2024-03-01T12:00:00Z",
        "2024-03-01 13:00+01:00",
        datetime(2024, 3, 1, 12),
        datetime(2024, 3, 1, 7, tzinfo=timezone(timedelta(hours=-5))),
    ],
)
def test_a_time_has_several_forms(start_time):
    track = first_track(tracker(start_time=start_time, duration_s=60), "delays")
    assert track.fields["start_time"] == START_S


def test_with_no_start_time_each_run_starts_now():
    block = tracker(start_time=None)
    graph, listener = listen(block, "delays", live=True)
    for runs in (1, 2):
        before = time.time()
        with running(graph):
            until(lambda runs=runs: len(listener.messages) == runs)
        start_s = Track(listener.messages[-1], "delay_track").fields["start_time"]
        assert before <= start_s <= time.time()


def test_a_live_run_gets_new_timetables_before_the_old_run_out():
    graph, listener = listen(tracker(start_time=None, duration_s=1), "angle", live=True)
    with running(graph):
        until(lambda: len(listener.messages) >= 5)
    first, *_, last = (Track(message, "angle_track") for message in listener.messages)
    assert last.fields["start_time"] == first.fields["start_time"]
    assert last.fields["first_s"] > first.fields["first_s"]
    assert last.last_s >= 3
    np.testing.assert_allclose(np.exp(1j * last.at(0.5)), np.exp(1j * first.at(0.5)))


def test_the_source_changes_live(log):
    block = tracker(duration_s=600)
    graph, listener = listen(block, "delays", live=True)
    steps = [
        (lambda: None, CYGNUS_A),
        (lambda: block.set_source(body="sun"), {"body": "sun"}),
        (
            lambda: post(block, {"ra_deg": 5, "dec_deg": 6.5}),
            {"ra_deg": 5, "dec_deg": 6.5},
        ),
        (lambda: post(block, {"dec_deg": 91}), None),
        (lambda: post(block, {"colour": 1}), None),
        (lambda: post(block, 3), None),
        (
            lambda: post(block, pmt.cons(pmt.intern("ra_deg"), pmt.from_long(7))),
            {"ra_deg": 7, "dec_deg": 6.5},
        ),
    ]
    with running(graph):
        for change, source in steps:
            change()
            if source:
                until(lambda: listener.messages)
                got = Track(listener.messages.pop(), "delay_track").at(0)
                wanted = tracker(**source).delays_s(START_S)
                np.testing.assert_allclose(got, wanted, rtol=1e-9)
    for words in ("dec_deg is 91", "there is no key 'colour'", "use a dictionary"):
        assert words in str(log)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"latitude_deg": 91}, "latitude_deg is 91; use a number from -90 to 90"),
        ({"longitude_deg": float("nan")}, "longitude_deg is nan"),
        ({"height_m": "high"}, "height_m is 'high'"),
        (
            {"antennas_enu_m": [(0, 0), (1, 0)]},
            r"antennas_enu_m is .*\(east, north, up\)",
        ),
        ({"antennas_enu_m": [(0, 0, 0), (1, 0)]}, "antennas_enu_m is"),
        ({"input_antennas": [0, 3]}, r"input_antennas\[1\] is 3; .* from 0 to 2"),
        ({"input_antennas": []}, r"input_antennas is \[\]"),
        ({"ra_deg": None}, "ra_deg is None"),
        ({"body": "moon"}, "body is 'moon'; use 'sun'"),
        ({"body": "sun", "ra_deg": 1}, "give the body or the position"),
        ({"start_time": "noon"}, "start_time is 'noon'; use Unix seconds"),
        ({"start_time": 1.7e12}, "start_time is 17"),
        ({"dut1_s": 37}, "dut1_s is 37"),
        ({"duration_s": 0}, "duration_s is 0"),
    ],
)
def test_a_bad_argument_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        tracker(**changes)
