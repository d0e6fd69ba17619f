"""The channelizer's contract, beyond its samples."""

import numpy as np
import pytest
from gnuradio.gpudsp.bench import reference
from gpudsp import _core
from operations.core import TOLERANCE, Guarded
from operations.core_channelizer import Shape, process
from operations.samples import random_taps


@pytest.mark.parametrize("decimation", [6, 4, 1])
def test_the_reference_is_the_sum_as_written(decimation):
    x, taps, k = random_taps(50, 2), random_taps(17), np.arange(6)
    wanted = [
        sum(
            float(taps[lag])
            * float(x[t - lag])
            * np.exp(-2j * np.pi * k * (t - lag + 1 + decimation) / 6)
            for lag in range(min(17, t + 1))
        )
        for t in range(decimation - 1, 50, decimation)
    ]
    np.testing.assert_allclose(
        reference.channelize(x, taps, 6, decimation), wanted, atol=1e-10
    )


def test_a_result_worked_by_hand(device):
    queue, taps = _core.Queue(device), np.arange(1, 9, dtype=np.float32)
    channelizer = _core.Channelizer(
        queue, _core.ChannelizerRequest(4, 4, taps, input_type="f32")
    )
    (y,) = process(
        queue, channelizer, np.arange(1, 13, dtype=np.float32).reshape(1, 12, 1), 4
    )
    one = np.array([-2 + 2j, -4 + 4j, -20 - 12j])
    np.testing.assert_allclose(
        y.T, [[20, 120, 264], one, [0, 0, -16], one.conj()], atol=1e-4
    )


def test_a_call_that_is_refused_leaves_the_state_alone(device):
    queue, shape = _core.Queue(device), Shape(4, 4, 16)
    channelizer = _core.Channelizer(queue, shape.request())
    raw, wanted = shape.case(80)
    source, out = Guarded(queue, raw), queue.alloc(1000)
    for arguments, message in [
        (
            (source.address, 80, out.address, 19),
            "out_capacity is 19 frames; 80 samples need 20",
        ),
        ((0, 80, out.address, 20), "in is NULL"),
        ((source.address, 80, 0, 20), "out is NULL"),
        ((source.address + 1, 80, out.address, 20), "in is 0x.*align it"),
    ]:
        with pytest.raises(ValueError, match=message):
            channelizer.process(*arguments)
    assert (
        reference.relative_error(process(queue, channelizer, raw, 4), wanted) < TOLERANCE
    )


@pytest.mark.parametrize(
    "shape", [Shape(4, 4, 16), Shape(64, 32, 256), Shape(17, 17, 68)], ids=str
)
def test_a_nan_spoils_only_the_frames_that_it_reaches(real_device, shape):
    queue = _core.Queue(real_device)
    raw, wanted = shape.case(100 * shape.decimation)
    raw[0, 40 * shape.decimation] = np.nan
    (got,) = process(
        queue, _core.Channelizer(queue, shape.request()), raw, shape.numchans
    )
    spoiled = np.isnan(got).any(axis=1)
    assert list(np.flatnonzero(spoiled)) == list(
        range(40, 40 + shape.n_taps // shape.decimation)
    )
    assert reference.relative_error(got[~spoiled], wanted[0, ~spoiled]) < TOLERANCE


@pytest.mark.parametrize("decimation", [8, 4])
def test_every_output_of_a_very_long_call_is_right(real_device, decimation):
    """The input repeats, so after the first period the output must too."""
    queue, shape, period, n_in = (
        _core.Queue(real_device),
        Shape(8, decimation, 64, "f32"),
        8 * 1021,
        2**26,
    )
    x = np.resize(random_taps(period), n_in)
    head = reference.channelize(x[: 2 * period], shape.taps()[1], 8, decimation).astype(
        np.complex64
    )
    source, out = queue.alloc(x.nbytes), queue.alloc(n_in // decimation * 64)
    queue.upload(source.address, x.ctypes.data, x.nbytes)
    channelizer = _core.Channelizer(queue, shape.request())
    assert (
        channelizer.process(source.address, n_in, out.address, n_in) == n_in // decimation
    )

    first, steady = np.split(head.ravel(), 2)
    steady, done, total = np.tile(steady, 64), 0, n_in // decimation * 8
    while done < total:
        wanted = steady[: total - done] if done else first
        got = np.empty_like(wanted)
        queue.download(got.ctypes.data, out.address + 8 * done, got.nbytes)
        assert abs(got - wanted).max() < 1e-4  # values are near 8
        done += len(got)


@pytest.mark.gpu
@pytest.mark.parametrize("decimation", [100, 37])
def test_the_phase_holds_past_two_to_the_32_samples(decimation):
    queue, shape = _core.Queue("cuda"), Shape(100, decimation, 400, "i8")
    channelizer, piece = _core.Channelizer(queue, shape.request()), 2**24 + 1
    source, out = (
        Guarded(queue, np.zeros(piece, np.int8)),
        queue.alloc((piece // decimation + 1) * 800),
    )
    for _ in range(256):
        channelizer.process(source.address, piece, out.address, piece)
    raw, _ = shape.case(2000)
    (got,) = process(queue, channelizer, raw, 100)
    first = 256 * piece
    frames = range(first // decimation, (first + 2000) // decimation)
    wanted = reference.channelize(
        raw[0, :, 0] / 128, shape.taps()[1], 100, decimation, frames, first
    )
    assert reference.relative_error(got, wanted) < TOLERANCE


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"numchans": 0}, "numchans is 0; use 1 to 1048576"),
        ({"numchans": 2**20 + 1}, "numchans is 1048577"),
        ({"decimation": 9}, r"decimation is 9; use 1 to numchans \(8\)"),
        ({"taps": np.zeros(0, np.float32)}, "there are 0 taps"),
        (
            {"taps": np.float32([1, 2, 3, np.nan]), "complex_taps": True},
            r"taps\[1\] is nan",
        ),
        ({"complex_taps": True}, "taps is NULL"),
        ({"atten": 141}, "atten is 141"),
        ({"batch": 2**20 + 1}, "batch is 1048577"),
    ],
)
def test_a_bad_config_names_its_cause(arguments, message):
    request = _core.ChannelizerRequest(**{"numchans": 8, **arguments})
    with pytest.raises(ValueError, match=f"channelizer: {message}"):
        _core.Channelizer(_core.Queue("cpu"), request)


def test_take_over_needs_the_same_shape():
    queue = _core.Queue("cpu")
    old, new = (_core.Channelizer(queue, _core.ChannelizerRequest(n)) for n in (4, 8))
    with pytest.raises(ValueError, match="needs the same queue, numchans"):
        new.take_over(old)
