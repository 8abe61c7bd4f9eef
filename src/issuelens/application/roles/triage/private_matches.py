"""Duplicates in another private repository, where the operator allows that pair.

Those who can read this issue may have no access to the other repository. So its issues are judged apart, in a model
call that writes nothing for anyone, and all that leaves this module is a bare reference and its score.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from issuelens.application.asking import ask
from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.application.evidence.issue import issue_sections, policy_sections
from issuelens.application.history import consult_history
from issuelens.application.job import Job
from issuelens.application.roles.triage.prompt import candidate_sections
from issuelens.domain.errors import IssueLensError
from issuelens.domain.history.advice import Similar
from issuelens.domain.history.duplicates import Match, MatchClaim
from issuelens.domain.model.attachments import PRIVATE_REFERENCE
from issuelens.domain.refs import has_name
from issuelens.domain.tracker.issues import Issue, Repository
from issuelens.domain.triage.decision import choose_matches
from issuelens.domain.triage.verdict import TriageEvidence, TriageVerdict, claims_of_history

_CANDIDATES_EACH = 3
_INSTRUCTIONS = "Say which of the similar issues, if any, match this one. Answer with a single call to `submit`."


class Matches(Struct, frozen=True):
    matches: tuple[MatchClaim, ...] = ()


async def private_matches(
    context: Context, job: Job, home: Repository, evidence: TriageEvidence, *, by_model: bool
) -> tuple[list[Match], list[str]]:
    """The matches, and the repositories that could not be searched. Those already read as evidence are left out."""
    names = [name for name in context.options.partners_of(home) if not has_name(context.sources, name)]
    if not names or "duplicate_detection" in evidence.stopped:
        return [], []
    # Its notes and refusals could quote the other repository, so they are dropped with it.
    apart = Context(context.ports, context.options, context.grant, context.run, context.max_model_calls)
    found = dict(zip(names, await all_of(_similar_in(apart, name, evidence) for name in names), strict=True))
    not_searched = [name for name, similar in found.items() if similar is None]
    evidence = replace(evidence, candidates=tuple(each for similar in found.values() for each in similar or ()))
    try:
        claims = await _claims(apart, job, evidence, by_model=by_model)
    except IssueLensError:
        claims, not_searched = (), names
    if not_searched:
        context.note(f"These private repositories could not be searched: {', '.join(not_searched)}.")
    matches, _ = choose_matches(TriageVerdict(matches=claims), evidence, own_rubric=False)
    if matches:
        context.sources.add(PRIVATE_REFERENCE)  # this repository may be public by the time that it is written
    return [_bare(match) for match in matches], not_searched


async def _similar_in(context: Context, name: str, evidence: TriageEvidence) -> Sequence[Similar] | None:
    try:
        advice = await consult_history(context, await context.tracker.repository(name), evidence.state.issue)
    except IssueLensError:
        return None
    return [each for each in advice.similar if each.issue.ref.key not in evidence.rejected][:_CANDIDATES_EACH]


async def _claims(context: Context, job: Job, evidence: TriageEvidence, *, by_model: bool) -> tuple[MatchClaim, ...]:
    if not (by_model and evidence.candidates):
        return claims_of_history(evidence)
    sections = [
        *policy_sections([evidence.policy["duplicate_detection"]]),
        *issue_sections(evidence.state),
        *candidate_sections(evidence, evidence.candidates),
    ]
    prompts = ("skills/duplicates", "skills/evidence")
    return (await ask(context, job, Matches, sections, instructions=_INSTRUCTIONS, prompts=prompts)).matches


def _bare(match: Match) -> Match:
    """Even "closed as fixed" would say something about the other issue, so a regression is only related."""
    it = match.issue
    issue = Issue(
        repository=it.repository,
        number=it.number,
        title="(private)",
        url=it.url,
        created_at=it.created_at,
        updated_at=it.created_at,
    )
    return Match(issue, "duplicate" if match.relation == "duplicate" else "related", match.score)
