"""The tables of docs/performance.md say what the files of docs/measurements do."""

import re

import pytest

pytest.importorskip("markdown_it", reason="needs python3-markdown-it")

from manual.performance_data import results  # noqa: E402
from manual.performance_tables import PAGE, TABLES, rewritten  # noqa: E402


def test_the_page_has_each_table_as_it_was_measured():
    page = PAGE.read_text()
    assert sorted(re.findall(r"<!-- table: (\w+) -->", page)) == sorted(TABLES)
    assert rewritten(page) == page, "run python3 -m manual.performance_tables"


def test_only_a_marked_table_is_rewritten():
    page = rewritten("| A |\n\n<!-- table: plain_filters -->\n| Old |\n\nText.\n")
    row = results("resample").one(filter_len=64, dtype="complex64")
    assert page.startswith("| A |\n\n<!-- table: plain_filters -->\n| Taps | 16 | 64 |")
    assert page.endswith(" |\n\nText.\n")
    assert page.splitlines()[6].split(" | ")[2] == f"{row.us:.0f}"


def test_a_peer_is_from_the_same_model_of_card():
    row = results("welch").one(nfft=4096, noverlap=2048)
    cupy_us = {"H100": 5763.71, "H200": 4791.55}
    assert row.peers["CuPy"] == cupy_us[row.card.split()[1]]
