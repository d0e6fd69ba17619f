"""Measures the gpudsp command: its speed against cat, its memory, and its latency.

Usage: command_cost.py DEVICE GIGABYTES [CSV]. The files go in $TMPDIR.
"""

import os
import re
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from gnuradio.gpudsp.bench import table
from gpudsp import _core
from graphs.command import Command, finish, save_sigmf

JOBS = [
    "psd -o /dev/null",
    "channelize -n 64 --map 1,2 -o /dev/null",
    "resample --ratio 1/16 -o /dev/null",
    "correlate --streams 2",
]
RUNS = 3


def make_recording(path, size):
    noise = np.random.default_rng(0).normal(0, 3000, 1_000_000).astype(np.int16)
    with path.open("wb") as file:
        for _ in range(size // noise.nbytes):
            file.write(noise)


def cost(line):
    """The seconds that it reports, those with its start-up, and its most memory in MB."""
    began_s = time.monotonic()
    process = Command().start(line)
    while process.poll() is None:  # ru_maxrss would count this program's memory too
        status = Path(f"/proc/{process.pid}/status").read_text()
        if found := re.search(r"VmHWM:\s*(\d+)", status):
            kibibytes = int(found[1])
        time.sleep(0.01)
    printed = finish(process).stdout
    running_s = float(re.search(rb"samples in (\S+) s", printed)[1])
    return running_s, time.monotonic() - began_s, kibibytes * 1024 / 1e6


def cat_s(path):
    began_s = time.monotonic()
    subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began_s


def files(folder, device, size, csv_path):
    short, long, huge = (folder / f"{n}_50000k.cs16" for n in ("short", "long", "huge"))
    make_recording(short, size // 10)
    make_recording(long, size)
    os.sync()
    reading_s = statistics.median(cat_s(long) for _ in range(RUNS))

    def row(job):
        line = f"{job} --device {device}"
        cost(f"{line} {short}")  # which compiles its kernels
        runs = [cost(f"{line} {long}") for _ in range(RUNS)]
        running_s, whole_s, megabytes = np.median(runs, 0)
        return {
            "job": job,
            "GB": size / 1e9,
            "cat_s": round(reading_s, 2),
            "running_s": round(running_s, 2),
            "whole_s": round(whole_s, 2),
            "MB": round(megabytes),
            "MB_for_a_tenth": round(cost(f"{line} {short}")[2]),
        }

    table.show(_core.Queue(device).card, map(row, JOBS), csv_path)
    with huge.open("wb") as file:  # sparse
        file.truncate(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 5 // 4)
    megabytes = cost(f"{JOBS[0]} --device {device} {huge}")[2]
    print(f"psd of {huge.stat().st_size / 1e9:.0f} GB, more than RAM: {megabytes:.0f} MB")


def many_files(folder, device, size):
    """Every channel to a file of its own, against all of them interleaved in one."""
    recording, out = folder / "band_50000k.cs16", folder / "channels"
    make_recording(recording, size)

    def seconds(line):
        out.mkdir()
        began_s = time.monotonic()
        with open(out / "all", "wb") as file:
            finish(Command().start(f"{line} --device {device} -q", stdout=file))
        elapsed_s = time.monotonic() - began_s
        shutil.rmtree(out)
        return elapsed_s

    for channels in (1000, 2000):
        line = f"channelize {recording} -n {channels} -o"
        names = ["-", out / "a.cf32", out / "a"]
        one_s, raw_s, sigmf_s = np.median(
            [[seconds(f"{line} {name}") for name in names] for _ in range(RUNS)], 0
        )
        print(
            f"{channels} channels of {size / 1e6:.0f} MB: {one_s:.2f} s into one file, "
            f"{raw_s:.2f} s into raw files, {sigmf_s:.2f} s into SigMF"
        )


def sweep(folder, device, tunings=10_000):
    captures = [{"sample_start": 4096 * n, "frequency": 1e6 * n} for n in range(tunings)]
    save_sigmf(folder / "sweep", b"", "ci16_le", captures)
    make_recording(folder / "sweep.sigmf-data", 4 * 4096 * tunings + 2_000_000)
    _, whole_s, megabytes = cost(f"psd {folder}/sweep -o {folder}/a.h5 --device {device}")
    print(f"psd of {tunings} tunings: {whole_s:.1f} s, {megabytes:.0f} MB")


def latency(device, rate_hz):
    """From a millisecond's samples entering the pipe to their output leaving another."""
    line = f"channelize - --format cu8 --rate {rate_hz} -n 10 --map 1 -o -"
    process = Command().start(f"{line} --device {device}", stdin=subprocess.PIPE)
    packet, frames = bytes(rate_hz // 500), rate_hz // 10_000
    sent_s = []

    def send():
        began_s = time.monotonic()
        for number in range(3000):
            time.sleep(max(began_s + number / 1000 - time.monotonic(), 0))
            sent_s.append(time.monotonic())
            os.write(process.stdin.fileno(), packet)

    os.write(process.stdin.fileno(), packet)
    select.select([process.stdout], [], [])
    time.sleep(0.2)
    process.stdout.read1()  # short by the filter's delay
    threading.Thread(target=send, daemon=True).start()
    ages_ms = []
    for number in range(3000):
        assert len(process.stdout.read(8 * frames)) == 8 * frames
        ages_ms.append(1e3 * (time.monotonic() - sent_s[number]))
    process.communicate()
    print(
        f"pipe to pipe at {rate_hz} S/s: median {np.median(ages_ms):.1f} ms, "
        f"worst {max(ages_ms):.1f} ms"
    )


if __name__ == "__main__":
    for rate_hz in (250_000, 2_400_000):
        latency(sys.argv[1], rate_hz)
    with tempfile.TemporaryDirectory() as scratch:
        device, size = sys.argv[1], round(float(sys.argv[2]) * 1e9)
        many_files(Path(scratch), device, size // 10)
        sweep(Path(scratch), device)
        files(Path(scratch), device, size, Path(sys.argv[3]) if sys.argv[3:] else None)
