"""What triage is decided on, and the verdict that a model, or history alone, gives on it."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.history.advice import Advice, Similar, Suggestion
from issuelens.domain.history.duplicates import MatchClaim, find_without_model
from issuelens.domain.policy import Capability, Instructions
from issuelens.domain.refs import has_name
from issuelens.domain.requester import Requester
from issuelens.domain.text.restraint import QuotedLimits
from issuelens.domain.tracker.issues import Issue
from issuelens.domain.triage.concerns import Concern, concern_about
from issuelens.domain.triage.customs import Customs
from issuelens.domain.triage.owners import Owner


class Choice(Struct, frozen=True):
    name: Annotated[str, Meta(max_length=100)]
    reason: Annotated[str, Meta(max_length=400)] = ""
    quote: Annotated[str, Meta(max_length=400, description="If the maintainer asked for it: their words.")] = ""

    def was_asked_for(self, requester: Requester) -> bool:
        return requester.asked_for(self.name.removeprefix("@"), self.quote)


class TriageVerdict(Struct, frozen=True, forbid_unknown_fields=True):
    labels: Annotated[tuple[Choice, ...], Meta(max_length=20)] = ()
    fields: Annotated[tuple[Choice, ...], Meta(max_length=10)] = ()
    assignees: Annotated[tuple[Choice, ...], Meta(max_length=10, description="Best first.")] = ()
    matches: Annotated[tuple[MatchClaim, ...], Meta(max_length=10)] = ()
    analysis: Annotated[str, Meta(max_length=4000, description="For the reporter: symptom and likely cause.")] = ""
    workaround: Annotated[str, Meta(max_length=4000, description="For the reporter: workaround or next step.")] = ""
    question: Annotated[str, Meta(max_length=2000, description="For the reporter: the facts that are missing.")] = ""
    answer: Annotated[str, Meta(max_length=8000, description="For the maintainer who asked; not posted.")] = ""
    rubric: Annotated[str, Meta(max_length=400, description="A quoted rule for what counts as a duplicate.")] = ""
    plan_request: Annotated[str, Meta(max_length=400, description="Words that ask for a plan, if any.")] = ""
    concern: Literal[Concern, "none"] = "none"
    limits: QuotedLimits = ()


class TriageEvidence(Struct, frozen=True, kw_only=True):
    state: IssueState
    advice: Advice = Advice()
    options: tuple[Suggestion, ...] = ()
    """History's best guess at the type, and at each field that is empty."""
    parent: Issue | None = None
    customs: Customs = Customs()
    candidates: tuple[Similar, ...] = ()
    """Similar and referenced issues, without those that a maintainer rejected."""
    rejected: frozenset[str] = frozenset()
    """The keys of the issues that a maintainer rejected as its original."""
    endings: dict[str, str] = {}
    """How each candidate ended, by key."""
    owners: tuple[Owner, ...] = ()
    """From the owner files."""
    away: tuple[str, ...] = ()
    policy: dict[Capability, Instructions] = {}
    stopped: dict[Capability, str] = {}
    """Capabilities whose policy is invalid, with the reason."""
    prose: frozenset[Capability] = frozenset()
    """Capabilities whose policy only a model can read."""
    not_searched: tuple[str, ...] = ()

    @property
    def is_blank(self) -> bool:
        issue, customs = self.state.issue, self.customs
        return customs.is_blank(issue, is_like_another=bool(self.advice.similar)) and not concern_about(issue, customs)


def verdict_from_history(evidence: TriageEvidence) -> TriageVerdict:
    """The verdict when there is no model.

    It omits labels or owners that have instructions, as only a model can follow those.
    """
    labels = [Choice(each.name, each.reason) for each in evidence.advice.labels if each.sure]
    options = [Choice(each.name, each.reason) for each in evidence.options if each.sure]
    return TriageVerdict(
        labels=() if "labeling" in evidence.prose else tuple(labels),
        fields=() if "labeling" in evidence.prose else tuple(options),
        assignees=() if "assignment" in evidence.prose else tuple(_clear_owners(evidence)),
        matches=claims_of_history(evidence),
    )


def claims_of_history(evidence: TriageEvidence) -> tuple[MatchClaim, ...]:
    if not evidence.candidates:
        return ()
    issue = evidence.state.issue
    typed = evidence.customs.typed_body(issue)
    return tuple(filter(None, (find_without_model(issue, each, typed) for each in evidence.candidates)))


def _clear_owners(evidence: TriageEvidence) -> Sequence[Choice]:
    """One clear source is enough. When the two disagree, nobody is assigned."""
    listed = [Choice(owner.login, owner.reason) for owner in evidence.owners]
    learned = [Choice(each.name, each.reason) for each in evidence.advice.owners if each.sure]
    if not (listed and learned):
        return listed or learned
    agreed = [each for each in learned if has_name((owner.name for owner in listed), each.name)]
    return [*agreed, *listed] if agreed else []
