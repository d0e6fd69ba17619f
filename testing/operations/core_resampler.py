"""Drives the C resampler, with guard zones around everything that it is given."""

from dataclasses import dataclass

import numpy as np
import scipy.signal
from gpudsp import _core

from operations.core import POISON, Guarded, methods_that_fit
from operations.samples import FORMATS, random_samples, values_of

METHODS = ("direct", "tiled", "fft")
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
class Shape:
    up: int
    down: int
    n_taps: int
    input_type: str = "cf32"
    complex_taps: bool = False
    align: str = "causal"
    batch: int = 1
    interleaved: bool = False

    def __str__(self):
        batch = f"-{self.batch}{'i' if self.interleaved else 's'}" * (self.batch > 1)
        return (
            f"{self.up}-{self.down}-{self.n_taps}{'c' * self.complex_taps}"
            f"-{self.input_type}-{self.align}{batch}"
        )

    @property
    def out_dtype(self):
        is_complex = self.complex_taps or FORMATS[self.input_type][1] == 2
        return np.dtype(np.complex64 if is_complex else np.float32)

    def taps(self):
        kind = "cf32" if self.complex_taps else "f32"
        return random_samples(np.random.default_rng(self.n_taps), kind, (self.n_taps,))

    def request(self, method=""):
        return _core.ResamplerRequest(
            self.up,
            self.down,
            self.taps()[0],
            complex_taps=self.complex_taps,
            align=self.align,
            input_type=self.input_type,
            batch=self.batch,
            interleaved=self.interleaved,
            method=method,
        )

    def methods(self, limits):
        """Those that can run this shape on that card."""
        return list(methods_that_fit(self.request, METHODS, limits))

    def answer(self, raw):
        x = values_of(raw, self.input_type)
        return by_scipy(x, self.taps()[1], self.up, self.down, self.align)

    def samples(self, n_in):
        """Raw, and as the values that they stand for."""
        return random_samples(
            np.random.default_rng(0), self.input_type, (self.batch, n_in)
        )

    def case(self, n_in):
        """An input, and its float64 answer."""
        raw = self.samples(n_in)[0]
        return raw, self.answer(raw)


class Driver:
    """Takes raw samples as [stream, time, part], and gives [stream, time]."""

    def __init__(self, queue, shape, method="", limits=None):
        self.queue, self.shape = queue, shape
        self.resampler = _core.Resampler(queue, shape.request(method), limits)

    def _in_memory_order(self, array):
        return array.swapaxes(0, 1) if self.shape.interleaved else array

    def _call(self, count, call):
        # With a spare output, which must stay as it is.
        size = (self.shape.batch, (count + 1) * self.shape.out_dtype.itemsize)
        poison = np.full(size, POISON, np.uint8).view(self.shape.out_dtype)
        out = Guarded(self.queue, self._in_memory_order(poison))
        assert call(out.address, count + 1) == count
        y = self._in_memory_order(out.read())
        assert (y[:, count].copy().view(np.uint8) == POISON).all()
        return y[:, :count]

    def process(self, raw):
        source, n_in = Guarded(self.queue, self._in_memory_order(raw)), raw.shape[1]
        return self._call(
            self.resampler.output_count(n_in),
            lambda *out: self.resampler.process(source.address, n_in, *out),
        )

    def flush(self):
        return self._call(self.resampler.flush_count(), self.resampler.flush)

    def stream(self, pieces):
        return np.hstack([*map(self.process, pieces), self.flush()])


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
            str(rng.choice(["cf32", "cf32", "cf32", "f32", "f32", "f32", *FORMATS])),
            bool(rng.random() < 0.2),
            str(rng.choice(ALIGNMENTS)),
            batch,
            bool(batch > 1 and rng.random() < 0.6),
        )
