"""synthesize_poly and stream.Synthesizer, beyond what their spec checks."""

import numpy as np
import pytest
from gnuradio.gpudsp.bench import reference
from gpudsp import signal, stream
from graphs import assert_close
from operations.samples import noise, random_samples, random_taps

X, TAPS = noise(2 * 3 * 50 * 8).reshape(2, 3, 50, 8), random_taps(50)


@pytest.mark.parametrize("hop", [None, 4, 3])
@pytest.mark.parametrize("taps", [TAPS, noise(33)], ids=["real", "complex"])
def test_batches(device, taps, hop):
    wanted = [[reference.synthesize(x, taps, hop or 8) for x in row] for row in X]
    for _ in range(2):  # the second call reuses the plan, and none of its state
        assert_close(
            signal.synthesize_poly(X, taps, hop, device=device), np.array(wanted)
        )


def test_real_doubles_and_views():
    x = X[0, 0].real.astype(float).T
    got = signal.synthesize_poly(x, TAPS)
    assert got.dtype == np.complex128
    assert_close(got, reference.synthesize(x, TAPS, 50))


@pytest.mark.parametrize(("shape", "result"), [((0, 4), (0,)), ((0, 5, 4), (0, 20))])
def test_nothing_to_do(real_device, shape, result):
    assert (
        signal.synthesize_poly(np.ones(shape), TAPS, device=real_device).shape == result
    )


@pytest.mark.parametrize(("numchans", "hop"), [(64, 32), (12, 9), (17, 8), (1024, 512)])
def test_with_default_taps_the_input_comes_back(real_device, numchans, hop):
    x, late = noise(120 * numchans), 44 * numchans - hop + 1
    frames = signal.channelize_poly(x, None, numchans, hop, device=real_device)
    y = signal.synthesize_poly(frames, None, hop, device=real_device)[late:]
    assert 20 * np.log10(reference.relative_error(y, x[: len(y)])) < -105


def test_at_critical_sampling_what_lies_in_the_pass_bands_comes_back():
    """To within the ripple of both filters, and with no phase of each channel's own."""
    n, late = np.arange(2000), 32 * 8 - 8 + 1
    x = sum(np.exp(2j * np.pi * (k + 0.1 * k - 0.35) * n / 8) for k in range(8))
    y = signal.synthesize_poly(signal.channelize_poly(x, None, 8), None)
    assert_close(y[2 * late :], x[late:-late], 1e-4)


@pytest.mark.parametrize("input_type", ["cf32", "cu8"])
def test_a_stream_takes_channels_by_number_and_by_frequency(device, input_type):
    raw, x = random_samples(np.random.default_rng(0), input_type, (2, 40, 3))
    whole = x @ (np.array([[7], [2], [2]]) == np.arange(8))
    wanted = [reference.synthesize(frames, TAPS, 4) for frames in whole]
    tuned = {"samp_rate": 2e3, "center_freq": 1e6}
    for choice in (
        {"channel_map": [7, 2, 2]},
        {"channel_freqs_hz": [999_100, 1_002_000, 1_001_600], **tuned},
    ):
        made = stream.Synthesizer(
            8, TAPS, 2, **choice, device=device, input_type=input_type
        )
        pieces = np.split(x if input_type == "cf32" else raw, [0, 3, 30], 1)
        assert_close(np.hstack([*map(made, pieces), made.flush()]), np.array(wanted))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: signal.synthesize_poly(TAPS, TAPS),
            r"\(50,\); use \[\.\.\., frames, numc",
        ),
        (lambda: signal.synthesize_poly(X[..., :0], TAPS), "numchans is 0"),
        (lambda: signal.synthesize_poly(X, TAPS, 9), "interpolation is 9; use a whole"),
        (lambda: signal.synthesize_poly(X, []), r"taps has the shape \(0,\)"),
        (lambda: stream.Synthesizer(8, None, 3), "oversample_rate is 3; use 8 / D"),
        (lambda: stream.Synthesizer(8, channel_map=[8]), "a channel is 8"),
        (lambda: stream.Synthesizer(8, channel_freqs_hz=[0]), "samp_rate is None"),
        (lambda: stream.Synthesizer(4)(X), r"50, 8\); use \[\.\.\., frames, 4\]"),
        (lambda: stream.Synthesizer(8)(X[0, 0, 0]), r"\(8,\); use \[\.\.\., frames, 8\]"),
        (lambda: stream.Synthesizer(8, channel_map=[1])(X), r"frames, 1\]"),
    ],
)
def test_a_bad_argument_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
