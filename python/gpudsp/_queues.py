"""The queue on which an array's work goes."""

import functools
import os
import sys
import threading

from . import _core
from ._arrays import Array, is_on_gpu, library_of

_PER_THREAD_STREAM = 2


@functools.cache
def _own_queue(device: str, _preferred: str | None, _process: int) -> _core.Queue:
    return _core.Queue(device)


@functools.lru_cache(maxsize=64)
def _borrowed_queue(number: int, stream: int, _owner: object) -> _core.Queue:
    """Plans are kept by queue, and two streams must not share their scratch. So this
    holds the stream's owner, after whose end another stream could get its handle."""
    return _core.Queue(f"cuda:{number}", stream)


def _gpu_queue(device: str, number: int, stream: int, owner: object) -> _core.Queue:
    if device not in ("auto", "cuda", f"cuda:{number}"):
        raise ValueError(
            f"device is {device!r}, but x is on cuda:{number}; use 'auto', or move x"
        )
    owner = threading.current_thread() if stream == _PER_THREAD_STREAM else owner
    return _borrowed_queue(number, stream, owner)


def queue_of(x: Array, device: str) -> _core.Queue:
    """For an array on a GPU, its library's current stream there."""
    if not is_on_gpu(x):
        return _own_queue(device, os.environ.get("GPUDSP_DEVICE"), os.getpid())
    if library_of(x) == "torch":
        stream = sys.modules["torch"].cuda.current_stream(x.device).cuda_stream
        return _gpu_queue(device, x.device.index, stream, None)  # they are pooled
    with x.device:
        stream = sys.modules["cupy"].cuda.get_current_stream()
    return _gpu_queue(device, x.device.id, stream.ptr, stream)
