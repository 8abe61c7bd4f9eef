"""The text and outcome of every issue, one to a row. Immutable, so any thread may search it while another updates."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import chain
from zlib import crc32

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from issuelens.adapters.history.postings import Postings
from issuelens.adapters.history.text import HASH_BITS, Array, Channel, Document, document_of, line_terms, moved_to
from issuelens.domain.history.mirror import Precedent
from issuelens.domain.tracker.issues import Issue

DAMPED = np.r_[0, 1 + np.log(np.arange(1, 256))].astype(np.float32)
"""What a term that occurs so many times weighs."""
_BM25_SATURATION, _BM25_LENGTH = 1.2, 0.75
_USUAL_OPEN_ODDS, _USUAL_WEIGHT, _RECENT_DUPLICATES = 3.0, 10, 300
_TITLE_PRIOR = (0.6, 3)  # as if each word were in so many more titles, and issues
_PAIR_RARITY = 0.3
_TEMPLATE_SHARE, _TEMPLATE_USES = 0.02, (5, 40)


class IssueOutcome(Struct, frozen=True, array_like=True, gc=False):
    number: int
    fingerprint: int
    """Of the text."""
    author: str
    created: float
    closed: float
    """In days, like `created`; infinite while it is open."""
    labels: tuple[str, ...]
    unjudged: tuple[str, ...]
    assignees: tuple[str, ...]
    originals: tuple[int, ...]


class Overlap(Struct, frozen=True):
    """How much one issue has in common with each row."""

    document: Document
    cosines: Array
    """By channel, then row."""
    bm25: Array
    title_found: Array
    """The share of the issue's title that occurs anywhere in the row, with rare words counting more."""
    title_echoed: Array
    """The share of the row's title that occurs anywhere in the issue."""


class Corpus(Struct, frozen=True):
    settled: Postings = field(default_factory=Postings.of)
    recent: Postings = field(default_factory=Postings.of)
    """Of the rows added since the last `settle`, which do not count yet towards how rare a term is."""
    settled_rows: int = 0
    template: frozenset[int] = frozenset()
    outcomes: list[IssueOutcome] = []
    numbers: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """Each row's issue, or 0 once that was deleted or has a newer row."""
    times: Array = field(default_factory=lambda: np.empty((2, 0)))
    """When each row was created, and closed."""
    sizes: Array = field(default_factory=lambda: np.empty((len(Channel) + 2, 0), np.float32))
    """Each row's norm in each channel, then its number of words, then the weight of its title."""
    links: dict[int, tuple[int, ...]] = {}
    """From duplicates to their originals."""
    groups: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """For each row, the first row of its group of duplicates."""
    open_odds: float = _USUAL_OPEN_ODDS
    """The log of how many times likelier an open issue is to be the original than a closed one."""
    lessons: int = 0
    """How often labels or assignees have changed since the last `settle`."""

    def __len__(self) -> int:
        return len(self.numbers)

    def rows_of(self, numbers: Collection[int]) -> dict[int, int]:
        rows = np.flatnonzero(np.isin(self.numbers, list(numbers)))
        return dict(zip(self.numbers[rows].tolist(), rows.tolist(), strict=True))

    def rarity(self, terms: Array) -> Array:
        return _rarity(self.settled, self.settled_rows, terms, self.settled.frequency(terms))

    def updated(self, precedents: Sequence[Precedent], gone: Collection[int] = ()) -> "Corpus":
        """Only new or edited text is read."""
        touched = [*gone, *(each.issue.number for each in precedents)]
        rows, lessons = self.rows_of(touched), self.lessons
        outcomes, numbers, times = list(self.outcomes), self.numbers.copy(), self.times.copy()
        numbers[list(rows.values())] = 0
        lessons += len(rows.keys() & gone)
        links = {each.issue.number: each.originals for each in precedents if each.originals}
        unread = []
        for precedent in precedents:
            new, row = _outcome(precedent), rows.get(precedent.issue.number)
            before = ((), ()) if row is None else (outcomes[row].labels, outcomes[row].assignees)
            lessons += before != (new.labels, new.assignees)
            if row is None or outcomes[row].fingerprint != new.fingerprint:
                unread.append(precedent.issue)
                outcomes.append(new)
            else:
                outcomes[row], numbers[row], times[:, row] = new, new.number, (new.created, new.closed)
        stale = self.links.keys() & touched
        links |= {number: each for number, each in self.links.items() if number not in stale} if stale else self.links
        corpus = replace(self, outcomes=outcomes, numbers=numbers, times=times, links=links, lessons=lessons)
        corpus = corpus._extended(unread) if unread else corpus
        moved = {*gone, *(issue.number for issue in unread)}
        regroup = links != self.links or not moved.isdisjoint(chain(links, *links.values()))
        return corpus._regrouped() if regroup else corpus

    def settle(self) -> "Corpus":
        """Drops dead rows, and weighs every term afresh."""
        alive = self.numbers > 0
        postings = self.settled + self.recent
        postings = postings if alive.all() else postings.only(alive)
        count = int(alive.sum())
        terms, frequency = postings.runs()
        repeated = (terms >> HASH_BITS == Channel.LINES) & (frequency >= _template_uses(count))
        corpus = Corpus(
            settled=postings,
            settled_rows=count,
            template=frozenset(terms[repeated].tolist()),
            outcomes=[each for each, stays in zip(self.outcomes, alive.tolist(), strict=True) if stays],
            numbers=self.numbers[alive],
            times=self.times[:, alive],
            sizes=_sizes(postings, np.repeat(_rarity(postings, count, terms, frequency), frequency), 0, count),
            links=self.links,
        )._regrouped()
        return replace(corpus, open_odds=corpus._measure_open_odds())

    def overlap(self, issue: Issue) -> Overlap:
        document = document_of(issue, self.template)
        rarity, channels = self.rarity(document.terms), document.terms >> HASH_BITS
        weights = DAMPED[document.counts] * rarity
        cosines = np.zeros((len(Channel), len(self)), np.float32)
        for channel in np.unique(channels):
            mine = channels == channel
            scale = weights[mine] * rarity[mine] / np.linalg.norm(weights[mine])
            cosines[channel] = self._sum(document.terms[mine], scale, DAMPED) / self.sizes[channel]
        words, title = document.terms[channels == Channel.WORDS], document.terms[channels == Channel.TITLE]
        title_weights, as_title = rarity[channels == Channel.TITLE], moved_to(Channel.TITLE, words)
        found = self._sum(moved_to(Channel.WORDS, title), title_weights) / max(title_weights.sum(), 1e-6)
        echoed = self._sum(as_title, self.rarity(as_title)) / self.sizes[-1]
        return Overlap(document, cosines, self._bm25(words), found, echoed)

    def _sum(self, terms: Array, weights: Array, by_count: Array | None = None) -> Array:
        total = np.zeros(len(self))
        for postings in (self.settled, self.recent):
            frequency, rows, counts = postings.find(terms)
            each = np.repeat(weights, frequency)
            total += np.bincount(rows, each if by_count is None else each * by_count.take(counts), len(self))
        return total

    def _bm25(self, words: Array) -> Array:
        total = np.zeros(len(self))
        lengths = self.sizes[-2]
        damping = _BM25_SATURATION * (1 - _BM25_LENGTH + _BM25_LENGTH * lengths * len(self) / max(lengths.sum(), 1))
        idf = _idf(self.settled.frequency(words), self.settled_rows)
        for postings in (self.settled, self.recent):
            frequency, rows, counts = postings.find(words)
            each = np.repeat(idf, frequency) * counts / (counts + damping.take(rows))
            total += np.bincount(rows, each, len(self))
        return total

    def _extended(self, issues: Sequence[Issue]) -> "Corpus":
        """With a row for each of `issues`, whose outcomes are already listed."""
        first, added = len(self), self.outcomes[len(self) :]
        template, needed = self.template, _template_uses(first + len(issues))
        if len(issues) >= needed:
            uses = Counter(line for issue in issues for line in line_terms(issue))
            template |= {line for line, count in uses.items() if count >= needed}
        postings = Postings.of([document_of(issue, template) for issue in issues], first)
        return replace(
            self,
            recent=self.recent + postings,
            template=template,
            numbers=np.r_[self.numbers, [each.number for each in added]],
            times=np.c_[self.times, np.array([(each.created, each.closed) for each in added]).T],
            sizes=np.c_[self.sizes, _sizes(postings, self.rarity(postings.terms), first, len(added))],
            groups=np.r_[self.groups, np.arange(first, first + len(added))],
        )

    def _measure_open_odds(self) -> float:
        """Some projects point duplicates only at open issues, and others as often at fixed ones."""
        created, closed = self.times
        rows = np.array(sorted(self.rows_of(self.links).values()), int)[-_RECENT_DUPLICATES:]
        filed = np.sort(created).searchsorted(created[rows])
        open_share = 1 - np.sort(closed).searchsorted(created[rows]) / np.maximum(filed, 1)
        earlier = [(self.groups == self.groups[row]) & (created < created[row]) for row in rows]
        was_open = np.array(
            [(closed[each] >= created[row]).any() for row, each in zip(rows, earlier, strict=True)], bool
        )
        informative = np.array([each.any() for each in earlier], bool)
        # The Mantel-Haenszel odds ratio, drawn towards the usual one while there are few duplicates.
        agree, differ = (1 - open_share)[was_open].sum(), open_share[informative & ~was_open].sum()
        odds = np.log((agree + _USUAL_WEIGHT) / (differ + _USUAL_WEIGHT / np.exp(_USUAL_OPEN_ODDS)))
        return float(np.clip(odds, 0, 4))

    def _regrouped(self) -> "Corpus":
        pairs = [(number, original) for number, originals in self.links.items() for original in originals]
        rows = self.rows_of({number for pair in pairs for number in pair})
        ends = np.array([(rows[one], rows[other]) for one, other in pairs if other in rows], int).reshape(-1, 2)
        groups = np.arange(len(self))
        while (groups[ends[:, 0]] != groups[ends[:, 1]]).any():
            np.minimum.at(groups, ends, groups[ends].min(axis=1, keepdims=True))
            groups = groups[groups]
        return replace(self, groups=groups)


def days(moment: datetime) -> float:
    return moment.timestamp() / 86_400


def _outcome(precedent: Precedent) -> IssueOutcome:
    issue = precedent.issue
    return IssueOutcome(
        issue.number,
        crc32(issue.text.encode(errors="replace")),
        issue.author.login,
        days(issue.created_at),
        np.inf if issue.state == "open" else days(issue.closed_at or issue.updated_at),
        precedent.labels,
        precedent.unjudged,
        precedent.assignees,
        precedent.originals,
    )


def _idf(frequency: Array, rows: int) -> Array:
    idf: Array = np.log((rows + 10) / (np.maximum(frequency, 1) + 1), dtype=np.float32)
    return idf


def _rarity(postings: Postings, rows: int, terms: Array, frequency: Array) -> Array:
    """What each term weighs. Words that reporters also put in titles name subjects; "actually" does not."""
    rarity = _idf(frequency, rows)
    words = terms >> HASH_BITS == Channel.WORDS
    in_titles = postings.frequency(moved_to(Channel.TITLE, terms[words]))
    rarity[words] *= np.sqrt((in_titles + _TITLE_PRIOR[0]) / (frequency[words] + _TITLE_PRIOR[1]))
    # Nearly all pairs are rare, and would drown the stock phrases that tell a wish from a question.
    rarity[terms >> HASH_BITS == Channel.PAIRS] **= _PAIR_RARITY
    return rarity


def _template_uses(rows: int) -> float:
    """How many issues must share a line before it is taken for a template's."""
    return float(np.clip(_TEMPLATE_SHARE * rows, *_TEMPLATE_USES))


def _sizes(postings: Postings, rarity: Array, first: int, count: int) -> Array:
    sizes = np.zeros((len(Channel) + 2, count))
    bounds = postings.terms.searchsorted(np.arange(len(Channel) + 1, dtype=np.uint32) << HASH_BITS)
    for channel in Channel:
        span = slice(bounds[channel], bounds[channel + 1])
        rows, counts = postings.rows[span] - first, postings.counts[span]
        sizes[channel] = np.sqrt(np.bincount(rows, (DAMPED.take(counts) * rarity[span]) ** 2, count))
        if channel == Channel.WORDS:
            sizes[-2] = np.bincount(rows, counts, count)
        elif channel == Channel.TITLE:
            sizes[-1] = np.bincount(rows, rarity[span], count)
    return np.maximum(sizes, 1e-6).astype(np.float32)
