"""Building and running small flowgraphs."""

import contextlib
import threading
import time

import numpy as np
import pmt
from gnuradio import blocks, gr
from gnuradio.gpudsp.bench.reference import relative_error

TIMEOUT_S = 30


def wait(graph):
    """Waits for the graph to end by itself."""
    waiter = threading.Thread(target=graph.wait, daemon=True)
    waiter.start()
    waiter.join(TIMEOUT_S)
    if waiter.is_alive():
        graph.stop()
        raise TimeoutError("the flowgraph did not end")


def run(graph):
    graph.start()
    wait(graph)


@contextlib.contextmanager
def running(graph):
    graph.start()
    try:
        yield
    finally:
        graph.stop()
        wait(graph)


def until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.002)


def source(x, tags=(), repeat=False):
    """x is complex, or raw parts [time, part]. A tag is (offset, key, value)."""
    kinds = {"c8": "c", "f4": "f", "i2": "s", "i1": "b", "u1": "b"}
    make = getattr(blocks, f"vector_source_{kinds[x.dtype.str[1:]]}")
    values = x.view(np.uint8) if x.dtype == np.int8 else x
    return make(
        values.ravel().tolist(),
        repeat,
        x.shape[1] if x.ndim == 2 else 1,
        [gr.python_to_tag((n, pmt.intern(k), to_pmt(v), pmt.PMT_F)) for n, k, v in tags],
    )


def time_tag(offset, whole, fraction):
    value = pmt.make_tuple(pmt.from_uint64(whole), pmt.from_double(fraction))
    return offset, "rx_time", value


def bursts(most):
    """Passes complex samples on, at most so many at a time."""
    copy = blocks.copy(8)
    copy.set_max_noutput_items(most)
    return copy


def to_pmt(value):
    return value if isinstance(value, pmt.pmt_base) else pmt.to_pmt(value)


def attach_sinks(graph, block, ports=None):
    signature = block.output_signature()
    width = signature.sizeof_stream_item(0) // 8
    sinks = [blocks.vector_sink_c(width) for _ in range(ports or signature.max_streams())]
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    return sinks


def through(*chain, ports=None):
    """Runs the blocks in a row, and gives a sink for each of the last one's ports."""
    graph = gr.top_block()
    if len(chain) > 1:
        graph.connect(*chain)
    sinks = attach_sinks(graph, chain[-1], ports)
    run(graph)
    return sinks


def data(sink):
    return np.array(sink.data(), np.complex64)


def frames(sinks):
    """[frame, channel], from a sink for each channel or from one of vectors."""
    width = sinks[0].input_signature().sizeof_stream_item(0) // 8
    return np.hstack([data(sink).reshape(-1, width) for sink in sinks])


def tags_of(sink, key):
    found = [tag for tag in sink.tags() if pmt.symbol_to_string(tag.key) == key]
    return [(tag.offset, pmt.to_python(tag.value)) for tag in found]


def post(block, message):
    block.to_basic_block()._post(pmt.intern("cmd"), to_pmt(message))


def assert_close(got, wanted, tolerance=2e-6):
    assert relative_error(got, wanted) < tolerance


class Feed(gr.sync_block):
    """Hands out x only as far as the test has allowed, as a live source would."""

    def __init__(self, x, tags=(), allowed=0):
        super().__init__("feed", None, [np.complex64])
        self.x, self.tags, self.sent, self.allowed = x, tags, 0, allowed

    def work(self, _inputs, outputs):
        if self.sent == len(self.x):
            return -1
        n = min(len(outputs[0]), min(self.allowed, len(self.x)) - self.sent)
        outputs[0][:n] = self.x[self.sent : self.sent + n]
        for at, key, value in self.tags:
            if self.sent <= at < self.sent + n:
                offset = self.nitems_written(0) + at - self.sent
                self.add_item_tag(0, offset, pmt.intern(key), to_pmt(value))
        self.sent += n
        return n


def play_to(end, block, *feeds, unread=0):
    """Lets the feeds go on to that sample, and waits until the block has read them."""
    ahead = [feed.sent - feed.nitems_written(0) for feed in feeds]  # after unlock()
    for feed in feeds:
        feed.allowed = end
    until(
        lambda: all(block.nitems_read(i) + n >= end - unread for i, n in enumerate(ahead))
    )


def play_out(graph, *feeds):
    for feed in feeds:
        feed.allowed = len(feed.x)
    wait(graph)


def tone(cycles, count):
    return np.exp(2j * np.pi * cycles * np.arange(count)).astype(np.complex64)


class Log:
    """What GNU Radio has logged during the test."""

    def __init__(self, capfd):
        self.capfd, self.seen = capfd, ""

    def __str__(self):
        """Reading empties the capture, so nothing may be logging meanwhile."""
        self.seen += "".join(self.capfd.readouterr())
        return self.seen
