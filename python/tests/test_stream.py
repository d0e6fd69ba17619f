"""gpudsp.stream: every class against its float64 answer, and what they share."""

import copy
import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.signal
from gnuradio import gpudsp
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import signal, stream
from graphs import assert_close, frames, source, through
from manual.signatures import parameters_of
from operations.cases import SMALL_STREAMS
from operations.delays import delayed_noise
from operations.libraries import PLACES, Library
from operations.samples import noise

# The classes have one input for each stream, so no cross spectra.
CASES = [c for c in SMALL_STREAMS if c.shape.as_stream]
CASES = [c for c in CASES if getattr(c.shape, "result", "power") == "power"]
X = noise(6000).reshape(2, 3, 1000)
each_case = pytest.mark.parametrize("case", CASES, ids=str)


@pytest.fixture(params=PLACES)
def library(request):
    return Library(*request.param.split("-"))


def made_for(case, device):
    name, _, arguments, keywords = case.shape.as_stream()
    kind = getattr(stream, name)
    return kind(*arguments, **keywords, device=device, input_type=case.shape.input_type)


def pieces_of(case, count=0):
    """As a user holds them: complex floats, or integers with a last axis for I and Q.
    They are ragged, or else so many of one length and the rest."""
    shape, raw = case.shape, case.samples[0]
    axis = shape.time_axis
    if shape.has_inputs and shape.has_streams:
        raw, axis = raw[0], 1
    n = raw.shape[axis]
    cuts = np.arange(1, count + 1) * (n // max(count, 1))
    for piece in np.split(
        raw, cuts if count else [0, 1, n // 3, n // 3, n // 2 + 1], axis
    ):
        piece = np.ascontiguousarray(piece)
        piece = piece.view(np.complex64) if shape.input_type == "cf32" else piece
        yield piece[..., 0] if piece.shape[-1] == 1 else piece


def item_axis(case):
    return int(case.shape.has_streams or case.shape.works_in_place)


@each_case
def test_pieces_give_the_answer_twice_over(library, case):
    made = made_for(case, library.device)
    for count in (0, 12):  # most equal pieces are replays
        parts = [made(library.of(piece)) for piece in pieces_of(case, count)]
        parts.append(made.flush())
        got = np.concatenate(list(map(library.back, parts)), item_axis(case))
        assert (got.shape, got.real.dtype) == (case.wanted.shape, np.float32)
        assert relative_error(got, case.wanted) < case.tolerance


@each_case
@pytest.mark.parametrize("spare", [0, 3])
def test_out_gets_the_result_and_nothing_more(library, case, spare):
    plain, made, axis = (
        made_for(case, "cpu"),
        made_for(case, library.device),
        item_axis(case),
    )
    for piece in [*pieces_of(case), None]:
        wanted = plain.flush() if piece is None else plain(piece)
        padding = [(0, spare * (i == axis)) for i in range(wanted.ndim)]
        out = library.of(np.pad(np.zeros_like(wanted), padding, constant_values=7))
        got = made.flush(out=out) if piece is None else made(library.of(piece), out=out)
        written, rest = np.split(library.back(out), [wanted.shape[axis]], axis)
        assert np.array_equal(library.back(got), written)
        assert not wanted.size or relative_error(written, wanted) < 2 * case.tolerance
        assert (rest == 7).all()


@pytest.mark.parametrize("case", [c for c in CASES if c.shape.as_stream()[1]], ids=str)
def test_the_arguments_are_the_blocks(case):
    name, block, *_ = case.shape.as_stream()
    ours = inspect.signature(getattr(stream, name)).parameters.values()
    ours = [(p.name, p.kind.name, p.default) for p in ours if "put_type" not in p.name]
    names = {parameter[0] for parameter in ours}
    assert ours == [p for p in parameters_of(block) if p[0] in names]


def test_every_class_is_tried():
    assert sorted({case.shape.as_stream()[0] for case in CASES}) == stream.__all__


@each_case
def test_a_flush_with_no_piece_gives_nothing(case):
    assert made_for(case, "cpu").flush().size == 0


def test_the_defaults_give_the_blocks_samples_and_delays():
    x = noise(20_000)
    for made, block in [
        (stream.Channelizer(8, None, 2), gpudsp.channelizer(8, None, 2)),
        (stream.Resampler(160, 147, []), gpudsp.resampler(160, 147, [])),
    ]:
        assert made.delay_samples == block.delay_samples()
        got = np.concatenate([made(x), made.flush()])
        assert_close(got.ravel(), np.ravel(frames(through(source(x), block))))


def test_real_doubles_give_scipys_spectrum(device):
    x = np.random.default_rng(0).standard_normal((2, 5000))
    made = stream.Welch(256, 1000, samp_rate=48e3, device=device)
    assert [made(piece).shape for piece in np.split(x, 2, 1)] == [(2, 0, 129)] * 2
    got = made.flush()[:, 0]
    assert got.dtype == np.float64
    assert relative_error(got, scipy.signal.welch(x, 48e3, detrend=False)[1]) < 1e-13


def test_channels_by_number_and_by_frequency(library):
    everything = signal.channelize_poly(X, None, 8, device="cpu")
    tuned = {"samp_rate": 8e3, "center_freq": 1e6}
    for choice in (
        {"channel_map": [7, 2, 2]},
        {"channel_freqs_hz": [999_100, 1_002_000, 1_001_600], **tuned},
    ):
        made = stream.Channelizer(8, **choice, device=library.device)
        out = library.of(np.zeros((2, 3, 125, 3), np.complex64))
        made(library.of(X), out=out)
        assert_close(library.back(out), everything[..., [7, 2, 2]])


def test_a_band_and_whitening_reach_the_correlators():
    x, band = (
        delayed_noise(4096, [0, 5]),
        {"band_hz": (90, 120), "samp_rate": 100, "center_freq": 100},
    )
    made = stream.Correlator(2, 64, 10**6, mode="continuum", **band)
    made(x)
    assert_close(made.flush()[0], signal.fx_correlate(x, 64, mode="continuum", **band))
    (lags,) = abs(stream.LagCorrelator(2, 4096, 9, whiten=True, **band)(x)[0])
    assert (lags.argmax() - 9, lags.max()) == (5, pytest.approx(0.3, abs=0.01))


def test_a_stream_keeps_its_kind_until_it_ends():
    made = stream.Resampler(3, 2, align="centered", device="cpu")
    first = made(X.real[..., :500])
    for piece, named in [
        (X, r"cf32 \[2, 3, samples\]"),
        (X.real[0], r"f32 \[3, samples\]"),
    ]:
        with pytest.raises(ValueError, match=f"piece is {named} on cpu, but the stream"):
            made(piece)
    assert made.output_count(500) == 750
    got = np.concatenate([first, made(X.real[..., 500:]), made.flush()], -1)

    made(X[0])
    made.reset()
    parts = [made(X.real[..., :500] + 0j), made(X.real[..., 500:]), made.flush()]
    assert_close(np.concatenate(parts, -1), got)


def test_a_radios_bytes_may_be_flat_or_in_pairs():
    raw = np.random.default_rng(0).integers(256, size=(100, 2), dtype=np.uint8)
    made = stream.Resampler(1, 1, [1], input_type="cu8")
    for piece in (raw, raw.ravel()):
        assert_close(made(piece), (raw - 127.5) @ [1, 1j] / 128)
    with pytest.raises(ValueError, match=r"shape \(2, 100\); 'cu8' needs pairs"):
        made(raw.T)


def test_an_empty_piece_settles_nothing():
    made = stream.Resampler(1, 1, [2])
    assert made([]).size == 0
    assert_close(made(X), 2 * X)


def test_out_may_be_the_piece_itself(device):
    x, made = (
        X[0, 0].copy(),
        stream.Resampler(1, 1, [0, 1], align="causal", device=device),
    )
    made(x, out=x)
    assert_close(x[1:], X[0, 0, :-1])


@each_case
@pytest.mark.parametrize("clone", [copy.copy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_a_stream_of_its_own(case, clone):
    made, pieces = made_for(case, "cpu"), list(pieces_of(case))
    made(pieces[-1])
    with pytest.raises(TypeError, match="cannot be copied midway"):
        clone(made)
    made.reset()
    other = clone(made)
    for piece in pieces:
        assert np.array_equal(made(piece), other(piece))


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (
            np.zeros(9, "c8"),
            r"out has the shape \(9,\); this call needs \(10,\), or more",
        ),
        (np.zeros((10, 1), "c8"), r"out has the shape \(10, 1\)"),
        (np.zeros(10, "c16"), "out holds complex128; use complex64"),
        ([0j] * 10, "out is not a numpy array on cpu"),
        (read_only(np.zeros(10, "c8")), "out is read-only"),
    ],
)
def test_a_bad_out_is_refused_and_loses_nothing(out, message):
    made, x = stream.Resampler(1, 1, [1, 1], align="causal"), noise(20)
    made(x[:10])
    with pytest.raises(ValueError, match=message):
        made(x[10:], out=out)
    assert_close(made(x[10:]), x[10:] + x[9:19])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: stream.Resampler(0, 1), "interpolation is 0"),
        (
            lambda: stream.Resampler(1, 2, align="left"),
            "align is 'left'; use stock, caus",
        ),
        (lambda: stream.Resampler(1, 2, device="gpu"), "gpu"),
        (lambda: stream.Resampler(1, 2, input_type="u8"), "input_type is 'u8'; use cf32"),
        (lambda: stream.Channelizer(8, None, 3), r"oversample_rate is 3; use 8 / D"),
        (lambda: stream.Channelizer(8, atten=0), "atten is 0; use a positive number"),
        (lambda: stream.Channelizer(8, channel_map=[8]), "a channel is 8"),
        (lambda: stream.Channelizer(8, channel_freqs_hz=[1]), "samp_rate is None"),
        (
            lambda: stream.Channelizer(8, channel_freqs_hz=[5], samp_rate=8),
            "use -4.0 to 4.0 Hz",
        ),
        (lambda: stream.Welch(8, 1, window=np.ones(7)), "the window has 7 values"),
        (lambda: stream.Welch(8, 1, detrend="cubic"), "detrend is 'cubic'"),
        (lambda: stream.Correlator(2, 8, 1, delay_s=[0, 1]), "without samp_rate"),
        (lambda: stream.Correlator(3, 8, 1)(X[:, 0]), r"\(2, 1000\); use \[3, samples\]"),
        (
            lambda: stream.Correlator(
                2, 8, 1, offset_samples=[0, 5000], max_skew_samples=99
            ),
            "5000 samples apart; raise max_skew_samples",
        ),
        (lambda: stream.XEngine(2, 8, 1)(X), r"use \[2, frames, 8\]"),
        (lambda: stream.Resampler(1, 2)(X[:0]), "use 1 stream or more"),
        (lambda: stream.Resampler(1, 2)(3.0), "piece is a scalar"),
        (lambda: stream.Resampler(1, 2, input_type="f32")(X), "piece is complex"),
        (lambda: stream.Resampler(1, 2, input_type="cu8")(X), "'cu8' needs uint8"),
        (lambda: stream.Resampler(1, 2, input_type="ci8")(np.zeros(3, "i1")), "pairs"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_pieces_may_come_from_one_thread_after_another(device):
    made, x = stream.Channelizer(8, device=device), X[0, 0]
    parts = []
    for piece in np.array_split(x, 5):
        with ThreadPoolExecutor(1) as pool:
            parts.append(pool.submit(made, piece).result())
    assert_close(np.concatenate(parts), signal.channelize_poly(x, None, 8))


@pytest.mark.gpu
def test_pieces_may_come_on_different_cuda_streams():
    """Each is written late, behind other work, and read at once."""
    cupy = pytest.importorskip("cupy")
    made, x = stream.Channelizer(64), noise(1 << 22)
    pieces, parts = cupy.split(cupy.asarray(x), 8), []
    made(pieces[0])
    made.reset()
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in pieces]
    cupy.cuda.runtime.deviceSynchronize()
    for piece, on in zip(pieces, streams, strict=True):
        with on:
            cupy.sin(cupy.ones(1 << 26))
            parts.append(made(piece.copy()).copy())
    cupy.cuda.runtime.deviceSynchronize()
    assert_close(
        cupy.concatenate(parts).get(), signal.channelize_poly(x, None, 64, device="cpu")
    )


@pytest.mark.gpu
def test_a_tensor_that_needs_a_gradient_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="piece needs a gradient"):
        stream.Resampler(1, 2)(torch.ones(9, requires_grad=True))


def test_only_numpy_is_needed():
    script = """if True:
        import sys
        for name in ("gnuradio", "pmt", "scipy"):
            sys.modules[name] = None
        import numpy as np
        import gpudsp
        print(gpudsp.stream.Welch(64, 2)(np.ones(200)).shape)
        print(gpudsp.signal.welch(np.ones(300))[1].shape)
        assert "libgnuradio" not in open("/proc/self/maps").read()
    """
    said = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60)
    assert said.splitlines() == ["(2, 33)", "(129,)"]


def test_the_blocks_package_has_the_same_signal_module():
    import gnuradio.gpudsp.signal

    assert gnuradio.gpudsp.signal is gpudsp.signal is signal
