"""How a block's failure reaches the program, which GNU Radio does not see to."""

import functools
from collections.abc import Callable
from typing import Any

from gnuradio import gr

from ._lifetime import halt_in_time
from .gpudsp_python import _Failure


class Fallible:
    """For a Python block, what C++ blocks have in `fallible_block`."""

    gateway: Any

    @functools.cached_property
    def _failure(self) -> Any:
        return _Failure()

    def error(self) -> str | None:
        """Why the block's latest run failed, or None."""
        cause: str | None = self._failure.tell()
        return cause

    def _fail(self, cause: str, is_of_start: bool = False) -> None:
        """An exception that left start(), work() or stop() would hang the flowgraph."""
        if self._failure.keep(self.gateway.alias(), cause, is_of_start):
            self.gateway.logger.error(cause)


def _raising(begin: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(begin)
    def checked(graph: Any, *arguments: Any, **keywords: Any) -> None:
        begin(graph, *arguments, **keywords)
        halt_in_time(graph)
        edges = graph.edge_list() + graph.msg_edge_list()
        if failed := _Failure.tell_failed_starts(edges):
            graph.stop()
            graph.wait()
            _Failure.tell_failed_starts(edges)
            block, cause = failed[0]
            raise RuntimeError(f"{block} cannot start: {cause}")

    return checked


def raise_failed_starts() -> None:
    """Blocks start in threads of their own, from which nothing can be raised. But start()
    and unlock() return only when all have, so those two can look. They act as before for
    a flowgraph in which none of ours has failed."""
    gr.top_block.start = _raising(gr.top_block.start)
    gr.top_block.unlock = _raising(gr.top_block.unlock)
