import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.application.roles.plan import PLAN_KINDS, PlanJob
from issuelens.application.undo import undo
from issuelens.domain.errors import InvalidInput, Misconfigured, UpstreamFailed
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.plan.approval import approves
from issuelens.domain.plan.source import absent_paths, excerpt, files_to_read, ranked_paths

COMMAND = "acme/widgets#1:77:plan"
FILES = {
    "src/auth/token_store.py": "def refresh_token():\n    return 'stale'\n",
    "src/billing/invoice.py": "def total(): ...\n",
    "tests/test_token_store.py": "def test_refresh(): ...\n",
}


def verdict(**fields):
    documents = {
        "action_plan": "1. Mend `src/auth/token_store.py`.",
        "design_specification": "# Design specification\nRefresh early.",
    }
    return submit(**{**documents, "readiness": "needs-review", **fields})


def approval(words):
    return submit(readiness="approved", approval=words)


@pytest.fixture
def issue(repo):
    repo.commit(FILES)
    return repo.open_issue("Tokens expire too early", "The stored token is never refreshed.")


@pytest.fixture
def plan(wire, issue):
    async def plan(*steps, words="", kinds=PLAN_KINDS, command=""):
        plan.model = ScriptedModel(*steps)
        plan.lens = wire(plan.model).lens()
        grant = Grant.on_issue(Requester("cli", words=words), issue.ref, kinds)
        proposal = await plan.lens.propose(PlanJob(issue.ref, guidance=words, command=command), grant)
        await plan.lens.apply(proposal)
        return proposal

    return plan


def posted(repo):
    return [each.body for each in repo.comments[1].values() if each.author.is_bot]


def titles(repo):
    return [body.partition("\n")[0] for body in posted(repo)]


def set_policy(repo, text):
    repo.commit({".github/issuelens.yml": "version: 1\ninstructions:\n  planning:\n    path: p.md\n", "p.md": text})


async def test_one_call_with_the_likely_source_and_tests_posts_two_comments(plan, repo):
    proposal = await plan(verdict(risks="Clocks may differ."))

    assert titles(repo) == ["## Action Plan", "## Design Specification"]
    assert plan.model.calls == 1
    prompt = plan.model.conversations[0].prompt
    assert "return 'stale'" in prompt and "def test_refresh" in prompt and "def total" not in prompt
    headings = [line[3:] for line in proposal.answer.splitlines() if line.startswith("## ")]
    assert headings == ["Action Plan", "Design Specification", "Readiness", "Assumptions, Risks, and Open Questions"]
    assert proposal.report["commit"] == repo.branches["main"]
    assert "## Assumptions, Risks, and Open Questions\n\nClocks may differ.\n\n---" in posted(repo)[1]


async def test_open_questions_reach_the_issue_and_the_revision(plan, repo):
    await plan(verdict(readiness="needs-clarification", risks="Which store?"))
    repo.comment(1, "Redis.", by="ana")
    await plan(submit(readiness="needs-clarification", risks="Which version of Redis?"))

    prompt = plan.model.conversations[0].prompt
    assert "## Current risks and open questions\n<untrusted>\nWhich store?" in prompt
    assert prompt.count("Which store?") == 1
    assert "Which version of Redis?" in posted(repo)[2]


async def test_an_answer_that_claims_a_refused_approval_is_not_shown(plan):
    proposal = await plan(verdict(readiness="approved", answer="It is approved."), words="Answer in one line.")
    assert "It is approved" not in proposal.answer and "needs-review" in proposal.answer


@pytest.mark.parametrize("path", ["src/auth/token_store.py", "lib/misc.py"])
@pytest.mark.parametrize(
    "head",
    [
        "def renewLease(x):",
        "func (s *Store) renewLease(x int) error {",
        "public static List<Lease> renewLease(int x) {",
        "const renewLease = async (x) => {",
        "renewLease(x) {",
    ],
)
async def test_the_function_that_the_issue_names_is_shown_whole_and_gaps_are_marked(plan, repo, head, path):
    chatter = ["the stored token is never refreshed, renewLease(x);"] * 300
    repo.commit({path: "\n".join([*chatter, head, *["    step"] * 45, "    last_step", "}", *chatter])})
    repo.update(1, body="The stored token is never refreshed by `renewLease`.")
    await plan(verdict())

    prompt = plan.model.conversations[0].prompt
    assert f"to 300 left out]\n301 {head}" in prompt and "last_step" in prompt and "to 648 left out]" in prompt


@pytest.mark.parametrize("first", [{}, {"command": COMMAND}, {"words": "Keep it small."}])
async def test_a_repeat_costs_no_model_call_and_no_write(plan, repo, first):
    await plan(verdict(), **first)

    for again in (first, {}):
        proposal = await plan(**again)
        assert (plan.model.calls, len(posted(repo))) == (0, 2)
        assert "Refresh early." in proposal.answer and proposal.report["readiness"] == "needs-review"


@pytest.mark.parametrize("command", ["", COMMAND])
async def test_a_replay_posts_only_the_missing_comment(plan, tracker, repo, monkeypatch, command):
    add_comment = tracker.add_comment

    async def only_the_first(ref, body):
        if "## Design" in body:
            raise UpstreamFailed("GitHub is down; try later.")
        return await add_comment(ref, body)

    with monkeypatch.context() as patch:
        patch.setattr(tracker, "add_comment", only_the_first)
        await plan(verdict(), command=command)
    await plan(verdict(action_plan="Something else."), command=command)

    assert titles(repo) == ["## Action Plan", "## Design Specification"]
    assert "1. Mend" in plan.model.conversations[0].prompt
    assert (f"issuelens-command:v1:{COMMAND}:design-specification" in posted(repo)[1]) == bool(command)
    await plan(command=command)
    assert plan.model.calls == 0


async def test_feedback_revises_only_the_document_that_changes(plan, repo):
    await plan(verdict())
    repo.comment(1, "Please refresh lazily instead.", by="ana")

    proposal = await plan(verdict(design_specification="Refresh lazily."))

    assert titles(repo)[2:] == ["## Design Specification (revision 2)"]
    assert "1. Mend" in proposal.answer and "Refresh early" not in proposal.answer
    assert plan.model.conversations[0].prompt.count("Refresh early.") == 1


async def test_chatter_changes_nothing_but_a_command_is_always_answered(plan, repo):
    await plan(verdict())
    repo.comment(1, "Thanks!", by="reporter")

    await plan(submit(readiness="needs-review"))
    assert len(posted(repo)) == 2
    await plan(submit(readiness="needs-review"), command=COMMAND)
    assert titles(repo)[2:] == ["The plan is unchanged."]


async def test_a_withdrawn_plan_does_not_come_back(plan, repo):
    proposal = await plan(verdict())
    await undo(plan.lens, proposal.run_id, Requester("cli"))

    assert "withdrew" in (await plan(verdict())).answer
    assert len(posted(repo)) == 2


@pytest.mark.parametrize(
    ("by", "association", "body", "readiness"),
    [
        ("ana", None, "Thanks. **Plan approved**, go on.", "approved"),
        ("ana", "CONTRIBUTOR", "Plan approved", "approved"),
        ("reporter", None, "Plan approved", "needs-review"),
        ("ci[bot]", "MEMBER", "Plan approved", "needs-review"),
        ("ana", None, "> Plan approved\n\nWho wrote this?", "needs-review"),
        ("ana", None, "Is the plan approved?", "needs-review"),
        ("ana", None, "I don't want this plan approved yet.", "needs-review"),
        ("ana", None, "Interesting.", "needs-review"),
    ],
)
async def test_approval_needs_a_maintainers_own_plain_words(plan, repo, by, association, body, readiness):
    await plan(verdict())
    repo.comment(1, body, by=by, association=association)

    proposal = await plan(approval("plan approved"), words="Check it.")

    assert proposal.report["readiness"] == readiness
    assert any("Readiness: **approved**, by ana" in each for each in posted(repo)) == (readiness == "approved")


async def test_an_approval_covers_only_the_version_that_was_posted_before_it(plan, repo):
    repo.comment(1, "Plan approved", by="ana")
    assert (await plan(verdict(readiness="approved", approval="Plan approved"))).report["readiness"] == "needs-review"
    assert (await plan(approval("Plan approved"), words="Check it.")).report["readiness"] == "needs-review"

    assert (await plan(approval("I approve"), words="I approve")).report["approved_by"] == "the requester"
    assert (await plan(approval(""), words="Where are we?")).report["readiness"] == "approved"
    revised = await plan(verdict(action_plan="Other.", readiness="approved", approval="I approve"), words="I approve!")
    assert revised.report["readiness"] == "needs-review"


async def test_an_invented_path_is_queried_once_and_then_marked_as_new(plan, repo):
    invented = verdict(action_plan="Edit `src/auth/ghost.py` and token_store.py.")

    proposal = await plan(invented, invented)

    assert "src/auth/ghost.py" in plan.model.results[0].error.message
    assert list(proposal.report["new_paths"]) == ["src/auth/ghost.py"]
    assert ["New files: `src/auth/ghost.py`" in each for each in posted(repo)] == [True, False]


async def test_a_declared_new_file_and_code_pass_untouched(plan, repo):
    text = "Add `src/auth/clock.py` with `List<T>` and `@property`.\n\n```xml\n<a b='@c'>src/no.py</a>\n```"
    await plan(verdict(action_plan=text, new_paths=["src/auth/clock.py"]))

    assert text in posted(repo)[0]
    assert plan.model.calls == 1


async def test_a_missing_document_goes_back_to_the_model(plan, repo):
    await plan(verdict(design_specification=" "), verdict())
    assert (plan.model.calls, len(posted(repo))) == (2, 2)


@pytest.mark.parametrize(("publication", "comments"), [("combined", 1), ("none", 0)])
async def test_policy_may_change_publication_and_the_names_of_statuses(plan, repo, publication, comments):
    set_policy(repo, "Call a finished plan ready-for-council.")

    proposal = await plan(verdict(publication=publication, status="ready-for-council"))

    assert (len(posted(repo)), proposal.report["status"]) == (comments, "ready-for-council")
    if comments:
        assert "## Design Specification\n\nRefresh early." in (await plan()).answer


async def test_the_model_alone_changes_neither(plan, repo):
    proposal = await plan(verdict(publication="none", status="ship-it", answer="Done."))
    assert (len(posted(repo)), proposal.report["status"]) == (2, "needs-review")


async def test_a_custom_status_cannot_stand_in_for_approval(plan, repo):
    set_policy(repo, "Statuses: council-approved, open.")
    assert (await plan(verdict(status="council-approved"))).report["status"] == "needs-review"


async def test_invalid_policy_blocks_and_posts_nothing(plan, repo):
    repo.commit({".github/issuelens.yml": "version: 1\ninstructions:\n  planning:\n    path: gone.md\n"})

    proposal = await plan(verdict())

    assert (proposal.report["readiness"], plan.model.calls, posted(repo)) == ("blocked", 0, [])
    assert "gone.md" in proposal.answer


async def test_labels_and_assignees_only_on_request_and_by_triages_rules(plan, repo):
    eager = verdict(labels=[{"name": "p1"}, {"name": "lgtm"}], assignees=[{"name": "cy"}, {"name": "bo"}])
    await plan(eager)
    assert (repo.issues[1].labels, repo.issues[1].assignees) == ((), ())

    await plan(eager, words="Label it and give it to bo.", kinds=("comment", "label", "assign"))
    assert (repo.issues[1].labels, repo.issues[1].assignees, len(posted(repo))) == (("p1",), ("bo",), 2)


async def test_skipped_and_locked_issues_and_no_model(plan, wire, repo, issue):
    with pytest.raises(Misconfigured, match="needs a model"):
        await wire().lens().propose(PlanJob(issue.ref), Grant.on_issue(Requester("cli"), issue.ref, PLAN_KINDS))
    repo.commit({".github/issuelens.yml": "version: 1\nlimits:\n  skip_authors: [reporter]\n"})
    assert "was not planned" in (await plan(verdict())).answer
    repo.update(1, locked=True)
    with pytest.raises(InvalidInput, match="locked"):
        await plan(verdict())


def test_named_files_come_first_then_likely_ones_then_their_tests():
    paths = ["app/RetryPolicy.java", "app/Main.java", "test/RetryPolicyTest.java", "vendor/retry.js", "docs/retry.md"]
    ranked = ranked_paths("Retry gives up", "", paths)

    assert files_to_read(["app/Main.java"], ranked, paths, 2) == [paths[1], paths[0], paths[2]]
    assert "vendor/retry.js" not in ranked


def test_a_long_file_shows_its_head_the_named_line_and_the_topic():
    lines = ["pass"] * 2000
    lines[1500] = "def refresh_token():"
    shown = excerpt("\n".join(lines), "Refresh fails", 700, 100).splitlines()
    numbers = {int(line.split()[0]) for line in shown if not line.endswith("left out]")}
    assert {1, 700, 1501} <= numbers and len(numbers) == 100


def test_only_what_looks_like_a_file_of_this_repository_is_a_citation():
    text = (
        "`os.path`, and/or Node.js, `/etc/x.py`, https://x.example/a/b.py, `auth/token_store.py:9`, `new.py`, src/a.rs"
    )
    assert absent_paths(text, FILES) == ["new.py", "src/a.rs"]


@given(st.text(), st.text())
def test_nothing_approves_that_was_not_said(said, quotation):
    assert not approves(said, f"{quotation} zqzq") or "zqzq" in said.casefold()
    assert not approves("I have not decided on " + "".join(filter(str.isalnum, said)), quotation)
