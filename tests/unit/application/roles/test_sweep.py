import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.api import Requester, sweep_backlog, undo
from issuelens.application import inbox
from issuelens.domain.tracker.issues import Label
from tests.rigs.follow_up import FILES, WAITING, let_pass

ANA = Requester("cli", "ana")
TRACE = """TypeError: the token has no owner
    at refresh (auth.js:10:4)
    at login (auth.js:20:4)
    at run (app.js:3:1)"""


def found(report):
    lists = (report.duplicates, report.fixed, report.abandoned)
    return [[(each.number, each.original) if each.original else each.number for each in some] for some in lists]


@pytest.fixture
def sweep(wire):
    lens = wire().lens()

    async def sweep(**keywords):
        return await sweep_backlog(lens, "acme/widgets", ANA, **keywords)

    sweep.lens = lens
    return sweep


@pytest.fixture
def crashes(repo):
    for author, title in (("dee", "Login crashes"), ("eli", "Crash on sign-in"), ("fay", "Cannot log in")):
        repo.open_issue(title, TRACE, author=author)
    repo.open_issue("A dark theme", "It would be easier on the eyes.")
    let_pass(repo, 2000)


async def decide(lens, run_id, verdict):
    await inbox.decide(lens, run_id, "ana", **{verdict: (await inbox.docket_of(lens.ports.runs, run_id)).undecided})
    await inbox.carry_out(lens, run_id)


@pytest.mark.usefixtures("crashes")
async def test_a_group_waits_in_the_inbox_and_what_people_turn_down_never_returns(sweep, repo, tracker):
    result = await sweep(apply=True)
    duplicates, *others = found(result.report)
    assert (sorted(duplicates), others, tracker.writes) == ([(2, 1), (3, 1)], [[], []], [])
    assert "the same error in the same stack frames" in result.report.duplicates[0].why
    assert (await sweep(apply=True)).held == {}, "they are there already"

    await decide(sweep.lens, result.held[2], "approve")
    await decide(sweep.lens, result.held[3], "reject")
    assert (repo.originals, repo.issues[3].state) == ({2: 1}, "open")
    assert "the same problem as #1, so" in next(iter(repo.comments[2].values())).body
    await undo(sweep.lens, result.held[2], ANA)
    assert found((await sweep()).report) == [[], [], []]


@pytest.mark.usefixtures("crashes")
async def test_a_stale_proposal_gives_way_to_a_fresh_one(sweep, repo):
    await sweep(apply=True)
    repo.comment(2, "Also on Linux.", by="gus")
    assert list((await sweep(apply=True)).held) == [2]
    assert len(await sweep.lens.ports.runs.recent(status="held")) == 2


@pytest.mark.usefixtures("crashes")
async def test_a_reopened_issue_is_left_alone_unless_a_fix_had_closed_it(sweep, repo):
    repo.close(2, by="ana", commit="a" * 40)
    repo.close(3, "duplicate", by="ana")
    for number in (2, 3):
        repo.reopen(number, by="ana")
    result = await sweep(apply=True)
    assert (found(result.report)[0], list(result.held)) == ([(2, 1)], [2])


async def test_a_crash_is_found_again_below_frames_that_only_one_report_names(sweep, repo):
    def report(*calls):
        frames = (f"#{depth}  0x00005555557b4c5{depth} in {call}() ()" for depth, call in enumerate(calls))
        return "\n".join(["Thread 1 received signal SIGSEGV, Segmentation fault.", *frames])

    shared = ("Page::setModel", "View::View", "Window::addWallet")
    repo.open_issue("Crash while loading wallets", report(*shared), author="dee")
    repo.open_issue("Crash while loading many wallets", report("Proxy::sort", *shared))
    [finding] = (await sweep()).report.duplicates
    assert "both crash under Page::setModel" in finding.why


async def test_an_error_in_a_comment_is_evidence_and_reading_alike_is_not(sweep, repo):
    error = "cannot bind the listener while the proxy is off"
    repo.open_issue("Will not start with the proxy off", f'It says "{error}".', author="dee")
    repo.comment(
        repo.open_issue("Will not start when the proxy is off", "See the picture.").number, f"Error: {error}", by="ana"
    )
    repo.open_issue("Export to PDF drops images", "The images are missing from the export.", author="dee")
    repo.open_issue("Export to PDF drops tables", "The tables are missing from the export.")
    report = (await sweep()).report
    assert found(report)[0] == [(2, 1)] and error in report.duplicates[0].why
    assert (4, 3) in [(each.number, each.original) for each in report.worth_a_look]


@pytest.mark.parametrize(
    ("words", "by", "is_fixed"),
    [
        ("Thanks, it works now!", "reporter", True),
        ("I can't reproduce it anymore.", "reporter", True),
        ("This seems to be fixed in 2.1.", "reporter", True),
        ("Never mind, it works now.", "reporter", True),
        ("Upgrading to 2.1 fixed it, thanks!", "reporter", True),
        ("The problem went away after the update.", "reporter", True),
        ("My mistake. You can close this.", "reporter", True),
        ("It's working fine now.", "reporter", True),
        ("Resolved after upgrading.", "reporter", True),
        ("The issue is no longer present in 3.0", "reporter", True),
        ("It's not happening anymore.", "reporter", True),
        ("It stopped working again.", "reporter", False),
        ("Sync quit working after updating.", "reporter", False),
        ("I'm working now on a patch.", "reporter", False),
        ("The way it works now is confusing.", "reporter", False),
        ("It barely works now.", "reporter", False),
        ("Nothing fixed it.", "reporter", False),
        ("A restart temporarily fixes it.", "reporter", False),
        ("I fixed the typo in my report.", "reporter", False),
        ("Adding a lock solves the problem.", "reporter", False),
        ("It works now.", "dee", False),
        ("> It works now\n\nNot here.", "reporter", False),
        ("Let me know when it is fixed.", "reporter", False),
        ("It is not working now.", "reporter", False),
        ("It works now. But only with the workaround.", "reporter", False),
    ],
)
async def test_only_the_reporters_plain_word_counts_as_fixed(sweep, repo, words, by, is_fixed):
    repo.comment(repo.open_issue("Saving fails").number, words, by=by)
    assert found((await sweep()).report)[1] == [1] * is_fixed


async def test_a_merged_change_that_says_so_counts_until_someone_disagrees(sweep, repo):
    for title in ("Saving fails", "Printing hangs", "Icons blur", "Menus flicker"):
        repo.open_issue(title)
    repo.merge(repo.open_pull_request("Mend it", {"a": ""}, body="This is a fix for #1 and #3.").number)
    repo.open_pull_request("Try", {"b": ""}, body="Fixes #4")
    repo.commit({"c": ""}, message="Flush the spooler\n\nFixes issue #2.")
    repo.comment(3, "They still blur.", by="dee")
    first, second = (await sweep()).report.fixed
    assert (first.number, first.fixed_by, second.number, second.fixed_by[:6]) == (1, "pull request #5", 2, "commit")


async def test_the_evidence_names_a_branch_other_than_the_default(sweep, repo):
    repo.branches["experiment"] = repo.branches["main"]
    for base in ("main", "experiment"):
        issue = repo.open_issue(f"A fault on {base}")
        repo.merge(repo.open_pull_request("Mend it", {base: ""}, body=f"Fixes #{issue.number}", base=base).number)
    reasons = {each.number: each.why for each in (await sweep()).report.fixed}
    assert "merged into" not in reasons[1]
    assert reasons[3].endswith("It was merged into experiment, not into main.")


async def test_abandoned_takes_a_request_for_facts_and_silence(sweep, repo):
    repo.labels.append(Label(WAITING))
    repo.commit(FILES)
    for title in ("Saving fails", "Printing hangs", "Icons blur", "Menus flicker", "Old and quiet"):
        repo.open_issue(title)
    repo.comment(1, "Which version is this?", by="ana")
    repo.label(2, WAITING, by="ana")
    repo.comment(3, "Would you like to send a patch?", by="ana")
    repo.label(4, WAITING, by="ana")
    repo.comment(4, "I see it on 1.2.", by="dee")
    let_pass(repo, 31)
    repo.comment(repo.open_issue("Sound stutters").number, "Which version is this?", by="ana")
    assert sorted(found((await sweep()).report)[2]) == [1, 2]


@pytest.mark.usefixtures("crashes")
async def test_a_model_checks_each_candidate_once_within_the_budget(wire):
    model = ScriptedModel(always=lambda _: submit(agrees=False, evidence="The triggers differ."))
    lens = wire(model).lens()
    first = await sweep_backlog(lens, "acme/widgets", ANA, checks=1)
    assert len(model.conversations) == 1 and first.report.duplicates and "1 of at most 1" in first.notes[-1]

    last = await sweep_backlog(lens, "acme/widgets", ANA)
    assert last.report.duplicates == () and len(model.conversations) == len(last.report.opinions)


async def test_an_old_commit_counts_and_a_reverted_one_does_not(sweep, repo):
    for title in ("Saving fails", "Printing hangs"):
        repo.open_issue(title)
    repo.commit({"a": ""}, message="Flush first, which solves bug #1")
    sha = repo.commit({"b": ""}, message="Fix for #2")
    repo.commit({"b": "x"}, message=f'Revert "Fix for #2"\n\nThis reverts commit {sha}.')
    for count in range(300):
        repo.commit({"c": str(count)})
    assert found((await sweep()).report)[1] == [1]


async def test_an_answer_by_editing_is_an_answer_and_a_robots_comment_is_none(sweep, repo):
    for title in ("Saving fails", "Printing hangs"):
        repo.comment(repo.open_issue(title).number, "Which version is this?", by="ana")
    repo.edit(1, "It is 1.2.", by="reporter")
    repo.comment(2, "This issue is stale.", by="acme-triage-robot")
    let_pass(repo, 31)
    assert found((await sweep()).report)[2] == [2]


@pytest.mark.usefixtures("crashes")
async def test_an_issue_that_was_kept_open_is_not_proposed_on_another_ground(sweep, repo):
    await decide(sweep.lens, (await sweep(apply=True)).held[3], "reject")
    repo.comment(3, "It works now.", by="fay")
    assert found((await sweep()).report) == [[(2, 1)], [], []]


@pytest.mark.usefixtures("crashes")
async def test_a_closing_that_was_dismissed_on_github_is_not_found_from_another_machine(sweep, wire, repo):
    repo.suggestions.enabled = True
    repo.commit({".github/issuelens.yml": "version: 1\nsuggestions: true"})
    await sweep(apply=True)
    repo.suggestions.resolve(2, repo.suggestions.on_issue[2][0].id, approve=False)
    assert found((await sweep_backlog(wire().lens(), "acme/widgets", ANA)).report)[0] == [(3, 1)]
