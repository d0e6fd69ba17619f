"""A whole life of each core object, for the sanitizers and for tests of failures.

Every input and output has an allocation of exactly its size, and no output is
initialised. So a sanitizer sees any access beyond them, and any result left unwritten.
"""

import ctypes
import itertools
from functools import cached_property

import numpy as np
from gnuradio.gpudsp.bench import reference
from gpudsp import _core

from operations import core_channelizer, core_resampler, core_welch, core_xcorr
from operations.core import TOLERANCE, methods_that_fit, ragged_pieces
from operations.delays import delayed_noise
from operations.samples import random_samples

LIBRARY = ctypes.CDLL(_core.__file__)  # for the calls that only blocks make
LIBRARY.gpudsp_last_error.restype = ctypes.c_char_p


def c_call(name, *arguments):
    """An int is passed in 64 bits, and an array by its address."""
    values = [a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments]
    wide = [ctypes.c_uint64(v) if isinstance(v, int) else v for v in values]
    if getattr(LIBRARY, f"gpudsp_{name}")(*wide):
        raise RuntimeError(LIBRARY.gpudsp_last_error().decode())


class Caller:
    """Makes each call to the core, so that a subclass can deal with failures."""

    def __init__(self, device, limits=None):
        self.queue, self.limits = self.do(_core.Queue, device), limits
        self.plans = []

    def do(self, function, *arguments):
        return function(*arguments)

    def stream(self, target, run):
        """run() takes the target from the start of a stream to its end."""
        return run()

    def make(self, kind, request):
        made = self.do(kind, self.queue, request, self.limits)
        self.plans.append(made.plan)
        return made

    def upload(self, array):
        array = np.ascontiguousarray(array)
        memory = self.do(self.queue.alloc, array.nbytes)
        self.do(self.queue.upload, memory.address, array.ctypes.data, array.nbytes)
        return memory

    def download(self, memory, shape, dtype):
        array = np.empty(shape, dtype)
        self.do(self.queue.download, array.ctypes.data, memory.address, array.nbytes)
        return array

    def call(self, work, inputs, shape, dtype=np.complex64):
        """What work(the inputs' addresses, the output's) writes."""
        sources = [self.upload(array) for array in inputs]
        out = self.do(self.queue.alloc, int(np.prod(shape)) * np.dtype(dtype).itemsize)
        self.do(work, [source.address for source in sources], out.address)
        return self.download(out, shape, dtype)


class Case:
    """run(caller) gives what `wanted` holds, to within the tolerance."""

    method = ""  # the plan that is forced on a GPU
    path = ""  # or the source of a kernel that has no constants
    tolerance = TOLERANCE

    def __str__(self):
        return f"{type(self).__name__.lower()} {self.method} {self.shape}".replace(
            "  ", " "
        ).strip()

    def fits(self, limits):
        return not self.method or any(
            methods_that_fit(self.shape.request, [self.method], limits)
        )

    def compile(self, limits):
        if self.method:
            self.shape.request(self.method).compile(limits)
        if self.path:
            _core.compile(self.path, limits.arch)

    def check(self, caller, got):
        if caller.queue.limits and self.method:
            assert caller.plans, "no plan was made"
            assert all(self.method in plan for plan in caller.plans), caller.plans
        error = reference.relative_error(got, self.wanted)
        assert error < self.tolerance, f"the relative error is {error:.1e}"


class Planned(Case):
    def __init__(self, method, shape, n_in):
        self.method, self.shape, self.n_in = method, shape, n_in

    def make(self, caller, kind, *more):
        method = self.method if caller.queue.limits else ""
        return caller.make(kind, self.shape.request(method, *more))

    def batch_call(self, caller, work, inputs, shape, dtype=np.complex64):
        """Inputs and result are [stream, time, ...], whatever their order in memory."""
        if not self.shape.interleaved:
            return caller.call(work, inputs, shape, dtype)
        inputs = [array.swapaxes(0, 1) for array in inputs]
        swapped = (shape[1], shape[0], *shape[2:])
        return caller.call(work, inputs, swapped, dtype).swapaxes(0, 1)


class Filter(Planned):
    """A second object takes the stream over halfway."""

    @cached_property
    def data(self):
        return self.shape.case(self.n_in)

    @property
    def wanted(self):
        return self.data[1]

    def run(self, caller):
        first, second = (self.make(caller, self.kind) for _ in range(2))
        pieces = ragged_pieces(self.data[0], 1, self.n_in)
        self.process(caller, first, self.data[0])
        caller.do(first.reset)
        parts = [self.process(caller, first, piece) for piece in pieces[:5]]
        caller.do(second.take_over, first)
        del first
        parts += [self.process(caller, second, piece) for piece in pieces[5:]]
        return np.hstack(parts + self.finish(caller, second))

    def process(self, caller, target, raw):
        n_in = raw.shape[1]
        count = target.output_count(n_in)
        return self.outputs(
            caller, lambda x, out: target.process(*x, n_in, out, count), [raw], count
        )


class Channelizer(Filter):
    kind = _core.Channelizer

    def outputs(self, caller, work, inputs, count):
        size = (self.shape.batch, count, self.shape.numchans)
        return self.batch_call(caller, work, inputs, size)

    def finish(self, caller, target):
        return []


class Resampler(Filter):
    kind = _core.Resampler

    def outputs(self, caller, work, inputs, count):
        size = (self.shape.batch, count)
        return self.batch_call(caller, work, inputs, size, self.shape.out_dtype)

    def finish(self, caller, target):
        count = target.flush_count()
        return [self.outputs(caller, lambda _, out: target.flush(out, count), [], count)]


class Welch(Planned):
    tolerance = core_welch.TOLERANCE

    @cached_property
    def samples(self):
        return self.shape.samples(self.n_in)

    @cached_property
    def wanted(self):
        return self.shape.answer(self.samples[1])

    def run(self, caller):
        welch = self.make(caller, _core.Welch)
        caller.do(welch.set_samp_rate, core_welch.RATE)
        dtype = np.complex64 if self.shape.result == "cross" else np.float32

        def spectra(work, inputs, count):
            size = (self.shape.batch, count, welch.bins)
            return self.batch_call(caller, work, inputs, size, dtype)

        def process(raw):
            n_in = raw.shape[2]
            count = welch.output_count(n_in)
            return spectra(lambda x, out: welch.process(x, n_in, out, count), raw, count)

        def stream():
            parts = list(map(process, ragged_pieces(self.samples[0], 2, self.n_in)))
            count = min(welch.pending_segments, 1)
            last = spectra(lambda _, out: welch.flush(out, count), [], count)
            return np.hstack([*parts, last])

        return caller.stream(welch, stream)


class Xcorr(Planned):
    """n_in counts frames."""

    tolerance = core_xcorr.TOLERANCE

    @cached_property
    def samples(self):
        return self.shape.samples(self.n_in)

    @cached_property
    def wanted(self):
        return self.shape.answer(self.samples[1])

    def run(self, caller):
        shape = self.shape
        skew = 5 if shape.channelized else 2 * shape.numchans
        xcorr = self.make(caller, _core.Xcorr, 20 * skew + 200)
        caller.do(xcorr.set_band, *core_xcorr.BAND)
        if shape.steered:
            tuning = core_xcorr.RATE, core_xcorr.CENTER
            caller.do(xcorr.set_corrections, shape.corrections(), *tuning)
        size = (shape.ninputs * (shape.ninputs + 1) // 2, xcorr.bins)

        def process(pieces):
            counts = [len(piece) for piece in pieces]
            count = xcorr.output_count(counts)
            return caller.call(
                lambda x, out: xcorr.process(x, counts, out, count),
                pieces,
                (count, *size),
            )

        def stream():
            calls = core_xcorr.at_different_paces(self.samples[0], skew, self.n_in)
            parts = list(map(process, calls))
            count = min(xcorr.pending_frames, 1)
            last = caller.call(lambda _, out: xcorr.flush(out, count), [], (count, *size))
            return np.concatenate([*parts, last])

        return caller.stream(xcorr, stream)


class LagShape(tuple):
    """ninputs, length, max_lag, input_type"""

    def __str__(self):
        return "-".join(map(str, self))

    def request(self, method):
        return _core.LagRequest(*self, method)


class Lag(Planned):
    """n_in is no multiple of the length. Input i is input 0, i samples late."""

    path = "ops/lag/peaks.cu"

    @cached_property
    def samples(self):
        rng, inputs = np.random.default_rng(0), self.shape[0]
        return [
            np.array([np.roll(first, i, 0) for i in range(inputs)])
            for first in random_samples(rng, self.shape[3], (self.n_in,))
        ]

    @cached_property
    def wanted(self):
        x, (_, length, max_lag, _) = self.samples[1], self.shape
        x = np.pad(x, [(0, 0), (0, -self.n_in % length)]).reshape(len(x), -1, length)
        return np.array(
            [
                [reference.lags(row, first, max_lag) for row in others]
                for first, *others in x.swapaxes(0, 1)
            ]
        )

    def run(self, caller):
        lag, size = self.make(caller, _core.LagCorrelator), self.wanted.shape[1:]
        caller.do(lag.set_band, -0.5, 0.5)
        caller.do(lag.set_whiten, False)

        def process(raw):
            n_in = raw.shape[1]
            count = lag.output_count(n_in)
            return caller.call(
                lambda x, out: lag.process(x, n_in, out, count), raw, (count, *size)
            )

        def stream():
            parts = list(map(process, ragged_pieces(self.samples[0], 1, self.n_in)))
            last = caller.call(lambda _, out: lag.flush(out, 1), [], (1, *size))
            return np.concatenate([*parts, last])

        lags = caller.stream(lag, stream)
        first = caller.upload(lags[0])
        self.peaks = [p.lag_samples for p in caller.do(lag.peaks, first.address, 1)]
        return lags

    def check(self, caller, got):
        super().check(caller, got)
        assert np.round(self.peaks).tolist() == list(range(1, self.shape[0]))


class Delay(Case):
    """One estimator finds two delays, in signals shorter than its length."""

    wanted = np.array([7.25, -300.5])
    tolerance = 1e-4  # 0.03 samples

    def __init__(self, length):
        self.shape = length

    @cached_property
    def samples(self):
        n = self.shape - 100
        return [delayed_noise(n, [0, d], seed=i) for i, d in enumerate(self.wanted)]

    def run(self, caller):
        estimator = caller.do(
            _core.DelayEstimator, caller.queue, self.shape, 400, 1e-6, "cf32"
        )
        found = []
        for pair in self.samples:
            reference, x = map(caller.upload, pair)
            counts = [pair.shape[1]] * 2
            found += [caller.do(estimator.estimate, reference.address, x.address, counts)]
        return np.array([delay.delay_samples for delay in found])


class Unbound(Case):
    """An object that has no class in _core."""

    shape = ""

    def run(self, caller):
        made = ctypes.c_void_p()
        arguments = (caller.queue.address, *self.config, ctypes.byref(made))
        caller.do(c_call, f"{self.prefix}_create", *arguments)
        try:
            return self.use(
                caller, lambda name, *rest: c_call(f"{self.prefix}_{name}", made, *rest)
            )
        finally:
            getattr(LIBRARY, f"gpudsp_{self.prefix}_destroy")(made)


def rotations(angles, is_circular):
    c, s, zero = np.cos(angles), np.sin(angles), np.zeros_like(angles)
    rows = [[c - 1j * s, zero], [zero, c + 1j * s]] if is_circular else [[c, s], [-s, c]]
    return np.moveaxis(rows, -1, 0)


class Feed(Unbound):
    """Rotated samples, and then the matrices in both precisions."""

    prefix = "feed_rotation"
    angles = 0.5 + np.arange(2500) / 1024

    def __init__(self, is_circular, input_type):
        self.shape = f"{'circular' if is_circular else 'linear'}-{input_type}"
        number = ctypes.c_int()
        c_call("internal_sample_type", input_type.encode(), ctypes.byref(number))
        self.config = [np.array((16, is_circular, number.value), "u8, i4, i4")]
        rng = np.random.default_rng(0)
        self.raw, x = random_samples(rng, input_type, (2, len(self.angles)))
        matrices = rotations(self.angles, is_circular)
        rotated = np.einsum("nij,jn->in", matrices, x)
        self.wanted = np.concatenate([rotated, matrices, matrices], None)

    def use(self, caller, call):
        def rotate(first, end):
            def work(x, out):
                both = np.array([x, [out, out + 8 * n]], np.uint64)
                turns = map(ctypes.c_double, (self.angles[first], 1 / 1024))
                call("process", both[0], n, *turns, both[1])

            n = end - first
            return caller.call(work, self.raw[:, first:end], (2, n))

        def matrices(name, real, dtype):
            n = len(self.angles)
            return caller.call(
                lambda x, out: call(name, *x, n, out),
                [self.angles.astype(real)],
                (n, 2, 2),
                dtype,
            )

        cuts = itertools.pairwise([0, 0, 1, 300, len(self.angles)])
        parts = [
            np.hstack(list(itertools.starmap(rotate, cuts))),
            matrices("matrices_f32", np.float32, np.complex64),
            matrices("matrices_f64", np.float64, np.complex128),
        ]
        return np.concatenate(parts, None)


class Generator(Unbound):
    """Two tones, and noise that is too weak to show."""

    prefix, path, config = "internal_generator", "ops/generator/generator.cu", (7,)
    cycles, amplitudes = np.array([0.01, -0.3]), np.array([1.0, 0.5])
    counts = (0, 1, 255, 1000)
    wanted = np.exp(2j * np.pi * np.outer(range(sum(counts)), cycles)) @ amplitudes

    def use(self, caller, call):
        caller.do(call, "set", self.cycles, self.amplitudes, 2, ctypes.c_double(1e-16))
        return np.concatenate(
            [
                caller.call(lambda _, out, n=n: call("process", out, n), [], (n,))
                for n in self.counts
            ]
        )


class Splitter(Unbound):
    """Columns as narrower frames, and then in rings that wrap."""

    prefix, path, config = "internal_splitter", "ops/splitter/splitter.cu", (50, 35)
    frames = np.arange(301 * 50, dtype=np.complex64).reshape(301, 50) * (1 + 2j)
    columns = np.arange(35, dtype=np.uint32) * 3 % 50
    first_frame = 2**32 + 100
    picked = frames[:, columns]
    wanted = np.array([picked, np.roll(picked, first_frame, 0)])

    def use(self, caller, call):
        n, ports = self.picked.shape
        caller.do(call, "set_columns", self.columns)
        gathered = caller.call(
            lambda x, out: call("gather", *x, n, out), [self.frames], (n, ports)
        )
        rings = [caller.do(caller.queue.alloc, 8 * n) for _ in range(ports)]
        targets = np.array(
            [(ring.address, n, port, False) for port, ring in enumerate(rings)],
            np.dtype("u8, u4, u4, ?", align=True),
        )
        caller.do(call, "set_targets", targets, ports)
        for first, end in itertools.pairwise([0, 1, n]):
            source, start = (
                caller.upload(self.frames[first:end]),
                self.first_frame + first,
            )
            caller.do(call, "scatter", source.address, end - first, start)
        scattered = [caller.download(ring, n, np.complex64) for ring in rings]
        return np.array([gathered, np.transpose(scattered)])


C, R, W, X = (
    module.Shape for module in (core_channelizer, core_resampler, core_welch, core_xcorr)
)
SIDE_BY_SIDE = {"batch": 3, "interleaved": True}

# Small ones, which a test can afford to run once for each call that they make.
EACH_OBJECT = [
    Channelizer("staged", C(8, 3, 50, "i8", **SIDE_BY_SIDE), 700),
    Resampler("tiled", R(4, 5, 101, "cu8", align="stock", batch=2), 900),
    Resampler("fft", R(1, 1, 900, align="centered"), 5000),
    Welch("fused", W(100, 4, 50, result="cross", detrend=True), 1400),
    Xcorr("fused", X(2, 16, 7, steered=True, remove_dc=True), 45),
    Xcorr("x_engine", X(3, 17, 7, input_type="ci8", channelized=True), 40),
    Lag("cufft", LagShape((3, 100, 99, "f32")), 350),
    Delay(2048),
    Feed(False, "cf32"),
    Generator(),
    Splitter(),
]

EACH_PLAN = [
    *EACH_OBJECT,
    Channelizer("staged", C(16, 16, 128, batch=2), 9000),
    Channelizer("staged", C(3, 3, 96, "ci16"), 7000),
    Channelizer("sliding", C(64, 64, 1024), 40_000),
    Channelizer("sliding", C(100, 50, 800, "cu8", complex_taps=True, batch=2), 9000),
    Channelizer("sliding", C(256, 128, 2048, "f32"), 20_000),
    Channelizer("tiled", C(1024, 1024, 4096), 40_000),
    Channelizer("tiled", C(210, 140, 4000, "ci8", batch=2), 12_000),
    Channelizer("tiled", C(128, 64, 512, "i16", **SIDE_BY_SIDE), 6000),
    Channelizer("cufft", C(97, 97, 400), 80_000),
    Channelizer("cufft", C(34, 20, 100, "f32", **SIDE_BY_SIDE), 3000),
    Resampler("direct", R(3, 7, 500, "i16", True, "stock", 2), 3000),
    Resampler("direct", R(2, 1, 9, **SIDE_BY_SIDE), 1000),
    Resampler("tiled", R(1, 16, 321), 60_000),
    Resampler("tiled", R(8, 1, 161, "f32", align="centered"), 9000),
    Resampler("tiled", R(160, 147, 3201, "ci16", complex_taps=True), 9000),
    Resampler("tiled", R(1, 192, 3841, batch=20, interleaved=True), 9000),
    Resampler("fft", R(3, 2, 30_000, "f32", batch=2), 20_000),
    Resampler("fft", R(1, 4, 2000, "ci8", True, **SIDE_BY_SIDE), 12_000),
    Welch("fused", W(4096, 5, 2048, shift=True), 50_000),
    Welch("fused", W(1000, 9, 500, input_type="i16", batch=2), 30_000),
    Welch("fused", W(256, 70, mode="max", input_type="ci8", **SIDE_BY_SIDE), 30_000),
    Welch("split", W(9000, 2, 0, 200_000, detrend=True, input_type="i16"), 30_000),
    Welch("split", W(8192, 3, 4096, detrend=True, input_type="f32", batch=2), 40_000),
    Welch(
        "split", W(16384, 2, result="cross", mode="exponential", **SIDE_BY_SIDE), 60_000
    ),
    Welch("split", W(2**18, 2, 2**18 - 9999, detrend=True), 290_000),
    Welch("cluster", W(32768, 3, 30_000, input_type="ci8", batch=2), 50_000),
    Welch("cluster", W(60_000, 40, 59_000, 65536, detrend=True), 95_000),
    Welch("cufft", W(97, 7, 40, result="coherence", input_type="cu8", batch=2), 3000),
    Welch("cufft", W(21, 30, 0, 64, detrend=True, **SIDE_BY_SIDE), 2000),
    Welch("lag", W(500, 9, 250, 4096, detrend=True), 6000),
    Welch("lag", W(30, 4, 0, 1001, input_type="i8", **SIDE_BY_SIDE), 700),
    Xcorr("fused", X(2, 4096, 9), 20),
    Xcorr("fused", X(2, 256, 10_000, input_type="ci16"), 400),
    Xcorr("fused", X(5, 100, 50, 299, "i8", continuum=True), 120),
    Xcorr("spectra", X(3, 1024, 16, input_type="f32", steered=True), 40),
    Xcorr("spectra", X(20, 64, 16, 0, "cu8", normalize=True, shift=True), 40),
    Xcorr("spectra", X(9, 256, 16), 50),
    Xcorr("cufft", X(4, 17, 9, remove_dc=True, steered=True), 60),
    Xcorr("x_engine", X(55, 33, 9, 0, "ci16", channelized=True), 30),
    Xcorr("x_engine", X(9, 8, 300, channelized=True), 700),
    Lag("four_step", LagShape((3, 9000, 50, "ci8")), 22_000),
    Lag("four_step", LagShape((2, 130_001, 2000, "cf32")), 140_000),
    Lag("cufft", LagShape((2, 1000, 24, "cu8")), 3500),
    Delay(20_000),
    Feed(True, "i16"),
]
