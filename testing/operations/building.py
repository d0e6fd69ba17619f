"""For the tests that build the core anew."""

import shutil
import subprocess

import pytest


def need_to_build_the_core():
    has_tools = shutil.which("cmake") and shutil.which("pkg-config")
    if not has_tools or subprocess.call(["pkg-config", "fftw3f", "volk"]) != 0:
        pytest.skip("needs CMake, pkg-config, and FFTW's and VOLK's development files")
