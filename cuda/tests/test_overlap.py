"""An output that lies over the input is refused, and one that only touches it is not."""

import ctypes

import numpy as np
import pytest
from gpudsp import _core
from operations.core_cases import LIBRARY, c_call, rotations
from operations.samples import noise

N = 64  # samples of each stream
SIDE_BY_SIDE = {"batch": 3, "interleaved": True}


def channelizer(queue, **streams):
    made = _core.Channelizer(queue, _core.ChannelizerRequest(8, 4, **streams))
    return lambda x, out: made.process(x, N, out, 20)


def resampler(queue, **streams):
    request = _core.ResamplerRequest(1, 4, np.ones(8, "f4"), align="causal", **streams)
    made = _core.Resampler(queue, request)
    return lambda x, out: made.process(x, N, out, 20)


def welch(queue, **streams):
    made = _core.Welch(queue, _core.WelchRequest(32, 1, **streams))
    return lambda x, out: made.process([x], N, out, 20)


def cross_spectra(queue):
    made = _core.Welch(queue, _core.WelchRequest(32, 1, result="cross"))
    other = queue.alloc(8 * N)
    return lambda x, out: made.process([other.address, x], N, out, 20)


def lags(queue):
    made = _core.LagCorrelator(queue, _core.LagRequest(2, 32, 3))
    other = queue.alloc(8 * N)
    return lambda x, out: made.process([other.address, x], N, out, 20)


def matrices(queue):
    made = _core.FeedRotation(queue, "linear")
    return lambda x, out: made.matrices(x, N, True, out)


@pytest.mark.parametrize(
    ("make", "streams", "in_bytes", "out_bytes"),
    [
        (channelizer, {"input_type": "ci16"}, 4 * N, 16 * 64),
        (channelizer, {"batch": 3}, 24 * N, (20 + 20 + 16) * 64),
        (channelizer, SIDE_BY_SIDE, 24 * N, 3 * 16 * 64),
        (resampler, {"input_type": "f32"}, 4 * N, 16 * 4),
        (resampler, {"batch": 3}, 24 * N, (20 + 20 + 16) * 8),
        (resampler, SIDE_BY_SIDE, 24 * N, 3 * 16 * 8),
        (welch, {"batch": 3}, 24 * N, (20 + 20 + 2) * 32 * 4),
        (cross_spectra, {}, 8 * N, 2 * 32 * 8),
        (lags, {}, 8 * N, 2 * 7 * 8),
        (matrices, {}, 8 * N, 64 * N),
    ],
)
def test_an_output_beside_or_over_the_input(make, streams, in_bytes, out_bytes):
    queue = _core.Queue("cpu")
    process, memory = make(queue, **streams), np.zeros(1 << 12)
    x = memory.ctypes.data + memory.nbytes // 2
    for out in (x, x + in_bytes - 8, x - out_bytes + 8):
        with pytest.raises(ValueError, match=": out overlaps the input; give it memory"):
            process(x, out)
    for out in (x + in_bytes, x - out_bytes):
        process(x, out)


def rotate(device, input_type, x, out_offsets):
    """Gives the two outputs. The inputs lie at the bytes 0 and 8 N."""
    queue, made = _core.Queue(device), ctypes.c_void_p()
    config = np.array((16, 0, input_type), "u8, i4, i4")
    c_call("feed_rotation_create", queue.address, config, ctypes.byref(made))
    memory, got = queue.alloc(32 * N), np.empty((2, N), np.complex64)
    queue.upload(memory.address, x.ctypes.data, x.nbytes)
    places = np.array(memory.address + np.array([[0, 8 * N], out_offsets]), np.uint64)
    try:
        angles = ctypes.c_double(0.5), ctypes.c_double(0)
        c_call("feed_rotation_process", made, places[0], N, *angles, places[1])
        for row, place in zip(got, places[1], strict=True):
            queue.download(row.ctypes.data, int(place), row.nbytes)
    finally:
        LIBRARY.gpudsp_feed_rotation_destroy(made)
    return got


def test_feeds_are_rotated_in_place(device):
    x = noise(2 * N).reshape(2, N)
    wanted = rotations(np.array([0.5]), False)[0] @ x
    assert np.allclose(rotate(device, 0, x, [0, 8 * N]), wanted, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("input_type", "out_offsets", "message"),
    [
        (2, [0, 8 * N], "out overlaps the input"),
        (0, [8, 24 * N], "out overlaps the input"),
        (0, [16 * N, 24 * N - 8], "the two outputs overlap; give each memory of its own"),
    ],
)
def test_any_other_overlap_of_feeds_is_refused(input_type, out_offsets, message):
    with pytest.raises(RuntimeError, match=f"feed_rotation: {message}"):
        rotate("cpu", input_type, noise(2 * N), out_offsets)
