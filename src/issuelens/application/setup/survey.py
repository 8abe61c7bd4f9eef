"""What a repository already says about its labels and its people, and what a backtest of its past shows."""

from collections import Counter
from functools import partial

from issuelens.application.concurrency import together
from issuelens.application.history import sync_repository
from issuelens.application.history.backtest import run_backtest
from issuelens.application.ports import Ports
from issuelens.application.reading.paging import items
from issuelens.application.reading.policy import Policy
from issuelens.application.setup.starter import Survey, may_be_a_rules_label
from issuelens.domain.history.backtest import Backtest
from issuelens.domain.history.mirror import imported_repository, precedent_of
from issuelens.domain.policy import LEGACY_PATHS
from issuelens.domain.rules.proposing import propose_rules
from issuelens.domain.tracker.issues import Issue, Repository
from issuelens.domain.triage.owner_files import parse_area_owners
from issuelens.domain.triage.owners import CODEOWNERS_PATHS
from issuelens.ports.history import Progress
from issuelens.ports.tracker import TrackerReader

_PAGES = 5
_QUICK_UP_TO = 2000
"""Issues and pull requests. Syncing and replaying more would keep `init` waiting for minutes."""


async def survey(tracker: TrackerReader, repository: str) -> Survey:
    files = Policy(tracker, repository)
    async with together() as group:
        labels = group.create_task(tracker.labels(repository))
        recent = group.create_task(_recent_issues(tracker, repository))
        suggestions = group.create_task(has_suggestions(tracker, repository))
        areas = group.create_task(files.first_of(LEGACY_PATHS["assignment"]))
        codeowners = group.create_task(files.first_of(CODEOWNERS_PATHS))
    owners = parse_area_owners(await files.text(path) if (path := areas.result()) else "")
    assigned = Counter(login for each in recent.result() for login in each.assignees)
    people = [*(login for area in owners.areas for login in area.owners), *dict(assigned.most_common())]
    return Survey(
        labels=[label.name for label in labels.result()],
        owner_files=[path for path in (areas.result(), codeowners.result()) if path],
        has_suggestions=bool(suggestions.result()),
        people=list(dict.fromkeys(people)),
        rules=propose_rules([precedent_of(each, ()) for each in recent.result()], may_be_a_rules_label),
    )


async def _recent_issues(tracker: TrackerReader, repository: str) -> list[Issue]:
    return [each async for each in items(partial(tracker.list_issues, repository), _PAGES) if not each.is_pull_request]


async def has_suggestions(tracker: TrackerReader, repository: str) -> bool | None:
    """GitHub tells only when asked for an issue's suggestions, so with no issue it is not known."""
    issue = next((each for each in (await tracker.list_issues(repository)).items if not each.is_pull_request), None)
    return None if issue is None else await tracker.suggestions(issue.ref) is not None


async def first_backtest(ports: Ports, repository: Repository, progress: Progress) -> Backtest | None:
    """The last `eval`'s, or else a new one if that is quick."""
    for mirrored in (repository, imported_repository(repository.name)):
        if (stored := await ports.history.last_backtest(mirrored)) and stored.findings:
            return stored
    latest = (await ports.tracker.list_issues(repository.name)).items
    if not latest or max(each.number for each in latest) > _QUICK_UP_TO:
        return None
    progress(f"Backtesting {repository.name}, to see what can be turned on.")
    status = await sync_repository(ports, repository, progress=progress)
    if not (status.issues and status.sync.complete):
        return None
    backtest, *_ = await run_backtest(ports.history, repository, progress)
    await ports.history.keep_backtest(repository, backtest)
    return backtest
