"""Reads which labels a repository's workflows listen for, once for each commit of its default branch."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from issuelens.application.concurrency import map_at_once
from issuelens.application.context import Context
from issuelens.application.reading.policy import Policy
from issuelens.domain.errors import LimitExceeded, NotFound
from issuelens.domain.policy import CONFIG_FOLDER
from issuelens.domain.triage.workflows import labels_listened_for, labels_with_actions
from issuelens.ports.history import History
from issuelens.ports.tracker import SourceReader

Triggers = tuple[tuple[str, str], ...]
_FOLDER = f"{CONFIG_FOLDER}/workflows"
_LABEL_ACTIONS = f"{CONFIG_FOLDER}/label-actions.yml"
_READ_AT_ONCE = 8


@dataclass
class _Known:
    commit: str = ""
    triggers: Triggers = ()
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


# Keyed by the history port, so that each application has its own cache, which goes when it does.
_known: WeakKeyDictionary[History, dict[str, _Known]] = WeakKeyDictionary()


async def label_triggers(context: Context, repository: str, policy: Policy) -> Triggers:
    """Each label's pattern, with the workflow's path. A failure stops the run, since any label might then start one."""
    if "workflows" not in await policy.names_in(CONFIG_FOLDER):
        return ()
    commit = await context.tracker.commit_sha(repository)
    known = _known.setdefault(context.ports.history, {}).setdefault(repository.lower(), _Known())
    async with known.lock:
        if known.commit != commit:
            known.triggers, known.commit = await _read(context.tracker, repository, policy), commit
        return known.triggers


async def workflow_paths(source: SourceReader, repository: str) -> list[str]:
    names = await source.folder(repository, _FOLDER)
    return [f"{_FOLDER}/{name}" for name in names if name.endswith((".yml", ".yaml"))]


async def _read(source: SourceReader, repository: str, policy: Policy) -> Triggers:
    async def triggers_in(path: str) -> Triggers:
        labels_in = labels_with_actions if path == _LABEL_ACTIONS else labels_listened_for
        with suppress(NotFound, LimitExceeded):
            # With no commit in the address, GitHub confirms an unchanged file at no cost to the quota.
            return tuple((label, path) for label in sorted(labels_in(await source.file(repository, path))))
        return ()

    paths = await workflow_paths(source, repository)
    paths += filter(None, [await policy.first_of([_LABEL_ACTIONS])])
    return tuple(each for found in await map_at_once(_READ_AT_ONCE, triggers_in, paths) for each in found)
