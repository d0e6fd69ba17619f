"""The synthesizer, judged by its defining sum."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from gnuradio.gpudsp.bench import reference

from operations.samples import USUAL_FORMATS, random_samples
from operations.spec import PAIR, SIDE_BY_SIDE, TAPS, Block, Spec


@dataclass(frozen=True)
class Shape(Spec):
    numchans: int
    interpolation: int
    n_taps: int
    input_type: str = "cf32"
    complex_taps: bool = False
    batch: int = 1
    interleaved: bool = False
    output_type: str = "auto"

    name = "synthesizer"
    methods: ClassVar = dict.fromkeys(("tiled", "sliding", "split", "cufft"), 30)
    can_take_over = True

    def taps(self):
        kind = self.tap_type(self.complex_taps)
        return random_samples(np.random.default_rng(self.n_taps), kind, (self.n_taps,))[1]

    def samples(self, n_in):
        size = (self.batch, n_in, self.numchans)
        return random_samples(np.random.default_rng(0), self.input_type, size)

    def as_stream(self):
        rate = self.numchans / self.interpolation
        return "Synthesizer", "synthesizer", (self.numchans, self.taps(), rate), {}

    def config(self):
        names = ("numchans", "interpolation", "input_type", "batch")
        return {name: getattr(self, name) for name in names} | {"taps": self.taps()}

    def answer(self, x):
        taps = self.taps()
        return np.array([reference.synthesize(s, taps, self.interpolation) for s in x])

    def item_shape(self, width):
        return ()

    def usual_length(self):
        depth = -(-self.n_taps // self.interpolation)
        wanted = 6000 // self.numchans + depth + 40
        return min(wanted, 2**22 // self.n_taps // self.batch + 15)


def sweep(count=160):
    """Seeded shapes that reach every corner of every plan."""
    rng = np.random.default_rng(3)
    smooth = [*range(1, 11), 12, 14, 15, 16, 20, 21, 24, 25, 27, 32, 35, 40, 48, 49, 64]
    smooth += [80, 100, 104, 121, 128, 210, 256, 343, 500, 512, 625, 729, 1000, 1024]
    smooth += [1536, 2048, 3000, 4096, 8192, 16384]
    rough = [17, 19, 34, 97, 257, 1009, 4099]
    for _ in range(count):
        numchans = int(rng.choice(smooth + rough))
        ratios = [(1, 1), (1, 1), (2, 1), (2, 1), (3, 1), (4, 1), (8, 1), (4, 3), (5, 4)]
        hops = [numchans // up * down for up, down in ratios if numchans % up == 0]
        hop = int(rng.choice([*hops, rng.integers(numchans) + 1]))
        depth = min(
            rng.choice([1, 2, 3, 4, 7, 8, 16, 17, 33, 45, 90, 300]), 2**17 // numchans
        )
        batch = int(rng.choice([1, 1, 1, 2, 3, 5, 9])) if numchans < 2000 else 1
        yield Shape(
            numchans,
            hop,
            int(depth * hop - rng.integers(hop) * rng.integers(2)),
            str(rng.choice(["cf32"] * 4 + ["f32", *USUAL_FORMATS])),
            bool(rng.random() < 0.2),
            batch,
            bool(batch > 1 and rng.integers(2)),
        )


SWEEP = list(sweep())
SMALL = [
    ("sliding", Shape(8, 6, 50, "ci16", **SIDE_BY_SIDE), 90),
]
EACH_PLAN = [
    ("tiled", Shape(16, 16, 128, batch=2), 500),
    ("tiled", Shape(3, 2, 96, "i8", complex_taps=True), 2000),
    ("sliding", Shape(64, 64, 1024), 600),
    ("sliding", Shape(100, 50, 800, "cu8", complex_taps=True, batch=2), 90),
    ("sliding", Shape(1024, 1024, 4096), 40),
    ("split", Shape(2048, 1024, 20_000), 40),
    ("split", Shape(12, 7, 400, "f32", **SIDE_BY_SIDE), 200),
    ("cufft", Shape(97, 97, 400), 800),
    ("cufft", Shape(34, 20, 100, "ci8", **SIDE_BY_SIDE), 90),
]
COMPILED = [
    ("tiled", Shape(3, 2, 96, "i8", complex_taps=True)),
    ("sliding", Shape(256, 128, 2048)),
    ("split", Shape(4096, 4096, 2**16, "ci16", **SIDE_BY_SIDE)),
    ("cufft", Shape(2**20, 2**19, 2**21, "f32")),
]
BAD_CONFIGS = [
    ({"numchans": 0}, "numchans is 0; use 1 to 1048576"),
    ({"numchans": 2**20 + 1}, "numchans is 1048577"),
    ({"interpolation": 9}, r"interpolation is 9; use 1 to numchans \(8\)"),
    ({"taps": np.zeros(0, np.float32)}, "there are 0 taps"),
    ({"taps": [1, np.inf]}, r"taps\[1\] is inf"),
    ({"taps": None, "tap_type": "complex"}, "taps is NULL"),
    ({"taps": None, "atten": 141}, "atten is 141"),
    ({"taps": None, "passband": 0.6}, "passband is 0.6; use up to 0.566667, or"),
    ({"taps": None, "passband": 0.3}, "passband is 0.3, which loses what lies between"),
    (
        {"taps": None, "numchans": 32, "interpolation": 31},
        r"oversampled by only 1.03226 can be joined to just \d\d dB; oversample by 8/7",
    ),
    (
        {"taps": np.ones(257), "numchans": 2**20, "interpolation": 1},
        "257 taps reach over 257 frames of 1048576 channels; use at most 256 taps",
    ),
    ({"batch": 2**20 + 1}, "batch is 1048577"),
]
BLOCKS = [Block("synthesizer", 4, {"numchans": 4, "channel_map": [0]})]
CALLS = [("synthesize_poly", (PAIR.reshape(2, -1, 6), TAPS))]
