"""Random flowgraphs of our blocks and stock ones, against a float64 model of every sample
and tag. A failure prints its seed and its graph, and graph_trial.py reruns it."""

import pytest
from graphs.graph_trial import trial
from graphs.random_graph import SHAPES, RandomGraph

QUICK_SEEDS = range(120)


@pytest.mark.parametrize("seed", QUICK_SEEDS)
def test_on_the_fake_device(seed):
    trial(RandomGraph(seed, ("fake", "fake", "cpu")))


@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(1000, 1510))
def test_on_a_gpu(seed):
    trial(RandomGraph(seed, (*["cuda"] * 6, "cpu", "fake")))


def checked_stream(kind):
    """A drawn graph, and a stream in it that such a block makes and a sink takes."""
    for seed in QUICK_SEEDS:
        drawn = RandomGraph(seed, ("fake",))
        checked = {node.inputs[0] for node in drawn.nodes if node.kind == "sink"}
        for node in drawn.nodes:
            if node.kind == kind and (x := node.outputs[0]) in checked and x.tags:
                return drawn, x
    raise LookupError(f"no graph checks a {kind}")


@pytest.mark.parametrize("kind", SHAPES)
def test_one_wrong_value_or_tag_fails_with_the_seed_and_the_graph(kind):
    drawn, x = checked_stream(kind)
    right, x.values = x.values, x.values.copy()
    x.values[-1, -1] += 2e-3 * x.peak
    with pytest.raises(
        AssertionError, match=rf"(?s)1 wrong.*seed {drawn.seed},.*{kind}\("
    ):
        trial(drawn)
    x.values, x.tags = right, x.tags[:-1]
    with pytest.raises(AssertionError, match="the tag"):
        trial(drawn)
