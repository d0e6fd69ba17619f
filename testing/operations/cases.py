"""A whole life of each core object, for the sanitizers and for tests of failures."""

import itertools
from functools import cached_property

import numpy as np
import scipy.signal
from gnuradio.gpudsp.bench import reference
from gpudsp import _c, _core

from operations import convolutions
from operations.delays import delayed_noise
from operations.driver import Driver
from operations.samples import random_samples
from operations.spec import TOLERANCE, every

KINDS = _c.enum("sample_type")


class Case:
    """run(caller) gives what `wanted` holds, to within the tolerance."""

    method = ""  # the plan that is forced on a GPU
    plain_kernels = ()
    tolerance = TOLERANCE

    def __str__(self):
        return self.name

    def fits(self, limits):
        return True

    def compile(self, limits):
        for path in self.plain_kernels:
            _core.compile(path, limits.arch)

    def check(self, caller, got):
        error = reference.relative_error(got, self.wanted)
        assert error < self.tolerance, f"the relative error is {error:.1e}"


class Streamed(Case):
    """Any operation, in ragged calls. If it can, a second object takes over halfway."""

    def __init__(self, method, shape, n_in):
        self.method, self.shape, self.n_in = method, shape, n_in
        self.name, self.tolerance = shape.name, shape.allowed_error
        self.plain_kernels = shape.plain_kernels

    def __str__(self):
        return f"{self.method} {self.shape}"

    @cached_property
    def samples(self):
        return self.shape.samples(self.n_in)

    @cached_property
    def wanted(self):
        return self.shape.answer(self.samples[1])

    def fits(self, limits):
        return self.shape.fits(self.method, limits)

    def compile(self, limits):
        super().compile(limits)
        self.shape.request(self.method).compile(limits)

    def driver(self, caller):
        return Driver(caller, self.shape, self.method if caller.queue.limits else "")

    def run(self, caller):
        driver, calls = self.driver(caller), self.shape.ragged(self.samples[0])
        if self.shape.can_take_over:
            second = self.driver(caller)
            driver.process(self.samples[0])
            caller.do(driver.core.reset)
            parts = list(map(driver.process, calls[:5]))
            caller.do(second.core.take_over, driver.core)
            driver = second
            got = driver.join([*parts, driver.stream(calls[5:])])
        else:
            got = caller.stream(driver.core, lambda: driver.stream(calls))
        self.judge_extras = self.shape.extras(caller, driver.core, got)
        return got

    def check(self, caller, got):
        if caller.queue.limits:
            assert caller.plans, "no plan was made"
            assert all(self.method in plan for plan in caller.plans), caller.plans
        super().check(caller, self.shape.comparable(got))
        self.judge_extras()


class Delay(Case):
    """One estimator finds two delays, in signals shorter than its length."""

    name = "delay_estimator"
    wanted = np.array([7.25, -300.5])
    tolerance = 1e-4  # 0.03 samples

    def __init__(self, length):
        self.shape = length

    @cached_property
    def samples(self):
        n = self.shape - 100
        return [delayed_noise(n, [0, d], seed=i) for i, d in enumerate(self.wanted)]

    def run(self, caller):
        config = _core.config(self.name, length=self.shape, max_lag=400)
        estimator = caller.do(_core.Handle, self.name, caller.queue, config)
        found = (_c.struct("delay") * 2)()
        for pair, delay in zip(self.samples, found, strict=True):
            first, x = map(caller.upload, pair)
            caller.do(estimator.estimate, first.address, x.address, pair.shape[1], delay)
        return np.array([delay.delay_samples for delay in found])


class Generator(Case):
    """Two tones, and noise that is too weak to show."""

    name, plain_kernels = "generator", ("ops/generator/generator.cu",)
    cycles, amplitudes = np.array([0.01, -0.3]), np.array([1.0, 0.5])
    counts = (0, 1, 255, 1000)
    wanted = np.exp(2j * np.pi * np.outer(range(sum(counts)), cycles)) @ amplitudes

    def run(self, caller):
        made = caller.do(_core.Handle, self.name, caller.queue, 7, KINDS["cf32"])
        caller.do(made.set, self.cycles, self.amplitudes, 2, 1e-16)
        return np.concatenate(
            [
                caller.call(lambda _, out, n=n: made.process(out, n, None), [], (n,))
                for n in self.counts
            ]
        )


class Splitter(Case):
    """Columns as narrower frames, and then in rings that wrap. Those pass for host
    memory, so that a block has several tiles."""

    name, plain_kernels = "splitter", ("ops/splitter/splitter.cu",)
    frames = np.arange(3001 * 50, dtype=np.complex64).reshape(-1, 50) * (1 + 2j)
    columns = np.arange(35, dtype=np.uint32) * 3 % 50
    first_frame = 2**32 + 100
    picked = frames[:, columns]
    wanted = np.array([picked, np.roll(picked, first_frame, 0)])

    def run(self, caller):
        made = caller.do(
            _core.Handle, self.name, caller.queue, 50, 35, *[KINDS["cf32"]] * 2
        )
        n, ports = self.picked.shape
        caller.do(made.set_columns, self.columns)
        gathered = caller.call(
            lambda x, out: made.gather(*x, n, out, None), [self.frames], (n, ports)
        )
        rings = [caller.do(caller.queue.alloc, 8 * n) for _ in range(ports)]
        targets = np.array(
            [(ring.address, n, port, True) for port, ring in enumerate(rings)],
            np.dtype("u8, u4, u4, ?", align=True),
        )
        caller.do(made.set_targets, targets, ports)
        for first, end in itertools.pairwise([0, 1, n]):
            source, start = (
                caller.upload(self.frames[first:end]),
                self.first_frame + first,
            )
            caller.do(made.scatter, source.address, end - first, start, None)
        scattered = [caller.download(ring, n, np.complex64) for ring in rings]
        return np.array([gathered, np.transpose(scattered)])


class Merger(Case):
    """More inputs than a launch takes, joined and then spread over fewer channels."""

    name, plain_kernels = "merger", ("ops/merger/merger.cu",)
    width, n_frames = 200, 131
    channels = np.arange(260, dtype=np.uint32) * 6 % 202  # the last is left out

    def __init__(self, input_type):
        self.input_type = input_type
        size = (len(self.channels), self.n_frames + 1)
        self.raw, x = random_samples(np.random.default_rng(0), input_type, size)
        frames = x.T[1:] @ (self.channels[:, None] == np.arange(self.width))
        self.wanted = np.array([frames, frames])

    def run(self, caller):
        n, count = self.n_frames, len(self.channels)

        def merger(come_apart):
            types = KINDS[self.input_type], KINDS["cf32"]
            made = caller.do(
                _core.Handle,
                self.name,
                caller.queue,
                self.width,
                count,
                come_apart,
                *types,
            )
            caller.do(made.set_channels, self.channels, count)
            return made

        of_ports, of_vectors = merger(True), merger(False)

        def join(x, out):
            rows = x[0] + np.arange(count, dtype=np.uint64) * self.raw[0].nbytes
            of_ports.join(rows, 1, n, out)

        def spread(made, vectors):
            return caller.call(
                lambda x, out: made.spread(*x, n, out),
                [vectors],
                (n, self.width),
            )

        joined = caller.call(join, [self.raw], (n, count))
        vectors = self.raw.swapaxes(0, 1)[1:]
        return np.array([spread(of_ports, joined), spread(of_vectors, vectors)])


class Convolver(Case):
    """One that keeps NaN local is given one, and what that spoils is judged as 0."""

    name = "convolver"

    def __init__(self, method, shape):
        self.method, self.shape = method, shape

    def __str__(self):
        return f"{self.method} {self.shape}"

    @cached_property
    def wanted(self):
        wanted = self.shape.answer(*self.shape.samples())
        if self.shape.confines_nan:
            wanted.flat[: self.shape.summed[0][1]] = 0
        return wanted

    def compile(self, limits):
        self.shape.request(self.method).compile(limits)

    def run(self, caller):
        a, b = self.shape.samples()
        if self.shape.confines_nan:
            a.flat[0] = np.nan
        method = self.method if caller.queue.limits else convolutions.on_cpu(self.method)
        return np.nan_to_num(self.shape.run(caller, method, a, b))


class Hilbert(Case):
    """Rows that are padded to an even length, and cut to an odd one."""

    name, plain_kernels = "hilbert", ("ops/hilbert/hilbert.cu",)
    x, lengths = convolutions.random_array((3, 500), "f4"), (600, 441)

    @cached_property
    def wanted(self):
        return np.hstack([scipy.signal.hilbert(self.x, n) for n in self.lengths])

    def run(self, caller):
        return np.hstack([self.run_at(caller, length) for length in self.lengths])

    def run_at(self, caller, length):
        made = caller.do(
            _core.Handle, self.name, caller.queue, *self.x.shape, length, False
        )
        scratch = caller.do(caller.queue.alloc, made.scratch_bytes() or 1)
        return caller.call(
            lambda x, out: made.run(*x, out, scratch.address), [self.x], (3, length)
        )


class ChirpedHilbert(Hilbert):
    """A prime length, in enough rows for the GPU's own transform."""

    method = "chirp"
    x, lengths = convolutions.random_array((3, 43_000), "f4"), (43_711,)

    def __str__(self):
        return "chirp hilbert"


SMALL_STREAMS = [Streamed(*row) for row in every("SMALL")]
EACH_OBJECT = [*SMALL_STREAMS, Delay(2048), Generator(), Splitter(), Merger("ci16")]
EACH_OBJECT += [*(Convolver(*row) for row in convolutions.SMALL_JOBS), Hilbert()]
EACH_PLAN = [*EACH_OBJECT, *(Streamed(*row) for row in every("EACH_PLAN")), Delay(20_000)]
EACH_PLAN += [Convolver(*row) for row in convolutions.OTHER_PLANS]
EACH_PLAN += [ChirpedHilbert()]
