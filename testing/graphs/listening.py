"""Makes bands for gpudsp listen to hear, and reads what it has recorded."""

import csv
import wave
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

NOISE_WIDTH_HZ = 1.22 * 12.5e3  # of the usual channel's filter
TIME_DOUBT_S = 0.02  # an edge lies within a frame of 8 ms, which the filter smears


class Band:
    """White noise, to which transmissions are added. Their level is in dB over the noise
    in the usual channel."""

    def __init__(self, rate_hz, length_s, noise=0.003, seed=0):
        self.rate_hz = rate_hz
        parts = np.random.default_rng(seed).standard_normal(
            2 * round(rate_hz * length_s), np.float32
        )
        self.samples = parts.view(np.complex64) * np.float32(noise / np.sqrt(2))
        self._unit = noise * np.sqrt(NOISE_WIDTH_HZ / rate_hz)

    def times(self, start_s=0, end_s=np.inf):
        end = round(min(end_s * self.rate_hz, len(self.samples)))
        return np.arange(round(start_s * self.rate_hz), end) / self.rate_hz

    def add(self, offset_hz, level_db, t, envelope):
        first = round(t[0] * self.rate_hz)
        carrier = self._unit * 10 ** (level_db / 20) * np.exp(2j * np.pi * offset_hz * t)
        self.samples[first : first + len(t)] += carrier * envelope
        return self

    def fm(
        self, offset_hz, level_db, start_s=0, end_s=np.inf, tone_hz=1e3, peak_hz=2.5e3
    ):
        t = self.times(start_s, end_s)
        phase = peak_hz / tone_hz * np.sin(2 * np.pi * tone_hz * t)
        return self.add(offset_hz, level_db, t, np.exp(1j * phase))

    def am(self, offset_hz, level_db, start_s=0, end_s=np.inf, tone_hz=1e3):
        t = self.times(start_s, end_s)
        return self.add(offset_hz, level_db, t, 1 + 0.7 * np.sin(2 * np.pi * tone_hz * t))

    def carrier(self, offset_hz, level_db, start_s=0, end_s=np.inf):
        return self.add(offset_hz, level_db, self.times(start_s, end_s), 1)

    def filter(self, gain_db):
        """By a function of the frequency over the rate."""
        gain = 10 ** (gain_db(np.fft.fftfreq(len(self.samples))) / 20)
        self.samples = np.fft.ifft(np.fft.fft(self.samples) * gain).astype(np.complex64)
        return self

    def save(self, center_hz=100e6):
        """Gives the start of a command line that listens to it."""
        self.samples.tofile("band.cf32")
        return f"listen band.cf32 --rate {self.rate_hz} --freq {center_hz}"


class Row(NamedTuple):
    freq_hz: float
    start_s: float
    end_s: float
    snr_db: float
    audio: np.ndarray
    rate_hz: int
    cells: dict

    def tone(self):
        """The frequency of the strongest one, and its power over all the rest in dB."""
        power = abs(np.fft.rfft(self.audio * np.hanning(len(self.audio)))) ** 2
        peak = power.argmax()
        own = power[max(peak - 4, 0) : peak + 5].sum()
        freq_hz = peak * self.rate_hz / len(self.audio)
        return freq_hz, 10 * np.log10(own / (power.sum() - own))


def rows_in(folder="out", others=()):
    """By frequency and time. Every file must be whole, and just as the log says."""
    with open(Path(folder, "log.csv"), newline="", encoding="utf-8") as log:
        lines = list(csv.DictReader(log))
    names = sorted([*(cells["file"] for cells in lines), "log.csv", *others])
    assert sorted(path.name for path in Path(folder).iterdir()) == names
    rows = []
    for cells in lines:
        assert None not in (*cells, *cells.values())
        path = Path(folder, cells["file"])
        with wave.open(str(path)) as wav:
            channels, width, rate_hz, n = wav.getparams()[:4]
            audio = np.frombuffer(wav.readframes(n), "<i2") / 32767
        assert (channels, width, len(audio), path.stat().st_size) == (1, 2, n, 44 + 2 * n)
        freq_hz, start_s, duration_s, snr_db = (
            float(cells[key]) for key in ("freq_hz", "start_s", "duration_s", "snr_db")
        )
        assert duration_s == pytest.approx(n / rate_hz, abs=1e-6)
        rows.append(
            Row(freq_hz, start_s, start_s + duration_s, snr_db, audio, rate_hz, cells)
        )
    return sorted(rows, key=lambda row: row[:2])


def assert_heard(rows, expected, center_hz=100e6, doubt_s=TIME_DOUBT_S):
    """Each expected one is its offset from the centre, its start and its end."""
    found = [(row.freq_hz - center_hz, row.start_s, row.end_s) for row in rows]
    assert found == [pytest.approx(each, abs=doubt_s) for each in sorted(expected)], found
