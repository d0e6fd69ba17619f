"""NumPy, CuPy and PyTorch arrays as plain addresses on a device."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core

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


def is_double(values: Array) -> bool:
    """Whether NumPy would take its product with a float32 to double precision."""
    return bool(np.result_type(values.dtype, np.complex64) != np.complex64)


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
    """An array of samples, and the way to a result of the same library."""

    def __init__(self, x: Array, device: str) -> None:
        self._library = _library(x)
        self._on_gpu = self._library == "cupy" or (self._library == "torch" and x.is_cuda)
        self._values: Array = x if self._on_gpu else to_numpy("x", x)
        if not self.shape:
            raise ValueError("x is a scalar; use an array of samples")
        if self._library == "torch" and self._on_gpu:
            self._take_torch(x, device)
            return
        self.is_complex = self._values.dtype.kind == "c"
        self.is_integer = self._values.dtype.kind in "biu"
        self.is_double = is_double(self._values)
        if self._on_gpu:
            import cupy

            with x.device:
                stream = cupy.cuda.get_current_stream().ptr
            self._queue = _gpu_queue(device, x.device.id, stream)
        else:
            self._queue = _own_queue(device, os.environ.get("GPUDSP_DEVICE"))

    def _take_torch(self, x: Array, device: str) -> None:
        import torch

        self.is_complex = x.is_complex()
        self.is_integer = not self.is_complex and not x.is_floating_point()
        wide = (torch.float64, torch.complex128, torch.int32, torch.int64)
        self.is_double = x.dtype in wide
        self._values = x.detach().resolve_conj().resolve_neg()
        stream = torch.cuda.current_stream(x.device).cuda_stream
        self._queue = _gpu_queue(device, x.device.index, stream)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._values.shape)

    @property
    def input_type(self) -> str:
        return "cf32" if self.is_complex else "f32"

    def swap_axes(self, first: int, second: int) -> None:
        self._values = self._values.swapaxes(first, second)

    def copy(self) -> Array:
        if not self._on_gpu:
            return self._from_numpy(self._values.copy())
        return self._values.clone() if self._library == "torch" else self._values.copy()

    def apply(
        self,
        operation: Operation,
        shape: tuple[int, ...],
        *,
        is_complex: bool,
        is_double: bool,
    ) -> Array:
        """The operation reads and writes contiguous arrays in single precision."""
        single, double = (
            ("complex64", "complex128") if is_complex else ("float32", "float64")
        )
        result = double if is_double else single
        if not self._on_gpu:
            out = self._apply_from_host(operation, np.empty(shape, single))
            return self._from_numpy(out.astype(result, copy=False))
        if self._library == "cupy":
            import cupy

            with self._values.device:
                values = to_single(self._values, cupy)
                out = self._fill(operation, values, cupy.empty(shape, single))
                return out.astype(result, copy=False)
        import torch

        kind = torch.complex64 if self.is_complex else torch.float32
        values = self._values.to(kind).contiguous()
        tensor = values.new_empty(shape, dtype=getattr(torch, single))
        return self._fill(operation, values, tensor).to(getattr(torch, result))

    def _from_numpy(self, values: NDArray[Any]) -> Array:
        if self._library == "numpy":
            return values
        import torch

        return torch.from_numpy(values)

    def _fill(self, operation: Operation, values: Array, out: Array) -> Array:
        addresses = (a.__cuda_array_interface__["data"][0] for a in (values, out))
        operation(self._queue, *addresses)
        return out

    def _apply_from_host(self, operation: Operation, out: NDArray[Any]) -> NDArray[Any]:
        queue, values = self._queue, to_single(self._values)
        if queue.device == "cpu":
            operation(queue, values.ctypes.data, out.ctypes.data)
            return out
        source, result = queue.alloc(values.nbytes), queue.alloc(out.nbytes)
        queue.upload(source.address, values.ctypes.data, values.nbytes)
        operation(queue, source.address, result.address)
        queue.download(out.ctypes.data, result.address, out.nbytes)
        return out
