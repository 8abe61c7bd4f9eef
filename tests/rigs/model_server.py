"""A scripted OpenAI-compatible server on loopback, speaking both chat completions and responses.

Asked for a model by a real name, it refuses what that model's provider does: see `model_providers`.

As its own process it prints its URL, then serves; `GET /stats` gives its counts:

    python -m tests.rigs.model_server [--latency SECONDS] (--verdict JSON | --always MODULE:FUNCTION)
"""

import argparse
import json
import pkgutil
import secrets
import select
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from issuelens.adapters.in_memory.model import Call
from tests.rigs import model_providers

MODEL = "scripted"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
OLLAMA_CONTEXTS = {"small:latest": 4096, "roomy:8b": 32_768}
"""Ollama's loaded models. It cuts a longer prompt without an error."""


@dataclass(frozen=True)
class Fail:
    status: int
    message: str = "scripted failure"
    retry_after: float | None = None


@dataclass(frozen=True)
class Ends:
    """A step with another `finish_reason`: `length`, `content_filter`, or None for a stream that breaks off."""

    step: object
    reason: str | None


class Hang:
    """Never answers. `ModelServer.abandoned` is set once the client gives up."""


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    raw: bytes
    body: dict

    @property
    def wire(self):
        return "responses" if "input" in self.body else "completions"

    @property
    def messages(self):
        return self.body.get("input") or self.body["messages"]

    @property
    def instructions(self):
        return self.body.get("instructions") or self._said_by("system", "developer")

    @property
    def prompt(self):
        return self._said_by("user")

    @property
    def tools(self):
        """Each tool's JSON Schema, by name."""
        functions = (tool.get("function", tool) for tool in self.body.get("tools", ()))
        return {function["name"]: function.get("parameters") for function in functions}

    @property
    def output_schema(self):
        """The JSON Schema of the structured output that was asked for."""
        shape = self.body.get("response_format", {}).get("json_schema") or self.body.get("text", {}).get("format", {})
        return shape.get("schema")

    @property
    def results(self):
        """What the tools have answered so far, as text."""
        results = (each for each in self.messages if each.get("role") == "tool" or "output" in each)
        return [each.get("output") or each["content"] for each in results]

    def _said_by(self, *roles):
        contents = (each["content"] for each in self.messages if each.get("role") in roles)
        return "\n".join(
            each if isinstance(each, str) else "\n".join(part.get("text", "") for part in each) for each in contents
        )


class ModelServer:
    """Each request takes the next step, then `always`, and with neither gets plain text.

    A step is a `Call`, a list of calls, text, `Ends`, `Fail`, `Hang()`, or a function from the `Request` to one of
    these. A model that was shown no tools writes a call's arguments as text. A refused request takes no step.
    """

    def __init__(self, *steps, always=None, latency=0.0, keep=True, reports_usage=True):
        self.steps = deque(steps)
        self.always = always
        self.latency = latency
        self.reports_usage = reports_usage
        self.requests = []
        self.refused = []
        self.calls = self.bytes = self.connections = 0
        self.abandoned = threading.Event()
        self._keep = keep
        self._lock = threading.Lock()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.script = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    @property
    def environment(self):
        return environment_for(self.url)

    def answer(self, request):
        with self._lock:
            self.calls += 1
            self.bytes += len(request.raw)
            self.requests += [request] * self._keep
            step = self.steps.popleft() if self.steps else self.always
        time.sleep(self.latency)
        step = step(request) if callable(step) else step
        return "I have nothing to add." if step is None else step


def environment_for(url):
    return {"ISSUELENS_MODEL_BASE_URL": url, "ISSUELENS_MODEL": MODEL}


@contextmanager
def model_process(*arguments):
    """The URL of a server in its own process, which keeps its work out of a benchmark's figures."""
    command = [sys.executable, "-m", "tests.rigs.model_server", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parents[2]) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.script.connections += 1
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass

    def version_string(self):
        return getattr(self, "product", "scripted")

    def do_GET(self):
        if self.path.startswith("/props"):
            tools = not model_providers.ignores_tools(self.path.partition("model=")[2])
            self._send(200, json.dumps({"chat_template_caps": {"supports_tool_calls": tools}}))
            return
        if self.path == "/api/ps":
            loaded = [{"name": name, "context_length": tokens} for name, tokens in OLLAMA_CONTEXTS.items()]
            self._send(200, json.dumps({"models": loaded}))
            return
        self._send(200, json.dumps({"calls": self.server.script.calls, "bytes": self.server.script.bytes}))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        request = Request(
            self.path, {name.lower(): value for name, value in self.headers.items()}, raw, json.loads(raw)
        )
        self.product = "llama.cpp" if request.body["model"].endswith(".gguf") else "scripted"
        try:
            model_providers.check(request)
        except model_providers.Refusal as refusal:
            self.server.script.refused.append(refusal.body)
            self._send(refusal.status, json.dumps(refusal.body))
            return
        if request.tools and model_providers.ignores_tools(request.body["model"]):
            self._reply(request, "Let me tell you a story about this issue.", "length")
            return
        match step := self.server.script.answer(request):
            case Hang():
                while not select.select([self.connection], [], [], 1)[0]:
                    pass
                self.server.script.abandoned.set()
                self.connection.shutdown(socket.SHUT_RDWR)
            case Fail(status, message, retry_after):
                headers = {} if retry_after is None else {"Retry-After": f"{retry_after:g}"}
                self._send(status, json.dumps({"error": {"message": message}}), headers)
            case Ends(step, reason):
                self._reply(request, step, reason)
            case _:
                self._reply(request, step, "stop")

    def _reply(self, request, step, reason):
        text, calls = (step, []) if isinstance(step, str) else ("", [step] if isinstance(step, Call) else step)
        functions = [_function(call, request.tools.get(call.tool) or request.output_schema or {}) for call in calls]
        if functions and not request.tools:
            text, functions = functions[0]["arguments"], []
        build = _response if request.wire == "responses" else _completion
        whole, events = build(request.body["model"], text, functions, reason)
        if not self.server.script.reports_usage:
            whole["usage"].clear()
        if request.body.get("stream"):
            self._send(200, "".join(_framed(events if reason else events[:2])), {"Content-Type": "text/event-stream"})
        else:
            self._send(200, json.dumps(whole))

    def _send(self, status, text, headers=None):
        body = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


def _function(call, schema):
    """Arguments that are already text go as they are, so that a script can send broken JSON."""
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments_for(schema))
    return {"name": call.tool, "arguments": arguments}


def _id(prefix):
    return f"{prefix}_{secrets.token_hex(8)}"


def _pieces(text):
    step = len(text) // 3 + 1
    return [text[start : start + step] for start in range(0, len(text), step)]


def _framed(events):
    for number, event in enumerate(events):
        if isinstance(event, str):
            yield f"data: {event}\n\n"
        elif "type" in event:
            yield f"event: {event['type']}\ndata: {json.dumps({**event, 'sequence_number': number})}\n\n"
        else:
            yield f"data: {json.dumps(event)}\n\n"


def _completion(model, text, functions, reason):
    calls = [{"id": _id("call"), "type": "function", "function": each} for each in functions]
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in _pieces(text))]
    if calls and model.startswith("gemini"):  # whole, with no index, and the first one signed
        calls[0]["extra_content"] = model_providers.SIGNATURE
        deltas += [{"tool_calls": [call]} for call in calls]
    else:
        for index, call in enumerate(calls):
            pieces = [{"function": {"arguments": piece}} for piece in _pieces(call["function"]["arguments"])]
            opening = {**call, "function": {**call["function"], "arguments": ""}}
            deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in (opening, *pieces)]
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    common = {"id": _id("chatcmpl"), "created": int(time.time()), "model": model, "object": "chat.completion.chunk"}
    if ":" in model or f"{model}:latest" in OLLAMA_CONTEXTS:
        common["system_fingerprint"] = "fp_ollama"
    ending = {"index": 0, "finish_reason": "tool_calls" if calls and reason == "stop" else reason}
    choices = [*({"index": 0, "finish_reason": None, "delta": delta} for delta in deltas), {**ending, "delta": {}}]
    events = [*({**common, "choices": [choice]} for choice in choices), {**common, "choices": [], "usage": usage}]
    message = {"role": "assistant", "content": text or None, **({"tool_calls": calls} if calls else {})}
    whole = {**common, "object": "chat.completion", "choices": [{**ending, "message": message}], "usage": usage}
    return whole, [*[{"type": "ping"}] * model.startswith("claude"), *events, "[DONE]"]


def _response(model, text, functions, reason):
    items = [{"type": "reasoning", "id": _id("rs"), "summary": []}] * model_providers.reasons(model)
    items += [{"type": "function_call", "id": _id("fc"), "call_id": _id("call"), **each} for each in functions]
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        items.append({"type": "message", "id": _id("msg"), "role": "assistant", "content": content})
    status = "completed" if reason == "stop" else "incomplete"
    items = [{**item, "status": status} for item in items]
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    common = {"id": _id("resp"), "object": "response", "created_at": int(time.time()), "model": model}
    whole = {**common, "status": status, "output": items, "usage": usage}
    if status == "incomplete":
        whole["incomplete_details"] = {"reason": "max_output_tokens" if reason == "length" else reason}
    events = [{"type": "response.created", "response": {**common, "status": "in_progress", "output": []}}]
    for index, item in enumerate(items):
        kind, written = (
            ("output_text", text) if "content" in item else ("function_call_arguments", item.get("arguments"))
        )
        place = {"output_index": index, "item_id": item["id"], "content_index": 0}
        events.append({"type": "response.output_item.added", "output_index": index, "item": item})
        events += [{"type": f"response.{kind}.delta", **place, "delta": piece} for piece in _pieces(written or "")]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return whole, [*events, {"type": f"response.{status}", "response": whole}]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0.0)
    script = parser.add_mutually_exclusive_group(required=True)
    script.add_argument("--verdict", dest="always", type=lambda text: Call("submit", json.loads(text)))
    script.add_argument("--always", type=pkgutil.resolve_name)
    with ModelServer(**vars(parser.parse_args()), keep=False) as server:
        print(server.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    from tests.rigs import model_server  # so that a script's `Fail` and `Hang` are the classes that the server knows

    model_server.main()
