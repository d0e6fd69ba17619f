"""CSV and HDF5 files of spectra as outputs."""

import time
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from gpudsp import _core

from .._atomic_file import AtomicFile
from ..observing.observation import require
from .history import Array
from .job import Job, naming, taken_by_another
from .plots import decibels
from .quantities import iso_time
from .sample_files import File

KINDS = "NAME.csv, NAME.h5, or - for CSV on standard output"
_BATCH_S, _BATCH_BYTES = 0.2, 1 << 20  # a commit takes a millisecond or two


@dataclass(frozen=True)
class Layout:
    """What all the spectra of a run share."""

    offsets_hz: Array  # from the centre, ascending
    streams: int
    is_density: bool
    is_dated: bool
    is_series: bool  # a spectrum for each interval, and not one for the whole run
    in_double: bool

    @property
    def label(self) -> str:
        return "Power density (dBFS/Hz)" if self.is_density else "Power (dBFS)"


@dataclass(frozen=True)
class Spectrum:
    power: Array  # [stream, bin]
    center_hz: float
    time_s: Fraction
    averages: int
    flagged: bool


class CsvWriter:
    def __init__(self, job: Job, name: str, layout: Layout) -> None:
        self._file, self._layout = File(job, name), layout
        self.has_flags = layout.is_series  # may be set until the first spectrum
        self._has_begun = False

    def _heading(self) -> str:
        layout = self._layout
        power = "power_dbfs_per_hz" if layout.is_density else "power_dbfs"
        powers = [f"{power}_{stream}" for stream in range(layout.streams)]
        columns = [
            *["unix_time_s" if layout.is_dated else "time_s"] * layout.is_series,
            "frequency_hz",
            *(powers if layout.streams > 1 else [power]),
            *["flagged"] * self.has_flags,
        ]
        return ",".join(columns) + "\n"

    def add(self, spectrum: Spectrum) -> None:
        line = (
            "%.15g"
            + (",%.13f" if self._layout.in_double else ",%.4f") * self._layout.streams
        )
        if self._layout.is_series:
            line = f"{float(spectrum.time_s):.6f},{line}"
        if self.has_flags:
            line = f"{line},{spectrum.flagged:d}"
        freqs_hz = spectrum.center_hz + self._layout.offsets_hz
        table = np.vstack([freqs_hz, decibels(spectrum.power, self._layout.in_double)]).T
        # np.savetxt takes three times as long, which a live run would feel.
        text = f"{line}\n" * len(table) % tuple(table.ravel().tolist())
        self._file.append((text if self._has_begun else self._heading() + text).encode())
        self._has_begun = True

    def close(self) -> None:
        self._file.close()


class Hdf5Writer:
    """The file is always whole, however the program then ends."""

    def __init__(self, job: Job, name: str, layout: Layout) -> None:
        self._h5py = require("h5py")
        self._job, self._path, self._layout = job, job.claim(Path(name)), layout
        self._hdf5: Any = None
        self._batch: list[Spectrum] = []
        self._due_s = 0.0

    def _open(self, first: Spectrum) -> None:
        self._job.make_way(self._path)
        self._file = AtomicFile(self._path, self._job.console.warn)
        if self._file.path != self._path:
            self._file.close()
            raise taken_by_another(self._path)
        self._hdf5 = hdf5 = self._h5py.File(self._file, "w")
        self._start_s = first.time_s
        hdf5.attrs["format"] = "gpudsp spectra 1"
        hdf5.attrs["software"] = f"gr-gpudsp {_core.version()}"
        hdf5.attrs["power_unit"] = "FS^2/Hz" if self._layout.is_density else "FS^2"
        if self._layout.is_dated:
            hdf5.attrs["start_time"] = iso_time(first.time_s)
        hdf5["frequency_hz"] = first.center_hz + self._layout.offsets_hz

    def add(self, spectrum: Spectrum) -> None:
        self._batch.append(replace(spectrum, power=spectrum.power.copy()))
        is_large = len(self._batch) * spectrum.power.nbytes >= _BATCH_BYTES
        if is_large or time.monotonic() > self._due_s:
            self._commit()

    def _commit(self) -> None:
        spectra, self._batch = self._batch, []
        self._due_s = time.monotonic() + _BATCH_S
        with naming(f"write {self._path}"):
            if self._hdf5 is None:
                self._open(spectra[0])
            self._extend(
                "power",
                [s.power for s in spectra],
                "f8" if self._layout.in_double else "f4",
            )
            self._extend(
                "time_s", [float(s.time_s - self._start_s) for s in spectra], "f8"
            )
            self._extend("center_hz", [s.center_hz for s in spectra], "f8")
            self._extend("averages", [s.averages for s in spectra], "i8")
            self._extend("flagged", [s.flagged for s in spectra], "?")
            self._hdf5.flush()
            self._file.commit()

    def _extend(self, name: str, values: list[Any], dtype: str) -> None:
        rows = np.array(values, dtype)
        if name not in self._hdf5:
            shape = rows.shape[1:]
            chunks = (max(4096 // rows[0].nbytes, 1), *shape)
            self._hdf5.create_dataset(
                name, (0, *shape), dtype, maxshape=(None, *shape), chunks=chunks
            )
        dataset = self._hdf5[name]
        dataset.resize(len(dataset) + len(rows), axis=0)
        dataset[-len(rows) :] = rows

    def close(self) -> None:
        try:
            if self._batch:
                self._commit()
        finally:
            if self._hdf5 is not None:
                self._hdf5.close()
                self._file.close()


def open_output(job: Job, name: str, layout: Layout) -> CsvWriter | Hdf5Writer:
    suffix = Path(name).suffix.lower()
    if suffix in (".h5", ".hdf5"):
        return Hdf5Writer(job, name, layout)
    if suffix == ".csv" or name in ("-", "/dev/stdout", "/dev/null"):
        return CsvWriter(job, name, layout)
    raise ValueError(f"cannot write spectra to {name}; use {KINDS}")
