"""Proposes rules from history: a form's answer or a title's tag that nearly always went with one label or type."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct, convert

from issuelens.domain.history.mirror import Precedent
from issuelens.domain.policy.rule import PARTS, Outcome, Rule
from issuelens.domain.rules.matching import Facts
from issuelens.domain.rules.scoring import agreement, decided

MAX_PROPOSED = 15
_FEWEST_CASES = 8
_PRECISION = 0.9
_COMMON = 0.5
"""If this share of the other issues has the outcome too, the condition does not explain it."""
_LONGEST_TEXT = 60
_TITLE_TAG = re.compile(r"\[[^\]*\n]{1,30}\]|[\w./-]{1,20}:(?= )")
_VERSIONED = re.compile(r"([^\W\d]{3,}) (?:\w+ )?v?\d")
"""Such as "Windows 11", which says the same as "Windows Server 2022"."""
_OUTCOMES: tuple[Outcome, ...] = ("label", "type")
"""No rule for owners is proposed: people change roles, and history keeps up with that where a rule would not."""


class ProposedRule(Struct, frozen=True):
    rule: Rule
    right: int
    out_of: int


def propose_rules(precedents: Sequence[Precedent], may_label: Callable[[str], bool]) -> list[ProposedRule]:
    """The rules with the most supporting issues first, without those that an earlier rule covers."""
    facts = [Facts(each.issue) for each in precedents]
    holders: dict[tuple[str, str], list[int]] = defaultdict(list)
    spelt: dict[tuple[str, str], tuple[str, str]] = {}
    for place, precedent in enumerate(precedents):
        for subject, pattern in set(_conditions(precedent, facts[place])):
            holders[key := (subject.casefold(), pattern.casefold())].append(place)
            spelt[key] = subject, pattern
    found: list[tuple[ProposedRule, set[int]]] = []
    for key, places in sorted(holders.items(), key=lambda each: (each[0][1].endswith("*"), each[0])):
        if len(places) >= _FEWEST_CASES:
            subject, pattern = spelt[key]
            probe = Rule(field=subject, matches=pattern, reply="any")
            met = {place for place, each in enumerate(facts) if each.meet(probe)}
            found += [(each, met) for each in _borne_out(subject, pattern, precedents, met, may_label)]
    kept: list[tuple[ProposedRule, set[int]]] = []
    for new, met in sorted(found, key=lambda each: -each[0].right):
        if not any(old.rule.outcomes == new.rule.outcomes and met <= covered for old, covered in kept):
            kept.append((new, met))
    return [each for each, _ in kept[:MAX_PROPOSED]]


def _conditions(precedent: Precedent, facts: Facts) -> Iterator[tuple[str, str]]:
    if tag := _TITLE_TAG.match(precedent.issue.title.strip()):
        yield "title", f"{tag[0]}*"
    for question, answers in facts.answers.items():
        for answer in answers if len(question) <= _LONGEST_TEXT and question not in ("", *PARTS) else ():
            if 0 < len(answer.strip()) <= len(answer) <= _LONGEST_TEXT and answer.isprintable() and "*" not in answer:
                yield question, answer
                if versioned := _VERSIONED.match(answer):
                    yield question, f"{versioned[1]}*"


def _borne_out(
    subject: str, pattern: str, precedents: Sequence[Precedent], places: set[int], may_label: Callable[[str], bool]
) -> Iterator[ProposedRule]:
    matched = [precedents[place] for place in sorted(places)]
    others = [each for place, each in enumerate(precedents) if place not in places]
    for outcome in _OUTCOMES:
        for name, count in Counter(name for each in matched for name in decided(outcome, each)).most_common(3):
            hits = agreement(outcome, [name], matched)
            if count < max(_FEWEST_CASES, _PRECISION * len(hits)) or (outcome == "label" and not may_label(name)):
                continue
            # Without others to compare with, a tick box that everyone must tick would pass for a cause.
            elsewhere = agreement(outcome, [name], others)
            if elsewhere and sum(elsewhere) < _COMMON * len(elsewhere):
                condition = {"title": pattern} if subject == "title" else {"field": subject, "matches": pattern}
                yield ProposedRule(convert(condition | {outcome: name}, Rule), count, len(hits))
