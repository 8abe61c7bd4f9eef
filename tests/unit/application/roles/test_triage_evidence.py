import pytest

from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.domain.errors import Unauthenticated, UpstreamFailed
from issuelens.domain.triage.overruled import without_claims
from tests.rigs.triage import comments, propose_triage, same_as, triage

ERROR = "AuthError: the token expired before it was issued"
USUAL = "\n".join(
    ["### What happened", "error: compilation failed!", *(f"Step {n} of the usual form" for n in range(60))]
)


def failing(error):
    def fail(_):
        raise error

    return ScriptedModel(always=fail)


def candidates_shown(model):
    return model.conversations[0].prompt.partition("## Similar issues")[2].partition("## Labels")[0]


async def test_a_candidate_shows_the_line_that_it_shares_and_how_it_ended(wire, repo):
    deciding = "left operand of layout_size differs from pointer_width"
    for topic in ("linker", "macro", "parser"):
        repo.open_issue(f"Compiler crash in the {topic}", USUAL)
    original = repo.open_issue("Compiler crash with unions", f"{USUAL}\n{deciding}")
    repo.comment(original.number, "Gone since the new solver.", by="maintainer")
    repo.close(original.number, by="maintainer")
    model = ScriptedModel(submit())

    await propose_triage(wire(model).lens(), repo.open_issue("Compiler crash", f"{USUAL}\n{deciding}"))

    assert f"= {deciding}" in candidates_shown(model)
    assert "Outcome: maintainer said: Gone since the new solver." in candidates_shown(model)


async def test_twenty_candidates_fit_in_eight_kilobytes(wire, repo):
    for n in range(25):
        repo.open_issue(f"Login fails on device {n}", f"{ERROR}\n{USUAL}")
    model = ScriptedModel(submit())

    await propose_triage(wire(model).lens(), repo.open_issue("Login fails", ERROR))

    assert candidates_shown(model).count("Login fails on device") == 20
    assert len(candidates_shown(model).encode()) < 8000


@pytest.mark.parametrize("way", ["named", "get_issue", "list_issue_comments", "guessed"])
async def test_an_issue_that_was_named_or_read_can_be_a_match(wire, repo, way):
    repo.open_issue("Sessions end", "Nobody stays signed on.")
    issue = repo.open_issue("Login fails", ERROR)
    reads = [Call(way, {"repository": issue.repository, "issue_number": 1})] if "_" in way else []
    lens = wire(ScriptedModel(*reads, submit(matches=[same_as("#1"), same_as("#2")]))).lens()

    proposal = await propose_triage(lens, issue, words="Is it like #1?" * (way == "named"))

    found = [each["number"] for each in proposal.report["duplicates"]["potentialDuplicates"]]
    assert found == ([] if way == "guessed" else [1])


async def test_what_code_overruled_is_not_also_claimed(wire, repo):
    issue = repo.open_issue("Login fails", ERROR)
    verdict = submit(
        assignees=[{"name": "stranger"}],
        matches=[same_as("#99")],
        analysis="The clock is off. It is a duplicate of #99.",
        answer="It is the clock. Assigned @Stranger, as you asked. They know it well.",
    )
    proposal, _ = await triage(wire(ScriptedModel(verdict)).lens(), issue)

    assert proposal.answer == "It is the clock."
    assert comments(repo, issue)[0].partition("\n")[0] == "The clock is off."


def test_only_whole_names_count_as_claims():
    assert without_claims("A banana, and #12.\n1. Ana has it.", ["ana", "#1"]) == "A banana, and #12."


@pytest.fixture
def repeated(repo):
    repo.open_issue("Login fails: token expired", ERROR)
    return repo.open_issue("Login fails, token expired", ERROR)


async def test_history_decides_when_the_model_has_a_lasting_fault(wire, repo, repeated):
    proposal, _ = await triage(wire(failing(Unauthenticated("The key was refused."))).lens(), repeated)

    assert "- #1" in comments(repo, repeated)[0]
    assert proposal.incomplete
    assert "The model failed, so this triage rests on history alone. The key was refused." in proposal.notes


async def test_history_only_suggests_where_the_failed_model_had_a_policy_to_read(wire, repo, repeated):
    policy = "version: 1\ninstructions:\n  duplicate_detection: {path: d.md}\n"
    repo.commit({".github/issuelens.yml": policy, "d.md": "Never link login issues."})

    proposal, _ = await triage(wire(failing(Unauthenticated("No."))).lens(), repeated)

    assert "#1" in proposal.answer and not proposal.effects


@pytest.mark.parametrize(("error", "words"), [(UpstreamFailed("Busy."), ""), (Unauthenticated("No."), "Spare ana.")])
async def test_history_does_not_stand_in_for_a_passing_fault_or_for_a_request(wire, repeated, error, words):
    with pytest.raises(type(error)):
        await triage(wire(failing(error)).lens(), repeated, words=words)
