"""The delay between two signals."""

import functools
import threading
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _c, _core
from .._arguments import whole
from .._input import Input, Pair

_MOST_SAMPLES = 2**27
_LEAST_TO_ESTIMATE = 1024


@functools.lru_cache(maxsize=4)
def _estimator(queue: _core.Queue, _thread: int, **config: Any) -> _core.Handle:
    return _core.Handle(
        "delay_estimator", queue, _core.config("delay_estimator", **config)
    )


def _lengths(device: str, least: int, **signals: _arrays.Array) -> list[int]:
    shapes = {name: Input(x, device).shape for name, x in signals.items()}
    for name, shape in shapes.items():
        if len(shape) != 1:
            raise NotImplementedError(f"{name} has the shape {shape}; use a flat array")
        if not least <= shape[0] <= _MOST_SAMPLES:
            raise ValueError(f"{name} has {shape[0]} samples; use {least} to 2**27")
    return [shape[0] for shape in shapes.values()]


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
    source = Pair(reference, x, -1, device)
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
