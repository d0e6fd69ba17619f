import numpy as np
import pmt
import pytest
from gnuradio import gpudsp
from gnuradio.filter import pfb
from gnuradio.gpudsp.bench import reference
from graphs import assert_close, bursts, frames, source, tags_of, through
from operations.samples import noise, random_taps


def timestamp(whole, fraction):
    return pmt.make_tuple(pmt.from_uint64(whole), pmt.from_double(fraction))


@pytest.mark.parametrize("burst", [3, 2000])
@pytest.mark.parametrize(
    ("numchans", "oversample", "delay"),
    [(8, 1, 0), (5, 1, 0), (8, 2, 0), (8, 8, 0), (9, 3, 0), (12, 4 / 3, 0), (8, 2, 5)],
)
def test_every_tag_lands_where_stock_puts_it(device, numchans, oversample, delay, burst):
    x, taps = noise(1500), random_taps(24).tolist()
    tags = [(n, "n", n) for n in range(1200)]
    stock = pfb.channelizer_ccf(numchans, taps, oversample)
    ours = gpudsp.channelizer(numchans, taps, oversample, device=device)
    for block in (stock, ours):
        block.declare_sample_delay(delay)
    wanted = sorted(tags_of(through(source(x, tags), stock)[0], "n"))
    assert len(wanted) == 1200
    for sink in through(source(x, tags), bursts(burst), ours):
        assert tags_of(sink, "n") == wanted


def test_rate_and_frequency_are_the_channels_own(device):
    tags = [(0, "rx_rate", 1e6), (0, "rx_freq", 100e6), (400, "rx_freq", 200e6)]
    block = gpudsp.channelizer(4, device=device)
    sinks = through(source(noise(1000), tags), block)
    for sink, offset in zip(sinks, [0, 250e3, -500e3, -250e3], strict=True):
        assert tags_of(sink, "rx_rate") == [(0, 250e3)]
        assert tags_of(sink, "rx_freq") == [(0, 100e6 + offset), (100, 200e6 + offset)]


def test_a_vector_carries_its_frequencies(device):
    block = gpudsp.channelizer(
        4, None, 2, channel_map=[3, 1], vector_output=True, samp_rate=4e3, device=device
    )
    (sink,) = through(source(noise(1000), [(400, "rx_freq", 1e6)]), block)
    assert tags_of(sink, "rx_rate") == [(0, 2e3)]
    assert tags_of(sink, "rx_freq") == [(0, 0), (200, 1e6)]
    listed = [(n, list(freqs)) for n, freqs in tags_of(sink, "channel_freqs_hz")]
    assert listed == [(0, [-1e3, 1e3]), (200, [0.999e6, 1.001e6])]


@pytest.mark.parametrize(("oversample", "tagged_at"), [(1, 0), (1, 1003), (4, 1006)])
def test_a_pulse_is_stamped_with_its_true_time(device, oversample, tagged_at):
    rate, pulse_at = 1e6, 2002
    n = np.arange(4000)
    x = np.exp(-(((n - pulse_at) / 40) ** 2) + 2j * np.pi * n * 3 / 8).astype(
        np.complex64
    )
    tags = [(tagged_at, "rx_time", timestamp(1_700_000_000, 1e-5))]
    block = gpudsp.channelizer(
        8, None, oversample, channel_map=[3], samp_rate=rate, device=device
    )
    (sink,) = through(source(x, tags), block)
    ((offset, (whole, fraction)),) = tags_of(sink, "rx_time")
    assert 0 <= fraction < 1
    # The filter is symmetric, so the response's centre of power is the pulse.
    power = abs(frames([sink])[:, 0]) ** 2
    centre = np.average(np.arange(len(power)), weights=power)
    stamped = whole - 1_700_000_000 + fraction + (centre - offset) * 8 / oversample / rate
    assert stamped == pytest.approx(1e-5 + (pulse_at - tagged_at) / rate, abs=0.01 / rate)


def test_a_frequency_map_follows_a_retune_at_the_tag(device, log):
    x, taps = noise(2400), random_taps(32)
    tags = [(0, "rx_freq", 100e3), (800, "rx_freq", 102e3), (1600, "rx_freq", 105e3)]
    block = gpudsp.channelizer(
        8,
        taps,
        channel_freqs_hz=[103e3, 99e3],
        samp_rate=8e3,
        center_freq=100e3,
        device=device,
    )
    sinks = through(source(x, tags), block)
    every = reference.channelize(x, taps, 8, 8)
    wanted = [every[:100, [3, 7]], every[100:200, [1, 5]], every[200:, [6, 5]] * [1, 0]]
    assert_close(frames(sinks), np.vstack(wanted))
    assert tags_of(sinks[0], "rx_freq") == [(0, 103e3), (100, 103e3), (200, 103e3)]
    assert tags_of(sinks[1], "rx_freq") == [(0, 99e3), (100, 99e3), (200, 99e3)]
    assert "99000 Hz is outside the band" in str(log)


def test_without_a_rate_tags_keep_their_values(log):
    tags = [(8, "rx_freq", 1e6), (8, "rx_time", timestamp(5, 0.25))]
    sink = through(source(noise(100), tags), gpudsp.channelizer(4))[1]
    assert tags_of(sink, "rx_rate") == []
    assert tags_of(sink, "rx_freq") == [(2, 1e6)]
    assert tags_of(sink, "rx_time") == [(2, (5, 0.25))]
    assert str(log).count("give samp_rate") == 1


def test_values_that_make_no_sense_pass_unchanged():
    tags = [(4, "rx_rate", -1.0), (4, "rx_freq", "high"), (4, "rx_time", 3.5)]
    sink = through(source(noise(100), tags), gpudsp.channelizer(4, samp_rate=4))[0]
    assert tags_of(sink, "rx_rate") == [(0, 1.0), (1, -1.0)]
    assert tags_of(sink, "rx_freq") == [(0, 0.0), (1, "high")]
    assert tags_of(sink, "rx_time") == [(1, 3.5)]
