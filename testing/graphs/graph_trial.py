"""Runs a random flowgraph, and holds every sample and tag against the model's.

To run more than the tests do:
./dev run python3 -m graphs.graph_trial FIRST_SEED COUNT [DEVICE...]
"""

import itertools
import sys

import numpy as np
import pmt
from gnuradio import blocks, filter, gpudsp, gr
from gpudsp import _core
from operations.samples import FORMATS, values_of

from graphs import run, source, time_tag, to_pmt
from graphs.random_graph import RandomGraph

EPOCH = 1_700_000_000
FAILED = []  # one that hangs may still be calling its Python blocks


def item_bytes(x):
    dtype, parts = FORMATS[x.sample_type][:2]
    return np.dtype(dtype).itemsize * parts * x.form[1]


def bytes_port(size):
    return [(np.uint8, (size,)) if size > 1 else np.uint8]


def to_radio(tag):
    at, key, value = tag
    return time_tag(at, EPOCH + int(value), value % 1) if key == "rx_time" else tag


def from_radio(tag):
    key, value = pmt.symbol_to_string(tag.key), tag.value
    if key == "rx_time":
        whole, fraction = pmt.tuple_ref(value, 0), pmt.tuple_ref(value, 1)
        return tag.offset, key, pmt.to_uint64(whole) - EPOCH + pmt.to_double(fraction)
    if pmt.is_real(value):  # far quicker than the general way
        return tag.offset, key, pmt.to_double(value)
    return tag.offset, key, pmt.to_python(value)


class BurstSource(gr.sync_block):
    def __init__(self, raw, size, tags, bursts):
        super().__init__("burst_source", None, bytes_port(size))
        self.items = raw.view(np.uint8).reshape(-1, size) if raw.size else raw
        self.waiting, self.bursts = list(tags), itertools.cycle(bursts)

    def work(self, _inputs, outputs):
        sent = self.nitems_written(0)
        burst = self.items[sent : sent + min(len(outputs[0]), next(self.bursts))]
        outputs[0][: len(burst)].ravel()[:] = burst.ravel()
        while self.waiting and self.waiting[0][0] < sent + len(burst):
            at, key, value = self.waiting.pop(0)
            self.add_item_tag(0, at, pmt.intern(key), to_pmt(value))
        return len(burst) or -1


class BurstSink(gr.sync_block):
    def __init__(self, size, bursts):
        super().__init__("burst_sink", bytes_port(size), None)
        self.bursts, self.pieces, self.seen = itertools.cycle(bursts), [], []

    def work(self, inputs, _outputs):
        burst = inputs[0][: next(self.bursts)]
        self.pieces.append(burst.tobytes())
        self.seen += self.get_tags_in_window(0, 0, len(burst))
        return len(burst)

    def data(self):
        return b"".join(self.pieces)

    def tags(self):
        return self.seen


def make_source(x, raw, tags, bursts, stock):
    if not stock:
        return BurstSource(raw, item_bytes(x), map(to_radio, tags), bursts)
    block = source(raw)
    block.set_max_noutput_items(max(bursts))
    return block


def make_block(node):
    x, arguments = (node.inputs + node.outputs)[0], node.arguments
    size, vlen = item_bytes(x), x.form[1]
    if node.kind in gpudsp.__all__:
        return getattr(gpudsp, node.kind)(**arguments)
    if node.kind == "source":
        return make_source(x, **arguments)
    if node.kind == "sink":
        is_stock = arguments["stock"] and size * len(x) < 100_000
        return (
            blocks.vector_sink_b(size)
            if is_stock
            else BurstSink(size, arguments["bursts"])
        )
    block = {
        "copy": lambda: blocks.copy(size),
        "sub": blocks.sub_cc,
        "complex_to_real": blocks.complex_to_real,
        "fir_filter": lambda: filter.fir_filter_ccf(1, arguments["taps"].tolist()),
        "vector_to_stream": lambda: blocks.vector_to_stream(size // vlen, vlen),
        "stream_to_vector": lambda: blocks.stream_to_vector(8, node.outputs[0].form[1]),
    }[node.kind]()
    if "most" in arguments:
        block.set_max_noutput_items(arguments["most"])
    if not arguments.get("passes_tags", True):
        block.set_tag_propagation_policy(gr.TPP_DONT)
    return block


def compare_samples(sink, wanted):
    dtype, parts = FORMATS[wanted.sample_type][:2]
    raw = np.frombuffer(bytes(sink.data()), dtype).reshape(-1, wanted.form[1], parts)
    assert len(raw) == len(wanted), f"{len(raw)} items, not {len(wanted)}"
    errors = abs(values_of(raw, wanted.sample_type) - wanted.values)
    wrong = np.flatnonzero(~(errors <= wanted.error).all(1))
    assert not wrong.size, (
        f"{wrong.size} wrong items, from {wrong[0]} to {wrong[-1]}: out by "
        f"{errors.max():.2g}, where {wanted.error:.2g} is allowed"
    )


def compare_tags(sink, wanted):
    def in_order(tags):
        return sorted(tags, key=lambda tag: tag[:2])

    got = in_order(map(from_radio, sink.tags()))
    for a, b in itertools.zip_longest(got, in_order(wanted.tags)):
        # A ten-thousandth of a sample, or a few roundings of a frequency.
        slack = {"atol": 1e-10 if a and a[1] == "rx_time" else 0, "rtol": 1e-13}
        if a and b and isinstance(b[2], dict):
            a, b = ((*tag[:2], [tag[2][key] for key in sorted(tag[2])]) for tag in (a, b))
        is_same = a and b and a[:2] == b[:2] and np.shape(a[2]) == np.shape(b[2])
        is_same = is_same and (
            np.array_equal(a[2], b[2]) or np.allclose(a[2], b[2], **slack)
        )
        assert is_same, f"the tag {a}, where {b} is due"


def trial(drawn):
    """Raises AssertionError, with the seed and the graph, unless all is as drawn."""
    graph, ports, made, step = gr.top_block(), {}, [], "building it"
    _core.force_mirrored_rings(drawn.mirrored)
    try:
        for node in drawn.nodes:
            made.append(block := make_block(node))
            ports |= {y: (block, port) for port, y in enumerate(node.outputs)}
            for port, x in enumerate(node.inputs):
                graph.connect(ports[x], (block, port))
        step = "running it"
        run(graph)
        for node, block in zip(drawn.nodes, made, strict=True):
            if node.kind == "sink":
                step = f"s{drawn.streams().index(node.inputs[0])}"
                compare_samples(block, node.inputs[0])
                compare_tags(block, node.inputs[0])
    except Exception as error:
        FAILED.append((graph, made))
        raise AssertionError(f"{step}: {error!r}\n{drawn}") from error
    finally:
        _core.force_mirrored_rings(False)


def main(first, count, *devices):
    failures = 0
    gr.logging().set_default_level(gr.log_levels.err)
    for seed in range(int(first), int(first) + int(count)):
        try:
            trial(RandomGraph(seed, devices or ("fake", "fake", "cpu")))
        except AssertionError as error:
            failures += 1
            print(error, end="\n\n", flush=True)
    print(f"{failures} of {count} graphs failed")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
