"""Builds the stand-in for CUDA in stub_cuda/, and fails each call to it in turn.

That is done by running this file, since a process opens CUDA's libraries only once.
"""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

from operations.cases import EACH_PLAN
from operations.faults import FAULTS, Persistent, sweep

HERE = Path(__file__).parent
COMPILER = os.environ.get("CC", "cc")
HEADERS = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include")
NAMES = ["libnvrtc.so.12", "libnvrtc.so.13", "libcufft.so.11", "libcufft.so.12"]
NAMES += ["libnvrtc-builtins.so.12.99", "libnvrtc-builtins.so.13.99"]


def build(toolkit, driver_only=False):
    """Builds the stand-in as the libraries of a Toolkit, and gives their folder."""
    folder = toolkit / "lib"
    folder.mkdir(parents=True)
    includes = [
        f"-I{path}" for path in (HEADERS, HERE / "../../cuda", HERE / "../../include")
    ]
    command = [COMPILER, "-shared", "-fPIC", "-Wall", "-Werror", *includes]
    command += HERE.glob("stub_cuda/driver.c" if driver_only else "stub_cuda/*.c")
    output = ["-Wl,-soname,libcuda.so.1", "-o", folder / "libcuda.so.1"]
    subprocess.run(command + output, check=True)
    for name in [] if driver_only else NAMES:
        (folder / name).symlink_to("libcuda.so.1")
    return folder


def environment(toolkit):
    """Builds the stand-in there. Gives the variables under which it is found."""
    return os.environ | {
        "LD_LIBRARY_PATH": f"{build(toolkit)}:{os.environ.get('LD_LIBRARY_PATH', '')}",
        "CUDA_PATH": str(toolkit),
        "GPUDSP_CACHE_DIR": str(toolkit / "kernels"),
        "GPUDSP_IMITATE": "",
    }


class StubFault:
    def __init__(self, once):
        self.once, self.stub = once, ctypes.CDLL("libcuda.so.1")
        self.call = (ctypes.c_char * 64).in_dll(self.stub, "stub_failed_call")

    def __str__(self):
        return f"cuda-{'once' if self.once else 'lasting'}"

    def arm(self, calls):
        ctypes.c_long.in_dll(self.stub, "stub_calls_left").value = calls
        ctypes.c_bool.in_dll(self.stub, "stub_fails_once").value = self.once
        self.call.value = b""

    def failures(self):
        return ctypes.c_long.in_dll(self.stub, "stub_failures").value

    def live_objects(self):
        return ctypes.c_long.in_dll(self.stub, "stub_live_objects").value

    def is_named_in(self, text):
        return self.call.value.decode() in text

    def may_go_unseen(self):
        """Freeing waits first, and has no status to return."""
        return self.call.value.endswith(b"Synchronize")


class HostFault(StubFault):
    def __init__(self, fault):
        super().__init__(fault.once)
        self.arm, self.failures = fault.arm, fault.failures
        self.is_named_in = fault.is_named_in


def sweep_case(case, fault):
    def attempt(has_failed):
        errors = []
        try:
            case.run(Persistent("cuda", errors))
        except RuntimeError:
            assert not fault.once, errors
        if not fault.may_go_unseen():
            assert bool(errors) == has_failed()
            assert all(map(fault.is_named_in, errors[:1])), errors

    try:
        return sweep(fault, attempt)
    except AssertionError as error:
        raise AssertionError(f"{case}, {fault}") from error


def main(kind):
    Persistent("cuda", [])  # a failure to open the libraries would be remembered
    faults = [StubFault(False), StubFault(True), *map(HostFault, FAULTS[2:])]
    # The first of each plan. Only its first sweep finds it still to be compiled.
    plans = {c.method: c for c in EACH_PLAN[::-1] if c.name == kind}
    for case in plans.values():
        print(case, *(sweep_case(case, fault) for fault in faults))


if __name__ == "__main__":
    main(sys.argv[1])
