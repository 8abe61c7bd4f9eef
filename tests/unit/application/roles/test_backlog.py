import asyncio

import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.repository import user
from issuelens.application.roles.triage.backlog import triage_backlog
from issuelens.domain.errors import InvalidInput, RateLimited
from issuelens.domain.grants import Requester
from issuelens.domain.runs import Usage
from issuelens.domain.stamps import Stamp, stamped
from issuelens.domain.triage.backlog import is_triaged

LABEL = submit(labels=[{"name": "bug"}])


class MeteredModel(ScriptedModel):
    async def converse(self, conversation):
        conversation.on_usage(Usage("metered", 900, 100))
        await super().converse(conversation)


@pytest.fixture
def five(repo):
    return [repo.open_issue(f"Problem {number}") for number in range(5)]


async def run(lens, **options):
    return await triage_backlog(lens, "acme/widgets", Requester("cli"), **options)


def numbers(result):
    return [step.issue.number for step in result.steps]


@pytest.mark.parametrize(
    ("act", "we_are", "triaged"),
    [
        (lambda repo: repo.label(1, "bug", by="ana"), "app[bot]", True),
        (lambda repo: repo.assign(1, "bo", by="ana"), "app[bot]", True),
        (lambda repo: repo.comment(1, "Which version?", by="ana"), None, True),
        (lambda repo: repo.comment(1, "From before stamps.", by="app[bot]"), "app[bot]", True),
        (
            lambda repo: repo.comment(1, stamped("Hi", Stamp("x")), by="github-actions[bot]"),
            "github-actions[bot]",
            True,
        ),
        (lambda repo: repo.comment(1, "Welcome!", by="github-actions[bot]"), "github-actions[bot]", False),
        (lambda repo: repo.label(1, "bug", by="reporter"), "app[bot]", False),
        (lambda repo: repo.label(1, "bug", by="labeler[bot]"), "app[bot]", False),
        (lambda repo: repo.comment(1, "Me too", by="stranger"), "app[bot]", False),
        (lambda repo: repo.comment(1, "@issuelens triage", by="ana"), "app[bot]", False),
    ],
)
async def test_what_counts_as_triaged(tracker, repo, act, we_are, triaged):
    issue = repo.open_issue("Problem")
    act(repo)
    assert is_triaged(issue, await tracker.timeline(issue.ref), we_are and user(we_are)) == triaged


async def test_it_takes_only_open_untriaged_issues(wire, repo, five):
    repo.commit({".github/issuelens.yml": "version: 1\nlimits:\n  skip_authors: [robot]\n"})
    repo.label(1, "p1", by="ana")
    repo.close(2, by="ana")
    repo.update(3, locked=True)
    repo.open_issue("A change", is_pull_request=True)
    repo.open_issue("Nightly failed", author="robot")

    result = await run(wire(ScriptedModel(always=LABEL)).lens(), apply=True)

    assert numbers(result) == [5, 4]
    assert [number for number, issue in repo.issues.items() if "bug" in issue.labels] == [4, 5]
    assert result.summary == "2 triaged."


async def test_it_resumes_where_the_limit_stopped_it(wire, five):
    model = ScriptedModel(always=LABEL)
    lens = wire(model).lens()

    results = [await run(lens, apply=True, limit=3) for _ in range(3)]

    assert [numbers(each) for each in results] == [[5, 4, 3], [2, 1], []]
    assert [bool(each.stopped) for each in results] == [True, False, False]
    assert (model.calls, results[2].summary) == (5, "No open issue waits for triage.")
    assert len((await run(lens, again=True)).steps) == 5


async def test_applying_a_preview_asks_again_only_about_what_has_changed(wire, tracker, repo, five):
    model = ScriptedModel(always=LABEL)
    lens = wire(model).lens()
    await run(lens)
    assert tracker.writes == []
    repo.update(1, body="More facts")
    repo.comment(2, "More facts", by="reporter")

    await run(lens, apply=True)

    assert (model.calls, len(tracker.writes)) == (7, 5)


async def test_other_instructions_do_not_reuse_a_preview(wire, five):
    model = ScriptedModel(always=LABEL)
    lens = wire(model).lens()
    await run(lens)
    await triage_backlog(lens, "acme/widgets", Requester("cli", words="Be strict."))
    assert model.calls == 10


async def test_it_stops_short_of_the_token_budget(wire, five):
    result = await run(wire(MeteredModel(always=LABEL)).lens(), token_budget=3500)
    assert (len(result.steps), result.tokens, result.interrupted) == (3, 3000, False)
    assert "3,500 tokens" in result.summary


async def test_a_budget_that_cannot_be_counted_is_not_ignored(wire, five):
    result = await run(wire(ScriptedModel(always=LABEL)).lens(), token_budget=10**9)
    assert len(result.steps) == 1 and "no token counts" in result.stopped


async def test_one_bad_verdict_stops_nothing_but_three_in_a_row_do(wire, five):
    lens = wire(ScriptedModel(*[submit(matches=7)] * 3, always=LABEL)).lens()
    assert (await run(lens, apply=True)).summary == "4 triaged, 1 failed."
    assert numbers(await run(lens, apply=True)) == [5]

    result = await run(wire(ScriptedModel()).lens())
    assert (len(result.steps), result.interrupted) == (3, True)


async def test_a_rate_limit_keeps_what_was_done(wire, repo, five):
    def limited(_):
        raise RateLimited("The quota is used up; try later.")

    result = await run(wire(ScriptedModel(LABEL, always=limited)).lens(), apply=True)

    assert (numbers(result), result.interrupted, repo.issues[5].labels) == ([5], True, ("bug",))
    assert "quota" in result.summary


async def test_an_archived_repository_is_refused_at_once(wire, repo, five):
    repo.info = type(repo.info)("github.example", 1, "acme/widgets", archived=True)
    with pytest.raises(InvalidInput, match="archived"):
        await run(wire().lens())


async def test_it_syncs_first_so_that_no_triage_needs_a_search(wire, tracker, repo, monkeypatch):
    for number in range(1100):
        repo.open_issue(f"Problem {number}")
    monkeypatch.setattr(tracker, "search_issues", None)
    assert (await run(wire().lens(), limit=2)).summary.startswith("2 triaged.")


async def test_after_the_first_issue_several_are_judged_at_once(wire, five):
    others = asyncio.Barrier(4)

    class Meeting(ScriptedModel):
        async def converse(self, conversation):
            if self.calls:
                await asyncio.wait_for(others.wait(), 20)
            await super().converse(conversation)

    result = await run(wire(Meeting(always=LABEL)).lens(), apply=True)

    assert (numbers(result), result.summary) == ([5, 4, 3, 2, 1], "5 triaged.")
