"""Ports follow Input Type and Output Type, and a flowgraph in double keeps its digits."""

import itertools

import numpy as np
import pytest
from graphs import assert_close, run
from graphs.companion import Canvas, load
from graphs.grc_fields import alone, fields_of
from operations.samples import random_samples
from operations.spec import TOLERANCE_IN_DOUBLE, every
from scipy import signal

PORTS = {"cf64": "fc64", "f64": "f64", "cf16": "int", "bf16": "short", "ci16": "sc16"}


def stream_port(ports):
    return next(port for port in ports if port.domain == "stream")


@pytest.mark.parametrize("make", every("BLOCKS"), ids=str)
def test_ports_have_the_sizes_of_the_blocks(tmp_path, make):
    offered = {
        name: fields_of(make.name)[name]["options"]
        for name in ("input_type", "output_type")
    }
    for name, kinds in offered.items():
        for kind in PORTS.keys() & set(kinds):
            canvas = alone(tmp_path, make.name, make.arguments | {name: kind})
            if any("Output Type" in line for line in canvas.complaints()):
                with pytest.raises(ValueError, match="but the results are"):
                    make(device="cpu", **{name: kind})
                continue
            block = make(device="cpu", **{name: kind})
            ports = {
                "input_type": stream_port(canvas["block"].sinks),
                "output_type": stream_port(canvas["block"].sources),
            }
            assert ports[name].dtype == PORTS[kind]
            assert [port.item_size for port in ports.values()] == [
                side.sizeof_stream_item(0)
                for side in (block.input_signature(), block.output_signature())
            ]


def test_doubles_go_from_file_to_file(tmp_path):
    raw, x = random_samples(np.random.default_rng(0), "cf64", (999,))
    raw.tofile(tmp_path / "in")
    taps, items = [1 / 3, 1 / 7], {"type": "byte", "vlen": 16}
    chain = {
        "source": (
            "blocks_file_source",
            {**items, "file": str(tmp_path / "in"), "repeat": False},
        ),
        "first": ("gpudsp_raw_bytes", {}),
        "filter_": (
            "gpudsp_resampler",
            {"taps": taps, "align": "causal", "input_type": "cf64"},
        ),
        "last": ("gpudsp_raw_bytes", {"direction": "to_bytes"}),
        "sink": ("blocks_file_sink", {**items, "file": str(tmp_path / "out")}),
    }
    canvas = Canvas(tmp_path, chain, [(a, 0, b, 0) for a, b in itertools.pairwise(chain)])
    assert canvas.complaints() == []
    graph = load(canvas.generate())
    run(graph)
    graph.sink.close()
    got = np.fromfile(tmp_path / "out", complex)
    assert_close(got, signal.lfilter(taps, 1, x), TOLERANCE_IN_DOUBLE)
