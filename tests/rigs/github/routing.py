"""How a route is declared, and what its handler works with."""

import copy
import math
import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urlencode

import msgspec

from issuelens.domain.refs import IssueRef
from tests.rigs.github.render import Render

REPO = "/repos/{owner}/{repo}"
ROUTES = []


@dataclass
class Reply:
    """A body of bytes goes as it is, and anything else as JSON. A handler may also return a body alone."""

    body: Any = None
    status: int = 200
    headers: dict = field(default_factory=dict)


class Rejected(Exception):
    def __init__(self, status, message="Not Found", headers=None, **details):
        self.reply = Reply({"message": message, "status": str(status), **details}, status, headers or {})


@dataclass
class Route:
    method: str
    template: str
    needs: str | None
    api: bool
    handle: Any

    @cached_property
    def pattern(self):
        def group(found):
            name = found[1]
            shape = r"\d+" if name.endswith(("_number", "_id")) and name != "workflow_id" else "[^/]+"
            return f"(?P<{name}>{'.*' if name == 'path' else shape})"

        return re.compile(re.sub(r"\\{(\w+)\\}", group, re.escape(self.template)))

    def match(self, path):
        found = self.pattern.fullmatch(f"{path}/" if path.endswith("/contents") and path.count("/") == 4 else path)
        return found and {name: unquote(value) for name, value in found.groupdict().items()}


def route(method, template, needs=None, *, api=True):
    """`template` is the path as GitHub's OpenAPI description spells it, and `needs` an App permission.

    With `api=False` it lies under the server's own address, and nothing about it is checked or validated.
    """

    def register(handle):
        ROUTES.append(Route(method, template, needs, api, handle))
        return handle

    return register


@dataclass
class Call:
    github: Any
    method: str
    path: str
    query: dict
    headers: Any
    body: bytes
    caller: Any = None
    params: dict = field(default_factory=dict)

    @cached_property
    def json(self):
        return msgspec.json.decode(self.body) if self.body else None

    @cached_property
    def tracker(self):
        """The shared state, acting as the caller."""
        view = copy.copy(self.github.tracker)
        view.login = self.caller.login
        return view

    @cached_property
    def repo(self):
        return self.github.tracker[f"{self.params['owner']}/{self.params['repo']}"]

    @property
    def name(self):
        return self.repo.info.name

    @property
    def ref(self):
        return IssueRef(self.name, int(self.params.get("issue_number") or self.params["pull_number"]))

    @cached_property
    def render(self):
        return Render(self.github.api_url, self.repo)

    @property
    def paging(self):
        return {"per_page": min(int(self.query.get("per_page", 30)), 100), "page": int(self.query.get("page", 1))}

    @property
    def since(self):
        return datetime.fromisoformat(self.query["since"]) if "since" in self.query else None

    def paged(self, items, render):
        per_page, page = self.paging.values()
        headers = {}
        if len(items) > page * per_page:
            last = self.link(page=math.ceil(len(items) / per_page))["link"].replace('rel="next"', 'rel="last"')
            headers = {"link": f"{self.link(page=page + 1)['link']}, {last}"}
        return Reply([render(each) for each in items[(page - 1) * per_page : page * per_page]], headers=headers)

    def link(self, **changes):
        """GitHub's links name a repository by its id."""
        url = f"{self.url_by_id()}?{urlencode(self.query | changes)}"
        return {"link": f'<{url}>; rel="next"'}

    def url_by_id(self):
        rest = "".join(f"/{each}" for each in self.path.split("/")[4:])
        return f"{self.github.api_url}/repositories/{self.repo.info.id}{rest}"
