"""The analytic signal."""

import functools
import math
import operator
import threading
from typing import Any

from .. import _arrays, _core, _gradients, _pieces, _whole
from .._arguments import whole
from .._arrays import Array
from .._input import Input
from .._queues import queue_of
from .._repeats import replayed

_MOST_SAMPLES = 2**30


@functools.lru_cache(maxsize=4)
def _transformer(queue: _core.Queue, _thread: int, *shape: int) -> tuple[Any, int]:
    """The call that runs it, and the bytes of its scratch."""
    made = _core.Handle("hilbert", queue, *shape)
    return made.run, made.scratch_bytes()


def _analytic(x: Array, length: int, device: str) -> Array:
    """Along the last axis."""
    in_double = _whole.dtype_of(x) not in ("float32", "float16", "bfloat16")
    floats, shape = "float64" if in_double else "float32", (*x.shape[:-1], length)
    dtype, rows = "complex128" if in_double else "complex64", math.prod(shape[:-1])
    queue = queue_of(x, device)
    if rows == 0:
        return _whole.empty(x, shape, dtype)

    def transformer(rows: int) -> tuple[Any, int]:
        thread = threading.get_ident()
        return _transformer(queue, thread, rows, x.shape[-1], length, in_double)

    if _arrays.is_on_gpu(x) or queue.device == "cpu":
        call, scratch_bytes = transformer(rows)
        return _whole.run(
            queue, call, [_whole.cast(x, floats)], shape, dtype, scratch_bytes
        )
    scratch = _pieces.Scratch(queue)

    def run(_queue: _core.Queue, samples: int, out: int, batch: int = rows) -> None:
        call, scratch_bytes = transformer(batch)
        call(samples, out, scratch.address(scratch_bytes))

    source, cuts = Input(x, device), _pieces.Cuts(x.ndim - 1, range(x.ndim - 1))
    source.read_as = floats
    return source.apply_as(run, shape, dtype, cuts=cuts)


@replayed("x")
def hilbert(
    x: Array, N: int | None = None, axis: int = -1, *, device: str = "auto"
) -> Array:
    """Gives the analytic signal of x, as scipy.signal.hilbert does.

    Args:
        x: real.
        N: the samples of the result, to which x is cut or padded with zeros. None is as
            many as x has.
        axis: the one that is transformed.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        x + j times its Hilbert transform, with x taken as periodic. It is complex64 for
        float32 and halves, and else complex128.
    """
    x = _whole.taken("x", x)
    dtype = _whole.dtype_of(x)
    if dtype.startswith("complex"):
        raise ValueError(f"x holds {dtype}, but x must be real; use x.real")
    if getattr(x.dtype, "char", "") in ("g", "O"):
        raise ValueError(f"x holds {dtype}, which has no FFT here; use float64")
    if x.ndim == 0:
        raise ValueError("x is a scalar; use an array of samples")
    if not -x.ndim <= operator.index(axis) < x.ndim:
        raise ValueError(f"axis is {axis}; x has the axes 0 to {x.ndim - 1}")
    given = x.shape[axis] if N is None else N
    if given <= 0:
        raise ValueError(f"N is {given}, but N must be positive; use 1 or more")
    length = whole("N", given, _MOST_SAMPLES)
    x = _arrays.move_axis(x, axis, -1)
    if (rows := math.prod(x.shape[:-1])) * length > _MOST_SAMPLES:
        raise ValueError(f"x gives {rows} rows of {length}; use at most 2**30 samples")
    if length < x.shape[-1]:
        x = x[..., :length]
    n_in = x.shape[-1]

    def adjoint(gradient: Array) -> Array:
        """The transform's transpose is its negative."""
        return (gradient.real - _analytic(gradient.imag, length, device).imag)[..., :n_in]

    y = _gradients.linear(lambda v: _analytic(v, length, device), adjoint, x)
    return _arrays.move_axis(y, -1, axis)
