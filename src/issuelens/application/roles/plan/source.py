"""The source and tests that a plan will probably need, all from one commit."""

import asyncio
from dataclasses import dataclass

from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.domain.plan.source import excerpt, files_to_read, ranked_paths
from issuelens.domain.prompts import Section
from issuelens.domain.text.paths import paths_named_in, resolve_paths
from issuelens.domain.tracker.issues import Issue

_FILES = 5
_LINES_OF_A_FILE = 160
_PATHS_LISTED = 150


@dataclass(frozen=True)
class Source:
    commit: str
    paths: tuple[str, ...]
    named: dict[str, int | None]
    """The files that people mentioned, each with its line if one is given."""
    sections: list[Section]


async def gather_source(context: Context, issue: Issue, discussion: str) -> Source:
    commit = await context.tracker.commit_sha(issue.repository)
    paths = await context.tracker.paths(issue.repository, commit)
    text = f"{issue.body}\n{discussion}"
    named = resolve_paths(paths_named_in(f"{issue.title}\n{text}", issue.repository), paths, issue.repository)
    ranked = await asyncio.to_thread(ranked_paths, issue.title, text, paths)  # a large tree takes a while

    async def read(path: str) -> Section:
        content = await context.optional(path, context.tracker.file(issue.repository, path, commit), b"")
        code = "" if b"\0" in content else content.decode(errors="replace")
        shown = excerpt(code, issue.text, named.get(path), _LINES_OF_A_FILE)
        return Section("Source", shown and f"{path} ({len(code.splitlines())} lines)\n{shown}", weight=3)

    files = await all_of(map(read, files_to_read(named, ranked, paths, _FILES)))
    shallow = sorted(paths, key=lambda path: path.count("/"))[:_PATHS_LISTED]
    listed = list(dict.fromkeys([*ranked[: _PATHS_LISTED // 2], *shallow]))[:_PATHS_LISTED]
    listing = Section(f"Files, likeliest first ({len(listed)} of {len(paths)})", "\n".join(listed), weight=2)
    return Source(commit, paths, named, [listing, *files])
