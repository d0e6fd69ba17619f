"""The xcorr and x_engine blocks: their samples, paces, setters and tags."""

import time

import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.bench import reference
from gpudsp import _core
from graphs import (
    Feed,
    Log,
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
    wait,
)
from graphs.correlating import Rig, coherence, timetable
from operations.delays import delayed_noise
from operations.specs.xcorr import CENTER, RATE, TOLERANCE, Shape

FIELDS = (
    "offset_samples",
    "delay_s",
    "delay_rate",
    "phase_rad",
    "phase_rate_rad_s",
    "gain",
)


def block_of(shape, device):
    common = {
        "mode": "continuum" if shape.continuum else "spectrum",
        "normalize": shape.normalize,
        "input_type": shape.input_type,
        "device": device,
    }
    sizes = shape.ninputs, shape.numchans, shape.averages
    if shape.channelized:
        return gpudsp.x_engine(*sizes, **common)
    return gpudsp.xcorr(
        *sizes,
        **common,
        **dict(zip(FIELDS, shape.corrections().T, strict=True)) if shape.steered else {},
        taps=shape.taps() if shape.n_taps else None,
        remove_dc=shape.remove_dc,
        shift=shape.shift,
        band_hz=[CENTER - 0.3 * RATE, CENTER + 0.2 * RATE] if shape.continuum else None,
        samp_rate=RATE,
        center_freq=CENTER,
        max_skew_samples=5000,
        calibration_samples=1024,
    )


@pytest.mark.parametrize(
    "shape",
    [
        Shape(2, 256, 50),
        Shape(3, 100, 7, 250, "cu8", remove_dc=True, shift=True, steered=True),
        Shape(2, 64, 1, input_type="f32", steered=True),
        Shape(12, 32, 100, input_type="ci16", continuum=True, normalize=True),
        Shape(4, 16, 33, channelized=True),
        Shape(10, 8, 64, input_type="ci8", channelized=True, normalize=True),
    ],
    ids=str,
)
def test_gives_the_defining_sum(device, shape):
    raw, x = shape.samples(333)
    inputs = raw.reshape(shape.ninputs, raw.shape[1], -1)
    wanted = shape.answer(x)
    rig = Rig(block_of(shape, device), inputs).run()
    assert_close(rig.items(wanted.shape[1]), wanted, TOLERANCE)
    assert rig.block.bins() == wanted.shape[2]
    assert not rig.tags("flagged")


@pytest.mark.parametrize("at_a_time", [{0: 7}, {1: 1000, 2: 13}])
def test_inputs_may_come_at_different_paces_and_end_apart(device, at_a_time):
    shape = Shape(3, 64, 20, steered=True)
    x = shape.samples(500)[1].astype(np.complex64)
    inputs = [np.tile(x[0], 3), x[1], np.tile(x[2], 2)]
    block = block_of(shape, device)
    got = Rig(block, inputs, at_a_time=at_a_time).run().items(6)
    wanted = shape.answer(x.astype(complex))
    assert len(got) == len(wanted)
    assert_close(got[:-1], wanted[:-1], TOLERANCE)


@pytest.mark.parametrize("offset", [2**22, -(2**22)])
def test_a_radio_that_starts_early_is_not_held_up(device, offset):
    """Both inputs have one source, so a wait upstream would be for ever."""
    graph, period = gr.top_block(), delayed_noise(2**14, [0])[0]
    block = gpudsp.xcorr(2, 256, 128, offset_samples=[0, offset + 3], device=device)
    head, late = blocks.head(8, 2**22 + 2**16 + 300), blocks.delay(8, 3)
    graph.connect(source(period, repeat=True), head, (block, 0))
    graph.connect(head, late, (block, 1))
    (sink,) = attach_sinks(graph, block)
    run(graph)
    assert coherence(data(sink).reshape(-1, 3, 256))[:2] == pytest.approx(
        [1, 1], abs=1e-3
    )


def test_after_channelizers_the_x_engine_is_the_same_and_samples_stay_put(remote_device):
    x, taps = delayed_noise(64 * 1000, [0, 1.5]), reference.effex_taps(64, 4)
    graph, engine = gr.top_block(), gpudsp.x_engine(2, 64, 500, device=remote_device)
    band = {"samp_rate": 64e3, "center_freq": 1e6}
    for i in range(2):
        split = gpudsp.channelizer(
            64, taps, vector_output=True, device=remote_device, **band
        )
        graph.connect(source(x[i], [time_tag(0, 10, 0.0)]), split, (engine, i))
    (sink,) = attach_sinks(graph, engine)
    before = _core.traffic()
    run(graph)
    assert _core.traffic()[1] - before[1] == 2 * 3 * 64 * 8
    whole = Rig(
        gpudsp.xcorr(2, 64, 500, device="cpu", **band), x, {0: [time_tag(0, 10, 0.0)]}
    ).run()
    assert_close(data(sink).reshape(2, 3, 64), whole.items(3), TOLERANCE)
    for key in ("channel_freqs_hz", "bin_width_hz", "integration_s", "rx_rate"):
        np.testing.assert_allclose(tags_of(sink, key)[1][1], whole.tags(key)[1])
    assert sum(tags_of(sink, "rx_time")[1][1]) == pytest.approx(
        sum(whole.tags("rx_time")[1]), abs=1e-3
    )


def test_the_sign_of_the_conjugate(device):
    x = delayed_noise(4096, [0])[0]
    v = (
        Rig(gpudsp.xcorr(2, 64, 64, device=device), [x, x * np.complex64(1j)])
        .run()
        .items(3)[0]
    )
    assert_close(v[1], -1j * v[0])


def test_tags_say_what_each_integration_is(device):
    x = np.zeros((2, 1000), np.complex64)
    x[:, 541] = 1
    tags = [(0, "rx_rate", 1e6), (0, "rx_freq", 100e6), time_tag(0, 50, 0.25)]
    block = gpudsp.xcorr(2, 4, 4, shift=True, device=device)
    rig = Rig(
        block, x, {0: tags, 1: [*tags, (100, "note", 7), (300, "flagged", True)]}
    ).run()
    assert list(rig.tags("averages").values()) == [1] + [4] * 61 + [2]
    assert list(rig.tags("channel_freqs_hz")[0]) == [99.5e6, 99.75e6, 100e6, 100.25e6]
    assert (rig.tags("bin_width_hz")[0], rig.tags("rx_rate")[0]) == (250e3, 62.5e3)
    assert (rig.tags("integration_s")[1], rig.tags("integration_s")[62]) == (16e-6, 8e-6)
    assert (rig.tags("note"), rig.tags("flagged")) == ({6: 7}, {18: True})
    # The pulse is near the end of an integration's time, which its sample number is not.
    whole, fraction = rig.tags("rx_time")[int(rig.items(3)[:, 0].real.sum(-1).argmax())]
    assert whole == 50
    assert fraction <= 0.25 + 541e-6 < fraction + 16e-6


def test_a_continuum_is_labelled_with_its_band(device):
    band = {"samp_rate": 8e3, "center_freq": 1e6, "band_hz": (0.999e6, 1.0025e6)}
    block = gpudsp.xcorr(2, 8, 10, mode="continuum", device=device, **band)
    rig = Rig(block, delayed_noise(80, [0, 0])).run()
    assert (list(rig.tags("channel_freqs_hz")[0]), rig.tags("bin_width_hz")[0]) == (
        [1.0005e6],
        4e3,
    )


def test_a_retune_ends_the_integration_under_its_old_frequency(device):
    tags = [(0, "rx_freq", 1e8), (1000, "rx_freq", 1e8), (1610, "rx_freq", 2e8)]
    block = gpudsp.xcorr(2, 16, 40, samp_rate=1e6, device=device)
    rig = Rig(block, delayed_noise(1610 + 640, [0, 0]), {0: tags, 1: tags}).run()
    assert list(rig.tags("averages").values()) == [37, 40, 20, 37]
    assert list(rig.tags("rx_freq").values()) == [1e8, 1e8, 1e8, 2e8]
    assert not rig.tags("flagged")


@pytest.mark.parametrize("at_a_time", [{}, {0: 100}, {1: 100}])
@pytest.mark.parametrize("dropped", [{1: 1000}, {0: 1000}, {0: 300, 1: 20_000}])
def test_a_time_tag_realigns_after_an_overflow(device, dropped, at_a_time):
    inputs, tags = list(delayed_noise(100_000, [0, 0])), {}
    for i in range(2):
        tags[i] = [time_tag(0, 100, 0.5), time_tag(7000, 100, 0.507)]
        if i in dropped:
            inputs[i] = np.delete(inputs[i], range(25_000, 25_000 + dropped[i]))
            tags[i].append(time_tag(25_000, 100, 0.525 + dropped[i] / 1e6))
    block = gpudsp.xcorr(2, 100, 100, samp_rate=1e6, device=device)
    rig = Rig(block, inputs, tags, at_a_time=at_a_time).run()
    np.testing.assert_allclose(coherence(rig.items(3)), 1, atol=1e-5)
    assert (rig.tags("flagged"), rig.tags("averages")[2]) == ({2: True}, 50)
    resumes = 0.525 + max(dropped.values()) / 1e6
    # Three frames fill the filter, which lags by one and a half.
    assert rig.tags("rx_time")[3][1] == pytest.approx(resumes + 150e-6, abs=1e-9)


@pytest.mark.parametrize(
    ("late_s", "skipped"), [(0.004, 4000), (-0.004, -4000), (5e4, 0)]
)
def test_first_time_tags_align_the_start_unless_their_clocks_are_unrelated(
    device, late_s, skipped
):
    x = delayed_noise(30_000, [0, -skipped])
    tags = {
        0: [time_tag(0, 7, 0.5)],
        1: [time_tag(0, 7 + int(late_s), 0.5 + late_s - int(late_s))],
    }
    rig = Rig(gpudsp.xcorr(2, 100, 100, samp_rate=1e6, device=device), x, tags).run()
    np.testing.assert_allclose(coherence(rig.items(3)), 1, atol=1e-5)
    assert list(rig.tags("flagged")) == ([] if skipped else [0, 1, 2])


@pytest.mark.parametrize(
    ("lost_frames", "flagged"), [(3, [1]), (3.9, [1, 2, 3]), (0.1, [1, 2, 3])]
)
def test_the_x_engine_realigns_whole_frames_and_flags_any_other_gap(
    device, lost_frames, flagged
):
    frames = delayed_noise(16 * 353, [0])[0].reshape(-1, 16)
    start = time_tag(0, 0, 0.0)
    tags = {0: [start], 1: [start, time_tag(150, 0, (150 + lost_frames) / 1e3)]}
    inputs = [frames, np.delete(frames, range(150, 150 + round(lost_frames)), 0)]
    rig = Rig(
        gpudsp.x_engine(2, 16, 100, samp_rate=1e3, device=device), inputs, tags
    ).run()
    np.testing.assert_allclose(coherence(rig.items(3)), 1, atol=1e-5)
    assert list(rig.tags("flagged"))[:3] == flagged


def test_it_says_why_it_cannot_realign_or_may_stall(capfd):
    block = gpudsp.xcorr(
        2,
        16,
        10,
        offset_samples=[0, 9000],
        max_skew_samples=0,
        calibration_samples=1024,
        device="cpu",
    )
    Rig(block, delayed_noise(20_000, [0, 0]), {0: [time_tag(500, 1, 0.0)]}).run()
    log = str(Log(capfd))
    assert "realigning by it needs samp_rate" in log
    assert "raise max_skew_samples" in log


def test_a_clock_that_is_set_only_flags(device):
    tags = [time_tag(0, 5, 0.0), time_tag(15_000, 1_700_000_000, 0.0)]
    block = gpudsp.xcorr(2, 100, 100, samp_rate=1e6, device=device)
    rig = Rig(block, delayed_noise(45_000, [0, 0]), {0: tags, 1: tags}).run()
    np.testing.assert_allclose(coherence(rig.items(3)), 1, atol=1e-5)
    assert (rig.tags("flagged"), rig.tags("rx_time")[3][0]) == ({1: True}, 1_700_000_000)


@pytest.mark.parametrize("by_message", [False, True])
@pytest.mark.parametrize(
    ("delay", "cut_short"), [(900.5, False), (-900.5, False), (-9000, True)]
)
def test_corrections_change_live(device, by_message, delay, cut_short):
    x = delayed_noise(64 * 1000, [0, delay], fill=0.8)
    x[1] *= 2 * np.exp(1j)
    feeds = [Feed(row) for row in x]
    rig = Rig(gpudsp.xcorr(2, 64, 100, device=device), feeds)
    new = {"offset_samples": [0, delay], "phase_rad": [0, 1], "gain": [1, 2]}
    with running(rig.graph):
        for feed in feeds:
            feed.allowed = 64 * 250
        until(lambda: min(rig.block.nitems_read(i) for i in range(2)) == 64 * 250)
        if by_message:
            post(rig.block, new)
        else:
            for key, values in new.items():
                getattr(rig.block, f"set_{key}")(values)
        until(lambda: rig.block.corrections()["gain"] == [1, 2])
        for feed in feeds:
            feed.allowed = len(feed.x)
        until(lambda: len(rig.items(3)) >= 7)
    v = rig.items(3)
    assert abs(coherence(v[:2])).max() < 0.1
    np.testing.assert_allclose(coherence(v[3:7]), 1, atol=2e-3)
    assert v[4, 2].sum() / v[4, 0].sum() == pytest.approx(1, abs=0.01)
    assert rig.tags("flagged") == ({2: True} if cut_short else {})


@pytest.mark.parametrize("tagged_s", [None, 3, 1_700_000_050])
def test_follows_a_timetable_by_its_own_clock(device, tagged_s):
    """The delay is 1e-12 t^2, and only a UTC tag moves t."""
    t = np.arange(40_000) / 1e4 + (50 if tagged_s and tagged_s > 1e9 else 0) + 100
    x = delayed_noise(len(t), [0, 0])
    x[1] *= np.exp(-2j * np.pi * 1e9 * 1e-12 * t**2)
    block = gpudsp.xcorr(2, 16, 250, samp_rate=1e4, center_freq=1e9, device=device)
    knots = np.arange(4)[:, None] * 100.0 * [0, 1]
    post(block, timetable("delay_track", 1e-12 * knots**2, 2e-12 * knots, first_s=-100.0))
    rig = Rig(block, x, {0: [time_tag(0, tagged_s, 0.0)]} if tagged_s else {}).run()
    assert abs(np.angle(coherence(rig.items(3)), deg=True)).max() < 0.05
    assert sum(rig.tags("rx_time")[1]) == pytest.approx(
        (tagged_s or 1.7e9) + 0.4, abs=0.01
    )
    assert not rig.tags("flagged")


def test_a_stream_beyond_the_timetable_is_flagged(capfd):
    block = gpudsp.xcorr(2, 16, 250, samp_rate=1e4, device="cpu")
    post(block, timetable("delay_track", np.zeros((2, 2)), np.zeros((2, 2)), step_s=1.0))
    post(block, timetable("delay_track", np.zeros((2, 3)), np.zeros((2, 3))))
    rig = Rig(block, delayed_noise(20_000, [0, 0])).run()
    assert {3, 4} <= rig.tags("flagged").keys() <= {2, 3, 4}
    log = str(Log(capfd))
    assert log.count("send one that covers it") == 1
    assert "has 3 columns, and this block needs 2" in log


def test_a_delay_in_seconds_needs_a_rate():
    rig = Rig(
        gpudsp.xcorr(2, 16, 4, delay_s=[0, 1e-9], device="cpu"),
        delayed_noise(999, [0, 0]),
    )
    assert len(rig.run().items(3)) == 0
    assert "needs the sample rate; give samp_rate" in rig.block.error()


def test_a_second_run_is_the_same(device):
    x = delayed_noise(5000, [0, 3])
    sources = [source(row) for row in x]
    block = gpudsp.xcorr(
        2,
        16,
        70,
        offset_samples=[0, 3],
        phase_rate_rad_s=[0, 1e-3],
        samp_rate=1,
        device=device,
    )
    rig = Rig(block, sources).run()
    for one in sources:
        one.rewind()
    first, second = np.split(rig.run().items(3), 2)
    assert_close(second, first)


def test_an_empty_input_ends_the_graph(device):
    graph, block = gr.top_block(), gpudsp.xcorr(2, 16, 4, calibrate=True, device=device)
    graph.connect(blocks.null_source(8), (block, 0))
    graph.connect(source(np.zeros(0, np.complex64)), (block, 1))
    (sink,) = attach_sinks(graph, block)
    run(graph)
    assert len(data(sink)) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ninputs": 65}, "ninputs is 65; use 2 to 64"),
        ({"ninputs": 64, "numchans": 2**15}, "with 64 inputs, use 1 to 32263"),
        ({"averages": 0}, "averages is 0"),
        ({"mode": "lags"}, "use spectrum or continuum"),
        ({"taps_per_channel": 0}, "taps_per_channel is 0"),
        ({"taps_per_channel": 2000}, "taps_per_channel is 2000; use 1 to 1024"),
        ({"taps": [1, np.nan]}, r"taps\[1\] is nan"),
        ({"input_type": "f32", "shift": True}, "real input has one side"),
        ({"delay_s": [1e-9]}, "delay_s has 1 values; give 2"),
        ({"gain": [1, 0]}, r"gain\[1\] is 0"),
        ({"offset_samples": [0, np.nan]}, r"offset_samples\[1\] is nan"),
        ({"band_hz": [1, 2]}, "use the mode 'continuum'"),
        ({"band_hz": [2, 1], "mode": "continuum"}, "give its low end and then"),
        ({"calibration_samples": 10}, "calibration_samples is 10"),
        ({"max_lag": 2**18}, "less than calibration_samples"),
        ({"false_alarm": 0}, "false_alarm is 0"),
        ({"calibration_period_s": 0}, "calibration_period_s is 0"),
        ({"max_skew_samples": -1}, "max_skew_samples is -1"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.xcorr(
            **{"ninputs": 2, "numchans": 8, "averages": 1, "device": "cpu", **arguments}
        )


def test_the_end_of_one_input_does_not_cut_another_short_for_its_other_readers():
    """A block that ends tells all who share its inputs that those have ended."""
    x, graph = delayed_noise(1030, [0, 0]), gr.top_block()
    block, slower = gpudsp.xcorr(2, 64, 16, device="cpu"), Feed(x[1])
    visibilities, copy = blocks.vector_sink_c(3 * 64), blocks.vector_sink_c()
    graph.connect(source(x[0]), (block, 0), visibilities)
    graph.connect(slower, (block, 1))
    graph.connect(slower, copy)
    slower.allowed = 1024
    with running(graph):
        until(visibilities.data)
        time.sleep(0.1)  # in which it could end
        slower.allowed = 1030
        wait(graph)
    assert np.array_equal(data(copy), x[1].astype(np.complex64))


def test_flags_end_when_the_radios_agree_again(device):
    """Even if no integration is open at that moment."""
    tags = {
        i: [(0, "rx_freq", 1e8), (at, "rx_freq", 2e8)] for i, at in enumerate([64, 128])
    }
    block = gpudsp.xcorr(2, 16, 4, device=device)
    rig = Rig(block, delayed_noise(256, [0, 0]), tags).run()
    assert rig.tags("flagged") == {1: True}
