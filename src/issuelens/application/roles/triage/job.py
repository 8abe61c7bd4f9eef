"""From an issue to labels, an assignee and a comment."""

import re
from collections.abc import Awaitable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from issuelens.application.asking import ask
from issuelens.application.concurrency import all_of, at_hand, together
from issuelens.application.context import Context
from issuelens.application.evidence.images import with_issue_images
from issuelens.application.evidence.issue import files_named_in, source_sections
from issuelens.application.evidence.wiki import wiki_sections
from issuelens.application.job import Draft, IssueJob, Job
from issuelens.application.reading.issue import require_issue
from issuelens.application.reading.people import with_corrections
from issuelens.application.reading.snapshot import IssueSnapshot
from issuelens.application.reading.templates import read_templates
from issuelens.application.roles.triage.choices import (
    check_likely_owners,
    choose_assignees,
    guesses_of_history,
    is_put_to_review,
    with_confidence,
)
from issuelens.application.roles.triage.enquiry import enquiry_for
from issuelens.application.roles.triage.evidence import gather_evidence, with_issues_seen
from issuelens.application.roles.triage.private_matches import private_matches
from issuelens.application.roles.triage.prompt import triage_names, triage_sections
from issuelens.application.roles.triage.rules import follow_rules
from issuelens.application.tools import INVESTIGATION, read_tools
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.errors import IssueLensError
from issuelens.domain.history.duplicates import Match, was_fixed
from issuelens.domain.policy import GOVERNED_BY, Capability
from issuelens.domain.prompts import Section
from issuelens.domain.proposals import Refusal, Seen
from issuelens.domain.text.intent import is_quoted_from
from issuelens.domain.tracker.issues import Timeline
from issuelens.domain.triage.comment import triage_comment
from issuelens.domain.triage.concerns import NOTICES
from issuelens.domain.triage.decision import asks_for_a_plan, choose_labels, choose_matches
from issuelens.domain.triage.options import choose_options
from issuelens.domain.triage.overruled import overruled_matches, refused_names, without_claims
from issuelens.domain.triage.report import describe_matches, triage_report
from issuelens.domain.triage.verdict import TriageEvidence, TriageVerdict, verdict_from_history
from issuelens.domain.triage.withholding import concern_of, in_confidence, reply_to

TRIAGE_KINDS: tuple[EffectKind, ...] = ("label", "type", "field", "assign", "comment")
_PROMPTS = ("triage", "skills/duplicates", "skills/evidence")
_REFERENCE = re.compile(r"(?<!\S)\S*(?:#|/issues/)\d+")
_FROM_HISTORY = "The model could not be used, so this rests on the history of this repository alone."
_UNREAD = (
    "No model is set up, so the rest of the request was not read, apart from limits such as “no comment”. "
    "Nothing else that it asks for was done."
)
_Briefing = tuple[Job, list[Section]]


@dataclass(frozen=True)
class TriageJob(IssueJob):
    role = "triage"
    needs_model: bool = field(default=False, kw_only=True, repr=False)
    """If the model fails, fail too, rather than let history decide."""
    plan_wanted: bool = field(default=False, kw_only=True, repr=False)
    """Whether a plan is already known to be wanted after this triage."""

    async def draft(self, context: Context) -> Draft:
        snapshot = await self.open(context)
        repository, policy = snapshot.repository, snapshot.policy
        state = await with_corrections(context.ports, self.issue, snapshot.state)
        kinds = [kind for kind in context.grant.kinds if kind in TRIAGE_KINDS and not policy.limits.disables(kind)]
        context.set_title(state.issue.title)
        require_issue(state.issue, repository, to_write=bool(kinds) and not self.is_preview)
        if kinds and (reason := policy.limits.reason_to_skip(state.issue) or self._reason_to_leave(snapshot)):
            return Draft(answer=f"{self.issue} was not triaged: {reason}.")

        capabilities: list[Capability] = [
            "duplicate_detection",
            *(GOVERNED_BY[kind] for kind in kinds if kind in GOVERNED_BY),
        ]
        needs_files = "assign" in kinds or context.ports.model is not None
        async with together() as group:
            files = group.create_task(files_named_in(context, state.issue) if needs_files else at_hand({}))
            briefing = group.create_task(self._briefing(context, snapshot, files))
            templates = group.create_task(read_templates(context, repository.name, policy))
            evidence = await gather_evidence(context, repository, state, policy, capabilities, files, templates)
        enquiry = enquiry_for(context, snapshot, kinds, templates.result())
        kinds = [kind for kind in kinds if GOVERNED_BY.get(kind) not in evidence.stopped]
        ruled, evidence = await follow_rules(context, self.issue, policy.config.rules, evidence, kinds, files.result())
        is_blank = evidence.is_blank and not self._is_instructed
        if kinds and is_blank and not (enquiry.question or ruled):
            return Draft(
                answer=f"{self.issue} was not triaged: it says nothing yet.",
                report=triage_report(evidence, []),
                fingerprints={self.issue.key: state.issue.fingerprint},
            )
        if kinds and is_blank:  # there is nothing to judge, and only the question to ask
            answered: TriageVerdict | None = TriageVerdict()
        else:
            answered = await self._ask(context, evidence, kinds, briefing.result(), enquiry.sections)
        by_model, model_failed = answered is not None, answered is None and context.ports.model is not None
        verdict = answered or self._from_history(context, evidence, model_failed)
        self.heed(context, verdict.limits)
        evidence = await with_issues_seen(context, evidence, verdict.matches, context.issues_read)
        matches = await self._matches(context, verdict, evidence)
        overruled = overruled_matches(verdict.matches, matches)
        elsewhere, not_searched = await private_matches(context, self, repository, evidence, by_model=by_model)
        matches = sorted([*matches, *elsewhere], key=lambda match: match.relation == "related")
        evidence = replace(evidence, not_searched=(*evidence.not_searched, *not_searched))
        verdict = enquiry.added_to(replace(verdict, analysis=without_claims(verdict.analysis, overruled)), matches)
        if concern := concern_of(verdict, evidence, repository) if kinds else None:
            matches = []
            context.progress(NOTICES[concern])
        only_suggested = not by_model and "duplicate_detection" in evidence.prose
        effects = await self._effects(context, verdict, [] if only_suggested else matches, evidence, kinds)
        guesses = [] if by_model else await guesses_of_history(context, self.issue, evidence, kinds, effects)
        guesses = enquiry.labelled(self.issue, guesses, "", state, context.grant.requester)
        effects += [each for each in guesses if is_put_to_review(context, evidence.state, each)]
        guesses = [each for each in guesses if not (concern or each in effects)]
        effects = ruled + enquiry.labelled(self.issue, effects, verdict.question, state, context.grant.requester)
        if concern:
            reply = reply_to(concern, self.issue, self.command) if "comment" in kinds else None
            effects = in_confidence(concern, effects, reply, verdict, context.grant.requester)
        if effects and (state.issue.locked or repository.archived):
            context.note("The issue is locked or its repository archived, so this is only a preview.")
            effects = [replace(each, for_review=True) for each in effects]
        overruled += refused_names([*verdict.labels, *verdict.assignees], context.refusals)
        asked = not context.grant.kinds or "duplicat" in self.guidance.lower()
        found = describe_matches(matches, evidence, asked=asked)
        answer = "\n\n".join(filter(None, [without_claims(verdict.answer, overruled), found]))
        plan_wanted = self.plan_wanted or asks_for_a_plan(verdict.plan_request, state)
        deserves_one = not (concern or any(match.relation == "duplicate" for match in matches))
        return Draft(
            answer=f"**This needs a maintainer.** {NOTICES[concern]}" if concern else answer,
            effects=with_confidence(effects, evidence),
            guesses=guesses,
            report=replace(triage_report(evidence, matches), concern=concern, plan_wanted=plan_wanted and deserves_one),
            fingerprints={self.issue.key: state.issue.fingerprint},
            seen=Seen.of(state.timeline) if kinds else None,
            incomplete=bool(evidence.stopped) or model_failed,
        )

    @property
    def _has_words(self) -> bool:
        """Whether the request says more than which issue it is about."""
        return bool(re.search(r"\w", _REFERENCE.sub("", self.guidance)))

    @property
    def _is_instructed(self) -> bool:
        return bool(self.command or self.guidance.strip())

    def _reason_to_leave(self, snapshot: IssueSnapshot) -> str | None:
        return None if self._is_instructed else snapshot.policy.config.reason_to_leave(snapshot.state.issue)

    async def _briefing(
        self, context: Context, snapshot: IssueSnapshot, files: Awaitable[Mapping[str, int | None]]
    ) -> _Briefing | None:
        """What only a model can use: this job with the issue's images, then source and wiki pages."""
        if context.ports.model is None:
            return None
        repository, issue = snapshot.repository, snapshot.state.issue
        async with together() as group:
            memory = group.create_task(wiki_sections(context, repository, issue.text, snapshot.policy))
            illustrated = group.create_task(with_issue_images(context, self, issue))
            source = await source_sections(context, issue, files)
        return illustrated.result(), [*source, *memory.result()]

    async def _ask(
        self,
        context: Context,
        evidence: TriageEvidence,
        kinds: Collection[EffectKind],
        briefing: _Briefing | None,
        forms: Sequence[Section],
    ) -> TriageVerdict | None:
        """None if history must decide: there is no model, or it has a fault that trying again would not mend."""
        if briefing is None:
            return None
        job, background = briefing
        sections, tools = (
            [*triage_sections(evidence, kinds, job.guidance), *forms, *background],
            read_tools(context, INVESTIGATION),
        )
        names = triage_names(evidence, kinds, job.guidance)
        try:
            async with together() as group:
                if "assign" in kinds:
                    group.create_task(check_likely_owners(context, self.issue, evidence))
                return await ask(context, job, TriageVerdict, sections, prompts=_PROMPTS, tools=tools, names=names)
        except IssueLensError as error:
            # History cannot read a request, and might do what it forbids.
            if error.transient or self.needs_model or self._has_words:
                raise
            context.note(f"The model failed, so this triage rests on history alone. {error}")
            return None

    def _from_history(self, context: Context, evidence: TriageEvidence, model_failed: bool) -> TriageVerdict:
        for capability in sorted(evidence.prose):
            context.note(f"No model could read the {capability} policy, so that part is only suggested.")
        verdict = verdict_from_history(evidence)
        if self._has_words:
            context.note(_UNREAD)
        # Whoever gave a command in a comment sees the reply, and not the run's notes.
        remark = _FROM_HISTORY if model_failed else _UNREAD * self._has_words
        return replace(verdict, analysis=remark) if self.command else verdict

    async def _matches(self, context: Context, verdict: TriageVerdict, evidence: TriageEvidence) -> list[Match]:
        if "duplicate_detection" in evidence.stopped:
            return []
        policy = evidence.policy["duplicate_detection"].content
        customised = any(is_quoted_from(verdict.rubric, text) for text in (policy, context.grant.requester.words))
        matches, refusals = choose_matches(verdict, evidence, own_rubric=customised)
        context.decline(refusals)
        confirmed = await all_of(_confirmed(context, match) for match in matches)
        return sorted(confirmed, key=lambda match: match.relation == "related")

    async def _effects(
        self,
        context: Context,
        verdict: TriageVerdict,
        matches: Sequence[Match],
        evidence: TriageEvidence,
        kinds: Collection[EffectKind],
    ) -> list[Effect]:
        effects: list[Effect] = []
        if "label" in kinds:
            labels, refusals = choose_labels(
                self.issue, verdict.labels, evidence.state, context.grant.requester, matches, evidence.customs
            )
            context.decline(refusals)
            effects += labels
        options, refusals = choose_options(self.issue, verdict.fields, evidence, kinds, context.grant.requester)
        context.decline(refusals)
        effects += options
        if "assign" in kinds:
            effects += await choose_assignees(context, self.issue, verdict.assignees, evidence)
        if "comment" in kinds and (
            comment := triage_comment(self.issue, verdict, matches, evidence.state, self.command)
        ):
            effects.append(comment)
        else:
            context.decline(
                Refusal(each.summary, "no new comment names the original") for each in effects if each.after
            )
            effects = [effect for effect in effects if effect.after is None]
        return sorted(effects, key=lambda effect: effect.after is not None)


async def _confirmed(context: Context, match: Match) -> Match:
    """Only an issue that was fixed can come back as a regression."""
    if match.relation != "regression":
        return match
    ref = match.issue.ref
    timeline = await context.optional(f"The timeline of {ref}", context.tracker.timeline(ref), Timeline())
    return match if was_fixed(timeline) else replace(match, relation="related")
