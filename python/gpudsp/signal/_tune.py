"""The tuner on whole arrays."""

import math

from .. import _arrays, _core, _doppler, _tuning
from .._arguments import check_streams, positive
from .._input import Input
from .._pieces import Cuts
from .._repeats import replayed
from .._times import Time
from . import _kept


@replayed("x")
def tune(
    x: _arrays.Array,
    freqs_hz: _arrays.Array,
    fs: float,
    out_rate_hz: float,
    *,
    bandwidth_hz: _arrays.Array | None = None,
    taps: _arrays.Array | None = None,
    atten: float = 80,
    doppler: _arrays.Array | None = None,
    start_time: Time | None = None,
    device: str = "auto",
) -> _arrays.Array:
    """Moves each frequency to 0 Hz, filters and resamples, as the tuner block does.

    Args:
        x: real or complex, [..., samples].
        freqs_hz: 1 to 65536 offsets from x's centre, each within fs / 2.
        fs: x's rate in Hz.
        out_rate_hz: any rate up to fs.
        bandwidth_hz: the flat, two-sided pass band, for all tuners or for each. None is
            0.8 out_rate_hz. Frame m is then the input at exactly m / out_rate_hz seconds.
        taps: a low-pass filter at fs, in place of that. fs / out_rate_hz must be whole.
        atten: the designed filter's stop band, in dB: 20 to 120, or to 260 for doubles.
        doppler: rows of a time in seconds from x's start, and then the Hz to add to all
            the frequencies, or to each; or the path of a text file of those.
        start_time: of x's first sample, for a table in Unix time.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        [..., ceil(samples * out_rate_hz / fs), tuners], complex.
    """
    freqs = _tuning.hertz("freqs_hz", freqs_hz)
    table = _doppler.from_first_sample(doppler, start_time)
    config = _tuning.filter_config(
        positive("fs", fs), out_rate_hz, bandwidth_hz, taps, atten
    )
    source = Input(x, device)
    *rows, n_samples = source.shape
    batch = math.prod(rows)
    check_streams(batch, min(2**16, 2**20 // len(freqs)))
    _doppler.check_begun(table, n_samples / fs)

    def kept(batch: int, keeps_no_history: bool) -> _core.Stream:
        return _kept.as_left(
            "tuner",
            source.queue,
            2,  # each may hold some hundreds of megabytes
            freqs_hz=tuple(freqs.tolist()),
            input_type=source.input_type,
            batch=batch,
            keeps_no_history=keeps_no_history,
            method="live" if len(table) else "",  # whose windows a table is followed in
            **config,
        )

    steered: set[_core.Stream] = set()

    def start(batch: int, keeps_no_history: bool) -> _core.Stream:
        tuner = kept(batch, keeps_no_history)
        tuner.reset()
        if len(table):
            steered.add(tuner)
            _tuning.set_doppler(tuner, table)
        return tuner

    def run(_: _core.Queue, samples: int, frames: int, batch: int = batch) -> None:
        tuner = start(batch, keeps_no_history=is_whole)
        made = tuner.process(samples, n_samples if batch else 0, frames, n_frames)
        if batch and made < n_frames:
            tuner.flush(frames + made * len(freqs) * (8 << source.is_double), n_frames)

    is_whole = not source.is_large  # a tuner for whole arrays has a much larger scratch
    tuner = kept(batch if is_whole else 1, keeps_no_history=is_whole)
    n_frames = tuner.total_count(n_samples)
    cuts = Cuts(len(rows), range(len(rows)), lambda n: start(n, False), tuner.reach())
    try:
        shape, is_double = (*rows, n_frames, len(freqs)), source.is_double
        return source.apply(run, shape, is_complex=True, is_double=is_double, cuts=cuts)
    finally:
        for tuner in steered:
            _tuning.set_doppler(tuner, table[:0])
