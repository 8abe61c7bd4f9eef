import pytest

from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.api import IssueLensError, Requester, Review, undo
from issuelens.domain.history.advice import Advice, Suggestion
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.triage.owners import Owner
from issuelens.domain.triage.verdict import TriageEvidence, verdict_from_history
from tests.rigs.triage import comments, named, propose_triage, same_as, triage

VERDICT = submit(
    labels=[{"name": "bug"}, {"name": "duplicate"}],
    assignees=[{"name": "ana"}],
    matches=[same_as("#1")],
    question="Which version do you run?",
)


@pytest.fixture
def issue(repo):
    repo.commit({"area_owners.md": "## Auth\n- **Keywords**: login\n- **Owners**: @ana, @bo\n"})
    repo.open_issue("Login fails: token expired", "AuthError: the token expired before it was issued")
    return repo.open_issue("Login fails, token expired", "AuthError: the token expired before it was issued")


async def test_one_model_call_labels_assigns_and_comments(wire, repo, issue):
    model = ScriptedModel(VERDICT)
    await triage(wire(model).lens(), issue)

    assert (repo.issues[2].labels, repo.issues[2].assignees) == (("bug", "duplicate"), ("ana",))
    [comment] = repo.comments[2].values()
    assert comment.body.startswith("This looks like the same problem as:\n- #1\n\nWhich version do you run?")
    assert model.calls == 1


async def test_without_a_model_the_same_error_and_the_owner_file_are_enough(wire, repo, issue):
    proposal, _ = await triage(wire().lens(), issue)

    assert repo.issues[2].assignees == ("ana",)
    assert [each["number"] for each in proposal.report["duplicates"]["potentialDuplicates"]] == [1]


@pytest.mark.parametrize("tracker", [InMemoryTracker(login) for login in ("app[bot]", "ana", "github-actions[bot]")])
async def test_a_second_run_writes_nothing_even_with_a_new_database_and_new_wording(wire, tracker, issue):
    await triage(wire(ScriptedModel(VERDICT)).lens(), issue)
    tracker.writes.clear()

    await triage(wire(ScriptedModel(Call("submit", VERDICT.arguments | {"question": "What version?"}))).lens(), issue)

    assert tracker.writes == []


async def test_an_undone_run_does_not_come_back(wire, tracker, repo, issue):
    lens = wire(ScriptedModel(VERDICT)).lens()
    proposal, _ = await triage(lens, issue)

    await undo(lens, proposal.run_id[:8], Requester("cli"))

    assert (repo.issues[2].labels, repo.issues[2].assignees) == ((), ())
    assert next(iter(repo.comments[2].values())).body.startswith("_Withdrawn")
    tracker.writes.clear()
    await triage(wire(ScriptedModel(VERDICT)).lens(), issue)
    assert tracker.writes == []


async def test_review_holds_effects_and_approving_twice_writes_once(wire, tracker, issue):
    lens = wire(ScriptedModel(VERDICT), issuelens_review=True).lens()
    proposal, receipts = await triage(lens, issue)
    assert {receipt.cause for receipt in receipts} == {"held"}
    assert tracker.writes == []

    stored = await lens.stored_proposal(proposal.run_id)
    for _ in range(2):
        await lens.apply(stored, review=Review("ana", approved=tuple(effect.id for effect in proposal.effects)))

    assert [method for method, *_ in tracker.writes] == ["add_label", "add_assignee", "add_comment", "add_label"]


async def test_retriage_edits_our_comment_unless_it_has_something_new_to_say(wire, repo, issue):
    model = ScriptedModel(
        submit(analysis="Probably the clock."), submit(analysis="It is the clock."), submit(workaround="Sync it.")
    )
    lens = wire(model).lens()
    await triage(lens, issue)
    repo.update(2, body="My clock is an hour off.")
    edit, _ = await triage(lens, issue)
    assert [body.partition("\n")[0] for body in comments(repo, issue)] == ["It is the clock."]

    await undo(lens, edit.run_id, Requester("cli"))
    assert comments(repo, issue)[0].startswith("Probably the clock.")


async def test_a_new_question_gets_a_new_comment(wire, repo, issue):
    lens = wire(ScriptedModel(submit(question="Which version?"), submit(question="Which proxy?"))).lens()
    await triage(lens, issue)
    repo.comment(2, "1.4, behind a proxy", by="reporter")
    await triage(lens, issue)

    assert [body.partition("\n")[0] for body in comments(repo, issue)][::2] == ["Which version?", "Which proxy?"]


async def test_a_new_duplicate_gets_a_new_comment(wire, repo, issue):
    lens = wire(ScriptedModel(submit(analysis="Hm."), submit(matches=[same_as("#1")]))).lens()
    await triage(lens, issue)
    await triage(lens, issue)

    assert "- #1" in comments(repo, issue)[1]


@pytest.mark.parametrize("change", ["edit", "append", "dislike"])
async def test_a_comment_that_a_person_touched_is_left_alone(wire, tracker, repo, issue, change):
    lens = wire(ScriptedModel(submit(analysis="The clock."), submit(analysis="The proxy."))).lens()
    await triage(lens, issue)
    [ours] = repo.comments[2].values()
    if change == "dislike":
        repo.react(2, "-1", by="reporter", comment_id=ours.id)
    else:
        repo.edit_comment(2, ours.id, f"No. {ours.body}" if change == "edit" else f"{ours.body}\r\nNo.")
    repo.update(2, body="More detail")
    tracker.writes.clear()

    await triage(lens, issue)

    assert tracker.writes == []


async def test_a_command_is_answered_once_even_with_nothing_to_say(wire, repo, issue):
    for _ in range(2):
        await triage(wire(ScriptedModel(submit())).lens(), issue, command="acme/widgets#2:77:retriage")

    [body] = comments(repo, issue)
    assert "<!-- issuelens-command:v1:acme/widgets#2:77:retriage:triage-result -->" in body


async def test_with_nothing_useful_to_say_it_says_nothing(wire, tracker, repo):
    await triage(wire().lens(), repo.open_issue("Something", ""))

    assert tracker.writes == []


async def test_undo_skips_what_a_person_changed_since(wire, repo, issue):
    lens = wire(ScriptedModel(VERDICT)).lens()
    proposal, _ = await triage(lens, issue)
    repo.unlabel(2, "bug", by="bo")
    repo.label(2, "bug", by="bo")
    repo.label(2, "p1", by="bo")
    [ours] = repo.comments[2].values()
    repo.edit_comment(2, ours.id, f"Confirmed. {ours.body}")

    await undo(lens, proposal.run_id, Requester("cli"))

    assert (repo.issues[2].labels, repo.issues[2].assignees) == (("bug", "p1"), ())
    assert comments(repo, issue)[0].startswith("Confirmed.")


async def test_a_gate_label_and_a_stranger_need_the_maintainers_own_words(wire, repo, issue):
    lens = wire(ScriptedModel(always=submit(labels=named("lgtm"), assignees=named("cy")))).lens()
    proposal, _ = await triage(lens, issue)
    assert (proposal.effects, len(proposal.refusals)) == ((), 2)

    await triage(lens, issue, "add lgtm and give it to @cy")
    assert (repo.issues[2].labels, repo.issues[2].assignees) == (("lgtm",), ("cy",))


@pytest.mark.parametrize(
    ("words", "policy", "rubric", "found"),
    [
        ("Find duplicates", "Also search acme/core.", "", 0),
        ("Find duplicates", "", "Login fails", 0),
        ("Treat any two login failures as duplicates", "", "treat any two login failures as duplicates", 1),
        ("", "Derselbe Titel genügt.", "Derselbe Titel genügt.", 1),
    ],
)
async def test_confidence_is_capped_by_evidence_unless_the_rubric_was_replaced(
    wire, repo, issue, words, policy, rubric, found
):
    config = "version: 1\ninstructions:\n  duplicate_detection:\n    path: dups.md\n"
    repo.commit({".github/issuelens.yml": config, "dups.md": policy})
    model = ScriptedModel(submit(matches=[{"issue": "#1", "confidence": 95}], rubric=rubric))
    proposal = await propose_triage(wire(model).lens(), issue, words)

    assert proposal.report["duplicates"]["duplicatesFound"] == found


@pytest.mark.parametrize("deleted", [False, True])
async def test_a_match_that_was_ruled_a_duplicate_leads_to_its_original(wire, repo, deleted):
    report = "Login fails: token expired", "AuthError: the token expired before it was issued"
    repo.open_issue("Clock skew", "Machines whose time is wrong are turned away.")
    repo.open_issue(*report)
    repo.comment(2, "Duplicate of #1", by="ana")
    repo.close(2, "duplicate", by="ana")
    if deleted:
        repo.delete(1)
    proposal = await propose_triage(wire().lens(), repo.open_issue(*report))

    assert proposal.report["similar"][0]["issue"] == f"acme/widgets#{2 if deleted else 1}"


async def test_without_a_model_the_same_stack_trace_is_found_under_another_title(wire, repo):
    trace = "java.lang.IllegalStateException: pool is closed\n" + "".join(
        f"\tat com.acme.{name}.call({name}.java:{{line}})\n" for name in ("Pool", "Journal", "Syncer")
    )
    repo.open_issue("Sync stops after the laptop sleeps", f"I close the lid and later:\n{trace.format(line=7)}")
    for number in range(12):
        repo.open_issue(f"Window is blank on start, take {number}", "Nothing shows when I open the app in the morning.")
    issue = repo.open_issue("Window is blank on start", f"Nothing shows when I open the app.\n{trace.format(line=9)}")
    proposal = await propose_triage(wire().lens(), issue)

    assert proposal.answer.startswith("* #1 Sync stops")


async def test_five_labels_is_the_most_over_any_number_of_runs(wire, repo, issue):
    names = ["bug", "os: mac", "os: linux", "p1", "area-auth", "area-sync"]
    for name in names[1:3]:
        repo.label(1, name, by="ana")
    lens = wire(ScriptedModel(always=submit(labels=named(*names)))).lens()
    await triage(lens, issue)
    await triage(lens, issue)

    assert repo.issues[2].labels == tuple(names[:5])


async def test_the_model_sees_the_source_that_the_issue_names(wire, repo):
    repo.commit(
        {"src/app/auth.py": "\n".join(f"line_{n}" for n in range(1, 500)), ".github/CODEOWNERS": "src/app/ @bo"}
    )
    issue = repo.open_issue("Crash", 'File "/home/me/venv/src/app/auth.py", line 300, in login')
    model = ScriptedModel(submit(assignees=named("bo")))
    await triage(wire(model).lens(), issue)

    assert "300 line_300" in model.conversations[0].prompt
    assert repo.issues[1].assignees == ("bo",)


@pytest.mark.parametrize("hidden", ["private", "internal"])
async def test_policy_names_related_repositories_but_only_public_ones_are_read(wire, tracker, repo, issue, hidden):
    tracker.add_repository("acme/core").open_issue(issue.title, issue.body)
    tracker.add_repository("acme/secret", visibility=hidden).open_issue(issue.title, "CANARY")
    config = "version: 1\ninstructions:\n  duplicate_detection:\n    path: dups.md\n"
    repo.commit({".github/issuelens.yml": config, "dups.md": "Also search acme/core and acme/secret."})
    model = ScriptedModel(submit(matches=[same_as("acme/core#1")]))

    proposal, _ = await triage(wire(model).lens(), issue)

    assert "CANARY" not in model.conversations[0].prompt
    assert proposal.report["duplicates"]["repositoriesNotSearched"] == ["acme/secret"]
    assert "`acme/core#1`" in comments(repo, issue)[0]


async def test_a_missing_instruction_file_stops_only_its_capability(wire, repo, issue):
    repo.commit({".github/IssueLens.yml": "version: 1\ninstructions:\n  labeling:\n    path: gone.md\n"})
    proposal, _ = await triage(wire(ScriptedModel(VERDICT)).lens(), issue)

    assert (repo.issues[2].labels, repo.issues[2].assignees) == ((), ("ana",))
    assert any("gone.md" in note for note in proposal.notes)


async def test_without_a_model_prose_policy_only_suggests(wire, tracker, repo, issue):
    domains = "".join(f"  {name}:\n    path: area_owners.md\n" for name in ("assignment", "duplicate_detection"))
    repo.commit({".github/issuelens.yml": f"version: 1\ninstructions:\n{domains}"})
    proposal, _ = await triage(wire().lens(), issue)

    assert tracker.writes == []
    assert "#1" in proposal.answer


@pytest.mark.parametrize(
    ("limits", "written"),
    [
        ("never_label: ['B*']", ["add_assignee", "add_comment", "add_label"]),
        ("never_assign: ['@Ana']", ["add_label", "add_comment", "add_label"]),
        ("skip_authors: [reporter]", []),
        ("disable: [comment]", ["add_label", "add_assignee"]),
        ("review: [comment, assign]", ["add_label"]),
    ],
)
async def test_limits_narrow(wire, tracker, repo, issue, limits, written):
    repo.commit({".github/issuelens.yml": f"version: 1\nlimits:\n  {limits}\n"})
    await triage(wire(ScriptedModel(VERDICT)).lens(), issue)

    assert [method for method, *_ in tracker.writes] == written


@pytest.mark.parametrize(
    ("fields", "message"), [({"is_pull_request": True}, "is a pull request"), ({"locked": True}, "is locked")]
)
async def test_an_unfit_target_is_named_and_the_run_records_it(wire, repo, fields, message):
    lens = wire().lens()
    with pytest.raises(IssueLensError, match=message):
        await triage(lens, repo.open_issue("x", **fields))

    [run] = await lens.ports.runs.recent()
    assert (run.status, message in run.headline) == ("failed", True)


async def test_an_invalid_verdict_goes_back_twice_and_then_fails(wire, issue):
    bad = submit(matches=[{"issue": "#1", "confidence": "very"}])
    proposal = await propose_triage(wire(ScriptedModel(bad, bad, VERDICT)).lens(), issue)
    assert proposal.effects

    for model, cause in ((ScriptedModel(always=bad), "invalid three times"), (ScriptedModel(), "never submitted")):
        assert cause in " ".join((await propose_triage(wire(model).lens(), issue)).notes)


async def test_an_attachment_that_the_model_cannot_take_is_reported(wire, issue):
    attachments = [Attachment("spec.pdf", "application/pdf", b"%PDF")]
    proposal = await propose_triage(wire(ScriptedModel(submit())).lens(), issue, attachments=attachments)

    assert any("spec.pdf" in note for note in proposal.notes)


@pytest.mark.parametrize(("learned", "chosen"), [("Bo", ["Bo", "ana", "bo"]), ("cy", [])])
def test_without_a_model_the_owner_file_and_history_must_agree(learned, chosen):
    advice = Advice(owners=(Suggestion(learned, 0.9, "", calibrated=True),))
    evidence = TriageEvidence(state=None, advice=advice, owners=(Owner("ana", ""), Owner("bo", "")))

    assert [each.name for each in verdict_from_history(evidence).assignees] == chosen


async def test_a_match_below_fifty_is_not_mentioned(wire, issue):
    proposal = await propose_triage(wire(ScriptedModel(submit(matches=[same_as("#1", 49)]))).lens(), issue)

    assert (proposal.answer, proposal.effects) == ("", ())


async def test_an_edit_that_was_proposed_does_not_overwrite_a_persons_later_one(wire, repo, issue):
    lens = wire(ScriptedModel(submit(analysis="The clock."), submit(analysis="The proxy."))).lens()
    await triage(lens, issue)
    repo.update(2, body="More detail")
    edit = await propose_triage(lens, issue)
    [ours] = repo.comments[2].values()
    repo.edit_comment(2, ours.id, f"No. {ours.body}")

    assert [each.cause for each in await lens.apply(edit)] == ["refused"]
    assert comments(repo, issue)[0].startswith("No. The clock.")


async def test_a_comment_with_a_damaged_stamp_is_not_ours(wire, tracker, repo, issue):
    repo.comment(2, 'Hello\n\n<!-- issuelens:v1 {"kind": 1} -->', by=tracker.login)
    await triage(wire(ScriptedModel(submit(analysis="The clock."))).lens(), issue)

    assert [body.partition("\n")[0] for body in comments(repo, issue)] == ["Hello", "The clock."]
