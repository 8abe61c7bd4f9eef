"""Replays a tracker's past through the history, and through the model if asked."""

import random
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from issuelens.application.history.customs import within_customs
from issuelens.domain.clock import now
from issuelens.domain.effects.issue import AddLabel, Assign
from issuelens.domain.errors import InvalidInput
from issuelens.domain.history.backtest import Backtest, Case, Measure, Writes, earlier_members, share
from issuelens.domain.history.scoring import score_backtest
from issuelens.domain.policy import Config
from issuelens.domain.proposals import Proposal
from issuelens.domain.rules.scoring import score_rules
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.triage.rehearsal import replayed_writes
from issuelens.domain.triage.report import TriageReport
from issuelens.ports.history import History, Progress

TOKENS_PER_ISSUE = 8000
"""A triage's prompt at its full budget, and a verdict."""
_NO_POLICY = Config(version=1)


async def run_backtest(
    history: History, repository: Repository, progress: Progress, config: Config = _NO_POLICY
) -> tuple[Backtest, list[Case], list[Writes]]:
    """The report, with each case and what triage would have written on it."""
    if not (cases := await history.replay(repository, progress)):
        raise InvalidInput(f"{repository.name} has no issues to replay; sync or import some first.")
    progress("Scoring what triage would have written.")
    cases = list(within_customs(cases))
    writes = list(replayed_writes(cases, config))
    backtest = score_backtest(repository.name, cases, writes, now(), config.limits)
    rules = score_rules(config.rules, [precedent for precedent, _ in cases])
    return replace(backtest, measures=(*backtest.measures, *rules)), cases, writes


def sample_for_model(cases: Sequence[Case], count: int) -> list[Case]:
    """From the newer half, among issues on which people decided something. The same ones each time."""
    decided = [case for case in cases[len(cases) // 2 :] if case[0].labels or case[0].assignees or case[0].originals]
    return random.Random(0).sample(decided, min(count, len(decided)))


async def score_model(
    cases: Sequence[Case], sample: Sequence[Case], triage: Callable[[Case], Awaitable[Proposal]]
) -> list[Measure]:
    """What triage would have written, beside history's sure labels and first guesses on the same issues."""
    right = earlier_members([precedent for precedent, _ in cases])
    model: dict[str, list[bool]] = defaultdict(list)
    alone: dict[str, list[bool]] = defaultdict(list)
    for case in sample:
        precedent, prediction = case
        proposal = await triage(case)
        originals = right[prediction.number]
        if precedent.labels:
            added = [each.label for each in proposal.effects if isinstance(each, AddLabel)]
            for tally, labels in ((model, added), (alone, [each.name for each in prediction.labels if each.sure])):
                tally["precision of labels written"] += [name in precedent.labels for name in labels]
                tally["coverage of labels written"].append(bool(labels))
        if precedent.assignees:
            assigned = [each.login for each in proposal.effects if isinstance(each, Assign)]
            for tally, logins in ((model, assigned), (alone, [each.name for each in prediction.owners[:1]])):
                tally["chose the right owner"].append(any(login in precedent.assignees for login in logins))
        report = proposal.report_as(TriageReport)
        named = [each.number for each in report.duplicates.potential_duplicates] if report else []
        model['its "same problem" was a recorded duplicate'] += [number in originals for number in named]
        if precedent.originals:
            for tally, numbers in ((model, named), (alone, [each.number for each in prediction.similar[:1]])):
                tally["named the original"].append(not originals.isdisjoint(numbers))
    return [share(f"Model: {name}", model[name], alone[name], "history alone") for name in sorted(model)]
