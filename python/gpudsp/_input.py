"""A call's arrays as plain addresses on a device, and its result in their library."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _pieces, _recording, _results
from ._arrays import (
    DTYPES,
    WIDER,
    Array,
    dense,
    device_of,
    dtype_name,
    for_upload,
    is_double,
    is_on_gpu,
    library_of,
    module_of,
    move_axis,
    numpy_dtype,
    refuse_gradient,
    to_numpy,
    type_name,
    uncopied,
    working_type,
)
from ._deferred import Deferred, made
from ._queues import queue_of

# Queues an operation, given its queue and the addresses of its inputs and its output.
Operation = Callable[..., object]

_HALVES = {"float16": "f16", "bfloat16": "bf16", "complex32": "cf16"}


def _is_large(x: Array) -> bool:
    return _pieces.is_large(math.prod(x.shape) * numpy_dtype(x).itemsize)


def _addresses_of(tensor: Array) -> range:
    axes = zip(tensor.shape, tensor.stride(), strict=True)
    last, first = sum((n - 1) * stride for n, stride in axes), tensor.data_ptr()
    return range(first, first + (last + 1) * tensor.element_size())


def _zeros(shape: tuple[int, ...], like: Array) -> Array:
    if library_of(like) == "torch":
        return like.new_zeros(shape)
    return np.zeros_like(like, shape=shape, order="C")


def _padded(first: int, end: int, x: Array) -> Array:
    """x[..., first:end], where x goes on with zeros."""
    inside = x[..., first:end]
    if inside.shape[-1] == end - first:
        return inside
    zeros = _zeros((*x.shape[:-1], end - first), x)
    zeros[..., : inside.shape[-1]] = inside
    return zeros


class Input:
    """An array of samples, and the way to a result of the same library.

    One that is to be uploaded may be deferred.
    """

    read_as: str | None = None  # the dtype to give the operation, if not input_type's

    def __init__(self, x: Array, device: str, name: str = "x") -> None:
        origin = x.sources[0] if isinstance(x, Deferred) else x
        refuse_gradient(name, origin)
        self._library = library_of(origin)
        self._on_gpu = is_on_gpu(origin)
        self.queue = queue_of(origin, device)
        self._values: Array = self._held(name, x)
        self._others: list[Array] = []  # further inputs, of the same shape
        if not self.shape:
            raise ValueError(f"{name} is a scalar; use an array of samples")
        if self._library == "torch" and self._on_gpu:
            self._take_torch(self._values)
            return
        kind = numpy_dtype(self._values)
        self.dtype = type_name(x) if library_of(x) == "torch" else dtype_name(kind)
        self._half = _HALVES.get(dtype_name(kind))
        self.is_complex = kind.kind == "c"
        self.is_integer = kind.kind in "biu"
        self.is_double = is_double(kind)

    def _held(self, name: str, x: Array) -> Array:
        """In host memory, it is NumPy's unless that would be a large copy."""
        if self._on_gpu:
            return x
        if type(x) is not np.ndarray and self.is_uploaded:
            x = uncopied(name, x)
            if _is_large(x):
                return x
            x = made(x)
        return to_numpy(name, x)

    def _take_torch(self, x: Array) -> None:
        import torch

        self.dtype = type_name(x)
        self._half = _HALVES.get(self.dtype)
        self.is_complex = x.is_complex()
        self.is_integer = not self.is_complex and not x.is_floating_point()
        wide = (torch.float64, torch.complex128, torch.int32, torch.int64)
        self.is_double = x.dtype in wide
        self._values = x.detach().resolve_conj().resolve_neg()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._values.shape)

    @property
    def place(self) -> tuple[object, ...]:
        """Arrays of one place have the same library, device and CUDA stream."""
        return self._library, self._on_gpu, self.queue

    @property
    def is_uploaded(self) -> bool:
        """Whether it is in host memory, and the work is done elsewhere."""
        return not self._on_gpu and self.queue.device != "cpu"

    @property
    def is_large(self) -> bool:
        """Whether it will go to a GPU in pieces, if the operation allows."""
        return self.is_uploaded and _is_large(self._values)

    @property
    def input_type(self) -> str:
        """What the operation is given. Integers become floats, with no scaling."""
        return self._half or working_type(self.is_complex, self.is_double)

    def move_axis_last(self, axis: int) -> None:
        self._values = move_axis(self._values, axis, -1)
        self._others = [move_axis(other, axis, -1) for other in self._others]

    def change(self, make: Callable[[Array], Array]) -> None:
        """Goes on with make(x) in place of each array x, and keeps the result's type. In
        host memory, x may be NumPy's whatever it was given as."""
        with device_of(self._values):
            self._values, *self._others = (
                self._held("x", make(x)) for x in (self._values, *self._others)
            )
        if self._half:
            x = self._values
            kind = x.dtype if self._on_gpu else numpy_dtype(x)
            self._half = _HALVES.get(dtype_name(kind))

    def as_given(self, x: Array) -> Array:
        """An array that change() passed on, or a part, in the library of the user's."""
        if library_of(x) == self._library:
            return x
        if self._library == "numpy":  # the second of a pair is a tensor
            return to_numpy("y", x)
        is_usable = x.flags.writeable and min(x.strides) >= 0  # by PyTorch
        return self._from_numpy(x if is_usable else x.copy())

    def counted(self, count: int) -> Array:
        """0, 1, 2 ... as doubles. They are made on this array's device."""
        library, place = sys.modules[self._library], {}
        if self._library == "torch":
            place = {"device": self._values.device if self._on_gpu else "cpu"}
        with device_of(self._values):
            return library.arange(count, dtype=library.float64, **place)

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
        if library_of(self._values) == "torch":
            return self._values.detach().clone()
        if not self._on_gpu:
            return self._from_numpy(self._values.copy(), self.dtype)
        with self._values.device:
            return self._values.copy()

    def emptied(self, axis: int) -> Array:
        """A new array like this one, with a length of 0 along that axis."""
        shape = (*self.shape[:axis], 0, *self.shape[axis + 1 :])
        with device_of(self._values):
            zeros = _zeros(shape, self._values)
        is_ready = library_of(zeros) == self._library
        return zeros if is_ready else self._from_numpy(zeros, self.dtype)

    def scratch(self, n_bytes: int) -> tuple[object, int]:
        """Memory on the queue's device: its owner, and its address. An operation may drop
        the owner once its work is queued."""
        if self.queue.device == "cpu":
            host = _recording.scratch(np.empty(n_bytes, np.uint8))
            return host, host.ctypes.data
        if not self._on_gpu:
            memory = self.queue.alloc(n_bytes)
            return memory, memory.address
        module = sys.modules[self._library]
        if self._library == "torch":
            tensor = self._values.new_empty(n_bytes, dtype=module.uint8)
            return _recording.scratch(tensor), tensor.data_ptr()
        with self._values.device:
            array = module.empty(n_bytes, np.uint8)
        return _recording.scratch(array), array.data.ptr

    def shares_host_memory(self, out: Array) -> bool:
        """Whether it may."""
        if self._on_gpu:
            return False
        if isinstance(self._values, np.ndarray):
            return np.may_share_memory(self._values, to_numpy("out", out))
        ours, theirs = _addresses_of(self._values), _addresses_of(out)
        return ours.start < theirs.stop and theirs.start < ours.stop

    def room_in(self, out: Array, shape: tuple[int, ...], axis: int, dtype: str) -> Array:
        """The start of `out` along that axis, for a result of this shape."""
        is_array = isinstance(out, np.ndarray) or library_of(out) != "numpy"
        here = str(self._values.device) if self._on_gpu else "cpu"
        if not is_array or (library_of(out), str(getattr(out, "device", "cpu"))) != (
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
        cuts: _pieces.Cuts | None = None,
    ) -> Array:
        """The operation reads contiguous arrays of input_type, and writes one of
        working_type(is_complex, is_double). A large array in host memory is cut as
        `cuts` allows."""
        dtype = DTYPES[working_type(is_complex, is_double)]
        return self.apply_as(operation, shape, dtype, cuts=cuts)

    def apply_as(
        self,
        operation: Operation,
        shape: tuple[int, ...],
        dtype: str,
        out: Array | None = None,
        cuts: _pieces.Cuts | None = None,
    ) -> Array:
        """The same, for any dtype. `out` is dense, and of this library and device."""
        if dtype in WIDER and self._library != "torch":
            raise ValueError(f"{self._library} has no {dtype}; use a PyTorch tensor")
        is_new = out is None
        if not self._on_gpu:
            empty = _results.empty if self.is_uploaded else np.empty
            if dtype == "bfloat16":
                bits = self._apply_from_host(operation, empty(shape, "int16"), cuts)
                y = self._from_numpy(bits).view(sys.modules["torch"].bfloat16)
                return y if out is None else out.copy_(y)
            room = empty(shape, dtype) if out is None else to_numpy("out", out)
            if self.queue.device == "cpu":
                _recording.output(room, is_new)
            return self._from_numpy(self._apply_from_host(operation, room, cuts))
        inputs = [self._values, *self._others]
        if self._library == "cupy":
            import cupy

            with self._values.device:
                inputs = [dense(v, self._dtype_read) for v in inputs]
                out = _recording.output(
                    cupy.empty(shape, dtype) if is_new else out, is_new
                )
                operation(self.queue, *(a.data.ptr for a in (*inputs, out)))
                return out
        import torch

        inputs = [dense(v, self._dtype_read) for v in inputs]
        if out is None:
            out = self._values.new_empty(shape, dtype=getattr(torch, dtype))
        _recording.output(out, is_new)
        operation(self.queue, *(a.data_ptr() for a in (*inputs, out)))
        return out

    @property
    def _dtype_read(self) -> str:
        return self.read_as or (self.dtype if self._half else DTYPES[self.input_type])

    def _from_numpy(self, values: NDArray[Any], dtype: str | None = None) -> Array:
        if self._library == "numpy":
            return values
        import torch

        tensor = torch.from_numpy(values)
        return tensor.to(getattr(torch, dtype)) if dtype else tensor

    def _apply_from_host(
        self, operation: Operation, out: NDArray[Any], cuts: _pieces.Cuts | None
    ) -> NDArray[Any]:
        queue, dtype, inputs = self.queue, self._dtype_read, [self._values, *self._others]
        if self.is_uploaded:
            inputs = [*map(for_upload, inputs)]
            _pieces.Job(queue, operation, inputs, [dtype] * len(inputs), out).run(cuts)
            return out
        inputs = [dense(v, dtype) for v in inputs]
        operation(queue, *(a.ctypes.data for a in (*inputs, out)))
        return out


class Pair(Input):
    """Two arrays, broadcast together. The shorter is padded with zeros."""

    shorter: int | None = None  # its length, if they differ

    def __init__(self, x: Array, y: Array, axis: int, device: str) -> None:
        super().__init__(x, device)
        other = Input(y, device, "y")
        if other.queue is not self.queue or (
            self._on_gpu and other._library != self._library
        ):
            raise ValueError(
                "x and y are in different places; use one library and device"
            )
        self.is_complex |= other.is_complex
        self.is_double |= other.is_double
        self._half = self._half if self._half == other._half else None
        if self.shape == other.shape:
            self._others = [other._values]
            return
        both = [move_axis(values, axis, -1) for values in (self._values, other._values)]
        lengths = [values.shape[-1] for values in both]
        self.shorter = min(lengths) if lengths[0] != lengths[1] else None
        try:
            shape = (*np.broadcast_shapes(*(v.shape[:-1] for v in both)), max(lengths))
        except ValueError:
            raise ValueError(
                f"x and y cannot be broadcast together: they are {self.shape} and "
                f"{other.shape}; use lengths that are equal, or 1, on the other axes"
            ) from None
        with device_of(self._values):
            wide = [self._widened(values, shape) for values in both]
        self._values, *self._others = (move_axis(values, -1, axis) for values in wide)

    def _widened(self, values: Array, shape: tuple[int, ...]) -> Array:
        kind, length = numpy_dtype(values), values.shape[-1]
        is_large = _pieces.is_large(math.prod(shape) * kind.itemsize)
        is_short = length < shape[-1]
        if self.is_uploaded and (is_large or not is_short):  # an upload makes it dense
            rows = module_of(values).broadcast_to(values, (*shape[:-1], length))
            return (
                Deferred(_padded, (rows,), range(shape[-1]), kind) if is_short else rows
            )
        zeros = _zeros(shape, values)
        zeros[..., : values.shape[-1]] = values
        return zeros
