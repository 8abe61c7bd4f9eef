"""From merged pull requests, or a maintainer's words, to one commit for the wiki."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from issuelens.application.asking import ask
from issuelens.application.context import Context
from issuelens.application.evidence.issue import policy_sections
from issuelens.application.job import Draft, Job
from issuelens.application.reading.policy import load_policy
from issuelens.application.reading.wiki import wiki_of, writable_wiki
from issuelens.application.roles.team_memory.changes import MergedChange, read_change, verified
from issuelens.application.roles.team_memory.tools import memory_tools
from issuelens.domain.effects.wiki import WriteWiki, wiki_target
from issuelens.domain.errors import InvalidInput, IssueLensError, Refused
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.policy import Instructions
from issuelens.domain.prompts import Section, size, trim
from issuelens.domain.team_memory.access import objection_to_reading
from issuelens.domain.team_memory.editing import MemoryVerdict, WorkingCopy
from issuelens.domain.team_memory.requests import MemoryRequest, MergedPull
from issuelens.domain.team_memory.results import MemoryReport, PullResult, Status
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.wiki.pages import MAX_PAGE_BYTES, why_read_only
from issuelens.domain.wiki.search import excerpt, most_relevant, named_in, terms_of

EVIDENCE_BYTES = 60_000
_PROMPTS = ("team-memory", "skills/evidence")
_PAGES_SHOWN = 3
_PAGE_BYTES = 6000
_INDEX_BYTES = 3000
_COMMITS_SEARCHED = 1000
_WITHHELD = "The wiki is not public, so the details are left out."


def memory_grant(requester: Requester, repository: str, write: bool = True) -> Grant:
    return Grant(requester, (repository,), ("wiki",) if write else (), (wiki_target(repository),))


@dataclass(frozen=True)
class MemoryJob(Job):
    role = "team-memory"
    effort = 10  # for a batch; each pull request gets the time and the calls of one ordinary run
    request: MemoryRequest
    can_wait: bool = field(default=False, kw_only=True)
    """Whether the caller retries later. A transient fault is then raised, and not reported as a failure."""

    @property
    def subject(self) -> str:
        request = self.request
        return request.repository if request.is_batch else f"{request.repository}#{request.pulls[0].pull_number}"

    async def draft(self, context: Context) -> Draft:
        editor = await self._editor(context)
        for claim in self.request.pulls:
            await editor.consider(claim)
        if not self.request.pulls:
            await editor.follow_guidance()
        snapshot, changes = editor.copy.snapshot, editor.copy.changes
        commit = WriteWiki(self.request.repository, snapshot.repository, editor.message, changes, snapshot.sha)
        return Draft(
            answer="\n".join(f"- {each}" for each in editor.findings),
            effects=[commit] if changes else [],
            report=MemoryReport(tuple(editor.findings), snapshot.repository, snapshot.sha),
        )

    async def _editor(self, context: Context) -> "_Editor":
        context.ports.model_for("Team memory")
        if not (self.request.pulls or self.guidance.strip()):
            raise InvalidInput("Name a merged pull request, or say what the wiki should record.")
        ends_at = time.monotonic() + 0.9 * context.options.deadline_seconds * self.effort
        source = await context.open(self.request.repository)
        if objection := self.request.objection_to_source(source):
            raise Refused(objection)
        policy = await load_policy(context.tracker, source.name)
        instructions = await policy.instructions("team_memory")
        required = self.request.required_wiki_repository
        destination = await writable_wiki(context.tracker, context.options, source, policy, expected=required)
        context.sources.add(destination.name)
        wiki = wiki_of(context.ports)
        snapshot = await wiki.snapshot(destination.name)
        copy = WorkingCopy(snapshot, await wiki.read(snapshot, snapshot.pages))
        log = "\n".join(each.message for each in await wiki.history(snapshot, _COMMITS_SEARCHED))
        confidential = objection_to_reading(source, destination) is not None
        return _Editor(self, context, source, instructions, copy, log, confidential, ends_at)


@dataclass
class _Editor:
    """Takes one pull request at a time, so that code accounts for each, and one that fails spoils no other."""

    job: MemoryJob
    context: Context
    source: Repository
    instructions: Instructions
    copy: WorkingCopy
    log: str
    """The messages of the wiki's latest commits."""
    confidential: bool
    """The project's readers may not see this wiki, so what the model says after reading it is not passed on."""
    ends_at: float
    findings: list[PullResult] = field(default_factory=list)

    @property
    def message(self) -> str:
        edited = [each for each in self.findings if each.status == "edited" and each.pull_number]
        if not edited:
            return "Update team memory on request"
        what = edited[0].merge_commit_sha if len(edited) == 1 else f"{len(edited)} pull requests"
        sources = (f"{_source_line(each.merge_commit_sha)} (pull request {each.pull_number})" for each in edited)
        return "\n".join([f"Update team memory for {what}", "", *sources])

    async def consider(self, claim: MergedPull) -> None:
        sha = claim.merge_commit_sha
        seconds = min(self.context.options.deadline_seconds, self.ends_at - time.monotonic())
        status: Status
        self.context.progress(f"Reading {self.source.name}#{claim.pull_number}.")
        try:
            async with asyncio.timeout(seconds):
                pull, sha = await verified(self.context, self.source, claim)
                if len(self.job.request.pulls) == 1:
                    self.context.set_title(pull.title)
                # This also keeps an edit from coming back after a person has changed or undone it.
                if _source_line(sha) in self.log and not self.job.guidance:
                    status, reason = "no-change", "The wiki's history shows that it was already recorded."
                else:
                    status, reason = await self._judge(await read_change(self.context, pull, sha))
        except TimeoutError:
            if self.job.can_wait:
                raise
            status, reason = "failed", "Time ran out; ask again for this pull request alone."
        except IssueLensError as error:
            if self.job.can_wait and error.transient:
                raise
            status, reason = "failed", str(error)
        self.findings.append(PullResult(claim.pull_number, sha, status, reason))

    async def follow_guidance(self) -> None:
        sha = await self.context.tracker.commit_sha(self.source.name)
        topic = "\n".join([self.job.guidance, *(each.text for each in self.job.earlier)])
        self.findings.append(PullResult(None, sha, *await self._judge(MergedChange(sha, topic))))

    async def _judge(self, change: MergedChange) -> tuple[Status, str]:
        citation = change.sha if self.job.request.pulls else ""
        named = {path: self.copy.pages[path] for path in named_in(self.job.guidance, self.copy.pages)}
        if named and all(size(text) > MAX_PAGE_BYTES for text in named.values()):
            page = "The page" if self.confidential else next(iter(named))
            return "needs-review", f"{page} is over 64 KiB, which is too large to edit; split it, or edit it by hand."

        async def check(verdict: MemoryVerdict) -> str | None:
            try:
                self.copy.trial(() if verdict.needs_review else verdict.edits, citation)
            except IssueLensError as error:
                return str(error)
            return None

        context = self.context
        context.max_model_calls = context.run.summary.model_calls + context.options.max_model_calls
        evidence, tools = self._evidence(change), memory_tools(context, self.copy, change.sha)
        try:
            verdict = await ask(
                context,
                self.job,
                MemoryVerdict,
                evidence,
                prompts=_PROMPTS,
                tools=tools,
                check=check,
                evidence_bytes=EVIDENCE_BYTES,
            )
        except IssueLensError as error:
            if self.confidential:  # an objection can quote a page
                error.args = (f"The model gave no usable verdict ({error.type}). {_WITHHELD}",)
            raise
        reason = f"{change.unread} {_WITHHELD if self.confidential else ' '.join(verdict.reason.split())}".strip()
        if verdict.needs_review:
            return "needs-review", reason
        pages = self.copy.trial(verdict.edits, citation)
        if path := self.copy.destroyed_by(pages):
            page = "a page" if self.confidential else path
            return "needs-review", f"The edit would remove much of {page}, which is for a person to do. {reason}"
        self.copy.edited.update(pages)
        return "edited" if pages else "no-change", reason

    def _evidence(self, change: MergedChange) -> Sequence[Section]:
        pages, terms = self.copy.pages, terms_of(change.topic)
        facts = [f"The repository is {self.source.name}. The commit to cite is {change.sha}.", change.unread]
        if deferred := [f"#{each.pull_number}" for each in self.findings if each.status in ("needs-review", "failed")]:
            facts.append(f"Earlier pull requests of this batch that are not recorded: {', '.join(deferred)}.")
        return [
            Section("Task", " ".join(facts), True, 4),
            *policy_sections([self.instructions]),
            *change.sections,
            Section("The wiki's pages", trim("\n".join(pages), _INDEX_BYTES)),
            *(self._page(path, pages[path], terms) for path in most_relevant(pages, terms, _PAGES_SHOWN)),
        ]

    def _page(self, path: str, text: str, terms: Sequence[str]) -> Section:
        heading = path
        if why := why_read_only(path, text):
            heading = f"{path} (read-only: {why})"
            self.context.note(f"{'A page' if self.confidential else path} is relevant, but cannot be edited: {why}.")
        return Section("Wiki page", f"{heading}\n{excerpt(text, terms, _PAGE_BYTES)}", weight=2)


def _source_line(sha: str) -> str:
    return f"Source-Commit: {sha}"
