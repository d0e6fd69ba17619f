"""Signal processing on a GPU, or on the CPU where there is none.

`gpudsp.signal` works on whole arrays. It needs only NumPy. The GNU Radio blocks are in
`gnuradio.gpudsp`.
"""

from . import _core, signal

__version__: str = _core.version()
__all__ = ["signal"]
