"""The synthesizer block: its samples, its setters and its tags."""

import numpy as np
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from gnuradio.gpudsp.bench import reference
from graphs import (
    Feed,
    assert_close,
    attach_sinks,
    data,
    play_out,
    play_to,
    post,
    run,
    running,
    source,
    tags_of,
    time_tag,
    until,
)
from operations.samples import USUAL_FORMATS, noise, random_samples, random_taps
from scipy.signal import firwin

TAPS = random_taps(45)


def wired(block, sources):
    graph = gr.top_block()
    for port, each in enumerate(sources):
        graph.connect(each, (block, port))
    return graph, attach_sinks(graph, block, 1)[0]


def joined(block, sources):
    graph, sink = wired(block, sources)
    run(graph)
    return sink


def placed(x, channels, numchans):
    """Whole frames, from a row for each input."""
    return x.T @ (np.array(channels)[:, None] == np.arange(numchans))


def round_trip(x, channelizer, synthesizer, tags=()):
    graph = gr.top_block()
    graph.connect(source(x, tags), channelizer)
    for port in range(channelizer.output_signature().max_streams()):
        graph.connect((channelizer, port), (synthesizer, port))
    (sink,) = attach_sinks(graph, synthesizer)
    run(graph)
    return sink


@pytest.mark.parametrize(
    ("numchans", "n_taps", "ports", "channel_map"),
    [
        (1, 9, 1, []),
        (4, 8, 4, []),
        (5, 161, 5, []),
        (8, 61, 3, []),
        (8, 3, 8, []),
        (12, 100, 3, [11, 0, 4]),
        (34, 300, 34, []),
    ],
)
def test_gives_the_stock_samples_and_tags(device, numchans, n_taps, ports, channel_map):
    x, taps = noise(ports * 3001).reshape(ports, -1), random_taps(n_taps).tolist()
    stock = filter.pfb_synthesizer_ccf(numchans, taps, False)
    ours = gpudsp.synthesizer(numchans, taps, device=device)
    assert ours.taps() == stock.taps()
    sinks = []
    for block in (stock, ours):
        block.set_channel_map(channel_map)
        tags = [[(0, "mark", -1), (7 * port + 1, "mark", port)] for port in range(ports)]
        sinks.append(joined(block, map(source, x, tags)))
    assert len(data(sinks[1])) == 3001 * numchans
    assert_close(data(sinks[1]), data(sinks[0]), 1e-5)
    assert tags_of(sinks[1], "mark") == sorted(tags_of(sinks[0], "mark"))


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize(("numchans", "rate"), [(8, 2), (12, 4 / 3), (72, 2)])
def test_it_gives_back_the_channelizers_input(device, numchans, rate, vector):
    x, hop = noise(500 * numchans), round(numchans / rate)
    first = gpudsp.channelizer(numchans, None, rate, vector_output=vector, device=device)
    second = gpudsp.synthesizer(numchans, None, rate, vector_input=vector, device=device)
    tuned = [time_tag(0, 5, 0.5), (0, "rx_rate", 1e6), (0, "rx_freq", 1e8)]
    sink = round_trip(x, first, second, [*tuned, (90 * numchans, "rx_freq", 2e8)])
    late = round(first.delay_samples() + hop * second.delay_samples()) - hop + 1
    y = data(sink)[late:]
    assert 20 * np.log10(reference.relative_error(y, x[: len(y)])) < -105
    assert tags_of(sink, "rx_rate") == [(0, pytest.approx(1e6))]
    assert tags_of(sink, "rx_freq") == [(0, 1e8), (90 * numchans, 2e8)]
    assert tags_of(sink, "rx_time") == [
        (0, (5, pytest.approx(0.5 - late / 1e6, abs=1e-9)))
    ]
    assert tags_of(sink, "channel_freqs_hz") == []


@pytest.mark.parametrize("vector", [False, True])
def test_some_channels_make_a_narrower_band_with_its_own_centre(vector):
    """A tone between two of them comes out whole, at its true frequency."""
    x = np.exp(2j * np.pi * 10.5 / 32 * np.arange(32_000)).astype(np.complex64)
    tuned = {"samp_rate": 32e3, "center_freq": 1e6, "vector_output": vector}
    wide = firwin(32 * 32 + 1, 0.8, window=("kaiser", 10), fs=32)
    narrow = 2 * firwin(32 * 4 + 1, 0.5, window=("kaiser", 10), fs=4)
    first = gpudsp.channelizer(32, wide, 2, channel_map=[9, 10, 11], **tuned)
    second = gpudsp.synthesizer(4, narrow, 2, channel_map=[2, 3, 0], vector_input=vector)
    sink = round_trip(x, first, second)
    assert tags_of(sink, "rx_freq") == [(0, 1e6 + 11e3)]
    assert tags_of(sink, "rx_rate") == [(0, 4e3)]
    y = data(sink)[400:]
    assert_close(y / y[0], np.exp(-2j * np.pi * 500 / 4e3 * np.arange(len(y))), 1e-4)
    assert abs(y[0]) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize("input_type", USUAL_FORMATS)
def test_input_types_and_a_map_with_repeats(device, input_type, vector):
    raw, x = random_samples(np.random.default_rng(0), input_type, (3, 9001))
    options = {"vector_input": vector, "input_type": input_type, "buffer_bytes": 8192}
    block = gpudsp.synthesizer(
        6, TAPS, 1.5, channel_map=[5, 1, 5], device=device, **options
    )
    rows = [raw.swapaxes(0, 1).reshape(9001, -1)] if vector else raw
    got = data(joined(block, map(source, rows)))
    assert_close(got, reference.synthesize(placed(x, [5, 1, 5], 6), TAPS, 4))


def test_a_frame_may_give_more_than_a_stock_ring_holds(device):
    x, taps = noise(7), random_taps(100_000)
    block = gpudsp.synthesizer(50_000, taps, channel_map=[49_999], device=device)
    wanted = reference.synthesize(placed(x[None], [49_999], 50_000), taps, 50_000)
    assert_close(data(joined(block, [source(x)])), wanted)


def test_hundreds_of_ports(device):
    x, taps = noise(300 * 200).reshape(300, -1), random_taps(900)
    got = data(joined(gpudsp.synthesizer(300, taps, device=device), map(source, x)))
    assert_close(got, reference.synthesize(x.T, taps, 300))


def test_setters_act_at_the_next_frame_and_lose_nothing(device):
    x, longer = noise(800).reshape(2, -1), random_taps(99)
    block = gpudsp.synthesizer(8, TAPS, 2, channel_map=[1, 2], device=device)
    feeds = [Feed(row) for row in x]
    graph, sink = wired(block, feeds)
    with running(graph):
        play_to(101, block, *feeds)
        post(block, {"channel_map": [7, 0]})
        until(lambda: block.channel_map() == [7, 0])
        play_to(203, block, *feeds)
        block.set_taps(longer)
        play_out(graph, *feeds)
    frames = np.vstack([placed(x[:, :101], [1, 2], 8), placed(x[:, 101:], [7, 0], 8)])
    assert_close(data(sink)[:812], reference.synthesize(frames, TAPS, 4)[:812])
    frames[: 203 - 11] = 0  # the shorter filter kept no more
    assert_close(data(sink)[812:], reference.synthesize(frames, longer, 4)[812:])
    assert tags_of(sink, "flagged") == [(812, True)]


def test_frequencies_stay_put_when_the_centre_is_set(log):
    """Whatever frequency an input's own tags say that it came from."""
    x, tags = noise(600).reshape(2, -1), [(0, "rx_freq", 5e8), (50, "rx_freq", 6e8)]
    tuned = {"samp_rate": 1e3, "center_freq": 1e6}
    block = gpudsp.synthesizer(8, TAPS, channel_freqs_hz=[997_100, 1_002_000], **tuned)
    assert block.channel_freqs_hz() == [997e3, 1002e3]
    feeds = [Feed(row, tags) for row in x]
    graph, sink = wired(block, feeds)
    with running(graph):
        play_to(100, block, *feeds)
        block.set_center_freq(1_003_000)
        play_out(graph, *feeds)
    frames = np.vstack([placed(x[:, :100], [5, 2], 8), placed(x[1:, 100:], [7], 8)])
    assert_close(data(sink), reference.synthesize(frames, TAPS, 8))
    assert tags_of(sink, "rx_freq") == [(0, 1e6), (800, 1003e3)]
    assert "997100 Hz is outside the band, so its input is left out" in str(log)


def test_one_port_speaks_for_the_band():
    tags = [
        [(0, "rx_freq", 7e6), time_tag(0, 1, 0.5), (30, "rx_freq", 8e6)],
        [(0, "rx_freq", 1_001e3), (0, "rx_rate", 1e3), time_tag(0, 2, 0.5)],
        [(10, "rx_rate", 5.0)],
    ]
    tags[1] += [(20, "rx_rate", 2e3), (20, "rx_freq", 1_001e3)]
    block = gpudsp.synthesizer(8, np.ones(17), channel_map=[3, 1, 0])
    sink = joined(block, [source(noise(50), each) for each in tags])
    assert tags_of(sink, "rx_rate") == [(0, 8e3), (160, 16e3)]
    assert tags_of(sink, "rx_freq") == [(0, 1e6), (160, 999e3)]
    assert tags_of(sink, "rx_time") == [(0, (2, pytest.approx(0.499)))]


def test_with_no_rate_it_says_that_tags_keep_their_values(log):
    tags = [(0, "rx_freq", 1e6), time_tag(0, 1, 0.5)]
    sink = joined(gpudsp.synthesizer(4, channel_map=[1]), [source(noise(9), tags)])
    assert (tags_of(sink, "rx_freq"), tags_of(sink, "rx_time")) == (
        [(0, 1e6)],
        [(0, (1, 0.5))],
    )
    assert str(log).count("give samp_rate") == 1


def test_the_band_is_spoiled_while_any_channel_is():
    tags = [
        [(first, "spoiled", True), (end, "spoiled", False)]
        for first, end in [(10, 30), (20, 40), (60, 61)]
    ]
    sink = joined(gpudsp.synthesizer(3), [source(noise(99), each) for each in tags])
    assert tags_of(sink, "spoiled") == [
        (30, True),
        (120, False),
        (180, True),
        (183, False),
    ]


def test_it_ends_with_its_shortest_input_and_runs_again_from_zeros(device):
    x = noise(200).reshape(2, -1)
    sources = [source(x[0]), source(x[1, :71])]
    graph, sink = wired(gpudsp.synthesizer(3, TAPS, 1.5, device=device), sources)
    for _ in range(2):
        run(graph)
        assert_close(data(sink), reference.synthesize(placed(x, [0, 1], 3)[:71], TAPS, 2))
        sink.reset()
        for each in sources:
            each.rewind()


def test_it_stays_in_phase_with_the_channelizer_through_unlock(device):
    feed, graph = Feed(noise(4000)), gr.top_block()
    first = gpudsp.channelizer(8, None, 2, vector_output=True, device=device)
    second = gpudsp.synthesizer(8, None, 2, vector_input=True, device=device)
    sink = blocks.vector_sink_c()
    graph.connect(feed, first, second, sink)
    with running(graph):
        feed.allowed = 1004  # an odd number of frames
        until(lambda: len(sink.data()) == 1004)
        graph.lock()
        graph.unlock()
        play_out(graph, feed)
    late = 44 * 8 - 4 + 1
    assert_close(data(sink)[1004 + late :], feed.x[1004:-late], 1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"numchans": 0}, "synthesizer: numchans is 0; use 1 to 1048576"),
        ({"oversample_rate": 3}, "oversample_rate is 3; use 8/i"),
        ({"atten": 0}, "atten is 0"),
        ({"passband": 0}, "passband is 0"),
        ({"taps": [np.nan]}, r"taps\[0\] is nan"),
        ({"channel_map": [8]}, r"synthesizer: channel_map\[0\] is 8; use 0 to 7"),
        ({"channel_freqs_hz": [0]}, "needs the input's rate; give samp_rate"),
        ({"channel_freqs_hz": [5], "samp_rate": 1}, "outside the band; use -4 to 4 Hz"),
        ({"input_type": "u8"}, "input_type is 'u8'"),
    ],
)
def test_a_bad_argument_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.synthesizer(**{"numchans": 8, **arguments})


def test_a_bad_setter_changes_nothing():
    block = gpudsp.synthesizer(8, TAPS, channel_map=[1, 2])
    with pytest.raises(ValueError, match="channel_map has 1 entries; use 2"):
        block.set_channel_map([3])
    with pytest.raises(ValueError, match=r"taps\[0\] is inf"):
        block.set_taps([np.inf])
    assert (block.channel_map(), block.delay_samples()) == ([1, 2], 22 / 8)
