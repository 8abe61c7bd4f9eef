"""Tools that read a project's wiki, wherever its policy keeps it."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from issuelens.application.context import Context
from issuelens.application.evidence.wiki import texts
from issuelens.application.reading.wiki import readable_wiki, wiki_of
from issuelens.application.tools.catalogue import InRepository, read_tool
from issuelens.domain.errors import LimitExceeded, NotFound
from issuelens.domain.wiki.pages import MAX_PAGE_BYTES, PageChange, unified_diff
from issuelens.domain.wiki.search import containing
from issuelens.domain.wiki.snapshots import WikiSnapshot
from issuelens.ports.tracker import numbered_page

Ref = Annotated[str, Meta(pattern="^(HEAD|[0-9a-fA-F]{40})$", description="HEAD, or a full commit SHA of the wiki.")]
PagePath = Annotated[str, Meta(min_length=1, max_length=240)]
_PER_PAGE = 500


class ListPages(InRepository, frozen=True):
    ref: Ref = "HEAD"
    page: Annotated[int, Meta(ge=1, description=f"Of {_PER_PAGE} paths each.")] = 1


class SearchPages(ListPages, frozen=True, kw_only=True):
    query: Annotated[str, Meta(min_length=1, max_length=512)]


class GetPage(InRepository, frozen=True):
    path: PagePath
    ref: Ref = "HEAD"


class ListHistory(InRepository, frozen=True):
    path: PagePath | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 30
    ref: Ref = "HEAD"


class GetDiff(InRepository, frozen=True):
    base: Ref
    head: Ref = "HEAD"


@read_tool("get_wiki_snapshot", "Names the project's wiki and its newest commit.")
async def _get_snapshot(context: Context, arguments: InRepository) -> dict[str, Any]:
    wiki = await _open(context, arguments, "HEAD")
    return _from(arguments, wiki, repository=wiki.repository, branch=wiki.branch, sha=wiki.sha, initialized=True)


@read_tool("list_wiki_pages", "Lists the wiki's pages.")
async def _list_pages(context: Context, arguments: ListPages) -> dict[str, Any]:
    wiki = await _open(context, arguments, arguments.ref)
    return _listing(arguments, wiki, wiki.pages)


@read_tool("search_wiki", "Lists the wiki pages that hold a phrase, in any letter case.")
async def _search(context: Context, arguments: SearchPages) -> dict[str, Any]:
    wiki = await _open(context, arguments, arguments.ref)
    return _listing(arguments, wiki, containing(await texts(wiki_of(context.ports), wiki, wiki.pages), arguments.query))


@read_tool("get_wiki_page", "Reads one wiki page.")
async def _get_page(context: Context, arguments: GetPage) -> dict[str, Any]:
    wiki, path = await _open(context, arguments, arguments.ref), arguments.path
    if path not in wiki.pages:
        raise NotFound(f"The wiki of {wiki.repository} has no page {path}; list or search its pages.")
    content = (await texts(wiki_of(context.ports), wiki, [path]))[path]
    return _from(arguments, wiki, path=path, ref=wiki.sha, sha=wiki.files[path], content=content)


@read_tool("list_wiki_history", "Lists the wiki's commits, or one page's, newest first.")
async def _list_history(context: Context, arguments: ListHistory) -> dict[str, Any]:
    wiki = await _open(context, arguments, arguments.ref)
    commits = await wiki_of(context.ports).history(wiki, arguments.limit, arguments.path)
    return _from(arguments, wiki, result=[each.sha for each in commits])


@read_tool("get_wiki_diff", "Shows what changed between two commits of the wiki.")
async def _get_diff(context: Context, arguments: GetDiff) -> dict[str, Any]:
    base, head = await _open(context, arguments, arguments.base), await _open(context, arguments, arguments.head)
    paths = sorted({path for path, _ in base.files.items() ^ head.files.items()})
    if len(paths) > _PER_PAGE:
        raise LimitExceeded(f"{len(paths):,} files differ; compare commits that are closer together.")
    before, after = [
        await wiki_of(context.ports).read(each, (each.files.keys() - each.links) & set(paths)) for each in (base, head)
    ]
    return _from(arguments, head, result="".join(_diff(path, before.get(path), after.get(path)) for path in paths))


def _diff(path: str, *versions: bytes | None) -> str:
    contents = [each for each in versions if each is not None]
    large = any(len(each) > 2 * MAX_PAGE_BYTES for each in contents)
    if large or not contents or any(b"\0" in each for each in contents):
        return f"Binary or large files a/{path} and b/{path} differ\n"
    before, after = (None if each is None else each.decode(errors="replace") for each in versions)
    return unified_diff([PageChange(path, before, after)])


async def _open(context: Context, arguments: InRepository, ref: str) -> WikiSnapshot:
    wiki = await readable_wiki(context, await context.open(arguments.repository))
    return await wiki_of(context.ports).snapshot(wiki.name, None if ref == "HEAD" else ref.lower())


def _listing(arguments: ListPages, wiki: WikiSnapshot, paths: Sequence[str]) -> dict[str, Any]:
    shown = numbered_page(paths, _PER_PAGE, arguments.page)
    return _from(
        arguments, wiki, result=[{"path": each, "sha": wiki.files[each]} for each in shown], total_count=len(paths)
    )


def _from(arguments: InRepository, wiki: WikiSnapshot, **payload: Any) -> dict[str, Any]:
    return {"source_repository": arguments.repository, "wiki_repository": wiki.repository, **payload}
