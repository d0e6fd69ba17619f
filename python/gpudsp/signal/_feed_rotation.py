"""Feed rotation matrices."""

import math

from .. import _arrays, _core
from .._input import Input
from .._pieces import Cuts
from .._repeats import replayed
from . import _kept


@replayed("angles_rad")
def feed_rotation(
    angles_rad: _arrays.Array, feed_type: str = "linear", *, device: str = "auto"
) -> _arrays.Array:
    """The 2 x 2 matrix of a feed that is turned by each angle, as africanus defines it.

    Args:
        angles_rad: float32 or float64, of any shape.
        feed_type: "linear" gives [[cos, sin], [-sin, cos]], and "circular" gives
            [[exp(-j angle), 0], [0, exp(j angle)]].
        device: "auto", "cpu", "cuda" or "cuda:N", for angles in host memory.

    Returns:
        [*angles_rad.shape, 2, 2], complex, in the angles' own precision.
    """
    angles = (
        angles_rad
        if hasattr(angles_rad, "dtype")
        else _arrays.to_numpy("angles_rad", angles_rad)
    )
    kind = _arrays.type_name(angles)
    if kind not in ("float32", "float64"):
        raise ValueError(f"angles_rad holds {kind}; use float32 or float64")
    shape, in_double = tuple(angles.shape), kind == "float64"
    source = Input(angles[..., None], device)  # each angle is a row
    count = math.prod(shape)

    def run(queue: _core.Queue, first: int, out: int, batch: int = count) -> None:
        rotation = _kept.stream("feed_rotation", queue, feed_type=feed_type)
        make = rotation.matrices_f64 if in_double else rotation.matrices_f32
        make(first, batch, out)

    cuts = Cuts(len(shape), range(len(shape)))
    return source.apply(
        run, (*shape, 2, 2), is_complex=True, is_double=in_double, cuts=cuts
    )
