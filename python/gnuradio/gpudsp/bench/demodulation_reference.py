"""The demodulator's definition in float64, one step after another."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

Values = NDArray[Any]

# The flat band's top, its edge over that, and the high-pass.
BANDS = {
    "fm": (math.inf, 0.5, 0),
    "nfm": (3000, 2 / 3, 30),
    "wfm": (15000, 0.265, 10),
    "am": (5000, 0.5, 30),
    "usb": (3000, 0.5, 0),
    "lsb": (3000, 0.5, 0),
    "cw": (250, 1.2, 0),
}


def one_pole(pole: float, u: Values) -> Values:
    """v[m] = pole v[m - 1] + u[m] along the last axis, by doubling its reach."""
    v, reach = u.copy(), 1
    while reach < v.shape[-1]:
        v[..., reach:] += pole**reach * v[..., :-reach]
        reach *= 2
    return v


@dataclass(frozen=True)
class Definition:
    mode: str
    samp_rate: float
    audio_rate_hz: float
    input_type: str = "cf32"
    deemphasis_s: float | None = None
    squelch_db: float | None = None
    agc: bool = True
    stereo: bool = False

    hang_s: ClassVar = 0.021  # short, so that a short stream has many openings

    @property
    def step(self) -> Fraction:
        return Fraction(self.samp_rate) / Fraction(self.audio_rate_hz)

    @property
    def tolerance(self) -> float:
        """Between samples, taps are polynomials that are within 2e-4 at the flat band's
        top. Otherwise, de-emphasis is integrated to 1e-5, and a high-pass is the small
        difference of two sums."""
        return 2e-5 if self.step.denominator == 1 else 3e-4

    @property
    def frame_size(self) -> int:
        least = self.audio_rate_hz * max(0.005, 1 / self.samp_rate)
        return min(max(1 << max(math.ceil(math.log2(least)), 0), 8), 256)

    @property
    def tau_s(self) -> float:
        usual = 75e-6 if self.mode in ("nfm", "wfm") else 0
        return usual if self.deemphasis_s is None else self.deemphasis_s

    def detected(self, x: Values, origin: int) -> Any:
        """[channel, stream, time], where the stream begins at x[:, origin]."""
        if self.mode == "am":
            return abs(x)[None]
        if "fm" not in self.mode:
            return x[None]
        product = x * np.roll(x, 1, 1).conj()
        hz = (
            np.arctan2(product.imag + 0.0, product.real + 0.0)
            / 2
            / np.pi
            * self.samp_rate
        )
        sums = hz / (75e3 if self.mode == "wfm" else 5e3)
        if not self.stereo:
            return sums[None]
        hop, n = math.ceil(self.samp_rate / 1000), np.arange(x.shape[1]) - origin
        pilot = np.zeros_like(x)
        for middle in range(n[0] // hop * hop, n[-1], hop):
            near = abs(n - middle) < hop
            wave = np.cos(np.pi / 2 * (n[near] - middle) / hop) ** 2
            wave = wave * np.exp(2j * np.pi * 19000 / self.samp_rate * (n[near] - middle))
            pilot[:, near] += np.outer(hz[:, near] @ wave.conj() * 2 / hop, wave)
        share = np.clip((abs(pilot) ** 2 - 2000**2) / (4000**2 - 2000**2), 0, 1)
        subcarrier = np.sin(2 * np.angle(1j * pilot)) / np.sinc(38000 / self.samp_rate)
        return np.array([sums * (1 + sign * 2 * share * subcarrier) for sign in (1, -1)])

    def taps_at(self, fractions: Values) -> Any:
        """[output, tap], for the samples from half - 1 before each to half after."""
        rate, lower = self.samp_rate, min(self.samp_rate, self.audio_rate_hz)
        if self.mode == "fm" and self.step == 1 and not self.tau_s:
            return np.tile([1.0, 0.0], (len(fractions), 1))
        top = min(BANDS[self.mode][0], 0.4 * lower)
        side = {"usb": 1, "lsb": -1}.get(self.mode, 0)
        edge = min(BANDS[self.mode][1] * top, lower - 2 * top, 600 if side else math.inf)
        half, inside = math.ceil(1.695 / edge * rate), edge * 0.79 / 1.695
        high, low = (top + inside) / rate, (edge / 2 - inside) / rate
        cutoff = (high - low) / 2 if side else high
        distinct, which = np.unique(fractions, return_inverse=True)
        t = distinct[:, None] - np.arange(1 - half, half + 1)
        h = np.sinc(2 * cutoff * t)
        if tau := self.tau_s * rate:  # the first audio period of exp(-t / tau)
            nodes, weights = legendre.leggauss(24)  # type: ignore[no-untyped-call]
            delays = (nodes + 1) / 2 * min(float(self.step), 36 * tau)
            h = np.sinc(2 * cutoff * (t[..., None] - delays)) @ (
                weights * np.exp(-delays / tau)
            )
        h *= np.i0(0.1102 * (60 - 8.7) * np.sqrt(1 - (t / half) ** 2))
        h /= h.sum(1, keepdims=True)
        return (h * np.exp(1j * np.pi * side * (high + low) * t) if side else h)[which]

    def gains(self, u: Values, powers: Values) -> Values:
        """At the start of each frame. u is [stream, frame, output]."""
        size, gain = self.frame_size, np.ones(powers.shape)
        if "fm" not in self.mode and self.agc:
            hann = 2 * np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2 / size
            if self.mode == "am":
                level = np.maximum(0.45 * abs(u).max(2), u @ hann)
            else:
                level = np.maximum(0.95 * abs(u).max(2), np.sqrt(2 * u**2 @ hann))
            release = 10 ** (-30 / 20 * size / self.audio_rate_hz)
            for frame in range(1, level.shape[1]):
                level[:, frame] = np.maximum(
                    level[:, frame], release * level[:, frame - 1]
                )
            gain = 0.9 / np.maximum(level, 1e-7)
        elif self.mode in ("nfm", "wfm"):
            gain *= 0.9
        if self.squelch_db is not None:
            hang = round(self.hang_s * self.audio_rate_hz / size)
            has_signal = np.zeros(len(powers), bool)
            since = np.full(len(powers), np.inf)
            for frame, power in enumerate(powers.T):
                opens = power >= 10 ** (self.squelch_db / 10)
                stays = power >= 10 ** ((self.squelch_db - 3) / 10)
                has_signal = opens | has_signal & stays
                since = np.where(has_signal, 0, since + 1)
                gain[:, frame] *= since <= hang
        return gain

    def answer_and_frames(self, x: Values) -> tuple[Values, Values, Values]:
        """Also each frame's power, and whether it is open."""
        size, n_out = self.frame_size, math.ceil(x.shape[1] / self.step)
        m = np.arange((-(-n_out // size) + 1) * size + 1)
        scaled = m.astype(object) * self.step.numerator
        whole = (scaled // self.step.denominator).astype(int)
        rest = scaled[:-1] % self.step.denominator
        taps = self.taps_at((rest / self.step.denominator).astype(float))
        half, pad = taps.shape[1] // 2, taps.shape[1] + 2100
        x = np.pad(x, [(0, 0), (pad, pad + whole[-1] - x.shape[1])])
        windows = pad + whole[:-1, None] + np.arange(1 - half, half + 1)
        u = np.einsum("csmk,mk->csm", self.detected(x, pad)[..., windows], taps)
        if self.mode == "cw":
            turns = 700 * m[:-1] % self.audio_rate_hz / self.audio_rate_hz
            u = u * np.exp(2j * np.pi * turns)
        y = u = u.real
        if self.tau_s:
            pole = math.exp(-1 / self.audio_rate_hz / self.tau_s)
            y = one_pole(pole, (1 - pole) * y)
        if corner_hz := BANDS[self.mode][2]:
            pole = math.exp(-2 * np.pi * corner_hz / self.audio_rate_hz)
            y = one_pole(pole, (1 + pole) / 2 * np.diff(y, prepend=0))
        edges = pad + whole[::size]
        powers = np.add.reduceat(abs(x) ** 2, edges, 1)[:, :-1] / np.diff(edges)
        gains = self.gains(u[0].reshape(len(x), -1, size), powers)
        y = y[..., :n_out] * [np.interp(m[:n_out], m[:-1:size], g) for g in gains]
        y = np.clip(y, -1, 1) if "fm" not in self.mode and self.agc else y
        is_open = gains[:, :-1] + gains[:, 1:] > 0
        return np.moveaxis(y, 0, -1) if self.stereo else y[0], powers[:, :-1], is_open

    def config(self) -> dict[str, Any]:
        """The core's fields."""
        names = ("mode", "samp_rate", "audio_rate_hz", "input_type", "stereo")
        return {name: getattr(self, name) for name in names} | {
            "no_agc": not self.agc,
            "deemphasis_s": -1 if self.deemphasis_s == 0 else self.deemphasis_s,
            "squelch_db": None if self.squelch_db is None else [self.squelch_db],
            "squelch_hysteresis_db": 3,
            "squelch_hang_s": self.hang_s,
        }
