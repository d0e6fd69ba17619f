"""Correlators' results are right or flagged: at the start, and when inputs lose step."""

import numpy as np
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from graphs import (
    Feed,
    data,
    play_out,
    play_to,
    run,
    running,
    source,
    tags_of,
    time_tag,
    tone,
    until,
)
from graphs.correlating import Rig
from operations.delays import delayed_noise

RATE, DATE, COUNT, AT, LOST = 1e6, 1_780_000_000, 60_000, 25_000, 20
TUNING = [("rx_rate", RATE), ("rx_freq", 1e8)]
KINDS = ["xcorr", "x_engine", "lag_correlator"]


def correlator(kind, device, **options):
    options = {"samp_rate": RATE, "device": device, **options}
    if kind == "lag_correlator":
        return gpudsp.lag_correlator(2, 4000, 40, **options)
    if kind == "x_engine":
        return gpudsp.x_engine(2, 1, 4000, **options)
    return gpudsp.xcorr(2, 20, 200, max_skew_samples=COUNT, **options)


def verdicts(rig, flagged=None):
    """A letter for each item: right, flagged, or Wrong."""
    if rig.block.name() == "gpudsp_lag_correlator":
        counts = np.array([count for _, count in tags_of(rig.sinks[0], "averages")])
        are_right = abs(rig.items(1)[:, 0, 40]) > 0.9 * counts
    else:
        own, cross, other = rig.items(3).sum(-1).T
        are_right = abs(cross) > 0.999 * np.sqrt(abs(own * other))
    flagged = rig.tags("flagged") if flagged is None else flagged
    return "".join("f" if i in flagged else "Wr"[int(r)] for i, r in enumerate(are_right))


def with_a_gap(lost=(0, LOST)):
    x = delayed_noise(COUNT, [0])[0]
    return [np.delete(x, range(AT, AT + n)) for n in lost]


def tuned_at(*places):
    return [(at, *tag) for at in places for tag in TUNING]


@pytest.mark.parametrize("kind", KINDS)
def test_a_timed_gap_spoils_one_item(device, kind):
    start = time_tag(0, 3, 0.0)
    tags = {0: [start], 1: [start, time_tag(AT, 3, (AT + LOST) / RATE)]}
    found = verdicts(Rig(correlator(kind, device), with_a_gap(), tags).run())
    assert found.strip("r") == "f"


@pytest.mark.parametrize(
    "tags",
    [
        tuned_at(0, AT),
        [(AT, "flagged", "gap")],
        [time_tag(0, 0, 0.0), time_tag(AT, 0, 2 * (AT + LOST) / RATE)],
        [time_tag(0, 3, 0.0), time_tag(AT, 3, 0.001)],
    ],
    ids=["no clock", "told", "a clock twice as fast", "a clock that goes back"],
)
@pytest.mark.parametrize("kind", KINDS)
def test_after_a_gap_of_unknown_length_all_is_flagged(device, kind, tags, log):
    first = [tag for tag in tags if tag[0] == 0]
    rig = Rig(correlator(kind, device), with_a_gap(), {0: first, 1: tags}).run()
    assert verdicts(rig).rstrip("f") == "r" * 6
    assert str(log).count("may be out of step") == 1


@pytest.mark.parametrize("kind", KINDS)
def test_two_radios_that_overflow_at_once_may_have_lost_unlike_counts(kind):
    tags = dict.fromkeys((0, 1), tuned_at(0, AT))
    rig = Rig(correlator(kind, "cpu"), with_a_gap((7, LOST)), tags).run()
    assert verdicts(rig).rstrip("f") == "r" * 6


@pytest.mark.parametrize("kind", KINDS)
def test_inputs_from_one_source_stay_in_step(kind):
    radio = source(with_a_gap()[1], tuned_at(0, AT))
    assert verdicts(Rig(correlator(kind, "cpu"), [radio] * 2).run()).strip("r") == "f"


@pytest.mark.parametrize("whole_s", [DATE, 3], ids=["a date", "a proven clock"])
def test_a_gap_longer_than_all_before_it_is_believed_of_some_clocks(whole_s):
    x, lost = delayed_noise(COUNT, [0])[0], 30_000
    start = [time_tag(0, whole_s, 0.0)] + [time_tag(99, whole_s, 99 / RATE)] * (
        whole_s == 3
    )
    tags = {0: start, 1: [*start, time_tag(9000, whole_s, (9000 + lost) / RATE)]}
    inputs = [x, np.delete(x, range(9000, 9000 + lost))]
    assert verdicts(Rig(correlator("xcorr", "cpu"), inputs, tags).run()) == "rrfrrrrrr"


@pytest.mark.parametrize("kind", KINDS)
def test_clocks_that_first_speak_after_a_gap_line_the_inputs_up(kind):
    tags = {0: [time_tag(AT, 3, 0.0)], 1: [time_tag(AT, 3, LOST / RATE)]}
    assert (
        verdicts(Rig(correlator(kind, "cpu"), with_a_gap(), tags).run()).strip("r") == "f"
    )
    del tags[0]
    found = verdicts(Rig(correlator(kind, "cpu"), with_a_gap(), tags).run())
    assert found.rstrip("f") == "r" * 6


@pytest.mark.parametrize("kind", KINDS)
def test_radios_with_no_clock_that_change_rate_apart_are_adrift(kind):
    tags = {i: [*tuned_at(0), (AT + 500 * i, "rx_rate", 2 * RATE)] for i in (0, 1)}
    rig = Rig(correlator(kind, "cpu"), with_a_gap(), tags).run()
    assert verdicts(rig).replace("f", "") in ("r" * 6, "r" * 7)


CONVERTERS = {
    "channelizer": lambda: gpudsp.channelizer(4, channel_map=[1], device="cpu"),
    "oversampled": lambda: gpudsp.channelizer(
        8, oversample_rate=2, channel_map=[1], device="cpu"
    ),
    "resampler": lambda: gpudsp.resampler(1, 4, device="cpu"),
    "stock filter": lambda: filter.fir_filter_ccf(4, [0.25] * 4),
    "stock tuner": lambda: filter.freq_xlating_fir_filter_ccf(4, [0.25] * 4, 1e4, RATE),
}


@pytest.mark.parametrize("lost", [20, 21, 3])
@pytest.mark.parametrize("name", CONVERTERS)
def test_a_timed_gap_that_leaves_a_fraction_or_a_turn_flags_all(name, lost):
    start = [time_tag(0, 3, 0.0), *tuned_at(0)]
    tags = [start, [*start, time_tag(AT, 3, (AT + lost) / RATE)]]
    converters = [CONVERTERS[name]() for _ in tags]
    rig = Rig(gpudsp.xcorr(2, 10, 100, samp_rate=RATE / 4, device="cpu"), converters)
    for x, own, converter in zip(with_a_gap((0, lost)), tags, converters, strict=True):
        rig.graph.connect(source(x, own), converter)
    found = verdicts(rig.run())
    if lost == 20 and name not in ("oversampled", "stock tuner"):
        assert found.strip("r") == "f"
    else:
        assert found.rstrip("f") == "r" * 6


def test_rates_do_not_outlast_a_gap_of_unknown_length():
    radio = source(with_a_gap()[1], tuned_at(0, AT))
    block = correlator("xcorr", "cpu", phase_rate_rad_s=[0, 1])
    assert verdicts(Rig(block, [radio] * 2).run()).rstrip("f") == "r" * 6


def test_offsets_that_the_user_gives_end_the_doubt():
    feeds = [
        Feed(x, tuned_at(*places))
        for x, places in zip(with_a_gap(), [[0], [0, AT]], strict=True)
    ]
    rig = Rig(correlator("xcorr", "cpu"), feeds)
    with running(rig.graph):
        play_to(AT + 12_000, rig.block, *feeds)
        rig.block.set_offset_samples([0, -LOST])
        play_out(rig.graph, *feeds)
    assert verdicts(rig).strip("r") == "ffff"


def through_a_lock(block, tags=((), ()), before=((), ()), lost_by_radio=0):
    """At the lock, the first input is 3000 samples ahead. `before` are blocks."""
    x, stops = delayed_noise(COUNT, [0])[0], [AT + 3000, AT]
    samples = [x, np.delete(x, range(AT, AT + lost_by_radio))]
    feeds = [Feed(*own) for own in zip(samples, tags, stops, strict=True)]
    rig = Rig(
        block, [(chain or [feed])[-1] for feed, chain in zip(feeds, before, strict=True)]
    )
    for feed, chain in zip(feeds, before, strict=True):
        if chain:
            rig.graph.connect(feed, *chain)
    with running(rig.graph):
        until(lambda: [feed.nitems_written(0) for feed in feeds] == stops)
        until(lambda: rig.sinks[0].nitems_read(0) == 6)
        rig.graph.lock()
        earlier = len(rig.sinks[0].tags())
        rig.graph.unlock()
        play_out(rig.graph, *feeds)
    # The sink numbers its items from 0 again.
    later = rig.sinks[0].tags()[earlier:]
    flagged = [6 + tag.offset for tag in later if str(tag.key) == "flagged"]
    return verdicts(rig, flagged)


@pytest.mark.parametrize("kind", KINDS)
def test_what_unlock_drops_is_counted(device, kind):
    """The first input's last 7 samples are still in a ring."""
    vectors = [blocks.stream_to_vector(8, 3999), blocks.vector_to_stream(8, 3999)]
    found = through_a_lock(correlator(kind, device), before=(vectors, ()))
    assert found.strip("r") in ("f", "ff")
    assert len(found) > 12


@pytest.mark.parametrize("kind", KINDS)
def test_a_radio_that_ran_on_through_a_lock_is_lined_up_by_its_clock(kind):
    start = time_tag(0, 3, 0.0)
    tags = [[start], [start, time_tag(AT, 3, (AT + LOST) / RATE)]]
    found = through_a_lock(correlator(kind, "cpu"), tags, lost_by_radio=LOST)
    assert found.strip("r") in ("f", "ff")


@pytest.mark.parametrize("kind", KINDS)
def test_with_no_clock_it_is_flagged(kind):
    tags = [tuned_at(0, AT + 3000), tuned_at(0, AT)]
    found = through_a_lock(correlator(kind, "cpu"), tags, lost_by_radio=LOST)
    assert found.rstrip("f") == "r" * 6


def test_an_input_that_is_mended_during_a_lock_is_no_longer_spoiled():
    tags = [[(0, "spoiled", True)], []]
    found = through_a_lock(correlator("xcorr", "cpu"), tags)
    assert found.endswith("f" + "r" * 8)


@pytest.mark.parametrize(
    ("first_s", "second_s", "wanted"),
    [(DATE, DATE + 10, "r"), (5, 15, "f"), (DATE, DATE + 86_400, "f"), (DATE, 5, "f")],
)
@pytest.mark.parametrize("kind", KINDS)
def test_inputs_dated_far_apart_are_lined_up_or_flagged(kind, first_s, second_s, wanted):
    """The first input's 10 s before the second begins are zeros."""
    x = delayed_noise(20_000, [0])[0]
    samples = np.concatenate([np.zeros(10_000_000 * (wanted == "r"), np.complex64), x])
    feeds = [
        Feed(samples, [time_tag(0, first_s, 0.0)], len(samples)),
        Feed(x, [time_tag(0, second_s, 0.0)], len(x)),
    ]
    assert verdicts(Rig(correlator(kind, "cpu"), feeds).run()) == wanted * 5


@pytest.mark.parametrize(("center_freq", "wanted"), [(0, "fff"), (1.4e9, "rrr")])
@pytest.mark.parametrize("kind", KINDS)
def test_radios_on_unlike_frequencies_are_flagged_unless_the_centre_is_stated(
    kind, center_freq, wanted
):
    tags = {0: [(0, "rx_freq", 1e8)], 1: [(0, "rx_freq", 1.1e8)]}
    block = correlator(kind, "cpu", center_freq=center_freq)
    assert verdicts(Rig(block, delayed_noise(12_000, [0, 0]), tags).run()) == wanted


def powers(*chains, block):
    graph, bins = gr.top_block(), block.bins()
    sink = blocks.vector_sink_c(3 * bins)
    for port, chain in enumerate(chains):
        graph.connect(source(tone(1 / 16, 16 * 400)), *chain, (block, port))
    graph.connect(block, sink)
    run(graph)
    assert not tags_of(sink, "flagged")
    cross = data(sink).reshape(-1, 3, bins)[:, 1]
    return abs(cross).sum(1), [count for _, count in tags_of(sink, "averages")]


@pytest.mark.parametrize(("averages", "first"), [(10, 7), (2, 1), (1, 1)])
def test_the_first_integration_has_the_power_of_the_others(device, averages, first):
    power, counts = powers([], [], block=gpudsp.xcorr(2, 16, averages, device=device))
    assert power == pytest.approx(power[-1], rel=1e-5)
    assert (counts[0], sum(counts)) == (first, 400 - 3)


def test_so_has_that_after_channelizers(device):
    chains = [[gpudsp.channelizer(16, vector_output=True, device=device)] for _ in "ab"]
    power, counts = powers(*chains, block=gpudsp.x_engine(2, 16, 40, device=device))
    assert power == pytest.approx(1, rel=1e-3)
    assert counts[0] == 40 - (len(chains[0][0].taps()[0]) - 1)


def test_and_that_after_a_stock_filter_on_one_input():
    chain = [filter.fir_filter_ccf(1, filter.firdes.low_pass(1, 1, 0.2, 0.01))]
    power, _ = powers([], chain, block=gpudsp.xcorr(2, 16, 40, device="cpu"))
    assert power == pytest.approx(power[-1], rel=1e-5)


@pytest.mark.parametrize("kind", ["xcorr", "lag_correlator"])
def test_a_band_that_misses_the_input_is_flagged(kind):
    options = {"mode": "continuum"} if kind == "xcorr" else {}
    block = correlator(kind, "cpu", band_hz=[5e6, 6e6], **options)
    rig = Rig(block, delayed_noise(12_000, [0, 0])).run()
    assert list(rig.tags("flagged")) == [0, 1, 2]
