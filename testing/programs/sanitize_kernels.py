"""Runs every kernel plan on the GPU under compute-sanitizer, and judges its results.

./dev run python3 testing/programs/sanitize_kernels.py
"""

import argparse
import collections
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from gpudsp import _core
from operations.cases import EACH_PLAN, Streamed
from operations.driver import Caller

# Each tool's options, and its words for the fault that is planted for it.
TOOLS = {
    "memcheck": ("--padding 4096 --destroy-on-device-error kernel", "Invalid __global__"),
    "racecheck": ("--kernel-name-exclude kns=fft", "Race reported"),  # cuFFT's own
    "initcheck": ("", "Uninitialized __global__"),
}
# Each process takes a port, and by default the tool tries only ten.
COMMON = "--max-connections 256 --error-exitcode 9 --print-limit 12 --show-backtrace no"
CLEAN = r"SUMMARY: 0 (errors|hazards displayed \(0 errors, 0 warnings\))"
PREFIX = "========= "

# One shape of each plan goes again in double, whose tiles and scratch have other sizes.
BY_PLAN = {(c.name, c.method): c for c in EACH_PLAN if isinstance(c, Streamed)}
CASES = EACH_PLAN + [
    Streamed(c.method, c.shape.doubled(), c.n_in) for c in BY_PLAN.values()
]

RACE = """extern "C" __global__ void race(int* out)
{
    __shared__ volatile int shared[64];
    shared[threadIdx.x] = threadIdx.x;
    out[threadIdx.x] = shared[63 - threadIdx.x];
}"""


def limits_for(queue, index):
    """Every other case plans for a card so small that its calls go in many pieces."""
    if queue.limits and index % 2:
        small = _core.Limits(queue.limits.arch, 4, 64 << 10, 1 << 20)
        if CASES[index].fits(small):
            return small
    return queue.limits


def run_cases(device, indices):
    queue = _core.Queue(device)
    for index in indices:
        case, caller = CASES[index], Caller(device, limits_for(queue, index))
        try:
            case.check(caller, case.run(caller))
            verdict = "ok"
        except (AssertionError, RuntimeError, ValueError) as error:
            verdict = repr(error)
        print(f"case {index}: {verdict}", flush=True)


def plant_fault(tool):
    caller = Caller("cuda")
    queue, memory = caller.queue, caller.queue.alloc(800)
    if tool == "memcheck":
        queue.fill_with_noise(memory.address, 101, 0)
    elif tool == "initcheck":
        out, request = queue.alloc(800), _core.Request("channelizer", numchans=4)
        _core.Stream(queue, request).process(memory.address, 100, out.address, 25)
        memory = out
    else:
        import cupy

        cupy.RawKernel(RACE, "race")((1,), (64,), (cupy.uint64(memory.address),))
        cupy.cuda.runtime.deviceSynchronize()
    caller.download(memory, 1, "u1")


class Runner:
    def __init__(self, options):
        self.options, self.deadline = options, time.monotonic() + options.timeout

    def run(self, tool, *arguments):
        """This program again, under the tool. Gives its status and its output."""
        command = [sys.executable, __file__, "--device", self.options.device, *arguments]
        if tool in TOOLS:
            flags = f"--tool {tool} {COMMON} {TOOLS[tool][0]}"
            command = [self.options.sanitizer, *flags.split(), *command]
        with subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        ) as child:
            try:
                output = child.communicate(timeout=self.deadline - time.monotonic())[0]
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
                output = child.communicate()[0] + "\ntimed out"
        return child.returncode, output

    def check_tool(self, tool):
        status, output = self.run(tool, "--plant", tool)
        is_found = status != 0 and TOOLS[tool][1] in output
        return {"planted fault": "" if is_found else f"It was not found:\n{output}"}

    def check_cases(self, tool, indices):
        """What went wrong in each, or "". A report may hide later ones, so a new process
        takes the cases that follow it."""
        found, left = {}, list(indices)
        while left:
            status, output = self.run(tool, "--cases", *map(str, left))
            said = re.split(r"^case (\d+): (.*)\n", output, flags=re.MULTILINE)
            is_clean = status == 0 and (tool not in TOOLS or re.search(CLEAN, output))
            for before, index, verdict in zip(*[iter(said)] * 3, strict=False):
                left.remove(int(index))
                has_report = not is_clean and re.search(PREFIX + "(?!COMPUTE-)", before)
                if has_report or verdict != "ok":
                    found[int(index)] = f"{before}{verdict}"
                    break
                found[int(index)] = ""
            else:
                if left or not is_clean:
                    found[left.pop(0) if left else indices[-1]] = f"{status}: {said[-1]}"
            if time.monotonic() > self.deadline:
                return found | dict.fromkeys(left, "There was no time left for it.")
        return found


def report(tools, indices, found):
    """found[tool][case] is empty if all went well."""
    rows = collections.defaultdict(list)
    for index in indices:
        case = CASES[index]
        rows[f"{type(case).__name__.lower()} {case.method}"].append(index)
    rows = dict(sorted(rows.items()))
    if tools[0] in TOOLS:
        rows["planted fault found"] = ["planted fault"]
    for tool in tools:
        for key, text in found[tool].items():
            if text:
                name = CASES[key] if isinstance(key, int) else key
                print(
                    f"--- {tool}, case {key}: {name}", *text.splitlines()[:24], sep="\n"
                )
    print(f"{'passed':22}", *(f"{tool:>10}" for tool in tools))
    for name, keys in rows.items():
        passed = [sum(not found[tool][key] for key in keys) for tool in tools]
        print(f"{name:22}", *(f"{f'{count}/{len(keys)}':>10}" for count in passed))
    return not any(text for tool in tools for text in found[tool].values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tools", nargs="+", choices=[*TOOLS, "none"], default=[*TOOLS])
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--sanitizer", default="compute-sanitizer", metavar="PATH")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--timeout", type=float, default=100, metavar="SECONDS")
    parser.add_argument("--cases", nargs="+", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--plant", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.cases:
        return run_cases(options.device, options.cases)
    if options.plant:
        return plant_fault(options.plant)
    tools = ["none"] if "none" in options.tools else options.tools
    if tools[0] in TOOLS and not shutil.which(options.sanitizer):
        return f"{options.sanitizer} was not found; it comes with the CUDA Toolkit"

    started, runner, queue = (
        time.monotonic(),
        Runner(options),
        _core.Queue(options.device),
    )
    indices = [i for i, c in enumerate(CASES) if not queue.limits or c.fits(queue.limits)]
    shares = max(options.jobs // len(tools), 1)
    found = {tool: {} for tool in tools}
    with ThreadPoolExecutor(options.jobs) as pool:
        jobs = [(t, pool.submit(runner.check_tool, t)) for t in tools if t in TOOLS]
        if queue.limits:
            list(pool.map(lambda i: CASES[i].compile(limits_for(queue, i)), indices))
        compiled = time.monotonic()
        for tool in tools:
            for share in range(min(shares, len(indices))):
                own = indices[share::shares]
                jobs.append((tool, pool.submit(runner.check_cases, tool, own)))
        for tool, job in jobs:
            found[tool] |= job.result()
    is_clean = report(tools, indices, found)
    print(
        f"{queue.card}: {compiled - started:.0f} s to compile, "
        f"and {time.monotonic() - compiled:.0f} s to run"
    )
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
