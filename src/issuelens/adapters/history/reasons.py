"""Tells people why two issues matched."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.postings import Texts
from issuelens.adapters.history.text import Array, Channel, days, document_of, joined, spellings, term
from issuelens.domain.history.threads import Remark
from issuelens.domain.text.signatures import error_lines, top_frames
from issuelens.domain.tracker.issues import Issue

_EXPLAINED = 15_000  # characters of a body
_WORDS_NAMED = 4
_EVERYDAY_SHARE, _EVERYDAY_USES = 0.4, 10
"""A word that this share of the issues hold, and so many, explains nothing. That is "the" in any language."""

Words = dict[str, float]
"""With what each weighs, heaviest first."""


def reasons(corpus: Corpus, issue: Issue, others: Sequence[tuple[Issue, Sequence[Remark]]]) -> list[tuple[str, ...]]:
    """For each of `others`, given with its comments. The shared words come from the index, which has read them all."""
    ours, spelled = document_of(issue, corpus.template), spellings(issue.text)
    errors, frames = error_lines(issue.body[:_EXPLAINED]), top_frames(issue.body[:_EXPLAINED], issue.repository)
    everyday = corpus.texts.settled.frequency(ours.terms) >= max(_EVERYDAY_SHARE * corpus.settled_rows, _EVERYDAY_USES)
    terms = np.sort(ours.terms[np.isin(ours.terms, list(spelled)) & ~everyday])
    counts = dict(zip(ours.terms.tolist(), ours.counts.tolist(), strict=True))
    rarity = dict(zip(terms.tolist(), corpus.rarity(terms).tolist(), strict=True))

    def shared(texts: Texts, wanted: Array) -> dict[int, Words]:
        found = texts.holding(terms, wanted)
        entries = zip(found.rows.tolist(), found.terms.tolist(), found.counts.tolist(), strict=True)
        weighed = ((min(count, counts[each]) ** 0.5 * rarity[each], row, spelled[each]) for row, each, count in entries)
        by_row: dict[int, Words] = defaultdict(dict)
        for weight, row, word in sorted(weighed, reverse=True):
            by_row[row].setdefault(word, weight)
        return by_row

    wanted = np.isin(corpus.numbers, [other.number for other, _ in others])
    in_issues = {int(corpus.numbers[row]): words for row, words in shared(corpus.texts, wanted).items()}
    threads, in_comments = corpus.threads, defaultdict(list)
    for row, words in shared(threads.texts, np.r_[wanted, False][threads.issues]).items():
        in_comments[int(corpus.numbers[threads.issues[row]])].append((threads.times[row], words))

    def same_failure(text: str, where: str = "") -> list[str]:
        same = [line for key, line in error_lines(text).items() if key in errors] if errors else []
        said = [f"the same error{where}: {line[:120]}" for line in same[:1]]
        if frames and frames == top_frames(text, issue.repository):
            said.append(f"the same top stack frames{where}")
        return said

    def named(words: Words) -> str:
        return ", ".join((list(words) if issue.text.isascii() else joined(words, issue.text))[:_WORDS_NAMED])

    def explain(other: Issue, remarks: Sequence[Remark]) -> tuple[str, ...]:
        words = in_issues.get(other.number, {})
        news = ((at, {w: each[w] for w in each if w not in words}) for at, each in in_comments[other.number])
        at, added = max(news, key=lambda each: sum(each[1].values()), default=(None, {}))
        comment = next((each.text for each in remarks if days(each.created_at) == at), "")
        said = same_failure(other.body[:_EXPLAINED]) or same_failure(comment, " in a comment")
        if term(Channel.LINKS, str(other.number)) in ours.terms and other.repository == issue.repository:
            said.append("the report refers to it")
        if words:
            said.append(f"shares {named(words)}")
        if sum(added.values()) > sum(words.values()) / 2:
            said.append(f"a comment there mentions {named(added)}")
        return tuple(said) or ("says something similar in other words" if corpus.meanings else "is worded alike",)

    return [explain(*each) for each in others]
