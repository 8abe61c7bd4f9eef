"""The checks of `issuelens doctor`. They change nothing, and the others still run when one fails."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from typing import Literal, TypeVar

from msgspec import Struct

from issuelens.adapters.copilot.model import CopilotModel
from issuelens.adapters.github.manifest import permissions_for
from issuelens.adapters.sandbox.workspace import Bubblewrap
from issuelens.adapters.store.database import Database, is_current
from issuelens.application.concurrency import all_of
from issuelens.application.setup.checks import (
    Caveat,
    check_model,
    check_policy,
    check_reading,
    check_suggestions,
    check_wiki,
)
from issuelens.application.setup.issue_loops import check_issue_loops
from issuelens.domain.errors import Forbidden, IssueLensError, Misconfigured
from issuelens.domain.refs import matches_any
from issuelens.domain.text.redaction import redact
from issuelens.domain.tracker.issues import Repository
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.settings import listed
from issuelens.entrypoints.wiring.coding import load_operator
from issuelens.entrypoints.wiring.store import database_url

T = TypeVar("T")
Status = Literal["ok", "warning", "failed", "skipped"]
_LOST_ON_FOUNDRY = (
    "On Foundry each new session starts with an empty disk. IssueLens then forgets its conversations, the runs "
    "that you could undo, changes that wait for review, the daily caps and all but recent issues. "
    "To keep them, set ISSUELENS_DATABASE_URL to PostgreSQL."
)


class Diagnosis(Struct, frozen=True):
    check: str
    status: Status
    message: str
    repository: str = ""


class _Skipped(Exception):
    pass


class Doctor:
    def __init__(self, container: Container, *, on_foundry: bool = False) -> None:
        self._container = container
        self._settings = container.settings()
        self._on_foundry = on_foundry or bool(self._settings.foundry_hosting_environment)

    async def examine(self, repositories: Sequence[str]) -> list[Diagnosis]:
        groups = await all_of([self._github(repositories), self._models(), self._machine()])
        return [finding for group in groups for finding in group]

    async def _github(self, names: Sequence[str]) -> list[Diagnosis]:
        credentials = await self._finding("credentials", self._credentials())
        if credentials.status == "failed" or not names:
            why = "Mend the credentials first." if names else "Name one: issuelens doctor OWNER/REPO."
            return [credentials, Diagnosis("repository", "skipped", why)]
        return [credentials, *(each for found in await all_of(map(self._repository, names)) for each in found)]

    async def _repository(self, name: str) -> list[Diagnosis]:
        try:
            repository = await self._container.tracker().repository(name)
        except IssueLensError as error:
            return [Diagnosis("repository", "failed", self._redacted(error), name)]
        permissions, policy = await all_of(
            [
                self._finding("permissions", self._permissions(repository), name),
                self._finding("policy", self._policy(repository), name),
            ]
        )
        if policy.status == "failed":
            return [permissions, policy, Diagnosis("wiki", "skipped", "Mend the policy first.", name)]
        wiki = self._finding("wiki", self._wiki(repository), name)
        suggestions = self._finding("suggestions", check_suggestions(self._container.tracker(), repository), name)
        workflow = self._finding("workflow", self._workflow(repository), name)
        return [permissions, policy, *await all_of([wiki, suggestions, workflow])]

    async def _models(self) -> list[Diagnosis]:
        runtime = await self._finding("runtime", self._runtime())
        if runtime.status == "failed":
            return [runtime, Diagnosis("model", "skipped", "Mend the runtime first.")]
        return [runtime, await self._finding("model", self._model())]

    async def _machine(self) -> list[Diagnosis]:
        return [
            await self._finding("database", self._database()),
            await self._finding("service", self._service()),
            await self._finding("messages", self._messages()),
            await self._finding("sandbox", self._sandbox()),
        ]

    async def _finding(self, check: str, work: Awaitable[str], repository: str = "") -> Diagnosis:
        status: Status
        seconds = self._settings.issuelens_deadline_seconds
        try:
            status, message = "ok", await asyncio.wait_for(work, seconds)
        except TimeoutError:
            status, message = "failed", f"No answer in {seconds:g} seconds; check the network and that it is running."
        except _Skipped as why:
            status, message = "skipped", str(why)
        except IssueLensError as error:
            status, message = "warning" if isinstance(error, Caveat) else "failed", str(error)
        return Diagnosis(check, status, self._redacted(message), repository)

    def _redacted(self, message: object) -> str:
        return redact(str(message), self._settings.secrets)

    async def _credentials(self) -> str:
        if (identity := await self._container.tracker().identity()) is None:
            raise Caveat("There are none, so it can only read public repositories; set GH_TOKEN, or the GitHub App.")
        return f"Writes appear as {identity.login}."

    async def _permissions(self, repository: Repository) -> str:
        tracker, name = self._container.tracker(), repository.name
        if self._settings.github_app_id:
            granted = await self._app_permissions(name)
            await check_reading(tracker, repository)
            served = listed(self._settings.issuelens_repositories)
            if not matches_any(served or [f"{await self._container.github_client().app_owner()}/*"], name):
                raise Caveat(f"The service will not write to {name}; add it to ISSUELENS_REPOSITORIES.")
            return granted
        await check_reading(tracker, repository)
        if (identity := await tracker.identity()) is None:
            return "It can be read, which is enough for previews."
        if not (identity.is_bot or await tracker.can_write(name, identity.login)):
            raise Caveat(f"{identity.login} is not known as a writer there; ask for write access, or only preview.")
        return "It can be read. Whether this token has `issues: write` shows only at the first write."

    async def _app_permissions(self, name: str) -> str:
        """GitHub refuses a token for what the App was not given, so asking for one is the test."""
        operator = self._sound(lambda: load_operator(self._settings))
        project = operator.project(name) if operator else None
        needed = permissions_for(fixes=bool(project), workflows=bool(project and project.actions))
        client = self._container.github_client()
        if not await client.token(name, "metadata"):
            raise Forbidden(f"The GitHub App is not installed on {name}; install it there.")
        missing = [f"`{each}: {level}`" for each, level in needed.items() if not await self._has(name, each, level)]
        if missing:
            raise Forbidden(
                f"The App lacks {' and '.join(missing)}; add that in its settings, and accept it for the installation."
            )
        return f"The App has {', '.join(f'{each}: {level}' for each, level in needed.items())}."

    async def _has(self, repository: str, permission: str, level: str) -> bool:
        try:
            await self._container.github_client().token(repository, permission, write=level == "write")
        except Forbidden:
            return False
        return True

    async def _policy(self, repository: Repository) -> str:
        has_model = self._sound(self._container.model) is not None
        return await check_policy(self._container.tracker(), repository, has_model=has_model)

    async def _wiki(self, repository: Repository) -> str:
        container = self._container
        updated = matches_any(listed(self._settings.issuelens_memory_repositories), repository.name)
        home = await check_wiki(container.tracker(), container.wiki(), container.options(), repository, updated=updated)
        if home is None:
            raise _Skipped("There is none. For team memory, turn on Wikis and save a first page.")
        if self._settings.github_app_id and not await self._has(home.name, "contents", "write"):
            trouble = Forbidden if updated else Caveat
            raise trouble(f"The wiki of {home.name} cannot be updated; give the App `contents: write` there.")
        return f"The wiki of {home.name} can be read."

    async def _workflow(self, repository: Repository) -> str:
        if not (paths := await check_issue_loops(self._container.tracker(), repository.name)):
            raise _Skipped("No workflow on the default branch triages issues in an Actions runner.")
        if self._settings.issuelens_webhook_secret:
            raise Caveat(f"This service and {', '.join(paths)} would both answer each issue; remove the workflow.")
        return f"The issue loop in {', '.join(paths)} can write, and has what `@issuelens apply` and `undo` need."

    async def _runtime(self) -> str:
        if (model := self._sound(self._container.model)) is None:
            raise _Skipped("No model is set, so no runtime is needed.")
        await model.warm()
        return "The Copilot runtime starts." if isinstance(model, CopilotModel) else "This model is reached directly."

    async def _model(self) -> str:
        if (model := self._container.model()) is None:
            raise Caveat(
                "There is none, so triage uses history alone, and plans and chat are off; "
                "set ISSUELENS_MODEL_BASE_URL and ISSUELENS_MODEL, or another provider."
            )
        return await check_model(model)

    async def _database(self) -> str:
        home = self._container.home()
        if not os.access(home, os.W_OK):
            raise Misconfigured(f"{home} cannot be written; change its owner, or set ISSUELENS_HOME.")
        with closing(Database(database_url(self._settings, home), migrate=False)) as database:
            current = await database.read(is_current)
        if database.is_sqlite and self._on_foundry:
            raise Caveat(_LOST_ON_FOUNDRY)
        name = f"SQLite, in {database.engine.url.database}," if database.is_sqlite else "PostgreSQL"
        return f"{name} is up to date." if current else f"{name} answers; the next run makes or upgrades its tables."

    async def _service(self) -> str:
        token, secret = self._settings.issuelens_api_token, self._settings.issuelens_webhook_secret
        if self._on_foundry and (token or secret):
            raise Misconfigured(
                "Foundry's gateway does the authenticating, and its calls would be turned away; "
                "unset ISSUELENS_API_TOKEN and ISSUELENS_WEBHOOK_SECRET."
            )
        if not (token or secret or self._on_foundry):
            raise _Skipped("With no token and no webhook secret, `issuelens serve` answers this machine alone.")
        if not (self._settings.github_app_id or self._settings.issuelens_repositories):
            raise Caveat("The service may write to no repository; set ISSUELENS_REPOSITORIES, or the GitHub App.")
        if secret and not token:
            raise Caveat(
                "The service accepts webhooks, but nothing else until it has a token; set ISSUELENS_API_TOKEN."
            )
        return "It takes webhooks and requests." if secret else "It takes requests, and no webhooks."

    async def _messages(self) -> str:
        notifier, toolbox = self._container.notifier(), self._container.toolbox()
        if not (channels := [*sorted(notifier.channels if notifier else ()), *(["toolbox"] if toolbox else [])]):
            raise _Skipped("No email, Teams or toolbox address is set.")
        return f"The addresses look right, but nothing was sent to test them: {', '.join(channels)}."

    async def _sandbox(self) -> str:
        """Builds the sandbox by itself, so that it can be checked even if the GitHub credentials are wrong."""
        if (operator := load_operator(self._settings)) is None:
            raise _Skipped("Only the coding loop needs it, and ISSUELENS_OPERATOR_CONFIG is not set.")
        if problem := await Bubblewrap(operator.sandbox).problem():
            raise Misconfigured(problem)
        return "The operator's file is valid, and a command runs in the sandbox."

    @staticmethod
    def _sound(make: Callable[[], T]) -> T | None:
        """None if `make` fails on bad settings, which another check reports."""
        try:
            return make()
        except Misconfigured:
            return None
