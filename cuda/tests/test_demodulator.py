"""What the demodulator's spec does not reach: records, long calls and changes of mode."""

from dataclasses import replace

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core, signal, stream
from operations.driver import Driver, Guarded
from operations.samples import stored_as
from operations.spec import CARDS
from operations.specs.demodulator import Shape

RECORD = np.dtype([("power", "f4"), ("is_open", "u4")])


@pytest.mark.parametrize(
    "shape",
    [
        Shape("nfm", 24e3, 8e3, squelch_db=-20, batch=5, interleaved=True),
        Shape("usb", 25e3, 11025, squelch_db=-20, batch=2),
        Shape("fm", 8e3, 8e3),
        Shape("nfm", 24e3, 8e3, "cf64", squelch_db=-20, batch=2),
    ],
    ids=str,
)
def test_each_frame_has_its_power_and_says_whether_it_is_open(device, shape):
    driver, (raw, x) = Driver(device, shape), shape.samples(12_001)
    size, found = driver.core.frame_size(), []
    assert size == shape.frame_size

    def recorded(n_out, call):
        records = Guarded(
            driver.queue, np.zeros((-(-n_out // size), shape.batch), RECORD)
        )
        driver.core.set_records(records.address, records.shape[0])
        audio = call()
        found.append(records.read())
        return audio

    parts = [
        recorded(
            driver.core.output_count(part.shape[1]), lambda p=part: driver.process(p)
        )
        for part in shape.ragged(raw)
    ]
    audio = driver.join([*parts, recorded(driver.core.flush_count(), driver.flush)])
    wanted, powers, is_open = shape.answer_and_frames(x)
    records = np.concatenate(found).T
    assert relative_error(audio, wanted) < shape.allowed_error
    np.testing.assert_allclose(records["power"], powers, rtol=1e-5)
    assert (records["is_open"] == is_open).all()
    assert is_open.all() == (shape.squelch_db is None)
    assert not audio[np.repeat(~is_open, size, 1)[:, : audio.shape[1]]].any()

    driver.core.set_records(1 << 44, 2)
    with pytest.raises(ValueError, match=r"capacity_frames is 2; this call needs \d+"):
        driver.process(raw)


@pytest.mark.parametrize(
    ("shape", "n_in"),
    [
        (Shape("am", 500, 500, squelch_db=-20), 40_000),
        (Shape("nfm", 1000, 500, squelch_db=-20, batch=2, interleaved=True), 40_000),
        (Shape("am", 500, 500, "cf64", squelch_db=-20), 40_000),
    ],
    ids=str,
)
def test_a_call_of_thousands_of_frames(real_device, shape, n_in):
    raw, wanted = shape.case(n_in)
    got = Driver(real_device, shape).stream([raw])
    assert relative_error(got, wanted) < shape.allowed_error


@pytest.mark.gpu
@pytest.mark.parametrize("batch", [1, 3000])
def test_a_call_that_a_gpu_takes_in_pieces(batch):
    shape = Shape("am", 500, 500, squelch_db=-20, batch=batch, interleaved=batch > 1)
    raw, _ = shape.samples(2_500_000 // batch)
    got, wanted = (Driver(device, shape).stream([raw]) for device in ("cuda", "cpu"))
    assert relative_error(got, wanted) < shape.tolerance


@pytest.mark.parametrize(
    ("shape", "n_in"),
    [
        (Shape("fm", 500, 500, batch=2), 3000),  # which needs no scratch
        (Shape("wfm", 120e3, 60e3, stereo=True, batch=2, interleaved=True), 9000),
        (Shape("am", 500, 500, agc=False, batch=2), 70_000),  # in several pieces
    ],
    ids=str,
)
def test_16_bit_audio(device, shape, n_in):
    """It is the floats, rounded. Two programs may differ in their last bits."""
    raw = 20 * shape.samples(n_in)[0]
    wanted, clips = stored_as(Driver(device, shape).stream([raw]), "i16")
    driver = Driver(device, replace(shape, output_type="i16"))
    assert np.abs(driver.stream([raw]) - wanted[..., 0].astype(int)).max() <= 1
    assert abs(driver.core.clipped_count() - clips.sum()) <= 1e-3 * clips.sum()


def test_the_class_counts_clipped_audio(real_device):
    made = stream.Demodulator("fm", 40e3, output_type="i16", device=real_device)
    hz = np.repeat([2500, 6000], 1000)
    audio = np.append(made(np.exp(2j * np.pi * np.cumsum(hz) / 40e3)), made.flush())
    assert audio.dtype == np.int16
    assert audio[1:].tolist() == [16384] * 999 + [32767] * 1000
    assert made.clipped_count == 1000


@pytest.mark.parametrize("size", [1e-100, 1e100])
def test_fm_in_double_keeps_a_slight_deviation_at_any_size(real_device, size):
    turns = 1e-9 * np.sin(np.arange(2000) / 10)
    x = size * np.exp(2j * np.pi * turns)
    audio = signal.demodulate(x, "fm", 1, deviation_hz=1e-9, device=real_device)
    assert np.abs(audio[1:] - 1e9 * np.diff(turns)).max() < 1e-6


LONGEST_FILTERS = [
    Shape("usb", 724e3, 3700, "cf64"),
    Shape("wfm", 1024e3, 16400, "cf64", stereo=True),
]


@pytest.mark.gpu
@pytest.mark.parametrize("shape", LONGEST_FILTERS, ids=str)
def test_the_longest_filters_fit_a_small_card_in_double(shape):
    raw, wanted = shape.case(int(300 * shape.step))
    got = Driver("cuda", shape, limits=CARDS["RTX 2060"]).stream([raw])
    assert relative_error(got, wanted) < shape.allowed_error


def test_a_signal_between_the_thresholds_holds_the_squelch_for_ever(real_device):
    shape = Shape("fm", 500, 500, squelch_db=-20, batch=2)
    x = np.tile(10 ** (-21.5 / 20) * np.exp(0.3j * np.arange(30_000)), (2, 1))
    x[0, :50] *= 2
    audio = Driver(real_device, shape).stream([x.astype("c8")[..., None].view("f4")])
    assert audio[0, 1:-50].all()
    assert not audio[1].any()


def test_another_mode_takes_over_at_the_sample_that_was_due(device):
    queue, shapes = (
        _core.Queue(device),
        [Shape(m, 25e3, 11025, agc=False) for m in ("usb", "fm")],
    )
    first, second = (Driver(queue, shape) for shape in shapes)
    raw, x = shapes[0].samples(5000)
    done = first.process(raw[:, :2000]).shape[1]
    second.core.take_over(first.core)
    wanted = shapes[1].answer(x)[:, done:]
    assert relative_error(second.stream([raw[:, 2000:]]), wanted) < shapes[1].tolerance
    with pytest.raises(ValueError, match="take_over needs the same ratio of rates"):
        Driver(queue, Shape("fm", 25e3, 8e3)).core.take_over(first.core)


@pytest.mark.parametrize(("rate", "audio_rate"), [(25e3, 22050), (1e6 / 81, 8000.5)])
def test_counts_are_exact_over_any_length(rate, audio_rate):
    shape = Shape("nfm", rate, audio_rate)
    core = Driver("cpu", shape).core
    for n in (1, 25_000, 25_001, 25_000 * 10**9, 25_000 * 10**9 + 1):
        assert core.total_count(n) == -(-n // shape.step)
