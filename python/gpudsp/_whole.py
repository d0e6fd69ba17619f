"""Whole arrays of any shape and type, for the operations that are not streams."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _arrays, _core, _pieces, _recording, _results
from ._arrays import Array, as_numpy, library_of


def taken(name: str, x: Array) -> Array:
    """A CuPy or PyTorch array as it is, and anything else as NumPy's."""
    if library_of(x) != "numpy":
        return x
    values = as_numpy(name, x)
    if values.dtype.kind not in "biufcO":
        raise ValueError(f"{name} holds {values.dtype}; use real or complex numbers")
    return values


def together(in1: Array, in2: Array) -> tuple[Array, Array]:
    """In one library and on one device. An array in host memory goes to the other."""
    a, b = taken("in1", in1), taken("in2", in2)
    libraries = library_of(a), library_of(b)
    if libraries[0] == libraries[1] and (libraries[0] == "numpy" or a.device == b.device):
        return a, b
    if _arrays.is_on_gpu(a) and _arrays.is_on_gpu(b):
        raise ValueError(
            "in1 and in2 are in different places; use one library and device"
        )
    if _arrays.is_on_gpu(a) or (libraries[1] == "numpy"):
        return a, _beside(a, "in2", b)
    return _beside(b, "in1", a), b


def _beside(other: Array, name: str, x: Array) -> Array:
    if library_of(x) == library_of(other):
        return x.to(other.device)
    values = _arrays.to_numpy(name, x)
    if values.dtype.char in "gG":
        raise ValueError(f"{name} holds long doubles, which only NumPy has; use float64")
    values = np.array(values, values.dtype.name, order="C")
    if library_of(other) == "torch":
        return sys.modules["torch"].from_numpy(values).to(other.device)
    with other.device:
        return sys.modules["cupy"].asarray(values)


@functools.lru_cache
def _name_of(dtype: Any) -> str:
    return str(getattr(dtype, "name", dtype)).removeprefix("torch.")


def dtype_of(x: Array) -> str:
    """By a name that each library knows."""
    return _name_of(x.dtype)


def cast(x: Array, dtype: str) -> Array:
    if dtype_of(x) == dtype:
        return x
    if library_of(x) == "torch":
        kind = getattr(sys.modules["torch"], dtype)
        return _recording.converted(lambda v: v.to(kind), x)
    with _arrays.device_of(x):
        return _recording.converted(lambda v: v.astype(dtype, order="C"), x)


def transposed(x: Array, order: tuple[int, ...]) -> Array:
    return x.permute(order) if library_of(x) == "torch" else x.transpose(order)


def flipped(x: Array, axes: tuple[int, ...]) -> Array:
    return sys.modules[library_of(x)].flip(x, axes)


def empty(like: Array, shape: tuple[int, ...], dtype: str) -> Array:
    """In the library of `like`, and on its device."""
    module = sys.modules[library_of(like)]
    if library_of(like) == "torch":
        return like.new_empty(shape, dtype=getattr(module, dtype))
    with _arrays.device_of(like):
        return module.empty(shape, dtype)


def run(
    queue: _core.Queue,
    call: Callable[..., object],
    inputs: list[Array],
    shape: tuple[int, ...],
    dtype: str,
    scratch_bytes: int,
) -> Array:
    """Gives call() the addresses of the inputs, of a new result and of a scratch.

    On a GPU the arrays' library allocates, so its pool gets the scratch back at once.
    """
    first, library = inputs[0], library_of(inputs[0])

    def room(like: Array) -> tuple[Array, Array]:
        out = _recording.output(empty(like, shape, dtype))
        return out, _recording.scratch(empty(like, (max(scratch_bytes, 1),), "uint8"))

    if library == "cupy":
        with first.device:
            arrays = [*map(_plain, inputs), *room(first)]
            call(*(x.data.ptr for x in arrays))
        return arrays[-2]
    if library == "torch" and first.is_cuda:
        arrays = [*map(_plain, inputs), *room(first)]
        call(*(x.data_ptr() for x in arrays))
        return arrays[-2]
    if library == "torch":
        on_host = [x.numpy(force=True) for x in inputs]
        out = run(queue, call, on_host, shape, dtype, scratch_bytes)
        return sys.modules["torch"].from_numpy(out)
    if queue.device == "cpu":
        arrays = [*map(_plain, inputs), *room(first)]
        call(*(x.ctypes.data for x in arrays))
        return arrays[-2]
    out, scratch = _results.empty(shape, dtype), _pieces.Scratch(queue)

    def operation(_queue: _core.Queue, *addresses: int) -> None:
        call(*addresses, scratch.address(scratch_bytes))

    _pieces.Job(queue, operation, inputs, [*map(dtype_of, inputs)], out).run()
    return out


def from_numpy(values: Array, like: Array) -> Array:
    """In the library of an array in host memory."""
    is_tensor = library_of(like) == "torch"
    return sys.modules["torch"].from_numpy(values) if is_tensor else values


def _plain(x: Array) -> Array:
    return _arrays.dense(x, dtype_of(x))
