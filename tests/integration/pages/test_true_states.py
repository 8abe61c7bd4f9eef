"""The pages and `issuelens runs` say what has really become of each run."""

import asyncio
import json
import re
from datetime import timedelta

import pytest
from msgspec.structs import replace

from issuelens.adapters.in_memory.model import submit
from issuelens.adapters.store.database import Database
from issuelens.application import dockets
from issuelens.application import run as recording
from issuelens.domain.clock import now
from issuelens.domain.errors import OutcomeUnknown, RateLimited, Unreachable
from issuelens.domain.history.mirror import imported_repository
from issuelens.domain.runs import Failed, Intended, Started
from tests.rigs.github.cli import call_cli
from tests.rigs.inbox import Desk, approve, id_of, words
from tests.rigs.triage import propose_triage


@pytest.fixture
def on_disk(wire, repo, tmp_path):
    desk = Desk.wired(wire, repo, database=(database := Database(f"sqlite:///{tmp_path}/runs.db")))
    desk.container.cleanup().callback(database.close)
    return desk


def badges(page):
    return re.findall(r'class="badge ?(\w*)">([^<]+)', page.text)


async def test_each_ending_has_its_own_name_on_the_pages_and_in_the_terminal(on_disk, visit, tmp_path):
    desk, client = on_disk, await visit(on_disk)
    written, mixed, rejected, dismissed, undone = [await desk.hold() for _ in range(5)]
    await approve(client, written)
    await client.post(f"/inbox/{mixed.run.id}", data={"reject": mixed.undecided[0]})
    await approve(client, await desk.docket(mixed.run.id))
    await client.post(f"/inbox/{rejected.run.id}", data={"reject": " ".join(rejected.undecided)})
    await client.post(f"/inbox/{dismissed.run.id}/dismiss")
    await approve(client, undone)
    assert "/undo" in (await client.get(f"/runs/{undone.run.id}")).text
    await client.post(f"/runs/{undone.run.id}/undo")

    page = await client.get("/runs")
    settings = {"ISSUELENS_HOME": str(tmp_path), "ISSUELENS_DATABASE_URL": f"sqlite:///{tmp_path}/runs.db"}
    listed = json.loads(call_cli(settings, "runs", "--json").stdout)

    states = ["completed", "undone", "withdrawn", "rejected", "partly written", "completed"]
    assert [name for _, name in badges(page)] == [each["state"] for each in listed] == states
    assert {name for tone, name in badges(page) if tone == "good"} == {each["status"] for each in listed}
    assert "rejected: label bug; written: label area-auth" in words(page)
    assert badges(await client.get("/runs?status=rejected")) == [("", "rejected")]
    for address in (f"/runs/{undone.run.id}", f"/inbox?done={undone.run.id}"):
        assert "/undo" not in (await client.get(address)).text


async def test_writes_that_were_all_refused_are_not_completed(client, desk):
    docket = await desk.hold()
    desk.repo.commit({".github/issuelens.yml": "version: 1\nlimits:\n  disable: [label, assign, comment]\n"})
    assert "refused. Nothing was written. Policy turns off" in words(await approve(client, docket))
    assert badges(await client.get("/runs")) == [("warn", "refused")]


async def test_a_label_whose_reply_was_lost_is_not_said_to_be_unwritten(client, desk, tracker, monkeypatch):
    docket, add_label = await desk.hold(), tracker.add_label

    async def unreachable(*_):
        raise Unreachable("GitHub does not answer.")

    async def land_and_go_down(*arguments):
        await add_label(*arguments)
        for method in ("issue", "add_assignee", "add_comment"):
            monkeypatch.setattr(tracker, method, unreachable)
        raise OutcomeUnknown("GitHub answered 504.")

    monkeypatch.setattr(tracker, "add_label", land_and_go_down)
    page = words(await approve(client, docket))

    assert desk.repo.issues[1].labels == ("bug", "area-auth")
    assert "2 changes may have landed" in page and "Nothing was written" not in page
    assert re.search("1 job stalled.*1 waiting.*unfinished", page)


async def test_an_approval_that_waits_for_githubs_limit_has_not_failed(client, desk, tracker, monkeypatch):
    async def too_soon(*_):
        raise RateLimited("GitHub asks us to wait.", retry_after=60)

    monkeypatch.setattr(tracker, "add_assignee", too_soon)
    assert "wrote 3 changes. GitHub asks us to wait" in words(await approve(client, await desk.hold()))
    assert badges(await client.get("/runs")) == [("warn", "deferred"), ("warn", "rate limited")]


async def test_a_run_whose_process_died_is_interrupted_and_can_be_finished(client, desk):
    log, earlier = desk.lens.ports.runs, now() - timedelta(minutes=1)
    proposal = await propose_triage(desk.lens, desk.repo.open_issue("Login fails"))
    run = replace(await log.summary(proposal.run_id), updated_at=earlier)
    await log.append(run, [Intended(proposal.effects[0].id)])
    await log.append(replace(run, id="dead", status="running"), [Started("triage", run.subject)])

    assert badges(await client.get("/runs")) == [("bad", "interrupted")] * 2
    assert "data-live" not in (await client.get("/runs/dead")).text
    assert "Try again" in words(await client.get(f"/runs/{run.id}"))


async def test_a_run_that_waits_long_for_the_model_shows_signs_of_life(desk, monkeypatch):
    log, converse, seen = desk.lens.ports.runs, desk.model.converse, []
    monkeypatch.setattr(recording, "SIGN_OF_LIFE_EVERY", timedelta(milliseconds=5))

    async def slowly(conversation):
        asked = now()
        while (run := (await log.recent())[0]).updated_at <= asked:
            await asyncio.sleep(0.005)
        seen.append((await dockets.state_of(log, run)).name)
        await converse(conversation)

    monkeypatch.setattr(desk.model, "converse", slowly)
    assert ((await desk.hold()).run.status, seen) == ("held", ["running"])


async def test_stale_proposals_are_marked_and_a_closed_issue_is_not_proposed_again(client, desk):
    closed, _ = await desk.hold(), await desk.hold()
    desk.repo.close(1, by="bo")

    assert 'data-load="/inbox/stale"' in (await client.get("/inbox")).text
    assert f'"stale-{closed.run.id} "' in (await client.get("/inbox/stale")).text
    assert re.findall(r'id="stale-(\w+)" class="badge warn">', (await client.get("/inbox")).text) == [closed.run.id]
    check = words(await client.get(f"/inbox/{closed.run.id}/check"))
    assert "was closed" in check and "Propose again" not in check
    assert "acme/widgets#1 is closed" in words(await client.post(f"/inbox/{closed.run.id}/again"))


async def test_an_edit_that_met_a_stale_issue_is_offered_in_the_new_proposal(client, desk):
    docket = await desk.hold()
    desk.repo.update(1, title="Login fails on Mondays")
    form = {"edit": id_of(docket, "comment"), "name": "Comment", "text": "My careful words"}

    assert "My careful words" in words(await client.post(f"/inbox/{docket.run.id}", data=form))
    page = await client.post(f"/inbox/{docket.run.id}/again")

    assert "on Mondays" in page.text and "My careful words</textarea>" in page.text


async def test_a_stalled_job_shows_wherever_it_is_looked_for(on_disk, visit):
    await on_disk.hold()
    await on_disk.park("GitHub answered 502.")
    client = await visit(on_disk)
    shown = ("/inbox", "/repositories/acme/widgets", "/runs?q=%237", "/runs?q=502", "/runs?repository=Acme/widgets")
    for address in (*shown, "/runs?q=%2370", "/runs?repository=acme/widget"):
        assert ("GitHub answered 502" in words(await client.get(address))) == (address in shown), address


@pytest.mark.parametrize(
    ("policy", "writes"),
    [("limits: [", "stopped: the policy is broken"), ("limits: {disable: [assign]}", "held for review; assign off")],
)
async def test_the_header_says_what_policy_lets_through(client, desk, policy, writes):
    await desk.hold()
    desk.repo.commit({".github/issuelens.yml": f"version: 1\n{policy}\n"})
    [part] = re.findall('id="writes" data-load="(.*?)"', (await client.get("/repositories/acme/widgets")).text)
    assert words(await client.get(part)).startswith(writes)


async def test_an_import_and_a_longer_name_are_told_from_the_repository(client, desk, tracker):
    await desk.hold("Login here")
    await desk.triage(tracker.add_repository("acme/widgets-docs").open_issue("Login elsewhere"))
    await desk.lens.ports.history.remember(imported_repository("acme/widgets"), [desk.repo.issues[1]])

    rows = re.findall(r'href="(/repositories/acme/widgets(?:\?.*?)?)"', (await client.get("/repositories")).text)
    live, imported = [await client.get(each) for each in sorted(rows)]
    runs = words(await client.get(re.search('href="(.*?)">See its runs', live.text)[1]))

    assert ("it is an import" in live.text, "it is an import" in imported.text) == (False, True)
    assert "Login here" in runs and "Login elsewhere" not in runs


async def test_runs_that_only_lead_to_another_are_listed_when_they_fail_or_are_asked_for(client, desk):
    run, log = (await desk.hold()).run, desk.lens.ports.runs
    await log.append(replace(run, id="a", role="acknowledge", title="Eyes", status="completed"), [])
    await log.append(replace(run, id="b", role="orchestrator", title="Routed", status="completed"), [])
    await log.append(replace(run, id="c", role="orchestrator", title="Lost", status="failed"), [Failed("timeout", "")])

    async def listed(query):
        return set(re.findall("Eyes|Routed|Lost", (await client.get(f"/runs?{query}")).text))

    assert (await listed(""), await listed("q=acknowledge")) == ({"Lost"}, {"Eyes"})
    assert await listed("everything=True") == {"Eyes", "Routed", "Lost"}


async def test_chat_lists_its_conversations_and_links_the_run_to_approve(wire, visit, repo, database):
    desk = Desk.wired(wire, repo, database=database)
    client = await visit(desk)

    async def say(text, after=None):
        return (await client.post("/responses", json={"input": text, "previous_response_id": after})).json()["id"]

    repo.open_issue("Login fails")
    first = await say("@issuelens triage acme/widgets#1")
    desk.model.always = submit(reply="Gladly.")
    second, other = await say("Thanks", first), await say("Hello")
    [held] = await desk.lens.ports.runs.recent(status="held")

    page = await client.get("/chat")
    assert re.findall(r'href="/chat\?last=(\w+)"', page.text) == [other, second]
    assert re.search("Hello.*@issuelens triage", words(page))
    assert (await client.get(f"/chat?last={second}")).text.count(f'href="/inbox/{held.id}">Review') == 1


async def test_a_scans_answer_is_shown_without_its_json(client, desk):
    await desk.hold()
    desk.model.always = submit(critical=[{"number": 1, "kind": "blocking", "priority": "High", "summary": "Bad."}])
    await client.post("/repositories/acme/widgets/scan")
    while not (scans := await desk.lens.ports.runs.recent(role="find-criticals", status="completed")):
        await asyncio.sleep(0.01)
    page = words(await client.get(f"/runs/{scans[0].id}"))
    assert "1 critical among" in page and "totalIssues" not in page
