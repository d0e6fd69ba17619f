"""The terminal: our own lines, the progress bar, and what GNU Radio and drivers print."""

import errno
import os
import re
import sys
from contextlib import suppress
from typing import Any, TextIO

from ..gpudsp_python import _LogRecords
from ..observing.observation import require
from .flags import reworded

_THREAD = re.compile(r"^ERROR thread\[.*\]: ")


def _reopen(descriptor: int) -> TextIO:
    return open(os.dup(descriptor), "w", buffering=1, errors="backslashreplace")


class Console:
    """GNU Radio and drivers print as they like, also to standard output, among the
    samples. So both standard streams go to a pipe while this is open."""

    def __init__(self, quiet: bool, verbose: bool) -> None:
        self._quiet, self._verbose = quiet, verbose
        self._warned: set[str] = set()
        self.is_full = False  # standard output has had no room
        self._bar: Any = None
        self._unfinished_line = b""
        self._out, self._err = _reopen(1), _reopen(2)
        self._results = self._out
        # A lost radio logs as fast as it can. What does not fit is dropped.
        self._log, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        os.dup2(writer, 1)
        os.dup2(writer, 2)
        os.close(writer)
        os.environ["GR_CONF_LOG_LOG_FILE"] = "stderr"
        os.environ["GR_CONF_LOG_LOG_LEVEL"] = "info"
        self._records = _LogRecords()

    def close(self) -> None:
        self.end_progress()
        self.catch_up()
        os.dup2(self._out.fileno(), 1)
        os.dup2(self._err.fileno(), 2)

    def take_stdout(self) -> int:
        """For data. Results then go to standard error."""
        self._results = self._err
        return self._out.fileno()

    def say(self, line: str) -> None:
        if not self._quiet:
            self._print(line, self._results)

    def warn(self, message: str) -> None:
        if message not in self._warned and len(self._warned) < 100:
            self._warned.add(message)
            self._print(f"gpudsp: warning: {message}", self._err)

    def complain(self, message: str) -> None:
        self._print(f"gpudsp: {reworded(' '.join(message.split()))}", self._err)

    def _print(self, line: str, file: TextIO) -> None:
        if self._bar is not None:
            self._bar.clear()
        try:
            os.write(file.fileno(), f"{line}\n".encode(file.encoding, "backslashreplace"))
        except OSError as error:  # the files matter more than a reader that has left
            self.is_full |= file is self._out and error.errno == errno.ENOSPC

    def catch_up(self) -> list[str]:
        """Shows the blocks' warnings, and gives their errors. A stock block, such as a
        radio's, has no other way to tell of one."""
        if self._verbose:
            self._show_printed()
        else:
            self._read_printed()
        errors = []
        for is_error, logged in self._records.take():
            message = logged.decode(errors="replace")
            if is_error:
                errors.append(_THREAD.sub("", message))
            elif not message.startswith("Soapy source error"):  # silence tells of those
                self.warn(reworded(message))
        return errors

    def _read_printed(self) -> bytes:
        sys.stderr.flush()
        try:
            return os.read(self._log, 1 << 16)
        except BlockingIOError:
            return b""

    def _show_printed(self) -> None:
        *lines, rest = (self._unfinished_line + self._read_printed()).split(b"\n")
        self._unfinished_line = rest[-4096:]
        for line in dict.fromkeys(lines):
            self._print(line.decode(errors="replace"), self._err)

    def show_progress(self, samples: int, total: int | None, remark: str) -> None:
        if self._quiet or not self._err.isatty():
            return
        if self._bar is None:
            self._bar = require("tqdm").tqdm(
                total=total,
                file=self._err,
                unit="S",
                unit_scale=True,
                leave=False,
                miniters=0,
                mininterval=0.25,
            )
        self._bar.set_postfix_str(remark, refresh=False)
        with suppress(OSError):
            self._bar.update(samples - self._bar.n)

    def end_progress(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
