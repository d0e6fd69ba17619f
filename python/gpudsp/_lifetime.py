"""Lets a Python block be used as freely as a C++ one."""

from typing import Any

_connected: set[object] = set()


class KeptAlive:
    """A flowgraph holds only the C++ half of a Python block, and crashes if the Python
    half has been collected. So a block that has been connected is kept."""

    gateway: Any

    def to_basic_block(self) -> Any:
        _connected.add(self)
        return self.gateway.to_basic_block()
