"""The wiki pages that bear on a topic, as evidence for any role."""

import asyncio
from collections.abc import Iterable

from issuelens.application.context import Context
from issuelens.application.reading.policy import Policy, load_policy
from issuelens.application.reading.wiki import readable_wiki
from issuelens.domain.errors import TimedOut
from issuelens.domain.prompts import Section
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.wiki.search import excerpt, most_relevant, terms_of
from issuelens.domain.wiki.snapshots import WikiSnapshot
from issuelens.ports.wiki import WikiReader

PATIENCE_SECONDS = 5.0
_PAGES = 3
_PAGE_BYTES = 1500


async def texts(wiki: WikiReader, snapshot: WikiSnapshot, paths: Iterable[str]) -> dict[str, str]:
    """The pages as text. Bytes that are not UTF-8 are replaced, so never write these back."""
    return {path: each.decode(errors="replace") for path, each in (await wiki.read(snapshot, paths)).items()}


async def wiki_sections(
    context: Context, repository: Repository, topic: str, policy: Policy | None = None
) -> list[Section]:
    """If the wiki is missing, slow or broken, the run gets a note and goes on without it."""
    if context.ports.wiki is None:
        return []
    return await context.optional("The wiki", _sections(context, context.ports.wiki, repository, topic, policy), [])


async def _sections(
    context: Context, wiki: WikiReader, source: Repository, topic: str, policy: Policy | None
) -> list[Section]:
    policy = policy or await load_policy(context.tracker, source.name)
    # Most repositories never start a wiki. Unless policy counts on one, saying so once in a while is enough.
    if not policy.config.instructions.team_memory and await wiki.recently_missing(source.name):
        return []
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            snapshot = await wiki.snapshot((await readable_wiki(context, source, policy)).name)
            pages = await texts(wiki, snapshot, snapshot.pages)
    except TimeoutError:
        raise TimedOut(f"it took over {PATIENCE_SECONDS:g} seconds, so this run went on without it.") from None
    terms = terms_of(topic)
    return [
        Section("Team wiki, which may be out of date", f"{path}\n{excerpt(pages[path], terms, _PAGE_BYTES)}")
        for path in await asyncio.to_thread(most_relevant, pages, terms, _PAGES)
    ]
