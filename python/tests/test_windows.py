"""Every spelling of a window, judged by scipy.signal.get_window."""

import warnings

import numpy as np
import pytest
import scipy.signal
from gpudsp import _windows

PARAMETERS = {
    "chebwin": [(45,), (-100,), (150.5,)],
    "dpss": [(0.01,), (0.9,)],
    "exponential": [(), (None, 3.5)],
    "gaussian": [(0.3,), (40,)],
    "general_cosine": [([1, 1.942604, 1.340318, 0.440811],), (np.array([0.5]),)],
    "general_gaussian": [(1.5, 7), (0.5, -2)],
    "general_hamming": [(0.72,)],
    "kaiser": [(0,), (-3,), (8.6,), (300,)],
    "kaiser_bessel_derived": [(4,), (20.5,)],
    "taylor": [(), (1,), (20, 100), (5, 35, False)],
    "tukey": [(), (-1,), (0,), (0.01,), (0.25,), (1,), (2,)],
}


def check(window, length, periodic, tolerance=1e-13):
    try:
        wanted = scipy.signal.get_window(window, length, periodic)
    except ValueError:
        with pytest.raises(ValueError, match="window is"):
            _windows.values(window, length, periodic)
        return
    got = _windows.values(window, length, periodic)
    assert got.dtype == np.float64
    np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", _windows.SHAPES)
def test_each_window_is_scipys(name):
    # These two magnify rounding by the square of the length.
    tolerance = 1e-11 if name in ("chebwin", "dpss") else 1e-13
    spelt = name.replace("kaiser_bessel_derived", "kbd")  # as every release knows it
    for parameters in PARAMETERS.get(name, [()]):
        for length in (1, 2, 3, 4, 5, 6, 64, 101):
            for periodic in (False, True):
                check((spelt, *parameters), length, periodic, tolerance)


def test_every_name_of_scipys_is_known():
    module = scipy.signal.windows._windows
    names = getattr(module, "_WIN_FUNCS", None) or module._win_equiv
    assert len(names) > 60
    for other, entry in names.items():
        name = (entry[0] if isinstance(entry, tuple) else entry).__name__
        parameters = PARAMETERS.get(name, [()])[-1]
        got = _windows.values((other, *parameters), 8, False)
        assert np.array_equal(got, _windows.values((name, *parameters), 8, False))


@pytest.mark.parametrize(("length", "nw"), [(4096, 4), (999, 40), (300, 149), (31, 15.4)])
def test_long_and_wide_slepian_windows(length, nw):
    """SciPy's has an error of eps length^2 / nw, from the size of its matrix."""
    for periodic in (False, True):
        check(("dpss", nw), length, periodic, 1e-13 + 2e-16 * length**2 / nw)


def test_numbers_centres_and_lengths_that_scipy_refuses():
    for periodic in (False, True):
        for window in (5, 2.5, np.float32(3), np.array(4.0), ("exponential", 2, 3)):
            check(window, 9, periodic, 1e-13)
        check(("dpss", 4.5), 9, periodic)


@pytest.mark.parametrize("periodic", [False, True])
def test_a_suffix_wins(periodic):
    for name, *parameters in [("hann",), ("tuk", 0.3), ("general_hamming", 0.6)]:
        for suffix in ("periodic", "symmetric"):
            got = _windows.values((f"{name}_{suffix}", *parameters), 10, periodic)
            wanted = scipy.signal.get_window(
                (name, *parameters), 10, suffix == "periodic"
            )
            np.testing.assert_allclose(got, wanted, atol=1e-15)


def test_a_shallow_chebyshev_window_warns_each_time():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for at in (30, 30, 45):
            _windows.values(("chebwin", at), 16)
    assert ["not suitable" in str(warning.message) for warning in caught] == [True, True]


def test_changing_a_window_does_not_change_the_next():
    _windows.values("boxcar", 4)[:] = 0
    assert list(_windows.values("boxcar", 4)) == [1] * 4


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ("hanning", r"window is 'hanning'; use \('kaiser', beta\)"),
        ("hann_periodic_symmetric", "another name of scipy"),
        (None, "window is None"),
        ((), r"window is \(\)"),
        ("gauss", r"use \('gaussian', std\)"),
        (("hann", 1), "use 'hann' alone"),
        (("dpss", 3, 2), r"use \('dpss', nw\)"),
        (("dpss", 0), "use an NW above 0 and below 8.0"),
        (
            ("kbd", 4),
            "symmetric shapes of an even number of points, and this is periodic",
        ),
        (("kaiser", np.nan), "do not give finite"),
        (("kaiser", "8"), r"window is \('kaiser', '8'\)"),
        (("taylor", 0), "nbar is below 1"),
        (("tukey", np.nan), "alpha is nan"),
    ],
)
def test_a_bad_window_names_its_cause(window, message):
    with pytest.raises(ValueError, match=message):
        _windows.values(window, 16)
