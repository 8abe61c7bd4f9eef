"""Reverses what a run changed, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

from issuelens.application.context import Context
from issuelens.application.dockets import docket_of, end_jobs, withdraw
from issuelens.application.job import Draft, Job
from issuelens.application.lens import IssueLens
from issuelens.application.run import Watcher
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import OnIssue
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.inbox.docket import Docket, waiting_on_github
from issuelens.domain.proposals import UNDO, Proposal, Review


@dataclass(frozen=True)
class UndoJob(Job):
    role = UNDO
    original: Proposal
    inverses: Sequence[Effect]
    permanent: Sequence[Effect]

    @property
    def subject(self) -> str:
        return self.original.subject

    async def draft(self, context: Context) -> Draft:
        for effect in self.permanent:
            context.note(f"This cannot be undone: {effect.summary}.")
        run = self.original.run_id
        answer = f"Undoing run {run}." if self.inverses else f"Run {run} changed nothing that can be undone."
        return Draft(answer=answer, effects=self.inverses)


async def undo(
    lens: IssueLens, run_id: str, requester: Requester, *, watch: Watcher | None = None
) -> tuple[Proposal, list[Receipt]]:
    docket = await stop(lens, run_id, requester.login)
    original, changes = docket.proposal, docket.changes
    inverses = [inverse for _, inverse in changes if inverse]
    kinds, targets = {each.kind for each in inverses}, {each.target for each in inverses}
    grant = Grant(asking_for(inverses, requester), original.grant.readable, tuple(kinds), tuple(targets))
    job = UndoJob(original, inverses, [effect for effect, inverse in changes if inverse is None])
    proposal = await lens.propose(job, grant, watch=watch)
    # Asking for an undo is a maintainer's approval of it.
    approval = Review(requester.login, approved=tuple(effect.id for effect in proposal.effects))
    return proposal, await lens.apply(proposal, review=approval, watch=watch)


async def stop(lens: IssueLens, run_id: str, by: str) -> Docket:
    """Withdraws the run's unwritten effects. Held ones stay in the inbox, unless they are suggested on the issue."""
    docket = await docket_of(lens.ports.runs, run_id)
    held = {each for each in docket.undecided if each in docket.receipts and docket.receipts[each].cause == "held"}
    held -= {each.id for each in waiting_on_github(docket).values()}
    pending = [each for each in docket.unwritten if each not in held]
    docket = await withdraw(lens.ports, docket, pending, by, "the run was undone")
    await end_jobs(lens.ports, docket.run.id)
    return docket


def asking_for(inverses: Sequence[Effect], requester: Requester) -> Requester:
    """Makes the undo ask by name for each label and assignee, since only a request may restore a removed one."""
    return requester.naming(name for each in inverses if isinstance(each, OnIssue) for _, name in each.picks)
