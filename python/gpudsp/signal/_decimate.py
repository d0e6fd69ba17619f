"""SciPy's decimate, on the resampler or on the recursive filter."""

import functools
import operator
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _core, _gradients
from .._arguments import Taps, checked_axis, whole
from .._input import Input
from .._repeats import replayed
from . import _kept, _padding, _resample, _sections

_MOST_FACTOR = 2**24
# On a GPU, calls up to these sizes take the one kernel that serves every order.
_SHORT, _FEW = 256, 1024  # samples, and streams


class _Recursive(NamedTuple):
    sos: Taps
    pad: int  # the samples that each end grows by, for zero phase
    is_double: bool = False  # whatever x is

    @classmethod
    def of(cls, sos: _sections.Values, pad: int, is_double: bool) -> "_Recursive":
        if not np.isfinite(sos).all():
            raise ValueError(
                "ftype has coefficients that are not finite; use finite ones"
            )
        return cls(Taps.of("ftype", sos.ravel(), sos.size), pad, is_double)


@functools.lru_cache(maxsize=16)
def _chebyshev(order: int, q: int) -> _Recursive:
    sos = _sections.chebyshev(order, 0.8 / q)
    return _Recursive.of(sos, 3 * (max(order, 1) + 1), False)


@functools.lru_cache(maxsize=16)
def _cascade(zeros: tuple[complex], poles: tuple[complex], gain: complex) -> _Recursive:
    """SciPy filters by polynomials if any root is complex, and else by sections. Its pad
    and its result's type follow from that."""
    system = _sections.System(np.array(zeros), np.array(poles), gain)
    sos, length = _sections.sections(system), system.order + 1
    by_polynomials = bool(np.iscomplex([*zeros, *poles, gain]).any())
    if not by_polynomials:
        most = max(np.count_nonzero(zeros), np.count_nonzero(poles))
        length = len(sos) + 1 + most // 2
    return _Recursive.of(sos, 3 * length, by_polynomials)


def _given(dlti: Any) -> _Recursive | Taps:
    if getattr(dlti, "dt", None) is None or not any(
        hasattr(dlti, name) for name in ("num", "gain", "A")
    ):
        raise ValueError(f"invalid ftype {dlti!r:.60}; use 'iir', 'fir' or a dlti")
    above, below = _sections.polynomials(dlti)
    if len(below) == 1:
        return Taps.of("ftype", above * 1.0, _resample.MOST_TAPS)
    if (order := max(len(above), len(below)) - 1) > _sections.MOST_ORDER:
        raise ValueError(
            f"ftype is of order {order}; use at most {_sections.MOST_ORDER}, or no poles"
        )
    if not np.isfinite([*above, *below]).all():
        raise ValueError("ftype has coefficients that are not finite; use finite ones")
    zeros, poles, gain = _sections.system_of(dlti)
    return _cascade(tuple(zeros), tuple(poles), complex(gain))


def _recurse(
    x: _arrays.Array, axis: int, design: _Recursive, q: int, both_ways: bool, device: str
) -> _arrays.Array:
    source = Input(x, device)
    is_complex = source.is_complex or design.sos.is_complex
    is_double = source.is_double or design.is_double
    n_in, result = source.shape[axis], _arrays.working_type(is_complex, is_double)
    n_out = -(-n_in // q)

    def start(batch: int, layout: str, **options: Any) -> _core.Stream:
        return _kept.stream(
            "iir",
            source.queue,
            kept=8,
            sos=design.sos._replace(is_complex=False),
            tap_type="complex" if design.sos.is_complex else "real",
            decimation=q,
            input_type=source.input_type,
            output_type=result,
            batch=batch,
            layout=layout,
            **options,
        )

    def run(samples: int, out: int, batch: int, layout: str) -> None:
        name = "serial" if n_in <= _SHORT and batch <= _FEW else ""
        cascade = start(batch, layout, method=name, keeps_no_history=True)
        if not both_ways:
            cascade.process(samples, n_in, out, n_out)
            return
        size = batch * (n_in + design.pad) * (4 << is_complex + is_double)
        _owner, between = source.scratch(size)
        cascade.filter_both_ways(samples, n_in, design.pad, between, out)

    method = _resample.Method(run, None if both_ways else start, 0, advances=False)
    return _resample.along_axis(source, axis, n_out, method, is_complex, is_double)


def _forwards(x: _arrays.Array, design: _Recursive, q: int, device: str) -> _arrays.Array:
    """Along a tensor's last axis, with its gradient."""

    def adjoint(gradient: _arrays.Array) -> _arrays.Array:
        spread = gradient.new_zeros(x.shape)
        spread[..., ::q] = gradient
        sos = design.sos._replace(data=design.sos.values().conj().tobytes())
        back = design._replace(sos=sos)
        return _recurse(spread.flip(-1), x.ndim - 1, back, 1, False, device).flip(-1)

    return _gradients.linear(
        lambda x: _recurse(x, x.ndim - 1, design, q, False, device), adjoint, x
    )


def _both_ways(
    x: _arrays.Array, design: _Recursive, q: int, device: str
) -> _arrays.Array:
    """The same. It takes the core's steps one by one, for PyTorch to retrace."""
    n, pad, sos = x.shape[-1], design.pad, design.sos.values().reshape(-1, 2, 3)
    if not sos[:, 1].sum(1).all():
        raise ValueError(
            "ftype has a pole at 1, so no steady state; use zero_phase=False"
        )
    gain = np.prod(sos[:, 0].sum(1) / sos[:, 1].sum(1)).item()
    kind = _arrays.DTYPES[_arrays.working_type(x.is_complex(), design.is_double)]
    y = _padding.samples(x, -pad, n + pad, "antireflect", 0, kind)
    for _ in range(2):
        y = (_forwards(y - y[..., :1], design, 1, device) + gain * y[..., :1]).flip(-1)
    return y[..., pad : pad + n : q]


@replayed("x")
def decimate(
    x: _arrays.Array,
    q: int,
    n: int | None = None,
    ftype: Any = "iir",
    axis: int = -1,
    zero_phase: bool = True,
    *,
    device: str = "auto",
) -> _arrays.Array:
    """Filters x and keeps every q-th sample, as scipy.signal.decimate does.

    Args:
        x: real or complex.
        q: an integer.
        n: the filter's order. By default it is 8 for "iir", and 20 q for "fir".
        ftype: "iir" for Chebyshev I, "fir" for a Hamming window's design, or a dlti.
        axis: the one that is decimated.
        zero_phase: no delay. A recursive filter then runs forwards and backwards.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        ceil(N / q) samples along the axis, for x's N.
    """
    q = whole("q", _integer("q", q), _MOST_FACTOR)
    n = None if n is None else _integer("n", n)
    x, source = _resample.array_and_input(x, device)
    axis = checked_axis(axis, source)
    # SciPy works in double on integers and halves too.
    is_double = source.is_double or source.is_integer or source.dtype == "float16"
    design: _Recursive | Taps
    if not isinstance(ftype, str) or ftype not in ("iir", "fir"):
        design = _given(ftype)
    elif ftype == "fir":
        order = whole("n", 20 * q if n is None else n, _resample.MOST_TAPS - 1, 0)
        design = _resample.lowpass(order + 1, q, 1, "hamming", is_double)
    else:
        design = _chebyshev(whole("n", 8 if n is None else n, _sections.MOST_ORDER, 0), q)

    n_in = source.shape[axis]
    if isinstance(design, Taps):
        if zero_phase and q == 1:
            return _resample.copy(x, source)
        fir = _resample.Filter(design, 1, q, (design.length - 1) // 2 * bool(zero_phase))
        return fir.apply(x, axis, -(-n_in // q), device)
    if zero_phase and n_in <= design.pad:
        raise ValueError(
            f"x has {n_in} samples; its length must be greater than padlen, which is "
            f"{design.pad}, so use more, a lower n or zero_phase=False"
        )
    design = design._replace(is_double=design.is_double or is_double)
    if not _arrays.needs_gradient(x):
        return _recurse(x, axis, design, q, bool(zero_phase), device)
    y = (_both_ways if zero_phase else _forwards)(x.movedim(axis, -1), design, q, device)
    return y.movedim(-1, axis)


def _integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; use an integer") from None
