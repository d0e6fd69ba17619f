"""A correlator's calibration as a JSON file."""

import json
import os
from pathlib import Path
from typing import Any

_FORMAT = "gpudsp calibration 1"
_KEYS = ("offset_samples", "phase_rad", "gain")


def save(block: Any, path: str | os.PathLike[str]) -> None:
    corrections = block.corrections()
    text = json.dumps({"format": _FORMAT, **{k: corrections[k] for k in _KEYS}}, indent=2)
    # By way of another file, so that a failure leaves the earlier calibration whole.
    draft = Path(f"{os.fspath(path)}.part")
    draft.write_text(text + "\n")
    draft.replace(path)


def load(block: Any, path: str | os.PathLike[str]) -> None:
    before = block.corrections()
    try:
        saved = json.loads(Path(path).read_bytes())
        if not isinstance(saved, dict) or saved.pop("format", None) != _FORMAT:
            raise ValueError(f'it lacks "format": "{_FORMAT}"')
        if saved.keys() != set(_KEYS):
            raise ValueError(f"it has {', '.join(saved)}; use {', '.join(_KEYS)}")
        for key, values in saved.items():
            getattr(block, f"set_{key}")(values)
    except ValueError as error:
        for key in _KEYS:
            getattr(block, f"set_{key}")(before[key])
        raise ValueError(
            f"cannot load the calibration {os.fspath(path)}: {error}"
        ) from None
