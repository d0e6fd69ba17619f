"""NumPy, CuPy and PyTorch arrays as plain addresses on a device."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

Array = Any
# Queues an operation, given its queue and the addresses of its input and output.
Operation = Callable[[_core.Queue, int, int], object]


def _library(x: Array) -> str:
    """By name, so that neither CuPy nor PyTorch has to be installed."""
    owners = {kind.__module__.partition(".")[0] for kind in type(x).__mro__}
    return next((name for name in ("cupy", "torch") if name in owners), "numpy")


def to_numpy(name: str, x: Array) -> NDArray[Any]:
    library = _library(x)
    if library == "cupy":
        x = x.get()
    elif library == "torch":
        x = x.numpy(force=True)
    values: NDArray[Any] = np.asarray(x)
    if values.dtype.kind not in "biufc":
        raise ValueError(f"{name} holds {values.dtype}; use real or complex numbers")
    return values


def to_single(values: Array, library: Any = np) -> Array:
    """Contiguous float32 or complex64. No copy is made if it is so already."""
    kind = np.complex64 if values.dtype.kind == "c" else np.float32
    return library.asarray(values, kind, order="C")


@functools.cache
def _own_queue(device: str, _preferred: str | None) -> _core.Queue:
    return _core.Queue(device)


@functools.lru_cache(maxsize=64)
def _borrowed_queue(number: int, stream: int) -> _core.Queue:
    return _core.Queue.wrap(number, stream)


def _gpu_queue(device: str, number: int, stream: int) -> _core.Queue:
    if device not in ("auto", "cuda", f"cuda:{number}"):
        raise ValueError(
            f"device is {device!r}, but x is on cuda:{number}; use 'auto', or move x"
        )
    return _borrowed_queue(number, stream)


class Input:
    """An array in single precision, and the way to a result of the same library."""

    def __init__(self, x: Array, device: str) -> None:
        self._library = _library(x)
        self._on_gpu = self._library == "cupy" or (self._library == "torch" and x.is_cuda)
        if self._library == "cupy":
            self._take_cupy(x, device)
        elif self._on_gpu:
            self._take_torch(x, device)
        else:
            values = to_numpy("x", x)
            self._values = to_single(values)
            self.is_complex = values.dtype.kind == "c"
            self._is_double = np.result_type(values.dtype, np.complex64) != np.complex64
            self._queue = _own_queue(device, os.environ.get("GPUDSP_DEVICE"))
        self.shape: tuple[int, ...] = tuple(self._values.shape)

    def _take_cupy(self, x: Array, device: str) -> None:
        import cupy

        with x.device:
            self._values = to_single(x, cupy)
            self._queue = _gpu_queue(
                device, x.device.id, cupy.cuda.get_current_stream().ptr
            )
        self.is_complex = x.dtype.kind == "c"
        self._is_double = np.result_type(x.dtype, np.complex64) != np.complex64

    def _take_torch(self, x: Array, device: str) -> None:
        import torch

        self.is_complex = x.is_complex()
        kind = torch.complex64 if self.is_complex else torch.float32
        self._values = x.detach().resolve_conj().resolve_neg().to(kind).contiguous()
        self._queue = _gpu_queue(
            device, x.device.index, torch.cuda.current_stream(x.device).cuda_stream
        )
        self._is_double = x.dtype in (
            torch.float64,
            torch.complex128,
            torch.int32,
            torch.int64,
        )

    def apply(self, operation: Operation, shape: tuple[int, ...]) -> Array:
        """The complex result, in double precision if NumPy would promote x to that."""
        if not self._on_gpu:
            result = self._apply_from_host(operation, shape)
            result = result.astype(np.complex128) if self._is_double else result
            if self._library == "numpy":
                return result
            import torch

            return torch.from_numpy(result)
        if self._library == "cupy":
            import cupy

            with self._values.device:
                out = self._fill(operation, cupy.empty(shape, np.complex64))
                return out.astype(np.complex128) if self._is_double else out
        import torch

        out = self._fill(operation, self._values.new_empty(shape, dtype=torch.complex64))
        return out.to(torch.complex128) if self._is_double else out

    def _fill(self, operation: Operation, out: Array) -> Array:
        addresses = (a.__cuda_array_interface__["data"][0] for a in (self._values, out))
        operation(self._queue, *addresses)
        return out

    def _apply_from_host(
        self, operation: Operation, shape: tuple[int, ...]
    ) -> NDArray[Any]:
        queue, values, out = self._queue, self._values, np.empty(shape, np.complex64)
        if queue.device == "cpu":
            operation(queue, values.ctypes.data, out.ctypes.data)
            return out
        source, result = queue.alloc(values.nbytes), queue.alloc(out.nbytes)
        queue.upload(source.address, values.ctypes.data, values.nbytes)
        operation(queue, source.address, result.address)
        queue.download(out.ctypes.data, result.address, out.nbytes)
        return out
