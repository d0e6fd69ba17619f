"""The GPU's transform of any size, by itself."""

import ctypes
from typing import NamedTuple

from gpudsp import _core


class Shape(NamedTuple):
    size: int
    in_double: bool = False

    def __str__(self):
        return f"chirp-{self.size}" + "-double" * self.in_double

    def plan(self, limits, compiled_level=-1):
        text = ctypes.create_string_buffer(200)
        _core.call("chirp_preview", limits, *self, compiled_level, text, len(text))
        return text.value.decode()

    def lengths(self, limits):
        """Of each level's columns, and last, of the rows."""
        return [int(word) for word in self.plan(limits).split(",")[0].split()[1::2]]

    def create(self, queue, limits, batch):
        return _core.Handle("chirp", queue, limits, *self, batch)


# So little shared memory that a transform which is quick to judge has two levels.
CRAMPED = _core.Limits(75, 30, 9 << 10, 3 << 20)
WITH_EVERY_KERNEL = Shape(70_001, in_double=True)


class Level(NamedTuple):
    """One program of that plan, as a stream's shape gives its own."""

    number: int

    def __str__(self):
        return f"level-{self.number}"

    def request(self, _method):
        return self

    def compile(self, limits):
        cramped = _core.Limits.from_buffer_copy(CRAMPED)
        cramped.arch = limits.arch
        return WITH_EVERY_KERNEL.plan(cramped, self.number)


PROGRAMS = [("chirp", Level(number)) for number in range(3)]
