"""What a repository already says about its labels and its people."""

from collections import Counter

from issuelens.application.concurrency import together
from issuelens.application.reading.policy import Policy
from issuelens.application.setup.starter import Survey
from issuelens.domain.policy import LEGACY_PATHS
from issuelens.domain.triage.owner_files import parse_area_owners
from issuelens.domain.triage.owners import CODEOWNERS_PATHS
from issuelens.ports.tracker import TrackerReader


async def survey(tracker: TrackerReader, repository: str) -> Survey:
    files = Policy(tracker, repository)
    async with together() as group:
        labels = group.create_task(tracker.labels(repository))
        recent = group.create_task(tracker.list_issues(repository))
        areas = group.create_task(files.first_of(LEGACY_PATHS["assignment"]))
        codeowners = group.create_task(files.first_of(CODEOWNERS_PATHS))
    owners = parse_area_owners(await files.text(path) if (path := areas.result()) else "")
    assigned = Counter(login for each in recent.result().items if not each.is_pull_request for login in each.assignees)
    people = [*(login for area in owners.areas for login in area.owners), *dict(assigned.most_common())]
    return Survey(
        labels=[label.name for label in labels.result()],
        owner_files=[path for path in (areas.result(), codeowners.result()) if path],
        people=list(dict.fromkeys(people)),
    )
