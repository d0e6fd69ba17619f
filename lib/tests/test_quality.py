"""Leakage, ripple, images, noise floors and phases, against the design and theory."""

import pytest
from manual.quality import MEASUREMENTS, PAGE


@pytest.mark.parametrize("case", MEASUREMENTS)
def test_every_figure_is_within_the_limit_that_the_manual_states(real_device, case):
    rows = [line.split("|") for line in PAGE.read_text().splitlines() if line[:1] == "|"]
    first = [row[1].strip() for row in rows].index(case)
    figures = MEASUREMENTS[case](real_device).figures
    assert [figure for figure in figures if not figure.passes] == []
    assert [(figure.name, figure.stated_limit) for figure in figures] == [
        (row[2].strip(), row[4].strip()) for row in rows[first : first + len(figures)]
    ]
