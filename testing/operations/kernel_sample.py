"""Programs that between them hold every kernel.

Run on the stand-in for CUDA, this prints the text that NVRTC is given for each, as JSON.
"""

import ctypes
import json

from gpudsp import _core

from operations import chirps, convolutions
from operations.cases import EACH_OBJECT
from operations.spec import CARDS, every

PLANS = [(m, shape) for m, shape in every("COMPILED") if m not in shape.hoppers_own]
PLANS += convolutions.PROGRAMS + chirps.PROGRAMS
HOPPER_PLANS = [(m, shape) for m, shape in every("COMPILED") if m in shape.hoppers_own]
WITHOUT_CONSTANTS = sorted(
    {
        "dsp/fft/chirp/tables.cu",
        "ops/stopwatch/spin.cu",
        "ops/audio_picker/audio_picker.cu",
        "ops/survey/mirror_meter.cu",
    }.union(*(case.plain_kernels for case in EACH_OBJECT))
)


def texts():
    last = (ctypes.c_char * 2048).in_dll(ctypes.CDLL("libcuda.so.1"), "stub_last_program")
    for card, plans in [("RTX 2060", PLANS), ("H100", HOPPER_PLANS)]:
        for method, shape in plans:
            shape.request(method).compile(CARDS[card])
            yield last.value.decode()
    for path in WITHOUT_CONSTANTS:
        _core.compile(path, 75)
        yield last.value.decode()


if __name__ == "__main__":
    print(json.dumps(list(texts())))
