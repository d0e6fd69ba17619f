"""gpudsp listen on real transmissions, judged by their authors' audio and a decoder."""

import shutil
import subprocess

import numpy as np
import pytest
from graphs.listening import Band, assert_heard, rows_in
from scipy import signal
from scipy.io import wavfile

VOICE = "nfm_voice_144.47M_140k.cu8"
MESSAGES = {
    "pocsag512_audio_22050.wav": [
        "Address:  273040  Function: 3  Alpha:   512 B SIDE ZZZZZZ"
    ],
    "swiatowid_afsk1200_audio_48k.wav": [
        "=ER;MN;12368;15407;10;105;1481;33;4237",
        "=M1;STS;00000000000000001111100000001000",
    ],
}


@pytest.mark.parametrize("channels", ["--select 144.5M", "--spacing 10k"])
def test_the_voice_is_its_authors(command, recordings, device, channels):
    """Its skirts lift the channels beside it by 20 dB, and the radio has a spike."""
    flags = f"{channels} --mode nfm --audio-rate 8k --device {device}"
    command(f"listen {recordings / VOICE} {flags} -o out")
    (row,) = rows_in()
    assert_heard([row], [(30e3, 0.922, 4.522)], 144.47e6)
    assert row.snr_db == pytest.approx(55.5, abs=2)

    _, reference = wavfile.read(recordings / "nfm_voice_reference_audio_8k.wav")
    speech = signal.butter(4, (300, 2400), "bandpass", fs=8000, output="sos")
    ours = signal.sosfiltfilt(
        speech, np.r_[np.zeros(round(row.start_s * 8000)), row.audio]
    )
    ours, theirs = ours[12000:34000], signal.sosfiltfilt(speech, reference)[12000:34000]
    likeness = (
        signal.correlate(ours, theirs) / np.linalg.norm(ours) / np.linalg.norm(theirs)
    )
    assert abs(likeness).max() > 0.93  # the stock blocks' audio has 0.94


def test_the_voice_when_it_fills_the_recording(command, recordings):
    span = "--bytes 420000:1120000 --format cu8"
    command(f"listen {recordings / VOICE} {span} --select 144.5M -o out")
    assert_heard(rows_in(), [(30e3, 0, 2.5)], 144.47e6, 1e-6)


def decoded(audio):
    decoder = "multimon-ng -q -a POCSAG512 -a AFSK1200 -t raw -".split()
    done = subprocess.run(
        decoder, input=audio, capture_output=True, check=True, timeout=60
    )
    return done.stdout.decode(errors="replace")


@pytest.mark.skipif(not shutil.which("multimon-ng"), reason="needs multimon-ng")
def test_a_pager_and_packets_decode_from_a_crowded_band(command, recordings, device):
    band, offsets_hz = Band(200e3, 5.0), (-50e3, 25e3)
    for name, offset_hz in zip(MESSAGES, offsets_hz, strict=True):
        rate_hz, audio = wavfile.read(recordings / name)
        audio = signal.resample_poly(
            audio / abs(audio.astype(float)).max(), 200_000, rate_hz
        )
        phase = np.cumsum(audio) * 2 * np.pi * 3.5e3 / 200e3
        band.add(offset_hz, 25, band.times(0.2)[: len(phase)], np.exp(1j * phase))
    for step in sorted(set(range(-7, 8)) - {-4, 2}):
        band.fm(12.5e3 * step, 35, 0.1, tone_hz=800 + 20 * step)
    flags = f"--spacing 12.5k --mode fm --audio-rate 22050 --device {device}"
    done = command(f"{band.save()} {flags} -o out -o - --monitor 99.95M")

    rows = {row.freq_hz - 100e6: row for row in rows_in()}
    assert len(rows) == len(rows_in()) == 15
    for messages, offset_hz in zip(MESSAGES.values(), offsets_hz, strict=True):
        text = decoded(np.round(rows[offset_hz].audio * 32767).astype("<i2").tobytes())
        assert [message for message in messages if message not in text] == []
    assert "512 B SIDE ZZZZZZ" in decoded(done.stdout)
