"""All that `gh` may ask of GitHub: what any reader of one repository can see, whatever more the token allows."""

import re
from collections.abc import Sequence
from urllib.parse import parse_qs

from msgspec import Struct

from issuelens.domain.errors import Refused
from issuelens.domain.refs import REPOSITORY
from issuelens.domain.sandbox.requests import Request

# Left out are timelines, which name other repositories' private issues; the list of releases, which holds drafts; and
# logs and artifacts, which can hold secrets.
_ROUTES = (
    r"|/languages|/topics|/tags|/license|/contributors|/labels(/[^/]+)?|/milestones(/\d+)?",
    r"/issues(/\d+(/comments|/labels|/reactions)?|/comments(/\d+)?)?",
    r"/pulls(/\d+(/files|/commits|/comments|/reviews)?|/comments(/\d+)?)?",
    r"/readme|/contents(/.*)?|/commits(/[^:]+)?|/compare/[^:]+|/branches(/[^/]+)?|/releases/(latest|tags/.+)",
    r"/git/((trees|blobs|commits|tags)/[^/]+|(refs?|matching-refs)/.+)",
    r"/actions/(runs(/\d+(/attempts/\d+)?(/jobs|/artifacts)?)?|jobs/\d+|workflows(/[^/]+(/runs)?)?)",
)
_READ = re.compile(rf"/repos/({REPOSITORY})({'|'.join(_ROUTES)})")
_SCOPE = re.compile(r"\b(?:repo|org|user|owner):|\b(?:OR|NOT)\b", re.IGNORECASE)


class GitHubRead(Struct, frozen=True):
    """A request that is a read of this one repository."""

    repository: str
    request: Request
    nodes: tuple[str, ...] = ()
    """Ids in a query. It may be sent only once GitHub confirms that each is an issue or pull request there."""


def rest_read(request: Request) -> GitHubRead:
    if request.method == "GET" and request.path == "/search/issues":
        repository = searched_repository(parse_qs(request.target.partition("?")[2]).get("q", ()))
        return GitHubRead(repository, request)
    if request.method == "GET" and (found := _READ.fullmatch(request.path)):
        return GitHubRead(found[1], request)
    raise request.refusal()


def searched_repository(queries: Sequence[str]) -> str:
    """The one repository that a search is confined to.

    A `repo:` in quotes or brackets, or beside OR or NOT, would not confine it.
    """
    query = queries[0] if len(queries) == 1 and len(queries[0]) <= 1000 else ""
    outside = re.sub(r"\([^()]*\)", "_", re.sub(r'"[^"]*"', "_", query))
    found = re.search(rf"(?:^| )repo:({REPOSITORY})(?: |$)", outside)
    if not found or len(_SCOPE.findall(query)) > 1 or set(outside) & set('"()') or "\\" in query:
        raise Refused("A search must name one repository, as repo:OWNER/REPO, and cannot use OR or NOT.")
    return found[1]


def without_tokens(reply: str) -> str:
    """For a private repository, GitHub puts short-lived tokens in ordinary replies."""
    return re.sub(r'("temp_clone_token": ?"|[?&]token=)[\w%-]+', r"\1", reply)
