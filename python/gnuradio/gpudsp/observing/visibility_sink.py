"""The block that records a correlator's output."""

import dataclasses
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import ArrayLike, NDArray

from gpudsp._arguments import whole
from gpudsp._times import Time

from .._atomic_file import AtomicFile
from .._failures import Fallible
from .._lifetime import KeptAlive
from .._tags import tags_by_offset
from ..gpudsp_python import _RunWatch, _unread_integrations
from .commands import CMD, source_after
from .effex_csv import CsvWriter
from .integration import Integration, TagReader, Visibilities
from .observation import (
    Site,
    Source,
    antenna_positions,
    antennas_of_inputs,
    given_start_s,
    require,
)
from .products import Products
from .uvh5 import Telescope, Uvh5Writer

_WORK_DONE = -1
_INPUT_TYPES = {"cf32": np.complex64, "cf64": np.complex128}
_Tagged = tuple[Visibilities, dict[str, Any]]


class visibility_sink(KeptAlive, Fallible, gr.sync_block):  # type: ignore[misc]
    """Writes the output of `xcorr` or `x_engine` to a .uvh5 file, or to effex's .csv.

    Describe the site and the antennas as to `tracker`. Name the source only if you steer
    the correlator yourself. `input_feeds` has a letter for each input, such as "xyxy" or
    "rlrl". No file is ever replaced: the next free name of NAME-1, NAME-2 ... is taken.
    `input_type` is "cf32" or "cf64", as the correlator's output is, and files keep it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        ninputs: int,
        bins: int,
        *,
        latitude_deg: float | None = None,
        longitude_deg: float | None = None,
        antennas_enu_m: ArrayLike | None = None,
        height_m: float = 0.0,
        input_antennas: Sequence[int] | None = None,
        input_feeds: Sequence[str] | None = None,
        ra_deg: float | None = None,
        dec_deg: float | None = None,
        body: str | None = None,
        start_time: Time | None = None,
        dut1_s: float | None = None,
        telescope_name: str = "unnamed",
        input_type: str = "cf32",
    ) -> None:
        if not isinstance(input_type, str) or input_type not in _INPUT_TYPES:
            raise ValueError(f"input_type is {input_type!r}; use cf32 or cf64")
        kind = _INPUT_TYPES[input_type]
        ninputs = whole("ninputs", ninputs, 64)
        baselines = ninputs * (ninputs + 1) // 2
        bins = whole("bins", bins, (1 << 26) // baselines)
        super().__init__("visibility_sink", [(kind, (baselines * bins,))], None)
        self._kind = kind
        self._shape = (baselines, bins)
        self._path = _checked_path(path, ninputs)
        self._is_csv = self._path.suffix.lower() == ".csv"
        if not self._is_csv:
            require("h5py")
            require("erfa")

        placeholders = []
        if latitude_deg is None and longitude_deg is None:
            latitude_deg = longitude_deg = 0.0
            placeholders.append("site")
        site = Site.of(latitude_deg, longitude_deg, height_m, dut1_s)
        if antennas_enu_m is None:
            placeholders.append("antenna positions")
            count = 1 + max(antennas_of_inputs(input_antennas, ninputs))
            # pyuvdata refuses two antennas in one place.
            antennas_enu_m = [(east, 0, 0) for east in range(count)]
        positions_m = antenna_positions(antennas_enu_m)
        _check_apart(positions_m)
        antennas = antennas_of_inputs(input_antennas, len(positions_m))
        if len(antennas) != ninputs:
            name = "antennas_enu_m" if input_antennas is None else "input_antennas"
            raise ValueError(
                f"{name} has {len(antennas)} entries and ninputs is {ninputs}; "
                "give input_antennas one for each input"
            )
        if not isinstance(telescope_name, str) or not telescope_name:
            raise ValueError(f"telescope_name is {telescope_name!r}; use some text")
        products = Products(antennas, input_feeds)
        self._telescope = Telescope(
            telescope_name, site, positions_m, products, tuple(placeholders)
        )
        self._given_start_s = given_start_s(start_time)
        self._source: Source | None = None
        self.set_source(ra_deg, dec_deg, body)

        self._paths: list[str] = []
        self._csv_fields: dict[str, str] = {}
        self._file: AtomicFile | None = None
        self._writer: CsvWriter | Uvh5Writer | None = None
        self._runs = _RunWatch()
        self.message_port_register_in(CMD)
        self.set_msg_handler(CMD, self._obey)
        self.msg_handlers.clear()  # a cycle, which would put off freeing the block

    def set_source(
        self,
        ra_deg: float | None = None,
        dec_deg: float | None = None,
        body: str | None = None,
    ) -> None:
        """Says what is tracked from now on, if anything. A change starts a new file."""
        tracked = not (ra_deg is None and dec_deg is None and body is None)
        self._turn_to(Source.of(ra_deg, dec_deg, body) if tracked else None)

    def paths(self) -> list[str]:
        """The files written so far, oldest first."""
        return list(self._paths)

    def start(self) -> bool:
        self._failure.forget()
        if not self._runs.is_resumed(self.gateway):
            given = self._given_start_s
            self._tags = TagReader(
                time.time() if given is None else given, given is not None
            )
        self._previous: tuple[Integration, Source | None] | None = None
        return True

    def stop(self) -> bool:
        if not self._failure.has_happened():
            self._attempt(lambda: self._record(self._unread()))
        self._attempt(self._close)
        return True

    def work(self, inputs: list[Visibilities], _outputs: object) -> int:
        is_written = self._attempt(lambda: self._record(self._tagged(inputs[0])))
        return len(inputs[0]) if is_written else _WORK_DONE

    def _attempt(self, writing: Callable[[], None]) -> bool:
        path = self._file.path if self._file else self._path
        try:
            writing()
        except Exception as error:
            path = self._file.path if self._file else path
            cause = getattr(error, "strerror", None) or error
            self._fail(f"cannot write {path}, so the recording ends: {cause}")
            return False
        return True

    def _turn_to(self, source: Source | None) -> None:
        if source and self._telescope.placeholders:
            raise ValueError(
                f"a source is given without the {self._telescope.placeholders[0]}; "
                "give latitude_deg, longitude_deg and antennas_enu_m too"
            )
        self._source = source

    def _obey(self, message: Any) -> None:
        try:
            self._turn_to(source_after(message, self._source))
        except Exception as error:
            self.logger.error(f"cmd: the source is unchanged: {error}")

    def _tagged(self, items: Visibilities) -> Iterator[_Tagged]:
        tags = tags_by_offset(self, len(items))
        for offset, item in enumerate(items, self.nitems_read(0)):
            yield item, tags[offset]

    def _unread(self) -> Iterator[_Tagged]:
        for item, tags in _unread_integrations(self.gateway, self._kind is np.complex128):
            yield item.astype(self._kind), tags

    def _record(self, items: Iterable[_Tagged]) -> None:
        stated = self._source
        batch: list[Integration] = []
        for item, tags in items:
            if pmt.equal(tags.get("averages", pmt.PMT_NIL), pmt.from_long(0)):
                continue  # a repeat, which only carries tags
            integration = self._tags.read(item.reshape(self._shape), tags)
            tracked = integration.tracked
            source = (
                tracked if isinstance(tracked, Source) else stated if tracked else None
            )
            if self._previous and self._previous[1] != source:
                # It may have been steered to both.
                integration = dataclasses.replace(integration, flagged=True)
            if change := self._change(integration, source):
                self._append(batch)
                self._open(integration, source, change)
                batch = []
            batch.append(integration)
            self._previous = integration, source
        self._append(batch)

    def _change(self, integration: Integration, source: Source | None) -> str | None:
        """Why the open file cannot hold this integration, if it cannot."""
        if self._previous is None:
            return "the run began"
        previous, previous_source = self._previous
        if (integration.band, integration.timed) != (previous.band, previous.timed):
            return "the band changed"
        if integration.dated != previous.dated:
            return "the clock was set"
        if source != previous_source:
            return "the source changed"
        if not self._is_csv and integration.middle_s < previous.middle_s:
            return "the clock went back"
        return None

    def _open(self, first: Integration, source: Source | None, why: str) -> None:
        self._close()
        self._file = AtomicFile(self._path, self.logger.warn)
        if self._is_csv:
            self._writer = CsvWriter(self._file, first, self._csv_fields)
        else:
            self._writer = Uvh5Writer(self._file, first, self._telescope, source)
        if self._file.path != self._path:
            self.logger.warn(
                f"{why} and {self._path} is taken; writing {self._file.path}"
            )
        if self._source and not source:
            self.logger.warn(
                "no tracker steers the correlator, so the file is unprojected; connect "
                "the tracker's delays to its cmd port"
            )
        if first.band.guessed:
            self.logger.warn(
                "no tag gives the frequencies, so bins are labelled 1 Hz apart in the "
                "order that they come; give the correlator samp_rate"
            )
        if not first.timed:
            self.logger.warn(
                "no tag gives the duration, so each integration is labelled 1 s long; "
                "give the correlator samp_rate"
            )

    def _append(self, batch: list[Integration]) -> None:
        if not batch or self._file is None or self._writer is None:
            return
        self._writer.append(batch)
        self._file.commit()
        if str(self._file.path) not in self._paths[-1:]:
            self._paths.append(str(self._file.path))

    def _close(self) -> None:
        file, writer = self._file, self._writer
        self._file = self._writer = None
        try:
            if writer:
                writer.close()
        finally:
            if file:
                file.close()


def _checked_path(given: str | os.PathLike[str], ninputs: int) -> Path:
    path = Path(given if isinstance(given, str | os.PathLike) else "").expanduser()
    if path.suffix.lower() not in (".uvh5", ".csv"):
        raise ValueError(f"path is {given!r}; use a name that ends in .uvh5 or .csv")
    if path.suffix.lower() == ".csv" and ninputs != 2:
        raise ValueError(f"ninputs is {ninputs}; a .csv holds 2, so use a path in .uvh5")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK | os.X_OK):
        raise ValueError(f"path is {given!r}; use a folder that exists and is writable")
    return path.absolute()


def _check_apart(positions_m: NDArray[np.float64]) -> None:
    distances_m = np.linalg.norm(positions_m[:, None] - positions_m, axis=-1)
    for a, b in np.argwhere(np.triu(distances_m <= 1e-3, 1)):
        raise ValueError(
            f"antennas_enu_m has antennas {a} and {b} in one place; list the antenna "
            "once, and name it twice in input_antennas"
        )
