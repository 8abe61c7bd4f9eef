from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from issuelens.adapters.azure.entra import FoundryTokens
from issuelens.adapters.copilot import CopilotModel, Provider
from issuelens.domain.errors import Misconfigured
from issuelens.entrypoints.settings import Settings
from issuelens.entrypoints.wiring.addresses import checked_url
from issuelens.ports.model import Model

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential

Tokens = Callable[[], Awaitable[str]]
_COPILOT_TOKENS = ("github_pat_", "gho_", "ghu_")  # not the `ghs_` token that every Actions job has


def make_foundry_tokens(cleanup: AsyncExitStack) -> Tokens:
    def credential() -> "AsyncTokenCredential":
        from azure.identity.aio import DefaultAzureCredential

        return cleanup.push_async_exit(DefaultAzureCredential())

    return FoundryTokens(credential)


def make_model(settings: Settings, home: Path, cleanup: AsyncExitStack, foundry_tokens: Tokens) -> Model | None:
    if (provider := _provider(settings, foundry_tokens)) is None:
        return None
    model = CopilotModel(provider, home / "copilot", settings.issuelens_model_context_tokens)
    cleanup.push_async_callback(model.close)
    return model


def _provider(settings: Settings, foundry_tokens: Tokens) -> Provider | None:
    """The first that is set. Half a choice is an error, so that issues never go to a provider nobody meant."""
    if endpoint := settings.foundry_project_endpoint:
        if not (deployment := settings.azure_ai_model_deployment_name):
            raise _missing("FOUNDRY_PROJECT_ENDPOINT", "AZURE_AI_MODEL_DEPLOYMENT_NAME")
        return Provider.foundry(checked_url("FOUNDRY_PROJECT_ENDPOINT", endpoint), deployment, foundry_tokens)
    if base_url := settings.issuelens_model_base_url:
        if not settings.issuelens_model:
            raise _missing("ISSUELENS_MODEL_BASE_URL", "ISSUELENS_MODEL")
        base_url = checked_url("ISSUELENS_MODEL_BASE_URL", base_url, allow_http=True)
        return Provider.openai_compatible(base_url, settings.issuelens_model, settings.issuelens_model_api_key)
    if settings.issuelens_model_api_key:
        raise _missing("ISSUELENS_MODEL_API_KEY", "ISSUELENS_MODEL_BASE_URL")
    if settings.github_token.startswith(_COPILOT_TOKENS):
        return Provider.copilot(settings.github_token, settings.issuelens_model)
    if settings.issuelens_model:
        raise _missing("ISSUELENS_MODEL", "ISSUELENS_MODEL_BASE_URL")
    return None


def _missing(given: str, needed: str) -> Misconfigured:
    return Misconfigured(f"{given} is set but {needed} is not; set both, or neither.")
