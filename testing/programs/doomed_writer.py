"""Records again and again, each time in a child process that is killed with SIGKILL.

    doomed_writer.py FOLDER SUFFIX steps    at each step of a commit, in turn
    doomed_writer.py FOLDER SUFFIX timer    from outside, at random moments

Run N writes FOLDER/N/a.SUFFIX. It prints how many integrations each run had finished.
"""

import itertools
import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import numpy as np
from gnuradio import gpudsp
from graphs.observing import ARRAY, record, steady_tags

BINS = 512


def items(count):
    """Every value of item n is n + 1."""
    return np.arange(1, count + 1)[:, None, None] * np.ones((3, BINS))


def write(path, count, report):
    class Reporting(gpudsp.visibility_sink):
        def work(self, inputs, outputs):
            done = super().work(inputs, outputs)
            os.write(report, b"." * done)
            return done

    sink = Reporting(path, 2, BINS, **ARRAY, input_antennas=[0, 1], body="sun")
    record(sink, items(count), steady_tags(count, 1e8 + np.arange(BINS)), at_a_time=1)


def die_at_step(last, stride):
    """Writes are many and alike, so only one in `stride` is a step."""
    steps, writes = itertools.count(), itertools.count()

    def doom(name):
        real = getattr(os, name)

        def call(*arguments):
            is_step = name != "pwrite" or next(writes) % stride == 0
            if is_step and next(steps) == last:
                if name == "pwrite":
                    file, data, offset = arguments
                    real(file, data[: len(data) // 2], offset)
                os.kill(os.getpid(), signal.SIGKILL)
            return real(*arguments)

        setattr(os, name, call)

    for name in ("pwrite", "posix_fallocate", "link", "replace"):
        doom(name)


def main(folder, suffix, how):
    if suffix == "uvh5":  # so that the children need not import them
        gpudsp.visibility_sink(f"{folder}/a.uvh5", 2, 1)
    finished, moments = [], random.Random(0)
    for run in itertools.count() if how == "steps" else range(20):
        path = Path(folder, str(run), f"a.{suffix}")
        path.parent.mkdir()
        reports, report = os.pipe()
        if not (child := os.fork()):
            if how == "steps":
                die_at_step(run, 13 if suffix == "uvh5" else 1)
            write(path, 3 if how == "steps" else 200, report)
            os._exit(0)
        os.close(report)
        with open(reports, "rb", buffering=0) as pipe:
            dots = b""
            if how == "timer":
                for _ in range(moments.randrange(1, 40)):
                    dots += pipe.read(1)
                time.sleep(moments.uniform(0, 0.01))
                os.kill(child, signal.SIGKILL)
            finished.append(len(dots + pipe.read()))
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
            break
    print(json.dumps(finished))


if __name__ == "__main__":
    main(*sys.argv[1:])
