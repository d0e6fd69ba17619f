"""`gpudsp bench channelize --block`: what the block costs beside its kernel."""

import multiprocessing
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from gnuradio import blocks, gr

from gpudsp import _core

from ..gpudsp_python import channelizer
from . import table

SAMP_RATE = 200e6
SECONDS = 2.0
WARM_UP_SAMPLES = 2**24  # enough to have touched every page of every ring
STREAMING = ("start_s", "MS_per_s", "host_growth_MiB", "gpu_growth_MiB")


class Shape(NamedTuple):
    channels: int
    oversample_rate: int = 1


WITH_PORTS = [Shape(64), Shape(256), Shape(1024)]  # these also run, with a sink on each
SHAPES = [Shape(8), *WITH_PORTS, Shape(256, 2), Shape(4093), Shape(4096), Shape(4096, 2)]


def _creation_s(device: str, numchans: int, oversample_rate: int, cache: str) -> float:
    os.environ["GPUDSP_CACHE_DIR"] = cache
    os.environ["CUDA_CACHE_DISABLE"] = "1"  # NVRTC has a cache of its own
    _core.Queue(device)  # starts CUDA
    started = time.perf_counter()
    channelizer(numchans, None, oversample_rate, device=device)
    return time.perf_counter() - started


def _creation(device: str, numchans: int, oversample_rate: int) -> table.Row:
    """Each in a new process, which has no kernel in memory."""
    row: table.Row = {"channels": numchans, "oversample_rate": oversample_rate}
    with tempfile.TemporaryDirectory() as cache:
        for column in ("cold_s", "warm_s"):
            with multiprocessing.get_context("spawn").Pool(1) as process:
                row[column] = round(
                    process.apply(
                        _creation_s, (device, numchans, oversample_rate, cache)
                    ),
                    3,
                )
    return row


def _memory_mib(device: str) -> tuple[int, int]:
    """In use on the host by this process, and on all GPUs by any."""
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    on_gpus = b"" if device == "cpu" else subprocess.check_output(query)
    return pages * resource.getpagesize() >> 20, sum(map(int, on_gpus.split()))


def _streaming(device: str, ports: int) -> table.Row:
    graph, block = gr.top_block(), channelizer(ports, samp_rate=SAMP_RATE, device=device)
    graph.connect(blocks.null_source(gr.sizeof_gr_complex), block)
    for port in range(ports):
        graph.connect((block, port), blocks.null_sink(gr.sizeof_gr_complex))
    asked = time.perf_counter()
    graph.start()
    start_s = time.perf_counter() - asked
    try:
        while block.nitems_read(0) < WARM_UP_SAMPLES:
            if time.perf_counter() - asked > 60:
                raise RuntimeError(f"the flowgraph with {ports} ports has stalled")
            time.sleep(0.05)
        early = _memory_mib(device)
        first, started = block.nitems_read(0), time.perf_counter()
        time.sleep(SECONDS)
        rate = (block.nitems_read(0) - first) / (time.perf_counter() - started)
        late = _memory_mib(device)
    finally:
        graph.stop()
        graph.wait()
    return {
        "start_s": round(start_s, 2),
        "MS_per_s": round(rate / 1e6),
        "host_growth_MiB": late[0] - early[0],
        "gpu_growth_MiB": late[1] - early[1],
    }


def _measure(device: str, shape: Shape) -> table.Row:
    streaming = _streaming(device, shape.channels) if shape in WITH_PORTS else {}
    return _creation(device, *shape) | {
        name: streaming.get(name, "") for name in STREAMING
    }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, with_cupy: bool
) -> None:
    rows = (_measure(queue.device, shape) for shape in table.select(SHAPES, filters))
    table.show(queue.card, rows, csv_path)
