# For mypy alone, and never installed: GNU Radio's own modules have no types.
from typing import Any

def __getattr__(name: str) -> Any: ...
