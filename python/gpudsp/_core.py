"""libgpudsp's queues, memory and streams, on plain addresses."""

import ctypes
import functools
import operator
import weakref
from collections.abc import Callable, Sequence
from ctypes import byref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c
from ._c import function

Addresses = int | Sequence[int]  # of the one port, or of each
Limits: Any = _c.struct("limits")
version: Callable[[], str] = function("version")
why_no_gpu: Callable[[], str | None] = function("why_no_gpu")
force_mirrored_rings = function("force_mirrored_rings")
fake_failures = function("fake_failures")
fake_live_objects = function("fake_live_objects")
fake_stalls = function("fake_stalls")
_TAP_DTYPES = (("float32", "complex64"), ("float64", "complex128"))
_SAMPLE_NAMES = {value: name for name, value in _c.enum("sample_type").items()}
# Made once, since building them in each call would slow a short one.
_NEED_CONVERTING, _SEQUENCES = (np.ndarray, ctypes.Structure, str), (list, tuple)


class Table:
    """An array as a C function's argument, where a recorder can still find it."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array, self._as_parameter_ = array, array.ctypes.data


def _argument(value: Any) -> Any:
    if not isinstance(value, _NEED_CONVERTING):
        return value
    if isinstance(value, np.ndarray):
        return Table(value)
    if isinstance(value, ctypes.Structure):
        return byref(value)
    return value.encode()


def call(name: str, *arguments: Any) -> Any:
    """Any C function. Arrays and structs are passed by their addresses."""
    return function(name)(*map(_argument, arguments))


def sample_name(sample_type: int) -> str:
    return _SAMPLE_NAMES[sample_type]


def _copy_of(name: str, address: int) -> Any:
    return _c.struct(name).from_buffer_copy(_c.struct(name).from_address(address))


class Handle:
    """Something that libgpudsp has made, and frees when this is collected.

    `handle.reset()` calls gpudsp_KIND_reset on it, and so on for every call of its kind.
    """

    _kinds: tuple[str, ...] = ()

    def __init__(self, kind: str, queue: "Queue", *arguments: Any) -> None:
        self._kinds = (kind,)
        self._make(f"{kind}_create", (queue, *arguments), f"{kind}_destroy", needs=queue)

    def _make(
        self,
        create: str,
        arguments: tuple[Any, ...],
        destroy: str,
        *before: Any,
        needs: object = None,
    ) -> None:
        """destroy(*before, this) will free it, and `needs` lives until then."""
        self._as_parameter_ = made = ctypes.c_void_p()
        call(create, *arguments, byref(made))
        self.address = made.value or 0
        # Unlike __del__, this keeps the order when a cycle is collected. At exit nothing
        # is freed, since a daemon thread may still be using it.
        freeing = weakref.finalize(self, _free, function(destroy), (*before, made), needs)
        freeing.atexit = False

    def __getattr__(self, name: str) -> Any:
        return functools.partial(call, _call_named(self._kinds, name), self)


@functools.cache
def _call_named(kinds: tuple[str, ...], name: str) -> str:
    for kind in kinds:
        if f"{kind}_{name}" in _c.functions():
            return f"{kind}_{name}"
    raise AttributeError(name)


def _free(destroy: Callable[..., None], arguments: tuple[Any, ...], _: object) -> None:
    destroy(*arguments)


class Memory(Handle):
    def __init__(self, queue: "Queue", n_bytes: int) -> None:
        self._make("queue_alloc", (queue, n_bytes), "queue_free", queue)


class Event(Handle):
    def __init__(self, queue: "Queue") -> None:
        self._make("event_create", (queue, False), "event_destroy", queue)

    def order(self, earlier: "Queue", later: "Queue") -> None:
        """Holds what `later` is given from now on until `earlier` has got this far."""
        function("event_record")(earlier, self)
        function("event_follow")(later, self)


class Queue(Handle):
    _kinds = ("queue",)

    def __init__(self, device: str, borrowed_stream: int | None = None) -> None:
        """With a cudaStream_t, the device is its "cuda:N"."""
        if not isinstance(device, str):
            raise TypeError(
                f"device is {device!r}; use 'auto', 'cpu', 'cuda' or 'cuda:N'"
            )
        if borrowed_stream is None:
            self._make("queue_create", (device,), "queue_destroy")
        else:
            number = int(device.removeprefix("cuda:"))
            self._make("queue_wrap", (number, borrowed_stream), "queue_destroy")
        self.is_default_stream = borrowed_stream == 0
        self.device: str = call("queue_device", self)
        self.card: str = call("queue_card", self)
        limits = call("queue_limits", self)
        self.limits = limits and _copy_of("limits", limits)

    def alloc(self, n_bytes: int) -> Memory:
        return Memory(self, n_bytes)

    def upload(self, to_device: int, from_host: int, n_bytes: int) -> None:
        function("queue_upload")(self, to_device, from_host, n_bytes)
        function("queue_wait")(self)

    def download(self, to_host: int, from_device: int, n_bytes: int) -> None:
        function("queue_download")(self, to_host, from_device, n_bytes)
        function("queue_wait")(self)

    def fill_with_noise(self, address: int, n_complex: int, seed: int) -> None:
        generator = Handle("generator", self, seed, _c.enum("sample_type")["cf32"])
        generator.set(None, None, 0, 1.0)
        generator.process(address, n_complex, None)

    def measure_peaks(self) -> Any:
        peaks = _c.struct("peaks")()
        call("measure_peaks", self, peaks)
        return peaks


def _choice(field: str, choices: dict[str, int], value: Any) -> int:
    if not isinstance(value, str) or value not in choices:
        *others, last = choices
        raise ValueError(f"{field} is {value!r}; use {', '.join(others)} or {last}")
    return choices[value]


def config(name: str, **given: Any) -> Any:
    """gpudsp_NAME_config, with these fields set.

    An enum is given by its name. An array also sets its count, and taps their tap_type.
    A stream in double gets its taps or its window as doubles.
    """
    kinds, made = _c.fields(f"{name}_config"), _c.struct(f"{name}_config")()
    made.struct_size, made.arrays = ctypes.sizeof(made), []
    types = (given.get("input_type"), given.get("output_type"))
    in_double = any(name in ("f64", "cf64") for name in types)
    for field, value in given.items():
        kind = kinds[field]
        if value is None:
            continue
        if choices := _c.enum(kind):
            value = _choice(field, choices, value)
        elif kind == "const float*":
            is_complex = np.iscomplexobj(value)
            if is_complex and "tap_type" not in kinds:
                raise ValueError(f"{field} holds complex values; use real ones")
            array = np.ascontiguousarray(value, _TAP_DTYPES[in_double][is_complex])
            made.arrays.append(array)
            setattr(made, f"n_{field}", array.size)
            made.tap_type, value = int(is_complex), array.ctypes.data
            field += "_f64" * in_double
        elif kind == "const double*":
            made.arrays.append(np.ascontiguousarray(value, np.float64))
            setattr(made, f"n_{field}", made.arrays[-1].size)
            value = made.arrays[-1].ctypes.data
        elif kind.endswith("_t"):  # ctypes would let a count wrap round
            most = 2**32 - 1 if kind == "uint32_t" else 2**64 - 1
            if not 0 <= operator.index(value) <= most:
                raise ValueError(f"{name}: {field} is {value}, which is out of range")
        setattr(made, field, value)
    return made


class Request:
    """What a stream is made from: an operation's name, its config, and options."""

    def __init__(
        self, name: str, method: str = "", keeps_no_history: bool = False, **fields: Any
    ) -> None:
        self.name, self.config = name, config(name, **fields)
        self._method, self._keeps_no_history = method.encode() or None, keeps_no_history

    def arguments(self, limits: Any) -> tuple[Any, ...]:
        """The operation, the config and the options. They point to the limits."""
        options = _c.struct("options")(
            self._method, limits and ctypes.addressof(limits), self._keeps_no_history
        )
        return _c.operation(self.name), self.config, options

    def _preview(self, limits: Any, compiles: bool) -> tuple[Any, str]:
        found, text = _c.struct("format")(), ctypes.create_string_buffer(200)
        call("stream_preview", *self.arguments(limits), compiles, found, text, len(text))
        return found, text.value.decode()

    def format(self) -> Any:
        """Checks the config. None of these three needs a device."""
        return self._preview(None, False)[0]

    def plan(self, limits: Any) -> str:
        return self._preview(limits, False)[1]

    def compile(self, limits: Any) -> str:
        return self._preview(limits, True)[1]


class Stream(Handle):
    """Any operation. Its own C calls, such as set_band, are methods too."""

    def __init__(self, queue: Queue, request: Request, limits: Any = None) -> None:
        self._kinds = ("stream", request.name)
        self.name, self.queue = request.name, queue
        arguments = (queue, *request.arguments(limits))
        self._make("stream_create", arguments, "stream_destroy", needs=queue)
        self.plan: str = call("stream_plan", self)
        self.format = _copy_of("format", call("stream_format", self))
        self.inputs, self.outputs = getattr(self.format, "in"), self.format.out
        self._in = (ctypes.c_void_p * self.inputs.count)()
        self._counts = (ctypes.c_size_t * self.inputs.count)()
        self._out = (ctypes.c_void_p * self.outputs.count)()
        self._n_out = (ctypes.c_size_t * 1)()

    @staticmethod
    def _fill(ports: Any, values: Addresses) -> Any:
        ports[:] = values if isinstance(values, _SEQUENCES) else [values] * len(ports)
        return ports

    def output_count(self, n_in: Addresses) -> int:
        return int(function("stream_output_count")(self, self._fill(self._counts, n_in)))

    def process(
        self, sources: Addresses, n_in: Addresses, out: Addresses, capacity: int
    ) -> int:
        function("stream_process")(
            self,
            self._fill(self._in, sources),
            self._fill(self._counts, n_in),
            self._fill(self._out, out),
            capacity,
            self._n_out,
        )
        return int(self._n_out[0])

    def flush(self, out: Addresses, capacity: int) -> int:
        function("stream_flush")(self, self._fill(self._out, out), capacity, self._n_out)
        return int(self._n_out[0])

    def reset(self) -> None:
        function("stream_reset")(self)

    def clipped_count(self) -> int:
        count = ctypes.c_uint64()
        call("stream_clipped_count", self, byref(count))
        return count.value

    def taps(self, dtype: str = "float32") -> NDArray[Any]:
        count = ctypes.c_size_t()
        in_double = np.finfo(dtype).bits == 64
        first = call(f"{self._kinds[1]}_taps" + "_f64" * in_double, self, byref(count))
        data = ctypes.string_at(first, count.value * np.dtype(dtype).itemsize)
        return np.frombuffer(data, dtype)

    def time(
        self,
        buffers: list[tuple[int, int]],
        n_in: int,
        capacity: int,
        groups: int,
        restarts: bool = False,
    ) -> float:
        """The median microseconds of a call. The calls take the (in, out) pairs in turn,
        and several inputs lie one after another. With `restarts`, each is
        a new stream."""
        pitch = n_in * self.inputs.width * call("sample_bytes", self.inputs.type)
        sources, outs = np.array(buffers, np.uint64).T.copy()
        rows = sources[:, None] + np.arange(self.inputs.count, dtype=np.uint64) * pitch
        us = ctypes.c_double()
        call(
            "stream_time",
            self,
            rows,
            n_in,
            outs,
            capacity,
            len(outs),
            restarts,
            groups,
            byref(us),
        )
        return us.value


def describe() -> str:
    text = ctypes.create_string_buffer(8192)
    call("describe", text, len(text))
    return text.value.decode(errors="backslashreplace")


def traffic() -> tuple[int, int]:
    """The bytes uploaded and downloaded in this process."""
    counts = np.zeros(2, np.uint64)
    call("traffic", counts, counts[1:])
    return int(counts[0]), int(counts[1])


def window(
    name: str, length: int, periodic: bool, parameter: float = 0.0
) -> NDArray[Any]:
    values = np.empty(length)
    call("window", name, parameter, periodic, length, values)
    return values


def lowpass(
    n_taps: int, cutoff_cycles: float, gain: float, window: str, parameter: float
) -> NDArray[np.float32]:
    taps = np.empty(n_taps, np.float32)
    call("lowpass", window, parameter, cutoff_cycles, gain, n_taps, taps)
    return taps


def compile(path: str, arch: int) -> None:
    call("compile", path, arch)


def fake_fail_after(calls: int, once: bool = False, on_host: bool = False) -> None:
    call("fake_failure_kind", once, on_host)
    call("fake_fail_after", calls)
