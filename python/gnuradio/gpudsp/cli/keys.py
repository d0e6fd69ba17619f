"""Keys pressed in the terminal during a run."""

import os
import select
import termios
import tty
from collections.abc import Callable
from contextlib import suppress

from .job import Job


def _has_terminal() -> bool:
    """A job in the background would be stopped for touching it."""
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return False


def on_key(job: Job, key: bytes, action: Callable[[], None]) -> None:
    if not _has_terminal():
        return
    settings = termios.tcgetattr(0)

    def poll() -> None:
        is_pressed = _has_terminal() and select.select([0], [], [], 0)[0]
        if is_pressed and key in os.read(0, 256).lower():
            action()

    def restore() -> None:
        if _has_terminal():
            termios.tcsetattr(0, termios.TCSAFLUSH, settings)

    tty.setcbreak(0)
    job.polls.append(poll)
    job.restorers.append(restore)
