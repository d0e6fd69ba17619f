"""A Doppler table finds its place in time, or the output says that it has not."""

import numpy as np
import pytest
import scipy.signal
from gnuradio import blocks, gpudsp, gr
from gpudsp import signal, stream
from graphs import (
    Feed,
    assert_close,
    data,
    play_out,
    play_to,
    post,
    running,
    source,
    tags_of,
    through,
    time_tag,
    until,
)
from operations.samples import noise

RATE, OUT_RATE, DATE = 48e3, 8e3, 1_583_840_449
TABLE = np.array([[0, 3000], [1, 2700], [2, 1000], [3, -500.0]])


def passing(times_s):
    """A carrier at 5 kHz that moves as the table says."""
    hz = 5e3 + np.interp(times_s + 0.5 / RATE, *TABLE.T)
    return np.exp(2j * np.pi * np.cumsum(hz) / RATE).astype(np.complex64)


def seconds(first, end):
    return np.arange(first * RATE, end * RATE) / RATE


def worst_hz(y):
    y = y[60:-60]
    return abs(np.angle(y[1:] / y[:-1])).max() / 2 / np.pi * OUT_RATE


def tuned(x, tags=(), device="cpu", **options):
    block = gpudsp.tuner([5e3], RATE, OUT_RATE, device=device, **options)
    return through(source(x, tags), block)[0]


@pytest.mark.parametrize(
    ("table_from_s", "start_time", "tags"),
    [
        (-0.5, None, []),
        (-0.5, None, [time_tag(0, DATE, 0.0)]),
        (-0.5, DATE, []),
        (100, 100.5, [time_tag(0, 7, 0.0)]),
        (100, None, [time_tag(0, 100, 0.5)]),
        (DATE, None, [time_tag(0, DATE, 0.5)]),
        (DATE, DATE + 0.5, []),
        (DATE, "2020-03-10T11:40:49.500Z", [time_tag(0, DATE + 99, 0.0)]),
    ],
    ids=[
        "from the start",
        "a date by tag is not needed",
        "nor a stated one",
        "stated seconds",
        "the radio's own clock",
        "a date by tag",
        "a stated date",
        "what is stated wins",
    ],
)
def test_a_moving_carrier_is_held_still(device, table_from_s, start_time, tags):
    table = TABLE + np.array([table_from_s, 0])
    x = passing(seconds(0.5, 2.5))
    sink = tuned(x, tags, device, doppler=table, start_time=start_time)
    assert worst_hz(data(sink)) < 0.2
    assert (tags_of(sink, "spoiled"), tags_of(sink, "rx_freq")) == ([], [(0, 5e3)])


@pytest.mark.parametrize("start_time", [None, DATE])
def test_a_gap_in_the_time_tags_is_a_jump_in_the_table(device, start_time):
    x = passing(np.r_[seconds(0, 0.75), seconds(2, 2.75)])
    tags = [time_tag(0, DATE, 0.0), time_tag(36_000, DATE + 2, 0.0)]
    table = TABLE + np.array([DATE, 0])
    sink = tuned(x, tags, device, doppler=table, start_time=start_time)
    assert max(map(worst_hz, np.split(data(sink), 2))) < 0.2
    assert tags_of(sink, "spoiled") == []


def test_the_table_keeps_its_place_at_a_new_rate():
    x = passing(seconds(0, 2))
    x, tags = np.r_[x[:48_000], x[48_000::2]], [(0, "rx_rate", RATE)]
    sink = tuned(x, [*tags, (48_000, "rx_rate", RATE / 2)], doppler=TABLE)
    assert max(map(worst_hz, np.split(data(sink), 2))) < 0.2


REPEATS = [
    (n, *tag) for n in (0, 24_000) for tag in (("rx_rate", RATE), ("rx_freq", 0.0))
]


@pytest.mark.parametrize(
    ("table_from_s", "tags", "spoiled", "cause"),
    [
        (DATE, [], [0], "in Unix time, and the stream has no date; give start_time"),
        (DATE, [time_tag(0, 1, 0.0)], [0], "the stream has no date"),
        (DATE, [time_tag(12_000, DATE, 0.25)], [0, 2000], "the stream has no date"),
        (DATE, [time_tag(0, DATE + 86_400, 0.0)], [0], "has ended (this is 86400.000 s"),
        (0.25, [], [0, 2000], "has not begun"),
        (-2.5, [], [4001], "has ended"),
        (0, REPEATS, [4000], "lost an unknown time"),
        (0, [(24_000, "flagged", "gap")], [4000], "lost an unknown time"),
    ],
)
def test_what_the_table_does_not_cover_is_spoiled(
    table_from_s, tags, spoiled, cause, log
):
    table = TABLE + np.array([table_from_s, 0])
    sink = tuned(passing(seconds(0, 1)), tags, doppler=table)
    assert tags_of(sink, "spoiled") == list(zip(spoiled, [True, False], strict=False))
    assert str(log).count(cause) == 1
    if table_from_s == DATE and len(spoiled) == 2:
        assert worst_hz(data(sink)[2000:]) < 0.2


def test_one_row_needs_no_time():
    x = np.exp(2j * np.pi * 5100 * seconds(0, 0.2)).astype(np.complex64)
    sink = tuned(x, doppler=[[DATE, 100]])
    assert worst_hz(data(sink)) < 0.01
    assert tags_of(sink, "spoiled") == []


@pytest.mark.parametrize("by_message", [False, True], ids=["setter", "cmd"])
def test_a_table_may_come_and_go_while_it_runs(device, by_message, log):
    block = gpudsp.tuner([5e3], RATE, OUT_RATE, doppler=TABLE, device=device)
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    feed = Feed(passing(seconds(0, 3)), [time_tag(0, DATE, 0.0)])
    graph.connect(feed, block, sink)

    def give(table):
        if not by_message:
            return block.set_doppler(table)
        post(block, {"doppler": table.tolist()})
        post(block, {"center_freq": (mark := block.freqs_hz()[0] + 1e6) - 5e3})
        return until(lambda: block.freqs_hz() == [mark])

    with running(graph):
        play_to(48_000, block, feed)
        with pytest.raises(
            ValueError, match="row 1 is at 0 s; use finite times that rise"
        ):
            block.set_doppler([[1, 0], [0, 0]])
        give(TABLE + np.array([DATE, 0]))  # the same, on another clock
        play_to(96_000, block, feed)
        give(TABLE[:0])
        play_out(graph, feed)
    y = data(sink)
    assert worst_hz(y[:15_000]) < 0.2
    assert worst_hz(y[16_000:]) == pytest.approx(1000, rel=0.02)
    assert tags_of(sink, "spoiled") == []


def test_the_function_and_the_class_place_it_as_the_block_does(tmp_path):
    np.savetxt(path := tmp_path / "pass.txt", TABLE + np.array([DATE, 0]))
    x, given = passing(seconds(0.5, 1)), {"doppler": path, "start_time": DATE + 0.5}
    made = stream.Tuner(5e3, RATE, OUT_RATE, **given, device="cpu")
    for y in (
        signal.tune(x, 5e3, RATE, OUT_RATE, **given, device="cpu"),
        np.concatenate([made(x), made.flush()]),
    ):
        assert worst_hz(y[:, 0]) < 0.2
    for start_time, message in {
        None: "doppler is in Unix time, from 1583840449, and start_time is None",
        DATE + 60: "doppler ends 57 s before the first sample",
        DATE - 60: "doppler begins 60 s after the first sample, and there are only 0.5",
    }.items():
        with pytest.raises(ValueError, match=message):
            signal.tune(x, 5e3, RATE, OUT_RATE, doppler=path, start_time=start_time)


def test_the_block_takes_the_steps_of_the_function(device):
    """Noise shows where a filter stands. The two widths have windows of two sizes."""
    x, given = noise(48_000), {"bandwidth_hz": [6000, 700], "doppler": TABLE}
    block = gpudsp.tuner([5e3, -5e3], RATE, OUT_RATE, **given, device=device)
    wanted = signal.tune(x, [5e3, -5e3], RATE, OUT_RATE, **given, device="cpu")
    for sink, column in zip(through(source(x), block), wanted.T, strict=True):
        assert_close(data(sink), column)


def test_each_tuner_may_have_its_own_column():
    x = passing(seconds(0, 1))
    table = np.column_stack([TABLE, TABLE[:, 1] + 1e4])
    block = gpudsp.tuner([5e3, -5e3], RATE, OUT_RATE, doppler=table, device="cpu")
    assert max(worst_hz(data(sink)) for sink in through(source(x), block)) < 0.2


LUCKY_7 = "lucky7_437.525M_48k.cf32"
PACKET = slice(21_500, 23_900)  # at 24 kS/s


def lucky_7(recordings, device, **options):
    block = gpudsp.tuner(
        [437.525e6], 48e3, 24e3, center_freq=437.525e6, device=device, **options
    )
    (sink,) = through(blocks.file_source(8, str(recordings / LUCKY_7)), block)
    assert tags_of(sink, "spoiled") == []
    return data(sink)


def is_centred(y):
    """Whether the packet's two tones, 9.6 kHz apart, lie about 0 Hz. The satellite's own
    transmitter is about 1 kHz high."""
    hz, power = scipy.signal.welch(y[PACKET], 24e3, nperseg=120, return_onesided=False)
    low, high = (hz[np.argmax(power * side)] for side in (hz < -1e3, hz > 1e3))
    return abs(high - low - 9600) < 700 and abs(low + high) / 2 < 1500


def test_lucky_7_is_held_still_by_its_table(recordings, device, tmp_path):
    path = recordings / "lucky7_doppler.txt"
    held, table = lucky_7(recordings, device, doppler=path), np.loadtxt(path)
    assert is_centred(held)
    assert not is_centred(lucky_7(recordings, device))
    assert not is_centred(lucky_7(recordings, device, doppler=table * [1, -1]))

    # Against the line that the table is of, the phase stands still for the whole 2 s.
    x, t = np.fromfile(recordings / LUCKY_7, np.complex64), seconds(0, 2)
    mixed = x * np.exp(-2j * np.pi * (-4221.5 * t - 76.8 / 2 * t**2))
    wanted = scipy.signal.resample_poly(mixed, 1, 2)
    turns = (held * wanted.conj()).reshape(20, -1).sum(1)
    assert abs(np.angle(turns)).max() < 0.01

    np.savetxt(dated := tmp_path / "dated.txt", table + np.array([DATE, 0]))
    assert_close(lucky_7(recordings, device, doppler=dated, start_time=DATE), held)
