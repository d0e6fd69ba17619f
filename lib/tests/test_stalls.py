"""A block that streams neither allocates on its device, nor waits for its whole queue."""

import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from gpudsp import _core
from graphs import Feed, assert_close, attach_sinks, frames, play_out, play_to, running
from operations.samples import noise

RATE, FAKE = 1e6, {"device": "fake"}
ENDS = [1, 10, 3000, 3001, 20_000, 100_000, 101_000, 300_000]  # of ever longer calls


def stalls_while_streaming(block, x, tags=(), between=lambda: None):
    """From the first sample to the last but one. Gives the outputs too."""
    graph, feed = gr.top_block(), Feed(x, tags)
    graph.connect(feed, block)
    if block.output_signature().sizeof_stream_item(0) == 4:
        graph.connect(block, last := blocks.float_to_complex())
    else:
        last = block
    sinks = attach_sinks(graph, last)
    with running(graph):
        play_to(ENDS[0], block, feed)
        before = _core.fake_stalls()
        for end in ENDS[1:]:
            between()
            play_to(end, block, feed)
        stalls = _core.fake_stalls() - before
        play_out(graph, feed)
    return stalls, frames(sinks)


@pytest.mark.parametrize("vector_output", [False, True], ids=["ports", "vector"])
@pytest.mark.parametrize("taps", [None, np.ones(20)], ids=["designed", "taps"])
def test_a_tuner_through_retunes(taps, vector_output):
    x = noise(ENDS[-1] + 1)
    tags = [(n, "rx_freq", 1e8 + n / 10) for n in range(0, len(x), 9000)]
    outputs = []
    for device in ("cpu", "fake"):
        own = {"taps": taps, "vector_output": vector_output, "device": device}
        block = gpudsp.tuner([1e8, 1.001e8], RATE, 5e4, **own)
        block.set_max_noutput_items(100 if vector_output else 10**6)
        stalls, y = stalls_while_streaming(block, x, tags)
        assert stalls == 0
        outputs.append(y)
    assert_close(*outputs)


def test_a_demodulator_with_a_squelch():
    block = gpudsp.demodulator("nfm", 48e3, 16e3, squelch_db=-20, **FAKE)
    stalls, audio = stalls_while_streaming(block, noise(ENDS[-1] + 1))
    assert stalls == 0
    assert audio[-1000:].all()


def test_a_demodulator_needs_no_records_once_its_squelch_has_gone():
    block = gpudsp.demodulator("fm", 48e3, squelch_db=20, **FAKE)
    x, (_, before) = noise(ENDS[-1] + 1), _core.traffic()
    _, audio = stalls_while_streaming(
        block, x, between=lambda: block.set_squelch_db(None)
    )
    assert audio[-1000:].all()
    # The records of every frame would take 9 kB.
    assert _core.traffic()[1] - before - 4 * len(audio) < 1000
