"""A repository's first `.github/issuelens.yml`. Names are quoted, so that none can become a setting."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import yaml

from issuelens.domain.history.backtest import Backtest
from issuelens.domain.history.duplicates import means_duplicate
from issuelens.domain.history.findings import kinds_to_review, poor_labels
from issuelens.domain.rules.proposing import ProposedRule
from issuelens.domain.text.strict_yaml import normalised
from issuelens.domain.tracker.label_names import gates_automation, names_an_outcome

_SHOWN = 12
_VERDICTS = re.compile(
    r"(?<![a-z])(?:won.?t.?(?:fix|do)|invalid|spam|stale|not.planned|(?:as|by).design(?:ed)?|good.first.issue|help.wanted)"
    r"(?![a-z])",
    re.IGNORECASE,
)
_HANDS_OFF = re.compile(r"(?<![a-z])(?:no|skip|do.?n.?t|do.not).(?:triage|bots?|automation)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Survey:
    labels: Sequence[str] = ()
    owner_files: Sequence[str] = ()
    people: Sequence[str] = ()
    """Owners of areas, then whoever was assigned most of late."""
    has_suggestions: bool = False
    rules: Sequence[ProposedRule] = ()


def starter_policy(survey: Survey, backtest: Backtest | None = None) -> str:
    """Whatever the backtest does not support starts in review."""
    barred = dict.fromkeys(
        [*filter(_VERDICTS.search, survey.labels), *poor_labels(backtest.labels if backtest else ())]
    )
    gates = [label for label in survey.labels if gates_automation(label)]
    gated = f"  # These can start automation, so they need a maintainer's request anyway: {_names(gates)}\n"
    sources = f"past assignments and {_names(survey.owner_files)}" if survey.owner_files else "past assignments"
    people = f"  # Likely people: {_names(survey.people)}\n" if survey.people else ""
    offered = "GitHub offers them here." if survey.has_suggestions else "GitHub does not offer them here yet."
    return f"""\
# How IssueLens works here. Only `version` is required. Check a change with `issuelens config check`.
version: 1

# Code enforces these, and each can only take something away. In a name, `*` matches anything.
limits:
  # Labels that are a maintainer's decision, or that the backtest found too often wrong.
{gated if gates else ""}  never_label: {_names(barred)}

  # Assignees come from {sources}. List anyone who should be left out.
{people}  never_assign: []

  # Nothing is written to an issue that has one of these labels or authors, such as "*[bot]".
  skip_labels: {_names(filter(_HANDS_OFF.search, survey.labels))}
  skip_authors: []

  # Kinds of write that wait for a maintainer, or are off: label, type, field, assign, comment, close, react, wiki.
{_review(backtest)}
  disable: []
{_rules(survey.rules)}
# Ask reporters for what is missing, remind them once, and then propose closing. The label must exist.
# follow_up:
#   label: needs-info
#   remind_after_days: 14
#   propose_closing_after_days: 30

# Show held writes and history's guesses on the issue, as suggestions to approve with one click.
# {offered} To use them, remove the next line's `#`.
# suggestions: true

# Your own criteria, in Markdown. With no model to read such a file, that capability only suggests.
# The others are assignment, duplicate_detection, criticality, planning, notification_content and team_memory.
# instructions:
#   labeling:
#     path: .github/issuelens/labels.md
"""


def may_be_a_rules_label(label: str) -> bool:
    """Not one that is a maintainer's decision."""
    return not (gates_automation(label) or names_an_outcome(label) or means_duplicate(label) or _VERDICTS.search(label))


def _review(backtest: Backtest | None) -> str:
    findings = backtest.findings if backtest else ()
    if backtest:
        notes = [f"The backtest of {backtest.at:%Y-%m-%d} found this. Run `issuelens eval` to check again."]
        notes += [f"{each.title}: {each.advice}. {' '.join(each.sentences)}" for each in findings]
    else:
        notes = ["No backtest supports these yet. `issuelens eval` says which you can take out."]
    # Line breaks are taken out, so that a field's name cannot end the comment.
    lines = [line for note in notes for line in textwrap.wrap(" ".join(note.split()), 110, subsequent_indent="  ")]
    return "\n".join([*(f"  # {line}" for line in lines), f"  review: [{', '.join(kinds_to_review(findings))}]"])


def _rules(proposed: Sequence[ProposedRule]) -> str:
    lines = ["", "# Your recent issues bear these out. They need no model, and `issuelens eval` scores them.", "rules:"]
    for each in proposed:
        lines.append(f"  # Right for {each.right} of {each.out_of} issues.")
        for place, (key, text) in enumerate(msgspec.to_builtins(each.rule).items()):
            lines.append(f"  {' ' if place else '-'} {key}: {_names([text])[1:-1]}")
    return "\n".join([*lines, ""]) if proposed else ""


def _names(names: Iterable[str]) -> str:
    shown = list(names)[:_SHOWN]
    style: dict[str, Any] = {"default_flow_style": True, "default_style": '"', "width": math.inf}
    text: str = yaml.safe_dump(shown, allow_unicode=True, **style)
    if text != normalised(text):  # reading the policy would change a name, unless it is escaped
        text = yaml.safe_dump(shown, **style)
    return text.strip()
