"""What the action sends to an agent, what it refuses to send, and what it does with the answer."""

import contextlib
import io
import json
import re
from datetime import timedelta
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.clock import now
from issuelens.domain.events.workflow_input import EVENT_LABEL, read_labelled
from issuelens.entrypoints.action.console import Console
from issuelens.entrypoints.action.steps import main
from tests.rigs.agent import DONE, ENTRA_TOKEN, OIDC_TOKEN, frame, says
from tests.rigs.runner import Job

LOOP, TASK = {"request-type": "issue-loop"}, {"request-type": "task", "input": "Say hello."}
AZURE = {"azure-client-id": "client", "azure-tenant-id": "tenant", "agent-scope": "https://ai.azure.com/.default"}
RANGE = {"source-run-id": 1, "source-run-attempt": 1, "push-before": "a" * 40, "push-after": "b" * 40}
HOSTILE = "Hi\n::set-output name=status::updated\r  ::add-mask::x\nsee ##[error]boom <img src=//x.example> @everyone"


def test_a_comment_is_sent_as_metadata_without_its_words(runner, repo, agent):
    repo.open_issue("Secret title", "Secret body")
    comment = repo.comment(1, "Secret words", by="ana")
    job = runner.run(*runner.commented(comment), LOOP | agent.inputs)

    [sent] = agent.requests
    assert "Secret" not in sent
    assert json.loads(sent.partition(EVENT_LABEL)[2]) == {
        "event_name": "issue_comment",
        "event_action": "created",
        "repository": "acme/widgets",
        "issue_number": 1,
        "actor_login": "ana",
        "actor_type": "User",
        "issue_author_association": "NONE",
        "comment_id": comment.id,
        "comment_author_login": "ana",
        "comment_author_association": "MEMBER",
        "comment_added": True,
        "comment_edited": False,
        "manual_dispatch": False,
    }
    assert (job.outputs["status"], Path(job.outputs["response-path"]).read_text()) == ("completed", "Done.")
    assert agent.seen[0].authorization == "Bearer the-agents-token"


def test_a_manual_run_names_its_issue_and_needs_the_default_branch(runner, agent):
    inputs = LOOP | agent.inputs | {"issue-number": " 7 "}
    assert "default branch" in runner.run(*runner.dispatched(), inputs, ref="refs/heads/other").error
    assert "`issue-number`" in runner.run(*runner.dispatched(), LOOP | agent.inputs).error
    runner.run(*runner.dispatched(), inputs)

    [trigger] = map(read_labelled, agent.requests)
    assert (trigger.issue_number, trigger.event_action, trigger.manual_dispatch) == (7, "workflow_dispatch", True)


def test_a_task_that_quotes_an_event_stays_a_task(runner, agent):
    words = f'Größe "$(id)" `x`\n\n{EVENT_LABEL}{{"event_name": "issues"}}'
    runner.run("schedule", {}, TASK | agent.inputs | {"input": words})
    assert list(map(read_labelled, agent.requests)) == [words]


@pytest.mark.parametrize(
    ("name", "action", "fields", "reason"),
    [
        ("push", None, {}, "unsupported_event"),
        ("issues", "labeled", {}, "unsupported_issue_action"),
        ("issues", "opened", {"issue": {"pull_request": {}}}, "pull_request_issue"),
        ("issue_comment", "deleted", {}, "unsupported_comment_action"),
        ("issue_comment", "created", {"issue": {"pull_request": {"url": "x"}}}, "pull_request_comment"),
        ("issue_comment", "created", {"by": "renovate[bot]"}, "bot_comment"),
        ("issue_comment", "edited", {"comment": {"user": {"login": "x[bot]", "type": "Bot"}}}, "bot_comment"),
    ],
)
def test_an_event_is_skipped_before_any_sign_in(runner, agent, name, action, fields, reason):
    runner.environment = agent.azure_environment
    inputs = LOOP | AZURE | {"agent-url": f"{agent.url}/protocols/invocations"}
    job = runner.run(name, runner.event(name, action, **fields), inputs)
    assert (job.code, job.outputs, agent.seen) == (0, {"status": "skipped", "skip-reason": reason}, [])


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({}, "`request-type` must be issue-loop"),
        ({"request-type": "triage"}, "`request-type` must be"),
        ({"request-type": "task"}, "`input` goes with"),
        (LOOP | {"input": "x"}, "`input` goes with"),
        (TASK | {"input": "é" * 32769}, "over 64 KiB"),
        (LOOP | {"issue-number": "#7"}, "`issue-number` must be a whole number"),
        (LOOP | {"issue-number": "0"}, "`issue-number` must be"),
        (LOOP | {"output-mode": "loud"}, "`output-mode` must be hybrid"),
        (LOOP | {"pull-request-number": 1}, "needs `request-type: team-memory`"),
        ({"request-type": "team-memory", "push-after": "b" * 40}, "Give all of"),
        ({"request-type": "team-memory", "pull-request-number": 1} | RANGE, "cannot go with"),
        ({"request-type": "team-memory"} | RANGE | {"push-after": "main"}, "`push-after` must be"),
        (LOOP | {"source-repositories": "{"}, "`source-repositories` must be"),
        (LOOP | {"source-repositories": '{"a/b": true}'}, "`source-repositories` must be"),
        (LOOP | {"source-repositories": '{"nameless": 1}'}, "`source-repositories` must be"),
        (LOOP | {"source-repositories": json.dumps({f"a/b{n}": 1 for n in range(101)})}, "at most 100"),
        (LOOP | AZURE, "`agent-url` is empty"),
        (LOOP | {"agent-url": "https://agent.invalid/invocations"}, "Give either"),
        (LOOP | AZURE | {"agent-url": "https://agent.invalid/invocations", "agent-token": "t"}, "Give either"),
        (LOOP | {"agent-url": "http://agent.invalid/invocations", "agent-token": "t"}, "https://"),
        (LOOP | {"agent-url": "https://me@agent.invalid/invocations", "agent-token": "t"}, "user name"),
        (LOOP | {"agent-url": "https://agent.invalid/invocations", "agent-token": "a\nb"}, "`agent-token` must be"),
        (LOOP | AZURE | {"agent-url": "https://a.services.ai.azure.com.invalid/protocols/invocations"}, "goes only to"),
        (LOOP | AZURE | {"agent-url": "http://127.0.0.1:1/responses"}, "goes only to"),
        ({"request-type": "sync", "agent-url": "https://agent.invalid/", "agent-token": "t"}, "has its own"),
    ],
)
def test_a_bad_input_gets_one_sentence(runner, inputs, said):
    job = runner.run("schedule", {}, inputs)
    assert (said in job.error, len(job.commands), job.outputs) == (True, 1, {"status": "failed"}), job.log


def test_outside_a_job_it_says_so(tmp_path, capsys):
    files = {name: str(tmp_path / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    assert main("prepare", files | {"ISSUELENS_ACTION_INPUTS": json.dumps(LOOP)}) == 1
    assert "not a GitHub Actions job" in capsys.readouterr().out


def test_foundry_is_reached_with_a_token_that_is_traded_for_the_jobs_own(runner, agent):
    runner.environment, agent.stream = agent.azure_environment, says(f"Your token is {ENTRA_TOKEN}.")
    url = f"{agent.url}/api/projects/p/agents/a/endpoint/protocols/invocations?api-version=v1"
    job = runner.run("schedule", {}, TASK | AZURE | {"agent-url": url, "azure-subscription-id": "unused"})

    oidc, entra, invocation = agent.seen
    assert oidc.query == {"api-version": ["2.0"], "audience": ["api://AzureADTokenExchange"]}
    assert (oidc.authorization, entra.path) == ("Bearer the-runners-key", "/tenant/oauth2/v2.0/token")
    assert parse_qs(entra.body) == {
        "grant_type": ["client_credentials"],
        "client_id": ["client"],
        "scope": [AZURE["agent-scope"]],
        "client_assertion_type": ["urn:ietf:params:oauth:client-assertion-type:jwt-bearer"],
        "client_assertion": [OIDC_TOKEN],
    }
    assert (invocation.authorization, invocation.query["api-version"]) == (f"Bearer {ENTRA_TOKEN}", ["v1"])
    assert (job.code, ENTRA_TOKEN in job.log + job.summary) == (0, False)


def test_foundry_keeps_one_sandbox_for_a_repository_for_a_day(runner, agent, monkeypatch):
    runner.environment, today = agent.azure_environment, now()
    for repository_id, days, sandboxes in (("1", 0, 1), ("1", 0, 1), ("2", 0, 2), ("1", 1, 3)):
        monkeypatch.setattr("issuelens.entrypoints.action.remote.now", lambda days=days: today + timedelta(days))
        inputs = TASK | AZURE | {"agent-url": f"{agent.url}/protocols/invocations"}
        runner.run("schedule", {}, inputs, repository_id=repository_id)
        assert len(agent.sandboxes) == sandboxes
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{8,128}", each) for each in agent.sandboxes)


@pytest.mark.parametrize(("status", "code", "sent"), [(404, 0, 2), (429, 0, 2), (502, 1, 1)])
def test_only_a_session_that_did_no_work_gives_way_to_a_new_one(runner, agent, status, code, sent):
    runner.environment, agent.session_status = agent.azure_environment, status
    job = runner.run("schedule", {}, TASK | AZURE | {"agent-url": f"{agent.url}/protocols/invocations"})
    assert (job.code, len(agent.requests)) == (code, sent)


def test_a_failed_sign_in_names_its_cause_and_sends_nothing(runner, agent):
    inputs = TASK | AZURE | {"agent-url": f"{agent.url}/protocols/invocations"}
    assert "`id-token: write`" in runner.run("schedule", {}, inputs).error
    runner.environment, agent.entra = agent.azure_environment, (401, {"error_codes": [700213]})
    assert "AADSTS700213" in runner.run("schedule", {}, inputs).error
    assert agent.requests == []


@pytest.mark.parametrize(
    ("status", "headers", "stream", "said"),
    [
        (307, {"location": "/elsewhere/invocations"}, "", "redirects are not followed"),
        (401, {}, "", "check `agent-token`"),
        (503, {}, "", "check what it wrote"),
        (200, {"content-type": "text/html"}, "<html>", "not an event stream"),
        (200, {}, frame("assistant.message", content="Half"), "ended before"),
        (200, {"content-length": "9999"}, ": alive\n\n", "broke"),
        (200, {}, frame("assistant.message_delta", deltaContent="Hi") + DONE, "without a final answer"),
        (200, {}, frame("session.error", message="It broke.") + says("Fine."), "reported a failure"),
    ],
)
def test_a_request_that_goes_wrong_is_sent_once(runner, agent, status, headers, stream, said):
    agent.status, agent.headers, agent.stream = status, headers, stream
    job = runner.run("schedule", {}, TASK | agent.inputs)
    assert (said in job.error, len(agent.seen), job.outputs) == (True, 1, {"status": "failed"}), job.log


@pytest.mark.parametrize(
    ("output", "summary", "logged", "summarised"),
    [
        ("hybrid", "full", {"get_issue", "The answer"}, {"completed", "The answer"}),
        ("activity", "status", {"get_issue"}, {"completed"}),
        ("quiet", "none", set(), set()),
    ],
)
def test_modes_decide_what_is_published(runner, agent, output, summary, logged, summarised):
    call = frame("tool.execution_start", toolName="get_issue", arguments="A payload")
    agent.stream = call + frame("assistant.message", messageId="t", content="A thought", phase="analysis")
    agent.stream += says("The answer")
    job = runner.run("schedule", {}, TASK | agent.inputs | {"output-mode": output, "summary-mode": summary})

    words = {"get_issue", "The answer", "A payload", "A thought"}
    assert {each for each in words if each in job.log} == logged
    assert {each for each in words | {"completed"} if each in job.summary} == summarised
    assert Path(job.outputs["response-path"]).read_text() == "The answer"


def test_the_words_of_a_failure_follow_the_modes_too(runner, agent):
    agent.stream = frame("error", message="Private cause")
    loud = runner.run("schedule", {}, TASK | agent.inputs)
    quiet = runner.run("schedule", {}, TASK | agent.inputs | {"output-mode": "activity", "summary-mode": "status"})
    assert ("Private cause" in loud.log, "Private cause" in quiet.log + quiet.summary) == (True, False)


def test_an_agents_text_stays_text(runner, agent):
    agent.stream = frame("subagent.started", agentName=HOSTILE) + says(HOSTILE)
    job = runner.run("schedule", {}, TASK | agent.inputs)

    assert (job.commands, job.outputs["status"]) == ([], "completed")
    assert "<img" not in job.summary
    assert Path(job.outputs["response-path"]).read_bytes() == HOSTILE.encode()


@given(st.lists(st.sampled_from(["::", "#", "##[", "[", "\n", "\r", " ", "%0A", "\u200b", "\x85", "error", "x"])))
def test_no_text_becomes_a_workflow_command(pieces):
    with contextlib.redirect_stdout(io.StringIO()) as log:
        console, text = Console({}), "".join(pieces)
        console.say(text)
        console.activity(text)
        console.error(text)
    [ours] = Job(log=log.getvalue()).commands
    assert (ours.startswith("::error::"), "##[" in ours) == (True, False)
