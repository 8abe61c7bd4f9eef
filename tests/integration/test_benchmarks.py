"""How measured figures reach docs/benchmarks.md."""

import re

import pytest

from benchmarks.__main__ import PARTS, USUAL
from benchmarks.figures import PAGE, filled

TABLES = """<!-- make bench ARGS=one -->

| Figure | Measured |
|---|---|
| start | 9 s |
| rate | 30 a second |

## Another

| Figure | Measured |
|---|---|
| start | 1 s |
"""


def test_a_part_rewrites_its_own_rows():
    page, rows = filled(TABLES, "one", {"start": "4 s", "rate": "19.9 a second", "unpublished": "1"})

    assert rows == ["| start | 4 s |", "| rate | 19.9 a second |"]
    assert page.splitlines() == [*TABLES.splitlines()[:4], *rows, *TABLES.splitlines()[6:]]


def test_a_row_that_was_not_measured_does_not_keep_its_old_figure_in_silence():
    with pytest.raises(LookupError, match="'rate'"):
        filled(TABLES, "one", {"start": "4 s"})


def test_the_page_and_the_command_name_the_same_parts():
    assert set(USUAL) <= set(re.findall(r"<!-- make bench ARGS=(\S+) -->", PAGE.read_text())) <= set(PARTS)


def test_a_row_of_the_matrix_keeps_its_empty_cells():
    table = "<!-- make bench ARGS=matrix -->\n| Seconds | A | B | C |\n|---|---|---|---|\n| sync | 9 | 9 | 9 |"
    assert filled(table, "matrix", {"sync": "1 / 2 |  |"})[1] == ["| sync | 1 / 2 |  |  |"]


def test_the_page_has_a_row_for_each_figure_that_speed_yields():
    names = re.findall(r'yield "(.+?)",', (PAGE.parents[1] / "benchmarks" / "speed.py").read_text())
    assert len(filled(PAGE.read_text(), "speed", dict.fromkeys(names, "1 | 2"))[1]) == len(names)
