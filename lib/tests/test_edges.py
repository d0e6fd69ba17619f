"""Order, indexing and traffic on the rings between blocks, for any mix of neighbours."""

import time

import numpy as np
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from gnuradio.gpudsp.bench import reference
from gpudsp import _core
from graphs import (
    Feed,
    assert_close,
    attach_sinks,
    data,
    frames,
    run,
    running,
    source,
    through,
    until,
    wait,
)
from operations.samples import noise, random_taps

X = noise(200_003)


def gain(device, factor=1.0, vector_output=True, **options):
    """With one channel and one tap, the channelizer multiplies. Powers of 2 are exact."""
    return gpudsp.channelizer(
        1, [factor], vector_output=vector_output, device=device, **options
    )


def traffic_during(action):
    before = _core.traffic()
    action()
    return np.subtract(_core.traffic(), before)


class SlowSink(gr.sync_block):
    def __init__(self):
        super().__init__("slow", [np.complex64], None)
        self.pieces = []

    def work(self, inputs, _outputs):
        self.pieces.append(inputs[0][:3001].copy())
        time.sleep(0.001)
        return len(self.pieces[-1])


@pytest.fixture(params=[True, False], ids=["copied", "scattered"])
def vector_output(request):
    """The two ways in which a block writes to its rings."""
    return request.param


def test_no_byte_crosses_to_the_host_between_our_blocks(remote_device, vector_output):
    n, table_bytes = 2**21, 200
    on = {"device": remote_device}
    chain = [
        gpudsp.signal_source(1, noise_power=1, n_samples=n, **on),
        gain(remote_device, 2, vector_output),
        gpudsp.channelizer(64, random_taps(256), channel_map=[5], **on),
        gpudsp.channelizer(4, random_taps(16), channel_map=[1, 2], **on),
    ]
    uploaded, downloaded = traffic_during(lambda: through(*chain))
    assert uploaded < table_bytes
    assert downloaded == n // 256 * 2 * 8


def test_integers_go_up_once_and_only_mapped_channels_come_down(
    remote_device, vector_output
):
    raw = np.ones((2**18, 2), np.int8)
    block = gpudsp.channelizer(
        64,
        channel_map=[1, 2, 3],
        input_type="ci8",
        vector_output=vector_output,
        device=remote_device,
    )
    uploaded, downloaded = traffic_during(lambda: through(source(raw), block))
    assert raw.nbytes <= uploaded < raw.nbytes + 200
    assert downloaded == len(raw) // 64 * 3 * 8


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_chain_wraps_every_ring_many_times(remote_device, vector_output, mirrored):
    _core.force_mirrored_rings(mirrored)
    repeats, graph = 40, gr.top_block()
    difference, errors, peak = (
        blocks.sub_cc(),
        blocks.complex_to_mag(),
        blocks.vector_sink_f(),
    )
    ours = [gain(remote_device, factor, vector_output) for factor in (2, 4, 1 / 8)]
    graph.connect(
        source(X, repeat=True), blocks.head(8, repeats * len(X)), *ours, difference
    )
    graph.connect(source(X, repeat=True), (difference, 1))
    graph.connect(difference, errors, blocks.integrate_ff(len(X) // 100), peak)
    run(graph)
    assert peak.data() == [0] * (100 * repeats)


def test_a_fast_writer_does_not_overrun_a_device_reader(remote_device):
    """All on the device, where only events keep the blocks in step."""

    def last_frames(device):
        tones = gpudsp.signal_source(
            1, [0.013, -0.2], n_samples=12_000_000, device=device
        )
        summed = gpudsp.channelizer(
            500, np.ones(500), channel_map=[6, 400], device=device
        )
        return frames(through(tones, gain(device), summed))

    assert_close(last_frames(remote_device), last_frames("cpu"), 1e-5)


def test_stock_readers_of_every_kind_share_an_output(device, vector_output):
    graph, ours = gr.top_block(), gain(device, 2, vector_output)
    taps = random_taps(1001)
    filtered, vectors, again = (
        blocks.vector_sink_c(),
        blocks.vector_sink_c(1024),
        blocks.vector_sink_c(),
    )
    slow = SlowSink()
    graph.connect(source(X), ours)
    graph.connect(ours, filter.fir_filter_ccf(1, taps.tolist()), filtered)
    graph.connect(ours, blocks.stream_to_vector(8, 1024), vectors)
    graph.connect(ours, slow)
    graph.connect(ours, gain(device, 4), again)
    run(graph)
    assert_close(data(filtered), np.convolve(2 * X.astype(complex), taps)[: len(X)], 1e-5)
    assert np.array_equal(data(vectors), 2 * X[: len(X) // 1024 * 1024])
    assert np.array_equal(np.concatenate(slow.pieces), 2 * X)
    assert np.array_equal(data(again), 8 * X)


def test_one_stock_source_feeds_several_blocks(device):
    graph, feed = gr.top_block(), source(X)
    sinks = [blocks.vector_sink_c() for _ in range(3)]
    graph.connect(feed, gain(device, 1), sinks[0])
    graph.connect(feed, gain(device, 1, buffer_bytes=4096), sinks[1])
    graph.connect(feed, sinks[2])
    run(graph)
    assert all(np.array_equal(data(sink), X) for sink in sinks)


def test_devices_mix(remote_device):
    chain = [gain(d, 2) for d in (remote_device, "cpu", remote_device, "fake", "cpu")]
    assert np.array_equal(data(through(source(X), *chain)[0]), 32 * X)


def test_some_ports_stay_on_the_device(device):
    graph, taps = gr.top_block(), random_taps(16)
    block, sinks = (
        gpudsp.channelizer(4, taps, device=device),
        [blocks.vector_sink_c() for _ in range(5)],
    )
    graph.connect(source(X), block)
    graph.connect((block, 0), sinks[0])
    graph.connect((block, 1), gain(device), sinks[1])
    graph.connect((block, 2), sinks[2])
    graph.connect((block, 3), gain("cpu"), sinks[3])
    graph.connect((block, 2), gain(device), sinks[4])
    run(graph)
    assert_close(frames(sinks), reference.channelize(X, taps, 4, 4)[:, [0, 1, 2, 3, 2]])


def test_items_whose_size_divides_no_ring(device):
    x, taps = np.tile(X, 15), random_taps(2002)
    block = gpudsp.channelizer(1001, taps, vector_output=True, device=device)
    got = frames(through(source(X, repeat=True), blocks.head(8, len(x)), block))
    assert_close(got, reference.channelize(x, taps, 1001, 1001))


def test_inside_a_hierarchical_block(device):
    signature = gr.io_signature(1, 1, 8)
    inside = gr.hier_block2("inside", signature, signature)
    inside.connect(inside, gain(device, 2), inside)
    assert np.array_equal(data(through(source(X), inside, gain(device, 2))[0]), 4 * X)


def test_rewiring_under_lock(device, vector_output):
    graph, feed, first = gr.top_block(), Feed(X), gain(device, 2, vector_output)
    before, after = blocks.vector_sink_c(), blocks.vector_sink_c()
    graph.connect(feed, first, before)
    with running(graph):
        feed.allowed = 50_001
        until(lambda: before.nitems_read(0) == 50_001)
        graph.lock()
        graph.disconnect(first, before)
        graph.connect(first, gain(device, 4), after)
        graph.unlock()
        feed.allowed = len(X)
        wait(graph)
    assert np.array_equal(data(before), 2 * X[:50_001])
    assert np.array_equal(data(after), 8 * X[50_001:])


def test_output_does_not_wait_for_a_batch(device):
    graph, feed = gr.top_block(), Feed(X)
    block = gpudsp.channelizer(4, channel_map=[0], device=device)
    graph.connect(feed, gain(device), block)
    (sink,) = attach_sinks(graph, block)
    with running(graph):
        for feed.allowed in (4, 11, 400):
            until(lambda: len(sink.data()) == feed.allowed // 4)


def test_a_busy_block_withholds_nothing_once_its_input_pauses(remote_device):
    """While more input waits, readers are told of each call only during the next."""
    graph, feed, taps = gr.top_block(), Feed(X), random_taps(16)
    block = gpudsp.channelizer(4, taps, device=remote_device, buffer_bytes=2**16)
    graph.connect(feed, block)
    sinks = attach_sinks(graph, block)
    with running(graph):
        for feed.allowed in (4000, 70_001, 70_004, 150_000, len(X)):
            until(lambda: all(s.nitems_read(0) == feed.allowed // 4 for s in sinks))
        wait(graph)
    assert_close(frames(sinks), reference.channelize(X, taps, 4, 4))


@pytest.mark.parametrize(
    ("input_type", "sample_bytes", "streams"),
    [("i8", 1, 3), ("cu8", 2, 2), ("ci16", 4, 37), ("cf64", 16, 2)],
)
def test_the_commands_deinterleaver(device, input_type, sample_bytes, streams):
    size = (5003, streams * sample_bytes)
    raw = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    graph, sinks = (
        gr.top_block(),
        [blocks.vector_sink_b(sample_bytes) for _ in range(streams)],
    )
    block = gpudsp.gpudsp_python._Deinterleaver(
        streams, input_type=input_type, device=device, buffer_bytes=4096
    )
    graph.connect(source(raw, [(0, "a", 1), (4001, "b", 2)]), block)
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    run(graph)
    for sink, wanted in zip(sinks, np.hsplit(raw, streams), strict=True):
        assert np.array_equal(sink.data(), wanted.ravel())
        assert [(t.offset, str(t.key)) for t in sink.tags()] == [(0, "a"), (4001, "b")]


@pytest.mark.parametrize(
    ("options", "cpu_items", "other_items"),
    [
        ({}, 2**17, 2**19),
        ({"samp_rate": 2.4e6}, 48_000, 2**19),
        ({"samp_rate": 100e6}, 2_000_000, 2_000_000),
        ({"samp_rate": 10e9}, 2**23, 2**23),
        ({"samp_rate": 2.4e6, "buffer_bytes": 2**21}, 2**18, 2**18),
    ],
)
def test_the_size_of_the_ring_behind_a_stock_source(
    device, options, cpu_items, other_items
):
    feed, block = source(X[:100]), gpudsp.channelizer(8, device=device, **options)
    through(feed, block)
    # The runtime sets this to the ring that was asked for.
    assert feed.max_noutput_items() == (cpu_items if device == "cpu" else other_items)
    assert block.relative_rate() == 1 / 8


class TagHistorian(gr.sync_block):
    """Notes how far back the oldest tag is that it can still get."""

    def __init__(self, bins):
        super().__init__("historian", [(np.float32, (bins,))], None)
        self.items_back = {}

    def work(self, inputs, _outputs):
        position = self.nitems_read(0)
        tags = self.get_tags_in_range(0, 0, position + 1)
        self.items_back[position] = position - tags[0].offset
        return min(len(inputs[0]), 8)


def test_old_tags_last_as_long_as_in_a_stock_ring(device):
    bins, stock_items = 1024, 16
    graph, sink = gr.top_block(), TagHistorian(bins)
    graph.connect(source(X), gpudsp.pwelch(bins, 1, device=device), sink)
    run(graph)
    late = [back for position, back in sink.items_back.items() if position > 100]
    assert len(late) > 30
    assert min(late) >= stock_items
    assert max(late) < 100  # of 389; they go only when the writer is called
