"""From an issue to an action plan and a design specification, or to their next revision."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from issuelens.application.asking import ask
from issuelens.application.concurrency import together
from issuelens.application.context import Context
from issuelens.application.evidence.images import with_issue_images
from issuelens.application.evidence.wiki import wiki_sections
from issuelens.application.job import Draft, IssueJob
from issuelens.application.reading.issue import require_issue
from issuelens.application.reading.policy import Policy
from issuelens.application.roles.plan.readiness import checked_readiness
from issuelens.application.roles.plan.source import Source, gather_source
from issuelens.application.roles.triage.choices import choose_assignees
from issuelens.application.roles.triage.evidence import gather_evidence
from issuelens.application.roles.triage.prompt import evidence_sections
from issuelens.application.tools import INVESTIGATION, read_tools
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.plan.publication import PlanHistory, plan_answer, plan_comments, plan_so_far
from issuelens.domain.plan.source import absent_paths
from issuelens.domain.plan.verdict import TITLES, PlanReport, PlanVerdict
from issuelens.domain.policy import GOVERNED_BY, Capability, Instructions
from issuelens.domain.prompts import Section
from issuelens.domain.text.strict_yaml import InvalidFile
from issuelens.domain.tracker.issues import Repository, Timeline
from issuelens.domain.triage.decision import choose_labels
from issuelens.domain.triage.overruled import refused_names
from issuelens.domain.triage.verdict import TriageEvidence

PLAN_KINDS: tuple[EffectKind, ...] = ("comment",)
_PROMPTS = ("plan", "skills/evidence")
_EVIDENCE_BYTES = 80_000


@dataclass(frozen=True)
class PlanJob(IssueJob):
    role = "plan"
    effort = 3

    async def draft(self, context: Context) -> Draft:
        try:
            snapshot = await self.open(context)
            planning = await snapshot.policy.instructions("planning")
        except InvalidFile as error:
            report = PlanReport("blocked", "blocked")
            return Draft(answer=plan_answer({}, report, remark=f"The policy is invalid. {error}"), report=report)
        repository, policy, state = snapshot.repository, snapshot.policy, snapshot.state
        kinds = [kind for kind in context.grant.kinds if kind not in policy.limits.disable]
        context.set_title(state.issue.title)
        require_issue(state.issue, repository, to_write=bool(kinds))
        if kinds and (reason := policy.limits.reason_to_skip(state.issue)):
            return Draft(answer=f"{self.issue} was not planned: {reason}.")
        history = PlanHistory(state, self.command, self.guidance)
        if history.missing() == [] and (self.command or not GOVERNED_BY.keys() & kinds):
            return _already_planned(history)
        context.ports.model_for("Planning")
        return await self._plan(context, repository, policy, planning, history, kinds)

    async def _plan(
        self,
        context: Context,
        repository: Repository,
        policy: Policy,
        planning: Instructions,
        history: PlanHistory,
        kinds: Collection[EffectKind],
    ) -> Draft:
        state, current = history.state, history.current_plan()
        discussion = "\n".join([self.guidance, *(each.body for each in reversed(state.timeline.comments[-20:]))])
        capabilities: list[Capability] = [
            "planning",
            *(GOVERNED_BY[kind] for kind in kinds if kind in GOVERNED_BY),
        ]
        async with together() as group:
            wiki = group.create_task(wiki_sections(context, repository, state.issue.text, policy))
            with_images = group.create_task(with_issue_images(context, self, state.issue))
            reading = group.create_task(gather_source(context, state.issue, discussion))

            async def files() -> dict[str, int | None]:
                return (await reading).named

            evidence = await gather_evidence(
                context, repository, state, policy, capabilities, group.create_task(files())
            )
        source = reading.result()
        kinds = [kind for kind in kinds if GOVERNED_BY.get(kind) not in evidence.stopped]
        missing = history.missing()
        required = [kind for kind in TITLES if kind not in current] if missing is None else missing
        verdict = await ask(
            context,
            with_images.result(),
            PlanVerdict,
            [*_sections(history, evidence, required, kinds, source.commit), *source.sections, *wiki.result()],
            prompts=_PROMPTS,
            tools=read_tools(context, INVESTIGATION),
            check=_checker(required, source, to_post="comment" in kinds),
            evidence_bytes=_EVIDENCE_BYTES,
            answer_in=plan_so_far,
        )
        self.heed(context, verdict.limits)

        documents = {
            kind: text
            for kind, text in verdict.documents.items()
            if (kind in missing if missing is not None else self.command or text != current.get(kind))
        }
        plan = current | documents
        instructions = f"{context.grant.requester.words}\n{planning.content}".strip()
        report = replace(
            await checked_readiness(context, verdict, history, instructions, revised=plan != current),
            commit=source.commit,
            new_paths=tuple(absent_paths("\n\n".join(plan.values()), source.paths)),
        )
        effects: list[Effect] = []
        if "comment" in kinds:
            publication = verdict.publication if instructions and missing is None else "separate"
            effects += plan_comments(self.issue, history, documents, verdict.risks, report, publication)
        if "label" in kinds:
            labels, refusals = choose_labels(
                self.issue, verdict.labels, state, context.grant.requester, customs=evidence.customs
            )
            context.decline(refusals)
            effects += labels
        if "assign" in kinds:
            effects += await choose_assignees(context, self.issue, verdict.assignees, evidence)
        # In the model's own format, the answer might claim what code has just refused.
        refused = refused_names([*verdict.labels, *verdict.assignees], context.refusals)
        own_format = verdict.answer if instructions and not refused and report.readiness == verdict.readiness else ""
        risks = verdict.risks or "None were given."
        return Draft(
            answer=own_format or plan_answer(plan, report, risks),
            effects=effects,
            report=replace(report, summary=own_format or plan_answer({}, report, risks)),
            fingerprints={self.issue.key: state.issue.fingerprint},
        )


def _already_planned(history: PlanHistory) -> Draft:
    if not history.comments:
        return Draft(answer="A maintainer withdrew the plan, and nothing has changed since; say what should differ.")
    readiness = history.comments[-1].stamp.readiness or "draft"
    report = PlanReport(readiness, readiness)
    remark = "This plan is already on the issue; say what should change to have it revised."
    return Draft(answer=plan_answer(history.current_plan(), report, history.current_risks(), remark), report=report)


def _sections(
    history: PlanHistory, evidence: TriageEvidence, required: Sequence[str], kinds: Collection[EffectKind], commit: str
) -> list[Section]:
    """The current plan is shown whole, so the comments that hold it are only marked in the discussion."""
    state, posted = history.state, {each.comment.id: each.stamp.kind for each in history.comments}
    comments = tuple(
        replace(each, body=f"(You posted the {TITLES[posted[each.id]]}.)") if posted.get(each.id) in TITLES else each
        for each in state.timeline.comments
    )
    evidence = replace(evidence, state=replace(state, timeline=Timeline(comments, state.timeline.events)))
    wanted = [f"the {TITLES[kind]}" for kind in required] or ["a revision of what the feedback bears on"]
    wanted += [name for kind, name in (("label", "labels"), ("assign", "assignees")) if kind in kinds]
    where = f"The repository is {state.issue.repository}; read files at ref {commit}."
    return [
        Section("Wanted", f"{', '.join(wanted)}. {where}", True, 2),
        *evidence_sections(evidence, kinds),
        *(Section(f"Current {TITLES[kind]}", text, weight=8) for kind, text in history.current_plan().items()),
        Section("Current risks and open questions", history.current_risks(), weight=4),
    ]


def _checker(
    required: Sequence[str], source: Source, *, to_post: bool
) -> Callable[[PlanVerdict], Awaitable[str | None]]:
    queried = False

    async def check(verdict: PlanVerdict) -> str | None:
        """Requires the documents, and objects once to paths that do not exist. After that they count as new files."""
        nonlocal queried
        lacking = [TITLES[kind] for kind in required if kind not in verdict.documents]
        answer_suffices = verdict.answer and not (to_post and verdict.publication != "none")
        if lacking and verdict.readiness != "blocked" and not answer_suffices:
            return f"The {' and the '.join(lacking)} must be written."
        absent = absent_paths("\n\n".join(verdict.documents.values()), source.paths)
        unexplained = [path for path in absent if not any(new.endswith(path) for new in verdict.new_paths)]
        if unexplained and not queried:
            queried = True
            return f"The repository has no {', '.join(unexplained[:20])}; cite real files, or list them in new_paths."
        return None

    return check
