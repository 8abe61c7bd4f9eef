"""Sorts a repository's recent issues, and picks one to fix or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from issuelens.application.asking import ask
from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.application.evidence.issue import describe
from issuelens.application.job import Draft, RepositoryJob
from issuelens.application.reading.paging import numbered_items, pages
from issuelens.application.reading.policy import load_policy
from issuelens.application.roles.fix.attempt import correlation_id, earlier_runs, project_of
from issuelens.application.roles.fix.setbacks import setback_on
from issuelens.application.tools import INVESTIGATION, read_tools
from issuelens.domain.effects.code import fix_branch
from issuelens.domain.effects.issue import PostComment
from issuelens.domain.fix.scan import ScanReport, ScanVerdict, Sorting, listed_once, pick
from issuelens.domain.fix.verification import FixReport
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.prompts import Section, trim
from issuelens.domain.refs import issues_named_in
from issuelens.domain.runs import Prepared, proposal_in
from issuelens.domain.stamps import Stamp
from issuelens.domain.tracker.issues import Issue, Repository, Timeline
from issuelens.domain.tracker.pull_requests import PullRequest

_RECENT = 20
_STOPPED_RUNS = 3
_PAGES = 5
_PAGE_SIZE = 100
_EVIDENCE_BYTES = 60_000


def scan_grant(requester: Requester, repository: str) -> Grant:
    return Grant(requester, (repository,), ("comment",), (f"{repository}#*".lower(),))


@dataclass(frozen=True)
class ScanJob(RepositoryJob):
    role = "scan"

    async def draft(self, context: Context) -> Draft:
        project = project_of(context, self.repository)
        repository = await context.open(self.repository)
        limits = (await load_policy(context.tracker, repository.name)).limits
        recent = await _recent_issues(context, repository)
        pulls = await numbered_items(partial(context.tracker.open_pull_requests, repository.name), _PAGE_SIZE, _PAGES)
        claimed = {
            ref.key: pull for pull in pulls for ref in issues_named_in(f"{pull.title}\n{pull.body}", pull.repository)
        }
        reasons = await all_of(_reason_to_skip(context, repository, each, claimed.get(each.ref.key)) for each in recent)
        pairs = zip(recent, reasons, strict=True)
        skipped = {issue.number: why for issue, reason in pairs if (why := reason or limits.reason_to_skip(issue))}
        issues = {issue.number: issue for issue in recent if issue.number not in skipped}
        sortings = await self._sort(context, list(issues.values())) if issues else ()
        picked = pick(sortings)
        lines = [f"Picked #{picked}." if picked else "No issue is safe to fix unattended."]
        lines += [f"- #{each.number} {each.category} ({each.confidence}): {each.reason}" for each in sortings]
        lines += [f"- #{number} skipped: {why}" for number, why in skipped.items()]
        comments = [_comment(issues[each.number], each) for each in sortings if project.scan_comments]
        return Draft(
            answer="\n".join(lines),
            effects=comments,
            report=ScanReport(sortings, skipped, picked),
            fingerprints={issue.ref.key: issue.fingerprint for issue in issues.values()},
            narrowed_to=[each.target for each in comments],
        )

    async def _sort(self, context: Context, issues: Sequence[Issue]) -> tuple[Sorting, ...]:
        async def section(issue: Issue) -> Section:
            timeline = await context.tracker.timeline(issue.ref) if issue.comment_count else Timeline()
            said = (
                f"[{each.author.login}, {each.association}] {trim(each.body, 400)}" for each in timeline.comments[-3:]
            )
            return Section("Issue", "\n".join([describe(issue, issue.repository), trim(issue.body, 2000), *said]))

        evidence = [Section("Repository", self.repository, True), *await all_of(map(section, issues))]
        prompts, tools = ("scan", "skills/evidence"), read_tools(context, INVESTIGATION)
        verdict = await ask(
            context, self, ScanVerdict, evidence, prompts=prompts, tools=tools, evidence_bytes=_EVIDENCE_BYTES
        )
        return listed_once(verdict, [issue.number for issue in issues])


async def _recent_issues(context: Context, repository: Repository) -> list[Issue]:
    issues: list[Issue] = []
    async for page in pages(partial(context.tracker.list_issues, repository.name, state="open"), _PAGES):
        issues += (each for each in page.items if not (each.is_pull_request or each.locked))
        if len(issues) >= _RECENT:
            break
    # Newest by number, since our own comments would keep the same issues among the most recently updated.
    return sorted(issues, key=lambda issue: -issue.number)[:_RECENT]


async def _reason_to_skip(context: Context, repository: Repository, issue: Issue, pull: PullRequest | None) -> str:
    """Also skips an issue whose draft of ours was closed. Only a maintainer's request tries that again."""
    ours, coding = fix_branch(correlation_id(repository, issue.number)), context.ports.require_coding()
    if pull := pull or await coding.drafts.pull_from(repository.name, ours):
        return f"it has pull request #{pull.number}"
    logs = await earlier_runs(context, str(issue.ref))
    setback = await setback_on(coding.memory, repository, issue)
    # Otherwise an issue that always uses up the model's calls would be picked, and paid for, every day.
    stopped = sum(not proposal_in(log) and any(isinstance(each, Prepared) for each in log) for log in logs)
    if max(stopped, setback.stopped) >= _STOPPED_RUNS:
        return f"{_STOPPED_RUNS} runs stopped without a result"
    for earlier in filter(None, map(proposal_in, logs)):
        report = earlier.report_as(FixReport)
        if report and report.outcome == "unverified" and issue.fingerprint in earlier.fingerprints.values():
            return f"run {earlier.run_id} found no fix, and the issue has not changed"
    return "an earlier run found no fix, and the issue has not changed" if setback.unverified else ""


def _comment(issue: Issue, sorting: Sorting) -> PostComment:
    text = f"Sorted for automatic fixing as `triage/{sorting.category}`. {sorting.reason}"
    return PostComment(issue.ref, text, Stamp("scan-result", issue.fingerprint))
