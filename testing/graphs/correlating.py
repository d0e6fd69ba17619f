"""Flowgraphs around a block with many inputs."""

import numpy as np
import pmt
from gnuradio import blocks, gr

from graphs import attach_sinks, bursts, data, run, source, tags_of


class Rig:
    """Sources, the block, a sink for each output, and a listener on a message port."""

    def __init__(self, block, inputs, tags=None, port=None, at_a_time=None):
        """An input is an array or a block. tags and at_a_time are by input number."""
        self.graph, self.block, self.kept = gr.top_block(), block, list(inputs)
        for i, x in enumerate(self.kept):
            is_array = isinstance(x, np.ndarray)
            chain = [source(x, (tags or {}).get(i, ())) if is_array else x]
            if i in (at_a_time or {}):
                chain.append(bursts(at_a_time[i]))
            self.graph.connect(*chain, (block, i))
        self.sinks = attach_sinks(self.graph, block)
        self.listener = blocks.message_debug()
        if port:
            self.graph.msg_connect(block, port, self.listener, "store")

    def run(self):
        run(self.graph)
        return self

    def items(self, rows):
        """[item, row, column]"""
        width = self.block.output_signature().sizeof_stream_item(0) // 8
        return data(self.sinks[0]).reshape(-1, rows, width // rows)

    def tags(self, key):
        return dict(tags_of(self.sinks[0], key))

    def messages(self):
        count = self.listener.num_messages()
        return [pmt.to_python(self.listener.get_message(i)) for i in range(count)]


def coherence(items):
    """Of two inputs, over the band but for Nyquist, from [item, 3, bin] in FFT order."""
    sums = np.delete(items, items.shape[-1] // 2, -1).sum(-1)
    return sums[:, 1] / np.sqrt(sums[:, 0].real * sums[:, 2].real)


def timetable(key, values, rates, start_time=1.7e9, first_s=0.0, step_s=100.0):
    """A tracker's message, from [row, column]."""
    fields = {
        "start_time": start_time,
        "first_s": first_s,
        "step_s": step_s,
        "columns": len(values[0]),
        "values": np.ravel(values).astype(float),
        "rates": np.ravel(rates).astype(float),
    }
    return {key: fields}
