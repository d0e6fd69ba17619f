"""Sizes with a large prime factor, in the FFT of the fused kernels."""

import numpy as np
import pytest
from gpudsp import _core
from operations.driver import Driver, judge
from operations.spec import CARDS
from operations.specs import channelizer, istft, stft, synthesizer, welch, xcorr

SHAPE_OF_SIZE = {
    "channelizer": lambda n: channelizer.Shape(n, n, 4 * n),
    "synthesizer": lambda n: synthesizer.Shape(n, n, 4 * n),
    "welch": lambda n: welch.Shape(n, 10_000),
    "stft": lambda n: stft.Shape(n, 0, n),
    "istft": lambda n: istft.Shape(n, 0, n, two_sided=True),
    "xcorr": lambda n: xcorr.Shape(2, n, 10_000),
}


@pytest.mark.parametrize(("card", "largest"), [("RTX 2060", 1500), ("H100", 2500)])
@pytest.mark.parametrize("name", SHAPE_OF_SIZE)
def test_no_prime_factor_leaves_the_chip(name, card, largest):
    for size in np.geomspace(64, largest, 25).astype(int):
        plan = SHAPE_OF_SIZE[name](int(size)).request().plan(CARDS[card])
        assert "cufft" not in plan, size


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("size", "input_type"),
    [
        (43, "cf32"),  # the largest prime with a butterfly of its own
        (2 * 17 * 19, "cf32"),  # two such
        (47, "cf32"),  # the least padded transform
        (127, "cf32"),  # the least padding
        (257, "cf32"),  # the most padding
        (1021, "cf32"),  # three passes
        (3067, "cf64"),  # four
        (12_007, "cf32"),  # where the chirp's phase is largest
    ],
)
def test_every_kind_of_layout(size, input_type):
    queue, shape = _core.Queue("cuda"), stft.Shape(size, 0, size, input_type)
    if not shape.fits("fused", queue.limits):
        pytest.skip("this card has too little shared memory")
    judge(queue, shape, ["fused"], cases=[shape.case(3 * size)])


@pytest.mark.gpu
def test_a_nan_just_past_a_segment_does_not_reach_it():
    """The last butterfly of Bluestein's first pass reaches past the end."""
    size = 257
    shape = stft.Shape(size, 0, size)
    raw, _ = shape.samples(3 * size)
    raw[:, size] = np.nan
    spoiled = np.isnan(Driver(_core.Queue("cuda"), shape, "fused").stream([raw]))
    assert spoiled.any(axis=-1).tolist() == [[False, True, False]]
