"""The C resampler's promises, beyond the sweep."""

import numpy as np
import pytest
from gnuradio import filter
from gnuradio.gpudsp.bench import reference
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core
from operations.driver import Driver, Guarded
from operations.spec import CARDS, TOLERANCE
from operations.specs.resampler import ALIGNMENTS, Shape, by_scipy, start_of


def create(queue="cpu", up=3, down=2, **options):
    queue = _core.Queue(queue) if isinstance(queue, str) else queue
    return _core.Stream(
        queue, _core.Request("resampler", interpolation=up, decimation=down, **options)
    )


@pytest.mark.parametrize(
    ("align", "wanted"),
    [
        ("stock", [6, 12, 16, 16, 30]),
        ("causal", [1, 3, 9, 11, 21]),
        ("centered", [3, 9, 11, 21, 23]),
    ],
)
def test_the_alignments_by_hand(device, align, wanted):
    queue = _core.Queue(device)
    taps = np.arange(1, 7, dtype=np.float32)
    resampler = create(queue, taps=taps, align=align, input_type="f32")
    x, y = (Guarded(queue, np.arange(1, n + 1, dtype=np.float32)) for n in (8, 12))
    made = resampler.process(x.address, 8, y.address, 12)
    assert made + resampler.flush(y.address + 4 * made, 12 - made) == 12
    assert y.read()[:5].tolist() == wanted


@pytest.mark.parametrize("align", ALIGNMENTS)
def test_an_output_comes_as_soon_as_its_newest_sample(align):
    shape = Shape(7, 3, 40, align=align)
    driver, made = Driver(_core.Queue("cpu"), shape), 0
    for n in range(30):
        made += driver.process(np.ones((1, 1, 2), np.float32)).shape[1]
        newest = (np.arange(100) * 3 + start_of(align, 40, 7)) // 7
        assert made == np.count_nonzero(newest <= n)


@pytest.mark.parametrize("align", ALIGNMENTS)
@pytest.mark.parametrize(("up", "down"), [(3, 2), (2, 7), (160, 147)])
def test_the_delay_is_that_of_a_slow_tone(align, up, down):
    queue, n, cycles = _core.Queue("cpu"), 2000, 0.001
    resampler = create(queue, up, down, align=align)
    x = np.exp(2j * np.pi * cycles * np.arange(n)).astype(np.complex64)
    y = np.empty(n * up // down, np.complex64)
    resampler.advance(x.ctypes.data, n, y.ctypes.data, len(y))
    m = len(y) // 2
    lag = (
        np.angle(np.exp(2j * np.pi * cycles * m * down / up) / y[m]) / 2 / np.pi / cycles
    )
    assert lag == pytest.approx(resampler.delay_samples(), abs=0.02)


def test_the_designed_taps_are_the_stock_blocks():
    rng = np.random.default_rng(4)
    ratios = [
        (1, 1),
        (48000, 44100),
        (384, 3125),
        *rng.integers(1, 200, (150, 2)).tolist(),
    ]
    for up, down in ratios:
        bandwidth = float(rng.choice([0, 0.4, 0.4, 0.1, 0.45, 0.49]))
        stock = filter.rational_resampler_fff(up, down, [], bandwidth)
        ours = create("cpu", up, down, fractional_bw=bandwidth)
        assert (ours.interpolation(), ours.decimation()) == (
            stock.interpolation(),
            stock.decimation(),
        )
        padded = np.pad(ours.taps(), (0, -len(ours.taps()) % ours.interpolation()))
        assert relative_error(padded, stock.taps()) < 1e-6, (up, down, bandwidth)


@pytest.mark.parametrize(
    ("shape", "n_in"),
    [
        (Shape(1, 1, 1_000_000, "f32", align="centered"), 50_000),
        (Shape(1, 50_000, 1_000_001, align="centered"), 2_000_000),
        (Shape(100_003, 1, 300_000, "f32"), 20),
        (Shape(100_003, 100_019, 2_000_381, "ci16", align="stock"), 250_000),
        (Shape(1, 2**24, 5, "i8"), 2**24 + 7),
        (Shape(2**24, 2**24 - 1, 1000, "f32"), 2000),
        (Shape(3, 2, 61, batch=5000), 100),
        (Shape(3, 2, 61, "cu8", batch=5000, interleaved=True), 100),
    ],
    ids=str,
)
def test_extreme_shapes(real_device, shape, n_in):
    rng = np.random.default_rng(0)
    raw, x = shape.samples(n_in)
    y = Driver(_core.Queue(real_device), shape).stream(np.array_split(raw, 3, axis=1))
    assert y.shape[1] == -(-n_in * shape.up // shape.down)
    picked = np.r_[0, y.shape[1] - 1, rng.integers(y.shape[1], size=60)]
    times = picked * shape.down + start_of(shape.align, shape.n_taps, shape.up)
    wanted = reference.resample(x[-1], shape.taps(), shape.up, times)
    assert np.any(wanted)
    assert relative_error(y[-1, picked], wanted) < TOLERANCE


@pytest.mark.parametrize("method", ["direct", "fft"])
def test_the_longest_filter_loses_no_precision(real_device, method):
    shape = Shape(1, 1, 2**24, "f32", align="stock")
    raw, x = shape.samples(2**24 + 40)
    y = Driver(_core.Queue(real_device), shape, method).process(raw)
    taps = shape.taps()[::-1].copy()
    wanted = [np.dot(x[0, m : m + 2**24], taps) for m in range(0, 41, 4)]
    assert relative_error(y[0, ::4], wanted) < TOLERANCE


def test_a_long_filter_may_be_fed_in_short_calls(device):
    shape = Shape(2, 3, 2000, batch=3)
    raw, wanted = shape.case(2500)
    queue = _core.Queue(device)
    for method in shape.methods_on(queue.limits):
        y = Driver(queue, shape, method).stream(np.array_split(raw, 41, axis=1))
        assert relative_error(y, wanted) < TOLERANCE, method


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("method", "shape"),
    [
        ("fft", Shape(1, 37, 1500, "f32", batch=3000)),
        ("two_levels", Shape(1, 2, 501, "f32", batch=150)),
    ],
    ids=str,
)
def test_a_call_too_large_for_the_scratch_goes_in_pieces(method, shape):
    raw, wanted = shape.case(2000)
    y = Driver("cuda", shape, method).stream(np.array_split(raw, 2, axis=1))
    assert relative_error(y, wanted) < TOLERANCE


def test_output_index_times_decimation_passes_2_to_the_32(real_device):
    shape = Shape(9973, 10_007, 40_000, "f32")
    raw, wanted = shape.case(500_000)
    assert wanted.shape[1] * shape.down > 2**32
    queue = _core.Queue(real_device)
    for method in ("direct", "tiled") if queue.limits else ("",):
        y = Driver(queue, shape, method).stream([raw])
        assert relative_error(y, wanted) < TOLERANCE


def test_the_stream_position_passes_2_to_the_32(real_device):
    queue, shape = _core.Queue(real_device), Shape(3, 100_003, 64, "i8", align="centered")
    raw, x = shape.samples(2**24 + 1)
    source, driver = Guarded(queue, raw), Driver(queue, shape)
    out, made = queue.alloc(4000), 0
    for _ in range(256):
        made += driver.core.process(source.address, x.shape[1], out.address, 1000)
    y = driver.process(raw)[0]
    times = (made + np.arange(len(y))) * shape.down + 31
    wanted = reference.resample(
        np.tile(x[0], 2), shape.taps(), 3, times, 255 * x.shape[1]
    )
    assert len(y) > 500
    assert relative_error(y, wanted) < TOLERANCE


@pytest.mark.gpu
@pytest.mark.parametrize(("up", "down"), [(1, 4), (5, 4)])
def test_one_call_passes_2_to_the_32(up, down):
    queue, shape = _core.Queue("cuda"), Shape(up, down, 81, "i8")
    n_in, n_tail = 2**32 + 2**20, 2**19
    n_out = n_in * up // down
    raw, wanted = shape.case(n_tail)
    try:
        source, out = queue.alloc(n_in), queue.alloc(4 * n_out)
    except RuntimeError:
        pytest.skip("needs 26 GB of GPU memory")
    queue.upload(source.address + n_in - n_tail, raw.ctypes.data, n_tail)
    resampler = _core.Stream(queue, shape.request())
    assert resampler.process(source.address, n_in, out.address, n_out) == n_out
    y = np.empty(wanted.shape[1] - 100, np.float32)
    queue.download(y.ctypes.data, out.address + 4 * n_out - y.nbytes, y.nbytes)
    assert relative_error(y, wanted[0, 100:]) < TOLERANCE


def with_outliers(device, shape, outliers):
    """For each method: its outputs, the true ones, and which the outliers reach."""
    raw, x = shape.samples(12_000)
    raw[1:] *= 2**20  # which must not hide the first stream's outliers
    clean, parts = x.copy(), raw.reshape(*x.shape, -1)
    clean[0, list(outliers)] = 0
    wanted, taps = shape.answer(clean)[0], shape.taps()
    reached = np.zeros(len(wanted), bool)
    for place, value in outliers.items():
        parts[0, place] = 0
        parts[0, place, -1] = value
        lags = np.arange(len(wanted)) * shape.down - place * shape.up
        reaches = (lags >= 0) & (lags < shape.n_taps)
        with np.errstate(invalid="ignore"):
            products = taps[lags[reaches]] * parts[0, place, -1]
            wanted[reaches] += products * (1j if parts.shape[-1] == 2 else 1)
        reached |= reaches
    queue = _core.Queue(device)
    methods = set(shape.methods_on(queue.limits)) - {""}
    if queue.limits and shape in OUTLIER_SHAPES[:3]:
        methods.add("two_levels")
    for method in methods:
        y = Driver(queue, shape, method).stream(np.array_split(raw, [5350], axis=1))[0]
        assert relative_error(y[~reached], wanted[~reached]) < shape.allowed_error, method
        yield y[reached], wanted[reached]


OUTLIER_SHAPES = [
    Shape(1, 2, 501, "f32"),
    Shape(4, 5, 101),
    Shape(6, 4, 200, "f64"),
    Shape(7, 3, 5, "cf64", complex_taps=True),
    Shape(1, 37, 1500, batch=3, interleaved=True),
    Shape(1, 1, 300),
]


@pytest.mark.parametrize("shape", [*OUTLIER_SHAPES, Shape(384, 175, 7681)], ids=str)
def test_a_nan_spoils_only_the_outputs_that_it_reaches(real_device, shape):
    """The gap's places have every phase, so some meet the padding of a short branch."""
    gap = dict.fromkeys(range(9000, 9100), np.nan)
    singles = {5345 + 101 * i: np.nan for i in range(5)}
    for got, _ in with_outliers(real_device, shape, gap | singles | {40: np.inf}):
        assert not np.isfinite(got).any()


@pytest.mark.parametrize("shape", OUTLIER_SHAPES[:3:2], ids=str)
def test_an_infinity_keeps_its_sign(real_device, shape):
    for got, wanted in with_outliers(real_device, shape, {5345: -np.inf}):
        assert np.array_equal(got, wanted)


@pytest.mark.parametrize("size", [1e5, 1e20, 1e37])
@pytest.mark.parametrize("shape", OUTLIER_SHAPES, ids=str)
def test_a_huge_sample_costs_other_outputs_no_digits(real_device, shape, size):
    outliers = {5345: size, 5346: -size / 9, 7000: 1e5}
    for got, wanted in with_outliers(real_device, shape, outliers):
        assert relative_error(got / size, wanted / size) < shape.allowed_error


@pytest.mark.parametrize("shape", [*OUTLIER_SHAPES[:2], OUTLIER_SHAPES[4]], ids=str)
def test_nor_does_a_run_of_a_dozen(real_device, shape):
    for got, wanted in with_outliers(
        real_device, shape, dict.fromkeys(range(6000, 6012), 1e4)
    ):
        assert relative_error(got, wanted) < shape.allowed_error


@pytest.mark.gpu
def test_an_outlier_is_added_once_by_a_filter_in_parts():
    shape, queue = Shape(1, 1, 9000, "f64"), _core.Queue("cuda")
    raw, x = shape.samples(20_000)
    raw[0, 5000] = x[0, 5000] = 1e6
    driver = Driver(queue, shape, "fft", CARDS["RTX 2060"])
    assert ", 1 terms" not in driver.core.plan
    assert relative_error(driver.stream([raw]), shape.answer(x)) < shape.allowed_error


def test_a_long_burst_shares_only_its_rounding_error(real_device):
    shape = Shape(1, 2, 501, "f32")
    raw, _ = shape.samples(12_000)
    raw[0, 6000:7000] *= 2**20
    wanted = shape.answer(raw[..., 0])
    error = abs(Driver(real_device, shape, "fft").stream([raw]) - wanted)
    assert error.max() < 1e-6 * abs(wanted).max()


def test_a_stream_of_nan_takes_no_longer_for_a_long_filter(real_device):
    """Term by term, this would be 10^11 products, and the test would not end."""
    shape = Shape(1, 1, 300_000, "f32")
    raw = np.full((1, 400_000, 1), np.nan, np.float32)
    queue = _core.Queue(real_device)
    for method in ("fft", "two_levels") if queue.limits else ("fft",):
        assert np.isnan(Driver(queue, shape, method).process(raw)).all()


def test_a_nan_counts_as_clipped_once_for_each_output_that_it_reaches(real_device):
    shape, queue = Shape(4, 5, 101, output_type="ci16"), _core.Queue(real_device)
    raw = np.zeros((1, 9000, 2), np.float32)
    raw[0, 5000, 0] = np.nan
    for method in shape.methods_on(queue.limits):
        driver = Driver(queue, shape, method)
        driver.process(raw)
        assert driver.core.clipped_count() == len(range(0, 101, 5)), method


def test_the_taps_are_kept_in_the_streams_precision():
    taps = np.random.default_rng(0).normal(size=9)
    assert np.array_equal(create(taps=taps, input_type="f64").taps("float64"), taps)
    designed = create(output_type="cf64").taps("float64")
    assert designed.sum() == pytest.approx(3, rel=1e-14)
    assert np.array_equal(designed.astype(np.float32), create().taps())


@pytest.mark.parametrize("align", ALIGNMENTS)
@pytest.mark.parametrize(("before", "after"), [(90, 90), (900, 20), (20, 900)])
@pytest.mark.parametrize("kind", ["cf32", "cf64"])
def test_new_taps_carry_on_from_the_same_output(device, align, before, after, kind):
    queue = _core.Queue(device)
    old, new = (
        Driver(queue, Shape(6, 4, n, kind, complex_taps=c, align=align, batch=2))
        for n, c in ((before, False), (after, True))
    )
    raw, x = old.shape.samples(3000)
    head = old.process(raw[:, :1000])
    new.core.take_over(old.core)
    tail = new.stream([raw[:, 1000:1000], raw[:, 1000:1003], raw[:, 1003:]])

    x[:, : 1000 - -(-before // 6)] = 0  # which the old filter had no need to keep
    wanted = by_scipy(x, new.shape.taps(), 6, 4, align)
    assert relative_error(tail, wanted[:, head.shape[1] :]) < new.shape.allowed_error


def test_take_over_refuses_another_ratio():
    queue = _core.Queue("cpu")
    with pytest.raises(ValueError, match="take_over needs the same ratio"):
        create(queue, 3, 2).take_over(create(queue, 3, 4))


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.parametrize(
    ("shape", "method"),
    [
        (Shape(1, 1, 32), "tiled"),
        (Shape(1, 192, 3841), "tiled"),
        (Shape(64, 1, 1281, "f32"), "tiled"),
        (Shape(384, 3125, 62_501), "tiled"),
        (Shape(4, 5, 101, batch=64, interleaved=True), "tiled"),
        (Shape(1, 1, 500), "fft"),
        (Shape(1, 8, 4001, "f32"), "fft"),
        (Shape(1, 1078, 271_648), "fft"),
        (Shape(6, 1, 3000), "fft"),
        (Shape(1, 1, 1024, batch=64, interleaved=True), "fft"),
        (Shape(1, 1, 50_000), "two_levels"),
        (Shape(2, 1, 100_000, "f32"), "two_levels"),
    ],
    ids=str,
)
def test_the_plan_suits_the_filter(card, shape, method):
    assert shape.request().plan(CARDS[card]).startswith(method)
