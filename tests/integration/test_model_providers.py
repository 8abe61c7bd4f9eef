"""Real roles and schemas, against a server that refuses what each provider does."""

import ast
import importlib
import json
import pkgutil
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import httpx
import pytest

import issuelens.application
from issuelens.adapters.in_memory.model import Call, submit
from issuelens.adapters.model.direct import DirectModel
from issuelens.adapters.model.endpoint import Failed
from issuelens.adapters.model.providers import Provider
from issuelens.adapters.model.wires import read_reply
from issuelens.application.asking.schemas import inline_schema
from issuelens.application.setup.checks import Caveat, check_model
from issuelens.application.tools import CATALOGUE
from issuelens.domain.errors import InvalidResponse, LimitExceeded, Misconfigured, Unreachable
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.runs import Usage
from issuelens.entrypoints.settings import load_settings
from issuelens.ports.model import Tool
from tests.rigs.conversations import Talk
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.model_server import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, Ends, Fail, ModelServer
from tests.rigs.triage import named, propose_triage, triage

OPENAI = ["gpt-4o", "gpt-4.1-mini", "o3", "gpt-5.4", "gpt-5.6"]
WITH_TOOLS = [
    *((name, wire) for name in OPENAI for wire in ("completions", "responses")),
    *(
        (name, "completions")
        for name in ("claude-sonnet-4-5", "gemini-3-flash", "mistralai/large", "qwen3:8b", "a.gguf")
    ),
]
WITHOUT_TOOLS = ["gemma3:4b", "meta-llama/llama-3.2-3b:free", "Qwen/Qwen3-8B", "SmolLM2.gguf"]


@pytest.fixture(scope="module")
def running():
    with ModelServer() as server:
        yield server


@pytest.fixture
def server(running):
    for kept in (running.steps, running.requests, running.refused):
        kept.clear()
    running.always, running.calls, running.connections = submit(labels=named("bug")), 0, 0
    return running


@pytest.fixture
def real(wire, server):
    def real(name=MODEL, **settings):
        settings = {f"issuelens_model_{key}": value for key, value in ({"base_url": server.url} | settings).items()}
        container = wire(issuelens_model=name, **settings)
        container.model.reset_override()
        return container

    return real


@cache
def verdict_types():
    """The type that each call of `ask` in the source names, so that a new role is tried too."""
    found = set()
    for each in pkgutil.walk_packages(issuelens.application.__path__, "issuelens.application."):
        module = importlib.import_module(each.name)
        calls = (node for node in ast.walk(ast.parse(Path(module.__file__).read_text())) if isinstance(node, ast.Call))
        found |= {getattr(module, call.args[2].id) for call in calls if ast.unparse(call.func) == "ask"}
    return found


@pytest.mark.parametrize("name", ["gpt-4o", "claude-sonnet-4-5", "gemini-3-flash", "a.gguf", *WITHOUT_TOOLS])
async def test_every_roles_schema_is_taken(real, server, name):
    assert len(verdict_types()) >= 16
    server.always, model = submit(), real(name).model()
    for verdict in verdict_types():
        talk = Talk()
        look, answer = talk.conversation.tools
        reads = [
            Tool(key, each.description, inline_schema(each.arguments), look.call) for key, each in CATALOGUE.items()
        ]
        tools = [*reads, replace(answer, parameters=inline_schema(verdict))]
        await model.converse(replace(talk.conversation, tools=tools))
        assert len(talk.calls) == len(talk.usage) == 1, verdict


@pytest.mark.parametrize(("name", "wire_name"), WITH_TOOLS)
async def test_a_triage_that_reads_and_is_corrected(real, server, repo, name, wire_name):
    issue = repo.open_issue("Crash")
    read = Call("get_issue", {"repository": "acme/widgets", "issue_number": 1})
    server.steps.extend([[read, read], "", Call("submit", "{broken")])
    await triage(real(name, wire=wire_name).lens(), issue)
    assert (repo.issues[1].labels, len(server.requests[1].results), server.calls) == (("bug",), 2, 4)
    assert all("Crash" in each for each in server.requests[1].results)
    assert len(server.refused) <= 2 * (name in ("o3", "gpt-5.4", "gpt-5.6") and wire_name == "completions")


@pytest.mark.parametrize("name", WITHOUT_TOOLS)
async def test_a_model_with_no_tools_is_held_to_the_real_names(real, server, repo, name):
    trace = "ValueError: the pool of the session store is closed"
    repo.open_issue("Crash in the pool", trace)
    issue, lens = repo.open_issue("Crash in the pool", f"{trace}\nLike #1."), real(name).lens()
    proposal, _ = await triage(lens, issue)
    fields = {name: each.get("items", each) for name, each in server.requests[0].output_schema["properties"].items()}
    assert (repo.issues[2].labels, server.calls) == (("bug",), 1)
    assert "area-auth" in fields["labels"]["properties"]["name"]["enum"]
    assert fields["matches"]["properties"]["issue"]["enum"] == ["#1"]
    assert "assignees" not in fields
    assert any("cannot call tools" in each for each in proposal.notes)
    server.refused.clear()
    with pytest.raises(Caveat, match="cannot call tools"):
        await check_model(lens.ports.model)
    assert server.refused == []


def longest(schema):
    """A value with every list and text as long as the schema lets it be."""
    if "enum" in schema:
        return max(schema["enum"], key=len)
    if "properties" in schema:
        return {name: longest(each) for name, each in schema["properties"].items()}
    if "items" in schema:
        return [longest(schema["items"])] * schema["maxItems"]
    return schema["maximum"] if schema["type"] == "integer" else "x" * schema["maxLength"]


@pytest.mark.parametrize("context", [4096, 8192, 16_384])
async def test_a_model_that_writes_until_it_is_stopped_stays_within_the_cap(real, server, repo, context):
    for _ in range(12):
        issue = repo.open_issue("Crash in the pool", "ValueError: the pool of the session store is closed")
    await propose_triage(real("gemma3:1b", context_tokens=context).lens(), issue)
    request = server.requests[0]
    assert len(json.dumps(longest(request.output_schema))) < 4 * request.body["max_tokens"]
    assert "concern" not in request.output_schema["required"]


async def test_a_model_with_no_tools_can_quote_only_if_there_is_a_request(real, server, repo):
    lens, issue = real("gemma3:1b").lens(), repo.open_issue("Crash")
    for words in ("", "Label it bug, and do not comment."):
        await propose_triage(lens, issue, words)
    quoting = [[f'"{name}":{{' in each.prompt for name in ("quote", "limits", "rubric")] for each in server.requests]
    assert quoting == [[False] * 3, [True] * 3]


async def test_a_model_with_tools_may_name_an_issue_that_it_read(real, server, repo):
    repo.open_issue("Crash")
    await propose_triage(real().lens(), repo.open_issue("Crash", "Like #1."))
    fields = server.requests[0].tools["submit"]["properties"]
    assert "bug" in fields["labels"]["items"]["properties"]["name"]["enum"]
    assert "enum" not in fields["matches"]["items"]["properties"]["issue"]


@pytest.mark.parametrize("wire_name", ["completions", "responses"])
async def test_a_model_that_only_talks_is_reminded_and_then_given_the_schema(real, server, repo, wire_name):
    server.always = lambda request: submit(labels=["bug"]) if request.output_schema else "It looks like a bug."
    await triage(real(wire=wire_name).lens(), repo.open_issue("Crash"))
    assert [bool(each.tools) for each in server.requests] == [True, True, False]
    assert repo.issues[1].labels == ("bug",)


async def test_an_empty_object_is_no_verdict(real, server, repo):
    server.always = Call("submit", "{}")
    with pytest.raises(InvalidResponse, match="none of the fields"):
        await propose_triage(real().lens(), repo.open_issue("Crash"), needs_model=True)


@pytest.mark.parametrize("name", ["gpt-4o", "gpt-4.1", "o3"])
async def test_foundry_through_the_runtime(wire, server, repo, monkeypatch, name):
    async def token():
        return "entra-token"

    for variable, value in offline_environment().items():
        monkeypatch.setenv(variable, value)
    container = wire(foundry_project_endpoint=server.url, azure_ai_model_deployment_name=name, foundry_tokens=token)
    container.model.reset_override()
    server.steps.append(Call("get_issue", {"repository": "acme/widgets", "issue_number": 1}))
    await triage(container.lens(), repo.open_issue("Crash"))
    assert (repo.issues[1].labels, server.calls, server.refused) == (("bug",), 2, [])


async def test_options_are_merged_and_a_refused_one_is_named_and_not_dropped(real, server):
    options = {"reasoning_effort": "low", "max_completion_tokens": 99, "stream": False}
    talk = await Talk().held_with(real("o3", options=json.dumps(options)).model())
    body = server.requests[0].body
    assert options.items() <= body.items() and not {"max_tokens", "stream_options"} & body.keys()
    assert talk.usage == [Usage("o3", INPUT_TOKENS, OUTPUT_TOKENS)]
    refused = {"gpt-4o": "reasoning_effort", "gemini-3-flash": "frequency_penalty", "claude-opus-4-7": "temperature"}
    for name, option in refused.items():
        with pytest.raises(Misconfigured, match=rf"{option}.*ISSUELENS_MODEL_OPTIONS"):
            await Talk().held_with(real(name, options=json.dumps({option: 1})).model())


async def test_a_server_that_will_not_stream_is_asked_without(real, server):
    refusal = Fail(400, "Your organization must be verified to stream this model. (stream)")
    server.always = lambda request: refusal if request.body.get("stream") else submit()
    assert (await Talk().held_with(real(wire="responses").model())).calls


@pytest.mark.parametrize("wire_name", ["completions", "responses"])
async def test_a_stream_that_breaks_off_is_never_used(real, server, wire_name):
    server.steps.append(Ends('{"wrong": false}', None))
    model, server.always = real(wire=wire_name).model(), submit(ok=True)
    assert (await Talk().held_with(model)).calls == [("submit", {"ok": True})]
    server.always = Ends("Half", None)
    with pytest.raises(Unreachable, match="dropped the connection"):
        await Talk().held_with(model)


@pytest.mark.parametrize(
    ("host", "given", "seconds"),
    [
        ("localhost:11434", "", 1800),
        ("[::1]", "", 1800),
        ("localhost", "60", 60),
        ("example.com", "", 180),
        ("[", "", 180),
    ],
)
def test_a_model_on_this_machine_gets_more_time(tmp_path, host, given, seconds):
    environment = {"ISSUELENS_MODEL_BASE_URL": f"http://{host}/v1", "ISSUELENS_DEADLINE_SECONDS": given}
    settings = load_settings(environment=environment | {"ISSUELENS_HOME": str(tmp_path)})
    assert settings.issuelens_deadline_seconds == seconds


async def test_one_connection_serves_many_calls(real, server):
    model = real().model()
    for _ in range(3):
        await Talk().held_with(model)
    assert (server.calls, server.connections) == (3, 1)


@pytest.mark.parametrize("name", ["a.gguf", "mistralai/large"])
async def test_a_model_that_cannot_see_still_answers(real, server, name):
    picture = Attachment("a.png", "image/png", b"picture")
    talk = await Talk(attachments=[picture]).held_with(real(name).model())
    assert (talk.unread, len(talk.calls), len(server.refused)) == ([picture], 1, 1)


async def test_old_results_make_room_and_the_prompt_stays(real, server):
    server.steps.extend([Call("look", {"bytes": size}) for size in (5000, 5001, 60_000)])
    await Talk("word " * 400).held_with(real(context_tokens=4000).model())
    assert [each.count("xxxx") for each in server.requests[2].results] == [0, 1250]
    assert "shortened" in server.requests[3].results[-1]
    assert all(len(each.raw) < 12_000 and each.prompt == "word " * 400 for each in server.requests)


async def test_an_answer_to_a_prompt_that_ollama_cut_is_not_used(real):
    talk = Talk("word " * 4000)
    with pytest.raises(LimitExceeded, match="ISSUELENS_MODEL_CONTEXT_TOKENS=4096"):
        await talk.held_with(real("small").model())
    assert talk.calls == []


@pytest.mark.parametrize(("name", "words"), [("small", 400), ("roomy:8b", 4000), ("unlisted:8b", 4000)])
async def test_ollamas_answer_is_used_unless_its_context_is_too_small(real, name, words):
    picture = Attachment("a.png", "image/png", b"picture" * 10_000)
    assert len((await Talk("word " * words, attachments=[picture]).held_with(real(name).model())).calls) == 1


async def test_text_that_is_not_unicode_is_still_sent(real, server):
    await Talk("half \ud83d a pair").held_with(real().model())
    assert server.requests[0].prompt == "half ? a pair"


@pytest.mark.parametrize("wire_name", ["completions", "responses"])
@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b'{"status": "ok"}', b'{"choices": [3], "output": [3]}'])
async def test_an_address_that_is_no_models_is_named(wire_name, body):
    provider = replace(Provider.openai_compatible("http://127.0.0.1/v1", MODEL), wire=wire_name)
    with pytest.raises(Failed, match="the reply is not"):
        await read_reply(provider, httpx.Response(200, content=body), lambda name, so_far: None)


async def test_a_server_that_is_down():
    with ModelServer() as gone:
        model = DirectModel(Provider.openai_compatible(gone.url, MODEL))
    with pytest.raises(Unreachable, match="ISSUELENS_MODEL_BASE_URL"):
        await Talk().held_with(model)
    await model.close()


VERDICT = '{"labels": [{"name": "bug"}]}'


@pytest.mark.parametrize(
    "step",
    [
        Call("functions.submit", VERDICT),
        Call("submit<|channel|>commentary", VERDICT),
        Call("submit", f"[{VERDICT}]"),
        Call("submit", f"```json\n{VERDICT}\n```"),
        f"submit({VERDICT})",
        f"<function=submit>{VERDICT}</function>",
        f'[TOOL_CALLS] [{{"name": "submit", "arguments": {VERDICT}}}]',
    ],
)
async def test_a_call_in_the_models_own_markup_is_used(real, server, repo, step):
    server.always = step
    await triage(real().lens(), repo.open_issue("Crash"))
    assert (repo.issues[1].labels, server.calls) == (("bug",), 1)


@pytest.mark.parametrize(
    ("step", "cause", "calls"),
    [
        (Call("submit", "{broken"), "were not valid JSON", 3),
        (Ends("", "function_call_filter: MALFORMED_FUNCTION_CALL"), "were not valid JSON", 3),
        (Ends("", "refusal"), "The model refused to answer", 1),
        (Fail(429, "Request too large for gpt-4o on tokens per min (TPM)"), "cannot take so much at once", 1),
    ],
)
async def test_a_lasting_fault_is_named_and_not_tried_for_long(real, server, repo, step, cause, calls):
    server.always = step
    proposal, _ = await triage(real().lens(), repo.open_issue("Crash"))
    assert (cause in " ".join(proposal.notes), server.calls) == (True, calls)


@pytest.mark.parametrize("repeated", ["name", "id"])
async def test_a_name_or_a_new_id_in_each_piece_is_still_one_call(repeated):
    pieces = [{"id": "first", "function": {"name": "submit"}}]
    for number, part in enumerate(re.findall(".{1,4}", VERDICT)):
        function = {"arguments": part, "name": "submit" if repeated == "name" else None}
        pieces.append({"id": f"id{number}" if repeated == "id" else None, "function": function})
    events = [json.dumps({"choices": [{"delta": {"tool_calls": [{"index": 0, **each}]}}]}) for each in pieces]
    stream = "".join(f"data: {each}\n\n" for each in (*events, "[DONE]"))
    response = httpx.Response(200, headers={"content-type": "text/event-stream"}, text=stream)
    reply = await read_reply(Provider.openai_compatible("http://127.0.0.1/v1", MODEL), response, lambda *_: None)
    assert [(each.name, each.arguments) for each in reply.calls] == [("submit", VERDICT)]
