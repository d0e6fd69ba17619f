"""cupy_block and torch_block, and through them the C++ device_block."""

import gc
import importlib.util
import sys
import weakref

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gpudsp, gr
from gpudsp import _core
from graphs import (
    Feed,
    assert_close,
    bursts,
    data,
    play_out,
    play_to,
    run,
    running,
    source,
    tags_of,
    through,
    time_tag,
    until,
)
from operations.samples import noise

C = [np.complex64]
X = noise(300_007)


@pytest.fixture(params=["cupy", "torch"])
def base(request, device):
    if request.param == "torch" or device == "cuda":
        pytest.importorskip(request.param)
    return getattr(gpudsp, f"{request.param}_block")


def block_of(base, work, in_sig=C, out_sig=C, **options):
    kind = type("own", (base,), {"work": work})
    return kind("own", in_sig, out_sig, **options)


def applying(base, function, *signatures, **options):
    def work(_self, inputs, outputs):
        outputs[0][:] = function(*inputs)
        return len(outputs[0])

    return block_of(base, work, *signatures, **options)


def wire(device, **options):
    return gpudsp.resampler(1, 1, [1.0], device=device, **options)


def on_host(array):
    return array.cpu().numpy() if hasattr(array, "cpu") else array.tolist()


@pytest.mark.parametrize("mirrored", [False, True])
def test_between_our_blocks_nothing_crosses_the_bus(base, device, mirrored):
    _core.force_mirrored_rings(mirrored)
    seen = set()

    def square(x):
        seen.add(type(x).__module__.partition(".")[0])
        return x * x

    block = applying(base, square, device=device)
    chain = wire(device), block, wire(device)  # which upload their taps
    before = np.array(_core.traffic())
    (sink,) = through(source(X), *chain)
    assert_close(data(sink), X.astype(complex) ** 2)
    assert list(_core.traffic() - before) == [0 if device == "cpu" else X.nbytes] * 2
    library = "cupy" if device == "cuda" else "numpy"
    assert (
        seen
        == {block.xp.__name__}
        == {"torch" if base is gpudsp.torch_block else library}
    )
    assert block.device.startswith("cuda:" if device == "cuda" else "cpu")


@pytest.mark.parametrize(("up", "down"), [(1, 7), (5, 1), (2, 6), (1, 100_000)])
def test_rates_and_their_tags(base, device, up, down):
    def work(_self, inputs, outputs):
        outputs[0].reshape(-1, up)[:] = inputs[0].reshape(-1, down)[:, :1]
        return len(outputs[0])

    last = len(X) // down * down - 1
    tags = [
        (0, "rx_rate", 1e3),
        (0, "rx_freq", 5e6),
        time_tag(3, 10, 0.5),
        (last, "a", 1),
    ]
    block = block_of(base, work, interpolation=up, decimation=down, device=device)
    (sink,) = through(source(X, tags), bursts(4099), block)
    np.testing.assert_array_equal(data(sink), np.repeat(X[: last + 1 : down], up))
    assert tags_of(sink, "rx_rate") == [(0, pytest.approx(1e3 * up / down))]
    assert tags_of(sink, "rx_freq") == [(0, 5e6)]
    assert tags_of(sink, "a") == [(last * up // down, 1)]
    ((output, time),) = tags_of(sink, "rx_time")
    assert output == 3 * up // down
    assert sum(time) == pytest.approx(10.497 + output * down / up / 1e3, abs=1e-12)


def test_every_output_of_a_spoiled_sample_is_spoiled():
    tags = [(13, "spoiled", True), (21, "spoiled", False)]
    block = applying(gpudsp.cupy_block, lambda x: x[::4], decimation=4, device="cpu")
    (sink,) = through(source(X[:100], tags), block)
    assert tags_of(sink, "spoiled") == [(3, True), (6, False)]


@pytest.mark.parametrize("before", ["stock", "cpu", "same"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_history_and_an_output_multiple(base, device, before, mirrored):
    _core.force_mirrored_rings(mirrored)
    lengths = set()

    def difference(x):
        lengths.add((len(x) - 1000) % 64)
        return x[1000:] - x[:-1000]

    block = applying(base, difference, device=device)
    block.set_history(1001)
    block.set_output_multiple(64)
    first = (
        bursts(5000) if before == "stock" else wire("cpu" if before == "cpu" else device)
    )
    (sink,) = through(source(X), first, block)
    wanted = X - np.concatenate([np.zeros(1000, X.dtype), X[:-1000]])
    np.testing.assert_array_equal(data(sink), wanted[: len(X) // 64 * 64])
    assert lengths == {0}


def test_history_outlasts_the_turns_of_a_ring(remote_device):
    """A ring of 64 MiB holds 2048 of these items."""
    vector, wrong = [(np.complex64, 4096)], []

    def count(self, _inputs, outputs):
        first = self.nitems_written(0)
        n = min(len(outputs[0]), 5000 - first, 100)
        outputs[0][:n] = self.xp.arange(first + 1, first + n + 1)[:, None]
        return n or -1

    def check(self, inputs, _outputs):
        wanted = np.maximum(np.arange(len(inputs[0])) + self.nitems_read(0) - 299, 0)
        wrong.append(np.count_nonzero(on_host(inputs[0][:, -1]) != wanted))
        return len(inputs[0]) - 300

    if remote_device == "cuda":
        pytest.importorskip("cupy")
    sink = block_of(gpudsp.cupy_block, check, vector, None, device=remote_device)
    sink.set_history(301)
    graph = gr.top_block()
    graph.connect(
        block_of(gpudsp.cupy_block, count, None, vector, device=remote_device), sink
    )
    run(graph)
    assert (sink.nitems_read(0), sum(wrong)) == (5000, 0)


@pytest.mark.parametrize(
    ("policy", "wanted"),
    [
        (gr.TPP_ALL_TO_ALL, [[0, 1], [0, 1]]),
        (gr.TPP_ONE_TO_ONE, [[0], [1]]),
        (gr.TPP_DONT, [[], []]),
    ],
)
def test_several_ports_of_vectors_and_the_tag_policies(base, device, policy, wanted):
    def work(self, inputs, outputs):
        outputs[0][:] = inputs[0].sum(1)
        outputs[1][:] = inputs[0] * inputs[1][:, None]
        for tag in self.get_tags_in_window(1, 0, len(inputs[1]), pmt.intern("from")):
            self.add_item_tag(1, tag.offset + 1, pmt.intern("echo"), tag.value)
        return len(outputs[0])

    x, gains = X[:30_000].reshape(-1, 3), np.arange(10_000, dtype=np.float32)
    vector = (np.complex64, 3)
    block = block_of(base, work, [vector, np.float32], [*C, vector], device=device)
    block.set_tag_propagation_policy(policy)
    graph, sinks = gr.top_block(), [blocks.vector_sink_c(n) for n in (1, 3)]
    for port, values in enumerate([x, gains]):
        tags = [(0, "rx_rate", 1e3), (7 + port, "from", port)]
        graph.connect(source(values, tags), (block, port))
        graph.connect((block, port), sinks[port])
    run(graph)
    assert_close(data(sinks[0]), x.astype(complex).sum(1))
    assert_close(data(sinks[1]), (x.astype(complex) * gains[:, None]).ravel())
    assert [[port for _, port in tags_of(sink, "from")] for sink in sinks] == wanted
    assert [len(tags_of(sink, "rx_rate")) for sink in sinks] == [bool(wanted[0])] * 2
    assert tags_of(sinks[1], "echo") == [(9, 1)]
    assert block.tag_propagation_policy() == policy


def test_any_number_of_inputs_inside_a_hierarchical_block(base, device):
    inputs = gr.gateway.py_io_signature(1, -1, C)
    block = applying(base, lambda *each: sum(each), inputs, C, device=device)
    port = gr.io_signature(1, 1, 8)
    outer = gr.hier_block2("outer", port, port)
    for number in range(3):
        outer.connect(outer, (block, number))
    outer.connect(block, outer)
    (sink,) = through(source(X, [(5, "a", 1)]), outer)
    assert_close(data(sink), 3 * X.astype(complex))
    assert tags_of(sink, "a") == [(5, 1)] * 3


def test_a_source_and_a_sink_that_take_part_of_what_is_offered(base, device):
    got = []

    def count(self, _inputs, outputs):
        first = self.nitems_written(0)
        n = min(len(outputs[0]), 5000 - first, 333)
        outputs[0][:n] = first
        return n or -1

    def keep(self, inputs, _outputs):
        got.extend(on_host(inputs[0][:100]))
        return len(inputs[0][:100])

    first = block_of(base, count, None, C, device=device, samp_rate=8e3, center_freq=1e6)
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(first, block_of(base, keep, C, None, device=device))
    graph.connect(first, sink)
    run(graph)
    assert got == list(sink.data()) == list(np.arange(5000) // 333 * 333)
    assert tags_of(sink, "rx_rate") + tags_of(sink, "rx_freq") == [(0, 8e3), (0, 1e6)]


def test_hooks_and_messages_through_unlock(base, device):
    class scale(base):
        def __init__(self):
            super().__init__("scale", C, C, device=device)
            self.gain, self.events = 1, []
            self.message_port_register_in(pmt.intern("cmd"))
            self.set_msg_handler(pmt.intern("cmd"), self.set_gain)

        def set_gain(self, message):
            self.gain = pmt.to_long(message)

        def start(self):
            self.events.append("start")

        def stop(self):
            self.events.append("stop")

        def work(self, inputs, outputs):
            outputs[0][:] = self.gain * inputs[0]
            return len(outputs[0])

    graph, feed, block, sink = (
        gr.top_block(),
        Feed(X[:2000]),
        scale(),
        blocks.vector_sink_c(),
    )
    graph.connect(feed, block, sink)
    with running(graph):
        play_to(1000, block, feed)
        until(lambda: len(sink.data()) == 1000)
        graph.lock()
        graph.unlock()
        block.to_basic_block()._post(pmt.intern("cmd"), pmt.from_long(2))
        until(lambda: block.gain == 2)
        play_out(graph, feed)
    np.testing.assert_array_equal(data(sink), X[:2000] * np.repeat([1, 2], 1000))
    assert block.events == ["start", "stop"] * 2


def endless(block):
    graph = gr.top_block()
    graph.connect(blocks.null_source(8), block, blocks.null_sink(8))
    return graph


def test_an_exception_ends_the_flowgraph_with_its_traceback(base, device, log):
    def faulty_work(self, _inputs, outputs):
        return len(outputs[0]) if self.nitems_written(0) == 0 else 1 // 0

    block = block_of(base, faulty_work, device=device)
    run(endless(block))
    for text in (block.error(), str(log)):
        assert "in faulty_work" in text
        assert "ZeroDivisionError" in text


def test_a_failing_sink_ends_the_other_branches_of_its_source(device):
    if device == "cuda":
        pytest.importorskip("cupy")
    sink = block_of(gpudsp.cupy_block, lambda *_: 1 // 0, C, None, device=device)
    graph, endless_source = gr.top_block(), gpudsp.signal_source(1e6, device=device)
    graph.connect(endless_source, sink)
    graph.connect(endless_source, blocks.null_sink(8))
    run(graph)
    assert "ZeroDivisionError" in sink.error()


def write_to_input(_self, inputs, _outputs):
    inputs[0][0] = 0


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        (lambda *_: None, "work() returned None; return the count"),
        (lambda *_: 1 << 30, "work() returned 1073741824; return 0 to"),
        (lambda *_: -2, "or -1 to end the stream"),
        (lambda *_: 3, "in multiples of 2"),
        (lambda self, *_: self.consume_each(1) or 2, "has called consume() or produce()"),
        (lambda self, *_: self.set_history(9) or 2, "the history has changed"),
        (lambda self, *_: self.get_tags_in_window(1, 0, 1), "there is no input 1"),
        (lambda self, *_: self.add_item_tag(0, 0, "a", 1), "must be PMTs"),
        (lambda *_: sys.exit(3), "SystemExit: 3"),
        (write_to_input, "read-only"),
        (gpudsp.cupy_block.work, "own has no work()"),
    ],
)
def test_a_mistake_in_work_is_named(work, cause):
    block = block_of(gpudsp.cupy_block, work, interpolation=2, device="cpu")
    run(endless(block))
    assert cause in block.error()


def test_a_failure_in_a_hook_or_a_handler_is_told():
    block = applying(gpudsp.cupy_block, lambda x: x, device="cpu")
    graph, port = endless(block), pmt.intern("in")
    block.start = lambda: {}["at the start"]
    with pytest.raises(RuntimeError, match="(?s)own.* cannot start: .*at the start"):
        graph.start()
    block.start, block.stop = lambda: True, lambda: {}["at the stop"]
    with running(graph):
        assert block.error() is None
    assert "KeyError: 'at the stop'" in block.error()
    block.message_port_register_in(port)
    block.set_msg_handler(port, lambda _: {}["in the handler"])
    block.to_basic_block()._post(port, pmt.PMT_T)
    run(graph)
    assert "KeyError: 'in the handler'" in block.error()


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((C, C), {"decimation": 0}, "own: decimation is 0; use 1 or more"),
        ((C, None), {"decimation": 2}, "use 1 in a source or a sink"),
        ((C, C), {"interpolation": 1 << 30}, "a call needs 1073741824 items of 8 bytes"),
        ((None, None), {}, "there are no ports"),
        ((np.complex64, C), {}, "in_sig is .*; use a list"),
        (((np.float32, 4), C), {}, "in_sig is .*; use a list"),
        ((C, C), {"decimation": 2.5}, "decimation is 2.5; use an integer"),
        ((C, C), {"samp_rate": -1}, "samp_rate is -1"),
    ],
)
def test_bad_arguments(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        gpudsp.cupy_block("own", *arguments, device="cpu", **options)


def test_a_block_lives_as_long_as_its_flowgraph_and_no_longer():
    gc.collect()
    objects = _core.fake_live_objects()
    block = applying(gpudsp.cupy_block, lambda x: x, device="fake")
    graph, state = endless(block), np.zeros(1)
    block.state, is_alive = state, weakref.ref(state)
    del block, state
    gc.collect()
    with running(graph):
        assert is_alive() is not None
    del graph
    until(lambda: gc.collect() >= 0 and is_alive() is None)
    assert _core.fake_live_objects() == objects


@pytest.mark.skipif(importlib.util.find_spec("torch") is not None, reason="has PyTorch")
def test_a_missing_library_is_named():
    with pytest.raises(ImportError, match="own needs PyTorch to run on cpu"):
        gpudsp.torch_block("own", C, C, device="cpu")


@pytest.mark.gpu
def test_a_gpu_without_cupy(monkeypatch, log):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.delenv("GPUDSP_DEVICE", raising=False)
    block = gpudsp.cupy_block("own", C, C)
    assert (block.xp, block.device) == (np, "cpu")
    assert "using the CPU, since own needs CuPy" in str(log)
    with pytest.raises(ImportError, match="own needs CuPy to run on cuda"):
        gpudsp.cupy_block("own", C, C, device="cuda")


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_the_block_s_stream_is_current_and_its_memory_is_returned(library):
    xp, streams = pytest.importorskip(library), set()

    def current():
        if library == "cupy":
            return xp.cuda.get_current_stream().ptr
        return xp.cuda.current_stream().cuda_stream

    def held_bytes():
        if library == "cupy":
            return xp.get_default_memory_pool().total_bytes()
        return xp.cuda.memory_reserved()

    def twice(x):
        streams.add(current())
        return x + x

    before = held_bytes()
    block = applying(getattr(gpudsp, f"{library}_block"), twice, device="cuda")
    (sink,) = through(source(X), bursts(10_000), block)
    np.testing.assert_array_equal(data(sink), 2 * X)
    with block.on_stream():
        assert streams == {current()} == {block.cuda_stream()}
    assert current() != block.cuda_stream()
    assert held_bytes() <= before
