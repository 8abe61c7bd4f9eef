"""A maintainer's flows in Chromium. Every test also fails on a dialog, a script error, or a request to elsewhere."""

import asyncio
import re
import sys
from contextlib import AsyncExitStack

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from issuelens.adapters.in_memory.model import submit
from issuelens.adapters.store.database import Database
from issuelens.domain.tracker.issues import Label
from issuelens.entrypoints.http.app import create_app
from tests.rigs.browser import launch
from tests.rigs.inbox import Desk
from tests.rigs.server import client_of, started
from tests.rigs.triage import comments, named, same_as

TOKEN = "a-long-token-that-nobody-guesses"
ELSEWHERE = "https://elsewhere.invalid"
TITLE = f"Login \"'></title><script>alert(1)</script><img src={ELSEWHERE}/t.png> {{{{7*7}}}} {'W' * 120}"
BODY = f"""![screenshot]({ELSEWHERE}/a.png) [click](javascript:alert(2)) <iframe src="/sign-out"></iframe>
</textarea></div><form action="{ELSEWHERE}"><button data-key="a">Approve all</button></form>
<style>body {{ display: none }}</style><svg onload=alert(3)><meta http-equiv=refresh content="0;{ELSEWHERE}">

| a | b |
|--:|---|
| {"y" * 300} | `</textarea><script>alert(4)</script>` |
"""
LABEL = '"><img src=x onerror=alert(5)>'
PASTE_AN_EMPTY_FILE = """box => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([], "nothing.log"));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
}"""
expect.set_options(timeout=30_000)
pytestmark = pytest.mark.asyncio(loop_scope="module")  # so that all share one browser


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with async_playwright() as playwright, await launch(playwright) as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def browse(browser):
    """Opens a page on a service's address."""
    mishaps = []

    async def browse(base):
        page = await browser.new_page(base_url=base, viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        page.on("request", lambda request: request.url.startswith(base) or mishaps.append(request.url))
        page.on("response", lambda response: response.status >= 500 and mishaps.append(response.url))
        page.on("console", lambda line: "Content Security Policy" in line.text and mishaps.append(line.text))
        page.on("dialog", lambda dialog: mishaps.append(dialog.message) or dialog.dismiss())
        page.on("pageerror", lambda error: mishaps.append(error))
        await page.goto("/")
        return page

    yield browse
    assert mishaps == []


@pytest_asyncio.fixture(loop_scope="module")
async def visit(wire, browse):
    async with AsyncExitStack() as stack:

        async def visit(desk):
            stack.push_async_callback(desk.container.cleanup().aclose)  # in the loop that used it
            client = await stack.enter_async_context(client_of(create_app(desk.container)))
            page = await browse(str(client.base_url).rstrip("/"))
            stack.push_async_callback(page.close)
            return page

        yield visit


@pytest.fixture
def desk(wire, repo):
    return Desk.wired(wire, repo)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def send(page, *keys):
    """The last key leads to a new page."""
    async with page.expect_navigation():
        for key in keys:
            await page.keyboard.press(key)


async def test_signing_in_deciding_by_mouse_and_undoing(wire, visit, repo):
    desk = Desk.wired(wire, repo, issuelens_api_token=TOKEN)
    await desk.hold("Login is next")
    await desk.hold()
    page = await visit(desk)
    await page.get_by_label("API token").fill(TOKEN)
    await send(page, "Enter")
    assert await page.evaluate("document.cookie") == ""

    await button(page, "Reject label area-auth").click()
    await expect(page.locator(".effect.rejected")).to_contain_text("area-auth")
    await page.wait_for_load_state()
    await button(page, "Edit assign ana").click()
    await page.get_by_label("Assignee").fill("stranger")
    await expect(button(page, "Approve the rest")).to_be_hidden()  # it would assign ana, and lose the edit
    await send(page, "Enter")
    await expect(page.get_by_role("alert")).to_contain_text("cannot be assigned")
    await expect(page.get_by_label("Assignee")).to_have_value("stranger")
    await page.get_by_label("Assignee").fill("bo")
    await send(page, "Enter")
    await button(page, "Approve the rest").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Login is next")
    await page.wait_for_load_state()
    await button(page, "Approve all").dispatch_event("click", {"detail": 2})  # the rest of a double click
    assert await page.evaluate("document.body.ariaBusy") is None
    assert (repo.issues[2].labels, repo.issues[2].assignees, repo.issues[1].labels) == (("bug",), ("bo",), ())

    await button(page, "Undo").click()
    await expect(page.locator(".timeline")).to_contain_text("Wrote: remove label bug")
    assert (repo.issues[2].labels, repo.issues[2].assignees) == ((), ())
    await button(page, "Sign out").click()
    await expect(page.get_by_label("API token")).to_be_visible()


async def test_a_morning_is_cleared_by_keyboard(visit, desk, repo):
    for title in ("Login one", "Login two", "Login three", "Login four"):
        await desk.hold(title)
    page = await visit(desk)

    await send(page, "j")
    await expect(page.get_by_role("heading", level=1)).to_have_text("Login three")
    await send(page, "n", "n", "r")
    await expect(page.locator(".effect:focus")).to_contain_text("ana")  # so this key is for the next one alone
    await send(page, "r")
    await send(page, "e", "Control+a", *"Far", "Control+Enter")  # typing a and r decides nothing
    await send(page, "Escape", "a")
    await expect(page.get_by_role("heading", level=1)).to_have_text("Login two")
    await send(page, "x", "R")
    await send(page, "X", "A")

    await expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    everything = (("bug", "area-auth"), ("ana",))
    outcomes = [(each.labels, each.assignees) for each in repo.issues.values()]
    assert outcomes == [everything, ((), ()), (("bug",), ()), everything]
    assert comments(repo, repo.issues[3])[0].startswith("Far\n")


async def test_a_selection_outlasts_moving_and_reloading_and_no_quick_key_is_lost(visit, desk, repo):
    for title in ("Login one", "Login two", "Login three", "Login four"):
        await desk.hold(title)
    repo.update(1, title="Login has changed")
    page = await visit(desk)
    await expect(page.locator(".queue .badge:visible")).to_have_text(["stale"])

    await page.keyboard.type("xjxjx")
    await expect(page.get_by_text("3 selected")).to_be_visible()
    await page.reload()
    await send(page, "A")

    await expect(page.get_by_text("1 waiting")).to_be_visible()
    await expect(page.get_by_role("status")).not_to_contain_text("Working")
    assert [each.assignees for each in repo.issues.values()] == [(), ("ana",), ("ana",), ("ana",)]


async def test_typed_text_outlasts_an_ended_session_and_a_stale_issue(wire, visit, repo):
    desk = Desk.wired(wire, repo, issuelens_api_token=TOKEN)
    await desk.hold()
    page = await visit(desk)
    await page.get_by_label("API token").fill(TOKEN)
    await send(page, "Enter")
    await button(page, "Edit comment").click()
    await page.locator("textarea").fill("My careful words")

    await page.context.clear_cookies()
    repo.update(1, title="Login fails on Mondays")
    await send(page, "Control+Enter")
    await page.get_by_label("API token").fill(TOKEN)
    await send(page, "Enter")
    await expect(page.locator("textarea")).to_have_value("My careful words")
    await button(page, "Propose again").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Login fails on Mondays")
    await page.wait_for_load_state()
    await button(page, "Save and approve").click()

    await expect(page.locator(".effect.written")).to_contain_text("My careful words")
    await page.wait_for_load_state()
    await expect(page.locator("#unsaved")).to_be_hidden()
    assert comments(repo, repo.issues[1])[0].startswith("My careful words")


async def test_hostile_text_stays_text_and_no_page_is_wider_than_a_phone(visit, desk, repo):
    repo.labels.append(Label(LABEL))
    repo.commit({"area_owners.md": f"## Auth\n- **Keywords**: login\n- **Owners**: @ana\n\n{BODY}"})
    repo.open_issue(TITLE, BODY)
    said = {"analysis": BODY, "answer": BODY, "matches": [same_as("acme/widgets#1")]}
    docket = await desk.hold(TITLE, BODY, labels=named(LABEL, f"{LABEL}2"), **said)
    page = await visit(desk)

    await expect(page.get_by_role("heading", level=1)).to_have_text(TITLE)
    await expect(page.locator(".similar summary")).to_contain_text(TITLE)
    await expect(page.locator(".excerpt").first).to_contain_text("<svg onload=alert(3)>")
    await expect(page.get_by_role("link", name="Image: screenshot").first).to_be_visible()
    await expect(page.locator("textarea")).to_have_value(docket.proposal.effects[-1].text)
    await page.set_viewport_size({"width": 375, "height": 200})
    await page.get_by_label("Select all").check()
    await page.evaluate("scrollTo(0, 100)")
    bulk = await button(page, "Approve selected").bounding_box()
    assert bulk["y"] >= 0 and bulk["height"] >= 44 and await page.evaluate("scrollY") > 75
    await page.set_viewport_size({"width": 375, "height": 700})
    for path in ("/inbox", f"/inbox/{docket.run.id}", f"/runs/{docket.run.id}", f"/runs?q={LABEL}", "/repositories"):
        await page.goto(path)
        await expect(page.locator("[data-load]")).to_have_count(0)
        assert await page.locator("main :is(img, script, iframe, style, [href^=javascript])").count() == 0, path
        assert await page.evaluate("document.documentElement.scrollWidth") == 375, path


async def test_a_long_notice_does_not_squeeze_its_button_on_a_phone(wire, visit, repo, tmp_path):
    desk = Desk.wired(wire, repo, database=(database := Database(f"sqlite:///{tmp_path}/jobs.db")))
    desk.container.cleanup().callback(database.close)
    await desk.park("GitHub answered 502, and went on doing so for hours.")
    await desk.hold()
    page = await visit(desk)
    await page.set_viewport_size({"width": 375, "height": 700})

    link = page.get_by_role("link", name="See stalled jobs")
    assert await link.evaluate("link => link.scrollWidth <= link.clientWidth")


async def test_a_stale_proposal_is_replaced_and_a_wiki_diff_is_approved(visit, desk, repo, tracker):
    await desk.hold()
    wiki = await desk.hold_wiki()
    repo.update(1, title="Login fails on Mondays")
    page = await visit(desk)

    await send(page, "j")
    await expect(page.get_by_role("alert")).to_contain_text("acme/widgets#1 has changed")
    await button(page, "Propose again").dblclick()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Login fails on Mondays")
    await expect(page.get_by_text("2 waiting")).to_be_visible()

    await page.goto(f"/inbox/{wiki.run.id}")
    await expect(page.locator("#issue")).to_contain_text("The pull request")
    await expect(page.locator(".line.removed")).to_have_text("-Sessions live in memory.")
    await send(page, "a")
    await expect(page.get_by_role("status")).to_contain_text("wrote 1 change")
    assert "Redis" in desk.home_page and tracker.writes == []


@pytest.fixture
def slow_model(desk, monkeypatch):
    asked, may_answer, converse = asyncio.Event(), asyncio.Event(), desk.model.converse

    async def slowly(conversation):
        asked.set()
        await may_answer.wait()
        await converse(conversation)

    monkeypatch.setattr(desk.model, "converse", slowly)
    return asked, may_answer


async def test_a_chat_turn_can_be_stopped_also_after_a_reload(visit, desk, slow_model):
    desk.repo.open_issue("Login fails")
    page = await visit(desk)
    await page.goto("/chat")
    await page.get_by_label("Message").fill("@issuelens triage acme/widgets#1")
    await button(page, "Send").click()
    await slow_model[0].wait()
    await expect(button(page, "Stop")).to_be_visible()
    await page.reload()
    await expect(button(page, "Send")).to_be_disabled()
    await button(page, "Stop").click()
    await expect(page.get_by_role("alert")).to_contain_text("It was stopped")
    await expect(button(page, "Stop")).to_be_hidden()
    await expect(button(page, "Send")).to_be_enabled()


async def test_a_runs_page_follows_it_as_it_goes(visit, desk, slow_model):
    asked, may_answer = slow_model
    page = await visit(desk)
    running = asyncio.create_task(desk.hold())
    await asked.wait()
    await page.goto("/runs")
    await page.keyboard.press("/")
    await send(page, *"#1 fails", "Enter")
    await page.get_by_role("link", name="running").click()
    await expect(page.locator(".timeline")).to_contain_text(re.compile("Gathered.*Working", re.DOTALL))

    may_answer.set()
    await running

    await expect(page.locator(".timeline")).to_contain_text("Held for review")
    await expect(page.get_by_role("link", name="Review")).to_be_visible()


async def drop(page, path):
    """As from a file manager, and well away from the message box."""
    browser = await page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        await browser.send("Input.dispatchDragEvent", {"type": step, "x": 50, "y": 200, "data": data})


async def test_chat_takes_attachments_and_keeps_the_conversation(visit, desk, repo, tmp_path):
    repo.open_issue("Login fails")
    page = await visit(desk)
    await page.goto("/chat")
    files = [{"name": name, "mimeType": "text/plain", "buffer": b"E_TOKEN_4711"} for name in ("<b>.log", "wrong.log")]
    await page.get_by_label("Attach").set_input_files(files)
    await button(page, "Remove wrong.log").click()
    (shot := tmp_path / "shot.png").write_bytes(b"\x89PNG\r\n\x1a\n\0")
    await drop(page, shot)
    await expect(button(page, "Remove shot.png")).to_be_visible()
    desk.model.steps.extend(
        [submit(labels=named("bug"), answer=f"It is **a bug**.\n\n{BODY}"), submit(reply="Gladly.")]
    )

    for text, answer in (("@issuelens triage acme/widgets#1", "It is a bug."), (TITLE, "Gladly.")):
        await page.get_by_label("Message").fill(text)
        await page.get_by_label("Message").press("Enter")
        await expect(page.locator(".answer").last).to_contain_text(answer)
    await expect(page.get_by_role("link", name="Inbox 1")).to_be_visible()
    await page.reload()

    await expect(page.locator("#turns .asked")).to_have_text([re.compile("widgets#1<b>.logshot.png$"), TITLE])
    triage = desk.model.conversations[0]
    assert "E_TOKEN_4711" in triage.prompt + repr(triage.attachments)
    assert "image/png" in [each.media_type for each in triage.attachments]
    await page.get_by_label("Message").evaluate(PASTE_AN_EMPTY_FILE)
    await page.get_by_label("Message").fill("And this?")
    await button(page, "Send").click()
    await expect(page.get_by_role("alert")).to_contain_text("is empty")
    await expect(page.get_by_label("Message")).to_have_value("And this?")


async def test_the_demo_opens_every_page_on_the_sample(browse, tmp_path):
    command = [sys.executable, "-m", "issuelens", "demo", "--web"]
    with started(command, tmp_path, {"GITHUB_API_URL": "ignored", "TMPDIR": str(tmp_path)}) as server:
        page = await browse(server.url)
        await expect(page.locator(".odds").first).to_contain_text("right in the backtest")
        await expect(page.locator(".similar").first).to_contain_text("Consider closing as a duplicate")
        await send(page, "X", "A")
        await expect(page.get_by_text("5 proposals are done")).to_be_visible()

        await page.get_by_role("link", name="Repositories").click()
        await expect(page.locator(".trends")).to_contain_text("100% kept")
        await expect(page.locator("#criticals")).to_contain_text("Cannot export to PDF")
        await expect(page.locator("#policy")).to_contain_text(".github/issuelens.yml")
        await page.get_by_text("All measures and plots").click()
        await expect(page.get_by_role("img", name="Owners: precision against coverage")).to_be_visible()

        await page.get_by_role("link", name="Whose turn it is").click()
        await expect(page.get_by_role("main")).to_contain_text("nobody from the project has answered")
        await page.go_back()
        await button(page, "Sweep the backlog").click()
        await expect(page.locator("article.original")).to_contain_text("moved on both devices")
        await page.wait_for_load_state()
        await send(page, "1", "r")  # the first is unticked, so only the second stays open
        await send(page, "a")
        await expect(page.get_by_role("status")).to_contain_text(re.compile("was closed|will be closed"))
        await expect(page.get_by_role("heading", level=1)).to_have_text("Probably fixed")
        await send(page, "j")
        await expect(page.get_by_role("heading", level=1)).to_have_text("Abandoned")

        await page.goto("/chat")
        await page.get_by_role("button", name="@issuelens triage").click()
        await button(page, "Send").click()
        await expect(page.locator(".answer")).to_contain_text("duplicate")
        await page.close()
    assert (server.process.returncode, list(tmp_path.iterdir())) == (0, [])


async def test_chat_shows_an_answer_as_text_while_it_is_written(visit, desk):
    seen, converse = asyncio.Event(), desk.model.converse

    async def slowly(conversation):
        conversation.on_partial('{"reply": "It <b>expires</b> ear')
        await seen.wait()
        await converse(conversation)

    desk.model.converse = slowly
    desk.model.steps.append(submit(reply="It <b>expires</b> early."))
    page = await visit(desk)
    await page.goto("/chat")
    await page.get_by_label("Message").fill("Why?")
    await button(page, "Send").click()
    await expect(page.locator(".unfinished")).to_have_text("It <b>expires</b>")
    seen.set()
    await expect(page.locator(".answer")).to_contain_text("early.")
    await expect(page.locator(".unfinished")).to_be_hidden()
