"""Turns a verdict into the effects, and the request for a plan, that the rules allow."""

import re
from collections.abc import Iterable, Sequence

from issuelens.domain.effects.issue import AddLabel, Assign
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.grants import Requester
from issuelens.domain.history.duplicates import HIGH, Match, judge, means_duplicate
from issuelens.domain.proposals import Refusal
from issuelens.domain.refs import IssueRef, has_name
from issuelens.domain.requester import UNATTENDED
from issuelens.domain.stamps import as_ours
from issuelens.domain.text.intent import is_quoted_from
from issuelens.domain.text.markdown import parse, prose
from issuelens.domain.tracker.issues import is_known_maintainer
from issuelens.domain.triage.customs import Customs
from issuelens.domain.triage.verdict import Choice, TriageEvidence, TriageVerdict

MAX_UNASKED_LABELS = 5
_BY_NAMES_ALONE = Customs()


def choose_matches(
    verdict: TriageVerdict, evidence: TriageEvidence, *, own_rubric: bool
) -> tuple[list[Match], list[Refusal]]:
    """Best first. Only the evidence's candidates can be named."""
    issue = evidence.state.issue
    candidates = {each.issue.ref.key: each for each in evidence.candidates}
    matches, refusals = [], []
    for finding in verdict.matches:
        named = finding.ref(issue.repository)
        if not (named and (candidate := candidates.pop(named.key, None))):
            refusals.append(Refusal(f"match {finding.issue[:80]}", "it is not one of the candidates"))
        elif match := judge(issue, candidate, finding, own_rubric=own_rubric):
            matches.append(match)
    if any(match.relation == "duplicate" for match in matches):  # the open original is where to go
        matches = [match for match in matches if match.issue.state == "open"]
    return sorted(matches, key=lambda match: (match.relation == "related", -match.score)), refusals


def choose_labels(
    ref: IssueRef,
    choices: Iterable[Choice],
    state: IssueState,
    requester: Requester,
    matches: Sequence[Match] = (),
    customs: Customs = _BY_NAMES_ALONE,
) -> tuple[list[AddLabel], list[Refusal]]:
    added_before = {
        event.subject for event in state.timeline.events if event.kind == "labeled" and state.is_us(event.actor)
    }
    room = MAX_UNASKED_LABELS - len(added_before & set(state.issue.labels))
    has_original = any(match.relation == "duplicate" and match.score >= HIGH for match in matches)
    effects: dict[str, AddLabel] = {}
    refusals = []
    for choice in sorted(choices, key=lambda each: not each.was_asked_for(requester)):
        name = state.label_named(choice.name) or choice.name
        unasked = not choice.was_asked_for(requester)
        # A duplicate label means nothing without the comment that names the original.
        needs_original = unasked and means_duplicate(name)
        effect = AddLabel(ref, name, reason=choice.reason, after="comment" if needs_original else None)
        if name in effects or effect.is_done(state):
            continue
        why = effect.objection(state, UNATTENDED if unasked else requester)
        if not why and unasked:
            why = customs.objection(name, [*state.issue.labels, *effects])
        if not why and needs_original and not has_original:
            why = "no original was established with high confidence"
        if not why and unasked and room <= 0:
            why = f"triage adds at most {MAX_UNASKED_LABELS} labels"
        if why:
            refusals.append(Refusal(effect.summary, why))
        else:
            effects[name] = effect
            room -= unasked
    return list(effects.values()), refusals


def rank_assignees(
    ref: IssueRef, choices: Iterable[Choice], evidence: TriageEvidence, requester: Requester
) -> tuple[list[Assign], list[Refusal]]:
    """Everyone who may be assigned, best first. Whether they still have access is for the tracker to say."""
    state = evidence.state
    policy = evidence.policy.get("assignment")
    candidates = [
        *(owner.login for owner in evidence.owners),
        *(owner.name for owner in evidence.advice.owners),
        *re.findall(r"(?<![\w/-])[A-Za-z0-9][\w-]*+(?!/)", prose(parse(policy.content), {"struck"}) if policy else ""),
    ]
    effects: dict[str, Assign] = {}
    refusals: dict[str, Refusal] = {}
    for choice in choices:
        effect = Assign(ref, choice.name.removeprefix("@"), reason=choice.reason)
        unasked = not choice.was_asked_for(requester)
        if effect.is_done(state) or (unasked and state.issue.assignees):
            continue
        why = effect.objection(state, UNATTENDED if unasked else requester)
        if not why and unasked and not has_name(candidates, effect.login):
            why = "neither history, the owner files nor policy points to them"
        if not why and unasked and has_name(evidence.away, effect.login):
            why = "they are listed as away"
        if why:
            refusals.setdefault(effect.login.lower(), Refusal(effect.summary, why))
        else:
            effects.setdefault(effect.login.lower(), effect)
    return list(effects.values()), list(refusals.values())


def asks_for_a_plan(quotation: str, state: IssueState) -> bool:
    """The model quotes the request. As in any event, only the reporter's and the maintainers' words count."""
    issue = state.issue
    comments = (
        comment.body
        for comment in state.timeline.comments
        if comment.author == issue.author or is_known_maintainer(comment.author, comment.association)
        if not as_ours(comment, state.identity)
    )
    return bool(quotation) and any(is_quoted_from(quotation, text) for text in (issue.text, *comments))
