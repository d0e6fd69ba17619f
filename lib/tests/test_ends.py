"""Nothing is lost at the end of a stream or of an average: last tags, and flush()."""

import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from graphs import Feed, play_out, play_to, post, running, tags_of, until
from operations.delays import delayed_noise

# Each gives a block, and the items that it makes of n samples.
FILTERS = {
    "10 channels": lambda **o: (gpudsp.channelizer(10, channel_map=[1], **o), 1 / 10),
    "oversampled": lambda **o: (
        gpudsp.channelizer(12, oversample_rate=3, vector_output=True, **o),
        1 / 4,
    ),
    **{
        f"resampler, {align}": lambda align=align, **o: (
            gpudsp.resampler(2, 25, align=align, **o),
            2 / 25,
        )
        for align in ("stock", "causal", "centered")
    },
}
# Each makes an item of 640 samples.
AVERAGERS = {
    "pwelch": lambda **o: gpudsp.pwelch(64, 10, noverlap=0, **o),
    "xcorr": lambda **o: gpudsp.xcorr(2, 64, 10, taps_per_channel=1, **o),
    "x_engine": lambda **o: gpudsp.x_engine(2, 1, 640, **o),
    "lag_correlator": lambda **o: gpudsp.lag_correlator(2, 640, 3, **o),
}


def wired(block, feed):
    graph = gr.top_block()
    sink = blocks.vector_sink_f(block.output_signature().sizeof_stream_item(0) // 4)
    for port in range(block.input_signature().max_streams()):
        graph.connect(feed, (block, port))
    graph.connect(block, sink)
    return graph, sink


def ends_with_a_tag(block, count, unread):
    """The last sample comes only when all that could go out has gone."""
    feed = Feed(delayed_noise(count, [0])[0], [(count - 1, "end", True)])
    graph, sink = wired(block, feed)
    with running(graph):
        play_to(count - 1, block, feed, unread=unread)
        play_out(graph, feed)
    return sink


@pytest.mark.parametrize("count", [1000, 1003, 1007])
@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_puts_the_last_samples_tag_on_its_last_output(device, name, count):
    block, ratio = FILTERS[name](device=device)
    sink = ends_with_a_tag(block, count, 13)
    assert sink.nitems_read(0) == np.ceil(count * ratio)
    assert tags_of(sink, "end") == [(sink.nitems_read(0) - 1, True)]


@pytest.mark.parametrize("name", AVERAGERS)
def test_the_open_average_takes_the_last_samples_tag(device, name):
    sink = ends_with_a_tag(AVERAGERS[name](device=device), 640 + 100, 0)
    assert set(tags_of(sink, "end")) == {(1, True)}
    assert not tags_of(sink, "flagged")


@pytest.mark.parametrize("name", ["pwelch", "xcorr"])
def test_with_no_average_open_a_flagged_repeat_carries_it(device, name):
    sink = ends_with_a_tag(AVERAGERS[name](device=device), 640 + 10, 0)
    first, repeat = np.reshape(sink.data(), (2, -1))
    assert np.array_equal(first, repeat)
    assert tags_of(sink, "averages") == [(0, 10), (1, 0)]
    assert set(tags_of(sink, "end")) == set(tags_of(sink, "flagged")) == {(1, True)}


@pytest.mark.parametrize("by_message", [False, True])
@pytest.mark.parametrize("name", AVERAGERS)
def test_flush_sends_the_open_average_and_the_stream_goes_on(device, name, by_message):
    block, feed = AVERAGERS[name](device=device), Feed(delayed_noise(1600, [0])[0])
    graph, sink = wired(block, feed)
    with running(graph):
        play_to(960, block, feed)
        if by_message:
            post(block, {"flush": True})
            until(lambda: sink.nitems_read(0) == 2)
        else:
            block.flush()
        assert sink.nitems_read(0) == 2
        block.flush()  # with nothing open
        play_out(graph, feed)
    counts = [count for _, count in tags_of(sink, "averages")]
    assert np.divide(counts, counts[0]).tolist() == [1, 0.5, 1]
    assert not tags_of(sink, "flagged")
    block.flush()  # with nothing running


def test_a_flush_loses_no_segment_and_keeps_what_is_held(device):
    x = delayed_noise(4000, [0])[0]
    x[100] = 50
    results = []
    for flush_at in (None, 1000):
        block, feed = gpudsp.pwelch(64, 999, mode="max", device=device), Feed(x)
        graph, sink = wired(block, feed)
        with running(graph):
            if flush_at:
                play_to(flush_at, block, feed)
                block.flush()
            play_out(graph, feed)
        results.append((sum(n for _, n in tags_of(sink, "averages")), sink.data()[-64:]))
    assert results[0][0] == results[1][0] == 124
    np.testing.assert_allclose(results[0][1], results[1][1], rtol=1e-5)


def test_the_open_spectrum_outlives_a_lock(device):
    block, feed = AVERAGERS["pwelch"](device=device), Feed(delayed_noise(960, [0])[0])
    graph, sink = wired(block, feed)
    with running(graph):
        play_to(320, block, feed)
        graph.lock()
        graph.unlock()
        play_out(graph, feed)
    assert [count for _, count in tags_of(sink, "averages")] == [5, 10]
