"""resample_poly and upfirdn, against SciPy's."""

import inspect
import itertools
import tracemalloc

import numpy as np
import pytest
import scipy.signal
from gnuradio.gpudsp.signal import resample_poly, upfirdn
from gpudsp import _core, _windows
from gpudsp.signal import _padding
from graphs import assert_close
from operations.samples import noise, random_taps

X, TAPS = noise(3 * 40 * 50).reshape(3, 40, 50), random_taps(31)
WIDE = X.astype(np.complex128)


PADTYPES = (*_padding.EXTENSIONS, *_padding.BACKGROUNDS)
EXACT = 1e-13


@pytest.mark.parametrize("function", [resample_poly, upfirdn])
def test_the_signatures_are_scipys(function):
    def parameters(f):
        return [(p.name, p.default) for p in inspect.signature(f).parameters.values()]

    theirs = parameters(getattr(scipy.signal, function.__name__))
    if function is resample_poly:  # later releases name the same window differently
        theirs[4] = ("window", ("kaiser", 5.0))
    assert parameters(function) == [*theirs, ("device", "auto")]


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
@pytest.mark.parametrize(("up", "down"), [(3, 2), (1, 7), (14, 21), (2.0, 1)])
def test_every_axis(device, axis, up, down):
    for _ in range(2):  # the second call reuses the plan, and none of its state
        got = resample_poly(X, up, down, axis, device=device)
        assert_close(got, scipy.signal.resample_poly(WIDE, up, down, axis))
        got = upfirdn(TAPS, X, up, down, axis, device=device)
        assert_close(got, scipy.signal.upfirdn(TAPS, WIDE, up, down, axis))


def test_seeded_lengths_and_ratios():
    rng = np.random.default_rng(5)
    for n, n_taps, up, down in rng.integers(1, [40, 60, 12, 12], (300, 4)).tolist():
        x, taps = noise(n, n_taps).astype(complex), random_taps(n_taps, n).astype(float)
        got = upfirdn(taps, x, up, down, device="cpu")
        assert_close(got, scipy.signal.upfirdn(taps, x, up, down))
        got = resample_poly(x, up, down, window=taps, device="cpu")
        assert_close(got, scipy.signal.resample_poly(x, up, down, window=taps))


@pytest.mark.parametrize("mode", _padding.EXTENSIONS)
def test_seeded_short_arrays_in_every_mode(mode):
    """The taps reach over several reflections of the samples."""
    rng = np.random.default_rng(6)
    for n, n_taps, up, down in rng.integers(
        [2, 1, 1, 1], [12, 60, 7, 7], (40, 4)
    ).tolist():
        x, taps = noise(n, n_taps).astype(complex), random_taps(n_taps, n).astype(float)
        got = upfirdn(taps, x, up, down, 0, mode.upper(), 2j, device="cpu")
        assert_close(got, scipy.signal.upfirdn(taps, x, up, down, 0, mode, 2j), EXACT)
        got = resample_poly(x, up, down, 0, taps, mode, device="cpu")
        assert_close(got, scipy.signal.resample_poly(x, up, down, 0, taps, mode), EXACT)


@pytest.mark.parametrize("padtype", PADTYPES)
@pytest.mark.parametrize("shape", [(3000, 7), (3, 1000, 7), (3, 20, 7)], ids=str)
def test_every_padtype(device, padtype, shape):
    x = 3 + noise(np.prod(shape)).reshape(shape).astype(complex)
    options = {
        "axis": -2,
        "padtype": padtype,
        "cval": 5 if padtype == "constant" else None,
    }
    got = resample_poly(x, 3, 2, **options, device=device)
    assert_close(got, scipy.signal.resample_poly(x, 3, 2, **options), EXACT)


@pytest.mark.parametrize(("n_taps", "up", "down"), [(1, 1, 1), (3, 7, 2), (40, 6, 900)])
def test_the_ends_of_a_long_array(n_taps, up, down):
    x, taps = noise(20_000).astype(complex), random_taps(n_taps).astype(float)
    got = upfirdn(taps, x, up, down, mode="line", device="cpu")
    assert_close(got, scipy.signal.upfirdn(taps, x, up, down, mode="line"), EXACT)


def test_padding_copies_only_the_ends():
    x = np.ones(2**20, np.float32)
    resample_poly(x, 1, 16, padtype="reflect", device="cpu")
    tracemalloc.start()
    y = resample_poly(x, 1, 16, padtype="reflect", device="cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert y.nbytes < peak < x.nbytes / 4
    np.testing.assert_allclose(y, 1, 1e-5)


@pytest.mark.parametrize("mode", _padding.EXTENSIONS[1:])
def test_one_sample_can_be_padded(mode):
    beyond = -2 if mode == "antisymmetric" else 2
    assert upfirdn([1, 10], [2], mode=mode).tolist() == [2 + 10 * beyond, beyond + 20]


@pytest.mark.parametrize("mode", _padding.EXTENSIONS)
@pytest.mark.parametrize("place", [0, 1, 30, -1])
def test_padding_spreads_a_nan_as_scipys_does(mode, place):
    x = np.arange(60.0)
    x[place] = np.nan
    got, wanted = (f(TAPS[:9], x, mode=mode) for f in (upfirdn, scipy.signal.upfirdn))
    assert np.array_equal(np.isnan(got), np.isnan(wanted))


@pytest.mark.parametrize("padtype", PADTYPES)
@pytest.mark.parametrize("dtype", ["i2", "f4", "c8"])
def test_padding_keeps_scipys_types(padtype, dtype):
    x = (30 * (X[0] if dtype == "c8" else X[0].real)).astype(dtype)
    got = resample_poly(x, 2, 3, 0, TAPS, padtype)
    wanted = scipy.signal.resample_poly(x, 2, 3, 0, TAPS, padtype)
    assert got.dtype == wanted.dtype
    assert_close(got, wanted)


@pytest.mark.parametrize("padtype", PADTYPES)
@pytest.mark.parametrize(
    "library",
    ["cpu", *(pytest.param(name, marks=pytest.mark.gpu) for name in ("cuda", "cupy"))],
)
def test_padding_in_other_libraries(library, padtype):
    module = pytest.importorskip("cupy" if library == "cupy" else "torch")
    place = {} if library == "cupy" else {"device": library}
    long = noise(20_002).reshape(-1, 2).astype(complex)
    for x in (WIDE[0], long, long.real, (40 * WIDE[0].real).astype(np.int32)):
        there, cval = module.asarray(x, **place), 2 if padtype == "constant" else None
        got = resample_poly(there, 3, 2, padtype=padtype, cval=cval)
        assert (type(got), got.device) == (type(there), there.device)
        wanted = resample_poly(x, 3, 2, padtype=padtype, cval=cval, device="cpu")
        assert_close(np.array(got.tolist()), wanted, EXACT)


@pytest.mark.parametrize("padtype", PADTYPES)
@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_gradients(place, padtype):
    torch = pytest.importorskip("torch")
    taps, cval = noise(11), 2 if padtype == "constant" else None
    functions = [lambda x: resample_poly(x, 3, 2, 1, padtype=padtype, cval=cval)]
    if padtype in _padding.EXTENSIONS:
        functions += [lambda x: upfirdn(taps, x, 4, 6, 1, padtype)]
    long = noise(20_000).reshape(2, -1, 2).astype(complex)
    for function, values in itertools.product(functions, (WIDE[:2, :6, :2].real, long)):
        x = torch.tensor(values, device=place, requires_grad=True)
        if values is not long:
            assert torch.autograd.gradcheck(function, x)
            continue
        # Too large for gradcheck, so along one direction, by a step that keeps x's order.
        torch.manual_seed(0)
        weights, step = torch.randn_like(function(x)), 1e-9 * torch.randn_like(x)
        (gradient,) = torch.autograd.grad(function(x), x, weights)
        change = function(x.detach() + step) - function(x.detach())
        along = (gradient.conj() * step).real.sum().item()
        assert along == pytest.approx(
            (weights.conj() * change).real.sum().item(), abs=1e-11
        )


def test_no_gradient_reaches_the_taps():
    torch = pytest.importorskip("torch")
    x, taps = (torch.ones(5, requires_grad=True) for _ in range(2))
    with pytest.raises(ValueError, match="h needs a gradient, and none passes through"):
        upfirdn(taps, x)
    with pytest.raises(ValueError, match="window needs a gradient"):
        resample_poly(x, 2, 1, window=taps)
    resample_poly(x, 2, 2).sum().backward()
    assert x.grad.tolist() == [1] * 5


def test_the_length_is_exact(real_device):
    got = upfirdn([1, 1], [1, 2, 3], 3, 1, device=real_device)
    assert got.tolist() == [1, 1, 0, 2, 2, 0, 3, 3]


@pytest.mark.parametrize("up", [8, 64])
def test_each_row_of_a_batch_is_its_own_result(real_device, up):
    x = noise(2 * 131_072).real.reshape(2, -1)
    got = resample_poly(x, up, 1, axis=1, device=real_device)
    for row in range(2):
        assert_close(got[row], resample_poly(x[row], up, 1, device=real_device))
    assert_close(got[1], scipy.signal.resample_poly(x[1].astype(float), up, 1))


def test_integers_are_neither_scaled_nor_zeroed(real_device):
    got = resample_poly(np.full(400, 1000, np.int16), 3, 2, device=real_device)
    assert got.dtype == np.float64
    np.testing.assert_allclose(got[100:500], 1000, rtol=2e-3)


@pytest.mark.parametrize(
    "x_type", ["f2", "f4", ">f4", "f8", "c8", "c16", "i2", "u1", "i8"]
)
@pytest.mark.parametrize("tap_type", ["f4", "f8", "c8", "i2"])
def test_types_follow_scipy(x_type, tap_type):
    x = abs(40 * X[0, 0].real).astype(x_type)
    taps = (9 * noise(21) if tap_type == "c8" else 9 * TAPS).astype(tap_type)
    for got, wanted in (
        (upfirdn(taps, x, 3, 2), scipy.signal.upfirdn(taps, x, 3, 2)),
        (
            resample_poly(x, 3, 2, window=taps),
            scipy.signal.resample_poly(x, 3, 2, window=taps),
        ),
    ):
        assert got.dtype == wanted.dtype
        assert_close(got, wanted)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_designed_taps_keep_the_type(dtype):
    assert resample_poly(np.ones(9, dtype), 3, 2).dtype == dtype


@pytest.mark.parametrize(
    "window",
    [
        *[("kaiser", 8), 3.5, "hann", ("hamming",), "boxcar", "blackman"],
        *[
            "blackmanharris",
            "nuttall",
            "flattop",
            "bartlett",
            ("tukey", 0.3),
            ("gaussian", 20),
            ("chebwin", 60),
            [0.5, 1, 0.5],
            TAPS,
        ],
    ],
    ids=lambda window: str(window)[:20],
)
def test_windows(window):
    wanted = scipy.signal.resample_poly(WIDE[0], 5, 3, window=window)
    assert_close(resample_poly(X[0], 5, 3, window=window), wanted)


def test_a_window_whose_parameter_is_a_list():
    got = resample_poly(X[0], 5, 3, window=("general_cosine", [0.5, 0.5]))
    assert_close(got, scipy.signal.resample_poly(WIDE[0], 5, 3, window="hann"))


def test_a_ratio_of_one_copies():
    x = np.arange(5, dtype=np.int16)
    got = resample_poly(x, 7, 7)
    assert (got.dtype, got.tolist()) == (x.dtype, x.tolist())
    assert not np.shares_memory(got, x)


def test_views_and_lists():
    view = WIDE.transpose(2, 0, 1)[::-1, :, ::2]
    assert_close(resample_poly(view, 2, 3), scipy.signal.resample_poly(view, 2, 3))
    assert upfirdn([1], [[1, 2], [3, 4]], 2).tolist() == [[1, 0, 2], [3, 0, 4]]


@pytest.mark.parametrize(
    ("shape", "result"), [((0,), (0,)), ((0, 4), (0, 4)), ((4, 0), (6, 0))]
)
def test_nothing_to_do(real_device, shape, result):
    assert resample_poly(np.ones(shape), 3, 2, device=real_device).shape == result


@pytest.mark.gpu
def test_small_arrays_of_new_shapes_compile_nothing(tmp_path, monkeypatch):
    resample_poly(X, 2, 3, device="cuda")
    monkeypatch.setenv("GPUDSP_CACHE_DIR", str(tmp_path))
    for up, down, axis in [(17, 19, 0), (1, 23, 1), (29, 2, 2)]:
        got = resample_poly(X, up, down, axis, device="cuda")
        assert_close(got, scipy.signal.resample_poly(WIDE, up, down, axis))
    assert not list(tmp_path.iterdir())
    resample_poly(noise(2**19), 31, 37, device="cuda")
    assert list(tmp_path.iterdir())


def test_a_second_call_designs_and_plans_nothing(monkeypatch):
    first = resample_poly(X, 11, 13), upfirdn(TAPS.copy(), X, 11, 13)
    monkeypatch.delattr(_windows, "values")
    monkeypatch.setattr(_core, "Stream", None)
    assert_close(resample_poly(2 * X, 11, 13), 2 * first[0])
    assert_close(upfirdn(TAPS.copy(), 2 * X, 11, 13), 2 * first[1])


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"up": 0}, ValueError, "up is 0; use a whole number from 1"),
        ({"down": -2}, ValueError, "down is -2"),
        ({"up": 1.5}, ValueError, "up is 1.5"),
        ({"up": np.nan}, ValueError, "up is nan"),
        ({"up": 1_000_003}, ValueError, "20000061 taps, and the limit is 16777216"),
        ({"axis": 3}, ValueError, "axis is 3; x has the axes 0 to 2"),
        ({"x": 1.0}, ValueError, "x is a scalar"),
        ({"window": [1, np.nan]}, ValueError, r"taps\[1\] is nan"),
        ({"window": [[1.0]]}, ValueError, r"window has the shape \(1, 1\)"),
        ({"window": "kaiser"}, ValueError, r"window is 'kaiser'; use \('kaiser', beta\)"),
        ({"window": "hanning"}, ValueError, "window is 'hanning'"),
        ({"window": None}, ValueError, "window is None"),
        ({"padtype": "mean", "cval": 1}, ValueError, "cval has no effect when padtype"),
        ({"padtype": "zeros"}, ValueError, "padtype is 'zeros'"),
        ({"cval": "1"}, TypeError, "cval is '1'; use a number"),
        ({"x": X.real, "cval": 1j}, TypeError, "cval is 1j, but x and the taps are real"),
    ],
)
def test_a_bad_argument_names_its_cause(arguments, kind, message):
    with pytest.raises(kind, match=message):
        resample_poly(**{"x": X, "up": 3, "down": 2, **arguments})


def test_upfirdn_names_its_own_arguments():
    with pytest.raises(ValueError, match=r"h has the shape \(0,\)"):
        upfirdn([], X)
    with pytest.raises(ValueError, match="mode is 'mean'; use one of constant, wrap"):
        upfirdn(TAPS, X, mode="mean")
    with pytest.raises(ValueError, match="x has no samples to pad by 'wrap'"):
        upfirdn(TAPS, [], mode="wrap")


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["cupy", "torch"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_gpu_array_stays_on_its_device(library, axis):
    module = pytest.importorskip(library)
    put = module.asarray if library == "cupy" else lambda x: module.tensor(x).cuda()
    for x in (X, WIDE.real, (40 * X.real).astype(np.int16)):
        there = put(x)
        wanted = resample_poly(x, 3, 2, axis, device="cpu")
        resample_poly(there, 3, 2, axis)
        before = _core.traffic()
        got = resample_poly(there, 3, 2, axis)
        assert _core.traffic() == before
        assert (type(got), got.device) == (type(there), there.device)
        assert str(got.dtype).endswith(str(wanted.dtype))
        assert_close(np.array(got.tolist()), wanted)
    assert resample_poly(there, 2, 2).tolist() == there.tolist()
    assert upfirdn(put(np.ones(2)), put(np.arange(3.0))).tolist() == [0, 1, 3, 2]
