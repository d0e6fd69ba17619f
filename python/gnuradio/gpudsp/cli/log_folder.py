"""The folder that gpudsp listen records in, and users' names as they may stand there."""

import csv
import fcntl
import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from .job import Job, naming, taken_by_another

LOG = "log.csv"
_HEADING = "start_s,duration_s,freq_hz,snr_db,file,name,mode,utc,flags\n"
_MOST_NAME_BYTES = 64  # in a file's name
_MOST_NAME_LENGTH = 1000
# As the scanner names them: the time, the frequency, and perhaps a name and a count.
_RECORDING = re.compile(r"[-\dT.]+[sZ]_-?[\d.]+MHz[^/\0]*\.wav")


def printable(name: str) -> str:
    """On one line, with nothing that a terminal would act on."""
    shown = "".join(each if each.isprintable() else " " for each in name)
    return " ".join(shown.split())[:_MOST_NAME_LENGTH]


def file_label(name: str) -> str:
    """Letters and digits of any script, which every file system and shell takes."""
    kept = "".join(
        each if unicodedata.category(each)[0] in "LMN" else "-"
        for each in unicodedata.normalize("NFC", name)
    )
    label = re.sub("-+", "-", kept).strip("-").encode()[:_MOST_NAME_BYTES]
    return label.decode(errors="ignore")


def log_cell(name: str) -> str:
    """A spreadsheet would run a cell that starts as a formula does. One that is set to
    split at semicolons also starts a cell after each, even within our quotes."""
    text = re.sub(r'(^|;[ "]*)(?=[-=+@])', r"\1'", printable(name))
    return '"' + text.replace('"', '""') + '"' if re.search('[,;"]', text) else text


def _remove_earlier_run(job: Job, folder: Path, log: TextIO) -> None:
    """Only files that the log lists, and that are named as we name them."""
    with suppress(csv.Error):  # then it is no log of ours
        for row in csv.DictReader(log):
            if _RECORDING.fullmatch(name := row.get("file") or ""):
                job.remove(folder / name)


def open_log(job: Job, folder: Path) -> int:
    """Makes the folder if need be. Gives its log, locked, and ready for more rows."""
    options, path = job.options, folder / LOG
    with naming(f"make the folder {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
    job.claim(path, may_exist=True)
    may_exist = options.force or options.append
    if os.path.lexists(path) and not may_exist:
        raise ValueError(
            f"{path} exists; give --append to add to it, or --force to delete it and the "
            "recordings that it lists"
        )
    log = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL * (not may_exist), 0o666)
    with suppress(OSError):  # some file systems have no locks
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise taken_by_another(path) from None
    with naming(f"write {path}"):
        size = os.fstat(log).st_size
        if size and not options.append:
            with open(log, encoding="utf-8", errors="replace", closefd=False) as earlier:
                _remove_earlier_run(job, folder, earlier)
            os.ftruncate(log, size := 0)
        if not size:
            os.pwrite(log, _HEADING.encode(), 0)
        elif os.pread(log, len(_HEADING), 0) != _HEADING.encode():
            raise ValueError(f"{path} has other columns than ours; use another folder")
        elif os.pread(log, 1, size - 1) != b"\n":
            os.pwrite(log, b"\n", size)
    return log
