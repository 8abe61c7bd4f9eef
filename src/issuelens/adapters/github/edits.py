"""Who last edited an issue's description, which only GitHub's GraphQL API tells."""

from datetime import datetime

import msgspec
from msgspec import Struct

from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.endpoints import of_issue
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.issues import Edit, User

_QUERY = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt editor { login } } }
}"""


class _Issue(Struct, rename="camel"):
    last_edited_at: datetime | None = None
    editor: User | None = None


class _Repository(Struct):
    issue: _Issue | None = None


class _Data(Struct):
    repository: _Repository | None = None


class _Reply(Struct):
    data: _Data | None = None


async def read_last_edit(client: GitHubClient, ref: IssueRef) -> Edit | None:
    owner, _, name = ref.repository.partition("/")
    request = {"query": _QUERY, "variables": {"owner": owner, "name": name, "number": ref.number}}
    response = await client.relay(of_issue(ref), msgspec.json.encode(request))
    if response.status >= 500:
        raise response.failure(str(ref))
    data: _Data | None = response.decoded(_Reply).data if response.status == 200 else None
    issue = data.repository.issue if data and data.repository else None
    return Edit(issue.editor, issue.last_edited_at) if issue and issue.editor and issue.last_edited_at else None
