"""Hands in chat, on the real sandbox, with loopback servers in place of public hosts."""

import sys

import pytest

from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.application.roles.hands.chat import HandsJob
from issuelens.domain.errors import Refused
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.model.attachments import EarlierAnswer
from issuelens.domain.sandbox.operator import SandboxSettings
from issuelens.entrypoints.settings import load_settings
from tests.rigs.coding import bubblewrap, execute, web_server

TOKEN = "planted-vault-value"


@pytest.fixture
def web():
    signed_out = {"expired/_apis/projects?api-version=7.1": (203, {}, "<title>Sign In</title>")}
    with web_server(zen="Keep it simple.", lost=(404, {}, "No such page."), **signed_out) as server:
        yield server


@pytest.fixture
async def chat(wire, web, tmp_path):
    """Runs one turn, and returns what the model was told: each result, or each error's message."""
    await bubblewrap(SandboxSettings())
    database = wire().database()
    vault = load_settings(environment={"ISSUELENS_HOME": str(tmp_path), "ISSUELENS_VAULT_GITHUB": TOKEN}).vault

    async def chat(*steps, conversation="one", more="hands-in-chat: true", tools="{}"):
        (config := tmp_path / "operator.yml").write_text(
            f"version: 1\n{more}\ntools: {tools}\ncredentials: {{github: {{hosts: ['{web.url}']}}}}"
        )
        chat.model = ScriptedModel(*steps, submit(answer="Done."))
        settings = {"issuelens_operator_config": str(config), "vault": {**vault, "azure-devops": "pat"}}
        lens = wire(chat.model, database=database, **settings).lens()
        job = HandsJob(conversation, guidance="Go.", earlier=[EarlierAnswer("a private issue")])
        proposal = await lens.propose(job, Grant(Requester("user"), ()))
        chat.events = await lens.ports.runs.events(proposal.run_id)
        return [each.error.message if each.error else each.result for each in chat.model.results[:-1]]

    return chat


def python(code):
    return execute("python_exec", code=code)


async def test_a_discovery(chat):
    assert await chat(Call("list_tools")) == [["http_fetch", "python_exec", "shell_exec"]]
    [conversation] = chat.model.conversations
    assert [tool.name for tool in conversation.tools] == ["list_tools", "execute", "get_events", "emit_note", "submit"]
    assert "a private issue" not in conversation.prompt


async def test_b_python(chat):
    now = "import sys, datetime as d; print(d.datetime.now(d.timezone.utc).isoformat(), sys.version_info[0])"
    total, clock, failed, retried = await chat(
        *map(python, ["print(sum(i*i for i in range(1000)))", now, "1/0", "print(1/1)"])
    )
    assert (total, retried) == ("332833500\n", "1.0\n")
    assert clock.endswith(f"+00:00 {sys.version_info[0]}\n")
    assert failed.startswith("ERROR: sandbox") and "ZeroDivisionError" in failed


async def test_b_timeout(chat):
    assert SandboxSettings().seconds == 15
    [said] = await chat(python("import time; time.sleep(30)"), more="hands-in-chat: true\nsandbox: {seconds: 0.5}")
    assert said == "ERROR: sandbox: python_exec timed out after 0.5s"


async def test_c_shell(chat):
    listing, refusal = await chat(execute("shell_exec", argv=["ls", "/"]), execute("shell_exec", argv="ls -la"))
    assert set(listing.split()) - {"lib64"} == {
        "bin",
        "deps",
        "dev",
        "etc",
        "home",
        "lib",
        "proc",
        "tmp",
        "usr",
        "workspace",
    }
    assert refusal == "ERROR: 'argv' must be a list of strings."


async def test_d_fetch_and_vault(chat, web):
    fetches = [
        {"url": f"{web.url}/zen"},
        {"url": f"{web.url}/user", "credential": "github"},
        {"url": "file:///planted"},
    ]
    fetches += [{"url": f"{web.url}/lost"}, {"url": web.url, "credential": "azure-devops"}]
    assert await chat(*(execute("http_fetch", **each) for each in fetches)) == [
        "Keep it simple.",
        "/user as Bearer ***REDACTED***",
        "ERROR: 'url' must be an http(s) URL.",
        "ERROR: HTTP 404\nNo such page.",
        "ERROR: This job has no credential 'azure-devops'.",
    ]
    assert web.seen[:2] == [("/zen", None), ("/user", f"Bearer {TOKEN}")]
    assert TOKEN not in repr(chat.events)


async def test_e_notes_last_for_the_conversation(chat):
    everything = Call("get_events", {"start": 0, "end": -1})
    assert await chat(Call("emit_note", {"note": "Metric units."})) == [{"index": 0}]
    assert await chat(everything) == [[{"index": 0, "type": "note", "note": "Metric units."}]]
    *_, last = await chat(
        python("print(2**64)"), Call("emit_note", {"note": "2**64"}), Call("get_events", {"start": -2})
    )
    assert [each.get("output", each.get("note")) for each in last] == ["18446744073709551616\n", "2**64"]
    assert await chat(everything, conversation="another") == [[]]


async def test_f_orchestration(chat, web):
    def shout(_):
        return python(f"text = {chat.model.results[0].result!r}; print(text.upper(), len(text))")

    broken = Call("execute", {"name": "python_exec", "input_json": "{"})
    said = await chat(execute("http_fetch", url=f"{web.url}/zen"), shout, execute("database_query"), broken)
    assert said[1:] == [
        "KEEP IT SIMPLE. 15\n",
        "ERROR: unknown tool 'database_query'",
        "ERROR: 'input_json' must be a JSON object.",
    ]


async def test_the_operator_narrows_the_hands(chat):
    steps = [
        Call("list_tools"),
        execute("shell_exec", argv=["sh", "-c", "id"]),
        execute("shell_exec", argv=["touch", "a"]),
    ]
    listed, refused, read_only = await chat(*steps, tools="{bash: [ls, touch], edit: false}")
    assert listed == ["http_fetch", "shell_exec"]
    assert "not among the allowed programs" in refused and "Read-only file system" in read_only
    assert await chat(Call("list_tools"), tools="{bash: []}") == [["http_fetch"]]
    with pytest.raises(Refused, match="hands-in-chat"):
        await chat(more="")


async def test_azure_devops_offers_only_its_catalogued_reads(chat, web):
    allowed = "[wit_get_work_item, core_list_projects]"
    tools = f"{{bash: [], azure-devops: {{org: acme, host: '{web.url}', toolsets: [wit, repos], allowed: {allowed}}}}}"
    steps = [execute("wit_get_work_item", project=project, id=7) for project in ("Big Plan", "../_apis", "..")]
    listed, item, *refused = await chat(Call("list_tools"), *steps, execute("wit_update_work_item"), tools=tools)
    assert listed == ["http_fetch", "wit_get_work_item"]
    assert item == "/acme/Big%20Plan/_apis/wit/workitems/7?api-version=7.1 as Basic ***REDACTED***"
    assert all(each.startswith("ERROR") for each in refused) and len(web.seen) == 1


async def test_azure_devops_sign_in_page_is_no_result(chat, web):
    [said] = await chat(execute("core_list_projects"), tools=f"{{azure-devops: {{org: expired, host: '{web.url}'}}}}")
    assert said.startswith("ERROR: Azure DevOps refused the token")
