"""Drives the C Welch estimator, with guard zones around everything that it is given."""

from dataclasses import asdict, dataclass

import numpy as np
import scipy.signal
from gpudsp import _core

from operations.core import POISON, Guarded, methods_that_fit
from operations.samples import FORMATS, random_samples

METHODS = ("fused", "cluster", "split", "cufft", "lag")
TOLERANCE = 1e-5
RATE, ALPHA = 48e3, 0.07


@dataclass(frozen=True)
class Shape:
    nperseg: int
    averages: int
    noverlap: int = 0
    nfft: int = 0
    window: str = "hann"
    scaling: str = "density"
    mode: str = "mean"
    result: str = "power"
    detrend: bool = False
    db: bool = False
    shift: bool = False
    two_sided: bool = False
    input_type: str = "cf32"
    batch: int = 1
    interleaved: bool = False

    def __str__(self):
        words = [name if v is True else str(v) for name, v in asdict(self).items() if v]
        return "-".join(words)

    @property
    def inputs(self):
        return 1 if self.result == "power" else 2

    def window_values(self):
        return scipy.signal.get_window(self.window, self.nperseg).astype(np.float32)

    def request(self, method=""):
        options = asdict(self) | {"window": self.window_values()}
        return _core.WelchRequest(**options, samp_rate=RATE, alpha=ALPHA, method=method)

    def methods(self, limits):
        """Those that can run this shape on that card."""
        return list(methods_that_fit(self.request, METHODS, limits))

    def length(self, segments):
        return (segments - 1) * (self.nperseg - self.noverlap) + self.nperseg

    def samples(self, n_in):
        """Raw as [input, stream, time, part], and their values. Inputs are related."""
        rng = np.random.default_rng(0)
        raw, x = random_samples(rng, self.input_type, (self.inputs, self.batch, n_in))
        raw[-1, :, 1::2], x[-1, :, 1::2] = raw[0, :, :-1:2], x[0, :, :-1:2]
        return raw, x

    def _products(self, x):
        """SciPy's scaled segments, multiplied out: [xy, xx, yy][stream, segment, bin]."""
        window = self.window_values().astype(float)
        *_, spectra = scipy.signal.spectrogram(
            x.astype(complex),
            RATE,
            window,
            noverlap=self.noverlap,
            nfft=self.nfft or None,
            detrend=self.detrend and "constant",
            return_onesided=False,
            scaling="density" if self.scaling == "density" else "spectrum",
            mode="complex",
        )
        spectra = spectra.swapaxes(-1, -2) * (
            window.sum() if self.scaling == "raw" else 1
        )
        a, b = spectra[0], spectra[-1]
        return np.array([a.conj() * b, abs(a) ** 2, abs(b) ** 2])

    def _average(self, products, first, end):
        if self.mode == "mean":
            return products[:, :, first:end].mean(2)
        if self.mode == "max":
            return products[:, :, :end].real.max(2)
        weights = (1 - ALPHA) ** np.arange(end)[::-1]
        return np.average(products[:, :, :end], 2, weights)

    def answer(self, x):
        """[stream, spectrum, bin] in float64, never in dB, with an unfinished average."""
        products = self._products(x)
        count, nfft = products.shape[2:]
        spans = [
            (s, min(s + self.averages, count)) for s in range(0, count, self.averages)
        ]
        xy, xx, yy = np.stack([self._average(products, *span) for span in spans], 2)
        y = abs(xy) ** 2 / xx / yy if self.result == "coherence" else xy
        y = y if self.result == "cross" else y.real
        if FORMATS[self.input_type][1] == 1 and not self.two_sided:
            y = y[..., : nfft // 2 + 1]
            y[..., 1 : (nfft + 1) // 2] *= 1 if self.result == "coherence" else 2
        return np.fft.fftshift(y, -1) if self.shift else y


class Driver:
    """Takes raw samples as [input, stream, time, part]. Gives [stream, spectrum, bin]."""

    def __init__(self, queue, shape, method="", limits=None):
        self.queue, self.shape = queue, shape
        self.welch = _core.Welch(queue, shape.request(method), limits)

    def _in_memory_order(self, array):
        return array.swapaxes(0, 1) if self.shape.interleaved else array

    def _call(self, count, call):
        # With a spare spectrum, which must stay as it is.
        dtype = np.dtype(np.complex64 if self.shape.result == "cross" else np.float32)
        size = (self.shape.batch, count + 1, self.welch.bins * dtype.itemsize)
        poison = np.full(size, POISON, np.uint8).view(dtype)
        out = Guarded(self.queue, self._in_memory_order(poison))
        assert call(out.address, count + 1) == count
        y = self._in_memory_order(out.read())
        assert (y[:, count].copy().view(np.uint8) == POISON).all()
        return y[:, :count]

    def process(self, raw):
        sources = [Guarded(self.queue, self._in_memory_order(one)) for one in raw]
        addresses, n_in = [source.address for source in sources], raw.shape[2]
        return self._call(
            self.welch.output_count(n_in),
            lambda *out: self.welch.process(addresses, n_in, *out),
        )

    def flush(self):
        return self._call(min(self.welch.pending_segments, 1), self.welch.flush)

    def stream(self, pieces):
        return np.hstack([*map(self.process, pieces), self.flush()])


def sweep(count=150):
    """Seeded shapes that reach every corner of every plan."""
    rng = np.random.default_rng(4)
    lengths = [3, 16, 21, 64, 97, 100, 255, 256, 256, 500, 625, 1000, 1009, 1024, 1024]
    lengths += [2048, 3000, 4096, 4096, 4099, 6144, 8192, 16384, 20480, 32768, 65536]

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    for _ in range(count):
        nperseg = pick(*lengths)
        padded = [nperseg + 1, 2 * nperseg, 1 << (4 * nperseg).bit_length()]
        nfft = pick(0, 0, 0, *[n for n in padded if n <= 65536])
        input_type = pick("cf32", "cf32", "cf32", "f32", "f32", *FORMATS)
        result = pick("power", "power", "power", "power", "cross", "coherence")
        mode = pick("mean", "mean", "mean", "exponential", "max")
        two_sided = FORMATS[input_type][1] == 2 or pick(False, False, True)
        batch = pick(1, 1, 1, 2, 3, 20 if max(nperseg, nfft) < 2000 else 2)
        yield Shape(
            nperseg,
            pick(4, 7, 30, 1000, 1 if result == "power" else 5),
            pick(0, nperseg // 2, nperseg // 2, nperseg - 1, int(rng.integers(nperseg))),
            nfft,
            pick("hann", "hamming", "blackmanharris", "boxcar"),
            pick("density", "spectrum", "raw"),
            "mean" if mode == "max" and result != "power" else mode,
            result,
            # With a flat window, removing the mean leaves a coherence of 0 / 0.
            detrend=result != "coherence" and pick(False, True),
            db=result == "power" and pick(False, False, True),
            shift=two_sided and pick(False, True),
            two_sided=two_sided,
            input_type=input_type,
            batch=batch,
            interleaved=batch > 1 and pick(False, True),
        )


def long_sweep():
    """Lengths for the cluster plan, and for the split plan's strips of columns."""
    options = [
        {"shift": True},
        {"detrend": True, "mode": "exponential", "input_type": "ci16", "batch": 2},
        {"mode": "max", "input_type": "f32", "batch": 2, "interleaved": True},
        {"detrend": True, "db": True, "input_type": "i8"},
    ]
    for nfft in (32768, 65536, 33 * 4096, 2**18):
        spans = [(nfft, 0), (nfft, nfft // 2), (nfft - 1001, 77), (5000, 4000)]
        for (nperseg, noverlap), more in zip(spans, options, strict=True):
            yield Shape(nperseg, 7, noverlap, nfft, **more)
    yield Shape(200_000, 4, 1, result="coherence", input_type="cu8")
    yield Shape(10**6, 3, 900_000, result="cross", detrend=True)
    yield Shape(2**21, 4, 2**21 - 999)
