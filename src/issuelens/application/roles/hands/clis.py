"""Decides on each request that `gh` or `az` makes from a job's sandbox."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from issuelens.application.context import Context
from issuelens.application.roles.hands.hosted import NetworkTools
from issuelens.domain.errors import LimitExceeded, Refused
from issuelens.domain.proposals import Refusal
from issuelens.domain.sandbox.azure_devops import check_request, is_discovery
from issuelens.domain.sandbox.github import rest_read
from issuelens.domain.sandbox.operator import AzureDevOps
from issuelens.domain.sandbox.requests import Request
from issuelens.ports.coding import Cli, Fetched, GitHubReads, Workspace

MAX_REQUESTS = 200
"""For one job, so that a loop in the sandbox cannot use up the service's rate limit."""


@dataclass
class CliProxy:
    context: Context
    network: NetworkTools
    repository: str | None = None
    requests: int = 0

    async def clis_in(self, workspace: Workspace) -> list[Cli]:
        """Those that the operator allows and that are installed."""
        coding, clis = self.context.ports.require_coding(), []
        tools = coding.operator.tools
        if self.repository and coding.github and tools.gh:
            answer = partial(self._answer, "gh", partial(self._github, coding.github, self.repository))
            clis.append(Cli("gh", self.repository, answer))
        if azure := self.network.azure:
            clis.append(Cli("az", azure.org, partial(self._answer, "az", partial(self._azure, azure))))
        installed = [cli for cli in clis if tools.may_run(cli.name) and await workspace.has(cli.name)]
        if absent := [cli.name for cli in clis if tools.may_run(cli.name) and cli not in installed]:
            self.context.progress(f"Not installed, so not offered to the model: {', '.join(absent)}.")
        return installed

    async def _answer(self, name: str, send: Callable[[Request], Awaitable[Fetched]], request: Request) -> Fetched:
        self.requests += 1
        if self.requests > MAX_REQUESTS:
            raise LimitExceeded(f"This job has made its {MAX_REQUESTS} requests with gh and az.")
        try:
            return await send(request)
        except Refused as error:
            self.context.decline([Refusal(f"a request by {name}", str(error))])
            raise

    async def _github(self, github: GitHubReads, home: str, request: Request) -> Fetched:
        from issuelens.domain.sandbox.github_graphql import graphql_read

        is_query = (request.method, request.target) == ("POST", "/graphql")
        read = graphql_read(request, home) if is_query else rest_read(request)
        await self.context.open(read.repository)  # which checks the grant, and notes the source for the privacy rule
        return await github.send(read)

    async def _azure(self, azure: AzureDevOps, request: Request) -> Fetched:
        if is_discovery(request, azure.org):
            # With no other hosts to go to, it sends everything to the proxy.
            return Fetched(200, '{"count": 0, "value": []}', {"content-type": "application/json"})
        check_request(request, azure.org, azure.reads.values())
        return await self.network.ask_azure(azure, request)
