"""How a repository uses its labels and its forms, learned from its history. Triage and the backtest both obey this."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import combinations

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.history.advice import Advice, Suggestion
from issuelens.domain.history.duplicates import means_duplicate
from issuelens.domain.history.mirror import Precedent
from issuelens.domain.history.options import OptionCustoms, learn_option_customs
from issuelens.domain.refs import has_name, matches_any, same_name
from issuelens.domain.text.answers import says_nothing
from issuelens.domain.text.markdown import HTML_COMMENT
from issuelens.domain.tracker.fields import is_option
from issuelens.domain.tracker.issues import Issue
from issuelens.domain.tracker.label_names import means_waiting, names_an_outcome, scale_of

LEARNED_FROM = 1500
"""Customs are learned from this many recent issues: enough to see them, and few enough to follow change."""
_AT_CLOSING = timedelta(hours=1)
_FEWEST_CASES = 3
_EXPECTED_MEETINGS = 4
_FEWEST_WORDS = 3
_KNOWS_THE_VOCABULARY = 100
"""After this many issues, a word that none of them has is likelier to be noise than news."""
_TITLE_TAG = re.compile(r"\A\s*(?:\[[^\]\n]{0,30}\]:?|\w{1,20}:\s*\Z)")
_NOT_TYPED = re.compile(
    rf"{HTML_COMMENT.pattern}|^(?:#{{1,6}} |[-*] \[ \] )[^\n]*|_No response_", re.DOTALL | re.MULTILINE
)
_HEADING = re.compile(r"^#{1,6} ([^\r\n]+)", re.MULTILINE)
_ALTERNATIVES = re.compile(r" (?:or|and) |/")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]+")


class Customs(Struct, frozen=True):
    """Label names are in lower case."""

    outcomes: frozenset[str] = frozenset()
    """Labels that people set as they close an issue."""
    openers: frozenset[str] = frozenset()
    """Labels that people set on open issues, whatever their names suggest."""
    rivals: frozenset[tuple[str, str]] = frozenset()
    """Sorted pairs of labels that are both common, yet hardly ever on the same issue."""
    companions: frozenset[tuple[str, str]] = frozenset()
    """Pairs of labels that are often on the same issue, even if their names suggest that they exclude each other."""
    form_lines: frozenset[str] = frozenset()
    """Lines that many reports have, which must come from a template."""
    form_labels: frozenset[tuple[str, str]] = frozenset()
    """Headings of forms, each with a label that most issues with that heading got."""
    groups: tuple[tuple[str, ...], ...] = ()
    """Policy's `exclusive_labels`."""
    triggers: tuple[tuple[str, str], ...] = ()
    """Patterns of the labels that workflows listen for, each with its workflow's path."""
    options: OptionCustoms = OptionCustoms()
    form_titles: frozenset[str] = frozenset()
    """The words of the templates' names and ready-made titles."""
    issues_seen: int = 0

    def with_template(self, titles: str, body: str) -> "Customs":
        """Adds one of the repository's templates, which a young tracker's history does not show yet."""
        lines = self.form_lines.union(line.strip() for line in _NOT_TYPED.sub("", body).splitlines())
        return replace(self, form_lines=lines, form_titles=self.form_titles.union(_WORD.findall(titles.casefold())))

    def objection(self, label: str, present: Iterable[str]) -> str | None:
        """Why triage should not add the label to an issue that has the `present` ones, or None."""
        name = label.casefold()
        if stated := self.stated_objection(label, present := tuple(present)):
            return stated
        if successor := self.options.successor_of(label):
            return f"people here now set {successor} instead"
        is_outcome = name in self.outcomes or (names_an_outcome(name) and name not in self.openers)
        if is_outcome and not means_duplicate(name):  # that one has its own, stricter rule
            return "that label records how an issue ended"
        rival = next((other for other in present if self._are_rivals(name, other.casefold())), None)
        return rival and f"it does not go together with {rival}"

    def stated_objection(self, label: str, present: Sequence[str]) -> str | None:
        """By the repository's workflows and policy alone, with nothing learned or guessed."""
        if workflow := next((path for pattern, path in self.triggers if matches_any([pattern], label)), None):
            return f"{workflow} listens for that label, so a maintainer must ask for it"
        groups = [group for group in self.groups if matches_any(group, label)]
        rivals = (other for group in groups for other in present if matches_any(group, other))
        return next((f"it does not go together with {each}" for each in rivals if not same_name(each, label)), None)

    def typed_in(self, issue: Issue) -> str:
        """The report without its form."""
        return f"{_TITLE_TAG.sub('', issue.title)}\n{self.typed_body(issue)}"

    def typed_body(self, issue: Issue) -> str:
        lines = (line for line in _NOT_TYPED.sub("", issue.body).splitlines() if line.strip() not in self.form_lines)
        return "\n".join(lines)

    def is_blank(self, issue: Issue, *, is_like_another: bool) -> bool:
        """Whether the report gives nothing to judge by, such as an untouched template or keys struck at random."""
        title = set(_WORD.findall(_TITLE_TAG.sub("", issue.title).casefold()))
        # One word, such as "Issue", over a body that says nothing is only there because GitHub requires a title.
        is_a_filler = title <= self.form_titles or (len(title) == 1 and bool(_WORD.search(issue.body)))
        words = {*(() if is_a_filler else title), *_WORD.findall(self.typed_body(issue).casefold())}
        is_unheard_of = len(words) < _FEWEST_WORDS and self.issues_seen >= _KNOWS_THE_VOCABULARY and not is_like_another
        return is_unheard_of or says_nothing(" ".join(words), needs_facts=True)

    def can_judge(self, issue: Issue) -> bool:
        """Whether the report has enough words of its own.

        Without them, history would just guess the commonest label.
        """
        return len(set(_WORD.findall(self.typed_in(issue)[:2000].casefold()))) >= _FEWEST_WORDS

    def fitting(self, suggestions: Iterable[Suggestion], issue: Issue) -> tuple[Suggestion, ...]:
        """History's labels, best first, without those that the issue has or that it should not get."""
        kept: list[Suggestion] = []
        for each in suggestions if self.can_judge(issue) else ():
            if not (
                is_option(each.name) or has_name(issue.labels, each.name) or self.objection(each.name, issue.labels)
            ):
                beaten = self.objection(each.name, (better.name for better in kept if better.likely))
                if beaten:
                    each = replace(each, likely=False, calibrated=False)
                elif each.sure and self._is_only_in_the_form(each.name, issue):
                    each = replace(each, calibrated=False)
                kept.append(each)
        return tuple(kept)

    def best_options(self, suggestions: Sequence[Suggestion], issue: Issue) -> tuple[Suggestion, ...]:
        return self.options.best(suggestions, issue) if self.options.options and self.can_judge(issue) else ()

    def narrowed(self, advice: Advice, issue: Issue) -> Advice:
        owners = (each for each in advice.owners if self.can_judge(issue) and not has_name(issue.assignees, each.name))
        return replace(advice, labels=self.fitting(advice.labels, issue), owners=tuple(owners))

    def _is_only_in_the_form(self, label: str, issue: Issue) -> bool:
        """Whether the label's name occurs only in an ambiguous heading, such as "Bugs and feature requests"."""
        name = label.casefold()
        naming = [each for each in _headings(issue) if name in each]
        is_telling = any((each, name) in self.form_labels or not _ALTERNATIVES.search(each) for each in naming)
        return bool(naming) and not is_telling and name not in self.typed_in(issue).casefold()

    def _are_rivals(self, one: str, other: str) -> bool:
        if same_name(one, other):
            return False
        pair = (min(one, other), max(one, other))
        by_name = scale_of(one) is not None and scale_of(one) == scale_of(other)
        return pair in self.rivals or (by_name and pair not in self.companions)


def learn_customs(precedents: Sequence[Precedent]) -> Customs:
    outcomes, openers = _by_timing(precedents)
    rivals, companions = _by_company(precedents, outcomes)
    lines, labels = _form_lines(precedents), _form_labels(precedents)
    options = learn_option_customs(precedents)
    return Customs(outcomes, openers, rivals, companions, lines, labels, options=options, issues_seen=len(precedents))


def _by_timing(precedents: Sequence[Precedent]) -> tuple[frozenset[str], frozenset[str]]:
    timings = Counter(timing for each in precedents for timing in _timings(each))
    outcomes, openers = set(), set()
    for name in {name for name, _ in timings}:
        late, early = timings[name, True], timings[name, False]
        if late >= max(_FEWEST_CASES, 4 * early):
            outcomes.add(name)
        # An issue may stay open for a while after `wontfix`, so it takes many cases to overrule a name.
        elif early >= max(10, 4 * late) and not _all_closed(precedents, name):
            openers.add(name)
    return frozenset(outcomes), frozenset(openers)


def _timings(precedent: Precedent) -> Iterator[tuple[str, bool]]:
    """Each label, and whether it was set as the issue was closed, or later. Left out where that is not on record."""
    issue = precedent.issue
    for mark in precedent.marks:
        if mark.kind == "label" and not mark.removed:
            if issue.state == "open" or issue.closed_at is None:
                yield mark.subject.casefold(), False
            else:
                # Of an issue that was dealt with in minutes, every label is near the closing.
                near = min(_AT_CLOSING, (issue.closed_at - issue.created_at) / 10)
                yield mark.subject.casefold(), mark.at >= issue.closed_at - near


def _all_closed(precedents: Sequence[Precedent], name: str) -> bool:
    return not any(each.issue.state == "open" and has_name(each.issue.labels, name) for each in precedents)


def _by_company(
    precedents: Sequence[Precedent], outcomes: frozenset[str]
) -> tuple[frozenset[tuple[str, str]], frozenset[tuple[str, str]]]:
    """Learns rivals and companions.

    Temporary labels are skipped: they rarely meet others only because they come off.
    """
    sets = [sorted({name.casefold() for name in each.labels}) for each in precedents if each.labels]
    uses = Counter(name for names in sets for name in names)
    meetings = Counter(pair for names in sets for pair in combinations(names, 2))
    marks = (mark for each in precedents for mark in each.marks)
    removals = Counter(mark.subject.casefold() for mark in marks if mark.kind == "label" and mark.removed)
    lasting = [
        name
        for name, count in sorted(uses.items())
        if count >= _EXPECTED_MEETINGS and removals[name] * 2 < count and not (name in outcomes or means_waiting(name))
    ]
    rivals = (
        (one, other)
        for one, other in combinations(lasting, 2)
        if (by_chance := uses[one] * uses[other] / len(sets)) >= _EXPECTED_MEETINGS
        and meetings[one, other] <= by_chance / 10
        and _family(one) == _family(other)  # an area and a priority may miss each other by chance
    )
    companions = (
        pair for pair, count in meetings.items() if count >= max(_FEWEST_CASES, min(uses[each] for each in pair) / 4)
    )
    return frozenset(rivals), frozenset(companions)


def _family(label: str) -> str:
    prefix = re.match(r"[^/:]+[/:]|\w-", label)
    return prefix[0] if prefix else ""


def _headings(issue: Issue) -> set[str]:
    return {each.strip().casefold() for each in _HEADING.findall(issue.body[:3000])}


def _form_labels(precedents: Sequence[Precedent]) -> frozenset[tuple[str, str]]:
    labelled = [(_headings(each.issue), each.labels) for each in precedents if each.labels]
    uses = Counter(heading for headings, _ in labelled for heading in headings)
    pairs = Counter((each, name.casefold()) for headings, labels in labelled for each in headings for name in labels)
    return frozenset(pair for pair, count in pairs.items() if count >= max(_FEWEST_CASES, uses[pair[0]] / 2))


def _form_lines(precedents: Sequence[Precedent]) -> frozenset[str]:
    """Counts authors rather than issues, since one person may post the same text many times."""
    written = {
        (line.strip(), each.issue.author.login) for each in precedents for line in each.issue.body[:3000].splitlines()
    }
    authors = Counter(line for line, _ in written)
    return frozenset(line for line, count in authors.items() if count >= max(5, len(precedents) // 100))
