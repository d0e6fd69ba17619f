"""The sources of `gpudsp bench flowgraph`, each with the stream that it must give."""

from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks
from numpy.typing import NDArray

from ..gpudsp_python import _dma_source, _live_source, signal_source

PACKET = 2048
ITEM_BYTES = {"cf32": 8, "ci16": 4, "ci8": 2}
_PERIOD = 2**20 + 7
_TONE_CYCLES = np.array([20_011, 20_047, -301_003])  # in a period


def _items(parts: NDArray[Any], input_type: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Raw items, and the samples that they stand for."""
    scale, dtype = {"cf32": (1, "f4"), "ci16": (2**15, "i2"), "ci8": (2**7, "i1")}[
        input_type
    ]
    raw = (parts * scale).astype(dtype)
    return raw, (raw.astype(float) / scale).view(complex)[:, 0]


class Feed:
    def __init__(
        self,
        kind: str,
        input_type: str,
        rate: float,
        device: str,
        seed: int,
        folder: Path,
        band: NDArray[Any] | None = None,
    ) -> None:
        """It repeats the band, or else noise."""
        self._kind, self._input_type = kind, input_type
        if band is None:
            parts = np.random.default_rng(seed).uniform(-1, 1, (_PERIOD, 2))
        else:
            parts = np.tile(band, _PERIOD // len(band)).view(float).reshape(-1, 2)
        raw, self._pattern = _items(parts, input_type)
        if kind == "dma":
            self.block = _dma_source(raw)
        elif kind == "live":
            self.block = _live_source(raw, rate, PACKET)
        elif kind == "vector_source":
            self.block = blocks.vector_source_c(self._pattern.tolist(), True)
        elif kind == "file_source":
            raw.tofile(folder / str(seed))
            self.block = blocks.file_source(raw.strides[0], str(folder / str(seed)), True)
        else:
            self.block = signal_source(rate, _TONE_CYCLES / _PERIOD * rate, device=device)
            turns = np.outer(np.arange(_PERIOD), _TONE_CYCLES) % _PERIOD / _PERIOD
            self._pattern = np.exp(2j * np.pi * turns).sum(1)

    def as_complex(self, graph: Any) -> Any:
        """The block from which stock blocks take the samples."""
        if self._input_type == "cf32":
            return self.block
        if self._input_type == "ci16":
            convert = blocks.interleaved_short_to_complex(True, False, 2**15)
        else:
            convert = blocks.interleaved_char_to_complex(True, 2**7)
        graph.connect(self.block, convert)
        return convert

    def samples(self, first: int, end: int) -> NDArray[Any]:
        """Once the flowgraph has run. Those before the start are 0."""
        n = np.arange(first, end)
        in_ring = n % self.block.ring_items() if self._kind == "dma" else n
        return np.where(n < 0, 0, self._pattern[in_ring % len(self._pattern)])
