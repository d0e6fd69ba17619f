"""The lag_correlator block."""

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp.bench import reference
from graphs import assert_close, post, time_tag
from graphs.correlating import Rig
from operations.delays import delayed_noise


def test_an_echo_is_at_a_positive_lag(device):
    x = delayed_noise(25_000, [0, 25, -3.4])
    block = gpudsp.lag_correlator(3, 10_000, 100, device=device)
    rig = Rig(
        block, [x[0], x[1], np.tile(x[2], 2)], port="peak", at_a_time={1: 777}
    ).run()
    stretches = np.split(x, [10_000, 20_000], 1)
    assert_close(
        rig.items(2),
        [[reference.lags(row, s[0], 100) for row in s[1:]] for s in stretches],
    )
    assert abs(rig.items(2)[0, 0]).argmax() == 100 + 25
    assert [message["item"] for message in rig.messages()] == [0, 1, 2]
    for message, count in zip(rig.messages(), [10_000, 10_000, 5000], strict=True):
        assert message["lag_samples"] == pytest.approx([25, -3.4], abs=0.01)
        assert message["magnitude"] == pytest.approx([count] * 2, rel=0.05)
    assert list(rig.tags("averages").values()) == [10_000, 10_000, 5000]


@pytest.mark.parametrize("cure", [{}, {"whiten": True}, {"band_hz": [99.5e6, 100.1e6]}])
@pytest.mark.parametrize("by_message", [False, True])
def test_a_mask_or_whitening_sees_past_interference(device, cure, by_message):
    x = delayed_noise(2**14, [0, 17])
    x += (
        3
        * delayed_noise(2**14, [0, -40], fill=0.05, seed=1)
        * np.exp(0.6j * np.pi * np.arange(2**14))
    )
    band = {"samp_rate": 1e6, "center_freq": 100e6}
    block = gpudsp.lag_correlator(
        2, 2**14, 64, device=device, **band, **({} if by_message else cure)
    )
    if by_message:
        post(block, cure)
    (message,) = Rig(block, x, port="peak").run().messages()
    assert message["lag_samples"][0] == pytest.approx(
        17 if cure else -40, abs=0.05 if cure else 2
    )


def test_tags(device):
    start = time_tag(0, 9, 0.0)
    tags = {
        0: [start, (3000, "rx_freq", 5e6), (1500, "note", 1)],
        1: [start, time_tag(2500, 9, 3.0), (4100, "note", 2)],
    }
    block = gpudsp.lag_correlator(2, 1000, 4, samp_rate=1e3, device=device)
    rig = Rig(block, delayed_noise(5000, [0, 0]), tags).run()
    assert list(rig.tags("rx_freq").values()) == [0, 0, 5e6, 5e6, 5e6]
    # The first input skips the 500 samples that the second has lost.
    assert [sum(time) for time in rig.tags("rx_time").values()] == [9, 10, 11, 12.5, 13.5]
    assert (rig.tags("note"), rig.tags("flagged")) == ({1: 1, 4: 2}, {2: True})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, 10, 1), "ninputs is 1"),
        ((2, 0, 0), "length is 0"),
        ((2, 10, 10), "max_lag is 10; with this length, use 0 to 9"),
        ((2, 2**28, 1), "length is 268435456; use 1 to 134217728"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.lag_correlator(*arguments, device="cpu")


def test_an_item_that_holds_a_new_rate_starts_by_the_old_one(device):
    tags = {0: [time_tag(0, 9, 0.0), (0, "rx_rate", 1e3), (2500, "rx_rate", 2e3)]}
    block = gpudsp.lag_correlator(2, 1000, 4, device=device)
    rig = Rig(block, delayed_noise(4000, [0, 0]), tags).run()
    assert [sum(time) for time in rig.tags("rx_time").values()] == [9, 10, 11, 11.75]
