"""Team memory's preflight, the coordinator, the queue, and the check of an agent's result."""

import json

import pytest
from msgspec.structs import replace

from issuelens.domain.errors import InvalidResponse
from issuelens.domain.events.workflow_input import read_labelled
from issuelens.domain.team_memory.requests import MemoryRequest, MergedPull
from issuelens.entrypoints.action.memory_result import checked_result
from tests.rigs.agent import says
from tests.rigs.github.routes.actions import runs
from tests.rigs.github.routes.coordination import push_run
from tests.rigs.wiki import merged

MEMORY, COORDINATOR = {"request-type": "team-memory"}, "team-memory-coordinator.yml"
A, B, C, WIKI_SHA = ("a" * 40, "b" * 40, "c" * 40, "d" * 40)
BATCH = MemoryRequest("acme/widgets", (MergedPull(1, A), MergedPull(2, B)), push_before=C, push_after=B)
SINGLE = MemoryRequest("acme/widgets", (MergedPull(1, A),), required_wiki_repository="acme/widgets")
NO_WIKI = {"wiki_repository": None, "wiki_sha": None}


def result(request, *statuses, **fields):
    each = [
        {"pull_number": pull.pull_number, "merge_commit_sha": pull.merge_commit_sha, "status": status, "reason": "Why"}
        for pull, status in zip(request.pulls, statuses, strict=False)
    ]
    batch = {"push_before": request.push_before, "push_after": request.push_after, "results": each}
    usual = {"source_repository": request.repository, "wiki_repository": "acme/widgets", "wiki_sha": WIKI_SHA}
    return json.dumps(
        usual | {"status": "updated", "reason": "Why"} | (batch if request.is_batch else each[0]) | fields
    )


def metadata(agent):
    [sent] = agent.requests
    return read_labelled(sent).fields


@pytest.fixture
def push(repo):
    before = repo.branches["main"]
    pulls = (merged(repo, "Secret title"), merged(repo))
    return MemoryRequest(repo.info.name, pulls, push_before=before, push_after=repo.branches["main"])


def test_a_push_is_one_request_with_its_merges(runner, repo, agent, push):
    agent.stream = says(result(push, "updated", "no-change"))
    job = runner.run(*runner.pushed(push.push_before), MEMORY | agent.inputs, workflow="memory.yml")

    sent, first = metadata(agent), push.pulls[0].merge_commit_sha
    pulls = sent.pop("pull_requests")
    assert sent == {
        "repository": "acme/widgets",
        "repository_id": repo.info.id,
        "base_ref": "main",
        "event_name": "push",
        "event_action": "push",
        "actor_login": "developer",
        "triggering_actor": "developer",
        "workflow_ref": "acme/widgets/.github/workflows/memory.yml@refs/heads/main",
        "workflow_sha": push.push_after,
        "run_id": 100,
        "run_attempt": 1,
        "push_before": push.push_before,
        "push_after": push.push_after,
        "source_tip_sha": push.push_after,
        "commit_count": 2,
        "source_identity": f"acme/widgets@{push.push_before}..{push.push_after}",
    }
    assert pulls[0].pop("merged_at")
    assert pulls[0] == {"pull_number": 1, "merge_commit_sha": first, "source_identity": f"acme/widgets#1:{first}"}
    assert job.outputs.pop("response-path")
    assert job.outputs == {"status": "updated", "wiki-repository": "acme/widgets", "wiki-sha": WIKI_SHA}
    assert (job.code, f"| 1 | `{first}` | updated |" in job.summary) == (0, True)


def test_a_partial_result_fails_and_keeps_what_was_written(runner, agent, push):
    agent.stream = says(result(push, "updated", "needs-review", status="partial", reason="Private reason"))
    modes = {"output-mode": "activity", "summary-mode": "status"}
    job = runner.run(*runner.pushed(push.push_before), MEMORY | agent.inputs | modes)

    assert ("partial" in job.error, job.outputs["status"], job.outputs["wiki-sha"]) == (True, "partial", WIKI_SHA)
    assert ("needs-review" in job.summary, "Private reason" in job.log + job.summary) == (True, False)


def test_an_invalid_result_gives_no_wiki_outputs(runner, agent, push):
    agent.stream = says(result(push, "updated"))
    job = runner.run(*runner.pushed(push.push_before), MEMORY | agent.inputs)
    assert ("each pull request once" in job.error, job.outputs.keys()) == (True, {"status", "response-path"})


def test_nothing_is_sent_without_a_whole_list_of_merges(runner, repo, agent, push):
    inputs = MEMORY | agent.inputs
    assert "forced" in runner.run(*runner.pushed(push.push_before, forced=True), inputs).error
    repo.commit({"direct": "x"})
    unmerged = runner.event("pull_request", "closed", pull_request={"merged": False})
    events = [runner.pushed(push.push_after), ("pull_request_target", unmerged), ("schedule", {})]
    reasons = [runner.run(*event, inputs).outputs["skip-reason"] for event in events]

    assert reasons == ["no_merged_pull_requests", "no_merged_pull_requests", "unsupported_event"]
    assert agent.seen == []


def test_one_pull_request_by_hand_or_by_its_event(runner, repo, agent, push):
    inputs = MEMORY | agent.inputs
    agent.stream = says(result(MemoryRequest("acme/widgets", push.pulls[1:]), "no-change"))
    opened = repo.open_pull_request("Not yet", {"a": "b"}).number
    assert "not merged" in runner.run(*runner.dispatched(), inputs | {"pull-request-number": opened}).error
    assert "`pull-request-number`" in runner.run(*runner.dispatched(), inputs).error
    by_hand = runner.run(*runner.dispatched(), inputs | {"pull-request-number": 2})

    assert metadata(agent)["source_identity"] == f"acme/widgets#2:{push.push_after}"
    assert by_hand.outputs == {"status": "no-change", "wiki-repository": "acme/widgets", "wiki-sha": WIKI_SHA}
    closed = runner.event("pull_request", "closed", pull_request={"merged": True, "number": 2})
    assert runner.run("pull_request_target", closed, inputs).outputs == by_hand.outputs


@pytest.fixture
def coordinate(runner, tracker, github, agent):
    """Runs the coordinator in acme/widgets for a push to acme/tools. Keywords change the source's run."""
    source = tracker.add_repository("acme/tools")
    before, pull = source.branches["main"], merged(source)
    request = MemoryRequest("acme/tools", (pull,), push_before=before, push_after=pull.merge_commit_sha)

    def coordinate(inputs=None, workflow=COORDINATOR, wiki="acme/widgets", **run):
        push_run(github, source, 55, 2, **run)
        agent.stream = says(result(request, "updated", wiki_repository=wiki))
        usual = {"source-repository": "acme/tools", "source-repositories": json.dumps({"Acme/Tools": source.info.id})}
        usual |= {"source-run-id": 55, "source-run-attempt": 2, "push-before": before, "push-after": request.push_after}
        return runner.run(*runner.dispatched(), MEMORY | agent.inputs | usual | (inputs or {}), workflow=workflow)

    return coordinate


def test_a_coordinator_keeps_the_sources_identity_apart_from_its_own(coordinate, agent, repo):
    assert coordinate().outputs["status"] == "updated"
    expected = {
        "repository": "acme/tools",
        "event_name": "push",
        "actor_login": "developer",
        "run_id": 55,
        "run_attempt": 2,
        "workflow_ref": "acme/tools/.github/workflows/team-memory-post-merge.yml@refs/heads/main",
        "range_origin": "authorized-reconciliation",
        "required_wiki_repository": "acme/widgets",
        "coordinator_repository": "acme/widgets",
        "coordinator_workflow_ref": f"acme/widgets/.github/workflows/{COORDINATOR}@refs/heads/main",
        "coordinator_workflow_sha": repo.branches["main"],
        "coordinator_run_id": 100,
        "coordinator_run_attempt": 1,
    }
    assert {name: metadata(agent)[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"inputs": {"source-repositories": "{}"}}, "not one of this coordinator's sources"),
        ({"inputs": {"source-repositories": '{"acme/tools": 999}'}}, "check its name and id"),
        ({"inputs": {"source-run-attempt": 3}}, "Attempt 3 of run 55"),
        ({"inputs": {"source-github-token": "not-a-token"}}, "GitHub"),
        ({"workflow": "other.yml"}, "Only a dispatch of"),
        ({"event": "pull_request"}, "not started by a push"),
        ({"path": ".github/workflows/ci.yml"}, "is not a run of"),
        ({"head_branch": "feature"}, "default branch"),
        ({"head_sha": A}, "`push-after`"),
    ],
)
def test_a_coordinator_refuses_what_it_cannot_confirm(coordinate, agent, changes, said):
    assert (said in coordinate(**changes).error, agent.seen) == (True, [])


@pytest.mark.parametrize("closed", ["acme/tools", "acme/widgets"])
def test_only_public_repositories_share_a_coordinator(coordinate, tracker, closed):
    tracker[closed].info = replace(tracker[closed].info, visibility="private")
    assert "both be public" in coordinate().error


def test_a_coordinator_rejects_a_receipt_for_another_wiki(coordinate):
    assert "not the coordinator's" in coordinate(wiki="acme/tools").error


def test_a_coordinator_takes_one_pull_request_by_hand(runner, agent, push):
    agent.stream = says(result(MemoryRequest("acme/widgets", push.pulls[:1]), "updated"))
    job = runner.run(*runner.dispatched(), MEMORY | agent.inputs | {"pull-request-number": 1}, workflow=COORDINATOR)
    sent = metadata(agent)
    assert (job.code, sent["required_wiki_repository"], "range_origin" in sent) == (0, "acme/widgets", False)


def test_the_queue_checks_its_target_and_dispatches_once(runner, repo, tracker, github):
    def queue(**inputs):
        inputs = {"coordinator-workflow": COORDINATOR} | {name.replace("_", "-"): each for name, each in inputs.items()}
        return runner.run("push", {}, inputs, action="queue-team-memory")

    assert COORDINATOR in queue().error
    repo.commit({f".github/workflows/{COORDINATOR}": ""})
    assert "file name" in queue(coordinator_workflow="../ci.yml").error
    assert "10 strings" in queue(workflow_inputs='{"a": 1}').error
    assert "10 strings" in queue(workflow_inputs=json.dumps(dict.fromkeys("abcdefghijk", ""))).error
    github.state["off"] = [COORDINATOR]
    assert "turned off" in queue().error
    github.state["off"] = []
    github.fail("POST", "/dispatches", status=502, after=True)
    assert "may or may not" in queue(workflow_inputs='{"a": "b"}').error
    tracker.rename("acme/widgets", "acme/gadgets")
    assert "is now acme/gadgets" in queue(coordinator_repository="acme/widgets").error

    assert [(each.workflow, each.ref, each.inputs) for each in runs(github)] == [(COORDINATOR, "main", {"a": "b"})]


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        (SINGLE, result(SINGLE, "updated")),
        (SINGLE, result(SINGLE, "failed", **NO_WIKI)),
        (SINGLE, result(SINGLE, "needs-review")),
        (BATCH, result(BATCH, "no-change", "no-change", status="no-change")),
        (BATCH, result(BATCH, "no-change", "failed", status="partial")),
        (BATCH, result(BATCH, "needs-review", "failed", status="needs-review", **NO_WIKI)),
    ],
)
def test_a_sound_result_is_accepted(sent, answer):
    assert checked_result(answer, sent).status == json.loads(answer)["status"]


@pytest.mark.parametrize(
    ("sent", "answer", "said"),
    [
        (SINGLE, f"```json\n{result(SINGLE, 'updated')}\n```", "one JSON object"),
        (SINGLE, result(SINGLE, "updated")[:-1] + ', "status": "failed"}', "one JSON object"),
        (SINGLE, result(SINGLE, "failed", **NO_WIKI).replace('"wiki_sha"', '"sha"'), "lacks a field"),
        (SINGLE, result(SINGLE, "updated", wiki_sha="D" * 40), "not valid"),
        (SINGLE, result(SINGLE, "updated", wiki_repository="acme/widgets\nstatus=x"), "not valid"),
        (SINGLE, result(SINGLE, "updated", reason=" "), "not valid"),
        (SINGLE, result(SINGLE, "updated", reason="x" * 4097), "not valid"),
        (SINGLE, result(SINGLE, "updated", pull_number=True), "not valid"),
        (SINGLE, result(SINGLE, "updated", **NO_WIKI), "without naming a wiki"),
        (SINGLE, result(SINGLE, "failed", wiki_sha=None), "without its commit"),
        (SINGLE, result(SINGLE, "updated", source_repository="acme/tools"), "another repository"),
        (SINGLE, result(SINGLE, "updated", merge_commit_sha=B), "another merge"),
        (SINGLE, result(SINGLE, "partial"), "partial"),
        (BATCH, result(BATCH, "updated", "updated", push_before=A), "another push"),
        (BATCH, result(BATCH, "updated", "updated").replace('"pull_number": 2', '"pull_number": 1'), "once"),
        (BATCH, result(BATCH, "updated", "failed"), "bear out"),
        (BATCH, result(BATCH, "no-change", "no-change"), "bear out"),
        (BATCH, result(BATCH, "failed", "failed", status="partial"), "bear out"),
    ],
)
def test_an_unsound_result_is_rejected(sent, answer, said):
    with pytest.raises(InvalidResponse, match=said):
        checked_result(answer, sent)
