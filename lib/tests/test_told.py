"""A failure reaches the program: from start(), by error(), or by the exit status."""

import subprocess
import sys

import pytest
from gnuradio import blocks, gpudsp, gr
from gpudsp import _core
from graphs import TIMEOUT_S, run, source, tone

PROGRAM = """
import sys
from gnuradio import blocks, gpudsp, gr

graph, block = gr.top_block(), gpudsp.xcorr(2, 16, 4, delay_s=[0, 1e-9], device="cpu")
for port in range(2):
    graph.connect(blocks.vector_source_c([1] * 999), (block, port))
graph.connect(block, blocks.null_sink(3 * 16 * 8))
graph.run()
print("kept", end="")
"""


@pytest.mark.parametrize(
    ("ending", "status", "is_printed"),
    [
        ("", 1, True),
        ("del graph, block", 1, True),
        ("sys.exit(0)", 1, True),
        ("sys.exit(3)", 3, True),
        ("assert 'needs the sample rate' in block.error()", 0, False),
    ],
)
def test_a_program_that_was_not_told_does_not_succeed(ending, status, is_printed):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM + ending],
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    assert (done.returncode, done.stdout[-4:]) == (status, "kept")
    last = (
        "gpudsp: gpudsp_xcorr0 failed: xcorr: a delay_s or a rate needs the sample rate"
    )
    assert (last in done.stderr) == is_printed


def test_start_raises_what_is_known_by_then_and_the_graph_can_run_later():
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    block = gpudsp.resampler(1, 2, device="fake")
    graph.connect(source(tone(0, 1000), repeat=True), blocks.head(8, 1000), block, sink)
    _core.fake_fail_after(0)
    with pytest.raises(RuntimeError, match=r"resampler\d+ cannot start: .*has failed"):
        graph.run()
    assert "the fake device has failed" in block.error()
    _core.fake_fail_after(-1)
    graph.disconnect_all()
    graph.connect(source(tone(0, 1000)), block, sink)
    run(graph)
    assert (block.error(), len(sink.data())) == (None, 500)


def test_unlock_raises_too():
    graph, first = gr.top_block(), blocks.null_source(8)
    graph.connect(first, blocks.null_sink(8))
    block = gpudsp.resampler(1, 2, device="fake")
    graph.start()
    graph.lock()
    graph.connect(first, block, blocks.null_sink(8))
    _core.fake_fail_after(0)
    with pytest.raises(RuntimeError, match="cannot start"):
        graph.unlock()
