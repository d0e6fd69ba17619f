"""GNU Radio's performance counters."""

import pytest
from gnuradio import gpudsp
from graphs import source, through
from operations.samples import noise


def test_a_block_counts_what_it_produced(monkeypatch):
    monkeypatch.setenv("GR_CONF_PERFCOUNTERS_ON", "True")
    stock, ours = source(noise(200_000)), gpudsp.resampler(4, 5, device="cpu")
    ours.set_max_noutput_items(1000)
    through(stock, ours)
    if not stock.pc_work_time_total():
        pytest.skip("needs a GNU Radio with performance counters")
    assert 100 < ours.pc_nproduced_avg() <= 1000
