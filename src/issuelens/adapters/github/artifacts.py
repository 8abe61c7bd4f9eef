"""Files that earlier runs of a workflow uploaded."""

import io
import zipfile
import zlib

from msgspec import Struct

from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.endpoints import PAGE_SIZE, Endpoint, Parameter, endpoint
from issuelens.domain.errors import InvalidResponse, LimitExceeded

_ON_OUR_OWN_CODE = ("issues", "issue_comment", "workflow_dispatch")


class _Origin(Struct):
    id: int
    repository_id: int | None = None
    head_repository_id: int | None = None
    head_branch: str | None = None


class Artifact(Struct):
    id: int
    expired: bool
    workflow_run: _Origin | None = None


class Artifacts(Struct):
    artifacts: tuple[Artifact, ...]


class _Run(Struct):
    event: str
    path: str


class GitHubArtifacts:
    def __init__(self, client: GitHubClient, repository: str) -> None:
        self._client = client
        self._repository = repository

    async def named(self, name: str, branch: str) -> list[Artifact]:
        """Newest first, from runs on that branch of the repository itself."""
        listed = await self._client.read(self._at("artifacts", name=name, per_page=PAGE_SIZE), Artifacts)
        found = (
            each
            for each in listed.artifacts
            if (run := each.workflow_run) and not each.expired
            if run.head_branch == branch and run.head_repository_id == run.repository_id
        )
        return sorted(found, key=lambda each: -each.id)

    async def is_from(self, run_id: int, workflow_path: str) -> bool:
        """Whether the run belongs to our workflow.

        This matters because anyone's pull request can upload an artifact of any name.
        """
        run = await self._client.read(self._at("runs", run_id), _Run)
        return run.event in _ON_OUR_OWN_CODE and run.path.partition("@")[0] == workflow_path

    async def read(self, artifact: Artifact, file: str, max_bytes: int, *, run_id: int) -> bytes:
        archive = await self._client.download(self._at("artifacts", artifact.id, "zip"), max_bytes, anywhere=True)
        try:
            with zipfile.ZipFile(io.BytesIO(archive.decoded(bytes))) as files, files.open(file) as opened:
                content = opened.read(max_bytes + 1)
        except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, EOFError):
            raise InvalidResponse(f"Run {run_id} uploaded no readable {file}; check its workflow.") from None
        if len(content) > max_bytes:
            raise LimitExceeded(f"The result of run {run_id} is over {max_bytes:,} bytes; check its workflow.")
        return content

    def _at(self, *segments: str | int, **query: Parameter) -> Endpoint:
        return endpoint(self._repository, "actions", "actions", *segments, **query)
