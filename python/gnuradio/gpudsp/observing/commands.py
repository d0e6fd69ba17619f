"""Messages to the `cmd` port of a Python block."""

from typing import Any

import pmt

from .observation import Source

CMD = pmt.intern("cmd")
_SOURCE_KEYS = ("ra_deg", "dec_deg", "body")


def _entries(message: Any) -> dict[str, Any]:
    # GRC's Variable to Message block sends a bare pair.
    if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):
        message = pmt.list1(message)
    found: dict[str, Any] = {}
    while pmt.is_pair(message) and pmt.is_pair(pmt.car(message)):
        entry, message = pmt.car(message), pmt.cdr(message)
        found.setdefault(pmt.write_string(pmt.car(entry)), pmt.to_python(pmt.cdr(entry)))
    if not pmt.is_null(message):
        raise ValueError(
            f"a message is {pmt.write_string(message):.60}; use a dictionary"
        )
    return found


def source_after(message: Any, source: Source | None) -> Source | None:
    """A coordinate that the message leaves out keeps its value."""
    entries = _entries(message)
    for key in entries:
        if key not in _SOURCE_KEYS:
            raise ValueError(f"there is no key '{key}'; use {', '.join(_SOURCE_KEYS)}")
    if not entries:
        return source
    if source and not source.body and entries.get("body") is None:
        entries = {"ra_deg": source.ra_deg, "dec_deg": source.dec_deg, **entries}
    return Source.of(*map(entries.get, _SOURCE_KEYS))
