"""The C lag correlator: every plan against SciPy in float64, and its peaks."""

import numpy as np
import pytest
import scipy.signal
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core
from operations.core import CARDS, TOLERANCE, Guarded, methods_that_fit, ragged_pieces
from operations.delays import delayed_noise
from operations.samples import random_samples

# ninputs, length, max_lag, input_type
SHAPES = [
    (2, 1, 0, "cf32"),
    (3, 100, 99, "f32"),
    (64, 1000, 24, "ci8"),
    (2, 4096, 4095, "cf32"),
    (5, 9000, 0, "cu8"),
    (2, 30_000, 2768, "i16"),
    (3, 40_000, 1000, "ci16"),
    (2, 65_536, 65_535, "i8"),
    (2, 150_001, 7, "cf32"),
    (4, 300_000, 250_000, "cf32"),
]


def stream(queue, correlator, pieces, max_lag):
    def output(count):
        size = (count, len(pieces[0]) - 1, 2 * max_lag + 1)
        return Guarded(queue, np.full(size, np.nan, np.complex64))

    parts = []
    for piece in pieces:
        sources = [Guarded(queue, np.ascontiguousarray(row)) for row in piece]
        count = correlator.output_count(piece.shape[1])
        out = output(count)
        addresses = [source.address for source in sources]
        assert correlator.process(addresses, piece.shape[1], out.address, count) == count
        parts.append(out.read())
    out = output(1)
    count = correlator.flush(out.address, 1)
    return np.concatenate([*parts, out.read()[:count]])


def by_scipy(x, length, max_lag):
    stretches = np.pad(x, [(0, 0), (0, -x.shape[1] % length)]).reshape(len(x), -1, length)
    lags = slice(length - 1 - max_lag, length + max_lag)
    return np.array(
        [
            [scipy.signal.correlate(row, reference)[lags] for row in others]
            for reference, *others in stretches.transpose(1, 0, 2)
        ]
    )


def every_plan(queue, shape, limits=None):
    def request_of(method):
        return _core.LagRequest(*shape, method)

    if not queue.limits:
        return [_core.LagCorrelator(queue, request_of(""))]
    methods = methods_that_fit(request_of, ("four_step", "cufft"), limits or queue.limits)
    return [_core.LagCorrelator(queue, request_of(method), limits) for method in methods]


def check(queue, shape, stretches, limits=None):
    ninputs, length, max_lag, input_type = shape
    size = (ninputs, int(stretches * length))
    raw, x = random_samples(np.random.default_rng(0), input_type, size)
    wanted = by_scipy(x, length, max_lag)
    for correlator in every_plan(queue, shape, limits):
        for pieces in ([raw], ragged_pieces(raw, 1, length)):
            error = relative_error(stream(queue, correlator, pieces, max_lag), wanted)
            assert error < TOLERANCE, f"{correlator.plan}, in {len(pieces)} pieces"


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_plan(device, shape):
    check(_core.Queue(device), shape, 2.5 if shape[1] > 20_000 else 11.5)


@pytest.mark.gpu
@pytest.mark.parametrize("card", ["RTX 2060", "H100"])
@pytest.mark.parametrize("length", [2**20, 2**21, 2**22, 5_000_000])
def test_long_transforms(card, length):
    queue = _core.Queue("cuda")
    check(
        queue, (2, length, length - 1, "cf32"), 1, CARDS[card] if card != "H100" else None
    )


@pytest.mark.gpu
def test_more_stretches_than_the_scratch_holds():
    check(_core.Queue("cuda"), (2, 5000, 10, "ci8"), 600.5)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    ("length", "size"), [(900, 1024), (8000, 8192), (250_000, 2**18)]
)
def test_band_and_whitening(real_device, length, size, whiten):
    queue, x = _core.Queue(real_device), delayed_noise(length, [0, 5], noise_power=1)
    bins, f = np.fft.fft(x.astype(complex), size), np.fft.fftfreq(size)
    cross = bins[1] * bins[0].conj()
    cross = cross / (abs(cross) if whiten else 1) * ((f >= -0.125) & (f <= 0.3))
    for correlator in every_plan(queue, (2, length, 20, "cf32")):
        correlator.set_band(-0.125, 0.3)
        correlator.set_whiten(whiten)
        got = stream(queue, correlator, [x], 20)[0, 0]
        assert relative_error(got, np.roll(np.fft.ifft(cross), 20)[:41]) < TOLERANCE


def peaks_of(device, x, max_lag):
    queue = _core.Queue(device)
    correlator = _core.LagCorrelator(queue, _core.LagRequest(len(x), x.shape[1], max_lag))
    lags = Guarded(queue, stream(queue, correlator, [x], max_lag))
    return correlator.peaks(lags.address, 1)


@pytest.mark.parametrize("fill", [1.0, 0.8, 0.5])
def test_the_peak_lies_between_samples(device, fill):
    delays = np.array([0, 7.25, -0.5, 25, -1001, 20000.3])
    x = delayed_noise(2**17, delays, fill=fill)
    x[1:] *= 2 * np.exp(0.7j)
    peaks = peaks_of(device, x, 30_000)
    assert [p.lag_samples for p in peaks] == pytest.approx(delays[1:], abs=0.01)
    assert [p.phase_rad for p in peaks] == pytest.approx([0.7] * 5, abs=0.01)
    overlaps = 2**17 - abs(delays[1:])
    assert [p.magnitude for p in peaks] == pytest.approx(2 * overlaps, rel=0.03)


def test_peaks_at_the_end_of_the_range_and_of_nothing(device):
    x = delayed_noise(5000, [0, 10, 0, 0])
    x[2], x[3] = 0, np.nan
    edge, silent, spoiled = peaks_of(device, x, 10)
    assert edge.lag_samples == 10
    assert (silent.lag_samples, silent.magnitude) == (0, 0)
    assert np.isnan(spoiled.magnitude)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((1, 10, 0), "ninputs is 1; use 2 to 64"),
        ((2, 0, 0), "length is 0; use 1 to 134217728"),
        ((64, 2**22 + 1, 0), "length is 4194305; use 1 to 4194304"),
        ((2, 10, 10), "max_lag is 10; use less than the length, 10"),
    ],
)
def test_bad_configs(shape, message):
    with pytest.raises(ValueError, match=f"lag_correlator: {message}"):
        _core.LagCorrelator(_core.Queue("cpu"), _core.LagRequest(*shape))


def test_a_refused_call_changes_nothing(device):
    queue, x = _core.Queue(device), delayed_noise(100, [0, 3])
    correlator = _core.LagCorrelator(queue, _core.LagRequest(2, 64, 5))
    source = Guarded(queue, x)
    with pytest.raises(ValueError, match="out_capacity is 0; this call needs 1"):
        correlator.process([source.address] * 2, 100, source.address, 0)
    with pytest.raises(ValueError, match="an input is NULL"):
        correlator.process([source.address, 0], 10, 0, 0)
    with pytest.raises(ValueError, match="give its low end first"):
        correlator.set_band(0.2, 0.1)
    got = stream(queue, correlator, [x], 5)
    assert relative_error(got, by_scipy(x.astype(complex), 64, 5)) < TOLERANCE
