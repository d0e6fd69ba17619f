"""Every operation in double, and with halves and integers in and out."""

from dataclasses import replace

import numpy as np
import pytest
from gpudsp import _core
from operations.driver import Driver, judge
from operations.samples import FORMATS, stored_as, values_of
from operations.spec import CARDS, every, specs
from operations.specs.channelizer import Shape

HALVES = ("f16", "bf16")
TYPED = [spec for spec in specs() if spec.SMALL[0][1].has_output_type]
SMALL = [spec.SMALL[0][1:] for spec in TYPED]
PLANS = [row for spec in TYPED for row in (*spec.SMALL, *spec.EACH_PLAN)]
SHAPES = [shape.doubled() for spec in TYPED for shape in spec.SWEEP[3::8]]
NARROWING = [row for row in PLANS if row[1].can_narrow]


def like(sample_type, part):
    """The type of that part which is real or complex as this one is."""
    return "c" * sample_type.startswith("c") + part


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_double_on_the_cpu(shape):
    judge(_core.Queue("cpu"), shape, shape.methods_on(None))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_double_on_every_plan(shape):
    queue = _core.Queue("cuda")
    judge(queue, shape, shape.methods_on(queue.limits))


@pytest.mark.gpu
@pytest.mark.parametrize(("method", "shape", "n"), PLANS, ids=str)
def test_double_on_a_small_card(method, shape, n):
    shape, card = shape.doubled(), CARDS["RTX 2060"]
    method = method if shape.fits(method, card) else ""
    judge(_core.Queue("cuda"), shape, [method], card, [shape.case(n)])


@pytest.mark.parametrize("card", CARDS)
def test_every_shape_has_a_plan_in_double(card):
    for shape in every("SWEEP")[::3]:
        assert not shape.has_output_type or shape.doubled().fits("", CARDS[card]), shape


@pytest.mark.parametrize("part", HALVES)
@pytest.mark.parametrize("is_real", [False, True])
@pytest.mark.parametrize(("shape", "n"), SMALL, ids=str)
def test_halves_in(device, shape, n, part, is_real):
    is_real = is_real and shape.takes_real
    shape = replace(shape, input_type="c" * (not is_real) + part)
    judge(_core.Queue(device), shape, [""], cases=[shape.case(n)])


def stream_of(queue, method, shape, n):
    driver = Driver(queue, shape, method if queue.limits else "")
    y = driver.stream(shape.ragged(shape.samples(n)[0]))
    return y, driver


def check_narrowing(queue, method, shape, n, part):
    """Other tests judge the floats. Two programs may round those differently."""
    wide, _ = stream_of(queue, method, shape, n)
    kind = "c" * np.iscomplexobj(wide) + part
    got, driver = stream_of(queue, method, replace(shape, output_type=kind), n)
    got = values_of(got[..., None].view(FORMATS[kind][0]), kind)
    slack = 1e-5 * np.abs(wide).max() * (1 + 1j if kind[0] == "c" else 1)
    (low, clips_low), (high, clips_high) = (
        stored_as(wide + side * slack, kind) for side in (-1, 1)
    )
    for take in (np.real, np.imag):
        assert (take(values_of(low, kind)) <= take(got)).all()
        assert (take(got) <= take(values_of(high, kind))).all()
    surely, maybe = (clips_low & clips_high).any(-1), (clips_low | clips_high).any(-1)
    assert surely.sum() <= driver.core.clipped_count() <= maybe.sum()


@pytest.mark.parametrize("part", [*HALVES, "i16", "i8"])
@pytest.mark.parametrize(("shape", "n"), [r for r in SMALL if r[0].can_narrow], ids=str)
def test_narrow_outputs(device, shape, n, part):
    check_narrowing(_core.Queue(device), "", shape, n, part)


@pytest.mark.gpu
@pytest.mark.parametrize(("method", "shape", "n"), NARROWING, ids=str)
def test_every_plan_stores_integers(method, shape, n):
    queue = _core.Queue("cuda")
    method = method if shape.fits(method, queue.limits) else ""
    check_narrowing(queue, method, shape, n, "i16")


@pytest.mark.parametrize(("shape", "n"), SMALL, ids=str)
def test_doubles_may_be_stored_as_floats(device, shape, n):
    """They are still computed in double, and so are off by their rounding alone."""
    queue, shape = _core.Queue(device), shape.doubled()
    shape = replace(shape, input_type=like(shape.input_type, "f64"))
    wide, _ = stream_of(queue, "", shape, n)
    kind = "c" * np.iscomplexobj(wide) + "f32"
    got, _ = stream_of(queue, "", replace(shape, output_type=kind), n)
    assert got.dtype == (np.complex64 if kind[0] == "c" else np.float32)
    np.testing.assert_allclose(got, wide, 2.0**-23, 1e-13 * np.abs(wide).max())


@pytest.mark.parametrize("shape", [shape for shape, _ in SMALL], ids=str)
def test_an_output_type_that_does_not_suit_is_refused(shape):
    is_complex = _core.sample_name(shape.request().format().out.type)[0] == "c"
    wrong = "f32" if is_complex else "cf32"
    with pytest.raises(ValueError, match=f"output_type is {wrong}, but the results are"):
        shape.request(output_type=wrong).format()
    request = shape.request()
    request.config.output_type = 99
    with pytest.raises(ValueError, match="output_type is 99; use a gpudsp_output_type"):
        request.format()
    if not shape.can_narrow:
        with pytest.raises(ValueError, match="f16, which cannot hold a power's range"):
            shape.request(output_type="c" * is_complex + "f16").format()


def passed_through(device, raw, input_type, output_type):
    """One channel with one tap of 1 changes nothing but the type."""
    driver = Driver(device, Shape(1, 1, 1, input_type, output_type=output_type), taps=[1])
    y = driver.process(raw[None]).view(FORMATS[output_type][0]).reshape(-1, 2)
    return y, driver.core.clipped_count()


@pytest.mark.parametrize("part", HALVES)
def test_every_half_is_read_exactly(device, part):
    raw = np.arange(2**16, dtype=np.uint16).view(FORMATS[part][0]).reshape(-1, 2)
    got, _ = passed_through(device, raw, f"c{part}", "cf32")
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(got, values_of(raw[..., None], part))


@pytest.mark.parametrize("kind", ["cf16", "cbf16", "ci16", "ci8", "cu8"])
def test_rounding_at_the_edges(device, kind):
    """Ties, denormal halves, each type's limits, and what is not finite."""
    rng = np.random.default_rng(0)
    few_bits = rng.integers(-4096, 4097, 20_000) * 2.0 ** rng.integers(-40, 8, 20_000)
    edges = [65504, 65519.99, 65520, 1, -1, 1 - 2**-16, -1 - 2**-16, 3.4e38, np.inf]
    x = np.array([*few_bits, *edges, -np.inf, np.nan], np.float32)
    pairs = np.stack([x, np.roll(x, 99)], -1)
    got, clipped = passed_through(device, pairs, "cf32", kind)
    wanted, clips = stored_as(pairs.view(np.complex64)[:, 0], kind)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(
            values_of(got[..., None], kind, 1), values_of(wanted[..., None], kind, 1)
        )
    assert clipped == clips.any(-1).sum()
