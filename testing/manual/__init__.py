"""Reads the README and the pages of docs/: their fenced blocks, links and anchors."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

SOURCE = Path(__file__).parents[2]
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


class Block(NamedTuple):
    line: int
    language: str
    text: str
    mark: str  # the HTML comment straight before it, if there is one


def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def blocks(page):
    tokens = _tokens(page)
    return [
        Block(token.map[0] + 1, token.info.strip(), token.content, _comment(before))
        for before, token in zip([None, *tokens], tokens, strict=False)
        if token.type == "fence"
    ]


def _comment(token):
    if token is None or token.type != "html_block":
        return ""
    found = re.fullmatch(r"\s*<!--(.*)-->\s*", token.content, re.DOTALL)
    return " ".join(found[1].split()) if found else ""


def links(page):
    """(file, anchor) of each link and image that stays within the project."""
    spans = [span for token in _tokens(page) for span in token.children or []]
    addresses = [span.attrs.get("href") or span.attrs.get("src") for span in spans]
    return [
        ((page.parent / unquote(url.path)).resolve() if url.path else page, url.fragment)
        for url in map(urlsplit, filter(None, addresses))
        if not url.scheme
    ]


def anchors(page):
    """As GitHub names them."""
    tokens, seen, names = _tokens(page), Counter(), set()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            title = "".join(span.content for span in heading.children)
            name = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            names.add(f"{name}-{seen[name]}" if seen[name] else name)
            seen[name] += 1
    return names


def broken_links(page):
    return [
        f"{file.name}#{anchor}".rstrip("#")
        for file, anchor in links(page)
        if not file.exists()
        or (anchor and file.suffix == ".md" and anchor not in anchors(file))
    ]
