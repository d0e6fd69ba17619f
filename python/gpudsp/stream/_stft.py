"""The short-time transform and its inverse."""

from typing import Any

from .. import _windows
from .._arguments import Taps, positive, whole
from ._stream import Stream

_MOST_POINTS = 2**24


def _segments(
    nperseg: int,
    noverlap: int | None,
    nfft: int | None,
    window: Any,
    samp_rate: float | None,
) -> dict[str, Any]:
    size = whole("nperseg", nperseg, _MOST_POINTS)
    shared = size // 2 if noverlap is None else noverlap
    return {
        "nperseg": size,
        "noverlap": whole("noverlap", shared, size - 1, -_MOST_POINTS),
        "nfft": size if nfft is None else whole("nfft", nfft, _MOST_POINTS, size),
        "window": Taps.of("window", _windows.values(window, size), _MOST_POINTS),
        "samp_rate": 1.0 if samp_rate is None else positive("samp_rate", samp_rate),
    }


class Stft(Stream):
    """Gives [..., frames, bins] of [..., samples]: signal.stft's values, with time first.

    Complex samples give nfft bins in FFT order, and real ones nfft // 2 + 1.

    Args:
        nperseg: the samples in a segment.
        noverlap, nfft: None is half of nperseg, and nperseg.
        window: as for scipy.signal.get_window, or an array of real values.
        scaling: "spectrum", "density" or "raw", for what the squared magnitudes are.
        detrend: "constant", "linear" or False.
        mode: "complex", "psd", "magnitude", "angle" or "phase", as signal.spectrogram's.
        two_sided: nfft bins for real samples too.
        boundary: the stream is taken to start and end with nperseg // 2 zeros,
        padded: and to end with as many more as complete a segment.
        samp_rate: in Hz, for a density. None is 1.
    """

    def __init__(
        self,
        nperseg: int = 256,
        *,
        noverlap: int | None = None,
        nfft: int | None = None,
        window: Any = "hann",
        scaling: str = "spectrum",
        detrend: str | bool = False,
        mode: str = "complex",
        two_sided: bool = False,
        boundary: bool = True,
        padded: bool = True,
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
        samp_rate: float | None = None,
    ) -> None:
        if boundary not in (True, False, None, "zeros"):
            raise ValueError(f"boundary is {boundary!r}; use True for zeros, or False")
        super().__init__(
            "stft",
            device,
            input_type,
            (-1,),
            **_segments(nperseg, noverlap, nfft, window, samp_rate),
            scaling=scaling,
            detrend="constant" if detrend is True else detrend or "none",
            mode=mode,
            two_sided=bool(two_sided),
            boundary=bool(boundary),
            padded=bool(padded),
            output_type=output_type,
        )


class Istft(Stream):
    """Gives [..., samples] of [..., frames, bins], and so inverts an Stft.

    Frames of nfft // 2 + 1 bins give real samples. With two_sided, frames of nfft bins
    give complex ones. The first nperseg // 2 samples are those of the Stft's boundary,
    if it had one. The other arguments are the Stft's.
    """

    def __init__(
        self,
        nperseg: int = 256,
        *,
        noverlap: int | None = None,
        nfft: int | None = None,
        window: Any = "hann",
        scaling: str = "spectrum",
        two_sided: bool = False,
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
        samp_rate: float | None = None,
    ) -> None:
        super().__init__(
            "istft",
            device,
            input_type,
            (),
            **_segments(nperseg, noverlap, nfft, window, samp_rate),
            scaling=scaling,
            two_sided=bool(two_sided),
            output_type=output_type,
        )

    @property
    def _frame(self) -> tuple[int, ...]:
        return (self._ports.width,)
