"""What a radio engineer would measure of the tuner, on tones whose phase is known."""

import contextlib
import itertools
from fractions import Fraction

import numpy as np
import pytest
import scipy.integrate
import scipy.special
from gnuradio.gpudsp.bench.reference import tuner_edge
from gpudsp import _core, signal, stream
from operations.driver import Driver, judge
from operations.faults import Fault, sweep
from operations.samples import noise
from operations.spec import CARDS
from operations.specs.tuner import RATE, Shape, turns_at

SETTLED = 32  # frames from a break in the input, with the default bandwidth
METHODS = {
    "fft": Shape(3, 40.5),
    "zoom": Shape(3, 40.5),
    "mix": Shape(3, 40, n_taps=1),
}


def tone(turns):
    return np.exp(2j * np.pi * turns).astype(np.complex64)


def raw(x):
    return x.view(np.float32).reshape(1, -1, 2)


def driver_for(device, method, freqs_hz):
    taps = {"taps": [1.0]} if method == "mix" else {}
    return Driver(device, METHODS[method], method, freqs_hz=freqs_hz, **taps)


def exact_tone(hz, n):
    return np.exp(2j * np.pi * turns_at(np.array([hz]), np.arange(n))[0])


@pytest.mark.parametrize("atten", [40, 80, 120, 260])
@pytest.mark.parametrize("width", [1, 0.8, 0.1])
def test_the_pass_band_is_flat_and_the_stop_band_is_down(real_device, width, atten):
    out_rate = 22050
    stop = min(0.75 * width, 0.6) * out_rate
    passed = np.linspace(-width / 2, width / 2, 41) * out_rate
    stopped = np.outer([-1, 1], np.geomspace(stop, 3e5, 60)).ravel()
    x, rounding = tone(0.1234567 * np.arange(int(14_000 / width))), 2e-6
    if atten > 120:
        x, rounding = exact_tone(123_456.7, int(30_000 / width)), 2e-14
    offsets = np.concatenate([passed, stopped])
    y = signal.tune(
        x,
        123_456.7 - offsets,
        RATE,
        out_rate,
        bandwidth_hz=width * out_rate,
        atten=atten,
        device=real_device,
    )
    gains = np.abs(y[len(y) // 3 : -len(y) // 3])
    floor = 10 ** (-atten / 20) + rounding
    assert np.abs(gains[:, :41] - 1).max() < floor
    assert gains[:, 41:].max() < floor


@pytest.mark.parametrize(
    ("samp_rate", "out_rate", "tuners"), [(61.44e6, 12e3, 3), (20e6, 22050, 4096)]
)
def test_a_wide_band(real_device, samp_rate, out_rate, tuners):
    """Each tuner that has the tone in its pass band gives it, and the rest nothing."""
    freqs = np.linspace(-0.3, 0.4, tuners) * samp_rate
    at_hz = freqs[-1] - 1000.25
    x = tone(np.arange(int(110 * samp_rate / out_rate)) * (at_hz / samp_rate))
    y = signal.tune(x, freqs, samp_rate, out_rate, device=real_device)
    cutoff, softness = tuner_edge(0.8 * out_rate, out_rate)
    gains = scipy.special.erfc((np.abs(at_hz - freqs) - cutoff) / softness) / 2
    wanted = gains * tone(np.outer(np.arange(len(y)) / out_rate, at_hz - freqs))
    assert np.abs(y - wanted)[SETTLED:-SETTLED].max() < 3e-6


@pytest.mark.parametrize("n", [0, 1, 146, 147, 148, 1600, 3200, 4801])
@pytest.mark.parametrize(("up", "down"), [(147, 160), (1, 3), (1, 7), (441, 48_000)])
def test_the_count_is_exact(n, up, down):
    y = signal.tune(np.ones(n, "c8"), [0], down * 100, up * 100, device="cpu")
    assert y.shape == (-(-n * up // down), 1)


def test_a_rate_that_has_been_rounded_is_still_a_whole_decimation():
    for down in range(1, 40):
        y = signal.tune(
            np.ones(10 * down), [0], RATE, RATE / down, taps=[1], device="cpu"
        )
        assert len(y) == 10


def test_the_oscillator_and_the_clock_do_not_drift(real_device):
    """The tone repeats with each piece, and the answer is in exact fractions."""
    n, cycles, freq, out_rate = 1 << 20, 349_525, 333_000.1, 22050.3
    x = tone(np.arange(n) * cycles % n / n)
    tuner = stream.Tuner([freq], RATE, out_rate, device=real_device)
    frames = sum(len(tuner(x)) for _ in range(60))
    y = tuner(x)[:, 0]
    step = (Fraction(cycles, n) * Fraction(RATE) - Fraction(freq)) / Fraction(out_rate)
    wanted = tone(float(frames * step % 1) + np.arange(len(y)) * float(step))
    assert np.abs(y - wanted).max() < 3e-6


@pytest.mark.parametrize("taps", [None, [1.0]])
def test_a_long_call_in_double_keeps_its_time_and_its_phase(real_device, taps):
    n, out_rate = 400_000, 500_000 if taps else 300_007
    x, freqs = exact_tone(400_001, n), np.array([300_000, 500_000])
    y = signal.tune(x, freqs, RATE, out_rate, taps=taps, device=real_device)
    turns = np.outer(np.arange(len(y)), 400_001 - freqs) % out_rate / out_rate
    made = np.exp(2j * np.pi * turns)
    if not taps:
        cutoff, softness = tuner_edge(0.8 * out_rate, out_rate)
        made *= scipy.special.erfc((np.abs(400_001 - freqs) - cutoff) / softness) / 2
    assert np.abs(y - made)[100:-100].max() < 2e-13


@pytest.mark.parametrize(
    "shape", [Shape(2, 3, atten=20), Shape(3, 2.5, (1.0, 0.46, 0.3), atten=260)], ids=str
)
def test_the_softest_and_the_sharpest_edge_in_double(real_device, shape):
    card = CARDS["RTX 2060"] if real_device == "cuda" else None
    judge(_core.Queue(real_device), shape.doubled(), ["fft"], card)


def test_a_window_too_long_for_a_small_card_in_double_is_zoomed():
    shape, card = Shape(2000, 200_000, input_type="cf64"), CARDS["RTX 2060"]
    assert shape.methods_on(card) == ["zoom"]
    assert shape.request().plan(card).startswith("zoom")


def test_a_retune_and_a_doppler_table_in_double(real_device):
    """The retune comes at a whole turn. The table's 90 turns are rounded as a double."""
    tuner = stream.Tuner(
        [99_000], RATE, 25e3, atten=200, input_type="cf64", device=real_device
    )
    x = exact_tone(100_000, 60_000)
    parts = [tuner(x[:30_000])]
    tuner.set_freqs_hz([102_000])
    y = np.concatenate([*parts, tuner(x[30_000:]), tuner.flush()])[:, 0]
    m = np.arange(len(y))
    turns = np.where(m < 750, 1000, -2000) * m % 25e3 / 25e3
    assert np.abs(y - np.exp(2j * np.pi * turns))[150:-150].max() < 1e-13

    table = [[0, 0], [0.06, 3000]]
    y = signal.tune(
        x, [100_000], RATE, 25e3, atten=260, doppler=table, device=real_device
    )
    turns = -(m**2) % 25e3 / 25e3
    assert np.abs(y[:, 0] - np.exp(2j * np.pi * turns))[150:-150].max() < 1e-12


def in_calls(driver, x, changes):
    """Calls each of `changes` at its sample, and cuts the input at others too."""
    cuts = sorted({0, 777, 20_001, *changes, len(x)})
    parts = []
    for first, end in itertools.pairwise(cuts):
        changes.get(first, lambda: None)()
        parts.append(driver.process(raw(x[first:end])))
    return driver.join([*parts, driver.flush()])[0]


@pytest.mark.parametrize("method", METHODS)
def test_a_retune_keeps_the_phase_and_acts_at_its_own_sample(device, method):
    n, at_hz = 90_000, 200_000.0
    rng = np.random.default_rng(1)
    samples = [0, 1, 30_000, 30_001, 30_050, 30_200, 31_000, 61_234, n - 500]
    freqs = at_hz + rng.uniform(-9000, 9000, (len(samples), 3))
    driver = driver_for(device, method, [0, 1, 2])
    changes = {
        sample: lambda row=row: driver.core.set_freqs_hz(row, 3)
        for sample, row in zip(samples, freqs, strict=True)
    }
    x = tone(np.arange(n) * at_hz / RATE)
    y = in_calls(driver, x, changes)
    times = np.arange(len(y)) * driver.shape.ratio
    knots = np.array([*samples, n])
    turns = np.cumsum([[0] * 3, *((at_hz - freqs) * np.diff(knots)[:, None] / RATE)], 0)
    wanted = tone(np.transpose([np.interp(times, knots, each) for each in turns.T]))
    assert np.abs(y - wanted)[SETTLED:-SETTLED].max() < 5e-6

    # A new stream has the latest frequencies, and starts at a phase of 0.
    again = driver.stream([raw(x[:20_000])])[0]
    wanted = tone(np.outer(times[: len(again)], at_hz - freqs[-1]) / RATE)
    assert np.abs(again - wanted)[SETTLED:-SETTLED].max() < 5e-6


@pytest.mark.parametrize("method", METHODS)
def test_a_retune_may_go_anywhere_or_turn_a_tuner_off(device, method):
    x, before, after = (
        noise(60_000),
        np.array([1e5, 0, -3e5]),
        np.array([-4e5, np.nan, 77.0]),
    )
    driver = driver_for(device, method, before)
    y = in_calls(driver, x, {30_000: lambda: driver.core.set_freqs_hz(after, 3)})
    first = int(np.ceil(30_000 / driver.shape.ratio))
    steady = [
        driver_for("cpu", method, np.nan_to_num(freqs)).stream([raw(x)])[0]
        for freqs in (before, after)
    ]
    np.testing.assert_allclose(y[:first], steady[0][:first], atol=5e-6)
    turned = steady[1] * tone((after - before) * 30_000 / RATE)
    np.testing.assert_allclose(y[first:], np.nan_to_num(turned[first:]), atol=5e-6)


def swept(times_s, table):
    """The turns of each column's offset since time 0, by a fine trapezoid rule."""
    fine = np.union1d(np.append(table[:, 0], 0), times_s)
    hz = np.transpose([np.interp(fine, table[:, 0], each) for each in table.T[1:]])
    turns = scipy.integrate.cumulative_trapezoid(hz, fine, axis=0, initial=0)
    return turns[np.searchsorted(fine, times_s)] - turns[np.searchsorted(fine, 0)]


def set_doppler(driver, table):
    offsets = table[:, 1:].copy()
    driver.core.set_doppler(table[:, 0].copy(), len(table), offsets, offsets.shape[1])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("start_s", [0, 1.7e9])
def test_a_doppler_table_holds_a_moving_tone_still(device, method, start_s):
    """The sweep is many times as wide as the filter."""
    table = np.array([[1, -5e4], [3, -4.7e4], [14, -2e4], [28, 3e4]]) * [1 / 32, 1]
    times_s = np.arange(1_000_000) / RATE
    x = tone(1e5 * times_s + swept(times_s, table)[:, 0])
    driver = driver_for(device, method, [1e5, 1e5 - 500, 1e5 + 2000])
    set_doppler(driver, np.add(table, [start_s, 0]))
    driver.core.set_time_s(start_s)
    y = in_calls(driver, x, {})
    wanted = tone(
        np.outer(np.arange(len(y)) * driver.shape.ratio / RATE, [0, 500, -2000])
    )
    assert np.abs(y - wanted)[SETTLED:-SETTLED].max() < 1e-5


@pytest.mark.parametrize("method", ["fft", "zoom"])
def test_a_filter_keeps_up_with_a_table_that_crosses_it_within_a_window(device, method):
    table = np.array([[0.02, 0, 0, 0], [0.1, -2e5, 4e5, 4e5]])
    times_s = np.arange(80_000) / RATE
    driver = driver_for(device, method, [-1e5, 0, 2000])
    set_doppler(driver, table)
    y = in_calls(driver, tone(swept(times_s, table)[:, 1]), {})[SETTLED:-SETTLED]
    assert np.abs(y[:, 0]).max() < 1e-4
    assert np.abs(y[:, 1] - 1).max() < 1e-3
    assert np.abs(np.abs(y[:, 2]) - 1).max() < 1e-2


@pytest.mark.parametrize(("out_rate", "width"), [(8000, 100), (100, 80)])
def test_a_narrow_filter_follows_a_satellite(real_device, out_rate, width):
    """One tuner has the carrier in its middle, and one at the end of its pass band."""
    times_s = np.arange(100_000) / 16e3
    x = tone(3000 * times_s - 75 * times_s**2)
    rates = ([0, width / 2], 16e3, out_rate)
    given = {"bandwidth_hz": width, "doppler": [[0, 3000], [10, 1500]]}
    made = stream.Tuner(*rates, **given, device=real_device)
    pieces = [*(made(piece) for piece in np.array_split(x, 7)), made.flush()]
    for y in (signal.tune(x, *rates, **given, device=real_device), np.vstack(pieces)):
        assert np.abs(y[out_rate:-out_rate, 0] - 1).max() < 1e-3
        assert np.abs(np.abs(y[out_rate:-out_rate, 1]) - 1).max() < 0.1


@pytest.mark.parametrize("method", METHODS)
def test_a_new_table_or_time_keeps_the_phase(device, method):
    table = np.array([[0, 300, -2000, 0], [1, 5000, 4000, -6000]], float)
    driver = driver_for(device, method, [0, 0, 0])

    def retune_and_then_change_the_table():
        driver.core.set_freqs_hz(np.full(3, 50.0), 3)
        set_doppler(driver, table[:, :2])

    changes = {
        15_000: lambda: set_doppler(driver, table),
        40_000: lambda: driver.core.set_time_s(7.0),
        70_000: retune_and_then_change_the_table,
        100_000: lambda: set_doppler(driver, table[:0]),
    }
    y = in_calls(driver, np.ones(130_000, np.complex64), changes)[SETTLED:-SETTLED]
    frame_s = driver.shape.ratio / RATE
    hz = -np.angle(y[1:] * y[:-1].conj()) / (2 * np.pi * frame_s)

    def at(sample):
        return hz[int(sample / driver.shape.ratio) - SETTLED]

    assert np.abs(at(30_000) - (table[0] + 0.03 * (table[1] - table[0]))[1:]).max() < 1
    for sample, wanted in [(50_000, table[1, 1:]), (75_000, 5050), (120_000, 50)]:
        assert np.abs(at(sample) - wanted).max() < 0.1
    # A jump in phase would show as a frequency beyond both of its neighbours.
    assert (hz[1:-1] < np.maximum(hz[:-2], hz[2:]) + 1).all()
    assert (hz[1:-1] > np.minimum(hz[:-2], hz[2:]) - 1).all()


def test_a_sample_that_is_not_finite_spoils_only_the_frames_near_it(real_device):
    x = noise(200_000)
    clean = signal.tune(x, [1e5], RATE, 25e3, device=real_device)
    x[1000] = np.nan
    y = signal.tune(x, [1e5], RATE, 25e3, device=real_device)
    assert np.isnan(y[25])
    assert np.array_equal(y[1000:], clean[1000:])


@pytest.mark.parametrize(
    ("samp_rate", "out_rate", "bandwidth"), [(20e6, 25e3, 12.5e3), (2.4e6, 8e3, 6.4e3)]
)
def test_a_live_frame_waits_under_40_ms(samp_rate, out_rate, bandwidth):
    tuner = stream.Tuner([0], samp_rate, out_rate, bandwidth_hz=bandwidth, device="cpu")
    for ms in range(40, 200):
        assert tuner.output_count(samp_rate * ms // 1000) >= out_rate * (ms - 40) / 1000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            ("set_freqs_hz", np.zeros(2), 2),
            "freqs_hz has 2 values; give one for each of the 3",
        ),
        (("set_freqs_hz", np.array([0, np.inf, 0]), 3), r"freqs_hz\[1\] is inf"),
        (("set_freqs_hz", None, 3), "freqs_hz is NULL"),
        (("set_time_s", np.nan), "time_s is nan; use a finite time"),
        (
            ("set_doppler", np.zeros(1), 1, np.zeros(2), 2),
            "the Doppler table has 2 columns",
        ),
        (
            ("set_doppler", np.zeros(2), 2, np.zeros(2), 1),
            "the Doppler table's row 1 is at 0 s; use finite times that rise",
        ),
        (
            ("set_doppler", np.zeros(1), 1, np.full(1, 2e6), 1),
            "the Doppler table's row 0 has 2000000 Hz",
        ),
        (
            ("set_doppler", np.zeros(1), 2**24 + 1, None, 1),
            "the Doppler table has 16777217 rows; use at most 16777216",
        ),
        (("set_doppler", np.zeros(1), 1, None, 1), "offsets_hz is NULL"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_setter_that_is_refused_changes_nothing(call, message):
    shape = METHODS["fft"]
    driver, (samples, wanted) = Driver("cpu", shape), shape.case(3000)
    with pytest.raises(ValueError, match=f"^tuner: {message}"):
        getattr(driver.core, call[0])(*call[1:])
    np.testing.assert_allclose(driver.stream([samples]), wanted, atol=1e-6)


@pytest.mark.parametrize("on_host", [False, True])
def test_a_setter_that_fails_changes_nothing_and_leaks_nothing(on_host):
    shape, table = METHODS["fft"], np.array([[0, 1e3], [1, 2e3]])
    samples, wanted = shape.case(3000)

    def attempt(has_failed):
        with contextlib.suppress(RuntimeError):
            driver = Driver("fake", shape)
            head = driver.process(samples)
            try:
                driver.core.set_freqs_hz(np.zeros(3), 3)
                set_doppler(driver, table)
            except RuntimeError:
                got = driver.join([head, driver.flush()])
                np.testing.assert_allclose(got, wanted, atol=1e-6)
                judged.append(True)

    judged = []
    sweep(Fault(on_host, True), attempt)
    assert len(judged) > 3


def test_retunes_hold_no_more_memory_than_the_first_few():
    driver, x = Driver("fake", METHODS["fft"]), raw(noise(700))
    counts = []
    for i in range(60):
        driver.core.set_freqs_hz(np.full(3, 1.0 * i), 3)
        driver.process(x)
        counts.append(_core.fake_live_objects())
    assert counts[-1] == counts[10]


def test_the_class_and_the_function_agree(device):
    x, table = noise(30_000), [[0, 100], [0.02, -3000]]
    tuner = stream.Tuner(
        [0, 1], RATE, 48e3, doppler=table, center_freq=1e5, device=device
    )
    with pytest.raises(ValueError, match=r"freqs_hz\[0\] is nan"):
        tuner.set_freqs_hz([np.nan, 0])
    tuner.set_freqs_hz([1.1e5, 5e5])
    got = np.concatenate([tuner(x[:9999]), tuner(x[9999:]), tuner.flush()])
    plain = signal.tune(x, [1e4, 4e5], RATE, 48e3, device=device)
    moved = signal.tune(x, [1e4, 4e5], RATE, 48e3, doppler=table, device=device)
    np.testing.assert_allclose(got, moved, atol=2e-6)
    assert np.abs(moved - plain).max() > 0.1
    assert np.array_equal(signal.tune(x, [1e4, 4e5], RATE, 48e3, device=device), plain)
    tuner.set_doppler(None)
    np.testing.assert_allclose(
        np.concatenate([tuner(x), tuner.flush()]), plain, atol=2e-6
    )
