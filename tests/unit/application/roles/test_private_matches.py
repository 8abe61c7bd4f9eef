import msgspec
import pytest

from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.domain.errors import Misconfigured
from tests.rigs.triage import comments, propose_triage, same_as, triage

PAIR = "acme/app=acme/core"
REPORT = ("Login fails with an expired token", "AuthError: the token expired while it was being renewed")
FOUND = submit(matches=[{**same_as("acme/core#1"), "primary_match": "CANARY"}, same_as("CANARY")])


@pytest.fixture
def run(wire, tracker):
    tracker.add_repository("acme/core", visibility="private").open_issue(f"{REPORT[0]} CANARY", f"{REPORT[1]}\nCANARY")

    async def run(model, pairs=PAIR, visibility="private"):
        app = tracker.add_repository("acme/app", visibility=visibility)
        issue = app.open_issue(*REPORT, author="another")
        proposal, _ = await triage(wire(model, issuelens_related_repositories=pairs).lens(), issue)
        return proposal, "".join(comments(app, issue))

    return run


async def test_only_the_bare_reference_comes_out(run):
    model = ScriptedModel(Call("get_issue", {"repository": "acme/core", "issue_number": 1}), submit(), FOUND)
    proposal, posted = await run(model)

    assert "the same problem as:\n- `acme/core#1`" in posted
    assert ["CANARY" in each.prompt for each in model.conversations] == [False, True]
    assert not model.results[0].success and b"CANARY" not in msgspec.json.encode(proposal)


async def test_it_works_without_a_model(run):
    proposal, posted = await run(None)
    assert "`acme/core#1`" in posted and b"CANARY" not in msgspec.json.encode(proposal)


@pytest.mark.parametrize(
    ("pairs", "visibility"), [("", "private"), ("acme/core=acme/app", "private"), (PAIR, "public")]
)
async def test_it_takes_that_very_pair_and_a_home_that_is_not_public(run, pairs, visibility):
    _, posted = await run(model := ScriptedModel(submit(), FOUND), pairs, visibility)
    assert (model.calls, posted) == (1, "")


async def test_a_partner_that_cannot_be_read_is_reported_and_stops_nothing(run):
    proposal, posted = await run(ScriptedModel(submit(), FOUND), f"acme/app = acme/gone, {PAIR}")
    assert proposal.report["duplicates"]["repositoriesNotSearched"] == ["acme/gone"]
    assert "acme/core#1" in posted


@pytest.mark.parametrize("pairs", ["acme/app", "acme/app=acme/*", "=acme/core"])
async def test_a_setting_that_is_no_pair_is_refused(run, pairs):
    with pytest.raises(Misconfigured, match="owner/repo=owner/other"):
        await run(None, pairs)


async def test_a_reference_is_not_published_once_its_home_has_become_public(run, wire, tracker):
    app = tracker.add_repository("acme/app", visibility="private")
    issue, lens = app.open_issue(*REPORT, author="another"), wire(None, issuelens_related_repositories=PAIR).lens()
    proposal = await propose_triage(lens, issue)
    app.info = msgspec.structs.replace(app.info, visibility="public")

    [receipt] = await lens.apply(proposal)
    assert (receipt.cause, comments(app, issue)) == ("refused", [])
    assert "acme/core" not in receipt.message
