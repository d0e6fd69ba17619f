"""Feed rotation, judged by africanus's matrices."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from operations.samples import USUAL_FORMATS, random_samples
from operations.spec import Block, Spec

START_RAD = 0.5


def matrices(angles, feed_type):
    c, s, zero = np.cos(angles), np.sin(angles), np.zeros_like(angles)
    circular = [[c - 1j * s, zero], [zero, c + 1j * s]]
    rows = circular if feed_type == "circular" else [[c, s], [-s, c]]
    return np.moveaxis(rows, (0, 1), (-2, -1))


@dataclass(frozen=True)
class Shape(Spec):
    feed_type: str
    input_type: str = "cf32"
    step_rad: float = 0.0
    output_type: str = "auto"

    name, has_inputs, has_streams, works_in_place = "feed_rotation", True, False, True
    methods: ClassVar = {"direct": 1}

    def as_stream(self):
        angles = {"angle_rad": -1, "receptor_angle_rad": 1 - START_RAD, "inverse": True}
        return "FeedRotation", self.name, (self.feed_type,), angles

    def config(self):
        return {"feed_type": self.feed_type, "input_type": self.input_type}

    def prepare(self, stream):
        stream.set_angle(START_RAD, self.step_rad)

    def item_shape(self, width):
        return ()

    def samples(self, n_in):
        return random_samples(np.random.default_rng(0), self.input_type, (2, n_in))

    def answer(self, x):
        angles = START_RAD + self.step_rad * np.arange(x.shape[1])
        return np.einsum("nij,jn->in", matrices(angles, self.feed_type), x)

    def extras(self, caller, stream, got):
        def made(call, x, dtype):
            return caller.call(lambda a, out: call(*a, 99, out), [x], (99, 2, 2), dtype)

        x = np.arange(99.0)
        both = (
            made(stream.matrices_f32, np.float32(x), "c8"),
            made(stream.matrices_f64, x, "c16"),
        )
        return lambda: np.testing.assert_allclose(
            both, [matrices(x, self.feed_type)] * 2, atol=2e-7
        )


SWEEP = [
    Shape(feed, kind, 1 / 1024)
    for feed in ("linear", "circular")
    for kind in USUAL_FORMATS
]
SMALL = [("direct", Shape("linear"), 2500)]
EACH_PLAN = [("direct", Shape("circular", "i16", 1 / 1024), 2500)]
COMPILED = [("direct", Shape("linear"))]
BAD_CONFIGS = [({"feed_type": "x"}, "feed_type is 'x'; use linear or circular")]
BLOCKS = [Block("feed_rotation", 1, {"feed_type": "circular", "angle_rad": 1})]
CALLS = [("feed_rotation", (np.arange(31.0),))]
DRAWN = [Shape("linear"), Shape("circular", "cu8")]
