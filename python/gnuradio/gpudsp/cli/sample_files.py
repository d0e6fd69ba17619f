"""Raw and SigMF files of samples as outputs."""

import json
import math
import os
import resource
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gpudsp import _core

from .._atomic_file import write_whole
from .formats import Bytes, Format
from .job import Job, naming
from .quantities import iso_time
from .sigmf_reader import CHECKED_BYTES, CHECKSUM, DATA, FORMAT, META, MISSING, Json
from .source import Facts
from .tap import Stamp

_SPARE_DESCRIPTORS = 100  # for all else that the run opens
# What stays true of a recording, whatever is done to its samples.
_INHERITED = ("author", "description", "geolocation", "hw", "license")


class File:
    """A file that is made at its first write, or standard output for the name "-".

    Where there are more than may be open at once, the last ones are open only briefly.
    """

    def __init__(self, job: Job, name: str) -> None:
        self._job = job
        self._path = None if name == "-" else job.claim(Path(name))
        self._descriptor = None if self._path else job.claim_stdout()
        self.name = name if self._path else "standard output"
        self._whole_bytes = 0
        self._made: os.stat_result | None = None

    def is_terminal(self) -> bool:
        return self._descriptor is not None and os.isatty(self._descriptor)

    def open(self) -> int:
        if self._descriptor is None:
            assert self._path
            with naming(f"write {self.name}"):
                if self._made is None:
                    self._descriptor = self._job.create(self._path)
                    self._made = os.fstat(self._descriptor)
                    return self._descriptor
                again = os.open(self._path, os.O_WRONLY | os.O_APPEND)
            if not os.path.samestat(os.fstat(again), self._made):
                os.close(again)
                raise RuntimeError(f"cannot write {self.name}: it has been replaced")
            self._descriptor = again
        return self._descriptor

    def append(self, data: Bytes | bytes, piece_bytes: int | None = None) -> None:
        """A full disk leaves only whole pieces, in a file of our own. By default `data`
        is one piece."""
        descriptor = self.open()
        rest = memoryview(data)  # type: ignore[arg-type]
        with naming(f"write {self.name}"):
            try:
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
            except OSError:
                if self._path and self._path.is_file():
                    done = len(data) - len(rest)
                    kept = done - done % (piece_bytes or len(data))
                    os.ftruncate(descriptor, self._whole_bytes + kept)
                raise
        self._whole_bytes += len(data)
        most, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        if descriptor > most - _SPARE_DESCRIPTORS and self._path and self._path.is_file():
            self.close()

    def close(self) -> None:
        if self._path and self._descriptor is not None:
            descriptor, self._descriptor = self._descriptor, None
            with naming(f"write {self.name}"):
                os.close(descriptor)


class _Breaks:
    """Tells where a stream does not simply go on."""

    def __init__(self) -> None:
        self._last: Stamp | None = None
        self._frames = 0

    def lost_before(self, stamp: Stamp, frames: int) -> float | None:
        """The frames missing before these, or None if there is no break here."""
        last, counted, self._last, self._frames = self._last, self._frames, stamp, frames
        if last is None:
            return None
        lost = float(stamp.time_s - last.time_s) * last.rate_hz - counted
        is_break = abs(lost) > 0.01 or stamp.flagged or stamp.center_hz != last.center_hz
        return lost if is_break or stamp.is_silent != last.is_silent else None


class StreamWriter:
    """Raw samples for a pipe or a device, which has no place for a mark. Its reader may
    not mind a gap, so the run goes on, and only its exit status is that of a failure."""

    def __init__(self, job: Job, name: str, stored: Format, streams: int) -> None:
        self._job, self._file, self._breaks = job, File(job, name), _Breaks()
        self._frame_bytes = stored.size * streams
        self.name = self._file.name
        self._needs_marks = not job.options.unmarked and name != os.devnull
        self._has_break = False
        if self._file.is_terminal():
            raise ValueError("standard output is a terminal; pipe the samples somewhere")

    def write(self, data: Bytes, stamp: Stamp) -> None:
        lost = self._breaks.lost_before(stamp, len(data) // self._frame_bytes)
        if lost is not None and self._needs_marks and not self._has_break:
            self._has_break = True
            self._job.console.warn(f"{self.name} has a gap or a retune here")
        self._file.append(data, self._frame_bytes)

    def mark_clipping(self, _words: str) -> bool:
        """Says whether the output now tells of it, or need not."""
        return not self._needs_marks

    def close(self) -> None:
        self._file.close()
        if self._has_break:
            raise RuntimeError(
                f"{self.name} has a gap or a retune, which raw samples cannot mark; "
                "write to a file or to ZeroMQ, or give --unmarked"
            )


@dataclass(frozen=True)
class Origin:
    """Where an output's samples come from."""

    facts: Facts
    rate_hz: float  # the output's
    center_hz: float | None


class SigmfWriter:
    """The metadata is written before the samples, and kept within a second of them."""

    _DATA_ENDING = DATA

    def __init__(
        self, job: Job, base: str, stored: Format, streams: int, origin: Origin
    ) -> None:
        self._job, self._origin, self._breaks = job, origin, _Breaks()
        self._meta_path = Path(base + META)
        self._replaces: bool = job.options.force
        self._claim_metadata()
        self._data = File(job, base + self._DATA_ENDING)
        self.name = self._data.name
        self._frame_bytes = stored.size * streams
        inherited = origin.facts.sigmf.get("global", {})
        self._global = {
            "core:datatype": stored.datatype,
            "core:sample_rate": origin.rate_hz,
            "core:num_channels": streams,
            "core:version": "1.2.0",
            "core:recorder": f"gr-gpudsp {_core.version()}",
            **{
                k: v
                for k, v in inherited.items()
                if k.removeprefix("core:") in _INHERITED and v is not None
            },
        }
        self._captures: list[Json] = []
        self._notes: list[Json] = []
        self._silence: Json | None = None  # the note on the latest samples, if silent
        self._frames = 0
        self._lost = 0.0
        self._knows_time = True
        self._saved_s = -math.inf
        self._is_saved = True

    def _claim_metadata(self) -> None:
        self._job.claim(self._meta_path)

    def write(self, data: Bytes, stamp: Stamp) -> None:
        frames = len(data) // self._frame_bytes
        lost = self._breaks.lost_before(stamp, frames)
        if lost is not None or not self._captures:
            self._begin_capture(stamp, lost or 0.0)
        self._data.open()  # so that the metadata is never that of another's samples
        if not self._is_saved and time.monotonic() - self._saved_s > 1:
            self._save([])
        self._data.append(data, self._frame_bytes)
        self._mark_silence(stamp.is_silent, frames)
        self._frames += frames

    def _mark_silence(self, is_silent: bool, frames: int) -> None:
        if not is_silent:
            self._silence = None
            return
        if self._silence is None:
            span = {"core:sample_start": self._frames, "core:sample_count": 0}
            self._silence = {**span, "core:label": "outside the band"}
            self._notes.append(self._silence)
        self._silence["core:sample_count"] += frames
        self._is_saved = False

    def mark_clipping(self, words: str) -> bool:
        span = {"core:sample_start": 0, "core:sample_count": self._frames}
        self._notes.append({**span, "core:label": "clipped", "core:comment": words})
        self._is_saved = False
        return True

    def _begin_capture(self, stamp: Stamp, lost: float) -> None:
        capture: Json = {"core:sample_start": self._frames}
        if stamp.flagged:  # any jump in its time is only a guess
            self._notes.append({**capture, "core:label": MISSING})
            self._knows_time = False
        else:
            self._lost += max(lost, 0.0)
            self._knows_time |= abs(lost) > 0.01
        if self._origin.center_hz is not None or stamp.center_hz:
            capture["core:frequency"] = stamp.center_hz
        if self._knows_time and self._origin.facts.start_s is not None:
            capture["core:datetime"] = iso_time(stamp.time_s)
        if round(self._lost):
            capture["core:global_index"] = self._frames + round(self._lost)
        self._captures.append(capture)
        self._is_saved = False

    def _inherited_notes(self) -> list[Json]:
        """The input's annotations that fall in this file, on its own samples."""
        origin, notes = self._origin, []
        ratio = origin.rate_hz / origin.facts.rate_hz
        centers_hz = [
            c["core:frequency"] for c in self._captures if "core:frequency" in c
        ]
        low_hz = min(centers_hz, default=0) - origin.rate_hz / 2
        high_hz = max(centers_hz, default=0) + origin.rate_hz / 2
        for note in origin.facts.sigmf.get("annotations", []):
            note = {
                k: v for k, v in note.items() if k.startswith("core:") and v is not None
            }
            start = round(note["core:sample_start"] * ratio)
            if (
                start >= self._frames
                or note.get("core:label") == MISSING  # which we mark anew
                or note.get("core:freq_lower_edge", low_hz) > high_hz
                or note.get("core:freq_upper_edge", high_hz) < low_hz
            ):
                continue
            note["core:sample_start"] = start
            if "core:sample_count" in note:
                scaled = math.ceil(note["core:sample_count"] * ratio)
                note["core:sample_count"] = min(scaled, self._frames - start)
            notes.append(note)
        return notes

    def _save(self, more_notes: list[Json]) -> None:
        notes = sorted(
            self._notes + more_notes, key=lambda note: note["core:sample_start"]
        )
        metadata = {
            "global": self._global,
            "captures": self._captures,
            "annotations": notes,
        }
        text = json.dumps(metadata, indent=2) + "\n"
        with naming(f"write {self._meta_path}"):
            write_whole(self._meta_path, text.encode(), self._replaces)
        self._replaces = True
        self._saved_s, self._is_saved = time.monotonic(), True

    def close(self) -> None:
        self._data.close()
        has_begun = self._frames or self._saved_s > -math.inf
        if has_begun and ((notes := self._inherited_notes()) or not self._is_saved):
            self._save(notes)


class RawWriter(SigmfWriter):
    """A raw file has no place for a gap, a retune or clipping. So one that has any of
    them gets NAME.sigmf-meta beside it, and is then what SigMF calls non-conforming."""

    _DATA_ENDING = ""

    def __init__(
        self, job: Job, name: str, stored: Format, streams: int, origin: Origin
    ) -> None:
        super().__init__(job, name, stored, streams, origin)
        self._head = b""
        self._global |= {
            "core:dataset": Path(name).name,
            "core:extensions": [{"name": "gpudsp", "version": "1.0.0", "optional": True}],
            FORMAT: stored.flag,
        }

    def _claim_metadata(self) -> None:
        """What an earlier run left there goes with the samples that it was about."""
        self._has_stale_metadata = False
        with suppress(OSError):
            self._has_stale_metadata = CHECKSUM.encode() in self._meta_path.read_bytes()
        self._job.claim(self._meta_path, self._has_stale_metadata)

    def write(self, data: Bytes, stamp: Stamp) -> None:
        if self._has_stale_metadata:
            self._data.open()
            self._meta_path.unlink(missing_ok=True)
            self._has_stale_metadata = False
        if len(self._head) < CHECKED_BYTES:
            self._head += data[: CHECKED_BYTES - len(self._head)].tobytes()
            self._global[CHECKSUM] = zlib.crc32(self._head)
            self._is_saved = False
        super().write(data, stamp)

    def _save(self, more_notes: list[Json]) -> None:
        if len(self._captures) > 1 or self._notes:
            super()._save(more_notes)
