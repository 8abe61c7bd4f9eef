"""A maintainer's decisions on held proposals. `decide` and `edit` record one, and `carry_out` writes it."""

import dataclasses
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress

import msgspec
from msgspec.structs import replace

from issuelens.application.dockets import JOBS_SEARCHED, docket_of, dockets_of, end_jobs, stalled_jobs, withdraw
from issuelens.application.lens import IssueLens
from issuelens.application.reading.issue import read_issue, read_issue_state
from issuelens.application.reading.policy import load_config, load_policy
from issuelens.application.roles.fix.job import apply_fix
from issuelens.application.roles.team_memory.job import MemoryJob
from issuelens.application.roles.team_memory.maintain import update_team_memory
from issuelens.application.roles.triage import TriageJob, triage_issue
from issuelens.application.run import Run, Watcher
from issuelens.application.writers.issue import IssueEffectWriter
from issuelens.domain.clock import now
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import AddLabel, Assign, OnIssue, SetOption
from issuelens.domain.effects.wiki import WriteWiki
from issuelens.domain.effects.workflow import DispatchWorkflow
from issuelens.domain.errors import Conflict, InvalidInput, Refused
from issuelens.domain.events.tasks import WriteApproved, approval_job
from issuelens.domain.inbox.docket import Docket, Standing, edited
from issuelens.domain.inbox.scorecard import picks_rejected
from issuelens.domain.proposals import Proposal, Review
from issuelens.domain.refs import parse_issue
from issuelens.domain.runs import Event, Proposed, Reviewed
from issuelens.domain.team_memory.requests import MemoryRequest, MergedPull
from issuelens.domain.team_memory.results import MemoryReport
from issuelens.domain.wiki.pages import check_pages
from issuelens.ports.queue import Queue

__all__ = ["docket_of", "dockets_of"]


async def decide(
    lens: IssueLens, run_id: str, by: str, *, approve: Iterable[str] = (), reject: Iterable[str] = ()
) -> Docket:
    """Effects are named by id, so nobody approves a text other than the one they saw. Safe to repeat."""
    async with _deciding(lens, run_id) as docket:
        approved, rejected = (tuple(docket.effect(each).id for each in ids) for ids in (approve, reject))
        return await _record(lens, docket, docket.news_in(Review(by, approved, rejected)))


async def edit(lens: IssueLens, run_id: str, by: str, effect_id: str, texts: Mapping[str, str]) -> Docket:
    """Rejects the effect and approves the maintainer's version in its place. `texts` are named as the effect's are."""
    async with _deciding(lens, run_id) as docket:
        old = docket.effect(effect_id)
        new = await _vetted(lens, docket.proposal, edited(old, texts).sanitised(lens.options.secrets))
        if new.id == old.id:
            return await _record(lens, docket, docket.news_in(Review(by, (old.id,))))
        review = docket.news_in(Review(by, (new.id,), (old.id,)))
        if not review.rejected:
            if review.approved:
                raise Conflict(f"“{old.summary}” has already been edited or rejected; look at the proposal again.")
            return docket
        revised = docket.revised(old, docket.versions.get(new.id, new))
        return await _record(lens, replace(docket, versions=docket.versions | {new.id: new}), review, Proposed(revised))


async def carry_out(lens: IssueLens, run_id: str, watch: Watcher | None = None) -> list[Receipt]:
    """Writes the run's approved effects."""
    return await holding(lens).apply(await lens.stored_proposal(run_id), watch=watch)


async def carry_out_later(jobs: Queue, docket: Docket) -> None:
    """Queues the writing of the approved effects, so that it survives an outage or a restart."""
    for job in await stalled_jobs(jobs, docket.run.id):
        if job.kind == WriteApproved.__struct_config__.tag:
            with suppress(Conflict):  # its wait has just ended
                await jobs.dismiss(job.id)
    await jobs.submit([approval_job(WriteApproved(docket.run.id, not docket.undecided), docket.run.subject)])


async def queued(jobs: Queue) -> dict[str, bool]:
    """The runs whose approvals are queued for writing, each with whether all its effects are decided."""
    under_way = reversed(await jobs.listed(("queued", "running"), JOBS_SEARCHED))
    approvals = (job.task for job in under_way if job.kind == WriteApproved.__struct_config__.tag)
    return {task.run_id: task.is_last for task in (msgspec.json.decode(each, type=WriteApproved) for each in approvals)}


async def dismiss(lens: IssueLens, run_id: str, by: str) -> Docket:
    """Takes a proposal out of the inbox unwritten. Unlike a rejection, this lets triage propose it again."""
    async with _deciding(lens, run_id, to_write=False) as docket:
        await end_jobs(lens.ports, docket.run.id)
        return await withdraw(lens.ports, docket, docket.unwritten, by, "a maintainer dismissed it")


async def collect(
    lens: IssueLens, docket: Docket, watch: Watcher | None = None, *, standing: Standing = "approved"
) -> tuple[Proposal, list[Receipt]] | None:
    """If the run starts a worker and that effect has this `standing`, waits for its result and holds that."""
    if any(isinstance(it, DispatchWorkflow) and docket.standing(it.id) == standing for it in docket.proposal.effects):
        return await apply_fix(holding(lens), docket.proposal, watch)
    return None


def require_reach(lens: IssueLens, proposal: Proposal) -> None:
    """Fails early if this process may not write there. Otherwise the executor would refuse every effect for good."""
    for destination in filter(None, (each.destination for each in proposal.effects)):
        if not lens.options.may_write_to(destination):
            raise Refused(
                f"This service may not write to {destination}; add it to `ISSUELENS_REPOSITORIES` and restart, "
                "or decide with `issuelens inbox`."
            )


async def staleness(lens: IssueLens, proposal: Proposal) -> str:
    """Why an approval would now fail, or nothing. The executor looks again before it writes."""
    tracker = lens.ports.tracker
    for ref in {each.issue for each in proposal.effects if isinstance(each, OnIssue)}:
        can_go_stale = ref.key in proposal.fingerprints or "close" in proposal.grant.kinds
        if can_go_stale and (why := proposal.staleness(ref.key, await read_issue(tracker, ref))):
            return why
    for effect in proposal.effects:
        if isinstance(effect, WriteWiki) and (wiki := lens.ports.wiki):
            return "" if (await wiki.snapshot(effect.wiki)).sha == effect.base else "The wiki has changed since."
    return ""


async def objections(lens: IssueLens, docket: Docket) -> dict[str, str]:
    """Why the executor would now refuse each of the waiting writes to the run's issue, by their ids."""
    proposal = docket.proposal
    waiting = [each for each in proposal.effects if isinstance(each, OnIssue) and each.id in docket.unwritten]
    found: dict[str, str] = {}
    if waiting and proposal.seen:
        config = load_config(lens.ports.tracker, proposal.repository)
        writer = await IssueEffectWriter.open(lens.ports, waiting[0].issue, proposal, config)
        for effect in waiting:
            try:
                if await writer.already_done(effect) is None:
                    await writer.check(effect)
            except (Refused, Conflict) as refusal:
                found[effect.id] = str(refusal)
    return found


def can_propose_again(proposal: Proposal) -> bool:
    """A triage or a wiki update can be, unless an MCP client spelled out the pages."""
    return proposal.role == TriageJob.role or (proposal.role == MemoryJob.role and bool(proposal.report))


async def why_not_again(lens: IssueLens, proposal: Proposal) -> str:
    """Why a new triage of its issue would be of no use, or nothing."""
    if proposal.role != TriageJob.role:
        return ""
    issue = await read_issue(lens.ports.tracker, parse_issue(proposal.subject))
    return f"{issue.ref} is closed." if issue.state == "closed" else f"{issue.ref} is locked." if issue.locked else ""


async def propose_again(lens: IssueLens, run_id: str) -> Proposal:
    """Replaces a stale proposal with a new one under the same grant. The old one does not count as rejected."""
    docket = await docket_of(lens.ports.runs, run_id)
    old, grant = docket.proposal, docket.proposal.grant
    if not (can_propose_again(old) and docket.was_held and await staleness(lens, old)):
        raise InvalidInput(f"Run {old.run_id} is not a stale triage or wiki update from the inbox; start a new run.")
    if why := await why_not_again(lens, old):
        raise Conflict(f"{why} It is not triaged again until that changes on GitHub.")
    require_reach(lens, old)
    if old.role == TriageJob.role:
        issue, related = parse_issue(old.subject), grant.readable[1:]
        triage = triage_issue(lens, issue, grant.requester, kinds=grant.kinds, related=related, is_preview=False)
        new = (await triage).proposal
    else:
        findings = msgspec.convert(old.report, MemoryReport).findings
        pulls = tuple(MergedPull(it.pull_number, it.merge_commit_sha) for it in findings if it.pull_number)
        new = (await update_team_memory(lens, MemoryRequest(old.repository, pulls), grant.requester)).proposal
    await withdraw(lens.ports, docket, docket.unwritten, f"run {new.run_id}", "it was proposed again")
    await holding(lens).apply(new)
    return new


async def try_again(lens: IssueLens, docket: Docket, watch: Watcher | None = None) -> list[Receipt]:
    return await (holding(lens) if docket.was_held else lens).apply(docket.proposal, watch=watch)


def holding(lens: IssueLens) -> IssueLens:
    """A copy with review on, so that undecided effects stay held even if this process has review off."""
    return lens.with_options(dataclasses.replace(lens.options, review=True))


@asynccontextmanager
async def _deciding(lens: IssueLens, run_id: str, *, to_write: bool = True) -> AsyncIterator[Docket]:
    """Two people who decide at once take turns, and the second sees the first one's decision."""
    run = await lens.ports.runs.summary(run_id)
    async with lens.ports.turns.lease(f"review {run.id}"):
        docket = await docket_of(lens.ports.runs, run.id)
        if not docket.was_held:
            raise InvalidInput(f"Run {run.id} was never held for review; `issuelens inbox` lists those that are.")
        if to_write:
            require_reach(lens, docket.proposal)
        yield docket


async def _record(lens: IssueLens, docket: Docket, review: Review, *revision: Event) -> Docket:
    if not (review.approved or review.rejected):
        return docket
    if scorecard := lens.ports.scorecard:
        rejected, approved = ([docket.versions[each] for each in ids] for ids in (review.rejected, review.approved))
        await scorecard.record(picks_rejected(rejected, approved, now()))
    await Run(docket.run, lens.ports.runs, ()).save(*revision, Reviewed(review))
    return await docket_of(lens.ports.runs, docket.run.id)


async def _vetted(lens: IssueLens, proposal: Proposal, effect: Effect) -> Effect:
    """Checks an edit now. The executor would catch a typo too, but only after the original was rejected."""
    tracker, why = lens.ports.tracker, proposal.grant.objection(effect)
    if isinstance(effect, OnIssue):
        policy = await load_policy(tracker, proposal.repository or effect.issue.repository)
        state = await read_issue_state(tracker, effect.issue, policy.limits, fields=isinstance(effect, SetOption))
        if isinstance(effect, AddLabel):
            effect = replace(effect, label=state.label_named(effect.label) or effect.label)
        why = why or effect.objection(state, proposal.grant.requester)
    if isinstance(effect, Assign) and not (why or await tracker.is_assignable(effect.destination, effect.login)):
        why = "they cannot be assigned in this repository"
    if isinstance(effect, WriteWiki) and (wiki := lens.ports.wiki):
        check_pages(effect.texts, await wiki.snapshot(effect.wiki))
    if why:
        raise InvalidInput(f"“{effect.summary[:80]}” is not possible, as {why}; change your edit.")
    return effect
