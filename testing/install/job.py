"""What every installation must do, run by its Python from an empty folder.

The argument is the prefix that it should be in.
"""

import importlib
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
from gnuradio import blocks, gpudsp, gr

RATE_HZ, CHANNELS, TONE_CHANNEL = 1e6, 16, 3
TONE_HZ = RATE_HZ * TONE_CHANNEL / CHANNELS
TONE = np.exp(2j * np.pi * TONE_HZ / RATE_HZ * np.arange(1 << 17)).astype(np.complex64)


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def check_origins(prefix: Path) -> None:
    mapped = {
        line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()
    }
    ours = [Path(name) for name in mapped if "gpudsp" in name and ".so" in name]
    assert len(ours) == 4, ours
    assert all(file.is_relative_to(prefix) for file in ours), ours

    distribution = Path(gr.__file__).parents[2]
    assert Path(np.__file__).is_relative_to(distribution), "GNU Radio's NumPy is hidden"
    for needed in ("erfa", "h5py", "matplotlib.figure", "tqdm", "zmq"):
        importlib.import_module(needed)


def check_channelizer() -> None:
    channelizer = gpudsp.channelizer(CHANNELS, vector_output=True)
    sink = blocks.vector_sink_c(CHANNELS)
    graph = gr.top_block()
    graph.connect(blocks.vector_source_c(TONE), channelizer, sink)
    graph.run()

    levels = abs(np.reshape(sink.data(), (-1, CHANNELS))[100:]).mean(axis=0)
    # The default taps have unit gain and reject 100 dB. This allows 90.
    np.testing.assert_allclose(levels, np.eye(CHANNELS)[TONE_CHANNEL], atol=3e-5)


def check_arrays() -> None:
    assert importlib.import_module("gpudsp.signal") is gpudsp.signal
    assert len(importlib.import_module("gpudsp.stream").Resampler(1, 2)(TONE)) > 0


def check_command() -> None:
    assert f"gr-gpudsp: {gpudsp.__version__}" in run("gpudsp", "info")
    TONE.tofile("tone_1000k.cf32")
    told = run("gpudsp", "psd", "tone_1000k.cf32", "-o", "a.h5", "--plot", "a.png")
    assert f"The peak is at {TONE_HZ / 1e3:g} kHz" in told
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def check_examples(examples: Path) -> None:
    run(sys.executable, examples / "channel_levels.py", "demo.png")
    assert Path("demo.png").read_bytes().startswith(b"\x89PNG")

    assert "120300000" in run(sys.executable, examples / "headless_scanner.py")

    run("grcc", examples / "wideband_monitor.grc")
    compiled = Path("wideband_monitor.py")
    assert "gpudsp.channelizer(" in compiled.read_text()
    runpy.run_path(str(compiled))  # its imports, but not its window


def main() -> None:
    prefix = Path(sys.argv[1])
    check_origins(prefix)
    check_channelizer()
    check_arrays()
    check_command()
    check_examples(prefix / "share/gnuradio/examples/gpudsp")


if __name__ == "__main__":
    main()
