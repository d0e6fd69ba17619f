"""`gpudsp bench tune`: the C call on a GPU, or a flowgraph beside stock tuners."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gnuradio import filter
from numpy.typing import NDArray

from gpudsp import _core

from ..gpudsp_python import tuner
from . import cpu, gpu, reference, table
from .stock import Port

SAMPLES, CPU_SAMPLES = 2**26, 2**24
CHECKED_FRAMES = 8
FIR = "freq_xlating_fir_filter_ccf"


class Shape(NamedTuple):
    tuners: int
    samp_rate: int
    out_rate_hz: int

    @property
    def frames(self) -> int:
        return -(-SAMPLES * self.out_rate_hz // self.samp_rate)

    @property
    def in_bytes(self) -> int:
        return 8 * SAMPLES

    @property
    def out_bytes(self) -> int:
        return 8 * self.frames * self.tuners

    @property
    def group(self) -> str:
        return "up to 64 tuners" if self.tuners <= 64 else "more tuners"

    def freqs_hz(self) -> NDArray[np.float64]:
        return np.random.default_rng(0).uniform(-0.45, 0.45, self.tuners) * self.samp_rate

    def request(self) -> _core.Request:
        return _core.Request(
            "tuner",
            keeps_no_history=True,
            freqs_hz=self.freqs_hz(),
            samp_rate=self.samp_rate,
            out_rate_hz=self.out_rate_hz,
        )

    def wanted(self, x: NDArray[Any], first_sample: int, frames: range) -> NDArray[Any]:
        """Those frames of the first tuner and the last."""
        ratio = self.samp_rate / self.out_rate_hz
        cycles = self.freqs_hz()[[0, -1], None] / self.samp_rate
        mixed = x * np.exp(-2j * np.pi * cycles * (first_sample + np.arange(len(x))))
        times = np.array(frames) * ratio - first_sample
        return reference.tuner_filter(mixed, times, 0.8 / ratio, 1 / ratio)


SHAPES = [
    *(Shape(count, 2_400_000, 24_000) for count in (1, 16, 100)),
    Shape(4, 20_000_000, 250_000),
    Shape(64, 61_440_000, 60_000),
    *(Shape(count, 20_000_000, 25_000) for count in (200, 1000)),
    Shape(8, 61_440_000, 22_050),
    *(Shape(count, 129_600_000, 12_000) for count in (300, 4096)),
]
CPU_SHAPES = [
    *(Shape(count, 2_400_000, 24_000) for count in (1, 4, 16, 64)),
    Shape(16, 2_400_000, 240_000),
    Shape(16, 20_000_000, 25_000),
]


def _measure(rig: gpu.Rig, shape: Shape) -> table.Row:
    bank = _core.Stream(rig.queue, shape.request())
    rig.spoil_outputs(shape)
    bank.process(rig.inputs.address, SAMPLES, rig.outputs.address, shape.frames)
    frames = range(shape.frames - CHECKED_FRAMES, shape.frames)
    first = (frames.start - 40) * shape.samp_rate // shape.out_rate_hz
    wanted = shape.wanted(
        rig.fetch(rig.inputs, "complex64", first, SAMPLES), first, frames
    )
    ends = (frame * shape.tuners for frame in (frames.start, frames.stop))
    got = rig.fetch(rig.outputs, "complex64", *ends).reshape(CHECKED_FRAMES, -1)[
        :, [0, -1]
    ]
    error = reference.checked(shape, reference.relative_error(got, wanted), bank.plan)
    us = bank.time(rig.buffers(shape), SAMPLES, shape.frames, gpu.GROUPS)
    floor_us = rig.floor_us(shape.in_bytes + shape.out_bytes, 0)
    return {
        **shape._asdict(),
        "us": round(us, 2),
        "floor_us": round(floor_us, 2),
        "x_floor": round(us / floor_us, 2),
        "error": error,
        "plan": bank.plan,
    }


def rivals(shape: Shape) -> dict[str, cpu.Build]:
    """With the shortest Kaiser filter that has our pass band and our stop band."""
    rate, out = shape.samp_rate, shape.out_rate_hz
    length = math.ceil((80 - 7.95) / (14.36 * 0.2 * out / rate)) | 1
    taps = _core.lowpass(
        length, 0.5 * out / rate, 1.0, "kaiser", 0.1102 * (80 - 8.7)
    ).tolist()

    def bank_of(name: str) -> cpu.Build:
        def build(graph: Any, source: Any) -> list[Port]:
            tuners = [
                getattr(filter, name)(rate // out, taps, hz, rate)
                for hz in shape.freqs_hz()
            ]
            for each in tuners:
                graph.connect(source, each)
            return [(each, 0) for each in tuners]

        return build

    names = (FIR, "freq_xlating_fft_filter_ccc")
    return {name: bank_of(name) for name in names}


def _measure_on_cpu(shape: Shape) -> table.Row:
    x = np.random.default_rng(0).standard_normal(2**18, np.float32).view(np.complex64)
    block = tuner(shape.freqs_hz(), shape.samp_rate, shape.out_rate_hz, device="cpu")
    ours = cpu.alone(block, shape.tuners)
    got = cpu.outputs(ours, x)[:100, [0, -1]]
    error = reference.relative_error(got, shape.wanted(x, 0, range(100)))
    stock = rivals(shape)
    rates = cpu.compare(ours, stock, x, CPU_SAMPLES)
    rates["x_fir"] = cpu.compare(ours, {FIR: stock[FIR]}, x, CPU_SAMPLES)["x_stock"]
    return {**shape._asdict(), **rates, "error": reference.checked(shape, error, "cpu")}


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, with_cupy: bool
) -> None:
    if queue.limits is None:
        table.show(
            "CPU", map(_measure_on_cpu, table.select(CPU_SHAPES, filters)), csv_path
        )
        return
    shapes = table.select(SHAPES, filters)
    gpu.compile_all((shape.request() for shape in shapes), queue.limits)
    gpu.Rig(queue, shapes, with_cupy).report(_measure, csv_path)
