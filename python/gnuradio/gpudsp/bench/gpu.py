"""What the benchmarks of the C calls on a GPU share: memory, floors and the report."""

import importlib.util
import statistics
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudsp import _core

from . import table

GROUPS = 21
ROTATED_BYTES = 256 << 20  # of inputs and outputs, so that a short call misses L2 too
MOST_ROTATED = 256


def compile_all(requests: Iterable[_core.Request], limits: Any) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda request: request.compile(limits), requests))


class Rig:
    """A card, with noise to read and room to write for every shape.

    A shape has in_bytes, out_bytes (all that a call may write) and a group.
    """

    def __init__(
        self, queue: _core.Queue, shapes: Sequence[Any], with_cupy: bool
    ) -> None:
        self.queue, self.shapes = queue, shapes
        self.has_cupy = with_cupy and importlib.util.find_spec("cupy") is not None
        self.peaks = queue.measure_peaks()
        in_bytes = max(ROTATED_BYTES, *(s.in_bytes for s in shapes))
        self.inputs = queue.alloc(in_bytes)
        self.outputs = queue.alloc(max(ROTATED_BYTES, *(s.out_bytes for s in shapes)) + 8)
        queue.fill_with_noise(self.inputs.address, in_bytes // 8, 0)

    def spoil_outputs(self, shape: Any) -> None:
        self.queue.fill_with_noise(self.outputs.address, -(-shape.out_bytes // 8), 1)

    def fetch(
        self, memory: _core.Memory, dtype: str, first: int, end: int
    ) -> NDArray[Any]:
        values = np.empty(end - first, dtype)
        self.queue.download(
            values.ctypes.data, memory.address + first * values.itemsize, values.nbytes
        )
        return values

    def buffers(self, shape: Any) -> list[tuple[int, int]]:
        """The (in, out) pairs that calls take in turn, aligned as allocations are."""
        sizes = [-(-n // 256) * 256 for n in (shape.in_bytes, shape.out_bytes)]
        count = min(max(ROTATED_BYTES // sum(sizes), 1), MOST_ROTATED)
        return [
            (self.inputs.address + i * sizes[0], self.outputs.address + i * sizes[1])
            for i in range(count)
        ]

    def floor_us(self, n_bytes: float, flops: float) -> float:
        """The slowest of moving each byte once, the arithmetic, and one launch."""
        peaks = self.peaks
        times = n_bytes / peaks.bytes_per_us, flops / peaks.flops_per_us, peaks.launch_us
        return float(max(times))

    def time_cupy(
        self,
        call: Callable[[Any, Any], object],
        size: tuple[int, ...],
        dtype: str,
        taps: NDArray[Any],
    ) -> float:
        """Microseconds of call(x, taps), on our input as a CuPy array of that size."""
        import cupy
        from cupyx.profiler import benchmark

        with cupy.cuda.Device(int(self.queue.device.removeprefix("cuda:"))):
            n_bytes = int(np.prod(size)) * np.dtype(dtype).itemsize
            memory = cupy.cuda.UnownedMemory(self.inputs.address, n_bytes, self.inputs)
            x = cupy.ndarray(size, dtype, cupy.cuda.MemoryPointer(memory, 0))
            timing = benchmark(call, (x, cupy.asarray(taps)), n_repeat=5, n_warmup=1)
            cupy.get_default_memory_pool().free_all_blocks()
        return round(1e6 * float(np.median(timing.gpu_times)), 1)

    def report(
        self, measure: Callable[["Rig", Any], table.Row], csv_path: Path | None
    ) -> None:
        rows = table.show(
            self.queue.card, (measure(self, s) for s in self.shapes), csv_path
        )
        print(
            f"\nFloors are from {self.peaks.bytes_per_us / 1e3:.0f} GB/s of copy, "
            f"{self.peaks.flops_per_us / 1e6:.1f} TFLOP/s "
            f"and {self.peaks.launch_us:.1f} us a launch."
        )
        groups: dict[str, list[float]] = {}
        for shape, row in zip(self.shapes, rows, strict=True):
            groups.setdefault(shape.group, []).append(float(str(row["x_floor"])))
        for group, ratios in groups.items():
            mean = statistics.geometric_mean(ratios)
            print(f"{group}: {mean:.2f} x the floor ({len(ratios)} shapes)")
