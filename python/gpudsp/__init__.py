"""Signal processing on a GPU, or on the CPU where there is none.

`gpudsp.signal` works on whole arrays, and `gpudsp.stream` on a stream in pieces. They
need only NumPy. The GNU Radio blocks are in `gnuradio.gpudsp`.
"""

from . import _core, signal, stream

__version__: str = _core.version()
__all__ = ["signal", "stream"]
