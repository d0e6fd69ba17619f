"""Starts, locks and destroys a flowgraph of all our blocks, again and again."""

import time

import numpy as np
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.bench import reference
from operations.samples import noise, random_taps
from operations.spec import every
from operations.specs.resampler import by_scipy

from graphs import assert_close, running, source, until

TONE, N_FIRST = 0.123, 16
TAPS = random_taps(61), random_taps(13)
WIRED = ("channelizer", "resampler", "pwelch", "xcorr")  # the rest just read the radio


class First(gr.sync_block):
    """Keeps the first items since the flowgraph was started or unlocked."""

    def __init__(self):
        super().__init__("first", [np.complex64], None)
        self.items = []

    def work(self, inputs, _outputs):
        self.items += inputs[0][: N_FIRST - len(self.items)].tolist()
        return len(inputs[0])


class Busy:
    """Runs for ever, with every kind of edge, from the device and from the host."""

    def __init__(self, device):
        self.on = {"device": device, "buffer_bytes": 2**16}
        self.graph, self.first, self.sinks = gr.top_block(), First(), []
        tone, radio = (
            gpudsp.signal_source(1, [TONE], **self.on),
            source(noise(99), repeat=True),
        )
        tone.set_max_noutput_items(4096)
        self.ports = gpudsp.channelizer(4, TAPS[1], channel_map=[1, 2], **self.on)
        resampler = gpudsp.resampler(4, 5, TAPS[0], align="causal", **self.on)
        self.graph.connect(tone, resampler, self.ports, self.first)
        self.spectra = self.new_spectra()
        self.graph.connect((self.ports, 1), *self.spectra)
        xcorr = gpudsp.xcorr(
            2,
            16,
            50,
            taps_per_channel=3,
            calibration_samples=1024,
            max_skew_samples=9999,
            **self.on,
        )
        for port in (0, 1):
            copy = gpudsp.resampler(1, 1, [1], **self.on)
            self.graph.connect(radio, copy, (xcorr, port))
        others = [make(**self.on) for make in every("BLOCKS") if make.name not in WIRED]
        for block in others:
            for port in range(block.input_signature().max_streams()):
                self.graph.connect(radio, (block, port))
        for block in (xcorr, *others):
            ports = block.output_signature()
            for port in range(ports.max_streams()):
                self.sinks.append(blocks.null_sink(ports.sizeof_stream_item(0)))
                self.graph.connect((block, port), self.sinks[-1])

    def new_spectra(self):
        return gpudsp.pwelch(16, 50, **self.on), blocks.null_sink(4 * 16)

    def until_all_flow(self):
        sinks = [*self.sinks, self.spectra[1]]
        until(
            lambda: len(self.first.items) == N_FIRST
            and all(s.nitems_read(0) for s in sinks)
        )

    def run_briefly(self, turn):
        """Every other run is stopped before, or just as, its first samples move."""
        self.first.items = []
        with running(self.graph):
            if turn % 2:
                time.sleep(turn % 5 * 2e-4)
                return
            self.until_all_flow()
        x = np.exp(2j * np.pi * TONE * np.arange(5 * N_FIRST))
        x = reference.channelize(by_scipy(x, TAPS[0], 4, 5, "causal"), TAPS[1], 4, 4)
        assert_close(self.first.items, x[:, 1])

    def relock(self, turn):
        """Every other time, it also replaces a block."""
        self.graph.lock()
        if turn % 2:
            self.graph.disconnect((self.ports, 1), *self.spectra)
            self.spectra = self.new_spectra()
            self.graph.connect((self.ports, 1), *self.spectra)
        self.graph.unlock()
        self.first.items = []
        if turn % 3:
            self.until_all_flow()


# Each of these goes through one cycle whenever it is advanced.


def start_and_stop(device, turns):
    busy = Busy(device)
    for turn in turns:
        yield busy.run_briefly(turn)


def lock_and_unlock(device, turns):
    busy = Busy(device)
    with running(busy.graph):
        for turn in turns:
            yield busy.relock(turn)


def create_and_destroy(device, turns):
    for turn in turns:
        yield Busy(device).run_briefly(turn)


CYCLES = start_and_stop, lock_and_unlock, create_and_destroy
WARM_UP = 10  # for the threads' stacks and heaps, which the C library keeps


def readings(cycle, device, count, read):
    """read()'s figures for a few cycles before `count` of them, and for a few after."""
    marks = [*range(WARM_UP - 4, WARM_UP), *range(WARM_UP + count - 4, WARM_UP + count)]
    cycles = enumerate(cycle(device, range(WARM_UP + count)))
    figures = [read() for turn, _ in cycles if turn in marks]
    return figures[:4], figures[4:]
