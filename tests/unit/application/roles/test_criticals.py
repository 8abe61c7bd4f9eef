import asyncio
import json
import re
from collections import Counter
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.adapters.in_memory.wiki import InMemoryWiki
from issuelens.application.roles.criticals import window
from issuelens.application.roles.criticals.job import CriticalsJob, criticals_grant
from issuelens.domain.clock import now
from issuelens.domain.criticals.heat import Activity, Criteria, parse_hours
from issuelens.domain.errors import InvalidInput, InvalidResponse, LimitExceeded, RateLimited
from issuelens.domain.grants import Requester

REMARK = "This also happens to me on the latest release."
POLICY = "version: 1\ninstructions:\n  criticality:\n    path: c.md\n"


def finding(number, kind="blocking", priority="High", **more):
    return {"number": number, "kind": kind, "priority": priority, "summary": "It is broken.", **more}


def discuss(repo, number, *logins, body=REMARK, days_ago=0):
    for login in logins:
        comment, at = repo.comment(number, body, by=login), now() - timedelta(days=days_ago)
        repo.comments[number][comment.id] = replace(comment, created_at=at, updated_at=at)


def hot_issue(repo, title="Saving hangs", **fields):
    issue = repo.open_issue(title, **fields)
    discuss(repo, issue.number, "u1", "u2", "u1", "u2")
    return issue


def numbers(proposal):
    return [each["issueNumber"] for each in proposal.report["criticalIssuesSummary"]]


@pytest.fixture
def scan(wire):
    async def scan(model=None, words="", label=False, **job):
        lens = wire(model).lens()
        grant = criticals_grant(Requester("cli", words=words), "acme/widgets", label=label)
        proposal = await lens.propose(CriticalsJob("acme/widgets", guidance=words, **job), grant)
        await lens.apply(proposal)
        return proposal

    return scan


async def test_the_report_has_the_fixed_shape_and_ends_the_answer(scan, repo):
    hot_issue(repo)
    repo.open_issue('Upgrade "breaks" start-up', labels=("bug",))
    repo.open_issue("Old", created_at=now() - timedelta(hours=25))
    repo.open_issue("A change", is_pull_request=True)
    repo.close(repo.open_issue("Done").number, by="ana")
    model = ScriptedModel(submit(critical=[finding(2, "regression")]))

    proposal = await scan(model)

    report = json.loads(proposal.answer.rpartition("\n")[2])
    assert list(report) == [
        *("title", "timeFrame", "totalIssues", "criticalIssues", "overallSummary"),
        *("criticalIssuesSummary", "allIssues"),
    ]
    assert (report["timeFrame"], report["totalIssues"], report["criticalIssues"]) == ("Last 24 hours", 2, 2)
    assert report["criticalIssuesSummary"][0] == {
        "issueNumber": 2,
        "url": repo.issues[2].url,
        "title": 'Upgrade "breaks" start-up',
        "summary": "It is broken.",
        "labels": "High, bug",
    }
    assert list(report["allIssues"][0]) == ["issueNumber", "url", "title"]
    assert model.calls == 1


async def test_without_a_model_it_counts_the_signals_and_says_so(scan, repo):
    hot_issue(repo)
    for title in ("Bots talk", "Only plus ones", "One fan who also comments", "Fan and commenter", "Labelled"):
        repo.open_issue(title, labels=("p1",))
    discuss(repo, 2, "u1", "u2", "ci[bot]", "ci[bot]")
    discuss(repo, 3, "u1", "u2", "u3", "u4", body="+1")
    for number, fan in ((4, "u1"), (5, "u2")):
        discuss(repo, number, "u1", "reporter", "u1", "reporter")
        repo.react(number, "+1", by=fan)

    proposal = await scan()

    assert sorted(numbers(proposal)) == [1, 5]
    assert "only hot issues" in proposal.report["overallSummary"]


@pytest.mark.parametrize(
    ("author", "state", "hot"), [("u9", "open", True), ("reporter", "open", False), ("u9", "closed", False)]
)
async def test_a_live_similar_report_by_another_user_is_a_signal(scan, repo, author, state, hot):
    text = ("Login fails, token expired", "AuthError: the token expired before it was issued")
    for other in ("Dark theme for the sidebar", "Typo in the manual", "Export to CSV", "Slow start on Windows"):
        repo.open_issue(other, created_at=now() - timedelta(days=30))
    repo.open_issue(*text, author=author, state=state, created_at=now() - timedelta(days=9))
    issue = repo.open_issue(*text, thumbs_up=2)

    assert numbers(await scan()) == [issue.number] * hot


async def test_comments_from_before_the_window_count(scan, repo):
    repo.open_issue("Old and busy", created_at=now() - timedelta(days=90))
    discuss(repo, 1, "u1", "u2", "u3", days_ago=60)
    discuss(repo, 1, "u1")
    assert numbers(await scan()) == [1]


async def test_a_thousand_issues_are_all_judged_from_listings_alone(scan, tracker, repo, monkeypatch):
    for number in range(1, 1001):
        repo.open_issue(f"Report {number}", created_at=now() - timedelta(days=9), updated_at=now())
        if number % 10 == 0:
            discuss(repo, number, "u1", "u2", "u3", "u4", days_ago=5)
    monkeypatch.setattr(tracker, "timeline", None)
    seen = Counter()

    def judge(conversation):
        batch = [int(each) for each in re.findall(r"^## Issue #(\d+)", conversation.prompt, re.MULTILINE)]
        seen.update(batch)
        return submit(critical=[finding(number) for number in batch if number == 777])

    proposal = await scan(ScriptedModel(always=judge))

    assert seen == Counter(range(1, 1001))
    assert numbers(proposal) == [777, *range(10, 1001, 10)]
    assert len(proposal.report["allIssues"]) == 1000


async def test_words_and_policy_move_the_window_and_the_counted_thresholds(scan, repo):
    repo.commit({".github/issuelens.yml": POLICY, "c.md": "One comment makes an issue hot."})
    repo.open_issue("Secret title", created_at=now() - timedelta(days=3))
    discuss(repo, 1, "u1", days_ago=3)
    repo.update(1, updated_at=now() - timedelta(days=3))
    model = ScriptedModel(submit(hours=168, min_comments=1, min_signals=1), submit())

    proposal = await scan(model, "Look at the last week.")

    assert (numbers(proposal), proposal.report["timeFrame"]) == ([1], "Last 7 days")
    prompt = model.conversations[0].prompt
    assert "last week" in prompt and "One comment" in prompt and "Secret title" not in prompt
    assert (await scan(ScriptedModel(submit(hours=168)), hours=1)).report["timeFrame"] == "Last hour"


@pytest.mark.parametrize(("words", "expected"), [("", [1]), ("Typos are critical, hangs are not.", [2])])
async def test_only_people_can_add_criteria_or_rule_a_hot_issue_out(scan, repo, words, expected):
    hot_issue(repo)
    repo.open_issue("Typo")
    repo.open_issue("Quiet")
    verdict = submit(critical=[finding(2, "custom"), finding(3, "hot"), finding(99)], excluded=[1])

    assert numbers(await scan(ScriptedModel(*[submit()] * bool(words), verdict), words)) == expected


async def test_labelling_narrows_the_grant_to_the_critical_issues(scan, repo):
    for title in ("Broken", "Fine", "Corrected"):
        repo.open_issue(title)
    repo.label(3, "p1", by="ana")
    repo.unlabel(3, "p1", by="ana")
    found = [finding(1, labels=["p1", "lgtm", "made-up"]), finding(2, "hot", labels=["p1"]), finding(3, labels=["p1"])]

    proposal = await scan(ScriptedModel(submit(critical=found)), label=True)

    assert [issue.labels for issue in repo.issues.values()] == [("p1",), (), ()]
    assert proposal.grant.targets == ("acme/widgets#1",)
    assert [each.what for each in proposal.refusals] == ["#1 label lgtm", "#1 label made-up", "#3 label p1"]


async def test_a_scan_that_was_not_asked_to_label_writes_nothing(scan, tracker, repo):
    repo.open_issue("Broken")
    await scan(ScriptedModel(submit(critical=[finding(1, labels=["p1"])])))
    assert tracker.writes == []


async def test_without_a_model_only_a_named_label_is_added_and_never_past_unread_policy(scan, tracker, repo):
    hot_issue(repo)
    assert "name the label" in " ".join((await scan(label=True)).notes)
    await scan(words="label the critical ones p1", label=True)
    await scan(label=True, labels=["p1"])
    repo.commit({".github/issuelens.yml": POLICY, "c.md": "Only data loss is critical."})
    proposal = await scan(label=True, labels=["bug"])

    assert [argument for *_, argument in tracker.writes] == ["p1"]
    assert "were not read" in proposal.report["overallSummary"]


async def test_invalid_policy_stops_its_own_part(scan, tracker, repo):
    hot_issue(repo)
    repo.commit({".github/issuelens.yml": POLICY.replace("criticality", "labeling")})
    assert numbers(await scan(label=True, labels=["p1"])) == [1]
    repo.commit({".github/issuelens.yml": POLICY})
    proposal = await scan(label=True, labels=["p1"])

    assert (proposal.report["criticalIssues"], tracker.writes) == (0, [])
    assert "c.md" in proposal.report["overallSummary"]


async def test_a_failed_batch_is_reported_and_a_dead_model_fails_early(scan, repo):
    for number in range(600):
        repo.open_issue(f"Report {number}")

    proposal = await scan(ScriptedModel(*[submit()] * 23))
    assert "incomplete: 25 issues" in proposal.report["overallSummary"]
    dead = ScriptedModel()
    with pytest.raises(InvalidResponse):
        await scan(dead)
    assert dead.calls < 24


async def test_batches_that_the_provider_turns_away_are_judged_one_by_one(scan, repo):
    class TakesTwoAtOnce(ScriptedModel):
        arrived = busy = 0
        all_arrived, free = asyncio.Event(), asyncio.Event()

        async def converse(self, conversation):
            self.arrived += 1
            if self.arrived == 12:
                self.all_arrived.set()
            if self.busy == 2:
                await self.free.wait()
                raise RateLimited("Too many requests.")
            self.busy += 1
            await self.all_arrived.wait()
            await asyncio.sleep(0.005)
            await super().converse(conversation)
            self.busy -= 1
            if not self.busy:
                self.free.set()

    for number in range(300):
        repo.open_issue(f"Report {number}")

    proposal = await scan(model := TakesTwoAtOnce(always=submit()))

    assert (proposal.incomplete, model.calls) == (False, 12)


async def test_a_window_past_the_limit_is_refused(scan, repo, monkeypatch):
    monkeypatch.setattr(window, "MAX_ISSUES", 1)
    repo.open_issue("One"), repo.open_issue("Two")
    with pytest.raises(LimitExceeded, match="shorter"):
        await scan()


def test_periods():
    assert [parse_hours(text) for text in ("12h", " 7D", "2 w")] == [12, 168, 336]
    for text in ("", "0h", "-1d", "7", "999999w", "soon"):
        with pytest.raises(InvalidInput):
            parse_hours(text)


people = st.sampled_from(["reporter", "u1", "u2", "u3"])


@given(
    st.lists(st.tuples(people | st.just("ci[bot]"), st.sampled_from(["+1", REMARK])), max_size=6),
    st.sets(st.sampled_from(["u1", "u2", "u3"])),
    st.integers(0, 6),
    st.builds(
        Criteria, min_supporters=st.integers(1, 4), min_comments=st.integers(1, 5), min_signals=st.integers(1, 3)
    ),
    st.integers(1, 3),
)
def test_reading_more_never_overturns_a_decision(comments, fans, read, criteria, reports):
    repo = InMemoryTracker().add_repository("a/b")
    repo.open_issue("Title")
    thread = tuple(repo.comment(1, body, by=login) for login, body in comments)
    for fan in fans:
        repo.react(1, "+1", by=fan)
    partial = Activity(repo.issues[1], thread[read:])
    whole = Activity(repo.issues[1], thread, True, tuple(repo.reactions[1, None]), reports)

    assert not whole.is_undecided(criteria)
    assert partial.is_undecided(criteria) or partial.is_hot(criteria) == whole.is_hot(criteria)


async def test_the_model_reads_what_the_wiki_says_is_critical(wire, repo):
    wiki, model = InMemoryWiki(), ScriptedModel(submit())
    wiki.edit("acme/widgets", {"Severity.md": "Export is a core function, so its failure is blocking."})
    repo.open_issue("Export fails")

    grant = criticals_grant(Requester("cli"), "acme/widgets")
    await wire(model, wiki=wiki).lens().propose(CriticalsJob("acme/widgets"), grant)

    assert "Export is a core function" in model.conversations[0].prompt
