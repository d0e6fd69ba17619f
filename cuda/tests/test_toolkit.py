"""Which NVRTC and cuFFT are used, on a machine that has several Toolkits, an old one or
NVIDIA's wheels. And that what we declare of CUDA is what NVIDIA does."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from doubles import stub_driver
from gpudsp import _core
from operations.building import need_to_build_the_core

SOURCE = Path(__file__).parents[2]
OUR_HEADERS = SOURCE / "cuda/device/nvidia/api"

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

    def wheels(self, major, arch=90):
        """Installs the core again, with NVIDIA's wheels among its Python packages.

        Gives the folders of the core, NVRTC and cuFFT.
        """
        packages = Path(_core.__file__).parents[1]
        lib = next(up for up in packages.parents if (up / "libgpudsp.so").exists())
        loaded = re.search(r"/.*/libgpudsp\.so.*", Path("/proc/self/maps").read_text())
        core = self.folder / "prefix/lib"
        core.mkdir(parents=True, exist_ok=True)
        shutil.copy(loaded[0], core / "libgpudsp.so.0")

        nvidia = core / packages.relative_to(lib) / "nvidia"
        nvrtc = nvidia / ("cuda_nvrtc" if major == 12 else f"cu{major}") / "lib"
        cufft = nvidia / ("cufft" if major == 12 else f"cu{major}") / "lib"
        for file in self.toolkit(f"wheels{major}", major, arch).glob("lib*"):
            folder = cufft if "cufft" in file.name else nvrtc
            folder.mkdir(parents=True, exist_ok=True)
            file.rename(folder / file.name)
        return core, nvrtc, cufft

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
        pytest.skip("needs a build for the GPU, and the Toolkit's headers: set CUDA_HOME")
    folder = stub_driver.build(tmp_path_factory.mktemp("driver"))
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


@pytest.mark.parametrize("major", [12, 13])
def test_nvidias_wheels_beat_the_path_but_not_the_named_toolkit(machine, major):
    core, nvrtc, cufft = machine.wheels(major)
    other = machine.toolkit("other", 13)
    found = machine.describe([core, other])
    assert_uses(found, nvrtc)
    assert f"({cufft}/libcufft.so.{major - 1})" in found["cuFFT"]

    found = machine.describe([core], CUDA_PATH=other.parent)
    assert_uses(found, other)
    assert f"({other}/libcufft.so." in found["cuFFT"]


@pytest.mark.parametrize(("arch", "chosen"), [(90, 13), (86, 12)])
def test_of_both_extras_the_newest_that_knows_the_card_is_used(machine, arch, chosen):
    wheels = {12: machine.wheels(12), 13: machine.wheels(13, arch)}
    core, nvrtc, _ = wheels[chosen]
    assert_uses(machine.describe([core]), nvrtc)


def places_known_to_the_build(folder, *options, **variables):
    need_to_build_the_core()
    done = subprocess.run(
        ["cmake", "-S", SOURCE / "cuda", "-B", folder, *options],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "CPU-only" not in done.stderr
    return re.findall(r'"(.*?)",', (folder / "cuda_places.h").read_text())


def test_the_build_remembers_its_toolkits_and_needs_none(tmp_path):
    named = {"CUDA_PATH": "/a path", "CUDA_HOME": "/a/home/"}
    places = places_known_to_the_build(tmp_path, "-DCUDAToolkit_ROOT=/a/root", **named)
    assert places[:3] == ["/a/root", "/a path", "/a/home"]
    assert places_known_to_the_build(tmp_path) == places
    none = ["-DCUDAToolkit_ROOT=", "-DGPUDSP_TOOLKITS="]
    assert places_known_to_the_build(tmp_path, *none, **named) == []


def probe_of(text):
    """A program that prints what the declarations in `text` mean to the linker and in
    memory. It repeats their prototypes, which the compiler compares with the header's."""
    text = re.sub(r"(?s)/\*.*?\*/", "", text)
    prototypes = re.findall(r"(?m)^(\w[\w *]*\s(\w+)\([^;]*;)", text)
    numbers = re.findall(r"(\w+) = ", text)
    for name in re.findall(r"(?m)^(?:typedef (?!struct \w+ ).*|}) (\w+);$", text):
        numbers += [f"sizeof({name})", f"_Alignof({name})"]
    for body, name in re.findall(r"(?:struct|union) {([^}]*)} (\w+);", text):
        for field in re.findall(r" (?!unused)(\w+);", body):
            numbers += [f"offsetof({name}, {field})", f"sizeof((({name}*)0)->{field})"]
    return "\n".join(
        [
            *(f"#include <{name}.h>" for name in ("cuda", "cufft", "nvrtc", "stdio")),
            "#define QUOTE(name) #name",
            "#define SYMBOL(name) QUOTE(name)",
            *(prototype for prototype, _ in prototypes),
            "int main(void) {",
            *(f'printf("%s: %ld\\n", "{each}", (long)({each}));' for each in numbers),
            *(f'printf("{name}: %s\\n", SYMBOL({name}));' for _, name in prototypes),
            "}",
        ]
    )


def differences_from_nvidia(headers, folder):
    probe = folder / "probe.c"
    probe.write_text(probe_of("".join(f.read_text() for f in headers.glob("*.h"))))
    answers = []
    for each in (headers, stub_driver.HEADERS):
        command = ["cc", f"-I{each}", probe, "-o", folder / "probe"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            return [done.stderr]
        answers.append(subprocess.check_output(folder / "probe", text=True).splitlines())
    return [ours for ours, theirs in zip(*answers, strict=True) if ours != theirs]


needs_nvidias_headers = pytest.mark.skipif(
    not (stub_driver.HEADERS / "cufft.h").exists(),
    reason="needs the CUDA Toolkit's headers: set CUDA_HOME",
)


@needs_nvidias_headers
def test_we_declare_what_nvidia_does(tmp_path):
    assert differences_from_nvidia(OUR_HEADERS, tmp_path) == []


@needs_nvidias_headers
@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("L2_CACHE_SIZE = 38", "L2_CACHE_SIZE = 39", "L2_CACHE_SIZE"),
        ("unused[8]", "unused[7]", "sizeof(CUlaunchAttribute)"),
        ("unsigned numAttrs", "size_t numAttrs", "numAttrs"),
        ("    int unused_handles;", "", "offsetof(CUmemAllocationProp, location)"),
        ("#define cuMemFree cuMemFree_v2", "", "cuMemFree"),
        ("cuInit(unsigned flags)", "cuInit(size_t flags)", "cuInit"),
    ],
)
def test_a_wrong_declaration_is_found(tmp_path, right, wrong, named):
    header = shutil.copytree(OUR_HEADERS, tmp_path / "api") / "cuda.h"
    header.write_text(header.read_text().replace(right, wrong))
    assert named in "".join(differences_from_nvidia(header.parent, tmp_path))
