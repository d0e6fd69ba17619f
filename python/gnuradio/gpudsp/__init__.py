"""GPU signal processing for GNU Radio.

The blocks are here, and `gpudsp.signal` has the same operations for whole arrays.
"""

import sys

from . import _mismatch

with _mismatch.explained():
    from gpudsp import __version__, signal

    from . import _failures, gpudsp_python
    from .gpudsp_python import *  # noqa: F403
    from .observing.simulator import sky_source
    from .observing.tracker import tracker
    from .observing.visibility_sink import visibility_sink
    from .own_blocks import cupy_block as cupy_block
    from .own_blocks import torch_block as torch_block

_failures.raise_failed_starts()
sys.modules[f"{__name__}.signal"] = signal  # for `from gnuradio.gpudsp.signal import`

# The two base classes are left out: after `import *`, Companion would take one of them
# for the user's block.
__all__ = ["__version__", "signal", "sky_source", "tracker", "visibility_sink"]
__all__ += [name for name in dir(gpudsp_python) if not name.startswith("_")]
