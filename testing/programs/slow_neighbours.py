"""Measures the lag, and the time to stop, with a slow block beside ours.

Usage: slow_neighbours.py DEVICE. The lag is from a setter on the source to the last sink.
"""

import sys
import time

import numpy as np
from gnuradio import analog, blocks, gpudsp, gr
from graphs import until, wait

RATE = 48e3
AIM_S = 1.0


class Slow(gr.sync_block):
    """Python that takes its time over each sample."""

    def __init__(self):
        super().__init__("slow", [np.complex64], [np.complex64])

    def work(self, inputs, outputs):
        time.sleep(len(outputs[0]) / RATE)
        outputs[0][:] = inputs[0]
        return len(outputs[0])


def throttle():
    return blocks.throttle(8, RATE)


def sound_card():
    """Takes periods of 10 ms."""
    block = throttle()
    block.set_output_multiple(480)
    block.set_max_noutput_items(480)
    return block


def graphs(device, samp_rate):
    """A name, and the blocks in a row."""

    def ours(interpolation=1, decimation=1):
        return gpudsp.resampler(
            interpolation, decimation, device=device, samp_rate=samp_rate
        )

    def tone():
        return gpudsp.signal_source(samp_rate or RATE, [0.0], device=device)

    def level():
        return analog.sig_source_c(RATE, analog.GR_CONST_WAVE, 0, 1)

    yield "throttle between ours", [tone(), ours(), throttle(), ours()]
    yield "sound card after 1/50", [level(), ours(1, 5), ours(1, 10), sound_card()]
    yield "slow Python between ours", [tone(), ours(), Slow(), ours()]
    yield "slow Python before ours", [level(), Slow(), ours()]


def measure(chain):
    graph, probe = gr.top_block(), blocks.probe_signal_c()
    graph.connect(*chain, probe)
    graph.start()
    time.sleep(0.7)
    until(lambda: abs(probe.level()) > 0.5)
    asked_s = time.monotonic()
    (getattr(chain[0], "set_amplitudes", None) or chain[0].set_amplitude)(0.0)
    until(lambda: abs(probe.level()) < 0.5)
    heard_s = time.monotonic()
    graph.stop()
    wait(graph)
    return heard_s - asked_s, time.monotonic() - heard_s


if __name__ == "__main__":
    worst_s = 0.0
    for samp_rate in (None, 1e9):
        for name, chain in graphs(sys.argv[1], samp_rate):
            lag_s, stop_s = measure(chain)
            worst_s = max(worst_s, lag_s, stop_s)
            print(
                f"{name}, samp_rate={samp_rate}: lag {lag_s:.2f} s, stop {stop_s:.2f} s"
            )
    sys.exit(worst_s > AIM_S)
