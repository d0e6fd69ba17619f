"""What pip calls to build us: scikit-build-core, once it is decided what to build.

An environment that sees GNU Radio gets the blocks, and any other gets the package
`gpudsp` alone. GPUDSP_BLOCKS, 1 or 0, overrules that. The decision is left in that
variable, for pyproject.toml and CMake.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403 (the hooks that we leave as they are)

UNSEEN = """
gr-gpudsp: this environment does not see this machine's GNU Radio, so it gets
`import gpudsp` and no blocks. For the blocks, make an environment from GNU Radio's Python
with `-m venv --system-site-packages`, and install there.
"""


def output_of(*words: str) -> str:
    """It is empty if the program fails."""
    with suppress(OSError, subprocess.CalledProcessError):
        done = subprocess.run(words, capture_output=True, text=True, check=True)
        return done.stdout.strip()
    return ""


def ask(python: str, code: str) -> str:
    # -E undoes pip's isolation of the build, which hides what is installed.
    return output_of(python, "-E", "-c", code)


def sees_gnuradio(python: str) -> bool:
    return bool(ask(python, "import gnuradio.gr; print(1)"))


def gnuradio_needs_pythonpath() -> bool:
    """Whether even its own Python does not see the GNU Radio on PATH. pip hides
    PYTHONPATH from us, so such a one gets the benefit of the doubt."""
    prefix = output_of("gnuradio-config-info", "--prefix")
    pythons = [
        python
        for libraries in ("lib*", "lib/*-linux-*")
        for file in Path(prefix).glob(f"{libraries}/cmake/gnuradio/GnuradioConfig.cmake")
        for python in re.findall(r'set\(PYTHON_EXECUTABLE "?([^")]+)', file.read_text())
    ]
    return bool(pythons) and not sees_gnuradio(pythons[0])


ASKED = os.environ.get("GPUDSP_BLOCKS", "")
if ASKED not in ("", "0", "1"):
    sys.exit(f"gpudsp: GPUDSP_BLOCKS is {ASKED!r}; set it to 1 or 0, or unset it")
if ASKED:
    WITH_BLOCKS = ASKED == "1"
else:
    WITH_BLOCKS = sees_gnuradio(sys.executable) or gnuradio_needs_pythonpath()
os.environ["GPUDSP_BLOCKS"] = str(int(WITH_BLOCKS))


def dynamic_metadata(
    settings: Mapping[str, list[str]], project: Mapping[str, object]
) -> dict[str, list[str]]:
    """The wheel's dependencies.

    GNU Radio's modules are compiled for the NumPy that it already uses. Asked for just
    any, pip would put a newer one in front of it when Matplotlib or h5py wanted one.
    """
    if not WITH_BLOCKS:
        return {"dependencies": settings["without-blocks"]}
    version = ask(sys.executable, "import numpy; print(numpy.__version__)")
    numpy = f"numpy=={version}" if version else "numpy"
    return {"dependencies": [numpy, *settings["with-blocks"]]}


def build_wheel(  # type: ignore[no-redef]
    wheel_directory: str,
    config_settings: dict[str, list[str] | str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    name: str = build.build_wheel(wheel_directory, config_settings, metadata_directory)
    if not ASKED and not WITH_BLOCKS and shutil.which("gnuradio-config-info"):
        # pip hides the output of a build that succeeds, so this goes past it.
        try:
            Path("/dev/tty").write_text(UNSEEN)
        except OSError:
            print(UNSEEN)
    return name
