"""Tools that read code."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated
from urllib.parse import quote

from msgspec import Meta

from issuelens.application.context import Context
from issuelens.application.tools.catalogue import GitRef, InRepository, Number, Paged, Query, own_ref, read_tool
from issuelens.application.tools.views import View, share
from issuelens.domain.errors import Forbidden, InvalidInput, IssueLensError, NotFound, RateLimited, Unauthenticated
from issuelens.domain.policy import is_relative_path
from issuelens.domain.prompts import trim
from issuelens.domain.tracker.pull_requests import CodeMatch
from issuelens.ports.tracker import numbered_page

MAX_TEXT_BYTES = 64 * 1024
_TREE_PAGE = 500
FilePath = Annotated[str, Meta(max_length=240)]


class GetFile(InRepository, frozen=True):
    path: FilePath
    ref: GitRef | None = None
    start_line: Number = 1
    end_line: Number | None = None


class ListTree(InRepository, frozen=True):
    ref: GitRef | None = None
    recursive: bool = True
    path: Annotated[FilePath, Meta(description="A folder to list instead of the root.")] = ""
    page: Annotated[Number, Meta(description=f"Of {_TREE_PAGE} entries each.")] = 1


class SearchContent(Paged, frozen=True):
    query: Query
    ref: GitRef | None = None


@read_tool("get_file", "Reads a text file or a range of its lines, or lists a folder.")
async def _get_file(context: Context, arguments: GetFile) -> View:
    path, start = arguments.path.rstrip("/"), arguments.start_line
    if path in ("", "."):
        return await _folder(context, arguments, "")
    if not is_relative_path(path):
        raise InvalidInput("Give a path relative to the repository's root.")
    try:
        content = await context.tracker.file(arguments.repository, path, arguments.ref and own_ref(arguments.ref))
    except NotFound:
        with suppress(IssueLensError):
            return await _folder(context, arguments, path)
        raise
    if b"\0" in content:
        raise InvalidInput(f"{path} is a binary file; read a text file instead.")
    lines = content.splitlines(keepends=True)
    wanted = b"".join(lines[start - 1 : arguments.end_line])
    if lines and not wanted:
        raise InvalidInput(f"{path} has lines 1 to {len(lines)}; give a range within them.")
    shown = wanted[:MAX_TEXT_BYTES]
    if truncated := len(shown) < len(wanted):
        shown = shown[: shown.rfind(b"\n") + 1] or shown
    return {
        "path": path,
        "size": len(content),
        "total_lines": len(lines),
        "start_line": start,
        "end_line": start - 1 + len(shown.splitlines()),
        "truncated": truncated,
        "decoded_content": shown.decode("utf-8-sig", errors="replace"),
    }


async def _folder(context: Context, arguments: GetFile, path: str) -> View:
    """Its first page. `list_repository_tree` has the others."""
    listing = await _list_tree.read(context, ListTree(arguments.repository, arguments.ref, recursive=False, path=path))
    return {"path": path, "type": "dir", **listing}


@read_tool("list_repository_tree", "Lists a repository's files.")
async def _list_tree(context: Context, arguments: ListTree) -> View:
    prefix = f"{arguments.path.strip('/')}/".lstrip("/")
    entries: dict[str, str] = {}
    for path in await context.tracker.paths(arguments.repository, arguments.ref and own_ref(arguments.ref)):
        if path.startswith(prefix):
            name, deeper, _ = path.removeprefix(prefix).partition("/")
            entries |= {prefix + name: "tree"} if deeper and not arguments.recursive else {path: "blob"}
    if prefix and not entries:
        raise NotFound(f"{arguments.repository} has no folder {arguments.path}; list its parent.")
    shown = numbered_page(list(entries), _TREE_PAGE, arguments.page)
    return {
        "tree": [{"path": path, "type": entries[path]} for path in shown],
        "total_count": len(entries),
        "truncated": len(entries) > arguments.page * _TREE_PAGE,
    }


@read_tool("search_repository_content", "Finds files that hold a name or phrase.")
async def _search_content(context: Context, arguments: SearchContent) -> View:
    """GitHub's index is quickest, but it needs a token, has a small quota, and lacks branches and many repositories."""
    tracker, name = context.tracker, arguments.repository
    home = (await context.open(name)).url
    if arguments.ref is None:
        with suppress(Unauthenticated, Forbidden, RateLimited, InvalidInput):
            if found := await tracker.search_code(name, arguments.query, **arguments.paging):
                count = (arguments.page - 1) * arguments.per_page + len(found)
                items = _items(found, f"{home}/blob/HEAD")
                return {"items": items, "total_count": count, "incomplete_results": len(found) == arguments.per_page}
    scan = await tracker.scan_code(name, arguments.query, arguments.ref and own_ref(arguments.ref))
    return {
        "items": _items(numbered_page(scan.matches, **arguments.paging), f"{home}/blob/{scan.sha}"),
        "total_count": len(scan.matches),
        "incomplete_results": bool(scan.skipped),
        "resolved_ref": scan.sha,
        "skipped_reasons": scan.skipped,
    }


def _items(matches: Sequence[CodeMatch], base_url: str) -> list[View]:
    return [
        {
            "path": each.path,
            "sha": each.sha,
            "html_url": f"{base_url}/{quote(each.path, errors='replace')}",
            "matches": [trim(fragment, share(matches) // 3) for fragment in each.fragments[:3]],
        }
        for each in matches
    ]
