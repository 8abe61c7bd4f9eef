"""Learns a repository's customs, such as which labels never appear together, for a triage or a backtest."""

from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from issuelens.domain.history.backtest import Case
from issuelens.domain.history.mirror import precedent_of
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.triage.customs import LEARNED_FROM, Customs, learn_customs
from issuelens.ports.history import History

_STEP = LEARNED_FROM // 5
"""In a large tracker, customs are learned again after this many issues."""
_learned: WeakKeyDictionary[History, dict[tuple[str, int], tuple[object, Customs]]] = WeakKeyDictionary()


async def customs_around(history: History, repository: Repository, number: int) -> Customs:
    """From the whole of a small tracker, and in a large one from the issues up to about this number."""
    status = await history.status(repository)
    end = max((number // _STEP + 1) * _STEP, LEARNED_FROM)
    numbers = range(end - LEARNED_FROM, end) if status.issues > LEARNED_FROM else None
    basis = (numbers, status.issues // _STEP if numbers else status.issues, status.sync.has_every_event)
    kept, key = _learned.setdefault(history, {}), (repository.host, repository.id)
    if key not in kept or kept[key][0] != basis:
        threads = await history.threads(repository, numbers)
        kept[key] = basis, learn_customs([precedent_of(each.issue, each.marks, each.remarks) for each in threads])
    return kept[key][1]


def last_customs(history: History, repository: Repository) -> Customs:
    """The customs that this process learned last, without reading anything."""
    return _learned.get(history, {}).get((repository.host, repository.id), (None, Customs()))[1]


def within_customs(cases: Sequence[Case]) -> Iterator[Case]:
    """Each prediction as triage would have narrowed it, by the customs of its day. `cases` are oldest first."""
    customs, due = Customs(), 0
    for place, (precedent, prediction) in enumerate(cases):
        issue = precedent.as_filed
        if place >= due:
            earlier = cases[max(place - LEARNED_FROM, 0) : place]
            customs = learn_customs([each.as_of(issue.created_at) for each, _ in earlier])
            due = place + min(place // 10 + 1, 2 * _STEP)
        owners = prediction.owners if customs.can_judge(issue) else ()
        labels, options = customs.fitting(prediction.labels, issue), customs.best_options(prediction.labels, issue)
        yield precedent, replace(prediction, labels=labels, owners=owners, options=options)
