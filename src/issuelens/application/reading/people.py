"""Who is a maintainer, and what people have done that our writes must give way to."""

from contextlib import suppress
from itertools import compress

from msgspec.structs import replace

from issuelens.application.concurrency import all_of
from issuelens.application.ports import Ports
from issuelens.domain.effects.issue import OnIssue, PostComment
from issuelens.domain.effects.issue.state import DELETED, IssueState
from issuelens.domain.errors import IssueLensError
from issuelens.domain.proposals import Proposal
from issuelens.domain.refs import IssueRef
from issuelens.domain.runs import Event, proposal_in, receipts_in
from issuelens.domain.tracker.issues import Timeline, User, is_known_maintainer
from issuelens.domain.triage.backlog import could_be_an_answer, is_a_judgement
from issuelens.ports.tracker import IssueReader

_RUNS_SEARCHED = 30
_COMMENTS_CHECKED = 20


async def with_corrections(ports: Ports, ref: IssueRef, state: IssueState) -> IssueState:
    """Adds the corrections that only our records show: rejections in review, and our comments that were deleted."""
    rejected = set(await ports.scorecard.rejected(ref) if ports.scorecard else ())
    if ports.records and state.issue.updated_at > state.issue.created_at and not state.ours():
        with suppress(IssueLensError):  # a job that may not read its earlier runs still triages
            await ports.records.restore(ref)
    runs = await ports.runs.recent(subject=str(ref), limit=_RUNS_SEARCHED)
    triages = (run for run in runs if run.role in ("triage", "apply") and run.status not in ("running", "proposed"))
    for events in await all_of(ports.runs.events(run.id) for run in triages):
        for comment in _deleted(events, state):
            rejected |= {(DELETED, comment.stamp.kind), *comment.picks}
    return replace(state, rejected=frozenset(rejected))


def _deleted(events: list[Event], state: IssueState) -> list[PostComment]:
    proposal, receipts = proposal_in(events), receipts_in(events)
    present = {str(each.id) for each in state.timeline.comments}
    return [
        effect
        for effect in (proposal.effects if proposal else ())
        if isinstance(effect, PostComment)
        and (receipt := receipts.get(effect.id))
        and receipt.changed
        and receipt.at < state.read_at
        and (receipt.result["id"] not in present if "id" in receipt.result else not effect.is_done(state))
    ]


async def with_news(tracker: IssueReader, proposal: Proposal, state: IssueState) -> IssueState:
    """Adds what others have done since the proposal was made."""
    if proposal.seen is None:
        return state
    issue, news = state.issue, proposal.seen.news_in(state.timeline)
    # With a personal token we share a maintainer's login, so our own writes are told by what they say.
    proposed = {name for each in proposal.effects if isinstance(each, OnIssue) for _, name in each.picks}
    events = (
        each
        for each in news.events
        if is_a_judgement(issue, each) or (each.kind == "assigned" and not state.is_us(each.actor))
        if not (each.subject.casefold() in proposed and state.is_us(each.actor))
    )
    ours = {each.comment.id for each in state.ours()}
    said = [each for each in news.comments if each.id not in ours and could_be_an_answer(issue, each)]
    said = said[-_COMMENTS_CHECKED:]
    counts = await all_of(is_maintainer(tracker, issue.repository, each.author, each.association) for each in said)
    return replace(state, news=Timeline(tuple(compress(said, counts)), tuple(events)))


async def is_maintainer(tracker: IssueReader, repository: str, user: User, *associations: str | None) -> bool:
    """Private members of an organization arrive as CONTRIBUTOR, so their permission has the last word."""
    return is_known_maintainer(user, *associations) or (
        not user.is_bot and await tracker.can_write(repository, user.login)
    )
