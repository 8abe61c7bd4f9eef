"""Has the model judge a window's issues, several batches at a time."""

import asyncio
from collections.abc import Sequence
from functools import partial

from issuelens.application.asking import ask
from issuelens.application.concurrency import MODEL_CALLS_AT_ONCE, map_at_once, singly_if_limited
from issuelens.application.context import Context
from issuelens.application.evidence.issue import describe
from issuelens.application.job import Job
from issuelens.domain.criticals.heat import Activity, Criteria
from issuelens.domain.criticals.report import INCOMPLETE
from issuelens.domain.criticals.verdict import BatchVerdict, Critical, criticals_among
from issuelens.domain.errors import IssueLensError
from issuelens.domain.prompts import Section, trim

_BATCH = 25
_FAILURES_TO_GIVE_UP = 4
_TOKENS_OF_AN_ISSUE = 1200
_BODY_BYTES, _COMMENT_BYTES, _COMMENTS_SHOWN = 1200, 250, 3
_EVIDENCE_BYTES = 80_000


async def judge(
    context: Context,
    job: Job,
    activities: Sequence[Activity],
    criteria: Criteria,
    preamble: Sequence[Section],
    *,
    customised: bool,
) -> tuple[list[Critical], list[str]]:
    """The critical issues, and a warning if some batches failed. Raises only if they all failed."""
    assert context.ports.model, "the job asks only when there is a model"
    size = max(min(_BATCH, context.ports.model.context_tokens // _TOKENS_OF_AN_ISSUE - 1), 1)
    batches = [activities[start : start + size] for start in range(0, len(activities), size)]
    alone = asyncio.Lock()
    failures: list[tuple[IssueLensError, int]] = []
    judged = 0

    async def verdict_on(batch: Sequence[Activity]) -> BatchVerdict:
        if not judged and len(failures) >= _FAILURES_TO_GIVE_UP:
            raise failures[0][0]
        sections, prompts = [*preamble, *(_section(each, criteria) for each in batch)], ("criticals", "skills/evidence")
        return await ask(context, job, BatchVerdict, sections, prompts=prompts, evidence_bytes=_EVIDENCE_BYTES)

    async def judge_batch(batch: Sequence[Activity]) -> list[Critical]:
        nonlocal judged
        try:
            verdict = await singly_if_limited(partial(verdict_on, batch), alone)
            judged += len(batch)
            context.progress(f"Judged {judged:,} of {len(activities):,} issues.")
        except IssueLensError as error:
            failures.append((error, len(batch)))
            verdict = BatchVerdict()
        return criticals_among(batch, verdict, criteria, customised=customised)

    criticals = [each for found in await map_at_once(MODEL_CALLS_AT_ONCE, judge_batch, batches) for each in found]
    if not failures:
        return criticals, []
    if not judged:
        raise failures[0][0]
    unjudged = sum(count for _, count in failures)
    return criticals, [f"{INCOMPLETE} {unjudged:,} issues were checked only for being hot. {failures[0][0]}"]


def _section(activity: Activity, criteria: Criteria) -> Section:
    issue = activity.issue
    heat = f" is hot: {'; '.join(activity.signals(criteria))}" if activity.is_hot(criteria) else ""
    comments = (
        f"[{each.author.login}, {each.association}] {trim(each.body.strip(), _COMMENT_BYTES)}"
        for each in reversed(activity.by_people[-_COMMENTS_SHOWN:])
    )
    counts = f"{issue.comment_count} comments, {issue.thumbs_up} thumbs up"
    lines = [describe(issue, issue.repository), counts, trim(issue.body.strip(), _BODY_BYTES), *comments]
    return Section(f"Issue #{issue.number}{heat}", "\n".join(lines))
