"""A file that changes from one whole state to the next, however its writer dies.

No order of writes makes an append to HDF5 atomic: it changes thirteen shapes, their
indexes and two counts. Even one long write() can be cut short. But a rename is atomic.
So there are two copies of the file. A commit brings the spare up to date, renames it into
place, and then makes the same writes to the other, which has become the spare. That costs
twice the writes and twice the space, and nothing that grows with the file.
"""

import contextlib
import io
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any


class AtomicFile(io.RawIOBase):
    """Writes stay in memory until `commit`, so only that can fail.

    It never replaces a file: it takes the first free name of NAME.X, NAME-1.X ..., and
    appears there at the first commit.
    """

    def __init__(self, wanted: Path, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._pending: list[tuple[int, bytes]] = []
        self._position = self._size = self._committed_size = 0
        self._copies: list[int] = []  # the one in place, and then the spare
        self._visible = False
        for n in itertools.count():
            self.path = wanted.with_stem(f"{wanted.stem}-{n}") if n else wanted
            self._spare = Path(f"{self.path}.spare")
            self._swap = Path(f"{self.path}.swap")
            if not os.path.lexists(self.path) and self._claim():
                break

    def _claim(self) -> bool:
        try:
            for name in (self._swap, self._spare):
                self._copies.append(
                    os.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
                )
        except OSError as error:
            if self._copies:
                os.close(self._copies.pop())
                self._swap.unlink()
            if not isinstance(error, FileExistsError):
                raise
        return bool(self._copies)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def truncate(self, size: int | None = None) -> int:
        """It only grows."""
        self._size = max(self._size, size or 0)
        return self._size

    def write(self, buffer: Any) -> int:
        data = bytes(buffer)
        self._pending.append((self._position, data))
        self._position += len(data)
        self._size = max(self._size, self._position)
        return len(data)

    def readinto(self, buffer: Any) -> int:
        start, count = self._position, len(buffer)
        data = bytearray(os.pread(self._copies[0], count, start).ljust(count, b"\0"))
        for at, written in self._pending:
            low, high = max(start, at), min(start + count, at + len(written))
            if low < high:
                data[low - start : high - start] = written[low - at : high - at]
        count = max(0, min(count, self._size - start))
        memoryview(buffer).cast("B")[:count] = data[:count]
        self._position += count
        return count

    def commit(self) -> None:
        """If the disk is full, it raises OSError and the file keeps its last state."""
        if not self._visible:
            self._update(self._copies[0])
            os.replace(self._swap, self.path)
            self._visible = True
            self._update_spare()
        elif self._update_spare() and self._exchange():
            self._update_spare()
        else:
            self._update(self._copies[0])
        self._pending.clear()
        self._committed_size = self._size

    def close(self) -> None:
        """Drops what has not been committed."""
        if self._copies:
            for name in (self._spare, self._swap):
                with contextlib.suppress(OSError):
                    name.unlink()
        while self._copies:
            os.close(self._copies.pop())
        super().close()

    def _update(self, copy: int) -> None:
        # Take the room first, so that a full disk changes nothing.
        try:
            if growth := self._size - self._committed_size:
                os.posix_fallocate(copy, self._committed_size, growth)
        except OSError:
            os.ftruncate(copy, self._committed_size)
            raise
        for at, data in self._pending:
            done = 0
            while done < len(data):
                done += os.pwrite(copy, memoryview(data)[done:], at + done)

    def _update_spare(self) -> bool:
        try:
            for spare in self._copies[1:]:
                self._update(spare)
        except OSError as error:  # its space is better spent on the rest of the recording
            self._drop_spare(error)
        return len(self._copies) == 2

    def _exchange(self) -> bool:
        try:
            os.link(self.path, self._swap)
        except OSError as error:  # as on FAT
            self._drop_spare(error)
            return False
        os.replace(self._spare, self.path)
        os.replace(self._swap, self._spare)
        self._copies.reverse()
        return True

    def _drop_spare(self, error: OSError) -> None:
        os.close(self._copies.pop())
        self._spare.unlink(missing_ok=True)
        self._warn(
            f"{self.path} goes on without its spare copy ({error.strerror}), so a kill "
            "during a write may now damage it"
        )
