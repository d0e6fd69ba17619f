"""GPU signal processing for GNU Radio.

The blocks are here, and `gpudsp.signal` has the same operations for whole arrays.
"""

import sys

from . import _mismatch

with _mismatch.explained():
    from gpudsp import __version__, signal

    from . import _failures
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
    from .observing.simulator import sky_source
    from .observing.tracker import tracker
    from .observing.visibility_sink import visibility_sink

_failures.raise_failed_starts()
sys.modules[f"{__name__}.signal"] = signal  # for `from gnuradio.gpudsp.signal import`

__all__ = [
    "__version__",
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
