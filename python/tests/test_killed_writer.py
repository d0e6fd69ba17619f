"""A writer that is killed leaves a file with every integration that it had finished."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from gnuradio import gpudsp
from graphs import TIMEOUT_S
from graphs.observing import read_as_effex, record, steady_tags
from programs import doomed_writer

pytest.importorskip("erfa")
pytest.importorskip("h5py")


@pytest.mark.parametrize("how", ["steps", "timer"])
@pytest.mark.parametrize("suffix", ["uvh5", "csv"])
def test_the_file_opens_with_every_finished_integration(tmp_path, request, suffix, how):
    judge = request.getfixturevalue("judge") if suffix == "uvh5" else None
    said = subprocess.check_output(
        [sys.executable, doomed_writer.__file__, tmp_path, suffix, how],
        timeout=4 * TIMEOUT_S,
    )
    counts = json.loads(said.splitlines()[-1])
    assert len(counts) >= 20
    assert how == "timer" or set(counts) == {0, 1, 2, 3}
    for run, finished in enumerate(counts):
        path = tmp_path / str(run) / f"a.{suffix}"
        if not finished and not path.exists():
            continue
        rows = judge.read(path).data[:, 1, :, 0] if judge else read_as_effex(path)[1]
        assert len(rows) in (finished, finished + 1)
        np.testing.assert_array_equal(rows, doomed_writer.items(len(rows))[:, 1])


def test_an_integration_costs_no_more_in_a_long_file(tmp_path, monkeypatch):
    moved, write, read = [0], os.pwrite, os.pread

    def count(size):
        moved[-1] += size
        return size

    class Counting(gpudsp.visibility_sink):
        def work(self, inputs, outputs):
            moved.append(0)
            return super().work(inputs, outputs)

    monkeypatch.setattr(os, "pwrite", lambda *given: count(write(*given)))
    monkeypatch.setattr(os, "pread", lambda file, n, at: read(file, count(n), at))
    sink = Counting(tmp_path / "a.uvh5", 2, doomed_writer.BINS)
    tags = steady_tags(300, 1e8 + np.arange(doomed_writer.BINS))
    record(sink, doomed_writer.items(300), tags, at_a_time=1)
    assert np.mean(moved[-50:]) < 1.2 * np.mean(moved[2:52])
