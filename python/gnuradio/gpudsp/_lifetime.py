"""Lets a Python block be used as freely as a C++ one."""

import gc
from typing import Any

from .gpudsp_python import _is_held_by_cpp

# Blocks that only a flowgraph still holds.
_orphans: set[Any] = set()


def _free_orphans(*_collection: object) -> None:
    for block in list(_orphans):
        if not _is_held_by_cpp(block.gateway):
            _orphans.discard(block)


gc.callbacks.append(_free_orphans)


class KeptAlive:
    """A flowgraph holds only the C++ half of a Python block, and crashes if the Python
    half has been collected. So that half is kept for as long as the other is held."""

    gateway: Any

    def to_basic_block(self) -> Any:
        _free_orphans()  # their buffers are scarce, and may be needed now
        return self.gateway.to_basic_block()

    # The defaults still exist while the interpreter shuts down.
    def __del__(
        self, is_held: Any = _is_held_by_cpp, orphans: set[Any] = _orphans
    ) -> None:
        if "gateway" in self.__dict__ and is_held(self.gateway):
            orphans.add(self)
