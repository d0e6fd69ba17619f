"""Noise with a known delay, made exactly in the frequency domain."""

import numpy as np


def delayed_noise(n, delays, *, fill=1.0, noise_power=0.0, seed=0):
    """[input, sample] of one unit-power signal, each late by its delay, plus own noise.

    The signal fills that share of the band, about its centre.
    """
    rng = np.random.default_rng(seed)
    margin = int(np.max(np.abs(delays))) + 64
    size = 1 << (n + 2 * margin).bit_length()
    f = np.fft.fftfreq(size)
    spectrum = rng.standard_normal((size, 2)) @ [1, 1j] * (np.abs(f) <= fill / 2)
    spectrum *= np.sqrt(size / 2 / fill)
    x = np.fft.ifft(spectrum * np.exp(-2j * np.pi * np.outer(delays, f)))
    own = rng.standard_normal((len(delays), n, 2)) @ [1, 1j] * np.sqrt(noise_power / 2)
    return (x[:, margin : margin + n] + own).astype(np.complex64)


def degrees_but_for_nyquist(cross):
    """The phases of a spectrum in FFT order."""
    return np.degrees(np.angle(np.delete(cross, cross.shape[-1] // 2, -1)))
