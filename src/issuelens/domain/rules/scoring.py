"""How often people, in the past, decided what a rule would have."""

from collections.abc import Sequence

from issuelens.domain.history.backtest import Measure, share
from issuelens.domain.history.mirror import Precedent
from issuelens.domain.policy.rule import Outcome, Rule
from issuelens.domain.refs import has_name
from issuelens.domain.rules.matching import Facts
from issuelens.domain.tracker.fields import TYPE, option_name


def score_rules(rules: Sequence[Rule], precedents: Sequence[Precedent]) -> list[Measure]:
    """For each rule, the share of issues that it matches, and then how often each thing that it gives was right."""
    matched: list[list[Precedent]] = [[] for _ in rules]
    for precedent in precedents if rules else ():
        facts = Facts(precedent.issue)
        for rule, found in zip(rules, matched, strict=True):
            found.extend([precedent] * facts.meet(rule))
    measures = []
    for number, (rule, found) in enumerate(zip(rules, matched, strict=True), 1):
        reach = round(len(found) / len(precedents), 3)
        measures.append(Measure(f"Rule {number}: {rule.condition}", reach, len(precedents)))
        for outcome, names in rule.outcomes.items():
            # An issue gets each of the labels, but only one of the owners.
            for wanted in () if outcome == "reply" else zip(names) if outcome == "label" else [names]:
                name = f"Rule {number}: {outcome} {' or '.join(wanted)} was right"
                hits, usual = (agreement(outcome, wanted, each) for each in (found, precedents))
                measures.append(share(name, hits, usual, "any issue"))
    return measures


def agreement(outcome: Outcome, names: Sequence[str], precedents: Sequence[Precedent]) -> list[bool]:
    """For each issue on which people decided such a thing, whether they chose one of the names.

    A label that automation set may be the rule's own work, so that issue counts neither for nor against.
    """
    return [
        any(has_name(chosen, name) for name in names)
        for each in precedents
        if (chosen := decided(outcome, each)) and not (outcome == "label" and has_name(each.unjudged, names[0]))
    ]


def decided(outcome: Outcome, precedent: Precedent) -> tuple[str, ...]:
    if outcome == "type":
        name = precedent.issue.type
        return (name,) if name and option_name(TYPE, name) not in precedent.unjudged else ()
    return precedent.labels if outcome == "label" else precedent.assignees
