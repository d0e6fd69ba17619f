"""The ports and the samples of the channelizer, the resampler and Welch, from GRC."""

import numpy as np
import pytest
from graphs import run
from graphs.companion import RATE_HZ, between_files

TONE = np.exp(2j * np.pi * 3e3 / RATE_HZ * np.arange(102400)).astype(np.complex64)
TYPES = {"complex": np.complex64, "float": np.float32}


def outputs(canvas, ports=1):
    graph = canvas.build()
    run(graph)
    return [np.array(getattr(graph, f"out{i}").data()) for i in range(ports)]


@pytest.mark.parametrize(
    ("fields", "vlen", "levels"),
    [
        ({}, 1, [1, 0, 0, 0]),
        ({"taps": "", "channel_map": "", "channel_freqs_hz": ""}, 1, [1, 0, 0, 0]),
        ({"numchans": 1024, "channel_map": "[3, 1020]"}, 1, [1, 0]),
        ({"numchans": 1024, "channel_map": "1020, 3"}, 1, [0, 1]),
        ({"numchans": 1024, "channel_freqs_hz": "3e3", "device": "cpu"}, 1, [1]),
        (
            {"numchans": 1024, "channel_map": [2, 3, 4], "vector_output": True},
            3,
            [0, 1, 0],
        ),
    ],
)
def test_the_channelizer_has_an_output_for_each_channel(tmp_path, fields, vlen, levels):
    ports = len(levels) // vlen
    canvas = between_files(tmp_path, "channelizer", fields, [TONE], ports, vlen)
    last = [y[-vlen:] for y in outputs(canvas, ports)]
    np.testing.assert_allclose(abs(np.concatenate(last)), levels, atol=1e-4)


@pytest.mark.parametrize(
    ("fields", "given", "output", "level"),
    [
        ({}, "complex", "complex", 1),
        ({"taps": ""}, "complex", "complex", 1),
        ({"input_type": "f32", "align": "centered"}, "float", "float", 1),
        ({"input_type": "f32", "tap_type": "complex"}, "float", "complex", 1),
        ({"tap_type": "complex", "taps": "[2j] * 13"}, "complex", "complex", 2j),
    ],
)
def test_the_resampler_settles_at_its_gain(tmp_path, fields, given, output, level):
    fields = {"interpolation": 13, "decimation": 15, **fields}
    ones = np.ones((1, 3000), TYPES[given])
    [y] = outputs(between_files(tmp_path, "resampler", fields, ones, output=output))
    assert len(y) == 2600
    np.testing.assert_allclose(y[100:-100], level, atol=1e-3)


@pytest.mark.parametrize(
    ("fields", "given", "bins"),
    [
        ({}, "complex", 1024),
        ({"window": '"kaiser", 8'}, "complex", 1024),
        ({"nperseg": 3, "window": "1, 2, 1"}, "complex", 3),
        ({"input_type": "f32", "nfft": 2048, "window": "window.WIN_HANN"}, "float", 1025),
    ],
)
def test_pwelch_has_a_port_for_its_bins(tmp_path, fields, given, bins):
    fields = {"scaling": "spectrum", "averages": 10_000, **fields}
    ones = np.ones((1, 3000), TYPES[given])
    [spectrum] = outputs(
        between_files(tmp_path, "pwelch", fields, ones, 1, bins, "float")
    )
    assert (len(spectrum), spectrum[0]) == (bins, pytest.approx(1))
