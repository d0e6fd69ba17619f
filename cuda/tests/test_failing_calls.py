"""Each call that a core object makes fails in turn."""

import subprocess
import sys

import numpy as np
import pytest
from doubles import stub_driver
from gpudsp import _core
from operations.cases import EACH_OBJECT, EACH_PLAN
from operations.driver import Caller
from operations.faults import FAULTS, Fault, Persistent, sweep


@pytest.mark.parametrize("fault", FAULTS, ids=str)
@pytest.mark.parametrize("case", EACH_OBJECT, ids=str)
def test_a_failure_is_named_and_never_changes_a_result(case, fault):
    right = case.run(Caller("fake"))

    def attempt(has_failed):
        errors = []
        try:
            assert np.array_equal(case.run(Persistent("fake", errors)), right)
        except RuntimeError:
            assert not fault.once
        assert bool(errors) == has_failed()
        assert all(map(fault.is_named_in, errors)), errors

    assert sweep(fault, attempt) > 3


@pytest.mark.parametrize("case", EACH_PLAN, ids=str)
def test_with_no_failure_the_results_are_right(case):
    caller = Caller("fake")
    case.check(caller, case.run(caller))


def test_the_sweep_notices_a_leak():
    kept = []
    with pytest.raises(AssertionError, match="when call 0 fails: .*a leak"):
        sweep(Fault(False, True), lambda _: kept.append(Persistent("fake", [])))


def test_a_single_failure_passes():
    queue = _core.Queue("fake")
    _core.fake_fail_after(1, once=True)
    queue.alloc(8)
    with pytest.raises(RuntimeError, match="8 bytes on fake: alloc: the fake device has"):
        queue.alloc(8)
    queue.alloc(8)


@pytest.fixture(scope="module")
def stub(tmp_path_factory):
    if not (stub_driver.HEADERS / "cufft.h").exists():
        pytest.skip("needs the CUDA Toolkit's headers: set CUDA_HOME")
    return stub_driver.environment(tmp_path_factory.mktemp("stub"))


@pytest.mark.nvrtc
@pytest.mark.parametrize("kind", sorted({case.name for case in EACH_PLAN}))
def test_each_call_to_cuda_fails_in_turn(stub, kind):
    command = [sys.executable, stub_driver.__file__, kind]
    done = subprocess.run(command, env=stub, capture_output=True, text=True, timeout=170)
    assert done.returncode == 0, done.stderr
    counts = [
        int(word) for line in done.stdout.splitlines() for word in line.split()[-4:]
    ]
    assert min(counts) > 1
