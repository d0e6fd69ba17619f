"""Many blocks on one device share the memory for long rings."""

from gnuradio import gpudsp, gr
from graphs import assert_close, attach_sinks, data, run, source, through
from operations.samples import noise


def test_their_rings_are_short_and_their_samples_right(remote_device):
    x, graph = noise(100_000), gr.top_block()
    (wanted,) = through(source(x), gpudsp.resampler(4, 5, device="cpu"))
    radio, sinks = source(x), []
    many = [gpudsp.resampler(4, 5, device=remote_device) for _ in range(32)]
    for block in many:
        graph.connect(radio, block)
        sinks += attach_sinks(graph, block)
    run(graph)
    assert 8 * radio.max_output_buffer(0) <= 2**19 + 2**12
    for sink in sinks:
        assert_close(data(sink), data(wanted))
