"""Checks of a repository and of the model. Each says what is well, or raises with the cause and the next step."""

from typing import Any, get_args

from issuelens.application.concurrency import all_of
from issuelens.application.ports import Options
from issuelens.application.reading.policy import load_policy
from issuelens.application.reading.wiki import wiki_home, writable_wiki
from issuelens.domain.envelope import Envelope
from issuelens.domain.errors import Forbidden, InvalidResponse, IssueLensError
from issuelens.domain.policy import Capability
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.wiki.snapshots import WikiMissing
from issuelens.ports.model import Conversation, Model, Tool
from issuelens.ports.tracker import TrackerReader
from issuelens.ports.wiki import WikiReader


class Caveat(IssueLensError):
    """IssueLens works, but something is lost."""


async def check_reading(tracker: TrackerReader, repository: Repository) -> None:
    if repository.archived:
        raise Forbidden(f"{repository.name} is archived, so nothing can be written there; unarchive it.")
    name = repository.name
    await all_of([tracker.labels(name), tracker.folder(name, ""), tracker.open_pull_requests(name, per_page=1)])


async def check_policy(tracker: TrackerReader, repository: Repository, *, has_model: bool) -> str:
    policy = await load_policy(tracker, repository.name)
    prose = [each for each in await all_of(map(policy.instructions, get_args(Capability))) if each.path]
    unread = [each.path for each in prose if each.path and each.capability == "labeling"]
    if unread and not has_model:
        raise Caveat(f"With no model to read {unread[0]}, labels are only suggested; set a model, or remove it.")
    paths = [path for path in (policy.config_path, *(each.path for each in prose)) if path]
    return f"Valid: {', '.join(paths)}." if paths else "The default branch has none, so the defaults apply."


async def check_wiki(
    tracker: TrackerReader, wikis: WikiReader, options: Options, repository: Repository, *, updated: bool
) -> Repository | None:
    """The repository whose wiki holds the team's memory. None if there is no wiki, and nobody asked for one."""
    policy = await load_policy(tracker, repository.name)
    home = await wiki_home(tracker, repository, policy)
    try:
        await wikis.snapshot(home.name)
    except WikiMissing:
        if updated or policy.config.instructions.team_memory:
            raise
        return None
    try:
        return await writable_wiki(tracker, options, repository, policy)
    except IssueLensError as error:
        raise error if updated else Caveat(str(error)) from None


async def check_model(model: Model) -> str:
    """One small call, which carries nothing of any repository."""
    calls: list[dict[str, Any]] = []

    async def submit(arguments: dict[str, Any]) -> Envelope:
        calls.append(arguments)
        return Envelope.of("accepted")

    request = "Call the `submit` tool, with no arguments."
    await model.converse(
        Conversation(
            role="doctor",
            instructions="This is a test of the connection.",
            prompt=request,
            tools=[Tool("submit", "Ends the test.", {"type": "object", "properties": {}}, submit, terminal=True)],
            max_calls=3,
            reminder=request,
            on_usage=lambda _: None,
            on_unknown_tool=lambda _: None,
        )
    )
    if not calls:
        raise InvalidResponse("The model answers, but calls no tool; choose one that can.")
    return "It answers, and calls tools."
