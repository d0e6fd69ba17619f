"""The tuner block's samples and tags, through retunes, new rates and unlock()."""

import contextlib

import numpy as np
import pmt
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from gpudsp import _core
from graphs import (
    Feed,
    assert_close,
    attach_sinks,
    bursts,
    data,
    frames,
    play_out,
    play_to,
    post,
    run,
    running,
    source,
    tags_of,
    through,
    time_tag,
    tone,
    until,
)
from operations.samples import noise, random_samples, random_taps
from operations.specs.tuner import RATE, Shape

CENTER, OUT_RATE = 145e6, 48e3
R = RATE / OUT_RATE
LOW_PASS = filter.firdes.low_pass(1, RATE, 15e3, 10e3)
# The designed filter, and given taps.
EITHER = pytest.mark.parametrize(
    "own",
    [{"out_rate_hz": OUT_RATE}, {"out_rate_hz": 50e3, "taps": LOW_PASS}],
    ids=["designed", "taps"],
)


def live(block, x, steps, tags=()):
    """Calls each step when the block has come to its sample. Gives the sinks."""
    graph, feed = gr.top_block(), Feed(x.astype(np.complex64), tags)
    graph.connect(feed, block)
    sinks = attach_sinks(graph, block)
    with running(graph):
        for sample, act in steps.items():
            play_to(sample, block, feed)
            act(graph)
        play_out(graph, feed)
    assert block.error() is None
    return sinks


@pytest.mark.parametrize("vector_output", [False, True], ids=["ports", "vector"])
@pytest.mark.parametrize(
    "shape",
    [
        Shape(3, 1.5, input_type="f32"),
        Shape(5, 14.7, (0.8, 0.3), "ci16"),
        Shape(4, 3, input_type="cu8", n_taps=40, complex_taps=True),
    ],
    ids=str,
)
def test_the_samples_are_the_defining_sums(device, shape, vector_output):
    raw, wanted = shape.case(6001)
    block = gpudsp.tuner(
        **shape.block_arguments(),
        vector_output=vector_output,
        input_type=shape.input_type,
        device=device,
    )
    assert_close(frames(through(source(raw[0]), block)), wanted[0])


@pytest.mark.parametrize("kind", ["ccf", "ccc", "fcf"])
def test_with_taps_the_samples_and_tags_are_the_stock_blocks(device, kind):
    """Its oscillator drifts by 1e-5 over 500 samples, and more later."""
    rng = np.random.default_rng(5)
    x = noise(2000).real.copy() if kind == "fcf" else noise(2000)
    taps = random_samples(rng, "cf32" if kind == "ccc" else "f32", (61,))[1].tolist()
    taps = taps if kind == "ccc" else np.real(taps).tolist()
    tags = [(n, "note", n) for n in (0, 3, 4, 5, 777, 1990)]
    freqs_hz, input_type = [50e3, -123_456], "f32" if kind == "fcf" else "cf32"
    ours = gpudsp.tuner(
        freqs_hz, RATE, RATE / 8, taps=taps, input_type=input_type, device=device
    )
    assert ours.delay_samples() == 30
    for sink, hz in zip(through(source(x, tags), ours), freqs_hz, strict=True):
        stock = getattr(filter, f"freq_xlating_fir_filter_{kind}")(8, taps, hz, RATE)
        (wanted,) = through(source(x, tags), stock)
        assert_close(data(sink), data(wanted), 1e-4)
        assert tags_of(sink, "note") == tags_of(wanted, "note")


@EITHER
@pytest.mark.parametrize("vector_output", [False, True], ids=["ports", "vector"])
def test_neither_bursts_nor_small_rings_change_anything(device, own, vector_output):
    x, tags = noise(40_003), [(n, "note", n) for n in range(1, 40_003, 997)]
    freqs_hz = np.linspace(-4e5, 4e5, 64 if vector_output else 3)
    results = []
    for most_in, most_out in ((10**6, 10**6), (501, 10**6), (10**6, 7)):
        block = gpudsp.tuner(
            freqs_hz, RATE, **own, vector_output=vector_output, device=device
        )
        block.set_max_noutput_items(most_out)
        sinks = through(source(x, tags), bursts(most_in), block)
        results.append((frames(sinks), tags_of(sinks[-1], "note")))
    assert len(results[0][0]) == np.ceil(len(x) * own["out_rate_hz"] / RATE)
    for got, notes in results[1:]:
        assert_close(got, results[0][0])
        assert notes == results[0][1]


@EITHER
@pytest.mark.parametrize("count", [0, 1, 19, 20, 21, 10_019])
def test_every_tag_lands_on_the_nearest_frame_that_there_is(own, count):
    places = sorted({*range(min(count, 45)), *range(max(count - 45, 0), count)})
    block = gpudsp.tuner([0, 1e3], RATE, **own, device="cpu")
    sinks = through(
        source(noise(count), [(n, "note", n) for n in places]), bursts(99), block
    )
    period = RATE / own["out_rate_hz"]
    total = int(np.ceil(count / period))
    for sink in sinks:
        assert len(data(sink)) == total
        wanted = [(min(int(n / period + 0.5), total - 1), n) for n in places]
        assert tags_of(sink, "note") == wanted


@EITHER
def test_each_port_tells_when_and_where_a_pulse_was(device, own):
    times_s = np.arange(30_000) / RATE
    x = tone(0.203, len(times_s)) * np.exp(-(((times_s - 0.02) / 1e-3) ** 2))
    tags = [(0, "rx_freq", CENTER), time_tag(0, 7, 0.5), time_tag(9991, 100, 0.25)]
    block = gpudsp.tuner([CENTER, CENTER + 2e5], RATE, **own, device=device)
    quiet, sink = through(source(x.astype(np.complex64), tags), block)
    assert abs(data(quiet)).max() < 1e-3
    assert tags_of(quiet, "rx_freq") == [(0, CENTER)]
    y, ((_, rate_hz),), ((_, freq_hz),) = (
        data(sink).astype(complex),
        tags_of(sink, "rx_rate"),
        tags_of(sink, "rx_freq"),
    )
    assert rate_hz == own["out_rate_hz"]
    turn = np.angle(np.vdot(y[:-1], y[1:])) / 2 / np.pi
    assert freq_hz + turn * rate_hz == pytest.approx(CENTER + 203e3, abs=0.5)
    middle = np.average(np.arange(len(y)), weights=abs(y) ** 2)
    first, second = (
        sum(time) + (middle - m) / rate_hz for m, time in tags_of(sink, "rx_time")
    )
    assert first == pytest.approx(7.52, abs=1e-8)
    assert second == pytest.approx(100.25 + 0.02 - 9991 / RATE, abs=1e-8)


def test_a_vector_has_the_bands_centre_and_every_frequency():
    tags = [(0, "rx_freq", CENTER), (5000, "rx_freq", CENTER + 1e5)]
    tags += [(0, "channel_freqs_hz", pmt.init_f64vector(1, [5.0]))]
    freqs_hz = [CENTER + 1e3, CENTER - 2e5]
    block = gpudsp.tuner(freqs_hz, RATE, OUT_RATE, vector_output=True, device="cpu")
    (sink,) = through(source(noise(9000), tags), block)
    assert tags_of(sink, "rx_freq") == [(0, CENTER), (240, CENTER + 1e5)]
    told = [(at, list(value)) for at, value in tags_of(sink, "channel_freqs_hz")]
    assert told == [(0, freqs_hz), (240, freqs_hz)]


@pytest.mark.parametrize(
    ("freq_hz", "center_freq", "tagged_hz"),
    [
        (CENTER + 2e5, CENTER, None),
        (CENTER + 2e5, 0, CENTER),
        (CENTER + 2e5, CENTER, 433e6),
        (2e5, 0, None),
        (2e5, 0, CENTER),
        (5e5, 0, 3e5),
    ],
    ids=["stated", "tagged", "stated wins", "offset", "offset and tag", "absolute at HF"],
)
def test_a_frequency_is_absolute_if_a_centre_is_known(
    freq_hz, center_freq, tagged_hz, log
):
    tags = [(0, "rx_freq", tagged_hz)] if tagged_hz else []
    block = gpudsp.tuner([freq_hz], RATE, OUT_RATE, center_freq=center_freq, device="cpu")
    for _ in range(2):
        (sink,) = through(source(tone(0.2, 9000), tags), block)
        assert_close(data(sink)[50:-50], np.ones(332), 2e-4)
        true_hz = (center_freq or tagged_hz or 0) + 2e5
        assert tags_of(sink, "rx_freq") == [(0, true_hz)]
        assert block.freqs_hz() == [true_hz]
        assert tags_of(sink, "spoiled") == []
    assert "outside" not in str(log)


def test_a_vector_is_spoiled_while_any_of_its_tuners_is_outside_the_band():
    moves_hz = {0: 0, 2000: 4e5, 4000: -4e5, 6000: 0}
    tags = [(n, "rx_freq", CENTER + hz) for n, hz in moves_hz.items()]
    freqs_hz = [CENTER - 2e5, CENTER, CENTER + 2e5]
    block = gpudsp.tuner(freqs_hz, RATE, 1e4, vector_output=True, device="cpu")
    (sink,) = through(source(noise(9000), tags), block)
    assert tags_of(sink, "spoiled") == [(20, True), (60, False)]
    assert list(np.flatnonzero(~frames([sink]).all(axis=1))) == list(range(20, 60))


def test_a_tuner_waits_for_its_centre(log):
    block = gpudsp.tuner([CENTER + 2e5], RATE, OUT_RATE, device="cpu")
    (sink,) = through(source(tone(0.2, 9000), [(3000, "rx_freq", CENTER)]), block)
    assert tags_of(sink, "spoiled") == [(0, True), (144, False)]
    assert not data(sink)[:144].any()
    assert abs(data(sink)[144:-50]) == pytest.approx(1, abs=2e-4)
    assert "145200000 Hz is outside the band" in str(log)
    assert "give center_freq" in str(log)


@EITHER
def test_tuners_stay_on_their_frequencies_when_the_radio_moves(device, own):
    """A radio whose oscillator keeps its phase. Only the second tuner leaves its band."""
    at, centers_hz = [0, 20_007, 40_001], CENTER + np.array([0, 3e5, 1e5])
    center_hz = np.repeat(centers_hz, np.diff([*at, 60_000]))
    freqs_hz = [CENTER + 123_456, CENTER - 3e5]
    turns = np.cumsum(np.r_[0, (freqs_hz[0] - center_hz[:-1]) / RATE])
    tags = [(n, "rx_freq", float(hz)) for n, hz in zip(at, centers_hz, strict=True)]
    x = np.exp(2j * np.pi * turns) + 1e-5 * noise(len(turns))
    block = gpudsp.tuner(freqs_hz, RATE, **own, device=device)
    kept, lost = through(source(x.astype(np.complex64), tags), bursts(7001), block)
    firsts = np.ceil(np.multiply(at, own["out_rate_hz"]) / RATE).astype(int)
    # Its phase is right only if each retune came at the very sample.
    y = data(kept)
    for first, end in zip(firsts, [*firsts[1:], len(y)], strict=True):
        assert abs(y[first + 50 : end - 50] - y[100]).max() < 1e-4
    assert abs(y[100]) == pytest.approx(1, abs=2e-4)
    assert tags_of(kept, "rx_freq") == [(m, freqs_hz[0]) for m in firsts]
    assert tags_of(kept, "spoiled") == []
    assert tags_of(lost, "spoiled") == [(firsts[1], True), (firsts[2], False)]
    assert not data(lost)[firsts[1] + 15 * ("taps" in own) : firsts[2]].any()
    assert data(lost)[firsts[2] + 1 :].all()


def told(block, message):
    before = block.freqs_hz()
    post(block, message)
    until(lambda: block.freqs_hz() != before)


@pytest.mark.parametrize(
    "retune",
    [
        lambda block: block.set_freqs_hz(CENTER + 104e3),
        lambda block: told(block, {"freqs_hz": [CENTER + 104e3]}),
        lambda block: told(block, pmt.cons(pmt.intern("freq"), pmt.to_pmt(104e3))),
        lambda block: told(block, {"freq": CENTER + 104e3}),
        lambda block: block.set_center_freq(CENTER - 4e3),
    ],
    ids=["setter", "cmd", "stock's offset", "a sink's frequency", "centre"],
)
def test_a_retune_keeps_the_phase_from_the_next_sample_on(device, retune):
    block = gpudsp.tuner(
        [CENTER + 1e5], RATE, OUT_RATE, center_freq=CENTER, device=device
    )
    (sink,) = live(block, tone(0.101, 30_000), {10_007: lambda _: retune(block)})
    n = np.arange(1440) * R
    wanted = np.exp(2j * np.pi * (1e3 * n - 4e3 * np.maximum(n - 10_007, 0)) / RATE)
    assert_close(data(sink)[50:-50], wanted[50:-50], 2e-4)
    (now_hz,) = block.freqs_hz()
    changes = [(481, now_hz)] * (now_hz != CENTER + 1e5)
    assert tags_of(sink, "rx_freq") == [(0, CENTER + 1e5), *changes]


def test_the_inputs_spoiled_runs_join_a_tuners_own():
    tags = [
        (0, "rx_freq", CENTER),
        (2000, "rx_freq", CENTER + 4e5),
        (6000, "rx_freq", CENTER),
    ]
    runs = [(1000, True), (3000, False), (7000, True), (7001, False), (8999, True)]
    tags += [(n, "spoiled", value) for n, value in runs]
    block = gpudsp.tuner([CENTER, CENTER - 2e5], RATE, 1e4, device="cpu")
    kept, lost = through(source(noise(9000), tags), block)
    rest = [(70, True), (71, False), (89, True)]
    assert tags_of(kept, "spoiled") == [(10, True), (30, False), *rest]
    assert tags_of(lost, "spoiled") == [(10, True), (60, False), *rest]


@EITHER
@pytest.mark.parametrize("by_tag", [False, True], ids=["setter", "tag"])
def test_a_new_input_rate_is_followed(device, own, by_tag):
    times_s = np.r_[np.arange(10_007), 10_007 + np.arange(30_000) / 2] / RATE
    tags = [(0, "rx_rate", RATE), time_tag(0, 5, 0.0), (10_006, "note", 1)]
    block = gpudsp.tuner([1e5], RATE, **own, device=device)
    (sink,) = live(
        block,
        np.exp(2j * np.pi * 101e3 * times_s),
        {} if by_tag else {10_007: lambda _: block.set_samp_rate(2 * RATE)},
        tags + [(10_007, "rx_rate", 2 * RATE)] * by_tag,
    )
    rate_hz = own["out_rate_hz"] * (2 if "taps" in own else 1)
    first = int(np.ceil(10_007 * own["out_rate_hz"] / RATE))
    y = data(sink)[first:]
    assert tags_of(sink, "rx_rate")[-1][1] == rate_hz
    assert len(y) == 0.015 * rate_hz
    assert_close(
        y[51:-50] / y[50:-51], [np.exp(2e3j * np.pi / rate_hz)] * (len(y) - 101), 1e-5
    )
    assert tags_of(sink, "flagged") == [(first, True)]
    assert len(tags_of(sink, "note")) == 1
    at, time = tags_of(sink, "rx_time")[-1]
    assert at == first
    assert sum(time) == pytest.approx(5.010007 - block.delay_samples() / 2e6, abs=1e-9)


def test_a_rate_too_low_for_the_output_is_refused():
    block = gpudsp.tuner([0], RATE, OUT_RATE, device="cpu")
    with pytest.raises(ValueError, match="up to the samp_rate of 32000"):
        block.set_samp_rate(32e3)
    tags = [(0, "rx_rate", RATE), (5000, "rx_rate", 32e3)]
    with contextlib.suppress(RuntimeError):
        through(source(noise(9000), tags), block)
    assert "out_rate_hz is 48000" in block.error()


def test_behind_our_resampler_the_flowgraphs_rate_is_not_taken_for_its_own():
    same = {"samp_rate": RATE, "device": "cpu"}
    block = gpudsp.tuner([1e5], out_rate_hz=OUT_RATE, **same)
    (sink,) = through(source(tone(0.1, 20_000)), gpudsp.resampler(1, 2, **same), block)
    y = data(sink)
    assert len(y) == pytest.approx(960, abs=2)
    assert_close(y[100:-100], np.full(len(y) - 200, y[100] / abs(y[100])), 1e-3)
    assert (tags_of(sink, "rx_rate"), tags_of(sink, "flagged")) == ([(0, OUT_RATE)], [])


@EITHER
def test_it_carries_on_through_unlock_and_tells_a_new_reader(device, own):
    x, tags = noise(30_000), [(0, "rx_freq", CENTER), (10_006, "note", 1)]
    tags += [(20_000, "note", 2)]
    freqs_hz, late = [CENTER + 1e5, CENTER - 2e5], blocks.vector_sink_c()
    wanted = through(source(x, tags), gpudsp.tuner(freqs_hz, RATE, **own, device="cpu"))
    block = gpudsp.tuner(freqs_hz, RATE, **own, device=device)
    graph, feed, sink = gr.top_block(), Feed(x, tags), blocks.vector_sink_c()
    graph.connect(feed, block, sink)
    graph.connect((block, 1), blocks.null_sink(8))
    with running(graph):
        play_to(10_007, block, feed)
        until(lambda: len(sink.data()) == block.nitems_written(0))
        graph.lock()
        graph.connect((block, 1), late)
        graph.unlock()
        play_out(graph, feed)
    assert_close(data(sink), data(wanted[0]))
    assert [value for _, value in tags_of(sink, "note")] == [1, 2]
    assert_close(data(late), data(wanted[1])[-len(data(late)) :])
    assert tags_of(late, "rx_freq") == [(0, freqs_hz[1])]
    assert tags_of(late, "rx_rate") == [(0, own["out_rate_hz"])]


def test_a_thousand_ports(remote_device):
    block = gpudsp.tuner(np.arange(1000) * 500.0, RATE, 2e4, device=remote_device)
    got = frames(through(source(tone(0.25, 10_000)), block))
    apart_hz = 25e4 - np.arange(1000) * 500.0
    tones = np.exp(2j * np.pi * np.outer(np.arange(200) / 2e4, apart_hz))
    near, far = abs(apart_hz) <= 8e3, abs(apart_hz) >= 12e3
    assert_close(got[50:-50, near], tones[50:-50, near], 2e-4)
    assert abs(got[50:-50, far]).max() < 1.1e-4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"freqs_hz": []}, "freqs_hz has 0 values; use 1 to 65536"),
        ({"freqs_hz": [0, np.nan]}, r"freqs_hz\[1\] is nan; use a finite"),
        (
            {"center_freq": CENTER},
            r"freqs_hz\[0\] is 0, outside the band; use 144500000 to",
        ),
        ({"samp_rate": None}, "samp_rate is not given"),
        ({"out_rate_hz": 2e6}, "out_rate_hz is 2000000; use"),
        ({"bandwidth_hz": 5e4}, "bandwidth_hz has 50000; use"),
        ({"atten": 0}, "atten is 0; use 20 to 120"),
        ({"taps": random_taps(9)}, "taps need a whole decimation"),
        ({"start_time": "noon"}, "start_time is 'noon'; use"),
    ],
)
def test_a_bad_argument_is_named(changes, message):
    good = {"freqs_hz": [0], "samp_rate": RATE, "out_rate_hz": OUT_RATE}
    with pytest.raises(ValueError, match=message):
        gpudsp.tuner(**good | changes, device="cpu")


def test_a_bad_retune_changes_nothing():
    block = gpudsp.tuner([1, 2], RATE, OUT_RATE, device="cpu")
    with pytest.raises(ValueError, match="has 1 values; give one for each of the 2"):
        block.set_freqs_hz(3)
    with pytest.raises(ValueError, match=r"freqs_hz\[1\] is inf"):
        block.set_freqs_hz([3, np.inf])
    assert block.freqs_hz() == [1, 2]


@pytest.mark.parametrize("vector_output", [False, True], ids=["ports", "vector"])
def test_what_feeds_our_blocks_stays_on_the_device(remote_device, vector_output):
    on, graph = {"device": remote_device}, gr.top_block()
    block = gpudsp.tuner([0, 1e5], RATE, 1e5, vector_output=vector_output, **on)
    graph.connect(gpudsp.signal_source(RATE, [1e5], n_samples=100_000, **on), block)
    sinks = []
    for port in range(2 - vector_output):
        after = gpudsp.resampler(1, 10, align="centered", vlen=1 + vector_output, **on)
        graph.connect((block, port), after)
        sinks += attach_sinks(graph, after)
    _, before = _core.traffic()
    run(graph)
    assert _core.traffic()[1] - before == 1000 * 2 * 8
    assert_close(frames(sinks)[50:-50], np.tile([0, 1], (900, 1)), 1e-3)
