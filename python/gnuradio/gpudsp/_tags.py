"""The stream tags that a Python block finds in one call of its `work`."""

from collections import defaultdict
from typing import Any

import pmt


def tags_by_offset(block: Any, items: int) -> defaultdict[int, dict[str, Any]]:
    """Those of the next `items` on input 0, by offset in the stream and then by key."""
    tags: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    for tag in block.get_tags_in_window(0, 0, items):
        tags[tag.offset][pmt.write_string(tag.key)] = tag.value
    return tags
