"""Forwards the requests of a sandboxed `gh` to GitHub, with the real credential."""

import re
from contextlib import suppress

import msgspec

from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.endpoints import Endpoint
from issuelens.domain.errors import Refused
from issuelens.domain.refs import same_name
from issuelens.domain.sandbox.github import GitHubRead, without_tokens
from issuelens.ports.coding import Fetched

# One command can need several: a pull request's diff and commits are contents, and its checks are three more.
_READS = ("issues", "pull_requests", "contents", "checks", "statuses", "actions")
_HOME = "repository { nameWithOwner }"
_HOME_OF_NODE = f"query($id: ID!) {{ node(id: $id) {{ ... on Issue {{ {_HOME} }} ... on PullRequest {{ {_HOME} }} }} }}"


class _Error(msgspec.Struct):
    type: str = ""
    path: tuple[str | int, ...] = ()


class _Answer(msgspec.Struct):
    data: object = None
    errors: tuple[_Error, ...] = ()


class GitHubRelay:
    def __init__(self, client: GitHubClient) -> None:
        self._client = client

    async def send(self, read: GitHubRead) -> Fetched:
        request = read.request
        at = Endpoint(read.repository, "metadata", request.target, read.repository, request.accept, _READS)
        for node in read.nodes:
            asked = await self._client.relay(
                at, msgspec.json.encode({"query": _HOME_OF_NODE, "variables": {"id": node}})
            )
            match asked.decoded(object):
                case {"data": {"node": {"repository": {"nameWithOwner": str(name)}}}} if same_name(
                    name, read.repository
                ):
                    continue
            raise Refused(f"That id is not of an issue or pull request in {read.repository}.")
        response = await self._client.relay(at, request.body if request.method == "POST" else None)
        if response.redirect:
            # Its new address is not passed on, since that may name a private repository.
            return Fetched(404, '{"message": "It has moved."}', {"content-type": "application/json"})
        # GitHub's links to further pages name the repository by its id, which no allowed route does.
        link = re.sub(r"<[^?>]*", lambda _: f"<https://api.github.com{request.path}", response.headers.get("link", ""))
        headers = {"content-type": response.headers.get("content-type", "application/json"), "link": link}
        text = without_tokens(response.decoded(bytes).decode(errors="replace"))
        return Fetched(response.status, _despite_hidden_checks(text) if request.method == "POST" else text, headers)


def _despite_hidden_checks(text: str) -> str:
    """Drops errors about status checks, or `gh pr view` would show nothing when the token may not read those."""
    with suppress(msgspec.DecodeError):
        reply = msgspec.json.decode(text, type=_Answer)
        if reply.errors and all(each.type == "FORBIDDEN" and "statusCheckRollup" in each.path for each in reply.errors):
            return msgspec.json.encode({"data": reply.data}).decode()
    return text
