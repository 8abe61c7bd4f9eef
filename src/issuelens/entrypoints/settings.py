"""Settings: from the environment, then from one `.env` file, and never from the working folder."""

import difflib
import io
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin
from urllib.parse import urlsplit

import msgspec
from dotenv.parser import parse_stream
from msgspec import Meta, Struct
from platformdirs import user_data_path

from issuelens.application.ports import Options
from issuelens.domain.errors import InvalidInput, Misconfigured
from issuelens.domain.refs import parse_repository
from issuelens.domain.text.strict_yaml import InvalidFile, decode_text
from issuelens.domain.text.urls import is_loopback
from issuelens.entrypoints.files import read_up_to

Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]
_MAX_ENV_FILE_BYTES = 64 * 1024
_OURS = re.compile("ISSUE_?LENS", re.I)
_VAULT = "ISSUELENS_VAULT_"
_READ_ELSEWHERE = re.compile(
    r"ISSUELENS_(?:VAULT_\w+|ACTION_\w+|AGENT_(?:URL|SCOPE)|APP_ID|GITHUB_APP_\w+|OPERATOR_YAML|PACKAGE|IMAGE|TEAM_MEMORY_ENABLED)"
)
"""Our variables that are not fields of `Settings`. The vault, action, workflows and deployment read them."""
_FROM_A_HOST = re.compile(r"ISSUELENS_(?:\w{1,99}_)?(?:SERVICE_(?:HOST|PORT\w*)|PORT(?:_\d+_\w+)?|NAME|ENV_\w+)")
"""Kubernetes and Docker's links set these for each service whose name starts with ours."""
_LOCAL_DEADLINE_SECONDS = "1800"  # with no GPU, reading one prompt can take ten minutes
_MEANS_REVIEW = re.compile(r"REVIEW|APPROV|DRY_?RUN|READ_?ONLY")
_SWITCH = {"yes": "true", "on": "true", "no": "false", "off": "false"}


class Settings(Struct, frozen=True, kw_only=True, rename=str.upper):
    """Each field is the variable of that name in upper case."""

    github_app_id: str = ""
    github_app_private_key_secret_uri: str = ""
    github_app_private_key_file: str = ""
    gh_token: str = ""
    github_api_url: str = "https://api.github.com"
    github_server_url: str = "https://github.com"
    github_mcp_enable_writes: bool = False

    foundry_project_endpoint: str = ""
    azure_ai_model_deployment_name: str = ""
    issuelens_model_base_url: str = ""
    issuelens_model: str = ""
    issuelens_model_api_key: str = ""
    issuelens_model_client: Literal["", "direct", "copilot"] = ""
    issuelens_model_wire: Literal["", "completions", "responses"] = ""
    issuelens_model_options: str = ""
    issuelens_model_context_tokens: Annotated[int, Meta(ge=4000)] = 128_000
    github_token: str = ""

    issuelens_home: str = ""
    issuelens_database_url: str = ""
    issuelens_embedding_model: str = ""
    issuelens_repositories: str = ""
    issuelens_related_repositories: str = ""
    issuelens_review: bool = False
    issuelens_writes_per_minute: Annotated[float, Meta(ge=0)] = Options.writes_per_minute
    issuelens_settle_seconds: Annotated[float, Meta(ge=0, le=120)] = Options.settle_seconds
    issuelens_deadline_seconds: Positive = Options.deadline_seconds
    issuelens_max_model_calls: Annotated[int, Meta(ge=1)] = Options.max_model_calls
    issuelens_lease_seconds: Positive = 30
    issuelens_operator_config: str = ""
    vault: dict[str, str] = {}
    """Each ISSUELENS_VAULT_<NAME>, under the name that the operator's file gives that credential."""

    issuelens_api_token: str = ""
    issuelens_webhook_secret: str = ""
    port: Annotated[int, Meta(ge=0, le=65535)] = 8088
    sse_keepalive_interval: Annotated[float, Meta(ge=0)] = 15
    issuelens_max_requests: Annotated[int, Meta(ge=1)] = 32
    issuelens_drain_seconds: Annotated[float, Meta(ge=0, le=3600)] = 30
    foundry_hosting_environment: str = ""
    foundry_agent_session_id: str = ""

    issuelens_memory_repositories: str = ""
    issuelens_max_jobs: Annotated[int, Meta(ge=1, le=256)] = 16
    issuelens_daily_runs_per_repository: Count = 500
    issuelens_daily_runs_per_author: Count = 20
    issuelens_daily_tokens_per_repository: Count = 10_000_000
    issuelens_daily_tokens_per_author: Count = 500_000
    issuelens_retention_days: Annotated[int, Meta(ge=0, le=36_500)] = 90

    mailing_url: str = ""
    personal_notification_url: str = ""
    recipients: str = ""
    toolbox_endpoint: str = ""

    issuelens_release: str = "unknown"
    issuelens_log_details: bool = False
    applicationinsights_connection_string: str = ""
    otel: dict[str, str] = {}
    """Each OTEL_* variable."""

    def __repr__(self) -> str:
        return "Settings(…)"  # it holds secrets

    @property
    def home(self) -> Path:
        return Path(self.issuelens_home).expanduser() if self.issuelens_home else user_data_path("issuelens")

    @property
    def private_pairs(self) -> tuple[tuple[str, str], ...]:
        joined = "=".join(map(str.strip, self.issuelens_related_repositories.split("=")))
        pairs = (each.partition("=") for each in listed(joined))
        try:
            return tuple(dict.fromkeys((parse_repository(one), parse_repository(other)) for one, _, other in pairs))
        except InvalidInput:
            raise Misconfigured(
                "ISSUELENS_RELATED_REPOSITORIES has an entry that is not a pair; write owner/repo=owner/other."
            ) from None

    @property
    def secrets(self) -> tuple[str, ...]:
        tokens = (self.gh_token, self.github_token, self.issuelens_model_api_key, self.issuelens_api_token)
        addresses: tuple[str, ...] = (self.mailing_url, self.personal_notification_url, self.issuelens_database_url)
        addresses = (*addresses, self.applicationinsights_connection_string)
        return tuple(filter(None, (*tokens, self.issuelens_webhook_secret, *addresses, *self.vault.values())))


def load_settings(env_file: Path | None = None, environment: Mapping[str, str] = os.environ) -> Settings:
    given = {name: value for name, value in environment.items() if value.strip()}
    for name in given:
        if _OURS.match(name) and not _FROM_A_HOST.fullmatch(name) and (slip := _slip_in(name)):
            raise Misconfigured(f"The environment has an {slip}; correct it or unset it.")
    if (
        env_file is None
        and (default := Settings(issuelens_home=given.get("ISSUELENS_HOME", "")).home / ".env").exists()
    ):
        env_file = default
    values = {name: value.strip() for name, value in {**(_read(env_file) if env_file else {}), **given}.items()}
    for switch in (each.encode_name for each in msgspec.structs.fields(Settings) if each.type is bool):
        if switch in values:
            values[switch] = _SWITCH.get(values[switch].lower(), values[switch])
    for name in ("ISSUELENS_REPOSITORIES", "ISSUELENS_MEMORY_REPOSITORIES"):
        if name in values:
            values[name] = ",".join(_repository_pattern(name, each) for each in listed(values[name]))
    with suppress(ValueError):  # a bad address is reported where it is used
        if is_loopback(urlsplit(values.get("ISSUELENS_MODEL_BASE_URL", "")).hostname or ""):
            values.setdefault("ISSUELENS_DEADLINE_SECONDS", _LOCAL_DEADLINE_SECONDS)
    vault = {
        name.removeprefix(_VAULT).lower().replace("_", "-"): value
        for name, value in values.items()
        if name.startswith(_VAULT)
    }
    otel = {name: value for name, value in values.items() if name.startswith("OTEL_")}
    try:
        return msgspec.convert({**values, "VAULT": vault, "OTEL": otel}, Settings, strict=False)
    except msgspec.ValidationError as error:
        expected, _, name = str(error).removesuffix("`").partition(" - at `$.")
        if get_origin(kind := Settings.__annotations__.get(name.lower())) is Literal:
            expected = f"expected {' or '.join(filter(None, get_args(kind)))}"
        expected = expected.removesuffix(", got `str`").replace("Expected", "expected")
        raise Misconfigured(f"{name} is not valid ({expected}); correct it or leave it unset.") from None


def listed(setting: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,;]+", setting))


def _repository_pattern(setting: str, text: str) -> str:
    """Normalises one entry. A malformed one is an error, or the service would silently ignore that repository."""
    text = text.strip("[]\"'")
    if "*" in text and (found := re.fullmatch(r"(?:https?://[^/]+/)?([\w.*-]+(?:/[\w.*-]+)?)/?", text)):
        return found[1]
    try:
        return parse_repository(re.sub(r"^git@[^:]+:|^(?:www\.)?github\.com/", "", text))
    except InvalidInput:
        # The entry is not repeated, since an address may hold a token.
        raise Misconfigured(f"{setting} has an entry that is not a repository; write owner/repo or owner/*.") from None


def _slip_in(name: str) -> str | None:
    """Describes a misspelt setting, or returns None. Other programs' variables may share the file, and are ignored."""
    known = [each.encode_name for each in msgspec.structs.fields(Settings)]
    ours = _OURS.match(name) or name.upper() in known
    if not ours or name in known or _READ_ELSEWHERE.fullmatch(name):
        return None
    if _MEANS_REVIEW.search(name.upper()):
        return f"unknown setting {name} (the nearest is ISSUELENS_REVIEW)"
    return f"unknown setting {name} (the nearest is {difflib.get_close_matches(name.upper(), known, 1, 0)[0]})"


def _read(path: Path) -> dict[str, str]:
    """Reads a `.env` file strictly: a malformed line is an error, since it might be the one that turns review on."""
    text = decode_text(read_up_to(path, _MAX_ENV_FILE_BYTES), str(path), _MAX_ENV_FILE_BYTES)
    values = {}
    for name, value, (source, line), unreadable in parse_stream(io.StringIO(text)):
        line += source[: -len(source.lstrip())].count("\n")  # it counts from the blank lines above
        if unreadable or (name and (value is None or ("ISSUELENS_" in name.upper() and not name.isidentifier()))):
            raise InvalidFile(str(path), "it is not written as NAME=value", line)
        if name and value:
            if re.search(r"\sISSUELENS_\w+=", value):
                raise InvalidFile(str(path), "it holds two settings, and each needs its own line", line)
            if slip := _slip_in(name):
                raise InvalidFile(str(path), slip, line)
            values[name] = value
    return values
