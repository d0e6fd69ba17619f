"""The demodulator in a flowgraph: its samples, its tags and its setters."""

import contextlib

import numpy as np
import pytest
from gnuradio import analog, blocks, gpudsp, gr
from gnuradio.gpudsp import signal
from graphs import (
    Feed,
    assert_close,
    play_out,
    play_to,
    post,
    run,
    running,
    source,
    tags_of,
    time_tag,
    tone,
    until,
    wait,
)
from operations.samples import noise


def connect(first, block, vlen=1):
    graph = gr.top_block()
    graph.connect(first, block)
    sinks = [
        blocks.vector_sink_f(vlen) for _ in range(block.output_signature().max_streams())
    ]
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    return graph, sinks


def through(first, block, vlen=1):
    graph, sinks = connect(first, block, vlen)
    run(graph)
    return sinks


def test_the_discriminator_gives_the_stock_blocks_samples(device):
    x = noise(20_000)
    (ours,) = through(source(x), gpudsp.demodulator("fm", 48e3, device=device))
    (stock,) = through(source(x), analog.quadrature_demod_cf(48e3 / (2 * np.pi * 5e3)))
    assert_close(ours.data(), stock.data())


@pytest.mark.parametrize("most_items", [37, 10**6])
def test_squelch_tags_mark_each_streams_transmissions(device, most_items):
    x = np.outer(tone(0.01, 50_000), [1e-3] * 3).astype(np.complex64)
    x[5000:9000, 0] *= 100
    x[30_000:, 0] *= 100
    x[7000:20_000, 2] *= 100
    options = {"squelch_db": -40, "squelch_hang_s": 0.1}
    block = gpudsp.demodulator("fm", 25e3, 11025, vlen=3, device=device, **options)
    block.set_max_noutput_items(most_items)
    (sink,) = through(source(x), block, 3)
    audio = np.reshape(sink.data(), (-1, 3))
    assert_close(audio, signal.demodulate(x.T, "fm", 25e3, 11025, **options).T, 1e-5)
    changes = np.diff((audio != 0).astype(int), axis=0)
    # A transmission fades in from 0.
    assert tags_of(sink, "squelch_sob") == [tuple(at) for at in np.argwhere(changes > 0)]
    assert tags_of(sink, "squelch_eob") == [
        (n + 1, k) for n, k in np.argwhere(changes < 0)
    ]
    assert [k for _, k in tags_of(sink, "squelch_sob")] == [0, 2, 0]


def test_stereo_has_two_ports_with_the_same_tags(device):
    t = np.arange(30_000) / 240e3
    x = np.exp(1j * (0.4 * np.cos(2 * np.pi * 19e3 * t) + np.cos(2 * np.pi * 39e3 * t)))
    block = gpudsp.demodulator(
        "wfm", 240e3, 48e3, stereo=True, squelch_db=-9, device=device
    )
    sinks = through(source(x.astype(np.complex64), [(1000, "mark", 1)]), block)
    wanted = signal.demodulate(x, "wfm", 240e3, 48e3, stereo=True)
    assert_close(np.transpose([sink.data() for sink in sinks]), wanted, 1e-4)
    assert abs(wanted[:, 0] - wanted[:, 1]).max() > 0.1
    for sink in sinks:
        assert tags_of(sink, "mark") == [(200, 1)]
        assert tags_of(sink, "squelch_sob") == [(0, 0)]


@pytest.mark.parametrize(("rate", "audio_rate"), [(25e3, 22050), (1e6 / 81, 8000.5)])
def test_tags_are_true_at_any_rate(rate, audio_rate):
    tags = [time_tag(12_345, 100, 0.5), (19_999, "last", 1)]
    block = gpudsp.demodulator("nfm", rate, audio_rate, device="cpu")
    (sink,) = through(source(noise(20_000), tags), block)
    assert len(sink.data()) == np.ceil(20_000 * audio_rate / rate)
    assert tags_of(sink, "rx_rate") == [(0, pytest.approx(audio_rate, rel=1e-14))]
    ((at, (whole, fraction)),) = tags_of(sink, "rx_time")
    assert at == round(12_345 * audio_rate / rate)
    late_s = at / audio_rate - 12_345 / rate
    assert (whole, fraction) == (100, pytest.approx(0.5 + late_s, abs=1e-12))
    assert tags_of(sink, "last") == [(round(19_999 * audio_rate / rate), 1)]


def test_a_new_rate_is_followed_by_the_discriminator_too(device):
    tags = [(0, "rx_rate", 20e3), (8000, "rx_rate", 40e3)]
    block = gpudsp.demodulator("fm", 20e3, 10e3, device=device)
    (sink,) = through(source(tone(0.1, 16_000), tags), block)
    audio = np.array(sink.data())
    assert len(audio) == 8000
    assert tags_of(sink, "rx_rate")[-1] == (4000, 20e3)
    np.testing.assert_allclose(audio[50:3800], 2000 / 5000, rtol=1e-5)
    np.testing.assert_allclose(audio[4000:-50], 4000 / 5000, rtol=1e-5)


def test_the_mode_and_the_squelch_change_live_and_lose_no_sample(device):
    block = gpudsp.demodulator(
        "fm", 16e3, 8e3, deviation_hz=2e3, squelch_hang_s=0, agc=False, device=device
    )
    x = 0.1 * tone(1 / 16, 32_000)
    feed = Feed(x)
    graph, (sink,) = connect(feed, block)
    with running(graph):
        play_to(8000, block, feed)
        block.set_mode("usb")
        play_to(16_000, block, feed)
        block.set_squelch_db(-10)
        play_to(24_000, block, feed)
        block.set_squelch_db(None)
        play_out(graph, feed)
    audio = np.reshape(sink.data(), (4, 4000))[:, 50:3700]
    sideband = 0.1 * tone(1 / 8, 4000).real[50:3700]
    np.testing.assert_allclose(
        audio, [0.5 + 0 * sideband, sideband, 0 * sideband, sideband], atol=3e-4
    )
    assert [at // 4000 for at, _ in tags_of(sink, "squelch_sob")][-1] == 2
    assert tags_of(sink, "flagged") == []


def test_messages_do_what_setters_do():
    block = gpudsp.demodulator("fm", 8e3, squelch_db=0, device="cpu")
    graph = gr.top_block()
    probe = blocks.probe_signal_f()
    graph.connect(source(0.1 * tone(1 / 8, 800), repeat=True), block, probe)
    with running(graph):
        post(block, {"squelch_db": -30})
        until(lambda: probe.level() == pytest.approx(0.2))
        post(block, {"mode": "usb"})
        until(lambda: abs(probe.level()) > 0.5 or probe.level() < 0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "ssb"}, "mode is 'ssb'; use fm, nfm, wfm, am, usb, lsb or cw"),
        ({"samp_rate": None}, "samp_rate is not set"),
        ({"audio_rate_hz": 0}, "audio_rate_hz is 0; use a positive number"),
        ({"deemphasis_s": -1}, "deemphasis_s is -1; use a number from 0 up"),
        ({"vlen": 0}, "vlen is 0; use 1 to"),
        ({"vlen": 3, "squelch_db": [1, 2]}, "squelch_db has 2 values; use 1, or 3"),
        ({"input_type": "f32"}, "the input is real"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.demodulator(**{"mode": "nfm", "samp_rate": 8e3, "device": "cpu"} | options)


@pytest.mark.parametrize("audio_rate_hz", [None, 16e3])
def test_the_flowgraphs_rate_left_in_never_gives_another_audio_rate(audio_rate_hz):
    """Companion puts `samp_rate` in every block's field."""
    tuner = gpudsp.tuner([0], 240e3, 24e3, device="cpu")
    block = gpudsp.demodulator("nfm", 240e3, audio_rate_hz, device="cpu")
    graph, sink = gr.top_block(), blocks.vector_sink_f()
    graph.connect(source(tone(0, 24_000)), tuner, block, sink)
    with contextlib.suppress(RuntimeError):  # if it has failed by the end of start()
        graph.start()
    wait(graph)
    if audio_rate_hz:
        assert "is 240000, but the blocks before it give 24000; use that" in block.error()
        assert not sink.data()
    else:
        assert block.error() is None
        assert (len(sink.data()), tags_of(sink, "rx_rate")) == (2400, [(0, 24e3)])
