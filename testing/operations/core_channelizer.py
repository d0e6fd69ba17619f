"""Drives the C channelizer, with guard zones around everything that it is given."""

from dataclasses import dataclass

import numpy as np
from gnuradio.gpudsp.bench import reference
from gpudsp import _core

from operations.core import POISON, Guarded, methods_that_fit
from operations.samples import FORMATS, random_samples

METHODS = ("sliding", "staged", "tiled", "cufft")


def process(queue, channelizer, raw, numchans, interleaved=False):
    """raw is [stream, time, part]. Gives [stream, frame, channel]."""
    batch, n_in = raw.shape[:2]
    count = channelizer.output_count(n_in)
    order = (1, 0, 2) if interleaved else (0, 1, 2)
    # With a spare frame, which must stay as it is.
    poison = np.full((batch, count + 1, 8 * numchans), POISON, np.uint8).view(
        np.complex64
    )
    source = Guarded(queue, raw.transpose(order))
    out = Guarded(queue, poison.transpose(order))
    assert channelizer.process(source.address, n_in, out.address, count + 1) == count
    frames = out.read().transpose(order)
    assert (frames[:, count].copy().view(np.uint8) == POISON).all()
    return frames[:, :count]


@dataclass(frozen=True)
class Shape:
    numchans: int
    decimation: int
    n_taps: int
    input_type: str = "cf32"
    complex_taps: bool = False
    batch: int = 1
    interleaved: bool = False

    def __str__(self):
        batch = f"-{self.batch}{'i' if self.interleaved else 's'}" * (self.batch > 1)
        return (
            f"{self.numchans}-{self.decimation}-{self.n_taps}{'c' * self.complex_taps}"
            f"-{self.input_type}{batch}"
        )

    def taps(self):
        kind = "cf32" if self.complex_taps else "f32"
        return random_samples(np.random.default_rng(self.n_taps), kind, (self.n_taps,))

    def request(self, method=""):
        return _core.ChannelizerRequest(
            self.numchans,
            self.decimation,
            self.taps()[0],
            complex_taps=self.complex_taps,
            input_type=self.input_type,
            batch=self.batch,
            interleaved=self.interleaved,
            method=method,
        )

    def methods(self, limits):
        """Those that can run this shape on that card."""
        return list(methods_that_fit(self.request, METHODS, limits))

    def case(self, n_in, seed=0):
        """An input, and its float64 answer."""
        rng = np.random.default_rng(seed)
        raw, x = random_samples(rng, self.input_type, (self.batch, n_in))
        taps = self.taps()[1]
        answer = [
            reference.channelize(s, taps, self.numchans, self.decimation) for s in x
        ]
        return raw, np.array(answer)


def sweep(count=320):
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
            str(rng.choice(["cf32", "cf32", "f32", *FORMATS])),
            bool(rng.random() < 0.2),
            batch,
            bool(batch > 1 and rng.integers(2)),
        )
