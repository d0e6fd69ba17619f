"""Compiling and caching kernels, which needs no GPU."""

import re
from pathlib import Path
from typing import NamedTuple

import core_resampler
import core_welch
import core_xcorr
import pytest
from core import CARDS
from core_channelizer import Shape
from gnuradio.gpudsp import _core

pytestmark = pytest.mark.nvrtc


class LagShape(NamedTuple):
    ninputs: int
    length: int
    max_lag: int
    input_type: str

    def request(self, method):
        return _core.LagRequest(*self, method)


SAMPLE = [
    ("sliding", Shape(64, 64, 512)),
    ("sliding", Shape(100, 50, 1600, "cu8", complex_taps=True)),
    ("sliding", Shape(256, 128, 2048, "f32")),
    ("staged", Shape(3, 3, 96, "ci16")),
    ("staged", Shape(8, 3, 50, "i8", batch=5, interleaved=True)),
    ("tiled", Shape(210, 140, 20_000, "ci8", batch=3)),
    ("tiled", Shape(1024, 1024, 4096, "i16", batch=2, interleaved=True)),
    ("cufft", Shape(97, 97, 400)),
    ("cufft", Shape(2**20, 2**19, 2**21, "f32")),
    ("tiled", Shape(1000, 500, 16_000)),
    ("direct", core_resampler.Shape(1, 1000, 300_000, "i16", complex_taps=True)),
    ("tiled", core_resampler.Shape(4, 5, 101, "cu8")),
    ("tiled", core_resampler.Shape(384, 3125, 62_501, "f32", batch=2)),
    ("tiled", core_resampler.Shape(1, 192, 3841, batch=20, interleaved=True)),
    ("fft", core_resampler.Shape(3, 2, 100_000, "f32")),
    ("fused", core_welch.Shape(1000, 9, detrend=True, input_type="i16")),
    ("split", core_welch.Shape(65536, 9, result="cross", mode="exponential")),
    ("split", core_welch.Shape(10**6, 9, detrend=True, input_type="i16")),
    ("cufft", core_welch.Shape(1009, 9, db=True, mode="max", input_type="cu8")),
    ("lag", core_welch.Shape(500, 9, nfft=65536, batch=2, interleaved=True)),
    ("fused", core_xcorr.Shape(3, 100, 99, 0, "i8", remove_dc=True, continuum=True)),
    ("spectra", core_xcorr.Shape(20, 1024, 9, 9000, "cu8", normalize=True)),
    ("spectra", core_xcorr.Shape(9, 1024, 9, input_type="f32")),
    ("cufft", core_xcorr.Shape(8, 17, 9, shift=True)),
    ("x_engine", core_xcorr.Shape(55, 33, 9, 0, "ci16", channelized=True)),
    ("four_step", LagShape(3, 100_000, 50, "f32")),
    ("cufft", LagShape(2, 100, 99, "ci8")),
]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUDSP_CACHE_DIR", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


def is_cubin(path):
    return path.read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.parametrize(("method", "shape"), SAMPLE, ids=str)
def test_every_plan_compiles(cache, card, method, shape):
    assert method in shape.request(method).compile(CARDS[card])
    assert [is_cubin(path) for path in cache.iterdir()] == [True]


def test_the_cluster_plan_compiles():
    shape = core_welch.Shape(65536, 9, detrend=True, input_type="i16")
    assert "cluster" in shape.request("cluster").compile(CARDS["H100"])


def test_no_kernel_reads_before_the_one_ahead_has_written():
    """From sm_90 on, a launch leaves that to the kernel. A race would seldom show."""
    texts = {p.name: p.read_text() for p in Path(__file__).parents[1].glob("*/*.cu*")}
    first_lines = re.findall(r"__global__[^{]*{\s*(.*)", "".join(texts.values()))
    assert set(first_lines) == {"await_earlier_kernels();"}
    unordered = re.compile(r"__ldg\(|__restrict|\.nc\b")
    assert [name for name in texts if unordered.search(texts[name])] == ["hardware.cuh"]


@pytest.mark.parametrize("card", CARDS)
def test_the_other_kernels_compile(cache, card):
    paths = [
        "splitter/splitter",
        "generator/generator",
        "stopwatch/spin",
        "lag/peaks",
        "feed/feed_rotation",
    ]
    for path in paths:
        _core.compile(f"{path}.cu", CARDS[card].arch)
    assert [is_cubin(path) for path in cache.iterdir()] == [True] * len(paths)


def test_a_cached_kernel_is_not_compiled_again(cache):
    _core.compile("stopwatch/spin.cu", 90)
    (path,) = cache.iterdir()
    written = path.stat()
    _core.compile("stopwatch/spin.cu", 90)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (
        written.st_ino,
        written.st_mtime_ns,
    )
    _core.compile("stopwatch/spin.cu", 86)
    assert len(list(cache.iterdir())) == 2


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:100], lambda b: b[:99] + b"?" + b[100:]]
)
def test_a_damaged_kernel_is_replaced(cache, damage):
    _core.compile("stopwatch/spin.cu", 90)
    (path,) = cache.iterdir()
    good = path.read_bytes()
    path.write_bytes(damage(good))
    _core.compile("stopwatch/spin.cu", 90)
    assert path.read_bytes() == good


def test_a_cache_that_cannot_be_written_costs_only_time(cache):
    cache.write_text("in the way")
    assert "fused" in Shape(2, 2, 2).request().compile(CARDS["H100"])
    assert cache.read_text() == "in the way"


def test_a_failure_shows_the_log_and_numbered_source():
    with pytest.raises(RuntimeError) as failure:
        _core.compile("channelizer/tiled.cu", 90)  # with none of its constants
    assert 'identifier "CHANNELS" is undefined' in str(failure.value)
    assert "--- channelizer/filter.cuh\n   1  // The filter stage" in str(failure.value)
