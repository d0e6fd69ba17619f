"""Correlation over lags, and the delay between two signals."""

import functools
import threading
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _c, _core
from .._arguments import whole
from . import _kept

_MOST_SAMPLES = 2**27
_LEAST_TO_ESTIMATE = 1024


@functools.lru_cache(maxsize=4)
def _estimator(queue: _core.Queue, _thread: int, **config: Any) -> _core.Handle:
    return _core.Handle(
        "delay_estimator", queue, _core.config("delay_estimator", **config)
    )


def _lengths(device: str, least: int, **signals: _arrays.Array) -> list[int]:
    shapes = {name: _arrays.Input(x, device).shape for name, x in signals.items()}
    for name, shape in shapes.items():
        if len(shape) != 1:
            raise NotImplementedError(f"{name} has the shape {shape}; use a flat array")
        if not least <= shape[0] <= _MOST_SAMPLES:
            raise ValueError(f"{name} has {shape[0]} samples; use {least} to 2**27")
    return [shape[0] for shape in shapes.values()]


def correlate(
    in1: _arrays.Array,
    in2: _arrays.Array,
    mode: str = "full",
    method: str = "auto",
    *,
    device: str = "auto",
) -> _arrays.Array:
    """Cross-correlates two flat arrays, as scipy.signal.correlate does.

    Args:
        in1, in2: real or complex, of up to 2**27 samples each.
        mode: "full", "same" or "valid".
        method: "auto", "fft" or "direct". All three go by FFT in float32. So errors
            are some 1e-7 of the largest value, for integers and float64 too, and a NaN
            spoils every lag.
        device: "auto", "cpu", "cuda" or "cuda:N", for arrays in host memory.

    Returns:
        sum(in1[n + lag] * conj(in2[n])). In full, lags start at 1 - len(in2).
    """
    if method not in ("auto", "fft", "direct"):
        raise ValueError(f"method is {method!r}; use 'auto', 'fft' or 'direct'")
    n1, n2 = _lengths(device, 1, in1=in1, in2=in2)
    counts = {"full": n1 + n2 - 1, "same": n1, "valid": abs(n1 - n2) + 1}
    if mode not in counts:
        raise ValueError(f"mode is {mode!r}; use 'full', 'same' or 'valid'")
    source = _arrays.Pair(in2, in1, -1, device)
    longest = max(n1, n2)
    # A power of two costs no more, and lets one kernel serve many lengths.
    length = 1 << (longest - 1).bit_length()

    def run(queue: _core.Queue, reference: int, x: int, out: int) -> None:
        correlator = _kept.stream(
            "lag_correlator",
            queue,
            kept=4,
            ninputs=2,
            length=length,
            max_lag=length - 1,
            input_type=source.input_type,
        )
        if not correlator.process([reference, x], longest, out, 1):
            correlator.flush(out, 1)

    lags = source.apply(run, (2 * length - 1,), is_complex=True, is_double=False)
    first = length - n2 + (counts["full"] - counts[mode]) // 2
    return _arrays.as_result_of(lags[first : first + counts[mode]], in1, in2)


class DelayEstimate(NamedTuple):
    """x(t) = gain exp(j phase) reference(t - delay). Trust it only if it is locked."""

    delay: float  # samples
    delay_error: float  # one standard deviation
    phase: float  # radians
    gain: float  # the ratio of the RMS amplitudes
    coherence: float  # 0 to 1, over the whole band
    quality: float  # the detection statistic over its threshold
    locked: bool


def estimate_delay(
    reference: _arrays.Array,
    x: _arrays.Array,
    *,
    max_lag: int | None = None,
    false_alarm: float = 1e-6,
    device: str = "auto",
) -> DelayEstimate:
    """Finds how far x lags the reference, to a small part of a sample.

    Args:
        reference, x: real or complex, of 1024 to 2**27 samples each.
        max_lag: the farthest delay to look for, either way. None is any.
        false_alarm: the chance of a lock on unrelated signals.
        device: "auto", "cpu", "cuda" or "cuda:N", for arrays in host memory.

    Returns:
        delay, delay_error, phase, gain, coherence, quality and locked. The delay is in
        samples, and positive if x is late. Without a lock it is only the best guess.
    """
    counts = _lengths(device, _LEAST_TO_ESTIMATE, reference=reference, x=x)
    n = max(counts)
    reach = n - 1 if max_lag is None else min(whole("max_lag", max_lag, 2**62, 0), n - 1)
    if not 0 < false_alarm < 1:
        raise ValueError(
            f"false_alarm is {false_alarm!r}; use a probability, such as 1e-6"
        )
    source = _arrays.Pair(reference, x, -1, device, precise=True)
    d = _c.struct("delay")()

    def run(queue: _core.Queue, first: int, second: int, _out: int) -> None:
        estimator = _estimator(
            queue,
            threading.get_ident(),
            length=n,
            max_lag=reach,
            false_alarm=false_alarm,
            input_type=source.input_type,
        )
        both, lengths = np.array([[first, second], counts], np.uint64)
        _core.call("estimate_delay", estimator, both, lengths, d)

    source.apply(run, (1,), is_complex=False, is_double=False)
    return DelayEstimate(
        d.delay_samples,
        d.delay_error_samples,
        d.phase_rad,
        d.gain,
        d.coherence,
        d.quality,
        d.locked,
    )
