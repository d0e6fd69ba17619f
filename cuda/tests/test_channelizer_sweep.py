"""Every plan and the CPU path against the defining sum."""

import numpy as np
import pytest
from gnuradio.gpudsp.bench.reference import relative_error
from gpudsp import _core
from operations.core import CARDS, TOLERANCE
from operations.core_channelizer import METHODS, Shape, process, sweep

SHAPES = list(sweep())


def ragged_cuts(n_in, decimation, rng):
    """Pieces of 0 and 1 samples, of less than a frame, and of any length."""
    cuts = rng.integers(n_in, size=4)
    near = [0, 1, cuts[0], cuts[1] + 1, cuts[2] + decimation // 2]
    return np.sort(np.minimum([*cuts, *near], n_in))


def check(queue, shape, methods, limits=None, frames=None):
    rng = np.random.default_rng(shape.n_taps)
    # Several tiles, unless the reference would then take too long.
    frames = frames or min(
        10_000 // shape.numchans + 70, 2**22 // shape.n_taps // shape.batch + 5
    )
    n_in = frames * shape.decimation + int(rng.integers(shape.decimation))
    raw, wanted = shape.case(n_in)
    pieces = np.split(raw, ragged_cuts(n_in, shape.decimation, rng), axis=1)
    for method in methods:
        channelizer = _core.Channelizer(queue, shape.request(method), limits)
        assert method in channelizer.plan
        for cut in ([raw], pieces):
            channelizer.reset()
            got = [
                process(queue, channelizer, p, shape.numchans, shape.interleaved)
                for p in cut
            ]
            error = relative_error(np.concatenate(got, axis=1), wanted)
            assert error < TOLERANCE, f"{channelizer.plan}, in {len(cut)} pieces"


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_cpu(shape):
    check(_core.Queue("cpu"), shape, [""])


@pytest.mark.gpu
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_plan(shape):
    queue = _core.Queue("cuda")
    check(queue, shape, shape.methods(queue.limits))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", SHAPES[::8], ids=str)
def test_the_plan_for_a_small_card(shape):
    check(_core.Queue("cuda"), shape, [""], CARDS["RTX 2060"])


@pytest.mark.parametrize(
    "shape",
    [
        Shape(2**20, 2**20, 2**21),
        Shape(2**20, 3 * 2**18, 2**20 + 5, "f32"),
        Shape(65537, 40000, 100_000, "ci8"),
        Shape(4, 4, 1_000_000),
        Shape(64, 32, 300_000, "f32"),
        Shape(8, 8, 24, batch=700),
        Shape(8, 4, 24, "ci16", batch=700, interleaved=True),
        Shape(17, 17, 40, batch=700, interleaved=True),
    ],
    ids=str,
)
def test_extreme_shapes(real_device, shape):
    check(_core.Queue(real_device), shape, [""], frames=5)


def test_a_long_filter_loses_no_precision(real_device):
    check(_core.Queue(real_device), Shape(4, 4, 20_000), [""], frames=5100)


@pytest.mark.parametrize("card", CARDS)
def test_the_sweep_reaches_every_method(card):
    planned = [method for shape in SHAPES for method in shape.methods(CARDS[card])]
    assert min(map(planned.count, METHODS)) >= 50
