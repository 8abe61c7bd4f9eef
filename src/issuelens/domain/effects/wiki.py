"""One commit to a wiki, and the commit that reverses it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Self

from msgspec.structs import replace

from issuelens.domain.effects.base import NOT_EDITABLE, BaseEffect, Receipt, permanent, worded
from issuelens.domain.refs import same_name
from issuelens.domain.text.redaction import redact
from issuelens.domain.text.sanitiser import fenced
from issuelens.domain.wiki.pages import PageChange, unified_diff
from issuelens.domain.wiki.safety import new_links, safe_page


def wiki_target(repository: str) -> str:
    """Named after the project, not the wiki: the grant is made before policy says which wiki is used."""
    return f"{repository}:wiki".lower()


class OnWiki(BaseEffect, frozen=True):
    limit = "wiki"
    editable = NOT_EDITABLE  # a new commit is edited by page, not by field
    source: str
    """The project whose memory it is."""
    wiki: str
    message: str
    changes: tuple[PageChange, ...]

    @property
    def target(self) -> str:
        return wiki_target(self.source)

    @property
    def destination(self) -> str:
        return self.wiki

    @property
    def preview(self) -> str:
        return fenced(unified_diff(self.changes).rstrip("\n"), "diff")

    def naming(self, *paths: str) -> str:
        """Lists the pages, or only counts them if the wiki is another repository's.

        Our logs' readers may not have access to that wiki.
        """
        if same_name(self.source, self.wiki):
            return ", ".join(paths)
        return "a page" if len(paths) == 1 else f"{len(paths)} pages"

    @property
    def _pages(self) -> str:
        return f"{self.naming(*(change.path for change in self.changes))} in the wiki of {self.wiki}"


class WriteWiki(OnWiki, frozen=True, tag="write_wiki"):
    """`wiki` and `base` are preconditions: policy must still name that wiki, and nobody may have edited it since."""

    kind = "wiki"
    summary = worded("write {_pages}")
    base: str

    @property
    def texts(self) -> dict[str, str]:
        return {each.path: each.after or "" for each in self.changes}

    def with_texts(self, texts: Mapping[str, str]) -> Self:
        return replace(self, changes=tuple(replace(each, after=texts[each.path]) for each in self.changes))

    @property
    def addresses(self) -> set[str]:
        return {link for each in self.changes for link in new_links(each.before or "", each.after or "")}

    def sanitised(self, secrets: Sequence[str]) -> Self:
        return replace(self._made_safe(secrets), message=redact(self.message, secrets))

    def linking_only_to(self, hosts: Collection[str]) -> Self:
        return self._made_safe(hosts=hosts)

    def _made_safe(self, secrets: Sequence[str] = (), hosts: Collection[str] | None = None) -> Self:
        return self.with_texts(
            {it.path: safe_page(it.before or "", it.after or "", self.wiki, secrets, hosts) for it in self.changes}
        )

    def inverse(self, receipt: Receipt) -> "RevertWiki":
        changes = tuple(
            PageChange(each.path, each.after, each.before) for each in self.changes if each.after != each.before
        )
        return RevertWiki(self.source, self.wiki, f'Revert "{self.message.splitlines()[0]}"', changes)


class RevertWiki(OnWiki, frozen=True, tag="revert_wiki"):
    """Applies as long as nobody has edited its pages since our commit. Edits to other pages do not matter."""

    kind = "revert_wiki"
    summary = worded("restore {_pages}")
    inverse = permanent


WikiEffect = WriteWiki | RevertWiki
