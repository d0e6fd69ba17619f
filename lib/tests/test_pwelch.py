"""The pwelch block in flowgraphs: its spectra, its tags and its setters."""

import numpy as np
import pmt
import pytest
import scipy.signal
from gnuradio import blocks, fft, gpudsp, gr
from gnuradio.gpudsp.bench import reference
from gpudsp import stream
from graphs import (
    Feed,
    assert_close,
    bursts,
    post,
    run,
    source,
    tags_of,
    time_tag,
    until,
    wait,
)
from operations.samples import noise, random_taps


def sink_for(block):
    return blocks.vector_sink_f(block.output_signature().sizeof_stream_item(0) // 4)


def spectra(sink):
    return np.reshape(
        sink.data(), (-1, sink.input_signature().sizeof_stream_item(0) // 4)
    )


def through(*chain):
    graph, sink = gr.top_block(), sink_for(chain[-1])
    graph.connect(*chain, sink)
    run(graph)
    return sink


def by_scipy(x, nperseg, fs=1.0, **options):
    x = x.astype(np.result_type(x, float))
    options = {"detrend": False, "return_onesided": x.dtype.kind != "c", **options}
    return scipy.signal.welch(x, fs, nperseg=nperseg, **options)[1]


@pytest.mark.parametrize("burst", [7, 5000])
def test_a_spectrum_for_each_average_and_one_for_the_rest(device, burst):
    x, block = noise(2000), gpudsp.pwelch(100, 8, samp_rate=1e3, device=device)
    wanted = [by_scipy(x[s : s + 450], 100, 1e3) for s in range(0, 2000, 400)]
    for _ in range(2):  # a second run starts afresh
        sink = through(source(x), bursts(burst), block)
        assert_close(spectra(sink), wanted)
        assert tags_of(sink, "averages") == list(enumerate([8, 8, 8, 8, 7]))
    assert tags_of(sink, "rx_rate")[4] == (4, 2.5)
    assert tags_of(sink, "bin_width_hz")[4] == (4, 10)


def test_little_room_loses_no_spectrum(device):
    x, block = noise(3000), gpudsp.pwelch(64, 1, noverlap=61, device=device)
    block.set_max_noutput_items(5)
    wanted = [by_scipy(x[s : s + 64], 64) for s in range(0, 2937, 3)]
    assert_close(spectra(through(source(x), block)), wanted)


def test_options_reach_the_core(device):
    x = noise(3000) + 5
    options = {
        "noverlap": 10,
        "nfft": 128,
        "scaling": "spectrum",
        "window": ("kaiser", 7),
    }
    block = gpudsp.pwelch(
        90, 99, detrend=True, db=True, shift=True, device=device, **options
    )
    wanted = np.fft.fftshift(by_scipy(x, 90, detrend="constant", **options))
    assert_close(10 ** (spectra(through(source(x), block))[0] / 10), wanted)


def test_real_input_has_one_side(device):
    x, block = (
        noise(3000).real.copy(),
        gpudsp.pwelch(64, 999, input_type="f32", device=device),
    )
    assert block.bins() == 33
    assert_close(spectra(through(source(x), block))[0], by_scipy(x, 64))


@pytest.mark.parametrize(
    ("window", "values"),
    [
        ("bartlett", scipy.signal.get_window("bartlett", 50)),
        ("tukey", scipy.signal.get_window("tukey", 50)),
        (fft.window.WIN_HANN, np.hanning(50)),
        (fft.window.blackman_harris(50), fft.window.blackman_harris(50)),
        (tuple(range(50)), np.arange(50.0)),
    ],
    ids=["bartlett", "tukey", "type", "list", "tuple"],
)
def test_windows(window, values):
    x, block = noise(1000), gpudsp.pwelch(50, 99, window=window)
    assert_close(spectra(through(source(x), block))[0], by_scipy(x, 50, window=values))


def test_a_spectrum_for_each_channel_of_a_channelizer(device):
    x, taps = noise(8 * 1000), random_taps(64)
    split = gpudsp.channelizer(8, taps, vector_output=True, samp_rate=8e3, device=device)
    sink = through(source(x), split, gpudsp.pwelch(128, 99, vlen=8, device=device))
    wanted = by_scipy(reference.channelize(x, taps, 8, 8).T, 128, 1e3)
    assert_close(spectra(sink).reshape(8, 128), wanted)
    assert tags_of(sink, "channel_freqs_hz")[0][1][1] == 1e3


@pytest.mark.parametrize("burst", [7, 5000])
def test_no_spectrum_mixes_two_frequencies(device, burst):
    x = noise(1500)
    tags = [time_tag(0, 10, 0.5), (0, "rx_rate", 1e3), (0, "rx_freq", 1e8)]
    tags += [(130, "rx_freq", 1e8), (630, "rx_freq", 2e8), (700, "note", 1)]
    tags += [(1100, "rx_rate", 2e3)]
    block = gpudsp.pwelch(100, 4, noverlap=0, device=device)
    sink = through(source(x, tags), bursts(burst), block)

    spans = [(0, 400, 1e3), (400, 630, 1e3), (630, 1030, 1e3), (1100, 1500, 2e3)]
    assert_close(
        spectra(sink), [by_scipy(x[a:b], 100, fs, noverlap=0) for a, b, fs in spans]
    )
    assert tags_of(sink, "rx_freq") == list(enumerate([1e8, 1e8, 2e8, 2e8]))
    assert tags_of(sink, "averages") == list(enumerate([4, 2, 4, 4]))
    times = [sum(time) for _, time in tags_of(sink, "rx_time")]
    assert times == pytest.approx([10.5, 10.9, 11.13, 11.6], abs=1e-9)
    assert (tags_of(sink, "note"), tags_of(sink, "flagged")) == ([(2, 1)], [])


def test_missing_samples_flag_their_spectrum():
    tags = [time_tag(0, 10, 0.0), time_tag(300, 10, 0.3), time_tag(550, 12, 0.0)]
    sink = through(
        source(noise(1200), tags), gpudsp.pwelch(100, 4, noverlap=0, samp_rate=1e3)
    )
    assert tags_of(sink, "flagged") == [(1, True)]
    times = [sum(time) for _, time in tags_of(sink, "rx_time")]
    assert times == pytest.approx([10, 10.4, 12.25], abs=1e-9)


def test_other_tags_stay_with_their_samples():
    tags = [time_tag(0, 5, 0.5), (3, "averages", 3), (66, "flagged", True)]
    tags += [(162, "note", 1), (164, "rx_freq", 1.0)]
    sink = through(source(noise(236), tags), gpudsp.pwelch(16, 8))
    assert tags_of(sink, "averages") == list(enumerate([8, 8, 3, 8]))
    assert tags_of(sink, "flagged") == [(0, True), (1, True)]
    assert (tags_of(sink, "note"), tags_of(sink, "rx_time")) == (
        [(2, 1)],
        [(0, (5, 0.5))],
    )


def test_max_holds_a_burst_until_a_retune(device):
    x = np.zeros(640, np.complex64)
    x[64:128] = 1
    options = {"noverlap": 0, "scaling": "spectrum", "mode": "max", "device": device}
    sink = through(source(x, [(384, "rx_freq", 1.0)]), gpudsp.pwelch(64, 2, **options))
    assert spectra(sink)[:, 0] == pytest.approx([1, 1, 1, 0, 0], abs=1e-6)


@pytest.mark.parametrize("burst", [7, 5000])
def test_a_median_of_detrended_segments_ends_at_a_retune(device, burst):
    x = (noise(2000) + np.linspace(0, 9, 2000)).astype(np.complex64)
    options = {"noverlap": 0, "detrend": "linear"}
    block = gpudsp.pwelch(100, 7, mode="median", device=device, **options)
    sink = through(source(x, [(1150, "rx_freq", 1.0)]), bursts(burst), block)
    spans = [(0, 700), (700, 1150), (1150, 1850), (1850, 2000)]
    wanted = [by_scipy(x[a:b], 100, average="median", **options) for a, b in spans]
    assert_close(spectra(sink), wanted, 1e-5)
    assert tags_of(sink, "averages") == list(enumerate([7, 4, 7, 1]))


def test_the_kurtosis_flags_a_carrier_and_pulses(device):
    time = np.arange(64 * 400 + 64)
    tones = np.exp(2j * np.pi * np.outer([20, 90], time) / 128)
    x = noise(time.size) + tones[0] + tones[1] * (time % 4000 < 200)
    block = gpudsp.pwelch(128, 400, device=device)
    block.set_mode("kurtosis")
    (got,) = spectra(through(source(x.astype(np.complex64)), block))
    low, high = block.kurtosis_thresholds(1e-5)
    assert {20} <= set(np.flatnonzero(got < low)) <= {19, 20, 21}
    assert {90} <= set(np.flatnonzero(got > high)) <= {89, 90, 91}
    same = stream.Welch(128, 400, mode="kurtosis").kurtosis_thresholds(1e-5)
    assert (low, high) == pytest.approx(same)


def test_the_thresholds_that_the_help_in_grc_gives():
    block = gpudsp.pwelch(1024, 100, mode="kurtosis", device="cpu")
    assert block.kurtosis_thresholds(1e-3) == pytest.approx((0.53, 2.05), abs=0.005)


def test_setters_close_the_open_average(device, log):
    x, block = noise(1300), gpudsp.pwelch(100, 4, noverlap=0, device=device)
    graph, feed, sink = gr.top_block(), Feed(x), sink_for(block)
    graph.connect(feed, block, sink)
    graph.start()
    feed.allowed = 600
    until(lambda: block.nitems_read(0) == 600)
    block.set_window("boxcar")
    block.set_samp_rate(10)
    # The block's thread handles a message before it takes more samples.
    post(block, {"averages": 2, "mode": "exponential", "alpha": 1, "window": "nope"})
    until(lambda: block.empty_p(pmt.intern("cmd")))
    feed.allowed = len(x)
    wait(graph)

    wanted = [by_scipy(x[a:b], 100, noverlap=0) for a, b in ((0, 400), (400, 600))]
    wanted += [
        by_scipy(x[s : s + 100], 100, 10, window="boxcar") for s in (700, 900, 1100, 1200)
    ]
    assert_close(spectra(sink), wanted)
    assert "window is unchanged: window is 'nope'" in str(log)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nperseg": -1}, "nperseg is -1; use 1 to"),
        ({"averages": 0}, "averages is 0; use 1 to"),
        ({"noverlap": 8}, r"noverlap is 8; use 0 or more, and less than nperseg \(8\)"),
        ({"nfft": 7}, r"nfft is 7; use nperseg \(8\) to"),
        ({"window": [1] * 9}, r"the window has 9 values; give nperseg \(8\)"),
        ({"window": []}, "the window has 0 values"),
        ({"window": [0] * 8}, "the window is all zeros"),
        ({"window": "nope"}, "window is 'nope'"),
        ({"window": fft.window.WIN_TUKEY}, "WIN_TUKEY, which needs a parameter"),
        ({"scaling": "psd"}, "scaling is 'psd'; use density, spectrum or raw"),
        ({"alpha": 0}, "alpha is 0; use a value above 0"),
        ({"detrend": "cubic"}, "detrend is 'cubic'; use False, 'constant' or 'linear'"),
        ({"vlen": 0}, "vlen is 0"),
        ({"input_type": "f32", "shift": True}, "shift is for two-sided spectra"),
    ],
)
def test_a_bad_argument_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.pwelch(**{"nperseg": 8, "averages": 2, **arguments})


def test_the_433_mhz_recording_has_scipys_spectrum(recordings, real_device):
    path = recordings / "sensible_living_433.92M_250k.cu8"
    block = gpudsp.pwelch(4096, 99, input_type="cu8", samp_rate=250e3, device=real_device)
    (got,) = spectra(through(blocks.file_source(2, str(path)), block))
    x = ((np.fromfile(path, np.uint8) - 127.5) / 128).view(complex)
    np.testing.assert_allclose(got, by_scipy(x, 4096, 250e3), rtol=1e-4)
    assert np.fft.fftfreq(4096, 1 / 250e3)[got.argmax()] == pytest.approx(6100, abs=61)


@pytest.mark.parametrize("burst", [50, 5000])
def test_a_late_first_time_dates_no_earlier_spectrum(burst):
    """Or the tags would depend on how the stream was cut into calls."""
    block = gpudsp.pwelch(100, 1, noverlap=0, samp_rate=100, device="cpu")
    sink = through(source(noise(400), [time_tag(250, 9, 0.5)]), bursts(burst), block)
    assert tags_of(sink, "rx_time") == [(2, (9, 0.0)), (3, (10, 0.0))]
