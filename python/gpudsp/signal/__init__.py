"""The blocks' operations on whole arrays.

NumPy in gives NumPy out. A CuPy or PyTorch array on a GPU is used where it is, on its
library's current stream, and that library allocates the result. The arithmetic has the
array's own precision, and integers are never scaled.
"""

from ._arb_resample import resample_arbitrary
from ._convolve import convolve, correlate, fftconvolve, oaconvolve
from ._decimate import decimate
from ._demodulate import demodulate
from ._feed_rotation import feed_rotation
from ._filter_banks import channelize_poly, synthesize_poly
from ._fx import fx_correlate
from ._hilbert import hilbert
from ._lag import estimate_delay
from ._resample import resample_poly, upfirdn
from ._stft import istft, spectrogram, stft
from ._tune import tune
from ._welch import coherence, csd, periodogram, welch

__all__ = [
    "channelize_poly",
    "coherence",
    "convolve",
    "correlate",
    "csd",
    "decimate",
    "demodulate",
    "estimate_delay",
    "feed_rotation",
    "fftconvolve",
    "fx_correlate",
    "hilbert",
    "istft",
    "oaconvolve",
    "periodogram",
    "resample_arbitrary",
    "resample_poly",
    "spectrogram",
    "stft",
    "synthesize_poly",
    "tune",
    "upfirdn",
    "welch",
]
