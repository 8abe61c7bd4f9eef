"""The source and tests that a plan will probably need, all from one commit."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.domain.errors import IssueLensError
from issuelens.domain.plan.source import (
    definitions,
    excerpt,
    files_to_read,
    functions_named_in,
    is_own_code,
    ranked_paths,
)
from issuelens.domain.prompts import Section
from issuelens.domain.text.lines import lines_of
from issuelens.domain.text.paths import paths_named_in, resolve_paths
from issuelens.domain.tracker.issues import Issue

_FILES = 5
_LINES_OF_A_FILE = 160
_PATHS_LISTED = 150
_SEARCHES = 2
_FILES_A_SEARCH = 3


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

    functions = functions_named_in(f"{issue.title}\n{text}")

    async def read(path: str) -> tuple[str, str]:
        content = await context.optional(path, context.tracker.file(issue.repository, path, commit), b"")
        return path, "" if b"\0" in content else content.decode(errors="replace")

    async def defining(name: str) -> list[tuple[str, str]]:
        with suppress(IssueLensError):  # GitHub's code search needs credentials, and allows ten requests a minute
            found = [each.path for each in await context.tracker.search_code(issue.repository, name)]
            unread = [path for path in found if is_own_code(path) and path in paths and path not in sources]
            files = await all_of(map(read, unread[:_FILES_A_SEARCH]))
            return [(path, code) for path, code in files if definitions(lines_of(code), [name])][:1]
        return []

    def section(path: str, code: str) -> Section:
        shown = excerpt(code, issue.text, named.get(path), _LINES_OF_A_FILE, functions)
        return Section("Source", shown and f"{path} ({len(code.splitlines())} lines)\n{shown}", weight=3)

    sources = dict(await all_of(map(read, files_to_read(named, ranked, paths, _FILES))))
    seen = {name for code in sources.values() for name in definitions(lines_of(code), functions)}
    elsewhere = await all_of(map(defining, [name for name in functions if name not in seen][:_SEARCHES]))
    sources |= {path: code for found in elsewhere for path, code in found}
    files = [section(path, code) for path, code in sources.items()]
    shallow = sorted(paths, key=lambda path: path.count("/"))[:_PATHS_LISTED]
    listed = list(dict.fromkeys([*ranked[: _PATHS_LISTED // 2], *shallow]))[:_PATHS_LISTED]
    listing = Section(f"Files, likeliest first ({len(listed)} of {len(paths)})", "\n".join(listed), weight=2)
    return Source(commit, paths, named, [listing, *files])
