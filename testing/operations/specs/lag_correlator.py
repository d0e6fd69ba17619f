"""The lag correlator, judged by SciPy."""

from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np
import scipy.signal
from gpudsp import _c

from operations.samples import random_samples
from operations.spec import PAIR, Block, Spec


@dataclass(frozen=True)
class Shape(Spec):
    ninputs: int
    length: int
    max_lag: int
    input_type: str = "cf32"
    echoes: bool = False  # input i is input 0, i samples late
    output_type: str = "auto"

    name, has_inputs, has_streams = "lag_correlator", True, False
    can_narrow = False
    methods: ClassVar = {"four_step": 5, "cufft": 10}
    plain_kernels = ("ops/lag/peaks.cu",)

    def as_stream(self):
        return "LagCorrelator", self.name, (self.ninputs, self.length, self.max_lag), {}

    def config(self):
        return {k: v for k, v in asdict(self).items() if k != "echoes"}

    def prepare(self, stream):
        stream.set_band(-0.5, 0.5)
        stream.set_whiten(False)

    def item_shape(self, width):
        return self.ninputs - 1, 2 * self.max_lag + 1

    def samples(self, n_in):
        rng = np.random.default_rng(0)
        both = random_samples(rng, self.input_type, (self.ninputs, n_in))
        for array in both if self.echoes else ():
            array[1:] = [np.roll(array[0], i, 0) for i in range(1, self.ninputs)]
        return both

    def usual_length(self):
        return int((2.5 if self.length > 20_000 else 11.5) * self.length)

    def answer(self, x):
        length, max_lag = self.length, self.max_lag
        stretches = np.pad(x, [(0, 0), (0, -x.shape[1] % length)]).reshape(
            len(x), -1, length
        )
        lags = slice(length - 1 - max_lag, length + max_lag)
        return np.array(
            [
                [scipy.signal.correlate(row, reference)[lags] for row in others]
                for reference, *others in stretches.transpose(1, 0, 2)
            ]
        )

    def extras(self, caller, stream, got):
        first = caller.upload(got[0])
        peaks = (_c.struct("lag_peak") * (self.ninputs - 1))()
        caller.do(stream.peaks, first.address, 1, peaks)

        def judge():
            assert [round(p.lag_samples) for p in peaks] == list(range(1, self.ninputs))

        return judge


SWEEP = [
    Shape(2, 1, 0, "cf32"),
    Shape(3, 100, 99, "f32"),
    Shape(64, 1000, 24, "ci8"),
    Shape(2, 4096, 4095, "cf32"),
    Shape(5, 9000, 0, "cu8"),
    Shape(2, 30_000, 2768, "i16"),
    Shape(3, 40_000, 1000, "ci16"),
    Shape(2, 65_536, 65_535, "i8"),
    Shape(2, 150_001, 7, "cf32"),
    Shape(4, 300_000, 250_000, "cf32"),
]
SMALL = [
    ("cufft", Shape(3, 100, 99, "f32", echoes=True), 350),
]
EACH_PLAN = [
    ("four_step", Shape(3, 9000, 50, "ci8", echoes=True), 22_000),
    ("four_step", Shape(2, 130_001, 2000, "cf32", echoes=True), 140_000),
    ("cufft", Shape(2, 1000, 24, "cu8", echoes=True), 3500),
]
COMPILED = [
    ("four_step", Shape(3, 100_000, 50, "f32")),
    ("cufft", Shape(2, 100, 99, "ci8")),
]
BAD_CONFIGS = [
    ({"ninputs": 1}, "ninputs is 1; use 2 to 64"),
    ({"ninputs": 2, "length": 0}, "length is 0; use 1 to 134217728"),
    ({"ninputs": 64, "length": 2**22 + 1}, "length is 4194305; use 1 to 4194304"),
    ({"max_lag": 100}, "max_lag is 100; use less than the length, 100"),
]
BLOCKS = [Block("lag_correlator", 1 / 64, {"ninputs": 2, "length": 64, "max_lag": 3})]
CALLS = [("estimate_delay", tuple(PAIR))]
