"""Evidence about an issue that several roles show to the model."""

from collections.abc import Awaitable, Iterable, Mapping, Sequence
from contextlib import suppress

from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.errors import IssueLensError
from issuelens.domain.policy import Instructions
from issuelens.domain.prompts import Section, trim
from issuelens.domain.text.lines import lines_of
from issuelens.domain.text.paths import resolve_paths
from issuelens.domain.tracker.issues import Issue
from issuelens.domain.triage.subject import files_in

_MAX_FILES = 3
_LINES_AROUND = 30
_RECENT_COMMENTS = 20


def describe(issue: Issue, home: str) -> str:
    closed = f"closed ({issue.state_reason or 'completed'})" if issue.state == "closed" else "open"
    facts = [closed, f"opened {issue.created_at:%Y-%m-%d} by {issue.author.login}"]
    facts += [f"type: {issue.type}"] * bool(issue.type)
    facts += [f"milestone: {issue.milestone}"] * bool(issue.milestone)
    facts += [f"labels: {', '.join(issue.labels)}"] * bool(issue.labels)
    facts += [f"assignees: {', '.join(issue.assignees)}"] * bool(issue.assignees)
    return f"{issue.ref.seen_from(home)} {issue.title} [{'; '.join(facts)}]"


def issue_sections(state: IssueState) -> list[Section]:
    issue = state.issue
    ours = {each.comment.id: each.text for each in state.ours()}
    # Newest first, so that trimming drops the oldest.
    comments = (
        f"[{'you' if each.id in ours else f'{each.author.login}, {each.association}'}, {each.created_at:%Y-%m-%d}]\n"
        + trim(ours.get(each.id, each.body), 3000)
        for each in reversed(state.timeline.comments[-_RECENT_COMMENTS:])
    )
    held = ((field.name, state.option_of(field.name)) for field in state.fields if field.id)
    fields = "".join(f" [{name}: {option}]" for name, option in held if option)
    report = f"{describe(issue, issue.repository)}{fields}\n{issue.body.strip() or '(no description)'}"
    return [
        Section(f"Issue {issue.ref}", report, weight=6),
        Section("Comments, newest first", "\n\n".join(comments), weight=3),
    ]


def policy_sections(policies: Iterable[Instructions]) -> list[Section]:
    return [Section(f"Repository policy: {each.capability}", each.content, True, whole=True) for each in policies]


async def files_named_in(context: Context, issue: Issue) -> dict[str, int | None]:
    """The repository's files that the issue mentions, each with its line if one is given."""
    named = files_in(issue)
    if not named:
        return {}
    paths: Sequence[str] = await context.optional("The file list", context.tracker.paths(issue.repository), ())
    return resolve_paths(named, paths, issue.repository)


async def source_sections(context: Context, issue: Issue, files: Awaitable[Mapping[str, int | None]]) -> list[Section]:
    """Excerpts of the files that the issue names. Likely ones are fetched before `files` is known, to save time."""
    tracker, repository, fetched = context.tracker, issue.repository, dict[str, bytes]()

    async def fetch(path: str) -> None:
        with suppress(IssueLensError):  # `files` says whether that matters
            fetched[path] = await tracker.file(repository, path)

    async def excerpt(path: str, line: int | None) -> Section:
        content = fetched.get(path) or await context.optional(path, tracker.file(repository, path), b"")
        first = max((line or 0) - _LINES_AROUND, 1)
        lines = [] if b"\0" in content else lines_of(content.decode(errors="replace"))
        shown = enumerate(lines[first - 1 : first + 2 * _LINES_AROUND], first)
        text = "\n".join(f"{number} {each.rstrip()}" for number, each in shown)
        return Section("Source", text and f"{path} ({len(lines)} lines)\n{text}", weight=2)

    if named := files_in(issue):
        await all_of(map(fetch, list(resolve_paths(named, tracker.last_paths(repository), repository))[:_MAX_FILES]))
    return await all_of(excerpt(path, line) for path, line in list((await files).items())[:_MAX_FILES])
