"""Finds the wiki that holds a project's memory. One that policy names is never swapped for the project's own."""

from issuelens.application.context import Context
from issuelens.application.ports import Options, Ports
from issuelens.application.reading.policy import Policy, load_policy
from issuelens.domain.errors import Misconfigured, Refused
from issuelens.domain.refs import same_name
from issuelens.domain.team_memory.access import objection_to_reading, objection_to_writing, wiki_named_by
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.wiki.snapshots import DestinationChanged
from issuelens.ports.tracker import IssueReader
from issuelens.ports.wiki import Wiki


def wiki_of(ports: Ports) -> Wiki:
    if ports.wiki is None:
        raise Misconfigured("This host gave IssueLens no wiki adapter; pass one in `Ports`.")
    return ports.wiki


async def wiki_home(tracker: IssueReader, source: Repository, policy: Policy) -> Repository:
    named = wiki_named_by(policy.config)
    return await tracker.repository(named) if named else source


async def readable_wiki(context: Context, source: Repository, policy: Policy | None = None) -> Repository:
    wiki = await wiki_home(context.tracker, source, policy or await load_policy(context.tracker, source.name))
    if objection := objection_to_reading(source, wiki):
        raise Refused(objection)
    context.sources.add(wiki.name)
    return wiki


async def writable_wiki(
    tracker: IssueReader, options: Options, source: Repository, policy: Policy, *, expected: str = ""
) -> Repository:
    """The repository whose wiki may be written. `expected` is only compared with it, and is never fetched."""
    wiki = await wiki_home(tracker, source, policy)
    if expected and not same_name(expected, wiki.name):
        raise DestinationChanged(
            f"{source.name} keeps its memory in the wiki of {wiki.name}, not of {expected}; "
            "check `team_memory.wiki_repository`, and start again from that wiki."
        )
    if objection := objection_to_writing(source, wiki, options.repositories):
        raise Refused(objection)
    return wiki
