"""The limits in the manual are the real ones, and a size past one takes no memory."""

import json
import os
import re
import subprocess
import sys

import pytest
from manual import limits

OUT_OF_MEMORY = r"MemoryError|RuntimeError: .*(cannot allocate|out of host memory)"


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    subprocess.run(
        [sys.executable, limits.__file__, "outcomes.json"],
        cwd=folder,
        env={**os.environ, "GPUDSP_DEVICE": "cpu", "OPENBLAS_NUM_THREADS": "1"},
        check=True,
        timeout=170,
    )
    return json.loads((folder / "outcomes.json").read_text())


def test_every_row_of_the_table_is_tried():
    assert list(limits.documented()) == list(limits.PROBES)


def test_a_size_is_taken_at_its_limit_and_refused_by_name_past_it(outcomes):
    faults = []
    for row, probes in limits.PROBES.items():
        for probe, (at, *past) in zip(probes, outcomes[row], strict=True):
            if at != "made" and not re.search(OUT_OF_MEMORY, at):
                faults.append(f"{row}, at the limit: {at}")
            refusal = rf"ValueError:.* {probe.name}\b"
            faults += [f"{row}: {told}" for told in past if not re.match(refusal, told)]
    assert not faults, "\n".join(faults)
