"""What this process holds, of everything that a flowgraph could leak."""

import ctypes
import gc
import os
from pathlib import Path

from gpudsp import _core

MIB = 2**20


class _Heap(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _fields_ = (
        ("arena_and_blocks", ctypes.c_size_t * 4),
        ("mapped_bytes", ctypes.c_size_t),
        ("unused", ctypes.c_size_t * 2),
        ("allocated_bytes", ctypes.c_size_t),
        ("free", ctypes.c_size_t * 2),
    )


def counts():
    gc.collect()
    maps = Path("/proc/self/maps").read_text().splitlines()
    return {
        "threads": len(os.listdir("/proc/self/task")),
        "files": len(os.listdir("/proc/self/fd")),
        "mappings": len(maps),
        "ring mappings": sum(
            any(name in line for name in ("gpudsp-ring", "SYSV", "gnuradio-"))
            and " rw-s " in line
            for line in maps
        ),
        "fake objects": _core.fake_live_objects(),
    }


def card_mib():
    """In use on the first card, by every process."""
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    card, free, total = ctypes.c_int(), ctypes.c_size_t(), ctypes.c_size_t()

    def call(name, *arguments):
        if status := getattr(driver, name)(*arguments):
            raise RuntimeError(f"{name} failed with CUDA error {status}")

    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(card), 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), card)
    call("cuCtxPushCurrent_v2", context)
    call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    call("cuCtxPopCurrent_v2", ctypes.byref(context))
    return (total.value - free.value) / MIB


def memory(device):
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = _Heap
    heap = mallinfo2()
    figures = {"heap MiB": (heap.allocated_bytes + heap.mapped_bytes) / MIB}
    return figures | ({"device MiB": card_mib()} if device == "cuda" else {})


def growth(before, after):
    """From the least of each figure in two lists of readings, which a thread that is just
    ending, or a plan that is just being swapped, does not move."""
    return {
        name: min(figures[name] for figures in after)
        - min(figures[name] for figures in before)
        for name in before[0]
    }
