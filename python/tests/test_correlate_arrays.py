"""fx_correlate and correlate, against effex and SciPy."""

import numpy as np
import pytest
import scipy.signal
from gnuradio.gpudsp import signal
from gnuradio.gpudsp.bench import reference
from graphs import assert_close
from operations.delays import delayed_noise
from operations.specs.xcorr import CENTER, RATE, TOLERANCE, Shape


def test_two_inputs_give_effexs_spectrum_once_its_filter_is_full(real_device):
    m, x = 4096, delayed_noise(2**18, [0, 0.3], noise_power=0.5)
    taps = scipy.signal.get_window("hamming", 4 * m) * scipy.signal.firwin(
        4 * m, 1 / m, window="boxcar"
    )
    first, second = (reference.channelize(row, taps, m, m) for row in x)
    got = signal.fx_correlate(x, m, shift=True, device=real_device)
    assert (got.shape, got.dtype) == ((3, m), np.complex64)
    assert_close(got[1], np.fft.fftshift((first * second.conj())[3:].mean(0)))


@pytest.mark.parametrize("input_type", ["cf32", "f32"])
@pytest.mark.parametrize("continuum", [False, True])
def test_every_option(real_device, input_type, continuum):
    shape = Shape(
        3, 50, 10**6, 170, input_type, False, True, continuum, True, steered=True
    )
    x = shape.samples(400)[1]
    names = (
        "offset_samples",
        "delay_s",
        "delay_rate",
        "phase_rad",
        "phase_rate_rad_s",
        "gain",
    )
    band = {"mode": "continuum", "band_hz": (CENTER - 0.3 * RATE, CENTER + 0.2 * RATE)}
    got = signal.fx_correlate(
        x,
        50,
        taps=shape.taps(),
        remove_dc=True,
        normalize=True,
        samp_rate=RATE,
        center_freq=CENTER,
        device=real_device,
        **dict(zip(names, shape.corrections().T, strict=True)),
        **band if continuum else {},
    )
    assert got.dtype == np.complex128
    assert_close(got, shape.answer(x)[0], TOLERANCE)


def test_removing_dc_leaves_no_spike(real_device):
    x = delayed_noise(2**16, [0, 0], noise_power=1)
    spiked = x + np.array([[30], [20j]], np.complex64)
    clean, got = (
        signal.fx_correlate(v, 64, remove_dc=True, device=real_device)
        for v in (x, spiked)
    )
    assert_close(got, clean, 1e-4)
    assert_close(
        got[:, 2:-1], signal.fx_correlate(x, 64, device=real_device)[:, 2:-1], 1e-3
    )


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((100,), {}, r"x has the shape \(100,\); use \[inputs, samples\]"),
        ((1, 100), {}, r"x has the shape \(1, 100\); use 2 to 64 inputs"),
        ((2, 7), {}, "share no window of the filter"),
        ((2, 100), {"offset_samples": [0, 95]}, "share no window of the filter"),
        ((2, 100), {"offset_samples": 3}, "give 2 real numbers"),
        ((2, 100), {"delay_s": [0, 1]}, "delay_s is given without samp_rate"),
        ((2, 100), {"gain": [1, 0]}, "use gains above 0"),
        ((2, 100), {"taps": [1j]}, "taps are complex"),
        ((2, 100), {"mode": "lag"}, "use 'spectrum' or 'continuum'"),
        (
            (2, 100),
            {"mode": "continuum", "samp_rate": 8, "band_hz": (5, 6)},
            "that hold a bin",
        ),
        ((2, 100), {"shift": True}, "real input has one side"),
    ],
)
def test_bad_fx_arguments(shape, options, message):
    with pytest.raises(ValueError, match=message):
        signal.fx_correlate(np.ones(shape), 8, **options)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize(
    "lengths", [(1, 1), (7, 4), (4, 7), (6, 9), (64, 64), (5000, 13), (33, 5001)]
)
def test_correlate_is_scipys(real_device, mode, lengths):
    a, b = (delayed_noise(n, [0], seed=n)[0] for n in lengths)
    wanted = scipy.signal.correlate(a.astype(complex), b.astype(complex), mode, "fft")
    assert_close(signal.correlate(a, b, mode, device=real_device), wanted)


@pytest.mark.parametrize(
    "types",
    [
        ("f4", "f4"),
        ("f8", "f4"),
        ("c8", "f4"),
        ("f8", "c8"),
        ("i2", "i2"),
        ("i8", "u1"),
        ("i2", "f4"),
    ],
)
def test_correlate_gives_scipys_types(real_device, types):
    a, b = np.array([1, 2, 3, 40], types[0]), np.array([5, 0, 7], types[1])
    got, wanted = signal.correlate(a, b, device=real_device), scipy.signal.correlate(a, b)
    assert got.dtype == wanted.dtype
    assert_close(got, wanted)


def test_what_correlate_refuses():
    with pytest.raises(NotImplementedError, match=r"in1 has the shape \(2, 2\)"):
        signal.correlate(np.eye(2), np.eye(2))
    with pytest.raises(ValueError, match="in2 has 0 samples"):
        signal.correlate([1.0], [])
    with pytest.raises(ValueError, match="mode is 'wrap'"):
        signal.correlate([1.0], [1.0], "wrap")
    with pytest.raises(ValueError, match="method is 'quick'"):
        signal.correlate([1.0], [1.0], method="quick")


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_arrays_on_the_gpu_stay_there(library):
    module = pytest.importorskip(library)
    x = delayed_noise(10_000, [0, 4.5])

    def check(function, *arrays):
        there = [
            module.asarray(a) if library == "cupy" else module.asarray(a).cuda()
            for a in arrays
        ]
        got, wanted = function(*there), function(*arrays, device="cpu")
        got = got.get() if library == "cupy" else got.cpu().numpy()
        assert got.dtype == wanted.dtype
        assert_close(got, wanted)
        return there

    check(lambda v, **k: signal.fx_correlate(v, 64, **k), x)
    check(signal.correlate, x[0].real.astype(float), x[1, :99].real.copy())
    check(signal.correlate, np.arange(9, dtype=np.int32), np.arange(4, dtype=np.int32))
    assert signal.estimate_delay(*check(signal.correlate, *x)).delay == pytest.approx(
        4.5, abs=0.01
    )
