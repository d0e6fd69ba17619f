"""What the user states of rate and centre wins, and later tags move it."""

import numpy as np
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from graphs import Feed, data, play_out, play_to, run, running, source, tags_of, tone
from operations.spec import every

RATE, CENTER = 1e6, 100e6
RADIO = [(0, "rx_rate", RATE), (0, "rx_freq", CENTER)]

BLOCKS = {block.name: block for block in every("BLOCKS")}
WITH_SETTER = [
    name for name in BLOCKS if hasattr(getattr(gpudsp, name), "set_center_freq")
]


class Bench:
    """One stream into all of a block's inputs."""

    def __init__(self, name, tags, count=4000, **options):
        self.block, self.ratio = BLOCKS[name](device="cpu", **options), BLOCKS[name].ratio
        self.feed, self.graph = Feed(tone(0.01, count), tags), gr.top_block()
        for port in range(self.block.input_signature().max_streams()):
            self.graph.connect(self.feed, (self.block, port))
        ports = self.block.output_signature()
        self.sinks = [
            blocks.vector_sink_b(ports.sizeof_stream_item(0))
            for _ in range(ports.max_streams())
        ]
        for port, sink in enumerate(self.sinks):
            self.graph.connect((self.block, port), sink)

    def run(self, *steps):
        """A step is a sample, and what to do once the block has come to it."""
        with running(self.graph):
            for sample, act in steps:
                play_to(sample, self.block, self.feed, unread=4)
                act(self.block)
            play_out(self.graph, self.feed)
        return self

    def labels(self, key):
        """Without repeats."""
        values = [value for _, value in tags_of(self.sinks[0], key)]
        return [v for i, v in enumerate(values) if i == 0 or v != values[i - 1]]

    def rates(self):
        return pytest.approx(list(np.divide(self.labels("rx_rate"), self.ratio)))


@pytest.mark.parametrize("name", BLOCKS)
def test_a_first_tag_is_ignored_once_and_later_ones_are_followed(name, log):
    later = [(1000, "rx_freq", CENTER + 3e6), (2000, "rx_rate", 2 * RATE)]
    bench = Bench(name, RADIO + later, samp_rate=250e3, center_freq=100.2e6).run()
    assert bench.labels("rx_freq") == [100.2e6, 103.2e6]
    assert bench.rates() == [250e3, 500e3]
    assert str(log).count("samp_rate is 250000, so the input's rx_rate tag of") == 1
    assert str(log).count("center_freq is 100200000, so") == 1


@pytest.mark.parametrize(
    "name", [name for name in BLOCKS if "samp_rate" not in BLOCKS[name].arguments]
)
def test_tags_supply_what_is_not_stated(name, log):
    bench = Bench(name, RADIO, samp_rate=250e3).run()
    assert (bench.labels("rx_freq"), bench.rates()) == ([CENTER], [250e3])
    bench = Bench(name, RADIO, center_freq=5e6).run()
    assert (bench.labels("rx_freq"), bench.rates()) == ([5e6], [RATE])
    ignored = str(log).count("is ignored")
    Bench(name, RADIO, samp_rate=RATE, center_freq=CENTER).run()
    assert str(log).count("is ignored") == ignored == 2


@pytest.mark.parametrize("name", WITH_SETTER)
def test_a_setter_states_the_value_anew(name):
    bench = Bench(name, [*RADIO, (2000, "rx_freq", CENTER + 5e6)]).run(
        (1000, lambda block: block.set_center_freq(433e6)),
        (1500, lambda block: block.set_samp_rate(48e3)),
        (3000, lambda block: block.set_center_freq(0)),
    )
    assert bench.labels("rx_freq") == [CENTER, 433e6, 438e6, CENTER + 5e6]
    assert bench.rates() == [RATE, 48e3]


@pytest.mark.parametrize("offset_hz", [0, 200e3])
@pytest.mark.parametrize("name", WITH_SETTER)
def test_a_slider_that_moves_the_radio_and_the_block_counts_once(name, offset_hz):
    """The radio's tags come after all three calls of the setter."""
    steps_hz = [CENTER + n * 1e5 for n in (1, 2, 3)]
    tags = RADIO + [(2000 + 500 * n, "rx_freq", hz) for n, hz in enumerate(steps_hz)]
    bench = Bench(name, tags, center_freq=CENTER + offset_hz).run(
        *[
            (500 + 300 * n, lambda block, hz=hz: block.set_center_freq(hz + offset_hz))
            for n, hz in enumerate(steps_hz)
        ]
    )
    assert bench.labels("rx_freq")[-3:] == [hz + offset_hz for hz in steps_hz]


@pytest.mark.parametrize(
    ("steps", "tagged_mhz"),
    [
        ({1000: [101, 102]}, {2000: 101, 2500: 102}),
        ({1000: [101]}, {2000: 101.0002}),
        ({1000: [1800], 2500: [433]}, {2000: 1766, 3000: 433}),
        (
            {1000: [101], 2000: [102, 103, 104]},
            {300: 101, 600: 102, 1500: 103, 3000: 104},
        ),
    ],
    ids=["between two buffers", "rounded", "past the radio's limit", "behind the tags"],
)
@pytest.mark.parametrize("name", WITH_SETTER)
def test_however_it_is_dragged(name, steps, tagged_mhz):
    def drag(each_mhz):
        return lambda block: [block.set_center_freq(mhz * 1e6) for mhz in each_mhz]

    tags = [(at, "rx_freq", mhz * 1e6) for at, mhz in tagged_mhz.items()]
    bench = Bench(name, RADIO + tags, center_freq=CENTER)
    bench.run(*[(at, drag(each_mhz)) for at, each_mhz in steps.items()])
    assert bench.labels("rx_freq")[-1] == tags[-1][2]


def test_a_rate_that_the_radio_rounds_is_its_own():
    bench = Bench("pwelch", [*RADIO, (2000, "rx_rate", 3.125e6)], samp_rate=RATE)
    bench.run((1000, lambda block: block.set_samp_rate(3e6)))
    assert bench.rates() == [RATE, 3e6, 3.125e6]


@pytest.mark.parametrize(("offset_hz", "again_hz"), [(2e5, 2e8), (0, 3e8)])
def test_a_radio_that_is_started_again_keeps_its_retune(offset_hz, again_hz):
    block = gpudsp.pwelch(16, 4, center_freq=1e8 + offset_hz, device="cpu")
    centers = []
    for tags in (
        [(0, "rx_freq", 1e8), (500, "rx_freq", 2e8)],
        [(0, "rx_freq", again_hz)],
    ):
        graph, sink = gr.top_block(), blocks.vector_sink_f(16)
        graph.connect(source(tone(0, 1000), tags), block, sink)
        run(graph)
        centers.append(tags_of(sink, "rx_freq")[-1][1])
    assert centers == [2e8 + offset_hz, again_hz + offset_hz]


def spectra_after(*chain, **options):
    graph, sink = gr.top_block(), blocks.vector_sink_f(100)
    graph.connect(*chain, gpudsp.pwelch(100, 10**6, shift=True, **options), sink)
    run(graph)
    return np.array(sink.data()), {k: tags_of(sink, k)[0][1] for k in LABELS}


LABELS = ("rx_freq", "bin_width_hz")


def test_behind_a_stock_tuner_a_tone_has_its_true_frequency_and_power(device):
    taps = filter.firdes.low_pass(1, 5, 0.4, 0.1)
    power, labels = spectra_after(
        source(tone(0.33, 100_000), RADIO),
        filter.freq_xlating_fir_filter_ccf(5, taps, 300e3, RATE),
        samp_rate=200e3,
        center_freq=100.3e6,
        device=device,
    )
    assert labels["rx_freq"] + (power.argmax() - 50) * labels["bin_width_hz"] == 100.33e6
    assert power.sum() * labels["bin_width_hz"] == pytest.approx(1, rel=0.01)


def test_the_flowgraphs_rate_left_in_a_later_block_is_not_taken_for_its_own():
    """Companion puts `samp_rate` in every block's field."""
    same = {"samp_rate": RATE, "device": "cpu"}
    chain = [source(tone(0, 8000)), gpudsp.resampler(1, 2, **same), blocks.copy(8)]
    _, labels = spectra_after(*chain, gpudsp.resampler(1, 4, **same), **same)
    assert labels["bin_width_hz"] == RATE / 8 / 100


def test_a_stated_centre_moves_the_channels_labels():
    graph, sink = gr.top_block(), blocks.vector_sink_c(3 * 4)
    split = gpudsp.channelizer(4, vector_output=True, samp_rate=4e3, device="cpu")
    engine = gpudsp.x_engine(2, 4, 50, center_freq=1e9, device="cpu")
    graph.connect(source(tone(0, 2000)), split, (engine, 0), sink)
    graph.connect(split, (engine, 1))
    run(graph)
    assert list(tags_of(sink, "channel_freqs_hz")[0][1] - 1e9) == [0, 1e3, -2e3, -1e3]


@pytest.mark.parametrize("vector_output", [False, True])
def test_an_output_whose_frequency_leaves_the_band_gives_zeros(device, vector_output):
    band = {"samp_rate": RATE, "center_freq": CENTER, "device": device}
    block = gpudsp.channelizer(
        5, channel_freqs_hz=[100.2e6] * 2, vector_output=vector_output, **band
    )
    feed, graph = Feed(tone(0.2, 9000)), gr.top_block()
    sinks = [blocks.vector_sink_c(1 + vector_output) for _ in range(2 - vector_output)]
    graph.connect(feed, block)
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    with running(graph):
        play_to(3000, block, feed)
        block.set_channel_freqs_hz([107.2e6, 100.2e6])
        play_to(6000, block, feed)
        assert block.channel_freqs_hz() == [107.2e6, 100.2e6]
        block.set_center_freq(107e6)
        play_out(graph, feed)
    both = np.hstack([data(sink).reshape(1800, -1) for sink in sinks])
    levels = abs(both).reshape(3, 600, 2)[:, 50:-50].mean(1)
    np.testing.assert_allclose(levels, [[1, 1], [0, 1], [1, 0]], atol=0.01)
    if not vector_output:
        assert tags_of(sinks[0], "spoiled") == [(600, True), (1200, False)]


def test_offsets_stay_offsets_when_a_tag_gives_the_centre():
    block = gpudsp.channelizer(5, channel_freqs_hz=[200e3], samp_rate=RATE, device="cpu")
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(source(tone(0.2, 4000), [*RADIO, (2000, "rx_freq", 2e8)]), block, sink)
    run(graph)
    assert tags_of(sink, "rx_freq") == [(0, 100.2e6), (400, 200.2e6)]
    assert abs(data(sink)[50:]) == pytest.approx(1, abs=0.01)


def test_a_tone_that_a_setter_puts_outside_the_band_is_silent():
    radio = gpudsp.signal_source(RATE, [1e3], n_samples=100, device="cpu")
    radio.set_freqs_hz([5e6])
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(radio, sink)
    run(graph)
    assert list(sink.data()) == [0] * 100
