"""Which GraphQL queries `gh` may send. Many fields lead out of a repository, so each that may be followed is listed."""

from collections.abc import Iterator
from typing import Any, Literal

import graphql
import msgspec
from graphql import FieldNode, FragmentDefinitionNode, FragmentSpreadNode, InlineFragmentNode, SelectionSetNode
from msgspec import Struct

from issuelens.domain.errors import Refused
from issuelens.domain.sandbox.github import GitHubRead, searched_repository
from issuelens.domain.sandbox.requests import Request

_Place = Literal["repository", "content", "names", "release"]
_MAX_TOKENS = 3000
_PAGING = {"nodes", "edges", "node", "pageInfo"}
# People, organizations and forks. Nothing but their names may be read.
_OUTSIDERS = {
    *("author", "authors", "assignees", "assignedActors", "mergedBy", "owner", "user", "users", "organization"),
    *("headRepository", "headRepositoryOwner", "requestedReviewer"),
}
_NAMES = {
    *("__typename", "id", "databaseId", "login", "name", "nameWithOwner", "slug", "email", "url"),
    *("totalCount", "hasNextPage", "endCursor"),
}
# `gh release view` asks this much of a release, which may be a draft, and reads the rest from a route that has none.
_ONLY = {"names": _NAMES, "release": {"databaseId", "isDraft"}}
_OF_THE_REPOSITORY = {
    *("issue", "issues", "issueOrPullRequest", "pullRequest", "pullRequests"),
    *("labels", "milestones", "defaultBranchRef", "latestRelease"),
    *("primaryLanguage", "languages", "licenseInfo", "repositoryTopics"),
}
_CONTENT = {
    *("labels", "milestone", "issueType", "comments", "reactionGroups", "reviews", "latestReviews", "reviewRequests"),
    *("files", "commits", "commit", "mergeCommit", "statusCheckRollup", "contexts", "checkSuite", "workflowRun"),
    *("workflow", "fields", "enumValues", "subIssuesSummary", "checkRunCountsByState", "statusContextCountsByState"),
    "topic",
}
# `gh issue view` and `gh pr view` always ask for these. They can lead to private data elsewhere, so we drop them.
_DROPPED = {
    *("projectCards", "projectItems", "parent", "subIssues", "blockedBy", "blocking"),
    *("closingIssuesReferences", "closedByPullRequestsReferences", "tempCloneToken"),
}


class _Body(Struct):
    query: str
    variables: dict[str, Any] | None = None


class _Dropper(graphql.Visitor):
    def enter_field(self, node: FieldNode, *_: object) -> object:
        return graphql.REMOVE if node.name.value in _DROPPED else None


def graphql_read(request: Request, home: str) -> GitHubRead:
    """Checks a query, and rebuilds it so that only what was checked is sent.

    One that names no repository counts as a read of `home`.
    """
    try:
        body = msgspec.json.decode(request.body, type=_Body)
        document = graphql.visit(graphql.parse(body.query, max_tokens=_MAX_TOKENS), _Dropper())
        query = _Query(document, body.variables or {})
        repositories = {name.lower() for name in query.repositories()} or {home}
    except (msgspec.DecodeError, UnicodeError, graphql.GraphQLError, RecursionError):
        raise Refused("That is not a GraphQL query that can be checked.") from None
    if len(repositories) > 1:
        raise Refused("A query may read one repository.")
    checked = msgspec.json.encode(_Body(graphql.print_ast(document), body.variables))
    sent = Request("POST", "/graphql", request.accept, checked)
    return GitHubRead(repositories.pop(), sent, tuple(query.nodes))


class _Query:
    def __init__(self, document: graphql.DocumentNode, variables: dict[str, Any]) -> None:
        definitions = document.definitions
        self._fragments = {each.name.value: each for each in definitions if isinstance(each, FragmentDefinitionNode)}
        self.nodes: list[str] = []
        self._variables = variables
        self._seen: set[tuple[str, str]] = set()
        match [each for each in definitions if each not in self._fragments.values()]:
            case [graphql.OperationDefinitionNode(operation=graphql.OperationType.QUERY) as operation]:
                self._operation = operation
            case _:
                raise Refused("Only a single query is allowed, and no mutation.")

    def repositories(self) -> Iterator[str]:
        for field in self._fields(self._operation.selection_set, "root"):
            match field.name.value:
                case "repository":
                    self._check(field, "repository")
                    yield f"{self._argument(field, 'owner')}/{self._argument(field, 'name')}"
                case "search" if self._argument(field, "type") in ("ISSUE", "ISSUE_ADVANCED"):
                    self._check(field, "content")
                    yield searched_repository([self._argument(field, "query")])
                case "node" if not self.nodes:
                    self._check(field, "content")
                    self.nodes.append(self._argument(field, "id"))
                case "__type":
                    self._check(field, "content")
                case name:
                    raise _refusal(name)

    def _check(self, parent: FieldNode, place: _Place) -> None:
        for field in self._fields(parent.selection_set, place):
            name = field.name.value
            if field.selection_set is None:
                if place in _ONLY and name not in _ONLY[place]:
                    raise _refusal(name)
            elif name in _PAGING:
                self._check(field, place)
            elif (place, name) == ("repository", "release"):
                self._check(field, "release")
            elif name in _OUTSIDERS and place != "release":
                self._check(field, "names")
            elif name in {"repository": _OF_THE_REPOSITORY, "content": _CONTENT}.get(place, ()):
                self._check(field, "content")
            else:
                raise _refusal(name)

    def _fields(self, selections: SelectionSetNode | None, place: str) -> Iterator[FieldNode]:
        """Each fragment is opened once for a place, so a cycle of them ends."""
        for each in selections.selections if selections else ():
            if isinstance(each, FieldNode):
                yield each
            elif isinstance(each, InlineFragmentNode):
                yield from self._fields(each.selection_set, place)
            elif isinstance(each, FragmentSpreadNode) and (key := (each.name.value, place)) not in self._seen:
                self._seen.add(key)
                if fragment := self._fragments.get(each.name.value):
                    yield from self._fields(fragment.selection_set, place)

    def _argument(self, field: FieldNode, name: str) -> str:
        given = [each.value for each in field.arguments or () if each.name.value == name]
        value = graphql.value_from_ast_untyped(given[0], self._variables) if len(given) == 1 else None
        if not isinstance(value, str):
            raise Refused(f"`{field.name.value}` needs its `{name}`, as text.")
        return value


def _refusal(field: str) -> Refused:
    return Refused(f"The field `{field[:80]}` is not one of the reads that are allowed; try `gh api repos/...`.")
