"""A file that changes from one whole state to the next, however its writer dies.

No order of writes makes an append to HDF5 atomic: it changes thirteen shapes, their
indexes and two counts. Even one long write() can be cut short. But a rename is atomic.
So there are two copies of the file. A commit brings the spare up to date, renames it into
place, and then makes the same writes to the other, which has become the spare. That costs
twice the writes and twice the space, and nothing that grows with the file.
"""

import contextlib
import errno
import fcntl
import hashlib
import io
import itertools
import os
import re
import secrets
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

_LOCK = struct.Struct("hhqqi4x")  # struct flock: type, whence, start, length, process
_F_OFD_GETLK, _F_OFD_SETLK = 36, 37  # Linux's, which some builds of Python do not name


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


class Reservations:
    """Names of files that no one else, in any process, may reserve for the same purpose.

    Each is a lock on the folder, at a byte that the name picks. So it leaves nothing on
    the disk, and ends with its process. Where a folder takes no locks, any name is free.
    """

    def __init__(self, purpose: str) -> None:
        self._purpose = purpose
        self._folders: dict[Path, int] = {}

    def take(self, path: Path) -> bool:
        """Says whether it was free."""
        if self.is_taken(path):
            return False
        # A folder takes only shared locks, so a rival may have come in meanwhile.
        self._lock(path, _F_OFD_SETLK, fcntl.F_RDLCK)
        return not self.is_taken(path)

    def is_taken(self, path: Path) -> bool:
        """By someone else."""
        return self._lock(path, _F_OFD_GETLK, fcntl.F_WRLCK) != fcntl.F_UNLCK

    def release(self) -> None:
        while self._folders:
            _, folder = self._folders.popitem()
            with contextlib.suppress(OSError):  # a forked child would keep the locks
                everything = _LOCK.pack(fcntl.F_UNLCK, os.SEEK_SET, 0, 0, 0)
                fcntl.fcntl(folder, _F_OFD_SETLK, everything)
            os.close(folder)

    def _lock(self, path: Path, command: int, kind: int) -> int:
        byte = int(_digest(f"{self._purpose}/{path.name}")[:15], 16)
        request = _LOCK.pack(kind, os.SEEK_SET, byte, 1, 0)
        try:
            if path.parent not in self._folders:
                self._folders[path.parent] = os.open(path.parent, os.O_RDONLY)
            answer = fcntl.fcntl(self._folders[path.parent], command, request)
        except OSError:
            return fcntl.F_UNLCK
        return int(_LOCK.unpack(answer)[0])


def _draft_prefix(path: Path) -> str:
    """Short enough for any file system, however long the name is."""
    return f"{path.name:.48}.{_digest(path.name)[:6]}"


def _draft_name(path: Path, ending: str) -> Path:
    """A name beside `path` that is no one else's."""
    return path.with_name(f"{_draft_prefix(path)}{secrets.token_hex(4)}.{ending}")


def _rename_to_new(draft: Path, path: Path) -> None:
    """Raises FileExistsError where a plain rename would replace a file."""
    try:
        os.link(draft, path)
    except FileExistsError:
        raise
    except OSError:  # FAT has no links, so there an empty file takes the name first
        path.touch(exist_ok=False)
        os.replace(draft, path)
    else:
        draft.unlink()


def write_whole(path: Path, data: bytes, replace: bool) -> None:
    """The file gets all of `data` or stays as it was, and no other file is harmed."""
    draft = _draft_name(path, "part")
    with draft.open("xb") as file:
        try:
            file.write(data)
            file.close()
            (os.replace if replace else _rename_to_new)(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def is_being_written(path: Path) -> bool:
    """By an AtomicFile, in any process."""
    probe = Reservations("atomic")
    try:
        return probe.is_taken(path)
    finally:
        probe.release()


class AtomicFile(io.RawIOBase):
    """Writes stay in memory until `commit`, so only that can fail.

    It never replaces a file: it takes the first free name of NAME.X, NAME-1.X ..., and
    appears there at the first commit. Copies that a killed writer of that name left
    behind are removed.
    """

    def __init__(self, wanted: Path, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._pending: list[tuple[int, bytes]] = []
        self._position = self._size = self._committed_size = 0
        self._copies: list[int] = []  # the one in place, and then the spare
        self._visible = False
        self._reserved = Reservations("atomic")
        for n in itertools.count():
            self.path = wanted.with_stem(f"{wanted.stem}-{n}") if n else wanted
            if not os.path.lexists(self.path) and self._reserved.take(self.path):
                break
        self._swap = _draft_name(self.path, "swap")
        self._spare = _draft_name(self.path, "spare")
        try:
            self._remove_leftovers()
            for name in (self._swap, self._spare):
                self._copies.append(
                    os.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
                )
        except OSError:
            self.close()
            raise

    def _remove_leftovers(self) -> None:
        ours = re.escape(_draft_prefix(self.path)) + r"[0-9a-f]{8}\.(spare|swap)"
        with contextlib.suppress(OSError):  # they only waste space
            for name in filter(re.compile(ours).fullmatch, os.listdir(self.path.parent)):
                self.path.with_name(name).unlink()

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
            _rename_to_new(self._swap, self.path)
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
        self._reserved.release()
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
            if not os.path.samestat(os.stat(self.path), os.fstat(self._copies[0])):
                raise FileExistsError(errno.EEXIST, "another file has taken its name")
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
