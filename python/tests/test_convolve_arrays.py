"""convolve, correlate, fftconvolve, oaconvolve and hilbert, against SciPy."""

import itertools
import warnings
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import scipy.signal
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _arrays, _core, signal
from gpudsp.signal import _convolve
from operations.convolutions import random_array
from operations.spec import TOLERANCE

MODES = ["full", "same", "valid"]
NAMES = ["convolve", "correlate", "fftconvolve", "oaconvolve"]
IN_DOUBLE = 1e-14  # float64 rounds to 1e-16, and SciPy's own result has such errors too


def both(name, *arguments, device, **keywords):
    ours = getattr(signal, name)(*arguments, **keywords, device=device)
    theirs = getattr(scipy.signal, name)(*arguments, **keywords)
    assert (type(ours), ours.dtype, ours.shape) == (
        type(theirs),
        theirs.dtype,
        theirs.shape,
    )
    return ours, theirs


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", NAMES)
def test_every_mode_and_dimension(real_device, name, mode):
    for shapes in [
        (1, 1),
        (7, 4),
        (6, 64),
        (3000, 2900),
        ((9, 1, 8), (4, 1, 1)),
        ((2, 1), (6, 5)),
    ]:
        for order in (1, -1):
            a, b = (random_array(s, "c16", i) for i, s in enumerate(shapes[::order]))
            assert relative_error(*both(name, a, b, mode, device=real_device)) < IN_DOUBLE


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("axes", [0, -2, (1,), [2, 0]])
def test_the_other_axes_are_broadcast(real_device, mode, axes):
    shapes = [[5, 4, 6, 1, 2], [5, 1, 6, 4, 1]]
    for axis in np.atleast_1d(axes):
        shapes[0][axis], shapes[1][axis] = 11, 3
    a, b = (random_array(shape, "f8", i) for i, shape in enumerate(shapes))
    got = both("fftconvolve", a, b, mode, axes, device=real_device)
    assert relative_error(*got) < IN_DOUBLE


def test_a_quiet_column_gets_none_of_a_loud_ones_rounding(real_device):
    x, taps = (
        random_array((9000, 2), "f4") * np.float32([1e15, 1]),
        random_array((900, 1), "f4", 1),
    )
    got = signal.fftconvolve(x, taps, device=real_device)
    assert (
        relative_error(got[:, 1], np.convolve(x[:, 1].astype(float), taps[:, 0]))
        < TOLERANCE
    )


@pytest.mark.parametrize("name", NAMES)
def test_results_have_scipys_types(real_device, name):
    kinds = ["?", "u1", "i2", "i8", "u8", "f2", "f4", ">f8", "c8"]
    for first, second in itertools.product(kinds, repeat=2):
        a, b = np.array([1, 0, 3, 40]).astype(first), np.array([5, 0, 7]).astype(second)
        ours = getattr(signal, name)(a, b, device=real_device)
        assert ours.dtype == getattr(scipy.signal, name)(a, b).dtype.newbyteorder("=")
        wanted = np.convolve(a, b[::-1] if name == "correlate" else b)
        assert name.endswith(("tconvolve", "aconvolve")) or np.array_equal(ours, wanted)


@pytest.mark.parametrize("name", NAMES)
def test_scalars_are_multiplied(real_device, name):
    for a, b in [(3, 4), (2.5, 1j), (np.float32(2), np.float32(3))]:
        ours, theirs = both(name, a, b, device=real_device)
        assert ours == theirs


@pytest.mark.parametrize("method", ["auto", "direct", "fft"])
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8", "u8"])
def test_integers_are_exact_and_wrap_round(real_device, dtype, method):
    for n, m, bits in [(500, 500, 7), (500, 20, 63), (5000, 3000, 20), (5000, 3000, 63)]:
        a, b = random_array(n, "i8", 0, bits), random_array(m, "i8", 1, bits)
        a, b = (x % 41 == 0 if dtype == "?" else x.astype(dtype) for x in (a, b))
        got = signal.correlate(a, b, method=method, device=real_device)
        assert got.dtype == dtype
        assert np.array_equal(got, np.correlate(a, b, "full"))


@pytest.mark.parametrize("mode", MODES)
def test_auto_spreads_nan_no_further_than_scipy(real_device, mode):
    """Each pair of lengths is the largest that SciPy sums directly."""
    for n in (2000, 40_000):
        lengths = range(n, 1, -1) if n < 5000 else range(1000, 1, -1)
        a = random_array(n, "f8")
        m = next(
            m
            for m in lengths
            if scipy.signal.choose_conv_method(a, a[:m], mode) == "direct"
        )
        b = random_array(m, "f8", 1)
        a[3], a[-2] = np.nan, np.inf
        np.testing.assert_allclose(
            *both("convolve", a, b, mode, device=real_device), atol=1e-11
        )


@pytest.mark.parametrize("mode", MODES)
def test_auto_sums_directly_at_every_size_that_scipy_does(mode):
    sizes = [int(1.3**k) for k in range(72)]
    flat = [((n,), (m,)) for n in sizes for m in sizes]
    square = [((n, n), (m, k)) for n in sizes[:30] for m in sizes[:20] for k in (1, m)]
    for a, b in flat + square + [pair[::-1] for pair in square]:
        if mode == "valid" and len(a) > 1 and (a[0] - b[0]) * (a[1] - b[1]) < 0:
            continue
        arrays = (np.broadcast_to(0.0, shape) for shape in (a, b))
        if scipy.signal.choose_conv_method(*arrays, mode) == "direct":
            windows = _convolve._windows(a, b, mode, tuple(range(len(a))))
            assert _convolve._scipy_may_sum_directly(a, b, mode, windows), (a, b)


def test_auto_keeps_small_results_beside_a_huge_sample(real_device):
    x, taps = random_array(40_000, "f4"), random_array(200, "f4", 1)
    x[0] = 1e30
    got = signal.convolve(x, taps, device=real_device)
    assert relative_error(got[200:], np.convolve(x.astype(float), taps)[200:]) < TOLERANCE


def test_oaconvolve_spoils_only_the_sums_that_hold_a_nan(real_device):
    x, taps = random_array(30_000, "f4"), random_array(500, "f4", 1)
    x[10_000] = np.nan
    for pair in [(x, taps), (taps, x)]:
        got = signal.oaconvolve(*pair, device=real_device)
        np.testing.assert_allclose(got, np.convolve(x, taps), atol=1e-4)


@pytest.mark.parametrize("mode", ["full", "same"])
def test_oaconvolve_keeps_nan_local_in_both_a_tall_and_a_wide_array(mode):
    tall, wide = random_array((200, 12), "f8"), random_array((10, 150), "f8", 1)
    tall[90, 3], wide[4, 20] = np.nan, np.nan
    for pair in [(tall, wide), (wide, tall)]:
        wanted = np.zeros((209, 161))
        for (row, column), value in np.ndenumerate(wide):
            wanted[row : row + 200, column : column + 12] += value * tall
        if mode == "same":
            (rows, columns), (n, m) = pair[0].shape, pair[1].shape
            wanted = wanted[(n - 1) // 2 :, (m - 1) // 2 :][:rows, :columns]
        got = signal.oaconvolve(*pair, mode, device="cpu")
        np.testing.assert_allclose(got, wanted, atol=1e-11)


def test_the_fft_warns_of_a_nan_wherever_it_is():
    x, taps = random_array(100_000, "f4"), random_array(1000, "f4", 1)
    x[-1] = np.nan
    with pytest.warns(RuntimeWarning, match="use method='direct'"):
        signal.convolve(x, taps)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.isnan(signal.convolve(x, taps, method="direct")).sum() == len(taps)


@pytest.mark.parametrize("name", NAMES)
def test_long_doubles_and_objects_lose_nothing(name):
    function, tiny = getattr(signal, name), np.finfo(np.longdouble).eps
    for dtype in (np.longdouble, np.clongdouble):
        got = function(np.full(600, 1 + tiny, dtype), np.ones(2, dtype))
        assert (got.dtype, got[1] - 2) == (dtype, 2 * tiny)
    a, b = np.arange(12).reshape(3, 4), np.arange(10).reshape(2, 5) - 4
    for mode in ("full", "same"):
        wanted = getattr(scipy.signal, "correlate" if name == "correlate" else "convolve")
        for x, y in [(a, b), (b, a)]:
            got = function(x * Fraction(1, 3), y.astype(object), mode)
            assert np.array_equal(3 * got, wanted(x, y, mode))


def test_views_of_any_kind(device):
    x = random_array((40, 60), "c8")
    unaligned = np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
    for a, b in [(x[::-2, ::3].T, x[:3, :4]), (unaligned, x.real[:2, :2])]:
        assert relative_error(*both("correlate", a, b, device=device)) < TOLERANCE


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("correlate", ([1.0], []), "in2 has 0 samples"),
        ("correlate", ([1.0], [1.0], "wrap"), "mode is 'wrap'"),
        ("convolve", ([1.0], [1.0], "full", "quick"), "method is 'quick'"),
        ("convolve", (["a"], [1.0]), "in1 holds <U1"),
        ("convolve", ([[1.0]], [1.0]), "but have 2 and 1 axes"),
        (
            "convolve",
            (np.ones((2, 3)), np.ones((3, 2)), "valid"),
            r"\(2, 3\) and \(3, 2\)",
        ),
        ("fftconvolve", (np.ones((2, 3)), np.ones((3, 2)), "full", 0), "incompatible"),
        ("oaconvolve", ([1.0], [1.0], "full", 1), "axes is 1, .* use some of 0 to 0"),
        ("hilbert", ([1j],), "x must be real"),
        ("hilbert", (1.0,), "x is a scalar"),
        ("hilbert", ([1.0], 0), "N is 0"),
        ("hilbert", ([1.0], 2.5), "N is 2.5"),
        ("hilbert", ([1.0], None, 1), "axis is 1"),
        ("hilbert", ([Fraction(1)],), "x holds object"),
        ("hilbert", (np.ones(2, np.longdouble),), "has no FFT here; use float64"),
    ],
)
def test_a_bad_argument_names_its_cause(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(signal, name)(*arguments)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i2", "?"])
def test_hilbert(real_device, dtype):
    cases = [(1, None, 0), (2, None, 0), (1009, None, 0), ((3, 1002), None, 1)]
    cases += [((50, 3), 64, 0), ((2, 50, 3), 31, 1), ((2, 9), 4, -1), ((0, 8), None, 1)]
    for shape, length, axis in cases:
        x = (9 * random_array(shape, "f8")).astype(dtype)
        ours, _ = both("hilbert", x, length, axis, device=real_device)
        wanted = scipy.signal.hilbert(x.astype(float), length, axis)
        tolerance = TOLERANCE if ours.dtype == "c8" else IN_DOUBLE
        assert x.size == 0 or relative_error(ours, wanted) < tolerance


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def tensor(request):
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a PyTorch that can use the GPU")

    def make(shape, dtype, seed=0):
        return (
            torch.from_numpy(random_array(shape, dtype, seed))
            .to(request.param)
            .requires_grad_()
        )

    return make


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("name", "shapes", "dtypes", "keywords"),
    [
        ("convolve", (7, 3), ("f8", "f8"), {}),
        ("correlate", (2, 9), ("c16", "c16"), {}),
        ("correlate", ((1, 2), (4, 3)), ("f8", "c16"), {}),
        ("fftconvolve", ((2, 1, 5), (2, 3, 2)), ("c16", "f8"), {"axes": 2}),
        ("oaconvolve", ((7, 2), (2, 1)), ("f8", "f8"), {"axes": 0}),
    ],
)
def test_gradients_reach_both_arrays(tensor, name, shapes, dtypes, keywords, mode):
    from torch.autograd import gradcheck, gradgradcheck

    function = partial(getattr(signal, name), mode=mode, **keywords)
    pair = [
        tensor(*each, seed) for seed, each in enumerate(zip(shapes, dtypes, strict=True))
    ]
    plain = [x.detach().cpu().numpy() for x in pair]
    got = function(*pair).detach().cpu().numpy()
    assert (
        relative_error(got, getattr(scipy.signal, name)(*plain, mode, **keywords))
        < IN_DOUBLE
    )
    assert gradcheck(function, pair)
    assert gradgradcheck(function, pair, fast_mode=True)
    assert gradcheck(lambda b: function(plain[0], b), pair[1:], fast_mode=True)


@pytest.mark.parametrize("length", [None, 4, 5, 9])
def test_hilberts_gradient(tensor, length):
    from torch.autograd import gradcheck

    assert gradcheck(lambda x: signal.hilbert(x, length, 0), [tensor((6, 2), "f8")])


def test_pytorchs_own_types(tensor):
    import torch

    x = tensor(50, "f4").detach().bfloat16()
    got, wanted = signal.convolve(x, x[:5]), signal.convolve(x.float(), x[:5].float())
    assert torch.equal(got, wanted.bfloat16())
    assert torch.equal(signal.fftconvolve(x, x[:5]), wanted)
    z = tensor(50, "c8").detach()
    assert torch.equal(signal.convolve(z.conj(), z), signal.convolve(z.conj().clone(), z))


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_arrays_on_the_gpu_stay_there(library):
    module = pytest.importorskip(library)
    put = partial(module.asarray, **{"device": "cuda"} if library == "torch" else {})
    x, integers = random_array((3, 9000), "f4"), random_array((1, 5000), "i4", bits=31)
    for function, arrays in [
        (signal.correlate, (x[0], x[1, :99].astype(float))),
        (signal.convolve, (integers, integers[:, :3000])),
        (signal.oaconvolve, (x.T, x[:1, :900].T)),
        (lambda v, **device: signal.hilbert(v[1:-1], **device), (x[0],)),
    ]:
        there, wanted = list(map(put, arrays)), function(*arrays, device="cpu")
        function(*there)  # which uploads its tables
        before, got = _core.traffic(), function(*there)
        assert _core.traffic() == before
        for result in (got, function(there[0], *arrays[1:])):  # taps may stay in NumPy
            assert _arrays.is_on_gpu(result)
            assert type(result) is type(there[0])
            values = _arrays.to_numpy("result", result)
            assert values.dtype == wanted.dtype
            assert relative_error(values, wanted) < TOLERANCE
