"""SciPy's own tests, on our functions: those of the system's SciPy, and of the newest."""

import os
import subprocess
import sys

import pytest
from judges.judge import HOME


@pytest.mark.timeout(900)
@pytest.mark.parametrize("release", ["system", "newest"])
def test_each_function_meets_its_bar(release, real_device):
    if release == "newest" and not any(HOME.glob("lib/*/site-packages/hypothesis")):
        pytest.skip("needs the newest SciPy, which ./dev test installs")
    python = HOME / "bin/python" if release == "newest" else sys.executable
    # On a GPU nearly all the time goes to compiling each new shape.
    workers = min(len(os.sched_getaffinity(0)), 12) if real_device == "cuda" else 1
    flags = ["-v", f"--device={real_device}", f"--workers={workers}"]
    done = subprocess.run(
        [python, "-m", "judges.scipy_suite", *flags],
        capture_output=True,
        text=True,
        timeout=870,
    )
    assert f"that pass on {real_device}" in done.stdout, done.stderr
    assert done.returncode == 0, done.stdout
