"""A device that fails ends the flowgraph, with the cause in the log."""

import subprocess
import sys

import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp import _core
from graphs import TIMEOUT_S, run


@pytest.mark.parametrize("vector_output", [False, True])
def test_a_failure_at_any_call_ends_an_endless_graph(log, vector_output):
    for calls in range(0, 130, 3):
        _core.fake_fail_after(-1)
        graph = gr.top_block()
        options = {"channel_map": [1], "vector_output": vector_output, "device": "fake"}
        ours = [
            gpudsp.channelizer(2, [1.0], buffer_bytes=4096, **options) for _ in range(2)
        ]
        graph.connect(blocks.null_source(8), *ours, blocks.null_sink(8))
        log.seen = ""
        _core.fake_fail_after(calls)
        run(graph)
        assert "ending the flowgraph" in str(log)
        assert "the fake device has failed" in str(log)


def test_a_failure_while_making_a_block_raises():
    for calls in range(1000):
        _core.fake_fail_after(calls)
        try:
            gpudsp.channelizer(8, device="fake")
            break
        except RuntimeError as error:
            assert "the fake device has failed" in str(error)  # noqa: PT017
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
    assert "ended" in done.stdout
    assert "ending the flowgraph" in done.stdout + done.stderr
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in done.stdout + done.stderr
