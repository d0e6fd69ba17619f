"""Any part of the convolution of two arrays, on the core, and its gradients."""

import functools
import math
import threading
from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _core, _gradients, _recording, _whole
from ._arrays import Array

Shape = tuple[int, ...]
# For each axis, the first of the full convolution's outputs that is wanted, and how many.
# None is an axis that is not convolved: both arrays and the result are as long along it.
Windows = tuple[tuple[int, int] | None, ...]
Axis = tuple[int, int, int, int]  # a, b, first and count, as in internal/convolver.h

_NUMBERS = {"f": "float32", "d": "float64", "g": "longdouble", "l": "int64", "q": "int64"}
# With no more products than this for each sample, integers are summed with no look at
# their range, which on a GPU would be a wait.
_FEW_PRODUCTS = 32


class Options(NamedTuple):
    """The first three are fields of the core's config."""

    correlates: bool = False
    sums_directly: bool = False
    confines_nan: bool = False
    device: str = "auto"


class _Layout(NamedTuple):
    """The arrays as the core takes them, with the axes that are summed over last."""

    parts: tuple[tuple[slice, ...], ...] | None  # of each, if some rows are not wanted
    flips: tuple[int, ...]  # axes of b that the core would not reverse
    order: tuple[int, ...] | None
    shape: Shape  # of the result, in that order
    rows: tuple[Axis, ...]
    summed: tuple[Axis, ...]


def _merged(rows: list[Axis]) -> tuple[Axis, ...]:
    """Neighbours that are broadcast alike become one axis."""
    merged: list[Axis] = []
    for a, b, _, count in rows:
        if merged and (merged[-1][0] == 1, merged[-1][1] == 1) == (a == 1, b == 1):
            before = merged.pop()
            merged.append((before[0] * a, before[1] * b, 0, before[3] * count))
        elif count > 1:
            merged.append((a, b, 0, count))
    return tuple(merged)


@functools.lru_cache(maxsize=256)
def _layout(
    shape_a: Shape, shape_b: Shape, windows: Windows, correlates: bool
) -> _Layout:
    """Where one array has a length of 1, the other's rows are convolved one by one. So
    the rounding errors of one row's FFT never reach another."""
    axes = [
        (a, b, *(window or (0, a)))
        for a, b, window in zip(shape_a, shape_b, windows, strict=True)
    ]
    summed = [d for d, (a, b, *_) in enumerate(axes) if windows[d] and min(a, b) > 1]
    if not summed and windows[-1]:  # only products, which are quicker in long lines
        summed = [len(axes) - 1]
    others = [d for d in range(len(axes)) if d not in summed]
    parts = [[slice(None)] * len(axes) for _ in "ab"]
    rows, flips, is_cut = [], [], False
    for d in others:
        a, b, first, count = axes[d]
        if count < max(a, b):
            parts[b > a][d], is_cut = slice(first, first + count), True
        if correlates and b > a:
            flips.append(d)
        rows.append((min(a, count), min(b, count), 0, count))
    order = (*others, *summed)
    layout = _Layout(
        tuple(map(tuple, parts)) if is_cut else None,
        tuple(flips),
        None if list(order) == sorted(order) else order,
        tuple(axes[d][3] for d in order),
        _merged(rows),
        tuple(axes[d] for d in summed) or ((1, 1, 0, 1),),
    )
    try:  # before anything is copied
        checked = config(layout.rows, layout.summed, "float32", sums_directly=True)
        _core.call("convolver_preview", checked, None, False, None, 0)
    except ValueError as error:
        raise ValueError(
            f"in1 and in2 have the shapes {shape_a} and {shape_b}, so {error}"
        ) from None
    return layout


def config(
    rows: tuple[Axis, ...], summed: tuple[Axis, ...], dtype: str, **fields: Any
) -> Any:
    """The core's config, for samples of that dtype."""
    axes = np.array([*rows, *summed], np.uint64)
    made = _core.config(
        "convolver",
        axes=axes.ctypes.data,
        n_row_axes=len(rows),
        n_summed_axes=len(summed),
        number=_NUMBERS[np.dtype(dtype).char.lower()],
        is_complex=np.dtype(dtype).kind == "c",
        **fields,
    )
    made.arrays.append(axes)
    return made


@functools.lru_cache(maxsize=32)
def _convolver(
    queue: _core.Queue,
    _thread: int,
    rows: tuple[Axis, ...],
    summed: tuple[Axis, ...],
    dtype: str,
    options: Options,
    bits: tuple[int, int, int],
) -> tuple[Any, int]:
    """The call that runs it, and the bytes of its scratch."""
    made = _core.Handle(
        "convolver",
        queue,
        config(
            rows,
            summed,
            dtype,
            correlates=options.correlates,
            sums_directly=options.sums_directly,
            confines_nan=options.confines_nan,
            **dict(zip(("a_bits", "b_bits", "out_bits"), bits, strict=True)),
        ),
        None,
    )
    return made.run, made.scratch_bytes()


def _bits_of(x: Array) -> int:
    _recording.forbid()
    with _arrays.device_of(x):
        return max(int(x.max()), ~int(x.min()), 1).bit_length()


def _sum_objects(a: Array, b: Array, layout: _Layout, correlates: bool) -> Array:
    """Only Python can multiply its own objects, such as Decimal and Fraction."""
    summed = layout.summed
    a, b = (
        x.reshape([axis[i] for axis in (*layout.rows, *summed)])
        for i, x in enumerate((a, b))
    )
    if correlates:
        b = np.flip(b, tuple(range(-len(summed), 0))).conj()
    is_swapped = math.prod(x[1] for x in summed) > math.prod(x[0] for x in summed)
    signal, taps = (b, a) if is_swapped else (a, b)
    out: Array = np.zeros([axis[3] for axis in (*layout.rows, *summed)], object)
    for index in np.ndindex(taps.shape[-len(summed) :]):
        to, source = [], []
        for k, axis in zip(index, summed, strict=True):
            first, count = axis[2:]
            low = max(k - first, 0)
            end = max(min(axis[is_swapped] + k - first, count), low)
            to.append(slice(low, end))
            source.append(slice(low + first - k, end + first - k))
        out[(..., *to)] += (
            signal[(..., *source)] * taps[(..., *(slice(k, k + 1) for k in index))]
        )
    return out.reshape(layout.shape)


def _on_core(
    a: Array, b: Array, layout: _Layout, options: Options, out_bits: int
) -> Array:
    dtype, bits, device = _whole.dtype_of(a), (0, 0, 0), options.device
    if dtype == "int64":
        sizes = [math.prod(axis[i] for axis in layout.summed) for i in (0, 1, 3)]
        if min(sizes) > _FEW_PRODUCTS:
            bits = (_bits_of(a), _bits_of(b), out_bits)
        options = options._replace(sums_directly=not any(bits))
    if device == "auto" and getattr(a.dtype, "char", "") in ("g", "G"):
        device = "cpu"
    queue = _arrays.queue_of(a, device)
    call, scratch_bytes = _convolver(
        queue, threading.get_ident(), layout.rows, layout.summed, dtype, options, bits
    )
    return _whole.run(queue, call, [a, b], layout.shape, dtype, scratch_bytes)


def convolved(
    a: Array, b: Array, windows: Windows, options: Options, dtype: str, out_bits: int = 64
) -> Array:
    """Of two arrays in one place, in that dtype: floats, int64 or objects.

    Of integers, only the low `out_bits` of each result are sure to be right.
    """
    layout = _layout(tuple(a.shape), tuple(b.shape), windows, options.correlates)
    a, b = _whole.cast(a, dtype), _whole.cast(b, dtype)
    if _arrays.needs_gradient(a) or _arrays.needs_gradient(b):
        return _with_gradients(a, b, windows, options)
    if layout.flips:
        b = _whole.flipped(b, layout.flips)
    if layout.parts:
        a, b = a[layout.parts[0]], b[layout.parts[1]]
    if layout.order:
        a, b = (_whole.transposed(x, layout.order) for x in (a, b))
    if dtype == "object":
        y = _sum_objects(a, b, layout, options.correlates)
    else:
        y = _on_core(a, b, layout, options, out_bits)
    if layout.order:
        y = _whole.transposed(y, tuple(map(layout.order.index, range(y.ndim))))
    return y


def _trimmed(x: Array, other: Array, windows: Windows) -> tuple[Array, Windows]:
    """Without the samples that have no term in any output that is wanted."""
    moved = list(windows)
    for d, window in enumerate(windows):
        if window:
            first, count = window
            low = max(first - other.shape[d] + 1, 0)
            x = x.narrow(d, low, min(first + count, x.shape[d]) - low)
            moved[d] = first - low, count
    return x, tuple(moved)


def _with_gradients(a: Array, b: Array, windows: Windows, options: Options) -> Array:
    """Each array's gradient is the correlation of the result's with the other array."""
    if options.correlates:
        b = b.flip([d for d, window in enumerate(windows) if window]).conj()
    dtype = _whole.dtype_of(a)
    a, windows = _trimmed(a, b, windows)
    b, windows = _trimmed(b, a, windows)

    def forward(x: Array, y: Array) -> Array:
        return convolved(x, y, windows, options._replace(correlates=False), dtype)

    def adjoint(gradient: Array, x: Array, other: Array) -> Array:
        back = tuple(
            window and (other.shape[d] - 1 - window[0], x.shape[d])
            for d, window in enumerate(windows)
        )
        return convolved(gradient, other, back, options._replace(correlates=True), dtype)

    return _gradients.bilinear(forward, adjoint, a, b)
