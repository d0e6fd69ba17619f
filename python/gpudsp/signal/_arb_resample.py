"""Resampling by any rate."""

import ctypes
from typing import Any

from .. import _arrays, _core, _gradients
from .._arguments import Taps, checked_axis, positive, whole
from .._input import Input
from .._repeats import replayed
from . import _kept
from ._resample import Method, along_axis


@replayed("x")
def resample_arbitrary(
    x: _arrays.Array,
    rate: float,
    taps: _arrays.Array | None = None,
    flt_size: int = 32,
    atten: float = 100,
    *,
    axis: int = -1,
    device: str = "auto",
) -> _arrays.Array:
    """Resamples x with no delay: y[m] is x at the time m / rate, in samples.

    Args:
        x: real or complex. It is 0 beyond its ends.
        rate: outputs for each input, from 1e-6 to 1e6.
        taps: a real low-pass filter at flt_size times x's rate, for the samples and the
            delay of GNU Radio's pfb_arb_resampler. None designs one, which is flat to 0.4
            of the lower rate.
        atten: the designed filter's stop band in dB, from 0.6 of the lower rate. Up to
            130, or 260 for doubles.
        axis: the one that is resampled.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        ceil(n * rate) samples along the axis, for x's n.
    """
    rate, given = positive("rate", rate), Taps.if_any(taps, 2**22)
    flt_size, atten = whole("flt_size", flt_size, 2**16), positive("atten", atten)

    def forward(x: _arrays.Array) -> _arrays.Array:
        return _resample(x, rate, given, flt_size, atten, axis, device)

    def adjoint(gradient: _arrays.Array) -> _arrays.Array:
        """The designed filter is symmetric, and the same at the inverse rate."""
        back = _resample(gradient, 1 / rate, None, flt_size, atten, axis, device)
        return rate * back.narrow(axis, 0, x.shape[axis])

    return forward(x) if given else _gradients.linear(forward, adjoint, x)


def _resample(
    x: _arrays.Array,
    rate: float,
    given: Taps | None,
    flt_size: int,
    atten: float,
    axis: int,
    device: str,
) -> _arrays.Array:
    source = Input(x, device)
    axis = checked_axis(axis, source)
    n_in, length = source.shape[axis], ctypes.c_size_t()
    _core.call("arb_resampler_length", rate, n_in, ctypes.byref(length))

    def start(
        batch: int, layout: str, rate: float = rate, **options: Any
    ) -> _core.Stream:
        return _kept.stream(
            "arb_resampler",
            source.queue,
            rate=rate,
            taps=given,
            flt_size=flt_size,
            atten=atten,
            input_type=source.input_type,
            batch=batch,
            layout=layout,
            **options,
        )

    def run(samples: int, out: int, batch: int, layout: str) -> None:
        # At the rate of 1, so that one object serves every rate.
        resampler = start(batch, layout, 1.0, keeps_no_history=True)
        resampler.set_rate(rate)
        resampler.advance(samples, n_in, out, length.value)

    reach = given.length // flt_size if given else int(atten / 2 / min(rate, 1))
    method = Method(run, start, reach, advances=True)
    kinds = source.is_complex, source.is_double
    return along_axis(source, axis, length.value, method, *kinds)
