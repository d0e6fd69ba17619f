"""How NumPy, CuPy and PyTorch arrays lie in memory, by each library's quickest calls."""

import functools
import os
import sys
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

Array = Any
Shape = tuple[int, ...]


class Library(NamedTuple):
    # All that a function may learn from an array, but for its values and its address.
    # That includes where it would do its work. It is None for an unusual array.
    describe: Callable[[Array], Hashable]
    address_of: Callable[[Array], int]
    strides_of: Callable[[Array], Shape]  # in bytes
    # Given an array and a shape, a call that makes others of its dtype on its device.
    allocator: Callable[[Array, Shape], Callable[[], Array]]
    # Of a flat array, given a shape, and strides and an offset in bytes.
    view: Callable[[Array, Shape, Shape, int], Array]
    transposed: Callable[[Array, Shape], Array]


def _numpy() -> Library:
    def describe(x: Array) -> Hashable:
        flags, device = x.flags, os.environ.get("GPUDSP_DEVICE")
        return x.shape, x.strides, x.dtype, flags.aligned, flags.writeable, device

    return Library(
        describe,
        lambda x: x.ctypes.data,
        lambda x: x.strides,
        lambda like, shape: functools.partial(np.empty, shape, like.dtype),
        lambda x, shape, strides, offset: np.ndarray(shape, x.dtype, x, offset, strides),
        np.ndarray.transpose,
    )


def _cupy(cupy: Any) -> Library:
    current_device = cupy.cuda.runtime.getDevice
    current_stream = cupy.cuda.get_current_stream

    def describe(x: Array) -> Hashable:
        if (device := x.data.device_id) != current_device():  # where CuPy would allocate
            return None
        return x.shape, x.strides, x.dtype, device, current_stream()

    def view(x: Array, shape: Shape, strides: Shape, offset: int) -> Array:
        return cupy.ndarray(shape, x.dtype, x.data + offset, strides)

    return Library(
        describe,
        lambda x: x.data.ptr,
        lambda x: x.strides,
        lambda like, shape: functools.partial(cupy.ndarray, shape, like.dtype),
        view,
        lambda x, order: x.transpose(order),
    )


def _torch(torch: Any) -> Library:
    def public_stream(device: int) -> Any:
        return torch.cuda.current_stream(device).cuda_stream

    # The public call makes an object, which takes longer than a launch.
    current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", public_stream)

    def describe(x: Array) -> Hashable:
        if x.requires_grad and torch.is_grad_enabled():
            return None
        if x.layout is not torch.strided or x.is_conj() or x.is_neg():
            return None
        if x.is_cuda:
            device = x.get_device()
            return x.shape, x.stride(), x.dtype, device, current_stream(device)
        if x.is_cpu:
            return x.shape, x.stride(), x.dtype, os.environ.get("GPUDSP_DEVICE")
        return None

    def view(x: Array, shape: Shape, strides: Shape, offset: int) -> Array:
        size = x.element_size()
        return x.as_strided(shape, [step // size for step in strides], offset // size)

    return Library(
        describe,
        torch.Tensor.data_ptr,
        lambda x: tuple(step * x.element_size() for step in x.stride()),
        lambda like, shape: functools.partial(
            torch.empty, shape, dtype=like.dtype, device=like.device
        ),
        view,
        torch.Tensor.permute,
    )


def _library_of(kind: type) -> Library | None:
    """It is None for any other type, and for subclasses, which may behave otherwise."""
    if kind is np.ndarray:
        return _numpy()
    cupy, torch = sys.modules.get("cupy"), sys.modules.get("torch")
    if cupy and kind is cupy.ndarray:
        return _cupy(cupy)
    return _torch(torch) if torch and kind is torch.Tensor else None


library_of: Callable[[type], Library | None] = functools.lru_cache(_library_of)


def item_bytes(x: Array) -> int:
    return int(x.element_size() if hasattr(x, "element_size") else x.itemsize)
