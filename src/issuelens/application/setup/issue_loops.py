"""Checks the workflows that run the issue loop in a runner, since a missing permission shows only when it is needed."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from issuelens.application.concurrency import all_of
from issuelens.application.reading.policy import Policy
from issuelens.application.reading.workflows import workflow_paths
from issuelens.application.setup.checks import Caveat
from issuelens.domain.policy import CONFIG_FOLDER
from issuelens.domain.text.plain_yaml import read_yaml
from issuelens.ports.tracker import SourceReader

_Permissions = dict[str, str] | str | None
_NEEDED = {
    "issues": ("write", "it can write nothing"),
    "actions": ("read", "`@issuelens apply` and `undo` cannot find earlier runs"),
}


class _Step(Struct):
    inputs: dict[str, Any] = field(name="with", default_factory=dict)


class _Job(Struct):
    permissions: _Permissions = None
    steps: list[_Step] = []


class _Workflow(Struct):
    permissions: _Permissions = None
    jobs: dict[str, _Job] = {}


async def check_issue_loops(source: SourceReader, repository: str) -> list[str]:
    """The paths of those workflows. Raises `Caveat` with what they lack."""
    if "workflows" not in await Policy(source, repository).names_in(CONFIG_FOLDER):
        return []
    paths = await workflow_paths(source, repository)
    contents = await all_of(source.file(repository, path) for path in paths)
    loops = [(path, *loop) for path, content in zip(paths, contents, strict=True) for loop in _loops_in(content)]
    if faults := [f"In {path}, {fault}." for path, inputs, granted in loops for fault in _faults(inputs, granted)]:
        raise Caveat(" ".join(faults))
    return sorted({path for path, _, _ in loops})


def _loops_in(content: bytes) -> Iterator[tuple[dict[str, Any], _Permissions]]:
    """Each such step's inputs, with its job's permissions."""
    if b"issue-loop" not in content:
        return
    try:
        workflow = msgspec.convert(read_yaml(content), _Workflow)
    except msgspec.ValidationError:
        return  # GitHub does not run it either
    for job in workflow.jobs.values():
        for step in job.steps:
            if step.inputs.get("request-type") == "issue-loop" and not step.inputs.get("agent-url"):
                yield step.inputs, workflow.permissions if job.permissions is None else job.permissions


def _faults(inputs: dict[str, Any], granted: _Permissions) -> Iterator[str]:
    # The job's permissions say nothing about a token from elsewhere.
    token = str(inputs.get("github-token", "github.token"))
    if "github.token" in token or "secrets.GITHUB_TOKEN" in token:
        for name, (level, loss) in _NEEDED.items():
            if _level_of(name, granted) not in (level, "write"):
                yield f"add `{name}: {level}` to the job's permissions, or {loss}"
    if inputs.get("summary-mode") in ("status", "none"):
        yield "set `summary-mode: full`, or `@issuelens apply` cannot write what is held, since nobody is shown it"


def _level_of(name: str, granted: _Permissions) -> str:
    """A workflow that lists no permissions gets the repository's default, which is usually too little."""
    return granted.get(name, "none") if isinstance(granted, dict) else (granted or "none").removesuffix("-all")
