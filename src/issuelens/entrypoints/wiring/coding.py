import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from issuelens.domain.sandbox.operator import MAX_OPERATOR_BYTES, Operator, parse_operator
from issuelens.entrypoints.files import read_up_to
from issuelens.entrypoints.settings import Settings
from issuelens.ports.coding import CodingPorts

if TYPE_CHECKING:
    from issuelens.adapters.github.client import GitHubClient


def load_operator(settings: Settings) -> Operator | None:
    if not (path := settings.issuelens_operator_config):
        return None
    return parse_operator(
        read_up_to(Path(path).expanduser(), MAX_OPERATOR_BYTES), path, lambda: _addresses(Path(path).expanduser())
    )


def _addresses(operator_file: Path) -> Iterator[str]:
    """The Git remotes around the operator's file and the working folder, then an Azure pipeline's own organization."""
    from dulwich.errors import NotGitRepository
    from dulwich.repo import Repo

    for folder in (operator_file.resolve().parent, Path.cwd()):
        with suppress(NotGitRepository, OSError), Repo.discover(folder) as checkout:
            config = checkout.get_config()
            remotes = sorted(
                (each for each in config.sections() if each[0] == b"remote"), key=lambda each: b"origin" not in each
            )
            yield from (dict(config.items(each)).get(b"url", b"").decode(errors="replace") for each in remotes)
    yield os.environ.get("SYSTEM_COLLECTIONURI", "")


def make_coding_ports(settings: Settings, home: Path, github: Callable[[], "GitHubClient"]) -> CodingPorts | None:
    if (operator := load_operator(settings)) is None:
        return None
    from issuelens.adapters.git.branches import DulwichGit
    from issuelens.adapters.github.actions import GitHubWorkflows
    from issuelens.adapters.github.drafts import GitHubDrafts
    from issuelens.adapters.github.relay import GitHubRelay
    from issuelens.adapters.sandbox.cache_memory import FileMemory
    from issuelens.adapters.sandbox.fetch import VaultedWeb
    from issuelens.adapters.sandbox.workspace import Bubblewrap

    client = github()
    return CodingPorts(
        operator=operator,
        sandbox=Bubblewrap(operator.sandbox),
        git=DulwichGit(client.server_url, lambda name, write: client.token(name, "contents", write=write)),
        drafts=GitHubDrafts(client),
        workflows=GitHubWorkflows(client),
        web=VaultedWeb(settings.vault, operator.sandbox.seconds),
        memory=FileMemory(home / "cache-memory"),
        github=GitHubRelay(client),
    )
