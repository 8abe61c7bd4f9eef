"""Deploys with the Azure Developer CLI. Its output names Azure's resources, so none of it reaches the log."""

import subprocess
from collections.abc import Mapping
from typing import TypeVar

import msgspec
from msgspec import Struct

from issuelens.adapters.azure.entra import SCOPE
from issuelens.domain.errors import InvalidResponse, Misconfigured, UpstreamFailed
from issuelens.domain.text.urls import checked_url

T = TypeVar("T")
AGENT = "IssueLens"
EXTENSIONS = {
    "azure.ai.agents": "1.0.0-beta.16",
    "azure.ai.connections": "1.0.0-beta.7",
    "azure.ai.inspector": "1.0.0-beta.7",
    "azure.ai.projects": "1.0.0-beta.11",
    "azure.ai.routines": "1.0.0-beta.6",
    "azure.ai.skills": "1.0.0-beta.6",
    "azure.ai.toolboxes": "1.0.0-beta.7",
    "microsoft.foundry": "1.0.0-beta.2",
}
"""Each is pinned, because installing only `microsoft.foundry` would fetch the newest of the others."""
REQUIRED = (
    *("AZURE_TENANT_ID", "AZURE_SUBSCRIPTION_ID", "AZURE_LOCATION", "AZURE_AI_PROJECT_ID"),
    *("FOUNDRY_PROJECT_ENDPOINT", "AZURE_AI_MODEL_DEPLOYMENT_NAME"),
    *("GITHUB_APP_ID", "GITHUB_APP_PRIVATE_KEY_SECRET_URI"),
)
OPTIONAL = (
    *("ISSUELENS_DATABASE_URL", "ISSUELENS_REPOSITORIES", "ISSUELENS_REVIEW", "ISSUELENS_RELEASE"),
    *("MAILING_URL", "PERSONAL_NOTIFICATION_URL", "RECIPIENTS", "TOOLBOX_ENDPOINT"),
)


class _Extension(Struct, rename="camel"):
    id: str
    installed_version: str


class _Token(Struct):
    token: str


def install_extensions() -> None:
    for name, version in EXTENSIONS.items():
        _azd("extension install", name, "--version", version, "--no-dependencies")
    installed = _ask("extension list", list[_Extension], "--installed")
    if sorted((each.id, each.installed_version) for each in installed) != sorted(EXTENSIONS.items()):
        raise Misconfigured("azd has other extensions than the pinned ones; deploy from a fresh runner.")


def publish(variables: Mapping[str, str]) -> str:
    """Returns the new version, once azd has seen it active. Nothing is tried again or rolled back."""
    if missing := [name for name in ("AZURE_CLIENT_ID", *REQUIRED) if not variables.get(name)]:
        raise Misconfigured(f"{', '.join(missing)} must be set; docs/deploying.md lists the secrets and variables.")
    for name in ("FOUNDRY_PROJECT_ENDPOINT", "GITHUB_APP_PRIVATE_KEY_SECRET_URI"):
        checked_url(name, variables[name])  # which also keeps a pasted key out of the agent's definition
    identity = ("--client-id", variables["AZURE_CLIENT_ID"], "--tenant-id", variables["AZURE_TENANT_ID"])
    _azd("auth login", *identity, "--federated-credential-provider", "github")
    _azd("env new", "production")
    for name in (*REQUIRED, *OPTIONAL):
        _azd("env set", name, variables.get(name, ""))
    _azd("deploy", AGENT)
    return _azd("env get-value", f"AGENT_{AGENT.upper()}_VERSION").decode().strip()


def agent_access(variables: Mapping[str, str]) -> tuple[str, str]:
    """The address of its endpoint, and a token for it."""
    endpoint = f"{variables['FOUNDRY_PROJECT_ENDPOINT'].rstrip('/')}/agents/{AGENT}/endpoint"
    return endpoint, _ask("auth token", _Token, "--scope", SCOPE).token


def _ask(command: str, shape: type[T], *arguments: str) -> T:
    try:
        return msgspec.json.decode(_azd(command, *arguments, "--output", "json"), type=shape)
    except msgspec.DecodeError:
        raise InvalidResponse(f"`azd {command}` gave an answer that is not understood; check its version.") from None


def _azd(command: str, *arguments: str) -> bytes:
    try:
        done = subprocess.run(["azd", *command.split(), *arguments, "--no-prompt"], capture_output=True, check=False)
    except FileNotFoundError:
        raise Misconfigured("azd is not installed; install the Azure Developer CLI.") from None
    if done.returncode:
        raise UpstreamFailed(
            f"`azd {command}` failed with status {done.returncode}; see in Foundry what was published, "
            "and run it at a terminal to read why."
        )
    return done.stdout
