"""What the tests need to know of an operation. Each module in specs/ tells it of one.

Such a module has a `Shape`, which is a `Spec`, and these lists:

    SWEEP        shapes that reach every corner of every plan
    SMALL        (method, shape, n_in) that a test can afford to run hundreds of times
    EACH_PLAN    more of those, which with SMALL run every kernel under the sanitizers
    COMPILED     (method, shape) that between them hold every kernel
    BAD_CONFIGS  (fields, message), where the fields change SMALL's first config
    BLOCKS       a `Block` for each of its blocks
    CALLS        (name, arguments) for each of its functions in gpudsp.signal

A block that keeps its rate, and has an output for each input with a gain of at most 1
from any, may also list shapes as DRAWN. Random graphs then use it, judged by `answer`.
"""

import dataclasses
import importlib
import inspect
import pkgutil
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from gnuradio import gpudsp
from gpudsp import _core
from gpudsp import stream as classes

from operations import convolutions
from operations.delays import delayed_noise
from operations.samples import random_taps

CARDS = {
    "RTX 2060": _core.Limits(75, 30, 64 << 10, 3 << 20),
    "RTX 3080": _core.Limits(86, 68, 99 << 10, 5 << 20),
    "H100": _core.Limits(90, 132, 227 << 10, 50 << 20),
    "RTX 5090": _core.Limits(120, 170, 99 << 10, 96 << 20),
}

# float32 rounds to 6e-8, and errors grow with the root of the few dozen steps of a sum.
TOLERANCE = 2e-6
TOLERANCE_IN_DOUBLE = 1e-13  # which the float64 answer takes a share of
SIDE_BY_SIDE = {"batch": 3, "interleaved": True}
PAIR, TAPS = delayed_noise(1500, [0, 3.5]), random_taps(31)  # for CALLS


class Spec:
    """One shape of an operation, as a frozen dataclass. It must have these:

    config()    the fields of its C config
    as_stream() its class in gpudsp.stream, its block, and their arguments and keywords.
                With no block, that is None. With no class either, so is as_stream.
    samples(n)  random input, as raw parts and as the values that they stand for
    answer(x)   the float64 result for those values, with all that a flush gives

    Input is [input, stream, time, ...] and a result is [stream or output, item, ...],
    without the axes that the operation has no use for.
    """

    name = ""
    methods: ClassVar = {}  # how many of SWEEP each plan must take, on every card.
    hoppers_own = ()  # methods that no other card has
    plain_kernels = ()  # sources that it also uses, which have no constants
    tolerance, tolerance_in_double = TOLERANCE, TOLERANCE_IN_DOUBLE
    output_type = "auto"  # a Shape has it as its last field
    can_narrow = takes_real = True  # halves and integers out; real samples in
    has_inputs, has_streams = False, True  # the first two axes
    can_take_over = works_in_place = False
    interleaved = False

    def __str__(self):
        fields = [(f, getattr(self, f.name)) for f in dataclasses.fields(self)]
        words = [f.name if v is True else str(v) for f, v in fields if v != f.default]
        return "-".join([self.name, *words])

    @property
    def time_axis(self):
        return self.has_inputs + self.has_streams

    def request(self, method="", **changes):
        layout = {"layout": "interleaved"} if self.interleaved else {}
        fields = self.config() | layout | {"output_type": self.output_type} | changes
        return _core.Request(self.name, method, **fields)

    @property
    def has_output_type(self):
        return "output_type" in vars(self)

    @property
    def in_double(self):
        return "64" in self.input_type + self.output_type

    @property
    def allowed_error(self):
        return self.tolerance_in_double if self.in_double else self.tolerance

    def tap_type(self, is_complex):
        """For random taps that use all of this precision's digits."""
        return "c" * is_complex + ("f64" if self.in_double else "f32")

    def doubled(self):
        """The same in double. Floats become doubles, and integers are kept."""
        if self.input_type.endswith("f32"):
            return dataclasses.replace(self, input_type=self.input_type[:-2] + "64")
        result = _core.sample_name(self.request().format().out.type)
        return dataclasses.replace(self, output_type=result[:-2] + "64")

    def block_arguments(self):
        """as_stream()'s arguments, all by name."""
        kind, _, sizes, keywords = self.as_stream()
        return (
            inspect.signature(getattr(classes, kind)).bind(*sizes, **keywords).arguments
        )

    def fits(self, method, limits):
        try:
            self.request(method).plan(limits)
        except ValueError:
            return False
        return True

    def methods_on(self, limits):
        """Those that can run this shape on that card, or with no limits, on the CPU."""
        return [m for m in self.methods if self.fits(m, limits)] if limits else [""]

    def case(self, n):
        """A raw input, and its answer."""
        raw, x = self.samples(n)
        return raw, self.answer(x)

    def usual_length(self):
        """An n that spans several tiles, and is quick to judge."""
        return 5000

    def inputs_to_judge(self):
        return [self.case(self.usual_length())]

    def ragged(self, raw):
        """Calls of 0 and 1 samples, short ones, and ones of any length."""
        n = raw.shape[self.time_axis]
        cuts = np.random.default_rng(n).integers(n, size=4)
        near = [0, 1, cuts[0], cuts[1] + 1, cuts[2] + 11]
        return np.split(raw, np.sort([*cuts, *near]), self.time_axis)

    def prepare(self, stream):
        """Calls the setters that the answer counts on."""

    def item_shape(self, width):
        return (width,)

    def comparable(self, got):
        return got

    def extras(self, caller, stream, got):
        """Makes the operation's other calls. Gives a function that judges them."""
        return lambda: None


class Block(NamedTuple):
    """A small one, which gives an output at least every 64 items."""

    name: str
    ratio: float  # of outputs to inputs
    arguments: dict
    takes_real: bool = True

    def __str__(self):
        return self.name

    def __call__(self, **options):
        return getattr(gpudsp, self.name)(**self.arguments | options)


def specs():
    found = pkgutil.iter_modules([str(Path(__file__).with_name("specs"))])
    return [importlib.import_module(f"operations.specs.{each.name}") for each in found]


def every(name):
    """That list of every operation, joined."""
    return [row for spec in (*specs(), convolutions) for row in getattr(spec, name, ())]
