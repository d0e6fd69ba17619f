"""A flowgraph that checks every one of its outputs, at any length, while setters run.

    tones -+- resampler 4/5 - channelizer 8 - channelizer 512 - samples
           +- pwelch - spectra
           +- xcorr, against the same tones 37 samples on - visibilities

The tones repeat with no ring's length. Every tap has the same size, so one wrong sample
anywhere in the first row moves an output by far more than is allowed. One in the second
lifts a spectrum's floor. The third shows a wrong frame, or a slip of one sample.
"""

import itertools
import threading
import time
from fractions import Fraction

import numpy as np
import pmt
import scipy.signal
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.bench import reference
from operations.spec import TOLERANCE
from operations.specs.resampler import by_scipy

from graphs import post
from graphs.tone_model import Tones, exactly

PERIOD = 10_007
CYCLES = [Fraction(k, PERIOD) for k in (371, -2113, 3301)]
AMPLITUDES = np.array([1.0, 0.5, 0.25])
UP, DOWN, COARSE, CHANNEL, FINE = 4, 5, 8, 3, 512
NPERSEG = 1024
BINS, AVERAGES, OFFSET = 256, 4096, 37
# Small, since a check's stock ring keeps old tags, which would pass for a leak.
TAGGED_BATCH = 32


def even_taps(n):
    return np.random.default_rng(n).choice([-1, 1], n).astype(np.float32) / np.float32(
        n**0.5
    )


TAPS = even_taps(41), even_taps(4 * COARSE), even_taps(2 * FINE)


class Check(gr.sync_block):
    """errors() gives each item's error over the most that it may have."""

    def __init__(self, name, dtype, vlen, batch):
        super().__init__(name, [(dtype, (vlen,)) if vlen > 1 else dtype], None)
        self.batch, self.items, self.wrong, self.worst = batch, 0, 0, 0.0
        self.failure = None

    def work(self, inputs, _outputs):
        got = inputs[0][: self.batch]
        try:
            errors = self.errors(got)
            self.wrong += np.count_nonzero(~(errors <= 1))
            self.worst = max(self.worst, errors.max())
        except Exception as error:  # which would leave the flowgraph hanging
            self.failure = error
        self.items += len(got)
        if len(got) < self.batch:
            time.sleep(0.005)  # a call has a cost of its own
        return len(got)

    def values(self, key, count):
        tags = self.get_tags_in_window(0, 0, count, pmt.intern(key))
        return [(tag.offset - self.items, tag.value) for tag in tags]

    def faults(self):
        checks = {
            f"{self.wrong} wrong items": self.wrong,
            f"{self.items} items, not {self.due}": self.due not in (None, self.items),
            repr(self.failure): self.failure,
        }
        return [f"{self.name()}: {fault}" for fault, found in checks.items() if found]


class Samples(Check):
    """Follows the channel map by the rx_freq tags."""

    def __init__(self, tones, n_samples, rate):
        super().__init__("samples", np.complex64, 1, 2**14)
        self.due = -(-n_samples * UP // DOWN) // COARSE // FINE
        self.rate = rate * UP / DOWN / COARSE
        coarse = tones.resampled(TAPS[0], UP, DOWN).channelized(TAPS[1], COARSE)
        self.tones = coarse.channel(CHANNEL).channelized(TAPS[2], FINE)
        self.table = self.tones.phasors(0, self.batch)
        # Until the filters have filled, only the sums themselves will do.
        x = by_scipy(tones.samples(0, 4 * FINE * COARSE), TAPS[0], UP, DOWN, "causal")
        x = reference.channelize(x, TAPS[1], COARSE, COARSE)[:, CHANNEL]
        self.opening = reference.channelize(x, TAPS[2], FINE, FINE)
        self.channel, self.switches, self.drift_rad = None, 0, 0.0

    def errors(self, got):
        now = self.tones.phasors(self.items, 1)[0]
        wanted = np.empty(len(got), complex)
        tags = self.values("rx_freq", len(got))
        ends = [at for at, _ in tags] + [len(got)]
        for (at, hz), end in zip([(0, None), *tags], ends, strict=True):
            if hz is not None:
                self.channel = round(pmt.to_double(hz) / self.rate * FINE) % FINE
                self.switches += 1
            if at < end:
                amplitudes = now * self.tones.amplitudes[:, self.channel]
                wanted[at:end] = self.table[at:end] @ amplitudes
                start = self.opening[self.items + at : self.items + end, self.channel]
                wanted[at : at + len(start)] = start
        if len(got) > 100:
            self.drift_rad = np.angle(np.vdot(wanted, got))
        return abs(got - wanted) / (3 * TOLERANCE * AMPLITUDES.sum())  # for three blocks


class Spectra(Check):
    """In amplitude, where the floor counts. The tones are too far apart to beat."""

    def __init__(self, tones):
        super().__init__("spectra", np.float32, NPERSEG, TAGGED_BATCH)
        self.due, self.segments = None, 0
        window = scipy.signal.get_window("hann", NPERSEG)
        each = tones.phasors(0, NPERSEG).T * window / window.sum()
        self.wanted = np.sqrt(AMPLITUDES**2 @ abs(np.fft.fft(each)) ** 2)
        # Half of the manual's 1e-5 in power, and the rounding of the FFT.
        self.allowed = 5e-6 * self.wanted + TOLERANCE / 2 * AMPLITUDES.sum()

    def errors(self, got):
        self.segments += sum(pmt.to_long(n) for _, n in self.values("averages", len(got)))
        return (abs(np.sqrt(got) - self.wanted) / self.allowed).max(1)


class Visibilities(Check):
    def __init__(self, tones, n_samples):
        super().__init__("visibilities", np.complex64, 3 * BINS, TAGGED_BATCH)
        frames = (n_samples - OFFSET) // BINS
        self.due, taps = -(-frames // AVERAGES), reference.effex_taps(BINS, 4)
        a, b = (tones.advanced(n).channelized(taps, BINS) for n in (0, OFFSET))
        pairs = [x.times_conjugate(y) for x, y in ((a, a), (a, b), (b, b))]
        products = Tones(pairs[0].cycles, np.hstack([pair.amplitudes for pair in pairs]))
        self.tones = products.averaged(AVERAGES, AVERAGES)
        last = products.averaged((frames - 1) % AVERAGES + 1, AVERAGES)
        self.ends = {
            0: products.samples(3, AVERAGES - 3).mean(0),  # three frames fill the filter
            self.due - 1: last.samples(self.due - 1, 1),
        }
        # A steady tone rounds the same way in each of the 256 steps of a float32 sum.
        self.allowed = (2 * TOLERANCE + 256 * 2**-24) * abs(self.ends[0]).max()

    def errors(self, got):
        wanted = self.tones.samples(self.items, len(got))
        for item, values in self.ends.items():
            if 0 <= item - self.items < len(got):
                wanted[item - self.items] = values
        return abs(got - wanted).max(1) / self.allowed


class Soak:
    def __init__(self, device, n_samples, from_host=False, through=None):
        """The tones pass through that block first, if one is given."""
        self.n_samples, self.graph, self.calls = n_samples, gr.top_block(), 0
        rate = 2.0 ** (n_samples.bit_length() - 4)  # so that rings suit the length
        on = {"device": device, "samp_rate": rate}
        tones = Tones(CYCLES if from_host else list(map(exactly, CYCLES)), AMPLITUDES)
        if from_host:
            self.source, feed = None, blocks.head(8, n_samples)
            period = tones.samples(0, PERIOD).tolist()
            self.graph.connect(blocks.vector_source_c(period, True), feed)
        else:
            self.freqs_hz = [float(f) * rate for f in CYCLES]
            feed = self.source = gpudsp.signal_source(
                freqs_hz=self.freqs_hz, amplitudes=AMPLITUDES, n_samples=n_samples, **on
            )
        if through:
            self.graph.connect(feed, through)
        self.feed = feed = through or feed

        self.resampler = gpudsp.resampler(UP, DOWN, TAPS[0], align="causal", **on)
        self.coarse = gpudsp.channelizer(
            COARSE, TAPS[1], channel_map=[CHANNEL], device=device
        )
        self.fine = gpudsp.channelizer(FINE, TAPS[2], channel_map=[0], device=device)
        self.pwelch = gpudsp.pwelch(NPERSEG, 2048, scaling="spectrum", **on)
        self.xcorr = gpudsp.xcorr(2, BINS, AVERAGES, offset_samples=[0, OFFSET], **on)
        self.samples, self.spectra, self.visibilities = self.checks = (
            Samples(tones, n_samples, rate),
            Spectra(tones),
            Visibilities(tones, n_samples),
        )
        self.graph.connect(feed, self.resampler, self.coarse, self.fine)
        self.graph.connect(feed, self.pwelch)
        for port in (0, 1):
            self.graph.connect(feed, (self.xcorr, port))
        for block, check in zip(
            (self.fine, self.pwelch, self.xcorr), self.checks, strict=True
        ):
            store = blocks.copy(block.output_signature().sizeof_stream_item(0))
            store.set_min_output_buffer(0, 4 * check.batch)
            self.graph.connect(block, store, check)
        # Their kernels are compiled now.
        self.call_setters(1)
        self.call_setters(0)

    def call_setters(self, turn):
        """Only the map moves a sample, though every plan and average is replaced."""
        self.calls += 1
        self.resampler.set_taps(np.pad(TAPS[0], (0, turn % 2 * 3 * UP)))
        self.coarse.set_taps(np.pad(TAPS[1], (0, turn % 2 * COARSE)))
        post(self.fine, {"channel_map": [turn * 37 % FINE]})
        self.pwelch.set_averages(2048 + turn % 1000)
        self.xcorr.set_phase_rad([turn % 3] * 2)
        if self.source:
            self.source.set_freqs_hz(self.freqs_hz)
            self.source.set_amplitudes(AMPLITUDES)

    def run(self, timeout_s, between_setters=None):
        """Gives the faults that it found, in words."""
        waiter = threading.Thread(target=self.graph.wait, daemon=True)
        began, self.slowest_round_s = time.monotonic(), 0.0
        self.graph.start()
        waiter.start()
        for turn in itertools.count(1):
            asked = time.monotonic()
            self.call_setters(turn)
            self.slowest_round_s = max(self.slowest_round_s, time.monotonic() - asked)
            if between_setters:
                between_setters(self.samples.items / self.samples.due)
            waiter.join(0.02)
            self.seconds = time.monotonic() - began
            if not waiter.is_alive():
                break
            if self.seconds > timeout_s:
                self.graph.stop()
                waiter.join()  # a Python block must outlive its thread
                return [f"it had not ended after {timeout_s} s"]
        faults = [fault for check in self.checks for fault in check.faults()]
        # A restart drops less than a segment.
        dropped = self.n_samples - self.spectra.segments * NPERSEG // 2
        if not 0 < dropped < self.calls * NPERSEG:
            faults.append(f"spectra: {dropped} samples are in none")
        return faults
