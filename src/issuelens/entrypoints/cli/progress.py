"""Long work shows a bar on a terminal, and plain lines elsewhere. Both go to stderr."""

import math
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from issuelens.domain.runs import Event, RunSummary, progress_text
from issuelens.domain.text.redaction import redact
from issuelens.ports.history import Progress

_COUNT = re.compile(r"(?<!\S)(\d[\d,]*) of (\d[\d,]*)(?![\w/-])")
_SECONDS_BETWEEN_COUNTS = 5


def tell(message: str) -> None:
    """A line that stays, above the bar if there is one."""
    print(message, file=sys.stderr)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A message such as "Replayed 200 of 900 issues" fills the bar; with any other, it only shows activity."""
    if not sys.stderr.isatty():
        yield _plain_lines()
        return
    from rich import progress as rich
    from rich.console import Console
    from rich.table import Column

    words = rich.TextColumn("{task.description}", markup=False, table_column=Column(ratio=1))
    columns = rich.BarColumn(bar_width=20), rich.TimeElapsedColumn(), words
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        if not bar.console.is_interactive:  # such as TERM=dumb
            yield _plain_lines()
            return
        task = bar.add_task("", total=None)

        def show(message: str) -> None:
            count = _COUNT.search(message)
            done, total = (int(each.replace(",", "")) for each in count.groups()) if count else (0, None)
            # `update` cannot take a total away again, and would stop the clock when a stage is complete.
            bar.tasks[task].total = total
            bar.update(task, description=redact(message), completed=min(done, (total or 1) - 0.001))

        yield show


def watching(progress: Progress) -> Callable[[RunSummary, Event], None]:
    """Shows a run's events as progress."""

    def watch(_: RunSummary, event: Event) -> None:
        if text := progress_text(event):
            progress(text)

    return watch


def _plain_lines() -> Progress:
    last_count = -math.inf

    def show(message: str) -> None:
        nonlocal last_count
        if _COUNT.search(message):
            if time.monotonic() - last_count < _SECONDS_BETWEEN_COUNTS:
                return
            last_count = time.monotonic()
        tell(message)

    return show
