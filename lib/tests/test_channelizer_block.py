"""The block's samples and arguments."""

import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.filter import pfb
from gnuradio.gpudsp.bench import reference
from gpudsp import stream
from graphs import assert_close, attach_sinks, bursts, frames, run, source, through
from operations.samples import USUAL_FORMATS, noise, random_samples, random_taps


@pytest.mark.parametrize(
    ("numchans", "n_taps", "oversample"),
    [
        (1, 9, 1),
        (4, 8, 1),
        (5, 161, 1),
        (8, 61, 2),
        (8, 64, 4),
        (8, 50, 8),
        (12, 100, 4 / 3),
        (15, 77, 3),
        (64, 700, 1),
    ],
)
def test_gives_the_stock_samples(device, numchans, n_taps, oversample):
    x, taps = noise(20_011), random_taps(n_taps).tolist()
    stock = frames(through(source(x), pfb.channelizer_ccf(numchans, taps, oversample)))
    ours = frames(
        through(source(x), gpudsp.channelizer(numchans, taps, oversample, device=device))
    )
    assert len(ours) == len(x) // round(numchans / oversample)
    assert len(stock) > 0.98 * len(ours)  # it strands a tail
    assert_close(ours[: len(stock)], stock, 1e-5)


def test_fm_that_fills_its_channel_needs_a_wider_pass_band(device):
    """A tone of 1 kHz at a deviation of 5, in channels that are 12.5 kHz apart."""
    t = np.arange(44_000) / 100e3
    x = np.exp(2j * np.pi * 12.5e3 * t + 5j * np.sin(2e3 * np.pi * t)).astype("c8")

    def sinad_db(**width):
        block = gpudsp.channelizer(8, None, 2, channel_map=[1], device=device, **width)
        block.set_taps([])  # which designs them again
        y = frames(through(source(x), block))[:, 0]
        assert_close(stream.Channelizer(8, None, 2, **width)(x)[:, 1], y)
        audio = np.angle(y[101:] * y[100:-1].conj()).astype(float)
        angle = 2 * np.pi * np.arange(len(audio)) / 25
        tone = np.column_stack([np.cos(angle), np.sin(angle)])
        (rest,) = np.linalg.lstsq(tone, audio, rcond=None)[1]
        return 10 * np.log10(audio @ audio / rest)

    assert sinad_db() == pytest.approx(24, abs=0.5)
    assert sinad_db(passband=0.9) == pytest.approx(89, abs=0.5)


def test_reports_taps_as_stock_does():
    taps = random_taps(21).tolist()
    assert gpudsp.channelizer(4, taps).taps() == pfb.channelizer_ccf(4, taps).taps()
    assert gpudsp.channelizer(4, taps).delay_samples() == 10


@pytest.mark.parametrize("n_taps", [3, 161, 1003])
def test_any_number_of_taps(device, n_taps):
    x, taps = noise(5003), random_taps(n_taps)
    got = frames(through(source(x), gpudsp.channelizer(5, taps, device=device)))
    assert_close(got, reference.channelize(x, taps, 5, 5))


@pytest.mark.parametrize("input_type", USUAL_FORMATS)
def test_input_types(device, input_type):
    raw, x = random_samples(np.random.default_rng(0), input_type, (30_001,))
    taps = random_taps(48)
    block = gpudsp.channelizer(
        6, taps, 2, input_type=input_type, device=device, buffer_bytes=8192
    )
    assert_close(frames(through(source(raw), block)), reference.channelize(x, taps, 6, 3))


@pytest.mark.parametrize("vector_output", [False, True])
@pytest.mark.parametrize("channel_map", [None, [7], [5, 0, 5], list(range(15, -1, -1))])
def test_maps_and_vectors(device, channel_map, vector_output):
    x, taps = noise(100_003), random_taps(100)
    block = gpudsp.channelizer(
        16, taps, 4, channel_map=channel_map, vector_output=vector_output, device=device
    )
    wanted = reference.channelize(x, taps, 16, 4)[:, channel_map or slice(None)]
    assert_close(frames(through(source(x), block)), wanted)


def test_fewer_ports_than_channels_may_be_connected(device):
    x, taps = noise(4000), random_taps(32)
    block = gpudsp.channelizer(8, taps, device=device)
    block.set_channel_map([6, 1])
    got = frames(through(source(x), block, ports=2))
    assert_close(got, reference.channelize(x, taps, 8, 8)[:, [6, 1]])


@pytest.mark.parametrize("numchans", [64, 256, 1024])
def test_a_port_for_each_of_many_channels(device, numchans):
    x, taps = noise(300 * numchans), random_taps(4 * numchans)
    got = frames(through(source(x), gpudsp.channelizer(numchans, taps, device=device)))
    assert_close(got, reference.channelize(x, taps, numchans, numchans))


def test_frames_larger_than_the_rings(device):
    numchans = 2**20
    x, taps = noise(3 * numchans + 5), random_taps(numchans + 1)
    block = gpudsp.channelizer(numchans, taps, vector_output=True, device=device)
    assert_close(
        frames(through(source(x), block)),
        reference.channelize(x, taps, numchans, numchans),
    )


@pytest.mark.parametrize("n_samples", [1, 3, 4, 5, 23])
@pytest.mark.parametrize("oversample", [1, 4])
def test_short_streams(device, n_samples, oversample):
    x, taps = noise(n_samples), random_taps(16)
    got = frames(
        through(
            source(x), bursts(1), gpudsp.channelizer(4, taps, oversample, device=device)
        )
    )
    assert_close(got, reference.channelize(x, taps, 4, 4 // oversample))


def test_both_halves_of_the_band_can_be_chosen_by_frequency(device):
    band = {"samp_rate": 26e6, "center_freq": 915e6, "device": device}
    freqs = [915.25e6, 927.75e6, 902.25e6, 914.75e6]
    block = gpudsp.channelizer(104, channel_freqs_hz=freqs, **band)
    assert block.channel_map() == [1, 51, 53, 103]
    assert block.channel_freqs_hz() == freqs
    tones = gpudsp.signal_source(
        freqs_hz=freqs, amplitudes=[1, 2, 3, 4], n_samples=10_400, **band
    )
    np.testing.assert_allclose(
        abs(frames(through(tones, block))[-1]), [1, 2, 3, 4], rtol=1e-4
    )
    with pytest.raises(ValueError, match=r"\[0\] is 929000000.*902000000 to 928000000"):
        gpudsp.channelizer(104, channel_freqs_hz=[929e6], **band)


@pytest.mark.parametrize("n_taps", [100, 100_000])
def test_a_long_filter_does_not_freeze_the_graph(real_device, n_taps):
    block = gpudsp.channelizer(
        500, random_taps(n_taps), channel_map=[3], device=real_device
    )
    (sink,) = through(blocks.null_source(8), blocks.head(8, 10**7), block)
    assert len(sink.data()) == 10**7 // 500


def test_runs_again_from_the_start(device):
    x, taps = noise(10_003), random_taps(40)
    graph, feed, block = (
        gr.top_block(),
        source(x),
        gpudsp.channelizer(4, taps, device=device),
    )
    graph.connect(feed, block)
    sinks = attach_sinks(graph, block)
    for _ in range(3):
        run(graph)
        assert_close(frames(sinks), reference.channelize(x, taps, 4, 4))
        feed.rewind()
        for sink in sinks:
            sink.reset()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"numchans": 0}, "numchans is 0; use 1 to 1048576"),
        ({"numchans": -4}, "numchans is -4"),
        ({"numchans": 2**20 + 1}, "numchans is 1048577"),
        ({"oversample_rate": 1.333}, "oversample_rate is 1.333; use 8/i"),
        ({"oversample_rate": 0.5}, "oversample_rate is 0.5"),
        ({"oversample_rate": 0}, "oversample_rate is 0"),
        ({"oversample_rate": float("nan")}, "oversample_rate is nan"),
        ({"atten": 0}, "atten is 0"),
        ({"passband": 0}, "passband is 0"),
        ({"passband": 0.8}, "passband is 0.8; use up to 0.4, or oversample by 1.8"),
        ({"atten": -3}, "atten is -3"),
        ({"atten": 200}, "atten is 200.*140"),
        ({"taps": [1, float("inf")]}, r"taps\[1\] is inf"),
        ({"taps": np.ones(4, np.complex64)}, "taps is .*real numbers"),
        ({"taps": [[1, 2], [3, 4]]}, "taps is .*flat"),
        ({"taps": "lowpass"}, "taps is 'lowpass'"),
        ({"channel_map": [0, 8]}, r"channel_map\[1\] is 8; use 0 to 7"),
        ({"channel_map": [-1]}, r"channel_map\[0\] is -1"),
        ({"channel_map": [1.5]}, "channel_map is .*integers"),
        ({"channel_map": [2**32]}, "channel_map is .*integers"),
        ({"channel_freqs_hz": [0]}, "give samp_rate"),
        ({"channel_freqs_hz": [float("nan")], "samp_rate": 1}, "use a finite frequency"),
        ({"channel_freqs_hz": [0.6], "samp_rate": 1}, "outside the band"),
        ({"channel_freqs_hz": [0], "channel_map": [0], "samp_rate": 1}, "use one"),
        ({"input_type": "sc16"}, "input_type is 'sc16'.*ci16"),
        ({"device": "gpu"}, "device is 'gpu'; use auto, cpu, cuda or cuda:N"),
        ({"samp_rate": 0}, "samp_rate is 0"),
        ({"center_freq": float("inf")}, "center_freq is inf"),
        ({"buffer_bytes": 0}, "buffer_bytes is 0"),
    ],
)
def test_a_bad_argument_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.channelizer(**{"numchans": 8, **arguments})


def test_a_missing_gpu_is_an_error():
    with pytest.raises(RuntimeError, match="no usable GPU"):
        gpudsp.channelizer(8, device="cuda:63")
