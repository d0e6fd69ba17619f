"""A correlator's calibration as a JSON file."""

import json
import os
from pathlib import Path
from typing import Any

from ._atomic_file import write_whole

_CORRECTIONS = ("offset_samples", "phase_rad", "gain")
_LATEST = "gpudsp calibration 2"
_KEYS = {
    "gpudsp calibration 1": _CORRECTIONS,
    _LATEST: (*_CORRECTIONS, "samp_rate", "center_freq"),
}


def save(block: Any, path: str | os.PathLike[str]) -> None:
    text = json.dumps({"format": _LATEST, **block._calibration()}, indent=2)
    write_whole(Path(os.path.realpath(path)), f"{text}\n".encode(), replace=True)


def load(block: Any, path: str | os.PathLike[str]) -> None:
    try:
        saved = json.loads(Path(path).read_bytes())
        version = saved.pop("format", None) if isinstance(saved, dict) else None
        if not isinstance(version, str) or version not in _KEYS:
            raise ValueError(f'it lacks "format": "{_LATEST}", or an earlier one')
        if saved.keys() != set(_KEYS[version]):
            raise ValueError(
                f"it has {', '.join(saved)}; use {', '.join(_KEYS[version])}"
            )
        for key in _KEYS[version][len(_CORRECTIONS) :]:
            if not isinstance(saved[key], int | float | None):
                raise ValueError(f"{key} is {saved[key]!r}; use a number in Hz, or null")
        block._set_calibration(**saved)
    except ValueError as error:
        raise ValueError(
            f"cannot load the calibration {os.fspath(path)}: {error}"
        ) from None
