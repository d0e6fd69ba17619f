"""`gpudsp bench channelize`: the C call on a GPU, against the card's limits and CuPy."""

import importlib.util
import math
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from . import channelize_cpu, reference, table

GROUPS = 21
ROTATED_BYTES = 256 << 20  # of inputs and outputs, so that a short call misses L2 too
TOLERANCE = 2e-6


class Shape(NamedTuple):
    channels: int
    taps_per_channel: int
    decimation: int
    input_len: int
    dtype: str

    @property
    def frames(self) -> int:
        return self.input_len // self.decimation

    @property
    def in_bytes(self) -> int:
        return self.input_len * np.dtype(self.dtype).itemsize

    @property
    def out_bytes(self) -> int:
        return self.frames * self.channels * 8

    @property
    def group(self) -> str:
        if self.input_len <= 2**20:
            return "2^20 samples"
        if self.taps_per_channel == 32:
            return "long, default taps"
        if self.dtype == "float32":
            return "long, real input"
        return (
            "long, oversampled"
            if self.decimation < self.channels
            else "long, critically sampled"
        )

    def taps(self) -> NDArray[np.float32]:
        rng = np.random.default_rng(self.channels)
        return rng.standard_normal(self.channels * self.taps_per_channel, np.float32)

    def request(self) -> _core.ChannelizerRequest:
        input_type = "f32" if self.dtype == "float32" else "cf32"
        return _core.ChannelizerRequest(
            self.channels, self.decimation, self.taps(), input_type=input_type
        )

    def floor_us(self, peaks: _core.Peaks) -> float:
        """The slowest of moving each byte once, the arithmetic, and one launch."""
        n_taps, parts = (
            self.channels * self.taps_per_channel,
            np.dtype(self.dtype).itemsize // 4,
        )
        flops = (
            self.frames
            * parts
            * (2 * n_taps + 2.5 * self.channels * math.log2(self.channels))
        )
        moved = self.in_bytes + 4 * n_taps + self.out_bytes
        return max(
            moved / peaks.bytes_per_us, flops / peaks.flops_per_us, peaks.launch_us
        )


def _shapes() -> Iterator[Shape]:
    counts = (
        2,
        3,
        4,
        5,
        6,
        8,
        10,
        16,
        20,
        32,
        40,
        64,
        80,
        100,
        128,
        256,
        1000,
        1024,
        4096,
    )
    for length in (2**20, 2**26):
        filters = [(m, p, "complex64") for p in (4, 8, 16) for m in counts]
        for m, p, dtype in filters + [(m, 8, "float32") for m in (8, 64, 1024)]:
            for decimation in (m,) if m % 2 else (m, m // 2):
                yield Shape(m, p, decimation, length, dtype)
    yield Shape(8, 8, 8, 2**26 - 1024, "float32")  # the longest that MatX can do
    yield from (Shape(m, 32, m, 2**26, "complex64") for m in (8, 64, 256, 1024, 4096))


SHAPES = list(_shapes())


class Bench:
    def __init__(self, queue: _core.Queue, shapes: list[Shape], with_cupy: bool) -> None:
        self.queue, self.with_cupy = queue, with_cupy
        self.peaks = queue.measure_peaks()
        in_bytes = max(ROTATED_BYTES, *(s.in_bytes for s in shapes))
        self.inputs = queue.alloc(in_bytes)
        self.outputs = queue.alloc(
            max(max(ROTATED_BYTES, s.out_bytes) + 8 * s.channels for s in shapes)
        )
        queue.fill_with_noise(self.inputs.address, in_bytes // 8, 0)

    def _fetch(
        self, memory: _core.Memory, dtype: str, first: int, end: int
    ) -> NDArray[Any]:
        values = np.empty(end - first, dtype)
        self.queue.download(
            values.ctypes.data, memory.address + first * values.itemsize, values.nbytes
        )
        return values

    def _error(self, shape: Shape, channelizer: _core.Channelizer) -> float:
        """Of the first, the last and some random frames, written over noise."""
        self.queue.fill_with_noise(self.outputs.address, shape.out_bytes // 8, 1)
        channelizer.process(
            self.inputs.address, shape.input_len, self.outputs.address, shape.frames
        )
        taps, got, wanted = shape.taps(), [], []
        for frame in (
            0,
            shape.frames - 1,
            *np.random.default_rng(0).integers(shape.frames, size=14),
        ):
            end = (int(frame) + 1) * shape.decimation
            first, row = max(end - len(taps), 0), int(frame) * shape.channels
            x = self._fetch(self.inputs, shape.dtype, first, end)
            wanted.append(
                reference.channelize(
                    x, taps, shape.channels, shape.decimation, [int(frame)], first
                )[0]
            )
            got.append(self._fetch(self.outputs, "complex64", row, row + shape.channels))
        return reference.relative_error(got, wanted)

    def _time_cupy(self, shape: Shape) -> float:
        import cupy
        from cupyx.profiler import benchmark
        from cupyx.signal import channelize_poly

        with cupy.cuda.Device(int(self.queue.device.removeprefix("cuda:"))):
            memory = cupy.cuda.UnownedMemory(
                self.inputs.address, shape.in_bytes, self.inputs
            )
            x = cupy.ndarray(
                shape.input_len, shape.dtype, cupy.cuda.MemoryPointer(memory, 0)
            )
            timing = benchmark(
                channelize_poly,
                (x, cupy.asarray(shape.taps()), shape.channels),
                n_repeat=5,
                n_warmup=1,
            )
        return 1e6 * float(np.median(timing.gpu_times))

    def measure(self, shape: Shape) -> table.Row:
        channelizer = _core.Channelizer(self.queue, shape.request())
        error = self._error(shape, channelizer)
        if not error < TOLERANCE:
            raise RuntimeError(f"{shape} is wrong by {error:.1e} with {channelizer.plan}")
        count = max(ROTATED_BYTES // (shape.in_bytes + shape.out_bytes), 1)
        buffers = [
            (
                self.inputs.address + i * shape.in_bytes,
                self.outputs.address + i * shape.out_bytes,
            )
            for i in range(count)
        ]
        # A call that ends inside a frame leaves the next one with a frame more.
        us = channelizer.time(buffers, shape.input_len, shape.frames + 1, GROUPS)
        floor_us = shape.floor_us(self.peaks)
        has_cupy = self.with_cupy and shape.decimation == shape.channels
        return {
            **shape._asdict(),
            "us": round(us, 2),
            "floor_us": round(floor_us, 2),
            "x_floor": round(us / floor_us, 2),
            "cupy_us": round(self._time_cupy(shape), 1) if has_cupy else "",
            "error": f"{error:.1e}",
            "plan": channelizer.plan,
        }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, with_cupy: bool
) -> None:
    limits = queue.limits
    if limits is None:
        channelize_cpu.run(filters, csv_path)
        return
    shapes = table.select(SHAPES, filters)
    kernels = {shape._replace(input_len=0) for shape in shapes}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda shape: shape.request().compile(limits), kernels))

    bench = Bench(
        queue, shapes, with_cupy and importlib.util.find_spec("cupy") is not None
    )
    rows = table.show(queue.card, map(bench.measure, shapes), csv_path)
    print(
        f"\nFloors are from {bench.peaks.bytes_per_us / 1e3:.0f} GB/s of copy, "
        f"{bench.peaks.flops_per_us / 1e6:.1f} TFLOP/s "
        f"and {bench.peaks.launch_us:.1f} us a launch."
    )
    for group in dict.fromkeys(shape.group for shape in shapes):
        ratios = [
            float(str(r["x_floor"]))
            for s, r in zip(shapes, rows, strict=True)
            if s.group == group
        ]
        mean = statistics.geometric_mean(ratios)
        print(f"{group}: {mean:.2f} x the floor ({len(ratios)} shapes)")
