"""Lives through a tracker's past, using each fact only once it was known."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from issuelens.adapters.history.index import Index
from issuelens.adapters.history.meanings import Vectors
from issuelens.adapters.history.queries import AT_ONCE
from issuelens.adapters.history.tuning import Task
from issuelens.domain.history.backtest import Case
from issuelens.domain.history.mirror import LABELS_SETTLE, Precedent

_STEPS = 40
"""A step adds at most one part in so many to the tracker, since learning happens only between steps."""
_SCORED = 0.78
"""The backtest scores labels and owners on the newest fifth, so from here on the replay learns as often as triage."""
_STRIDE, _SMALL = 1.3, 1000
"""Before that, a tracker that is no longer small learns again each time it has grown so much."""


def replay(precedents: Sequence[Precedent], vectors: Vectors | None = None, model: str = "") -> Iterator[list[Case]]:
    """Each issue, oldest first, with the prediction of the moment when it was filed.

    A step learns from all that came before it. It then indexes its own issues, and each sees only the issues,
    comments, closings and links that are older than itself.
    """
    vectors = vectors or {}
    in_order = sorted(precedents, key=lambda each: (each.issue.created_at, each.issue.number))
    news = sorted(
        (moment, place)
        for place, each in enumerate(in_order)
        for moment in (
            each.issue.created_at + LABELS_SETTLE,
            each.issue.closed_at,
            *(c.created_at for c in each.remarks),
        )
        if moment
    )[::-1]
    assigned = [place for place, each in enumerate(in_order) if each.assignees] or [0]
    scored_from: dict[Task, float] = {"labels": _SCORED * len(in_order)}
    scored_from["assignees"] = min(scored_from["labels"], assigned[int(_SCORED * len(assigned))])
    index, done, learned = Index(), 0, 0
    while done < len(in_order):
        hurried = [task for task, start in scored_from.items() if _SMALL < done < min(start, _STRIDE * learned)]
        if index.due:
            # In two statements, so that the unsettled index is freed before the fit needs the memory.
            index = replace(index, corpus=index.corpus.settle()).understanding(model, vectors)
            index, learned = index.learned(keeping=hurried), learned if hurried else done
        step = in_order[done : done + min(done // _STEPS + 1, AT_ONCE)]
        until, changed = step[-1].issue.created_at, set(range(done, done + len(step)))
        done += len(step)
        while news and news[-1][0] < until:
            changed.add(news.pop()[1])
        known = [in_order[place].as_of(until) for place in sorted(changed) if place < done]
        index = replace(index, corpus=index.corpus.updated(known).understood(vectors))
        yield list(zip(step, index.predict([each.as_filed for each in step], vectors, as_filed=True), strict=True))
