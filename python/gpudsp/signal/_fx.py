"""The FX correlator on whole arrays."""

import functools
import threading

import numpy as np

from .. import _core
from . import _arrays
from ._arguments import Taps, whole

_ONE_INTEGRATION = 2**40


@functools.lru_cache(maxsize=16)
def _correlator(
    queue: _core.Queue,
    _thread: int,  # an object serves one thread at a time
    ninputs: int,
    numchans: int,
    taps: Taps | None,
    taps_per_channel: int,
    input_type: str,
    **switches: bool,
) -> _core.Xcorr:
    request = _core.XcorrRequest(
        ninputs,
        numchans,
        _ONE_INTEGRATION,
        taps.floats() if taps else None,
        taps_per_channel,
        input_type=input_type,
        keeps_no_history=True,
        **switches,  # type: ignore[arg-type]
    )
    return _core.Xcorr(queue, request)


def _for_each(name: str, given: _arrays.Array, ninputs: int, usual: float) -> list[float]:
    values = _arrays.to_numpy(name, [usual] * ninputs if given is None else given)
    if values.shape != (ninputs,) or values.dtype.kind == "c":
        raise ValueError(
            f"{name} is {given!r}; give {ninputs} real numbers, one an input"
        )
    if name == "gain" and not values.all():
        raise ValueError(f"gain is {given!r}; use gains above 0")
    return list(values.astype(float))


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
    source = _arrays.Input(x, device)
    if len(source.shape) != 2:
        raise ValueError(f"x has the shape {source.shape}; use [inputs, samples]")
    ninputs, n_samples = source.shape
    if not 2 <= ninputs <= 64:
        raise ValueError(f"x has the shape {source.shape}; use 2 to 64 inputs")
    baselines = ninputs * (ninputs + 1) // 2
    channels = whole("numchans", numchans, min(2**20, 2**25 // baselines))
    deepest = min(1024, 2**26 // channels)
    depth = whole("taps_per_channel", taps_per_channel, deepest)
    given = None if taps is None else Taps.of("taps", taps, deepest * channels)
    if given and given.is_complex:
        raise ValueError("taps are complex; use real ones")
    timed = {
        "delay_s": delay_s,
        "delay_rate": delay_rate,
        "phase_rate_rad_s": phase_rate_rad_s,
    }
    for name, value in {**timed, "band_hz": band_hz}.items():
        if value is not None and samp_rate is None:
            raise ValueError(f"{name} is given without samp_rate; give that too")
    if mode not in ("spectrum", "continuum"):
        raise ValueError(f"mode is {mode!r}; use 'spectrum' or 'continuum'")
    continuum = mode == "continuum"
    if band_hz is not None and not continuum:
        raise ValueError("band_hz is given for a spectrum; use mode='continuum'")
    rate = 1.0 if samp_rate is None else samp_rate
    if not rate > 0:
        raise ValueError(f"samp_rate is {samp_rate!r}; use a positive rate in Hz")
    band = (
        [-np.inf, np.inf]
        if band_hz is None
        else [(f - center_freq) / rate for f in band_hz]
    )
    bins_at = (np.fft.fftfreq if source.is_complex else np.fft.rfftfreq)(channels)
    if (
        len(band) != 2
        or not ((bins_at > band[0] - 1e-12) & (bins_at < band[1] + 1e-12)).any()
    ):
        raise ValueError(
            f"band_hz is {band_hz!r}; give a low and a high end that hold a bin, "
            f"about the center_freq of {center_freq}"
        )
    columns = [
        _for_each("offset_samples", offset_samples, ninputs, 0),
        _for_each("delay_s", delay_s, ninputs, 0),
        _for_each("delay_rate", delay_rate, ninputs, 0),
        _for_each("phase_rad", phase_rad, ninputs, 0),
        _for_each("phase_rate_rad_s", phase_rate_rad_s, ninputs, 0),
        _for_each("gain", gain, ninputs, 1),
    ]

    def run(queue: _core.Queue, samples: int, out: int) -> None:
        correlator = _correlator(
            queue,
            threading.get_ident(),
            ninputs,
            channels,
            given,
            depth,
            source.input_type,
            remove_dc=bool(remove_dc),
            continuum=continuum,
            normalize=bool(normalize),
            shift=bool(shift),
        )
        correlator.reset()
        correlator.set_corrections(list(zip(*columns, strict=True)), rate, center_freq)
        correlator.set_band(*band)
        row_bytes = n_samples * (8 if source.is_complex else 4)
        rows = [samples + i * row_bytes for i in range(ninputs)]
        correlator.process(rows, [n_samples] * ninputs, 0, 0)
        if not correlator.flush(out, 1):
            raise ValueError(
                f"the inputs have {n_samples} samples, and once shifted they share no "
                "window of the filter; use more samples, or fewer channels or taps"
            )

    shape = (baselines, 1 if continuum else len(bins_at))
    return source.apply(run, shape, is_complex=True, is_double=source.is_double)
