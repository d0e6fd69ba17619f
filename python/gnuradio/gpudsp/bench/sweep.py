"""`gpudsp bench sweep`: gpudsp.signal at random shapes, against the card's floor.

A time is that of whole Python calls, queued back to back.
"""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gpudsp import _core

from . import functions, random_shapes, reference, table

LONG, SHORT = 1 << 26, 1 << 14  # samples
SPAN_US, MOST_REPEATS = 10_000, 200


class Shape(NamedTuple):
    group: str


class Rig:
    def __init__(self, queue: _core.Queue, peer: Any, seed: int) -> None:
        self._device, self._peer, self._seed = queue.device, peer, seed
        self._peaks = queue.measure_peaks()
        noise = peer.arrays.random.default_rng(seed).standard_normal(2 * LONG, dtype="f4")
        self._x = noise.view("c8")

    def _time_us(self, call: Callable[[], Any]) -> float:
        def per_call(repeats: int) -> float:
            self._peer.wait()
            started = time.perf_counter()
            for _ in range(repeats):
                call()
            self._peer.wait()
            return 1e6 * (time.perf_counter() - started) / repeats

        per_call(1)
        repeats = min(max(round(SPAN_US / per_call(1)), 1), MOST_REPEATS)
        return statistics.median(per_call(repeats) for _ in range(3))

    def _floor_us(self, group: str, call: random_shapes.Call, x: Any) -> float:
        peaks = self._peaks
        if group == "short":
            return self._time_us(lambda: x * x)
        if group == "numpy":
            return float(x.nbytes / peaks.upload_bytes_per_us)
        each = max(call.n_bytes / peaks.bytes_per_us, call.flops / peaks.flops_per_us)
        return float(len(x) * each)

    def rows(self, group: str, with_cupy: bool) -> Iterator[table.Row]:
        arrays, theirs = self._peer.arrays, self._peer.functions
        x = self._x[:SHORT] if group == "short" else self._x
        given, where = x, {}
        if group == "numpy":  # which, unlike a CuPy array, does not say where to work
            given, where = x.get(), {"device": self._device}
        for call in random_shapes.calls(group, self._seed, LONG):
            ours = partial(call.run, given, **where)
            us = self._time_us(ours)
            floor_us = self._floor_us(group, call, x)
            error = call.error(arrays, x, ours())
            peer = with_cupy and call.peer and partial(call.peer, arrays, theirs, x)
            yield {
                "seed": self._seed,
                "group": group,
                "us": round(us, 1),
                "floor_us": round(floor_us, 1),
                "x_floor": round(us / floor_us, 2),
                "cupy_us": round(self._time_us(peer), 1) if peer else "",
                "error": reference.checked(
                    call.name, error, f"--seed {self._seed} --filter group={group}"
                ),
                "shape": call.name,
            }
            arrays.get_default_memory_pool().free_all_blocks()


def run(
    queue: _core.Queue,
    filters: list[str],
    csv_path: Path | None,
    with_cupy: bool,
    seed: int | None = None,
) -> None:
    shapes = table.select([Shape(name) for name in random_shapes.GROUPS], filters)
    if seed is not None and seed < 0:
        raise ValueError(f"--seed is {seed}; use a whole number from 0 up")
    if not queue.limits:
        raise ValueError(f"bench sweep needs a GPU, and the device is {queue.device}")
    peer = functions.peer_on(queue)
    with peer.context:
        rig = Rig(queue, peer, random.randrange(10**6) if seed is None else seed)
        made = (row for (group,) in shapes for row in rig.rows(group, with_cupy))
        rows = table.show(queue.card, made, csv_path)
    print()
    for (group,) in shapes:
        x = [float(str(row["x_floor"])) for row in rows if row["group"] == group]
        mean = statistics.geometric_mean(x)
        print(f"{group}: {mean:.2f} x the floor, and at worst {max(x):.2f}")
