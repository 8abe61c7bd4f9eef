"""The pages over HTTP. What needs their script is in tests/e2e/test_browser.py."""

import asyncio
import html
import re

import pytest
from msgspec.structs import replace

from issuelens.adapters.in_memory.coding import InMemoryDrafts, InMemoryGit, InMemoryMemory, InMemoryWorkflows
from issuelens.adapters.in_memory.model import Call, submit
from issuelens.adapters.in_memory.sandbox import InMemorySandbox
from issuelens.adapters.sandbox.fetch import VaultedWeb
from issuelens.adapters.store.database import Database
from issuelens.application.roles.fix.job import FixJob, carry_out, fix_grant
from issuelens.domain.clock import now
from issuelens.domain.effects.code import OpenDraft
from issuelens.domain.effects.issue import AddLabel
from issuelens.domain.effects.messages import Notify
from issuelens.domain.errors import Forbidden, Unreachable
from issuelens.domain.grants import Requester
from issuelens.domain.history.advice import Suggestion
from issuelens.domain.history.backtest import Backtest, Curve, Point
from issuelens.domain.proposals import Proposal
from issuelens.domain.runs import Proposed
from issuelens.entrypoints.http import session
from issuelens.entrypoints.http.pages import inbox, runs, site
from issuelens.entrypoints.http.pages.cards import Card
from issuelens.ports.coding import CodingPorts
from tests.rigs.coding import operator
from tests.rigs.inbox import Desk, approve, id_of, words
from tests.rigs.triage import propose_triage

TOKEN = "a-long-token-that-nobody-guesses"


def selected(*dockets):
    return [" ".join([each.run.id, *each.undecided]) for each in dockets]


async def unreachable(*_):
    raise Unreachable("GitHub does not answer; try again.")


async def test_every_page_of_a_new_service_says_what_to_do(client):
    hints = {"/": "Nothing waits", "/runs": "No runs yet", "/repositories": "issuelens sync", "/chat": "Ask about"}
    for path, hint in hints.items():
        page = await client.get(path)
        assert hint in words(page)
        assert page.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")


async def test_bad_addresses_and_forms_get_a_page_that_says_so(client, desk):
    docket = await desk.hold()
    for status, response in [
        (404, await client.get("/inbox/ffff%00")),
        (404, await client.get("/runs/<b>")),
        (404, await client.get("/repositories/acme/other")),
        (400, await client.get("/runs?before=nan")),
        (400, await client.get("/runs?status=odd")),
        (400, await client.get("/chat?last=../x")),
        (400, await client.post("/inbox", data={"verdict": "approve"})),
        (400, await client.post(f"/inbox/{docket.run.id}", content=b"\xff")),
        (400, await client.post(f"/inbox/{docket.run.id}/again")),
        (400, await client.post(f"/runs/{docket.run.id}/retry")),
        (413, await client.post(f"/inbox/{docket.run.id}", content=b"x" * 4_200_000)),
    ]:
        assert (response.status_code, 'role="alert"' in response.text) == (status, True), response.url


async def test_a_bulk_decision_goes_on_past_one_that_a_colleague_made(client, desk):
    first, second, third = [await desk.hold() for _ in range(3)]
    await client.post("/inbox", data={"verdict": "reject", "selected": selected(first)})

    page = await client.post("/inbox", data={"verdict": "approve", "selected": selected(first, second, third)})

    assert page.status_code == 409 and f"Run {first.run.id[:8]} was left as it is" in words(page)
    assert [each.assignees for each in desk.repo.issues.values()] == [(), ("ana",), ("ana",)]


async def test_a_long_queue_shows_the_newest_and_counts_the_rest(client, desk, monkeypatch):
    monkeypatch.setattr(inbox, "LISTED", 2)
    for title in ("Login one", "Login two", "Login three"):
        await desk.hold(title)
    page = words(await client.get("/inbox"))
    assert re.search("3 waiting.*Login three.*Login two.*1 more", page)


async def test_a_failed_edit_keeps_what_was_typed(client, desk):
    docket = await desk.hold()
    form = {"edit": id_of(docket, "comment"), "name": "Comment", "text": "My careful words"}
    await client.post(f"/inbox/{docket.run.id}", data={"reject": form["edit"]})

    page = await client.post(f"/inbox/{docket.run.id}", data=form)

    assert page.status_code == 409 and "was not saved" in page.text and "My careful words" in page.text


async def test_slow_writes_do_not_hold_up_the_next_proposal(client, desk, tracker, monkeypatch):
    _, docket = await desk.hold("Login is next"), await desk.hold("Login is slow")
    monkeypatch.setattr(site, "_SECONDS_TO_WAIT", 0)
    async with desk.lens.ports.turns.lease("acme/widgets#2"):
        page = await approve(client, docket)
        assert re.search("Working on 1 proposal.*1 waiting", words(page)) and tracker.writes == []
    while "data-live" in page.text:
        page = await client.get(page.url)
    assert "wrote 4 changes" in words(page)


async def test_writes_that_failed_can_be_tried_again(client, desk, tracker, monkeypatch):
    async def forbidden(*_):
        raise Forbidden("The token lacks a permission; grant it.")

    docket = await desk.hold()
    with monkeypatch.context() as outage:
        outage.setattr(tracker, "add_assignee", forbidden)
        assert "lacks a permission" in words(await approve(client, docket))
    assert "Try again" in words(await client.get(f"/runs/{docket.run.id}"))

    page = await client.post(f"/runs/{docket.run.id}/retry")

    assert (len(tracker.writes), desk.repo.issues[1].assignees, "Try again" in words(page)) == (4, ("ana",), False)


async def test_a_proposal_that_the_service_may_not_write_says_so_and_goes_on_waiting(wire, visit, repo, tracker):
    desk = Desk.wired(wire, repo, issuelens_repositories="other/*")
    docket = await desk.hold()
    client = await visit(desk)
    for page in (await client.get(f"/inbox/{docket.run.id}/check"), await approve(client, docket)):
        assert "add it to ISSUELENS_REPOSITORIES" in words(page)
    assert ((await desk.docket(docket.run.id)).undecided, tracker.writes) == (docket.undecided, [])


async def test_a_proposal_that_the_decision_settled_too_is_not_shown_next(client, desk):
    older = await desk.hold()
    newer = await desk.triage(desk.repo.issues[1])
    page = await client.post(f"/inbox/{newer.run.id}", data={"reject": " ".join(newer.undecided), "next": older.run.id})
    assert "Nothing waits" in words(page)


async def test_an_approved_worker_is_waited_for_and_its_result_is_held(wire, visit, repo, tracker, monkeypatch):
    monkeypatch.setattr(site, "_SECONDS_TO_WAIT", 0)
    project = {"actions": {"workflow": "worker.yml", "ref": "main", "profiles": ["editor"]}}
    workshop = CodingPorts(
        operator=operator(project),
        sandbox=InMemorySandbox(),
        git=InMemoryGit(tracker),
        drafts=InMemoryDrafts(tracker),
        workflows=InMemoryWorkflows(),
        web=VaultedWeb({}),
        memory=InMemoryMemory(),
        poll_seconds=0.01,
    )
    desk, issue = Desk.wired(wire, repo, workshop=workshop), repo.open_issue("The mean is wrong", "It rounds.").ref
    held, _ = await carry_out(desk.lens, FixJob(issue), fix_grant(Requester("command", "ana", occasion="7"), issue))
    client = await visit(desk)
    assert "It rounds." in words(await client.get(f"/inbox/{held.run_id}/issue"))

    await approve(client, await desk.docket(held.run_id))
    while not await desk.lens.ports.runs.recent(status="running"):
        await asyncio.sleep(0.01)
    [worker] = workshop.workflows.dispatched
    worker.run = replace(worker.run, state="failed")

    while "The worker ended as failed" not in (page := words(await client.get("/inbox"))):
        await asyncio.sleep(0.01)
    assert "1 waiting" in page and "The mean is wrong" in page and tracker.writes == []


async def test_a_long_issue_is_marked_as_cut(client, desk):
    await desk.hold(body="word " * 500)
    assert "word …" in words(await client.get("/inbox"))


async def test_dismissing_a_stale_proposal_corrects_nothing(client, desk, tracker):
    docket = await desk.hold()
    await client.post(f"/inbox/{docket.run.id}")
    assert (await desk.docket(docket.run.id)).run.status == "held"
    desk.repo.close(1, by="bo")

    assert "Nothing waits" in words(await client.post(f"/inbox/{docket.run.id}/dismiss"))
    assert (tracker.writes, await desk.container.scorecard().rejected(desk.repo.issues[1].ref)) == ([], set())


async def test_pages_work_while_github_is_down(client, desk, tracker, monkeypatch):
    docket = await desk.hold()
    for method in ("issue", "repository", "labels", "file", "folder"):
        monkeypatch.setattr(tracker, method, unreachable)
    for path in ("/inbox", "/runs", f"/runs/{docket.run.id}", "/repositories"):
        assert (await client.get(path)).status_code == 200
    for part in (f"/inbox/{docket.run.id}/check", "/repositories/acme/widgets/policy"):
        assert "GitHub does not answer" in words(await client.get(part))


async def test_other_roles_proposals_say_where_each_effect_goes(client, desk):
    issue = desk.repo.open_issue("Login fails").ref
    effects = (
        AddLabel(issue, "p1"),
        Notify("email", ("ana@example.com",), "Report", "One is **hot**."),
        OpenDraft(issue, "abc", "main", "Mend the login", "It refreshes early."),
    )
    held = await desk.hold()
    run = replace(held.run, id="abc", role="scan", subject="acme/widgets")
    facts = {"role": run.role, "repository": run.subject, "subject": run.subject, "grant": held.proposal.grant}
    await desk.lens.ports.runs.append(run, [Proposed(Proposal(run_id=run.id, effects=effects, **facts))])

    for section in ("inbox", "runs"):
        page = words(await client.get(f"/{section}/abc"))
        assert re.search("p1 on #1.*Email to ana@example.com.*One is hot.*draft pull request.*refreshes early", page)


async def test_precision_is_that_of_the_highest_threshold_reached(desk):
    docket = await desk.hold()
    labels = [Suggestion("bug", 0.85, "", calibrated=True), Suggestion("area-auth", 0.99, "")]
    docket = replace(docket, proposal=replace(docket.proposal, report=docket.proposal.report | {"labels": labels}))
    points = (Point(0.5, 0.6, 1), Point(0.8, 0.7, 0.5), Point(0.9, 1, 0.1))
    card = Card(docket, Backtest("acme/widgets", now(), 9, (), (Curve("Labels", points, 0.8),), ()))

    bug, *others = map(card.odds, docket.proposal.effects)

    assert (bug.measured.precision, others) == (0.7, [None] * 3)


async def test_runs_are_searched_and_paged(client, desk, monkeypatch):
    monkeypatch.setattr(runs, "LISTED", 2)
    for title in ("Login one", "Login two", "Login three"):
        await desk.hold(title)

    async def titles(address):
        page = await client.get(address)
        return re.findall(r"Login (\w+)", words(page)), re.findall('href="([^"]+)">Older', html.unescape(page.text))

    newest, [older] = await titles("/runs?q=bug&status=held")
    assert (newest, await titles(older)) == (["three", "two"], (["one"], []))
    assert await titles("/runs?q=%232") == await titles("/runs?q=login+TWO") == (["two"], [])
    assert "No run matches" in words(await client.get("/runs?before=1000000000"))


async def test_a_run_shows_its_evidence_tools_refusals_and_receipts(client, desk):
    desk.model.steps.extend([Call("get_issue", {"repository": "acme/widgets", "issue_number": 99})])
    docket = await desk.hold(labels=[{"name": "bug"}, {"name": "made-up"}])
    await approve(client, docket)

    page = words(await client.get(f"/runs/{docket.run.id[:8]}"))

    story = ("Started", "Gathered", "Asked scripted", "called get_issue", "get_issue failed", "Refused label made-up")
    assert re.search(".*".join([*story, "Proposed 3", "Held", "Approved", "Wrote: label bug", "Issue acme"]), page)


async def test_a_failed_run_says_why_and_a_preview_offers_no_write(client, desk, tracker, monkeypatch):
    issue = desk.repo.open_issue("Login fails")
    preview = await propose_triage(desk.lens, issue)
    monkeypatch.setattr(tracker, "issue", unreachable)
    with pytest.raises(Unreachable):
        await propose_triage(desk.lens, issue)
    [failed] = await desk.lens.ports.runs.recent(status="failed")

    assert "GitHub does not answer" in words(await client.get(f"/runs/{failed.id}"))
    assert "never came to a proposal" in words(await client.get(f"/inbox/{failed.id}"))
    for section in ("runs", "inbox"):
        assert f'action="/{section}/' not in (await client.get(f"/{section}/{preview.run_id}")).text


@pytest.mark.parametrize(("verb", "reason"), [("retry", "not served"), ("dismiss", "Dismissed")])
async def test_a_parked_job_is_retried_or_dismissed(wire, visit, repo, tmp_path, verb, reason):
    desk = Desk.wired(wire, repo, database=(database := Database(f"sqlite:///{tmp_path}/jobs.db")))
    desk.container.cleanup().callback(database.close)
    await desk.park("GitHub answered 502.")
    client = await visit(desk)
    [action] = re.findall(f'GitHub answered 502.*action="(.*?/{verb})"', (await client.get("/runs")).text, re.DOTALL)

    page = await client.post(action)
    while "data-live" in page.text:
        page = await client.get(page.url)

    assert re.search(f"job for acme/widgets#7 has ended.*{reason}", words(page)) and "Stalled jobs" not in words(page)


async def test_a_repository_shows_whose_turn_it_is(client, desk):
    await desk.hold()
    desk.repo.open_issue("<script>alert(1)</script>")
    page = await client.get("/repositories/acme/widgets/attention")
    assert ("Unanswered" in words(page), "&lt;script&gt;alert(1)" in page.text) == (True, True)
    assert "Show 2 more" in words(await client.get("/repositories/acme/widgets/attention?limit=0"))


async def test_a_repository_shows_its_scorecard_scan_and_policy(client, desk):
    docket = await desk.hold()
    await client.post(f"/inbox/{docket.run.id}", data={"approve": docket.undecided[0], "reject": docket.undecided[1]})
    desk.model.always = submit(critical=[{"number": 1, "kind": "blocking", "priority": "High", "summary": "Bad."}])
    config = "version: 1\nlimits:\n  never_label: [p1]\ninstructions:\n  labeling:\n    path: rules.md\n"
    desk.repo.commit({".github/issuelens.yml": f"{config}  planning:\n    path: gone.md\n", "rules.md": "Be frugal."})

    page = await client.post("/repositories/acme/widgets/scan")
    while "data-live" in page.text:
        page = await client.get(page.url)
    policy = words(await client.get("/repositories/acme/widgets/policy"))

    assert re.search("Labels 50% kept, of 2.*Login fails #1 High Bad.*issuelens eval", words(page))
    assert re.search(
        "partly stopped.*issuelens.yml.*Never labelp1.*rules.md.*Be frugal.*Planning.*gone.md.*Built in", policy
    )


async def test_the_pages_work_on_each_database(wire, visit, repo, database):
    desk = Desk.wired(wire, repo, database=database)
    client, wiki, docket = await visit(desk), await desk.hold_wiki(), await desk.hold("Login fails for Zoë")
    assert "2 waiting" in words(await client.get("/inbox"))
    await client.post(f"/inbox/{docket.run.id}", data={"edit": docket.undecided[0], "name": "Label", "text": "p1"})
    await client.post(
        "/inbox", data={"verdict": "approve", "selected": selected(await desk.docket(docket.run.id), wiki)}
    )
    await client.post(f"/runs/{docket.run.id}/undo")

    assert "Labels 0% kept, of 2" in words(await client.get("/repositories"))
    assert "Login fails for Zoë" in words(await client.get("/runs", params={"q": "zoë \0", "status": "undone"}))
    assert "Wrote: label p1" in words(await client.get(f"/runs/{docket.run.id[:8]}"))
    assert "Redis" in desk.home_page and "Ask about" in words(await client.get("/chat?last=caresp_0"))


async def test_several_repositories_are_listed(client, desk, tracker):
    await desk.hold()
    await desk.triage(tracker.add_repository("acme/gears", visibility="private").open_issue("Login fails"))
    assert re.search("acme/gears private.*acme/widgets public", words(await client.get("/repositories")))


@pytest.fixture
async def locked(wire, visit, repo):
    desk = Desk.wired(wire, repo, issuelens_api_token=TOKEN)
    return await visit(desk), await desk.hold()


async def test_without_a_sign_in_no_route_shows_or_does_anything(locked, tracker):
    client, docket = locked
    run, repository = docket.run.id, "/repositories/acme/widgets"
    reads = ["/", f"/inbox/{run}", f"/inbox/{run}/check", "/runs", f"/runs/{run}", repository, f"{repository}/policy"]
    writes = ["/inbox", f"/inbox/{run}/again", f"/runs/{run}/undo", "/runs/jobs/a/retry", f"{repository}/scan"]

    pages = await asyncio.gather(
        *map(client.get, [*reads, "/chat"]), *map(client.post, writes), approve(client, docket)
    )
    wrong = await client.post("/sign-in", data={"token": "ü"})

    assert ({page.url.path for page in pages}, tracker.writes) == ({"/sign-in"}, [])
    assert (wrong.status_code, dict(client.cookies)) == (401, {})


async def test_signing_in_gives_a_guarded_cookie_and_leads_only_to_our_own_pages(locked):
    client, _ = locked
    for to, reached in (("/runs", "/runs"), ("//other.example", "/inbox"), ("/\\other.example", "/inbox")):
        response = await client.post("/sign-in", data={"token": f" {TOKEN}\n", "to": to}, follow_redirects=False)
        assert response.headers["location"] == reached
    cookie = response.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie
    assert (await client.get("/inbox")).url.path == "/inbox"
    await client.post("/sign-out")
    assert (await client.get("/inbox")).url.path == "/sign-in"

    behind_tls = {"Origin": client.headers["Origin"].replace("http", "https")}
    response = await client.post("/sign-in", data={"token": TOKEN}, headers=behind_tls, follow_redirects=False)
    assert "Secure" in response.headers["set-cookie"]


@pytest.mark.parametrize("origin", ["http://127.0.0.1:1", "null", None])
async def test_a_cookie_does_not_let_another_site_write(locked, tracker, origin):
    client, docket = locked
    await client.post("/sign-in", data={"token": TOKEN})
    del client.headers["Origin"]
    client.headers.update({"Origin": origin} if origin else {})

    responses = [await approve(client, docket), await client.post("/responses", json={"input": "Hello"})]

    assert ([each.status_code for each in responses], tracker.writes) == ([403, 403], [])


@pytest.mark.parametrize("origin", ["http://127.0.0.1:1", "null", None])
async def test_with_no_token_another_site_cannot_write_either(client, desk, tracker, origin):
    del client.headers["Origin"]
    client.headers.update({"Origin": origin} if origin else {})
    assert ((await approve(client, await desk.hold())).status_code, tracker.writes) == (403, [])


@pytest.mark.parametrize(
    ("token", "site", "status"), [(TOKEN, "same-origin", 200), (TOKEN, "same-site", 403), ("", "same-origin", 403)]
)
async def test_behind_a_proxy_that_rewrites_host_the_browsers_word_counts(wire, visit, repo, token, site, status):
    desk = Desk.wired(wire, repo, issuelens_api_token=token)
    client = await visit(desk)
    await client.post("/sign-in", data={"token": token})
    client.headers.update({"Origin": "https://lens.example.test", "Sec-Fetch-Site": site})
    assert (await approve(client, await desk.hold())).status_code == status


async def test_a_copy_of_the_cookie_dies_with_signing_out_and_other_sessions_live_on(locked):
    client, _ = locked
    cookies = []
    for _ in range(2):
        await client.post("/sign-in", data={"token": TOKEN})
        cookies.append({"Cookie": f"{session.COOKIE}={client.cookies[session.COOKIE]}"})
    await client.post("/sign-out")

    other, ended = [await client.get("/inbox", headers=each, follow_redirects=False) for each in cookies]
    assert (other.status_code, ended.status_code) == (200, 303)
    assert (await client.post("/responses", json={"input": "Hello"}, headers=cookies[1])).status_code == 401


def test_a_session_ends_with_time_or_with_the_token(monkeypatch):
    cookie = session.new_session(TOKEN)
    assert session.is_session(TOKEN, cookie)
    assert not any(
        [session.is_session("another", cookie), *(session.is_session(TOKEN, x) for x in (f"9{cookie}", "é"))]
    )
    monkeypatch.setattr(session, "SECONDS", -1)
    assert not session.is_session(TOKEN, session.new_session(TOKEN))
