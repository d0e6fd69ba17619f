"""The recursive filter, judged by SciPy's sections in long double."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.signal
from gnuradio.gpudsp.bench.reference import relative_error

from operations.driver import dtype_of
from operations.samples import random_samples
from operations.spec import PAIR, SIDE_BY_SIDE, Spec

PAD = 27


def exactly(function, sos, x, **options):
    kind = np.result_type(sos, x, np.longdouble)
    y = function(sos.astype(kind), x.astype(kind), **options)
    return y.astype(np.result_type(sos, x, float))


def both_ways(sos, x, pad):
    """sosfiltfilt by its definition. SciPy's own finds its first state only in double."""
    before, after = x[:, pad:0:-1], x[:, -2 : -pad - 2 : -1]
    y = np.concatenate([2 * x[:, :1] - before, x, 2 * x[:, -1:] - after], 1)
    gain = np.prod(sos[:, :3].sum(1) / sos[:, 3:].sum(1))
    for _ in range(2):
        y = (scipy.signal.sosfilt(sos, y - y[:, :1]) + gain * y[:, :1])[:, ::-1]
    return y[:, pad : pad + x.shape[1]]


@dataclass(frozen=True)
class Shape(Spec):
    order: int
    decimation: int = 1
    input_type: str = "cf32"
    complex_taps: bool = False
    batch: int = 1
    interleaved: bool = False
    output_type: str = "auto"

    name = "iir"
    methods: ClassVar = {"scan": 10, "serial": 10}
    as_stream = None

    def sos(self):
        """A low-pass for its decimation. Complex taps move it up in frequency."""
        sos = scipy.signal.butter(self.order, 0.8 / max(self.decimation, 2), output="sos")
        # Blunt and sharp sections take turns, or a long cascade amplifies its rounding.
        turns = np.stack([np.arange(len(sos)), np.arange(len(sos))[::-1]], 1)
        sos = sos[turns.ravel()[: len(sos)]]
        return sos * np.exp(0.05j * (np.arange(6) % 3)) if self.complex_taps else sos

    def config(self):
        return {
            "sos": np.ascontiguousarray(self.sos()).view(float),
            "tap_type": "complex" if self.complex_taps else "real",
            "decimation": self.decimation,
            "input_type": self.input_type,
            "batch": self.batch,
        }

    def item_shape(self, width):
        return ()

    def usual_length(self):
        return 20_000 // self.batch + 50

    def samples(self, n_in):
        rng = np.random.default_rng(n_in)
        return random_samples(rng, self.input_type, (self.batch, n_in))

    def answer(self, x):
        return exactly(scipy.signal.sosfilt, self.sos(), x)[:, :: self.decimation]

    def filter_both_ways(self, caller, stream, raw, pad=PAD):
        n_in, dtype = raw.shape[1], dtype_of(self.tap_type(self.is_complex))
        between = caller.do(
            caller.queue.alloc, self.batch * (n_in + pad) * dtype.itemsize
        )
        size = (self.batch, -(-n_in // self.decimation))
        y = caller.call(
            lambda x, out: stream.filter_both_ways(*x, n_in, pad, between.address, out),
            [raw.swapaxes(0, 1) if self.interleaved else raw],
            size[::-1] if self.interleaved else size,
            dtype,
        )
        return y.T if self.interleaved else y

    def answer_both_ways(self, x, pad=PAD):
        return exactly(both_ways, self.sos(), x, pad=pad)[:, :: self.decimation]

    @property
    def is_complex(self):
        return self.complex_taps or self.input_type.startswith("c")

    def extras(self, caller, stream, got):
        raw, x = self.samples(700)
        y = self.filter_both_ways(caller, stream, raw)

        def judge():
            assert relative_error(y, self.answer_both_ways(x)) < self.allowed_error

        return judge


SWEEP = [
    Shape(8, 4, "f32"),
    Shape(8, 13),
    Shape(1, 1, "i16"),
    Shape(5, 3, "cu8", **SIDE_BY_SIDE),
    Shape(2, 2, "f32", True),
    Shape(7, 5, "ci16", True, batch=5),
    Shape(4, 7, "f32", batch=300),
    Shape(4, 2, "f32", batch=300, interleaved=True),
    Shape(3, 40, batch=21, interleaved=True),
    Shape(24, 2, "f32"),
    Shape(40, 2, batch=2, interleaved=True),
]
SMALL = [("scan", Shape(4, 3), 1500)]
EACH_PLAN = [
    ("scan", Shape(3, 2, "i16", True, **SIDE_BY_SIDE), 9000),
    ("serial", Shape(5, 2, batch=33), 100),
]
COMPILED = [
    ("scan", Shape(8, 4, "cf64", True, **SIDE_BY_SIDE)),
    ("serial", Shape(8, 4, "f32", output_type="i16")),
]
BAD_CONFIGS = [
    ({"sos": None}, "sos is NULL; give at least one section"),
    ({"sos": np.ones(7)}, "n_sos is 7; use 6 for each of 1 to 32 sections"),
    ({"sos": np.ones(6), "tap_type": "complex"}, "n_sos is 6; use 12 for each"),
    ({"sos": np.ones((33, 6))}, "n_sos is 198; use 6 for each of 1 to 32"),
    ({"sos": [1, 0, 0, 1, np.nan, 0]}, r"sos\[0\]\[4\] is nan; use finite values"),
    ({"sos": [1, 0, 0, 0, 1, 0]}, r"sos\[0\]\[3\] is 0; that is a0, so use 1"),
    ({"decimation": 2**24 + 1}, "decimation is 16777217; use 1 to 16777216"),
    ({"batch": 2**30}, "batch is 1073741824; with 4 samples kept for each stream"),
]
BLOCKS = []
CALLS = [("decimate", (PAIR[0], 3))]
