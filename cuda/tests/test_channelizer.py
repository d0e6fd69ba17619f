"""The channelizer's contract, beyond its samples."""

import numpy as np
import pytest
from gnuradio.gpudsp.bench import reference
from gpudsp import _core
from operations.driver import Driver, Guarded, judge
from operations.samples import random_taps
from operations.spec import TOLERANCE
from operations.specs.channelizer import Shape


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
    driver = Driver(device, Shape(4, 4, 8, "f32"), taps=np.arange(1, 9))
    (y,) = driver.process(np.arange(1, 13, dtype=np.float32).reshape(1, 12, 1))
    one = np.array([-2 + 2j, -4 + 4j, -20 - 12j])
    np.testing.assert_allclose(
        y.T, [[20, 120, 264], one, [0, 0, -16], one.conj()], atol=1e-4
    )


@pytest.mark.parametrize(
    "shape",
    [
        Shape(4, 4, 16),
        Shape(64, 32, 256),
        Shape(17, 17, 68),
        Shape(20, 17, 400),
        Shape(224, 189, 896),
    ],
    ids=str,
)
def test_a_nan_spoils_only_the_frames_that_it_reaches(real_device, shape):
    queue = _core.Queue(real_device)
    raw, wanted = shape.case(100 * shape.decimation)
    raw[0, 40 * shape.decimation] = np.nan
    (got,) = Driver(queue, shape).process(raw)
    spoiled = np.isnan(got).any(axis=1)
    assert list(np.flatnonzero(spoiled)) == list(
        range(40, 40 + shape.n_taps // shape.decimation)
    )
    assert reference.relative_error(got[~spoiled], wanted[0, ~spoiled]) < TOLERANCE


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["split", "cufft"])
@pytest.mark.parametrize("output_type", ["cf32", "cf16"])
def test_a_call_of_several_pieces(method, output_type):
    """Frames wait in an output of floats, and else in a scratch that L2's size sets."""
    shape = Shape(1350, 1139, 4000, batch=2, output_type=output_type)
    card = _core.Limits(75, 30, 64 << 10, 1 << 18)
    raw, wanted = shape.case(150 * shape.decimation)
    got = Driver(_core.Queue("cuda"), shape, method, card).process(raw)
    if output_type == "cf16":
        got = got["i"] + 1j * got["q"].astype(float)
    allowed = TOLERANCE if output_type == "cf32" else 2**-11
    assert reference.relative_error(got, wanted) < allowed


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
    head = reference.channelize(x[: 2 * period], shape.taps(), 8, decimation).astype(
        np.complex64
    )
    source, out = queue.alloc(x.nbytes), queue.alloc(n_in // decimation * 64)
    queue.upload(source.address, x.ctypes.data, x.nbytes)
    channelizer = _core.Stream(queue, shape.request())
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
    driver, piece = Driver(queue, shape), 2**24 + 1
    source, out = (
        Guarded(queue, np.zeros(piece, np.int8)),
        queue.alloc((piece // decimation + 1) * 800),
    )
    for _ in range(256):
        driver.core.process(source.address, piece, out.address, piece)
    raw, _ = shape.case(2000)
    (got,) = driver.process(raw)
    first = 256 * piece
    frames = range(first // decimation, (first + 2000) // decimation)
    wanted = reference.channelize(
        raw[0, :, 0] / 128, shape.taps(), 100, decimation, frames, first
    )
    assert reference.relative_error(got, wanted) < TOLERANCE


def test_take_over_needs_the_same_shape():
    queue = _core.Queue("cpu")
    old, new = (Driver(queue, Shape(n, 4, 8)).core for n in (4, 8))
    with pytest.raises(ValueError, match="needs the same numchans and decimation"):
        new.take_over(old)


@pytest.mark.parametrize(
    ("shape", "frames"),
    [
        (Shape(2**20, 2**20, 2**21), 5),
        (Shape(2**20, 3 * 2**18, 2**20 + 5, "f32"), 5),
        (Shape(65537, 40000, 100_000, "ci8"), 5),
        (Shape(4, 4, 1_000_000), 5),
        (Shape(64, 32, 300_000, "f32"), 5),
        (Shape(8, 8, 24, batch=700), 5),
        (Shape(8, 4, 24, "ci16", batch=700, interleaved=True), 5),
        (Shape(17, 17, 40, batch=700, interleaved=True), 5),
        (Shape(4, 4, 20_000), 5100),  # a long filter, filled
    ],
    ids=str,
)
def test_extreme_shapes(real_device, shape, frames):
    n_in = frames * shape.decimation + shape.decimation // 3
    judge(real_device, shape, [""], cases=[shape.case(n_in)])
