"""A soak of the tuner block, which checks every frame's phase while retunes keep coming.

The input is one tone that never repeats, and the frames fall between its samples.

    tone -+- steady: held on the tone, while its neighbour is retuned
          +- moving: retuned by turns to either side of the tone

A setter acts at a sample that nobody outside knows. But the rx_freq tag names its frame,
and only one of that frame's samples can explain the phase that follows. So the check
finds that sample, and goes on in exact fractions.
"""

import threading
import time
from fractions import Fraction
from math import ceil, floor

import numpy as np
import pmt
from gnuradio import blocks, gpudsp, gr

from graphs import post
from graphs.soak_graph import Check

# In cycles a sample. These are exact in a double, and in the 64 bits of a phase.
TONE = Fraction(round(2**40 / np.pi), 2**42)
SIDES = Fraction(2**25 + 1, 2**39), Fraction(-(2**25) - 7, 2**39)
FRAMES = Fraction(1009, 2**20)  # for each sample
EDGE_FRAMES = 60  # at each end, where the filter reaches beyond the stream
# A retune that is out by one sample turns the phase by 8e-4 rad.
ALLOWED = 2e-5


class Phases(Check):
    def __init__(self, name, n_samples, rate):
        super().__init__(name, np.complex64, 1, 2**12)
        self.due, self.rate = ceil(n_samples * FRAMES), Fraction(rate)
        # The output's phase at sample n is turns + beat n, in turns.
        self.turns, self.beat, self.retunes, self.drift_rad = Fraction(0), None, 0, 0.0

    def wanted(self, first, count):
        start = (self.turns + self.beat * first / FRAMES) % 1
        steps = np.arange(count) * float(self.beat / FRAMES)
        return np.exp(2j * np.pi * (float(start) + steps))

    def retune(self, frame, beat, got):
        if self.beat not in (None, beat):
            was = self.wanted(frame, 1)[0]
            late = np.angle(got / was) / 2 / np.pi / float(beat - self.beat)
            first, last = floor((frame - 1) / FRAMES) + 1, floor(frame / FRAMES)
            sample = min(max(round(frame / FRAMES - Fraction(late)), first), last)
            self.turns = (self.turns + (self.beat - beat) * sample) % 1
            self.retunes += 1
        self.beat = beat

    def errors(self, got):
        wanted, tags = np.empty(len(got), complex), self.values("rx_freq", len(got))
        ends = [at for at, _ in tags] + [len(got)]
        for (at, hz), end in zip([(0, None), *tags], ends, strict=True):
            if hz is not None:
                beat = TONE - Fraction(pmt.to_double(hz)) / self.rate
                self.retune(self.items + at, beat, got[at])
            if at < end:
                wanted[at:end] = self.wanted(self.items + at, end - at)
        frames = self.items + np.arange(len(got))
        inside = (frames >= EDGE_FRAMES) & (frames < self.due - EDGE_FRAMES)
        if inside.any():
            self.drift_rad = np.angle(np.vdot(wanted[inside], got[inside]))
        return abs(got - wanted) * inside / ALLOWED


class TunerSoak:
    def __init__(self, device, n_samples, through=None):
        """The tone passes through that block first, if one is given."""
        self.n_samples, self.graph, self.calls = n_samples, gr.top_block(), 0
        self.rate = rate = 2.0 ** (n_samples.bit_length() - 4)  # so that rings suit it
        on = {"device": device, "samp_rate": rate}
        tone = gpudsp.signal_source(
            freqs_hz=float(TONE) * rate, n_samples=n_samples, **on
        )
        self.tuner = gpudsp.tuner(
            self.freqs_hz(0), out_rate_hz=float(FRAMES) * rate, atten=120, **on
        )
        self.through = through  # a Python block must outlive its thread
        self.graph.connect(tone, *filter(None, [through]), self.tuner)
        self.checks = [Phases(name, n_samples, rate) for name in ("steady", "moving")]
        for port, check in enumerate(self.checks):
            self.graph.connect((self.tuner, port), blocks.copy(8), check)

    def freqs_hz(self, turn):
        return [float(cycles) * self.rate for cycles in (TONE, TONE + SIDES[turn % 2])]

    def retune(self, turn):
        self.calls += 1
        if turn % 3:
            self.tuner.set_freqs_hz(self.freqs_hz(turn))
        else:
            post(self.tuner, {"freqs_hz": self.freqs_hz(turn)})

    def run(self, timeout_s, between_setters=None):
        """Gives the faults that it found, in words."""
        waiter = threading.Thread(target=self.graph.wait, daemon=True)
        began, moving = time.monotonic(), self.checks[1]
        self.graph.start()
        waiter.start()
        while waiter.is_alive():
            # One at a time, and after the start, so that each shows in its own frame.
            if moving.items > EDGE_FRAMES and moving.retunes == self.calls:
                self.retune(self.calls + 1)
            if between_setters:
                between_setters(moving.items / moving.due)
            waiter.join(0.005)
            self.seconds = time.monotonic() - began
            if self.seconds > timeout_s:
                self.graph.stop()
                waiter.join()  # a Python block must outlive its thread
                return [f"it had not ended after {timeout_s} s"]
        return [fault for check in self.checks for fault in check.faults()]
