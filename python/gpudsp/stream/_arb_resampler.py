"""The resampler for any rate."""

from ctypes import byref, c_size_t

from .. import _core
from .._arguments import Taps, positive, whole
from .._arrays import Array
from ._stream import Stream


class ArbResampler(Stream):
    """Resamples [..., samples] by any rate, as the arb_resampler block does.

    Args:
        rate: outputs for each input, from 1e-6 to 1e6.
        taps: a real low-pass filter at flt_size times the input's rate, as for GNU
            Radio's pfb_arb_resampler. None designs one, which has no delay, and is flat
            to 0.4 of the lower rate.
        atten: the designed filter's stop band in dB, from 0.6 of the lower rate.
            Past 130, give an input_type or an output_type of doubles.
    """

    def __init__(
        self,
        rate: float,
        taps: Array | None = None,
        flt_size: int = 32,
        atten: float = 100,
        *,
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
    ) -> None:
        super().__init__(
            "arb_resampler",
            device,
            input_type,
            (),
            output_type=output_type,
            rate=positive("rate", rate),
            taps=Taps.if_any(taps, 2**22),
            flt_size=whole("flt_size", flt_size, 2**16),
            atten=positive("atten", atten),
        )

    @property
    def rate(self) -> float:
        """The one that was last set."""
        return float(self._config["rate"])

    def set_rate(self, rate: float) -> None:
        """Goes on at another rate, with no jump in time. The designed filter follows."""
        rate = positive("rate", rate)
        with self._lock:
            if self._kind:
                self._core.set_rate(rate)
            else:
                _core.call(
                    "arb_resampler_length", rate, 0, byref(c_size_t())
                )  # checks it
            self._config = self._config | {"rate": rate}
