"""The model that chooses the resampler's tiling, and the program that fits it."""

import numpy as np
import pytest
from operations.spec import CARDS
from programs import fit_tiling
from programs.fit_tiling import SHAPES, Timed, method_of, predict, shipped, worth_timing

H100 = CARDS["H100"]


@pytest.mark.parametrize("shape", SHAPES[::5], ids=lambda s: f"{s.up}/{s.down}")
def test_the_tiling_that_is_timed_first_is_the_plans(shape):
    best, *others = worth_timing(shape, H100)
    plan = shape.request("tiled").plan(H100)
    assert shape.request(method_of(best)).plan(H100) == plan
    for outputs, rows, columns, run, runs, *limits in others[:20]:
        method = method_of([outputs, rows, columns, run, runs, *limits])
        wanted = f"tiled: patch {outputs}x{rows}x{columns}, runs {runs}x{run},"
        assert shape.request(method).plan(H100).startswith(wanted)


@pytest.mark.parametrize("method", ["tiled:", "tiled:1,2", "tiled:1,1,0,1,1,64,64"])
def test_a_tiling_that_makes_no_sense_is_refused(method):
    with pytest.raises(
        ValueError, match=f"cannot run this shape by the method '{method}'"
    ):
        SHAPES[0].request(method).plan(H100)


def test_the_fit_finds_the_weights_of_another_card():
    """Its times are the model's own, with other weights and 1% of noise."""
    rng = np.random.default_rng(0)
    weights = shipped() * rng.uniform(0.5, 2, len(shipped()))
    shapes = []
    for shape in SHAPES[:18]:
        config = shape.request().config
        tilings = np.array(worth_timing(shape, H100)[:20], np.intc)
        us = 2 + 5e-4 * predict(config, H100, weights, tilings)
        shapes.append(Timed(config, H100, tilings, us * rng.normal(1, 0.01, len(us))))
    seen, unseen = shapes[:14], shapes[14:]
    assert np.median(abs(fit_tiling.as_shipped(seen).errors(unseen))) > 0.03
    model = fit_tiling.fitted(seen)
    assert np.median(abs(model.errors(unseen))) < 0.015
    assert model.losses(unseen).max() < 1.05
