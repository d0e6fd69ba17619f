"""The circuit of a whole receiver, for `gpudsp bench flowgraph`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..gpudsp_python import demodulator, tuner
from .circuits import Circuit, Stream
from .stock import Port

SAMP_RATE, CHANNEL_RATE, AUDIO_RATE = 20_000_000, 25_000, 8000
BANDWIDTH_HZ, DEVIATION_HZ = 12_500, 2000
_PERIOD, _SPACING, _TONE = 2**16, 64, 3  # samples of the band, and bins of its spectrum


class Receiver(Circuit):
    """A band full of NFM stations to audio. Each sends one tone, at a phase of its own.

    It is judged by what the stations send, and has no stock form.
    """

    inputs, dtype, checked_items = 1, "float32", 64
    tolerance = 1e-2  # an audio filter's ripple, and the sidebands that a tuner cuts

    def __init__(self, stations: int) -> None:
        rng = np.random.default_rng(0)
        self._bins = (np.arange(stations) - stations // 2) * _SPACING
        self._tone_turns, self._carrier_turns = rng.random((2, stations, 1))
        self._tone_hz = _TONE * SAMP_RATE / _PERIOD

    def band(self) -> NDArray[Any]:
        turns = _TONE * np.arange(_SPACING) / _SPACING + self._tone_turns
        phases = DEVIATION_HZ / self._tone_hz * np.sin(2 * np.pi * turns)
        stations = np.exp(1j * (phases + 2 * np.pi * self._carrier_turns))
        spectrum = np.zeros(_PERIOD, complex)
        places = self._bins[:, None] + np.arange(-_SPACING // 2, _SPACING // 2)
        spectrum[places] = np.fft.fftshift(np.fft.fft(stations), 1)
        x = np.fft.ifft(spectrum)
        return np.asarray(0.9 * x / np.abs(x).max())

    def ours(self, graph: Any, sources: list[Any], **options: Any) -> list[Port]:
        tuners = tuner(
            self._bins * (SAMP_RATE / _PERIOD),
            out_rate_hz=CHANNEL_RATE,
            bandwidth_hz=BANDWIDTH_HZ,
            vector_output=True,
            **options,
        )
        audio = demodulator(
            "nfm",
            CHANNEL_RATE,
            AUDIO_RATE,
            vlen=len(self._bins),
            device=options["device"],
        )
        graph.connect(*sources, tuners, audio)
        return [(audio, 0)]

    def stock(self, graph: Any, sources: list[Any]) -> list[Port]:
        raise NotImplementedError("the receiver has no rivals")

    def rivals(self) -> dict[str, Circuit]:
        return {}

    def wanted(self, streams: list[Stream], items: range) -> NDArray[Any]:
        """NFM is 0.9 at 5 kHz, with 75 us of de-emphasis and a high-pass at 30 Hz."""
        hz = self._tone_hz
        gain = 0.9 * DEVIATION_HZ / 5000 / (1 + 2j * np.pi * hz * 75e-6) / (1 - 30j / hz)
        # The discriminator gives the mean frequency since the sample before.
        gain *= np.sinc(hz / CHANNEL_RATE) * np.exp(-1j * np.pi * hz / CHANNEL_RATE)
        turns = np.array(items) * (hz / AUDIO_RATE) + self._tone_turns
        return np.asarray((gain * np.exp(2j * np.pi * turns)).real.T)

    def samples_for(self, items: Any) -> Any:
        """Up to the sound itself, so that a latency includes the filters' waits."""
        return items * (SAMP_RATE // AUDIO_RATE)
