"""The demodulator, judged by its definition in float64."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from gnuradio.gpudsp.bench.demodulation_reference import BANDS, Definition

from operations.samples import random_samples, stored_as, values_of
from operations.spec import PAIR, SIDE_BY_SIDE, Block, Spec


@dataclass(frozen=True)
class Shape(Definition, Spec):
    batch: int = 1
    interleaved: bool = False
    output_type: str = "auto"

    name = "demodulator"
    methods: ClassVar = {"unrolled": 12, "general": 40}
    can_take_over, takes_real = True, False

    def as_stream(self):
        names = ("deemphasis_s", "squelch_db", "agc", "stereo")
        keywords = {name: getattr(self, name) for name in names}
        sizes = (self.mode, self.samp_rate, self.audio_rate_hz)
        return "Demodulator", self.name, sizes, keywords | {"squelch_hang_s": self.hang_s}

    def config(self):
        return super().config() | {"batch": self.batch}

    def item_shape(self, width):
        return (2,) if self.stereo else ()

    def usual_length(self):
        return max(int((2600 if self.step < 20 else 700) * self.step), 30) + 3

    def samples(self, n_in):
        """Noise whose level jumps about. For stereo, a pilot comes and goes in it."""
        rng = np.random.default_rng(0)
        x = random_samples(rng, "cf32", (self.batch, n_in))[1] / math.sqrt(2)
        if self.stereo:
            t = np.arange(n_in) / self.samp_rate
            pilot_hz = 8000 * np.sin(100 * t) ** 2 * np.sin(2 * np.pi * 19001 * t)
            x = np.exp(
                2j * np.pi * np.cumsum(pilot_hz + 1e4 * x.real, 1) / self.samp_rate
            )
        stay = math.ceil(1.7 * self.frame_size * self.step)
        levels_db = rng.choice([-12, -21.5, -21.5, -30, -30, -30], (self.batch, n_in))
        x *= 10 ** (levels_db[:, np.arange(n_in) // stay] / 20)
        raw = stored_as(x, self.input_type)[0]
        return raw, values_of(raw, self.input_type)

    def answer(self, x):
        return self.answer_and_frames(x)[0]


def sweep():
    """Every mode at whole and broken steps, up and down, with the rest at random."""
    rng = np.random.default_rng(5)
    narrow = [(12e3, 12e3), (48e3, 16e3), (25e3, 22050), (25e3, 11025), (6250, 48e3)]
    narrow += [(1e6 / 81, 8000.5), (320e3, 8e3)]
    wide = [(240e3, 48e3), (250e3, 44100), (1024e3, 32e3), (120e3, 120e3)]
    rows = [(mode, *rates, False) for mode in BANDS if mode != "wfm" for rates in narrow]
    rows += [("wfm", *rates, stereo) for rates in wide for stereo in (False, True)]
    rows += [("fm", 1, 1, False), ("fm", 1.6e6, 8e3, False), ("cw", 500, 48e3, False)]
    for mode, rate, audio_rate, stereo in rows:
        batch = int(rng.choice([1, 1, 2, 3, 11] if rate < 1e5 else [1, 3]))
        yield Shape(
            mode,
            rate,
            audio_rate,
            str(rng.choice(["cf32", "cf32", "ci16", "ci8", "cu8"])),
            rng.choice([None, None, 0, 50e-6, 750e-6]) if "fm" in mode else None,
            rng.choice([None, -20]),
            bool(rng.random() < 0.8),
            stereo,
            batch,
            bool(batch > 1 and rng.random() < 0.6),
        )


SWEEP = list(sweep())
SMALL = [("unrolled", Shape("nfm", 6e3, 3e3, squelch_db=-20, **SIDE_BY_SIDE), 700)]
EACH_PLAN = [
    ("unrolled", Shape("usb", 1500, 1500, "ci16"), 9000),
    ("unrolled", Shape("wfm", 240e3, 48e3, stereo=True, batch=2), 9000),
    ("general", Shape("am", 25e3, 11025, squelch_db=-20, **SIDE_BY_SIDE), 3000),
    ("general", Shape("cw", 200e3, 8e3, "cu8"), 20_000),
]
COMPILED = [(method, shape) for method, shape, _ in SMALL + EACH_PLAN[1:]]
BAD_CONFIGS = [
    ({"mode": "ssb"}, "mode is 'ssb'; use fm, nfm, wfm, am, usb, lsb or cw"),
    ({"input_type": "f32"}, "the input is real; use complex samples"),
    ({"samp_rate": 0}, "samp_rate is 0; use 500 to"),
    ({"samp_rate": math.nan}, "samp_rate is nan"),
    ({"audio_rate_hz": -1}, "audio_rate_hz is -1; use 500 to 768000"),
    ({"mode": "cw", "audio_rate_hz": 1000}, "audio_rate_hz is 1000; use 3000 to"),
    ({"samp_rate": 3e6, "audio_rate_hz": 48e3}, "tune or resample to at most 2416519"),
    ({"deviation_hz": -5}, "deviation_hz is -5; use"),
    ({"deemphasis_s": 75}, "deemphasis_s is 75; use 0 to 0.002"),
    ({"mode": "am", "deemphasis_s": 1e-4}, "deemphasis_s is 0.0001, but mode is am"),
    ({"mode": "usb", "deviation_hz": 5e3}, "deviation_hz is 5000, but mode is usb"),
    ({"squelch_db": [1, 2]}, "squelch_db has 2 values; use 1, or 3"),
    ({"squelch_db": [math.nan]}, "squelch_db is nan; use -300 to 300"),
    ({"squelch_hysteresis_db": -2}, "squelch_hysteresis_db is -2; use 0 to 60"),
    ({"squelch_hang_s": math.inf}, "squelch_hang_s is inf; use 0 to 3600"),
    ({"audio_bandwidth_hz": 2000}, "audio_bandwidth_hz is 2000; use 1.2 to 1200"),
    (
        {"stereo": True, "mode": "wfm"},
        "samp_rate is 6000; for stereo, use 120000 to 1024000",
    ),
    ({"stereo": True}, "stereo is set, but mode is nfm; use wfm"),
    ({"batch": 2**20 + 1}, "batch is 1048577"),
]
BLOCKS = [Block("demodulator", 1, {"mode": "fm", "samp_rate": 1e6}, takes_real=False)]
CALLS = [("demodulate", (PAIR, "nfm", 25e3, 8e3))]
