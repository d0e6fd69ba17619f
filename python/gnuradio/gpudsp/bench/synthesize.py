"""`gpudsp bench synthesize`: the C call on a GPU, against the card's limits."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpudsp import _core

from . import gpu, reference, synthesize_cpu, table

DESIGNED = 0  # as taps_per_channel


class Shape(NamedTuple):
    channels: int
    taps_per_channel: int
    interpolation: int
    input_len: int  # samples of all channels

    @property
    def frames(self) -> int:
        return self.input_len // self.channels

    @property
    def in_bytes(self) -> int:
        return self.frames * self.channels * 8

    @property
    def out_bytes(self) -> int:
        return self.frames * self.interpolation * 8

    @property
    def group(self) -> str:
        if self.input_len <= 2**20:
            return "2^20 samples"
        is_critical = self.interpolation == self.channels
        sampling = "critically sampled" if is_critical else "oversampled"
        taps = ", default taps" if self.taps_per_channel == DESIGNED else ""
        return f"long, {sampling}{taps}"

    def request(self) -> _core.Request:
        rng = np.random.default_rng(self.channels)
        count = self.channels * self.taps_per_channel
        return _core.Request(
            "synthesizer",
            numchans=self.channels,
            interpolation=self.interpolation,
            taps=rng.standard_normal(count, np.float32) if count else None,
        )

    def floor_us(self, rig: gpu.Rig, n_taps: int) -> float:
        per_frame = 4 * n_taps + 5 * self.channels * math.log2(self.channels)
        moved = self.in_bytes + 4 * n_taps + self.out_bytes
        return rig.floor_us(moved, self.frames * per_frame)


def _shapes() -> Iterator[Shape]:
    counts = (2, 4, 8, 20, 32, 64, 100, 128, 256, 512, 1000, 1024, 2048, 4096)
    yield from (Shape(m, 16, m, 2**20) for m in (8, 64, 1024, 4096))
    yield from (Shape(m, p, m, 2**26) for p in (8, 16) for m in counts)
    yield Shape(1009, 16, 1009, 2**26)  # a prime
    for m in (8, 64, 256, 1024):
        yield from (Shape(m, 16, hop, 2**26) for hop in (m // 2, m // 4 * 3))
        yield from (Shape(m, DESIGNED, hop, 2**26) for hop in (m, m // 2))


SHAPES = list(_shapes())


def _error(
    rig: gpu.Rig, shape: Shape, synthesizer: _core.Stream, taps: NDArray[np.float32]
) -> float:
    """Of the first, the last and some random frames' outputs, written over noise."""
    hop, width = shape.interpolation, shape.channels
    rig.spoil_outputs(shape)
    synthesizer.process(
        rig.inputs.address, shape.frames, rig.outputs.address, shape.frames * hop
    )
    got, wanted = [], []
    others = np.random.default_rng(0).integers(shape.frames, size=14)
    for frame in (0, shape.frames - 1, *others.tolist()):
        first = max(frame - len(taps) // hop, 0)
        x = rig.fetch(rig.inputs, "complex64", first * width, (frame + 1) * width)
        wanted.append(reference.synthesize(x.reshape(-1, width), taps, hop, first)[-hop:])
        got.append(rig.fetch(rig.outputs, "complex64", frame * hop, (frame + 1) * hop))
    return reference.relative_error(got, wanted)


def _measure(rig: gpu.Rig, shape: Shape) -> table.Row:
    synthesizer = _core.Stream(rig.queue, shape.request())
    taps = synthesizer.taps()
    error = reference.checked(
        shape, _error(rig, shape, synthesizer, taps), synthesizer.plan
    )
    n_out = shape.frames * shape.interpolation
    us = synthesizer.time(rig.buffers(shape), shape.frames, n_out, gpu.GROUPS)
    floor_us = shape.floor_us(rig, len(taps))
    return {
        **shape._asdict(),
        "n_taps": len(taps),
        "us": round(us, 2),
        "floor_us": round(floor_us, 2),
        "x_floor": round(us / floor_us, 2),
        "error": error,
        "plan": synthesizer.plan,
    }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, _with_cupy: bool
) -> None:
    """CuPy has no synthesizer to time."""
    if queue.limits is None:
        synthesize_cpu.run(filters, csv_path)
        return
    shapes = table.select(SHAPES, filters)
    kernels = {shape._replace(input_len=0) for shape in shapes}
    gpu.compile_all((shape.request() for shape in kernels), queue.limits)
    gpu.Rig(queue, shapes, False).report(_measure, csv_path)
