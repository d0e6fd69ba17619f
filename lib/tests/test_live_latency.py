"""Output follows a live source that fills each request. Counted in samples, not timed."""

import os

import pmt
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.bench import latency
from graphs import Feed, run, running, until
from operations.samples import noise

RATES = [250e3, 2.4e6]
ITEM_BYTES = {"cf32": 8, "ci16": 4, "ci8": 2, "cu8": 2}
STREAM_TYPES = {"cf32": "fc32", "ci16": "sc16", "ci8": "sc8"}

# Of the 50 ms, this leaves the filters and the machine more than half.
LONGEST_REQUEST_S = 0.025


def split(device, **options):
    return gpudsp.channelizer(4, channel_map=[0], device=device, **options)


def longest_request(radio, *chain, decimation):
    """Runs the radio until it holds, and until all that it gave has come out."""
    graph, sink = gr.top_block(), blocks.null_sink(8)
    graph.connect(radio, *chain, sink)
    with running(graph):
        until(lambda: sink.nitems_read(0) == radio.read_setting("hold_at") // decimation)
    return radio.read_setting("largest_request")


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("input_type", STREAM_TYPES)
def test_a_radio_is_asked_for_little_and_all_of_it_comes_out(
    device, radio, rate, input_type
):
    source = radio(rate, stream_type=STREAM_TYPES[input_type], hold_at=60_001)
    block = split(device, input_type=input_type, samp_rate=rate)
    assert longest_request(source, block, decimation=4) <= LONGEST_REQUEST_S * rate


@pytest.mark.parametrize("rate", RATES)
def test_every_kind_of_block_follows_a_radio(device, radio, rate):
    options = {"device": device, "input_type": "ci8", "samp_rate": rate}
    n = 60_001
    for block, inputs, outputs in [
        (gpudsp.resampler(1, 2, align="causal", **options), 1, n // 2),
        (gpudsp.pwelch(100, 6, noverlap=0, **options), 1, n // 600),
        (gpudsp.xcorr(2, 64, 10, **options), 2, n // 640),
    ]:
        source = radio(rate, stream_type="sc8", channels=inputs, hold_at=n)
        graph = gr.top_block()
        sink = blocks.null_sink(block.output_signature().sizeof_stream_item(0))
        for port in range(inputs):
            graph.connect((source, port), (block, port))
        graph.connect(block, sink)
        with running(graph):
            until(lambda sink=sink, outputs=outputs: sink.nitems_read(0) >= outputs)
        assert source.read_setting("largest_request") <= LONGEST_REQUEST_S * rate


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("between", ["stock", "ours"])
def test_the_rate_reaches_a_radio_through_a_block_between(device, radio, rate, between):
    source = radio(rate, stream_type="sc8", hold_at=60_001)
    if between == "stock":
        first, decimation = blocks.interleaved_char_to_complex(True), 1
    else:
        first, decimation = split(device, input_type="ci8"), 4
    second = split(device, samp_rate=rate / decimation)
    longest = longest_request(source, first, second, decimation=4 * decimation)
    assert longest <= LONGEST_REQUEST_S * rate


def test_buffer_bytes_shortens_requests_below_the_smallest_ring(device, radio):
    source = radio(250e3, hold_at=10_000)
    assert longest_request(source, split(device, buffer_bytes=4096), decimation=4) == 512


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("input_type", ITEM_BYTES)
@pytest.mark.parametrize("reader", ["file_source", "file_descriptor_source"])
def test_output_follows_a_pipe(device, rate, input_type, reader):
    item_bytes = ITEM_BYTES[input_type]
    out, into = os.pipe()
    if reader == "file_source":
        source = blocks.file_source(item_bytes, f"/dev/fd/{out}")
        os.close(out)
    else:
        source = blocks.file_descriptor_source(item_bytes, out)
    graph, sink = gr.top_block(), blocks.null_sink(8)
    graph.connect(source, split(device, input_type=input_type, samp_rate=rate), sink)
    piece, held_back = int(0.007 * rate), LONGEST_REQUEST_S * rate
    # The pipe closes first, since a source that waits on it cannot be stopped.
    with running(graph), open(into, "wb") as pipe:
        for written in range(piece, 20 * piece, piece):
            pipe.write(bytes(piece * item_bytes))
            pipe.flush()
            until(lambda due=written - held_back: 4 * sink.nitems_read(0) >= due)


class Recorder(Feed):
    """Notes what it is asked for, and may say what its rate is."""

    def __init__(self, n, allowed, rate_tag=None):
        super().__init__(noise(n))
        self.allowed, self.rate_tag, self.requests = allowed, rate_tag, []

    def work(self, inputs, outputs):
        self.requests.append(len(outputs[0]))
        if self.rate_tag and self.sent == 0:
            self.add_item_tag(0, 0, pmt.intern("rx_rate"), pmt.to_pmt(self.rate_tag))
        return super().work(inputs, outputs)


def run_through(source, block):
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(source, block, sink)
    run(graph)
    assert len(sink.data()) == len(source.x) // 4
    return source.requests


def test_a_source_that_outruns_the_clock_is_asked_for_more(device):
    requests = run_through(Recorder(200_000, 200_000), split(device, samp_rate=1000))
    assert requests[0] == 20
    assert max(requests) > 2000


@pytest.mark.parametrize("samp_rate", [None, 2.4e6])
def test_an_rx_rate_tag_shortens_the_requests_after_it(device, samp_rate):
    source = Recorder(80_000, 80_000, rate_tag=100e3)
    first, *later = run_through(source, split(device, samp_rate=samp_rate))
    assert first > 4000
    assert max(later) == 2000


@pytest.mark.parametrize("need", ["set_output_multiple", "set_min_noutput_items"])
def test_a_source_is_offered_what_it_says_that_it_needs(device, need):
    source = Recorder(4000, 4000)
    getattr(source, need)(1000)
    assert set(run_through(source, split(device, samp_rate=10e3))) == {1000}


def test_the_limit_lasts_through_unlock_and_leaves_with_its_block(device):
    graph, source, sink = gr.top_block(), Recorder(100_000, 0), blocks.null_sink(8)
    block, end = split(device, samp_rate=100e3), blocks.null_sink(8)
    graph.connect(source, sink)
    graph.connect(source, block, end)

    def next_requests():
        count = len(source.requests)
        source.allowed += 10_000
        until(lambda: source.sent == source.allowed)
        return source.requests[count:]

    with running(graph):
        assert max(next_requests()) == 2000
        graph.lock()
        graph.unlock()
        assert max(next_requests()) == 2000
        graph.lock()
        graph.disconnect(source, block, end)
        graph.unlock()
        del block
        assert max(next_requests()) > 4000


@pytest.mark.parametrize("operation", latency.OPERATIONS)
def test_the_benchmark_counts_each_block_s_samples_rightly(operation):
    make, samples_for_an_item = latency.OPERATIONS[operation]
    assert make(device="cpu").relative_rate() == pytest.approx(1 / samples_for_an_item)


def test_the_benchmark_refuses_a_run_that_lost_samples():
    shape = latency.Shape("channelize", 250_000, "cf32")
    rig = latency.Rig(shape, "cpu", lambda _: blocks.vector_source_c([0j] * 807))
    run(rig.graph)
    rig.check_all_came_out(807)
    with pytest.raises(RuntimeError, match="given 808 samples, .* stands for 800"):
        rig.check_all_came_out(808)
