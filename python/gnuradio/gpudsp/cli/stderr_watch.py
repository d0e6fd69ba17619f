"""Listens to standard error, where drivers print what they report in no other way."""

import fcntl
import os
import re
import threading
from contextlib import suppress


class StderrWatch:
    """Counts the matches of a pattern until it is closed, and passes all the text on."""

    _LONGEST_MATCH = 64

    def __init__(self, pattern: bytes) -> None:
        self._pattern, self._count, self._tail = re.compile(pattern), 0, b""
        self._lock = threading.Lock()
        self._onward: int | None = os.dup(2)
        self._pipe, writer = os.pipe()  # a writer that met a full pipe would fall silent
        os.set_blocking(self._pipe, False)
        with suppress(OSError):
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1 << 20)
        os.dup2(writer, 2)
        os.close(writer)

    def count(self) -> int:
        """Of all so far. Call it often, since a driver waits while the pipe is full."""
        with self._lock, suppress(BlockingIOError):
            while self._onward is not None and (new := os.read(self._pipe, 1 << 16)):
                text = self._tail + new
                matches = self._pattern.finditer(text)
                self._count += sum(found.end() > len(self._tail) for found in matches)
                self._tail = text[-self._LONGEST_MATCH :]
                with suppress(OSError):
                    os.write(self._onward, new)
        return self._count

    def close(self) -> None:
        if self._onward is not None:
            os.dup2(self._onward, 2)
            self.count()
            with self._lock:
                os.close(self._onward)
                os.close(self._pipe)
                self._onward = None
