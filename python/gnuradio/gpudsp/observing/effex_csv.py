"""The CSV file of effex: the cross product of two inputs, a line for each integration."""

import io
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._atomic_file import AtomicFile
from .integration import Corrections, Integration, effective, in_words


def _lines(rows: NDArray[Any]) -> bytes:
    text = io.BytesIO()
    np.savetxt(text, rows, delimiter=",")
    return text.getvalue()


class CsvWriter:
    """The format has no flags, and no place for corrections. So a flagged integration is
    a line of NaN, and comments hold its values, and the corrections at each change."""

    def __init__(
        self, file: AtomicFile, first: Integration, known: dict[str, str]
    ) -> None:
        """`known` replaces fields of the first line."""
        self._file, self._order = file, first.band.order
        self._run_time_s = 0.0
        self._removed: Corrections = {}
        freqs_hz, bins = first.band.ascending_hz, len(self._order)
        bandwidth_hz = float(bins * first.band.width_hz)
        # Our continuum is the sum of the channels; that of effex, their mean per hertz.
        channels = max(1, round(bandwidth_hz * first.duration_s / first.averages))
        self._scale = 1 / (channels * bandwidth_hz) if bins == 1 else 1.0
        center_hz = float(freqs_hz[bins // 2])
        if bins == 1 and channels % 2 == 0:
            # Their mean lies half a channel under the one that the radio is tuned to.
            center_hz += bandwidth_hz / channels / 2
        fields = {
            "bandwidth": bandwidth_hz,
            "frequency": center_hz,
            "num_samp": round(bandwidth_hz * first.period_s),
            "resolution": channels if bins == 1 else bins,
            "gain": "nan",
            "mode": "CONTINUUM" if bins == 1 else "SPECTRUM",
            **known,
        }
        self._write_run_time()
        file.write("".join(f",{k}:{v}" for k, v in fields.items()).encode() + b"\n")
        if bins > 1:
            file.write(_lines(freqs_hz[None, :]))

    def append(self, integrations: Sequence[Integration]) -> None:
        self._run_time_s += sum(i.duration_s for i in integrations)
        self._write_run_time()
        self._file.seek(0, os.SEEK_END)
        self._file.write(b"".join(map(self._text_of, integrations)))

    def _text_of(self, integration: Integration) -> bytes:
        cross = integration.values[1:2, self._order].astype(np.complex128) * self._scale
        text = _lines(cross)
        if integration.flagged:
            text = (
                _lines(np.full_like(cross, complex(np.nan, np.nan)))
                + b"# flagged:"
                + text
            )
        if (removed := effective(integration.removed)) != self._removed:
            self._removed = removed
            text = f"# removed: {in_words(removed)}\n".encode() + text
        return text

    def close(self) -> None:
        pass

    def _write_run_time(self) -> None:
        """Always as wide, so that it can be written over."""
        self._file.seek(0)
        self._file.write(f"run_time:{self._run_time_s:.9e}".encode())
