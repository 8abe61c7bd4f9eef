"""Gathers, concurrently, all that triage is decided on."""

from collections.abc import Awaitable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from issuelens.application.concurrency import all_of, together
from issuelens.application.context import Context
from issuelens.application.history import consult_history
from issuelens.application.history.customs import customs_around, last_customs
from issuelens.application.reading.issue import read_issue
from issuelens.application.reading.policy import Policy
from issuelens.application.reading.workflows import Triggers, label_triggers
from issuelens.application.roles.triage.owners import find_owners, read_codeowners
from issuelens.domain.clock import now
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.errors import IssueLensError, NotFound, Refused
from issuelens.domain.follow_up.forms import Template
from issuelens.domain.history.advice import Advice, Similar
from issuelens.domain.history.duplicates import MatchClaim
from issuelens.domain.inbox.scorecard import Pick
from issuelens.domain.policy import Capability, Instructions
from issuelens.domain.refs import IssueRef, has_name, issues_named_in, same_name
from issuelens.domain.text.citations import issues_cited_in
from issuelens.domain.text.strict_yaml import InvalidFile
from issuelens.domain.tracker.fields import IssueField, field_and_option
from issuelens.domain.tracker.issues import Issue, Repository
from issuelens.domain.triage.candidates import ending_of, rejected_originals, repositories_in_policy
from issuelens.domain.triage.concerns import concern_about
from issuelens.domain.triage.customs import Customs
from issuelens.domain.triage.subject import files_in
from issuelens.domain.triage.verdict import TriageEvidence

_MAX_REFERENCED = 3
_MAX_ASKED_ABOUT = 10
_MAX_RELATED_REPOSITORIES = 20


async def gather_evidence(
    context: Context,
    repository: Repository,
    state: IssueState,
    policy: Policy,
    capabilities: Sequence[Capability],
    files: Awaitable[Mapping[str, int | None]],
    templates: Awaitable[Iterable[Template]] | None = None,
) -> TriageEvidence:
    """Whatever does not depend on `files` is read while they are being found."""
    issue = state.issue
    async with together() as group:
        advice = group.create_task(context.optional("History", consult_history(context, repository, issue), Advice()))
        rejected = group.create_task(_rejected_originals(context, state))
        wants_suggestions = policy.config.suggestions and bool(context.grant.kinds)
        suggestions = (
            group.create_task(context.optional("Suggestions", context.tracker.suggestions(issue.ref), None))
            if wants_suggestions
            else None
        )
        triggers = group.create_task(_triggers(context, repository, policy, capabilities))
        wants_owners = "assignment" in capabilities
        early_codeowners = (
            group.create_task(read_codeowners(context, policy)) if wants_owners and files_in(issue) else None
        )
        instructions, stopped = await _instructions(context, policy, capabilities)
        known = last_customs(context.ports.history, repository)
        early = group.create_task(_fields(context, repository, known, instructions))
        related, not_searched = await _related_repositories(context, repository, instructions)
        elsewhere = group.create_task(all_of(_similar_in(context, each, issue) for each in related))
        named = await files
        codeowners = await (early_codeowners or read_codeowners(context, policy)) if wants_owners and named else ""
        owners, areas = await find_owners(context, instructions.get("assignment"), issue, named, codeowners)
    learned = await customs_around(context.ports.history, repository, issue.number)
    customs = replace(learned, groups=policy.config.exclusive_labels, triggers=triggers.result())
    for template in await templates if templates else ():
        customs = customs.with_template(template.titles, template.body)
    fields = early.result()
    if not (fields or known.options.options) and learned.options.options:
        fields = await _fields(context, repository, learned, instructions)
    state = replace(state, fields=fields, suggestions=suggestions.result() if suggestions else None)
    options = customs.best_options(advice.result().labels, issue)
    similar = [*advice.result().similar, *(each for found in elsewhere.result() for each in found)]
    similar = await _with_originals(context, issue, similar)
    candidates = await _with_those_named(context, issue, similar, [repository, *related])
    if "comment" in context.grant.kinds:  # a link would lead readers to the vulnerability or the secret
        candidates = [
            each for each in candidates if each.issue.state == "closed" or not concern_about(each.issue, customs)
        ]
    assignment = instructions.get("assignment", Instructions("assignment"))
    prose = {capability for capability, each in instructions.items() if each.content.strip()}
    if assignment.source == "legacy" and any(area.owners for area in areas.areas):
        prose.discard("assignment")  # an owner file is a table, which code can read
    return TriageEvidence(
        state=state,
        advice=customs.narrowed(advice.result(), issue),
        options=tuple(each for each in options if state.field_named(field_and_option(each.name)[0])),
        parent=await _parent(context, repository, issue),
        customs=customs,
        candidates=tuple(each for each in candidates if each.issue.ref.key not in rejected.result()),
        rejected=frozenset(rejected.result()),
        endings=await _endings(context, candidates, [repository, *related]) if context.ports.model else {},
        owners=tuple(owners),
        away=tuple(areas.away),
        policy=instructions,
        stopped=stopped,
        prose=frozenset(prose),
        not_searched=tuple(not_searched),
    )


async def _fields(
    context: Context, repository: Repository, customs: Customs, instructions: Mapping[Capability, Instructions]
) -> tuple[IssueField, ...]:
    """The issue types and fields, if anything here uses them. A public repository gets no members-only field."""
    policy = instructions.get("labeling", Instructions("labeling")).content
    may_be_named = context.ports.model and (context.grant.requester.words or policy)
    if not ({"type", "field"} & set(context.grant.kinds) and (customs.options.options or may_be_named)):
        return ()
    found: tuple[IssueField, ...] = await context.optional("Issue types", context.tracker.fields(repository.name), ())
    return tuple(each for each in found if not (each.members_only and repository.visibility == "public"))


async def _parent(context: Context, repository: Repository, issue: Issue) -> Issue | None:
    """The parent issue, from the mirror. One in another repository is left out, as it may be private."""
    if not (issue.parent and same_name(issue.parent.repository, repository.name)):
        return None
    return next((each.issue for each in await context.ports.history.threads(repository, [issue.parent.number])), None)


async def _triggers(
    context: Context, repository: Repository, policy: Policy, capabilities: Sequence[Capability]
) -> Triggers:
    return await label_triggers(context, repository.name, policy) if "labeling" in capabilities else ()


async def _instructions(
    context: Context, policy: Policy, capabilities: Sequence[Capability]
) -> tuple[dict[Capability, Instructions], dict[Capability, str]]:
    stopped: dict[Capability, str] = {}

    async def read(capability: Capability) -> Instructions | None:
        try:
            return await policy.instructions(capability)
        except InvalidFile as error:
            stopped[capability] = str(error)
            context.note(f"The {capability} policy is invalid, so that part was left out. {error}")
            return None

    return {each.capability: each for each in await all_of(map(read, capabilities)) if each}, stopped


async def _related_repositories(
    context: Context, home: Repository, instructions: Mapping[Capability, Instructions]
) -> tuple[list[Repository], list[str]]:
    policy = instructions.get("duplicate_detection", Instructions("duplicate_detection")).content
    asked = dict.fromkeys(context.grant.readable, True)
    names = asked | {
        name: sure for name, sure in repositories_in_policy(policy, home.name).items() if not has_name(asked, name)
    }

    async def opened(name: str) -> Repository | None:
        # What a private repository holds could not be published here, so only a report may draw on it.
        granted = name in asked and (not context.grant.kinds or name == context.grant.readable[0])
        with suppress(IssueLensError):
            return await (context.open(name) if granted else context.open_public(name))
        return None

    tried = sorted(names, key=lambda name: not names[name])[: 1 + _MAX_RELATED_REPOSITORIES]
    found = {name: each for name, each in zip(tried, await all_of(map(opened, tried)), strict=True) if each}
    covered = [*found, *context.options.partners_of(home)]
    if not_searched := [name for name, sure in names.items() if sure and not has_name(covered, name)]:
        context.note(f"These were not searched, being missing, not public or too many: {', '.join(not_searched)}.")
    return list({each.id: each for each in found.values() if each.id != home.id}.values()), not_searched


async def _similar_in(context: Context, repository: Repository, issue: Issue) -> Sequence[Similar]:
    advice = await context.optional(repository.name, consult_history(context, repository, issue), Advice())
    return advice.similar[:3]


async def _with_originals(context: Context, issue: Issue, similar: Sequence[Similar]) -> list[Similar]:
    """A close match that was itself ruled a duplicate gives its place to the original."""
    seen = {issue.ref.key, *(each.issue.ref.key for each in similar)}

    async def original_of(match: Similar) -> Similar:
        ref = IssueRef(match.issue.repository, match.duplicate_of or match.issue.number)
        with suppress(NotFound, Refused):
            if match.strong and ref.key not in seen:
                seen.add(ref.key)
                if not (original := await read_issue(context.tracker, ref)).is_pull_request:
                    reason = f"the original of #{match.issue.number}, which matches closely"
                    return Similar(original, match.score, (reason, *match.reasons), strong=True)
        return match

    return await all_of(map(original_of, similar))


async def _with_those_named(
    context: Context, issue: Issue, similar: Iterable[Similar], repositories: Sequence[Repository]
) -> list[Similar]:
    """First the issues that the requester or the report names, then the others by score."""
    names = [repository.name for repository in repositories]
    known = {each.issue.ref.key: each for each in sorted(similar, key=lambda each: -each.score)}
    named: dict[str, tuple[IssueRef, str]] = {}
    for refs, reason, limit in (
        (issues_named_in(context.grant.requester.words, issue.repository), "the request names it", _MAX_ASKED_ABOUT),
        (issues_cited_in(issue.text, issue.repository), "the report refers to it", _MAX_REFERENCED),
    ):
        others = [ref for ref in refs if ref.key not in (issue.ref.key, *named) and has_name(names, ref.repository)]
        named |= {ref.key: (ref, reason) for ref in others[:limit]}

    async def candidate(ref: IssueRef, reason: str) -> Similar | None:
        if found := known.pop(ref.key, None):
            return replace(found, reasons=tuple(dict.fromkeys((reason, *found.reasons))))
        return await _read_candidate(context, ref, reason)

    return [*filter(None, await all_of(candidate(*each) for each in named.values())), *known.values()]


async def with_issues_seen(
    context: Context, evidence: TriageEvidence, claims: Iterable[MatchClaim], read: Collection[str]
) -> TriageEvidence:
    """Adds the matches that the model `read` for itself, by key, or was shown as a candidate's original."""
    issue, candidates = evidence.state.issue, evidence.candidates
    originals = (IssueRef(each.issue.repository, each.duplicate_of).key for each in candidates if each.duplicate_of)
    new = {*read, *originals} - {issue.ref.key, *evidence.rejected, *(each.issue.ref.key for each in candidates)}
    refs = {ref.key: ref for claim in claims if (ref := claim.ref(issue.repository)) and ref.key in new}
    found = await all_of(_read_candidate(context, ref, "the model found it") for ref in refs.values())
    return replace(evidence, candidates=(*candidates, *filter(None, found)))


async def _read_candidate(context: Context, ref: IssueRef, reason: str) -> Similar | None:
    with suppress(NotFound, Refused):
        if not (other := await read_issue(context.tracker, ref)).is_pull_request:
            return Similar(other, 0.0, (reason,))
    return None


async def _endings(
    context: Context, candidates: Sequence[Similar], repositories: Iterable[Repository]
) -> dict[str, str]:
    """How each candidate ended, by its key. This comes from the mirror, so it costs no request."""
    endings = {}
    for repository in repositories:
        numbers = [each.issue.number for each in candidates if same_name(each.issue.repository, repository.name)]
        for thread in await context.ports.history.threads(repository, numbers) if numbers else ():
            endings[thread.issue.ref.key] = ending_of(thread)
    return endings


async def _rejected_originals(context: Context, state: IssueState) -> set[str]:
    ref, tracker = state.issue.ref, context.tracker
    disliked = set()
    for comment in (each.comment for each in state.ours() if each.stamp.originals and each.comment.thumbs_down):
        critics = [each.user for each in await tracker.reactions(ref, comment.id) if each.content == "-1"]
        if any(
            await all_of(tracker.can_triage(ref.repository, user.login) for user in critics[:20] if not user.is_bot)
        ):
            disliked.add(comment.id)
    rejected = rejected_originals(state, disliked)
    if scorecard := context.ports.scorecard:  # GitHub tells of a 👎 only when asked, so a sync never sees one
        await scorecard.record([Pick(ref, "duplicate", original, "reversed", now()) for original in rejected])
    return rejected
