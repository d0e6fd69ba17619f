"""Asks pyuvdata, sigmf and Astropy, which `./dev test` installs apart."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np

HOME = Path(__file__).parents[2] / "build" / "judges"


def is_installed():
    return (HOME / "bin/python").exists() and any(
        HOME.glob("lib/*/site-packages/pyuvdata")
    )


class Judge:
    def __init__(self, folder):
        self._saved = folder / "arrays.npz"
        self._process = subprocess.Popen(
            [HOME / "bin/python", "-I", Path(__file__).with_name("judge_process.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def close(self):
        self._process.communicate()

    def ask(self, name, *arguments):
        print(json.dumps([name, arguments]), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline())
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def read(self, path, rephase_deg=None):
        """Any warning fails. Data are [time, pair, bin, product]."""
        return self._open("read", path, rephase_deg)

    def recording(self, path):
        """Samples are [frame, stream], or [frame] for one stream."""
        return self._open("recording", path)

    def _open(self, name, path, *more):
        facts = self.ask(name, str(Path(path).absolute()), str(self._saved), *more)
        with np.load(self._saved) as arrays:
            return SimpleNamespace(**facts, **arrays)
