"""Checks of a repository and of the model. Each says what is well, or raises with the cause and the next step."""

from typing import Any, get_args

from issuelens.application.asking.submission import REMINDER, Submission
from issuelens.application.concurrency import all_of
from issuelens.application.ports import Options
from issuelens.application.reading.policy import load_policy
from issuelens.application.reading.wiki import wiki_home, writable_wiki
from issuelens.application.setup.limits import limits_naming_nothing
from issuelens.application.setup.survey import has_suggestions
from issuelens.application.tools import CATALOGUE, INVESTIGATION
from issuelens.domain.errors import Forbidden, IssueLensError
from issuelens.domain.model.envelope import Envelope
from issuelens.domain.model.verdicts import Names
from issuelens.domain.policy import Capability
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.triage.owner_files import parse_area_owners
from issuelens.domain.triage.verdict import TriageVerdict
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
    slips = await limits_naming_nothing(tracker, repository.name, policy.config)
    for owners in (each for each in prose if each.capability == "assignment"):
        if owners.source == "legacy" or not has_model:  # a model reads an instruction file whole
            slips += parse_area_owners(owners.content).complaints(owners.path or "")
    if slips:
        raise Caveat(" ".join(slips))
    unread = [each.path for each in prose if each.path and each.capability == "labeling"]
    if unread and not has_model:
        raise Caveat(f"With no model to read {unread[0]}, labels are only suggested; set a model, or remove it.")
    paths = [path for path in (policy.config_path, *(each.path for each in prose)) if path]
    return f"Valid: {', '.join(paths)}." if paths else "The default branch has none, so the defaults apply."


async def check_suggestions(tracker: TrackerReader, repository: Repository) -> str:
    wanted = (await load_policy(tracker, repository.name)).config.suggestions
    available = await has_suggestions(tracker, repository.name)
    if available is None:
        return "Whether GitHub offers them here shows only once there is an issue."
    if available:
        return "They are on." if wanted else "GitHub offers them here; to use them, set `suggestions: true` in policy."
    if wanted:
        raise Caveat("Policy asks for them, but GitHub does not offer them here or to this token, so none is sent.")
    return "They are off: GitHub does not offer them here, or not to this token."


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
    """A made-up issue with triage's real tools and verdict, since a provider may refuse their schemas."""
    submission, lacks = Submission(TriageVerdict), []

    async def read(arguments: dict[str, Any]) -> Envelope:
        return Envelope.of("There is nothing to read in this test.")

    reads = [Tool(name, CATALOGUE[name].description, CATALOGUE[name].schema, read) for name in INVESTIGATION]
    await model.converse(
        Conversation(
            role="doctor",
            instructions="This is a test of the connection. Answer at once, with one label and nothing else.",
            prompt="The issue says: it crashes on start. The labels are bug and question.",
            tools=[*reads, submission.tool({"labels.name": Names(["bug", "question"])})],
            max_calls=4,
            reminder=REMINDER,
            on_usage=lambda _: None,
            on_unknown_tool=lambda _: None,
            on_without_tools=lambda: lacks.append("tools"),
        )
    )
    submission.verdict()
    if lacks:
        raise Caveat("It triaged a test issue, but cannot call tools, so it reads no source and drafts no fixes.")
    return "It triaged a test issue."
