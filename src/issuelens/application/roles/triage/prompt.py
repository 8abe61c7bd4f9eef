"""Triage's evidence as the model sees it."""

from collections.abc import Collection

from issuelens.application.evidence.issue import describe, issue_sections, policy_sections
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.history.advice import Similar
from issuelens.domain.prompts import Section, trim
from issuelens.domain.refs import matches_any
from issuelens.domain.triage.verdict import TriageEvidence

_MAX_CANDIDATES = 8
_CANDIDATE_BYTES = 600
_LABELS_DESCRIBED = 40


def triage_sections(evidence: TriageEvidence, kinds: Collection[EffectKind]) -> list[Section]:
    home = evidence.state.issue.repository
    wanted = ["matches", *(name for kind, name in (("label", "labels"), ("assign", "assignees")) if kind in kinds)]
    wanted.append("a comment for the reporter" if "comment" in kinds else "no comment")
    return [
        Section("Wanted", f"{', '.join(wanted)}. The repository is {home}.", True, 2),
        *evidence_sections(evidence, kinds),
    ]


def evidence_sections(evidence: TriageEvidence, kinds: Collection[EffectKind]) -> list[Section]:
    candidates = (_candidate(each, evidence.state.issue.repository) for each in evidence.candidates[:_MAX_CANDIDATES])
    return [
        *policy_sections(evidence.policy.values()),
        *issue_sections(evidence.state),
        Section("Similar issues", "\n\n".join(candidates), weight=5),
        Section("Labels", _labels(evidence) if "label" in kinds else "", weight=3),
        Section("Possible owners", _owners(evidence) if "assign" in kinds else "", weight=2),
    ]


def _candidate(similar: Similar, home: str) -> str:
    lines = [describe(similar.issue, home), f"Matched on: {'; '.join(similar.reasons)}"]
    return "\n".join([*lines, trim(similar.issue.body.strip(), _CANDIDATE_BYTES)])


def _labels(evidence: TriageEvidence) -> str:
    """History's guesses come first, so they are the last to be trimmed."""
    state = evidence.state
    odds = {each.name: each.probability for each in evidence.advice.labels}
    allowed = (label for label in state.labels if not matches_any(state.limits.never_label, label.name))
    labels = sorted(allowed, key=lambda label: -odds.get(label.name, 0))
    lines = [
        label.name
        + (f" (history: {odds[label.name]:.0%})" if label.name in odds else "")
        + (f": {label.description[:100]}" if label.description and rank < _LABELS_DESCRIBED else "")
        for rank, label in enumerate(labels)
    ]
    return "\n".join(lines)


def _owners(evidence: TriageEvidence) -> str:
    lines = [f"{owner.login}: {owner.reason}" for owner in evidence.owners]
    lines += [f"{each.name} (history: {each.probability:.0%}): {each.reason}" for each in evidence.advice.owners[:5]]
    lines += [f"{login} is away" for login in evidence.away]
    return "\n".join(lines)
