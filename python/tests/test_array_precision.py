"""Doubles, halves and gradients, through the array functions and the stream classes."""

import numpy as np
import pytest
import scipy.signal
from gnuradio.gpudsp.bench import reference
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import signal, stream
from operations.delays import delayed_noise
from operations.samples import random_samples, stored_as, values_of
from operations.spec import TOLERANCE, TOLERANCE_IN_DOUBLE

RNG = np.random.default_rng(0)
X, TAPS = random_samples(RNG, "cf64", (1003,))[1], RNG.standard_normal(50)


@pytest.mark.parametrize("size", [1e-150, 1e-21, 1, 1e100])
def test_doubles_of_any_size(device, size):
    got = signal.channelize_poly(size * X, TAPS, 8, 3, device=device) / size
    assert relative_error(got, reference.channelize(X, TAPS, 8, 3)) < TOLERANCE_IN_DOUBLE


@pytest.mark.parametrize("size", [1e-60, 1e40])
def test_a_delay_is_found_in_doubles_of_any_size(real_device, size):
    pair = delayed_noise(4000, [0, 7.25]).astype(complex)
    usual, found = (
        signal.estimate_delay(*(pair * each), device=real_device) for each in (1, size)
    )
    assert found.locked
    assert found.delay == pytest.approx(7.25, abs=0.02)
    assert found == pytest.approx(usual, rel=1e-6)


def test_halves_are_computed_as_floats(device):
    x = X.real.astype(np.float16)
    got = signal.channelize_poly(x, TAPS, 8, device=device)
    assert got.dtype == np.complex64
    assert (
        relative_error(got, reference.channelize(x.astype(float), TAPS, 8, 8)) < TOLERANCE
    )


def test_a_stream_in_double_takes_later_floats_but_not_the_reverse(device):
    floats = X.astype(np.complex64)
    made = stream.Channelizer(8, TAPS, device=device)
    got = np.concatenate([made(X), made(floats), made.flush()])
    wanted = reference.channelize(np.concatenate([X, floats]), TAPS, 8, 8)
    assert relative_error(got, wanted) < TOLERANCE_IN_DOUBLE
    made(floats)
    with pytest.raises(ValueError, match="piece is cf64 .* began as cf32"):
        made(X)


@pytest.mark.parametrize("channel_map", [None, [5, 1]])
def test_a_stream_gives_pairs_of_integers_and_counts_those_that_clip(device, channel_map):
    made = stream.Channelizer(
        8, TAPS / 9, channel_map=channel_map, output_type="ci16", device=device
    )
    pairs, clips = stored_as(reference.channelize(X, TAPS / 9, 8, 8), "ci16")
    out = np.zeros((200, len(channel_map or range(8)), 2), np.int16)
    np.testing.assert_array_equal(made(X, out=out), pairs[:, channel_map or slice(None)])
    assert 0 < made.clipped_count == clips.any(-1).sum() < clips.size / 2


def test_a_stream_takes_and_gives_pairs_of_halves(device):
    pairs, x = random_samples(RNG, "cf16", (800,))
    made = stream.Channelizer(
        8, TAPS, input_type="cf16", output_type="cf16", device=device
    )
    got = values_of(made(pairs), "cf16")
    assert relative_error(got, reference.channelize(x, TAPS, 8, 8)) < 2.0**-11


def test_numpy_cannot_hold_bfloat16():
    with pytest.raises(ValueError, match="numpy has no bfloat16; use a PyTorch tensor"):
        stream.Channelizer(8, output_type="cbf16")(X)


@pytest.fixture
def tensor(real_device):
    torch = pytest.importorskip("torch")
    return lambda x: torch.tensor(x, device=real_device)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "complex32"])
def test_pytorchs_halves(tensor, dtype):
    import torch

    x = tensor(X if dtype == "complex32" else X.real).to(getattr(torch, dtype))
    wanted = reference.channelize(x.to(torch.complex128).cpu().numpy(), TAPS, 8, 8)
    for got in (signal.channelize_poly(x, TAPS, 8), stream.Channelizer(8, TAPS)(x)):
        assert (got.dtype, got.device) == (torch.complex64, x.device)
        assert relative_error(got.cpu().numpy(), wanted) < TOLERANCE


def test_bfloat16_in_and_out(tensor):
    import torch

    pairs = torch.view_as_real(tensor(X)).to(torch.bfloat16)
    made = stream.Channelizer(1, [2], input_type="cbf16", output_type="cbf16")
    assert torch.equal(made(pairs)[:, 0], 2 * pairs)
    assert made.flush().dtype == torch.bfloat16


@pytest.mark.parametrize("hop", [4, 3])
@pytest.mark.parametrize("taps", [None, TAPS[:9], X[:6]], ids=["own", "real", "complex"])
@pytest.mark.parametrize("part", [np.real, np.asarray])
def test_gradients_pass_through_the_filter_banks(tensor, part, taps, hop):
    from torch.autograd import gradcheck

    x = tensor(part(X[:46]).reshape(2, 23)).requires_grad_()
    assert gradcheck(lambda v: signal.channelize_poly(v, taps, 4, hop), x)
    frames = tensor(part(X[:40]).reshape(2, 5, 4)).requires_grad_()
    assert gradcheck(lambda v: signal.synthesize_poly(v, taps, hop), frames)


@pytest.mark.parametrize("rate", [0.37, 1, 160 / 147])
def test_gradients_pass_through_the_designed_filter_of_any_rate(tensor, rate):
    from torch.autograd import gradcheck

    x = tensor(X[:46].reshape(23, 2)).requires_grad_()
    assert gradcheck(lambda v: signal.resample_arbitrary(v, rate, axis=0), x)


def test_resample_poly_keeps_small_noise_on_a_large_offset(device):
    x = 1e6 + 1e-3 * X.real
    got = signal.resample_poly(x, 1, 2, device=device)
    assert abs(got - scipy.signal.resample_poly(x, 1, 2)).max() < 1e-8


def test_floats_under_taps_of_doubles_are_computed_in_double(device):
    x = X.astype(np.complex64)
    got = signal.upfirdn(TAPS, x, 3, 2, device=device)
    assert got.dtype == np.complex128
    assert relative_error(got, scipy.signal.upfirdn(TAPS, x, 3, 2)) < TOLERANCE_IN_DOUBLE


@pytest.mark.parametrize(("up", "down"), [(1, 2), (7, 2)])
def test_a_nan_spoils_no_more_than_in_scipy(device, up, down):
    x, taps = np.tile(X.real, 20), np.hanning(503)[1:-1]
    x[10_001] = np.nan
    for name, given in (
        ("upfirdn", (taps, x, up, down)),
        ("resample_poly", (x, up, down, 0, taps)),
    ):
        got = getattr(signal, name)(*given, device=device)
        wanted = getattr(scipy.signal, name)(*given)
        kept = np.isfinite(wanted)
        assert np.isnan(got).sum() >= len(taps) // down
        assert relative_error(got[kept], wanted[kept]) < TOLERANCE_IN_DOUBLE


def test_no_gradient_is_lost_in_silence(tensor):
    import torch

    x, taps = (tensor(v).requires_grad_() for v in (X[:1000].reshape(2, -1), TAPS))
    for call in (
        lambda: signal.fx_correlate(x, 8),
        lambda: signal.welch(x),
        lambda: signal.resample_arbitrary(x, 0.7, TAPS),
        lambda: signal.channelize_poly(x.detach(), taps, 8),
        lambda: stream.Channelizer(8)(x),
    ):
        with pytest.raises(ValueError, match=r"needs a gradient, .* use \w+\.detach\(\)"):
            call()
        with torch.no_grad():
            call()


@pytest.mark.parametrize(("dtype", "output_type"), [("c16", None), ("c8", "cf64")])
def test_a_synthesizers_map_keeps_doubles(device, dtype, output_type):
    some, frames = X[:200].reshape(-1, 2).astype(dtype), np.zeros((100, 8), complex)
    frames[:, 3] = some.astype(complex).sum(-1)
    made = stream.Synthesizer(
        8, TAPS, channel_map=[3, 3], output_type=output_type, device=device
    )
    wanted = signal.synthesize_poly(frames, TAPS, device="cpu")
    assert relative_error(made(some), wanted) < TOLERANCE_IN_DOUBLE
