"""Arrays in host memory, which go through a GPU in pieces."""

import copy
import os
import pickle
import signal as signals
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.signal
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import (
    _arrays,
    _conveyor,
    _core,
    _cores,
    _input,
    _pieces,
    _results,
    signal,
    stream,
)
from operations.faults import Fault, sweep
from operations.samples import noise, random_taps
from test_failing_arrays import forget_cached_objects

MB = 2**20
PIECE = 6000  # bytes, in most of these tests
X, TAPS = noise(60_000), random_taps(40)
# Each side rounds in its own order, by under the 2e-6 that it keeps from the true answer.
TOLERANCE = 4e-6


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(_conveyor, "PIECE_BYTES", PIECE)
    monkeypatch.setattr(_pieces, "_SMALL_BYTES", 0)


@pytest.fixture
def uploads(monkeypatch):
    """The bytes of each piece."""
    sizes, upload = [], _conveyor.Conveyor._upload

    def counted(self, arrays, dtypes):
        sizes.append(sum(x.nbytes for x in arrays))
        return upload(self, arrays, dtypes)

    monkeypatch.setattr(_conveyor.Conveyor, "_upload", counted)
    return sizes


@pytest.fixture
def card_of():
    """Call it with the bytes that the fake device is to have free."""
    forget_cached_objects()
    yield lambda n_bytes: _core.call("fake_leave_free", n_bytes)
    _core.call("fake_leave_free", 2**64 - 1)
    forget_cached_objects()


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
    assert max(uploads) <= PIECE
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


def test_a_file_larger_than_the_card_needs_little_of_it_or_of_the_host(card_of, tmp_path):
    """The file is a hole, but for one segment at its end."""
    x = np.memmap(tmp_path / "x", "c8", "w+", shape=(2, 160 * MB // 8))
    x[:, -256:] = X[:256]
    x = np.memmap(tmp_path / "x", "c8", "r", shape=x.shape)
    options = {"noverlap": 0, "return_onesided": False}
    card_of(256 * MB)
    tracemalloc.start()
    _, got = signal.welch(x, device="fake", **options)
    host_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert host_bytes < MB
    wanted = scipy.signal.welch(x[:, -256:], **options)[1] * np.float32(256 / x.shape[1])
    assert_same(got, wanted)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("name", ["resample_poly", "welch", "channelize", "istft"])
def test_the_cards_memory_follows_the_piece_and_not_the_array(name, card_of):
    for shape in [(-1,), (2, -1), (-1, 100)]:
        forget_cached_objects()
        card_of(12 * PIECE)
        x, call = X.reshape(shape), (ANY_AXIS | LAST_AXIS)[name]
        keywords = {"axis": -1} if name in ANY_AXIS else {}
        assert_same(call(x, device="fake", **keywords), call(x, device="cpu", **keywords))


def less_the_first(segment):
    return segment - segment[..., :1]


def padded_by(padtype, **options):
    return lambda s, x, **k: s.resample_poly(x, 2, 3, -1, padtype=padtype, **options, **k)


def bounded_by(boundary):
    return lambda s, x, **k: s.stft(x, nperseg=64, noverlap=9, boundary=boundary, **k)


# Calls of SciPy's module or ours, whose samples are changed on their way to the card.
PREPARED = {
    "strided": lambda s, x, **k: s.resample_poly(x[..., 1::2], 2, 3, -1, **k),
    "gaps": lambda s, x, **k: s.welch(x, nperseg=60, noverlap=-7, **k),
    "detrend": lambda s, x, **k: s.welch(x, nperseg=500, detrend=less_the_first, **k),
    "shorter": lambda s, x, **k: s.csd(x, x[..., : x.shape[-1] // 3], nperseg=60, **k),
    "shorter, detrend": lambda s, x, **k: s.csd(
        x[..., :-700], x, nperseg=500, noverlap=-3, detrend=less_the_first, **k
    ),
    **{name: bounded_by(name) for name in ("even", "odd", "constant")},
    **{name: padded_by(name) for name in ("mean", "maximum", "minimum", "line", "wrap")},
    "cval": padded_by("constant", cval=2),
}
LARGE = np.resize(X[:59_999].real, 2**19) + np.float32(0.5)


@pytest.fixture
def in_little_memory(monkeypatch, card_of):
    """Makes a call on a card half the size of LARGE, and gives its result. Beside that,
    the host may hold a quarter of LARGE, which is 16 pieces."""
    monkeypatch.setattr(_conveyor, "PIECE_BYTES", LARGE.nbytes // 64)
    monkeypatch.setattr(_pieces, "_SMALL_BYTES", 0)
    monkeypatch.setattr(_results, "_LEAST_BYTES", 0)  # mapped, and so not traced

    def result_of(call, *arguments):
        forget_cached_objects()
        card_of(LARGE.nbytes // 2)
        tracemalloc.start()
        try:
            result = call(*arguments, device="fake")
            kept, peak = tracemalloc.get_traced_memory()
            assert peak - kept < LARGE.nbytes // 4  # Python's own tables may grow
        finally:
            tracemalloc.stop()
        return result

    return result_of


def assert_as_scipys(got, call, x):
    """SciPy works in double here, as its long sums of floats are far from the truth."""
    wanted = call(scipy.signal, x.astype(float))
    got, wanted = (y[-1] if isinstance(y, tuple) else y for y in (got, wanted))
    assert got.shape == wanted.shape
    assert got.real.dtype == np.float32
    assert relative_error(got, wanted) < TOLERANCE


@pytest.mark.parametrize("name", PREPARED)
def test_what_is_done_to_the_samples_first_copies_only_pieces(name, in_little_memory):
    for x in (LARGE, LARGE.reshape(-1, 4).T):
        assert_as_scipys(in_little_memory(PREPARED[name], signal, x), PREPARED[name], x)


@pytest.mark.parametrize("padtype", ["median", "mean", "reflect"])
def test_so_does_padding_short_columns(padtype, in_little_memory):
    def call(s, x, **k):
        return s.resample_poly(x, 1, 7, padtype=padtype, **k)

    x = LARGE.reshape(128, 2, -1)
    assert_as_scipys(in_little_memory(call, signal, x), call, x)


def test_so_do_other_types_and_layouts(in_little_memory):
    for call, *arguments in (
        (signal.fx_correlate, LARGE.reshape(-1, 8).T, 16),
        (signal.hilbert, LARGE.astype("f2").reshape(-1, 256)),
        (signal.feed_rotation, LARGE.reshape(-1, 8).T),
    ):
        assert_same(in_little_memory(call, *arguments), call(*arguments, device="cpu"))

    def inverse(s, z, **k):
        return s.istft(z, nperseg=128, nfft=128, **k)[1]

    z = LARGE.reshape(2, 64, -1)  # a bin short
    assert_as_scipys(in_little_memory(inverse, signal, z), inverse, z)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("average", ["mean", "median"])
@pytest.mark.parametrize("rows", [3, 40])
def test_a_function_gets_each_segment_of_all_rows_at_once(rows, average):
    def less_the_first_row(segment):
        return segment - segment[0] / 2

    x, options = X.real[:12_000].reshape(rows, -1), {**SEGMENTS, "average": average}
    got = signal.welch(x, detrend=less_the_first_row, device="fake", **options)
    assert_same(got, scipy.signal.welch(less_the_first_row(x), detrend=False, **options))


@pytest.mark.usefixtures("small_pieces")
def test_a_function_may_raise_midway_or_make_a_call_of_its_own():
    def halved(segment):
        if next(counts) == 10:
            raise KeyError
        return signal.upfirdn([0.5], segment, device="fake")

    x, options = X.real[:6000], {"nperseg": 500, "noverlap": 0}
    counts = iter(range(100))
    with pytest.raises(KeyError):
        signal.welch(x, detrend=halved, device="fake", **options)
    got = signal.welch(x, detrend=halved, device="fake", **options)
    assert_same(got, scipy.signal.welch(x / 2, detrend=False, **options))


@pytest.mark.parametrize("name", [*PREPARED, "convolve"])
def test_bfloat16_is_widened_a_piece_at_a_time(name, in_little_memory, monkeypatch):
    """PyTorch's memory is not traced, so this watches what becomes NumPy's."""
    torch = pytest.importorskip("torch")
    x, sizes, to_numpy = torch.from_numpy(LARGE).bfloat16(), [], _arrays.to_numpy

    def watched(name, values):
        sizes.append((made := to_numpy(name, values)).size)
        return made

    call = PREPARED.get(name, lambda s, x, **k: s.oaconvolve(x, TAPS, **k))
    for module in (_arrays, _input):
        monkeypatch.setattr(module, "to_numpy", watched)
    got = in_little_memory(call, signal, x)
    assert max(sizes) < LARGE.size // 16
    got = got[-1] if isinstance(got, tuple) else got
    assert_as_scipys(got.numpy(), call, x.float().numpy())


@pytest.mark.usefixtures("small_pieces")
def test_a_stream_may_write_over_its_own_piece_of_bfloat16():
    torch = pytest.importorskip("torch")
    out = torch.zeros(18_000)
    x = out.view(torch.bfloat16)[9000:18_000].copy_(torch.from_numpy(LARGE[:9000]))
    wanted = scipy.signal.upfirdn(TAPS, x.float().numpy(), 2)[:18_000]
    made = stream.Resampler(2, 1, TAPS, align="causal", device="fake")
    assert_same(made(x, out=out).numpy(), wanted)


def test_a_card_too_small_for_a_whole_row_is_named(card_of):
    card_of(MB)
    with pytest.raises(RuntimeError, match="too little free memory.*use shorter rows"):
        signal.hilbert(np.zeros(2**19), device="fake")


def resampled(x=X[:1600]):
    return signal.upfirdn(TAPS, x, 4, 5, device="fake")


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("fault", [Fault(False, False), Fault(True, True)], ids=str)
def test_a_failure_raises_and_the_next_call_is_right(fault):
    def attempt(has_failed):
        try:  # some failures, such as that of locking the rings, only cost time
            is_right = np.array_equal(resampled(), right)
        except RuntimeError as error:
            is_right = has_failed() and fault.is_named_in(str(error))
        assert is_right
        if not fault.once:
            fault.arm(-1)
        assert not has_failed() or np.array_equal(resampled(), right)
        forget_cached_objects()

    right = resampled()
    forget_cached_objects()
    assert sweep(fault, attempt) > 20


def signal_during_the_third_piece(monkeypatch, number):
    upload, count = _conveyor.Conveyor._upload, iter(range(10**6))

    def signalled(*arguments):
        started = upload(*arguments)
        if next(count) == 2:
            signals.raise_signal(number)
        return started

    monkeypatch.setattr(_conveyor.Conveyor, "_upload", signalled)


@pytest.mark.usefixtures("small_pieces")
def test_ctrl_c_ends_a_call_and_its_stream_must_be_reset(monkeypatch):
    made = stream.Resampler(4, 5, device="fake")
    wanted = copy.copy(made)(X)
    signal_during_the_third_piece(monkeypatch, signals.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        made(X)
    with pytest.raises(RuntimeError, match="failed midway; reset the stream"):
        made(X)
    made.reset()
    assert np.array_equal(made(X), wanted)


@pytest.mark.usefixtures("small_pieces")
def test_a_signals_handler_may_make_a_call_of_its_own(monkeypatch):
    def other():
        return signal.channelize_poly(X, TAPS, 8, device="fake")

    wanted, got = (other(), resampled(X)), []
    before = signals.signal(signals.SIGUSR1, lambda *_: got.append(other()))
    signal_during_the_third_piece(monkeypatch, signals.SIGUSR1)
    got.append(resampled(X))
    signals.signal(signals.SIGUSR1, before)
    assert list(map(np.array_equal, got, wanted)) == [True, True]


@pytest.mark.usefixtures("small_pieces")
def test_threads_share_one_conveyor(monkeypatch):
    rows, made, make = X.reshape(8, -1), [], _conveyor.Conveyor
    wanted = [resampled(row) for row in rows]
    monkeypatch.setattr(_conveyor, "Conveyor", lambda q: made.append(q) or make(q))
    with ThreadPoolExecutor(4) as pool:
        assert all(map(np.array_equal, pool.map(resampled, rows), wanted))
    assert not made


def test_a_results_memory_is_used_again_once_no_view_of_it_is_left(monkeypatch):
    monkeypatch.setattr(_results, "_LEAST_BYTES", 0)
    monkeypatch.setattr(_results, "_KEPT_S", 100)
    monkeypatch.setattr(_results, "_spares", [])
    first = resampled()
    wanted, address, view = first.copy(), first.ctypes.data, memoryview(first[5:].real)
    del first
    second = resampled(X[1:1601])
    assert np.array_equal(view, wanted[5:].real)
    del view
    third = resampled()
    assert third.ctypes.data == address != second.ctypes.data
    assert (type(third), third.flags.writeable) == (np.ndarray, True)
    assert np.array_equal(pickle.loads(pickle.dumps(third)), wanted)


def test_little_of_that_memory_is_kept_and_not_for_long(monkeypatch):
    monkeypatch.setattr(_results, "_MOST_SPARE_BYTES", 30 * MB)
    monkeypatch.setattr(_results, "_KEPT_S", 0.1)
    results = [_results.empty((10 * MB,), "uint8") for _ in range(3)]
    blocks = _results._spares[0].blocks
    results.clear()
    assert len(blocks) <= 2
    deadline = time.monotonic() + 30
    while blocks and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not blocks


FORK = """
import os, sys, numpy as np
from gpudsp import _conveyor, _core, _results, signal
_results._LEAST_BYTES = 0
x = np.arange(2.0**17)
call = lambda: signal.upfirdn([1, 1], x, device="fake")
wanted = call()
with _conveyor.borrowed(_core.Queue("fake")):
    if os.fork() == 0:
        os._exit(not np.array_equal(call(), wanted))
if os.fork() == 0:
    _conveyor._berth.cache_clear()  # it frees the parent's, whose threads are not here
    os._exit(not np.array_equal(call(), wanted))
sys.exit(os.wait()[1] or os.wait()[1] or not np.array_equal(call(), wanted))
"""


def test_a_forked_child_has_a_conveyor_of_its_own():
    subprocess.run([sys.executable, "-c", FORK], check=True, timeout=60)


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/a/b", {"a/cpu.max": "350000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("0::/elsewhere", {"cpu.max": "50000 100000"}, 1),
        (
            "4:cpu,cpuacct:/a",
            {"cpu/cpu.cfs_quota_us": "20", "cpu/cpu.cfs_period_us": "10"},
            2,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "10"}, 16),
        (None, {}, 16),
    ],
)
def test_a_containers_quota_limits_the_threads(
    groups, files, cores, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _cores.usable(tmp_path) == cores
