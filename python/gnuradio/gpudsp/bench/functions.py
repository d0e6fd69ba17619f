"""`gpudsp bench functions`: gpudsp.signal against CuPy, or on the CPU against SciPy.

A time is that of the whole Python call, on arrays that are already on the device, until
its result is ready.
"""

import contextlib
import importlib
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from gpudsp import _core, signal

from . import reference, table

N = 2**24
RUNS_ON_GPU, RUNS_ON_CPU = 9, 3
ENOUGH_S = 0.5  # of timed calls on a GPU, after which no more are made


class Shape(NamedTuple):
    function: str
    case: str  # with no comma, which --filter would split at
    dtype: str
    call: Callable[..., Any]  # given the function, and then an array of each size
    sizes: tuple[tuple[int, ...], ...] = ((N,),)
    # Of the last array returned, against the peer's, which has rounding errors too.
    tolerance: float = 1e-4
    prepare: Callable[[Any], None] | None = None  # changes the first array of noise


def _make_ends_real(frames: Any) -> None:
    """As a real signal's first and last bins are. CuPy's inverse counts on that."""
    frames[:, 0].imag = frames[:, -1].imag = 0


def _segments_of(size: int, function: Callable[..., Any], x: Any) -> Any:
    return function(x, nperseg=size)


# fmt: off
SHAPES = [
    Shape("welch", "1024 points", "complex64",
          lambda f, x: f(x, nperseg=1024)),
    Shape("welch", "no overlap", "float32",
          lambda f, x: f(x, nperseg=1024, noverlap=0)),
    Shape("welch", "1024 points", "complex128",
          lambda f, x: f(x, nperseg=1024), tolerance=1e-12),
    Shape("welch", "median", "complex64",
          lambda f, x: f(x, nperseg=1024, average="median")),
    Shape("welch", "linear detrending", "float32",
          lambda f, x: f(x, nperseg=1024, detrend="linear")),
    Shape("periodogram", "2^24 samples", "complex64",
          lambda f, x: f(x)),
    Shape("periodogram", "2^24 samples", "float32",
          lambda f, x: f(x)),
    Shape("periodogram", "2^24 samples", "float64",
          lambda f, x: f(x), tolerance=1e-12),
    Shape("periodogram", "a prime length", "complex64",
          lambda f, x: f(x), ((N - 3,),)),
    Shape("csd", "1024 points", "complex64",
          lambda f, x, y: f(x, y, nperseg=1024), ((N,), (N,))),
    Shape("coherence", "1024 points", "complex64",
          lambda f, x, y: f(x, y, nperseg=1024), ((N,), (N,))),

    *(Shape("stft", f"{size} points", dtype, partial(_segments_of, size))
      for size, dtype in [(256, "float32"), (1024, "float32"), (1024, "complex64"),
                          (1024, "float64"), (1009, "complex64"), (65536, "complex64")]),
    *(Shape("spectrogram", "1024 points", dtype, partial(_segments_of, 1024))
      for dtype in ("float32", "complex64")),
    Shape("spectrogram", "magnitudes", "complex128",
          lambda f, x: f(x, nperseg=4096, mode="magnitude"), tolerance=1e-12),
    # These have time as their first axis, as in the memory of stft's result.
    Shape("istft", "4096 points", "complex64",
          lambda f, z: f(z.T), ((N // 2048, 2049),), prepare=_make_ends_real),
    Shape("istft", "two sides", "complex64",
          lambda f, z: f(z.T, input_onesided=False), ((N // 2048, 4096),)),

    *(Shape(function, case, dtype, lambda f, x, h: f(x, h), ((N,), (taps,)))
      for function, case, taps in [
          ("convolve", "31 taps", 31),
          ("convolve", "4097 taps", 4097),
          ("correlate", "equal lengths", N),
          ("fftconvolve", "1001 taps", 1001),
          ("fftconvolve", "equal lengths", N),
          ("oaconvolve", "101 taps", 101),
          ("oaconvolve", "65537 taps", 65537),
      ]
      for dtype in ("float32", "float64")),
    Shape("fftconvolve", "image by 63 x 63", "float32",
          lambda f, x, h: f(x, h, "same"), ((4096, 4096), (63, 63))),
    *(Shape("hilbert", "one row", dtype, lambda f, x: f(x))
      for dtype in ("float32", "float64")),

    Shape("resample_poly", "by 4/5", "complex64",
          lambda f, x: f(x, 4, 5)),
    Shape("decimate", "iir by 4", "float32",
          lambda f, x: f(x, 4)),
    Shape("decimate", "iir by 4", "complex64",
          lambda f, x: f(x, 4)),
    Shape("decimate", "iir by 10", "float64",
          lambda f, x: f(x, 10)),
    Shape("decimate", "iir by 4 of 1024 streams", "float32",
          lambda f, x: f(x, 4), ((1024, N // 1024),)),
    Shape("decimate", "fir by 4", "float32",
          lambda f, x: f(x, 4, ftype="fir")),
    Shape("decimate", "fir by 10", "complex64",
          lambda f, x: f(x, 10, ftype="fir")),
]
# fmt: on


def peer_on(queue: _core.Queue) -> SimpleNamespace:
    """The library that holds the arrays, and the one whose functions ours race."""
    on_gpu = queue.limits is not None
    try:
        arrays = importlib.import_module("cupy" if on_gpu else "numpy")
        functions = importlib.import_module(f"{'cupyx.' * on_gpu}scipy.signal")
    except ImportError as missing:
        raise ValueError(
            f"this benchmark needs {'CuPy' if on_gpu else 'SciPy'} on {queue.device}: "
            f"{missing}; install it"
        ) from None
    card: Any = on_gpu and arrays.cuda.Device(int(queue.device.removeprefix("cuda:")))
    return SimpleNamespace(
        name="cupy" if on_gpu else "scipy",
        arrays=arrays,
        functions=functions,
        context=card if on_gpu else contextlib.nullcontext(),
        wait=card.synchronize if on_gpu else lambda: None,
        runs=RUNS_ON_GPU if on_gpu else RUNS_ON_CPU,
    )


def _noise(arrays: Any, seed: int, size: tuple[int, ...], dtype: str) -> Any:
    random = arrays.random.default_rng(seed)
    if np.dtype(dtype).kind != "c":
        return random.standard_normal(size).astype(dtype)
    return random.standard_normal((*size, 2)).view("complex128")[..., 0].astype(dtype)


def _timed(peer: SimpleNamespace, call: Callable[[], Any]) -> tuple[float, Any]:
    """The median microseconds after a first call, and the result."""
    times = []
    for _ in range(1 + peer.runs):
        result = None  # its memory serves the next
        peer.wait()
        started = time.perf_counter()
        result = call()
        peer.wait()
        times.append(time.perf_counter() - started)
        if peer.name == "cupy" and sum(times[1:]) > ENOUGH_S:
            break
    return 1e6 * statistics.median(times[1:]), result


def _last(result: Any) -> Any:
    return result[-1] if isinstance(result, tuple) else result


def _measure(
    shape: Shape, device: str, peer: SimpleNamespace, times_peer: bool
) -> table.Row:
    norm = peer.arrays.linalg.norm
    inputs = [_noise(peer.arrays, *each, shape.dtype) for each in enumerate(shape.sizes)]
    if shape.prepare:
        shape.prepare(inputs[0])
    ours = partial(getattr(signal, shape.function), device=device)
    us, got = _timed(peer, partial(shape.call, ours, *inputs))
    theirs = partial(shape.call, getattr(peer.functions, shape.function), *inputs)
    peer_us, wanted = _timed(peer, theirs) if times_peer else (0.0, theirs())
    got, wanted, error = _last(got), _last(wanted), np.inf
    if got.shape == wanted.shape:
        error = float(norm((got - wanted).ravel()) / norm(wanted.ravel()))
    name = f"{shape.function} ({shape.case}, {shape.dtype})"
    return {
        "function": shape.function,
        "case": shape.case,
        "dtype": shape.dtype,
        "us": round(us, 1),
        f"{peer.name}_us": round(peer_us, 1) if times_peer else "",
        "speed_up": round(peer_us / us, 2) if times_peer else "",
        "error": reference.checked(name, error, f"{peer.name} as judge", shape.tolerance),
    }


def run(
    queue: _core.Queue, filters: list[str], csv_path: Path | None, with_cupy: bool
) -> None:
    shapes, peer = table.select(SHAPES, filters), peer_on(queue)
    times_peer = with_cupy or peer.name != "cupy"
    with peer.context, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that complex input has two sides, for one
        rows = (_measure(shape, queue.device, peer, times_peer) for shape in shapes)
        table.show(queue.card, rows, csv_path)
