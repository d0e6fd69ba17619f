"""Feed rotation."""

import math

from .. import _core
from ._stream import Stream


class FeedRotation(Stream):
    """Turns the two polarisations of [2, samples], as the feed_rotation block does."""

    def __init__(
        self,
        feed_type: str = "linear",
        angle_rad: float = 0.0,
        *,
        inverse: bool = False,
        receptor_angle_rad: float = 0.0,
        device: str = "auto",
        input_type: str | None = None,
        output_type: str | None = None,
    ) -> None:
        super().__init__(
            "feed_rotation",
            device,
            input_type,
            (),
            feed_type=feed_type,
            output_type=output_type,
        )
        self._angle_rad = (angle_rad + receptor_angle_rad) * (-1 if inverse else 1)
        if not math.isfinite(self._angle_rad):
            raise ValueError(f"the angle is {self._angle_rad}; use finite radians")

    def _prepare(self, core: _core.Stream, is_complex: bool) -> None:
        core.set_angle(self._angle_rad, 0.0)
