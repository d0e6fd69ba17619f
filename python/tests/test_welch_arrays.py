"""welch, csd, coherence and periodogram, against SciPy's."""

import inspect

import numpy as np
import pytest
import scipy.signal
from gnuradio import fft
from gnuradio.gpudsp import signal
from gpudsp import _core
from graphs import assert_close
from operations.samples import noise

X = noise(2 * 700 * 3).reshape(2, 700, 3).astype(complex) + 2
Y = np.roll(X, 1, 1) + noise(X.size, 1).reshape(X.shape)
NAMES = ["welch", "csd", "coherence", "periodogram"]
TWO_SIDES = {"return_onesided": False}


def check(name, x, y, device="auto", **options):
    inputs = (x, y) if name in ("csd", "coherence") else (x,)
    freqs, got = getattr(signal, name)(*inputs, device=device, **options)
    wanted_freqs, wanted = getattr(scipy.signal, name)(*inputs, **options)
    np.testing.assert_allclose(freqs, wanted_freqs)
    assert got.dtype == wanted.dtype
    assert_close(got, wanted, 1e-13 if got.real.dtype == float else 1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_the_signatures_are_scipys(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        # Later releases spell the same window differently.
        return [
            (p.name, "hann" if p.default == "hann_periodic" else p.default) for p in found
        ]

    assert parameters(signal) == [*parameters(scipy.signal), ("device", "auto")]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("part", [np.real, np.asarray], ids=["real", "complex"])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.filterwarnings("ignore:Input data is complex")
def test_defaults_on_every_axis(device, name, part, axis):
    x, y = (np.moveaxis(part(v), 1, axis) for v in (X, Y))
    for _ in range(2):  # the second call reuses the plan, and none of its state
        check(name, x, y, device, axis=axis)


@pytest.mark.parametrize("name", NAMES[:2])
@pytest.mark.parametrize(
    "options",
    [
        {"fs": 48e3, "nperseg": 101, "noverlap": 100, "scaling": "spectrum"},
        {"window": ("kaiser", 9), "nperseg": 64, "noverlap": 0, "nfft": 301},
        {"window": np.hamming(50), "detrend": False, "return_onesided": False},
        {"window": "boxcar", "nperseg": 1, "detrend": False},
        {"nperseg": 50.5, "noverlap": 0.75 * 50, "nfft": 64.0, "detrend": "linear"},
        {"nperseg": 50, "noverlap": -30, "detrend": "l"},
        {"nperseg": 50, "noverlap": -(2**40)},
        {"nperseg": 20, "average": "median"},
        {"nperseg": 100, "noverlap": 0, "average": "median", "detrend": None},
        {"nperseg": 400, "average": "median", **TWO_SIDES},
        {"window": ("general_cosine", [0.6, 0.4]), "nperseg": 64},
    ],
    ids=range(11),
)
def test_options(name, options):
    check(name, X[0, :, 0].real, Y[0, :, 0].real, **options)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["f2", "f4", "i2", "i8"])
def test_types_follow_scipy(name, dtype):
    x, y = ((50 * v[0, :, 0].real).astype(dtype) for v in (X, Y))
    # SciPy would take the mean of halves in half precision.
    check(name, x, y, detrend=dtype != "f2" and "constant")


def test_the_cross_spectrum_of_an_array_with_itself_is_real():
    x = X[0, :, 0].real
    check("csd", x, x)


@pytest.mark.parametrize(
    ("x", "tolerance"),
    [(1e-21 * X[0, :, 0].real, 1e-13), (1e6 + 1e-3 * X[0, :, 0].real, 1e-6)],
    ids=["tiny", "offset"],
)
def test_doubles_keep_their_range_and_their_digits(device, x, tolerance):
    """On the offset, SciPy's own mean is good to 1e-7 of the noise."""
    got, wanted = signal.welch(x, device=device)[1], scipy.signal.welch(x)[1]
    assert_close(got / wanted.max(), wanted / wanted.max(), tolerance)


@pytest.mark.parametrize("name", NAMES[:3])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_function_detrends_each_segment_with_time_last(name, axis):
    def in_place(segment):
        shapes.add(segment.shape)
        segment -= segment.mean(-1, keepdims=True)
        return segment

    shapes, function = set(), getattr(signal, name)
    inputs = [np.moveaxis(v, 1, axis) for v in (X, Y)][: 1 if name == "welch" else 2]
    got = function(*inputs, detrend=in_place, axis=axis)[1]
    assert_close(got, function(*inputs, axis=axis)[1], 1e-13)
    assert shapes == {(2, 3, 256)}


@pytest.mark.parametrize("scaling", ["density", "spectrum"])
def test_a_complex_window_is_conjugated(device, scaling):
    """As from SciPy 1.16 on. This one moves the spectrum down by a bin."""
    x, hann = X[0, :, 0].real, scipy.signal.get_window("hann", 64)
    window = hann * np.exp(2j * np.pi * np.arange(64) / 64)
    options = {"scaling": scaling, **TWO_SIDES}
    wanted = np.roll(scipy.signal.welch(x, window=hann, **options)[1], -1)
    gain = 4 if scaling == "spectrum" else 1  # its sum is half of Hann's
    got = signal.welch(x, window=window, device=device, **options)[1]
    assert_close(got, gain * wanted, 1e-13)
    with pytest.raises(ValueError, match="window is complex, so the spectrum has two"):
        signal.welch(x, window=window)


@pytest.mark.parametrize("average", ["mean", "median"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_nan_spoils_only_its_own_stream(device, average, axis):
    x = X[0].real.copy()
    x[300, 1] = x[-1, 2] = np.nan  # the last sample is in no segment
    options = {"nperseg": 64, "average": average, "axis": axis}
    x = np.moveaxis(x, 0, axis)
    got = signal.welch(x, device=device, **options)[1]
    assert np.isnan(got).mean(axis).tolist() == [0, 1, 0]
    np.testing.assert_allclose(got, scipy.signal.welch(x, **options)[1], 1e-10)


@pytest.mark.parametrize(
    "options",
    [
        {"nfft": 512, "axis": 1},
        {"nfft": 1009, "window": "flattop", "scaling": "spectrum", "axis": -2},
        {"window": np.hamming(700), "detrend": "linear", "axis": 1, **TWO_SIDES},
        {"window": None, "fs": 48e3, "detrend": False, "axis": 1},
    ],
    ids=range(4),
)
def test_periodogram_options(options):
    check("periodogram", X.real, None, **options)


def test_a_periodogram_of_a_large_prime_length(real_device):
    x = noise(100_003).astype(complex) + 3
    check("periodogram", x, None, real_device, **TWO_SIDES)


def test_a_periodogram_of_more_than_2_to_the_24_samples(real_device):
    n = 2**24 + 2**22
    x = np.random.default_rng(0).random(n, "f") + 100
    freqs, got = signal.periodogram(x, device=real_device)
    assert got.sum(dtype=float) / n == pytest.approx(x.var(dtype=float), 1e-5)
    assert got[0] < 1e-6 * got.mean()
    quarter = x.reshape(-1, 4).sum(0, float) @ [1, -1j, -1, 1j]
    assert got[n // 4] == pytest.approx(2 * abs(quarter) ** 2 / n, 1e-3)
    assert (freqs[1], freqs[-1]) == (1 / n, 0.5)


@pytest.mark.filterwarnings("ignore:Input data is complex")
def test_two_inputs_are_broadcast_and_padded():
    check("csd", X[:, :, 0].real, Y[0, :500, 0])
    check("coherence", X[:, :, :1].real, Y[:1].real, axis=1)
    check("coherence", X[:, :600, :1].real, Y[:1].real, axis=1)


def test_a_short_input_shortens_the_segment():
    with pytest.warns(
        UserWarning, match="nperseg=256 is greater than signal length 100"
    ) as told:
        check("welch", X[0, :100, 0].real, None)
    assert told[0].filename == __file__


def test_another_length_or_rate_plans_nothing(monkeypatch):
    check("welch", X[0, :, 0].real, None)
    monkeypatch.setattr(_core, "Stream", None)
    check("welch", X[0, :400, 0].real, None, fs=np.array(2.0))


def test_nothing_to_do():
    assert [part.shape for part in signal.welch(np.ones((3, 0)))] == [(3, 0)] * 2


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        (
            {"noverlap": 256},
            ValueError,
            r"noverlap is 256; use less than nperseg \(256\)",
        ),
        ({"nfft": 100}, ValueError, r"nfft is 100; use nperseg \(256\)"),
        ({"nperseg": 0}, ValueError, "nperseg=0 leaves no samples"),
        ({"window": np.ones(9), "nperseg": 8}, ValueError, "window has 9 values"),
        ({"window": np.zeros(8)}, ValueError, "the window is all zeros"),
        ({"fs": 0}, ValueError, "fs is 0; use a positive rate"),
        ({"scaling": "raw"}, ValueError, "scaling is 'raw'"),
        ({"detrend": "cubic"}, ValueError, "detrend is 'cubic'; use 'constant'"),
        ({"detrend": np.mean}, ValueError, r"detrend gave the shape \(\); .* \(256,\)"),
        ({"average": "max"}, ValueError, "average is 'max'; use 'mean' or 'median'"),
    ],
)
def test_a_bad_argument_names_its_cause(arguments, kind, message):
    with pytest.raises(kind, match=message):
        signal.welch(X[0, :, 0], **arguments)


def test_inputs_that_do_not_go_together_are_refused():
    with (
        pytest.warns(UserWarning),
        pytest.raises(ValueError, match="than the 100 samples"),
    ):
        signal.coherence(X[0, :, 0], Y[0, :100, 0])
    with pytest.raises(ValueError, match="x and y cannot be broadcast together"):
        signal.csd(X, Y[:, :, :2], axis=1)
    with pytest.raises(ValueError, match="window has 9 values; .* so give 700"):
        signal.periodogram(X[0, :, 0], window=np.ones(9))


@pytest.mark.parametrize("name", NAMES)
def test_a_tensor_that_needs_a_gradient_is_refused(name):
    x = pytest.importorskip("torch").ones(300, requires_grad=True)
    with pytest.raises(ValueError, match="needs a gradient"):
        getattr(signal, name)(*([x.detach(), x] if name[0] == "c" else [x]))


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_gpu_arrays_give_gpu_arrays(library):
    module = pytest.importorskip(library)
    put = module.asarray if library == "cupy" else lambda x: module.tensor(x).cuda()
    x, y = X.real, Y[:1, :600]
    freqs, got = signal.csd(put(x), put(y), axis=1)
    assert freqs.device == got.device == put(x).device
    assert_close(np.array(got.tolist()), signal.csd(x, y, axis=1, device="cpu")[1])
    long = noise(40_000).real
    for name, inputs, options in [
        ("periodogram", [long], {"nfft": 2**15, **TWO_SIDES}),
        ("welch", [long.astype("f2")], {"noverlap": -9, "average": "median"}),
        ("welch", [x], {"detrend": lambda segment: 2 * segment, "axis": 1}),
        ("coherence", [x, y.real], {"axis": 1}),
    ]:
        results = getattr(signal, name)(*map(put, inputs), **options)
        wanted = getattr(signal, name)(*inputs, device="cpu", **options)
        for ours, right in zip(results, wanted, strict=True):
            assert ours.device == freqs.device
            assert_close(np.array(ours.tolist()), right, 1e-5)
    with pytest.raises(ValueError, match="x and y are in different places"):
        signal.csd(put(x), x, axis=1)


def test_a_number_is_a_kaiser_window_after_gnu_radios_type_of_that_number():
    kind = fft.window.WIN_BLACKMAN_hARRIS
    x = X.real.ravel()
    signal.welch(x, window=kind)
    got = signal.welch(x, window=int(kind))[1]
    assert_close(got, scipy.signal.welch(x, window=("kaiser", int(kind)))[1])


@pytest.mark.parametrize("window", ["boxcar", "hann"])
@pytest.mark.parametrize("scaling", ["density", "spectrum"])
def test_floats_do_not_overflow_before_they_are_scaled(real_device, window, scaling):
    x = np.random.default_rng(0).normal(0, 1e18, 4096).astype(np.float32)
    options = {"window": window, "scaling": scaling}
    got = signal.periodogram(x, device=real_device, **options)[1]
    wanted = scipy.signal.periodogram(x.astype(float), **options)[1]
    assert_close(got.astype(float), wanted, 1e-5)
