"""From a repository to a report of its critical issues."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from msgspec.structs import replace

from issuelens.application.asking import ask
from issuelens.application.concurrency import at_hand, together
from issuelens.application.context import Context
from issuelens.application.evidence.issue import policy_sections
from issuelens.application.evidence.wiki import wiki_sections
from issuelens.application.job import Draft, RepositoryJob
from issuelens.application.reading.policy import Policy, load_policy
from issuelens.application.reading.workflows import label_triggers
from issuelens.application.roles.criticals.judging import judge
from issuelens.application.roles.criticals.window import list_window, measure
from issuelens.domain.clock import now
from issuelens.domain.criticals.heat import Criteria
from issuelens.domain.criticals.report import INCOMPLETE, criticals_answer, criticals_report
from issuelens.domain.criticals.verdict import BatchVerdict, Critical, criticals_among, most_urgent_first
from issuelens.domain.effects.issue import AddLabel
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.policy import Instructions
from issuelens.domain.prompts import Section
from issuelens.domain.proposals import Refusal
from issuelens.domain.refs import has_name
from issuelens.domain.text.strict_yaml import InvalidFile
from issuelens.domain.tracker.issues import Label
from issuelens.domain.triage.customs import Customs
from issuelens.domain.triage.decision import choose_labels
from issuelens.domain.triage.verdict import Choice

_WIKI_TOPIC = "critical blocking regression severity priority core supported release"


def criticals_grant(requester: Requester, repository: str, *, label: bool = False) -> Grant:
    return Grant(requester, (repository,), ("label",) if label else (), (f"{repository.lower()}#*",))


@dataclass(frozen=True)
class CriticalsJob(RepositoryJob):
    role = "find-criticals"
    effort = 12

    hours: int | None = field(default=None, kw_only=True)
    """The window, whatever the guidance or policy says."""
    labels: Sequence[str] = field(default=(), kw_only=True)
    """Added to every critical issue. If there are none and the grant allows labels, the model chooses."""

    async def draft(self, context: Context) -> Draft:
        repository = await context.open(self.repository)
        try:
            policy = await load_policy(context.tracker, repository.name)
            criticality = await policy.instructions("criticality")
        except InvalidFile as error:
            why = f"{INCOMPLETE} the policy is invalid, so nothing was read. {error}"
            report = criticals_report(repository.name, self._windowed(Criteria()), [], [], [why])
            return Draft(answer=criticals_answer(report), report=report, narrowed_to=(), incomplete=True)

        customised = bool(self.guidance.strip() or criticality.content.strip())
        criteria = self._windowed(await self._criteria(context, criticality) if customised else Criteria())
        since = now() - timedelta(hours=criteria.hours)
        async with together() as group:
            wiki = group.create_task(
                wiki_sections(context, repository, _WIKI_TOPIC, policy) if context.ports.model else at_hand([])
            )
            issues = await list_window(context, repository, criteria, since)
            context.progress(f"Listed {len(issues):,} issues from the {criteria.time_frame.lower()}.")
            activities = await measure(context, repository, issues, criteria, since)
        labelling = await _labelling_policy(context, policy)
        labels = await context.tracker.labels(repository.name) if labelling else ()
        gaps: list[str] = []
        if context.ports.model is None:
            found = criticals_among(activities, BatchVerdict(), criteria, customised=False)
            caveats = ["With no model, only hot issues are found, not blocking issues or regressions."]
            caveats += ["The policy and instructions were not read, so the defaults apply."] * customised
        else:
            preamble = [
                Section(f"Repository {repository.name}", repository.description),
                *policy_sections([criticality]),
                *wiki.result(),
                *self._labelling_sections(labelling, labels, context.grant.requester),
            ]
            found, gaps = await judge(context, self, activities, criteria, preamble, customised=customised)
            caveats = gaps
        criticals = most_urgent_first(found)

        if labelling and context.ports.model is None and criticality.content.strip():
            context.note("No model could read the criticality policy, so nothing is labelled.")
            labelling = None
        effects = await self._label(context, criticals, labels, policy) if labelling else []
        report = criticals_report(repository.name, criteria, issues, criticals, caveats)
        labelled = {effect.issue.number: effect.target for effect in effects}
        return Draft(
            answer=criticals_answer(report),
            effects=effects,
            report=report,
            fingerprints={labelled[each.number]: each.fingerprint for each in issues if each.number in labelled},
            narrowed_to=list(labelled.values()),
            incomplete=bool(gaps),
        )

    def _windowed(self, criteria: Criteria) -> Criteria:
        return replace(criteria, hours=self.hours or criteria.hours)

    async def _criteria(self, context: Context, criticality: Instructions) -> Criteria:
        """Has the model turn instructions into thresholds. It is shown no issue, so no reporter can sway it."""
        if context.ports.model is None:
            return Criteria()
        sections = [Section("Now", f"{now():%A %Y-%m-%d %H:%M} UTC", True), *policy_sections([criticality])]
        job = CriticalsJob(self.repository, guidance=self.guidance)
        return await ask(context, job, Criteria, sections, prompts=("criteria",))

    def _labelling_sections(
        self, labelling: Instructions | None, labels: Sequence[Label], requester: Requester
    ) -> list[Section]:
        if labelling is None or self.labels:
            return []
        listed = "\n".join(f"{each.name}: {each.description[:100]}".rstrip(": ") for each in labels)
        # A request without criteria is not passed as guidance, but it may still name the label.
        words = "" if self.guidance else requester.words
        return [
            Section("Wanted", "Labels for each critical issue, hot ones included.", True),
            Section("What the maintainer said about them", words, True, whole=True),
            *policy_sections([labelling]),
            Section("Labels", listed, weight=4),
        ]

    async def _label(
        self, context: Context, criticals: Sequence[Critical], labels: tuple[Label, ...], policy: Policy
    ) -> list[AddLabel]:
        tracker, requester = context.tracker, context.grant.requester
        named = self.labels or [
            each.name for each in labels if context.ports.model is None and requester.named(each.name)
        ]
        effects: list[AddLabel] = []
        limits, triggers = policy.limits, await label_triggers(context, self.repository, policy) if criticals else ()
        customs = Customs(groups=policy.config.exclusive_labels, triggers=triggers)
        for critical in criticals:
            issue = critical.issue
            if choices := [
                Choice(name, critical.summary, quote=name if named else "") for name in named or critical.labels
            ]:
                if all(has_name(issue.labels, each.name) for each in choices):
                    continue
                state = IssueState(issue, await tracker.timeline(issue.ref), labels, limits, await tracker.identity())
                ref = replace(issue.ref, repository=self.repository)
                chosen, refusals = choose_labels(ref, choices, state, requester, customs=customs)
                context.decline(Refusal(f"#{issue.number} {each.what}", each.why) for each in refusals)
                effects += chosen
            else:
                context.note("Some critical issues got no label, since none was chosen; name the label to add.")
        return effects


async def _labelling_policy(context: Context, policy: Policy) -> Instructions | None:
    """None when labelling is not wanted, or cannot go ahead."""
    if "label" not in context.grant.kinds:
        return None
    try:
        return await policy.instructions("labeling")
    except InvalidFile as error:
        context.note(f"The labeling policy is invalid, so nothing is labelled. {error}")
        return None
