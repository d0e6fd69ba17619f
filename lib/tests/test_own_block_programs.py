"""Users' blocks in whole programs: the examples, Companion, and Python's exit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp.bench import flowgraph
from graphs import assert_close, data, run
from graphs.companion import Canvas
from manual import SOURCE, blocks

LIBRARIES = next(
    up for up in Path(gpudsp.__file__).parents if (up / "libgnuradio-gpudsp.so").exists()
)


def finished(*words, **environment):
    return subprocess.run(
        words, env=os.environ | environment, capture_output=True, text=True, timeout=150
    )


def output_of(*words, **environment):
    done = finished(*words, **environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def cupy_device(real_device):
    if real_device == "cuda":
        pytest.importorskip("cupy")
    return real_device


def test_the_python_example(cupy_device):
    example = SOURCE / "examples/own_block.py"
    printed = output_of(sys.executable, example, GPUDSP_DEVICE=cupy_device)
    assert ("cupy on cuda" if cupy_device == "cuda" else "numpy on cpu") in printed
    assert "a line at 125000 Hz" in printed


def test_the_cpp_example_builds_as_a_module_of_its_own(tmp_path, real_device):
    nvcc = shutil.which("nvcc") if real_device == "cuda" else "NOTFOUND"
    if not nvcc:
        pytest.skip("needs nvcc")
    package = f"-Dgnuradio-gpudsp_DIR={LIBRARIES}/cmake/gnuradio-gpudsp"
    folder = SOURCE / "examples/device_block"
    output_of(
        "cmake", "-S", folder, "-B", tmp_path, package, f"-DCMAKE_CUDA_COMPILER={nvcc}"
    )
    output_of("cmake", "--build", tmp_path)
    printed = output_of(tmp_path / "mean_power", GPUDSP_DEVICE=real_device)
    where = "GPU" if real_device == "cuda" else "CPU"
    assert f"1000000 means from 25 to 25, made on the {where}" in printed


def test_the_benchmark_s_circuit_is_right(tmp_path, cupy_device):
    shape = flowgraph.Shape("signal_source", "square", "cf32", 1_000_000)
    assert flowgraph.Run(shape, cupy_device, tmp_path).error < 2e-6
    stock = flowgraph.Run(shape, "cpu", tmp_path, "fft_vcc")
    assert stock.error < flowgraph.STOCK_TOLERANCE


def test_the_manual_s_embedded_python_block(tmp_path, monkeypatch):
    page = blocks(SOURCE / "docs/own-blocks.md")
    (code,) = [block.text for block in page if "class blk" in block.text]
    x = np.array([0, 0.25j, 3 + 4j, -8], np.complex64)
    x.tofile(tmp_path / "x")
    canvas = Canvas(
        tmp_path,
        {
            "file": ("blocks_file_source", {"file": tmp_path / "x", "repeat": False}),
            "own": ("epy_block", {"_source_code": code, "limit": "knob + 2"}),
            "out": ("blocks_vector_sink_x", {}),
        },
        [("file", 0, "own", 0), ("own", 0, "out", 0)],
    )
    assert [len(canvas["own"].sinks), canvas["own"].label] == [1, "Limiter"]
    monkeypatch.syspath_prepend(tmp_path)
    graph = canvas.build()
    graph.set_knob(-1)
    run(graph)
    assert_close(data(graph.out), np.array([0, 0.25j, 0.6 + 0.8j, -1]))


PROGRAM = """
import time
import numpy as np
from gnuradio import blocks, gpudsp, gr

class own(gpudsp.cupy_block):
    def work(self, inputs, outputs):
        outputs[0][:] = inputs[0]
        return {result}
    def stop(self):
        print("stopped", flush=True)

graph, sink = gr.top_block(), blocks.null_sink(8)
graph.connect(blocks.null_source(8), own("own", [np.complex64], [np.complex64]), sink)
graph.start()
"""


@pytest.mark.parametrize("ending", ["", "del graph", "raise SystemExit"])
def test_a_running_flowgraph_may_be_dropped(cupy_device, ending):
    program = PROGRAM.format(result="len(outputs[0])")
    program += f"while not sink.nitems_read(0): time.sleep(0.01)\n{ending}"
    assert "stopped" in output_of(
        sys.executable, "-c", program, GPUDSP_DEVICE=cupy_device
    )


def test_a_program_that_did_not_ask_for_the_error_fails():
    program = PROGRAM.format(result="1 // 0") + "graph.wait()"
    done = finished(sys.executable, "-c", program, GPUDSP_DEVICE="cpu")
    assert done.returncode == 1
    assert "gpudsp: own0 failed: Traceback" in done.stderr
