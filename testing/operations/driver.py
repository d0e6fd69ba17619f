"""Takes any operation's stream through its calls, on arrays."""

import numpy as np
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core

from operations.samples import FORMATS

GUARD_BYTES = 4096
POISON = 0xFF  # NaN as floats


def dtype_of(sample_type):
    part, parts = FORMATS[sample_type][:2]
    if sample_type in ("cf32", "cf64"):
        return np.result_type(part, np.complex64)
    return np.dtype(part if parts == 1 else [("i", part), ("q", part)])


class Guarded:
    """A copy of an array on the device, between two zones of poison."""

    def __init__(self, queue, array):
        self.queue, self.shape, self.dtype = queue, array.shape, array.dtype
        guard = np.full(GUARD_BYTES, POISON, np.uint8)
        self.host = np.concatenate([guard, array.ravel().view(np.uint8), guard])
        self.memory = queue.alloc(self.host.size)
        self.address = self.memory.address + GUARD_BYTES
        queue.upload(self.memory.address, self.host.ctypes.data, self.host.size)

    def read(self):
        self.queue.download(self.host.ctypes.data, self.memory.address, self.host.size)
        assert (self.host[:GUARD_BYTES] == POISON).all(), "written before the start"
        assert (self.host[-GUARD_BYTES:] == POISON).all(), "written past the end"
        return self.host[GUARD_BYTES:-GUARD_BYTES].view(self.dtype).reshape(self.shape)


class Caller:
    """Makes each call to the core, so that a subclass can deal with failures.

    Every input and output has an allocation of exactly its size, and no output is
    initialised. So a sanitizer sees any access beyond them, and any unwritten result.
    """

    spare = 0  # items of room beyond those that a call gives

    def __init__(self, device, limits=None):
        self.queue, self.limits = device, limits
        if isinstance(device, str):
            self.queue = self.do(_core.Queue, device)
        self.plans = []

    def do(self, function, *arguments):
        return function(*arguments)

    def stream(self, target, run):
        """run() takes the target from the start of a stream to its end."""
        return run()

    def upload(self, array):
        array = np.ascontiguousarray(array)
        memory = self.do(self.queue.alloc, array.nbytes)
        self.do(self.queue.upload, memory.address, array.ctypes.data, array.nbytes)
        return memory

    def download(self, memory, shape, dtype):
        array = np.empty(shape, dtype)
        self.do(self.queue.download, array.ctypes.data, memory.address, array.nbytes)
        return array

    def call(self, work, inputs, shape, dtype=np.complex64):
        """What work(the inputs' addresses, the output's) writes."""
        sources = [self.upload(array) for array in inputs]
        out = self.do(self.queue.alloc, int(np.prod(shape)) * np.dtype(dtype).itemsize)
        self.do(work, [source.address for source in sources], out.address)
        return self.download(out, shape, dtype)


class Guard(Caller):
    """Puts poison round every input and output, and in a spare item of each stream."""

    spare = 1

    def call(self, work, inputs, shape, dtype=np.complex64):
        sources = [Guarded(self.queue, np.ascontiguousarray(each)) for each in inputs]
        poison = np.full(int(np.prod(shape)) * np.dtype(dtype).itemsize, POISON, np.uint8)
        out = Guarded(self.queue, poison.view(dtype).reshape(shape))
        work([source.address for source in sources], out.address)
        return out.read()


class Driver:
    """A stream of this shape. spec.py has the layout of what it takes and gives."""

    def __init__(self, on, shape, method="", limits=None, **changes):
        """`on` is a Caller, or the queue or device for a Guard."""
        self.caller = caller = on if isinstance(on, Caller) else Guard(on, limits)
        self.queue, self.shape = caller.queue, shape
        request = shape.request(method, **changes)
        self.core = caller.do(_core.Stream, self.queue, request, caller.limits)
        caller.plans.append(self.core.plan)
        caller.do(shape.prepare, self.core)
        self.dtype = dtype_of(_core.sample_name(self.core.outputs.type))
        self.item_axis = int(shape.has_streams or self.core.outputs.count > 1)

    def _in_memory_order(self, array):
        return array.swapaxes(0, 1) if self.shape.interleaved else array

    def inputs_of(self, raw):
        """An array for each input, as it lies in memory, and the items in each."""
        inputs = list(raw) if self.shape.has_inputs else [raw]
        counts = [each.shape[int(self.shape.has_streams)] for each in inputs]
        return [np.ascontiguousarray(self._in_memory_order(x)) for x in inputs], counts

    def outputs_from(self, first, capacity):
        """The address of each output, if they lie one after another."""
        pitch = capacity * self.core.outputs.width * self.dtype.itemsize
        return [first + port * pitch for port in range(self.core.outputs.count)]

    def _call(self, inputs, count, call):
        def work(sources, out):
            assert call(sources, self.outputs_from(out, room), room) == count

        room, ports = count + self.caller.spare, self.core.outputs
        size = (self.core.format.batch * ports.count, room)
        size = size[::-1] if self.shape.interleaved else size
        item = self.shape.item_shape(ports.width)
        y = self._in_memory_order(self.caller.call(work, inputs, size + item, self.dtype))
        assert (y[:, count:].copy().view(np.uint8) == POISON).all(), "too many written"
        return y[:, :count] if self.item_axis else y[0, :count]

    def process(self, raw, call=None):
        inputs, counts = self.inputs_of(raw)
        call = call or self.core.process
        count = self.core.output_count(counts)
        return self._call(inputs, count, lambda x, *out: call(x, counts, *out))

    def flush(self, call=None):
        call = call or self.core.flush
        return self._call([], self.core.flush_count(), lambda _, *out: call(*out))

    def join(self, parts):
        return np.concatenate(parts, self.item_axis)

    def stream(self, calls):
        return self.join([*map(self.process, calls), self.flush()])


def each_method(device, shape):
    queue = _core.Queue(device)
    return [Driver(queue, shape, method) for method in shape.methods_on(queue.limits)]


def judge(queue, shape, methods, limits=None, cases=None):
    """Holds each method against the answer, in one call and in ragged ones."""
    cases = cases or shape.inputs_to_judge()
    for method in methods:
        driver = Driver(queue, shape, method, limits)
        assert method in driver.core.plan
        for raw, wanted in cases:
            for calls in ([raw], shape.ragged(raw)):
                error = relative_error(shape.comparable(driver.stream(calls)), wanted)
                assert (
                    error < shape.allowed_error
                ), f"{driver.core.plan}, {len(calls)} calls"
