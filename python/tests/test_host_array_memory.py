"""How little memory a call on a host array takes, on the card and on the host."""

import pickle
import time
import tracemalloc

import numpy as np
import pytest
import scipy.signal
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _arrays, _conveyor, _core, _input, _pieces, _results, signal, stream
from test_failing_arrays import forget_cached_objects
from test_host_arrays import (
    ANY_AXIS,
    LAST_AXIS,
    SEGMENTS,
    TAPS,
    TOLERANCE,
    X,
    assert_same,
    resampled,
)

MB = 2**20


@pytest.fixture
def card_of():
    """Call it with the bytes that the fake device is to have free."""
    forget_cached_objects()
    yield lambda n_bytes: _core.call("fake_leave_free", n_bytes)
    _core.call("fake_leave_free", 2**64 - 1)
    forget_cached_objects()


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
        card_of(12 * _conveyor.PIECE_BYTES)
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
