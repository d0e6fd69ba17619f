"""The channelizer, judged by its defining sum."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from gnuradio.gpudsp.bench import reference

from operations.samples import USUAL_FORMATS, random_samples
from operations.spec import PAIR, SIDE_BY_SIDE, TAPS, Block, Spec


@dataclass(frozen=True)
class Shape(Spec):
    numchans: int
    decimation: int
    n_taps: int
    input_type: str = "cf32"
    complex_taps: bool = False
    batch: int = 1
    interleaved: bool = False
    output_type: str = "auto"

    name = "channelizer"
    methods: ClassVar = dict.fromkeys(("sliding", "staged", "tiled", "cufft"), 50) | {
        "split": 25
    }
    can_take_over = True

    def taps(self):
        kind = self.tap_type(self.complex_taps)
        return random_samples(np.random.default_rng(self.n_taps), kind, (self.n_taps,))[1]

    def samples(self, n_in):
        return random_samples(
            np.random.default_rng(0), self.input_type, (self.batch, n_in)
        )

    def as_stream(self):
        rate = self.numchans / self.decimation
        return "Channelizer", "channelizer", (self.numchans, self.taps(), rate), {}

    def config(self):
        names = ("numchans", "decimation", "input_type", "batch")
        return {name: getattr(self, name) for name in names} | {"taps": self.taps()}

    def answer(self, x):
        sizes = self.taps(), self.numchans, self.decimation
        return np.array([reference.channelize(stream, *sizes) for stream in x])

    def usual_length(self):
        frames = min(10_000 // self.numchans + 70, 2**22 // self.n_taps // self.batch + 5)
        rest = np.random.default_rng(self.n_taps).integers(self.decimation)
        return frames * self.decimation + int(rest)


def sweep(count=308):
    """Seeded shapes that reach every corner of every plan."""
    rng = np.random.default_rng(2)
    smooth = [*range(1, 11), 12, 14, 15, 16, 20, 21, 24, 25, 27, 32, 35, 40, 48, 49, 64]
    smooth += [80, 100, 104, 121, 128, 210, 256, 343, 500, 512, 625, 729, 1000, 1024]
    smooth += [1536, 2048, 3000, 4096, 8192, 16384]
    rough = [17, 19, 34, 97, 257, 1009, 4099]
    for _ in range(count):
        numchans = int(rng.choice(smooth + rough))
        divisors = [numchans // r for r in (2, 2, 3, 4, 5, 8) if numchans % r == 0]
        decimation = rng.choice(
            [numchans, numchans, *divisors, *rng.integers(numchans, size=2) + 1]
        )
        per_channel = rng.choice([1, 2, 3, 4, 7, 8, 16, 17, 32, 45, 70])
        per_channel = min(per_channel, 2**17 // numchans)
        batch = int(rng.choice([1, 1, 1, 2, 3, 5, 9])) if numchans < 2000 else 1
        yield Shape(
            numchans,
            int(decimation),
            int(per_channel * numchans - rng.integers(numchans) * rng.integers(2)),
            str(rng.choice(["cf32", "cf32", "f32", *USUAL_FORMATS])),
            bool(rng.random() < 0.2),
            batch,
            bool(batch > 1 and rng.integers(2)),
        )


# Long frames: strips that end ragged, several bands, and large primes in either level.
LONG = [
    Shape(2250, 1898, 2250 * 20),
    Shape(2 * 7 * 211, 2216, 9000, "ci16", batch=2),
    Shape(53 * 67, 53 * 67, 9000, "f32", **SIDE_BY_SIDE),
    Shape(45_000, 33_750, 170_000),
]
SWEEP = [*sweep(), *LONG]
SMALL = [
    ("staged", Shape(8, 3, 50, "i8", **SIDE_BY_SIDE), 700),
]
EACH_PLAN = [
    ("staged", Shape(16, 16, 128, batch=2), 9000),
    ("staged", Shape(3, 3, 96, "ci16"), 7000),
    ("sliding", Shape(64, 64, 1024), 40_000),
    ("sliding", Shape(100, 50, 800, "cu8", complex_taps=True, batch=2), 9000),
    ("sliding", Shape(256, 128, 2048, "f32"), 20_000),
    ("tiled", Shape(1024, 1024, 4096), 40_000),
    ("tiled", Shape(210, 140, 4000, "ci8", batch=2), 12_000),
    ("tiled", Shape(128, 64, 512, "i16", **SIDE_BY_SIDE), 6000),
    ("split", Shape(1350, 1139, 4000, "f32", **SIDE_BY_SIDE), 25_000),
    ("cufft", Shape(97, 97, 400), 80_000),
    ("cufft", Shape(34, 20, 100, "f32", **SIDE_BY_SIDE), 3000),
]
COMPILED = [
    ("sliding", Shape(64, 64, 512)),
    ("sliding", Shape(100, 50, 1600, "cu8", complex_taps=True)),
    ("sliding", Shape(256, 128, 2048, "f32")),
    ("staged", Shape(3, 3, 96, "ci16")),
    ("staged", Shape(8, 3, 50, "i8", batch=5, interleaved=True)),
    ("tiled", Shape(210, 140, 20_000, "ci8", batch=3)),
    ("tiled", Shape(1024, 1024, 4096, "i16", batch=2, interleaved=True)),
    ("split", Shape(2 * 7 * 211, 2216, 9000, "ci16", output_type="cf16")),
    ("cufft", Shape(97, 97, 400)),
    ("cufft", Shape(2**20, 2**19, 2**21, "f32")),
    ("tiled", Shape(1000, 500, 16_000)),
    ("sliding", Shape(64, 32, 512, "cf64", output_type="cbf16")),
    ("staged", Shape(4, 4, 32, "cf16", output_type="cf16")),
]
BAD_CONFIGS = [
    ({"numchans": 0}, "numchans is 0; use 1 to 1048576"),
    ({"numchans": 2**20 + 1}, "numchans is 1048577"),
    ({"decimation": 9}, r"decimation is 9; use 1 to numchans \(8\)"),
    ({"taps": np.zeros(0, np.float32)}, "there are 0 taps"),
    (
        {"taps": [1 + 2j, complex(3, np.nan)]},
        r"taps\[1\] is nan",
    ),
    ({"taps": None, "tap_type": "complex"}, "taps is NULL"),
    ({"taps": None, "atten": 141}, "atten is 141"),
    ({"taps": None, "passband": -1}, "passband is -1; use a positive value up to 1.23"),
    ({"taps": None, "passband": 1.4}, "is 1.4; use up to 1.23333, or oversample by 3 or"),
    ({"batch": 2**20 + 1}, "batch is 1048577"),
]
BLOCKS = [Block("channelizer", 1 / 4, {"numchans": 4, "channel_map": [0]})]
CALLS = [("channelize_poly", (PAIR, TAPS, 8))]
