"""Goes through the open issues in the mirror, and reports those that could be closed. It writes nothing."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from issuelens.application.context import Context
from issuelens.application.evidence.issue import policy_sections
from issuelens.application.history.attention import open_threads
from issuelens.application.job import Draft, Job
from issuelens.application.reading.policy import Policy, load_policy
from issuelens.application.roles.sweep.checks import Checker
from issuelens.domain.clock import now
from issuelens.domain.history.mirror import IMPORTED, Thread
from issuelens.domain.policy import Limits
from issuelens.domain.refs import IssueRef
from issuelens.domain.sweep.abandoned import abandoned
from issuelens.domain.sweep.duplicates import Pair, likely_pairs
from issuelens.domain.sweep.findings import Finding
from issuelens.domain.sweep.fixed import claims_in_commits, probably_fixed
from issuelens.domain.sweep.report import may_be_closed, sweep_report
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.tracker.pull_requests import PastCommit

DEFAULT_CHECKS = 40
_COMMITS_READ = 300
_LOOK_ALIKES = 200


@dataclass(frozen=True)
class SweepJob(Job):
    role = "sweep"
    effort = 10
    repository: str
    checks: int = DEFAULT_CHECKS
    """The most model calls that it may make."""

    @property
    def subject(self) -> str:
        return self.repository

    async def draft(self, context: Context) -> Draft:
        repository = await context.open(self.repository)
        is_import = repository.host == IMPORTED
        policy = (
            Policy(context.tracker, repository.name)
            if is_import
            else await load_policy(context.tracker, repository.name)
        )
        rubric = await policy.instructions("duplicate_detection")
        threads = {each.issue.number: each for each in await open_threads(context, repository)}
        context.progress(f"Comparing {len(threads):,} open issues.")
        pairs = await _pairs(context, repository, list(threads.values()))
        others = await _fixed_or_abandoned(context, repository, policy, list(threads.values()))
        # A policy in prose may ask for more than code's evidence, and only a model can read it.
        sure = [each.finding for each in pairs if each.has_evidence and not rubric.content]
        unsure = [each.finding for each in pairs[len(sure) :][:_LOOK_ALIKES]]
        sure, unsure = [await self._closable(context, it, threads, policy.limits) for it in (others + sure, unsure)]
        checker = Checker(context, self, threads, policy_sections([rubric]))
        if context.ports.model:
            await checker.recall()
            await checker.check([*sure, *unsure], self.checks)
            left = sum(checker.opinion_on(each) is None for each in sure)
            calls = context.run.summary.model_calls
            context.note(f"Model calls: {calls:,} of at most {self.checks:,}. Proposed without its check: {left:,}.")
        opinions = [(each, checker.opinion_on(each)) for each in (*sure, *unsure)]
        standing = [it or each for each, it in opinions[: len(sure)] if it is None or it.checked]
        standing += [it for _, it in opinions[len(sure) :] if it and it.checked]
        unjudged = [each for each, it in opinions[len(sure) :] if it is None]
        report = replace(
            sweep_report(repository.name, len(threads), standing, unjudged), opinions=tuple(checker.opinions.values())
        )
        return Draft(answer=report.summary, report=report, incomplete=checker.failed)

    async def _closable(
        self, context: Context, findings: Sequence[Finding], threads: Mapping[int, Thread], limits: Limits
    ) -> list[Finding]:
        """Without what people have decided against."""
        scorecard, kept = context.ports.scorecard, []
        for finding in (each for each in findings if may_be_closed(threads[each.number], each.ground, limits)):
            issue = IssueRef(self.repository, finding.number)
            close, _ = finding.effects(issue, threads[finding.number].issue.activity)
            if not (scorecard and (await scorecard.rejected(issue)).intersection(close.picks)):
                kept.append(finding)
        return kept


async def _pairs(context: Context, repository: Repository, threads: Sequence[Thread]) -> list[Pair]:
    history, issues = context.ports.history, [each.issue for each in threads]
    older = await history.similar_to_each(repository, issues, only_older=True)
    candidates = {each.issue.number for found in older.values() for each in found if each.strong}
    closest = await history.similar_to_each(repository, [each for each in issues if each.number in candidates])
    return await asyncio.to_thread(likely_pairs, threads, older, closest)


async def _fixed_or_abandoned(
    context: Context, repository: Repository, policy: Policy, threads: Sequence[Thread]
) -> list[Finding]:
    commits: Sequence[PastCommit] = ()
    if repository.host != IMPORTED:
        latest = context.tracker.latest_commits(repository.name, limit=_COMMITS_READ)
        commits = await context.optional("The latest commits", latest, ())

    def find() -> list[Finding]:
        fixed = probably_fixed(threads, claims_in_commits(commits, repository.name))
        return [*fixed, *abandoned(repository.name, threads, policy.config.follow_up, now())]

    return await asyncio.to_thread(find)
