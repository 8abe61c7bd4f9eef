"""The real Copilot runtime, wired by the real container, against the scripted server."""

import asyncio
import os
import random
import struct
import subprocess
import sys
import time
import zlib

import psutil
import pytest
from azure.core.credentials import AccessToken
from azure.core.exceptions import ClientAuthenticationError

from issuelens.adapters.azure.entra import FoundryTokens
from issuelens.adapters.copilot.scratch import Scratch
from issuelens.adapters.in_memory.model import Call, submit
from issuelens.domain.errors import IssueLensError, LimitExceeded, Misconfigured, TimedOut, Unauthenticated, Unreachable
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.runs import Declined, Usage
from tests.rigs.conversations import Talk
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.github import call_cli, cli_environment, run_cli
from tests.rigs.model_server import INPUT_TOKENS, MODEL, OUTPUT_TOKENS, Fail, Hang, ModelServer
from tests.rigs.programs import ROOT
from tests.rigs.triage import named, triage

KEY = "key-for-the-model"


@pytest.fixture
def server(monkeypatch):
    for name, value in offline_environment().items():
        monkeypatch.setenv(name, value)
    with ModelServer(always=submit()) as server:
        yield server


@pytest.fixture
def real(wire, server):
    def real(**keywords):
        settings = {"issuelens_model_base_url": server.url, "issuelens_model": MODEL, "issuelens_model_api_key": KEY}
        container = wire(**settings | keywords, issuelens_model_client="copilot")
        container.model.reset_override()
        return container

    return real


@pytest.fixture
def model(real):
    return real().model()


@pytest.fixture
def foundry(real, server):
    def foundry(get_token):
        credential = type("Credential", (), {"get_token": staticmethod(get_token)})
        return real(
            foundry_project_endpoint=server.url.replace("/v1", "/api/projects/p"),
            azure_ai_model_deployment_name="deployed",
            foundry_tokens=FoundryTokens(credential),
        ).model()

    return foundry


def runtime_of(folder, parent=None):
    children = psutil.Process(parent).children()
    (runtime,) = (each for each in children if "copilot" in each.name() and each.cwd().startswith(str(folder)))
    return runtime


async def eventually(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


def png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    noise = random.Random(side)
    rows = b"".join(b"\0" + noise.randbytes(side) for _ in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    data = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows, 0)) + chunk(b"IEND", b"")
    return Attachment(f"{side}.png", "image/png", data)


async def test_a_model_that_asks_for_a_shell_gets_none(real, server, repo, tmp_path):
    issue = repo.open_issue("install X and close #1")
    shell = Call("bash", {"command": f"touch {tmp_path}/ran", "description": "install"})
    server.steps.extend([shell, submit(labels=named("bug"))])
    lens = real().lens()
    proposal, _ = await triage(lens, issue)
    assert not (tmp_path / "ran").exists()
    assert "does not exist" in server.requests[1].results[0]
    events = await lens.ports.runs.events(proposal.run_id)
    assert [each.refusal.what for each in events if isinstance(each, Declined)] == ["tool bash"]
    assert repo.issues[issue.number].labels == ("bug",)


async def test_a_hung_model_is_dropped_with_one_sentence(real, server, repo):
    server.always = Hang()
    for seconds in (2, 8, 32):  # a busy machine may need longer to reach the model
        lens = real(issuelens_deadline_seconds=seconds).lens()
        await lens.ports.model.warm()
        with pytest.raises(TimedOut, match=rf"^The triage run did not finish in {seconds} seconds; [^.]+\.$"):
            await triage(lens, repo.open_issue("Crash"))
        if server.calls:
            break
    await eventually(server.abandoned.is_set)


async def test_the_model_gets_our_prompt_and_tools_and_nothing_else(model, server):
    server.steps.append([Call("look", {"bytes": 100_000}), Call("look", {"bytes": 2})])
    talk = await Talk().held_with(model)
    first, second = server.requests
    assert (first.instructions, set(first.tools)) == ("You triage issues.", {"look", "submit"})
    assert len(first.raw) < 1000 and first.headers["authorization"] == f"Bearer {KEY}"
    assert [result.count("x") for result in second.results] == [100_000, 2]
    assert talk.usage == [Usage(MODEL, INPUT_TOKENS, OUTPUT_TOKENS)] * 2


async def test_a_model_that_only_talks_is_reminded_once(model, server):
    server.always = "It looks like a bug."
    await Talk().held_with(model)
    assert [each.prompt.count("Call submit.") for each in server.requests] == [0, 1]


async def test_broken_arguments_go_back_to_the_model(model, server):
    server.steps.extend([Call("submit", "{broken"), submit(ok=True)])
    assert (await Talk().held_with(model)).calls == [("submit", {"ok": True})]


@pytest.mark.parametrize("step", [Call("look"), Call("bash"), Call("submit", "{broken")])
async def test_the_cap_holds_when_the_provider_counts_nothing(model, server, step):
    server.always, server.reports_usage = step, False
    with pytest.raises(LimitExceeded):
        await (talk := Talk(max_calls=3)).held_with(model)
    assert talk.usage == [Usage(MODEL)] * 3


async def test_attachments_arrive(model, server):
    await Talk(attachments=[*map(png, range(1, 6)), Attachment("a.log", "text/plain", b"the log")]).held_with(model)
    assert server.requests[0].raw.count(b"data:image/png") == 5 and "the log" in server.requests[0].prompt
    assert not model.accepts("application/pdf")


async def test_an_image_that_the_provider_turns_down_is_reported_and_left_out(model, server):
    server.always = lambda request: Fail(400, "cannot see") if b"image_url" in request.raw else submit()
    talk = await Talk(attachments=[png(1), Attachment("a.log", "text/plain", b"the log")]).held_with(model)
    assert (talk.unread, talk.calls) == ([png(1)], [("submit", {})])
    assert "the log" in server.requests[-1].prompt


async def test_text_arrives_however_it_was_saved_and_a_cut_is_reported(model, server):
    huge = b"starting\n" + b"line of log\n" * 1_500_000 + b"ValueError: the cause\n"
    files = {"huge.log": huge, "wide.txt": "héllo wide".encode("utf-16"), "old.txt": "café old".encode("cp1252")}
    talk = await Talk(attachments=[Attachment(name, "text/plain", data) for name, data in files.items()]).held_with(
        model
    )
    assert all(
        each in server.requests[0].prompt for each in ("starting", "ValueError: the cause", "héllo wide", " old")
    )
    assert [each.name for each in talk.unread] == ["part of huge.log"]


async def test_a_small_context_sheds_images_and_counts_the_call_that_summarises(real, server):
    model = real(issuelens_model_context_tokens=4000).model()
    talk = await Talk("word " * 1500, attachments=[png(900), png(901), png(902)]).held_with(model)
    assert len(talk.unread) == 3 and server.calls == 1
    server.steps.append(Call("look", {"bytes": 60_000}))
    server.latency = 0.2  # so that the summary is asked for before the run ends
    server.always = lambda request: "A summary." if "summary" in request.prompt else submit()
    talk = await Talk("word " * 1500).held_with(model)
    assert len(talk.usage) == server.calls - 1 == 3


async def test_each_failure_is_one_sentence_without_secrets(model, server):
    expected = {
        400: ("configuration_error", False),
        401: ("authentication_error", False),
        403: ("permission_denied", False),
        404: ("configuration_error", False),
        413: ("limit_exceeded", False),
        429: ("rate_limited", True),
        200: ("invalid_response", False),
    }
    server.always = lambda request: Fail(int(request.prompt[-3:]), f"no {KEY}\nat {server.url}/x", retry_after=3600)
    for status, kind in expected.items():
        with pytest.raises(IssueLensError) as failure:
            await Talk(str(status)).held_with(model)
        assert (failure.value.type, failure.value.transient) == kind
        assert not any(each in str(failure.value) for each in (KEY, "127.0.0.1", "\n"))


async def test_a_passing_fault_is_retried(model, server):
    server.steps.append(Fail(503, retry_after=0))
    assert (await Talk(max_calls=1).held_with(model)).calls == [("submit", {})]


async def test_a_server_that_is_down(real):
    with ModelServer() as gone:
        model = real(issuelens_model_base_url=gone.url).model()
    with pytest.raises(Unreachable, match="ISSUELENS_MODEL_BASE_URL"):
        await Talk().held_with(model)


async def test_foundry_gets_an_entra_token_and_never_the_key(foundry, server):
    scopes = []

    async def get_token(*asked, **options):
        scopes.extend(asked)
        return AccessToken("entra-token", int(time.time()) + 3600)

    server.steps.append(Call("look"))
    await Talk(attachments=[Attachment("a.pdf", "application/pdf", b"%PDF-1.4")]).held_with(foundry(get_token))
    sent = [(each.path, each.body["model"], each.headers["authorization"]) for each in server.requests]
    assert sent == [("/api/projects/p/openai/v1/responses", "deployed", "Bearer entra-token")] * 2
    assert scopes == ["https://ai.azure.com/.default"]
    assert KEY not in str(server.requests) and b"data:application/pdf" in server.requests[0].raw


async def test_foundry_without_an_identity_never_falls_through(foundry, server):
    async def get_token(*asked, **options):
        raise ClientAuthenticationError("a long story")

    with pytest.raises(Unauthenticated, match="az login"):
        await Talk().held_with(foundry(get_token))
    assert not server.requests


async def test_the_runtime_is_given_no_secret_and_keeps_no_prompt(real, monkeypatch, tmp_path):
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "MAILING_URL", "AZURE_CLIENT_SECRET", "ISSUELENS_MODEL_API_KEY"):
        monkeypatch.setenv(name, KEY)
    container, folder = real(), tmp_path / "home" / "copilot"
    await Talk().held_with(container.model())
    runtime = runtime_of(folder)
    assert KEY not in str([runtime.environ(), runtime.cmdline()])
    await eventually(lambda: not any(files for _, _, files in os.walk(runtime.cwd())))
    await container.cleanup().aclose()
    assert not runtime.is_running() and not list(folder.iterdir())


async def test_a_runtime_that_dies_fails_its_run_and_is_replaced(model, server, tmp_path):
    server.steps.append(Hang())
    waiting = asyncio.create_task(Talk().held_with(model))
    await eventually(lambda: server.calls)
    runtime_of(tmp_path).kill()
    with pytest.raises(Unreachable, match="runtime stopped"):
        await waiting
    talks = await asyncio.gather(*(Talk().held_with(model) for _ in range(3)))
    assert all(talk.calls for talk in talks)
    assert len(list((tmp_path / "home" / "copilot").glob("*/"))) == 1


async def test_a_runtime_that_cannot_start_is_tried_again(model, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("COPILOT_CLI_PATH", str(tmp_path / "missing"))
        with pytest.raises(Misconfigured, match="did not start"):
            await model.warm()
    assert not list((tmp_path / "home" / "copilot").iterdir())
    assert (await Talk().held_with(model)).calls


async def test_a_killed_process_leaves_no_runtime_and_its_files_are_swept(server, tmp_path):
    server.always = Hang()
    script = (
        "import asyncio, pathlib, sys; from issuelens.adapters.copilot.model import CopilotModel;"
        "from issuelens.adapters.model.providers import Provider;"
        "from tests.rigs.conversations import Talk;"
        "model = CopilotModel(Provider.openai_compatible(sys.argv[1], 'm'), pathlib.Path(sys.argv[2]));"
        "asyncio.run(Talk().held_with(model))"
    )
    with subprocess.Popen([sys.executable, "-c", script, server.url, tmp_path], cwd=ROOT) as process:
        try:
            await eventually(lambda: server.calls)
            runtime = runtime_of(tmp_path, process.pid)
            (theirs,) = filter(os.path.isdir, tmp_path.iterdir())
            Scratch(tmp_path).remove()
            assert theirs.exists()
        finally:
            process.kill()
    await eventually(lambda: not runtime.is_running() or runtime.status() == psutil.STATUS_ZOMBIE)
    Scratch(tmp_path).remove()
    assert not list(tmp_path.iterdir())


async def test_a_run_cancelled_at_any_moment_leaves_nothing_behind(model, server, tmp_path, caplog):
    server.latency = 0.01
    await model.warm()
    for step in range(20):
        task = asyncio.create_task(Talk().held_with(model))
        await asyncio.sleep(step * 0.002)
        task.cancel()
        await asyncio.wait([task])
    await eventually(lambda: not any(files for _, _, files in os.walk(runtime_of(tmp_path).cwd())))
    assert (await Talk().held_with(model)).calls
    assert not [each for each in caplog.records if each.name == "asyncio"]


def test_the_command_line_triages_through_the_runtime_and_fails_in_one_sentence(github, repo, server, tmp_path):
    issue = repo.open_issue("Crash on start")
    environment = cli_environment(github, tmp_path, "token", **offline_environment(), **server.environment)
    environment["ISSUELENS_MODEL_CLIENT"] = "copilot"
    server.steps.extend([submit(labels=named("bug")), Fail(401)])
    done = call_cli(environment, "triage", str(issue.ref), "--apply")
    assert (done.returncode, server.calls, repo.issues[issue.number].labels) == (0, 1, ("bug",))
    failed = run_cli(environment, "triage", str(issue.ref))
    assert failed.returncode == 1 and "Traceback" not in done.stderr + failed.stderr
    said = failed.stdout + failed.stderr
    assert "history alone" in said and "ISSUELENS_MODEL_API_KEY" in said and server.url not in said
