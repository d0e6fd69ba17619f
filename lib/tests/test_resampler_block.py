"""The resampler block in flowgraphs: its samples, its count and its setters."""

import itertools

import numpy as np
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from gnuradio.gpudsp.bench import reference
from gpudsp import _core
from graphs import (
    Feed,
    assert_close,
    bursts,
    data,
    post,
    run,
    running,
    source,
    through,
    until,
    wait,
)
from operations.samples import USUAL_FORMATS, noise, random_samples, random_taps
from operations.specs.resampler import ALIGNMENTS, by_scipy


def output_of(*chain):
    """[time] or [time, vlen] from the last block. Its samples are complex."""
    (sink,) = through(*chain)
    vlen = sink.input_signature().sizeof_stream_item(0) // 8
    return data(sink) if vlen == 1 else data(sink).reshape(-1, vlen)


def floats_of(*chain):
    graph, sink = gr.top_block(), blocks.vector_sink_f()
    graph.connect(*chain, sink)
    run(graph)
    return np.array(sink.data())


@pytest.mark.parametrize("kind", ["ccf", "ccc", "fff", "fcc"])
@pytest.mark.parametrize(
    ("up", "down", "n_taps"),
    [(1, 1, 33), (3, 2, 0), (48000, 44100, 0), (384, 3125, 0), (1, 16, 321), (6, 4, 50)],
)
def test_gives_the_stock_blocks_samples(device, kind, up, down, n_taps):
    x = noise(20_000) if kind[0] == "c" else noise(20_000).real.copy()
    taps = noise(n_taps, 1) if kind[2] == "c" else random_taps(n_taps)
    stock = getattr(filter, f"rational_resampler_{kind}")(up, down, taps.tolist())
    ours = gpudsp.resampler(
        up,
        down,
        taps,
        tap_type="complex" if kind[2] == "c" else "real",
        input_type="cf32" if kind[0] == "c" else "f32",
        device=device,
    )
    assert ours.interpolation() == stock.interpolation()
    assert ours.decimation() == stock.decimation()
    assert_close(ours.taps(), stock.taps(), 1e-6)

    collect = floats_of if kind == "fff" else output_of
    got, wanted = collect(source(x), ours), collect(source(x), stock)[:-10]
    assert len(got) == -(-len(x) * up // down) > len(wanted) > 0.9 * len(got)
    assert_close(got[: len(wanted)], wanted, 1e-5)


def test_a_ratio_without_taps_is_reduced_in_full():
    block, x = gpudsp.resampler(48000, 44100), noise(5000)
    assert (block.interpolation(), block.decimation()) == (160, 147)
    wanted = output_of(source(x), gpudsp.resampler(160, 147))
    assert_close(output_of(source(x), block), wanted)


@pytest.mark.parametrize("align", ALIGNMENTS)
@pytest.mark.parametrize("burst", [1, 100, 5000])
@pytest.mark.parametrize(("up", "down"), [(5, 1), (4, 5), (2, 101)])
def test_any_cut_of_the_stream_gives_scipys_samples(device, align, burst, up, down):
    x, taps = noise(1500), random_taps(303)
    block = gpudsp.resampler(up, down, taps, align=align, device=device)
    for _ in range(2):  # a second run starts afresh
        got = output_of(source(x), bursts(burst), block)
        assert_close(got, by_scipy(x, taps, up, down, align))


@pytest.mark.parametrize("n", [0, 1, 7])
def test_a_stream_shorter_than_the_filter(device, n):
    x, taps = noise(n), random_taps(400)
    got = output_of(
        source(x), gpudsp.resampler(3, 2, taps, align="centered", device=device)
    )
    assert_close(got, by_scipy(x, taps, 3, 2, "centered") if n else x)


def test_one_sample_may_give_more_outputs_than_there_is_room_for(device):
    x, taps = noise(40), random_taps(9000)
    block = gpudsp.resampler(3000, 1, taps, device=device)
    block.set_max_noutput_items(700)
    assert_close(output_of(source(x), block), by_scipy(x, taps, 3000, 1, "stock"))


def test_outputs_do_not_wait_for_more_input(device):
    feed, sink = Feed(noise(100)), blocks.vector_sink_c()
    block = gpudsp.resampler(1000, 1, random_taps(2000), align="causal", device=device)
    block.set_max_noutput_items(300)
    graph = gr.top_block()
    graph.connect(feed, block, sink)
    with running(graph):
        feed.allowed = 3
        until(lambda: sink.nitems_read(0) == 3000)


@pytest.mark.parametrize("input_type", USUAL_FORMATS)
def test_every_input_type(device, input_type):
    raw, x = random_samples(np.random.default_rng(0), input_type, (3000,))
    block = gpudsp.resampler(6, 5, input_type=input_type, device=device)
    collect = floats_of if raw.shape[1] == 1 else output_of
    assert_close(collect(source(raw), block), by_scipy(x, block.taps(), 6, 5, "stock"))


def test_every_channel_of_a_channelizer_stays_on_the_device(remote_device):
    x, taps = noise(64 * 3000), random_taps(256)
    split = gpudsp.channelizer(64, taps, vector_output=True, device=remote_device)
    block = gpudsp.resampler(4, 5, vlen=64, device=remote_device)
    before = _core.traffic()
    got = output_of(source(x), split, block)
    uploaded, downloaded = np.subtract(_core.traffic(), before)

    channels = reference.channelize(x, taps, 64, 64).T
    assert_close(got, by_scipy(channels, block.taps(), 4, 5, "stock").T)
    assert x.nbytes <= uploaded < x.nbytes + 4096
    assert downloaded == got.nbytes


@pytest.mark.parametrize("n_taps", [100, 100_000])
def test_a_long_filter_does_not_freeze_the_graph(real_device, n_taps):
    x, taps = noise(100_000), random_taps(n_taps)
    graph, block = gr.top_block(), gpudsp.resampler(1, 1, taps, device=real_device)
    every, counter = blocks.keep_one_in_n(8, 250_000), blocks.null_sink(8)
    sink = blocks.vector_sink_c()
    graph.connect(source(x, repeat=True), blocks.head(8, 10**7), block, every, sink)
    graph.connect(block, counter)
    run(graph)
    assert counter.nitems_read(0) == 10**7
    times = np.arange(1, 41) * 250_000 - 1 + n_taps - 1
    assert_close(data(sink), reference.resample(np.tile(x, 100), taps, 1, times))


def live(x, block):
    graph, feed, sink = gr.top_block(), Feed(x), blocks.vector_sink_c()
    graph.connect(feed, block, sink)
    return graph, feed, sink


@pytest.mark.parametrize("align", ALIGNMENTS)
def test_new_taps_lose_no_sample(device, align):
    x, filters = (
        noise(4000),
        [random_taps(90), noise(90, 2), random_taps(12), noise(2000, 3)],
    )
    block = gpudsp.resampler(
        3, 2, filters[0], align=align, tap_type="complex", device=device
    )
    graph, feed, sink = live(x, block)
    graph.start()
    changes = [0]
    for taps in filters[1:]:
        feed.allowed += 1000
        until(lambda: block.nitems_read(0) >= feed.allowed - 1)
        block.delay_samples()  # which waits for the call that is under way
        changes.append(block.nitems_written(0))
        block.set_taps(taps)
    feed.allowed = len(x)
    wait(graph)

    spans = itertools.pairwise([*changes, None])
    wanted = [
        by_scipy(x, h, 3, 2, align)[a:b] for h, (a, b) in zip(filters, spans, strict=True)
    ]
    assert_close(data(sink), np.concatenate(wanted))


def test_the_stream_goes_on_through_lock_and_unlock(real_device):
    x, taps = noise(4000), random_taps(90)
    block = gpudsp.resampler(3, 2, taps, device=real_device)
    graph, feed, sink = live(x, block)
    graph.start()
    feed.allowed = 1001
    until(lambda: sink.nitems_read(0) == (1001 - 29) * 3 // 2)
    graph.lock()
    graph.unlock()
    feed.allowed = len(x)
    wait(graph)
    assert_close(data(sink), by_scipy(x, taps, 3, 2, "stock"))


def test_no_taps_means_the_designed_ones_at_the_blocks_own_interpolation():
    x, block = noise(3000), gpudsp.resampler(6, 4, [1.0, 2.0])
    block.set_taps(None)
    assert (block.interpolation(), block.decimation()) == (6, 4)
    got = output_of(source(x), block)
    assert_close(got, output_of(source(x), gpudsp.resampler(3, 2)))
    assert_close(got, by_scipy(x, block.taps(), 6, 4, "stock"))


def test_taps_by_message(log):
    block = gpudsp.resampler(1, 1, [1.0], tap_type="complex")
    graph, _feed, _sink = live(noise(10), block)
    with running(graph):
        for taps in (
            [1.0, 2],
            np.complex64([1j, 2]),
            (3, 1 - 1j),
            np.float64([5, 6, 7]),
            4,
        ):
            post(block, {"taps": taps})
            until(lambda taps=taps: block.taps() == np.ravel(taps).tolist())
        post(block, {"taps": [np.nan]})
        post(block, {"taps": "wide"})
        post(block, {"taps": [9]})
        until(lambda: block.taps() == [9])
    assert "taps is unchanged: resampler: taps[0] is nan" in str(log)
    assert "taps is unchanged: wide is not a real number" in str(log)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"interpolation": 0}, "interpolation is 0; use 1 or more"),
        ({"decimation": -3}, "decimation is -3; use 1 or more"),
        ({"decimation": 2**32}, "decimation is 4294967296; use 1 or more, and at most"),
        ({"decimation": 1_000_003}, "taps, and the limit is 16777216"),
        ({"taps": [1, np.inf]}, r"taps\[1\] is inf; use finite taps"),
        ({"taps": [1, 1j]}, r"taps\[1\] is complex; use real taps, or tap_type complex"),
        ({"taps": [[1]]}, "use a flat list of numbers"),
        ({"fractional_bw": 0.5}, "fractional_bw is 0.5"),
        ({"vlen": 0}, "vlen is 0; use 1 to"),
        ({"align": "center"}, "align is 'center'; use stock, causal or centered"),
        ({"tap_type": "float"}, "tap_type is 'float'; use real or complex"),
        ({"input_type": "c64"}, "input_type is 'c64'"),
        ({"samp_rate": 0}, "samp_rate is 0"),
    ],
)
def test_a_bad_argument_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.resampler(**{"interpolation": 3, "decimation": 2, **arguments})


def test_bad_taps_change_nothing():
    block = gpudsp.resampler(1, 2, [1.0, 2.0])
    with pytest.raises(ValueError, match="is nan"):
        block.set_taps([np.nan])
    assert block.taps() == [1.0, 2.0]
