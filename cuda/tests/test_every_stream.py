"""What every operation promises of its calls."""

import ctypes
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _c, _core
from operations.cases import SMALL_STREAMS, Streamed
from operations.driver import Driver, Guarded
from operations.spec import every, specs

CALLS = ["create", "output_count", "process", "flush_count", "flush", "reset"]
CALLS += ["delay_samples", "clipped_count", "plan", "destroy"]

# Each again in both layouts of a batch, and as one stream.
CASES = SMALL_STREAMS + [
    Streamed("", replace(case.shape, batch=batch, interleaved=interleaved), case.n_in)
    for case in {case.name: case for case in SMALL_STREAMS}.values()
    for batch, interleaved in [(1, False), (3, False), (3, True)]
    if case.shape.has_streams
]
LISTS = ("SWEEP", "SMALL", "EACH_PLAN", "COMPILED", "BAD_CONFIGS", "CALLS")
each_case = pytest.mark.parametrize("case", CASES, ids=str)


def is_right(case, got):
    return relative_error(case.shape.comparable(got), case.wanted) < case.tolerance


def test_every_operation_has_a_spec_and_the_same_public_calls():
    flushed = {n for n in _c.functions() if n.endswith("_flush") and n != "stream_flush"}
    assert flushed == {f"{shape.name}_flush" for _, shape, _ in every("SMALL")}
    for spec in specs():
        assert all(getattr(spec, name) for name in LISTS), spec.__name__
        shape = spec.SMALL[0][1]
        assert bool(spec.BLOCKS) == bool(
            shape.as_stream and shape.as_stream()[1]
        ), spec.__name__
    for name in flushed:
        for call in CALLS:
            assert (
                _c.function(name.replace("flush", call)).__name__
                == f"gpudsp_{name.replace('flush', call)}"
            )


@each_case
def test_the_public_calls_are_those_of_the_stream(case):
    """They differ in whether an operation's addresses and counts come in arrays."""
    driver, name = Driver("cpu", case.shape), case.name
    made = ctypes.c_size_t()

    def public(call, *values):
        values = [driver.core, *values]
        kinds = _c.parameters(f"{name}_{call}").values()
        for i, (kind, value) in enumerate(zip(kinds, values, strict=True)):
            if isinstance(value, list):
                is_array = kind.count("*") == 2 or kind == "const size_t*"
                values[i] = np.array(value, np.uint64) if is_array else value[0]
        return _core.call(f"{name}_{call}", *values)

    def process(sources, counts, out, room):
        assert public("output_count", counts) == driver.core.output_count(counts)
        if f"{name}_process_pair" in _c.functions() and len(sources) == 2:
            public("process_pair", *sources, counts, out, room, ctypes.byref(made))
        elif "out_capacity" in _c.parameters(f"{name}_process"):
            public("process", sources, counts, out, room, ctypes.byref(made))
        else:  # it takes its settings with each call
            settings = []
            case.shape.prepare(mock.Mock(set_angle=lambda *given: settings.extend(given)))
            public("process", sources, counts, *settings, out)
            return counts[0]
        return made.value

    def flush(out, room):
        assert public("flush_count") == driver.core.flush_count()
        public("flush", out, room, ctypes.byref(made))
        return made.value

    driver.process(case.samples[0])
    public("reset")
    assert is_right(
        case, driver.join([driver.process(case.samples[0], process), driver.flush(flush)])
    )
    assert public("plan") == driver.core.plan
    assert public("delay_samples") == driver.core.format.delay_samples
    with pytest.raises(ValueError, match=f"^{name}: the object is NULL"):
        _core.call(f"{name}_reset", None)
    _core.call(f"{name}_destroy", None)


@each_case
def test_a_call_that_is_refused_names_its_cause_and_changes_nothing(device, case):
    driver = Driver(device, case.shape)
    inputs, counts = driver.inputs_of(case.samples[0])
    held = [Guarded(driver.queue, each) for each in inputs]
    good, count = [each.address for each in held], driver.core.output_count(counts)
    out = driver.outputs_from(1 << 44, count)  # which no call gets as far as to touch
    for *call, message in [
        (good, counts, out, count - 1, f"out_capacity is {count - 1}; .* needs {count}$"),
        ([*good[:-1], 0], counts, out, count, "(in|an input) is NULL"),
        (good, counts, [*out[:-1], 0], count, "(out|an output) is NULL"),
        (good, counts, [*out[:-1], 65], count, "(out|an output) is 0x41; align it to"),
        (good, 2**38 + 1, out, 2**50, "n_in is 274877906945; use at most 274877906944"),
    ]:
        with pytest.raises(ValueError, match=f"^{case.name}: {message}"):
            driver.core.process(*call)
    if inputs[0].itemsize > 1:
        with pytest.raises(ValueError, match="(in|an input) is 0x41; align it to"):
            driver.core.process([*good[:-1], 65], counts, out, count)
    head = driver.process(case.samples[0])
    if owed := driver.core.flush_count():
        with pytest.raises(ValueError, match=f"is {owed - 1}; this call needs {owed}$"):
            driver.core.flush(out, owed - 1)
    assert is_right(case, driver.join([head, driver.flush()]))


@each_case
def test_an_output_may_touch_an_input_but_not_lie_over_it(case):
    driver, shape = Driver("cpu", case.shape), case.shape
    inputs, counts = driver.inputs_of(case.samples[0])
    made = driver.process(case.samples[0])
    count, ports = made.shape[driver.item_axis], driver.core.outputs.count
    batch, room = getattr(shape, "batch", 1), count + 4
    items = batch * count if shape.interleaved else (batch - 1) * room + count
    out_bytes = items * (made.nbytes // (ports * batch * count))
    in_bytes = inputs[-1].nbytes
    memory = np.zeros(in_bytes + 3 * out_bytes + 16, np.uint8)
    x = memory.ctypes.data + out_bytes
    others = [np.zeros(out_bytes, np.uint8) for _ in range(ports - 1)]

    def process(out):
        driver.core.reset()
        sources = [*(each.ctypes.data for each in inputs[:-1]), x]
        driver.core.process(
            sources, counts, [*(o.ctypes.data for o in others), out], room
        )

    end = -(-in_bytes // 4) * 4  # an output is aligned
    for out in [x + end - 4, x - out_bytes + 4] + [x] * (not shape.works_in_place):
        with pytest.raises(ValueError, match=": out overlaps the input; give it memory"):
            process(out)
    for out in (x + end, x - out_bytes):
        process(out)
    for other in others:
        with pytest.raises(ValueError, match="two outputs overlap; give each memory"):
            process(other.ctypes.data + 8)


@pytest.mark.parametrize("case", [c for c in CASES if c.shape.works_in_place], ids=str)
def test_in_place_only_where_the_types_are_the_same(device, case):
    driver = Driver(device, case.shape)
    held = [Guarded(driver.queue, each) for each in case.samples[0]]
    call = ([each.address for each in held], case.n_in) * 2
    driver.core.process(*call)
    assert is_right(case, np.array([each.read().view("c8")[:, 0] for each in held]))
    with pytest.raises(ValueError, match="out overlaps the input"):
        Driver(device, replace(case.shape, input_type="ci16")).core.process(*call)


@pytest.mark.parametrize(
    ("shape", "fields", "message"),
    [(spec.SMALL[0][1], *row) for spec in specs() for row in spec.BAD_CONFIGS],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_config_names_its_cause(shape, fields, message):
    with pytest.raises(ValueError, match=message):
        _core.Stream(_core.Queue("cpu"), shape.request(**fields))


@pytest.mark.parametrize("case", [c for c in CASES if c.shape.can_take_over], ids=str)
def test_take_over_needs_the_same_streams(case):
    one = Driver("cpu", case.shape)
    for other in (
        Driver("cpu", case.shape),
        Driver(one.queue, replace(case.shape, batch=7)),
        Driver(one.queue, replace(case.shape, input_type="ci8")),
    ):
        with pytest.raises(
            ValueError, match="needs the same queue, batch and input_type"
        ):
            _core.call(f"{case.name}_take_over", one.core, other.core)
    with pytest.raises(ValueError, match="take_over needs two objects"):
        one.core.take_over(one.core)
