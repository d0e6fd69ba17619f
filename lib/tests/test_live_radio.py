"""Retunes, overflows and unplugging, as GNU Radio's Soapy source reports them.

The radio holds at a chosen sample while a test retunes it, so nothing here is timed.
"""

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gpudsp, gr
from graphs import data, running, tags_of, until
from graphs.correlating import Rig, coherence

RELEASE = int(gr.minor_version().split(".")[0])  # of GNU Radio 3.10
pytestmark = pytest.mark.skipif(
    RELEASE < 5, reason="before GNU Radio 3.10.5, the Soapy source sends no tags"
)

RATE, CENTER = 1e6, 100e6
TONE, AMPLITUDE = 100.125e6, 0.25
EVENT, END, LOST = 20_000, 40_000, 1234
OVERFLOW = {"overflow_at": EVENT / RATE, "overflow_samples": LOST}

# The rate and the centre after each retune.
RETUNES = {"frequency": (RATE, 100.25e6), "rate": (500e3, CENTER)}


def retune(radio, kind):
    """Through the two setters that every GNU Radio 3.10 tags."""
    rate, center = RETUNES[kind]
    for channel in range(radio.output_signature().max_streams()):
        if kind == "rate":
            radio.set_sample_rate(channel, rate)
        else:
            radio.set_frequency(channel, "RF", center)


def play(graph, radios, end, has_ended, kind=None):
    """Retunes each radio where it holds, if a kind is given, and then lets it go on."""
    with running(graph):
        for radio in radios:
            held = radio.read_setting("hold_at")
            until(lambda radio=radio, held=held: radio.nitems_written(0) == held)
            if kind:
                retune(radio, kind)
            radio.write_setting("hold_at", end)
        until(has_ended)


def record(radio, *chain, ports=1, items, kind=None):
    """A sink for each port, once the radio has gone on and so many items are out."""
    graph = gr.top_block()
    graph.connect(radio, *chain)
    item_bytes = chain[-1].output_signature().sizeof_stream_item(0)
    is_power = chain[-1].name() == "gpudsp_pwelch"
    sinks = [
        blocks.vector_sink_f(item_bytes // 4) if is_power else blocks.vector_sink_c()
        for _ in range(ports)
    ]
    for port, sink in enumerate(sinks):
        graph.connect((chain[-1], port), sink)
    play(graph, [radio], END, lambda: all(s.nitems_read(0) >= items for s in sinks), kind)
    return sinks


def times(sink):
    return {offset: sum(time) for offset, time in tags_of(sink, "rx_time")}


def assert_is_the_tone(sink, first, end):
    """Judges samples by the tags before them: the tone's phase tells their time."""
    time_at, rate, freq = (
        max(tag for tag in tags if tag[0] <= first)
        for tags in (
            times(sink).items(),
            tags_of(sink, "rx_rate"),
            tags_of(sink, "rx_freq"),
        )
    )
    seconds = time_at[1] + (np.arange(first, end) - time_at[0]) / rate[1]
    wanted = AMPLITUDE * np.exp(2j * np.pi * (TONE - freq[1]) * seconds)
    # The pass bands are flat to 0.1 dB. An input sample's error would give 0.04.
    assert np.abs(data(sink)[first:end] - wanted).max() < 0.012 * AMPLITUDE


def assert_only_channel_has_the_tone(sinks, channel, first, end):
    levels = np.array([np.abs(data(sink)[first:end]) for sink in sinks])
    assert levels[channel] == pytest.approx(AMPLITUDE, rel=0.012)
    assert np.delete(levels, channel, 0).max() < 1e-4 * AMPLITUDE


@pytest.mark.parametrize(("kind", "channel"), [("frequency", 7), ("rate", 2)])
def test_a_retune_passes_through_the_channelizer(device, radio, kind, channel):
    source = radio(RATE, tones=TONE, hold_at=EVENT)
    block = gpudsp.channelizer(8, device=device, samp_rate=RATE)
    sinks = record(source, block, ports=8, items=END // 8, kind=kind)
    (rate, center), at, filled = RETUNES[kind], EVENT // 8, len(block.taps()[0])
    assert_only_channel_has_the_tone(sinks, 1, filled, at)
    assert_only_channel_has_the_tone(sinks, channel, at + filled, END // 8)
    for sink, cycles in zip(sinks, np.fft.fftfreq(8), strict=True):
        assert tags_of(sink, "rx_rate") == [(0, RATE / 8), (at, rate / 8)]
        assert tags_of(sink, "rx_freq") == [
            (0, CENTER + cycles * RATE),
            (at, center + cycles * rate),
        ]
    assert tags_of(sinks[channel], "rx_freq")[1] == (at, TONE)
    # A frame stands for its last sample, less the filter's delay.
    taps = np.trim_zeros(np.transpose(block.taps()).ravel(), "b")
    lead = 7 - (len(taps) - 1) / 2
    assert times(sinks[0]) == pytest.approx(
        {0: lead / RATE, at: EVENT / RATE + lead / rate}, abs=1e-9
    )


def test_a_channel_chosen_by_frequency_follows_a_retune(device, radio):
    source = radio(RATE, tones=TONE, hold_at=EVENT)
    options = {"device": device, "samp_rate": RATE, "center_freq": CENTER}
    block = gpudsp.channelizer(8, channel_freqs_hz=[TONE], **options)
    (sink,) = record(source, block, items=END // 8, kind="frequency")
    assert {freq for _, freq in tags_of(sink, "rx_freq")} == {TONE}
    assert np.abs(data(sink)[EVENT // 8 + 40 :]) == pytest.approx(AMPLITUDE, rel=0.012)


@pytest.mark.parametrize("kind", RETUNES)
def test_a_retune_passes_through_the_resampler(device, radio, kind):
    source = radio(RATE, tones=TONE, hold_at=EVENT)
    block = gpudsp.resampler(4, 5, device=device, samp_rate=RATE)
    at, end = EVENT * 4 // 5, END * 4 // 5 - 50
    (sink,) = record(source, block, items=end, kind=kind)
    rate, center = RETUNES[kind]
    assert tags_of(sink, "rx_rate") == [(0, 0.8 * RATE), (at, 0.8 * rate)]
    assert tags_of(sink, "rx_freq") == [(0, CENTER), (at, center)]
    assert_is_the_tone(sink, 0, at - 50)
    assert_is_the_tone(sink, at, end)


@pytest.mark.parametrize("name", ["channelizer", "resampler"])
def test_times_stay_true_through_an_overflow(device, radio, name):
    source = radio(RATE, TONE - 30e3, tones=TONE, hold_at=END, **OVERFLOW)
    options = {"device": device, "samp_rate": RATE}
    if name == "channelizer":
        block = gpudsp.channelizer(8, channel_map=[0], **options)
    else:
        block = gpudsp.resampler(1, 8, **options)
    at, end = EVENT // 8, END // 8 - 50
    (sink,) = record(source, block, items=end)
    assert times(sink)[at] - times(sink)[0] == pytest.approx((EVENT + LOST) / RATE)
    assert_is_the_tone(sink, 50, at - 50)
    assert_is_the_tone(sink, at + 50, end)


def analyser(device, **options):
    """A spectrum for each 3072 samples, so that EVENT falls inside the seventh."""
    return gpudsp.pwelch(
        256, 12, noverlap=0, scaling="spectrum", device=device, **options
    )


def assert_each_spectrum_has_only_the_tone(sink, but=()):
    """In the bin that the spectrum's own tags say."""
    centers, widths = dict(tags_of(sink, "rx_freq")), dict(tags_of(sink, "bin_width_hz"))
    for item, power in enumerate(np.reshape(sink.data(), (-1, 256))):
        peak = round((TONE - centers[item]) / widths[item])
        wanted = np.zeros(256)
        wanted[[peak - 1, peak, peak + 1]] = np.array([0.25, 1, 0.25]) * AMPLITUDE**2
        is_clean = np.abs(power - wanted).max() < 1e-5 * AMPLITUDE**2
        assert is_clean == (item not in but)


@pytest.mark.parametrize("kind", RETUNES)
@pytest.mark.parametrize("has_time", [1, 0])
def test_no_spectrum_mixes_two_tunings(device, radio, kind, has_time):
    source = radio(RATE, tones=TONE, hold_at=EVENT, time=has_time)
    (sink,) = record(source, analyser(device, samp_rate=RATE), items=13, kind=kind)
    rate, center = RETUNES[kind]
    assert_each_spectrum_has_only_the_tone(sink)
    assert [n for _, n in tags_of(sink, "averages")] == [12] * 6 + [6] + [12] * 6
    assert [f for _, f in tags_of(sink, "rx_freq")] == [CENTER] * 7 + [center] * 6
    assert not tags_of(sink, "flagged")
    starts = [*np.arange(7) * 3072 / RATE, *(EVENT / RATE + np.arange(6) * 3072 / rate)]
    assert list(times(sink).values()) == pytest.approx(starts * has_time, abs=1e-9)


@pytest.mark.skipif(
    RELEASE < 6, reason="before GNU Radio 3.10.6, the Soapy source does not tag it"
)
def test_a_retune_by_message_restarts_the_average(device, radio):
    source = radio(RATE, tones=TONE, hold_at=EVENT)
    graph, sink = gr.top_block(), blocks.vector_sink_f(256)
    graph.connect(source, analyser(device, samp_rate=RATE), sink)
    with running(graph):
        until(lambda: source.nitems_written(0) == EVENT)
        source.to_basic_block()._post(pmt.intern("cmd"), pmt.to_pmt({"freq": 100.25e6}))
        until(lambda: source.get_frequency(0) == 100.25e6)
        source.write_setting("hold_at", END)
        until(lambda: sink.nitems_read(0) == 13)
    assert [f for _, f in tags_of(sink, "rx_freq")] == [CENTER] * 7 + [100.25e6] * 6
    assert_each_spectrum_has_only_the_tone(sink)


@pytest.mark.parametrize("has_time", [1, 0])
def test_the_spectrum_that_holds_an_overflow_is_flagged(device, radio, has_time):
    source = radio(RATE, tones=TONE, hold_at=END, time=has_time, **OVERFLOW)
    (sink,) = record(source, analyser(device, samp_rate=RATE), items=13)
    assert tags_of(sink, "flagged") == [(6, True)]
    assert_each_spectrum_has_only_the_tone(sink, but=[6])
    starts = [(3072 * item + LOST * (item > 6)) / RATE for item in range(13)]
    assert list(times(sink).values()) == pytest.approx(starts * has_time, abs=1e-9)


@pytest.mark.parametrize("has_time", [1, 0])
def test_an_overflow_is_flagged_at_the_end_of_a_chain(device, radio, has_time):
    source = radio(RATE, tones=TONE, hold_at=END, time=has_time, **OVERFLOW)
    chain = [
        gpudsp.channelizer(8, vector_output=True, device=device, samp_rate=RATE),
        gpudsp.resampler(4, 5, vlen=8, device=device),
        gpudsp.pwelch(64, 5, noverlap=0, vlen=8, device=device),
    ]
    (sink,) = record(source, *chain, items=12)
    assert tags_of(sink, "flagged") == [(EVENT // 10 // 320, True)]


def test_spectra_that_repeat_their_tuning_are_no_overflow(device, radio):
    source = radio(RATE, tones=TONE, hold_at=END, time=0)
    second = gpudsp.pwelch(4, 1, noverlap=0, vlen=256, input_type="f32", device=device)
    (sink,) = record(source, analyser(device, samp_rate=RATE), second, items=3)
    assert not tags_of(sink, "flagged")


@pytest.mark.parametrize("how", ["error", "silent"])
def test_blocks_wait_for_a_radio_that_has_vanished(device, radio, how):
    source = radio(RATE, tones=TONE, vanish_at=EVENT / RATE, vanish=how)
    graph, spectra = gr.top_block(), blocks.vector_sink_f(256)
    graph.connect(source, analyser(device, samp_rate=RATE), spectra)
    channel = blocks.vector_sink_c()
    split = gpudsp.channelizer(8, channel_map=[1], device=device, samp_rate=RATE)
    graph.connect(source, split, channel)
    with running(graph):
        until(lambda: channel.nitems_read(0) == EVENT // 8)
        until(lambda: spectra.nitems_read(0) >= 6)
        failed = source.read_setting("failed_reads")
        until(lambda: source.read_setting("failed_reads") >= failed + 3)
        # The end of a stream would have sent out the seventh, unfinished, average.
        assert spectra.nitems_read(0) == 6
    assert_each_spectrum_has_only_the_tone(spectra)
    assert np.abs(data(channel)[50:]) == pytest.approx(AMPLITUDE, rel=0.012)


# A correlator needs longer, to calibrate on both sides. SLIP is in integration 16.
CHANNELS, AVERAGES, SLIP, LONG_END = 64, 48, 50_000, 120_000
SLIP_S = SLIP / RATE
FILLING = 3 * CHANNELS  # samples that the filter takes after a break, before any frame


def correlate(device, radios, kind=None, statuses=(), **options):
    """Of one radio with two channels, or two with one. It must report `statuses`."""
    block = gpudsp.xcorr(
        2,
        CHANNELS,
        AVERAGES,
        calibration_samples=2**14,
        max_skew_samples=2**18,
        device=device,
        samp_rate=RATE,
        **options,
    )
    ports = radios if len(radios) == 2 else [(radios[0], 0), (radios[0], 1)]
    rig = Rig(block, ports, port="calibration")

    def has_ended():
        has_reported = rig.listener.num_messages() >= len(statuses)
        return has_reported and rig.sinks[0].nitems_read(0) >= 32

    play(rig.graph, radios, LONG_END, has_ended, kind)
    assert [message["status"] for message in rig.messages()] == list(statuses)
    return rig


def assert_in_step_unless_flagged(rig):
    """Gives the flagged items."""
    flagged = sorted(rig.tags("flagged"))
    found = np.delete(coherence(rig.items(3)), flagged)
    assert np.abs(found - 1).max() < 0.01
    return flagged


def assert_times_follow_on(rig, jumps):
    """Each integration starts where the last one ended, but for jumps after some."""
    starts, lengths = times(rig.sinks[0]), rig.tags("integration_s")
    for item in range(31):
        waited = (starts[item + 1] - starts[item] - lengths[item]) * RATE
        assert waited == pytest.approx(jumps.get(item, 0), abs=0.01)


@pytest.mark.parametrize("overflows", [[0], [1], [0, 1], "one radio"], ids=str)
def test_the_correlator_realigns_by_time_after_an_overflow(device, radio, overflows):
    keys = {"noise": 0.1, "hold_at": LONG_END, "overflow_samples": LOST}
    if overflows == "one radio":
        radios = [radio(RATE, channels=2, overflow_at=SLIP_S, **keys)]
    else:
        radios = [
            radio(RATE, overflow_at=SLIP_S if i in overflows else 1e3, **keys)
            for i in range(2)
        ]
    rig = correlate(device, radios)
    item = SLIP // (CHANNELS * AVERAGES)
    assert assert_in_step_unless_flagged(rig) == [item]
    assert abs(coherence(rig.items(3))[item] - 1) < 0.01
    assert_times_follow_on(rig, {item: LOST + SLIP % CHANNELS + FILLING})


@pytest.mark.parametrize("loser", [0, 1])
def test_the_correlator_recalibrates_after_an_overflow_with_no_time(device, radio, loser):
    radios = [
        radio(
            RATE,
            noise=0.1,
            time=0,
            offset=7 * i,
            hold_at=LONG_END,
            overflow_at=SLIP_S if i == loser else 1e3,
            overflow_samples=LOST,
        )
        for i in range(2)
    ]
    statuses = ["locked", "lock lost", "locked"]
    rig = correlate(device, radios, statuses=statuses, calibrate=True)
    # Input 1's new, smaller delay reaches back into the gap, which flags one more.
    assert assert_in_step_unless_flagged(rig) == ([16, 17] if loser else [16])
    offset = rig.block.corrections()["offset_samples"][1]
    assert offset == pytest.approx(7 - LOST if loser else 7 + LOST, abs=0.01)


def test_channels_that_overflow_together_keep_their_lock_with_no_time(device, radio):
    keys = {"noise": 0.1, "time": 0, "hold_at": LONG_END, "overflow_at": SLIP_S}
    source = radio(RATE, channels=2, delay=7, **keys)
    rig = correlate(device, [source], statuses=["locked"], calibrate=True)
    assert assert_in_step_unless_flagged(rig) == [SLIP // (CHANNELS * AVERAGES)]


def test_with_no_time_and_no_calibration_all_after_an_overflow_is_flagged(
    device, radio, log
):
    keys = {"noise": 0.1, "time": 0, "hold_at": LONG_END}
    rig = correlate(
        device, [radio(RATE, **keys), radio(RATE, overflow_at=SLIP_S, **keys)]
    )
    first = SLIP // (CHANNELS * AVERAGES)
    assert list(rig.tags("flagged")) == list(range(first, len(rig.items(3))))
    assert "the inputs may be out of step" in str(log)


def assert_the_tone_is_where_the_tags_say(rig, but=()):
    freqs = rig.tags("channel_freqs_hz")
    for item, (_, cross, _) in enumerate(rig.items(3)):
        if item not in but:
            assert freqs[item][np.abs(cross).argmax()] == TONE
            # A tone of another tuning would lie elsewhere, far above the noise.
            far = np.abs(freqs[item] - TONE) > 4 * rig.tags("bin_width_hz")[item]
            assert np.abs(cross[far]).max() < 0.02 * np.abs(cross).max()


@pytest.mark.parametrize("kind", RETUNES)
@pytest.mark.parametrize("has_time", [1, 0])
def test_a_retune_of_one_radio_passes_through_the_correlator(
    device, radio, kind, has_time
):
    keys = {"noise": 0.1, "tones": TONE, "hold_at": SLIP, "time": has_time}
    rig = correlate(device, [radio(RATE, channels=2, **keys)], kind)
    (rate, center), before = RETUNES[kind], SLIP // (CHANNELS * AVERAGES) + 1
    assert assert_in_step_unless_flagged(rig) == []
    assert_the_tone_is_where_the_tags_say(rig)
    assert list(rig.tags("rx_freq").values())[:32] == (
        [CENTER] * before + [center] * (32 - before)
    )
    assert rig.tags("averages")[before - 1] == SLIP // CHANNELS % AVERAGES
    assert rig.tags("bin_width_hz")[before] == rate / CHANNELS
    if has_time:
        lag = (4 * CHANNELS - 1) / 2 - (CHANNELS - 1) / 2  # of the filter
        assert times(rig.sinks[0])[before] == pytest.approx(
            SLIP_S + (FILLING - lag) / rate, abs=1e-9
        )


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("calibrate", [False, True])
def test_integrations_are_flagged_until_both_radios_have_retuned(
    device, radio, first, calibrate
):
    radios = [
        radio(RATE, noise=0.1, tones=TONE, hold_at=SLIP + 8000 * (i != first))
        for i in range(2)
    ]
    statuses = ["locked", "locked"] * calibrate
    rig = correlate(device, radios, "frequency", statuses, calibrate=calibrate)
    assert assert_in_step_unless_flagged(rig) == [17, 18, 19]
    assert_the_tone_is_where_the_tags_say(rig, but=[17, 18, 19])


@pytest.mark.parametrize("first", [0, 1])
def test_radios_that_change_rate_in_turn_are_lined_up_by_time(device, radio, first):
    """The test device's noise goes by count and not by time, so tones must show it."""
    tones = ";".join(str(CENTER + hz) for hz in (-171_003, -60_101, 23_057, 140_909))
    radios = [
        radio(RATE, tones=tones, hold_at=SLIP + 8000 * (i != first)) for i in range(2)
    ]
    rig = correlate(device, radios, "rate")
    assert assert_in_step_unless_flagged(rig) == [17, 18, 19]
    # The first radio's 8000 samples took 16 ms, and the filter lags by 96 slow samples.
    assert times(rig.sinks[0])[20] * RATE == pytest.approx(
        SLIP + 16_000 + 2 * (FILLING - 96), abs=0.01
    )


def test_a_lag_correlation_that_spans_a_retune_is_flagged(device, radio):
    source = radio(RATE, channels=2, noise=0.1, hold_at=EVENT)
    block = gpudsp.lag_correlator(2, 3072, 4, device=device, samp_rate=RATE)
    rig = Rig(block, [(source, 0), (source, 1)])
    play(rig.graph, [source], END, lambda: rig.sinks[0].nitems_read(0) == 13, "frequency")
    assert rig.tags("flagged") == {6: True}
