"""The resampler, judged by SciPy."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.signal

from operations.samples import USUAL_FORMATS, random_samples
from operations.spec import PAIR, SIDE_BY_SIDE, TAPS, Block, Spec

ALIGNMENTS = ("stock", "causal", "centered")


def start_of(align, n_taps, up):
    starts = {
        "stock": (n_taps - 1) // up * up,
        "causal": 0,
        "centered": (n_taps - 1) // 2,
    }
    return starts[align]


def by_scipy(x, taps, up, down, align):
    """The ceil(N up / down) outputs of the last axis, in float64."""
    x, taps = (
        np.asarray(v, np.result_type(v, float)) for v in map(np.asarray, (x, taps))
    )
    count = -(-x.shape[-1] * up // down)
    # Zeros before the taps put the start on a whole output.
    start = start_of(align, len(taps), up)
    skipped = -(-start // down)
    taps = np.pad(taps, (skipped * down - start, up + down))
    if len(taps) > 60 * up * down:  # upfirdn would be slow
        spread = np.zeros((*x.shape[:-1], x.shape[-1] * up), x.dtype)
        spread[..., ::up] = x
        taps = taps.reshape(*[1] * (x.ndim - 1), -1)
        y = scipy.signal.fftconvolve(spread, taps, axes=-1)[..., ::down]
    else:
        y = scipy.signal.upfirdn(taps, x, up, down)
    return y[..., skipped : skipped + count]


@dataclass(frozen=True)
class Shape(Spec):
    up: int
    down: int
    n_taps: int
    input_type: str = "cf32"
    complex_taps: bool = False
    align: str = "causal"
    batch: int = 1
    interleaved: bool = False
    output_type: str = "auto"

    name = "resampler"
    methods: ClassVar = dict.fromkeys(("direct", "tiled", "fft"), 150) | {"two_levels": 6}
    can_take_over = True

    def taps(self):
        kind = self.tap_type(self.complex_taps)
        return random_samples(np.random.default_rng(self.n_taps), kind, (self.n_taps,))[1]

    def samples(self, n_in):
        return random_samples(
            np.random.default_rng(0), self.input_type, (self.batch, n_in)
        )

    def as_stream(self):
        given = (self.up, self.down, self.taps())
        return "Resampler", "resampler", given, {"align": self.align}

    def config(self):
        same = {name: getattr(self, name) for name in ("align", "input_type", "batch")}
        return same | {
            "interpolation": self.up,
            "decimation": self.down,
            "taps": self.taps(),
        }

    def item_shape(self, width):
        return ()

    def answer(self, x):
        return by_scipy(x, self.taps(), self.up, self.down, self.align)

    def methods_on(self, limits):
        """Also none, which chooses for each call."""
        if limits:
            is_array = self.input_type[-3:] in ("f32", "f64")
            is_long = self.n_taps > 1000 * max(self.up, self.down, 15)
            methods = [
                m for m in super().methods_on(limits) if m != "two_levels" or is_long
            ]
            return ["", *methods] + ["general"] * is_array
        # Each branch has a spectrum for each column, so a large ratio has too many.
        return ["", "direct"] + ["fft"] * (self.up * self.down < 5000)

    def usual_length(self):
        periods = 90_000 // max(self.up, self.down) // min(self.batch, 8) + 3
        products = self.batch * (self.n_taps + self.up)
        return min(periods, 2**25 // products + 1) * self.down + self.down // 3

    def inputs_to_judge(self):
        """Also one that is shorter than the filter."""
        raw, x = self.samples(self.usual_length())
        short = max(self.n_taps // self.up // 3, 1)
        return [(raw, self.answer(x)), (raw[:, :short], self.answer(x[:, :short]))]


def sweep(count=240):
    """Seeded shapes that reach every corner of every plan."""
    rng = np.random.default_rng(3)
    ratios = [(1, 1), (1, 1), (3, 3), (6, 4), (10, 15), (8, 2), (4, 32), (48000, 44100)]
    ratios += [(1, d) for d in (2, 3, 4, 5, 8, 10, 16, 25, 64, 100, 192, 1000)]
    ratios += [(i, 1) for i in (2, 3, 4, 5, 8, 16, 64, 300)]
    ratios += [(2, 3), (3, 2), (4, 5), (6, 5), (13, 15), (7, 64), (7, 128), (64, 37)]
    ratios += [(160, 147), (384, 175), (384, 3125), (1009, 2), (2003, 2011), (3, 1001)]
    for _ in range(count):
        up, down = ratios[rng.integers(len(ratios))]
        if rng.random() < 0.2:
            up, down = (int(v) for v in rng.integers(1, 50, 2))
        wider = max(up, down)
        lengths = [1, 2, up, wider + 1, 5 * wider, 20 * wider + 1, 20 * wider + 1]
        lengths += [33 * wider, 70 * wider, 300 * wider, 3000 * wider]
        batch = int(
            rng.choice([1, 1, 1, 2, 3, 5, 20, 64] if wider < 200 else [1, 1, 2, 3])
        )
        n_taps = int(rng.choice([n for n in lengths if n * batch <= 200_000]))
        yield Shape(
            up,
            down,
            n_taps - int(rng.integers(min(n_taps, wider)) * rng.integers(2)),
            str(
                rng.choice(["cf32", "cf32", "cf32", "f32", "f32", "f32", *USUAL_FORMATS])
            ),
            bool(rng.random() < 0.2),
            str(rng.choice(ALIGNMENTS)),
            batch,
            bool(batch > 1 and rng.random() < 0.6),
        )


SWEEP = list(sweep())
SMALL = [
    ("tiled", Shape(4, 5, 101, "cu8", align="stock", batch=2), 900),
    ("fft", Shape(1, 1, 900, align="centered"), 5000),
]
EACH_PLAN = [
    ("direct", Shape(3, 7, 500, "i16", True, "stock", 2), 3000),
    ("direct", Shape(2, 1, 9, **SIDE_BY_SIDE), 1000),
    ("general", Shape(3, 2, 100, **SIDE_BY_SIDE), 1000),
    ("tiled", Shape(1, 16, 321), 60_000),
    ("tiled", Shape(8, 1, 161, "f32", align="centered"), 9000),
    ("tiled", Shape(160, 147, 3201, "ci16", complex_taps=True), 9000),
    ("tiled", Shape(1, 192, 3841, batch=20, interleaved=True), 9000),
    ("fft", Shape(3, 2, 30_000, "f32", batch=2), 20_000),
    ("fft", Shape(1, 4, 2000, "ci8", True, **SIDE_BY_SIDE), 12_000),
    ("two_levels", Shape(3, 2, 30_000, "f32", batch=2), 50_000),
]
COMPILED = [
    ("direct", Shape(1, 1000, 300_000, "i16", complex_taps=True)),
    ("general", Shape(4, 5, 101, "f64", complex_taps=True)),
    ("tiled", Shape(4, 5, 101, "cu8")),
    ("tiled", Shape(384, 3125, 62_501, "f32", batch=2)),
    ("tiled", Shape(1, 192, 3841, batch=20, interleaved=True)),
    ("fft", Shape(3, 2, 100_000, "f32")),
    ("fft", Shape(1, 1, 900)),
    ("two_levels", Shape(1, 1, 100_000)),
]
BAD_CONFIGS = [
    ({"interpolation": 0}, "interpolation is 0; use 1 or more"),
    ({"decimation": 0}, "decimation is 0; use 1 or more"),
    (
        {"interpolation": 2**24 + 1},
        "interpolation is 16777217; use at most 16777216, in lowest",
    ),
    ({"decimation": 2**32 - 1}, "decimation is 4294967295; use at most 16777216"),
    (
        {"taps": None, "interpolation": 1_000_003, "decimation": 1_000_000},
        r"the filter for 1000003/1000000 would have 328\d{5} taps, and the limit is "
        "16777216; use a simpler ratio",
    ),
    ({"taps": None, "fractional_bw": 0.5 - 1e-12}, "would have inf taps"),
    (
        {"taps": None, "fractional_bw": 0.5},
        "fractional_bw is 0.5; use a value between 0 and 0.5",
    ),
    ({"taps": None, "fractional_bw": np.nan}, "fractional_bw is nan"),
    ({"taps": np.float32([1, np.inf])}, r"taps\[1\] is inf; use finite taps"),
    (
        {"taps": [1 + 1j, complex(1, np.nan)]},
        r"taps\[1\] is nan",
    ),
    ({"taps": np.zeros(2**24 + 1, np.float32)}, "there are 16777217 taps; use 1 to"),
    ({"batch": 2**30 + 1}, "batch is 1073741825; use 1 to 1073741824"),
    ({"align": "left"}, "align is 'left'; use stock, causal or centered"),
    ({"method": "tiled"}, "the CPU cannot run this shape by the method 'tiled'"),
]
BLOCKS = [Block("resampler", 2 / 3, {"interpolation": 2, "decimation": 3})]
CALLS = [("resample_poly", (PAIR[0], 4, 5)), ("upfirdn", (TAPS, PAIR, 3, 2))]
