"""Tools that read pull requests and commits."""

from typing import Annotated, Literal

from msgspec import Meta

from issuelens.application.context import Context
from issuelens.application.tools import views
from issuelens.application.tools.catalogue import (
    GitRef,
    InRepository,
    Number,
    Paged,
    PagedFiles,
    Since,
    own_ref,
    read_tool,
)
from issuelens.application.tools.views import View
from issuelens.domain.refs import IssueRef
from issuelens.ports.tracker import numbered_page

_COMPARED_COMMITS = 50
_MESSAGE_BYTES = 8000


class OnePull(InRepository, frozen=True):
    pull_number: Number


class OnPull(Paged, frozen=True):
    pull_number: Number


class PullFiles(PagedFiles, frozen=True):
    pull_number: Number


class ListMerged(Paged, frozen=True):
    base: GitRef
    since: Since | None = None


class GetCommit(PagedFiles, frozen=True):
    sha: Annotated[str, Meta(pattern="^[0-9a-fA-F]{7,64}$")]
    detail: Literal["none", "stats", "full_patch"] = "stats"


class Compare(InRepository, frozen=True):
    base: GitRef
    head: GitRef


@read_tool("get_pull_request", "Reads a pull request.")
async def _get_pull_request(context: Context, arguments: OnePull) -> View:
    return views.pull_request(await context.tracker.pull_request(_ref(arguments)), whole=True)


@read_tool(
    "list_pull_request_files",
    "Lists a pull request's files with their patches. A smaller page shows more of each patch.",
)
async def _list_files(context: Context, arguments: PullFiles) -> list[View]:
    return views.files(await context.tracker.pull_request_files(_ref(arguments), **arguments.paging), patches=True)


@read_tool("list_pull_request_commits", "Lists a pull request's commits.")
async def _list_commits(context: Context, arguments: OnPull) -> list[View]:
    return [
        views.commit(each) for each in await context.tracker.pull_request_commits(_ref(arguments), **arguments.paging)
    ]


@read_tool("list_pull_request_reviews", "Lists a pull request's reviews.")
async def _list_reviews(context: Context, arguments: OnPull) -> list[View]:
    return views.remarks(await context.tracker.reviews(_ref(arguments), **arguments.paging))


@read_tool("list_pull_request_review_comments", "Lists reviewers' comments on lines.")
async def _list_review_comments(context: Context, arguments: OnPull) -> list[View]:
    return views.remarks(await context.tracker.review_comments(_ref(arguments), **arguments.paging))


@read_tool(
    "list_merged_pull_requests",
    "Lists pull requests merged into a branch. With incomplete_results, later pages hold more than was counted.",
)
async def _list_merged(context: Context, arguments: ListMerged) -> View:
    end = arguments.page * arguments.per_page
    found = await context.tracker.merged_pull_requests(
        arguments.repository, own_ref(arguments.base), since=arguments.since, limit=end + 1
    )
    items = [views.pull_request(each) for each in numbered_page(found, **arguments.paging)]
    return {"total_count": len(found), "incomplete_results": len(found) > end, "items": items}


@read_tool("get_commit", "Reads a commit and one page of its files.")
async def _get_commit(context: Context, arguments: GetCommit) -> View:
    commit = await context.tracker.commit(arguments.repository, arguments.sha.lower(), **arguments.paging)
    files = views.files(commit.files, patches=arguments.detail == "full_patch")
    return views.commit(commit, _MESSAGE_BYTES) | ({} if arguments.detail == "none" else {"files": files})


@read_tool(
    "compare_commits",
    f"Lists the first {_COMPARED_COMMITS} commits and 300 files between two commits, without patches.",
)
async def _compare(context: Context, arguments: Compare) -> View:
    base, head = own_ref(arguments.base), own_ref(arguments.head)
    found = await context.tracker.compare(arguments.repository, base, head, per_page=_COMPARED_COMMITS)
    return {
        "status": found.status,
        "ahead_by": found.total_commits,
        "behind_by": found.behind_by,
        "total_commits": found.total_commits,
        "merge_base_commit": {"sha": found.merge_base_sha},
        "commits": [views.commit(each) for each in found.commits],
        "files": views.files(found.files, patches=False),
    }


def _ref(arguments: OnePull | OnPull | PullFiles) -> IssueRef:
    return IssueRef(arguments.repository, arguments.pull_number)
