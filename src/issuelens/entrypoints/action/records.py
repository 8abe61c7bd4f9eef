"""Carries an issue's runs from one job to the next as artifacts, so that `apply` and `undo` need no database."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from issuelens.adapters.github.artifacts import Artifact, GitHubArtifacts
from issuelens.application.concurrency import all_of
from issuelens.application.roles.plain.earlier import dockets_on
from issuelens.domain.errors import Forbidden, InvalidResponse, Misconfigured, NotFound
from issuelens.domain.inbox.record import IssueRecord, RunRecord, record_of
from issuelens.domain.refs import IssueRef
from issuelens.entrypoints.action.workflow import Workflow
from issuelens.ports.store import RunLog

RECORD_FILE = "record.json"
_JOBS_READ = 10
_MAX_BYTES = 8 * 1024 * 1024


def artifact_name(issue: IssueRef) -> str:
    return f"issuelens-issue-{issue.number}"


@dataclass
class ArtifactRecords:
    artifacts: GitHubArtifacts
    workflow: Workflow
    log: RunLog
    _restored: set[IssueRef] = field(default_factory=set)

    async def restore(self, issue: IssueRef) -> None:
        if issue in self._restored:
            return
        try:
            found = await self.artifacts.named(artifact_name(issue), self.workflow.ref.removeprefix("refs/heads/"))
            records = await all_of(map(self._read, found[:_JOBS_READ]))
        except (Forbidden, NotFound):
            raise Misconfigured("The job needs the permission `actions: read` to find earlier runs; add it.") from None
        known = {docket.run.id for docket in await dockets_on(self.log, issue)}
        for each in (each for record in records for each in record):  # newest first, so its latest state is kept
            if each.run.id not in known and each.run.subject.lower() == issue.key:
                known.add(each.run.id)
                await self.log.append(each.run, each.events)
        self._restored.add(issue)

    async def _read(self, artifact: Artifact) -> list[RunRecord]:
        path = self.workflow.workflow_ref.partition("@")[0].split("/", 2)[-1]
        if not ((run := artifact.workflow_run) and await self.artifacts.is_from(run.id, path)):
            return []
        content = await self.artifacts.read(artifact, RECORD_FILE, _MAX_BYTES, run_id=run.id)
        try:
            return list(msgspec.json.decode(content, type=IssueRecord).runs)
        except msgspec.DecodeError:
            # Skipping it could make `apply` or `undo` act on an older run than the maintainer meant.
            raise InvalidResponse(f"The record of run {run.id} cannot be read; delete that artifact.") from None


async def write_record(log: RunLog, issue: IssueRef, file: Path, *, with_held: bool) -> bool:
    """Returns whether there was anything to keep."""
    runs = [record_of(each, with_held=with_held) for each in await dockets_on(log, issue) if each.proposal.grant.kinds]
    if runs:
        file.write_bytes(msgspec.json.encode(IssueRecord(runs=runs)))
    return bool(runs)
