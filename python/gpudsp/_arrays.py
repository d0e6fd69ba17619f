"""NumPy, CuPy and PyTorch arrays as plain addresses on a device."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

Array = Any
# Queues an operation, given its queue and the addresses of its inputs and its output.
Operation = Callable[..., object]

_DLPACK_HOST_MEMORY = (1, 3)  # pageable and pinned
_PER_THREAD_STREAM = 2


@functools.lru_cache
def _library_of(kind: type) -> str:
    """By name, so that neither CuPy nor PyTorch has to be installed."""
    owners = {base.__module__.partition(".")[0] for base in kind.__mro__}
    return next((name for name in ("cupy", "torch") if name in owners), "numpy")


def _library(x: object) -> str:
    kind: type = type(x)
    return _library_of(kind)


def device_of(x: Array) -> Any:
    """A context. CuPy works on its current device, wherever its arguments are."""
    return x.device if _library(x) == "cupy" else contextlib.nullcontext()


def _from_host(name: str, x: Array) -> NDArray[Any]:
    """NumPy by itself would wrap an array that it does not know as one object."""
    if hasattr(x, "__array__"):
        return np.asarray(x)
    if hasattr(x, "__dlpack_device__"):
        if x.__dlpack_device__()[0] not in _DLPACK_HOST_MEMORY:
            raise ValueError(
                f"{name} is on a device, as {type(x).__name__}; use cupy.from_dlpack or "
                "torch.from_dlpack on it, which copy nothing"
            )
        if not hasattr(np, "from_dlpack"):
            raise ValueError(
                f"{name} offers only DLPack, which NumPy {np.__version__} cannot read; "
                "use NumPy 1.23 or newer, or convert it to a NumPy array"
            )
        return np.from_dlpack(x)
    if hasattr(x, "__cuda_array_interface__"):
        raise ValueError(
            f"{name} is on a device, as {type(x).__name__}; use cupy.asarray on it, "
            "which copies nothing"
        )
    return np.asarray(x)


def move_axis(x: Array, source: int, destination: int) -> Array:
    if {source, destination} <= {-1, x.ndim - 1}:
        return x
    return sys.modules[_library(x)].moveaxis(x, source, destination)


def to_numpy(name: str, x: Array) -> NDArray[Any]:
    library = _library(x)
    if library == "cupy":
        with x.device:
            x = x.get()
    elif library == "torch":
        x = x.numpy(force=True)
    values = _from_host(name, x)
    if values.dtype.kind not in "biufc":
        raise ValueError(f"{name} holds {values.dtype}; use real or complex numbers")
    return values


def to_single(values: NDArray[Any]) -> NDArray[Any]:
    """Contiguous float32 or complex64. No copy is made if it is so already."""
    kind = np.complex64 if values.dtype.kind == "c" else np.float32
    return np.asarray(values, kind, order="C")


@functools.lru_cache
def is_double(kind: "np.dtype[Any]") -> bool:
    """Whether NumPy would take its product with a float32 to double precision."""
    return bool(np.result_type(kind, np.complex64) != np.complex64)


def type_name(x: Array) -> str:
    """As NumPy would call it."""
    values = _from_host("x", x) if _library(x) == "numpy" else x
    return str(values.dtype).removeprefix("torch.")


def as_result_of(values: Array, *sources: Array) -> Array:
    """A copy of complex values, in the type that arithmetic on the sources would give."""
    kind = np.result_type(*(type_name(x).replace("bfloat16", "float32") for x in sources))
    values = values if kind.kind == "c" else values.real
    with device_of(values):
        values = values.round() if kind.kind in "biu" else values
        if _library(values) != "torch":
            # Through int64, so that a sum too large for its type wraps as NumPy's does.
            return (values.astype("int64") if kind.kind in "iu" else values).astype(kind)
    import torch

    return values.to(getattr(torch, kind.name), copy=True)


def refuse_gradient(name: str, x: Array) -> None:
    if _library(x) == "torch" and x.requires_grad:
        raise ValueError(
            f"{name} needs a gradient, and none passes through; use {name}.detach()"
        )


def is_dense(x: Array) -> bool:
    """Whether its memory holds just its values, in C's order."""
    if _library(x) == "torch":
        return bool(x.is_contiguous() and not x.is_conj() and not x.is_neg())
    return bool(x.flags.c_contiguous and getattr(x.flags, "aligned", True))


def _zeros(shape: tuple[int, ...], like: Array) -> Array:
    if _library(like) == "torch":
        return like.new_zeros(shape)
    return np.zeros_like(like, shape=shape, order="C")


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


class Input:
    """An array of samples, and the way to a result of the same library."""

    read_as: str | None = (
        None  # the dtype that the operation is given, if not a float one
    )

    def __init__(
        self, x: Array, device: str, in_double: bool = False, name: str = "x"
    ) -> None:
        self._in_double = in_double
        self._library = _library(x)
        self._on_gpu = self._library == "cupy" or (self._library == "torch" and x.is_cuda)
        self._values: Array = x if self._on_gpu else to_numpy(name, x)
        self._others: list[Array] = []  # further inputs, of the same shape
        if not self.shape:
            raise ValueError(f"{name} is a scalar; use an array of samples")
        if self._library == "torch" and self._on_gpu:
            self._take_torch(x, device)
            return
        self.is_complex = self._values.dtype.kind == "c"
        self.is_integer = self._values.dtype.kind in "biu"
        self.is_double = is_double(self._values.dtype)
        if self._on_gpu:
            import cupy

            with x.device:
                stream = cupy.cuda.get_current_stream()
            self.queue = _gpu_queue(device, x.device.id, stream.ptr, stream)
        else:
            self.queue = _own_queue(device, os.environ.get("GPUDSP_DEVICE"), os.getpid())

    def _take_torch(self, x: Array, device: str) -> None:
        import torch

        self.is_complex = x.is_complex()
        self.is_integer = not self.is_complex and not x.is_floating_point()
        wide = (torch.float64, torch.complex128, torch.int32, torch.int64)
        self.is_double = x.dtype in wide
        self._values = x.detach().resolve_conj().resolve_neg()
        stream = torch.cuda.current_stream(x.device).cuda_stream
        self.queue = _gpu_queue(device, x.device.index, stream, None)  # they are pooled

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._values.shape)

    @property
    def dtype(self) -> str:
        return type_name(self._values)

    @property
    def input_type(self) -> str:
        return "cf32" if self.is_complex else "f32"

    def move_axis_last(self, axis: int) -> None:
        self._values = move_axis(self._values, axis, -1)
        self._others = [move_axis(other, axis, -1) for other in self._others]

    def like(self, values: NDArray[Any]) -> Array:
        """The same values, in this array's library and on its device."""
        if not self._on_gpu:
            return self._from_numpy(values)
        if self._library == "torch":
            return self._from_numpy(values).to(self._values.device)
        import cupy

        with self._values.device:
            return cupy.asarray(values)

    def copy(self) -> Array:
        if not self._on_gpu:
            return self._from_numpy(self._values.copy())
        if self._library == "torch":
            return self._values.clone()
        with self._values.device:
            return self._values.copy()

    def emptied(self, axis: int) -> Array:
        """A new array like this one, with a length of 0 along that axis."""
        shape = (*self.shape[:axis], 0, *self.shape[axis + 1 :])
        with device_of(self._values):
            zeros = _zeros(shape, self._values)
        return zeros if self._on_gpu else self._from_numpy(zeros)

    def shares_host_memory(self, out: Array) -> bool:
        return not self._on_gpu and np.may_share_memory(
            self._values, to_numpy("out", out)
        )

    def room_in(
        self, out: Array, shape: tuple[int, ...], axis: int, is_complex: bool
    ) -> Array:
        """The start of `out` along that axis, for a result of this shape."""
        dtype = "complex64" if is_complex else "float32"
        is_array = isinstance(out, np.ndarray) or _library(out) != "numpy"
        here = str(self._values.device) if self._on_gpu else "cpu"
        if not is_array or (_library(out), str(getattr(out, "device", "cpu"))) != (
            self._library,
            here,
        ):
            raise ValueError(
                f"out is not a {self._library} array on {here}, as the piece is"
            )
        refuse_gradient("out", out)
        if type_name(out) != dtype:
            raise ValueError(f"out holds {type_name(out)}; use {dtype}")
        if self._library == "numpy" and not out.flags.writeable:
            raise ValueError("out is read-only; use an array that can be written")
        fits = out.ndim == len(shape)
        room = out[(slice(None),) * axis + (slice(shape[axis]),)] if fits else out
        if tuple(room.shape) != shape:
            raise ValueError(
                f"out has the shape {tuple(out.shape)}; this call needs {shape}, or more "
                f"along axis {axis}"
            )
        return room

    def apply(
        self,
        operation: Operation,
        shape: tuple[int, ...],
        *,
        is_complex: bool,
        is_double: bool,
        out: Array | None = None,
    ) -> Array:
        """The operation reads and writes contiguous arrays, single unless in_double.

        `out` is such an array, of this one's library and device.
        """
        single, double = (
            ("complex64", "complex128") if is_complex else ("float32", "float64")
        )
        result = double if is_double else single
        written = double if self._in_double else single
        if not self._on_gpu:
            room = np.empty(shape, written) if out is None else to_numpy("out", out)
            filled = self._apply_from_host(operation, room)
            return self._from_numpy(filled.astype(result, copy=False))
        inputs = [self._values, *self._others]
        if self._library == "cupy":
            import cupy

            with self._values.device:
                inputs = [cupy.ascontiguousarray(v, self._dtype_read) for v in inputs]
                out = cupy.empty(shape, written) if out is None else out
                operation(self.queue, *(a.data.ptr for a in (*inputs, out)))
                return out.astype(result, copy=False)
        import torch

        inputs = [v.to(getattr(torch, self._dtype_read)).contiguous() for v in inputs]
        if out is None:
            out = self._values.new_empty(shape, dtype=getattr(torch, written))
        operation(self.queue, *(a.data_ptr() for a in (*inputs, out)))
        return out.to(getattr(torch, result))

    @property
    def _dtype_read(self) -> str:
        if self.read_as:
            return self.read_as
        if self._in_double:
            return "complex128" if self.is_complex else "float64"
        return "complex64" if self.is_complex else "float32"

    def _from_numpy(self, values: NDArray[Any]) -> Array:
        if self._library == "numpy":
            return values
        import torch

        return torch.from_numpy(values)

    def _apply_from_host(self, operation: Operation, out: NDArray[Any]) -> NDArray[Any]:
        queue = self.queue
        inputs = [
            np.ascontiguousarray(v, self._dtype_read)
            for v in (self._values, *self._others)
        ]
        inputs = [v if v.flags.aligned else v.copy() for v in inputs]
        if queue.device == "cpu":
            operation(queue, *(a.ctypes.data for a in (*inputs, out)))
            return out
        memories = [queue.alloc(a.nbytes) for a in (*inputs, out)]
        for values, memory in zip(inputs, memories, strict=False):
            queue.upload(memory.address, values.ctypes.data, values.nbytes)
        operation(queue, *(memory.address for memory in memories))
        queue.download(out.ctypes.data, memories[-1].address, out.nbytes)
        return out


class Pair(Input):
    """Two arrays, broadcast together. The shorter is padded with zeros."""

    def __init__(
        self, x: Array, y: Array, axis: int, device: str, pads: bool = True
    ) -> None:
        super().__init__(x, device)
        other = Input(y, device)
        if other.queue is not self.queue or (
            self._on_gpu and other._library != self._library
        ):
            raise ValueError(
                "x and y are in different places; use one library and device"
            )
        self.is_complex |= other.is_complex
        self.is_double |= other.is_double
        if self.shape == other.shape:
            self._others = [other._values]
            return
        both = [move_axis(values, axis, -1) for values in (self._values, other._values)]
        lengths = [values.shape[-1] for values in both]
        if not pads and lengths[0] != lengths[1]:
            raise NotImplementedError(
                f"x has {lengths[0]} samples and y {lengths[1]}; use as many"
            )
        shape = (
            *np.broadcast_shapes(*(values.shape[:-1] for values in both)),
            max(lengths),
        )
        with device_of(self._values):
            wide = [_zeros(shape, values) for values in both]
            for zeros, values in zip(wide, both, strict=True):
                zeros[..., : values.shape[-1]] = values
        self._values, *self._others = (move_axis(values, -1, axis) for values in wide)
