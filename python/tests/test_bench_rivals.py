"""The benchmarks race the best stock blocks, and each of those does our job."""

import numpy as np
import pytest
from gnuradio import blocks
from gnuradio.gpudsp.bench import (
    channelize_cpu,
    cpu,
    flowgraph,
    reference,
    resample_cpu,
    stock,
)
from operations.samples import noise, random_taps

X = noise(1 << 14)


@pytest.mark.parametrize("decimation", [6, 3])
@pytest.mark.parametrize(
    ("name", "late"), [("pfb_channelizer_ccf", 0), ("fft_filter_ccc", 1)]
)
def test_each_stock_channelizer_gives_our_frames(decimation, name, late):
    """Of the first 500, since a stock rotator drifts by 1e-7 radians a sample."""
    taps, shape = random_taps(48), channelize_cpu.Shape(6, 8, decimation)
    got = cpu.outputs(channelize_cpu.rivals(shape, taps)[name], X)[late : late + 500]
    wanted = reference.channelize(X, taps, 6, decimation, range(500))
    assert reference.relative_error(got, wanted) < flowgraph.STOCK_TOLERANCE


@pytest.mark.parametrize(
    ("up", "down", "names"),
    [
        (1, 4, ["rational_resampler_ccf", "fft_filter_ccf", "fir_filter_ccf"]),
        (3, 1, ["rational_resampler_ccf", "interp_fir_filter_ccf"]),
        (4, 5, ["rational_resampler_ccf"]),
    ],
)
def test_each_stock_resampler_gives_our_samples(up, down, names):
    taps = random_taps(60)
    rivals = resample_cpu.rivals(resample_cpu.Shape(up, down, 60, "ccf"), taps)
    assert list(rivals) == names
    for name, build in rivals.items():
        times = np.arange(500) * down + stock.resampler_start(name, up, 60)
        wanted = reference.resample(X, taps, up, times)
        error = reference.relative_error(cpu.outputs(build, X)[:500, 0], wanted)
        assert error < flowgraph.STOCK_TOLERANCE, name


def test_the_cpu_table_names_the_fastest_rival():
    rivals = {
        "slow": cpu.alone(blocks.throttle(8, 2e6)),
        "fast": cpu.alone(blocks.copy(8)),
    }
    row = cpu.compare(cpu.alone(blocks.copy(8)), rivals, X, 1 << 18)
    assert row["stock_block"] == "fast"


@pytest.mark.parametrize(
    ("source", "samp_rate", "best"),
    [("dma", 1, "fast"), ("live", 5, "lean"), ("live", 8, "fast"), ("live", 20, "fast")],
)
def test_the_best_rival_of_a_flowgraph(source, samp_rate, best):
    paces = {"lean": flowgraph.Pace(5, 0.1), "fast": flowgraph.Pace(9, 2.0)}
    shape = flowgraph.Shape(source, "resample", "cf32", samp_rate)
    assert flowgraph.best_rival(shape, paces) == best


@pytest.mark.parametrize("name", ["pfb_channelizer_ccf", "fft_filter_ccc"])
def test_each_stock_form_of_a_few_channels_is_right(tmp_path, name):
    """test_programs.py runs the other circuits, with all their rivals."""
    shape = flowgraph.Shape("dma", "channelize4", "ci16", 1_000_000)
    assert flowgraph.Run(shape, "cpu", tmp_path, name).error < flowgraph.STOCK_TOLERANCE
