"""Triage's evidence as the model sees it."""

from collections.abc import Collection, Sequence

from issuelens.application.evidence.issue import describe, issue_sections, policy_sections
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.history.advice import Similar
from issuelens.domain.model.verdicts import Names
from issuelens.domain.prompts import Section, trim
from issuelens.domain.refs import IssueRef, issues_named_in, matches_any
from issuelens.domain.tracker.fields import IssueField, option_name
from issuelens.domain.triage.candidates import Comparison
from issuelens.domain.triage.decision import MAX_UNASKED_LABELS
from issuelens.domain.triage.options import fields_to_fill
from issuelens.domain.triage.verdict import TriageEvidence

_IN_DETAIL = 5
_MAX_CANDIDATES = 20
_EXCERPT_BYTES = 500
_BRIEF_BYTES = 130
_LABELS_DESCRIBED = 40


def triage_sections(evidence: TriageEvidence, kinds: Collection[EffectKind], request: str = "") -> list[Section]:
    fields = fields_to_fill(evidence, kinds, request)
    home = evidence.state.issue.repository
    wanted = ["matches", *(name for kind, name in (("label", "labels"), ("assign", "assignees")) if kind in kinds)]
    wanted += ["fields"] * bool(fields)
    wanted.append("a comment for the reporter" if "comment" in kinds else "no comment")
    return [
        Section("Wanted", f"{', '.join(wanted)}. The repository is {home}.", True, 2),
        *evidence_sections(evidence, kinds),
        Section("Fields", _fields(evidence, fields), weight=2),
    ]


def triage_names(evidence: TriageEvidence, kinds: Collection[EffectKind], request: str) -> dict[str, Names]:
    """What the verdict can name. A request or a policy may ask for anyone, so either leaves the assignees open."""
    home = evidence.state.issue.repository
    issues = [*(each.issue.ref for each in evidence.candidates), *issues_named_in(request, home)]
    issues += [IssueRef(it.issue.repository, it.duplicate_of) for it in evidence.candidates if it.duplicate_of]
    most = None if request else MAX_UNASKED_LABELS  # and still fewer owners and matches are used
    names = {"matches.issue": Names([ref.seen_from(home) for ref in issues], complete=False, most=most)}
    names["labels.name"] = Names([label.name for label in evidence.state.labels], complete=not request, most=most)
    fields = fields_to_fill(evidence, kinds, request)
    names["fields.name"] = Names([option_name(field.name, each.name) for field in fields for each in field.options])
    policy = evidence.policy.get("assignment")
    if not (request or (policy and policy.content.strip())):
        owners = [*(each.login for each in evidence.owners), *(each.name for each in evidence.advice.owners)]
        names["assignees.name"] = Names(owners, most=most)
    unwanted = [field for kind, field in (("label", "labels.name"), ("assign", "assignees.name")) if kind not in kinds]
    if "comment" not in kinds:
        unwanted += ["analysis", "workaround", "question"]
    if not request:  # there is nothing to quote
        unwanted += ["labels.quote", "fields.quote", "assignees.quote", "limits.quote"]
        unwanted += ["rubric"] * (not any(each.content.strip() for each in evidence.policy.values()))
    return names | dict.fromkeys(unwanted, Names(()))


def evidence_sections(evidence: TriageEvidence, kinds: Collection[EffectKind]) -> list[Section]:
    return [
        *policy_sections(evidence.policy.values()),
        *issue_sections(evidence.state),
        Section("Its parent issue", describe(evidence.parent, evidence.parent.repository) if evidence.parent else ""),
        *candidate_sections(evidence, evidence.candidates[:_MAX_CANDIDATES]),
        Section("Labels", _labels(evidence) if "label" in kinds else "", weight=3),
        Section("Possible owners", _owners(evidence) if "assign" in kinds else "", weight=2),
    ]


def candidate_sections(evidence: TriageEvidence, candidates: Sequence[Similar]) -> list[Section]:
    """The original is often not among the closest few, so the others get a title and a line each."""
    home = evidence.state.issue.repository
    comparison = Comparison(evidence.state.issue, [each.issue for each in candidates])

    def original(similar: Similar) -> list[str]:
        number = similar.duplicate_of
        return [f"duplicate of {IssueRef(similar.issue.repository, number).seen_from(home)}"] if number else []

    def in_detail(similar: Similar) -> str:
        issue = similar.issue
        ending = "; ".join(filter(None, [*original(similar), evidence.endings.get(issue.ref.key)]))
        lines = [describe(issue, home), f"Matched on: {trim('; '.join(similar.reasons), _BRIEF_BYTES)}"]
        return "\n".join([*lines, *comparison.excerpt(issue, _EXCERPT_BYTES), *[f"Outcome: {ending}"] * bool(ending)])

    def in_brief(similar: Similar) -> str:
        issue = similar.issue
        facts = "; ".join([issue.state, *original(similar)])
        heading = f"{issue.ref.seen_from(home)} {trim(issue.title, _BRIEF_BYTES)} [{facts}]"
        return " ".join([heading, *comparison.excerpt(issue, _BRIEF_BYTES)])

    return [
        Section("Similar issues", "\n\n".join(map(in_detail, candidates[:_IN_DETAIL])), weight=5),
        Section("Less similar issues", "\n".join(map(in_brief, candidates[_IN_DETAIL:])), weight=4),
    ]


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


def _fields(evidence: TriageEvidence, fields: Sequence[IssueField]) -> str:
    odds = {each.name: f" (history: {each.probability:.0%})" for each in evidence.options}
    options = (
        (option_name(field.name, each.name), each.description[:100]) for field in fields for each in field.options
    )
    lines = [name + odds.get(name, "") + (description and f": {description}") for name, description in options]
    return "\n".join(["At most one for each field, and none if you are unsure.", *lines]) if lines else ""


def _owners(evidence: TriageEvidence) -> str:
    lines = [f"{owner.login}: {owner.reason}" for owner in evidence.owners]
    lines += [f"{each.name} (history: {each.probability:.0%}): {each.reason}" for each in evidence.advice.owners[:5]]
    lines += [f"{login} is away" for login in evidence.away]
    return "\n".join(lines)
