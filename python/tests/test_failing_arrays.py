"""Each call that an array function makes fails in turn."""

import sys

import numpy as np
import pytest
from gnuradio.gpudsp import signal
from operations.faults import FAULTS, sweep
from operations.spec import every

ARGUMENTS = dict(every("CALLS"))


def forget_cached_objects():
    for name, module in list(sys.modules.items()):
        if name.startswith("gpudsp.") and name != "gpudsp._c":
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()


@pytest.mark.parametrize("fault", FAULTS, ids=str)
@pytest.mark.parametrize("name", signal.__all__)
def test_a_failure_raises_and_the_next_call_is_right(name, fault):
    def call():
        result = getattr(signal, name)(*ARGUMENTS[name], device="fake")
        return np.concatenate(result if isinstance(result, tuple) else [result], None)

    def attempt(has_failed):
        message = ""
        try:
            call()
        except RuntimeError as error:
            message = str(error)
        assert fault.is_named_in(message) == has_failed(), message
        if not fault.once:
            fault.arm(-1)
        assert not has_failed() or np.array_equal(call(), right)
        forget_cached_objects()

    right = call()
    forget_cached_objects()
    assert sweep(fault, attempt) > 3
