"""One way to ask about, and to convert, the arrays of NumPy, CuPy and PyTorch."""

import contextlib
import dataclasses
import functools
import sys
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from . import _conveyor, _pieces, _recording
from ._deferred import Deferred, part

Array = Any

_DLPACK_HOST_MEMORY = (1, 3)  # pageable and pinned
# The dtype of each sample type's array. Where that is real, a complex sample is a pair.
DTYPES = {
    **{"cf32": "complex64", "f32": "float32", "cf64": "complex128", "f64": "float64"},
    **{"cf16": "float16", "f16": "float16", "cbf16": "bfloat16", "bf16": "bfloat16"},
    **{"ci16": "int16", "i16": "int16", "ci8": "int8", "i8": "int8", "cu8": "uint8"},
}
WIDER = {"bfloat16": "float32", "complex32": "complex64"}  # NumPy has only the second


def working_type(is_complex: bool, is_double: bool) -> str:
    """The core's name for floats or doubles."""
    return "c" * is_complex + ("f64" if is_double else "f32")


@functools.lru_cache
def _owner_of(kind: type) -> str:
    """By name, so that neither CuPy nor PyTorch has to be installed."""
    owners = {base.__module__.partition(".")[0] for base in kind.__mro__}
    return next((name for name in ("cupy", "torch") if name in owners), "numpy")


def library_of(x: object) -> str:
    kind: type = type(x)
    return _owner_of(kind)


def module_of(x: object) -> Any:
    """NumPy, CuPy or PyTorch."""
    return sys.modules[library_of(x)]


def device_of(x: Array) -> Any:
    """A context. CuPy works on its current device, wherever its arguments are."""
    return x.device if library_of(x) == "cupy" else contextlib.nullcontext()


def as_numpy(name: str, x: Array) -> NDArray[Any]:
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
    """Of a deferred array, only the axis that its rows run along may be moved."""
    if {source, destination} <= {-1, x.ndim - 1}:
        return x
    if isinstance(x, Deferred):
        sources = tuple(move_axis(each, source, destination) for each in x.sources)
        return dataclasses.replace(x, sources=sources, axis=destination)
    return sys.modules[library_of(x)].moveaxis(x, source, destination)


def to_numpy(name: str, x: Array) -> NDArray[Any]:
    library = library_of(x)
    if library == "cupy":
        with x.device:
            x = x.get()
    elif library == "torch":
        refuse_gradient(name, x)
        wider = WIDER.get(type_name(x))
        x = (x.to(getattr(sys.modules["torch"], wider)) if wider else x).numpy(force=True)
    values = as_numpy(name, x)
    if values.dtype.kind not in "biufc":
        raise ValueError(f"{name} holds {values.dtype}; use real or complex numbers")
    return values


def uncopied(name: str, x: Array) -> Array:
    """An array in host memory as NumPy's, or as it is if that would take a copy."""
    if isinstance(x, Deferred) or (
        library_of(x) == "torch" and (type_name(x) in WIDER or x.is_conj() or x.is_neg())
    ):
        return x
    return to_numpy(name, x)


def numpy_dtype(x: Array) -> "np.dtype[Any]":
    """What it has, or would have, as a NumPy array."""
    if library_of(x) == "torch":
        return np.dtype(WIDER.get(type_name(x), type_name(x)))
    return cast("np.dtype[Any]", x.dtype)


def for_upload(x: Array) -> _pieces.Source:
    """What uncopied() gave, as a NumPy array or a deferred one whose parts are those."""
    if isinstance(x, np.ndarray):
        return x
    if not isinstance(x, Deferred):
        return for_upload(Deferred(part, (x,), range(x.shape[-1]), numpy_dtype(x)))
    return dataclasses.replace(x, make=lambda *given: to_numpy("x", x.make(*given)))


@functools.lru_cache
def is_double(kind: "np.dtype[Any]") -> bool:
    """Whether NumPy would take its product with a float32 to double precision."""
    return bool(np.result_type(kind, np.complex64) != np.complex64)


@functools.lru_cache
def dtype_name(dtype: object) -> str:
    """NumPy takes microseconds to spell one."""
    return str(dtype).removeprefix("torch.")


def type_name(x: Array) -> str:
    """As NumPy would call it."""
    values = as_numpy("x", x) if library_of(x) == "numpy" else x
    return dtype_name(values.dtype)


def needs_gradient(x: Array) -> bool:
    if library_of(x) != "torch":
        return False
    return bool(x.requires_grad and sys.modules["torch"].is_grad_enabled())


def refuse_gradient(name: str, x: Array) -> None:
    if needs_gradient(x):
        raise ValueError(
            f"{name} needs a gradient, and none passes through; use {name}.detach()"
        )


def is_dense(x: Array) -> bool:
    """Whether its memory holds just its values, in C's order."""
    if library_of(x) == "torch":
        return bool(x.is_contiguous() and not x.is_conj() and not x.is_neg())
    return bool(x.flags.c_contiguous and getattr(x.flags, "aligned", True))


def dense(x: Array, dtype: str) -> Array:
    """As the core reads it: x itself, or else a copy on the current device."""
    return _recording.converted(_densifier(library_of(x), dtype), x)


@functools.cache
def _densifier(library: str, dtype: str) -> Callable[[Array], Array]:
    module = sys.modules[library]
    if library == "cupy":
        return functools.partial(module.ascontiguousarray, dtype=dtype)
    if library == "torch":
        kind = getattr(module, dtype)
        return lambda x: x.detach().resolve_conj().resolve_neg().to(kind).contiguous()

    def of_numpy(x: NDArray[Any]) -> NDArray[Any]:
        y = np.ascontiguousarray(_conveyor.converted(x, dtype))
        return y if y.flags.aligned else y.copy()

    return of_numpy


def copy_of(x: Array) -> Array:
    with device_of(x):
        return x.clone() if library_of(x) == "torch" else x.copy()


def float_dtype(x: Array) -> str:
    """What arithmetic on it is done in."""
    kind = numpy_dtype(x)
    return DTYPES[working_type(kind.kind == "c", is_double(kind))]


def new_floats(shape: tuple[int, ...], like: Array) -> Array:
    """Not filled."""
    name = float_dtype(like)
    if library_of(like) == "torch":
        return like.new_empty(shape, dtype=getattr(sys.modules["torch"], name))
    return sys.modules[library_of(like)].empty(shape, name)


def is_on_gpu(x: Array) -> bool:
    library = library_of(x)
    return library == "cupy" or (library == "torch" and x.is_cuda)
