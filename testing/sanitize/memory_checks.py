"""For a Python under AddressSanitizer: a pytest plugin that looks for the core's leaks,
and a program that plants one fault in a call to the core."""

import ctypes
import functools
import gc
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from gpudsp import _core

OURS = r" in (gd_|gpudsp_|fftwf_|gr::gpudsp::)|libgnuradio-gpudsp"
CACHE = type(functools.cache(len))


def leaks():
    """Of memory that we allocated. Python and NumPy lose a little of their own."""
    # Kept streams and buffers hold device memory by addresses that the check cannot see.
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("gpudsp.") else ():
            if isinstance(value, CACHE):
                value.cache_clear()
    gc.collect()
    if not ctypes.CDLL(None)["__lsan_do_recoverable_leak_check"]():
        return ""
    log = Path(os.environ["SANITIZER_REPORTS"], f"process.{os.getpid()}")
    reports = log.read_text().split("\n\n")
    log.unlink()
    return "\n\n".join(text for text in reports if re.search(OURS, text))


@pytest.fixture(scope="session", autouse=True)
def _no_leaks():
    yield
    if found := leaks():
        pytest.fail(found, pytrace=False)


def plant(fault):
    queue = _core.Queue("cpu")
    memory, made = queue.alloc(800), np.zeros(2, np.uint64)
    if fault == "overflow":
        queue.fill_with_noise(memory.address, 101, 0)
    elif fault == "undefined":  # a float at an odd address
        queue.fill_with_noise(memory.address + 1, 10, 0)
    else:
        for _ in range(10):  # a stale copy of one address may lie on the stack
            _core.call("queue_create", "cpu", made)
    return leaks() or None


if __name__ == "__main__":
    sys.exit(plant(sys.argv[1]))
