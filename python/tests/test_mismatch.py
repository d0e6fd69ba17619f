"""A module built for another pybind11, GNU Radio or Python says so in words.

Each test alters a copy of the installed package, so that its import really fails.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from gnuradio import gpudsp

PACKAGE = Path(gpudsp.__file__).parent
LIBRARY = next(found for up in PACKAGE.parents for found in up.glob("libgpudsp.so"))


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(PACKAGE, tmp_path / "gnuradio/gpudsp")


def alter(binary, pattern, replacement):
    altered, count = re.subn(pattern, replacement, binary.read_bytes())
    assert count
    binary.write_bytes(altered)


def failure_of_import(copy):
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            f"import gnuradio; gnuradio.__path__.insert(0, {str(copy.parent)!r});"
            "import gnuradio.gpudsp",
        ],
        env=os.environ
        | {"LD_LIBRARY_PATH": f"{LIBRARY.parent}:{os.getenv('LD_LIBRARY_PATH', '')}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    return done.stderr


def test_another_pybind11(copy):
    (blocks,) = copy.glob("gpudsp_python.*so")
    alter(blocks, rb"(__pybind11_internals_v)\d", rb"\g<1>0")
    printed = failure_of_import(copy)
    assert "referenced unknown base type" in printed
    last = printed.splitlines()[-1]
    assert "were built with different versions of pybind11" in last
    assert re.search(r"ours are tagged v0\w*, and GNU Radio's v[1-9]", last)
    assert "gnuradio-config-info --pybind" in last


def test_another_gnu_radio(copy):
    (blocks,) = copy.glob("gpudsp_python.*so")
    alter(blocks, rb"(libgnuradio-runtime\.so\.)3", rb"\g<1>2")
    last = failure_of_import(copy).splitlines()[-1]
    assert "built for another GNU Radio" in last
    assert "libgnuradio-runtime.so.2" in last


def test_another_python(copy):
    (blocks,) = copy.glob("gpudsp_python.*so")
    blocks.rename(copy / "gpudsp_python.cpython-27.so")
    last = failure_of_import(copy).splitlines()[-1]
    assert "built for another Python (gpudsp_python.cpython-27.so)" in last


def test_any_other_failure_is_left_as_it_is(copy):
    (copy / "observing/tracker.py").unlink()
    last = failure_of_import(copy).splitlines()[-1]
    assert (
        last == "ModuleNotFoundError: No module named 'gnuradio.gpudsp.observing.tracker'"
    )
