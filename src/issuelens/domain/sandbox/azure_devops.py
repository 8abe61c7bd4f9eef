"""The allow-list of Azure DevOps requests. It has only reads, and none that returns secrets."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal
from urllib.parse import quote, unquote

from msgspec import Struct

from issuelens.domain.errors import InvalidInput
from issuelens.domain.sandbox.requests import Request

Toolset = Literal["core", "repos", "wit", "pipelines"]
_SEGMENT = r"\w[\w .()-]*"
_FILE = r"[\w .()/-]+"  # only ever in a query
_REMOTE = re.compile(
    r"(?:https://(?:[^/@]+@)?dev\.azure\.com/|(?:ssh://)?[^/@]+@(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com[:/](?:22/)?v3/)"
    r"([a-z0-9-]+)(?:/|$)|https://(?:[^/@]+@)?([a-z0-9-]+)\.visualstudio\.com(?:/|$)",
    re.IGNORECASE,
)


class Read(Struct, frozen=True):
    toolset: Toolset
    route: str
    version: str = "7.1"
    also: tuple[str, ...] = ()
    """Other requests with which `az` reads the same, each as a method and a pattern of routes."""

    def covers(self, method: str, path: str) -> bool:
        """`path` is relative to the organization. Most routes work with or without their project."""
        for allowed in (f"GET {self.route.partition('?')[0]}", *self.also):
            pattern = allowed.replace(" {project}/", f" ((?!_){_SEGMENT}/)?").replace("{id}", "[0-9a-f-]+")
            if re.fullmatch(re.sub(r"\{\w+\}", lambda _: _SEGMENT, pattern), f"{method} {path}", re.IGNORECASE):
                return True
        return False

    @property
    def parameters(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.route)

    def path(self, arguments: Mapping[str, object]) -> str:
        values = {name: str(value) for name, value in arguments.items()}
        # Some servers decode a path before they route it, so quoting alone would not keep a value in its segment.
        plain = (re.fullmatch(_FILE if name == "path" else _SEGMENT, value) for name, value in values.items())
        if set(values) != set(self.parameters) or not all(plain):
            raise InvalidInput(f"Give a plain name or number for each of: {', '.join(self.parameters) or 'nothing'}.")
        route = self.route.format_map({name: quote(value, safe="") for name, value in values.items()})
        return f"{route}{'&' if '?' in route else '?'}api-version={self.version}"


_REPOSITORY = "{project}/_apis/git/repositories/{repository}"
CATALOGUE = {
    "core_list_projects": Read("core", "_apis/projects", also=("GET _apis/projects/{project}",)),
    "core_list_project_teams": Read("core", "_apis/projects/{project}/teams"),
    "repo_list_repos_by_project": Read("repos", "{project}/_apis/git/repositories"),
    "repo_get_repo_by_name_or_id": Read("repos", _REPOSITORY),
    "repo_list_branches_by_repo": Read("repos", f"{_REPOSITORY}/refs"),
    "repo_list_pull_requests_by_repo": Read(
        "repos", f"{_REPOSITORY}/pullrequests", also=("GET {project}/_apis/git/pullrequests",)
    ),
    "repo_get_pull_request_by_id": Read(
        "repos",
        f"{_REPOSITORY}/pullrequests/{{id}}",
        also=(
            "GET {project}/_apis/git/pullrequests/{id}",
            f"GET {_REPOSITORY}/pullrequests/{{id}}/(reviewers|workitems)",
        ),
    ),
    "repo_list_pull_request_threads": Read("repos", f"{_REPOSITORY}/pullrequests/{{id}}/threads"),
    "repo_search_commits": Read(
        "repos", f"{_REPOSITORY}/commits", also=(f"GET {_REPOSITORY}/commits/{{id}}(/changes)?",)
    ),
    "repo_list_directory": Read("repos", f"{_REPOSITORY}/items?scopePath={{path}}&recursionLevel=OneLevel"),
    "repo_get_file_content": Read("repos", f"{_REPOSITORY}/items?path={{path}}&includeContent=true&$format=json"),
    "wit_get_query_results_by_id": Read(
        "wit", "{project}/_apis/wit/wiql/{id}", also=("POST {project}/_apis/wit/wiql",)
    ),
    "wit_get_work_item": Read(
        "wit", "{project}/_apis/wit/workitems/{id}", also=("GET {project}/_apis/wit/(workitems|workitemrelationtypes)",)
    ),
    "wit_list_work_item_comments": Read("wit", "{project}/_apis/wit/workItems/{id}/comments", "7.1-preview.4"),
    "pipelines_get_build_definitions": Read("pipelines", "{project}/_apis/build/definitions"),
    "pipelines_get_builds": Read("pipelines", "{project}/_apis/build/builds"),
    "pipelines_get_build_status": Read("pipelines", "{project}/_apis/build/builds/{id}"),
}


def check_request(request: Request, organization: str, reads: Iterable[Read]) -> None:
    """Refuses whatever is not among `reads`.

    OPTIONS is allowed, as `az` learns the routes from it. `includeAllProperties` is not, as it would reveal a
    pipeline's variables.
    """
    owner, _, path = request.path.removeprefix("/").partition("/")
    allowed = (request.method, path) == ("OPTIONS", "_apis") or any(each.covers(request.method, path) for each in reads)
    if (
        owner.lower() != organization.lower()
        or not allowed
        or "includeallproperties" in unquote(request.target).lower()
    ):
        raise request.refusal()


def is_discovery(request: Request, organization: str) -> bool:
    """Whether `az` asks which host serves each part of the API."""
    return request.method == "GET" and request.path.lower() == f"/{organization}/_apis/resourceareas".lower()


def organization_in(addresses: Iterable[str]) -> str | None:
    """Of the first that is a Git remote or a collection's address at Azure DevOps."""
    return next((found[1] or found[2] for found in map(_REMOTE.match, addresses) if found), None)
