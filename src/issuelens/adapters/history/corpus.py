"""The text and outcome of every issue, one to a row. Immutable, so any thread may search it while another updates."""

from collections import Counter
from collections.abc import Collection, Sequence
from zlib import crc32

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from issuelens.adapters.history.meanings import Meanings, Vectors
from issuelens.adapters.history.postings import Postings, Texts
from issuelens.adapters.history.text import HASH_BITS, Array, Channel, days, document_of, line_terms, moved_to
from issuelens.adapters.history.threads import Threads
from issuelens.domain.history.mirror import Precedent
from issuelens.domain.tracker.issues import Issue

_TITLE_PRIOR = (0.6, 3)
"""As if each word were in so many more titles, and issues."""
_TEMPLATE_SHARE, _TEMPLATE_USES = 0.02, (5, 40)
"""A line is a template's once this share of the issues hold it, but no fewer and no more than so many."""


class IssueOutcome(Struct, frozen=True, array_like=True, gc=False):
    number: int
    key: int
    """See `key_of_text`."""
    author: str
    labels: tuple[str, ...]
    unjudged: tuple[str, ...]
    assignees: tuple[str, ...]
    assigned_by_automation: bool
    originals: tuple[int, ...]


class Corpus(Struct, frozen=True):
    texts: Texts = field(default_factory=Texts)
    threads: Threads = field(default_factory=Threads)
    settled_rows: int = 0
    """Rows that were added since the last `settle` do not count yet towards how rare a term is."""
    template: frozenset[int] = frozenset()
    outcomes: list[IssueOutcome] = []
    numbers: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """Each row's issue, or 0 once that was deleted or has a newer row."""
    times: Array = field(default_factory=lambda: np.empty((2, 0)))
    """When each row was created, and closed, in days. An open issue closes at infinity."""
    lengths: Array = field(default_factory=lambda: np.empty((3, 0), np.float32))
    """How many words each row has: in all, in its errors, and in its title."""
    links: dict[int, tuple[int, ...]] = {}
    """From duplicates to their originals."""
    meanings: Meanings | None = None
    lessons: int = 0
    """How often labels or assignees have changed since the last `settle`."""

    def __len__(self) -> int:
        return len(self.numbers)

    def rows_of(self, numbers: Collection[int]) -> dict[int, int]:
        rows = np.flatnonzero(np.isin(self.numbers, list(numbers)))
        return dict(zip(self.numbers[rows].tolist(), rows.tolist(), strict=True))

    def idf(self, terms: Array) -> Array:
        frequency = np.maximum(self.texts.settled.frequency(terms), 1)
        idf: Array = np.log((self.settled_rows + 10) / (frequency + 1), dtype=np.float32)
        return idf

    def rarity(self, terms: Array) -> Array:
        """What each term weighs. Words that reporters also put in titles name subjects; "actually" does not."""
        rarity, frequency, channels = self.idf(terms), self.texts.settled.frequency, terms >> HASH_BITS
        words = channels == Channel.WORDS
        in_titles, anywhere = frequency(moved_to(Channel.TITLE, terms[words])), frequency(terms[words])
        rarity[words] *= np.sqrt((in_titles + _TITLE_PRIOR[0]) / (anywhere + _TITLE_PRIOR[1]))
        # Here rare terms would drown the stock phrases that tell a wish from a question.
        rarity[(channels == Channel.PAIRS) | (channels == Channel.TOKENS)] **= 0.5
        return rarity

    def updated(self, precedents: Sequence[Precedent], gone: Collection[int] = ()) -> "Corpus":
        """Only new or edited text is read."""
        touched = {*gone, *(each.issue.number for each in precedents)}
        rows, lessons = self.rows_of(touched), self.lessons
        outcomes, numbers, times = list(self.outcomes), self.numbers.copy(), self.times.copy()
        numbers[list(rows.values())] = 0
        lessons += len(rows.keys() & gone)
        links = {number: each for number, each in self.links.items() if number not in touched}
        links |= {each.issue.number: each.originals for each in precedents if each.originals}
        unread, threads = [], {}
        for precedent in precedents:
            new, row = _outcome(precedent), rows.get(precedent.issue.number)
            before = ((), ()) if row is None else (outcomes[row].labels, outcomes[row].assignees)
            lessons += before != (new.labels, new.assignees)
            if row is None or outcomes[row].key != new.key:
                row = len(outcomes)
                unread.append(precedent.issue)
                outcomes.append(new)
            else:
                outcomes[row], numbers[row], times[:, row] = new, new.number, _times(precedent.issue)
            threads[row] = precedent.remarks
        corpus = replace(self, outcomes=outcomes, numbers=numbers, times=times, links=links, lessons=lessons)
        corpus = corpus._extended(unread) if unread else corpus
        return replace(corpus, threads=self.threads.updated(threads, self.rarity))

    def understood(self, vectors: Vectors) -> "Corpus":
        """With the meanings that have been worked out since."""
        if not self.meanings:
            return self
        rows = np.flatnonzero(~self.meanings.known & (self.numbers > 0)).tolist()
        found = {row: vector for row in rows if (vector := vectors.get(self.outcomes[row].key))}
        return replace(self, meanings=self.meanings.filled(found)) if found else self

    def only(self, rows: Array) -> "Corpus":
        """Those rows in that order, without their threads."""
        return Corpus(
            Texts(self.texts.only(rows), rows=len(rows)),
            settled_rows=len(rows),
            outcomes=[self.outcomes[row] for row in rows.tolist()],
            numbers=self.numbers[rows],
            times=self.times[:, rows],
            lengths=self.lengths[:, rows],
            links=self.links,
            meanings=self.meanings and self.meanings.only(rows),
        )

    def settle(self) -> "Corpus":
        """Drops dead rows, and weighs every term afresh."""
        alive = self.numbers > 0
        corpus = self.only(np.flatnonzero(alive))
        lines, uses = corpus.texts.settled.channel(Channel.LINES).runs()
        return replace(
            corpus,
            texts=replace(corpus.texts, settled=corpus.texts.settled.weighed(corpus.rarity)),
            threads=self.threads.settle(alive, corpus.rarity),
            template=frozenset(lines[uses >= _template_uses(len(corpus))].tolist()),
        )

    def _extended(self, issues: Sequence[Issue]) -> "Corpus":
        """With a row for each of `issues`."""
        template = self.template
        if len(issues) > len(self):  # most of the tracker is new, so its templates are not known yet
            uses = Counter(line for issue in issues for line in line_terms(issue))
            needed = _template_uses(len(self) + len(issues))
            template |= {line for line, count in uses.items() if count >= needed}
        added = Postings.of((document_of(issue, template) for issue in issues), len(self)).weighed(self.rarity)
        counted = map(added.channel, (Channel.WORDS, Channel.ERRORS, Channel.TITLE))
        lengths = [np.bincount(each.rows - len(self), each.counts, len(issues)) for each in counted]
        return replace(
            self,
            texts=self.texts.extended(added, len(issues)),
            template=template,
            numbers=np.r_[self.numbers, [issue.number for issue in issues]],
            times=np.c_[self.times, np.array(list(map(_times, issues))).T],
            lengths=np.c_[self.lengths, np.array(lengths, np.float32)],
            meanings=self.meanings and self.meanings.extended(len(issues)),
        )


def key_of_text(issue: Issue) -> int:
    """Changes when the issue is edited."""
    return issue.number << 32 | crc32(issue.text.encode(errors="replace"))


def _outcome(precedent: Precedent) -> IssueOutcome:
    issue = precedent.issue
    return IssueOutcome(
        issue.number,
        key_of_text(issue),
        issue.author.login,
        precedent.labels + precedent.options,
        precedent.unjudged,
        precedent.assignees,
        bool(issue.assignees) and not precedent.assignees,
        precedent.originals,
    )


def _times(issue: Issue) -> tuple[float, float]:
    return days(issue.created_at), np.inf if issue.state == "open" else days(issue.closed_at or issue.updated_at)


def _template_uses(rows: int) -> float:
    return float(np.clip(_TEMPLATE_SHARE * rows, *_TEMPLATE_USES))
