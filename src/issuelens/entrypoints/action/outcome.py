"""Turns an answer into the step's outputs, its summary and its exit code."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from issuelens.domain.effects import Effect
from issuelens.domain.effects.issue import WriteComment
from issuelens.domain.team_memory.requests import MemoryRequest
from issuelens.domain.text.sanitiser import fenced
from issuelens.domain.triage.report import SimilarEntry
from issuelens.entrypoints.action.console import Console
from issuelens.entrypoints.action.memory_result import MemoryResult, checked_result
from issuelens.entrypoints.action.work import ActionRequest


@dataclass(frozen=True)
class ActionOutcome:
    """An agent gives only the `answer`. The other fields are filled when the work is done in the runner."""

    answer: str
    held: Sequence[Effect] = ()
    errors: Sequence[str] = ()
    closest: Sequence[SimilarEntry] = ()


def publish(work: ActionRequest, outcome: ActionOutcome, console: Console, folder: Path) -> int:
    if work.memory is None or work.memory.is_batch:
        (response := folder / "response.txt").write_text(outcome.answer, encoding="utf-8", errors="replace")
        console.output({"response-path": response})
    if work.memory:
        errors = _publish_memory(work, work.memory, checked_result(outcome.answer, work.memory), console)
    else:
        errors = outcome.errors
        conclude(console, "failed" if errors else "completed", work.subject, details=outcome.answer)
    # List only this repository's issues: a related repository may be private, and this log public.
    home = f"{console.environment.get('GITHUB_REPOSITORY', '')}#".lower()
    if closest := [each for each in outcome.closest if each.issue.lower().startswith(home)]:
        named = ", ".join(each.issue[len(home) - 1 :] for each in closest)
        lines = (f"- {each.issue} {each.title} ({each.state}): {'; '.join(each.reasons)}" for each in closest)
        console.summarise(f"### Closest issues: {named}", "\n".join(lines))
    if outcome.held:
        how = _how_to_apply(work, len(outcome.held), console.summary_mode == "full")
        console.summarise(how, "\n\n".join(map(_shown, outcome.held)))
    for error in errors:
        console.error(error)
    return int(bool(errors))


def conclude(console: Console, status: str, subject: str, facts: str = "", details: str = "") -> None:
    console.output({"status": status})
    console.say(f"IssueLens: {status} ({subject})")
    console.summarise(f"## IssueLens: {status}\n\n`{subject}`\n\n{facts}".strip(), details)


def _publish_memory(
    work: ActionRequest, request: MemoryRequest, result: MemoryResult, console: Console
) -> Sequence[str]:
    console.output({"wiki-repository": result.wiki_repository, "wiki-sha": result.wiki_sha})
    statuses = {each.pull_number: each.status for each in result.results}
    facts = ["| Pull request | Merge commit | Status |", "|-|-|-|"]
    for each in request.pulls:
        facts.append(
            f"| {each.pull_number} | `{each.merge_commit_sha}` | {statuses.get(each.pull_number, result.status)} |"
        )
    if result.wiki_sha:
        facts.append(f"\nThe wiki of `{result.wiki_repository}` is at `{result.wiki_sha}`.")
    reasons = [f"- {each.pull_number}: {' '.join(each.reason.split())}" for each in result.results]
    conclude(console, result.status, work.subject, "\n".join(facts), "\n".join([result.reason, "", *reasons]))
    if result.is_complete:
        return []
    return [f"Team memory ended as {result.status}; look at the wiki, then run each remaining pull request by hand."]


def _how_to_apply(work: ActionRequest, count: int, is_shown: bool) -> str:
    if work.trigger and is_shown:
        how = "To write a triage as shown, a maintainer comments `@issuelens apply`; for a plan, `@issuelens plan`."
    else:
        how = "To have these proposed again and written, a maintainer runs this workflow by hand"
        how += " for the pull request." if work.memory else " for the issue." if work.trigger else "."
    return f"### Held for review: {count}\n\n{how}"


def _shown(effect: Effect) -> str:
    """Shows a comment's text but not a wiki edit's, because the wiki may be private and this log public."""
    text = f"\n\n{fenced(effect.text, 'markdown')}" if isinstance(effect, WriteComment) else ""
    return f"- {effect.summary if effect.kind != 'wiki' else 'an edit to the wiki'}{text}"
