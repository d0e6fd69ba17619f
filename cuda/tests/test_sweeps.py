"""Every operation's plans and its CPU path, against its answer in float64."""

from collections import Counter

import pytest
from gpudsp import _core
from operations.driver import judge
from operations.spec import CARDS, every

SHAPES = every("SWEEP")


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_cpu(shape):
    judge(_core.Queue("cpu"), shape, shape.methods_on(None))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_plan(shape):
    queue = _core.Queue("cuda")
    judge(queue, shape, shape.methods_on(queue.limits))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", SHAPES[::6], ids=str)
def test_the_plan_for_a_small_card(shape):
    judge(_core.Queue("cuda"), shape, [""], CARDS["RTX 2060"])


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.parametrize("name", sorted({shape.name for shape in SHAPES}))
def test_the_sweep_reaches_every_method(name, card):
    shapes = [shape for shape in SHAPES if shape.name == name]
    planned = Counter(m for shape in shapes for m in shape.methods_on(CARDS[card]))
    for method, least in shapes[0].methods.items():
        is_there = card == "H100" or method not in shapes[0].hoppers_own
        assert (planned[method] >= least) == is_there, method
