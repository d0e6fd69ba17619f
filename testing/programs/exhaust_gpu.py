"""Fills the GPU's memory, expects errors that say so, frees it, and expects results.

Other work on that GPU would fail meanwhile, so this is no part of `./dev test`:

./dev run python3 testing/programs/exhaust_gpu.py
"""

import contextlib
import faulthandler

import numpy as np
from gnuradio import gpudsp
from gnuradio.gpudsp.bench import reference
from gpudsp import _core
from graphs import assert_close, data, source, through
from operations.samples import noise, random_taps

X, TAPS = noise(10_000), random_taps(64)
WANTED = reference.channelize(X, TAPS, 8, 8)
CAUSE = "CUDA_ERROR_OUT_OF_MEMORY"


def make():
    return gpudsp.channelizer(8, TAPS.tolist(), vector_output=True, device="cuda")


def run(block):
    return data(through(source(X), block)[0]).reshape(-1, 8)


def on_array(x):
    return gpudsp.signal.channelize_poly(x, TAPS, 8, device="cuda")


def fill(queue):
    held = []
    for power in range(37, 11, -1):
        with contextlib.suppress(RuntimeError):
            while True:
                held.append(queue.alloc(2**power))
    return held


def error_of(function, *arguments):
    try:
        function(*arguments)
    except RuntimeError as error:
        return str(error)
    return "no error"


def main():
    faulthandler.dump_traceback_later(60, exit=True)
    # A block that has run keeps its output's rings, which a new run would free.
    first, block, queue = make(), make(), _core.Queue("cuda")
    assert_close(run(first), WANTED)

    held = fill(queue)
    said = {
        "constructor": error_of(make),
        "array function": error_of(on_array, np.zeros(2**20, np.complex64)),
        "start()": error_of(run, block),
    }
    for what, text in said.items():
        print(f"{what}: {text}")
    assert all(CAUSE in text for text in said.values())
    assert block.error() in said["start()"]

    del held
    for result in (run(block), run(make()), on_array(X)):
        assert_close(result, WANTED)
    print("With the memory freed, all three work again.")


if __name__ == "__main__":
    main()
