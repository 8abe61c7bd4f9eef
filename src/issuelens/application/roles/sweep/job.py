"""Goes through the open issues in the mirror, and reports those that could be closed. It writes nothing."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from msgspec.structs import replace

from issuelens.application.concurrency import all_of, together
from issuelens.application.context import Context
from issuelens.application.evidence.issue import policy_sections
from issuelens.application.history.attention import open_threads
from issuelens.application.job import Draft, RepositoryJob
from issuelens.application.reading.edits import edited_by_reporter
from issuelens.application.reading.policy import Policy, load_policy
from issuelens.application.reading.suggestions import read_suggestions
from issuelens.application.roles.sweep.checks import Checker
from issuelens.domain.clock import now
from issuelens.domain.history.mirror import IMPORTED, Thread
from issuelens.domain.policy import Limits
from issuelens.domain.refs import IssueRef
from issuelens.domain.sweep.abandoned import abandoned
from issuelens.domain.sweep.duplicates import Pair, likely_pairs
from issuelens.domain.sweep.findings import Finding
from issuelens.domain.sweep.fixed import Claim, claims_in_commits, probably_fixed
from issuelens.domain.sweep.report import may_be_closed, sweep_report
from issuelens.domain.tracker.issues import Issue, Repository
from issuelens.domain.tracker.suggestions import Change, find_suggestion

DEFAULT_CHECKS = 40
_COMMITS_READ = 3000
_LOOK_ALIKES = 200


@dataclass(frozen=True)
class SweepJob(RepositoryJob):
    role = "sweep"
    effort = 10
    checks: int = DEFAULT_CHECKS
    """The most model calls that it may make."""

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
        async with together() as group:
            comparing = group.create_task(_pairs(context, repository, list(threads.values())))
            others = await _fixed_or_abandoned(context, repository, policy, threads)
        # A policy in prose may ask for more than code's evidence, and only a model can read it.
        pairs = comparing.result()
        proven = [each.finding for each in pairs if each.has_evidence and not rubric.content]
        sure = await self._closable(context, others + proven, threads, policy.limits)
        alike = [each.finding for each in pairs[len(proven) :][:_LOOK_ALIKES]]
        alike = await self._closable(context, alike, threads, policy.limits)

        checker = Checker(context, self, threads, policy_sections([rubric]))
        if context.ports.model:
            await checker.recall()
            await checker.check([*sure, *alike], self.checks)
            calls, left = context.run.summary.model_calls, len(checker.unjudged(sure))
            context.note(f"Model calls: {calls:,} of at most {self.checks:,}. Proposed without its check: {left:,}.")
        standing = [*checker.agreed([*sure, *alike]), *checker.unjudged(sure)]
        if policy.config.suggestions:  # only GitHub knows of a dismissal that this database has not followed
            dismissed = await all_of(_was_dismissed(context, threads[each.number].issue) for each in standing)
            standing = [each for each, is_out in zip(standing, dismissed, strict=True) if not is_out]
        report = sweep_report(repository.name, len(threads), standing, checker.unjudged(alike))
        report = replace(report, opinions=tuple(checker.opinions.values()))
        return Draft(answer=report.summary, report=report, incomplete=checker.failed)

    async def _closable(
        self, context: Context, findings: Sequence[Finding], threads: Mapping[int, Thread], limits: Limits
    ) -> list[Finding]:
        """Without what people have decided against."""
        scorecard, kept = context.ports.scorecard, []
        for finding in (each for each in findings if may_be_closed(threads[each.number], each.ground, limits)):
            issue = IssueRef(self.repository, finding.number)
            close, _ = finding.effects(issue, threads[finding.number].issue.activity)
            if not (scorecard and close.was_rejected(await scorecard.rejected(issue))):
                kept.append(finding)
        return kept


async def _pairs(context: Context, repository: Repository, threads: Sequence[Thread]) -> list[Pair]:
    history, issues = context.ports.history, [each.issue for each in threads]
    older = await history.similar_to_each(repository, issues, only_older=True)
    candidates = {each.issue.number for found in older.values() for each in found if each.strong}
    closest = await history.similar_to_each(repository, [each for each in issues if each.number in candidates])
    return await asyncio.to_thread(likely_pairs, threads, older, closest)


async def _fixed_or_abandoned(
    context: Context, repository: Repository, policy: Policy, threads: Mapping[int, Thread]
) -> list[Finding]:
    name, still_open = repository.name, list(threads.values())
    silent = await asyncio.to_thread(list, abandoned(name, still_open, policy.config.follow_up, now()))
    by_commit: dict[int, Claim] = {}
    if repository.host != IMPORTED and threads:
        by_commit = await context.optional("The commits", _claims_in_commits(context, name, still_open), {})
        unedited = await all_of(_is_unedited(context, threads[each.number].issue, each) for each in silent)
        silent = list(compress(silent, unedited))
    fixed = await asyncio.to_thread(list, probably_fixed(still_open, by_commit))
    return [*await all_of(_with_its_branch(context, repository, each) for each in fixed), *silent]


async def _with_its_branch(context: Context, repository: Repository, finding: Finding) -> Finding:
    """A fix on another branch may be a backport or may never be released, so whoever decides must be told."""
    if finding.pull is None or repository.host == IMPORTED:
        return finding
    reading = context.tracker.pull_request(IssueRef(repository.name, finding.pull))
    pull = await context.optional("The branch of a pull request", reading, None)
    if pull is None or pull.base_ref == repository.default_branch:
        return finding
    branch = f"It was merged into {pull.base_ref}, not into {repository.default_branch}."
    return replace(finding, why=f"{finding.why} {branch}")


async def _claims_in_commits(context: Context, repository: str, threads: Sequence[Thread]) -> dict[int, Claim]:
    since = min(each.issue.created_at for each in threads)
    commits = await context.tracker.latest_commits(repository, limit=_COMMITS_READ, since=since)
    if len(commits) == _COMMITS_READ:
        context.note(f"Only the latest {_COMMITS_READ:,} commits were read, back to {commits[-1].at:%Y-%m-%d}.")
    return await asyncio.to_thread(claims_in_commits, commits, repository)


async def _was_dismissed(context: Context, issue: Issue) -> bool:
    suggestions = await context.optional("Suggestions", read_suggestions(context.tracker, issue.ref), None)
    return find_suggestion(suggestions, Change("close_issue", ""), "dismissed") is not None


async def _is_unedited(context: Context, issue: Issue, finding: Finding) -> bool:
    edit = edited_by_reporter(context.tracker, issue, finding.asked_at or issue.updated_at)
    return await context.optional("Edits to the issues", edit, None) is None
