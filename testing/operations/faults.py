"""Failing each call in turn."""

import gc
import itertools
from typing import NamedTuple

from gpudsp import _core

from operations.driver import Caller

REFUSAL = "an earlier call failed midway"


class Fault(NamedTuple):
    """Of the fake device, or of the core's host allocations."""

    on_host: bool
    once: bool

    def __str__(self):
        return (
            f"{'host' if self.on_host else 'device'}-{'once' if self.once else 'lasting'}"
        )

    def arm(self, calls):
        _core.fake_fail_after(calls, self.once, self.on_host)

    def failures(self):
        return _core.fake_failures()

    def live_objects(self):
        return _core.fake_live_objects()

    def is_named_in(self, text):
        if self.on_host:
            return "out of host memory" in text or "Cannot allocate memory" in text
        return "the fake device has failed" in text


FAULTS = [Fault(on_host, once) for on_host in (False, True) for once in (False, True)]


def sweep(fault, attempt):
    """Fails the first call that attempt() makes, then the second, until none is left.

    attempt(has_failed) may ask whether a call has. Gives the number of attempts that met
    a failure. Each must free all that it has made, while a lasting failure goes on.
    """
    gc.collect()
    alive = fault.live_objects()
    for calls in itertools.count():
        before = fault.failures()

        def has_failed(before=before):
            return fault.failures() > before

        fault.arm(calls)
        try:
            attempt(has_failed)
            if fault.live_objects() != alive:
                gc.collect()
            assert fault.live_objects() == alive, "a leak"
        except Exception as error:
            raise AssertionError(f"when call {calls} fails: {error!r}") from error
        finally:
            fault.arm(-1)
        if not has_failed():
            return calls


class Persistent(Caller):
    """Repeats a call that has failed, and starts a stream again only if it is told to."""

    def __init__(self, device, errors):
        self.errors = errors
        super().__init__(device)

    def do(self, function, *arguments):
        try:
            return function(*arguments)
        except RuntimeError as error:
            self.errors.append(str(error))
        return function(*arguments)

    def stream(self, target, run):
        try:
            return run()
        except RuntimeError as error:
            if REFUSAL not in str(error):
                raise
        target.reset()
        return run()
