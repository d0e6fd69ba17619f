"""Choosing a device."""

import gc

import numpy as np
import pytest
from gpudsp import _core


def test_auto_takes_a_gpu_if_there_is_one(monkeypatch):
    monkeypatch.delenv("GPUDSP_DEVICE", raising=False)
    assert _core.Queue("auto").device.startswith("cpu" if _core.why_no_gpu() else "cuda:")


def test_the_environment_overrides_auto_only(monkeypatch):
    monkeypatch.setenv("GPUDSP_DEVICE", "fake")
    assert (_core.Queue("auto").device, _core.Queue("cpu").device) == ("fake", "cpu")
    monkeypatch.setenv("GPUDSP_DEVICE", "gpu")
    with pytest.raises(ValueError, match="GPUDSP_DEVICE is 'gpu'"):
        _core.Queue("auto")


@pytest.mark.parametrize(
    "name", ["", "CUDA", "cuda:", "cuda:-1", "cuda:0x", "cuda:99999999999"]
)
def test_a_bad_name(name):
    with pytest.raises(
        ValueError, match=f"device is '{name}'; use auto, cpu, cuda or cuda:N"
    ):
        _core.Queue(name)


def test_too_much_memory(device):
    with pytest.raises(RuntimeError, match=f"cannot allocate {2**60} bytes on {device}"):
        _core.Queue(device).alloc(2**60)


def test_the_stopwatch_needs_a_gpu():
    with pytest.raises(ValueError, match="the device is cpu; use a GPU"):
        _core.Queue("cpu").measure_peaks()


def test_the_fake_device_counts_what_is_alive():
    gc.collect()
    before = _core.fake_live_objects()
    queue = _core.Queue("fake")
    memory = queue.alloc(8)
    assert _core.fake_live_objects() == before + 2
    del queue, memory
    assert _core.fake_live_objects() == before


def test_the_benchmarks_noise_has_unit_power(device):
    queue, x = _core.Queue(device), np.empty(50_000, np.complex64)
    memory = queue.alloc(x.nbytes)
    queue.fill_with_noise(memory.address, x.size, 0)
    queue.download(x.ctypes.data, memory.address, x.nbytes)
    assert np.mean(abs(x) ** 2) == pytest.approx(1, 0.02)
