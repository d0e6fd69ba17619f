"""Arrays in host memory, which go through a GPU in pieces."""

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _conveyor, _core, signal, stream
from operations.samples import noise, random_taps

X, TAPS = noise(60_000), random_taps(40)
# Each side rounds in its own order, by under the 2e-6 that it keeps from the true answer.
TOLERANCE = 4e-6


@pytest.fixture
def uploads(monkeypatch):
    """The bytes of each piece."""
    sizes, upload = [], _conveyor.Conveyor._upload

    def counted(self, arrays, dtypes):
        sizes.append(sum(x.nbytes for x in arrays))
        return upload(self, arrays, dtypes)

    monkeypatch.setattr(_conveyor.Conveyor, "_upload", counted)
    return sizes


def assert_same(got, wanted):
    got, wanted = (y[-1] if isinstance(y, tuple) else y for y in (got, wanted))
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    assert relative_error(got, wanted) < TOLERANCE


DOPPLER = [[0, 0.01], [1e5, 0.1]]
SEGMENTS = {"nperseg": 32, "fs": 5.0}
BOTH_SIDES = {**SEGMENTS, "return_onesided": False}
# Calls of x and the keywords. Those of the first kind take an axis.
ANY_AXIS = {
    "resample_poly": lambda x, **k: signal.resample_poly(x, 4, 5, **k),
    "padded": lambda x, **k: signal.resample_poly(x, 3, 1, padtype="edge", **k),
    "upfirdn": lambda x, **k: signal.upfirdn(TAPS, x, 2, 7, **k),
    "arbitrary": lambda x, **k: signal.resample_arbitrary(x, 0.77, **k),
    "arbitrary by taps": lambda x, **k: signal.resample_arbitrary(x, 1.3, TAPS, 8, **k),
    "decimate": lambda x, **k: signal.decimate(x, 3, zero_phase=False, **k),
    "causal fir": lambda x, **k: signal.decimate(x, 3, 9, "fir", zero_phase=False, **k),
    "welch": lambda x, **k: signal.welch(x, **BOTH_SIDES, **k),
    "median": lambda x, **k: signal.welch(x, average="median", **BOTH_SIDES, **k),
    "csd": lambda x, **k: signal.csd(x, x.real, **BOTH_SIDES, **k),
    "coherence": lambda x, **k: signal.coherence(x.imag, x.real, **SEGMENTS, **k),
    "stft": lambda x, **k: signal.stft(x.real, **SEGMENTS, **k),
    "spectrogram": lambda x, **k: signal.spectrogram(x, **BOTH_SIDES, **k),
}
LAST_AXIS = {
    "channelize": lambda x, **k: signal.channelize_poly(x, TAPS, 8, 6, **k),
    "synthesize": lambda x, **k: signal.synthesize_poly(in_frames(x), TAPS, 4, **k),
    "istft": lambda x, **k: signal.istft(in_frames(x), time_axis=-2, freq_axis=-1, **k),
    "tune": lambda x, **k: signal.tune(x, [0.1, -0.3], 1, 0.25, taps=TAPS, **k),
    "demodulate": lambda x, **k: signal.demodulate(x, "fm", 25e3, **k),
}
LAYOUTS = {
    "one row": (X[:5000], -1),
    "long rows": (X[:6000].reshape(2, 1, -1), -1),
    "short rows": (X[:7000].reshape(2, 35, -1), -1),
    "transposed": (X[:9000].reshape(-1, 3).T, -1),
    "backwards": (X[:18000].reshape(3, -1)[::-1, ::-2], -1),
    "long columns": (X[:9000].reshape(-1, 3), 0),
    "short columns": (X[:7000].reshape(-1, 10, 7), 0),
    "many columns": (X[:21000].reshape(-1, 21), 0),
    "middle axis": (X[:8000].reshape(2, -1, 2), 1),
}


def resampled(x=X[:1600]):
    return signal.upfirdn(TAPS, x, 4, 5, device="fake")


def in_frames(x):
    return x.reshape(*x.shape[:-1], -1, 5)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("name", [*ANY_AXIS, *LAST_AXIS])
def test_pieces_give_what_the_whole_array_does(name, uploads):
    for x, axis in LAYOUTS.values():
        if name in ANY_AXIS or axis == -1:
            call = (ANY_AXIS | LAST_AXIS)[name]
            keywords = {"axis": axis} if name in ANY_AXIS else {}
            uploads.clear()
            got = call(x, device="fake", **keywords)
            assert_same(got, call(x, device="cpu", **keywords))
            assert len(uploads) > 3


WIDE_APART = {
    "offset_samples": [0, 90.5, -20],
    "delay_rate": [0, 1e-3, 0],
    "samp_rate": 1,
}
OTHERS = {
    "fx": lambda **k: signal.fx_correlate(X[:9000].reshape(3, -1), 16, **k),
    "fx apart": lambda **k: signal.fx_correlate(
        X.reshape(-1, 3).T, 16, **WIDE_APART, **k
    ),
    "doppler": lambda **k: signal.tune(X, [0.1, -0.2], 1, 0.3, doppler=DOPPLER, **k),
    "squelches": lambda **k: signal.demodulate(
        X.reshape(3, -1), "am", 24e3, 8e3, squelch_db=[-20, 20, -20], **k
    ),
    "zero phase": lambda **k: signal.decimate(X[:7000].reshape(-1, 14), 3, axis=0, **k),
    "periodogram": lambda **k: signal.periodogram(X[:7000].real.reshape(7, -1), **k),
    "hilbert": lambda **k: signal.hilbert(X[:7000].real.reshape(-1, 14), axis=0, **k),
    "convolve": lambda **k: signal.convolve(TAPS, X[:7000], "full", **k),
    "correlate": lambda **k: signal.correlate(TAPS, X[:7000], "valid", "fft", **k),
    "integers": lambda **k: signal.correlate(PAIRS.astype("i4"), PAIRS[:50], "same", **k),
    "image": lambda **k: signal.convolve(
        X[:9000].reshape(-1, 30), TAPS.reshape(8, 5), **k
    ),
    "columns": lambda **k: signal.oaconvolve(
        X[:9000].reshape(-1, 4), TAPS.reshape(10, 4), axes=0, **k
    ),
    "filter bank": lambda **k: signal.correlate(
        TAPS.reshape(4, 10)[:, None], X[None, None, :3000], **k
    ),
    "rows": lambda **k: signal.correlate(TAPS[None], X[:9000].reshape(30, -1), **k),
    "broadcast": lambda **k: signal.csd(
        X[:9000].reshape(3, -1), X[:3000], **BOTH_SIDES, **k
    ),
}


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("name", OTHERS)
def test_so_do_those_of_other_calls(name, uploads):
    for _ in range(2):
        assert_same(OTHERS[name](device="fake"), OTHERS[name](device="cpu"))
    assert len(uploads) > 6


@pytest.mark.usefixtures("small_pieces")
def test_a_nan_at_a_cut_stays_local(uploads):
    x = X[:7000].copy()
    x[[0, 703, 6999]] = np.nan
    got = signal.oaconvolve(x, TAPS, device="fake")
    assert np.array_equal(np.isnan(got), np.isnan(np.convolve(x, TAPS)))
    assert len(uploads) == 10


@pytest.mark.usefixtures("small_pieces")
def test_inputs_that_share_no_window_are_refused():
    x = X[:8000].reshape(2, -1)
    with pytest.raises(ValueError, match="once shifted they share no window"):
        signal.fx_correlate(x, 16, offset_samples=[4000, 4000], device="fake")


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    "dtype",
    ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "f2", "f8", ">i2", ">c8", "G"],
)
def test_every_type_dense_or_not(dtype):
    values = 40 * X[:16000].real
    x = (abs(values) if "u" in dtype else values).astype(dtype)
    for view in (x, x[::2], x.reshape(-1, 40).T):
        got = signal.channelize_poly(view, TAPS, 8, device="fake")
        assert_same(got, signal.channelize_poly(view, TAPS, 8, device="cpu"))


PAIRS = (X[:9000].view("f4") * 3000).astype("i2")
STREAMS = {
    "rows": (stream.Resampler, (3, 2), {}, X[:9000].reshape(3, -1)),
    "flat pairs": (stream.Resampler, (1, 2), {"input_type": "ci16"}, PAIRS),
    "pairs": (
        stream.Welch,
        (32, 9),
        {"input_type": "ci16"},
        PAIRS.reshape(-1, 2, 2).swapaxes(0, 1),
    ),
    "inputs": (stream.Correlator, (3, 16, 20), {}, X[:9000].reshape(3, -1)),
    "frames": (stream.XEngine, (2, 10, 7), {}, X[:9000].reshape(2, -1, 10)),
    "outputs": (stream.FeedRotation, ("linear", 0.3), {}, X[:9000].reshape(2, -1)),
}


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_takes_a_large_piece_in_smaller_ones(name, uploads):
    kind, arguments, keywords, x = STREAMS[name]
    made, plain = (kind(*arguments, **keywords, device=d) for d in ("fake", "cpu"))
    assert_same(made(x), plain(x))
    wanted = plain(x)
    assert_same(made(x, out=np.empty_like(wanted)), wanted)
    assert max(uploads) <= _conveyor.PIECE_BYTES
    assert made.flush().shape == plain.flush().shape


@pytest.mark.usefixtures("small_pieces")
def test_integers_that_clip_are_counted_once():
    made = stream.Resampler(1, 1, [1.0], output_type="ci16", device="fake")
    x = X[:9000].reshape(3, -1) / 2
    assert made(x).shape == (3, 3000, 2)
    parts = np.round(x.view("f4").reshape(-1, 2) * 2**15)
    assert (
        made.clipped_count == ((parts < -(2**15)) | (parts >= 2**15)).any(1).sum() > 100
    )


def pinned_copy(queue, x, request):
    memory = x.copy()
    _core.call("pin", queue, memory, memory.nbytes)
    request.addfinalizer(lambda: _core.call("unpin", queue, memory))
    return memory


VIEWS = {
    "dense": lambda x: x.ravel()[3:],
    "long lines": lambda x: x[::-1, :, :],
    "short lines": lambda x: x[:, 1:, :3],
    "pairs": lambda x: x[:, :, 1:3].swapaxes(0, 1),
    "elements": lambda x: x[:, :, 1],
    "long lines, transposed": lambda x: x.reshape(-1, 12).T[::-1],
    "short lines, transposed": lambda x: x[:, 1:]
    .reshape(3, 1000, -1)[..., 7:]
    .swapaxes(1, 2),
    "nothing": lambda x: x[:, :0],
}


@pytest.mark.parametrize("is_pinned", [False, True])
def test_copies_of_many_times_the_rings_length(remote_device, is_pinned, request):
    queue = _core.Queue(remote_device)
    x = np.arange(3 * 900_001 * 4, dtype="u4").reshape(3, -1, 4)
    out = np.empty_like(x)
    if is_pinned:
        x, out = (pinned_copy(queue, each, request) for each in (x, out))
    for view in VIEWS.values():
        out.fill(0)
        with _conveyor.borrowed(queue) as conveyor:
            for (source,) in conveyor.uploads([[view(x)]], ["uint32"]):
                with conveyor.download(view(out)) as target:
                    _core.call("copy", queue, target, source, view(x).nbytes)
        assert np.array_equal(view(out), view(x))
        view(out).fill(0)
        assert not out.any()


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_large_arrays_give_what_those_on_the_gpu_do(library):
    cupy = pytest.importorskip("cupy")
    x = np.resize(noise(100_003), (2, 2**22 + 5))
    host = pytest.importorskip(library).asarray(x)
    for call in (
        lambda x: signal.channelize_poly(x, TAPS, 8),
        lambda x: signal.resample_poly(x.T, 4, 5),
        lambda x: signal.welch(x, return_onesided=False)[1],
        lambda x: signal.fx_correlate(x, 16),
        lambda x: signal.oaconvolve(x[0], random_taps(512)),
    ):
        got = call(host)
        assert type(got) is type(host)
        assert_same(np.asarray(got), call(cupy.asarray(x)).get())
