"""Real transmissions, through real flowgraphs, into real decoders."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from graphs import TIMEOUT_S, attach_sinks, data, run, source

ADSB = "adsb_modes1_1090M_2000k.cu8"


def channelize_recording(recordings, folder, device, channel):
    """Moves the recording to one of eight channels, and writes a file for each."""
    raw = np.fromfile(recordings / "sensible_living_433.92M_250k.cu8", np.uint8)
    x = ((raw - np.float32(127.5)) / 128 * 0.7).astype(np.float32).view(np.complex64)
    graph, block = gr.top_block(), gpudsp.channelizer(8, samp_rate=2e6, device=device)
    assert ("fused" if device == "cuda" else "cpu") in block.plan()
    graph.connect(
        source(x),
        filter.rational_resampler_ccf(8, 1),
        blocks.rotator_cc(2 * np.pi * channel / 8),
        block,
    )
    paths = [folder / f"channel{k}_433.92M_250k.cf32" for k in range(8)]
    sinks = [blocks.file_sink(8, str(path)) for path in paths]
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    run(graph)
    return paths


def decode(path):
    done = subprocess.run(
        ["rtl_433", "-F", "json", "-r", path],
        capture_output=True,
        text=True,
        check=True,
        timeout=TIMEOUT_S,
    )
    messages = map(json.loads, done.stdout.splitlines())
    return [
        (m["model"], m.get("module_id"), m.get("sensor_value"), m.get("mic"))
        for m in messages
    ]


@pytest.mark.parametrize("channel", [3, 6])
def test_rtl_433_hears_the_sensor_in_its_channel_only(
    recordings, tmp_path, real_device, channel
):
    if not shutil.which("rtl_433"):
        pytest.skip("needs rtl_433")
    heard = [
        decode(path)
        for path in channelize_recording(recordings, tmp_path, real_device, channel)
    ]
    sensor = [("SensibleLiving-Moisture", 24621, 1000, "CRC")]
    assert heard == [sensor if k == channel else [] for k in range(8)]


def resample_adsb(recordings, folder, device):
    """From 2 MS/s to the 2.4 that the decoder takes, in a file of bytes again."""
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(
        blocks.file_source(2, str(recordings / ADSB)),
        gpudsp.resampler(6, 5, input_type="cu8", device=device),
        sink,
    )
    run(graph)
    levels = np.round(data(sink).view(np.float32) * 128 + 127.5)
    np.clip(levels, 0, 255).astype(np.uint8).tofile(folder / "adsb_2400k.cu8")
    return folder / "adsb_2400k.cu8"


def decode_adsb(path):
    done = subprocess.run(
        ["dump1090-mutability", "--ifile", path, "--raw"],
        capture_output=True,
        text=True,
        check=True,
        timeout=TIMEOUT_S,
    )
    return [bytes.fromhex(line.strip("*;")) for line in done.stdout.split()]


def test_dump1090_hears_the_aircraft_only_after_resampling(
    recordings, tmp_path, real_device
):
    if not shutil.which("dump1090-mutability"):
        pytest.skip("needs dump1090-mutability")
    assert decode_adsb(recordings / ADSB) == []
    messages = decode_adsb(resample_adsb(recordings, tmp_path, real_device))
    assert len(messages) >= 240
    assert {m[1:4].hex() for m in messages if m[0] >> 3 == 17} == {"4d2023"}


def test_the_effelsberg_recording(device, recordings):
    raw = np.fromfile(
        recordings / "effelsberg_b2016_dualpol.dada", np.int8, offset=4096
    ).reshape(-1, 2, 2)
    graph = gr.top_block()
    # A boxcar makes the frames plain FFTs, so the continuum is the mean over the samples.
    correlator = gpudsp.xcorr(
        2,
        32,
        500,
        taps=[128 / 32] * 32,
        mode="continuum",
        input_type="ci8",
        device=device,
    )
    for i in range(2):
        graph.connect(source(raw[:, i].copy()), (correlator, i))
    (sink,) = attach_sinks(graph, correlator)
    run(graph)
    assert data(sink) == pytest.approx([20.5026, 0.3182 - 0.1992j, 18.4409], abs=1e-4)
