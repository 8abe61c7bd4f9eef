"""`issuelens chat`: a terminal client of a running service."""

import base64
import mimetypes
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import httpx
from cyclopts import Parameter

from issuelens.domain.errors import InvalidResponse, IssueLensError, Unreachable, UpstreamFailed
from issuelens.domain.text.redaction import redact
from issuelens.domain.text.urls import is_loopback
from issuelens.entrypoints.cli import UsageError
from issuelens.entrypoints.cli.output import say, show_json
from issuelens.entrypoints.cli.shared import DEFAULTS, Common
from issuelens.entrypoints.event_stream import read_events
from issuelens.entrypoints.files import read_up_to
from issuelens.entrypoints.http.attachments import MAX_BYTES, check_sizes
from issuelens.entrypoints.settings import load_settings

Json = dict[str, Any]
Attach = Annotated[
    tuple[Path, ...],
    Parameter(
        consume_multiple=False, show_default=False, help="A file to send with the first message. You can give several."
    ),
]


def chat(
    message: Annotated[str | None, Parameter(help="What to ask. Without it, a conversation begins.")] = None,
    /,
    *,
    attach: Attach = (),
    url: Annotated[str | None, Parameter(help="The service's address. Default: this machine, on PORT.")] = None,
    common: Common = DEFAULTS,
) -> int:
    settings = load_settings(common.env_file)
    files = _parts(attach)
    headers = {b"Authorization": f"Bearer {token}".encode()} if (token := settings.issuelens_api_token) else {}
    address = _address(url or f"http://127.0.0.1:{settings.port}")
    # A proxy that the environment names could not reach this machine's own service.
    is_remote = not is_loopback(address.host)
    timeout = httpx.Timeout(300, connect=10)
    with httpx.Client(base_url=address, headers=headers, timeout=timeout, trust_env=is_remote) as client:
        session = _Session(client, files, as_json=common.json)
        if message is None:
            return session.converse()
        session.ask(message)
    return 0


class _Session:
    def __init__(self, client: httpx.Client, files: list[Json], *, as_json: bool) -> None:
        self._client = client
        self._files = files
        self._as_json = as_json
        self._shows_deltas = sys.stdout.isatty() and not as_json  # a pipe gets only the finished answer
        self._previous_id: str | None = None

    def converse(self) -> int:
        """Asks each line of input. A failed turn is reported, and sets the exit code only if the input is a pipe."""
        at_terminal, failed = sys.stdin.isatty(), False
        if at_terminal:
            with suppress(ImportError):  # Windows has none
                import readline  # noqa: F401  (gives `input` editing and history)
            _remark("Type `new` to start afresh, and `exit` to leave.")
        with suppress(EOFError):
            while (line := input("> " if at_terminal else "").strip()).lower() not in ("exit", "quit"):
                try:
                    if line.lower() == "new":
                        self._previous_id = None
                    elif line:
                        self.ask(line)
                except IssueLensError as error:
                    _remark(f"issuelens: {error}")
                    failed = True
        return int(failed and not at_terminal)

    def ask(self, text: str) -> None:
        content = [{"type": "input_text", "text": text.encode(errors="replace").decode()}, *self._files]
        body = {"input": [{"role": "user", "content": content}], "previous_response_id": self._previous_id}
        try:
            response = self._final({**body, "stream": True})
        except httpx.HTTPError as error:
            raise Unreachable(
                f"The service at {self._client.base_url} did not answer ({str(error) or type(error).__name__}); "
                "start it with `issuelens serve`, or give --url."
            ) from None
        self._previous_id = response["id"]
        if self._as_json:
            show_json(response)
        failure = (response["error"] or {}).get("message", "The request was cancelled; ask again.")
        text = "".join(part.get("text", "") for item in response["output"] for part in item.get("content", ()))
        if text and text != failure and not (self._as_json or self._shows_deltas):
            say(text)
        if response["status"] != "completed":
            raise UpstreamFailed("The turn failed." if self._shows_deltas and text == failure else failure)
        self._files = []  # kept until a turn succeeds, as the service drops a failed turn's files

    def _final(self, body: Json) -> Json:
        response: Json = {}
        with self._client.stream("POST", "responses", json=body) as stream:
            if not stream.is_success:
                raise UpstreamFailed(_refusal(stream))
            try:
                for _, event in read_events(stream):
                    response = event.get("response", response)
                    if progress := event.get("progress"):
                        _remark(progress)
                    elif self._shows_deltas and event.get("type") == "response.output_text.delta":
                        print(redact(event["delta"]), end="", flush=True)
                    elif self._shows_deltas and event.get("type") == "response.output_text.done":
                        print()
            except KeyboardInterrupt:
                if response:  # after a mere disconnection, the service would finish work that has begun to write
                    self._client.post(f"responses/{response['id']}/cancel")
                raise
        if response.get("status", "in_progress") == "in_progress":
            raise InvalidResponse("The stream ended before the answer; check `issuelens runs`, then ask again.")
        return response


def _address(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text.rstrip("/").removesuffix("/responses"))
        if url.scheme in ("http", "https") and url.host:
            return url
    raise UsageError(f"{text!r} is not a URL; write it as http://127.0.0.1:8088.")


def _parts(paths: Sequence[Path]) -> list[Json]:
    try:
        files = [(path.name, read_up_to(path, MAX_BYTES)) for path in paths]
        check_sizes([(name, len(data)) for name, data in files])
    except IssueLensError as error:
        raise UsageError(str(error)) from None
    return [_part(name, data) for name, data in files]


def _part(name: str, data: bytes) -> Json:
    media_type = mimetypes.guess_type(f"/{name}")[0] or "application/octet-stream"
    url = f"data:{media_type};base64,{base64.b64encode(data).decode()}"
    return {"type": "input_file", "filename": name, "file_data": url}


def _refusal(response: httpx.Response) -> str:
    response.read()
    with suppress(ValueError, KeyError, TypeError):
        return redact(str(response.json()["error"]["message"]))
    return f"{response.url} answered {response.status_code}; check that --url names an IssueLens service."


def _remark(text: str) -> None:
    print(redact(text), file=sys.stderr)
