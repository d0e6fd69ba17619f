"""Flowgraphs of any sample type. GNU Radio's own blocks carry those as bytes."""

import numpy as np
import pmt
from gnuradio import blocks, gr
from operations.samples import FORMATS, values_of

from graphs import run


def source_of(raw, item_bytes):
    return blocks.vector_source_b(
        np.frombuffer(raw.tobytes(), np.uint8), False, item_bytes
    )


def wired(block, inputs=(), ports=None):
    """The graph, and a sink for each output. Each input is an array of raw samples."""
    graph, outputs = gr.top_block(), block.output_signature()
    for port, raw in enumerate(inputs):
        item_bytes = block.input_signature().sizeof_stream_item(0)
        graph.connect(source_of(raw, item_bytes), (block, port))
    count = ports or outputs.max_streams()
    sinks = [blocks.vector_sink_b(outputs.sizeof_stream_item(0)) for _ in range(count)]
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    return graph, sinks


def sinks_after(block, inputs=(), ports=None):
    graph, sinks = wired(block, inputs, ports)
    run(graph)
    return sinks


def values_in(sinks, sample_type):
    """What they hold, as [port, sample] in double."""
    dtype, parts = FORMATS[sample_type][:2]
    raw = np.array([sink.data() for sink in sinks], np.uint8).view(dtype)
    return values_of(raw.reshape(len(sinks), -1, parts), sample_type)


def clipped_runs(sink):
    """(first item, items, samples that clipped) for each tag."""
    tags = [tag for tag in sink.tags() if str(tag.key) == "clipped"]
    return [(tag.offset, *pmt.to_python(tag.value)[::-1]) for tag in tags]
