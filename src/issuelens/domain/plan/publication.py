"""Which of a plan's comments still need posting, and their text."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from issuelens.domain.effects.issue import PostComment
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.plan.verdict import ACTION_PLAN, TITLES, PlanReport, PlanVerdict, Publication
from issuelens.domain.refs import IssueRef, same_name
from issuelens.domain.stamps import OurComment, Stamp
from issuelens.domain.text.digests import digest

STATUS = "plan-status"
_TITLE = re.compile(rf"^## ({'|'.join(TITLES.values())})(?: \(revision \d+\))?\n", re.MULTILINE)
RISKS = "Assumptions, Risks, and Open Questions"
_RISKS_HEADING = f"\n\n## {RISKS}\n\n"
_WAITING = ("needs-clarification", "blocked")
_FOOTER = re.compile(r"\n\n---\nReadiness: .*")


class PlanHistory(Struct, frozen=True):
    """The plan's comments so far. An occasion is one command, or else one state of the discussion."""

    state: IssueState
    command: str = ""
    guidance: str = ""

    @property
    def basis(self) -> str:
        return self.state.what_people_said() + (f":{digest(self.guidance)}" if self.guidance.strip() else "")

    @property
    def comments(self) -> list[OurComment]:
        """Those of every occasion that have not been withdrawn."""
        return [each for each in self.state.ours() if each.stamp.kind in (*TITLES, STATUS) and not each.stamp.undone]

    def delivered(self) -> list[Stamp]:
        """What was published for this occasion. A withdrawn comment counts, so that it does not come back."""
        stamps = [each.stamp for each in self.state.ours() if each.stamp.kind in (*TITLES, STATUS)]
        if self.command:
            return [stamp for stamp in stamps if same_name(stamp.command, self.command)]
        basis = self.basis
        same = [stamp for stamp in stamps if stamp.basis.startswith(basis)]
        return [stamp for stamp in same if stamp.basis == same[-1].basis]

    def missing(self) -> list[str] | None:
        """The kinds of comment that an interrupted run has yet to post. None if it posted nothing."""
        if not (delivered := self.delivered()):
            return None
        return [kind for kind in delivered[0].parts or TITLES if all(kind != stamp.kind for stamp in delivered)]

    def current_plan(self) -> dict[str, str]:
        """The latest text of each document, by kind."""
        kinds = {title: kind for kind, title in TITLES.items()}
        plan = {}
        for ours in (each for each in self.comments if each.stamp.kind != STATUS):
            untitled, *rest = _TITLE.split(_parts(ours)[0])
            titled = {kinds[title]: text.strip() for title, text in zip(rest[::2], rest[1::2], strict=True)}
            plan.update(titled or {ours.stamp.kind: untitled.strip()})
        return plan

    def current_risks(self) -> str:
        """Those posted with the latest documents, or since."""
        for ours in reversed(self.comments):
            if (risks := _parts(ours)[1]) or ours.stamp.kind != STATUS:
                return risks
        return ""


def _parts(ours: OurComment) -> tuple[str, str]:
    """Its documents, and its risks."""
    text = _FOOTER.sub("", ours.text.replace("\r\n", "\n"))
    documents, heading, risks = text.rpartition(_RISKS_HEADING)
    return (documents, risks.strip()) if heading else (text, "")


def plan_comments(
    ref: IssueRef,
    history: PlanHistory,
    documents: Mapping[str, str],
    risks: str,
    report: PlanReport,
    publication: Publication,
) -> list[PostComment]:
    """In order, each waiting for the one before it. The last ends with the risks and open questions."""
    missing, earlier = history.missing(), history.comments
    if publication == "none" or missing == []:
        return []
    texts = {kind: f"## {_title(kind, earlier)}\n\n{text}" for kind, text in documents.items()}
    if texts and publication == "combined":
        texts = {next(iter(texts)): "\n\n".join(texts.values())}
    risks = risks.strip() if texts or risks.strip() != history.current_risks() else ""
    is_news = (earlier and earlier[-1].stamp.readiness != report.readiness) or (risks and report.readiness in _WAITING)
    if not texts and (history.command or is_news):
        texts = {STATUS: "The plan is unchanged." if history.current_plan() else "There is no credible plan yet."}
    if texts and risks:
        texts[list(texts)[-1]] += _RISKS_HEADING + risks
    begun = history.delivered()
    parts, basis = (begun[0].parts, begun[0].basis) if begun else (tuple(texts), history.basis)
    return [
        PostComment(
            ref,
            text + _footer(report, [path for path in report.new_paths if path in text]),
            Stamp(kind, basis=basis, command=history.command, parts=parts, readiness=report.readiness),
            reason=f"the {TITLES.get(kind, 'readiness').lower()}",
            after="comment" if position else None,
        )
        for position, (kind, text) in enumerate(texts.items())
    ]


def describe_readiness(report: PlanReport) -> str:
    return f"**{report.status}**" + (f", by {report.approved_by}" if report.approved_by else "")


def describe_new(paths: Sequence[str]) -> str:
    return f"New files: {', '.join(f'`{path}`' for path in paths)}." if paths else ""


def _title(kind: str, earlier: Sequence[OurComment]) -> str:
    revisions = sum(each.stamp.kind == kind for each in earlier)
    return TITLES[kind] + (f" (revision {revisions + 1})" if revisions else "")


def _footer(report: PlanReport, new_paths: Sequence[str]) -> str:
    checked = f"Paths were checked at {report.commit[:12]}."
    return f"\n\n---\nReadiness: {describe_readiness(report)}. {checked} {describe_new(new_paths)}".rstrip()


def plan_so_far(fields: Mapping[str, object]) -> object:
    """The text to stream while the model is still writing. Readiness is left out until code has checked it."""
    texts = (str(fields.get(name) or "") for name in ("action_plan", "design_specification"))
    # Until its line has ended, a first heading may turn out to be the title, which code adds itself.
    action_plan, design = ("" if text.startswith("#") and "\n" not in text else text for text in texts)
    plan = PlanVerdict(action_plan, design).documents
    return "\n\n".join(_titled(plan)) if ACTION_PLAN in plan else fields.get("answer")


def _titled(plan: Mapping[str, str]) -> list[str]:
    return [f"## {title}\n\n{plan[kind]}" for kind, title in TITLES.items() if kind in plan]


def plan_answer(plan: Mapping[str, str], report: PlanReport, risks: str = "", remark: str = "") -> str:
    parts = _titled(plan)
    facts = filter(None, [f"{describe_readiness(report)}.", remark, describe_new(report.new_paths)])
    parts.append(f"## Readiness\n\n{' '.join(facts)}")
    if risks.strip():
        parts.append(f"## {RISKS}\n\n{risks.strip()}")
    return "\n\n".join(parts)
