"""Writes wiki pages whose text someone else has already decided on."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import Struct

from issuelens.application.context import Context
from issuelens.application.job import Draft, RepositoryJob
from issuelens.application.lens import IssueLens
from issuelens.application.reading.hosts import trusted_hosts
from issuelens.application.reading.policy import load_policy
from issuelens.application.reading.wiki import wiki_of, writable_wiki
from issuelens.application.roles.team_memory.job import memory_grant
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.wiki import WriteWiki
from issuelens.domain.errors import Conflict, InvalidInput, NotFound
from issuelens.domain.grants import Requester
from issuelens.domain.prompts import size
from issuelens.domain.proposals import Proposal
from issuelens.domain.wiki.pages import PageChange, Replacement, check_pages, editable, replaced
from issuelens.domain.wiki.safety import with_unseen_parts
from issuelens.domain.wiki.snapshots import WikiMissing, WikiMoved

_MAX_MESSAGE_BYTES = 512
_MAX_REPLACEMENTS = 40


class Patch(Struct, frozen=True, forbid_unknown_fields=True):
    expected_sha: str
    replacements: tuple[Replacement, ...]


@dataclass(frozen=True)
class WritePagesJob(RepositoryJob):
    role = "team-memory"
    pages: Mapping[str, str | Patch]
    expected_wiki_repository: str
    expected_base: str
    message: str

    async def draft(self, context: Context) -> Draft:
        self._check_request()
        source = await context.open(self.repository)
        policy = await load_policy(context.tracker, source.name)
        expected = self.expected_wiki_repository
        destination = await writable_wiki(context.tracker, context.options, source, policy, expected=expected)
        wiki = wiki_of(context.ports)
        try:
            base = await wiki.snapshot(destination.name, self.expected_base.lower())
        except NotFound as error:
            raise (error if isinstance(error, WikiMissing) else WikiMoved(destination.name)) from None
        check_pages({path: page if isinstance(page, str) else "" for path, page in self.pages.items()}, base)
        found = await wiki.read(base, self.pages.keys() & base.pages)
        before = {path: editable(path, content) for path, content in found.items()}
        after = {}
        for path, page in self.pages.items():
            if isinstance(page, str):
                after[path] = with_unseen_parts(before.get(path, ""), page, context.options.secrets)
            elif path in before and base.files[path] == page.expected_sha.lower():
                after[path] = replaced(path, before[path], page.replacements)
            else:
                raise Conflict(f"{path[:240]} is not the page that `expected_sha` names; read it again.")
        check_pages(after, base)
        # Pages that match the base stay in, since the wiki may have moved on: the executor looks at it as it is now.
        changes = tuple(PageChange(path, before.get(path), text) for path, text in sorted(after.items()))
        commit = WriteWiki(self.repository, destination.name, self.message, changes, base.sha)
        safe = commit.sanitised(context.options.secrets)
        for each in safe.linking_only_to(await trusted_hosts(context, self.subject, safe.addresses)).changes:
            if each.after != after[each.path]:
                context.note(f"New lines of {each.path} were changed to be safe to publish; read the page again.")
        return Draft(answer="", effects=[commit])

    def _check_request(self) -> None:
        if not (self.message.strip() and self.message.isprintable() and size(self.message) <= _MAX_MESSAGE_BYTES):
            raise InvalidInput(f"`message` must be one line of at most {_MAX_MESSAGE_BYTES} bytes.")
        if sum(len(each.replacements) for each in self.pages.values() if isinstance(each, Patch)) > _MAX_REPLACEMENTS:
            raise InvalidInput(f"One write holds at most {_MAX_REPLACEMENTS} replacements; split it up.")


async def write_wiki_pages(
    lens: IssueLens,
    repository: str,
    pages: Mapping[str, str | Patch],
    requester: Requester,
    *,
    expected_wiki: str,
    expected_base: str,
    message: str,
) -> tuple[Proposal, list[Receipt]]:
    job = WritePagesJob(repository, pages, expected_wiki, expected_base, message)
    proposal = await lens.propose(job, memory_grant(requester, repository))
    return proposal, await lens.apply(proposal)
