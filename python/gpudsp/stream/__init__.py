"""The blocks' operations on a stream that comes in pieces, with no GNU Radio.

    resampler = stream.Resampler(160, 147)
    for piece in pieces:
        use(resampler(piece))
    use(resampler.flush())

The result is the same, to rounding, however the stream is cut. A piece is a NumPy, CuPy
or PyTorch array, and gives an array of its own kind. Doubles give doubles and all else
gives floats, unless `output_type` asks for another type.
"""

from ._arb_resampler import ArbResampler
from ._correlators import Correlator, LagCorrelator, XEngine
from ._demodulator import Demodulator
from ._feed_rotation import FeedRotation
from ._filters import Channelizer, Resampler
from ._stft import Istft, Stft
from ._synthesizer import Synthesizer
from ._tuner import Tuner
from ._welch import Welch

__all__ = [
    "ArbResampler",
    "Channelizer",
    "Correlator",
    "Demodulator",
    "FeedRotation",
    "Istft",
    "LagCorrelator",
    "Resampler",
    "Stft",
    "Synthesizer",
    "Tuner",
    "Welch",
    "XEngine",
]
