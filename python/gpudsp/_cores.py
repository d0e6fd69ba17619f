"""How many cores this process may keep busy."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

# For each version of Linux's control groups: its folder, and the files that hold the
# processor time that a group may use in each period, and that period.
_QUOTAS = (("", ["cpu.max"]), ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]))


def _quotas(root: Path) -> Iterator[float]:
    """In cores, of the groups that this process is in and those above them."""
    lines = (root / "proc/self/cgroup").read_text(errors="replace").splitlines()
    for _, controllers, name in (line.split(":", 2) for line in lines):
        group = Path(name.lstrip("/"))
        for controller, files in _QUOTAS:
            if controller not in controllers.split(","):
                continue
            for each in (group, *group.parents):
                folder = root / "sys/fs/cgroup" / controller / each
                with contextlib.suppress(OSError, ValueError):  # it has none, or "max"
                    text = " ".join((folder / file).read_text() for file in files)
                    quota, period = map(int, text.split())
                    if quota > 0:
                        yield quota / period


def usable(root: Path = Path("/")) -> int:
    """Threads beyond a container's quota would get the whole process paused."""
    cores = len(os.sched_getaffinity(0))
    with contextlib.suppress(OSError, ValueError):
        cores = max(math.floor(min([cores, *_quotas(root)])), 1)
    return cores
