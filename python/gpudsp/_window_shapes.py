"""SciPy's windows, each a function of its length and its own parameters.

All are symmetric, and at least 2 long. They are in float64.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core

Values = Any  # of float64


def _offsets(n: int) -> Values:
    """Each sample's distance from the middle."""
    return abs(np.arange(n) - (n - 1) / 2)


def _outward(n: int) -> Values:
    """The same, scaled to 1 at the ends."""
    return _offsets(n) / ((n - 1) / 2)


def _from_core(name: str, n: int) -> Values:
    return _core.window(name, n, False)


def general_cosine(n: int, a: ArrayLike) -> Values:
    angles = np.linspace(-np.pi, np.pi, n)
    terms = (weight * np.cos(k * angles) for k, weight in enumerate(np.array(a, float)))
    return sum(terms, np.zeros(n))


def general_hamming(n: int, alpha: float) -> Values:
    return general_cosine(n, [alpha, 1 - alpha])


def _raised_cosine(alpha: float, n: int) -> Values:
    return general_hamming(n, alpha)


def tukey(n: int, alpha: float = 0.5) -> Values:
    return _core.window("tukey", n, False, float(alpha))


def triang(n: int) -> Values:
    return 1 - _offsets(n) / ((n + 1) // 2)


def parzen(n: int) -> Values:
    x = _offsets(n) / (n / 2)
    return np.where(_outward(n) <= 0.5, 1 - 6 * x**2 * (1 - x), 2 * (1 - x) ** 3)


def bohman(n: int) -> Values:
    inward = np.pi * (1 - _outward(n))
    return (np.sin(inward) - inward * np.cos(inward)) / np.pi


def barthann(n: int) -> Values:
    x = _outward(n)
    return 0.62 - 0.24 * x + 0.38 * np.cos(np.pi * x)


def cosine(n: int) -> Values:
    return np.cos(np.pi / n * _offsets(n))


def lanczos(n: int) -> Values:
    return np.sinc(_outward(n))


def gaussian(n: int, std: float) -> Values:
    return general_gaussian(n, 1, std)


def general_gaussian(n: int, p: float, sig: float) -> Values:
    return np.exp(-0.5 * abs(_offsets(n) / sig) ** (2 * p))


def exponential(n: int, center: float | None = None, tau: float = 1.0) -> Values:
    distances = _offsets(n) if center is None else abs(np.arange(n) - center)
    return np.exp(-distances / tau)


def kaiser(n: int, beta: float) -> Values:
    return np.i0(beta * np.sqrt(1 - _outward(n) ** 2)) / np.i0(float(beta))


def kaiser_bessel_derived(n: int, beta: float) -> Values:
    sums = np.cumsum(kaiser(n // 2 + 1, beta))
    rising = np.sqrt(sums[:-1] / sums[-1])
    return np.concatenate([rising, rising[::-1]])


def chebwin(n: int, at: float) -> Values:
    """Its spectrum is a Chebyshev polynomial, whose ripple lies `at` dB down."""
    k, order = np.arange(n), n - 1
    x = np.cosh(np.arccosh(10 ** (abs(at) / 20)) / order) * np.cos(np.pi * k / n)
    ripple = np.cos(order * np.arccos(np.clip(x, -1, 1)))
    lobe = np.sign(x) ** order * np.cosh(order * np.arccosh(np.maximum(abs(x), 1)))
    centred = (-1) ** k * np.exp(1j * np.pi * k / n)  # a delay of order / 2
    values = np.fft.ifft(np.where(abs(x) > 1, lobe, ripple) * centred).real
    values = values + values[::-1]
    return values / values.max()


def taylor(n: int, nbar: int = 4, sll: float = 30, norm: bool = True) -> Values:
    """Its first nbar - 1 nulls are moved, so that the side lobes lie `sll` dB down."""
    if operator.index(nbar) < 1:
        raise ValueError("nbar is below 1")
    level = np.arccosh(10 ** (sll / 20)) / np.pi
    orders = np.arange(1, nbar)
    nulls = nbar**2 * (level**2 + (orders - 0.5) ** 2) / (level**2 + (nbar - 0.5) ** 2)
    angles = 2 * np.pi / n * _offsets(n)
    values, peak = np.ones(n), 1.0
    for m in orders:
        unmoved = np.where(orders == m, (-1.0) ** (m + 1), 1 - m**2 / orders**2)
        weight = np.prod((1 - m**2 / nulls) / unmoved)
        values += weight * np.cos(m * angles)
        peak += weight
    return values / peak if norm else values


def dpss(n: int, nw: float) -> Values:
    values = _core.window("dpss", n, False, float(nw))
    # An even one has its peak between two samples, which SciPy allows for in this way.
    return values if n % 2 else values * (n**2 / (n**2 + nw))


_IN_CORE = "boxcar bartlett hamming blackman blackmanharris nuttall flattop"
SHAPES: dict[str, Callable[..., Values]] = {
    **{name: functools.partial(_from_core, name) for name in _IN_CORE.split()},
    "barthann": barthann,
    "bohman": bohman,
    "chebwin": chebwin,
    "cosine": cosine,
    "dpss": dpss,
    "exponential": exponential,
    "gaussian": gaussian,
    "general_cosine": general_cosine,
    "general_gaussian": general_gaussian,
    "general_hamming": general_hamming,
    # By NumPy's cosine, so that the default window is SciPy's to the last bit.
    "hann": functools.partial(_raised_cosine, 0.5),
    "kaiser": kaiser,
    "kaiser_bessel_derived": kaiser_bessel_derived,
    "lanczos": lanczos,
    "parzen": parzen,
    "taylor": taylor,
    "triang": triang,
    "tukey": tukey,
}
