"""Sync against the simulator, with pages of ten and GitHub's cap of 30,000 scaled down to 200."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from issuelens.adapters.github import endpoints, tracker
from issuelens.application.history import sync_repository
from tests.rigs.github.render import Render
from tests.rigs.github.routes import issues as routes
from tests.rigs.history import START


@pytest.fixture
def ports(wire, connect, monkeypatch):
    for module in (endpoints, tracker):
        monkeypatch.setattr(module, "PAGE_SIZE", 10)
    monkeypatch.setattr(endpoints, "MAX_LISTED", 200)
    monkeypatch.setattr(routes, "LISTED", 200)
    return wire(tracker=connect()).lens().ports


async def sync(ports, **options):
    return await sync_repository(ports, await ports.tracker.repository("acme/widgets"), **options)


async def test_sync_gets_past_the_cap_and_says_complete_only_then(ports, repo):
    labels = tuple(f"label {each}" for each in range(10))
    for day in range(24):
        at = START + timedelta(days=day)
        number = repo.open_issue(f"Problem {day}", created_at=at, labels=labels[:1]).number
        for label in labels:
            repo.record(number, "labeled", label, by="triage[bot]", at=at)
            said = repo.comment(number, label, by="bo")
            repo.comments[number][said.id] = replace(said, created_at=at, updated_at=(at := at + timedelta(hours=1)))

    for _ in range(20):
        if (status := await sync(ports, max_pages=9)).sync.complete:
            break

    threads = await ports.history.threads(status.repository)
    assert [(len(each.remarks), len(each.marks)) for each in threads] == [(10, 10)] * 24


async def test_a_long_listing_of_events_is_divided_and_loses_nothing_to_new_events(ports, repo, monkeypatch):
    labels = tuple(f"label {each}" for each in range(170))
    repo.open_issue("Busy", created_at=START)
    for hour, label in enumerate(labels):
        repo.record(1, "labeled", label, by="ana", at=START + timedelta(hours=hour))
    listing, jumps = ports.tracker.list_events, []

    async def shifting(*arguments, **options):
        repo.record(1, "assigned", "bo", by="ana")
        jumps.extend((page := await listing(*arguments, **options)).further)
        return page

    monkeypatch.setattr(ports.tracker, "list_events", shifting)
    [thread] = await ports.history.threads((await sync(ports)).repository)
    assert (len(jumps), {each.subject for each in thread.marks}) == (3, {*labels, "bo"})


async def test_a_label_with_no_name_does_not_stop_sync(ports, github, repo, monkeypatch):
    repo.label(repo.open_issue("It fails").number, "bug", by="ana")
    rendered = Render.event
    monkeypatch.setattr(Render, "event", lambda *given: rendered(*given) | {"label": {"name": None, "color": None}})
    assert (await sync(ports)).sync.complete


async def test_sync_drops_a_deleted_comment_and_keeps_a_type_and_a_merge(ports, repo):
    repo.open_issue("It fails", type="Bug")
    secret, _ = (repo.comment(1, body, by="bo") for body in ("My password", "Oops"))
    repo.merge(repo.open_pull_request("Retry", {"a": "b"}, body="A fix for #1").number)
    await sync(ports)
    del repo.comments[1][secret.id]
    repo.update(1, comment_count=1)

    [thread] = await ports.history.threads((await sync(ports)).repository)

    assert ([each.text for each in thread.remarks], thread.issue.type) == (["Oops"], "Bug")
    assert [each.state for each in thread.fixes] == ["merged"]
