"""The tracker of an invented project: the same issues each time, dated relative to now."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from msgspec.structs import replace

from issuelens.adapters.in_memory.repository import InMemoryRepository
from issuelens.adapters.in_memory.sample.backlog import leave_loose_ends
from issuelens.adapters.in_memory.sample.material import Area, Report, load_project
from issuelens.adapters.in_memory.sample.reports import past_reports, project_files
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.domain.clock import now
from issuelens.domain.tracker.issues import Issue, Label

_SEED = 1
_REPORTERS = 150


@dataclass(frozen=True)
class Sample:
    tracker: InMemoryTracker
    repository: InMemoryRepository
    arrivals: list[tuple[Issue, str]]
    """The untriaged issues, each with a few words on what it holds."""


def sample_tracker() -> Sample:
    project, random, today = load_project(), Random(_SEED), now()
    tracker = InMemoryTracker()
    areas = (Label(f"area: {name}", f"About {', '.join(area.keywords[:3])}") for name, area in project.areas.items())
    repository = tracker.add_repository(
        project.name,
        labels=[*(Label(*each) for each in project.labels.items()), *areas],
        maintainers=sorted({login for area in project.areas.values() for login in area.owners}),
        files=project_files(project),
    )
    filed: list[tuple[Report, Report | None]] = []
    for report in past_reports(project, random):
        filed.append((report, None))
        for title in report.reported_again:
            filed.append((replace(report, title=title, days_ago=report.days_ago * random.uniform(0.8, 0.99)), report))
    numbers: dict[str, int] = {}
    for report, original in sorted(filed, key=lambda each: -each[0].days_ago):
        opened = today - timedelta(days=report.days_ago)
        issue = repository.open_issue(report.title, report.body, author=_reporter(random), created_at=opened)
        numbers[report.title] = issue.number
        duplicate_of = numbers[original.title] if original else None
        _handle(repository, issue, report, project.areas[report.area], duplicate_of, random)
    leave_loose_ends(repository)
    arrivals = []
    for hours_ago, arrival in zip(range(len(project.arrivals), 0, -1), project.arrivals, strict=True):
        opened = today - timedelta(hours=hours_ago)
        issue = repository.open_issue(arrival.title, arrival.body, author=_reporter(random), created_at=opened)
        arrivals.append((issue, arrival.about))
    return Sample(tracker, repository, arrivals)


def _reporter(random: Random) -> str:
    return f"demo-user-{random.randint(1, _REPORTERS)}"


def _handle(
    repository: InMemoryRepository, issue: Issue, report: Report, area: Area, original: int | None, random: Random
) -> None:
    """What the maintainers did about it at the time."""
    number, owner = issue.number, area.owners[report.owner]
    seen = issue.created_at + timedelta(hours=random.uniform(1, 20))
    labels = (*report.labels, f"area: {report.area}", *["duplicate"] * bool(original))
    for label in labels:
        repository.record(number, "labeled", label, by=owner, at=seen)
    if original:
        comment = repository.comment(number, f"Duplicate of #{original}", by=owner)
        repository.comments[number][comment.id] = replace(comment, created_at=seen, updated_at=seen)
    else:
        repository.record(number, "assigned", owner, by=owner, at=seen)
    repository.update(number, labels=labels, assignees=() if original else (owner,), updated_at=seen)
    if original:
        _close(repository, number, "duplicate", owner, seen)
    elif report.fixed:
        _close(repository, number, "completed", owner, seen + timedelta(days=min(report.days_ago / 4, 30)))


def _close(repository: InMemoryRepository, number: int, reason: str, by: str, at: datetime) -> None:
    repository.record(number, "closed", by=by, at=at, commit=f"{number:040x}" if reason == "completed" else "")
    repository.update(number, state="closed", state_reason=reason, closed_at=at, updated_at=at)
