"""Convolutions for the core to do, and their answers. They are no streams, so no spec."""

import ctypes
from typing import NamedTuple

import numpy as np
import scipy.signal
from gpudsp import _convolution, _core


def random_array(shape, dtype, seed=0, bits=63):
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "i":
        return rng.integers(-(2**bits), 2**bits, shape, dtype)
    parts = rng.standard_normal((2, *np.atleast_1d(shape)))
    is_complex = np.dtype(dtype).kind == "c"
    return (parts[0] + 1j * parts[1] if is_complex else parts[0]).astype(dtype)


class Shape(NamedTuple):
    dtype: str
    summed: tuple  # (a, b, first, count) for each axis
    rows: tuple = ()  # (a, b) for each
    correlates: bool = False
    confines_nan: bool = False

    def __str__(self):
        axes = ["x".join(map(str, axis)) for axis in (*self.rows, *self.summed)]
        return "-".join(["convolver", self.dtype, *axes])

    def config(self, method="", **fields):
        return _convolution.config(
            tuple((a, b, 0, max(a, b)) for a, b in self.rows),
            self.summed,
            self.dtype,
            correlates=self.correlates,
            confines_nan=self.confines_nan,
            method=method.encode() or None,
            **fields,
        )

    def request(self, method=""):
        return Request(self.config(method))

    def samples(self):
        axes = (*self.rows, *self.summed)
        return [random_array([x[i] for x in axes], self.dtype, i) for i in (0, 1)]

    def answer(self, a, b, method="fft"):
        """By SciPy, a row at a time, in double precision or in wrapping integers."""
        wide = {"i": "i8", "f": "f8", "c": "c16"}[a.dtype.kind]
        rows = [max(pair) for pair in self.rows]
        a, b = (np.broadcast_to(x, (*rows, *x.shape[len(rows) :])) for x in (a, b))
        function = scipy.signal.correlate if self.correlates else scipy.signal.convolve
        method = "direct" if wide == "i8" else method
        window = tuple(slice(first, first + count) for *_, first, count in self.summed)
        each = [
            function(a[row].astype(wide), b[row].astype(wide), method=method)[window]
            for row in np.ndindex(*rows)
        ]
        return np.reshape(each, (*rows, *each[0].shape))

    def run(self, caller, method, a, b, **fields):
        config = self.config(method, **fields)
        made = caller.do(_core.Handle, "convolver", caller.queue, config, caller.limits)
        caller.plans.append(made.plan())
        scratch = caller.do(caller.queue.alloc, made.scratch_bytes() or 1)
        shape = [*map(max, self.rows), *(axis[3] for axis in self.summed)]
        return caller.call(
            lambda x, out: made.run(*x, out, scratch.address), [a, b], shape, self.dtype
        )


class Request(NamedTuple):
    """As a stream's."""

    config: ctypes.Structure

    def plan(self, limits, compiles=False):
        text = ctypes.create_string_buffer(200)
        _core.call("convolver_preview", self.config, limits, compiles, text, len(text))
        return text.value.decode()

    def compile(self, limits):
        return self.plan(limits, compiles=True)


def full(a, b):
    return a, b, 0, a + b - 1


def valid(a, b):
    return a, b, min(a, b) - 1, abs(a - b) + 1


def on_cpu(method):
    """The nearest plan that the CPU has."""
    return {"tiled": "direct", "three_levels": "two_levels"}.get(method, method)


# (method, shape). Between them they run every kernel.
SMALL_JOBS = [
    ("tiled", Shape("f4", (valid(9000, 8990),), correlates=True)),
    ("two_levels", Shape("f8", (full(9000, 300),), ((2, 1),), confines_nan=True)),
]
OTHER_PLANS = [
    ("direct", Shape("c8", (full(40, 35), full(3, 4)), ((1, 2),))),
    ("tiled", Shape("i8", (full(3, 2), full(1300, 150)))),
    ("one_level", Shape("f4", (full(20_000, 99),), confines_nan=True)),
    ("three_levels", Shape("c8", (full(50, 9), full(70, 80)), correlates=True)),
]
PROGRAMS = [SMALL_JOBS[0], OTHER_PLANS[-1]]

_LONG, _SHORT = random_array(9000, "c8"), random_array(1500, "c8", 1)
CALLS = [
    ("convolve", (_LONG, _SHORT[:31])),
    ("correlate", (_LONG, _SHORT)),
    ("fftconvolve", (_LONG.reshape(90, 100), _SHORT.reshape(30, 50))),
    ("oaconvolve", (_LONG.real, _SHORT.real)),
    ("hilbert", (_LONG.real,)),
]
