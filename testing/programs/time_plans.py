"""Times the plans that the planners weigh, at the shapes of `gpudsp bench sweep`.

time_plans.py FILE.csv SECONDS SEED[,SEED...] [channelizer|resampler|xcorr]...

Each result is compared with that of the usual plan. fit_plans.py reads the file.
"""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio.gpudsp.bench import random_shapes, reference, sweep, table
from gpudsp import _c, _core
from numpy.typing import NDArray
from operations import candidates
from operations.candidates import Shape

GROUPS = 5  # of calls, for each time
MOST = 100  # candidates of a method
SLOWEST = 2.5  # times the best, by the model. Beyond that its accuracy does not matter.
COMPARED = 1 << 18  # floats, at each end of a result
TOLERANCE = 2 * reference.TOLERANCE  # since both plans round


def _channelizer(n: int, channels: int, each: int, decimation: int) -> Shape:
    fields = f"numchans={channels} decimation={decimation} taps={channels * each}"
    return Shape("channelizer", fields, n)


def _resampler(n: int, up: int, down: int, taps: int) -> Shape:
    fields = f"interpolation={up} decimation={down} taps={taps} align=causal"
    return Shape("resampler", fields, n)


def _xcorr(n: int, inputs: int, channels: int) -> Shape:
    windows = n // inputs // channels - 3
    fields = f"ninputs={inputs} numchans={channels} averages={windows}"
    return Shape("xcorr", fields, n // inputs)


DRAWS: dict[str, tuple[str, Callable[..., Shape]]] = {
    "channelizer": ("channelize", _channelizer),
    "resampler": ("resample", _resampler),
    "xcorr": ("fx", _xcorr),
}


def drawn(operation: str, seed: int, n: int = sweep.LONG) -> list[Shape]:
    group, shape_of = DRAWS[operation]
    return [shape_of(n, *sizes) for sizes in random_shapes.sizes(group, seed, n)]


def _in_turn(lists: Sequence[Sequence[Any]]) -> list[Any]:
    return [item for turn in zip_longest(*lists) for item in turn if item is not None]


def worth_timing(shape: Shape, limits: Any) -> list[str]:
    """The usual plan, which is "", and each method's best. Then the others at random,
    the model's favourites mostly sooner."""
    listed = [
        candidates.of(shape, limits, m) for m in candidates.METHODS[shape.operation]
    ]
    least = min((c for each in listed for c in each.values() if c), default=math.inf)
    rng, picks = np.random.default_rng(0), []
    for each in filter(None, listed):
        # Choices that differ only in a limit often come to the same plan.
        names = {cost: name for name, cost in reversed(each.items())}
        near = [names[c] for c in reversed(names) if not c or c <= SLOWEST * least]
        order = np.argsort(rng.exponential(np.arange(len(near[1:])) + 6))
        picks.append(near[:1] + [near[1 + i] for i in order[:MOST]])
    return ["", *_in_turn(picks)]


class Rig:
    """Noise to read and room to write, for shapes of complex floats."""

    def __init__(self, queue: _core.Queue, n: int) -> None:
        self._queue, self._in, self._out = queue, queue.alloc(8 * n), queue.alloc(8)
        self._room, self._usual = 1, dict[Shape, NDArray[np.float32]]()
        queue.fill_with_noise(self._in.address, n, 0)

    def error(self, shape: Shape, stream: _core.Stream) -> float:
        """Of a result that is written over noise, against the shape's first."""
        count = stream.output_count(shape.n_in)
        samples = count * stream.outputs.width
        if samples > self._room:
            self._room, self._out = samples, self._queue.alloc(8 * samples)
        self._queue.fill_with_noise(
            self._out.address, samples, 1 + (shape in self._usual)
        )
        rows = [self._in.address + 8 * shape.n_in * i for i in range(stream.inputs.count)]
        stream.process(rows, shape.n_in, self._out.address, count)
        ends = np.empty((2, min(COMPARED, 2 * samples)), np.float32)
        for end, first in zip(ends, (0, 8 * samples - ends[0].nbytes), strict=True):
            self._queue.download(end.ctypes.data, self._out.address + first, end.nbytes)
        return reference.relative_error(ends, self._usual.setdefault(shape, ends))

    def us(self, shape: Shape, stream: _core.Stream) -> float:
        stream.reset()
        buffers, count = (
            [(self._in.address, self._out.address)],
            stream.output_count(shape.n_in),
        )
        return stream.time(buffers, shape.n_in, count, GROUPS, restarts=True)


def timings(
    queue: _core.Queue, shapes: Sequence[Shape], seconds: float, faults: list[str]
) -> Iterator[table.Row]:
    """The shapes take turns, so each has as many times whenever the time is up. A plan
    that fails or is wrong goes in `faults`, and the rest go on."""
    deadline, limits = time.monotonic() + seconds, queue.limits
    card = {name: getattr(limits, name) for name in _c.fields("limits")}
    rig = Rig(queue, sweep.LONG)
    pool = ThreadPoolExecutor(max((os.cpu_count() or 1) - 2, 1))
    try:
        jobs = _in_turn(
            list(pool.map(lambda s: [(s, m) for m in worth_timing(s, limits)], shapes))
        )
        compiled = [pool.submit(s.request(method).compile, limits) for s, method in jobs]
        for (shape, method), future in zip(jobs, compiled, strict=True):
            try:
                future.result()
                stream = _core.Stream(queue, shape.request(method))
                reference.checked(shape, rig.error(shape, stream), method, TOLERANCE)
                us = round(rig.us(shape, stream), 2)
                yield card | shape._asdict() | {"method": method, "us": us}
            except (RuntimeError, ValueError) as error:
                faults.append(f"{shape.fields} by '{method}': {error}")
            if time.monotonic() > deadline:
                return
    finally:
        pool.shutdown(cancel_futures=True)


def main(path: str, seconds: str, seeds: str, *operations: str) -> str | None:
    shapes = [
        shape
        for seed in seeds.split(",")
        for operation in operations or DRAWS
        for shape in drawn(operation, int(seed))
    ]
    queue, faults = _core.Queue("cuda"), list[str]()
    table.show(queue.card, timings(queue, shapes, float(seconds), faults), Path(path))
    return "\n".join(faults) or None


if __name__ == "__main__":
    is_usable = len(sys.argv) >= 4 and set(sys.argv[4:]) <= set(DRAWS)
    sys.exit(main(*sys.argv[1:]) if is_usable else __doc__)
