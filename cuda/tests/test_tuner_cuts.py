"""With a Doppler table, a tuner's frames do not depend on how its input is cut.

The input is noise, which fills the filter's edges. There a filter that is aimed a little
differently gives other frames, as it does not for a tone in the pass band.
"""

import functools
import math
import re

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error, tuner_edge
from gpudsp import _conveyor, _core, _pieces, signal, stream
from operations.samples import noise
from operations.specs.tuner import Shape
from test_tuner import swept

RATE, OUT_RATE = 24e3, 2e3
X, FREQS = noise(24_000), np.array([3e3, -7e3, 500])
SLOW = np.array([[0, 400], [0.7, 295], [2, 200]])
# Too fast for the filter to stand still through a whole window.
FAST = np.array([[0.1, 0, 0, 90], [0.45, 1500, -700, 0], [0.9, 1400, 900, 0]])
# The table, the bandwidths, and the input's type. Widths far apart get a bank each.
CASES = {
    "one bank": (SLOW, [1600] * 3, "complex64"),
    "three banks": (SLOW, [1600, 140, 480], "complex64"),
    "fast": (FAST, [1600] * 3, "complex64"),
    "fast, in two banks": (FAST, [1600, 400, 400], "complex64"),
    "double": (SLOW, [1600, 400, 400], "complex128"),
}


def frames_in_a_window(width, dtype):
    kind = "cf64" if dtype == "complex128" else "cf32"
    config = {"samp_rate": RATE, "out_rate_hz": OUT_RATE, "input_type": kind}
    request = _core.Request("tuner", freqs_hz=[0], bandwidth_hz=[width], **config)
    plan = _core.Stream(_core.Queue("cpu"), request).plan
    return int(re.search(r"for (\d+) frames", plan)[1])


def aim_times_s(table, window, burst, most_hz, n_frames):
    """For each frame, the time in the table at which its filter stands.

    Windows count from the start of each burst. A step is the rest of its window, halved
    until the table strays by at most `most_hz` from where it is in the step's middle.
    """
    moves = np.abs(np.diff(table[:, 1:], axis=0)).max(axis=1)
    travel = np.append(0, np.cumsum(moves))

    def stray_hz(first, count):
        times_s = (first + np.linspace(0, count - 1, 3)) / OUT_RATE
        return np.diff(np.interp(times_s, table[:, 0], travel)).max()

    middles = []
    while (first := len(middles)) < n_frames:
        count = window - first % burst % window
        while stray_hz(first, count) > most_hz:
            count = math.ceil(count / 2)
        middles += [first + (count - 1) / 2] * min(count, burst - first % burst)
    return np.array(middles[:n_frames]) / OUT_RATE


@functools.cache
def answer(case):
    """The sum of docs/maths.md in float64, one frame at a time."""
    table, widths, dtype = CASES[case]
    table = np.column_stack([table[:, 0], table[:, 1:] * np.ones(3)])
    times_s = np.arange(len(X) * OUT_RATE / RATE) / OUT_RATE
    windows = [frames_in_a_window(width, dtype) for width in widths]
    y = np.exp(-2j * np.pi * (np.outer(times_s, FREQS) + swept(times_s, table)))
    for k, width in enumerate(widths):
        cutoff, softness = tuner_edge(width, OUT_RATE)
        reach_s = (5.55 if dtype == "complex128" else 3.3) / np.pi / softness
        most_hz = RATE / math.ceil(reach_s * RATE)
        aims_s = aim_times_s(table, windows[k], max(windows), most_hz, len(y))
        aims_hz = FREQS[k] + np.interp(aims_s, table[:, 0], table[:, 1 + k])
        half = int(6 / np.pi / softness * RATE)
        t = np.arange(half, -half - 1, -1) / RATE
        h = 2 * cutoff * np.sinc(2 * cutoff * t) * np.exp(-((np.pi * softness * t) ** 2))
        turned = functools.cache(lambda hz, t=t, h=h: h * np.exp(2j * np.pi * hz * t))
        padded = np.pad(X.astype(complex), half)
        for m, hz in enumerate(aims_hz):
            y[m, k] *= padded[m * int(RATE / OUT_RATE) :][: len(t)] @ turned(hz) / RATE
    return y


def each_way(x, device, monkeypatch, **given):
    """The frames of x, by the name of the way that it was cut."""
    tuner = stream.Tuner(FREQS, RATE, OUT_RATE, device=device, **given)
    calls = {
        "one call": [x],
        "ragged calls": Shape(3, 12).ragged(x[None]),
        "short calls": np.array_split(x, 61),
    }
    for name, pieces in calls.items():
        frames = [tuner(piece.ravel()) for piece in pieces]
        yield name, np.concatenate([*frames, tuner.flush()])

    tune = functools.partial(signal.tune, device=device, **given)
    yield "a whole array", tune(x, FREQS, RATE, OUT_RATE)
    monkeypatch.setattr(_pieces, "_SMALL_BYTES", 0)
    for name, share in {"an array in pieces": 0.15, "an array by rows": 1.5}.items():
        monkeypatch.setattr(_conveyor, "PIECE_BYTES", int(share * x.nbytes))
        yield name, tune(np.stack([x[::-1], x]), FREQS, RATE, OUT_RATE)[1]


@pytest.mark.parametrize("case", CASES)
def test_the_designed_filter_takes_the_same_steps(device, case, monkeypatch):
    """Float keeps within 2e-6. Double also rounds the 7000 turns of the reference's
    phase, by 2^-53 of them: 5e-12 rad."""
    table, widths, dtype = CASES[case]
    ways = each_way(
        X.astype(dtype), device, monkeypatch, doppler=table, bandwidth_hz=widths
    )
    errors = {name: relative_error(y, answer(case)) for name, y in ways}
    assert max(errors.values()) < (1e-11 if dtype == "complex128" else 2e-6), errors


def test_given_taps_follow_every_sample(device, monkeypatch):
    taps, n = np.hanning(41).astype(np.float32), np.arange(len(X))
    turns = np.outer(n + 20, FREQS) / RATE + swept(n / RATE, FAST)
    mixed = X * np.exp(-2j * np.pi * turns.T)
    wanted = np.transpose([np.convolve(each, taps)[: len(X) : 12] for each in mixed])
    ways = each_way(X, device, monkeypatch, doppler=FAST, taps=taps)
    errors = {name: relative_error(y, wanted) for name, y in ways}
    assert max(errors.values()) < 2e-6, errors


def test_steps_count_from_a_retune_however_the_rest_is_cut(device):
    def retuned(n_calls):
        given = {"doppler": FAST, "bandwidth_hz": [1600, 400, 400], "device": device}
        tuner = stream.Tuner(FREQS, RATE, OUT_RATE, **given)
        frames = [tuner(x) for x in np.array_split(X[:7001], n_calls)]
        tuner.set_freqs_hz(FREQS + 100)
        frames += [tuner(x) for x in np.array_split(X[7001:], n_calls)]
        return np.concatenate([*frames, tuner.flush()])

    assert relative_error(retuned(29), retuned(1)) < 4e-6  # 2e-6 on each side


def test_a_tuner_with_the_long_windows_of_whole_arrays_refuses_a_table():
    request = Shape(3, 12).request(keeps_no_history=True)
    core = _core.Stream(_core.Queue("cpu"), request)
    with pytest.raises(ValueError, match="Doppler table only by the method 'live'"):
        core.set_doppler(SLOW[:, 0].copy(), len(SLOW), SLOW[:, 1].copy(), 1)
