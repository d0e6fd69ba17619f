"""A GNU Radio whose scheduler we do not know is refused, in a build and at run time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

REFUSAL = "this is GNU Radio 3.11"


def finished(*words, **environment):
    return subprocess.run(
        words, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )


@pytest.mark.parametrize("version", ["3.10.5", "3.10.12.0", "3.11.0", "3.100"])
def test_a_build(version):
    script = Path(__file__).parents[1] / "runtime/scheduler/version.cmake"
    done = finished("cmake", f"-DGnuradio_VERSION={version}", "-P", script)
    is_known = version.startswith("3.10.")
    assert (done.returncode == 0) == is_known
    assert (f"this is GNU Radio {version}" in done.stderr) != is_known


def test_a_block(tmp_path):
    source, library = tmp_path / "newer.cc", tmp_path / "newer.so"
    source.write_text(
        '#include <string>\nnamespace gr { std::string api_version() { return "11"; } }'
    )
    assert finished("c++", "-shared", "-fPIC", source, "-o", library).returncode == 0
    program = "from gnuradio import gpudsp; gpudsp.resampler(1, 2)"
    done = finished(sys.executable, "-c", program, LD_PRELOAD=str(library))
    assert f"RuntimeError: {REFUSAL}, and gpudsp's blocks know only" in done.stderr
