"""The arb_resampler block: beside the stock one, under its setters, and its tags."""

import math
from fractions import Fraction

import numpy as np
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from gnuradio.gpudsp.bench import arb_reference
from gpudsp import stream
from graphs import (
    Feed,
    assert_close,
    bursts,
    data,
    play_out,
    play_to,
    post,
    running,
    source,
    tags_of,
    through,
    time_tag,
    tone,
    until,
)
from operations.samples import noise, random_taps
from operations.specs.arb_resampler import exact, times_of

LOW_PASS = filter.firdes.low_pass_2(32, 32, 0.2, 0.1, 60)


def live(block, x, steps, tags=()):
    """A step is a sample, and what to do once the block has read that far."""
    feed, sink, graph = Feed(x, tags), blocks.vector_sink_c(), gr.top_block()
    graph.connect(feed, block, sink)
    with running(graph):
        for sample, act in steps:
            play_to(sample, block, feed)
            act()
        play_out(graph, feed)
    return sink


def setting(block, rates):
    return [(at, lambda rate=rate: block.set_rate(rate)) for at, rate in rates.items()]


def times_by_tags(sink, samp_rate):
    """Of each output and of the one after the last, in input samples."""
    steps = np.empty(len(sink.data()))
    for output, rate_hz in tags_of(sink, "rx_rate"):
        steps[output:] = samp_rate / rate_hz
    return np.cumsum(np.append(0, steps), dtype=np.longdouble).astype(float)


@pytest.mark.parametrize(
    ("rate", "n_taps", "flt_size"),
    [(0.5, 819, 32), (2.0, 100, 32), (1.28, 77, 32), (0.8, 64, 10), (0.25, 5, 16)],
)
def test_given_taps_have_the_stock_blocks_samples(device, rate, n_taps, flt_size):
    """At rates whose step stock's float32 holds exactly."""
    x, taps = noise(3000), random_taps(n_taps).tolist()
    (ours,) = through(
        source(x), gpudsp.arb_resampler(rate, taps, flt_size, device=device)
    )
    (stock,) = through(source(x), filter.pfb_arb_resampler_ccf(rate, taps, flt_size))
    count = min(len(stock.data()), len(ours.data()))
    assert len(ours.data()) == math.ceil(3000 * rate) < count + 20
    assert_close(data(ours)[:count], data(stock)[:count])


def test_at_other_rates_only_the_stock_blocks_drift_is_between_them():
    x = tone(0.1, 20_000)
    ours, stock = (
        data(through(source(x), block)[0])[:21_000]
        for block in (
            gpudsp.arb_resampler(1.0884, LOW_PASS),
            filter.pfb_arb_resampler_ccf(1.0884, LOW_PASS),
        )
    )
    assert abs(ours - stock)[:200].max() < 2e-5
    turned = np.array([ours, stock]) * np.exp(-0.2j * np.pi * np.arange(21_000) / 1.0884)
    drift_rad = abs(np.angle(turned[:, -5000:].mean(1) / turned[:, 100:5100].mean(1)))
    assert drift_rad[0] < 1e-6 < 1e-4 < drift_rad[1]


@pytest.mark.parametrize(
    "taps", [None, LOW_PASS, [1.0]], ids=["designed", "given", "one"]
)
@pytest.mark.parametrize("burst", [1, 100])
@pytest.mark.parametrize("rate", [5.0, 1.0884, 1.0, 0.8, 1 / 16, 0.0061])
def test_a_tag_on_every_sample_comes_out_once(device, taps, burst, rate):
    n = 401
    block = gpudsp.arb_resampler(rate, taps, device=device)
    tags = [(i, "n", i) for i in range(n)]
    (sink,) = through(source(noise(n), tags), bursts(burst), block)
    last = math.ceil(n * exact(rate)) - 1
    assert len(sink.data()) == last + 1
    nearest = [math.floor(i * exact(rate) + Fraction(1, 2)) for i in range(n)]
    assert tags_of(sink, "n") == [(min(m, last), i) for i, m in enumerate(nearest)]


@pytest.mark.parametrize(
    "rates",
    [
        {1500: 1.25, 3000: 0.8},
        {1000: 0.031, 2500: 6.1, 2501: 0.5},
        {9000: 0.001, 40_000: 0.7},
    ],
    ids=["as in stock", "far apart", "waits"],
)
def test_a_tone_its_tags_and_its_time_go_on_through_changes_of_rate(device, rates):
    n, cycles = max(rates) + 1500, 0.35 * min(rates.values())
    block = gpudsp.arb_resampler(2.0, samp_rate=1e3, device=device)
    marked = range(0, n, n // 200)
    tags = [(i, "n", i) for i in marked] + [time_tag(i, 50, i / 1e3) for i in marked]
    sink = live(block, tone(cycles, n), setting(block, rates), tags)

    told = [rate_hz for _, rate_hz in tags_of(sink, "rx_rate")]
    assert told[-1] == pytest.approx(1e3 * block.rate())
    assert told == pytest.approx([2e3] + [1e3 * rate for rate in rates.values()])
    *times, after = times_by_tags(sink, 1e3)
    times = np.array(times)
    assert times[-1] < n <= after + 1e-6
    inside = (times > 20) & (times < n - 50)
    assert abs(data(sink) - np.exp(2j * np.pi * cycles * times))[inside].max() < 5e-5

    assert [value for _, value in tags_of(sink, "n")] == list(marked)
    for output, sample in tags_of(sink, "n"):
        assert abs(times[output] - sample) < abs(times - sample).min() + 1e-6
    assert len(tags_of(sink, "rx_time")) >= len(marked) - 1  # one may be past the end
    for output, (whole, fraction) in tags_of(sink, "rx_time"):
        assert whole - 50 + fraction == pytest.approx(times[output] / 1e3, abs=1e-9)
    assert not tags_of(sink, "flagged")


def test_the_block_and_the_stream_change_rate_alike(device):
    x, block = noise(3000), gpudsp.arb_resampler(0.9, LOW_PASS, device=device)

    def by_message():
        post(block, {"rate": 1.7})
        until(lambda: block.rate() == 1.7)

    resampler = stream.ArbResampler(5, LOW_PASS, device=device)
    resampler.set_rate(0.9)
    head = resampler(x[:1000])
    resampler.set_rate(1.7)
    wanted = np.concatenate([head, resampler(x[1000:]), resampler.flush()])
    assert_close(data(live(block, x, [(1000, by_message)])), wanted)
    assert resampler.rate == 1.7
    for each in (resampler, stream.ArbResampler(1.7), block):
        with pytest.raises(ValueError, match="rate is 10000000; use 1e-6 to 1e6"):
            each.set_rate(1e7)
    assert (resampler.rate, block.rate()) == (1.7, 1.7)


@pytest.mark.parametrize("taps", [None, LOW_PASS], ids=["designed", "given"])
@pytest.mark.parametrize("delay", [0, 11])
@pytest.mark.parametrize("rate", [1.4567, 0.2222])
def test_a_pulse_keeps_its_time(taps, delay, rate):
    at = 1500.25
    x = np.exp(-(((np.arange(3000) - at) / 40) ** 2)).astype(np.complex64)
    block = gpudsp.arb_resampler(rate, taps)
    block.declare_sample_delay(delay)
    # In a radio's order, with the time before the rate.
    (sink,) = through(source(x, [time_tag(103, 50, 0.001), (103, "rx_rate", 1e3)]), block)

    ((offset, (whole, fraction)),), y = tags_of(sink, "rx_time"), abs(data(sink))
    middle = np.average(np.arange(len(y)), weights=y)
    assert offset == round((103 + delay) * rate)
    assert middle / rate - at == pytest.approx(block.delay_samples(), abs=0.01)
    stamped = whole + fraction + (middle - offset) / (1e3 * rate)
    assert stamped == pytest.approx(50.001 + (at - 103) / 1e3, abs=1e-5)


def test_with_no_rate_known_none_is_told_and_a_time_is_kept_with_a_warning(log):
    block = gpudsp.arb_resampler(1.25)
    sink = live(block, noise(300), setting(block, {200: 2.0}), [time_tag(10, 5, 0.5)])
    assert (tags_of(sink, "rx_time"), len(sink.tags())) == ([(13, (5, 0.5))], 1)
    assert "give samp_rate" in str(log)


def test_one_input_may_give_more_than_a_ring_holds(device):
    x, block = noise(30), gpudsp.arb_resampler(20_000.5, buffer_bytes=4096, device=device)
    block.set_max_noutput_items(5000)
    (sink,) = through(source(x, [(n, "n", n) for n in (0, 7, 29)]), block)
    picked = np.arange(0, 600_015, 997)
    wanted = arb_reference.by_design(x, [m / exact(20_000.5) for m in picked.tolist()], 2)
    assert len(sink.data()) == 600_015
    assert_close(data(sink)[picked], wanted)
    assert tags_of(sink, "n") == [(0, 0), (140_004, 7), (580_015, 29)]


def test_new_taps_lose_no_sample(device):
    x, block = noise(3000), gpudsp.arb_resampler(0.77, device=device)
    steps = [
        (1000, lambda: block.set_taps(LOW_PASS)),
        (2000, lambda: block.set_taps(None)),
    ]
    sink, times = live(block, x, steps), times_of(3000, 0.77)
    got, designed = data(sink), arb_reference.by_design(x, times, 0.77)
    given = arb_reference.by_taps(x, times, LOW_PASS, 32)
    is_designed, is_given = (abs(got - y) < 1e-5 for y in (designed, given))
    assert (is_designed | is_given).all()
    assert list(np.flatnonzero(np.diff(is_given))) == pytest.approx([750, 1538], abs=3)
    assert (block.taps(), sink.tags()) == ([], [])


def test_a_filter_that_finds_too_few_samples_kept_says_so():
    block = gpudsp.arb_resampler(0.001, LOW_PASS)
    x = noise(60_000)
    sink = live(block, x, [(30_000, lambda: block.set_taps(None))])
    errors = abs(data(sink) - arb_reference.by_design(x, times_of(60_000, 0.001), 0.001))
    flagged = [output for output, _ in tags_of(sink, "flagged")]
    assert flagged == list(range(29, 41))  # 18,750 samples back, and 8192 were kept
    assert errors[29] > 1e-5 > 1e-7 > errors[41:].max()


def test_it_goes_on_through_unlock(device):
    x, block = noise(3000), gpudsp.arb_resampler(1.3, device=device)
    feed, sink, graph = Feed(x, [(995, "n", 0)]), blocks.vector_sink_c(), gr.top_block()
    graph.connect(feed, block, sink)
    with running(graph):
        play_to(1000, block, feed)
        earlier = stream.ArbResampler(1.3).output_count(1000)
        until(lambda: len(sink.data()) == earlier)
        graph.lock()
        graph.unlock()
        play_out(graph, feed)
    assert_close(data(sink), arb_reference.by_design(x, times_of(3000, 1.3), 1.3))
    assert tags_of(sink, "n") == [(1294 - earlier, 0)]  # items are numbered anew


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rate": -1}, "rate is -1; use 1e-6 to 1e6"),
        ({"flt_size": 0}, "flt_size is 0; use 1 to 65536"),
        ({"atten": 0}, "atten is 0; use more than 0"),
        ({"vlen": 0}, "vlen is 0; use 1 to"),
        ({"taps": [1j]}, "taps"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gpudsp.arb_resampler(**{"rate": 1.5} | arguments)
