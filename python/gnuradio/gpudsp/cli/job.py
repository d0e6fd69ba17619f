"""One run of a command: its flowgraph, the files that it may write, and how it ends."""

import fcntl
import os
import signal
import stat
import sys
import threading
import time
import traceback
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gnuradio import gr

from gpudsp import _core

from .._atomic_file import Reservations, is_being_written
from ..gpudsp_python import _Failure
from .console import Console
from .quantities import counted, with_unit

if TYPE_CHECKING:
    from .source import Source

WORK_DONE = -1
POLL_S = 0.05
_PATIENCE_S = 5.0  # for a flowgraph that has been told to end, and makes no output
_ECHO_S = 0.1  # `timeout`, and a terminal that closes, send one signal twice
_LAST_CHANCE_S = 2.0  # for the files, after a second signal
_MOST_RESERVED = 100  # names, since each makes the next slower. Others wait for `create`.


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(
        error, ValueError | RuntimeError | OSError | ImportError | ArgumentTypeError
    ):
        return str(error)
    return f"{type(error).__name__}: {error}"


@contextmanager
def naming(doing: str) -> Iterator[None]:
    """The system's errors on an open file do not say which it is."""
    try:
        yield
    except BrokenPipeError:
        raise RuntimeError(f"cannot {doing}: its reader closed the pipe") from None
    except OSError as error:
        raise RuntimeError(f"cannot {doing}: {error.strerror or error}") from error


def taken_by_another(path: Path) -> ValueError:
    return ValueError(f"another program is writing {path}; use another name")


def _identity(file: Path | int) -> tuple[int, int]:
    found = os.stat(file)
    return found.st_dev, found.st_ino


class Job:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.console = Console(options.quiet, options.verbose)
        self.graph = gr.top_block()
        self.sources: list[Source] = []
        self.polls: list[Callable[[], None]] = []  # called now and then during the run
        self.finishers: list[Callable[[], object]] = []  # called once, however it ends
        self.restorers: list[Callable[[], None]] = []  # even if those are given up
        self.remark = ""  # shown beside the progress
        self.is_stopping = False
        self.output_moved_s = 0.0
        self.ready_s = 0.0  # the run does not begin before this
        self._failure: str | None = None
        self._signal: int | None = None
        self._signalled_s: float | None = None
        self._is_in_a_hurry = False
        self._reserved = Reservations("output")
        self._inputs: set[tuple[int, int]] = set()
        self._claimed: set[str] = set()
        self._folders: dict[str, str] = {}  # their real paths, once found to be writable
        self._runner = threading.Thread(target=self._run_graph, daemon=True)

    def fail(self, cause: BaseException | str) -> None:
        """Ends the run. Later failures follow from the first, so only that is told."""
        if isinstance(cause, BaseException):
            if self.options.verbose:
                traceback.print_exception(cause)
            cause = describe(cause)
        self._failure = self._failure or cause
        self._stop()

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    def protect(self, file: Path | int) -> None:
        self._inputs.add(_identity(file))

    def claim(self, path: Path, may_exist: bool = False) -> Path:
        """Checks that it may be written, and keeps other commands from it. Nothing is
        touched until there is output."""
        is_there = os.path.lexists(path)
        real = os.path.realpath(path) if is_there else self._real_new_name(path)
        if real in self._claimed and path.name != "null":
            raise ValueError(f"{path} would be written twice; give each output a name")
        self._claimed.add(real)
        if is_there and path.is_dir():
            raise ValueError(f"{path} is a folder; name a file in it")
        exists = is_there and path.exists()
        if exists and _identity(path) in self._inputs:
            raise ValueError(f"{path} is an input; write the output to another file")
        is_file = exists and path.is_file()
        if is_file or not exists:  # many may write to a device
            is_among_first = len(self._claimed) <= _MOST_RESERVED
            if is_among_first and (
                not self._reserved.take(Path(real)) or is_being_written(Path(real))
            ):
                raise taken_by_another(path)
        if is_file and not (self.options.force or may_exist):
            raise ValueError(f"{path} exists; give --force to overwrite it")
        if exists and not os.access(path, os.W_OK):
            raise ValueError(f"cannot write {path}: permission denied")
        return path

    def _real_new_name(self, path: Path) -> str:
        folder, name = os.path.split(path)
        if folder not in self._folders:
            if not path.parent.is_dir():
                raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
            if not os.access(path.parent, os.W_OK):
                raise ValueError(f"cannot write {path}: permission denied")
            self._folders[folder] = os.path.realpath(folder)
        return os.path.join(self._folders[folder], name)

    def claim_stdout(self) -> int:
        descriptor = self.console.take_stdout()
        if "-" in self._claimed:
            raise ValueError("standard output would be written twice; give -o - once")
        self._claimed.add("-")
        if os.path.isfile(descriptor) and _identity(descriptor) in self._inputs:
            raise ValueError("standard output is an input; write to another file")
        return descriptor

    def create(self, path: Path) -> int:
        """Opens a file that has been claimed. Not even --force empties one that another
        command has open."""
        replaces = self.options.force or (os.path.lexists(path) and not path.is_file())
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL * (not replaces), 0o666)
        if stat.S_ISREG(os.fstat(file).st_mode):
            with suppress(OSError):  # some file systems have no locks
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    os.close(file)
                    raise taken_by_another(path) from None
            if replaces:
                os.ftruncate(file, 0)
        return file

    def make_way(self, path: Path) -> None:
        """For a writer that never replaces a file."""
        if is_being_written(path):
            raise taken_by_another(path)
        if self.options.force:
            path.unlink(missing_ok=True)
        elif os.path.lexists(path):  # it has come since it was claimed
            raise ValueError(f"{path} exists; give --force to overwrite it")

    def remove(self, path: Path) -> None:
        """An earlier run's output, unless it is an input of this one."""
        if path.is_file() and _identity(path) not in self._inputs:
            path.unlink()

    def attempt(self, step: Callable[[], object]) -> None:
        """Its failure does not keep the next step from being tried."""
        try:
            step()
        except Exception as error:
            self.fail(error)

    def perform(self, build: Callable[["Job"], None]) -> int:
        """Builds the flowgraph, runs it and finishes the files. Gives the exit status."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._on_signal)
        try:
            build(self)
            self._watch()
        except KeyboardInterrupt:
            self._failure = self._failure or "interrupted"
        except Exception as error:
            self.fail(error)
        self.console.end_progress()
        if self._runner.ident:
            self._finish()
        self._restore()
        self._reserved.release()
        return self._exit_status()

    def _on_signal(self, number: int, _frame: object) -> None:
        """The first ends the run in good order. A second waits for no output."""
        is_first = self._signalled_s is None
        self._signalled_s = self._signalled_s or time.monotonic()
        if not self._runner.ident or self._runner.is_alive():
            self._signal = number  # later, only the files are left to finish
        if not self._runner.ident and is_first:
            raise KeyboardInterrupt
        self._stop()
        if time.monotonic() - self._signalled_s > _ECHO_S and not self._is_in_a_hurry:
            self._is_in_a_hurry = True
            signal.signal(signal.SIGALRM, lambda *_: self._give_up(number))
            signal.setitimer(signal.ITIMER_REAL, _LAST_CHANCE_S)

    def _give_up(self, number: int) -> None:
        try:
            self._restore()
            self.console.complain("interrupted again; the outputs are not finished")
        finally:
            os._exit(128 + number)

    def _restore(self) -> None:
        while self.restorers:
            self.attempt(self.restorers.pop())

    @property
    def is_stuck(self) -> bool:
        """It has been told to end, and has waited long enough for its outputs."""
        patience_s = _ECHO_S if self._is_in_a_hurry else _PATIENCE_S
        return self.is_stopping and time.monotonic() - self.output_moved_s > patience_s

    def _stop(self) -> None:
        """The sources end their streams, so that the blocks give what they still hold."""
        if not self.is_stopping:
            self.output_moved_s = time.monotonic()
        self.is_stopping = True

    def _run_graph(self) -> None:
        self.attempt(self.graph.run)  # never returns if a radio cannot set up its stream

    def _watch(self) -> None:
        sys.setswitchinterval(0.0005)  # no block waits long for the interpreter
        time.sleep(max(self.ready_s - time.monotonic(), 0))
        began_s = time.monotonic()
        self._runner.start()
        while self._runner.is_alive():
            self._runner.join(POLL_S)
            self._poll()
            if self.is_stuck and self._runner.is_alive():
                self.fail("an output takes no more, so the last samples were not written")
                return
        self._poll()
        self._elapsed_s = self.output_moved_s - began_s  # a radio takes a while to stop
        if not self.is_stopping and not any(source.has_ended for source in self.sources):
            self.fail("the flowgraph ended before its input; --verbose shows its log")
        for source in self.sources:
            if not source.frames and source.has_ended and not self.is_stopping:
                self.fail(f"{source.facts.name} gave no samples")

    def _learn_of_failures(self) -> None:
        logged = self.console.catch_up()
        for cause in [*(cause for _block, cause in _Failure.tell_all()), *logged]:
            self.fail(cause)

    def _poll(self) -> None:
        self._learn_of_failures()
        for poll in self.polls:
            self.attempt(poll)
        totals = [s.total_frames for s in self.sources if s.total_frames is not None]
        self.console.show_progress(
            min(source.frames for source in self.sources),
            min(totals, default=None),
            ", ".join(filter(None, [self._overflows(), self.remark])),
        )

    def _overflows(self) -> str:
        if not any(source.can_overflow for source in self.sources):
            return ""
        return counted(sum(source.overflows for source in self.sources), "overflow")

    def _finish(self) -> None:
        for source in () if self._failure else self.sources:
            self.console.say(f"Read {source.facts}")
        for finisher in self.finishers:
            self.attempt(finisher)
        if self._failure:
            return
        frames = min(source.frames for source in self.sources)
        queue = _core.Queue(self.options.device)
        parts = [
            f"{counted(frames, 'sample')} in {self._elapsed_s:.3g} s",
            f"{with_unit(frames / self._elapsed_s, 'S/s', 3)} on {queue.card}",
            self._overflows(),
        ]
        self.console.say(", ".join(filter(None, parts)))

    def _exit_status(self) -> int:
        self._learn_of_failures()
        if self.console.is_full:
            self.fail("cannot write standard output: No space left on device")
        # A signal is how a live run ends, but it leaves a recording's output short.
        if self._signal and not any(source.facts.is_live for source in self.sources):
            self._failure = self._failure or "interrupted; the output holds what was read"
        status = 0
        if self._failure:
            self.console.complain(self._failure)
            status = 128 + self._signal if self._signal else 1
        if self._runner.is_alive():
            os._exit(status)  # its threads would hang the interpreter's exit, or crash it
        signal.setitimer(signal.ITIMER_REAL, 0)
        self.console.close()
        return status
