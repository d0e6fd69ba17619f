"""What filters make of steady tones, in closed form.

Frequencies are fractions, so a phase is exact at any place in a stream.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np


def turn(cycles):
    return np.exp(2j * np.pi * float(cycles % 1))


def response(taps, cycles):
    return np.exp(-2j * np.pi * float(cycles % 1) * np.arange(len(taps))) @ taps


@dataclass
class Tones:
    """x[n] = sum_i amplitudes[i] exp(2j pi cycles[i] n). An amplitude may be a vector."""

    cycles: list
    amplitudes: np.ndarray

    def phasors(self, first, count):
        """[n, tone]"""
        steps = np.outer(range(count), [float(f % 1) for f in self.cycles])
        return np.exp(2j * np.pi * steps) * [turn(f * first) for f in self.cycles]

    def samples(self, first, count):
        return self.phasors(first, count) @ self.amplitudes

    def resampled(self, taps, up, down):
        """With the causal alignment. Each tone has `up` images."""
        images = [(f + i) / up for f in self.cycles for i in range(up)]
        gains = [response(taps, f) / up for f in images]
        return Tones([f * down for f in images], np.repeat(self.amplitudes, up) * gains)

    def channelized(self, taps, numchans):
        """Critically sampled, with a vector of channels for each tone."""
        lags, folded = (
            np.arange(len(taps)),
            np.zeros((len(self.cycles), numchans), complex),
        )
        for row, f, a in zip(folded, self.cycles, self.amplitudes, strict=True):
            terms = a * taps * np.exp(2j * np.pi * float(f % 1) * (numchans - 1 - lags))
            np.add.at(row, lags % numchans, terms)
        return Tones(
            [f * numchans for f in self.cycles], np.fft.ifft(folded, norm="forward")
        )

    def channel(self, k):
        return Tones(self.cycles, self.amplitudes[:, k])

    def advanced(self, samples):
        return Tones(
            self.cycles, self.amplitudes * [turn(f * samples) for f in self.cycles]
        )

    def times_conjugate(self, other):
        beats = [f - g for f in self.cycles for g in other.cycles]
        products = self.amplitudes[:, None] * other.amplitudes.conj()
        return Tones(beats, products.reshape(len(beats), -1))

    def averaged(self, count, apart):
        """Item m is the mean of `count` vectors, from vector m `apart` on."""
        means = self.phasors(0, count).mean(0)
        return Tones([f * apart for f in self.cycles], self.amplitudes * means[:, None])


def exactly(cycles):
    """The float nearest to a fraction, as a fraction."""
    return Fraction(float(cycles))
