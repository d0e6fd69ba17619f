"""GPU signal processing for GNU Radio.

The blocks are here, and `gpudsp.signal` has the same operations for whole arrays.
"""

from . import _mismatch

with _mismatch.explained():
    from . import _core, _failures, signal
    from ._simulator import sky_source
    from ._tracker import tracker
    from ._visibility_sink import visibility_sink
    from .gpudsp_python import (
        channelizer,
        feed_rotation,
        lag_correlator,
        pwelch,
        resampler,
        signal_source,
        x_engine,
        xcorr,
    )

_failures.raise_failed_starts()

__version__: str = _core.version()
__all__ = [
    "channelizer",
    "feed_rotation",
    "lag_correlator",
    "pwelch",
    "resampler",
    "signal",
    "signal_source",
    "sky_source",
    "tracker",
    "visibility_sink",
    "x_engine",
    "xcorr",
]
