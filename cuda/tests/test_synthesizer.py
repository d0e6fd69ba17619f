"""The synthesizer's contract beyond its samples, and that it inverts the channelizer."""

import numpy as np
import pytest
import scipy.signal
from gnuradio.gpudsp.bench import reference
from gpudsp import _core
from operations.cases import Merger
from operations.driver import Driver, Guard, each_method, judge
from operations.samples import USUAL_FORMATS, noise, random_taps
from operations.spec import CARDS, TOLERANCE
from operations.specs.synthesizer import Shape


@pytest.mark.parametrize("hop", [6, 4, 1])
def test_the_reference_is_each_channel_interpolated_and_shifted(hop):
    x, taps, n = noise(120).reshape(20, 6), random_taps(17), np.arange(20 * hop)
    wanted = sum(
        scipy.signal.upfirdn(taps.astype(float), x[:, k].astype(complex), hop)[n]
        * np.exp(2j * np.pi * k * (n + 2 * hop) / 6)
        for k in range(6)
    )
    np.testing.assert_allclose(reference.synthesize(x, taps, hop), wanted, atol=1e-10)


def test_a_result_worked_by_hand(device):
    driver = Driver(device, Shape(4, 4, 8, "f32"), taps=np.arange(1, 9))
    frames = np.array([[0, 1, 0, 0], [1, 0, 0, 0]], np.float32)
    (y,) = driver.process(frames.reshape(1, 2, 4, 1))
    wanted = [1, 2j, -3, -4j, 1 + 5, 2 + 6j, 3 - 7, 4 - 8j]
    np.testing.assert_allclose(y, wanted, atol=1e-5)


@pytest.mark.parametrize("shape", [Shape(4, 4, 16), Shape(64, 48, 384)], ids=str)
def test_a_nan_spoils_only_the_outputs_that_it_reaches(real_device, shape):
    raw, wanted = shape.case(100)
    raw[0, 41, 1] = np.nan
    for driver in each_method(real_device, shape):
        (got,) = driver.process(raw)
        spoiled = np.isnan(got)
        reached = 41 * shape.interpolation + np.arange(shape.n_taps)
        assert np.array_equal(np.flatnonzero(spoiled), reached), driver.core.plan
        assert reference.relative_error(got[~spoiled], wanted[0, ~spoiled]) < TOLERANCE


@pytest.mark.parametrize(
    "shape", [Shape(8, 8, 64), Shape(96, 72, 900), Shape(2048, 1024, 9000)], ids=str
)
def test_every_output_of_a_long_call_is_right(real_device, shape):
    """The input repeats, so after the first period the output must too."""
    period, repeats = 4 * 31, 2**22 // 124 // shape.numchans
    raw, x = shape.samples(period)
    first, steady = np.split(shape.answer(np.tile(x, (1, 2, 1)))[0], 2)
    for driver in each_method(real_device, shape):
        got = driver.process(np.tile(raw, (1, repeats, 1, 1))).reshape(repeats, -1)
        worst = max(abs(got[0] - first).max(), abs(got[1:] - steady).max())
        assert worst < 10 * TOLERANCE * steady.std(), driver.core.plan


@pytest.mark.gpu
def test_the_phase_holds_past_two_to_the_32_samples():
    queue, shape, piece = _core.Queue("cuda"), Shape(100, 37, 400, "i8"), 2**19 + 1
    driver, zeros = Driver(queue, shape), np.zeros(piece * 100, np.int8)
    source, out = Guard(queue).upload(zeros), queue.alloc(piece * 37 * 8)
    for _ in range(257):
        driver.core.process(source.address, piece, out.address, piece * 37)
    raw, x = shape.samples(50)
    wanted = reference.synthesize(x[0], shape.taps(), 37, 257 * piece)
    assert reference.relative_error(driver.process(raw)[0], wanted) < TOLERANCE


@pytest.mark.parametrize(
    ("shape", "frames"),
    [
        (Shape(2**20, 3 * 2**18, 2**20 + 5, "f32"), 3),
        (Shape(65537, 40000, 100_000, "ci8"), 5),
        (Shape(1000, 1, 2000), 300),
        (Shape(8, 8, 24, batch=700), 15),
        (Shape(8, 4, 24, "ci16", batch=700, interleaved=True), 15),
        (Shape(17, 17, 40, batch=700, interleaved=True), 15),
        (Shape(4, 4, 20_000), 5100),  # a long filter, filled
    ],
    ids=str,
)
def test_extreme_shapes(real_device, shape, frames):
    raw, wanted = shape.case(frames)
    driver = Driver(real_device, shape)
    got = driver.stream(np.split(raw, [1, frames // 2 + 1], 1))
    assert reference.relative_error(got, wanted) < TOLERANCE


@pytest.mark.gpu
@pytest.mark.parametrize("method", ["split", "cufft"])
@pytest.mark.parametrize("interleaved", [False, True])
def test_calls_of_many_pieces(method, interleaved):
    small = _core.Limits(75, 30, 64 << 10, 64 << 10)
    shape = Shape(24, 18, 200, batch=7, interleaved=interleaved)
    judge(_core.Queue("cuda"), shape, [method], small)


@pytest.mark.parametrize("card", CARDS)
def test_the_usual_shapes_are_fused(card):
    for numchans in (1, 4, 20, 64, 256):
        for hop in {numchans, max(numchans // 2, 1)}:
            request = _core.Request("synthesizer", numchans=numchans, interpolation=hop)
            assert "fused" in request.plan(CARDS[card])


@pytest.mark.parametrize("n_taps", [20, 90])
def test_other_taps_take_over_the_frames_that_were_kept(device, n_taps):
    old, new = Shape(8, 6, 48, batch=2), Shape(8, 6, n_taps, batch=2)
    raw, x = old.samples(60)
    first = Driver(device, old)
    second = Driver(first.queue, new)
    first.process(raw[:, :31])
    second.core.take_over(first.core)
    x[:, : 31 - 7] = 0
    got = second.process(raw[:, 31:])
    assert reference.relative_error(got, new.answer(x)[:, 31 * 6 :]) < TOLERANCE
    with pytest.raises(ValueError, match="needs the same numchans and interpolation"):
        Driver(first.queue, Shape(8, 4, 8, batch=2)).core.take_over(first.core)


@pytest.mark.parametrize("input_type", USUAL_FORMATS)
def test_the_merger_takes_every_type(device, input_type):
    case, caller = Merger(input_type), Guard(device)
    case.check(caller, case.run(caller))


def designed(name, numchans, hop, **design):
    rate = {"decimation" if name == "channelizer" else "interpolation": hop}
    request = _core.Request(name, numchans=numchans, **rate, **design)
    return _core.Stream(_core.Queue("cpu"), request).taps().astype(float)


DESIGNS = [
    *((m, hop, 100, 0.4) for m, hop in [(2, 1), (3, 1), (3, 2), (5, 2), (8, 4), (8, 7)]),
    *(
        (m, hop, 100, 0.4)
        for m, hop in [(16, 1), (20, 15), (32, 27), (11, 10), (130, 65)]
    ),
    *((8, hop, atten, 0.4) for hop in (4, 7) for atten in (40, 57, 80, 120, 140)),
    *((8, hop, 100, edge) for hop, edge in [(6, 0.55), (4, 0.45), (4, 0.9), (1, 3.9)]),
]


@pytest.mark.parametrize(("numchans", "hop", "atten", "passband"), DESIGNS)
def test_the_designed_taps_invert_the_channelizers(numchans, hop, atten, passband):
    """In float64, so that only the filters are judged."""
    h, g = (
        designed(name, numchans, hop, atten=atten, passband=passband)
        for name in ("channelizer", "synthesizer")
    )
    late = (len(h) + len(g)) // 2 - hop
    x = noise(late + 100 * numchans)
    y = reference.synthesize(reference.channelize(x, h, numchans, hop), g, hop)[late:]
    assert 20 * np.log10(reference.relative_error(y, x[: len(y)])) < -atten


@pytest.mark.parametrize(
    ("numchans", "hop", "atten", "passband"),
    [*DESIGNS, (2, 2, 100, 0.4), (5, 5, 40, 0.4), (64, 64, 130, 0.4)],
)
def test_the_designed_taps_are_a_low_pass_filter(numchans, hop, atten, passband):
    taps = designed("synthesizer", numchans, hop, atten=atten, passband=passband)
    gain = abs(np.fft.rfft(taps, 16 * len(taps))) / hop
    spacings = np.fft.rfftfreq(16 * len(taps)) * numchans
    assert np.array_equal(taps, taps[::-1])
    assert abs(20 * np.log10(gain[spacings <= 0.4])).max() < 0.1
    assert 20 * np.log10(gain[spacings >= 0.6].max()) <= -atten
    assert 20 * np.log10(gain.max()) < (3 if numchans / hop >= 8 / 7 else 5)


def test_the_lengths_that_the_manual_gives():
    lengths = [len(designed("synthesizer", 64, hop)) for hop in (64, 32, 48, 56)]
    assert lengths == [64 * each + 2 for each in (32, 56, 56, 60)]
    assert list(designed("synthesizer", 1, 1)) == [1]
