"""Runs the real triage on a past issue, in a tracker that holds only what was known when it was filed."""

from collections.abc import Sequence
from contextlib import closing

from issuelens.adapters.history import LocalHistory
from issuelens.adapters.in_memory.snapshot import add_snapshot
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.runs import SqlRunLog
from issuelens.adapters.store.turns import SqlTurns
from issuelens.application.lens import IssueLens
from issuelens.application.ports import Ports
from issuelens.application.roles.triage import triage_issue
from issuelens.domain.history.advice import Advice, Similar
from issuelens.domain.history.backtest import Case
from issuelens.domain.history.mirror import imported_repository
from issuelens.domain.proposals import Proposal
from issuelens.domain.requester import UNATTENDED
from issuelens.domain.tracker.issues import Issue, Repository


class _Replayed(LocalHistory):
    """Gives the advice that the replay already worked out, instead of learning the past anew for each issue."""

    def __init__(self, database: Database, advice: Advice) -> None:
        super().__init__(database)
        self._advice = advice

    async def advise(self, repository: Repository, issue: Issue) -> Advice:
        return self._advice


async def rehearse(lens: IssueLens, cases: Sequence[Case], case: Case) -> Proposal:
    """Triages `case` with the model of `lens`. It sees no policy and no source code, and the run is not stored."""
    precedent, prediction = case
    issue = precedent.as_filed
    past = (each.as_of(issue.created_at).issue for each, _ in cases if each.issue.created_at < issue.created_at)
    known = {each.number: each for each in past}
    similar = tuple(
        Similar(known[each.number], each.score, ("similar text",), each.strong, each.duplicate_of)
        for each in prediction.similar
        if each.number in known
    )
    tracker = InMemoryTracker()
    add_snapshot(tracker, imported_repository(issue.repository), [*known.values(), issue])
    with closing(Database()) as database:
        history = _Replayed(database, Advice(similar, prediction.labels, prediction.owners))
        runs, turns = SqlRunLog(database), SqlTurns(database)
        ports = Ports(tracker=tracker, runs=runs, turns=turns, history=history, model=lens.ports.model)
        return (await triage_issue(IssueLens(ports, lens.options), issue.ref, UNATTENDED)).proposal
