"""A max hold or an exponential average must not keep the splatter of a break."""

import numpy as np
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from graphs import run, source, tags_of, time_tag, tone

RATE, AT, LOST, BINS = 1e6, 40_000, 1003, 64
TUNING = [("rx_rate", RATE), ("rx_freq", 1e8)]
GAPS = {
    "timed": [time_tag(0, 5, 0.0), time_tag(AT, 5, (AT + LOST) / RATE)],
    "with no clock": [(at, *tag) for at in (0, AT) for tag in TUNING],
    "flagged": [(AT, "flagged", True)],
}
# Each gives the blocks before pwelch, and the bin of the tone after them.
CHAINS = {
    "none": lambda _: ([], 2),
    "channelizer": lambda on: ([gpudsp.channelizer(4, channel_map=[0], **on)], 8),
    "resampler": lambda on: ([gpudsp.resampler(1, 4, **on)], 8),
    "stock": lambda _: ([filter.fir_filter_ccf(1, np.hanning(301) / 150)], 2),
}


def spectra(device, x, tags, chain=(), **options):
    block = gpudsp.pwelch(BINS, 50, scaling="spectrum", device=device, **options)
    graph, sink = gr.top_block(), blocks.vector_sink_f(BINS)
    graph.connect(source(x, tags), *chain, block, sink)
    run(graph)
    return np.reshape(sink.data(), (-1, BINS)), dict(tags_of(sink, "flagged"))


@pytest.mark.parametrize(
    ("mode", "gap", "chain"),
    [("max", gap, "none") for gap in GAPS]
    + [("max", "timed", chain) for chain in list(CHAINS)[1:]]
    + [("exponential", "timed", "none")],
)
def test_only_a_flagged_spectrum_may_have_splatter(device, mode, gap, chain):
    x = np.delete(tone(2 / BINS, 2 * AT), range(AT, AT + LOST))
    before, peak = CHAINS[chain]({"device": device, "samp_rate": RATE})
    rate = RATE * 2 / peak
    power, flagged = spectra(device, x, GAPS[gap], before, mode=mode, samp_rate=rate)
    # A resampler's last outputs are those of its filter running out.
    power = power[:-1] if chain == "resampler" else power
    splatter = np.delete(power, [peak - 1, peak, peak + 1], 1).max(1) / power[:, peak]
    assert len(flagged) == 1
    assert len(power) > max(flagged) + 3
    assert np.delete(splatter, list(flagged)).max() < 1e-9


def test_a_gap_of_under_one_output_of_a_channelizer_is_seen():
    x = np.delete(tone(2 / BINS / 16, 8 * AT), range(AT, AT + 5))
    tags = [time_tag(0, 5, 0.0), time_tag(AT, 5, (AT + 5) / RATE)]
    chain = [gpudsp.channelizer(16, channel_map=[0], samp_rate=RATE, device="cpu")]
    power, flagged = spectra("cpu", x, tags, chain, mode="max")
    assert len(flagged) == 1
    assert power[-1, 4:].max() < 1e-9


def test_a_peak_from_before_a_gap_is_still_held(device):
    x = tone(2 / BINS, 2 * AT)
    x[1000:2000] += 3 * tone(20 / BINS, 1000)
    power, _ = spectra(device, x, GAPS["timed"], mode="max", samp_rate=RATE)
    assert power[-1, 20] == pytest.approx(9, rel=0.05)


def test_spectra_of_spoiled_samples_are_flagged_and_not_held(device):
    x = tone(2 / BINS, 3 * 3232)
    x[3232:6464] *= 10
    tags = [(3232, "spoiled", True), (6464, "spoiled", False)]
    power, flagged = spectra(device, x, tags, mode="max")
    assert power[:, 2] == pytest.approx([1, 1, 100, 100, 1, 1], rel=1e-4)
    assert list(flagged) == [2, 3]
