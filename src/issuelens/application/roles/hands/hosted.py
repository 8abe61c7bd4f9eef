"""Hands that run in the host, since they need the network, a secret or the state folder."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from issuelens.application.asking.schemas import parsed
from issuelens.application.roles.hands.hand import Hand, Input
from issuelens.domain.errors import InvalidInput, NotFound, Refused, Unauthenticated, UpstreamFailed
from issuelens.domain.fix.cache_memory import SETBACKS, memory_objection
from issuelens.domain.sandbox.azure_devops import Read
from issuelens.domain.sandbox.operator import AZURE_DEVOPS, AzureDevOps, CacheMemory, Credential
from issuelens.domain.sandbox.requests import Request
from issuelens.domain.text.redaction import redact
from issuelens.domain.tracker.issues import Repository
from issuelens.ports.coding import CodingPorts, Fetched


class _Fetch(Input, frozen=True):
    url: str
    credential: str | None = None


class _Recall(Input, frozen=True):
    path: str


class _Remember(_Recall, frozen=True):
    content: str | None


@dataclass(frozen=True)
class NetworkTools:
    coding: CodingPorts
    in_public: bool
    """Whether the job's result may be published in a public repository."""

    def hands(self) -> list[Hand]:
        hands = []
        if hosts := self._hosts:
            names = f" (credentials: {', '.join(self._credentials)})" if self._credentials else ""
            usage = f'{{"url", "credential"?}}: a GET from {", ".join(hosts)}{names}'
            hands.append(Hand("http_fetch", usage, self._fetch))
        if azure := self.azure:
            for name, read in azure.reads.items():
                fields = ", ".join(f'"{each}"' for each in read.parameters)
                hands.append(Hand(name, f"{{{fields}}}: reads Azure DevOps", partial(self._azure, azure, read)))
        return hands

    @property
    def azure(self) -> AzureDevOps | None:
        azure = self.coding.operator.tools.azure
        return azure if azure and self._may_use(azure.credential) else None

    async def ask_azure(self, azure: AzureDevOps, request: Request) -> Fetched:
        fetched = await self.coding.web.send(azure.host, request, (AZURE_DEVOPS, azure.credential))
        if fetched.status in (203, 302, 401):  # the first two are how it sends its sign-in page
            raise Unauthenticated(
                "Azure DevOps refused the token; the operator must renew ISSUELENS_VAULT_AZURE_DEVOPS."
            )
        return fetched

    @property
    def _credentials(self) -> dict[str, Credential]:
        return {name: each for name, each in self.coding.operator.credentials.items() if self._may_use(each)}

    @property
    def _hosts(self) -> list[str]:
        theirs = (host for credential in self._credentials.values() for host in credential.hosts)
        return list(dict.fromkeys([*self.coding.operator.fetch_hosts, *theirs]))

    def _may_use(self, credential: Credential) -> bool:
        return credential.publishable or not self.in_public

    async def _fetch(self, raw: dict[str, Any]) -> str:
        fetch = parsed(raw, _Fetch)
        if not re.match(r"https?://[^\s/]", fetch.url, re.IGNORECASE):
            raise InvalidInput("'url' must be an http(s) URL.")
        if fetch.credential and fetch.credential not in self._credentials:
            raise Refused(f"This job has no credential '{fetch.credential[:80]}'.")
        credential = (fetch.credential, self._credentials[fetch.credential]) if fetch.credential else None
        return _text(await self.coding.web.get(fetch.url, self._hosts, credential))

    async def _azure(self, azure: AzureDevOps, read: Read, raw: dict[str, Any]) -> str:
        return _text(await self.ask_azure(azure, Request("GET", f"/{azure.org}/{read.path(raw)}", "*/*")))


@dataclass(frozen=True)
class NoteTools:
    coding: CodingPorts
    repository: Repository
    settings: CacheMemory

    def hands(self) -> list[Hand]:
        kinds = ", ".join(self.settings.allowed_extensions)
        return [
            Hand("recall", '{"path"}: reads a file of your memory', self._recall),
            Hand("remember", f'{{"path", "content"}}: keeps a file ({kinds}) for later runs; null forgets', self._keep),
        ]

    async def files(self) -> dict[str, str]:
        """The stored notes, without those that the operator's settings no longer allow."""
        return self._allowed(await self.coding.memory.load(self.repository))

    def _allowed(self, stored: dict[str, str]) -> dict[str, str]:
        return {path: text for path, text in stored.items() if not memory_objection({path: text}, self.settings)}

    async def _recall(self, raw: dict[str, Any]) -> str:
        path, files = parsed(raw, _Recall).path, await self.files()
        if path not in files:
            raise NotFound(f"Your memory holds only: {', '.join(files) or 'nothing'}.")
        return files[path]

    async def _keep(self, raw: dict[str, Any]) -> str:
        wanted, stored = parsed(raw, _Remember), await self.coding.memory.load(self.repository)
        files = self._allowed(stored)
        files.pop(wanted.path, None)
        if wanted.content is not None:
            files[wanted.path] = redact(wanted.content)
        if why := memory_objection(files, self.settings):
            raise Refused(f"Nothing was kept: {why}.")
        if setbacks := stored.get(SETBACKS):
            files[SETBACKS] = setbacks
        await self.coding.memory.save(self.repository, files)
        return "Done."


def _text(fetched: Fetched) -> str:
    if fetched.status >= 400:
        raise UpstreamFailed(f"HTTP {fetched.status}\n{fetched.text}".rstrip())
    return fetched.text
