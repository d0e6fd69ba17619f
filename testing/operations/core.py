"""What the tests of every core operation share."""

import shutil
import subprocess

import numpy as np
import pytest
from gpudsp import _core

CARDS = {
    "RTX 2060": _core.Limits(75, 30, 64 << 10, 3 << 20),
    "RTX 3080": _core.Limits(86, 68, 99 << 10, 5 << 20),
    "H100": _core.Limits(90, 132, 227 << 10, 50 << 20),
    "RTX 5090": _core.Limits(120, 170, 99 << 10, 96 << 20),
}

# float32 rounds to 6e-8, and errors grow with the root of the few dozen steps of a sum.
TOLERANCE = 2e-6

GUARD_BYTES = 4096
POISON = 0xFF  # NaN as floats


class Guarded:
    """A copy of an array on the device, between two zones of poison."""

    def __init__(self, queue, array):
        self.queue, self.shape, self.dtype = queue, array.shape, array.dtype
        guard = np.full(GUARD_BYTES, POISON, np.uint8)
        self.host = np.concatenate([guard, array.ravel().view(np.uint8), guard])
        self.memory = queue.alloc(self.host.size)
        self.address = self.memory.address + GUARD_BYTES
        queue.upload(self.memory.address, self.host.ctypes.data, self.host.size)

    def read(self):
        self.queue.download(self.host.ctypes.data, self.memory.address, self.host.size)
        assert (self.host[:GUARD_BYTES] == POISON).all(), "written before the start"
        assert (self.host[-GUARD_BYTES:] == POISON).all(), "written past the end"
        return self.host[GUARD_BYTES:-GUARD_BYTES].view(self.dtype).reshape(self.shape)


def need_to_build_the_core():
    has_tools = shutil.which("cmake") and shutil.which("pkg-config")
    if not has_tools or subprocess.call(["pkg-config", "fftw3f", "volk"]) != 0:
        pytest.skip("needs CMake, pkg-config, and FFTW's and VOLK's development files")


def methods_that_fit(request_of, methods, limits):
    """request_of(method) forces a method, and its plan is refused if that cannot run."""
    for method in methods:
        try:
            request_of(method).plan(limits)
        except ValueError:
            continue
        yield method


def ragged_pieces(array, axis, seed):
    """Pieces of 0 and 1 samples, short ones, and ones of any length."""
    cuts = np.random.default_rng(seed).integers(array.shape[axis], size=4)
    near = [0, 1, cuts[0], cuts[1] + 1, cuts[2] + 11]
    return np.split(array, np.sort([*cuts, *near]), axis)
