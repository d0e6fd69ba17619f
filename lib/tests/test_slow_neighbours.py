"""Little waits before a slow block, whatever the rings hold. Counted, and not timed."""

import time

import numpy as np
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from graphs import data, run, running, source, until
from operations.samples import noise

STOCK_RING = 8192  # complex items
RATES = [None, 32e3, 1e9]


def copy(device, **options):
    return gpudsp.resampler(1, 1, [1.0], device=device, **options)


class Stuck(gr.sync_block):
    """Takes so many items and no more, as a slow block does at any one moment."""

    def __init__(self, allowed):
        super().__init__("stuck", [np.complex64], None)
        self.left, self.longest_call = allowed, 0

    def work(self, inputs, _outputs):
        self.longest_call = max(self.longest_call, len(inputs[0]))
        n = min(self.left, len(inputs[0]))
        self.left -= n
        time.sleep(0.001)
        return n


def written_before_stalling(first, *chain, allowed=1000):
    graph, stuck = gr.top_block(), Stuck(allowed)
    graph.connect(first, *chain, stuck)
    with running(graph):
        until(lambda: stuck.left == 0)
        written = -1
        while written != (written := first.nitems_written(0)):
            time.sleep(0.1)
    return written - allowed, stuck.longest_call


@pytest.mark.parametrize("rate", RATES)
def test_our_rings_hold_no_more_than_stock_ones_before_a_slow_block(device, rate):
    tones = gpudsp.signal_source(rate or 1e6, device=device)
    ours = [copy(device, samp_rate=rate) for _ in range(2)]
    waiting, longest_call = written_before_stalling(tones, *ours)
    assert STOCK_RING <= waiting <= 3 * STOCK_RING
    assert longest_call <= STOCK_RING


@pytest.mark.parametrize("rate", RATES)
def test_so_do_the_stock_rings_that_we_enlarge(device, rate):
    chain = [copy(device, samp_rate=rate), blocks.copy(8), copy(device, samp_rate=rate)]
    waiting, _ = written_before_stalling(blocks.null_source(8), *chain)
    assert STOCK_RING <= waiting <= 4 * STOCK_RING


def test_a_block_before_ours_is_first_asked_for_no_more_than_usual(device):
    class First(gr.sync_block):
        def work(self, _inputs, outputs):
            self.asked = len(outputs[0])
            return -1

    graph, first = gr.top_block(), First("first", None, [np.complex64])
    graph.connect(first, copy(device, samp_rate=1e9), blocks.null_sink(8))
    run(graph)
    assert first.asked == STOCK_RING // 2


def test_readers_that_keep_up_are_given_more(device):
    graph, sink = gr.top_block(), Stuck(2**62)
    graph.connect(gpudsp.signal_source(1e9, device=device), copy(device), sink)
    with running(graph):
        until(lambda: sink.longest_call > 2 * STOCK_RING)


@pytest.mark.parametrize("first", ["ours", "stock"])
def test_a_reader_gets_all_that_it_has_declared(device, first):
    x, n = noise(300_000), 100_000
    graph, feed = gr.top_block(), source(x)
    if first == "ours":
        graph.connect(feed, feed := copy(device))
    graph.connect(feed, copy(device), blocks.null_sink(8))
    taps, sinks = np.zeros(n), [blocks.vector_sink_c() for _ in range(2)]
    taps[-1] = 1
    graph.connect(feed, blocks.integrate_cc(n), sinks[0])
    graph.connect(feed, filter.fir_filter_ccf(n, taps), sinks[1])
    run(graph)
    assert np.allclose(data(sinks[0]), x.reshape(-1, n).sum(1), atol=0.1)
    assert np.array_equal(data(sinks[1]), [0, x[1], x[n + 1]])


@pytest.mark.parametrize("asked_by", ["set_min_output_buffer", "buffer_bytes"])
def test_the_user_can_let_one_branch_run_ahead(device, asked_by):
    x, lead = noise(200_000), 50_000
    graph, first, sink = gr.top_block(), copy(device), blocks.vector_sink_c()
    if asked_by == "buffer_bytes":
        behind = copy(device, buffer_bytes=16 * lead)
    else:
        behind = copy(device)
        first.set_min_output_buffer(0, 2 * lead)
    difference = blocks.sub_cc()
    graph.connect(source(x), first, blocks.skiphead(8, lead), difference, sink)
    graph.connect(first, behind, (difference, 1))
    run(graph)
    assert np.array_equal(data(sink), x[lead:] - x[:-lead])
