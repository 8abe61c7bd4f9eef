"""Counts failed fixes beside the cache memory, which outlasts a workflow's run when the log of runs does not."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from issuelens.application.roles.fix.fixer import Fixer
from issuelens.domain.errors import Misconfigured
from issuelens.domain.fix.cache_memory import SETBACKS
from issuelens.domain.fix.verification import FixReport
from issuelens.domain.runs import Event
from issuelens.domain.tracker.issues import Issue, Repository
from issuelens.ports.coding import MemoryStore

_ISSUES_KEPT = 100


class Setback(Struct, frozen=True):
    """How the fixes of an issue have gone since it last changed."""

    number: int
    fingerprint: str
    stopped: int = 0
    """How many runs began and reached no result."""
    unverified: bool = False


async def setback_on(memory: MemoryStore, repository: Repository, issue: Issue) -> Setback:
    kept = _setbacks_in(await memory.load(repository))
    same = (each for each in kept if (each.number, each.fingerprint) == (issue.number, issue.fingerprint))
    return next(same, Setback(issue.number, issue.fingerprint))


async def fix_and_count(fixer: Fixer, stopped_run: Sequence[Event]) -> tuple[FixReport, str]:
    """The run counts as stopped until it has a result, because a process that is killed can record nothing."""
    memory, repository = fixer.attempt.coding.memory, fixer.attempt.repository
    before = await setback_on(memory, repository, fixer.attempt.state.issue)
    await _keep(memory, repository, replace(before, stopped=before.stopped + 1))
    report, answer = await fixer.fix(stopped_run)
    await _keep(memory, repository, replace(before, unverified=report.outcome == "unverified"))
    return report, answer


async def _keep(memory: MemoryStore, repository: Repository, setback: Setback) -> None:
    files = await memory.load(repository)
    others = [each for each in _setbacks_in(files) if each.number != setback.number]
    text = msgspec.json.encode([setback, *others][:_ISSUES_KEPT]).decode()
    with suppress(Misconfigured):  # a folder that cannot be written must not cost the fix itself
        await memory.save(repository, files | {SETBACKS: text})


def _setbacks_in(files: dict[str, str]) -> list[Setback]:
    try:
        return msgspec.json.decode(files.get(SETBACKS, "[]"), type=list[Setback])
    except msgspec.DecodeError:
        return []
