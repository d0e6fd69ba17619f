"""welch, csd and coherence, against SciPy's."""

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
NAMES = ["welch", "csd", "coherence"]


def check(name, x, y, device="auto", **options):
    inputs = (x,) if name == "welch" else (x, y)
    freqs, got = getattr(signal, name)(*inputs, device=device, **options)
    wanted_freqs, wanted = getattr(scipy.signal, name)(*inputs, **options)
    np.testing.assert_allclose(freqs, wanted_freqs)
    assert got.dtype == wanted.dtype
    assert_close(got, wanted, 1e-5)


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
    ],
    ids=range(4),
)
def test_options(name, options):
    check(name, X[0, :, 0].real, Y[0, :, 0].real, **options)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["f4", "i2", "i8"])
def test_types_follow_scipy(name, dtype):
    check(name, *((50 * v[0, :, 0].real).astype(dtype) for v in (X, Y)))


@pytest.mark.filterwarnings("ignore:Input data is complex")
def test_two_inputs_are_broadcast_and_padded():
    check("csd", X[:, :, 0].real, Y[0, :500, 0])
    check("coherence", X[:, :, :1].real, Y[:1].real, axis=1)


def test_a_short_input_shortens_the_segment():
    with pytest.warns(UserWarning, match="nperseg is 256, but x has only 100 samples"):
        check("welch", X[0, :100, 0].real, None)


def test_another_length_or_rate_plans_nothing(monkeypatch):
    check("welch", X[0, :, 0].real, None)
    monkeypatch.delattr(_core, "Stream")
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
        ({"noverlap": -1}, ValueError, "noverlap is -1"),
        ({"nfft": 100}, ValueError, r"nfft is 100; use nperseg \(256\)"),
        ({"nperseg": 0}, ValueError, "nperseg is 0"),
        ({"window": np.ones(9), "nperseg": 8}, ValueError, "window has 9 values"),
        ({"window": np.zeros(8)}, ValueError, "the window is all zeros"),
        ({"fs": 0}, ValueError, "fs is 0; use a positive rate"),
        ({"scaling": "raw"}, ValueError, "scaling is 'raw'"),
        (
            {"detrend": "linear"},
            NotImplementedError,
            "detrend is 'linear'; use 'constant'",
        ),
        ({"average": "median"}, NotImplementedError, "average is 'median'; use 'mean'"),
    ],
)
def test_a_bad_argument_names_its_cause(arguments, kind, message):
    with pytest.raises(kind, match=message):
        signal.welch(X[0, :, 0], **arguments)


def test_a_coherence_needs_one_length():
    with pytest.raises(NotImplementedError, match="x has 700 samples and y 600"):
        signal.coherence(X[0, :, 0], Y[0, :600, 0])


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_gpu_arrays_give_gpu_arrays(library):
    module = pytest.importorskip(library)
    put = module.asarray if library == "cupy" else lambda x: module.tensor(x).cuda()
    x, y = X.real, Y[:1, :600]
    freqs, got = signal.csd(put(x), put(y), axis=1)
    assert freqs.device == got.device == put(x).device
    assert_close(np.array(got.tolist()), signal.csd(x, y, axis=1, device="cpu")[1])
    with pytest.raises(ValueError, match="x and y are in different places"):
        signal.csd(put(x), x, axis=1)


def test_a_number_is_a_kaiser_window_after_gnu_radios_type_of_that_number():
    kind = fft.window.WIN_BLACKMAN_hARRIS
    x = X.real.ravel()
    signal.welch(x, window=kind)
    got = signal.welch(x, window=int(kind))[1]
    assert_close(got, scipy.signal.welch(x, window=("kaiser", int(kind)))[1])
