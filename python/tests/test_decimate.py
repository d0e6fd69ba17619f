"""decimate, against SciPy's."""

import inspect
import warnings

import numpy as np
import pytest
import scipy.signal
from gnuradio.gpudsp.signal import decimate
from gpudsp import _core
from gpudsp.signal import _sections
from graphs import assert_close
from operations.samples import noise
from scipy.signal import butter, cheby1, dlti, ellip

X = noise(3 * 300 * 40).reshape(3, 300, 40)
WIDE = X.astype(np.complex128)
LINE = WIDE.ravel()[:2000]
each_phase = pytest.mark.parametrize("zero_phase", [True, False])
each_type = pytest.mark.parametrize("ftype", ["iir", "fir"])


def check(x, *arguments, device="auto", tolerance=1e-12, **options):
    wanted = scipy.signal.decimate(x, *arguments, **options)
    got = decimate(x, *arguments, **options, device=device)
    assert got.dtype == wanted.dtype
    assert_close(got, wanted, tolerance)


def test_the_signature_is_scipys():
    def parameters(f):
        return [(p.name, p.default) for p in inspect.signature(f).parameters.values()]

    assert parameters(decimate) == [
        *parameters(scipy.signal.decimate),
        ("device", "auto"),
    ]


@each_phase
@each_type
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_every_axis(device, ftype, zero_phase, axis):
    x = np.moveaxis(WIDE, 1, axis).copy()
    for _ in range(2):  # the second call reuses the plan, and none of its state
        check(x, 7, None, ftype, axis, zero_phase, device=device)


@each_phase
@each_type
def test_orders_and_factors(ftype, zero_phase):
    for q, n in [(2, 1), (3, 2), (13, 5), (2, 8), (5, 11), (4, 0)]:
        for length in (37, 38, 39, 500):
            check(LINE[:length].real, q, n, ftype, zero_phase=zero_phase, device="cpu")


@each_type
@pytest.mark.parametrize("dtype", ["?", "i2", "i8", "f2", "f4", ">f4", "f8", "c8"])
def test_types_follow_scipy(ftype, dtype):
    x = (20 * LINE if dtype == "c8" else 20 * LINE.real).astype(dtype)
    got = decimate(x, 3, ftype=ftype)
    assert got.dtype == {"f4": "f4", ">f4": "f4", "c8": "c8"}.get(dtype, "f8")
    wanted = scipy.signal.decimate(x.astype(np.result_type(x, float)), 3, ftype=ftype)
    assert_close(got, wanted, 1e-12 if got.dtype == "f8" else 2e-6)


@pytest.mark.parametrize(("q", "n"), [(13, 8), (100, 8), (2000, 8), (4, 20)])
def test_floats_stay_accurate_for_sharp_filters(real_device, q, n):
    """SciPy's own float32 result is off by 1e-4 at a q of 100, and useless at 2000."""
    x = 1 + noise(100_000).real
    wanted = scipy.signal.decimate(x.astype(float), q, n)
    assert_close(decimate(x, q, n, device=real_device), wanted, 2e-6)


@pytest.mark.parametrize(("order", "q"), [(1, 2), (8, 13), (9, 1), (64, 3), (64, 10**5)])
def test_the_design_has_chebyshevs_gain(order, q):
    angles = np.linspace(0, 0.85 * np.pi / q, 99)
    sos = _sections.chebyshev(order, 0.8 / q)
    warped = np.tan(angles / 2) / np.tan(0.4 * np.pi / q)
    ripple = np.cos(order * np.arccos(warped + 0j)).real
    wanted = (1 + (10**0.005 - 1) * ripple**2) ** -0.5
    got = abs(scipy.signal.sosfreqz(sos, angles)[1])
    np.testing.assert_allclose(got, wanted, 1e-13 * order * q**2)


TURN = np.exp(0.3j)
ZEROS, POLES, GAIN = ellip(5, 1, 40, 0.3, output="zpk")
SYSTEMS = {
    "roots": (ZEROS, POLES, GAIN),
    "polynomials": butter(4, 0.3),
    "state space": scipy.signal.tf2ss(*cheby1(3, 1, 0.3)),
    "delayed state space": scipy.signal.tf2ss([0.5, 0.2], [1, -0.5, 0.3]),
    "complex": (ZEROS * TURN, POLES * TURN, GAIN),
    "real poles": ([-1, 0.2], [0.9, -0.5, 0.3], 0.1),
    "real poles and one at 0": ([-1], [0.9, 0, 0.3], 0.1),
    "more zeros than poles": ([-1, -0.5, 0.2, 0.7], [0.6], 2),
    "no poles": ([1, 2, 3, 2], 4),
    "complex with no poles": ([0.5j, -1], [], 2),
}


@each_phase
@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_a_dlti(name, dtype, zero_phase):
    x = (LINE if dtype == "c16" else LINE.real).astype(dtype)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", scipy.signal.BadCoefficients)
        system = dlti(*SYSTEMS[name])
        got = decimate(x, 3, ftype=system, zero_phase=zero_phase)
        b, a = system.to_tf().num, system.to_tf().den
        has_real_poles = len(a) > 1 and np.isreal(system.poles).all()
    # By their definitions, since older releases of SciPy take only some of these.
    wide = x.astype(np.result_type(x, b, a))
    if len(a) == 1:
        wanted = np.convolve(wide, b / a)[(len(b) - 1) // 2 * zero_phase :][: len(x)]
    elif has_real_poles:
        sos = scipy.signal.zpk2sos(*SYSTEMS[name])
        wanted = (scipy.signal.sosfiltfilt if zero_phase else scipy.signal.sosfilt)(
            sos, wide
        )
    else:
        wanted = (scipy.signal.filtfilt if zero_phase else scipy.signal.lfilter)(
            b, a, wide
        )
    assert got.dtype == (x.dtype if has_real_poles else wide.dtype)
    assert_close(got, wanted[::3], 2e-6 if got.dtype == "f4" else 1e-12)


def test_a_sharp_dlti_keeps_the_accuracy_of_its_roots(real_device):
    roots = butter(8, 0.01, "high", output="zpk")
    wanted = scipy.signal.sosfiltfilt(scipy.signal.zpk2sos(*roots), LINE)[::2]
    assert_close(decimate(LINE, 2, ftype=dlti(*roots), device=real_device), wanted, 1e-11)


@each_phase
@each_type
def test_a_nan_spreads_no_further_than_in_scipy(real_device, ftype, zero_phase):
    x = WIDE[0].real.T.copy()
    x[1, 100] = np.nan
    wanted = scipy.signal.decimate(x, 3, ftype=ftype, zero_phase=zero_phase)
    got = decimate(x, 3, ftype=ftype, zero_phase=zero_phase, device=real_device)
    assert np.isnan(got[1, 34])
    assert_close(got[np.isfinite(wanted)], wanted[np.isfinite(wanted)], 1e-12)


@each_type
@pytest.mark.parametrize(("shape", "result"), [((0,), (0,)), ((0, 50), (0, 25))])
def test_nothing_to_do(real_device, ftype, shape, result):
    got = decimate(np.ones(shape), 2, None, ftype, -1, shape != (0,), device=real_device)
    assert got.shape == result


def test_a_second_call_designs_and_plans_nothing(monkeypatch):
    first = decimate(LINE, 11)
    monkeypatch.delattr(_sections, "sections")
    monkeypatch.setattr(_core, "Stream", None)
    assert_close(decimate(2 * LINE, 11), 2 * first, 1e-15)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"q": 2.0}, TypeError, "q is 2.0; use an integer"),
        ({"n": 0.5}, TypeError, "n is 0.5; use an integer"),
        ({"q": 0}, ValueError, "q is 0; use a whole number from 1"),
        ({"n": -1}, ValueError, "n is -1; use a whole number from 0 to 64"),
        ({"axis": 1}, ValueError, "axis is 1"),
        ({"x": LINE[:27]}, ValueError, "x has 27 samples; .* padlen, which is 27"),
        ({"ftype": "butter"}, ValueError, "invalid ftype 'butter'; use 'iir', 'fir' or"),
        ({"ftype": scipy.signal.lti([1], [1, 1])}, ValueError, "invalid ftype"),
        ({"ftype": dlti([[1], [2]], [1, 0.5])}, ValueError, "several inputs or outputs"),
        ({"ftype": dlti([1], [1, np.nan])}, ValueError, "not finite"),
        ({"ftype": dlti([1], [1, -1])}, ValueError, "a pole is at 1"),
    ],
)
def test_a_bad_argument_names_its_cause(arguments, kind, message):
    with pytest.raises(kind, match=message):
        decimate(**{"x": LINE, "q": 2, **arguments})


@each_phase
@pytest.mark.parametrize("ftype", ["iir", "fir", dlti(*SYSTEMS["complex"])], ids=range(3))
@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_gradients(place, ftype, zero_phase):
    torch = pytest.importorskip("torch")

    def function(x):
        return decimate(x, 3, 4, ftype, 0, zero_phase, device=place)

    for values in (WIDE[0, :20, :2], WIDE[0, :20, 0].real):
        x = torch.tensor(values, device=place, requires_grad=True)
        assert torch.allclose(function(x), function(x.detach()), 0, 1e-12)
        assert torch.autograd.gradcheck(function, x)
