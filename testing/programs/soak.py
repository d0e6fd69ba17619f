"""Runs long streams and many cycles, and fails on a wrong sample, a leak or a hang.

Device memory is the whole card's, so nothing else may be using it.
"""

import argparse
import faulthandler
import gc
import sys
import time

from gnuradio import gr
from graphs import cycles, holdings
from graphs.soak_graph import Soak
from graphs.soak_tuners import TunerSoak

# The most that each may grow. A card hands its memory out 2 MiB at a time, and the C
# library maps a stack and a heap for a thread only when it has none to spare.
BARS = {"heap MiB": 2, "device MiB": 2, "mappings": 50}


def read(device):
    return holdings.counts() | holdings.memory(device)


def leaks(before, after):
    grown = holdings.growth(before, after)
    print("  growth:", ", ".join(f"{name} {by:+.3g}" for name, by in grown.items()))
    return [
        f"{name} grew by {by:.3g}" for name, by in grown.items() if by > BARS.get(name, 0)
    ]


def measured(soak, device, timeout_s):
    """Runs it. Gives its faults, and what the process held early and late in the run."""
    early, late = [], []

    def measure(done):
        # Not at the very end, where threads and rings are let go.
        for readings, low, high in ((early, 0.1, 0.4), (late, 0.8, 0.95)):
            if low < done < high and len(readings) < 20:
                readings.append(read(device))

    return soak.run(timeout_s, measure), early, late


def show(checks):
    for check in checks:
        print(
            f"  {check.name()}: {check.items:,} items, {check.wrong} wrong; "
            f"the worst has {check.worst:.0%} of the error allowed"
        )


def stream(device, n_samples, from_host, timeout_s):
    soak = Soak(device, n_samples, from_host)
    faults, early, late = measured(soak, device, timeout_s)
    print(
        f"{n_samples:,} samples from the {'host' if from_host else 'device'} in "
        f"{soak.seconds:.1f} s\n  setters: {soak.calls} rounds, the slowest in "
        f"{soak.slowest_round_s:.2f} s; {soak.samples.switches} channel maps were used"
    )
    show(soak.checks)
    print(f"  phase at the end: out by {soak.samples.drift_rad:.1e} rad")
    if not (early and late and soak.samples.switches > 1):
        return [*faults, "the stream was too short for its setters and its readings"]
    return faults + leaks(early, late)


def tuners(device, n_samples, timeout_s):
    soak = TunerSoak(device, n_samples)
    faults, early, late = measured(soak, device, timeout_s)
    moving = soak.checks[1]
    print(
        f"{n_samples:,} samples through tuners in {soak.seconds:.1f} s, with "
        f"{moving.retunes} retunes"
    )
    show(soak.checks)
    print(f"  phase at the end: out by {moving.drift_rad:.1e} rad")
    if not (early and late and moving.retunes > 1):
        return [*faults, "the stream was too short for its retunes and its readings"]
    return faults + leaks(early, late)


def cycle(one, device, count):
    began = time.monotonic()
    before, after = cycles.readings(one, device, count, lambda: read(device))
    print(f"{count} cycles of {one.__name__} in {time.monotonic() - began:.1f} s")
    return leaks(before, after)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "fake", "cpu"), default="cuda")
    parser.add_argument("--log2-samples", type=int, default=36, help="0: no streams")
    parser.add_argument("--cycles", type=int, default=200, help="of each kind")
    parser.add_argument("--timeout", type=float, default=300, help="for each part, in s")
    given = parser.parse_args()
    gr.logging().set_default_level(gr.log_levels.err)
    gc.freeze()  # so that a reading's collection is quick
    sys.stdout.reconfigure(line_buffering=True)

    n, parts = 2**given.log2_samples, []
    if given.log2_samples:
        # A stock source is slow. By default it still counts past 2^32.
        parts += [(stream, given.device, n, False, given.timeout)]
        parts += [(stream, given.device, n // 15, True, given.timeout)]
        parts += [(tuners, given.device, n, given.timeout)]
    if given.cycles:
        parts += [(cycle, one, given.device, given.cycles) for one in cycles.CYCLES]
    faults = []
    for part, *arguments in parts:
        faulthandler.dump_traceback_later(given.timeout + 10, exit=True)
        faults += part(*arguments)
    print("\n".join(f"FAILED: {fault}" for fault in faults) or "The soak found nothing.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
