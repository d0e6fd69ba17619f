"""`gpudsp bench xcorr`: the C calls on a GPU, against the card's limits and CuPy."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpudsp import _core

from . import gpu, reference, table

TAPS_PER_CHANNEL = 4
CHECKED_CHANNELS = 8  # of the X stage


class Shape(NamedTuple):
    case: str
    inputs: int
    channels: int
    samples_per_input: int
    dtype: str = "complex64"

    @property
    def frames(self) -> int:
        return self.samples_per_input // self.channels

    @property
    def items(self) -> int:
        return self.frames if self.case == "xengine" else self.samples_per_input

    @property
    def in_bytes(self) -> int:
        return 8 * self.inputs * self.samples_per_input

    @property
    def out_bytes(self) -> int:
        if self.case == "lag":
            return 8 * (2 * self.samples_per_input - 1)
        return 4 * self.inputs * (self.inputs + 1) * self.channels

    @property
    def flops(self) -> float:
        n = self.samples_per_input
        if self.case == "lag":
            return 30 * n * math.log2(2 * n) + 12 * n
        products = 4 * (self.inputs + 1)
        transform = 4 * TAPS_PER_CHANNEL + 5 * math.log2(self.channels)
        return self.inputs * n * (products + (transform if self.case == "fx" else 0))

    @property
    def group(self) -> str:
        if self.case == "fx":
            return (
                f"FX, {self.inputs} inputs of 2^{self.samples_per_input.bit_length() - 1}"
            )
        if self.case == "lag":
            return "lag"
        return f"X stage, {'up to 16' if self.inputs <= 16 else self.inputs} inputs"

    def request(self) -> _core.Request:
        if self.case == "lag":
            n = self.samples_per_input
            return _core.Request(
                "lag_correlator", ninputs=self.inputs, length=n, max_lag=n - 1
            )
        return _core.Request(
            "xcorr",
            ninputs=self.inputs,
            numchans=self.channels,
            averages=self.frames,
            channelized=self.case == "xengine",
        )


SHAPES = [
    *(Shape("fx", 2, 4096, n) for n in (2**18, 2**26)),
    *(Shape("xengine", n, 1024, 2**26 // n) for n in (2, 4, 8, 16, 64)),
    *(Shape("lag", 2, 0, n) for n in (2**18, 2**22)),
    *(Shape("fx", n, 1024, 2**26 // n) for n in (2, 4, 8, 64)),
]


def _wanted(shape: Shape, x: NDArray[Any]) -> NDArray[Any]:
    if shape.case == "lag":
        return reference.lags(x[1], x[0], shape.samples_per_input - 1)
    if shape.case == "xengine":
        frames = x.reshape(shape.inputs, -1, shape.channels)
        return reference.visibilities(frames[..., :: shape.channels // CHECKED_CHANNELS])
    taps = reference.effex_taps(shape.channels, TAPS_PER_CHANNEL)
    return reference.fx(x, taps, shape.channels)


def _error(rig: gpu.Rig, shape: Shape, correlator: _core.Stream) -> float:
    """Of an output that is written over noise."""
    n = shape.samples_per_input
    rig.spoil_outputs(shape)
    rows = [rig.inputs.address + 8 * n * i for i in range(shape.inputs)]
    correlator.process(rows, shape.items, rig.outputs.address, 1)
    got = rig.fetch(rig.outputs, shape.dtype, 0, shape.out_bytes // 8)
    if shape.case != "lag":
        step = shape.channels // CHECKED_CHANNELS if shape.case == "xengine" else 1
        got = got.reshape(-1, shape.channels)[:, ::step]
    x = rig.fetch(rig.inputs, shape.dtype, 0, shape.inputs * n).reshape(-1, n)
    return reference.relative_error(got, _wanted(shape, x))


def _time_cupy(rig: gpu.Rig, shape: Shape) -> float:
    import cupy
    from cupyx.scipy.signal import correlate
    from cupyx.signal import channelize_poly

    def products(frames: Any) -> Any:
        by_channel = cupy.ascontiguousarray(frames)
        return by_channel @ by_channel.conj().transpose(0, 2, 1)

    def call(x: Any, taps: Any) -> object:
        if shape.case == "lag":
            return correlate(x[1], x[0], method="fft")
        if shape.case == "xengine":
            return products(
                x.reshape(shape.inputs, -1, shape.channels).transpose(2, 0, 1)
            )
        spectra = [channelize_poly(row, taps, shape.channels) for row in x]
        if shape.inputs == 2:
            return (spectra[0] * spectra[1].conj()).mean(1)
        return products(cupy.stack(spectra, 1))

    taps = reference.effex_taps(shape.channels or 1, TAPS_PER_CHANNEL).astype(np.float32)
    return rig.time_cupy(call, (shape.inputs, shape.samples_per_input), shape.dtype, taps)


def _measure(rig: gpu.Rig, shape: Shape) -> table.Row:
    correlator = _core.Stream(rig.queue, shape.request())
    error = reference.checked(shape, _error(rig, shape, correlator), correlator.plan)
    us = correlator.time(rig.buffers(shape), shape.items, 1, gpu.GROUPS, restarts=True)
    floor_us = rig.floor_us(shape.in_bytes + shape.out_bytes, shape.flops)
    return {
        **shape._asdict(),
        "us": round(us, 2),
        "floor_us": round(floor_us, 2),
        "x_floor": round(us / floor_us, 2),
        "cupy_us": _time_cupy(rig, shape) if rig.has_cupy else "",
        "error": error,
        "plan": correlator.plan,
    }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, with_cupy: bool
) -> None:
    if queue.limits is None:
        raise ValueError(f"bench xcorr needs a GPU, and the device is {queue.device}")
    shapes = table.select(SHAPES, filters)
    gpu.compile_all((shape.request() for shape in shapes), queue.limits)
    gpu.Rig(queue, shapes, with_cupy).report(_measure, csv_path)
