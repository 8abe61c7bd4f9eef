"""Triages a repository's untriaged issues, one run each. The run log is what lets it resume."""

from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from itertools import starmap

from msgspec import Struct

from issuelens.application.concurrency import all_of
from issuelens.application.history import sync_repository
from issuelens.application.lens import IssueLens
from issuelens.application.previews import mark_applied, was_applied
from issuelens.application.reading.issue import require_unarchived
from issuelens.application.reading.paging import pages
from issuelens.application.reading.policy import load_policy
from issuelens.application.roles.triage import TRIAGE_KINDS, TriageJob, triage_issue
from issuelens.application.run import Watcher
from issuelens.domain.effects.base import EffectKind, Receipt
from issuelens.domain.effects.issue import OnIssue
from issuelens.domain.errors import Conflict, InvalidInput, InvalidResponse, IssueLensError, LimitExceeded, NotFound
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.history.mirror import IMPORTED
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import IssueRef, has_name
from issuelens.domain.runs import Event, RunSummary
from issuelens.domain.tracker.issues import Issue, Repository, Timeline
from issuelens.domain.triage.backlog import is_triaged
from issuelens.ports.history import Progress
from issuelens.ports.tracker import TrackerReader

DEFAULT_LIMIT = 50
_READ_AT_ONCE = 8
_TRIAGED_AT_ONCE = 4
_SYNC_PAGES = 200
_ABOUT_ONE_ISSUE = (Conflict, InvalidInput, InvalidResponse, LimitExceeded, NotFound)
_FAILURES_IN_A_ROW = 3
_PASSED_OVER = "Still waiting for a person after an earlier run: {:,}; `--again` takes another look."
_Waiting = tuple[IssueRef, Proposal | None]
"""An issue to triage, with the preview that an earlier run left, if any."""


class BacklogEntry(Struct, frozen=True):
    issue: IssueRef
    proposal: Proposal | None = None
    receipts: list[Receipt] | None = None
    """None in a preview."""
    error: str = ""

    @property
    def failed(self) -> bool:
        return bool(self.error) or any(each.failed for each in self.receipts or ())


class BacklogResult(Struct):
    steps: list[BacklogEntry] = []
    tokens: int = 0
    stopped: str = ""
    """Why it ended before the backlog did."""
    interrupted: bool = False
    """Whether that was a failure, rather than a limit."""
    passed_over: int = 0
    """Untriaged issues for which an earlier run had nothing to write, or holds its writes for review."""

    @property
    def summary(self) -> str:
        failed = sum(step.failed for step in self.steps)
        left = _PASSED_OVER.format(self.passed_over) * bool(self.passed_over)
        if not (self.steps or self.stopped):
            return left or "No open issue waits for triage."
        facts = [f"{len(self.steps) - failed:,} triaged", *[f"{failed:,} failed"] * bool(failed)]
        facts += [f"{self.tokens:,} tokens"] * bool(self.tokens)
        return " ".join(filter(None, [f"{', '.join(facts)}.", self.stopped, left]))


async def triage_backlog(
    lens: IssueLens,
    repository: str,
    requester: Requester,
    *,
    kinds: Sequence[EffectKind] = TRIAGE_KINDS,
    apply: bool = False,
    limit: int = DEFAULT_LIMIT,
    token_budget: int | None = None,
    related: Sequence[str] = (),
    again: bool = False,
    watch: Watcher | None = None,
    on_step: Callable[[BacklogEntry], None] | None = None,
    progress: Progress = lambda _: None,
) -> BacklogResult:
    """Most recently updated first. `again` ignores earlier runs, which are otherwise skipped or their preview used."""
    result = BacklogResult()
    spent: dict[str, RunSummary] = {}

    def meter(run: RunSummary, event: Event) -> None:
        spent[run.id] = run
        if watch:
            watch(run, event)

    require_unarchived(home := await lens.ports.tracker.repository(repository))
    if home.host != IMPORTED and not (await lens.ports.history.status(home)).sync.complete:
        # With a partial history each triage needs GitHub's search, which allows only thirty a minute.
        await sync_repository(lens.ports, home, progress=progress, max_pages=_SYNC_PAGES)

    def is_same_request(grant: Grant) -> bool:
        return (grant.requester, grant.kinds, grant.readable[1:]) == (requester, tuple(kinds), tuple(related))

    async def next_batch() -> list[_Waiting]:
        """Several issues, or one at a time if there is a budget to check or the model has not yet succeeded."""
        batch: list[_Waiting] = []
        size = _TRIAGED_AT_ONCE if token_budget is None and any(not step.failed for step in result.steps[-1:]) else 1
        while len(batch) < size and (issue := await anext(issues, None)):
            ref = IssueRef(repository, issue.number)
            earlier, finished = (None, False) if again else await _earlier(lens, ref, issue, is_same_request)
            if finished:
                result.passed_over += not _has_our_mark(issue, earlier)
                continue
            if len(result.steps) + len(batch) >= limit:
                result.stopped = f"More issues wait beyond the limit of {limit:,}."
            elif not earlier and token_budget is not None:
                result.stopped = _over_budget(list(spent.values()), token_budget)
            if result.stopped:
                break
            batch.append((ref, earlier))
        return batch

    # If the model fails, so does the issue: triaged by history alone, it would leave the backlog for good.
    triage = partial(triage_issue, lens, watch=meter, needs_model=True, is_preview=False)

    async def propose(ref: IssueRef, earlier: Proposal | None) -> Proposal | IssueLensError:
        try:
            return earlier or (await triage(ref, requester, kinds=kinds, related=related)).proposal
        except IssueLensError as error:
            return error

    async def settle(ref: IssueRef, proposal: Proposal | IssueLensError) -> BacklogEntry:
        try:
            if isinstance(proposal, IssueLensError):
                raise proposal
            if not apply:
                return BacklogEntry(ref, proposal)
            await mark_applied(lens, proposal)
            return BacklogEntry(ref, proposal, await lens.apply(proposal, watch=watch))
        except _ABOUT_ONE_ISSUE as error:
            return BacklogEntry(ref, error=str(error))

    issues = _untriaged(lens.ports.tracker, home)
    try:
        while not result.stopped and (batch := await next_batch()):
            for (ref, _), proposal in zip(batch, await all_of(starmap(propose, batch)), strict=True):
                result.steps.append(step := await settle(ref, proposal))
                if on_step:
                    on_step(step)
                if sum(each.failed for each in result.steps[-_FAILURES_IN_A_ROW:]) == _FAILURES_IN_A_ROW:
                    result.stopped, result.interrupted = "It stopped after three failures in a row.", True
                    break
    except IssueLensError as error:
        if not result.steps:
            raise
        result.stopped, result.interrupted = str(error), True
    result.tokens = sum(run.tokens for run in spent.values())
    return result


async def _untriaged(tracker: TrackerReader, home: Repository) -> AsyncIterator[Issue]:
    """Reads only as far as it is asked to. Triage moves an issue to the front, so no later one is missed."""
    config, identity = (await load_policy(tracker, home.name)).config, await tracker.identity()

    async def waits(issue: Issue) -> bool:
        is_untouched = not (issue.labels or issue.assignees or issue.comment_count)
        return not is_triaged(issue, Timeline() if is_untouched else await tracker.timeline(issue.ref), identity)

    seen: set[int] = set()
    async for page in pages(partial(tracker.list_issues, home.name, state="open")):
        issues = [
            each
            for each in page.items
            if not (each.number in seen or each.is_pull_request or each.locked)
            if not (config.limits.reason_to_skip(each) or config.reason_to_leave(each))
        ]
        seen.update(each.number for each in issues)
        for start in range(0, len(issues), _READ_AT_ONCE):
            some = issues[start : start + _READ_AT_ONCE]
            for issue, is_waiting in zip(some, await all_of(map(waits, some)), strict=True):
                if is_waiting:
                    yield issue


async def _earlier(
    lens: IssueLens, ref: IssueRef, issue: Issue, is_same_request: Callable[[Grant], bool]
) -> tuple[Proposal | None, bool]:
    """The latest proposal for the same request, if the issue is unchanged since, and whether it was applied."""
    for run in await lens.ports.runs.recent(subject=str(ref), role=TriageJob.role):
        if run.status in ("proposed", "held", "completed"):
            proposal = await lens.stored_proposal(run.id)
            # A blank issue is settled before anything is judged, so it makes no difference whether there is a model.
            was_blank = bool(proposal.grant.kinds) and proposal.is_empty and proposal.seen is None
            if is_same_request(proposal.grant) and (was_blank or bool(run.model_calls) == bool(lens.ports.model)):
                if not proposal.is_reusable(ref.key, issue, run.updated_at):
                    break
                return proposal, was_applied(await lens.ports.runs.events(run.id))
    return None, False


def _has_our_mark(issue: Issue, proposal: Proposal | None) -> bool:
    """Whether a label or an assignee that it proposed is on the issue."""
    return any(
        has_name(issue.labels if kind == "label" else issue.assignees, name)
        for effect in (proposal.effects if proposal else ())
        if isinstance(effect, OnIssue)
        for kind, name in effect.picks
    )


def _over_budget(runs: Sequence[RunSummary], budget: int) -> str:
    """Why to stop, if one more issue as costly as the costliest so far would pass the budget."""
    tokens = [run.tokens for run in runs]
    if any(run.model_calls and not run.tokens for run in runs):
        return "The model reports no token counts, so the budget cannot be kept; limit the number of issues instead."
    if sum(tokens) + max(tokens, default=0) > budget:
        return f"Another issue could pass the budget of {budget:,} tokens."
    return ""
