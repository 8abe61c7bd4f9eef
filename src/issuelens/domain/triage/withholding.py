"""What becomes of a triage when its issue raises a concern: no analysis, no links, and a maintainer decides."""

from collections.abc import Iterable

from msgspec.structs import replace

from issuelens.domain.effects import Effect
from issuelens.domain.effects.issue import AddLabel, Assign, PostComment, SetField, SetType
from issuelens.domain.refs import IssueRef, has_name
from issuelens.domain.requester import Requester
from issuelens.domain.stamps import Stamp
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.triage.concerns import NOTICES, REPLIES, Concern, concern_about
from issuelens.domain.triage.verdict import TriageEvidence, TriageVerdict


def concern_of(verdict: TriageVerdict, evidence: TriageEvidence, repository: Repository) -> Concern | None:
    """The concern that code or the model found. A vulnerability is no concern in a private repository."""
    raised = None if verdict.concern == "none" else verdict.concern
    found = concern_about(evidence.state.issue, evidence.customs) or raised
    return None if found == "vulnerability" and repository.visibility != "public" else found


def reply_to(concern: Concern, ref: IssueRef, command: str) -> PostComment:
    return PostComment(ref, REPLIES[concern], Stamp(concern, command=command), reason=NOTICES[concern], for_review=True)


def in_confidence(
    concern: Concern, effects: Iterable[Effect], reply: PostComment | None, verdict: TriageVerdict, requester: Requester
) -> list[Effect]:
    """Holds for approval whatever nobody asked for, since even a label draws attention. For spam, drops it instead."""
    asked = [it.name.removeprefix("@") for it in (*verdict.labels, *verdict.assignees) if it.was_asked_for(requester)]
    kept: list[Effect] = []
    for effect in (each for each in effects if isinstance(each, AddLabel | SetType | SetField | Assign)):
        if any(has_name(asked, name) for _, name in effect.picks):
            kept.append(effect)
        elif concern != "spam":
            kept.append(replace(effect, for_review=True, reason=NOTICES[concern]))
    return [*kept, *filter(None, [reply])]
