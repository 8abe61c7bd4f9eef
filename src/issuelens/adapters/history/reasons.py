"""Tells people why two issues matched."""

from collections.abc import Sequence

import numpy as np

from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.text import Channel, Document, comment_document, document_of, spellings, term
from issuelens.domain.history.threads import Remark
from issuelens.domain.text.signatures import error_lines, top_frames
from issuelens.domain.tracker.issues import Issue

_EXPLAINED = 15_000  # characters of a body
_WORDS_NAMED = 4
_COMMENTS_READ = 100
_EVERYDAY_SHARE, _EVERYDAY_USES = 0.4, 10
"""A word that this share of the issues hold, and so many, explains nothing. That is "the" in any language."""


def reasons(corpus: Corpus, issue: Issue, others: Sequence[tuple[Issue, Sequence[Remark]]]) -> list[tuple[str, ...]]:
    """For each of `others`, given with its comments."""
    ours, words = document_of(issue, corpus.template), spellings(issue.text)
    errors, frames = error_lines(issue.body[:_EXPLAINED]), top_frames(issue.body[:_EXPLAINED])
    everyday = max(_EVERYDAY_SHARE * corpus.settled_rows, _EVERYDAY_USES)

    def shared_with(theirs: Document) -> dict[str, float]:
        """The words of both, with what each weighs, heaviest first."""
        shared, here, there = np.intersect1d(ours.terms, theirs.terms, assume_unique=True, return_indices=True)
        weights = np.sqrt(np.minimum(ours.counts[here], theirs.counts[there])) * corpus.rarity(shared)
        telling = corpus.texts.settled.frequency(shared) < everyday
        pairs = sorted(zip(shared[telling].tolist(), weights[telling].tolist(), strict=True), key=lambda each: -each[1])
        return {words[each]: weight for each, weight in pairs if each in words}

    def same_failure(text: str, where: str = "") -> list[str]:
        same = [line for key, line in error_lines(text).items() if key in errors] if errors else []
        said = [f"the same error{where}: {line[:120]}" for line in same[:1]]
        return said + [f"the same top stack frames{where}"] * bool(frames and frames == top_frames(text))

    def explain(other: Issue, remarks: Sequence[Remark]) -> tuple[str, ...]:
        comments = [each.text for each in remarks if each.by_person][:_COMMENTS_READ]
        in_comments = (same_failure(text, " in a comment") for text in comments)
        said = same_failure(other.body[:_EXPLAINED]) or next(filter(None, in_comments), [])
        if term(Channel.LINKS, str(other.number)) in ours.terms and other.repository == issue.repository:
            said.append("the report refers to it")
        if shared := shared_with(document_of(other, corpus.template)):
            said.append(f"shares {', '.join(list(shared)[:_WORDS_NAMED])}")
        added = (
            {word: weight for word, weight in shared_with(comment_document(text)).items() if word not in shared}
            for text in comments
        )
        most = max(added, key=lambda each: sum(each.values()), default={})
        if sum(most.values()) > sum(shared.values()) / 2:
            said.append(f"a comment there mentions {', '.join(list(most)[:_WORDS_NAMED])}")
        return tuple(said) or ("says much the same in other words" if corpus.meanings else "is worded alike",)

    return [explain(*each) for each in others]
