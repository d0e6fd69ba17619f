"""Calls on host arrays beside failures, signals, other threads and forks."""

import copy
import os
import signal as signals
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gpudsp import _conveyor, _cores, signal, stream
from operations.faults import Fault, sweep
from test_failing_arrays import forget_cached_objects
from test_host_arrays import TAPS, X, resampled


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("fault", [Fault(False, False), Fault(True, True)], ids=str)
def test_a_failure_raises_and_the_next_call_is_right(fault):
    def attempt(has_failed):
        try:  # some failures, such as that of locking the rings, only cost time
            is_right = np.array_equal(resampled(), right)
        except RuntimeError as error:
            is_right = has_failed() and fault.is_named_in(str(error))
        assert is_right
        if not fault.once:
            fault.arm(-1)
        assert not has_failed() or np.array_equal(resampled(), right)
        forget_cached_objects()

    right = resampled()
    forget_cached_objects()
    assert sweep(fault, attempt) > 20


def signal_during_the_third_piece(monkeypatch, number):
    upload, count = _conveyor.Conveyor._upload, iter(range(10**6))

    def signalled(*arguments):
        started = upload(*arguments)
        if next(count) == 2:
            signals.raise_signal(number)
        return started

    monkeypatch.setattr(_conveyor.Conveyor, "_upload", signalled)


@pytest.mark.usefixtures("small_pieces")
def test_ctrl_c_ends_a_call_and_its_stream_must_be_reset(monkeypatch):
    made = stream.Resampler(4, 5, device="fake")
    wanted = copy.copy(made)(X)
    signal_during_the_third_piece(monkeypatch, signals.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        made(X)
    with pytest.raises(RuntimeError, match="failed midway; reset the stream"):
        made(X)
    made.reset()
    assert np.array_equal(made(X), wanted)


@pytest.mark.usefixtures("small_pieces")
def test_a_signals_handler_may_make_a_call_of_its_own(monkeypatch):
    def other():
        return signal.channelize_poly(X, TAPS, 8, device="fake")

    wanted, got = (other(), resampled(X)), []
    before = signals.signal(signals.SIGUSR1, lambda *_: got.append(other()))
    signal_during_the_third_piece(monkeypatch, signals.SIGUSR1)
    got.append(resampled(X))
    signals.signal(signals.SIGUSR1, before)
    assert list(map(np.array_equal, got, wanted)) == [True, True]


@pytest.mark.usefixtures("small_pieces")
def test_threads_share_one_conveyor(monkeypatch):
    rows, made, make = X.reshape(8, -1), [], _conveyor.Conveyor
    wanted = [resampled(row) for row in rows]
    monkeypatch.setattr(_conveyor, "Conveyor", lambda q: made.append(q) or make(q))
    with ThreadPoolExecutor(4) as pool:
        assert all(map(np.array_equal, pool.map(resampled, rows), wanted))
    assert not made


FORK = """
import os, sys, numpy as np
from gpudsp import _conveyor, _core, _results, signal
_results._LEAST_BYTES = 0
x = np.arange(2.0**17)
call = lambda: signal.upfirdn([1, 1], x, device="fake")
wanted = call()
with _conveyor.borrowed(_core.Queue("fake")):
    if os.fork() == 0:
        os._exit(not np.array_equal(call(), wanted))
if os.fork() == 0:
    _conveyor._berth.cache_clear()  # it frees the parent's, whose threads are not here
    os._exit(not np.array_equal(call(), wanted))
sys.exit(os.wait()[1] or os.wait()[1] or not np.array_equal(call(), wanted))
"""


def test_a_forked_child_has_a_conveyor_of_its_own():
    subprocess.run([sys.executable, "-c", FORK], check=True, timeout=60)


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/a/b", {"a/cpu.max": "350000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("0::/elsewhere", {"cpu.max": "50000 100000"}, 1),
        (
            "4:cpu,cpuacct:/a",
            {"cpu/cpu.cfs_quota_us": "20", "cpu/cpu.cfs_period_us": "10"},
            2,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "10"}, 16),
        (None, {}, 16),
    ],
)
def test_a_containers_quota_limits_the_threads(
    groups, files, cores, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _cores.usable(tmp_path) == cores
