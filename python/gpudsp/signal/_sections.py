"""Recursive filters as second-order sections: decimate's own, and a dlti's."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_ORDER = 64
_RIPPLE_DB = 0.05

Values = NDArray[Any]


class System(NamedTuple):
    """gain * prod(1 - zeros / z) / prod(1 - poles / z)"""

    zeros: Values
    poles: Values
    gain: complex

    @property
    def order(self) -> int:
        return max(len(self.zeros), len(self.poles))


def _is_mirrored(roots: Values) -> bool:
    return np.array_equal(np.sort_complex(roots), np.sort_complex(roots.conj()))


def _pairs(roots: Values, count: int, is_real: bool) -> list[Values]:
    """So many pairs, made up with roots at 0. A real filter's are real or conjugate."""
    upper = roots[roots.imag > 0] if is_real else roots[:0]
    others = roots[roots.imag == 0].real if is_real else roots
    others = np.append(np.sort(others), np.zeros(2 * count - len(roots)))
    return [*np.stack([upper, upper.conj()], 1), *others.reshape(-1, 2)]


def _in_quiet_order(sos: Values, poles: Values) -> Values:
    """Rounding errors between two sections grow with the peak gain before that place,
    times that after it. So each next section is the one that keeps this product least."""
    angles = np.append(np.linspace(-np.pi, np.pi, 257), np.angle(poles))
    powers = np.exp(-1j * np.outer(range(3), angles))
    above, below = (np.log(abs(half @ powers) + 1e-30) for half in np.split(sos, 2, 1))
    gains, order = above - below, list[int]()
    for _ in sos:
        before = gains[order].sum(0) + gains
        noise = before.max(1) + (gains.sum(0) - before).max(1)
        noise[order] = np.inf
        order.append(int(noise.argmin()))
    return sos[order]


def sections(system: System) -> Values:
    """[section, 6], as SciPy's `sos`. They are real if the system is."""
    count = max(-(-system.order // 2), 1)
    is_real = np.isreal(system.gain) and all(map(_is_mirrored, system[:2]))
    zeros, poles = (_pairs(roots, count, bool(is_real)) for roots in system[:2])
    rows = []
    # The sharpest poles have first pick of the zeros, which offset their peaks.
    for pair in sorted(poles, key=lambda pair: abs(1 - abs(pair)).min()):
        nearest = np.argmin([abs(np.subtract.outer(pair, each)).min() for each in zeros])
        rows.append(np.append(np.poly(zeros.pop(nearest)), np.poly(pair)))
    sos = _in_quiet_order(np.array(rows, complex), system.poles)
    sos[0, :3] = system.gain * sos[0, :3]
    return sos.real if is_real else sos


def chebyshev(order: int, edge: float) -> Values:
    """The sections of a Chebyshev I low-pass, whose edge is a share of half the rate."""
    lowest = 10 ** (-_RIPPLE_DB / 20)
    spread = np.arcsinh((lowest**-2 - 1) ** -0.5) / max(order, 1)
    angles = np.pi * np.arange((order + 1) % 2, order, 2) / (2 * max(order, 1))
    analog = -np.tan(np.pi * edge / 2) * np.sinh(spread + 1j * angles)
    poles = (1 + analog) / (1 - analog)
    poles = np.append(poles, poles[angles > 0].conj())
    sos = sections(System(-np.ones(order), poles, 1))
    # The whole gain could be too small for a double, so each section has its own.
    sos[:, :3] *= sos[:, 3:].sum(1, keepdims=True) / sos[:, :3].sum(1, keepdims=True)
    sos[0, :3] *= 1 if order % 2 else lowest
    return sos


def polynomials(dlti: Any) -> tuple[Values, Values]:
    """Its numerator and denominator, whichever of SciPy's three forms it has."""
    if hasattr(dlti, "gain"):
        return dlti.gain * np.atleast_1d(np.poly(dlti.zeros)), np.atleast_1d(
            np.poly(dlti.poles)
        )
    if hasattr(dlti, "num"):
        above, below = np.atleast_1d(dlti.num, dlti.den)
        shape = above.shape[:-1]
    else:
        shape = np.shape(dlti.D)
    if np.prod(shape) != 1:
        raise ValueError(
            "ftype has several inputs or outputs; use a dlti with one of each"
        )
    if not hasattr(dlti, "num"):
        below = np.poly(dlti.A) if np.size(dlti.A) else np.ones(1)
        closed = np.poly(dlti.A - dlti.B @ dlti.C) if np.size(dlti.A) else below
        above = closed + (np.ravel(dlti.D)[0] - 1) * below
        # What is left of leading terms that cancel is rounding, and SciPy drops it too.
        above = above[(abs(above) > 1e-14).argmax() :]
    return above.ravel() / below[0], below / below[0]


def system_of(dlti: Any) -> System:
    if hasattr(dlti, "gain"):
        return System(np.ravel(dlti.zeros), np.ravel(dlti.poles), dlti.gain)
    above, below = polynomials(dlti)
    return System(np.roots(above), np.roots(below), above[(above != 0).argmax()])
