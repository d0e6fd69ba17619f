"""The FX correlator on whole arrays."""

from typing import Any

from .. import _arrays, _core, _correlation
from .._input import Input
from .._pieces import Cuts
from .._repeats import replayed
from . import _kept

_ONE_INTEGRATION = 2**40
_MOST_SKEW = 2**28  # samples, for a stream


@replayed("x")
def fx_correlate(
    x: _arrays.Array,
    numchans: int,
    *,
    taps: _arrays.Array | None = None,
    taps_per_channel: int = 4,
    offset_samples: _arrays.Array | None = None,
    delay_s: _arrays.Array | None = None,
    delay_rate: _arrays.Array | None = None,
    phase_rad: _arrays.Array | None = None,
    phase_rate_rad_s: _arrays.Array | None = None,
    gain: _arrays.Array | None = None,
    remove_dc: bool = False,
    mode: str = "spectrum",
    band_hz: tuple[float, float] | None = None,
    normalize: bool = False,
    shift: bool = False,
    samp_rate: float | None = None,
    center_freq: float = 0.0,
    device: str = "auto",
) -> _arrays.Array:
    """One integration of the xcorr block, over every window that all the inputs fill.

    Args:
        x: real or complex, [inputs, samples], for 2 to 64 inputs.
        numchans: the FFT's length.
        taps, taps_per_channel: a real low-pass filter, or the length of the block's own.
        offset_samples, delay_s, delay_rate, phase_rad, phase_rate_rad_s, gain: one value
            for each input, to be undone. A positive delay means that the input is late.
            delay_s turns the carrier, and offset_samples does not.
        remove_dc: takes the mean out of each frame's window.
        mode, band_hz: "spectrum", or "continuum", which is one bin: the sum of those
            from one frequency to another, or of all.
        normalize: gives the coherence, V[i,j] / sqrt(V[i,i] V[j,j]).
        shift: ascending frequencies, instead of FFT order. Only for complex input.
        samp_rate, center_freq: in Hz. Whatever is in seconds or hertz needs the rate.
        device: "auto", "cpu", "cuda" or "cuda:N", for an x in host memory.

    Returns:
        V[i,j] = mean(X_i conj(X_j)) as [baselines, bins], for the baselines (0,0), (0,1)
        ... (1,1) ... There are numchans bins, or numchans // 2 + 1 for real input.
    """
    source = Input(x, device)
    if len(source.shape) != 2:
        raise ValueError(f"x has the shape {source.shape}; use [inputs, samples]")
    ninputs, n_samples = source.shape
    if not 2 <= ninputs <= 64:
        raise ValueError(f"x has the shape {source.shape}; use 2 to 64 inputs")
    sizes = _correlation.sizes(ninputs, numchans, taps, taps_per_channel)
    channels, continuum = sizes["numchans"], _correlation.is_continuum(mode)
    tuning = _correlation.Tuning(samp_rate, center_freq, band_hz)
    corrections = (offset_samples, delay_s, delay_rate, phase_rad, phase_rate_rad_s, gain)
    steering = _correlation.Steering(ninputs, tuning, continuum, *corrections)
    tuning.check_band(channels, source.is_complex)

    def start(**options: Any) -> _core.Stream:
        correlator = _kept.stream(
            "xcorr",
            source.queue,
            averages=_ONE_INTEGRATION,
            input_type=source.input_type,
            remove_dc=bool(remove_dc),
            continuum=continuum,
            normalize=bool(normalize),
            shift=bool(shift),
            **options,
            **sizes,
        )
        steering.apply(correlator)
        return correlator

    def end(correlator: _core.Stream, out: int, count: int) -> None:
        if not correlator.flush(out, count):
            raise ValueError(
                f"the inputs have {n_samples} samples, and once shifted they share no "
                "window of the filter; use more samples, or fewer channels or taps"
            )

    def run(_queue: _core.Queue, samples: int, out: int) -> None:
        correlator = start(keeps_no_history=True)
        row_bytes = n_samples * _core.call("sample_bytes", correlator.inputs.type)
        rows = [samples + i * row_bytes for i in range(ninputs)]
        correlator.process(rows, n_samples, 0, 0)
        end(correlator, out, 1)

    cuts = None
    # The input that is ahead waits on the device for the others.
    if source.is_large and (ahead := steering.spread_samples(n_samples)) < _MOST_SKEW:
        skew = 1 << int(ahead + channels).bit_length()  # so that few objects serve all
        cuts = Cuts(
            1,
            start=lambda _: start(max_skew=skew),
            reach=skew,
            out_time=0,
            adds_up=True,
            end=end,
        )
    bins = 1 if continuum else channels if source.is_complex else channels // 2 + 1
    shape = (ninputs * (ninputs + 1) // 2, bins)
    return source.apply(
        run, shape, is_complex=True, is_double=source.is_double, cuts=cuts
    )
