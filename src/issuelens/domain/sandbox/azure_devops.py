"""All that may be asked of Azure DevOps. Each is a GET, so a write or a route that holds secrets has no name."""

import re
from collections.abc import Mapping
from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from issuelens.domain.errors import InvalidInput

Toolset = Literal["core", "repos", "wit"]
_SEGMENT = r"\w[\w .()-]*"
_FILE = r"[\w .()/-]+"  # only ever in a query


class Read(Struct, frozen=True):
    toolset: Toolset
    route: str
    version: str = "7.1"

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
    "core_list_projects": Read("core", "_apis/projects"),
    "core_list_project_teams": Read("core", "_apis/projects/{project}/teams"),
    "repo_list_repos_by_project": Read("repos", "{project}/_apis/git/repositories"),
    "repo_get_repo_by_name_or_id": Read("repos", _REPOSITORY),
    "repo_list_branches_by_repo": Read("repos", f"{_REPOSITORY}/refs"),
    "repo_list_pull_requests_by_repo": Read("repos", f"{_REPOSITORY}/pullrequests"),
    "repo_get_pull_request_by_id": Read("repos", f"{_REPOSITORY}/pullrequests/{{id}}"),
    "repo_list_pull_request_threads": Read("repos", f"{_REPOSITORY}/pullrequests/{{id}}/threads"),
    "repo_list_directory": Read("repos", f"{_REPOSITORY}/items?scopePath={{path}}&recursionLevel=OneLevel"),
    "repo_get_file_content": Read("repos", f"{_REPOSITORY}/items?path={{path}}&includeContent=true&$format=json"),
    "wit_get_query_results_by_id": Read("wit", "{project}/_apis/wit/wiql/{id}"),
    "wit_get_work_item": Read("wit", "{project}/_apis/wit/workitems/{id}"),
    "wit_list_work_item_comments": Read("wit", "{project}/_apis/wit/workItems/{id}/comments", "7.1-preview.4"),
}
