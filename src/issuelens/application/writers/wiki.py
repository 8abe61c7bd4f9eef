"""Commits to a wiki."""

from dataclasses import dataclass
from typing import Self

from issuelens.application.ports import Options, Ports
from issuelens.application.reading.policy import load_policy
from issuelens.application.reading.wiki import wiki_of, writable_wiki
from issuelens.application.writers.base import Written
from issuelens.domain.effects.wiki import OnWiki, WriteWiki
from issuelens.domain.errors import Conflict, Refused
from issuelens.domain.wiki.pages import check_pages
from issuelens.domain.wiki.safety import adds_live_markup
from issuelens.domain.wiki.snapshots import WikiMoved, WikiSnapshot
from issuelens.ports.wiki import Wiki

_COMMITS_SEARCHED = 200


@dataclass
class WikiEffectWriter:
    wiki: Wiki
    snapshot: WikiSnapshot
    trailer: str
    """Ends the commit's message, so that the commit can be found after a lost reply. A run makes at most one."""

    @classmethod
    async def open(cls, ports: Ports, options: Options, effect: OnWiki, run_id: str) -> Self:
        if isinstance(effect, WriteWiki):  # an undo goes back to where we wrote, whatever policy says by now
            source = await ports.tracker.repository(effect.source)
            policy = await load_policy(ports.tracker, source.name)
            await writable_wiki(ports.tracker, options, source, policy, expected=effect.wiki)
        wiki = wiki_of(ports)
        return cls(wiki, await wiki.snapshot(effect.wiki), f"IssueLens-Run: {run_id}")

    async def already_done(self, effect: OnWiki) -> dict[str, str] | None:
        # The content alone would miss a commit of ours that someone has since edited.
        for commit in await self.wiki.history(self.snapshot, _COMMITS_SEARCHED):
            if self.trailer in commit.message:
                return self._result(commit.sha)
        matching = all(self.snapshot.holds(each.path, each.after) for each in effect.changes)
        return self._result(self.snapshot.sha) if matching else None

    async def check(self, effect: OnWiki) -> None:
        if isinstance(effect, WriteWiki):
            if effect.base != self.snapshot.sha:
                raise WikiMoved(effect.wiki)
            check_pages(effect.texts, self.snapshot)
            if risky := [each.path for each in effect.changes if adds_live_markup(each.before or "", each.after or "")]:
                raise Refused(f"it would add HTML or an image to {effect.naming(risky[0])}")
        if edited := [each.path for each in effect.changes if not self.snapshot.holds(each.path, each.before)]:
            page = effect.naming(edited[0])
            raise Conflict(f"Someone has edited {page} since, and that edit would be lost; change it by hand.")

    async def write(self, effect: OnWiki) -> Written:
        files = {each.path: None if each.after is None else each.after.encode() for each in effect.changes}
        sha = await self.wiki.commit(self.snapshot, files, f"{effect.message}\n\n{self.trailer}\n")
        return Written(self._result(sha))

    def _result(self, sha: str) -> dict[str, str]:
        return {"repository": self.snapshot.repository, "branch": self.snapshot.branch, "sha": sha}
