"""The installed libraries, as a C or C++ programmer meets them."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from gnuradio import gpudsp

SOURCE = Path(__file__).parents[2]
LIBRARY = next(
    found for up in Path(gpudsp.__file__).parents for found in up.glob("libgpudsp.so")
)


def output_of(*words, **environment):
    done = subprocess.run(
        words, env=os.environ | environment, capture_output=True, text=True, timeout=150
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_example(program, **environment):
    printed = output_of(program, **environment)
    levels = [float(level) for level in re.findall(r"channel \d: +(\S+) dB", printed)]
    assert abs(levels.pop(3)) < 0.1
    assert len(levels) == 7
    assert max(levels) < -100


def test_exports_only_its_own_names_and_links_no_cuda():
    names = [
        line.split()[-1]
        for line in output_of("nm", "-D", "--defined-only", LIBRARY).splitlines()
    ]
    assert "gpudsp_channelizer_create" in names
    assert [name for name in names if not name.startswith("gpudsp_")] == []
    assert not re.search(
        "cuda|nvrtc|cufft|gnuradio|python",
        " ".join(re.findall(r"NEEDED.*", output_of("readelf", "-d", LIBRARY))),
    )


def test_the_example_builds_with_cmake(tmp_path):
    output_of(
        "cmake",
        "-S",
        SOURCE / "examples/c",
        "-B",
        tmp_path,
        f"-Dgpudsp_DIR={LIBRARY.parent}/cmake/gpudsp",
    )
    output_of("cmake", "--build", tmp_path)
    check_example(tmp_path / "channelize")


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="needs pkg-config")
def test_the_example_builds_with_pkg_config(tmp_path):
    flags = output_of(
        "pkg-config",
        "--cflags",
        "--libs",
        "gpudsp",
        PKG_CONFIG_PATH=f"{LIBRARY.parent}/pkgconfig",
    )
    strict = ["-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    output_of(
        "cc",
        *strict,
        SOURCE / "examples/c/channelize.c",
        "-o",
        tmp_path / "a",
        *shlex.split(flags),
        f"-Wl,-rpath,{LIBRARY.parent}",
        "-lm",
    )
    check_example(tmp_path / "a")


@pytest.mark.skipif(
    not shutil.which("pkg-config")
    or subprocess.call(["pkg-config", "fftw3f", "volk"]) != 0,
    reason="needs FFTW's and VOLK's development files",
)
def test_the_core_builds_alone_and_without_cuda(tmp_path):
    output_of(
        "cmake",
        "-S",
        SOURCE / "cuda",
        "-B",
        tmp_path,
        "-DGPUDSP_CUDA=OFF",
        "-DGPUDSP_WERROR=ON",
        "-DCMAKE_BUILD_TYPE=None",  # the usual build has optimised the same files
    )
    output_of("cmake", "--build", tmp_path)
    program = tmp_path / "a"
    output_of(
        "cc",
        SOURCE / "examples/c/channelize.c",
        f"-I{SOURCE}/include",
        f"-L{tmp_path}",
        "-lgpudsp",
        "-lm",
        "-o",
        program,
    )
    check_example(program, LD_LIBRARY_PATH=str(tmp_path), GPUDSP_DEVICE="auto")
    refused = subprocess.run(
        program,
        env={"LD_LIBRARY_PATH": str(tmp_path), "GPUDSP_DEVICE": "cuda"},
        capture_output=True,
        text=True,
    )
    assert "CPU-only" in refused.stderr


CPP_PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(user LANGUAGES C CXX)
set(ENABLE_TESTING OFF CACHE BOOL "")
set(ENABLE_PYTHON OFF CACHE BOOL "")
find_package(gnuradio-gpudsp REQUIRED)
add_executable(user user.cc)
target_link_libraries(user gnuradio::gnuradio-gpudsp)
"""

CPP_PROGRAM = """
#include <gnuradio/gpudsp/channelizer.h>
#include <gnuradio/gpudsp/resampler.h>
#include <gnuradio/gpudsp/signal_source.h>
#include <gnuradio/gpudsp/xcorr.h>
#include <iostream>

int main()
{
    gr::gpudsp::channelizer_config config;
    config.numchans = 64;
    config.channel_map = { 3, 60 };
    config.samp_rate = 64e3;
    const auto block = gr::gpudsp::channelizer::make(config);
    std::cout << "at " << block->channel_freqs_hz()[1];

    gr::gpudsp::resampler_config rates;
    rates.interpolation = 48000;
    rates.decimation = 44100;
    const auto resampler = gr::gpudsp::resampler::make(rates);
    resampler->set_taps(std::vector<float>(200, 1.0f));
    std::cout << " with " << std::get<std::vector<float>>(resampler->taps()).size();

    gr::gpudsp::xcorr_config fx;
    fx.ninputs = 2;
    fx.numchans = 8;
    fx.averages = 1;
    fx.offset_samples = { 0, 7.25 };
    std::cout << " and " << gr::gpudsp::xcorr::make(fx)->corrections().offset_samples[1];
}
"""


def test_a_cpp_program_finds_the_blocks(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(CPP_PROJECT)
    (tmp_path / "user.cc").write_text(CPP_PROGRAM)
    package = f"-Dgnuradio-gpudsp_DIR={LIBRARY.parent}/cmake/gnuradio-gpudsp"
    output_of("cmake", "-S", tmp_path, "-B", tmp_path / "build", package)
    output_of("cmake", "--build", tmp_path / "build")
    assert "at -4000 with 320 and 7.25" in output_of(tmp_path / "build/user")
