import asyncio
import dataclasses
import random
from collections import Counter
from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from issuelens.adapters.in_memory import tracker as in_memory
from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.application.history import consult_history, sync_repository
from issuelens.domain.errors import RateLimited
from issuelens.domain.grants import Requester
from issuelens.domain.history.mirror import SyncState
from issuelens.ports.tracker import Quota
from tests.rigs.history import START, fill
from tests.rigs.triage import named, propose_triage, triage


class Metered(in_memory.InMemoryTracker):
    """Counts listings and searches, which can run out."""

    def __init__(self, login="issuelens[bot]"):
        super().__init__(login)
        self.calls = Counter()
        self.quota = Quota(5000, 5000)

    async def _listed(self, kind, page):
        page = await page
        await asyncio.sleep(0.001)
        if not self.quota.remaining:
            raise RateLimited("The quota is used up; wait.")
        self.calls[kind] += 1
        self.quota = Quota(self.quota.limit, self.quota.remaining - 1)
        return dataclasses.replace(page, quota=self.quota)

    async def list_issues(self, *arguments, **options):
        return await self._listed("issues", super().list_issues(*arguments, **options))

    async def list_events(self, *arguments, **options):
        return await self._listed("events", super().list_events(*arguments, **options))

    async def list_comments(self, *arguments, **options):
        return await self._listed("comments", super().list_comments(*arguments, **options))

    async def search_issues(self, *arguments, **options):
        self.calls["search"] += 1
        return await super().search_issues(*arguments, **options)


@pytest.fixture
def tracker(monkeypatch):
    monkeypatch.setattr(in_memory, "_PAGE_SIZE", 10)
    return Metered()


@pytest.fixture
def lens(wire):
    return wire().lens()


def similar(proposal):
    return [int(each["issue"].partition("#")[2]) for each in proposal.report["similar"]]


async def mirrored(lens, repo):
    return {issue.number: issue for issue in await lens.ports.history.issues(repo.info)}


async def threads(lens, repo):
    held = await lens.ports.history.threads(repo.info)
    return {each.issue.number: sorted(remark.text for remark in each.remarks) for each in held}


def written(repo):
    return {number: sorted(each.body for each in repo.comments[number].values()) for number in repo.issues}


def discuss(repo, count, days=1000, seed=0):
    chance = random.Random(seed)
    for place in range(count):
        said = repo.comment(chance.choice(list(repo.issues)), f"Comment {place}", by="bo")
        at = START + timedelta(days=chance.randrange(days))
        repo.comments[said.issue_number][said.id] = replace(said, created_at=at, updated_at=at)


@pytest.mark.parametrize("days", [1, 5, 1000])
async def test_every_comment_arrives_however_often_sync_stops_and_however_many_share_a_second(lens, repo, days):
    fill(repo, 12)
    discuss(repo, 200, days)
    for _ in range(40):
        if (await sync_repository(lens.ports, repo.info, max_pages=8)).sync.complete:
            break
    assert await threads(lens, repo) == written(repo)


async def test_sync_waits_out_a_short_limit(lens, tracker, repo, monkeypatch):
    fill(repo, 12)
    discuss(repo, 40)
    listing, limits = tracker.list_comments, [RateLimited("Too fast.", retry_after=0.01)]

    async def limited(*arguments, **options):
        if limits:
            raise limits.pop()
        return await listing(*arguments, **options)

    monkeypatch.setattr(tracker, "list_comments", limited)
    assert (await sync_repository(lens.ports, repo.info)).sync.complete


async def test_old_comments_that_come_with_a_transferred_issue_are_read(lens, repo):
    repo.comment(repo.open_issue("Here").number, "New", by="bo")
    await sync_repository(lens.ports, repo.info)
    said = repo.comment(repo.open_issue("Moved here").number, "Old", by="bo")
    repo.comments[2][said.id] = replace(said, created_at=START, updated_at=START)

    await sync_repository(lens.ports, repo.info)

    assert await threads(lens, repo) == {1: ["New"], 2: ["Old"]}


async def test_the_closest_match_is_checked_once_while_the_listings_are_read(lens, tracker, repo, monkeypatch):
    await propose_triage(lens, repo.open_issue("Upload stalls"))
    checked, reading, listing, checks = asyncio.Event(), tracker.issue, tracker.list_issues, []

    async def issue(ref):
        if ref.number == 1:
            checks.append(checked.set())
        return await reading(ref)

    async def list_issues(*arguments, **options):
        await asyncio.wait_for(checked.wait(), 30)
        return await listing(*arguments, **options)

    monkeypatch.setattr(tracker, "issue", issue)
    monkeypatch.setattr(tracker, "list_issues", list_issues)
    advice = await consult_history(
        lens.reader(Requester("cli"), repo.info.name), repo.info, repo.open_issue("Upload stalls")
    )
    assert (advice.similar[0].issue.number, len(checks)) == (1, 1)


async def test_a_released_mirror_gains_its_comments_from_triages_alone(lens, repo):
    fill(repo, 12)
    discuss(repo, 60)
    released = {"synced_at": START, "issues": {"newest": START}, "comments_to": START, "comments_complete": True}
    await lens.ports.history.remember(repo.info, list(repo.issues.values()), sync=msgspec.convert(released, SyncState))

    for _ in range(3):
        await propose_triage(lens, repo.issues[1])

    assert await threads(lens, repo) == written(repo)


async def test_the_mirror_keeps_edits_closings_and_what_pull_requests_say_they_fix(lens, repo):
    repo.open_issue("Upload stalls")
    said = repo.comment(1, "Me too", by="bo")
    merged, withdrawn = (repo.open_pull_request("Retry", {"a": "b"}, body="Fixes #1").number for _ in range(2))
    await sync_repository(lens.ports, repo.info)
    repo.edit_comment(1, said.id, "Me too, on Linux")
    repo.label(1, "bug", by="ana")
    repo.merge(merged)
    repo.update(withdrawn, body="See #1")
    repo.close(1, by="ana", commit="abc123")

    await sync_repository(lens.ports, repo.info)

    [thread] = await lens.ports.history.threads(repo.info)
    assert [each.text for each in thread.remarks] == ["Me too, on Linux"]
    assert [(each.pull, each.state, each.quote) for each in thread.fixes] == [(merged, "merged", "Fixes #1")]
    assert (thread.closing.subject, thread.last_set("label", "Bug").actor) == ("abc123", "ana")


async def test_a_first_triage_reads_ten_pages_adds_a_search_and_says_what_it_covered(lens, tracker, repo):
    fill(repo, 150, labelled_by="ana")
    proposal = await propose_triage(lens, repo.open_issue(repo.issues[1].title))

    assert tracker.calls == {"issues": 7, "events": 2, "comments": 1, "search": 1}
    assert similar(proposal)[0] == 1
    assert "covers the 70 issues updated last; `issuelens sync acme/widgets` reads the rest" in proposal.notes[0]


async def test_a_first_triage_takes_at_most_a_quarter_of_the_remaining_quota(lens, tracker, repo):
    fill(repo, 150)
    tracker.quota = Quota(60, 20)
    await propose_triage(lens, repo.open_issue("Anything"))
    assert 15 <= tracker.quota.remaining < 19


async def test_a_warm_triage_costs_a_page_of_each_listing_and_finds_what_was_filed_just_before(lens, tracker, repo):
    fill(repo, 150, labelled_by="ana")
    await sync_repository(lens.ports, repo.info)
    await propose_triage(lens, repo.open_issue("Warming up"))
    tracker.calls.clear()
    first = repo.open_issue("Zeppelin mode crashes")

    proposal = await propose_triage(lens, repo.open_issue("Zeppelin mode crashes"))

    assert (similar(proposal), proposal.notes) == ([first.number], ())
    assert tracker.calls == {"issues": 1, "events": 1, "comments": 1}


async def test_concurrent_triages_share_a_catch_up(lens, tracker, repo):
    issues = [repo.open_issue(f"Problem {number}") for number in range(8)]
    await asyncio.gather(*(propose_triage(lens, each) for each in issues))
    assert tracker.calls["issues"] <= 3


async def test_a_triage_goes_on_with_what_it_has_when_listing_fails(lens, tracker, repo):
    await propose_triage(lens, repo.open_issue("Upload stalls"))
    tracker.quota = Quota(60, 0)
    proposal = await propose_triage(lens, repo.open_issue("Upload stalls"))
    assert similar(proposal) == [1]
    assert "could not be read: The quota is used up" in proposal.notes[0]


async def test_a_deleted_original_is_never_named(lens, repo):
    await propose_triage(lens, repo.open_issue("Upload stalls"))
    repo.delete(1)
    proposal = await propose_triage(lens, repo.open_issue("Upload stalls"))
    assert (similar(proposal), proposal.effects) == ([], ())


async def test_a_triage_learns_of_a_duplicate_that_was_closed_since(lens, repo):
    repo.open_issue("Sending files hangs")
    await propose_triage(lens, repo.open_issue("Upload stalls"))
    repo.comment(2, "Duplicate of #1", by="ana")
    repo.close(2, "duplicate", by="ana")

    await propose_triage(lens, third := repo.open_issue("Upload stalls"))

    assert (await lens.ports.history.advise(repo.info, third)).similar[0].duplicate_of == 1


async def test_sync_leaves_half_the_quota_and_goes_on_where_it_stopped(lens, tracker, repo):
    fill(repo, 150)
    tracker.quota = Quota(20, 20)
    status = await sync_repository(lens.ports, repo.info)
    assert (tracker.quota.remaining, status.issues, status.sync.complete) == (10, 100, False)
    repo.update(1, title="Edited meanwhile")
    tracker.quota = Quota(20, 20)

    status = await sync_repository(lens.ports, repo.info)

    assert status.summary == "The history of acme/widgets is complete, with 150 issues."
    assert await mirrored(lens, repo) == repo.issues
    assert tracker.calls["issues"] <= 17


async def test_a_sync_that_fails_midway_keeps_its_pages(lens, tracker, repo):
    fill(repo, 100)
    tracker.quota = Quota(-10, 4)  # so that it does not stop by itself
    with pytest.raises(RateLimited):
        await sync_repository(lens.ports, repo.info)
    tracker.quota = Quota(5000, 5000)

    await sync_repository(lens.ports, repo.info)

    assert await mirrored(lens, repo) == repo.issues
    assert tracker.calls["issues"] == 11


async def test_a_burst_of_changes_too_long_for_a_triage_is_left_to_the_next_sync(lens, repo):
    fill(repo, 120)
    await sync_repository(lens.ports, repo.info)
    for number in list(repo.issues):
        repo.label(number, "bug", by="ana")
    assert "updated last" in (await propose_triage(lens, repo.issues[1])).notes[0]

    await sync_repository(lens.ports, repo.info)

    assert await mirrored(lens, repo) == repo.issues


@pytest.mark.parametrize("afresh", [False, True])
async def test_sync_follows_edits_relabelling_transfers_and_deletions(lens, tracker, repo, afresh, monkeypatch):
    if afresh:
        monkeypatch.setattr("issuelens.application.history.sync._ALWAYS_SWEEP_UP_TO", 0)
    fill(repo, 30)
    await sync_repository(lens.ports, repo.info)
    repo.update(1, body="Edited")
    repo.label(2, "bug", by="ana")
    repo.transfer(3, tracker.add_repository("acme/elsewhere"))
    repo.delete(4)

    await sync_repository(lens.ports, repo.info, afresh=afresh)

    assert await mirrored(lens, repo) == repo.issues
    assert len(repo.issues) == 28


@pytest.mark.parametrize("login", ["issuelens[bot]", "ana"])
async def test_our_own_writes_are_not_learned_from(wire, tracker, repo, login):
    tracker.login = login
    lens = wire(ScriptedModel(always=submit(labels=named("bug"), assignees=named("bo")))).lens()
    await triage(lens, repo.open_issue("Upload stalls at night"), "assign bo")
    repo.label(1, "p1", by="ana")
    assert (repo.issues[1].labels, repo.issues[1].assignees) == (("bug", "p1"), ("bo",))

    report = (await propose_triage(lens, repo.open_issue("Upload stalls at night"))).report

    assert ([each["name"] for each in report["labels"]], list(report["owners"])) == (["p1"], [])


@pytest.mark.parametrize(("labelled_by", "written"), [("ana", 2), ("issuelens[bot]", 0)])
async def test_after_a_lost_database_labels_that_may_be_ours_are_only_suggested(lens, repo, labelled_by, written):
    fill(repo, 150, labelled_by=labelled_by)
    proposal = await propose_triage(lens, repo.open_issue("Login token and password", "session cookie logout"))
    assert proposal.report["labels"][0]["name"] == "area-auth"
    assert len(proposal.effects) == written
