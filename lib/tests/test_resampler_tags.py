"""Where the resampler's tags land, and what they say."""

import numpy as np
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from graphs import (
    Feed,
    bursts,
    data,
    post,
    source,
    tags_of,
    through,
    time_tag,
    until,
    wait,
)
from operations.samples import noise
from operations.specs.resampler import ALIGNMENTS


@pytest.mark.parametrize("align", ALIGNMENTS)
@pytest.mark.parametrize("burst", [1, 100])
@pytest.mark.parametrize(("up", "down"), [(5, 1), (160, 147), (4, 5), (1, 16), (3, 50)])
def test_a_tag_on_every_sample_comes_out_once(device, align, burst, up, down):
    n = 1201
    block = gpudsp.resampler(up, down, align=align, device=device)
    (sink,) = through(
        source(noise(n), [(i, "n", i) for i in range(n)]), bursts(burst), block
    )
    landings = [((2 * i * up + down) // (2 * down), i) for i in range(n)]
    assert tags_of(sink, "n") == [tag for tag in landings if tag[0] < len(sink.data())]


@pytest.mark.parametrize("delay", [0, 7])
@pytest.mark.parametrize(("up", "down"), [(3, 2), (2, 9)])
def test_offsets_are_the_stock_blocks(up, down, delay):
    tags, sinks = [(i, "n", i) for i in range(0, 900, 7)], []
    for block in (gpudsp.resampler(up, down), filter.rational_resampler_ccf(up, down)):
        block.declare_sample_delay(delay)
        sinks += through(source(noise(2000), tags), block)
    assert len(tags_of(sinks[0], "n")) == len(tags)
    assert tags_of(sinks[0], "n") == tags_of(sinks[1], "n")


def test_the_rate_is_rescaled():
    tags = [(0, "rx_freq", 1e9), (0, "rx_rate", 2e6), (500, "rx_rate", 1e6)]
    block = gpudsp.resampler(6, 5)
    (sink,) = through(source(noise(1000), tags), block)
    assert tags_of(sink, "rx_rate") == [(0, 2.4e6), (600, 1.2e6)]
    assert tags_of(sink, "rx_freq") == [(0, 1e9)]


def test_only_what_is_known_is_announced():
    (sink,) = through(source(noise(100)), gpudsp.resampler(6, 5))
    assert not sink.tags()
    (sink,) = through(source(noise(100)), gpudsp.resampler(6, 5, samp_rate=2e6))
    assert (tags_of(sink, "rx_rate"), len(sink.tags())) == ([(0, 2.4e6)], 1)


def test_a_new_rate_and_centre_are_announced():
    feed, sink = Feed(noise(200)), blocks.vector_sink_c()
    block = gpudsp.resampler(2, 1, align="causal", samp_rate=1e3, center_freq=5e6)
    graph = gr.top_block()
    graph.connect(feed, block, sink)
    graph.start()
    feed.allowed = 100
    until(lambda: sink.nitems_read(0) == 200)
    post(block, {"samp_rate": 3e3, "center_freq": 6e6, "taps": [1.0, 1.0]})
    until(lambda: len(block.taps()) == 2)
    feed.allowed = 200
    wait(graph)
    assert tags_of(sink, "rx_rate") == [(0, 2e3), (200, 6e3)]
    assert tags_of(sink, "rx_freq") == [(0, 5e6), (200, 6e6)]


@pytest.mark.parametrize("align", ALIGNMENTS)
@pytest.mark.parametrize("delay", [0, 11])
@pytest.mark.parametrize(("up", "down"), [(3, 2), (2, 9)])
def test_a_pulse_keeps_its_time(align, delay, up, down):
    rate, at = 1e3, 1500.25
    x = np.exp(-(((np.arange(3000) - at) / 40) ** 2)).astype(np.complex64)
    block = gpudsp.resampler(up, down, align=align)
    block.declare_sample_delay(delay)
    # In a radio's order, with the time before the rate.
    (sink,) = through(
        source(x, [time_tag(103, 50, 0.001), (103, "rx_rate", rate)]), block
    )

    ((offset, (whole, fraction)),), y = tags_of(sink, "rx_time"), abs(data(sink))
    middle = np.average(np.arange(len(y)), weights=y)
    stamped = whole + fraction + (middle - offset) / (rate * up / down)
    assert 0 <= fraction < 1
    assert stamped == pytest.approx(50.001 + (at - 103) / rate, abs=0.01 / rate)


def test_a_time_without_a_rate_is_kept_with_a_warning(log):
    (sink,) = through(source(noise(100), [time_tag(10, 5, 0.5)]), gpudsp.resampler(2, 1))
    assert tags_of(sink, "rx_time") == [(20, (5, 0.5))]
    assert "give samp_rate" in str(log)


def test_a_vector_of_channels_keeps_its_frequencies():
    split = gpudsp.channelizer(4, vector_output=True, samp_rate=1e6, center_freq=100e6)
    (sink,) = through(source(noise(4000)), split, gpudsp.resampler(4, 5, vlen=4))
    assert tags_of(sink, "rx_rate") == [(0, 200e3)]
    ((_, freqs),) = tags_of(sink, "channel_freqs_hz")
    assert freqs[3] == 99.75e6


@pytest.mark.parametrize("align", ALIGNMENTS)
def test_tags_keep_their_places_under_a_much_shorter_filter(align):
    block = gpudsp.resampler(1, 100, align=align)
    block.set_taps(np.ones(21))
    tags = [(100 * m + 49, "n", m) for m in range(49)]
    (sink,) = through(source(noise(5000), tags), bursts(3), block)
    assert tags_of(sink, "n") == [(m, m) for m in range(49)]
