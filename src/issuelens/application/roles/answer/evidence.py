"""What a question about a repository, an issue or a pull request most often needs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from issuelens.application.concurrency import together
from issuelens.application.context import Context
from issuelens.application.evidence.issue import describe, issue_sections
from issuelens.application.reading.issue import read_issue_state
from issuelens.application.reading.paging import numbered_items
from issuelens.domain.errors import Conflict
from issuelens.domain.policy import Limits
from issuelens.domain.prompts import Section, size, trim
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.issues import Issue
from issuelens.domain.tracker.pull_requests import ChangedFile, PullRequest

_FILES_PER_PAGE = 100
_MAX_FILES = 3000  # GitHub lists no more
_EXCERPT_BYTES = 160


def describe_file(file: ChangedFile) -> str:
    origin = f" from {file.previous_path}" if file.previous_path else ""
    return f"{file.path} ({file.status}{origin}, +{file.additions} -{file.deletions})"


def diff_pages(files: Iterable[ChangedFile], page_bytes: int) -> list[str]:
    pages: list[list[str]] = []
    room = 0
    for part in (part for file in files for part in _parts(file, page_bytes)):
        if size(part) > room:
            pages.append([])
            room = page_bytes
        pages[-1].append(part)
        room -= size(part)
    return ["".join(page) for page in pages]


def _parts(file: ChangedFile, page_bytes: int) -> Iterator[str]:
    """A long patch continues under its heading again. Only a line longer than half a page is cut."""
    heading = trim(f"### {describe_file(file)}", page_bytes // 2 - 1) + "\n"
    lines, room = [heading], page_bytes - size(heading)
    for whole in (file.patch or "(no patch: binary, too large or only moved)").split("\n"):
        line = trim(whole, page_bytes // 2 - 1) + "\n"
        if size(line) > room:
            yield "".join(lines)
            lines, room = [heading], page_bytes - size(heading)
        lines.append(line)
        room -= size(line)
    yield "".join(lines)


@dataclass(frozen=True)
class Found:
    sections: list[Section]
    issue: Issue | None = None
    diff: list[Section] = field(default_factory=list)
    """One section for each page."""


async def about_repository(context: Context, name: str) -> Found:
    repository = await context.open(name)
    async with together() as group:
        listing = group.create_task(context.tracker.list_issues(repository.name, state="open"))
        root = group.create_task(context.optional("The file list", context.tracker.folder(repository.name, ""), ()))
    page = listing.result()
    facts = f"{repository.description}\nBranch {repository.default_branch} holds: {', '.join(root.result())}"
    extent = "the most recently updated; there are more" if page.next else f"all {len(page.items)}"
    listed = "\n".join(_in_brief(issue) for issue in page.items) or "(none)"
    return Found(
        [
            Section(f"Repository {repository.name}", facts.strip()),
            Section(f"Open issues and pull requests of {repository.name} ({extent})", listed, weight=6),
        ]
    )


async def about_issue(context: Context, ref: IssueRef, page_bytes: int) -> Found:
    await context.open(ref.repository)
    state = await read_issue_state(context.tracker, ref, Limits())
    if not state.issue.is_pull_request:
        return Found(issue_sections(state), state.issue)
    pull, files = await _pinned_files(context, ref)
    if len(files) == _MAX_FILES:
        context.note(f"GitHub lists only the first {_MAX_FILES:,} files of {ref}.")
    if missing := sum(file.patch is None and file.status != "renamed" for file in files):
        context.note(f"GitHub gives no patch for {missing} of the files in {ref}, which are binary or too large.")
    merged = f"merged as {pull.merge_commit_sha}" if pull.merged_at else "not merged"
    commits = f"A pull request of {len(files)} files, {merged}. Base {pull.base_sha}, head {pull.head_sha}."
    sections = [
        *issue_sections(state),
        Section(f"Commits of {ref}", commits, True),
        Section(f"Files of {ref}", "\n".join(map(describe_file, files)), weight=2),
    ]
    pages = diff_pages(files, page_bytes)
    diff = [
        Section(f"Diff of {ref} at {pull.head_sha}, page {number} of {len(pages)}", page, weight=12)
        for number, page in enumerate(pages, 1)
    ]
    return Found(sections, state.issue, diff)


async def _pinned_files(context: Context, ref: IssueRef) -> tuple[PullRequest, list[ChangedFile]]:
    """The pull request and its files. The list is read again if someone pushed while it was being paged."""
    after = await context.tracker.pull_request(ref)
    for _ in range(2):
        before, listing = after, partial(context.tracker.pull_request_files, ref)
        files = await numbered_items(listing, _FILES_PER_PAGE, _MAX_FILES // _FILES_PER_PAGE)
        after = await context.tracker.pull_request(ref)
        if (before.base_sha, before.head_sha) == (after.base_sha, after.head_sha):
            return after, files
    raise Conflict(f"{ref} kept changing while it was read; ask again once the pushes have stopped.")


def _in_brief(issue: Issue) -> str:
    kind = "Pull request " if issue.is_pull_request else ""
    excerpt = trim(" ".join(issue.body[: 4 * _EXCERPT_BYTES].split()), _EXCERPT_BYTES)
    return f"{kind}{describe(issue, issue.repository)} {issue.comment_count} comments, {issue.thumbs_up} 👍. {excerpt}"
