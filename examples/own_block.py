#!/usr/bin/env python3
"""Finds a signal's symbol rate, with a step of our own between two of gpudsp's blocks.

A signal's power varies at its symbol rate, so the spectrum of |x|^2 has a line there. Two
tones 125 kHz apart stand in for the signal. Only the spectra leave the GPU.
"""

import numpy as np
from gnuradio import blocks, gpudsp, gr

RATE_HZ, BINS = 1e6, 1024


class power(gpudsp.cupy_block):
    def __init__(self):
        super().__init__("power", in_sig=[np.complex64], out_sig=[np.float32])

    def work(self, input_items, output_items):
        output_items[0][:] = abs(input_items[0]) ** 2
        return len(output_items[0])


def main():
    source = gpudsp.signal_source(RATE_HZ, [-50e3, 75e3], 1.0, 4.0, n_samples=1 << 20)
    spectrum = gpudsp.pwelch(BINS, 4096, detrend=True, input_type="f32")
    block, sink = power(), blocks.vector_sink_f(spectrum.bins())
    graph = gr.top_block()
    graph.connect(source, block, spectrum, sink)
    graph.run()
    line_hz = np.argmax(sink.data()) * RATE_HZ / BINS
    print(f"{block.xp.__name__} on {block.device} found a line at {line_hz:.0f} Hz")


if __name__ == "__main__":
    main()
