"""Runs the installed SciPy's own tests of scipy.signal with our functions in its place.

    python3 -m judges.scipy_suite [-v] [--device cuda] [--workers N] [FUNCTION...]

A test counts if it calls one of the functions, unless it fails on SciPy's own too. One
that calls several counts for each. The exit status says whether each meets its bar.

This file is also the pytest plugin that does it, in every worker.
"""

import argparse
import ast
import contextlib
import functools
import io
import os
import sys
from pathlib import Path
from unittest import mock

import pytest
import scipy.signal
from gpudsp import signal as ours

# The percentage of its tests that each must pass.
BARS = {
    **dict.fromkeys("welch csd coherence resample_poly upfirdn correlate".split(), 98),
    **dict.fromkeys("periodogram spectrogram stft istft decimate".split(), 95),
    **dict.fromkeys("convolve fftconvolve oaconvolve hilbert".split(), 95),
}
# From SciPy 1.12 on, these compare istft with SciPy's other inverse more closely than
# either is accurate, which holds only while both round as one FFT does on x86-64. They
# show as failures, and are spared the bar if they meet SciPy's tolerance for i686.
NEED_SCIPYS_ROUNDING = ("test_roundtrip_nola_not_cola", "test_roundtrip_float32")
TESTS = Path(scipy.signal.__file__).with_name("tests")
FILES = [TESTS / f"test_{name}.py" for name in ("spectral", "upfirdn", "signaltools")]


class StandIn:
    """Takes the place of one of SciPy's functions, and notes that it was called."""

    called = set()  # noqa: RUF012, since all of them share it
    uses_ours = True

    def __init__(self, name):
        functools.update_wrapper(self, getattr(scipy.signal, name))

    def __call__(self, *arguments, **keywords):
        StandIn.called.add(self.__name__)
        function = getattr(ours, self.__name__) if self.uses_ours else self.__wrapped__
        return function(*arguments, **keywords)

    # SciPy's tests look the function up in a table of what it supports.
    def __eq__(self, other):
        return self.__wrapped__ is getattr(other, "__wrapped__", None) or (
            self.__wrapped__ is other
        )

    def __hash__(self):
        return hash(self.__wrapped__)


@functools.cache
def names_that_reach(functions, path):
    """The file's classes, functions and variables from which one of these is named."""
    mentions = {}
    for statement in ast.parse(path.read_bytes()).body:
        words = {
            getattr(node, "id", None) or getattr(node, "attr", None)
            for node in ast.walk(statement)
        }
        for defined in getattr(statement, "targets", [statement]):
            name = getattr(defined, "name", None) or getattr(defined, "id", "")
            mentions.setdefault(name, set()).update(words)
    reached = set(functions)
    while more := {n for n, words in mentions.items() if words & reached} - reached:
        reached |= more
    return reached


def pytest_addoption(parser):
    parser.addoption("--replace")


def pytest_configure(config):
    for name in config.getoption("replace").split(","):
        setattr(scipy.signal, name, StandIn(name))


def pytest_pycollect_makeitem(collector, name):
    """Most of these files is about other functions, and would only take time."""
    if isinstance(collector, pytest.Module):
        functions = tuple(collector.config.getoption("replace").split(","))
        if name not in names_that_reach(functions, collector.path):
            return []
    return None


def passes_with(patch, item):
    try:
        with patch:
            item.runtest()
    except (Exception, pytest.fail.Exception, pytest.skip.Exception):
        return False
    return True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    StandIn.called.clear()
    failure, fault, is_spared = (yield).excinfo, None, False
    if failure:
        if not passes_with(mock.patch.object(StandIn, "uses_ours", False), item):
            return
        fault = " ".join(f"{failure[0].__name__}: {failure[1]}".split())
        is_spared = item.name in NEED_SCIPYS_ROUNDING and passes_with(
            mock.patch("platform.machine", return_value="i686"), item
        )
    item.user_properties.append(("verdict", (sorted(StandIn.called), fault, is_spared)))


class Tally:
    """Gathers the workers' verdicts."""

    def __init__(self):
        self.verdicts = {}  # of each test: its calls, any fault, and if that is spared
        self.crashes = []

    def pytest_runtest_logreport(self, report):
        if verdict := dict(report.user_properties).get("verdict"):
            self.verdicts[report.nodeid] = verdict
        elif report.failed and report.when != "call":
            self.crashes.append(f"{report.nodeid}: {report.longrepr}")


def run(names, workers):
    flags = [
        *("-c", os.devnull, f"--rootdir={TESTS}", f"--confcutdir={TESTS.parents[1]}"),
        *("-p", "judges.scipy_suite", f"--replace={','.join(names)}"),
        *("-p", "no:cacheprovider", "-p", "no:warnings", "--assert=plain", "--tb=no"),
        *("-m", "not slow and not xslow"),
        *(["-n", str(workers)] if workers > 1 else []),
    ]
    tally = Tally()
    with contextlib.redirect_stdout(io.StringIO()) as log:
        status = pytest.main([*flags, *map(str, FILES)], [tally])
    if status not in (0, 1) or tally.crashes:
        sys.exit("\n".join([log.getvalue(), *tally.crashes, "SciPy's tests did not run"]))
    return {test: verdict for test, verdict in tally.verdicts.items() if verdict[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(BARS), metavar="FUNCTION")
    parser.add_argument("-v", "--verbose", action="store_true", help="list the failures")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.names) - set(BARS):
        parser.error(f"{', '.join(unknown)}: use any of {', '.join(BARS)}")
    # The workers must agree on the order of the tests, some of which come from sets.
    os.environ.update(GPUDSP_DEVICE=options.device, PYTHONHASHSEED="0")

    verdicts = run(options.names, options.workers)
    for test, (_, fault, _) in verdicts.items():
        if fault and options.verbose:
            print(f"{test}: {fault:.200}")
    print(f"Tests of SciPy {scipy.__version__} that pass on {options.device}:")
    all_meet_bars = True
    for name in options.names:
        own = [verdict for verdict in verdicts.values() if name in verdict[0]]
        passed, spared = sum(not v[1] for v in own), sum(v[2] for v in own)
        meets_bar = passed > 0 and 100 * passed >= BARS[name] * (len(own) - spared)
        all_meet_bars &= meets_bar
        note = "" if meets_bar else f", which is under {BARS[name]}%"
        note += f"; {spared} more would need SciPy's own rounding errors" * bool(spared)
        print(f"{name:14}{passed:5} of {len(own)}{note}")
    print(f"{'all':14}{sum(not f for _, f, _ in verdicts.values()):5} of {len(verdicts)}")
    return 0 if all_meet_bars else 1


if __name__ == "__main__":
    sys.exit(main())
