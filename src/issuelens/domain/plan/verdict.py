"""A plan as the model gives it, and as programs get it."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from issuelens.domain.text.restraint import QuotedLimits
from issuelens.domain.triage.verdict import Choice

ACTION_PLAN, DESIGN = "action-plan", "design-specification"
TITLES = {ACTION_PLAN: "Action Plan", DESIGN: "Design Specification"}
Readiness = Literal["draft", "needs-review", "needs-clarification", "blocked", "approved"]
Publication = Literal["separate", "combined", "none"]
_OWN_TITLE = re.compile(rf"\A\s*#+ (?:{'|'.join(TITLES.values())})\b.*", re.IGNORECASE)
_Document = Annotated[str, Meta(max_length=30_000, description="Markdown, without its title.")]


class PlanVerdict(Struct, frozen=True, forbid_unknown_fields=True):
    action_plan: _Document = ""
    design_specification: _Document = ""
    readiness: Readiness = "draft"
    risks: Annotated[str, Meta(max_length=8000, description="Assumptions, risks and open questions.")] = ""
    new_paths: Annotated[tuple[str, ...], Meta(max_length=100, description="Cited files that do not exist yet.")] = ()
    approval: Annotated[str, Meta(max_length=500, description="A maintainer's approval, word for word.")] = ""
    status: Annotated[str, Meta(max_length=60, description="Policy's or the request's name for the readiness.")] = ""
    publication: Annotated[Publication, Meta(description="Change it only if policy or the request does.")] = "separate"
    answer: Annotated[str, Meta(max_length=30_000, description="Only if another format was asked for.")] = ""
    labels: Annotated[tuple[Choice, ...], Meta(max_length=20)] = ()
    assignees: Annotated[tuple[Choice, ...], Meta(max_length=10)] = ()
    limits: QuotedLimits = ()

    @property
    def documents(self) -> dict[str, str]:
        """Those that it writes or revises, by kind. Code adds the titles."""
        written = {ACTION_PLAN: self.action_plan, DESIGN: self.design_specification}
        untitled = {kind: _OWN_TITLE.sub("", text).strip() for kind, text in written.items()}
        return {kind: text for kind, text in untitled.items() if text}


class PlanReport(Struct, frozen=True):
    readiness: str
    status: str
    """The readiness under the name that policy or the request gives it."""
    approved_by: str = ""
    commit: str = ""
    new_paths: tuple[str, ...] = ()
    summary: str = ""
    """The answer without the documents, for a reader who is shown the comments that hold them."""
