"""fx_correlate, against effex."""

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
    assert signal.estimate_delay(*check(signal.correlate, *x)).delay == pytest.approx(
        4.5, abs=0.01
    )
