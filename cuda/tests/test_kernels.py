"""Compiling and caching kernels, which needs no GPU."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from doubles import stub_driver
from gpudsp import _core
from operations import kernel_sample
from operations.kernel_sample import HOPPER_PLANS, PLANS, WITHOUT_CONSTANTS
from operations.spec import CARDS
from operations.specs.channelizer import Shape

pytestmark = pytest.mark.nvrtc

CORE = Path(__file__).parents[1]
# By their paths, since several operations have files of one name.
SOURCES = {str(p.relative_to(CORE)): p.read_text() for p in sorted(CORE.rglob("*.cu*"))}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUDSP_CACHE_DIR", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


def is_cubin(path):
    return path.read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.parametrize(("method", "shape"), PLANS, ids=str)
def test_every_plan_compiles(cache, card, method, shape):
    assert method in shape.request(method).compile(CARDS[card])
    assert [is_cubin(path) for path in cache.iterdir()] == [True]


@pytest.mark.parametrize(("method", "shape"), HOPPER_PLANS, ids=str)
def test_hoppers_own_plans_compile(method, shape):
    assert method in shape.request(method).compile(CARDS["H100"])


def kernels_in(program):
    """The file and the line of each kernel that the preprocessor leaves in."""
    command = ["cc", "-E", "-xc++", "-undef", "-D__CUDACC_RTC__", "-I.", "-"]
    lines = subprocess.check_output(command, input=program, cwd=CORE, text=True)
    for line in lines.splitlines():
        if marker := re.match(r'# (\d+) "(?:\./)?(.*)"', line):
            number, file = int(marker[1]), marker[2]
            continue
        if "__global__" in line:
            yield f"{file}:{number}"
        number += 1


def test_the_programs_compiled_here_hold_every_kernel(tmp_path):
    """A new kernel needs a shape that reaches it, in its spec's COMPILED."""
    if not (stub_driver.HEADERS / "cufft.h").exists():
        pytest.skip("needs the CUDA Toolkit's headers: set CUDA_HOME")
    command = [sys.executable, kernel_sample.__file__]
    programs = subprocess.check_output(command, env=stub_driver.environment(tmp_path))
    compiled = {kernel for text in json.loads(programs) for kernel in kernels_in(text)}
    assert compiled == {
        f"{path}:{number}"
        for path, text in SOURCES.items()
        for number, line in enumerate(text.splitlines(), 1)
        if "__global__" in line
    }


@pytest.mark.parametrize("path", SOURCES)
def test_no_kernel_reads_before_the_one_ahead_has_written(path):
    """From sm_90 on, a launch leaves that to the kernel. A race would seldom show."""
    text = SOURCES[path]
    first_lines = re.findall(r"__global__[^{]*{\s*(.*)", text)
    assert first_lines == ["await_earlier_kernels();"] * text.count("__global__")
    is_unordered = bool(re.search(r"__ldg\(|__restrict|\.nc\b", text))
    assert is_unordered == (path == "base/hardware.cuh")


def test_no_kernel_has_a_static_table():
    """NVRTC gives a function's static constexpr object zeros, and says nothing."""
    table = r"static\s+const\w*\s[^=(;{]*(?:[;[{]|=\s*{)"
    assert [path for path, text in SOURCES.items() if re.search(table, text)] == []


@pytest.mark.parametrize("card", CARDS)
def test_the_other_kernels_compile(cache, card):
    for path in WITHOUT_CONSTANTS:
        _core.compile(path, CARDS[card].arch)
    assert [is_cubin(path) for path in cache.iterdir()] == [True] * len(WITHOUT_CONSTANTS)


def test_a_cached_kernel_is_not_compiled_again(cache):
    _core.compile("ops/stopwatch/spin.cu", 90)
    (path,) = cache.iterdir()
    written = path.stat()
    _core.compile("ops/stopwatch/spin.cu", 90)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (
        written.st_ino,
        written.st_mtime_ns,
    )
    _core.compile("ops/stopwatch/spin.cu", 86)
    assert len(list(cache.iterdir())) == 2


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:100], lambda b: b[:99] + b"?" + b[100:]]
)
def test_a_damaged_kernel_is_replaced(cache, damage):
    _core.compile("ops/stopwatch/spin.cu", 90)
    (path,) = cache.iterdir()
    good = path.read_bytes()
    path.write_bytes(damage(good))
    _core.compile("ops/stopwatch/spin.cu", 90)
    assert path.read_bytes() == good


def test_a_cache_that_cannot_be_written_costs_only_time(cache):
    cache.write_text("in the way")
    assert "fused" in Shape(2, 2, 2).request().compile(CARDS["H100"])
    assert cache.read_text() == "in the way"


def test_a_failure_shows_the_log_and_numbered_source():
    with pytest.raises(RuntimeError) as failure:
        _core.compile("ops/channelizer/tiled.cu", 90)  # with none of its constants
    assert 'identifier "CHANNELS" is undefined' in str(failure.value)
    assert "--- ops/channelizer/filter.cuh\n   1  // The filter stage" in str(
        failure.value
    )
