"""The flowgraphs of `gpudsp bench flowgraph`: in our blocks, in stock ones, and as sums.

A circuit's output is [item, value], with the values of all its ports side by side.
Where stock blocks can do a job in several ways, `rivals` has a circuit for each. Some
give the same signal a little later, so each has its own sum.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from gnuradio import blocks, fft
from numpy.typing import NDArray

from ..gpudsp_python import channelizer, pwelch, resampler, xcorr
from ..own_blocks import cupy_block
from . import reference, stock
from .stock import Port

# The samples of one input from `first` to `end`.
Stream = Callable[[int, int], NDArray[Any]]


class Circuit(Protocol):
    inputs: int
    dtype: str
    checked_items: int
    tolerance: float = reference.TOLERANCE

    def band(self) -> NDArray[Any] | None:
        """One period of the input that it needs, if noise will not do."""
        return None

    def ours(self, graph: Any, sources: list[Any], **options: Any) -> list[Port]: ...

    def stock(self, graph: Any, sources: list[Any]) -> list[Port]: ...

    def rivals(self) -> dict[str, "Circuit"]:
        """By the name of the stock block that does most of the work."""

    def wanted(self, streams: list[Stream], items: range) -> NDArray[Any]: ...

    def samples_for(self, items: Any) -> Any:
        """How many input samples so many items depend on."""


def _last(graph: Any, *chain: Any) -> Port:
    graph.connect(*chain)
    return chain[-1], 0


class Welch(Circuit):
    """Without overlap, which stock blocks do not have."""

    inputs, dtype, checked_items = 1, "float32", 1

    def __init__(self, points: int, averages: int) -> None:
        self.points, self.averages = points, averages
        self._window = np.hanning(points + 1)[:-1].astype(np.float32)

    def block(self, **options: Any) -> Any:
        return pwelch(
            self.points,
            self.averages,
            noverlap=0,
            window=self._window,
            scaling="raw",
            **options,
        )

    def ours(self, graph: Any, sources: list[Any], **options: Any) -> list[Port]:
        return [_last(graph, *sources, self.block(**options))]

    def stock(self, graph: Any, sources: list[Any]) -> list[Port]:
        window = self._window / np.sqrt(self.averages)
        chain = [
            blocks.stream_to_vector(8, self.points),
            fft.fft_vcc(self.points, True, window.tolist()),
            blocks.complex_to_mag_squared(self.points),
            blocks.integrate_ff(self.averages, self.points),
        ]
        return [_last(graph, *sources, *chain)]

    def rivals(self) -> dict[str, Circuit]:
        return {"fft_vcc": self}

    def spectrum(self, x: NDArray[Any]) -> NDArray[Any]:
        return reference.raw_welch(x, self._window, 0, self.points)

    def wanted(self, streams: list[Stream], items: range) -> NDArray[Any]:
        spans = (map(self.samples_for, (item, item + 1)) for item in items)
        return np.array([self.spectrum(streams[0](*span)) for span in spans])

    def samples_for(self, items: Any) -> Any:
        return items * self.points * self.averages


class _Square(cupy_block):
    def __init__(self, device: str) -> None:
        super().__init__("square", [np.complex64], [np.complex64], device=device)

    def work(self, input_items: Sequence[Any], output_items: Sequence[Any]) -> int:
        output_items[0][:] = input_items[0] * input_items[0]
        return len(output_items[0])


class WelchOfSquare(Welch):
    """The squaring is a user's block in CuPy, written plainly and told no rate."""

    def ours(self, graph: Any, sources: list[Any], **options: Any) -> list[Port]:
        return super().ours(graph, [*sources, _Square(options["device"])], **options)

    def stock(self, graph: Any, sources: list[Any]) -> list[Port]:
        square = blocks.multiply_cc()
        for port in range(2):
            graph.connect(sources[0], (square, port))
        return super().stock(graph, [square])

    def spectrum(self, x: NDArray[Any]) -> NDArray[Any]:
        return super().spectrum(x * x)


class Channelizer(Circuit):
    """With the default taps."""

    inputs, dtype, checked_items = 1, "complex64", 64

    def __init__(self, numchans: int, channels: list[int]) -> None:
        self.numchans, self.channels = numchans, channels
        self._taps = np.transpose(channelizer(numchans, device="cpu").taps()).ravel()

    def ours(self, graph: Any, sources: list[Any], **options: Any) -> list[Port]:
        block = channelizer(self.numchans, channel_map=self.channels, **options)
        graph.connect(*sources, block)
        return [(block, port) for port in range(len(self.channels))]

    def stock(self, graph: Any, sources: list[Any]) -> list[Port]:
        m = self.numchans
        return stock.polyphase_bank(graph, sources[0], self._taps, m, m, self.channels)

    def rivals(self) -> dict[str, Circuit]:
        return {
            "pfb_channelizer_ccf": self,
            "fft_filter_ccc": FilterForEachChannel(self.numchans, self.channels),
        }

    def wanted(self, streams: list[Stream], items: range) -> NDArray[Any]:
        first = max(self.samples_for(items.start) - len(self._taps), 0)
        x = streams[0](first, self.samples_for(items.stop))
        m = self.numchans
        return reference.channelize(x, self._taps, m, m, items, first)[:, self.channels]

    def samples_for(self, items: Any) -> Any:
        return items * self.numchans


class FilterForEachChannel(Channelizer):
    """Its frames come one later than a polyphase bank's."""

    def stock(self, graph: Any, sources: list[Any]) -> list[Port]:
        m = self.numchans
        return stock.filter_bank(graph, sources[0], self._taps, m, m, self.channels)

    def wanted(self, streams: list[Stream], items: range) -> NDArray[Any]:
        (x,), m = streams, self.numchans
        return super().wanted([lambda first, end: x(first - m, end - m)], items)


class Resampler(Circuit):
    """With the default taps, which are the stock block's."""

    inputs, dtype, checked_items = 1, "complex64", 64

    def __init__(self, up: int, down: int, block: str = "rational_resampler_ccf") -> None:
        self.up, self.down, self._block = up, down, block
        self._taps = resampler(up, down, device="cpu").taps()
        self._lags = -(-len(self._taps) // up)
        self._start = stock.resampler_start(block, up, len(self._taps))

    def ours(self, graph: Any, sources: list[Any], **options: Any) -> list[Port]:
        return [_last(graph, *sources, resampler(self.up, self.down, **options))]

    def stock(self, graph: Any, sources: list[Any]) -> list[Port]:
        block = stock.resampler(self._block, self.up, self.down, self._taps)
        return [_last(graph, *sources, block)]

    def rivals(self) -> dict[str, Circuit]:
        names = stock.resamplers(self.up, self.down, "ccf")
        return {name: Resampler(self.up, self.down, name) for name in names}

    def wanted(self, streams: list[Stream], items: range) -> NDArray[Any]:
        first = (items.start * self.down + self._start) // self.up - self._lags + 1
        x = streams[0](first, self.samples_for(items.stop)).reshape(1, -1)
        return self.filtered(x, first, items).T

    def filtered(self, x: NDArray[Any], first: int, items: range) -> NDArray[Any]:
        """Of [stream, time], which begins at sample `first`."""
        times = np.array(items) * self.down + self._start
        y = np.zeros((len(x), len(items)), complex)
        for lag in range(self._lags):
            taps = np.take(self._taps, times % self.up + lag * self.up)
            y += taps * x[:, times // self.up - lag - first]
        return y

    def samples_for(self, items: Any) -> Any:
        return ((items - 1) * self.down + self._start) // self.up + 1


class Correlator(Circuit):
    """Two inputs, with the default four taps for each channel."""

    inputs, dtype, checked_items = 2, "complex64", 1

    def __init__(self, numchans: int, averages: int) -> None:
        self.numchans, self.averages = numchans, averages
        self._taps = reference.effex_taps(numchans, 4)

    def ours(self, graph: Any, sources: list[Any], **options: Any) -> list[Port]:
        block = xcorr(2, self.numchans, self.averages, **options)
        for port, source in enumerate(sources):
            graph.connect(source, (block, port))
        return [(block, 0)]

    def _stock_spectra(self, graph: Any, source: Any) -> Port:
        m, total = self.numchans, blocks.add_cc(self.numchans)
        rows = _last(graph, source, blocks.stream_to_vector(8, m))
        for age, taps in enumerate(self._taps.reshape(-1, m) / np.sqrt(self.averages)):
            weigh = blocks.multiply_const_vcc(taps[::-1].tolist())
            graph.connect(rows, blocks.delay(8 * m, age), weigh, (total, age))
        return _last(graph, total, fft.fft_vcc(m, True, []))

    def stock(self, graph: Any, sources: list[Any]) -> list[Port]:
        a, b = (self._stock_spectra(graph, source) for source in sources)
        ports = []
        for pair in [(a, a), (a, b), (b, b)]:
            product = blocks.multiply_conjugate_cc(self.numchans)
            for port, spectra in enumerate(pair):
                graph.connect(spectra, (product, port))
            mean = blocks.integrate_cc(self.averages, self.numchans)
            ports.append(_last(graph, product, mean))
        return ports

    def rivals(self) -> dict[str, Circuit]:
        return {"fft_vcc": self}

    def wanted(self, streams: list[Stream], items: range) -> NDArray[Any]:
        (item,) = items
        first = self.samples_for(item) - len(self._taps) + self.numchans
        x = np.array([stream(first, self.samples_for(item + 1)) for stream in streams])
        windows = np.lib.stride_tricks.sliding_window_view(x, len(self._taps), -1)
        frames = reference.spectra(
            windows[:, :: self.numchans], self._taps, self.numchans
        )
        return reference.visibilities(frames).reshape(1, -1)

    def samples_for(self, items: Any) -> Any:
        return items * self.numchans * self.averages


class Chain(Circuit):
    """64 channels, each resampled by 4/5 and then averaged into a spectrum."""

    inputs, dtype, checked_items = 1, "float32", 1

    def __init__(self, averages: int, split: Circuit | None = None) -> None:
        self._split = split or Channelizer(64, list(range(64)))
        self._resample, self._welch = Resampler(4, 5), Welch(256, averages)

    def ours(self, graph: Any, sources: list[Any], **options: Any) -> list[Port]:
        device, rate = options["device"], options["samp_rate"]
        chain = [
            channelizer(64, vector_output=True, **options),
            resampler(4, 5, vlen=64, device=device, samp_rate=rate / 64),
            self._welch.block(vlen=64, device=device, samp_rate=rate / 80),
        ]
        return [_last(graph, *sources, *chain)]

    def stock(self, graph: Any, sources: list[Any]) -> list[Port]:
        return [
            self._welch.stock(graph, self._resample.stock(graph, [channel]))[0]
            for channel in self._split.stock(graph, sources)
        ]

    def rivals(self) -> dict[str, Circuit]:
        splits = self._split.rivals()
        return {name: Chain(self._welch.averages, splits[name]) for name in splits}

    def wanted(self, streams: list[Stream], items: range) -> NDArray[Any]:
        resampled = range(*map(self._welch.samples_for, (items.start, items.stop)))
        first = resampled.start * 5 // 4
        frames = range(first, self._resample.samples_for(resampled.stop))
        channels = self._split.wanted(streams, frames).T
        filtered = self._resample.filtered(channels, first, resampled)
        return np.array([self._welch.spectrum(x) for x in filtered]).reshape(1, -1)

    def samples_for(self, items: Any) -> Any:
        resampled = self._welch.samples_for(items)
        return self._split.samples_for(self._resample.samples_for(resampled))
