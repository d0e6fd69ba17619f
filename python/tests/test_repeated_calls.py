"""A repeated call is a replay, and must give just what the function itself would."""

import gc
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.signal
from gpudsp import _core, _recording, _repeats, signal, stream
from gpudsp._snapshots import snapshot
from gpudsp.signal import _kept
from operations.libraries import PLACES, Library
from operations.samples import noise, random_taps

X, TAPS = noise(6000), random_taps(48)
ROWS, REAL, FRAMES = X.reshape(3, -1), X.real.copy(), X.reshape(-1, 8)
INTEGERS = (100 * REAL).astype("i2")
SPECTRA = noise(33 * 40).reshape(40, 33).T

# A function's name, its samples, and its other arguments.
REPLAYED = [
    ("channelize_poly", [ROWS], {"taps": TAPS, "numchans": 8}),
    ("channelize_poly", [X[:7]], {"taps": TAPS, "numchans": 8}),
    ("synthesize_poly", [FRAMES], {"taps": TAPS.tolist()}),
    ("resample_poly", [ROWS.T.copy()], {"up": 4, "down": 5, "window": ("kaiser", 6)}),
    ("upfirdn", [INTEGERS], {"h": TAPS, "down": np.int64(3)}),
    ("decimate", [ROWS], {"q": 4}),
    ("resample_arbitrary", [X], {"rate": 0.7}),
    ("tune", [X], {"freqs_hz": [0, 1e3], "fs": 48e3, "out_rate_hz": 8e3}),
    ("demodulate", [ROWS], {"mode": "nfm", "fs": 48e3, "squelch_db": [-20, 20, -20]}),
    ("welch", [ROWS.T.copy()], {"axis": 0}),
    ("periodogram", [REAL], {"nfft": 256}),
    ("csd", [X, X[::-1].copy()], {}),
    ("coherence", [X, X[::-1].copy()], {}),
    ("stft", [REAL], {"nperseg": 64}),
    ("spectrogram", [REAL], {"nperseg": 64}),
    ("istft", [SPECTRA], {}),
    ("fx_correlate", [ROWS], {"numchans": 16, "offset_samples": [0, 2.5, -7]}),
    ("feed_rotation", [REAL], {}),
    ("convolve", [X, TAPS], {"mode": "same"}),
    ("correlate", [REAL, TAPS], {}),
    ("fftconvolve", [X, X[:500]], {}),
    ("oaconvolve", [ROWS.T.copy(), ROWS.T[:50].copy()], {"axes": 0}),
    ("hilbert", [REAL], {}),
]
# Python has a part in these that depends on the samples.
NOT_REPLAYED = [
    ("resample_poly", [X], {"up": 1, "down": 1}),
    ("resample_poly", [X], {"up": 4, "down": 5, "padtype": "mean"}),
    ("upfirdn", [np.tile(X, 3)], {"h": TAPS, "mode": "reflect"}),
    ("welch", [X], {"detrend": lambda segment: segment - segment[0]}),
    ("csd", [X, X[:4000].copy()], {}),
    ("stft", [REAL], {"nperseg": 64, "boundary": "even"}),
    ("convolve", [INTEGERS.astype("i8"), INTEGERS[:99].astype("i8")], {}),
]
# On a GPU each shape is a program to compile. These have every kind of result.
ON_A_GPU = {"channelize_poly", "upfirdn", "decimate", "csd", "stft", "istft"}
ON_A_GPU |= {"fx_correlate", "oaconvolve"}
IN_PLACE = [PLACES[0], *PLACES[3:]]  # where the core reads the arrays themselves


def in_each(places, calls):
    places = [pytest.param(p) if isinstance(p, str) else p for p in places]
    pairs = [
        pytest.param(place, call, marks=marks, id=f"{place}-{call[0]}")
        for (place,), marks, _ in places
        for call in calls
        if "cuda" not in place or call[0] in ON_A_GPU
    ]
    return pytest.mark.parametrize(("library", "call"), pairs, indirect=["library"])


@pytest.fixture(params=PLACES)
def library(request):
    return Library(*request.param.split("-"))


@pytest.fixture(params=IN_PLACE)
def replaying(request):
    return Library(*request.param.split("-"))


@pytest.fixture(autouse=True)
def replays(monkeypatch):
    """Grows with each one."""
    seen, replay = [], _recording.Recording.replay

    def counted(*arguments):
        if (result := replay(*arguments)) is not None:
            seen.append(threading.get_ident())
        return result

    monkeypatch.setattr(_recording.Recording, "replay", counted)
    monkeypatch.setattr(_repeats, "_thread", _repeats._OfThread())
    return seen


def each(result):
    return result if isinstance(result, tuple) else (result,)


def assert_same(library, got, wanted):
    assert type(got) is type(wanted)
    for ours, right in zip(each(got), each(wanted), strict=True):
        assert (ours.shape, ours.dtype) == (right.shape, right.dtype)
        assert np.array_equal(library.back(ours), library.back(right))


def call_four_times(library, name, samples, settings):
    """On other samples each time. The earlier results are kept, and overwritten."""
    function, results = getattr(signal, name), []
    first = ["h"] if name == "upfirdn" else []
    for turn in range(1, 5):
        arrays = [library.of(x) * turn**3 for x in samples]
        given = [*(settings[k] for k in first), *arrays]
        named = {k: v for k, v in settings.items() if k not in first}
        got = function(*given, **named, device=library.device)
        for earlier in results:
            earlier[...] = 0
        wanted = function.__wrapped__(*given, **named, device=library.device)
        assert_same(library, got, wanted)
        results += each(got)


@in_each(IN_PLACE, REPLAYED)
def test_from_the_third_call_on_it_is_a_replay(library, replays, call):
    call_four_times(library, *call)
    is_copied_by_numpy = (library.name, library.device) == ("torch", "cpu") and (
        call[0] in ("upfirdn", "istft", "oaconvolve")
    )
    assert len(replays) == (0 if is_copied_by_numpy else 2)


@in_each(PLACES, NOT_REPLAYED)
def test_what_cannot_be_replayed_is_run(library, replays, call):
    call_four_times(library, *call)
    assert not replays


def test_every_function_is_tried():
    assert {call[0] for call in REPLAYED} == set(signal.__all__) - {"estimate_delay"}


@pytest.mark.parametrize("length", [10, 5_001, 1_200_001])
def test_a_snapshot_shows_a_change_of_any_one_value(length):
    values = np.arange(length, dtype="f4")
    assert (snapshot(values) is snapshot(values.copy())) == (length > 10)
    for place in (0, 1, length // 2 + 1, length - 1):
        values[place] = -1
        assert snapshot(values) == values.tobytes()
    assert snapshot(values[::-2]) == values[::-2].tobytes()


@pytest.mark.parametrize("kind", [np.array, list])
@pytest.mark.parametrize("length", [48, 4096])
def test_taps_may_be_changed_between_calls(replaying, replays, kind, length):
    x, taps = replaying.of(X), kind(random_taps(length))
    for tap in (1, 1, 1, 2, 2, 2, 1):
        taps[5] = np.float32(tap)
        arguments = {"taps": taps, "numchans": 8, "device": replaying.device}
        got = signal.channelize_poly(x, **arguments)
        assert_same(replaying, got, signal.channelize_poly.__wrapped__(x, **arguments))
    assert len(replays) == 3


def test_long_taps_are_kept_from_their_first_call_on(replays):
    window = random_taps(300_000)
    for tap in (1, 1, 1, 1, 2, 2, 2, 2):
        window[150_001] = tap
        got = signal.resample_poly(X[:9], 2, 1, window=window, device="cpu")
        assert got[1] == pytest.approx(2 * window[150_000::-2][:9] @ X[:9], abs=1e-3)
        assert got[2] == pytest.approx(2 * window[150_001::-2][:9] @ X[:9], abs=1e-3)
    assert len(replays) == 3  # one of them with the old taps, whose result is dropped


def test_equal_arguments_of_other_types_are_told_apart(replays):
    for _ in range(3):
        signal.decimate(X, 2, device="cpu")
        signal.upfirdn([1, 1], REAL, device="cpu")
        signal.upfirdn(np.ones(2, "f4"), REAL, device="cpu")
        signal.fftconvolve(ROWS, ROWS, axes=(1,), device="cpu")
    assert len(replays) >= 3
    with pytest.raises(TypeError, match="q is 2.0"):
        signal.decimate(X, 2.0, device="cpu")
    with pytest.raises(ValueError, match=r"axes is \(1.0,\)"):
        signal.fftconvolve(ROWS, ROWS, axes=(1.0,), device="cpu")
    assert signal.upfirdn([True, True], REAL, device="cpu").dtype == "f4"
    assert signal.upfirdn([1 + 0j, 1], REAL, device="cpu").dtype == "c16"
    assert signal.upfirdn(np.ones(2, "f4").view("i4"), REAL, device="cpu").dtype == "f8"


def test_one_array_may_be_given_twice_or_two_may_overlap(replaying):
    x, y = replaying.of(X), replaying.of(X[::-1].copy())
    pairs = [(x, y), (x, x), (x, x[:]), (x[:-1], x[1:]), (x[:-1], y[1:])]
    for function in (signal.csd, signal.fftconvolve):
        for pair in [pair for pair in pairs[::-1] + pairs for _ in range(3)]:
            wanted = function.__wrapped__(*pair, device=replaying.device)
            assert_same(replaying, function(*pair, device=replaying.device), wanted)


@pytest.mark.parametrize("step", [1, 2])
def test_a_row_is_not_mistaken_for_the_array_that_it_came_from(step):
    rows, others = (x.reshape(2, -1)[:, :100:step] for x in (REAL, REAL[::-1].copy()))
    for row in (rows[:1], rows[:1], others[:1]):
        got = signal.fftconvolve(row, rows, "same", device="cpu")
        wanted = scipy.signal.fftconvolve(row.astype("f8"), rows, "same")
        assert np.allclose(got, wanted, atol=1e-4)


def test_two_columns_of_one_array_are_replayed(replays):
    for turn in range(1, 5):
        left, right = (turn * REAL).reshape(-1, 2).T
        got = signal.csd(left, right, device="cpu")[1]
        assert np.allclose(got, scipy.signal.csd(left, right)[1], atol=1e-4)
    assert len(replays) == 2


def test_views_of_one_shape_are_told_apart(library):
    x = library.of(X[:4096])
    square, half = x.reshape(64, 64), x[:2048].reshape(32, 64)
    views = [square, square.T, square.conj(), half, square[::2], square[32:]]
    for view in [view for view in views * 2 for _ in range(3)]:
        arguments = (TAPS, view, 2, 3)
        wanted = signal.upfirdn.__wrapped__(*arguments, device=library.device)
        assert_same(library, signal.upfirdn(*arguments, device=library.device), wanted)


def test_samples_may_be_given_by_name(replays):
    wanted = signal.csd(X, ROWS.ravel()[::-1], device="cpu")[1]
    for _ in range(3):
        got = signal.csd(y=X[::-1].copy(), device="cpu", x=X)[1]
    assert replays
    assert np.array_equal(got, wanted)
    with pytest.raises(TypeError, match="missing 1 required positional argument: 'y'"):
        signal.csd(X)


def test_calls_that_share_a_stream_each_set_it_up(replaying, replays):
    x, device = replaying.of(ROWS), replaying.device
    calls = [
        (signal.demodulate, ("nfm", 48e3), "squelch_db", (None, 20)),
        (signal.resample_arbitrary, (), "rate", (0.5, 1.5)),
        (signal.welch, (), "fs", (1, 2)),
        (signal.fx_correlate, (16,), "gain", (None, [1, 2, 3])),
    ]
    for function, others, name, values in calls:
        named = [{name: value, "device": device} for value in values]
        wanted = [function.__wrapped__(x, *others, **one) for one in named]
        for turn in range(8):
            assert_same(
                replaying, function(x, *others, **named[turn % 2]), wanted[turn % 2]
            )
    assert len(replays) == 16


def test_a_file_is_read_each_time(tmp_path):
    path, tones = tmp_path / "doppler.txt", []
    for hertz in (0, 0, 0, 1000):
        path.write_text(f"0 {hertz}\n1 {hertz}\n")
        tones.append(signal.tune(X, 0, 48e3, 8e3, doppler=str(path), device="cpu"))
    assert not np.allclose(tones[2], tones[3], atol=0.1)


def test_every_call_warns_at_its_callers_line(replays):
    spoiled = np.append(X[1:], np.nan).astype("c8")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for x in (X, X, X, spoiled):
            signal.welch(x[:100], device="cpu")
            signal.stft(x, device="cpu")
            signal.convolve(x, X, method="fft", device="cpu")
    assert len(replays) == 4
    assert [w.filename for w in caught] == [__file__] * 9


def test_the_preferred_device_may_change(monkeypatch):
    for device in ("cpu", "cpu", "cpu", "fake"):
        monkeypatch.setenv("GPUDSP_DEVICE", device)
        before = _core.traffic()
        signal.hilbert(REAL)
        assert (_core.traffic() != before) == (device == "fake")


def test_a_recording_holds_neither_arrays_nor_streams(replays):
    for _ in range(3):
        x = X.copy()
        y = signal.channelize_poly(x, TAPS, 8, device="cpu")
    (recording,) = _repeats._thread.recordings.by_key.values()
    held = [weakref.ref(x), weakref.ref(y), *recording.handles]
    gc.disable()
    try:
        del x, y
        _kept._cache.cache_clear()
        assert [each() for each in held] == [None] * 3
    finally:
        gc.enable()
    assert not _repeats._thread.recordings.by_key


def test_lengths_that_keep_changing_are_seldom_recorded(replays):
    for length in np.repeat(range(100, 600), 2):
        signal.upfirdn(TAPS, X[:length], device="cpu")
    assert len(_repeats._thread.recordings.by_key) < 100
    for _ in range(70):
        signal.upfirdn(TAPS, X, device="cpu")
    assert replays


def test_recordings_that_are_used_earn_more(replays):
    for length in np.repeat(range(100, 300), 12):
        signal.upfirdn(TAPS, X[:length], device="cpu")
    assert len(replays) == 200 * 10


def test_each_thread_replays_its_own(replaying, replays):
    rows, device = (
        [replaying.of(noise(20_000, seed)) for seed in range(4)],
        replaying.device,
    )
    start = threading.Barrier(4, timeout=60)

    def many(x):
        start.wait()
        return [signal.welch(x, device=device) for _ in range(20)]

    with ThreadPoolExecutor(4) as pool:
        for x, results in zip(rows, list(pool.map(many, rows)), strict=True):
            wanted = signal.welch.__wrapped__(x, device=device)
            for got in results:
                assert_same(replaying, got, wanted)
    assert (len(replays), len(set(replays))) == (4 * 18, 4)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["cupy", "torch"])
@pytest.mark.parametrize("begins_on_default", [False, True])
def test_a_replay_is_on_the_current_stream(replays, name, begins_on_default):
    library, torch = Library(name, "cuda"), pytest.importorskip("torch")
    x, pieces = library.of(X), stream.Resampler(2, 3, TAPS)
    wanted = [library.back(signal.welch(scale * x)[1]) for scale in (1, 2, 4)]
    joined, parts = (
        library.back(stream.Resampler(2, 3, TAPS)(library.of(np.tile(X, 9)))),
        [],
    )
    torch.cuda.synchronize()
    for is_default in (begins_on_default, False, not begins_on_default):
        own = torch.cuda.default_stream() if is_default else torch.cuda.Stream()
        there = torch.cuda.stream(own)
        if name == "cupy":
            there = library.module.cuda.ExternalStream(own.cuda_stream)
        for scale, right in zip((1, 2, 4), wanted, strict=True):
            with torch.cuda.stream(own):
                torch.cuda._sleep(20_000_000)  # so that another stream would be too early
            with there:
                parts.append(pieces(1 * x))
                assert np.array_equal(library.back(signal.welch(scale * x)[1]), right)
    assert len(replays) >= 6
    assert np.allclose(np.concatenate(list(map(library.back, parts))), joined, atol=1e-4)


@pytest.mark.gpu
def test_a_tensor_that_needs_a_gradient_gets_one(replays):
    torch = pytest.importorskip("torch")
    x, gradients = torch.from_numpy(REAL), []
    for _ in range(3):
        signal.resample_poly(x, 4, 5, device="cpu")
    for _ in range(4):
        leaf = x.clone().requires_grad_()
        signal.resample_poly(leaf, 4, 5, device="cpu").sum().backward()
        gradients.append(leaf.grad)
    assert replays
    assert all(torch.equal(gradient, gradients[0]) for gradient in gradients)


STREAMS = {
    "channelizer": lambda device: stream.Channelizer(8, TAPS, device=device),
    "resampler": lambda device: stream.Resampler(2, 7, TAPS, device=device),
    "welch": lambda device: stream.Welch(64, 20, device=device),
    "correlator": lambda device: stream.Correlator(2, 16, 10, device=device),
    "feeds": lambda device: stream.FeedRotation("linear", 0.3, device=device),
}


@pytest.mark.parametrize("make", STREAMS.values(), ids=STREAMS)
def test_a_streams_pieces_are_replayed(replaying, replays, make):
    ours, plain = make(replaying.device), make(replaying.device)
    for piece in np.split(X.reshape(2, -1), 30, -1):
        piece = replaying.of(piece.copy())
        assert_same(replaying, ours(piece), plain._run(piece, None, flushes=False))
    assert_same(replaying, ours.flush(), plain.flush())
    assert len(replays) >= 23


def test_out_may_move_and_on_the_host_may_be_the_piece(replaying, replays):
    ours, plain = (STREAMS["resampler"](replaying.device) for _ in range(2))
    for turn, piece in enumerate(np.split(X, 30)):
        piece = replaying.of(piece.copy())
        wanted = plain._run(piece, None, flushes=False)
        out = piece if turn > 25 and replaying.device == "cpu" else 0 * piece
        assert_same(replaying, ours(piece, out=out), wanted)
        assert_same(replaying, out[: len(wanted)], wanted)
    assert len(replays) >= 20
