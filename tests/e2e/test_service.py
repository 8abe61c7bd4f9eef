"""`issuelens serve` as a process, with the real Copilot runtime, a scripted model server and the GitHub simulator."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import httpx
import openai
import pytest

from issuelens.adapters.in_memory.model import submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.entrypoints.event_stream import read_answer, read_events
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.github import Simulator
from tests.rigs.model_server import Hang, ModelServer
from tests.rigs.programs import require
from tests.rigs.server import environment_of, serving

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
ISSUE = "owner/repo#123"


def route(job, target=ISSUE, **step):
    return submit(steps=[{"job": job, "targets": [target], **step}])


class Mailbox(BaseHTTPRequestHandler):
    """A Logic App that keeps what is posted to it."""

    def do_POST(self):
        self.server.mails.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.send_response(202)
        self.end_headers()


@contextmanager
def mailbox():
    with HTTPServer(("127.0.0.1", 0), Mailbox) as server:
        server.mails, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    tracker = InMemoryTracker()
    repo = tracker.add_repository("owner/repo", labels=["bug", "p1"], maintainers=["ana"])
    repo.commit({"area_owners.md": "## Auth\n- **Keywords**: login\n- **Owners**: @ana\n"})
    for number in range(1, 122):
        repo.close(repo.open_issue(f"Question {number}").number, by="ana")
    for _ in (122, 123):
        repo.open_issue("Login fails: token expired", "AuthError: the token expired before it was issued")
    home = tmp_path_factory.mktemp("service")
    with Simulator(tracker) as github, ModelServer() as model, mailbox() as mail, ExitStack() as running:
        github.accounts.app_owner = "owner"
        github.lift_quotas()
        settings = {**offline_environment(), **model.environment, **github.environment("app")}
        settings |= {"MAILING_URL": mail.url, "RECIPIENTS": "team@example.test"}
        stack = SimpleNamespace(repo=repo, model=model, mail=mail, home=home)

        def restart():
            running.close()
            stack.server = running.enter_context(serving(home, settings))
            stack.url = stack.server.url

        stack.restart = restart
        restart()
        yield stack


@pytest.fixture
def service(stack):
    stack.model.steps.clear()
    stack.model.requests.clear()
    stack.model.always = None
    return stack


@contextmanager
def openai_client(service):
    http = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=service.url, api_key="unused", max_retries=0, http_client=http) as client:
        yield client


def curl(service, path, body):
    command = [require("curl"), "-sS", "--noproxy", "*", "-N", "-X", "POST", service.url + path]
    command += ["-H", "Content-Type: application/json", "-d", json.dumps(body)]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return httpx.Response(200, headers={"content-type": "text/event-stream"}, content=output)


def invoke(service, text, *steps, **fields):
    service.model.steps.extend(steps)
    return read_answer(curl(service, "/invocations", {"input": text, **fields})).text


DUPLICATE = submit(
    matches=[
        {
            "issue": "#122",
            "confidence": 95,
            "primary_match": "same error",
            "supporting": ["component", "symptom", "trigger"],
        }
    ]
)


def test_curl_scans_a_repository_and_mails_the_report(service):
    steps = [{"job": "criticals", "targets": ["owner/repo"]}, {"job": "notify", "channel": "email", "uses": ["S1"]}]
    service.model.always = submit(
        critical=[{"number": 123, "kind": "blocking", "priority": "High", "summary": "No login."}]
    )
    text = "Triage open issues updated in the last 24h in owner/repo, then send the report"
    answer = invoke(service, text, submit(steps=steps))

    [mail] = service.mail.mails
    assert (mail["recipients"], "No login." in mail["body"]) == (["team@example.test"], True)
    report = json.loads(answer[re.search(r'\{\s*"title"', answer).start() :])
    assert [each["issueNumber"] for each in report["criticalIssuesSummary"]] == [123]


def test_curl_labels_an_issue_of_the_apps_owner(service):
    invoke(service, f"Label issue {ISSUE}", route("triage", writes=["label"]), submit(labels=[{"name": "bug"}]))

    assert service.repo.issues[123].labels == ("bug",)
    assert len(service.model.requests) == 2


def test_curl_assigns_an_issue(service):
    text = f"Assign issue {ISSUE} to the right owner"
    invoke(service, text, route("triage", writes=["assign"]), submit(assignees=[{"name": "ana"}]))

    assert service.repo.issues[123].assignees == ("ana",)


def test_curl_finds_duplicates_on_both_protocols(service):
    text = f"Find duplicates for issue {ISSUE}"
    assert "122" in invoke(service, text, route("duplicates"), DUPLICATE)

    service.model.steps.extend([route("duplicates"), DUPLICATE])
    *_, (name, event) = read_events(curl(service, "/responses", {"input": text, "stream": True}))
    assert (name, "122" in event["response"]["output"][0]["content"][0]["text"]) == ("response.completed", True)


def test_curl_plans_an_issue(service):
    text = (
        f"Plan implementation for triaged issue {ISSUE}. Return an action plan followed by a design specification, "
        "then wait for human review."
    )
    plan = submit(action_plan="Fix the clock.", design_specification="Use UTC.", readiness="needs-review")
    answer = invoke(service, text, route("plan", writes=["comment"]), plan)

    assert answer.index("Action Plan") < answer.index("Design Specification") < answer.index("Readiness")
    first, second = (comment.body for comment in service.repo.comments[123].values())
    assert ("Fix the clock." in first, "Use UTC." in second) == (True, True)


def test_curl_answers_a_free_form_question(service):
    steps = route("answer", "owner/repo"), submit(answer="Two are open.")

    assert "Two are open." in invoke(service, "Summarize open issues in owner/repo", *steps)
    assert "Login fails" in service.model.requests[-1].prompt


def test_curl_sends_a_screenshot(service):
    blob = {"type": "blob", "data": PNG, "mimeType": "image/png", "displayName": "screenshot.png"}
    invoke(service, f"Use this screenshot while triaging {ISSUE}", route("triage"), submit(), attachments=[blob])

    assert b"data:image/png;base64," in service.model.requests[-1].raw


def test_the_deployment_check_passes_on_both_protocols(service):
    service.model.always = submit(reply="ISSUELENS_DEPLOYMENT_OK")
    text = "Reply with exactly ISSUELENS_DEPLOYMENT_OK. Use no tools."
    invocation = curl(service, "/invocations", {"input": text})
    with openai_client(service) as client:
        response = client.responses.create(input=text)

    assert read_answer(invocation).text == response.output_text == "ISSUELENS_DEPLOYMENT_OK"
    assert not re.search("submit|tool|subagent", invocation.text)
    assert [item.type for item in response.output] == ["message"]


def test_openai_streams_a_turn_with_an_image_and_a_file(service):
    service.model.steps.extend([route("triage"), submit(answer="The clock is wrong.")])
    content = [
        {"type": "input_text", "text": f"Triage {ISSUE} using this evidence"},
        {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}", "detail": "auto"},
        {"type": "input_file", "filename": "diagnostics.txt", "file_data": "data:text/plain;base64,c2tldyA0Mg=="},
    ]
    with openai_client(service) as client:
        with client.responses.stream(model="issuelens", input=[{"role": "user", "content": content}]) as stream:
            deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
            final = stream.get_final_response()
        [item] = client.responses.input_items.list(final.id)

    assert "The clock is wrong." in final.output_text == "".join(deltas)
    assert final.usage.total_tokens == 220
    assert [part.type for part in item.content] == ["input_text", "input_image", "input_file"]
    routing, triage = service.model.requests
    assert (b"data:image/png;base64," in triage.raw, b"skew 42" in triage.raw) == (True, True)
    assert (b"data:image" in routing.raw, b"skew 42" in routing.raw) == (False, False)


def test_openai_cancels_a_background_response(service):
    asked, release = threading.Event(), threading.Event()
    service.model.always = lambda _: (asked.set(), release.wait(30), "Too late.")[-1]
    with openai_client(service) as client:
        started = client.responses.create(input="Hello", background=True)
        assert asked.wait(30)
        cancelled = client.responses.cancel(started.id)
        release.set()

    assert (started.status, cancelled.status) == ("in_progress", "cancelled")


def test_chat_sends_a_windows_log_and_chains_its_turns(service, tmp_path):
    log = tmp_path / "crash.log"
    log.write_text("Fehler: ungültig", encoding="utf-16")
    service.model.steps.extend([route("triage"), submit(answer="A crash."), submit(reply="Two"), submit(reply="Three")])
    lines = f"Look at {ISSUE}, codeword walrus\n\nAnd then?\nnew\nAnd now?\nexit\nNever sent\n"
    command = [sys.executable, "-m", "issuelens", "chat", "--url", service.url, "--attach", log]
    done = subprocess.run(command, env=environment_of(tmp_path), input=lines, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert re.findall("A crash|Two|Three", done.stdout) == ["A crash", "Two", "Three"]
    assert f"Running triage on {ISSUE}." in done.stderr
    assert "acknowledge" not in done.stderr
    _, triage, chained, fresh = service.model.requests
    assert "Fehler: ungültig" in triage.prompt
    assert ("walrus" in chained.prompt, "walrus" in fresh.prompt) == (True, False)


def test_chat_at_a_terminal_prints_a_streamed_answer_once(service, tmp_path):
    service.model.steps.append(submit(reply=(answer := "The token expires early, and nothing renews it.")))
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "issuelens", "chat", "--url", service.url, "Why?"]
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb") as output:
        subprocess.run(command, env=environment_of(tmp_path), stdout=output, check=True)
        assert shown.read(4096).decode().strip() == answer


def test_ctrl_c_in_chat_cancels_the_turn(service, tmp_path):
    asked = threading.Event()
    service.model.always = lambda _: asked.set() or Hang()
    service.model.abandoned.clear()
    command = [sys.executable, "-m", "issuelens", "chat", "Hello", "--url", service.url]
    # A test run that was started in the background hands down an ignored SIGINT.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, env=environment_of(tmp_path), preexec_fn=heed_ctrl_c) as chat:
        assert asked.wait(30)
        chat.send_signal(signal.SIGINT)

    assert chat.returncode == 130
    assert service.model.abandoned.wait(30)


def test_sigterm_lets_a_turn_finish_and_the_conversation_outlives_the_process(service):
    first_process = service.server.process

    def answer_after_sigterm(_):
        first_process.terminate()
        with pytest.raises(httpx.TransportError):
            while True:
                httpx.get(f"{service.url}/readiness", trust_env=False, verify=False)
        return submit(answer="Step 3 is long.")

    service.model.steps.extend([route("answer"), answer_after_sigterm])
    with openai_client(service) as client:
        first = client.responses.create(input=f"Explain {ISSUE}")
    assert first_process.wait(30) == 0
    assert "Traceback" not in service.server.log

    service.restart()
    service.model.steps.extend([route("answer", uses=["R1"]), submit(answer="Step 3 is short.")])
    with openai_client(service) as client:
        assert client.responses.retrieve(first.id).output_text == first.output_text
        second = client.responses.create(input="Shorten step 3", previous_response_id=first.id)
        client.responses.delete(first.id)
        with pytest.raises(openai.NotFoundError):
            client.responses.retrieve(first.id)

    assert "Step 3 is short." in second.output_text
    assert "Step 3 is long." in service.model.requests[-1].prompt
