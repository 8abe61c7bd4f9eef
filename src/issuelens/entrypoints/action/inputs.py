"""The actions' inputs. They arrive as one JSON object of strings, so none of them ever meets a shell."""

import re
from typing import Annotated, Literal, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from issuelens.domain.errors import InvalidInput
from issuelens.domain.prompts import size
from issuelens.domain.refs import REPOSITORY
from issuelens.domain.team_memory.pushes import Sha
from issuelens.domain.text.urls import checked_url

T = TypeVar("T")
MAX_TASK_BYTES = 64 * 1024
OutputMode = Literal["hybrid", "activity", "quiet"]
SummaryMode = Literal["full", "status", "none"]
_Id = Annotated[int, Meta(ge=1)]
_Number = Annotated[int, Meta(ge=1, lt=10**9)]
_Name = Annotated[str, Meta(pattern=rf"^{REPOSITORY}\Z")]
_Token = Annotated[str, Meta(pattern=r"^[!-~]+\Z")]
_Directory = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*\Z")]
_FOUNDRY = re.compile(r"(https://[a-z0-9.-]+\.services\.ai\.azure\.com(:443)?|http://127\.0\.0\.1:\d+)", re.IGNORECASE)
_HOLD_JSON = ("source-repositories", "workflow-inputs")
_EXPECTED = {
    "request-type": "issue-loop, team-memory, task, sync, attention or follow-up",
    "digest": "email or teams",
    "output-mode": "hybrid, activity or quiet",
    "summary-mode": "full, status or none",
    "azure-tenant-id": "a tenant's id",
    "coordinator-workflow": "a workflow's file name, such as team-memory-coordinator.yml",
    "source-repositories": 'a JSON object of at most 100 names and ids, such as {"owner/repo": 123}',
    "workflow-inputs": "a JSON object of at most 10 strings",
    **dict.fromkeys(("issue-number", "pull-request-number", "source-run-id", "source-run-attempt"), "a whole number"),
    **dict.fromkeys(("source-repository", "coordinator-repository"), "written as owner/repo"),
    **dict.fromkeys(("push-before", "push-after"), "a whole commit SHA in lower case"),
    **dict.fromkeys(("github-token", "source-github-token", "agent-token", "dispatch-token"), "a token"),
}


class Inputs(Struct, frozen=True, kw_only=True, rename="kebab"):
    request_type: Literal["issue-loop", "team-memory", "task", "sync", "attention", "follow-up"]
    input: str = ""
    digest: Literal["email", "teams"] | None = None
    issue_number: _Number | None = None
    pull_request_number: _Number | None = None
    github_token: _Token = ""

    agent_url: str = ""
    agent_token: _Token = ""
    agent_scope: str = ""
    azure_client_id: str = ""
    azure_tenant_id: _Directory = ""

    source_github_token: _Token = ""
    source_repository: _Name = ""
    source_repositories: Annotated[dict[_Name, _Id], Meta(max_length=100)] = {}
    source_run_id: _Id = 0
    source_run_attempt: _Id = 0
    push_before: Sha = ""
    push_after: Sha = ""

    output_mode: OutputMode = "hybrid"
    summary_mode: SummaryMode = "full"

    def __post_init__(self) -> None:
        self._check_request()
        self._check_agent()

    def __repr__(self) -> str:
        return "Inputs(…)"  # it holds secrets

    @property
    def secrets(self) -> tuple[str, ...]:
        return self.github_token, self.source_github_token, self.agent_token

    def _check_request(self) -> None:
        if (self.request_type == "task") != bool(self.input):
            raise InvalidInput("`input` goes with `request-type: task`, and only with that; give both or neither.")
        if size(self.input) > MAX_TASK_BYTES:
            raise InvalidInput(f"`input` is over {MAX_TASK_BYTES // 1024} KiB; shorten it.")
        if self.digest and self.request_type != "attention":
            raise InvalidInput("`digest` needs `request-type: attention`; change it.")
        span = (self.source_run_id, self.source_run_attempt, self.push_before, self.push_after)
        if any(span) and not all(span):
            raise InvalidInput("Give all of `source-run-id`, `source-run-attempt`, `push-before` and `push-after`.")
        if any(span) and self.pull_request_number:
            raise InvalidInput("`pull-request-number` cannot go with a source run and its range; give one of them.")
        if self.request_type != "team-memory" and (any(span) or self.pull_request_number):
            raise InvalidInput("A pull request or a range needs `request-type: team-memory`; change it.")

    def _check_agent(self) -> None:
        azure = (self.azure_client_id, self.azure_tenant_id, self.agent_scope)
        if not self.agent_url:
            # GitHub passes a missing secret as an empty string. That must not silently move the work to the runner.
            if self.agent_token or any(azure):
                raise InvalidInput("The agent's credentials are given but `agent-url` is empty; check its secret.")
            return
        url = urlsplit(checked_url("`agent-url`", self.agent_url))
        if self.request_type == "sync":
            raise InvalidInput("`request-type: sync` keeps the runner's history, and an agent has its own; remove it.")
        if self.request_type == "attention":
            raise InvalidInput("`request-type: attention` works in the runner; ask an agent with `request-type: task`.")
        if self.request_type == "follow-up":
            raise InvalidInput("`request-type: follow-up` works in the runner; remove `agent-url` from that step.")
        if url.username is not None:
            raise InvalidInput("`agent-url` holds a user name; take it out, and use `agent-token`.")
        if any(azure) if self.agent_token else not all(azure):
            raise InvalidInput(
                "Give either `agent-token`, or all of `azure-client-id`, `azure-tenant-id` and `agent-scope`."
            )
        on_foundry = _FOUNDRY.fullmatch(f"{url.scheme}://{url.netloc}") and url.path.endswith("/protocols/invocations")
        if not (self.agent_token or on_foundry):
            raise InvalidInput(
                "An Azure token goes only to https://….services.ai.azure.com/…/protocols/invocations; "
                "correct `agent-url`, or use `agent-token`."
            )


class QueueInputs(Struct, frozen=True, kw_only=True, rename="kebab"):
    coordinator_workflow: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}\.ya?ml\Z")]
    coordinator_repository: _Name
    coordinator_ref: str
    dispatch_token: _Token
    workflow_inputs: Annotated[dict[str, str], Meta(max_length=10)] = {}


def read_inputs(text: str, shape: type[T]) -> T:
    """An empty input is one that was left out. Messages never repeat a value, which may be a secret."""
    given = {name: value.strip() for name, value in msgspec.json.decode(text, type=dict[str, str]).items()}
    values = {name: _decoded(name, value) for name, value in given.items() if value}
    try:
        return msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        raise _invalid(re.findall(r"`(?:\$\.)?([a-z-]+)", str(error))[-1]) from None


def _decoded(name: str, value: str) -> object:
    try:
        return msgspec.json.decode(value) if name in _HOLD_JSON else value
    except (msgspec.DecodeError, RecursionError):
        raise _invalid(name) from None


def _invalid(name: str) -> InvalidInput:
    return InvalidInput(f"`{name}` must be {_EXPECTED.get(name, 'given')}; correct the workflow.")
