import asyncio

import msgspec
import pytest

from issuelens.adapters.in_memory.coding import InMemoryDrafts, InMemoryGit, InMemoryMemory, InMemoryWorkflows
from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.adapters.in_memory.sandbox import InMemorySandbox, InMemoryWorkspace
from issuelens.adapters.sandbox.fetch import VaultedWeb
from issuelens.application import inbox
from issuelens.application.chat.respond import Request, respond
from issuelens.application.roles.fix.job import FixJob, carry_out, fix_enabled, fix_grant
from issuelens.application.roles.fix.scan import ScanJob, scan_grant
from issuelens.application.undo import undo
from issuelens.domain import errors
from issuelens.domain.fix.verification import Execution
from issuelens.domain.grants import Requester
from issuelens.domain.plan.verdict import ACTION_PLAN
from issuelens.domain.refs import IssueRef
from issuelens.domain.stamps import Stamp, stamped
from issuelens.entrypoints.cli.output import outcome_json
from issuelens.ports.coding import CodingPorts
from tests.rigs.coding import MEND, NEW_TEST, PROJECT, WRITE_TEST, execute, hand_in, operator

ISSUE, ANA = IssueRef("acme/widgets", 1), Requester("command", "ana")
# What redaction would alter, were a patch ever to pass through it.
AS_SAVED = f"\ufeffSAMPLE = 'ghp_{'a' * 36}'\n{PROJECT['stats.py']}".replace("\n", "\r\n")
GOOD = (WRITE_TEST, MEND, hand_in())
WORKER = {"actions": {"workflow": "worker.yml", "ref": "main", "profiles": ["editor", "researcher"]}}


def unittest(arguments, files):
    """Judges the sample project as its real tests would."""
    source, new_test = files["stats.py"].content, files.get("tests/test_half.py")
    half_fails = new_test and b"1.5" in new_test.content and not (b" / " in source or b"1.5" in source)
    whole_fails = b"1.5" in source and not arguments[2:]
    return Execution(1, "AssertionError") if half_fails or whole_fails else Execution(0, "OK")


@pytest.fixture(autouse=True)
def issue(repo):
    repo.commit(PROJECT | {"stats.py": AS_SAVED})
    return repo.open_issue("mean([1, 2]) is 1", "It should be 1.5.")


@pytest.fixture
def workflows():
    return InMemoryWorkflows()


@pytest.fixture
def loop(wire, tracker, workflows):
    """Lenses that share one database, unless `fresh`."""
    memory, shared = InMemoryMemory(), wire().database()

    def loop(*steps, project=None, settings=None, fresh=False, always=None, **keys):
        workshop = CodingPorts(
            operator=operator(project, **keys),
            sandbox=InMemorySandbox(python3=unittest),
            git=InMemoryGit(tracker),
            drafts=InMemoryDrafts(tracker),
            workflows=workflows,
            web=VaultedWeb({}),
            memory=memory,
            poll_seconds=0.001,
        )
        database = {} if fresh else {"database": shared}
        return wire(ScriptedModel(*steps, always=always), workshop=workshop, **database, **settings or {}).lens()

    return loop


async def go(lens, **job):
    return await carry_out(lens, FixJob(ISSUE, **job), fix_grant(ANA, ISSUE))


async def preview(lens, **job):
    return await lens.propose(FixJob(ISSUE, **job), fix_grant(ANA, ISSUE))


def assert_published_once(repo):
    [pull] = repo.pull_requests.values()
    assert (pull.draft, pull.labels) == (True, ("copilot-finds", "sample-verification-added"))
    assert set(repo.branches) == {"main", pull.head_ref, "verification/pr-2"}
    assert len(repo.comments[1]) == 1
    return pull


async def test_words_that_put_the_command_off_hold_in_any_language(loop, tracker):
    lens = loop(WRITE_TEST, MEND, hand_in(limits=[{"quote": "noch nicht ausführen", "forbids": ["everything"]}]))
    requester = Requester("command", "ana", "bitte noch nicht ausführen")
    await carry_out(lens, FixJob(ISSUE, guidance=requester.words), fix_grant(requester, ISSUE))
    assert tracker.writes == [] and set(tracker["acme/widgets"].branches) == {"main"}


async def test_a_verified_fix_becomes_one_draft(loop, repo):
    repo.comment(1, stamped("Use true division.", Stamp(ACTION_PLAN)), by="issuelens[bot]")
    lens = loop(WRITE_TEST, MEND, execute("write_file", path="scratch.txt", content="x"), hand_in(summary="Hi @ana"))
    proposal = await preview(lens)
    repo.comments[1].clear()
    assert all(each.changed for each in await lens.apply(proposal))
    pull = assert_published_once(repo)
    fixed, sample = (repo.commits[repo.branches[name]] for name in (pull.head_ref, "verification/pr-2"))
    assert b" / " in fixed["stats.py"] and "scratch.txt" not in fixed
    assert b" // " in sample["stats.py"] and b"AssertionError" in sample["VERIFICATION.md"]
    assert all("[skip ci]" in repo.log[sha].message for name, sha in repo.branches.items() if name != "main")
    assert pull.body.startswith("Fixes #1\n\nHi `@ana`")
    assert "[skip ci]" not in pull.body and "squash" in pull.body  # a merge's message may be made from it
    prompt = lens.ports.model.conversations[0].prompt
    assert "Use true division." in prompt and "Name tests after the behaviour." in prompt


@pytest.mark.parametrize("fresh", [False, True])
async def test_repeating_duplicates_nothing_even_with_a_lost_database(loop, repo, fresh):
    await go(loop(*GOOD))
    proposal, receipts = await go(lens := loop(fresh=fresh))
    assert_published_once(repo)
    assert (proposal.report["outcome"], lens.ports.model.calls) == ("exists", 0)
    assert all(each.outcome == "completed" and not each.changed for each in receipts)


async def test_a_second_command_is_told_of_the_draft(loop, repo):
    for comment in (5, 5, 6, 6):
        await go(loop(*GOOD), command=f"acme/widgets#1:{comment}:go")
    assert [each.body[:24] for each in repo.comments[1].values()] == [
        "[Draft pull request #2](",
        "There is a draft already",
    ]


async def test_the_report_links_the_draft_and_can_be_undone(loop, repo):
    proposal, _ = await go(lens := loop(*GOOD))
    [report] = repo.comments[1].values()
    assert f"]({repo.pull_requests[2].url}) has a fix" in report.body and "`verification/pr-2`" in report.body
    await undo(lens, proposal.run_id, ANA)
    assert repo.comments[1][report.id].body.startswith("_Withdrawn")


async def test_apply_writes_what_the_preview_showed_without_the_model(loop, repo):
    await preview(loop(*GOOD))
    assert not repo.pull_requests
    await go(lens := loop())
    assert lens.ports.model.calls == 0
    assert repo.commits[assert_published_once(repo).head_sha]["stats.py"].decode() == AS_SAVED.replace("//", "/")


@pytest.mark.parametrize("failing", ["open_draft", "create_label", "label_draft", "unlabel_draft"])
async def test_a_publication_that_broke_off_is_finished(loop, repo, failing):
    async def fail(*_):
        raise errors.UpstreamFailed("GitHub failed.")

    setattr((lens := loop(*GOOD)).ports.workshop.drafts, failing, fail)
    assert any(each.failed for each in (await go(lens))[1])
    repo.commit({"later.txt": "the base moves on"})
    assert not any(each.failed for each in (await go(loop()))[1])
    assert_published_once(repo)


async def test_two_racing_runs_open_one_draft(loop, repo):
    lenses = [
        loop(WRITE_TEST, execute("edit_file", path="stats.py", old="//", new=new), hand_in()) for new in ("/", "/ ")
    ]
    proposals = [await preview(each, again=True) for each in lenses]
    await asyncio.gather(*(lens.apply(proposal) for lens, proposal in zip(lenses, proposals, strict=True)))
    assert_published_once(repo)


async def test_a_closed_draft_is_tried_again_only_on_request(loop, repo):
    await go(loop(*GOOD))
    repo.close(2, by="ana")
    scanned = await loop().propose(ScanJob("acme/widgets"), scan_grant(ANA, "acme/widgets"))
    assert "#1 skipped: it has pull request #2" in scanned.answer
    await go(loop(*GOOD))
    assert len({pull.head_ref for pull in repo.pull_requests.values()}) == 2


async def test_a_branch_that_no_run_made_is_left_alone(loop, repo):
    repo.commit({"theirs.txt": "x"}, (await preview(loop(*GOOD))).report["branch"])
    with pytest.raises(errors.Conflict, match="delete it"):
        await go(loop())


def write(path, content="x"):
    return execute("write_file", path=path, content=content)


def with_file(path, content="x"):
    return [WRITE_TEST, MEND, write(path, content)], hand_in("stats.py", "tests/test_half.py", path)


@pytest.mark.parametrize(
    ("steps", "verdict", "why"),
    [
        ([WRITE_TEST, write("stats.py", PROJECT["stats.py"] + "# tried")], hand_in(), "still fails"),
        ([write("tests/test_half.py", NEW_TEST.replace("1.5", "1")), MEND], hand_in(), "passes without the fix"),
        ([WRITE_TEST, write("stats.py", "return 1.5")], hand_in(), "breaks the project's other tests"),
        ([MEND], hand_in(), "adds no test"),
        ([WRITE_TEST, MEND], hand_in(summary="Fixes #1, and closes #7."), "would close acme/widgets#7"),
        (*with_file("tests/test_whole.py", None), "deletes the test tests/test_whole.py"),
        ([WRITE_TEST], hand_in(), "nothing but tests"),
        ([], submit(title="None", summary="It needs a decision."), "It needs a decision."),
        (*with_file(".github/workflows/ci.yml"), "is protected"),
        (*with_file("Deploy/keys.py"), "is protected"),
        (*with_file("Makefile"), "outside the allowed paths"),
        (*with_file("a.py", f"token = 'ghp_{'a' * 36}'"), "gains a secret"),
        (*with_file("a.py", "admin = False # \u202e"), "invisible character"),
    ],
)
async def test_an_unverified_patch_opens_nothing(loop, repo, steps, verdict, why):
    lens = loop(*steps, always=verdict, project={"allowed-paths": ["*.py", "*.yml"], "protected-paths": ["deploy/"]})
    proposal, receipts = await go(lens)
    assert why in proposal.answer
    assert (proposal.report["outcome"], receipts, list(repo.branches)) == ("unverified", [], ["main"])


async def test_an_edit_that_is_left_out_gets_one_objection(loop, repo):
    lens = loop(write("tests/__init__.py", ""), WRITE_TEST, MEND, write("AGENTS.md"), hand_in(), hand_in())
    await go(lens)
    [objection] = [each.error.message for each in lens.ports.model.results if each.error]
    assert objection.startswith("You changed AGENTS.md, but `files` leaves that out.")
    assert repo.commits[assert_published_once(repo).head_sha]["AGENTS.md"].decode() == PROJECT["AGENTS.md"]


@pytest.mark.parametrize(("files", "forgotten"), [([], "stats.py,"), (["stats.py"], "tests/test_half.py,")])
async def test_a_model_that_forgot_a_file_is_told_which(loop, repo, files, forgotten):
    await go(lens := loop(WRITE_TEST, MEND, submit(title="Fix", summary="Done.", files=files), hand_in()))
    assert f"You changed {forgotten}" in lens.ports.model.results[2].error.message
    assert_published_once(repo)


def with_sample(loop, program, **fields):
    verdict = hand_in(**{"sample_files": ["sample.sh"], "sample_command": ["sh", "sample.sh"]} | fields)
    lens = loop(WRITE_TEST, MEND, write("sample.sh", "mean 1 2"), always=verdict, tools={"bash": ["sh"]})
    lens.ports.require_coding().sandbox.programs["sh"] = program
    return lens


def coloured_sample(_, files):
    fixed = b" / " in files["stats.py"].content and "sample.sh" in files
    return Execution(int(not fixed), f"\x1b[1;31mmean\x1b(B\x1b[m is \x1b]8;;x\x07{1.5 if fixed else 1}\x1b[K")


async def test_a_sample_is_run_both_ways_and_published_beside_the_fix_without_colours(loop, repo):
    await preview(with_sample(loop, coloured_sample))
    await go(loop())
    pull, [report] = assert_published_once(repo), repo.comments[1].values()
    assert "sample.sh" not in repo.commits[pull.head_sha]
    assert repo.commits[repo.branches["verification/pr-2"]]["sample.sh"] == b"mean 1 2"
    assert "\nmean is 1\n" in report.body and "\nmean is 1.5\n" in report.body


@pytest.mark.parametrize(
    ("code", "fields", "why"),
    [
        (0, {}, "does not fail without the fix"),
        (1, {}, "sample fails with the fix"),
        (0, {"sample_files": ["stats.py"]}, "new files of its own"),
        (0, {"sample_command": ["perl"]}, "allowed programs"),
    ],
)
async def test_a_sample_that_shows_nothing_opens_nothing(loop, repo, code, fields, why):
    proposal, _ = await go(with_sample(loop, lambda *_: Execution(code), **fields))
    assert why in proposal.answer and not repo.pull_requests


async def test_a_test_inside_the_source_file_verifies_a_fix(loop, repo):
    source, test = "fn half() -> f64 {\n    BUG\n}\n", "#[cfg(test)]\nmod tests {}\n"
    repo.commit({"src/lib.rs": source})
    lens = loop(write("src/lib.rs", source.replace("BUG", "0.5") + test), hand_in("src/lib.rs", selection=[]))
    lens.ports.require_coding().sandbox.programs["python3"] = lambda _, files: Execution(
        int(all(each in files["src/lib.rs"].content for each in (b"BUG", b"mod tests")))
    )
    await go(lens)
    assert repo.commits[repo.branches["verification/pr-2"]]["src/lib.rs"].decode() == source + test


async def test_a_selection_cannot_stand_in_for_a_failing_test(loop):
    idle = write("tests/test_half.py", NEW_TEST.replace("1.5", "1"))
    lens = loop(idle, write("new.py"), always=hand_in("new.py", "tests/test_half.py", selection=["new.py"]))
    lens.ports.workshop.sandbox.programs["python3"] = lambda argv, files: Execution(
        int(not set(argv[2:]) <= set(files))
    )
    assert "only the selection fails" in (await go(lens))[0].answer


async def test_a_model_that_gives_up_is_heard(loop):
    proposal, _ = await go(loop(MEND, hand_in(), submit(title="None", summary="It needs a decision.")))
    assert proposal.answer.endswith("It needs a decision.")


async def test_a_test_command_that_never_started_is_no_failure(loop):
    proposal, _ = await go(loop(WRITE_TEST, MEND, always=hand_in(), project={"test": ["pytest"]}))
    assert "did not start" in proposal.answer


async def test_the_model_hears_why_and_may_try_again(loop, repo):
    await go(lens := loop(WRITE_TEST, write("stats.py", "# no"), hand_in(), write("stats.py", "a / b"), hand_in()))
    assert "still fails with the fix.\nAssertionError" in lens.ports.model.results[2].error.message
    assert_published_once(repo)


async def test_a_command_that_fails_is_answered_once(loop, repo):
    for _ in range(2):
        await go(loop(submit(title="None", summary="Cannot reproduce.")), command="acme/widgets#1:5:go")
    [comment] = repo.comments[1].values()
    assert comment.body.startswith("No verified fix was found, so nothing was opened. Cannot reproduce.")


async def test_only_the_operator_enables_it(wire, loop, tracker, repo):
    other = tracker.add_repository("acme/other").open_issue("Bug").ref
    assert [fix_enabled(loop().ports, name) for name in ("ACME/Widgets", "acme/other")] == [True, False]
    assert not fix_enabled(wire().lens().ports, "acme/widgets")
    with pytest.raises(errors.Refused, match="off for acme/other"):
        await loop().propose(FixJob(other), fix_grant(ANA, other))
    with pytest.raises(errors.Refused, match="ISSUELENS_OPERATOR_CONFIG"):
        await go(wire().lens())
    with pytest.raises(errors.Refused, match="edit: false"):
        await go(loop(tools={"edit": False}))
    with pytest.raises(errors.Misconfigured, match="fix the operator's `setup`"):
        await go(loop(project={"setup": [["npm", "ci"]]}))
    repo.commit({".github/issuelens.yml": "version: 1\nlimits: {disable: [code]}"})
    assert "policy turns off" in (await go(loop()))[0].answer


@pytest.mark.parametrize("project", [None, WORKER])
async def test_without_a_sandbox_nothing_is_paid_for(loop, workflows, project):
    async def problem():
        return "The sandbox needs `bwrap`."

    (lens := loop(*GOOD, project=project)).ports.workshop.sandbox.problem = problem
    with pytest.raises(errors.Misconfigured, match="bwrap"):
        await go(lens)
    assert (lens.ports.model.calls, workflows.dispatched) == (0, [])


async def test_set_up_gets_the_operators_hosts(loop, monkeypatch):
    async def set_up(_, argv, *, seconds, hosts):
        return Execution(1, f"Tried {hosts[0]}.\nSee the log.")

    monkeypatch.setattr(InMemoryWorkspace, "set_up", set_up)
    with pytest.raises(errors.Misconfigured, match=r"Tried packages\.example\.\nSee the log"):
        await go(loop(project={"setup": [["npm", "ci"]], "setup-hosts": ["packages.example"]}))


@pytest.mark.parametrize("change", ["paths", "repository", "issue"])
async def test_a_stored_proposal_is_checked_again(loop, repo, change):
    proposal = await preview(loop(*GOOD))
    if change == "issue":
        repo.update(1, body="Never mind.")
    keys = {"paths": {"project": {"protected-paths": ["stats.py"]}}, "repository": {"repositories": {}}}
    receipts = await loop(**keys.get(change, {})).apply(proposal)
    assert not any(each.changed for each in receipts)
    assert list(repo.branches) == ["main"]


async def test_a_label_that_a_person_removed_stays_away(loop, repo):
    await go(loop(*GOOD))
    repo.unlabel(2, "copilot-finds", by="ana")
    await go(loop())
    assert repo.issues[2].labels == ("sample-verification-added",)


def crash(_):
    raise errors.Unreachable("The model went away.")


async def test_a_crashed_run_wakes_with_its_edits_and_notes(loop, repo):
    for steps in ([WRITE_TEST, Call("emit_note", {"note": "Floor division."})], [MEND]):
        with pytest.raises(errors.Unreachable):
            await go(loop(*steps, crash))
    await go(lens := loop(Call("get_events"), hand_in()))
    assert "Floor division." in lens.ports.model.conversations[0].prompt
    assert [each.get("hand", "note") for each in lens.ports.model.results[0].result] == [
        "write_file",
        "note",
        "edit_file",
    ]
    assert_published_once(repo)


async def test_work_on_an_older_base_is_not_replayed(loop, repo):
    with pytest.raises(errors.Unreachable):
        await go(loop(WRITE_TEST, MEND, crash))
    repo.commit({"stats.py": "# newer\n" + PROJECT["stats.py"]})
    assert (await go(loop(always=hand_in())))[0].report["outcome"] == "unverified"


async def test_file_hands(loop, repo):
    repo.commit({"dos.txt": "a\r\nb\r\n", "image.png": b"\xff"})
    steps = [execute("edit_file", path="dos.txt", old="a\nb", new="a\nc"), execute("read_file", path="dos.txt", line=2)]
    steps += [execute("read_file", path=path) for path in ("../x", "image.png", "none")]
    steps += [execute("edit_file", path="stats.py", old="values", new="v"), execute("run_tests")]
    await go(lens := loop(*steps, WRITE_TEST, MEND, hand_in("dos.txt", "stats.py", "tests/test_half.py")))
    said = [each.result or each.error.message for each in lens.ports.model.results]
    for text, part in zip(
        said[1:], ["1 lines from line 2 of 2]\nc", "relative", "not UTF-8", "no file", "3 times", "OK"], strict=False
    ):
        assert part in text
    assert repo.commits[repo.pull_requests[2].head_sha]["dos.txt"] == b"a\r\nc\r\n"


async def test_edits_keep_what_the_model_is_not_shown(loop, repo):
    repo.commit({"mixed.txt": "a\r\nb\nc\n"})
    rewrite = write("stats.py", "def mean(values):\n    return sum(values) / len(values)\n")
    edit = execute("edit_file", path="mixed.txt", old="b\nc", new="b\nd")
    await go(loop(WRITE_TEST, rewrite, edit, hand_in("mixed.txt", "stats.py", "tests/test_half.py")))
    files = repo.commits[repo.pull_requests[2].head_sha]
    assert files["stats.py"] == b"\xef\xbb\xbfdef mean(values):\r\n    return sum(values) / len(values)\r\n"
    assert files["mixed.txt"] == b"a\r\nb\nd\n"


async def test_a_page_of_long_lines_ends_early_and_says_so(loop, repo):
    repo.commit({"wide.txt": "".join(f"{number:0>99}\n" for number in range(400))})
    await go(lens := loop(execute("read_file", path="wide.txt"), submit(answer=".")), profile="researcher")
    head, *lines = lens.ports.model.results[0].result.split("\n")
    assert (head, list(map(int, lines))) == ("[163 lines from line 1 of 400]", list(range(163)))


async def test_memory_lasts_between_runs_within_its_rules(loop):
    kept = [("notes.md", "Tests need no network."), ("run.sh", "x"), ("../a.md", "x"), ("a.md", "##vso[task.x]")]
    steps = [execute("remember", path=path, content=content) for path, content in kept]
    await go(lens := loop(*steps, submit(answer="Done."), tools={"cache-memory": True}), profile="researcher")
    assert [each.success for each in lens.ports.model.results[:4]] == [True, False, False, False]
    steps = [execute("recall", path="notes.md"), execute("recall", path="a.md"), Call("list_tools")]
    await go(lens := loop(*steps, submit(answer="Done."), tools={"cache-memory": True}), profile="researcher")
    recalled, absent, listed, _ = lens.ports.model.results
    assert recalled.result in lens.ports.model.conversations[0].prompt
    assert not absent.success and "write_file" not in listed.result


@pytest.mark.parametrize(("publishable", "offered"), [(False, False), (True, True)])
async def test_a_public_repository_gets_only_publishable_credentials(loop, publishable, offered):
    keys = {"credentials": {"docs": {"hosts": ["docs.example"], "publishable": publishable}}}
    keys["tools"] = {"azure-devops": {"org": "acme", "publishable": publishable}}
    await go(lens := loop(Call("list_tools"), submit(answer="."), **keys), profile="researcher")
    assert [name in lens.ports.model.results[0].result for name in ("http_fetch", "wit_get_work_item")] == [offered] * 2


def sorting(number, category="actionable", confidence="high"):
    return {"number": number, "category": category, "confidence": confidence, "reason": "Because."}


async def scan(lens):
    proposal = await lens.propose(ScanJob("acme/widgets"), scan_grant(ANA, "acme/widgets"))
    await lens.apply(proposal)
    return proposal


async def test_scan_picks_only_what_it_is_sure_of_and_was_shown(loop, repo):
    for title in ("Unsure", "Taken", "Wish"):
        repo.open_issue(title)
    repo.open_pull_request("Mend it", {"a": "b"}, body="Fixes #3")
    doubtful = [sorting(3), sorting(99), sorting(2, confidence="medium"), sorting(2), sorting(4, "feature-request")]
    assert (await scan(loop(submit(issues=doubtful)))).report["picked"] is None
    assert (await scan(lens := loop(submit(issues=[*doubtful, sorting(1)])))).report["picked"] == 1
    assert "Taken" not in lens.ports.model.conversations[0].prompt
    assert not any(repo.comments.values())


async def test_scan_comments_once_if_the_operator_wants(loop, repo):
    for category in ("needs-info", "too-large"):
        await scan(loop(submit(issues=[sorting(1, category)]), project={"scan-comments": True}))
    [comment] = repo.comments[1].values()
    assert "`triage/needs-info`. Because." in comment.body


@pytest.mark.parametrize("fresh", [False, True])
async def test_scan_leaves_an_issue_that_beat_the_fixer_until_it_changes(loop, repo, fresh):
    await go(loop(submit(title="None", summary="Too hard."), fresh=fresh))
    assert "found no fix" in (await scan(loop())).answer
    repo.update(1, body="With steps.")
    assert (await scan(loop(submit(issues=[sorting(1)])))).report["picked"] == 1


async def test_the_models_notes_neither_show_nor_erase_a_failed_fix(loop):
    await go(loop(submit(title="None", summary="Too hard."), fresh=True))
    steps = [execute("remember", path=path, content="[]") for path in (".setbacks", "notes.md")]
    await go(lens := loop(*steps, submit(answer="."), tools={"cache-memory": True}, fresh=True), profile="researcher")
    assert [each.success for each in lens.ports.model.results[:2]] == [False, True]
    assert ".setbacks" not in lens.ports.model.conversations[0].prompt
    assert "found no fix" in (await scan(loop())).answer


@pytest.mark.parametrize("fresh", [False, True])
async def test_scan_gives_up_on_an_issue_whose_runs_keep_stopping(loop, fresh):
    for _ in range(3):
        assert (await scan(loop(submit(issues=[sorting(1)])))).report["picked"] == 1
        with pytest.raises(errors.Unreachable):
            await go(loop(crash, fresh=fresh))
    assert "#1 skipped: 3 runs stopped" in (await scan(loop())).answer


async def worker_output(loop, *steps, **job):
    proposal = await preview(loop(*steps, project=WORKER, fresh=True), here=True, **job)
    return msgspec.json.encode(outcome_json(proposal, None))


async def started(workflows, count=1):
    while len(workflows.dispatched) < count:
        await asyncio.sleep(0.001)
    return workflows.dispatched[-1]


def finish(dispatched, result=None, state="completed"):
    dispatched.result, dispatched.run = result, msgspec.structs.replace(dispatched.run, state=state)


async def test_a_workers_patch_is_verified_here_after_a_restart(loop, repo, workflows):
    result = await worker_output(loop, *GOOD)
    stopped = asyncio.create_task(go(loop(project=WORKER), guidance="Be brief."))
    worker = await started(workflows)
    await asyncio.sleep(0.1)
    stopped.cancel()
    resumed = asyncio.create_task(go(loop(project=WORKER, fresh=True), guidance="Be brief."))
    repo.comment(1, "Me too.", by="stranger")
    finish(worker, result)
    await resumed
    assert [each.inputs | {"correlation_id": ""} for each in workflows.dispatched] == [
        {"correlation_id": "", "issue": "1", "profile": "editor", "task": "Be brief."}
    ]
    assert repo.commits[repo.pull_requests[2].head_sha]["stats.py"].decode() == AS_SAVED.replace("//", "/")
    assert repo.pull_requests[2].labels == ("copilot-finds", "sample-verification-added")


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        (b"values) / len", b"values) // (len", "still fails"),
        (b'"stats.py"', b'".github/workflows/x.yml"', "is protected"),
        (b'"replaces":""', b'"replaces":"0"', "has changed on the default branch"),
        (b'"verified"', b'"unverified"', "No verified fix"),
        (b"acme/widgets#1", b"acme/widgets#7", "another issue"),
        (b"{", b"[", "malformed"),
    ],
)
async def test_a_workers_word_counts_for_nothing(loop, repo, workflows, old, new, why):
    result = (await worker_output(loop, *GOOD)).replace(old, new)
    task = asyncio.create_task(go(loop(project=WORKER)))
    finish(await started(workflows), result)
    [ending] = await asyncio.gather(task, return_exceptions=True)
    assert why in (str(ending) if isinstance(ending, errors.InvalidResponse) else ending[0].answer)
    assert list(repo.branches) == ["main"]


async def test_a_failed_worker_is_reported_and_the_next_request_starts_another(loop, workflows):
    task = asyncio.create_task(go(loop(project=WORKER), profile="researcher"))
    finish(await started(workflows), state="failed")
    assert "The worker ended as failed" in (await task)[0].answer
    task = asyncio.create_task(go(loop(project=WORKER), profile="researcher"))
    finish(await started(workflows, 2), await worker_output(loop, submit(answer="It floors."), profile="researcher"))
    assert (await task)[0].answer == "It floors."


@pytest.mark.parametrize(("since", "outcome"), [("", "verified"), ("expired", "delegated"), ("moved", "delegated")])
async def test_a_finished_worker_is_used_only_while_its_patch_holds(loop, repo, workflows, since, outcome):
    result, lens = await worker_output(loop, *GOOD), loop(project=WORKER)
    await lens.apply(await preview(lens))
    finish(workflows.dispatched[0], None if since == "expired" else result)
    if since == "moved":
        repo.commit({"stats.py": PROJECT["stats.py"]})
    assert (await preview(lens)).report["outcome"] == outcome


async def test_a_worker_is_cancelled_by_undo_and_by_the_deadline(loop, workflows):
    lens = loop(project=WORKER)
    await lens.apply(proposal := await preview(lens))
    await undo(lens, proposal.run_id, ANA)
    with pytest.raises(errors.TimedOut):
        await go(loop(project=WORKER, settings={"issuelens_deadline_seconds": 0.1}))
    assert [each.run.state for each in workflows.dispatched] == ["cancelled", "cancelled"]


@pytest.mark.parametrize("other", [{"ref": "next"}, {"workflow": "deploy.yml"}, {"profiles": ["researcher"]}])
async def test_only_the_allowed_worker_is_started(loop, workflows, other):
    proposal = await preview(loop(project=WORKER))
    [receipt] = await loop(project={"actions": WORKER["actions"] | other}).apply(proposal)
    assert (receipt.cause, workflows.dispatched) == ("refused", [])


async def test_a_run_that_never_appears_is_unknown_and_a_changed_issue_starts_no_second(loop, repo, workflows):
    lens, start = loop(project=WORKER), workflows.dispatch

    async def lost(*_):
        pass

    async def edited_meanwhile(*arguments):
        await start(*arguments)
        repo.update(1, body="Something else.")

    workflows.dispatch = lost
    [receipt] = (await go(lens))[1]
    assert (receipt.outcome, "run-name" in receipt.message) == ("unknown", True)
    workflows.dispatch = edited_meanwhile
    with pytest.raises(errors.Conflict, match="since its worker started"):
        await go(lens)
    with pytest.raises(errors.InvalidInput, match="4,000 characters"):
        await go(lens, guidance="x" * 4001)
    assert [each.run.state for each in workflows.dispatched] == ["cancelled"]


async def test_the_writer_refuses_what_no_role_should_propose(loop, repo):
    proposal = await preview(lens := loop(*GOOD))
    push, _, create, *_ = proposal.effects
    replace = msgspec.structs.replace
    forged = (replace(push, commit=replace(push.commit, message="Run CI")), replace(create, label="lgtm2", after=None))
    receipts = await lens.apply(replace(proposal, effects=forged))
    assert [each.message for each in receipts] == [
        "its commit lacks [skip ci]",
        "that is not one of the pipeline's labels",
    ]


async def test_policy_can_still_take_things_away(loop, repo):
    proposal = await preview(lens := loop(*GOOD))
    repo.commit({".github/issuelens.yml": "version: 1\nlimits: {skip_authors: [reporter]}"})
    assert not any(each.changed for each in await lens.apply(proposal))
    repo.commit({".github/issuelens.yml": "version: 1\nlimits: {never_label: [copilot-*]}"})
    await lens.apply(proposal)
    assert repo.pull_requests[2].labels == ("sample-verification-added",)


RESEARCH = submit(steps=[{"job": "research", "targets": ["acme/widgets"]}])
QUESTION = "Have a researcher review the rounding in acme/widgets."


async def test_chat_asks_a_researcher_here_with_no_issue(loop):
    lens = loop(RESEARCH, execute("read_file", path="stats.py"), submit(answer="It floors."))
    assert (await respond(lens, Request(QUESTION, channel="chat"))).text.startswith("It floors.")
    assert "sum(values) //" in lens.ports.model.results[1].result


@pytest.mark.parametrize("review", [False, True])
async def test_chat_delegates_to_a_researcher_with_no_issue(loop, workflows, review):
    lens = loop(RESEARCH, project=WORKER, settings={"issuelens_review": review})
    result = {"subject": "acme/widgets", "answer": "It floors.", "report": {"outcome": "researched"}, "effects": []}

    async def ask():
        reply = await respond(lens, Request(QUESTION, channel="chat"))
        if not review:
            return reply.text
        [held] = reply.runs
        assert not workflows.dispatched
        docket = await inbox.decide(lens, held.proposal.run_id, "ana", approve=[held.proposal.effects[0].id])
        await inbox.carry_out(lens, docket.run.id)
        return (await inbox.collect(lens, docket))[0].answer

    async with asyncio.TaskGroup() as tasks:
        asking = tasks.create_task(ask())
        finish(worker := await started(workflows), msgspec.json.encode(result))
    assert asking.result().startswith("It floors.")
    assert (worker.inputs["issue"], worker.inputs["profile"], worker.inputs["task"]) == ("", "researcher", QUESTION)
