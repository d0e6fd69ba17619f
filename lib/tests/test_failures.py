"""A device that fails ends the flowgraph, with the cause in the log and in error()."""

import subprocess
import sys

import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from gpudsp import _core
from graphs import TIMEOUT_S, assert_close, bursts, run, source, tags_of
from operations.delays import delayed_noise
from operations.faults import FAULTS, sweep
from operations.samples import random_taps
from operations.spec import every

X = delayed_noise(2400, [0, 3])
TAPS = random_taps(24).tolist()
SHORT = {"calibration_samples": 1024, "max_skew_samples": 4096}

# Each gives blocks in a row, of which the first is fed from X if it has inputs. A line
# here takes the place of the spec's block of that name.
CHAINS = {b.name: lambda b=b, **o: [b(**o)] for b in every("BLOCKS")} | {
    "channelizer": lambda **o: [gpudsp.channelizer(4, TAPS, channel_map=[1, 3], **o)],
    "channelizer to vectors": lambda **o: [
        gpudsp.channelizer(4, TAPS, channel_map=[1, 3], vector_output=True, **o)
    ],
    "pwelch": lambda **o: [gpudsp.pwelch(64, 10, **o)],
    "xcorr": lambda **o: [gpudsp.xcorr(2, 16, 20, **SHORT, **o)],
    "xcorr that calibrates": lambda **o: [
        gpudsp.xcorr(2, 16, 20, calibrate=True, **SHORT, **o)
    ],
    "x_engine": lambda **o: [gpudsp.x_engine(2, 1, 500, **o)],
    "lag_correlator": lambda **o: [gpudsp.lag_correlator(2, 1000, 5, **o)],
    "signal_source and two more": lambda **o: [
        gpudsp.signal_source(1e5, [1e3], n_samples=3000, **o),
        gpudsp.resampler(1, 2, align="causal", **o),
        gpudsp.channelizer(4, TAPS, channel_map=[0], **o),
    ],
    "to the CPU and back": lambda device: [
        gpudsp.resampler(1, 2, align="causal", device=on)
        for on in (device, "cpu", device)
    ],
}


def causes_of_end(graph, ours):
    """Runs it, and gives the blocks' failures."""
    try:
        run(graph)
    except RuntimeError as error:
        assert any(cause in str(error) for b in ours if (cause := b.error()))  # noqa: PT017
    return [cause for block in ours if (cause := block.error())]


def outputs_of(chain):
    return outcome_of(chain)[0]


def outcome_of(chain):
    """Each port's values, from a finite stream in several calls, and any failures."""
    graph, first, last = gr.top_block(), chain[0], chain[-1]
    for port in range(first.input_signature().max_streams()):
        graph.connect(source(X[port]), bursts(1000), (first, port))
    if len(chain) > 1:
        graph.connect(*chain)
    ports = last.output_signature()
    floats = ports.sizeof_stream_item(0) // 4
    sinks = [blocks.vector_sink_f(floats) for _ in range(ports.max_streams())]
    for port, sink in enumerate(sinks):
        graph.connect((last, port), sink)
    if last.name() == "gpudsp_lag_correlator":
        graph.msg_connect(last, "peak", blocks.message_debug(), "store")
    causes = causes_of_end(graph, chain)
    # What could not be downloaded is tagged.
    ends = [
        min([at for at, _ in tags_of(sink, "spoiled")], default=2**30) for sink in sinks
    ]
    values = [
        np.array(s.data()[: end * floats]) for s, end in zip(sinks, ends, strict=True)
    ]
    return values, causes


def sweep_graph(log, name, fault):
    wanted = outputs_of(CHAINS[name](device="cpu"))
    assert all(len(values) for values in wanted)

    def attempt(has_failed):
        log.seen = ""
        try:
            chain = CHAINS[name](device="fake")
        except RuntimeError as error:
            assert fault.is_named_in(str(error))  # noqa: PT017
            return
        (got, causes), said = outcome_of(chain), str(log)
        assert all(cause in said for cause in causes)
        # With no error, all is there: a ring that cannot be pinned is only slower.
        has_ended = bool(causes)
        assert fault.is_named_in(said) or not has_ended
        assert has_ended or fault.once or not has_failed()
        for values, right in zip(got, wanted, strict=True):
            assert_close(values, right[: len(values)] if has_ended else right, 1e-5)

    assert sweep(fault, attempt) > 20


@pytest.mark.parametrize("fault", FAULTS, ids=str)
@pytest.mark.parametrize("name", CHAINS)
def test_each_call_of_a_graph_fails_in_turn(log, name, fault):
    sweep_graph(log, name, fault)


def test_a_ring_that_cannot_be_page_locked_is_only_slower():
    """Of all the calls that may fail, three lock a ring: the input's, and each port's."""
    wanted, survived = outputs_of(CHAINS["channelizer"](device="cpu")), 0
    for calls in range(1000):
        chain, failures = CHAINS["channelizer"](device="fake"), _core.fake_failures()
        _core.fake_fail_after(calls, once=True)
        got, causes = outcome_of(chain)
        _core.fake_fail_after(-1)
        if _core.fake_failures() == failures:
            break
        if not causes:
            survived += 1
            assert_close(got, wanted, 1e-5)
    assert survived == 3


@pytest.mark.parametrize("fault", FAULTS[:2], ids=str)
def test_the_same_with_mirrored_rings(log, fault):
    _core.force_mirrored_rings(True)
    sweep_graph(log, "resampler", fault)


@pytest.mark.parametrize("fault", FAULTS, ids=str)
@pytest.mark.parametrize(
    ("name", "setter", "arguments"),
    [
        ("channelizer", "set_taps", [TAPS * 2]),
        ("resampler", "set_taps", [TAPS]),
        ("pwelch", "set_window", ["boxcar"]),
        ("pwelch", "set_averages", [3]),
        ("xcorr", "calibrate", []),
    ],
)
def test_a_setter_that_fails_changes_nothing(name, setter, arguments, fault):
    (block,) = CHAINS[name](device="fake")
    (before,) = outputs_of([block])[:1]
    for calls in range(1000):
        fault.arm(-1)
        assert_close(outputs_of([block])[0], before)
        alive = fault.live_objects()
        fault.arm(calls)
        try:
            getattr(block, setter)(*arguments)
            break
        except RuntimeError as error:
            assert fault.is_named_in(str(error))  # noqa: PT017
        assert fault.live_objects() == alive
    fault.arm(-1)
    assert 0 < calls < 999
    assert not np.array_equal(outputs_of([block])[0], before)


@pytest.mark.parametrize("vector_output", [False, True])
def test_a_failure_at_any_call_ends_an_endless_graph(log, vector_output):
    options = {"channel_map": [1], "vector_output": vector_output, "device": "fake"}
    ours = [gpudsp.channelizer(2, [1.0], buffer_bytes=4096, **options) for _ in range(2)]
    for calls in range(200):
        graph = gr.top_block()
        graph.connect(blocks.null_source(8), *ours, blocks.null_sink(8))
        log.seen = ""
        _core.fake_fail_after(calls)
        assert "the fake device has failed" in causes_of_end(graph, ours)[0]
        assert "ending the flowgraph" in str(log)


@pytest.mark.parametrize("name", CHAINS)
def test_blocks_run_again_after_a_failure(name):
    chain = CHAINS[name](device="fake")
    wanted = outputs_of(chain)
    for calls in range(1000):
        failures = _core.fake_failures()
        _core.fake_fail_after(calls, once=True)
        outputs_of(chain)
        if _core.fake_failures() == failures:
            break
        for values, right in zip(outputs_of(chain), wanted, strict=True):
            assert_close(values, right, 1e-5)
    assert 10 < calls < 999


CRASH = """
import time
import cupy
from gnuradio import blocks, gpudsp, gr

graph, sink = gr.top_block(), blocks.null_sink(8)
graph.connect(gpudsp.signal_source(1e6), gpudsp.channelizer(8, channel_map=[1]), sink)
crash = cupy.RawKernel('extern "C" __global__ void crash(int* p) { *p = 1; }', "crash")
crash.compile()
graph.start()
while sink.nitems_read(0) == 0:
    time.sleep(0.01)
crash((1,), (1,), (cupy.uint64(0),))
graph.wait()
print("ended")
"""


@pytest.mark.gpu
def test_a_real_cuda_error_ends_the_graph():
    pytest.importorskip("cupy")
    # In a process of its own, since the error spoils the whole CUDA context.
    done = subprocess.run(
        [sys.executable, "-c", CRASH], capture_output=True, text=True, timeout=TIMEOUT_S
    )
    assert (done.returncode, "ended" in done.stdout) == (1, True)
    assert "ending the flowgraph" in done.stdout + done.stderr
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in done.stdout + done.stderr
