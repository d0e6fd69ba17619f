"""signal.stft, istft and spectrogram, judged by SciPy's."""

import inspect
import re
import warnings

import numpy as np
import pytest
import scipy.signal
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _arrays, signal, stream

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((3, 300, 2)) + np.linspace(5, 9, 300)[:, None]
Z = RANDOM.standard_normal((2, 9, 3, 11, 2)).view(complex)[..., 0]


def less_the_first(segments):
    return segments - segments[..., :1]


def check(name, x, device="cpu", tolerance=None, **options):
    """It must warn where SciPy does, too."""
    results = []
    for module, more in ((signal, {"device": device}), (scipy.signal, {})):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            results.append(getattr(module, name)(x, **options, **more))
        results.append([w.category for w in caught if w.category is UserWarning])
    got, our_warnings, wanted, their_warnings = results
    assert our_warnings == their_warnings
    for ours, right in zip(got, wanted, strict=True):
        assert ours.dtype == right.dtype
        usual = 1e-13 if right.real.dtype == np.float64 else 3e-6
        assert relative_error(ours, right) < (tolerance or usual)


@pytest.mark.parametrize("name", ["stft", "istft", "spectrogram"])
def test_the_signatures_are_scipys(name):
    def described(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        # Later releases spell the same window differently.
        return [
            str(p.replace(annotation=p.empty)).replace("_periodic", "")
            for p in parameters
        ]

    assert described(signal) == [*described(scipy.signal), "device='auto'"]


@pytest.mark.parametrize("boundary", ["zeros", "even", "odd", "constant", None])
@pytest.mark.parametrize("padded", [False, True])
def test_boundaries(boundary, padded):
    for size, shared in [(32, 16), (31, 5), (20, -7), (1, 0), (300, 100)]:
        sizes = {"nperseg": size, "noverlap": shared}
        check("stft", X, axis=1, boundary=boundary, padded=padded, **sizes)


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -2, -3])
@pytest.mark.parametrize(
    "detrend", [False, "constant", "linear", less_the_first, np.flip]
)
def test_axes_and_detrending(axis, detrend):
    x = np.moveaxis(X, 1, axis)
    check("stft", x, nperseg=24, nfft=27, detrend=detrend, axis=axis, scaling="psd", fs=8)
    check("spectrogram", x, nperseg=24, detrend=detrend, axis=axis, fs=1e3)


@pytest.mark.parametrize("mode", ["psd", "complex", "magnitude", "angle", "phase"])
def test_modes(real_device, mode):
    options = {"mode": mode, "nperseg": 80, "axis": 1, "detrend": False}
    check("spectrogram", X, real_device, **options)
    check("spectrogram", X * [1, 1j] + 1j, nfft=101, scaling="spectrum", **options)


@pytest.mark.parametrize("dtype", ["f2", "f4", "c8", "c16", "i1", "i2", "i4", "u1", "?"])
def test_result_types(dtype):
    x = (10 * abs(X[..., 0])).astype(dtype) if dtype != "?" else X[..., 0] > 7
    check("stft", x, nperseg=32)
    check("spectrogram", x, nperseg=32, detrend=False)
    check("istft", x[:, :50].T, input_onesided=False)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_angles_in_every_octant_and_on_their_borders(dtype):
    """Segments of one sample are their own transforms."""
    parts = [0, 1e-30, 0.3, 2**0.5 - 1, 0.5, 1, 7, 1e30]
    parts = np.array([*parts, *-np.array(parts[1:])])
    x = np.r_[(parts[:, None] + 1j * parts).ravel(), np.exp(0.01j * np.arange(629))]
    x = x.astype(dtype)
    options = {"detrend": False, "return_onesided": False, "mode": "angle"}
    got = signal.spectrogram(x, nperseg=1, device="cpu", **options)[2][0]
    np.testing.assert_allclose(
        got, np.angle(x.astype(complex)), 3 * np.finfo(dtype).eps, 1e-40
    )


def test_windows_short_input_and_no_input():
    check("stft", X[0, :, 0].tolist(), window=("dpss", 3), nperseg=400)
    check("stft", X[0, :, 0], window=np.hamming(50), nperseg=None, noverlap=0.75 * 50)
    check("spectrogram", X[0, :, 0], window="boxcar", return_onesided=False)
    assert [a.shape for a in signal.stft(np.ones((2, 0)))] == [(2, 0)] * 3
    assert signal.istft(np.ones((0, 5, 4)))[1].shape == (0, 12)


def test_a_complex_window_is_scaled_by_its_magnitudes(real_device):
    x, window = X[0, :, 0], np.hanning(16) * np.exp(0.3j * np.arange(16))
    with pytest.warns(UserWarning, match="The window is complex, switching"):
        got = signal.stft(x, 1, window, 16, 0, boundary=None, device=real_device)[2]
    wanted = np.fft.fft(x[:288].reshape(-1, 16) * window) / abs(window.sum())
    assert relative_error(got[:, :18], wanted.T) < 1e-13


@pytest.mark.parametrize("scaling", ["spectrum", "psd"])
@pytest.mark.parametrize("turns", [np.exp(0.3j * np.arange(16)), 1j, 1 + 0j])
def test_istft_undoes_a_complex_window(scaling, turns):
    options = {"fs": 3, "window": np.hamming(16) * turns, "scaling": scaling}
    for dtype, tolerance in [("c16", 1e-13), ("c8", 1e-5)]:
        x = X.view(complex)[..., 0].astype(dtype)
        frames = signal.stft(x, nperseg=16, return_onesided=False, **options)[2]
        got = signal.istft(frames, input_onesided=False, **options)[1]
        assert got.dtype == dtype
        assert relative_error(got[:, :300], x) < tolerance


def test_one_side_takes_a_complex_windows_real_part():
    frames, window = Z[0, :, 0], np.hamming(16) + 0.5j
    with pytest.warns(RuntimeWarning, match="discards the imaginary part"):
        got, wanted = (m.istft(frames, 1, window)[1] for m in (signal, scipy.signal))
    assert relative_error(got, wanted) < 1e-13


def test_a_function_cannot_change_x():
    def in_place(segments):
        segments -= 1
        return segments

    x = X[0, :, 0].copy()
    got = signal.spectrogram(x, nperseg=50, detrend=in_place)[2]
    assert np.array_equal(x, X[0, :, 0])
    assert np.allclose(got, signal.spectrogram(x - 1, nperseg=50, detrend=False)[2])


def test_small_noise_on_a_large_offset(real_device):
    x = (1e4 + RANDOM.standard_normal(4096)).astype("f4")
    got = signal.spectrogram(x, device=real_device)[2]
    assert relative_error(got, scipy.signal.spectrogram(x.astype(float))[2]) < 1e-6


@pytest.mark.parametrize("time_axis", [0, 1, 2, -1])
@pytest.mark.parametrize("freq_axis", [0, 1, -2, 3])
def test_the_inverse_along_any_axes(time_axis, freq_axis):
    axes = {"time_axis": time_axis, "freq_axis": freq_axis}
    if time_axis % 4 != freq_axis % 4:
        check("istft", Z, window="hamming", fs=4, **axes)


@pytest.mark.parametrize(
    "options",
    [
        {"nperseg": 17},
        {"nperseg": 10, "nfft": 12},  # fewer bins than Zxx has
        {"nperseg": 20, "nfft": 25, "noverlap": 19, "scaling": "psd", "fs": 3},
        {"input_onesided": False, "nperseg": 7, "nfft": 12, "boundary": False},
        {"noverlap": 0},
        {"noverlap": -3, "window": "boxcar"},
        {"noverlap": 13, "window": np.arange(16.0) > 12, "boundary": False},
        {"noverlap": 14, "window": np.arange(16.0) % 4 < 2},
    ],
    ids=lambda value: re.sub(r" at 0x\w+", "", str(value)),
)
def test_the_inverse_and_its_warning(options):
    if "window" in options and not isinstance(options["window"], str):
        options = options | {"window": options["window"].astype(float)}
    for n_frames in (2, 3, 33):
        check("istft", Z[0].reshape(9, -1)[:, :n_frames], tolerance=1e-12, **options)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_bad_value_spoils_only_what_it_does_in_scipy(real_device, bad):
    x = X[0, :, 0].astype("f4")
    spectra = scipy.signal.stft(x, nperseg=32)[2]
    x[100], spectra[3, 7] = bad, complex(bad, bad)
    with np.errstate(invalid="ignore"):
        for name, given, axes in (("stft", x, 0), ("istft", spectra, ())):
            ours = getattr(signal, name)(given, nperseg=32, device=real_device)[-1]
            theirs = getattr(scipy.signal, name)(given, nperseg=32)[-1]
            assert np.array_equal(
                np.isfinite(ours).all(axes), np.isfinite(theirs).all(axes)
            )


def test_the_classes_give_the_functions_values_and_invert_each_other():
    x, there, back = X[..., 0], stream.Stft(32), stream.Istft(32)
    frames = [*map(there, np.split(x, [7, 100], -1)), there.flush()]
    wanted = signal.stft(x, nperseg=32)[2].swapaxes(1, 2)
    assert relative_error(np.concatenate(frames, 1), wanted) < 1e-13
    y = np.concatenate([*map(back, frames), back.flush()], -1)
    assert back.delay_samples * 16 == 16
    assert relative_error(y[:, 16:316], x) < 1e-13


@pytest.mark.parametrize(
    ("name", "is_complex", "options"),
    [
        ("stft", False, {}),
        ("stft", False, {"nfft": 9, "detrend": "linear", "boundary": "odd", "axis": 0}),
        ("stft", False, {"return_onesided": False, "noverlap": -2, "padded": False}),
        ("stft", True, {"detrend": less_the_first, "scaling": "psd", "fs": 3}),
        ("spectrogram", True, {"mode": "complex", "noverlap": 4}),
        ("istft", True, {"nfft": 8}),
        ("istft", True, {"nfft": 7, "noverlap": 5, "scaling": "psd", "boundary": False}),
        (
            "istft",
            False,
            {"input_onesided": False, "noverlap": -1, "time_axis": 0, "freq_axis": 1},
        ),
    ],
    ids=lambda value: re.sub(r" at 0x\w+", "", str(value)),
)
def test_gradients(name, is_complex, options):
    torch = pytest.importorskip("torch")
    values = Z[0, :, 0] if is_complex else Z[0, :, 0].real

    def call(x):
        return getattr(signal, name)(x, window="hamming", nperseg=6, **options)[-1]

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        x = torch.tensor(values, requires_grad=True)
        assert relative_error(call(x).detach(), call(values)) < 1e-13
        assert torch.autograd.gradcheck(call, x)


def test_a_power_refuses_a_gradient():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="x needs a gradient, and none passes through"):
        signal.spectrogram(torch.ones(300, requires_grad=True))


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_boundaries_and_functions_on_the_gpus_arrays(library):
    module = pytest.importorskip(library)
    x = module.asarray(X, **{"device": "cuda"} if library == "torch" else {})
    options = {"nperseg": 32, "boundary": "odd", "detrend": less_the_first, "axis": 1}
    got, wanted = signal.stft(x, **options)[2], scipy.signal.stft(X, **options)[2]
    assert relative_error(_arrays.to_numpy("Zxx", got), wanted) < 1e-13


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("stft", {"boundary": "wrap"}, "boundary is 'wrap'; use 'zeros'"),
        ("stft", {"detrend": "cubic"}, "detrend is 'cubic'; use 'constant'"),
        ("stft", {"detrend": np.mean}, r"detrend gave the shape \(\); use a function"),
        ("stft", {"fs": 0}, "fs is 0; use a positive rate"),
        ("stft", {"axis": 2}, "axis is 2; x has the axes 0 to 1"),
        ("stft", {"nperseg": 0}, "nperseg is 0; nperseg must be a positive"),
        ("stft", {"noverlap": 8}, "noverlap is 8; .* less than nperseg, which is 8"),
        ("stft", {"nfft": 7}, "nfft is 7; .* equal to nperseg, 8"),
        ("stft", {"nfft": 2**24 + 1}, "nfft is 16777217; use a whole number"),
        ("stft", {"window": np.ones(12)}, "it has 12 values; use at most 11"),
        ("stft", {"window": np.ones(9)}, "it is 8; use 9, or None"),
        ("spectrogram", {"mode": "power"}, "mode is 'power'; use one of psd"),
        ("spectrogram", {"scaling": "psd"}, "scaling is 'psd'; use 'density'"),
        ("istft", {"time_axis": 2}, "time_axis is 2; Zxx has the axes 0 to 1"),
        ("istft", {"time_axis": 0}, "Must specify differing"),
        ("istft", {"nperseg": 18}, "nfft is 16; .* equal to nperseg, 18"),
        ("istft", {"window": [1, 2]}, "window has 2 values; .* length of 8"),
    ],
)
def test_a_bad_argument_names_its_cause(name, options, message):
    with pytest.raises((ValueError, NotImplementedError), match=message):
        getattr(signal, name)(Z[0, :, 0].real, **{"nperseg": 8} | options)
