"""The lists of whose turn it is, and how they read in a message."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.notify.layout import as_text, linked
from issuelens.domain.text.wording import shortened

Turn = Literal["unanswered", "reporter_replied", "waiting_on_reporter", "idle", "heating_up"]
HEADINGS: dict[Turn, str] = {
    "heating_up": "Heating up",
    "reporter_replied": "The reporter has replied",
    "unanswered": "Unanswered",
    "idle": "Assigned but idle",
    "waiting_on_reporter": "Waiting on the reporter",
}
"""Most urgent first."""
SHOWN = 10
_MAX_TITLE = 80  # so that a digest fits into one Teams message in any script


class Entry(Struct, frozen=True, kw_only=True):
    number: int
    title: str
    url: str
    why: str
    since: datetime
    days: int
    """Whole days from `since` to the time of the report."""
    assignees: tuple[str, ...] = ()


class Attention(Struct, frozen=True, kw_only=True):
    """An issue is in at most one of the first four lists, and may be heating up as well."""

    repository: str
    open_issues: int
    totals: dict[Turn, int]
    unanswered: tuple[Entry, ...]
    reporter_replied: tuple[Entry, ...]
    waiting_on_reporter: tuple[Entry, ...]
    idle: tuple[Entry, ...]
    heating_up: tuple[Entry, ...]
    notes: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        yours = sum(self.totals[each] for each in ("unanswered", "reporter_replied", "idle"))
        return f"It is the maintainers' turn on {yours:,} of {self.open_issues:,} open issues."

    def first(self, limit: int) -> Self:
        """A copy with at most `limit` entries in each list. `totals` still counts them all."""
        return replace(self, **{turn: getattr(self, turn)[:limit] for turn in HEADINGS})

    def lists(self) -> Iterator[tuple[str, int, tuple[Entry, ...]]]:
        """The heading, the total and the entries of each list that has any."""
        return ((name, self.totals[turn], getattr(self, turn)) for turn, name in HEADINGS.items() if self.totals[turn])


def attention_markdown(report: Attention) -> str:
    parts = [report.summary]
    for heading, total, entries in report.first(SHOWN).lists():
        lines = [f"- {linked(_name(each), each.url)}: {as_text(each.why)}" for each in entries]
        lines += [f"- and {total - len(entries):,} more"] * (total > len(entries))
        parts += [f"### {heading} ({total:,})", "\n".join(lines)]
    return "\n\n".join([*parts, *(f"> {note}" for note in report.notes)])


def duration(time: timedelta) -> str:
    """In the largest unit of which there are at least two."""
    for unit, length in (("year", 365.25), ("month", 30.44), ("week", 7), ("day", 1), ("hour", 1 / 24)):
        if (count := int(time / timedelta(days=length))) >= 2:
            return f"{count} {unit}s"
    return "an hour" if time >= timedelta(hours=1) else "less than an hour"


def _name(entry: Entry) -> str:
    return f"#{entry.number} {as_text(shortened(entry.title, _MAX_TITLE))}"
