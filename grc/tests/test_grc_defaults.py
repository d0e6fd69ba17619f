"""A block that is dropped on the canvas has Python's defaults, and runs with them."""

import inspect

import numpy as np
import pytest
from gnuradio import blocks as stock
from gnuradio import gr
from graphs import assert_close, run, source
from graphs.companion import RATE_HZ, between_files, grcc, load, save
from graphs.grc_fields import (
    BLOCKS,
    alone,
    arguments_of,
    every_block,
    skip_without_packages,
    spied_on,
)
from operations.samples import noise
from operations.spec import every

# Python has no flowgraph's rate to take, and nothing to show for a new block.
ONLY_IN_GRC = {
    "samp_rate": RATE_HZ,
    "freqs_hz": [1000],
    "amplitudes": [1],
    "ra_deg": 299.868,
    "dec_deg": 40.734,
}


@every_block
def test_the_defaults_are_pythons(tmp_path, kind):
    _, given = spied_on(alone(tmp_path, kind, {}), kind)
    wanted = arguments_of(kind) | ONLY_IN_GRC
    for name, value in given.items():
        if wanted[name] is not inspect.Parameter.empty:
            assert (None if value == [] else value) == wanted[name], name


def with_its_defaults(folder, kind):
    """Each stream input gets ones, and each output is kept."""
    block = alone(folder, kind, {})["block"]
    blocks, connections = {"block": (block.key, {})}, []
    inputs = [port for port in block.sinks if port.domain == "stream"]
    outputs = [port for port in block.sources if port.domain == "stream"]
    for i, port in enumerate(inputs):
        ones = {"vector": "[1] * 3 * 2**14", "vlen": port.vlen, "repeat": False}
        blocks[f"in{i}"] = ("blocks_vector_source_x", ones)
        connections.append((f"in{i}", 0, "block", i))
    for i, port in enumerate(outputs):
        items = {"type": port.dtype, "vlen": port.vlen}
        blocks[f"head{i}"] = ("blocks_head", {**items, "num_items": 1000})
        blocks[f"out{i}"] = ("blocks_vector_sink_x", items)
        connections += [("block", i, f"head{i}", 0), (f"head{i}", 0, f"out{i}", 0)]
    if block.sources and not outputs:
        blocks["debug"] = ("blocks_message_debug", {})
        connections.append(("block", block.sources[0].key, "debug", "store"))
    return save(folder / f"new_{kind}.grc", blocks, connections)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("defaults")
    grcc(folder, *[with_its_defaults(folder, kind) for kind in BLOCKS])
    return folder


# The greatest magnitude that comes out, if not 1. A filter overshoots the first step.
PEAKS = {
    "demodulator": 0,  # a bare carrier
    "channelizer": pytest.approx(1, abs=0.15),
    "synthesizer": pytest.approx(4, abs=0.6),  # four channels, in phase
    "resampler": pytest.approx(1, abs=0.15),
    "tuner": pytest.approx(1, abs=0.15),
    "pwelch": pytest.approx(1024 / 1.5 / RATE_HZ),  # Hann is 1.5 bins wide
    "xcorr": pytest.approx(1, abs=0.3),
    "lag_correlator": pytest.approx(3 * 2**14, rel=1e-4),
    "sky_source": pytest.approx(4, abs=1),  # of 1000 samples of noise with a power of 2
}


@every_block
def test_compiles_and_runs_with_its_defaults(compiled, tmp_path, monkeypatch, kind):
    skip_without_packages(kind)
    monkeypatch.chdir(tmp_path)
    graph = load(compiled / f"new_{kind}.py")
    run(graph)
    if kind == "tracker":
        assert "delay_track" in str(graph.debug.get_message(0))
    elif kind == "visibility_sink":
        with pytest.importorskip("h5py").File("visibilities.uvh5") as file:
            assert file["Data/visdata"].shape == (3 * 16, 1024, 1)
    else:
        assert abs(np.array(graph.out0.data())).max() == PEAKS.get(kind, pytest.approx(1))


@pytest.mark.parametrize("input_type", ["cf32", "f32"])
@pytest.mark.parametrize("make", every("BLOCKS"), ids=str)
def test_each_specs_block_gives_what_python_gives(tmp_path, make, input_type):
    if input_type == "f32" and not make.takes_real:
        pytest.skip("it takes only complex samples")
    fields = make.arguments | {"input_type": input_type, "samp_rate": RATE_HZ}
    drawn = alone(tmp_path, make.name, fields)["block"]
    inputs, outputs = (
        [port for port in ports if port.domain == "stream"]
        for ports in (drawn.sinks, drawn.sources)
    )
    x = noise(999 * len(inputs)).reshape(len(inputs), -1)
    x = x if input_type == "cf32" else x.real.copy()
    form = len(outputs), outputs[0].vlen, outputs[0].dtype
    graph = between_files(tmp_path, make.name, fields, x, *form).build()
    run(graph)
    block, plain = make(input_type=input_type, samp_rate=RATE_HZ), gr.top_block()
    floats = block.output_signature().sizeof_stream_item(0) // 4
    sinks = [stock.vector_sink_f(floats) for _ in outputs]
    for port, row in enumerate(x):
        plain.connect(source(row), (block, port))
    for port, sink in enumerate(sinks):
        plain.connect((block, port), sink)
    run(plain)
    for port, sink in enumerate(sinks):
        got = np.array(getattr(graph, f"out{port}").data()).view(float)
        assert got.size
        assert_close(got, np.array(sink.data()))
