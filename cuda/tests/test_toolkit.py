"""Which Toolkit is used, on a machine that has several or an old one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from doubles import stub_driver
from gpudsp import _core
from operations.building import need_to_build_the_core

SOURCE = Path(__file__).parents[2]

# It has all the functions, and gives the answers that the test chooses.
LIBRARY = """
int nvrtcVersion(int* major, int* minor) { *major = MAJOR; *minor = 99; return 0; }
int nvrtcGetNumSupportedArchs(int* count) { *count = 1; return 0; }
int nvrtcGetSupportedArchs(int* archs) { *archs = ARCH; return 0; }
int stub_fails(void) { return 0; }
"""
DESCRIBE = """
from gpudsp import _core
print(_core.describe(), "GPU: ", _core.why_no_gpu(), sep="")
paths = {line.split()[-1] for line in open("/proc/self/maps") if "nvrtc-builtins" in line}
print("Builtins:", " ".join(paths))
"""


class Machine:
    """It has a card of sm_90, and the Toolkits that a test adds."""

    def __init__(self, folder, driver):
        self.folder, self.driver = folder, driver

    def toolkit(self, name, major=12, arch=90, whole=True):
        lib = self.folder / name / "lib64"
        lib.mkdir(parents=True)
        (lib / "a.c").write_text(LIBRARY)
        headers = [stub_driver.HEADERS, SOURCE / "cuda", SOURCE / "include"]
        flags = [f"-DMAJOR={major}", f"-DARCH={arch}", *(f"-I{h}" for h in headers)]
        sources = [lib / "a.c", *[SOURCE / "testing/doubles/stub_cuda/others.c"] * whole]
        for file in (
            f"libnvrtc.so.{major}",
            f"libnvrtc-builtins.so.{major}.99",
            f"libcufft.so.{major - 1}",
        ):
            link = ["-shared", "-fPIC", f"-Wl,-soname,{file}", "-o", lib / file]
            subprocess.run(["cc", *flags, *sources, *link], check=True)
        return lib

    def describe(self, on_path=(), **variables):
        path = [self.driver, *on_path, os.environ.get("LD_LIBRARY_PATH", "")]
        unset = dict.fromkeys(["CUDA_PATH", "CUDA_HOME", "GPUDSP_IMITATE"], "")
        variables["LD_LIBRARY_PATH"] = ":".join(map(str, path))
        done = subprocess.run(
            [sys.executable, "-c", DESCRIBE],
            env=os.environ | unset | {k: str(v) for k, v in variables.items()},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return dict(line.split(": ", 1) for line in done.stdout.splitlines())


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    if not (stub_driver.HEADERS / "cufft.h").exists() or "CPU-only" in _core.describe():
        pytest.skip("needs a build with the CUDA Toolkit's headers: set CUDA_HOME")
    folder = stub_driver.build(tmp_path_factory.mktemp("driver"), "-DSTUB_VERSION=13000")
    for name in stub_driver.NAMES:
        (folder / name).unlink()
    return folder


@pytest.fixture
def machine(tmp_path, driver):
    return Machine(tmp_path.resolve(), driver)


def assert_uses(found, lib):
    assert found["GPU"] == "None"
    assert f"({lib}/libnvrtc.so." in found["NVRTC"]
    assert [Path(path).parent for path in found["Builtins"].split()] == [lib]


@pytest.mark.nvrtc
@pytest.mark.parametrize(
    ("variable", "named_major", "other_major"),
    [("CUDA_PATH", 13, 13), ("CUDA_HOME", 13, 13), ("CUDA_PATH", 12, 13)],
)
def test_the_named_toolkit_beats_the_path(machine, variable, named_major, other_major):
    named, other = machine.toolkit("a", named_major), machine.toolkit("b", other_major)
    found = machine.describe(
        [other], **{"CUDA_HOME": other.parent, variable: named.parent}
    )
    assert_uses(found, named)
    assert f"({named}/libcufft.so." in found["cuFFT"]


@pytest.mark.nvrtc
@pytest.mark.parametrize("flaw", ["arch", "functions", "builtins", "version"])
def test_an_old_toolkit_does_not_hide_a_good_one(machine, flaw):
    old = machine.toolkit(
        "old",
        11 if flaw == "version" else 12 if flaw == "builtins" else 13,
        arch=86 if flaw == "arch" else 90,
        whole=flaw != "functions",
    )
    if flaw == "builtins":
        next(old.glob("*builtins*")).unlink()
    good = machine.toolkit("good", 13)
    found = machine.describe([good], CUDA_PATH=old.parent)
    assert_uses(found, good)
    assert (f"({good}/" in found["cuFFT"]) == (flaw in ("functions", "version"))


@pytest.mark.nvrtc
def test_an_old_nvrtc_on_the_path_does_not_hide_the_installed_one(machine):
    old = machine.toolkit("old", 13, arch=86)
    found = machine.describe([old])
    assert found["GPU"] == "None"
    assert str(old) not in found["NVRTC"] + found["Builtins"]


@pytest.mark.nvrtc
def test_an_old_nvrtc_on_the_path_does_not_hide_a_later_one(machine):
    old, good = machine.toolkit("old", 13, arch=86), machine.toolkit("good", 13)
    assert_uses(machine.describe([old, good]), good)


@pytest.mark.nvrtc
def test_a_card_that_no_nvrtc_knows(machine):
    old = machine.toolkit("old")
    why = machine.describe(CUDA_PATH=old.parent, STUB_MAJOR=99)["GPU"]
    assert why.startswith("NVRTC 12.99 cannot compile for Stub (sm_990); install a newer")


def headers(folder, version, names=("cuda.h", "cufft.h", "nvrtc.h")):
    (folder / "include").mkdir(parents=True)
    for name in names:
        (folder / "include" / name).write_text(f"#define CUDA_VERSION {version}\n")
    return folder


def configure(folder, *toolkits):
    """What CMake says of the core, if those are all the Toolkits that there are."""
    need_to_build_the_core()
    root = folder / "root"
    done = subprocess.run(
        [
            *("cmake", "-S", SOURCE / "cuda", "-B", folder / "build"),
            f"-DCMAKE_FIND_ROOT_PATH={root}",
            "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
            f"-DCUDAToolkit_ROOT={';'.join(map(str, toolkits))}",
        ],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return " ".join((done.stdout + done.stderr).split())


def test_old_headers_are_named_and_hide_no_newer_ones(tmp_path):
    old = headers(tmp_path / "root/usr", 11050)
    cause = f"CPU-only: {old}/include is from CUDA 11.5; install the CUDA Toolkit 12 or"
    assert cause in configure(tmp_path)
    assert cause.partition(" ")[2] in (tmp_path / "build/why_no_cuda.h").read_text()

    partial = headers(tmp_path / "root/partial", 13000, ["nvrtc.h"])
    new = headers(tmp_path / "root/usr/local/cuda", 12000)
    said = configure(tmp_path, partial)
    assert f"{partial}/include lacks cuda.h" in said
    assert f"CUDA headers from {new}/include" in said
    assert "CPU-only" not in said
