"""Sends the request to the agent at `agent-url`. It follows no redirect, and never resends once work may have begun."""

import asyncio
from collections.abc import Mapping
from functools import partial

import httpx

from issuelens.adapters.github.tracker import GitHubTracker
from issuelens.domain.clock import now
from issuelens.domain.errors import IssueLensError, OutcomeUnknown, Unreachable, UpstreamFailed
from issuelens.entrypoints.action.azure import entra_token
from issuelens.entrypoints.action.console import Console
from issuelens.entrypoints.action.inputs import Inputs
from issuelens.entrypoints.action.privacy import hide_if_private
from issuelens.entrypoints.action.workflow import Workflow
from issuelens.entrypoints.event_stream import Data, read_answer

SILENCE_SECONDS = 300
_CONNECT_SECONDS = 30
_SESSION = "agent_session_id"
_SESSION_UNAVAILABLE = (403, 404, 409, 429)
_NEXT_STEP = {
    3: "redirects are not followed, so give the final address as `agent-url`",
    401: "check `agent-token`, or the Azure identity and `agent-scope`",
    403: "check that this identity may call it",
    404: "give the whole address as `agent-url`, ending in /invocations",
    429: "it is busy, so run this again later",
    5: "check what it wrote before trying again",
}


def ask_agent(text: str, inputs: Inputs, environment: Mapping[str, str], console: Console) -> str:
    with httpx.Client(timeout=httpx.Timeout(SILENCE_SECONDS, connect=_CONNECT_SECONDS)) as http:
        token = inputs.agent_token or entra_token(http, inputs, environment)
        console.secrets += (token,)
        headers = {"authorization": f"Bearer {token}", "accept": "text/event-stream"}
        try:
            for url in _addresses(inputs, environment["GITHUB_REPOSITORY_ID"]):
                with http.stream("POST", url, json={"input": text}, headers=headers) as response:
                    if response.status_code == 200:
                        return read_answer(response, on_event=partial(_show, inputs, console)).text
                if response.status_code not in _SESSION_UNAVAILABLE:
                    break
            raise _turned_away(response.status_code)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL):
            raise Unreachable("The agent cannot be reached, and nothing was sent; check `agent-url`.") from None
        except httpx.HTTPError:
            raise OutcomeUnknown(
                "The connection to the agent broke or fell silent; check what it wrote before trying again."
            ) from None
        except UpstreamFailed as error:
            console.agent_text(str(error))
            console.summarise("", str(error))
            raise UpstreamFailed("The agent reported a failure; check what it wrote before trying again.") from None


def _addresses(inputs: Inputs, repository_id: str) -> list[httpx.URL]:
    """On Foundry, the repository's session, whose disk holds its index and the runtime, and failing that a new one.

    A session stays on the agent's version that it began with, so each day starts another.
    """
    url = httpx.URL(inputs.agent_url)
    if inputs.agent_token or _SESSION in url.params:
        return [url]
    return [url.copy_set_param(_SESSION, f"issuelens-{repository_id}-{now():%Y%m%d}"), url]


def _turned_away(status: int) -> IssueLensError:
    next_step = _NEXT_STEP.get(status) or _NEXT_STEP.get(status // 100, "see its log")
    return IssueLensError(f"The agent answered HTTP {status}; {next_step}.", http_status=status)


def _show(inputs: Inputs, console: Console, event: Data) -> None:
    """Logs tool names and whole messages. Never fragments, since a secret split in two would not be redacted."""
    data = event.get("data", {})
    match str(event.get("type")).split("."):
        case ["subagent", step]:
            console.activity(f"{data.get('agentName')} {step}")
        case ["tool", "execution_start"]:
            console.activity(f"calls {data.get('toolName')}")
        case ["tool", "execution_complete"] if data.get("success") is False:
            console.activity(f"{data.get('toolName') or 'a tool'} failed")
        case ["assistant", "message"] if data.get("content") and data.get("phase") not in ("analysis", "reasoning"):
            if sources := data.get("sources"):
                asyncio.run(_check_sources(sources, inputs, console))
            console.agent_text(str(data["content"]))


async def _check_sources(sources: list[str], inputs: Inputs, console: Console) -> None:
    workflow = Workflow.of(console.environment)
    async with workflow.github(inputs.github_token) as client:
        await hide_if_private(sources, workflow.repository, GitHubTracker(client), console)
