"""Changing a channelizer while it runs."""

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.bench import reference
from graphs import (
    Feed,
    assert_close,
    attach_sinks,
    frames,
    post,
    running,
    tags_of,
    until,
    wait,
)
from operations.samples import noise, random_taps

X, TAPS = noise(16_000), random_taps(64)
ALL = reference.channelize(X, TAPS, 8, 8)


def change_midway(block, change):
    """Makes the change after 1000 frames and 3 samples."""
    graph, feed = gr.top_block(), Feed(X)
    graph.connect(feed, block)
    sinks = attach_sinks(graph, block)
    with running(graph):
        feed.allowed = 8003
        until(lambda: block.nitems_read(0) == 8003)
        change()
        feed.allowed = len(X)
        wait(graph)
    return sinks


@pytest.mark.parametrize("n_taps", [64, 17])
def test_set_taps_loses_no_sample(device, n_taps):
    block, taps = gpudsp.channelizer(8, TAPS, device=device), random_taps(n_taps, 5)
    got = frames(change_midway(block, lambda: block.set_taps(taps)))
    assert_close(got, np.vstack([ALL[:1000], reference.channelize(X, taps, 8, 8)[1000:]]))


def test_longer_taps_see_zeros_beyond_the_old_history(device):
    block, taps = gpudsp.channelizer(8, TAPS, device=device), random_taps(200)
    got = frames(change_midway(block, lambda: block.set_taps(taps)))
    known = np.where(np.arange(len(X)) >= 8003 - 63, X, 0)
    assert_close(got[1000:], reference.channelize(known, taps, 8, 8)[1000:])


@pytest.mark.parametrize("vector_output", [False, True])
def test_set_channel_map(device, vector_output):
    block = gpudsp.channelizer(8, TAPS, vector_output=vector_output, device=device)
    shuffled = [3, 3, 0, 7, 6, 5, 1, 2]
    got = frames(change_midway(block, lambda: block.set_channel_map(shuffled)))
    assert_close(got, np.vstack([ALL[:1000], ALL[1000:, shuffled]]))


def test_only_a_port_that_moves_is_told_its_new_frequency(device):
    block = gpudsp.channelizer(
        8, TAPS, channel_map=[1, 2], samp_rate=8e3, center_freq=1e6, device=device
    )
    sinks = change_midway(block, lambda: block.set_channel_freqs_hz([1.0012e6, 0.999e6]))
    assert_close(frames(sinks), np.vstack([ALL[:1000, [1, 2]], ALL[1000:, [1, 7]]]))
    assert tags_of(sinks[0], "rx_freq") == [(0, 1.001e6)]
    assert tags_of(sinks[1], "rx_freq") == [(0, 1.002e6), (1000, 0.999e6)]


@pytest.mark.parametrize(
    ("message", "channels"),
    [
        ({"channel_map": [4, 5]}, [4, 5]),
        ({"channel_map": np.array([4, 5], np.int32)}, [4, 5]),
        (pmt.cons(pmt.intern("channel_map"), pmt.to_pmt((4, 5))), [4, 5]),
        (
            {"channel_freqs_hz": [101e3, 94e3], "center_freq": 100e3, "samp_rate": 16e3},
            [1, 5],
        ),
    ],
)
def test_commands(message, channels):
    block = gpudsp.channelizer(8, TAPS, channel_map=[0, 1])

    def change():
        post(block, message)
        until(lambda: block.channel_map() == channels)

    assert_close(frames(change_midway(block, change))[1000:], ALL[1000:, channels])


def test_taps_by_command():
    block = gpudsp.channelizer(8, TAPS)

    def change():
        post(block, {"taps": 2 * TAPS})
        until(lambda: block.taps()[0][0] == 2 * TAPS[0])

    assert_close(frames(change_midway(block, change))[1000:], 2 * ALL[1000:])


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        ({"channel_map": [9, 1]}, "channel_map[0] is 9"),
        ({"channel_map": [0.5, 1]}, "0.5 is not a 32-bit integer"),
        ({"taps": "wide"}, "wide is not a real number"),
        ({"numchans": 4}, "no key 'numchans'; use samp_rate"),
        (7, "a message is 7; use a dictionary"),
    ],
)
def test_a_bad_command_is_logged_and_changes_nothing(log, message, complaint):
    block = gpudsp.channelizer(8, TAPS, channel_map=[0, 1])

    def change():
        post(block, message)
        post(block, {"samp_rate": 1})  # messages are handled in order
        until(block.channel_freqs_hz)

    assert_close(frames(change_midway(block, change)), ALL[:, :2])
    assert complaint in str(log)


def test_a_map_keeps_its_length():
    block = gpudsp.channelizer(8, channel_map=[2, 3])
    block.set_channel_map([])
    for wrong in ([1], [1, 2, 3]):
        with pytest.raises(ValueError, match="entries; use 2"):
            block.set_channel_map(wrong)
    assert block.channel_map() == [2, 3]


def test_setters_are_safe_at_full_speed(device):
    graph = gr.top_block()
    tone = gpudsp.signal_source(8, [1], device=device, buffer_bytes=1 << 16)
    block = gpudsp.channelizer(8, channel_map=[1], device=device, buffer_bytes=1 << 16)
    probe = blocks.probe_signal_c()
    graph.connect(tone, block, probe)
    with running(graph):
        for gain in range(1, 20):
            block.set_taps(np.full(8 * (1 + gain % 2), gain / 8 / (1 + gain % 2)))
            block.set_channel_map([1 + gain % 3 // 2])
            wanted = gain if block.channel_map() == [1] else 0
            until(lambda wanted=wanted: abs(abs(probe.level()) - wanted) < 1e-4)
