"""Says why the compiled modules do not load into this GNU Radio, and what to do."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from gnuradio import gr

_HERE = Path(__file__).parent
_REBUILD = "build gr-gpudsp again in an empty build folder, and reinstall it"


def _pybind11_tag(folder: Path, module: str) -> str:
    binary = next(folder.glob(f"{module}.*so"), None)
    found = binary and re.search(rb"__pybind11_internals_(v\w+?)__", binary.read_bytes())
    return found[1].decode() if found else "unknown"


def _explanation(error: ImportError) -> str | None:
    theirs = Path(gr.__file__).parent
    gnuradio = f"GNU Radio {gr.version()} in {theirs.parent}"

    if "referenced unknown base type" in str(error):
        our_tag = _pybind11_tag(_HERE, "gpudsp_python")
        their_tag = _pybind11_tag(theirs, "gr_python")
        return (
            f"gr-gpudsp and {gnuradio} were built with different versions of pybind11 "
            "or of the compiler, so our blocks cannot derive from GNU Radio's (ours are "
            f"tagged {our_tag}, and GNU Radio's {their_tag}). Install the pybind11 that "
            f"`gnuradio-config-info --pybind` names, {_REBUILD}."
        )

    if re.search(
        r"libgnuradio-(runtime|pmt)|undefined symbol: _ZN?K?(2gr|3pmt)", str(error)
    ):
        return (
            f"gr-gpudsp was built for another GNU Radio than {gnuradio} ({error}). "
            f"After an upgrade of GNU Radio, {_REBUILD}."
        )

    built = [binary.name for binary in _HERE.glob("gpudsp_python.*so")]
    if built and not any(f"gpudsp_python{end}" in built for end in EXTENSION_SUFFIXES):
        return (
            f"gr-gpudsp was built for another Python ({built[0]}) than {sys.executable}. "
            f"Use that Python, or {_REBUILD}."
        )
    return None


@contextmanager
def explained() -> Iterator[None]:
    """Puts into words an ImportError that comes of building for something else."""
    try:
        yield
    except ImportError as error:
        if explanation := _explanation(error):
            raise ImportError(explanation) from error
        raise
