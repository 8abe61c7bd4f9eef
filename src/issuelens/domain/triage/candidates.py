"""The issues that may be the same problem: where to seek them, which are ruled out, and what to show of each."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import timedelta

from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.history.duplicates import means_duplicate
from issuelens.domain.history.mirror import Thread
from issuelens.domain.prompts import size, trim
from issuelens.domain.refs import repositories_named_in
from issuelens.domain.text.lines import lines_of
from issuelens.domain.text.markdown import HTML_COMMENT, links, parse, prose
from issuelens.domain.text.signatures import is_frame, specific_errors, stable
from issuelens.domain.tracker.issues import Issue

_WORD = re.compile(r"[^\W\d]\w{2,}")
_CHARACTERS_READ = 12_000
_LINE_BYTES = 200
_SHARED_LINES = 8
_FRAME_WORTH = 0.25
_LAST_WORD_BYTES = 160
_AROUND_CLOSING = timedelta(days=1)


class Comparison:
    """Picks the lines of each candidate that are most like the new issue.

    A line scores by the words that it shares with `issue`, and rare words score most. A form's headings and a tool's
    usual output, which every candidate has, thus count for nothing.
    """

    def __init__(self, issue: Issue, others: Sequence[Issue]) -> None:
        own = _lines(issue)
        self._same = {stable(line) for line in own}
        self._lines = {other.ref.key: {line: _words(line) for line in _lines(other)} for other in others}
        having = Counter(word for lines in self._lines.values() for word in set[str]().union(*lines.values()))
        shared = _words("\n".join([issue.title, *own])) & having.keys()
        self._worth = {word: math.log((len(others) + 1) / having[word]) ** 2 for word in shared}

    def excerpt(self, other: Issue, limit: int) -> list[str]:
        """At most `limit` bytes, in their own order. `=` marks a line that the new issue has too, but for numbers.

        Its own first error is there even if it is not shared, since a different error is what rules a match out.
        """
        lines = self._lines[other.ref.key]
        error = next(iter(specific_errors("\n".join(lines)).values()), None)
        first = [line for line in lines if error and line.startswith(error)][:1]
        shown: dict[str, str] = {}
        for line in dict.fromkeys([*first, *self._most_shared(lines), *lines]):
            text = trim(f"{'=' if stable(line) in self._same else '|'} {line}", min(limit - 1, _LINE_BYTES))
            if size(text) >= limit:
                break
            shown[line] = text
            limit -= size(text) + 1
            if limit < _LINE_BYTES // 4:
                break
        return [shown[line] for line in lines if line in shown]

    def _most_shared(self, lines: dict[str, set[str]]) -> list[str]:
        """Picks lines one by one, each for the shared words that it adds.

        Stack frames count less, as many match by chance.
        """
        unseen, chosen = dict(self._worth), list[str]()
        scale = {
            line: (_FRAME_WORTH if is_frame(line) else 1) / math.sqrt(len(words) + 3)
            for line, words in lines.items()
            if not words.isdisjoint(unseen)
        }
        while len(chosen) < _SHARED_LINES:
            gains = {line: factor * sum(unseen.get(word, 0) for word in lines[line]) for line, factor in scale.items()}
            if not any(gains.values()):
                break
            chosen.append(best := max(gains, key=gains.__getitem__))
            unseen = {word: worth for word, worth in unseen.items() if word not in lines[best]}
        return chosen


def ending_of(thread: Thread) -> str:
    """The pull requests and the commit that fix it, and the last thing said as it was closed."""
    issue, closing = thread.issue, thread.closing
    fixes = [fix for fix in thread.fixes if fix.state != "closed"][-2:]
    facts = [f"{fix.state} pull request #{fix.pull} says that it fixes it" for fix in fixes]
    facts += [f"closed by commit {closing.subject[:12]}"] if closing and closing.subject else []
    if closed_at := issue.closed_at:
        said = [it for it in thread.remarks if it.by_person and abs(it.created_at - closed_at) <= _AROUND_CLOSING]
        for remark in sorted(said, key=lambda each: (each.by_maintainer, -abs(each.created_at - closed_at)))[-1:]:
            facts.append(f"{remark.author.login} said: {trim(' '.join(remark.text.split()), _LAST_WORD_BYTES)}")
    return "; ".join(facts)


def _lines(issue: Issue) -> list[str]:
    text = HTML_COMMENT.sub("", trim(issue.body, _CHARACTERS_READ))
    lines = (" ".join(line.split()) for line in lines_of(text))
    return [line for line in lines if _WORD.search(line) and not line.startswith(("```", "~~~"))]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def repositories_in_policy(policy: str, home: str) -> dict[str, bool]:
    """Each name, and whether it surely means a repository. "launch/configuration" has that shape too."""
    page = parse(policy)
    text = prose(page, without={"struck"})
    set_apart = {*text.lower().replace("\t", "\n").splitlines()}
    set_apart.update(each.text.lower() for each in page.find("code") if "." not in each.text)
    linked = repositories_named_in("\n".join(links(page)))
    set_apart.update(name.lower() for name in linked)
    owners = {name.partition("/")[0] for name in [home.lower(), *set_apart] if "/" in name}
    return {name: name.lower().partition("/")[0] in owners for name in [*repositories_named_in(text), *linked]}


def rejected_originals(state: IssueState, disliked: Collection[int]) -> set[str]:
    """`disliked` holds the ids of our comments to which a maintainer gave a 👎."""
    overrulings = [
        event.at
        for event in state.timeline.events
        if event.kind in ("reopened", "unmarked_as_duplicate")
        or (event.kind == "unlabeled" and means_duplicate(event.subject))
    ]
    return {name for kind, name in state.rejected if kind == "duplicate"} | {
        original
        for ours in state.ours()
        if ours.stamp.undone or ours.comment.id in disliked or any(at >= ours.comment.created_at for at in overrulings)
        for original in ours.stamp.originals
    }
