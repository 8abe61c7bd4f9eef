"""The tables of docs/benchmarks.md, which alone say what is published.

A table belongs to the part that the nearest comment above it names, and a row to the printed line of the same name.
"""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def filled(page: str, part: str, figures: dict[str, str]) -> tuple[str, list[str]]:
    """The page with a part's new figures, and those rows."""
    lines, rows, current = page.splitlines(), [], None
    for index, line in enumerate(lines):
        if marker := re.fullmatch(r"<!-- make bench ARGS=(\S+) -->", line):
            current = marker[1]
        elif line.startswith("#"):
            current = None
        elif current == part and line.startswith("| "):
            name, *cells = (each.strip() for each in line.strip("|").split("|"))
            if lines[index + 1 : index + 2] and lines[index + 1].startswith("|-"):
                continue  # a table's header
            if name not in figures:
                raise LookupError(f"it printed no figure for the row {name!r}.")
            measured = [each.strip() for each in figures[name].split("|")]
            lines[index] = f"| {' | '.join([name, *measured, *cells[len(measured) :]])} |"
            rows.append(lines[index])
    return "\n".join(lines) + "\n", rows
