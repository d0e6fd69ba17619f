"""The planners' candidates, and the programs that time them and fit their models."""

import numpy as np
import pytest
from gpudsp import _core
from operations import candidates
from operations.candidates import Shape
from operations.spec import CARDS
from programs import fit_plans, time_plans

H100 = CARDS["H100"]
SPLIT = Shape("channelizer", "numchans=36000 decimation=36000 taps=144000", 1 << 18)
FIR = Shape("resampler", "interpolation=1 decimation=1 taps=200 align=causal", 4096)
DECIMATOR = Shape("resampler", "interpolation=1 decimation=7 taps=900", 4096)
FX = Shape("xcorr", "ninputs=3 numchans=1200 averages=100", 1 << 17)
SEARCHES = {
    "split": (SPLIT, "split", "FFT {0} in"),
    "tiled": (DECIMATOR, "tiled", "patch {0}x{1}x{2}, runs {4}x{3},"),
    "fft": (DECIMATOR, "fft", "lanes {3}x{4}x{5},"),
    "two_levels": (DECIMATOR, "two_levels", ": {0} x"),
    "fused": (FX, "fused", " {3} threads"),
    "spectra": (FX, "spectra", " {3} threads"),
}


@pytest.mark.parametrize("search", SEARCHES)
def test_a_plan_is_its_cheapest_candidate_and_any_other_can_be_forced(search):
    shape, method, words = SEARCHES[search]
    costs = candidates.of(shape, H100, method)
    names = list(costs)
    assert len(names) > 5
    assert shape.request(names[0]).plan(H100) == shape.request(method).plan(H100)
    some = names[:: len(names) // 5]
    for name in some:
        choices = name.partition(":")[2].split(",")
        assert words.format(*choices) in shape.request(name).plan(H100)
    assert candidates.priced(shape, H100, some) == {name: costs[name] for name in some}


@pytest.mark.parametrize(
    ("shape", "method"),
    [(FIR, "tiled:1,2"), (FIR, "direct:1"), (SPLIT, "cufft:1"), (SPLIT, "split:7")],
)
def test_choices_that_no_search_makes_are_refused(shape, method):
    with pytest.raises(ValueError, match=f"run this shape by the method '{method}'"):
        shape.request(method).plan(H100)


@pytest.mark.parametrize(
    "choices", ["", "1,0", "1,,2", "1;", "1x", "9" * 20, "1," * 7 + "1", "1;" * 128 + "1"]
)
def test_choices_that_cannot_be_read_are_refused(choices):
    with pytest.raises(ValueError, match="up to 128 lists of up to 7 positive integers"):
        FIR.request(f"tiled:{choices}").plan(H100)


def test_a_listing_is_not_cut_short(monkeypatch):
    monkeypatch.setattr(candidates, "MOST_LINES", 3)
    with pytest.raises(ValueError, match="needs more room"):
        candidates.of(FX, H100, "fused")


def test_the_fit_finds_the_weights_of_another_card():
    """Its times are the model's own, with other weights and 1% of noise."""
    rng = np.random.default_rng(0)
    usual = fit_plans.usual("xcorr")
    weights, sets = usual * 3 ** rng.uniform(-1, 1, len(usual)), []
    for size in (60, 64, 100, 128, 200, 256, 360, 500):
        shape = Shape("xcorr", f"ninputs=2 numchans={size} averages=999", 0)
        names = list(candidates.of(shape, H100, "fused"))[::10]
        costs = candidates.priced(shape, H100, names, weights)
        us = {name: 7 * cost * rng.normal(1, 0.01) for name, cost in costs.items()}
        sets += fit_plans.contests(fit_plans.Timed(shape, H100, us))
    seen, unseen = sets[::2], sets[1::2]
    assert fit_plans.scores([(usual, unseen)])[0] > 0.03
    median, _, _, worst_loss = fit_plans.scores([(fit_plans.fitted(seen), unseen)])
    assert median < 0.015
    assert worst_loss < 0.05


def test_a_wrong_result_is_told_from_a_right_one():
    queue = _core.Queue("cpu")
    rig = time_plans.Rig(queue, FIR.n_in)
    other = FIR._replace(fields=FIR.fields.replace("200", "201"))
    requests = [FIR.request("direct"), FIR.request("fft"), other.request()]
    _, right, wrong = (rig.error(FIR, _core.Stream(queue, r)) for r in requests)
    assert 0 < right < time_plans.TOLERANCE
    assert wrong > 0.5
