"""`python -m issuelens.entrypoints.deployment gate | foundry | smoke URL`. It prints Markdown, for a job's summary."""

import os
import sys
from collections.abc import Iterable
from contextlib import AsyncExitStack

from cyclopts import App

from issuelens.domain.errors import IssueLensError
from issuelens.domain.text.urls import checked_url
from issuelens.entrypoints.deployment import azd
from issuelens.entrypoints.deployment.gate import check_gate
from issuelens.entrypoints.deployment.smoke import smoke_check, smoke_check_of_version
from issuelens.entrypoints.settings import load_settings
from issuelens.entrypoints.wiring.github import make_client

app = App(name="python -m issuelens.entrypoints.deployment")


@app.command
async def gate() -> None:
    """In a workflow: check the branch, the environment's protection and CI."""
    async with AsyncExitStack() as cleanup:
        await check_gate(make_client(load_settings(), cleanup), os.environ)
    print(f"- {os.environ['GITHUB_SHA']} passed CI, and needs a reviewer's approval.")


@app.command
def foundry() -> None:
    """In a workflow: deploy to Foundry, then check both protocols."""
    azd.install_extensions()
    version = azd.publish(os.environ)
    print(f"- Version {version} is published.", flush=True)
    _report(smoke_check_of_version(*azd.agent_access(os.environ), version))


@app.command
def smoke(url: str, /) -> None:
    """Check both protocols of the service at URL, with ISSUELENS_API_TOKEN if that is set."""
    url = checked_url("The URL", url).rstrip("/")
    _report(smoke_check(f"{url}/invocations", f"{url}/responses", load_settings().issuelens_api_token))


def _report(passed: Iterable[str]) -> None:
    for protocol in passed:
        print(f"- The {protocol} check passed.", flush=True)


if __name__ == "__main__":
    try:
        app()
    except IssueLensError as error:
        sys.exit(f"issuelens: {error}")
