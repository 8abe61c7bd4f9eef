import dataclasses
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.notifier import InMemoryNotifier
from issuelens.adapters.in_memory.wiki import InMemoryWiki
from issuelens.application.chat.respond import Request, Trigger, respond
from issuelens.application.roles.notify.job import NotifyJob
from issuelens.domain.clock import now
from issuelens.domain.errors import Forbidden, OutcomeUnknown, RateLimited, Unreachable, UpstreamFailed
from issuelens.domain.events.caps import CapReached
from issuelens.domain.events.queue import MAX_FAILURES, QueueItem
from issuelens.domain.grants import Requester
from tests.rigs.webhooks import comment_event, issue_event, push_event
from tests.rigs.wiki import keep_memory_in, merged, records


@pytest.fixture
def opened(repo):
    return issue_event(repo, repo.open_issue("Login fails", "It says the token expired."))


def seconds_until(job):
    return round((job.not_before - now()).total_seconds())


async def test_a_new_issue_is_triaged_once_however_often_it_is_delivered(desk, repo, model, opened, replies):
    desk = desk()
    job = await desk.deliver(opened, opened)
    await desk.deliver(opened, issue_event(repo, repo.issues[1]))

    assert (len(replies()), repo.issues[1].labels, model.calls) == (1, ("bug",), 1)
    assert await desk.jobs.counts() == {"done": 1}
    assert (await desk.lens.ports.runs.summary(job.run_id)).status == "completed"


async def test_a_burst_coalesces_and_loses_no_command(desk, repo, model, opened, replies):
    said = [("reporter", "One"), ("ana", "@issuelens triage"), ("reporter", "Two"), ("ana", "@issuelens retriage")]
    said += [("ana", "Thanks"), ("reporter", "Three"), ("outsider", "+1")]
    desk = desk()
    await desk.deliver(*(comment_event(repo, repo.comment(1, body, by=by)) for by, body in said))

    assert len(replies()) == 2
    replaced = ["took its place" in job.reason for job in desk.jobs.jobs.values() if job.kind == "event"]
    assert replaced == [True, False, True, False, False, False, False]


async def test_only_its_author_can_revive_a_comment_by_editing(desk, repo, model, opened):
    desk, comment = desk(), repo.comment(1, "It still fails", by="reporter")
    await desk.deliver(comment_event(repo, comment))
    edited = repo.edit_comment(1, comment.id, "It still fails in 1.4")

    assert await desk.deliver(comment_event(repo, edited, "edited", by="ana")) is None
    assert await desk.deliver(comment_event(repo, edited, "deleted")) is None
    assert await desk.deliver(comment_event(repo, repo.comment(1, "Built.", by="ci[bot]"))) is None
    assert model.calls == 1
    await desk.deliver(comment_event(repo, edited, "edited"))
    assert model.calls == 2


async def test_the_rest_of_a_half_written_proposal_follows_with_no_model_call(desk, tracker, repo, model, opened, fail):
    fail(tracker, "add_label", UpstreamFailed("GitHub is down."))
    desk = desk()
    job = await desk.deliver(opened)
    assert (job.state, job.reason, repo.issues[1].labels) == ("deferred", "GitHub is down.", ())

    assert (await desk.again(job)).state == "done"
    assert (repo.issues[1].labels, len(repo.comments[1]), model.calls) == (("bug",), 1, 1)


async def test_a_crash_between_two_writes_loses_neither(desk, tracker, repo, model, opened, fail):
    class Crash(BaseException):
        pass

    fail(tracker, "add_comment", Crash())
    desk = desk()
    [job] = await desk.accept(opened)
    with pytest.raises(Crash):
        await desk.again(job)
    repo.label(1, "p1", by="ana")  # so that the event alone would now be refused

    assert (await desk.again(job)).state == "done"
    assert (len(repo.comments[1]), model.calls) == (1, 1)


async def test_a_stale_proposal_is_made_again(desk, tracker, repo, model, opened, replies):
    def edited_meanwhile(_):
        repo.update(1, body="It is a proxy's certificate.")
        return submit(question="Which token?")

    model.steps.append(edited_meanwhile)
    desk = desk()
    job = await desk.deliver(opened)
    assert (job.state, replies()) == ("deferred", [])

    await desk.again(job)
    assert [each.partition("\n")[0] for each in replies()] == ["Which version?"]


@pytest.mark.parametrize("method", ["timeline", "add_comment"])
async def test_a_rate_limit_defers_for_as_long_as_it_says_and_never_parks(desk, tracker, opened, fail, replies, method):
    desk = desk()
    [job] = await desk.accept(opened)
    fail(tracker, method, *[RateLimited("Slow down.", retry_after=900)] * (MAX_FAILURES + 1))
    for _ in range(MAX_FAILURES + 1):
        job = await desk.again(job)
        assert (job.state, job.failures, seconds_until(job)) == ("deferred", 0, 900)

    assert ((await desk.again(job)).state, len(replies())) == ("done", 1)


@pytest.mark.parametrize(
    ("error", "tries", "reason"),
    [
        (Unreachable("GitHub is down."), MAX_FAILURES, "GitHub is down."),
        (Forbidden("The key hunter2-hunter2 is wrong."), 3, "The key ***REDACTED*** is wrong."),
        (KeyError("private words"), 3, "A bug in IssueLens (KeyError) stopped it; see the service's log."),
    ],
)
async def test_a_job_that_keeps_failing_is_parked_and_can_be_retried(
    desk, tracker, opened, fail, replies, error, tries, reason
):
    fail(tracker, "timeline", *[error] * tries)
    desk = desk(issuelens_model_api_key="hunter2-hunter2")
    job = await desk.deliver(opened)
    while job.state == "deferred":
        job = await desk.again(job)
    assert (job.state, job.failures, job.reason, replies()) == ("parked", tries, reason, [])

    await desk.jobs.retry(job.id)
    await desk.deliver(opened)
    assert len(replies()) == 1


async def test_a_job_that_keeps_killing_its_process_is_parked(desk, model, opened):
    desk = desk()
    [job] = await desk.accept(opened)
    assert ((await desk.worker.handle(replace(job, crashes=2))).state, model.calls) == ("parked", 0)


@given(st.lists(st.tuples(st.booleans(), st.none() | st.floats(0, 86_400)), min_size=MAX_FAILURES))
def test_failures_always_end_in_parking_and_no_wait_is_cut_short(failures):
    job = QueueItem(id="a", key="a", kind="event", subject="", task="{}")
    for transient, retry_after in failures:
        before, job = now(), job.failed("why", transient=transient, retry_after=retry_after)
        if job.state == "parked":
            break
        assert job.not_before >= before + timedelta(seconds=max(retry_after or 0, 1))
    assert job.state == "parked"


async def test_a_notification_in_doubt_is_never_sent_again(desk, opened, fail):
    desk = desk(notifier=(notifier := InMemoryNotifier()), recipients="team@example.org")
    mail = NotifyJob(channel="email", message="Login is broken.")
    proposal = await desk.lens.propose(mail, mail.grant(Requester("cli"), desk.lens.options.recipients))
    [job] = await desk.accept(opened)
    await desk.jobs.checkpoint(replace(job, run_id=proposal.run_id))
    fail(notifier, "send", OutcomeUnknown("The mail may have gone out."))

    assert (await desk.again(job)).state == "parked"
    assert ((await desk.again(job)).state, notifier.sent) == ("parked", [])


async def test_a_held_proposal_and_a_deleted_issue_end_their_jobs(desk, repo, opened, replies):
    desk = desk(issuelens_review=True)
    job = await desk.deliver(opened)
    assert (job.state, (await desk.lens.ports.runs.summary(job.run_id)).status, replies()) == ("done", "held", [])

    spam = issue_event(repo, repo.open_issue("Buy now"))
    repo.delete(2)
    job = await desk.deliver(spam)
    assert (job.state, "deleted" in job.reason) == ("done", True)


async def test_one_user_files_fifty_issues_in_a_minute(desk, repo, model, tracker):
    desk = desk()
    await desk.deliver(*(issue_event(repo, repo.open_issue(f"Flood {each}", author="eve")) for each in range(50)))

    deferred = await desk.jobs.listed()
    assert (await desk.jobs.counts(), model.calls) == ({"done": 20, "deferred": 30}, 20)
    assert all("ISSUELENS_DAILY_RUNS_PER_AUTHOR" in job.reason and seconds_until(job) > 86_000 for job in deferred)
    assert not {job.subject for job in deferred} & {str(ref) for _, ref, *_ in tracker.writes}

    assert (await desk.deliver(issue_event(repo, repo.open_issue("Sync fails", author="bo")))).state == "done"
    command = repo.comment(int(deferred[0].subject.partition("#")[2]), "@issuelens triage", by="ana")
    assert ((await desk.deliver(comment_event(repo, command))).state, model.calls) == ("done", 22)


async def test_the_caps_bind_a_workflow_too_and_refused_events_use_none(desk, repo, model, opened):
    desk = desk(issuelens_daily_runs_per_repository=1)
    await desk.deliver(*(comment_event(repo, repo.comment(1, "@issuelens plan", by="eve")) for _ in range(5)))
    assert (await desk.deliver(opened)).state == "done"

    def command():
        return Request(event=Trigger.for_comment(repo.issues[1].ref, repo.comment(1, "@issuelens triage", by="ana")))

    await respond(desk.lens, command())  # commands have an allowance of their own
    with pytest.raises(CapReached, match="ISSUELENS_DAILY_RUNS_PER_REPOSITORY"):
        await respond(desk.lens, command())
    assert model.calls == 2


async def test_the_history_follows_comments_even_those_that_call_for_no_job(desk, repo, opened):
    desk, said = desk(), repo.comment(1, "Stale.", by="stale[bot]")

    async def held():
        return [each.text for thread in await desk.lens.ports.history.threads(repo.info) for each in thread.remarks]

    await desk.deliver(comment_event(repo, said))
    await desk.deliver(comment_event(repo, said := repo.edit_comment(1, said.id, "Rotten."), "edited"))
    assert await held() == ["Rotten."]
    await desk.deliver(comment_event(repo, said, "deleted"))
    assert await held() == []


@pytest.mark.parametrize("removal", ["deleted", "transferred"])
async def test_events_keep_the_history_fresh(desk, repo, model, opened, removal):
    desk = desk()
    await desk.deliver(opened)
    edited = repo.update(1, title="Proxy fails", updated_at=now() + timedelta(seconds=1))
    await desk.deliver(issue_event(repo, edited, "edited"))
    assert [each.title for each in await desk.lens.ports.history.issues(repo.info)] == ["Proxy fails"]

    await desk.deliver(issue_event(repo, repo.close(1, by="ana"), "closed"), issue_event(repo, repo.issues[1], removal))
    assert (await desk.lens.ports.history.issues(repo.info), model.calls) == ([], 1)


async def test_a_first_start_leaves_the_backlog_and_a_later_one_catches_up(desk, repo, model, replies):
    last_week = now() - timedelta(days=6)
    for title in ("Backlog", "Commanded", "Reopened"):
        repo.open_issue(title, created_at=last_week)
    repo.close(3, by="ana")
    desk = desk()
    await desk.catch_up()
    assert desk.jobs.jobs == {}

    await desk.deliver(issue_event(repo, repo.open_issue("Delivered")))
    missed = [repo.open_issue(f"Missed {each}", author=f"user{each}").number for each in range(2)]
    repo.update(1, title="Backlog, edited")
    repo.comment(2, "@issuelens triage", by="ana")
    repo.reopen(3, by="ana")
    repo.open_pull_request("A change", {"a.py": ""})
    await desk.catch_up()
    await desk.catch_up()

    assert [len(replies(number)) for number in (1, 2, 3, 4, *missed)] == [0, 1, 0, 1, 1, 1]
    assert sorted(each.role for each in model.conversations) == ["issue-loop", *["triage"] * 4]
    await desk.deliver(issue_event(repo, repo.issues[missed[0]]))  # its delivery was only late
    assert model.calls == 5


async def test_a_catch_up_reads_every_page_and_a_failed_one_misses_nothing(desk, tracker, repo, opened, fail):
    desk = desk(model=None)
    await desk.deliver(opened)
    for each in range(130):
        repo.open_issue(f"Missed {each}")
    fail(tracker, "list_comments", UpstreamFailed("GitHub is down."))
    await desk.catch_up()

    [stalled] = await desk.jobs.listed()
    await desk.again(stalled)
    assert await desk.jobs.counts() == {"done": 2, "queued": 130}


async def test_a_repository_that_is_gone_or_no_longer_served_is_not_watched(desk, tracker, repo, opened):
    other = tracker.add_repository("acme/gadgets")
    desk = desk()
    await desk.deliver(opened, issue_event(other, other.open_issue("Sync fails")))
    desk.lens.options = dataclasses.replace(desk.lens.options, repositories=("acme/gadgets",))
    tracker.repositories.pop("acme/gadgets")

    await desk.catch_up()
    assert await desk.intake.watchlist.seen_until() == {}


@pytest.fixture
def wiki():
    wiki = InMemoryWiki()
    wiki.edit("acme/widgets", {"Home.md": "# Home\n"})
    return wiki


async def pushed(tracker, repo, pulls=1, **fields):
    before = await tracker.commit_sha("acme/widgets")
    for _ in range(pulls):
        merged(repo)
    return push_event(repo, before, await tracker.commit_sha("acme/widgets"), **fields)


async def test_a_push_records_each_merge_once_and_only_where_opted_in(desk, tracker, repo, wiki):
    model, push = ScriptedModel(records("First"), records("Second"), records("Missed")), await pushed(tracker, repo, 2)
    assert await desk(model=model, wiki=wiki).deliver(push) is None

    desk = desk(["acme/widgets"], model=model, wiki=wiki)
    assert await desk.deliver(await pushed(tracker, repo, 0, branch="feature")) is None
    await desk.deliver(push, push)
    merged(repo)
    await desk.catch_up()

    page = wiki.files("acme/widgets")["Home.md"].decode()
    assert page.index("First") < page.index("Second") < page.index("Missed")
    assert (model.calls, await desk.jobs.listed()) == (3, [])


async def test_merges_queue_by_wiki_and_a_forced_push_records_none(desk, tracker, repo, wiki):
    keep_memory_in(repo, "acme/Handbook")
    desk = desk(["acme/*"], wiki=wiki)
    job = await desk.deliver(await pushed(tracker, repo, forced=True))
    assert (job.state, "forced" in job.reason, len(desk.jobs.jobs)) == ("done", True, 1)

    [job] = await desk.accept(await pushed(tracker, repo))
    await desk.again(job)
    assert [each.key for each in await desk.jobs.listed(["queued"])] == ["acme/handbook:wiki"]


async def test_a_model_outage_defers_a_merge_and_a_doubt_parks_it(desk, tracker, repo, wiki, fail):
    model = ScriptedModel(submit(needs_review=True, reason="It contradicts a page."), records("Redis"))
    fail(model, "converse", Unreachable("The model is down."))
    desk = desk(["acme/*"], model=model, wiki=wiki)
    await desk.deliver(await pushed(tracker, repo))

    [job] = await desk.jobs.listed(["deferred"])
    job = await desk.again(job)
    assert (job.state, "It contradicts a page." in job.reason) == ("parked", True)
    assert (await desk.again(job)).state == "done"
    assert b"Redis" in wiki.files("acme/widgets")["Home.md"]
