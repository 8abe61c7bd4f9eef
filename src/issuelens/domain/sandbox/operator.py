"""The operator's file: where the coding loop is on, and what its model may use. No repository can add to it."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct
from msgspec.structs import replace

from issuelens.domain.errors import Misconfigured
from issuelens.domain.refs import REPOSITORY, same_name
from issuelens.domain.sandbox.azure_devops import CATALOGUE, Read, Toolset, organization_in
from issuelens.domain.text.strict_yaml import decode_text, load_yaml

MAX_OPERATOR_BYTES = 64 * 1024
AZURE_DEVOPS = "azure-devops"
Argv = Annotated[tuple[Annotated[str, Meta(pattern=r"^[^\x00]*$")], ...], Meta(min_length=1)]
Seconds = Annotated[float, Meta(gt=0, le=3600)]
Count = Annotated[int, Meta(ge=1)]
Profile = Literal["researcher", "editor"]
_TEST_FOLDERS = ("test/", "tests/", "spec/", "__tests__/", "testdata/", "*Tests/")
_TEST_FILES = ("test_*", "conftest.py", "*_test.*", "*.test.*", "*.spec.*", "*Tests.*", "test.*", "tests.*", "*_spec.*")


class Setting(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    pass


class SandboxSettings(Setting, frozen=True):
    seconds: Seconds = 15
    """For one execution by the model."""
    command_seconds: Seconds = 600
    """For each of the operator's commands: set-up and tests."""
    memory_mb: Annotated[int, Meta(ge=64)] = 4096
    processes: Annotated[int, Meta(ge=8)] = 256
    file_mb: Count = 1024
    disk_mb: Count | None = None
    """For all of a job's files. Unset, it is four times `file-mb`."""
    output_kb: Count = 16
    mounts: tuple[Annotated[str, Meta(pattern="^/[^/]")], ...] = ()
    """Toolchains outside /usr, shown read-only."""

    @property
    def total_mb(self) -> int:
        return self.disk_mb or 4 * self.file_mb


class Service(Setting, frozen=True):
    command: Argv
    port: Annotated[int, Meta(ge=1024, le=65535)]


class Actions(Setting, frozen=True):
    """The one workflow, at the one ref, that may take this repository's jobs."""

    workflow: Annotated[str, Meta(pattern=r"^[\w.-]+\.ya?ml\Z")]
    ref: Annotated[str, Meta(pattern=r"^\w[\w./-]*\Z")]
    profiles: tuple[Profile, ...] = ("researcher",)


class Project(Setting, frozen=True):
    test: Argv
    setup: tuple[Argv, ...] = ()
    setup_hosts: tuple[str, ...] = ()
    """All that set-up can reach."""
    services: tuple[Service, ...] = ()
    allowed_paths: tuple[str, ...] = ("*",)
    protected_paths: tuple[str, ...] = ()
    test_paths: tuple[str, ...] = (*_TEST_FOLDERS, *_TEST_FILES)
    scan_comments: bool = False
    actions: Actions | None = None

    def __post_init__(self) -> None:
        _check_hosts(self.setup_hosts)
        for pattern in (*self.allowed_paths, *self.protected_paths, *self.test_paths):
            # Each of these would match nothing, and so protect nothing.
            if pattern != pattern.strip() or pattern.startswith(("./", "../")) or "\\" in pattern:
                raise ValueError(f"`{pattern}` must be a .gitignore pattern, such as /src/auth/")


class Credential(Setting, frozen=True):
    hosts: Annotated[tuple[str, ...], Meta(min_length=1)]
    scheme: Literal["bearer", "basic", "plain"] = "bearer"
    header: Annotated[str, Meta(pattern=r"^[A-Za-z0-9-]+\Z")] = "Authorization"
    publishable: bool = False
    """Whether what it reads may shape a pull request in a public repository."""

    def __post_init__(self) -> None:
        _check_hosts(self.hosts)


class CacheMemory(Setting, frozen=True):
    allowed_extensions: tuple[Annotated[str, Meta(pattern=r"^\.\w+\Z")], ...] = (".md", ".json", ".txt")


class AzureDevOps(Setting, frozen=True):
    org: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9-]*\Z")] = ""
    """Left out, it is inferred when the file is read."""
    toolsets: tuple[Toolset, ...] = ("core", "repos", "wit")
    allowed: tuple[str, ...] | None = None
    host: str = "dev.azure.com"
    publishable: bool = False

    def __post_init__(self) -> None:
        _check_hosts([self.host])
        if unknown := [name for name in self.allowed or () if name not in CATALOGUE]:
            raise ValueError(f"`{unknown[0]}` is not one of the reads: {', '.join(CATALOGUE)}")

    @property
    def reads(self) -> dict[str, Read]:
        allowed = CATALOGUE if self.allowed is None else self.allowed
        return {name: read for name, read in CATALOGUE.items() if read.toolset in self.toolsets and name in allowed}

    @property
    def credential(self) -> Credential:
        return Credential((self.host,), "basic", publishable=self.publishable)


class Tools(Setting, frozen=True):
    bash: tuple[str, ...] = ("*",)
    edit: bool = True
    gh: bool = True
    cache_memory: CacheMemory | bool = False
    azure_devops: AzureDevOps | bool = False

    @property
    def memory(self) -> CacheMemory | None:
        return CacheMemory() if self.cache_memory is True else self.cache_memory or None

    @property
    def azure(self) -> AzureDevOps | None:
        return AzureDevOps() if self.azure_devops is True else self.azure_devops or None

    def may_run(self, program: str) -> bool:
        return bool({"*", ":*", program} & set(self.bash))


class Operator(Setting, frozen=True):
    """The coding loop's settings."""

    version: Literal[1]
    repositories: dict[str, Project] = {}
    sandbox: SandboxSettings = SandboxSettings()
    tools: Tools = Tools()
    fetch_hosts: tuple[str, ...] = ()
    credentials: dict[str, Credential] = {}
    hands_in_chat: bool = False

    def __post_init__(self) -> None:
        _check_hosts(self.fetch_hosts)
        if wrong := [name for name in self.repositories if not re.fullmatch(REPOSITORY, name)]:
            raise ValueError(f"`{wrong[0]}` under `repositories` must be one exact owner/repo")
        if len({name.lower() for name in self.repositories}) < len(self.repositories):
            raise ValueError("two names under `repositories` differ only in letter case")
        for name in self.credentials:
            if name == AZURE_DEVOPS or not re.fullmatch("[a-z][a-z0-9-]*", name):
                raise ValueError(f"the credential `{name}` needs another name, of lower-case letters, digits and `-`")

    def project(self, repository: str) -> Project | None:
        return next((project for name, project in self.repositories.items() if same_name(name, repository)), None)


def parse_operator(content: bytes, path: str, addresses: Callable[[], Iterable[str]] = tuple) -> Operator:
    """`addresses` gives those from which an Azure DevOps organization may be inferred."""
    operator = load_yaml(decode_text(content, path, MAX_OPERATOR_BYTES), Operator, path)
    if (azure := operator.tools.azure) is None or azure.org:
        return operator
    if (org := organization_in(addresses())) is None:
        raise Misconfigured(f"{path}: `azure-devops` needs an `org`, since no Git remote or pipeline here names one.")
    return replace(operator, tools=replace(operator.tools, azure_devops=replace(azure, org=org)))


def origin(host: str) -> str:
    """An allow-list's entry as `scheme://host[:port]`. A bare name means HTTPS."""
    parts = urlsplit(host.lower() if "://" in host else f"https://{host.lower()}")
    return f"{parts.scheme}://{parts.netloc.removesuffix(':443' if parts.scheme == 'https' else ':80')}"


def _check_hosts(hosts: Iterable[str]) -> None:
    for host in hosts:
        found = re.fullmatch(r"(?:https?://)?[A-Za-z0-9.-]+(?::([0-9]{1,5}))?/?", host)
        if not found or int(found[1] or 0) > 65535:
            raise ValueError(f"`{host}` must be one exact host, such as api.example.com or http://127.0.0.1:8080")
