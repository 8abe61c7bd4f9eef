"""From a verified patch to the writes that publish it."""

from collections.abc import Iterable
from shlex import join

from msgspec.structs import replace

from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.code import (
    FOUND,
    PENDING,
    PIPELINE_LABELS,
    SAMPLE_NOTE,
    SKIP_CI,
    VERIFIED,
    ClearPending,
    CreateLabel,
    LabelDraft,
    OpenDraft,
    PushFix,
    PushSample,
    sample_branch,
)
from issuelens.domain.effects.issue import PostComment
from issuelens.domain.fix.patch import tests_among, unified_diff
from issuelens.domain.fix.verification import Candidate, FixReport, Verification
from issuelens.domain.refs import IssueRef
from issuelens.domain.sandbox.operator import Project
from issuelens.domain.stamps import Stamp
from issuelens.domain.text.sanitiser import fenced, sanitise
from issuelens.domain.tracker.files import Change, Commit, FileTree, checksum
from issuelens.domain.tracker.issues import Repository

FIX_REPORT = "fix-report"
_DRAFT, _SAMPLE = "A new draft pull request", "Its verification branch"
# It must not quote the mark: GitHub can make a merge's message from the description, and would then skip CI there too.
_CI_IS_OFF = (
    "Its commit is marked to skip CI. Read the change first; any further commit then starts CI. "
    "If you squash or rebase, take that mark out of the commit's message."
)


def candidate_in(report: FixReport, effects: Iterable[Effect]) -> Candidate | None:
    """The patch that a proposal would publish, byte for byte."""
    push = push_among(effects)
    verified = report.candidate if report.outcome == "verified" else None
    return replace(verified, changes=push.commit.changes) if verified and push else None


def as_published(effect: Effect, receipts: Iterable[Receipt]) -> Effect:
    """The draft has no number when its report is proposed, so the link comes from the receipt for opening it."""
    if not (isinstance(effect, PostComment) and effect.stamp.kind == FIX_REPORT):
        return effect
    if not (draft := next((each.result for each in receipts if "number" in each.result), None)):
        return effect
    text = effect.text.replace(_DRAFT, f"[Draft pull request #{draft['number']}]({draft['url']})", 1)
    return replace(effect, text=text.replace(_SAMPLE, f"The branch `{sample_branch(int(draft['number']))}`"))


def push_among(effects: Iterable[Effect]) -> PushFix | None:
    return next((each for each in effects if isinstance(each, PushFix)), None)


def publication(
    issue: IssueRef,
    repository: Repository,
    project: Project,
    correlation_id: str,
    base: FileTree,
    candidate: Candidate,
    verification: Verification,
    *,
    command: str,
    timestamp: int,
) -> list[Effect]:
    """The writes that publish a fix. Each label comes after the thing that it announces."""
    # GitHub acts on mentions and "fixes #N" in a commit message, so it holds none of the model's words.
    fix = Commit(base.commit, f"Draft a fix for #{issue.number} {SKIP_CI}\n", candidate.changes, timestamp)
    steps = f"This branch has the new tests without the fix. To see #{issue.number}, run:"
    commands = "\n".join(
        map(join, [verification.reproduction, *([candidate.sample.command] if candidate.sample else [])])
    )
    note = f"# Verification\n\n{steps}\n\n{fenced(commands, 'sh')}\n\n{verification.evidence()}\n"
    sample = (
        *tests_among(fix.changes, base, project),
        *(candidate.sample.files if candidate.sample else ()),
        Change(SAMPLE_NOTE, note, checksum(base.files.get(SAMPLE_NOTE))),
    )
    summary = sanitise(candidate.summary, issue.repository)  # alone, or a fence left open would swallow the table
    body = f"Fixes #{issue.number}\n\n{summary}\n\n{verification.table()}\n\nA model wrote this. {_CI_IS_OFF}"
    report = (
        f"{_DRAFT} has a fix for a maintainer to review.\n\n{verification.evidence()}\n\n"
        f"{_SAMPLE} has the tests without the fix."
    )
    on = (issue, correlation_id)
    return [
        PushFix(*on, fix, unified_diff(fix.changes, base)),
        OpenDraft(*on, repository.default_branch, candidate.title, body, after="code"),
        *(CreateLabel(*on, label, after="code") for label in PIPELINE_LABELS),
        LabelDraft(*on, FOUND, after="code"),
        LabelDraft(*on, PENDING, after="code"),
        PushSample(*on, Commit(base.commit, f"Show #{issue.number} {SKIP_CI}\n", sample, timestamp), after="code"),
        PostComment(issue, report, Stamp(FIX_REPORT, correlation_id, command), after="code"),
        LabelDraft(*on, VERIFIED, after="comment"),
        ClearPending(*on, after="comment"),
    ]
