"""Runs the gpudsp command as a user would, and makes and reads its files."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from gnuradio import gpudsp
from scipy import signal

LAUNCHER = next(
    found for up in Path(gpudsp.__file__).parents for found in up.glob("bin/gpudsp")
)
TIMEOUT_S = 120


class Command:
    """Each line is split as a shell would, and runs in the current folder."""

    def __init__(self):
        self._started = []

    def start(self, line, first="", **settings):
        """`first` is Python to run before the command, in its process."""
        program = [LAUNCHER]
        if first:
            launch = f"import runpy; runpy.run_path({str(LAUNCHER)!r}, None, '__main__')"
            program = ["-c", f"{first}\n{launch}"]
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [sys.executable, *program, *shlex.split(line)],
            **{"stdin": subprocess.DEVNULL, **pipes, **settings},
        )
        self._started.append(process)
        return process

    def __call__(self, line, piped=None, status=0, **settings):
        if piped is not None:
            settings["stdin"] = subprocess.PIPE
        return finish(self.start(line, **settings), status, piped)

    def fails(self, line, message, status=1, **settings):
        (told,) = self(line, status=status, **settings).stderr.splitlines()
        assert told.startswith("gpudsp: ")
        assert message in told
        return told

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()


def told_at_exit(name):
    """For `first`: keeps the command's own /proc/self/NAME as the file NAME."""
    copy = f"open({name!r}, 'w').write(open('/proc/self/{name}').read())"
    return f"import atexit; atexit.register(lambda: {copy})"


def figure_in(name, key):
    return int(re.search(rf"{key}:\s*(\d+)", Path(name).read_text())[1])


def finish(process, status=0, piped=None):
    """Standard output stays as bytes."""
    out, err = process.communicate(piped, TIMEOUT_S)
    err = (err or b"").decode()
    assert process.returncode == status, err
    assert "Traceback" not in err
    return subprocess.CompletedProcess(process.args, status, out, err)


def wait_until(is_so):
    deadline = time.monotonic() + TIMEOUT_S
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_bytes(name, least=1):
    wait_until(lambda: os.path.exists(name) and os.path.getsize(name) >= least)


def tone(freq_hz, rate_hz, n, amplitude=0.5):
    return amplitude * np.exp(2j * np.pi * freq_hz / rate_hz * np.arange(n))


def copied(command, line, dtype=np.complex64, **settings):
    """The samples as the blocks see them, and the metadata of a copy."""
    command(f"resample {line} --ratio 1 -o copy --force", **settings)
    return np.fromfile("copy.sigmf-data", dtype), metadata_of("copy")


def save(name, samples):
    samples.astype(np.complex64 if np.iscomplexobj(samples) else np.float32).tofile(name)


def save_sigmf(base, stored, datatype, captures=(), annotations=(), **fields):
    """Keys with no colon get their "core:" here. A field of None is left out."""

    def core(part):
        return {
            k if ":" in k else f"core:{k}": v for k, v in part.items() if v is not None
        }

    shared = {"datatype": datatype, "sample_rate": 1e6, "version": "1.2.0", **fields}
    metadata = {
        "global": core(shared),
        "captures": [core({"sample_start": 0, **capture}) for capture in captures],
        "annotations": list(map(core, annotations)),
    }
    Path(f"{base}.sigmf-meta").write_text(json.dumps(metadata, indent=1))
    Path(f"{base}.sigmf-data").write_bytes(bytes(stored))


def metadata_of(base):
    return json.loads(Path(f"{base}.sigmf-meta").read_text().replace('"core:', '"'))


def table(name):
    return np.genfromtxt(name, delimiter=",", names=True)


def welch(samples, rate_hz, bins, **settings):
    """SciPy's, along the first axis, in ascending frequency."""
    is_real = not np.iscomplexobj(samples)
    freqs_hz, power = signal.welch(
        samples.astype(np.promote_types(samples.dtype, "f8")),
        rate_hz,
        nperseg=bins,
        detrend=False,
        return_onesided=is_real,
        axis=0,
        **settings,
    )
    order = np.argsort(freqs_hz)
    return freqs_hz[order], power[order]
