"""What a listener, or a radio engineer with a signal generator, finds in the audio."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import signal, stream
from scipy import signal as scipy_signal
from scipy.io import wavfile

RATES = {"wfm": (240e3, 48e3)}
MODES = ("fm", "nfm", "wfm", "am", "usb", "lsb", "cw")


@pytest.fixture
def demodulate(real_device):
    def call(x, *arguments, **options):
        x = np.asarray(x, np.complex64)
        return signal.demodulate(x, *arguments, device=real_device, **options)

    return call


def times(rate, seconds=1.0):
    return np.arange(round(rate * seconds)) / rate


def fm(deviation_hz, rate):
    """Each sample's angle is ahead of the one before by just that frequency."""
    return np.exp(2j * np.pi * np.cumsum(deviation_hz, -1) / rate)


def modulated(mode, rate, tone_hz, seconds=1.0, depth=1.0):
    turn = np.exp(2j * np.pi * np.multiply.outer(tone_hz, times(rate, seconds)))
    if "fm" in mode:
        return fm(depth * (75e3 if mode == "wfm" else 5e3) * turn.real, rate)
    return {"am": 1 + depth * turn.real, "usb": turn, "lsb": turn.conj()}.get(
        mode, turn**0
    )


def tone_in(audio, rate, tone_hz):
    """Its complex amplitude in the second half, and the SINAD in dB, DC included."""
    part = slice(len(audio) // 2, -round(0.03 * rate))
    turn = np.exp(2j * np.pi * tone_hz * np.arange(len(audio)) / rate)[part]
    waves = np.stack([turn.real, -turn.imag], 1)
    parts, (rest,), *_ = np.linalg.lstsq(waves, audio[part], rcond=None)
    return complex(*parts), db(np.linalg.norm(waves @ parts) / np.sqrt(rest))


def db(ratio):
    return 20 * np.log10(np.abs(ratio) + 1e-30)


def gains_db(audio, rate, tones_hz):
    return db([tone_in(y, rate, hz)[0] for y, hz in zip(audio, tones_hz, strict=True)])


@pytest.mark.parametrize(
    "rates", [None, (25e3, 22050), (25e3, 11025), (1e6 / 81, 8000.5)]
)
@pytest.mark.parametrize("mode", MODES)
def test_full_modulation_is_clean_and_near_full_scale(demodulate, mode, rates):
    rate, audio_rate = rates or RATES.get(mode, (48e3, 16e3))
    rate, audio_rate = (
        (20 * rate, 4 * audio_rate) if rates and mode == "wfm" else (rate, audio_rate)
    )
    tone_hz = 700 if mode == "cw" else 1003
    audio = demodulate(1e-3 * modulated(mode, rate, tone_hz), mode, rate, audio_rate)
    amplitude, sinad_db = tone_in(audio, audio_rate, tone_hz)
    deemphasis = abs(1 + 2j * np.pi * tone_hz * 75e-6) if mode in ("nfm", "wfm") else 1
    wanted = 1 if mode == "fm" else 0.9 / deemphasis
    assert abs(amplitude) == pytest.approx(wanted, rel=0.01)
    assert sinad_db > 60


def test_the_discriminator_is_the_angle_between_samples(demodulate):
    x = np.random.default_rng(0).standard_normal((5000, 2)) @ [1, 1j]
    x[100:104] = [0, 1, -1, 1]
    wanted = np.angle(x * np.append(0, x[:-1]).conj() + 0.0)
    wanted[100:104] = [0, 0, np.pi, np.pi]
    got = demodulate(x, "fm", 2 * np.pi, deviation_hz=1)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-6)


@pytest.mark.parametrize("tau_s", [50e-6, 75e-6, 750e-6])
@pytest.mark.parametrize("audio_rate", [2000, 4000, 8000, 11025, 48e3, 192e3])
def test_deemphasis_is_the_analogue_one_at_every_rate(demodulate, audio_rate, tau_s):
    tones_hz = np.linspace(0.04, 0.38, 6) * min(audio_rate, 48e3)
    x = modulated("fm", 48e3, tones_hz, 0.2)
    audio = demodulate(x, "fm", 48e3, audio_rate, deemphasis_s=tau_s)
    wanted_db = db(1 / (1 + 2j * np.pi * tones_hz * tau_s))
    np.testing.assert_allclose(gains_db(audio, audio_rate, tones_hz), wanted_db, atol=0.1)


@pytest.mark.parametrize(
    ("mode", "options", "flat_hz", "stopped_hz"),
    [
        ("nfm", {"deemphasis_s": 0}, [300, 3000], [5000, 12_000]),
        ("wfm", {"deemphasis_s": 0}, [100, 15_000], [19_000, 38_000, 57_000]),
        ("am", {"agc": False}, [300, 5000], [7500, 10_000]),
        ("am", {"agc": False, "audio_bandwidth_hz": 2500}, [300, 2500], [3750]),
        ("usb", {"agc": False}, [300, 3000], [-300, -1000, -3000, 3600]),
        ("lsb", {"agc": False}, [300, 3000], [-300, -1000, -3000, 3600]),
    ],
)
def test_the_band_is_flat_and_the_rest_is_stopped(
    demodulate, mode, options, flat_hz, stopped_hz
):
    rate, audio_rate = RATES.get(mode, (48e3, 24e3))
    x = modulated(mode, rate, np.array(flat_hz + stopped_hz), 0.5)
    audio = demodulate(x, mode, rate, audio_rate, **options) / (
        0.9 if "fm" in mode else 1
    )
    assert abs(gains_db(audio[:2], audio_rate, flat_hz)).max() < 0.1
    assert db(audio[2:, 6000:-1000]).max() < -58


def test_cw_keeps_only_what_is_near_0_hz(demodulate):
    offsets_hz = np.array([-250, 0, 250, -550, 550, -1400])
    audio = demodulate(modulated("usb", 4e3, offsets_hz), "cw", 4e3, 8e3, agc=False)
    assert abs(gains_db(audio[:3], 8e3, 700 + offsets_hz[:3])).max() < 0.1
    assert db(audio[3:, 1000:-1000]).max() < -58


@pytest.mark.parametrize("mode", ["fm", "nfm", "wfm"])
def test_only_the_bare_discriminator_gives_a_carrier_offset_as_dc(demodulate, mode):
    rate, audio_rate = RATES.get(mode, (48e3, 16e3))
    audio = demodulate(modulated("usb", rate, 2000, 0.5), mode, rate, audio_rate)
    np.testing.assert_allclose(audio[-2000:-200], 0.4 if mode == "fm" else 0, atol=1e-4)


def test_the_audio_has_no_delay(demodulate):
    audio = demodulate(modulated("fm", 25e3, 2000), "fm", 25e3, 11025)
    assert abs(tone_in(audio, 11025, 2000)[0] - 1) < 2e-3


@pytest.mark.parametrize("mode", ["am", "usb", "cw"])
def test_the_agc_meets_a_jump_unclipped_and_comes_back_at_30_db_a_second(
    demodulate, mode
):
    t = times(12e3, 4)
    level = np.interp(t, [1, 1.002, 1.5, 1.502], [1e-3, 1e-1, 1e-1, 1e-3])
    audio = demodulate(level * modulated(mode, 12e3, 1003, 4, depth=0.5), mode, 12e3)
    peaks = abs(audio).reshape(-1, 600).max(1) / (0.45 if mode == "am" else 0.9)
    np.testing.assert_allclose(peaks[[10, 19, 28, 60, 78]], 1, atol=0.03)
    assert db(peaks[50] / peaks[40]) == pytest.approx(15, abs=0.3)
    assert abs(audio).max() <= (1 if mode == "am" else 0.99)


def broadcast(rate, left_hz, right_hz, pilot=0.09, clock=1.0):
    """The angle is the true integral, as a transmitter's is."""
    t, pilot_hz = times(rate, 0.4) * clock, 19e3

    def integral(hz, lead=0.0):  # of cos(2 pi hz t + lead)
        return np.sin(2 * np.pi * hz * t + lead) / hz

    total = pilot * integral(pilot_hz, 1 - np.pi / 2)
    for hz, sign in ((left_hz, 1), (right_hz, -1)):
        sides = sum(integral(2 * pilot_hz + side, 2 - np.pi / 2) for side in (hz, -hz))
        total = total + 0.45 * (integral(hz) + bool(pilot) * sign * sides / 2)
    return np.exp(75e3j * total)


@pytest.mark.parametrize("clock", [1, 1 + 2e-4])
@pytest.mark.parametrize("rates", [(240e3, 48e3), (250e3, 44100), (1e6, 48e3)])
@pytest.mark.parametrize("tones_hz", [(1000, 400), (14_000, 6000)])
def test_stereo_separation(demodulate, rates, tones_hz, clock):
    x = broadcast(rates[0], *tones_hz, clock=clock)
    audio = demodulate(x, "wfm", *rates, stereo=True, deemphasis_s=0)
    window = np.kaiser(8000, 14)
    turns = np.exp(2j * np.pi * clock * np.outer(tones_hz, np.arange(8000)) / rates[1])
    sizes = abs(turns * window @ audio[8000:16_000]) * 2 / window.sum()  # [tone, channel]
    np.testing.assert_allclose(sizes.diagonal(), 0.81, rtol=0.02)
    assert db(sizes[::-1].diagonal() / sizes.diagonal()).max() < -50


def test_a_noisy_mono_station_is_mono(demodulate):
    x = broadcast(240e3, 1000, 400, pilot=0)
    x += np.random.default_rng(0).standard_normal((len(x), 2)) @ [0.07, 0.07j]
    audio = demodulate(x, "wfm", 240e3, 48e3, stereo=True)[200:-200]
    assert (audio[:, 0] == audio[:, 1]).all()
    assert relative_error(audio[:, 0], demodulate(x, "wfm", 240e3, 48e3)[200:-200]) < 1e-5


def test_the_squelch_cuts_no_syllable_and_holds_through_a_fade(demodulate):
    """At -30 dB: under it, over it, a short drop, between the thresholds, and gone."""
    t = times(24e3, 3)
    steps = np.searchsorted([0.503, 1.0, 1.1, 1.2, 2.0], t)
    x = modulated("nfm", 24e3, 1003, 3) * 10 ** (
        np.array([-31, -29, -60, -10, -32, -34])[steps] / 20
    )
    plain = demodulate(x, "nfm", 24e3, 8e3)
    audio = demodulate(x, "nfm", 24e3, 8e3, squelch_db=-30)
    first, last = np.flatnonzero(audio)[[0, -1]] / 8e3
    assert 0.503 - 0.02 < first < 0.503
    assert last == pytest.approx(2.25, abs=0.02)
    assert relative_error(audio[4032:17_800], plain[4032:17_800]) < 1e-6


def test_each_stream_has_its_own_squelch_and_a_later_call_has_none(demodulate):
    x = np.tile(0.1 * modulated("nfm", 8e3, 500, 0.2), (2, 2, 1))
    audio = demodulate(x, "nfm", 8e3, squelch_db=[[-21, -19], [np.inf, -np.inf]])
    assert audio.any(-1).tolist() == [[True, False], [False, True]]
    assert demodulate(x, "nfm", 8e3).any(-1).all()


def test_the_stream_takes_a_new_squelch_midway(real_device):
    x = np.tile(0.1 * modulated("nfm", 8e3, 500, 0.2), (2, 1)).astype(np.complex64)
    demodulator = stream.Demodulator(
        "nfm", 8e3, squelch_db=[-30, -10], squelch_hang_s=0, device=real_device
    )
    assert demodulator.output_count(1600) == 1472
    assert demodulator(x).any(1).tolist() == [True, False]
    demodulator.set_squelch_db([-10, -30])
    assert demodulator(x)[:, 64:].any(1).tolist() == [False, True]
    with pytest.raises(ValueError, match="squelch_db has 3 values; use 1, or 2"):
        demodulator.set_squelch_db([1, 2, 3])
    demodulator.reset()
    with pytest.raises(ValueError, match="squelch_db has 2 values; use 1"):
        demodulator(x[0])


def test_a_new_squelch_between_streams_keeps_the_clipped_count():
    demodulator = stream.Demodulator("fm", 48e3, output_type="i16", device="cpu")
    tone = np.exp(2j * np.pi * 10e3 / 48e3 * np.arange(2000)).astype("c8")
    clipped = 0
    for _ in range(2):
        audio = np.concatenate([demodulator(tone), demodulator.flush()])
        clipped += np.count_nonzero(audio == 32767)
        demodulator.set_squelch_db(-50)
        assert demodulator.clipped_count == clipped > 1900


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30, 1e4])
@pytest.mark.parametrize("mode", MODES)
def test_one_bad_sample_is_soon_forgotten(demodulate, mode, bad):
    rate, audio_rate = (120e3, 24e3) if mode == "wfm" else (8e3, 8e3)
    x = modulated(mode, rate, 1003, 0.6 if "fm" in mode else 4)
    call = functools.partial(
        demodulate, squelch_db=-20, stereo=mode == "wfm", audio_rate_hz=audio_rate
    )
    clean = call(x, mode, rate)
    x[500] = bad
    audio = call(x, mode, rate)
    assert np.isfinite(audio).all()
    assert relative_error(audio[-2000:], clean[-2000:]) < 1e-4


@pytest.mark.parametrize("mode", MODES)
def test_audio_is_under_30_ms_late(mode):
    for audio_rate in (6401, 8e3, 12_801, 22050, 48e3):
        demodulator = stream.Demodulator(mode, 48e3, audio_rate, device="cpu")
        late_s = [
            n / 48e3 - demodulator.output_count(n) / audio_rate for n in range(0, 4800, 7)
        ]
        assert max(late_s) < 0.03


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": np.ones(9)}, "the input is real; use complex samples"),
        ({"mode": None}, "mode is None; use fm, nfm"),
        ({"fs": 0}, "fs is 0; use a positive number"),
        ({"audio_rate_hz": 0}, "audio_rate_hz is 0; use a positive number"),
        ({"deemphasis_s": -1}, "deemphasis_s is -1; use a number from 0 up"),
        ({"squelch_db": np.nan}, "squelch_db is nan; use -300 to 300, or None"),
        ({"squelch_db": [1j]}, "squelch_db holds complex values"),
        ({"squelch_db": []}, "squelch_db has 0 values"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        signal.demodulate(**{"x": np.ones(9, "c8"), "mode": "nfm", "fs": 8e3} | options)


@pytest.mark.parametrize("shape", [(0,), (1,), (0, 7), (3, 0), (2, 3, 26)])
def test_every_shape_gives_its_count(demodulate, shape):
    audio = demodulate(np.ones(shape), "nfm", 25e3, 8e3)
    assert audio.shape == (*shape[:-1], -(-shape[-1] * 8 // 25))


def test_real_speech_matches_its_authors_audio(demodulate, recordings):
    raw = np.fromfile(recordings / "nfm_voice_144.47M_140k.cu8", np.uint8)
    x = (raw.reshape(-1, 2) - 127.5) / 128 @ [1, 1j]
    x *= np.exp(-2j * np.pi * 30e3 / 140e3 * np.arange(len(x)))
    channel = scipy_signal.resample_poly(
        x, 1, 5, window=scipy_signal.firwin(201, 6e3, fs=140e3)
    )
    audio = demodulate(channel, "nfm", 28e3, 8e3, deviation_hz=3e3, squelch_db=-30)
    first, last = np.flatnonzero(audio)[[0, -1]] / 8e3
    assert 0.922 - 0.02 < first < 0.922
    assert last == pytest.approx(4.522 + 0.25, abs=0.03)
    assert abs(audio[12_000:34_000].mean()) < 1e-3  # the carrier is 271 Hz high
    assert 0.4 < abs(audio[12_000:34_000]).max() < 1

    band = scipy_signal.butter(4, [300, 2400], "band", fs=8e3, output="sos")
    theirs = wavfile.read(recordings / "nfm_voice_reference_audio_8k.wav")[1]
    a, b = (scipy_signal.sosfiltfilt(band, y)[12_000:34_000] for y in (audio, theirs))
    likeness = scipy_signal.resample_poly(scipy_signal.correlate(a, b), 8, 1)
    assert abs(likeness).max() / np.linalg.norm(a) / np.linalg.norm(b) > 0.93


def test_the_rates_in_the_limits_are_the_real_ones():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    rows = re.findall(r"(?m)^\| (`.*) \| ([\d,]+) to ([\d,]+) \| (\d+) or more \|$", page)
    assert len(rows) == 6
    for names, *numbers in rows:
        low, high, least_audio = (int(n.replace(",", "")) for n in numbers)
        for mode in re.findall(r"`(\w+)`", names):
            make = functools.partial(stream.Demodulator, mode, stereo="stereo" in names)
            make(low, 48e3)
            make(high, 48e3)
            for rate in (low - 1, high + 1):
                with pytest.raises(ValueError, match=f"samp_rate is {rate};"):
                    make(rate, 48e3)
            make(low, least_audio)
            with pytest.raises(ValueError, match="audio_rate_hz is"):
                make(low, least_audio - 1)
