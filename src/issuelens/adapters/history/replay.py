"""Lives through a tracker's past, telling the index each fact only once it was known."""

import heapq
from collections.abc import Container, Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from issuelens.adapters.history.index import Index
from issuelens.domain.history.mirror import LABELS_SETTLE, Precedent


def replay(
    precedents: Sequence[Precedent], *, with_learners: bool = True, only: Container[int] | None = None
) -> Iterator[tuple[Index, Precedent]]:
    """Each issue, or `only` those numbers, oldest first, with the index of the moment when it was filed."""
    in_order = sorted(precedents, key=lambda each: (each.issue.created_at, each.issue.number))
    index, news = Index(), set[int]()
    awaited: list[tuple[datetime, int]] = []
    for place, precedent in enumerate(in_order):
        issue, moment = precedent.issue, precedent.issue.created_at
        while awaited and awaited[0][0] < moment:
            news.add(heapq.heappop(awaited)[1])
        if only is None or issue.number in only:
            known = [in_order[each].as_of(moment) for each in sorted(news)]
            index, news = replace(index, corpus=index.corpus.updated(known)), set()
            index = index.refitted(with_learners=with_learners) if index.due else index
            yield index, precedent
        news.add(place)
        for when in filter(None, (moment + LABELS_SETTLE, issue.closed_at)):
            heapq.heappush(awaited, (when, place))
