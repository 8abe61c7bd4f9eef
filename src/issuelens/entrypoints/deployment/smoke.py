"""Asks a service to say one fixed word, over both protocols. This tests its model, but not its access to GitHub."""

from collections.abc import Callable, Iterator

import httpx
import msgspec
from msgspec import Struct

from issuelens.domain.errors import InvalidResponse, IssueLensError, Unreachable, UpstreamFailed
from issuelens.entrypoints.event_stream import Data, read_answer, read_events

WORD = "ISSUELENS_DEPLOYMENT_OK"
_PROMPT = f"This is a health check. Start no job, and reply with exactly this word: {WORD}"
_SECONDS = 120
_PROTOCOLS = ("invocations", "openai/responses")


class _Part(Struct):
    text: str = ""


class _Item(Struct):
    type: str
    content: list[_Part] = []


class _Response(Struct):
    output: list[_Item]


class _Session(Struct):
    agent_session_id: str


def smoke_check_of_version(endpoint: str, token: str, version: str) -> Iterator[str]:
    """On Foundry, in a session that is bound to that version, since the endpoint may still serve an older one."""
    asked = {"version_indicator": {"type": "version_ref", "agent_version": version}}
    headers = {"authorization": f"Bearer {token}"}
    try:
        made = httpx.post(f"{endpoint}/sessions?api-version=v1", json=asked, headers=headers, timeout=_SECONDS)
        session = msgspec.json.decode(made.raise_for_status().content, type=_Session).agent_session_id
    except (httpx.HTTPError, msgspec.DecodeError):
        raise UpstreamFailed(f"Foundry started no session of version {version}; see its status there.") from None
    invocations, responses = (f"{endpoint}/protocols/{each}?api-version=v1" for each in _PROTOCOLS)
    return smoke_check(invocations, responses, token, session)


def smoke_check(invocations_url: str, responses_url: str, token: str = "", session: str = "") -> Iterator[str]:
    """Yields each protocol's name as it passes. No error of ours repeats an address."""
    bound = {"agent_session_id": session} if session else {}  # one protocol has it in the query, the other in the body
    invocations_url = str(httpx.URL(invocations_url).copy_merge_params(bound))
    with httpx.Client(headers={"authorization": f"Bearer {token}"} if token else {}, timeout=_SECONDS) as http:
        yield _ask(http, "invocations", invocations_url, {"input": _PROMPT}, _invocation_text)
        yield _ask(http, "responses", responses_url, {"input": _PROMPT, "stream": True, **bound}, _response_text)


def _ask(http: httpx.Client, protocol: str, url: str, body: Data, read: Callable[[httpx.Response], str]) -> str:
    try:
        with http.stream("POST", url, json=body, headers={"accept": "text/event-stream"}) as response:
            if response.status_code != 200:
                raise UpstreamFailed(f"It answered HTTP {response.status_code}; check its address, token and log.")
            if read(response).strip().strip("`*.") != WORD:
                raise InvalidResponse(f"Its reply was not {WORD}; check its model with `issuelens doctor`.")
    except httpx.HTTPError:
        raise Unreachable(f"The {protocol} check got no answer; see that the service is running.") from None
    except IssueLensError as error:
        raise UpstreamFailed(f"The {protocol} check failed. {error}") from None
    return protocol


def _invocation_text(response: httpx.Response) -> str:
    def refuse_work(event: Data) -> None:
        if str(event.get("type")).startswith(("tool.", "subagent.")):
            raise _did_work()

    return read_answer(response, seconds=_SECONDS, on_event=refuse_work).text


def _response_text(response: httpx.Response) -> str:
    for _, event in read_events(response, seconds=_SECONDS):
        if "progress" in event:
            raise _did_work()
        if event.get("type") == "response.completed":
            try:
                output = msgspec.convert(event.get("response"), _Response).output
            except msgspec.ValidationError:
                break
            return "".join(part.text for item in output if item.type == "message" for part in item.content)
    raise InvalidResponse("The response was never completed; see the service's log.")


def _did_work() -> IssueLensError:
    return InvalidResponse("It started work that nobody asked for; look at its runs, and try another model.")
