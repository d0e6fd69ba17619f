"""Any part of the convolution of two arrays, on the core, and its gradients."""

import functools
import math
import threading
from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _conveyor, _core, _gradients, _pieces, _recording, _results, _whole
from ._arrays import Array
from ._queues import queue_of

Shape = tuple[int, ...]
# For each axis, the first of the full convolution's outputs that is wanted, and how many.
# None is an axis that is not convolved: both arrays and the result are as long along it.
Windows = tuple[tuple[int, int] | None, ...]
Axis = tuple[int, int, int, int]  # a, b, first and count, as in internal/convolver.h

_NUMBERS = {"f": "float32", "d": "float64", "g": "longdouble", "l": "int64", "q": "int64"}
_ON_GPUS = ("float32", "float64", "complex64", "complex128", "int64")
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


def _arranged(a: Array, b: Array, layout: _Layout) -> tuple[Array, Array]:
    if layout.flips:
        b = _whole.flipped(b, layout.flips)
    if layout.parts:
        a, b = a[layout.parts[0]], b[layout.parts[1]]
    if layout.order:
        a, b = (_whole.transposed(x, layout.order) for x in (a, b))
    return a, b


def _with_bits(
    a: Array, b: Array, layout: _Layout, options: Options, out_bits: int
) -> tuple[Options, tuple[int, int, int]]:
    """For integers."""
    sizes = [math.prod(axis[i] for axis in layout.summed) for i in (0, 1, 3)]
    if min(sizes) <= _FEW_PRODUCTS:
        return options._replace(sums_directly=True), (0, 0, 0)
    return options._replace(sums_directly=False), (_bits_of(a), _bits_of(b), out_bits)


def _on_core(
    a: Array, b: Array, layout: _Layout, options: Options, out_bits: int
) -> Array:
    dtype, bits, device = _whole.dtype_of(a), (0, 0, 0), options.device
    if dtype == "int64":
        options, bits = _with_bits(a, b, layout, options, out_bits)
    if device == "auto" and getattr(a.dtype, "char", "") in ("g", "G"):
        device = "cpu"
    queue = queue_of(a, device)
    call, scratch_bytes = _convolver(
        queue, threading.get_ident(), layout.rows, layout.summed, dtype, options, bits
    )
    return _whole.run(queue, call, [a, b], layout.shape, dtype, scratch_bytes)


def _reaching(
    a: Array, b: Array, windows: Windows, box: _pieces.Index, correlates: bool
) -> tuple[Array, Array, _Layout]:
    """The parts of two arrays that one box of the result needs, and their layout."""
    parts, moved = [[slice(None)] * a.ndim for _ in "ab"], list(windows)
    for d, (window, span) in enumerate(zip(windows, box, strict=True)):
        if not window:
            parts[0][d] = parts[1][d] = span
            continue
        short, long = sorted([a.shape[d], b.shape[d]])
        first, count = window[0] + span.start, span.stop - span.start
        low, end = max(first - short + 1, 0), min(first + count, long)
        moved[d], is_b = (first - low, count), b.shape[d] > a.shape[d]
        is_reversed = correlates and is_b
        parts[is_b][d] = slice(long - end, long - low) if is_reversed else slice(low, end)
    a, b = a[tuple(parts[0])], b[tuple(parts[1])]
    return a, b, _layout(a.shape, b.shape, tuple(moved), correlates)


def _is_a_larger(layout: _Layout) -> bool:
    sizes = [math.prod(axis[i] for axis in layout.summed) for i in (0, 1)]
    return sizes[0] >= sizes[1]


def _in_pieces(
    pair: list[Array], windows: Windows, options: Options, dtype: str, out_bits: int
) -> Array | None:
    """For arrays in host memory, and a large result. None if they have to be whole."""
    queue, each = queue_of(pair[0], options.device), np.dtype(dtype).itemsize
    if queue.device == "cpu":
        return None
    a, b = (_arrays.uncopied("x", x) for x in pair)
    layout = _layout(a.shape, b.shape, windows, options.correlates)
    shape = tuple(w[1] if w else n for w, n in zip(windows, a.shape, strict=True))
    size, boxes = _pieces.boxes(shape, _conveyor.PIECE_BYTES // each)
    parts = [_reaching(a, b, windows, box, options.correlates) for box in boxes]
    for x, y, part in parts:
        # NaN stays local only in the larger array, so that must stay the larger.
        changes_roles = options.confines_nan and _is_a_larger(part) != _is_a_larger(
            layout
        )
        sizes = math.prod(x.shape), math.prod(y.shape)
        if changes_roles or 0 in sizes or sum(sizes) > 4 * size:
            return None
    bits = (0, 0, 0)
    if dtype == "int64":
        options, bits = _with_bits(a, b, layout, options, out_bits)
    out, scratch = _results.empty(shape, dtype), _pieces.Scratch(queue)

    def run(part: _Layout, _queue: _core.Queue, *addresses: int) -> None:
        call, scratch_bytes = _convolver(
            queue, threading.get_ident(), part.rows, part.summed, dtype, options, bits
        )
        call(*addresses, scratch.address(scratch_bytes))

    pieces = []
    for (x, y, part), box in zip(parts, boxes, strict=True):
        inputs = [*map(_arrays.for_upload, _arranged(x, y, part))]
        room = out[box].transpose(part.order or range(a.ndim))
        pieces.append(_pieces.Piece(functools.partial(run, part), inputs, room))
    _pieces.run_each(queue, pieces, [dtype] * 2)
    return _whole.from_numpy(out, pair[0])


def convolved(
    a: Array, b: Array, windows: Windows, options: Options, dtype: str, out_bits: int = 64
) -> Array:
    """Of two arrays in one place, in that dtype: floats, int64 or objects.

    Of integers, only the low `out_bits` of each result are sure to be right.
    """
    layout = _layout(tuple(a.shape), tuple(b.shape), windows, options.correlates)
    if _arrays.needs_gradient(a) or _arrays.needs_gradient(b):
        a, b = _whole.cast(a, dtype), _whole.cast(b, dtype)
        return _with_gradients(a, b, windows, options)
    may_be_cut = dtype in _ON_GPUS and not _arrays.is_on_gpu(a)
    if may_be_cut and _pieces.is_large(
        math.prod(layout.shape) * np.dtype(dtype).itemsize
    ):
        y = _in_pieces([a, b], windows, options, dtype, out_bits)
        if y is not None:
            return y
    a, b = _arranged(_whole.cast(a, dtype), _whole.cast(b, dtype), layout)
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
