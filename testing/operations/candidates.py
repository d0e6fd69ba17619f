"""The plans that a planner weighs for a shape, as cuda/stream/search.h lists them."""

import ctypes
import functools
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from gpudsp import _c, _core
from numpy.typing import NDArray

Floats = NDArray[np.float64]

METHODS = {
    "channelizer": ["staged", "sliding", "tiled", "split", "cufft"],
    "resampler": ["tiled", "fft", "two_levels"],
    "xcorr": ["fused", "spectra", "cufft"],
}
LINE_BYTES, MOST_LINES = 64, 1 << 17


class Shape(NamedTuple):
    operation: str
    fields: str  # of its config, as "numchans=64 taps=512". Taps are drawn at random.
    n_in: int  # items of each stream in a call

    def request(self, method: str = "") -> _core.Request:
        pairs = (pair.split("=") for pair in self.fields.split())
        fields: dict[str, Any] = {k: int(v) if v.isdigit() else v for k, v in pairs}
        if "taps" in fields:
            fields["taps"] = _taps(fields["taps"])
        return _core.Request(self.operation, method, keeps_no_history=True, **fields)


@functools.cache
def _taps(count: int) -> NDArray[np.float32]:
    return np.random.default_rng(count).standard_normal(count, np.float32)


def usual_weights(operation: str) -> dict[str, float]:
    kind = f"{operation}_weights"
    weights = _c.struct(kind).in_dll(_c.library, f"gpudsp_internal_{operation}_usual")
    return {name: getattr(weights, name) for name in _c.fields(kind)}


def _listing(
    shape: Shape, limits: Any, method: str, lines: int, weights: Floats | None = None
) -> dict[str, float]:
    """Each candidate's cost, by the text that forces it."""
    request = shape.request(method)
    operation, config, options = request.arguments(limits)
    text = ctypes.create_string_buffer(lines * LINE_BYTES)
    options.listing, options.listing_capacity = ctypes.addressof(text), len(text)
    options.weights = None if weights is None else weights.ctypes.data
    found = _c.struct("format")()
    _core.call("stream_preview", operation, config, options, False, found, None, 0)
    name = method.partition(":")[0]
    pairs = (line.split(" ") for line in text.value.decode().splitlines())
    return {f"{name}:{c}".rstrip(":"): float.fromhex(cost) for c, cost in pairs}


def of(shape: Shape, limits: Any, method: str) -> dict[str, float | None]:
    """All by one method, the cheapest first. A method with no model has no cost."""
    try:
        costs = _listing(shape, limits, method, MOST_LINES)
    except ValueError as error:
        if "cannot run this shape" in str(error):
            return {}
        raise
    if len(costs) > 1:
        costs.pop(method, None)  # its best choices again
    return dict(sorted(costs.items(), key=lambda item: item[1])) or {method: None}


def priced(
    shape: Shape, limits: Any, names: Collection[str], weights: Floats | None = None
) -> dict[str, float]:
    """The costs of just these, less any that has no model."""
    by_method: dict[str, list[str]] = {}
    for name in names:
        method, _, choices = name.partition(":")
        by_method.setdefault(method, []).append(choices)
    costs: dict[str, float] = {}
    for method, each in by_method.items():
        forced = f"{method}:{';'.join(each)}".rstrip(":")
        costs |= _listing(shape, limits, forced, len(each) + 1, weights)
    return {name: costs[name] for name in names if name in costs}
