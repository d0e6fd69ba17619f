"""`gpudsp bench demodulate`: the C call on a GPU, against the card's limits."""

import math
from pathlib import Path
from typing import NamedTuple

from gpudsp import _core

from . import demodulate_cpu, gpu, reference, table
from .demodulation_reference import Definition

SAMPLES = 2**26  # of all streams
CHECKED_OUTPUTS = 2000


class Shape(NamedTuple):
    mode: str
    samp_rate: int
    audio_rate_hz: int
    streams: int = 1000
    layout: str = "interleaved"
    extra: str = "none"  # or squelch, or stereo

    @property
    def definition(self) -> Definition:
        return Definition(
            *self[:3],
            squelch_db=-20 if self.extra == "squelch" else None,
            stereo=self.extra == "stereo",
        )

    @property
    def input_len(self) -> int:
        return SAMPLES // self.streams

    @property
    def capacity(self) -> int:
        return math.ceil(self.input_len / self.definition.step)

    @property
    def channels(self) -> int:
        return 2 if self.extra == "stereo" else 1

    @property
    def in_bytes(self) -> int:
        return 8 * self.streams * self.input_len

    @property
    def out_bytes(self) -> int:
        return 4 * self.streams * self.capacity * self.channels

    @property
    def group(self) -> str:
        if self.extra != "none":
            return self.extra
        return "whole ratios" if self.definition.step.denominator == 1 else "other ratios"

    def request(self) -> _core.Request:
        fields = self.definition.config()
        return _core.Request(
            "demodulator", batch=self.streams, layout=self.layout, **fields
        )


USUAL = [("fm", 48_000, 48_000), ("nfm", 48_000, 16_000), ("wfm", 240_000, 48_000)]
USUAL += [("am", 24_000, 8000), ("usb", 12_000, 12_000), ("cw", 4000, 4000)]
LAYOUTS = [(1, "sequential"), (1000, "sequential"), (1000, "interleaved")]
SHAPES = [
    *(Shape(*rates, *layout) for rates in USUAL for layout in LAYOUTS),
    Shape("nfm", 48_000, 16_000, extra="squelch"),
    Shape("wfm", 240_000, 48_000, 100, extra="stereo"),
    Shape("nfm", 25_000, 16_000),
    Shape("fm", 25_000, 22_050),
    Shape("wfm", 250_000, 44_100, 100),
]


def _error(rig: gpu.Rig, shape: Shape, demodulator: _core.Stream) -> float:
    """Of the start of the last stream's audio, written over noise."""
    rig.spoil_outputs(shape)
    demodulator.process(
        rig.inputs.address, shape.input_len, rig.outputs.address, shape.capacity
    )
    n_in, last = math.ceil(2 * CHECKED_OUTPUTS * shape.definition.step), shape.streams - 1
    floats = CHECKED_OUTPUTS * shape.channels
    if shape.layout == "interleaved":
        x = rig.fetch(rig.inputs, "c8", 0, n_in * shape.streams)[last :: shape.streams]
        got = rig.fetch(rig.outputs, "f4", 0, floats * shape.streams)
        got = got.reshape(CHECKED_OUTPUTS, shape.streams, -1)[:, last]
    else:
        first_in, first_out = (
            last * shape.input_len,
            last * shape.capacity * shape.channels,
        )
        x = rig.fetch(rig.inputs, "c8", first_in, first_in + n_in)
        got = rig.fetch(rig.outputs, "f4", first_out, first_out + floats)
    wanted = shape.definition.answer_and_frames(x.astype("c16")[None])[0]
    return reference.relative_error(got.ravel(), wanted.ravel()[:floats])


def _measure(rig: gpu.Rig, shape: Shape) -> table.Row:
    stream = _core.Stream(rig.queue, shape.request())
    error = reference.checked(
        shape, _error(rig, shape, stream), stream.plan, shape.definition.tolerance
    )
    us = stream.time(
        rig.buffers(shape), shape.input_len, shape.capacity, gpu.GROUPS, restarts=True
    )
    floor_us = rig.floor_us(shape.in_bytes + shape.out_bytes, 0)
    return {
        **shape._asdict(),
        "us": round(us, 2),
        "GS_per_s": round(shape.streams * shape.input_len / us / 1e3, 1),
        "floor_us": round(floor_us, 2),
        "x_floor": round(us / floor_us, 2),
        "error": error,
        "plan": stream.plan,
    }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, with_cupy: bool
) -> None:
    if queue.limits is None:
        demodulate_cpu.run(filters, csv_path)
        return
    shapes = table.select(SHAPES, filters)
    gpu.compile_all((shape.request() for shape in shapes), queue.limits)
    gpu.Rig(queue, shapes, with_cupy).report(_measure, csv_path)
