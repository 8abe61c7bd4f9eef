"""Counts failed fixes beside the cache memory, which outlasts a workflow's run when the log of runs does not."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from issuelens.domain.errors import Misconfigured
from issuelens.domain.fix.cache_memory import SETBACKS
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


async def keep_setback(memory: MemoryStore, repository: Repository, setback: Setback) -> None:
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
