"""Branches, the draft pull request and its labels."""

from dataclasses import dataclass

from issuelens.application.writers.base import Written
from issuelens.domain.effects.code import (
    PENDING,
    PIPELINE_LABELS,
    SAMPLE_NOTE,
    SKIP_CI,
    VERIFIED,
    ClearPending,
    CodeEffect,
    CreateLabel,
    LabelDraft,
    OpenDraft,
    PushFix,
    PushSample,
    sample_branch,
)
from issuelens.domain.errors import Conflict, Forbidden, Refused
from issuelens.domain.fix.patch import path_objection
from issuelens.domain.policy import Limits
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import has_name, matches_any
from issuelens.domain.sandbox.operator import Project
from issuelens.domain.tracker.issues import Label
from issuelens.domain.tracker.pull_requests import PullRequest
from issuelens.ports.coding import CodingPorts
from issuelens.ports.tracker import IssueReader


@dataclass
class CodeWriter:
    """Keeps nothing between effects, since each one changes what the next must see."""

    tracker: IssueReader
    coding: CodingPorts
    proposal: Proposal
    limits: Limits

    async def already_done(self, effect: CodeEffect) -> dict[str, str] | None:
        if isinstance(effect, CreateLabel):
            return {} if await self._label_exists(effect) else None
        if isinstance(effect, PushFix):
            return await self._pushed(effect, effect.branch)
        if (pull := await self._pull(effect)) is None:
            return None
        match effect:
            case OpenDraft():
                return _link(pull)
            case PushSample():
                return await self._pushed(effect, sample_branch(pull.number))
            case LabelDraft():
                moved_on = effect.label == PENDING and has_name(pull.labels, VERIFIED)
                return {} if moved_on or has_name(pull.labels, effect.label) else None
            case ClearPending():
                return None if has_name(pull.labels, PENDING) else {}

    async def check(self, effect: CodeEffect) -> None:
        project = self.coding.operator.project(effect.destination)
        if project is None:
            raise Refused(f"the operator has not enabled the coding loop for {effect.destination}")
        match effect:
            case PushFix() | PushSample():
                _check_commit(effect, project)
            case CreateLabel() | LabelDraft() if effect.label not in PIPELINE_LABELS:
                raise Refused("that is not one of the pipeline's labels")
            case CreateLabel() | LabelDraft() if matches_any(self.limits.never_label, effect.label):
                raise Refused("policy never applies that label")
        if isinstance(effect, PushFix | OpenDraft):
            issue = await self.tracker.issue(effect.issue)
            if stale := self.proposal.staleness(effect.issue.key, issue):
                raise Conflict(f"{stale} Run it again.")
            if reason := self.limits.reason_to_skip(issue):
                raise Refused(reason)
        elif isinstance(effect, LabelDraft | ClearPending) and (pull := await self._pull(effect)):
            await self._check_label(effect, pull)

    async def write(self, effect: CodeEffect) -> Written:
        git, drafts, repository = self.coding.git, self.coding.drafts, effect.destination
        match effect:
            case CreateLabel():
                await drafts.create_label(repository, Label(effect.label, PIPELINE_LABELS[effect.label]))
                return Written()
            case PushFix():
                return Written({"sha": await git.create_branch(repository, effect.branch, effect.commit)})
            case OpenDraft():
                draft = await drafts.open_draft(repository, effect.branch, effect.base, effect.title, effect.body)
                return Written(_link(draft))
        if (pull := await self._pull(effect)) is None:
            raise Conflict(f"{effect.branch} has no pull request; run it again.")
        match effect:
            case PushSample():
                return Written({"sha": await git.create_branch(repository, sample_branch(pull.number), effect.commit)})
            case LabelDraft():
                shown = has_name(await drafts.label_draft(repository, pull.number, effect.label), effect.label)
            case ClearPending():
                shown = not has_name(await drafts.unlabel_draft(repository, pull.number, PENDING), PENDING)
        if not shown:
            raise Forbidden(f"GitHub ignored the request to {effect.summary}; check our access to pull requests.")
        return Written()

    async def _check_label(self, effect: LabelDraft | ClearPending, pull: PullRequest) -> None:
        if isinstance(effect, ClearPending):
            if not has_name(pull.labels, VERIFIED):
                raise Refused(f"the draft is not labelled {VERIFIED} yet")
        elif not await self._label_exists(effect):
            raise Refused("the repository has no such label")
        elif (await self.tracker.timeline(pull.ref)).events_of("unlabeled", effect.label):
            raise Refused("it was removed from this draft before")

    async def _label_exists(self, effect: CreateLabel | LabelDraft) -> bool:
        return has_name((label.name for label in await self.tracker.labels(effect.destination)), effect.label)

    async def _pull(self, effect: CodeEffect) -> PullRequest | None:
        return await self.coding.drafts.pull_from(effect.destination, effect.branch)

    async def _pushed(self, effect: PushFix | PushSample, branch: str) -> dict[str, str] | None:
        head = await self.coding.git.head(effect.destination, branch)
        is_ours = head and head == await self.coding.git.sha_of(effect.destination, effect.commit)
        return {"sha": head} if head and is_ours else None


def _check_commit(effect: PushFix | PushSample, project: Project) -> None:
    """Checks the paths again, because the operator may have narrowed them since the proposal was stored."""
    paths = [change.path for change in effect.commit.changes]
    if isinstance(effect, PushSample):
        paths = [path for path in paths if path != SAMPLE_NOTE]
    if why := path_objection(paths, project):
        raise Refused(why)
    if SKIP_CI not in effect.commit.message:
        raise Refused(f"its commit lacks {SKIP_CI}")


def _link(pull: PullRequest) -> dict[str, str]:
    return {"number": str(pull.number), "url": pull.url}
