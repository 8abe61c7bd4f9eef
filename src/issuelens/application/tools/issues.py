"""Tools that read a repository's issues."""

import re
from functools import partial
from typing import Literal

from issuelens.application.context import Context
from issuelens.application.reading.issue import read_issue
from issuelens.application.reading.paging import pages
from issuelens.application.tools import views
from issuelens.application.tools.catalogue import InRepository, Number, Paged, Query, Since, read_tool
from issuelens.application.tools.views import View
from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.issues import Issue
from issuelens.ports.tracker import numbered_page

_MAX_LISTING_REQUESTS = 20


class ListIssues(Paged, frozen=True):
    state: Literal["open", "closed", "all"] = "open"
    since: Since | None = None


class SearchIssues(Paged, frozen=True):
    query: Query


class OneIssue(InRepository, frozen=True):
    issue_number: Number


class OnIssue(Paged, frozen=True):
    issue_number: Number


class OneComment(OneIssue, frozen=True):
    comment_id: Number


@read_tool("get_repository", "Describes a repository.")
async def _get_repository(context: Context, arguments: InRepository) -> View:
    found = await context.open(arguments.repository)
    return {
        "id": found.id,
        "full_name": found.name,
        "description": found.description,
        "private": found.visibility != "public",
        "visibility": found.visibility,
        "default_branch": found.default_branch,
        "archived": found.archived,
        "html_url": found.url,
    }


@read_tool("list_labels", "Lists the labels that exist.")
async def _list_labels(context: Context, arguments: Paged) -> object:
    return numbered_page(await context.tracker.labels(arguments.repository), **arguments.paging)


@read_tool("list_issues", "Lists issues, the most recently updated first.")
async def _list_issues(context: Context, arguments: ListIssues) -> list[View]:
    issues: list[Issue] = []
    listing = partial(context.tracker.list_issues, arguments.repository, state=arguments.state, since=arguments.since)
    async for page in pages(listing, _MAX_LISTING_REQUESTS):
        issues += (each for each in page.items if not each.is_pull_request)
        if len(issues) >= arguments.page * arguments.per_page or not page.next:
            return [views.issue(each) for each in numbered_page(issues, **arguments.paging)]
    raise LimitExceeded("That page lies too far back; use the tool `search` instead.")


@read_tool("search_issues", "Asks GitHub for issues that hold a few plain words.")
async def _search_issues(context: Context, arguments: SearchIssues) -> list[View]:
    if re.search(r"(?<![\w:-])[A-Za-z_-]++:(?![:/\s]|$)", arguments.query):
        raise InvalidInput("Qualifiers such as label:bug are not accepted here; use the tool `search`.")
    found = await context.tracker.search_issues(arguments.repository, arguments.query, **arguments.paging)
    return [views.issue(each) for each in found]


@read_tool("get_issue", "Reads an issue in full.")
async def _get_issue(context: Context, arguments: OneIssue) -> View:
    return views.issue(await _issue(context, arguments), whole=True)


@read_tool("list_issue_comments", "Lists an issue's comments, oldest first.")
async def _list_comments(context: Context, arguments: OnIssue) -> list[View]:
    timeline = await context.tracker.timeline((await _issue(context, arguments)).ref)
    return views.remarks(numbered_page(timeline.comments, **arguments.paging))


@read_tool("get_issue_comment", "Reads one comment on an issue.")
async def _get_comment(context: Context, arguments: OneComment) -> View:
    comment = await context.tracker.comment((await _issue(context, arguments)).ref, arguments.comment_id)
    return views.remarks([comment])[0]


@read_tool("list_issue_reactions", "Lists the reactions to an issue.")
async def _list_reactions(context: Context, arguments: OnIssue) -> list[View]:
    found = await context.tracker.reactions((await _issue(context, arguments)).ref)
    return [
        {"content": each.content, "user": views.user(each.user)} for each in numbered_page(found, **arguments.paging)
    ]


async def _issue(context: Context, arguments: OneIssue | OnIssue) -> Issue:
    """Comes before any other read of an issue, which would follow a transfer out of the grant."""
    issue = await read_issue(context.tracker, IssueRef(arguments.repository, arguments.issue_number))
    context.issues_read.add(issue.ref.key)
    return issue
