"""A GPU that is hidden or too small, and a kernel cache that is shared or damaged."""

import os
import subprocess
import sys

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp.bench import reference
from gpudsp import _core
from operations.samples import noise, random_taps
from operations.spec import TOLERANCE

# The processes start together once each has said that it is ready.
START = """
import sys
import numpy as np
from gpudsp import _core
from gnuradio.gpudsp import signal
from gnuradio.gpudsp.bench import reference
x, taps = np.cos(np.arange(999.0) ** 2), np.hanning(40)
def error_on(device):
    got = signal.channelize_poly(x, taps, 8, device=device)
    return reference.relative_error(got, reference.channelize(x, taps, 8, 8))
def ready():
    print(flush=True)
    sys.stdin.read()
"""
ON_THE_GPU = "queue = _core.Queue('cuda'); ready(); print(error_on('cuda'))"


def run_together(count, code, **variables):
    """The lines that each process printed after it was ready."""
    children = [
        subprocess.Popen(
            [sys.executable, "-c", START + code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | variables,
        )
        for _ in range(count)
    ]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.close()
    printed = [child.stdout.read().splitlines() for child in children]
    assert [child.wait() for child in children] == [0] * count
    return printed


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUDSP_CACHE_DIR", str(tmp_path / "not" / "there" / "yet"))
    return tmp_path / "not" / "there" / "yet"


@pytest.mark.nvrtc
def test_processes_compile_into_one_cold_cache(cache):
    run_together(3, "ready(); _core.compile('ops/splitter/splitter.cu', 90)")
    (path,) = cache.iterdir()
    written = path.stat().st_ino
    _core.compile("ops/splitter/splitter.cu", 90)
    assert path.stat().st_ino == written, "the file was not sound, and was replaced"


@pytest.mark.gpu
def test_processes_run_from_one_cache_that_is_cold_and_then_damaged(cache):
    for (error,) in run_together(2, ON_THE_GPU):
        assert float(error) < TOLERANCE
    (path,) = cache.iterdir()
    image = bytearray(path.read_bytes())
    image[len(image) // 2 : len(image) // 2 + 64] = b"damaged!" * 8
    path.write_bytes(image)
    for (error,) in run_together(2, ON_THE_GPU):
        assert float(error) < TOLERANCE
    assert list(cache.iterdir()) == [path]
    assert b"damaged!" not in path.read_bytes()


WITH_NO_GPU = """
ready()
print(_core.Queue('auto').device)
print(error_on('auto'))
try:
    error_on('cuda')
except RuntimeError as error:
    print(error)
"""


def test_with_no_gpu_visible_auto_takes_the_cpu_and_cuda_says_why():
    hidden = {"CUDA_VISIBLE_DEVICES": "", "GPUDSP_DEVICE": ""}
    ((device, error, refusal),) = run_together(1, WITH_NO_GPU, **hidden)
    assert device == "cpu"
    assert float(error) < TOLERANCE
    assert refusal.startswith("no usable GPU: ")
    assert _core.why_no_gpu() or "CUDA_ERROR_NO_DEVICE" in refusal


@pytest.mark.gpu
def test_a_request_larger_than_the_card_spoils_nothing():
    """exhaust_gpu.py fills the card, which tests beside this one would feel."""
    queue = _core.Queue("cuda")
    with pytest.raises(RuntimeError, match="bytes on cuda.*CUDA_ERROR_OUT_OF_MEMORY"):
        queue.alloc(2**40)
    x, taps = noise(999), random_taps(40)
    got = gpudsp.signal.channelize_poly(x, taps, 8, device="cuda")
    wanted = reference.channelize(x.astype(np.complex128), taps, 8, 8)
    assert reference.relative_error(got, wanted) < TOLERANCE
