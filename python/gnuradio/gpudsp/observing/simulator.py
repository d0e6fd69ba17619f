"""A point source that drifts across the sky, as an array's receivers would record it.

Input i is s(t - d_i(t)) exp(-j 2 pi center_freq d_i(t)) + n_i(t), with d_i its geometric
delay, s white Gaussian noise that all share, and n_i white noise of its own. Two inputs
of one antenna see the same s, as from a source polarised halfway between their feeds.
"""

import math
import time
from collections.abc import Sequence

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import ArrayLike, NDArray

from gpudsp._arguments import whole
from gpudsp._times import Time

from .._failures import Fallible
from .._lifetime import KeptAlive
from ..gpudsp_python import _RunWatch
from .observation import (
    Site,
    Source,
    given_start_s,
    input_positions,
    number,
)
from .sky import Sky

Samples = NDArray[np.complex64]

# A block is delayed as one, by a phase slope, between margins that take the wrap-around.
_FFT = 1 << 14
_MARGIN = 1 << 10
_BLOCK = _FFT - 2 * _MARGIN
_KNOTS = 17  # the carrier's phase is interpolated between so many in a block


class sky_source(KeptAlive, Fallible, gr.sync_block):  # type: ignore[misc]
    """Simulates an array's receivers, with a port for each, as a point source drifts by.

    The arguments that it shares with `tracker` mean the same. Powers are of |x|^2. Every
    run starts from the first sample, whose tags give the rate, the centre and the time.
    """

    def __init__(
        self,
        latitude_deg: float,
        longitude_deg: float,
        antennas_enu_m: ArrayLike,
        *,
        samp_rate: float,
        center_freq: float,
        height_m: float = 0.0,
        input_antennas: Sequence[int] | None = None,
        ra_deg: float | None = None,
        dec_deg: float | None = None,
        body: str | None = None,
        start_time: Time | None = None,
        dut1_s: float | None = None,
        source_power: float = 1.0,
        noise_power: float = 1.0,
        seed: int = 0,
    ) -> None:
        site = Site.of(latitude_deg, longitude_deg, height_m, dut1_s)
        positions_m = input_positions(antennas_enu_m, input_antennas)
        super().__init__("sky_source", None, [np.complex64] * len(positions_m))
        self._positions_m, self.ninputs = positions_m, len(positions_m)
        self._sky = Sky(site, Source.of(ra_deg, dec_deg, body))
        self._rate_hz = number("samp_rate", samp_rate, 1, 1e11)
        self._carrier_hz = number("center_freq", center_freq, 0, 1e13)
        self._source_rms = math.sqrt(number("source_power", source_power, 0, 1e30))
        self._noise_rms = math.sqrt(number("noise_power", noise_power, 0, 1e30))
        self._seed = whole("seed", seed, 1 << 53, 0)
        self._given_start_s = given_start_s(start_time)
        self._runs = _RunWatch()
        self._rewind()

    def start(self) -> bool:
        self._failure.forget()
        if not self._runs.is_resumed(self.gateway):
            self._rewind()
        return True

    def _rewind(self) -> None:
        """With no start_time, sample 0 is now."""
        given = self._given_start_s
        self._start_s = time.time() if given is None else given
        self._latest: tuple[int, Samples] | None = None
        self._sent = 0

    def _tag_first_sample(self) -> None:
        whole_s, fraction_s = divmod(self._start_s, 1)
        carried_s, fraction_s = divmod(fraction_s + self._sent / self._rate_hz, 1)
        seconds = pmt.from_uint64(int(whole_s + carried_s))
        tags = {
            "rx_rate": pmt.from_double(self._rate_hz),
            "rx_freq": pmt.from_double(self._carrier_hz),
            "rx_time": pmt.make_tuple(seconds, pmt.from_double(fraction_s)),
        }
        for port in range(self.ninputs):
            for key, value in tags.items():
                self.add_item_tag(port, 0, pmt.intern(key), value)

    def work(self, _inputs: object, outputs: list[Samples]) -> int:
        count = len(outputs[0])
        try:
            samples = self.samples(count, self._sent)
            if self.nitems_written(0) == 0:
                self._tag_first_sample()
        except Exception as error:
            self._fail(f"the stream ends: {error}")
            return -1
        for output, row in zip(outputs, samples, strict=True):
            output[:] = row
        self._sent += count
        return count

    def samples(self, count: int, first: int = 0) -> Samples:
        """[input, count]. A sample is the same however the stream is cut."""
        made = np.empty((self.ninputs, count), np.complex64)
        done = 0
        while done < count:
            index, offset = divmod(first + done, _BLOCK)
            if self._latest is None or self._latest[0] != index:
                self._latest = index, self._block(index)
            part = self._latest[1][:, offset : offset + count - done]
            made[:, done : done + part.shape[1]] = part
            done += part.shape[1]
        return made

    def _white(self, stream: int, index: int) -> Samples:
        random = np.random.default_rng([self._seed, stream, index % (1 << 64)])
        parts = random.standard_normal(2 * _BLOCK, np.float32) * np.float32(0.5**0.5)
        return parts.view(np.complex64)

    def _block(self, index: int) -> Samples:
        knots = np.linspace(0, _BLOCK, _KNOTS)
        times_s = self._start_s + (index * _BLOCK + knots) / self._rate_hz
        block = np.empty((self.ninputs, _BLOCK), np.complex64)
        wave: dict[int, Samples] = {}
        for i, delays_s in enumerate(self._sky.delays_s(self._positions_m, times_s).T):
            late = delays_s[_KNOTS // 2] * self._rate_hz
            first, offset = divmod(index * _BLOCK - _MARGIN - round(late), _BLOCK)
            needed = range(first, first + (offset + _FFT - 1) // _BLOCK + 1)
            wave |= {n: self._white(0, n) for n in needed if n not in wave}
            shifted = np.concatenate([wave[n] for n in needed])[offset : offset + _FFT]
            slope = np.exp(-2j * np.pi * np.fft.fftfreq(_FFT) * (late - round(late)))
            delayed = np.fft.ifft(np.fft.fft(shifted) * slope)[_MARGIN:-_MARGIN]
            turns = np.interp(np.arange(_BLOCK), knots, delays_s * self._carrier_hz)
            block[i] = self._source_rms * delayed * np.exp(-2j * np.pi * turns)
            block[i] += self._noise_rms * self._white(1 + i, index)
        return block
