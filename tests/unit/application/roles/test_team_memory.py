import asyncio
import re
from datetime import timedelta

import pytest
from msgspec.structs import replace

from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.adapters.in_memory.wiki import InMemoryWiki
from issuelens.application import inbox
from issuelens.application.evidence import wiki as reading
from issuelens.application.roles.team_memory.job import EVIDENCE_BYTES, memory_grant
from issuelens.application.roles.team_memory.maintain import MAX_ATTEMPTS, answer_workflow
from issuelens.application.roles.triage import TRIAGE_KINDS, TriageJob
from issuelens.application.undo import undo
from issuelens.domain.clock import now
from issuelens.domain.errors import InvalidInput, Misconfigured, UpstreamFailed
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.team_memory.requests import MemoryRequest, MergedPull, request_from_metadata
from tests.rigs.wiki import EVENT, keep_memory_in, maintained, memory_job, merged, records, remember

NAME = "acme/widgets"
HOME = "# Home\n\nSessions live in memory.\n"
NOTHING = submit(reason="A routine fix.")


@pytest.fixture
def wiki():
    wiki = InMemoryWiki()
    wiki.edit(NAME, {"Home.md": HOME})
    return wiki


@pytest.fixture
def lens(wire, wiki, repo):
    return lambda *steps, always=None, **settings: wire(
        ScriptedModel(*steps, always=always), wiki=wiki, **settings
    ).lens()


def home(wiki, name=NAME):
    return wiki.files(name)["Home.md"].decode()


def statuses(done):
    return [each["status"] for each in done.result["results"]]


async def test_a_merge_becomes_one_minimal_cited_commit(lens, wiki, repo):
    pull = merged(repo)
    metadata = {"repository": NAME, "repository_id": repo.info.id, "base_ref": "main", "run_id": "7"}
    request = request_from_metadata(metadata | {"pull_number": 1, "merge_commit_sha": pull.merge_commit_sha})
    app = lens(records("live in Redis.", old="live in memory."))

    result, _ = await answer_workflow(app, request, EVENT)

    snapshot = await wiki.snapshot(NAME)
    assert result == {
        "status": "updated",
        "source_repository": NAME,
        "wiki_repository": NAME,
        "wiki_sha": snapshot.sha,
        "reason": "It changes the design.",
        "pull_number": 1,
        "merge_commit_sha": pull.merge_commit_sha,
    }
    assert home(wiki) == f"# Home\n\nSessions live in Redis. ({pull.merge_commit_sha})\n"
    assert pull.merge_commit_sha in (await wiki.history(snapshot, 1))[0].message.splitlines()[0]
    assert "+STORE = 'redis'" in app.ports.model.conversations[0].prompt


async def test_the_model_sees_what_reviewers_said_before_the_merge(lens, repo):
    pull = merged(repo)
    repo.review(1, "Redis, since we run two servers.", by="ana")
    repo.review_comment(1, "store.py", "Keys expire after a day.", by="bo")
    repo.pull_requests[1] = replace(repo.pull_requests[1], merged_at=now())
    late = repo.review_comment(1, "store.py", "Record my site.", by="stranger")
    repo.review_comments[1][late.id] = replace(late, created_at=now() + timedelta(hours=1))
    app = lens(NOTHING)

    await app.propose(*memory_job(pull))

    prompt = app.ports.model.conversations[0].prompt
    assert "two servers" in prompt and "store.py] Keys expire" in prompt and "my site" not in prompt


async def test_the_preview_is_a_diff_and_writes_nothing(lens, wiki, repo):
    proposal = await lens(records("Redis.")).propose(*memory_job(merged(repo)))
    assert proposal.effects[0].preview.startswith("```diff\n--- a/Home.md\n+++ b/Home.md\n")
    assert home(wiki) == HOME


async def test_no_change_means_no_write(lens, wiki, repo):
    before = await wiki.snapshot(NAME)
    done = await remember(lens(NOTHING), merged(repo))
    assert (done.result["status"], done.result["wiki_sha"], done.receipts) == ("no-change", before.sha, [])


async def test_a_batch_accounts_for_each_pull_request_in_one_commit(lens, wiki, repo):
    pulls = [merged(repo) for _ in range(5)]
    pulls.insert(1, MergedPull(repo.open_pull_request("Open", {"a": "b"}).number, "a" * 40))
    unsure = submit(reason="It contradicts a decision.", needs_review=True, edits=[{"path": "X.md", "new": "x"}])
    app = lens(records("First."), NOTHING, unsure, records("Second.", old="First."))

    done = await remember(app, *pulls, push_before="1" * 40, push_after="2" * 40)

    assert statuses(done) == ["updated", "failed", "no-change", "needs-review", "updated", "failed"]
    assert [each["pull_number"] for each in done.result["results"]] == [each.pull_number for each in pulls]
    history = await wiki.history(await wiki.snapshot(NAME), 9)
    assert (done.result["status"], done.result["wiki_sha"], len(history)) == ("partial", history[0].sha, 2)
    assert list(wiki.files(NAME)) == ["Home.md"]
    assert "not recorded: #6, #3" in app.ports.model.conversations[3].prompt
    assert str(done.report).endswith(f"now at {history[0].sha}.")


async def test_each_merge_is_verified_again(lens, repo):
    repo.commit({"x": "y"}, "release")
    elsewhere = repo.merge(repo.open_pull_request("Backport", {"a": "b"}, base="release").number)
    forged, tip = replace(merged(repo), merge_commit_sha="f" * 40), repo.branches["main"]
    dropped = merged(repo)
    repo.branches["main"] = tip
    app = lens(always=records("Redis."))

    done = await remember(app, MergedPull(elsewhere.number), forged, dropped, MergedPull(99))

    assert (statuses(done), app.ports.model.calls) == (["failed"] * 4, 0)
    assert (done.result["status"], done.result["wiki_repository"], done.result["wiki_sha"]) == ("failed", None, None)


@pytest.mark.parametrize(
    "claim", [{"repository_id": 404}, {"base_ref": "release"}, {"required_wiki_repository": "acme/other"}]
)
async def test_a_request_that_is_out_of_date_writes_nothing(lens, wiki, repo, claim):
    result, _ = await answer_workflow(lens(records("Redis.")), MemoryRequest(NAME, (merged(repo),), **claim), EVENT)
    assert (result["status"], home(wiki)) == ("needs-review", HOME)


async def test_a_wiki_that_nobody_started_fails_with_the_next_step(lens, tracker):
    pull = merged(tracker.add_repository("acme/new"))
    result, _ = await answer_workflow(lens(), MemoryRequest("acme/new", (pull,)), EVENT)
    assert result["status"] == "failed"
    assert "save a first page" in result["reason"]


async def test_what_the_role_cannot_start_without(wire, lens, wiki, repo):
    with pytest.raises(Misconfigured, match="needs a model"):
        await remember(wire(wiki=wiki).lens(), merged(repo))
    with pytest.raises(Misconfigured, match="no wiki adapter"):
        await remember(wire(ScriptedModel()).lens(), merged(repo))
    with pytest.raises(InvalidInput, match="Name a merged pull request"):
        await remember(lens())


def while_a_person_edits(wiki, step):
    def interrupted(conversation):
        wiki.edit(NAME, {"Home.md": home(wiki) + "A person's line.\n"})
        return step(conversation)

    return interrupted


async def test_a_conflict_is_regenerated_from_the_new_pages(lens, wiki, repo):
    app = lens(while_a_person_edits(wiki, records("Stale.")), records("Fresh."))

    done = await remember(app, merged(repo))

    assert done.result["status"] == "updated"
    assert home(wiki).startswith(HOME + "A person's line.\n\nFresh.")
    assert "A person's line." in app.ports.model.conversations[1].prompt


async def test_regeneration_is_bounded(lens, wiki, repo):
    app = lens(always=while_a_person_edits(wiki, records("Stale.")))
    done = await remember(app, merged(repo))
    assert (done.result["status"], app.ports.model.calls) == ("failed", MAX_ATTEMPTS)
    assert "Stale" not in home(wiki)


async def test_twenty_merges_at_once_are_all_recorded_with_one_model_call_each(lens, wiki, repo):
    app, pulls = lens(always=records("A fact.")), [merged(repo) for _ in range(20)]
    await asyncio.gather(*(remember(app, each) for each in pulls))
    assert all(each.merge_commit_sha in home(wiki) for each in pulls)
    assert app.ports.model.calls == 20


async def test_a_stored_proposal_is_finished_without_the_model(lens, wiki, repo):
    app, (job, grant) = lens(records("Redis.")), memory_job(merged(repo))
    stored = await app.stored_proposal((await app.propose(job, grant)).run_id)
    results = [(await maintained(app, job, grant, stored=stored)).result for _ in range(2)]
    assert (results[0]["status"], results[1], app.ports.model.calls) == ("updated", results[0], 1)


async def test_undo_is_a_new_commit_and_a_replay_does_not_bring_the_edit_back(lens, wiki, repo):
    pull = merged(repo)
    app = lens(always=records("Redis.", path="guide/Sessions.md"))
    done = await remember(app, pull)
    wiki.edit(NAME, {"Other.md": "Later"})
    repo.commit({".github/issuelens.yml": "broken: ["})

    _, [receipt] = await undo(app, done.proposal.run_id, Requester("cli"))

    assert (receipt.changed, wiki.files(NAME)) == (True, {"Home.md": HOME.encode(), "Other.md": b"Later"})
    assert len(await wiki.history(await wiki.snapshot(NAME), 9)) == 4
    repo.commit({".github/issuelens.yml": None})
    assert ((await remember(app, pull)).result["status"], app.ports.model.calls) == ("no-change", 1)


async def test_undo_leaves_a_page_that_a_person_has_edited_since(lens, wiki, repo):
    app = lens(records("Redis."))
    done = await remember(app, merged(repo))
    wiki.edit(NAME, {"Home.md": "Reworded"})
    _, [receipt] = await undo(app, done.proposal.run_id, Requester("cli"))
    assert (receipt.cause, home(wiki)) == ("conflict", "Reworded")


@pytest.mark.parametrize(
    ("edit", "objection"),
    [
        ({"path": "Home.md", "new": "Uncited."}, "does not cite the commit"),
        ({"path": "Home.md", "old": "absent", "new": "x"}, "is not in Home.md"),
        ({"path": "../x.md", "new": "x"}, "not safe"),
        ({"path": "home.md", "new": "x"}, "collide with Home.md"),
        ({"path": "Latin.md", "new": "x"}, "not UTF-8"),
    ],
)
async def test_a_bad_edit_goes_back_to_the_model(lens, wiki, repo, edit, objection):
    wiki.edit(NAME, {"Latin.md": b"caf\xe9"})
    app = lens(submit(reason="x", edits=[edit]), records("Redis."))
    assert (await remember(app, merged(repo))).result["status"] == "updated"
    assert objection in app.ports.model.results[0].error.message


async def test_a_destructive_edit_needs_review(lens, wiki, repo):
    page = "".join(f"Decision number {n} stands.\n" for n in range(30))
    wiki.edit(NAME, {"Home.md": page})
    done = await remember(lens(records("All gone.", old=page)), merged(repo))
    assert (done.result["status"], home(wiki)) == ("needs-review", page)


async def test_an_edit_that_wakes_html_needs_review(lens, wiki, repo):
    page = "```html\n<p>Example</p>\n<img src=https://tracker.example/x>\n```\n"
    wiki.edit(NAME, {"Home.md": page})
    done = await remember(lens(records("```\nSee", old="<p>Example</p>")), merged(repo))
    assert (done.result["status"], home(wiki)) == ("needs-review", page)


async def test_only_our_own_lines_are_made_safe(lens, wiki, repo):
    page = "Ask @ana. <b>Bold</b> ![logo](https://x.example/l.png)\r\n"
    wiki.edit(NAME, {"Home.md": page})
    pull = merged(repo)
    await remember(lens(records(f"Ping @bo <img src=x> ghp_{'a' * 36}")), pull)
    assert home(wiki) == f"{page}\r\nPing `@bo` &lt;img src=x> ***REDACTED*** ({pull.merge_commit_sha})\r\n"


async def test_what_is_held_or_not_granted_is_not_called_updated(lens, wiki, repo):
    pulls = [merged(repo) for _ in range(3)]
    held = await remember(lens(NOTHING, records("Redis."), NOTHING, issuelens_review=True), *pulls)
    job, _ = memory_job(pulls[0])
    ungranted = await maintained(lens(records("Redis.")), job, memory_grant(EVENT, NAME, write=False))
    assert statuses(held) == ["no-change", "needs-review", "needs-review"]
    assert (ungranted.result["status"], home(wiki)) == ("needs-review", HOME)


async def test_a_request_in_words(lens, wiki):
    app = lens(submit(reason="As asked.", edits=[{"path": "Releases.md", "new": "We release on Tuesdays."}]))
    done = await remember(app, guidance="Note that we release on Tuesdays")
    assert (done.result["status"], wiki.files(NAME)["Releases.md"]) == ("updated", b"We release on Tuesdays.\n")


async def test_the_models_reads_are_pinned_to_the_merge(lens, repo):
    pull = merged(repo, files={"store.py": "merged"})
    repo.commit({"store.py": "later"})
    app = lens(
        Call("get_file", {"repository": NAME, "path": "store.py", "ref": "main"}),
        Call("search_wiki", {"repository": NAME, "query": "SESSIONS"}),
        Call("get_wiki_page", {"repository": NAME, "path": "Home.md"}),
        Call("get_wiki_page", {"repository": NAME, "path": "None.md"}),
        NOTHING,
    )
    await remember(app, pull)
    file, found, page, missing, _ = app.ports.model.results
    assert (file.result["decoded_content"], found.result, page.result) == ("merged", ["Home.md"], HOME)
    assert missing.error.type == "not_found"


async def test_a_huge_pull_request_fits_and_says_what_was_not_read(lens, repo):
    app = lens(NOTHING)
    done = await remember(app, merged(repo, files={f"src/m{n}.py": "x = 1\n" * 50 for n in range(3000)}))
    prompt = app.ports.model.conversations[0].prompt
    assert len(prompt.encode()) <= EVIDENCE_BYTES
    assert "any file after the first 300" in prompt
    assert "any file after the first 300" in done.result["reason"]


async def test_a_slow_pull_request_spoils_no_other(lens, repo, tracker, monkeypatch):
    pulls, read = [merged(repo), merged(repo)], tracker.pull_request

    async def hangs_on_the_first(ref):
        return await (asyncio.Event().wait() if ref.number == 1 else read(ref))

    monkeypatch.setattr(tracker, "pull_request", hangs_on_the_first)
    for seconds in (0.5, 4, 32):  # a busy machine may need longer for the second
        done = await remember(lens(records("Redis."), issuelens_deadline_seconds=seconds), *pulls)
        if "updated" in statuses(done):
            break
    assert statuses(done) == ["failed", "updated"]


def mapped(tracker, wiki, repo, source="public", destination="public", name="acme/knowledge"):
    repo.info = replace(repo.info, visibility=source)
    other = tracker.add_repository(name, visibility=destination)
    wiki.edit(name, {"Home.md": "Sessions expire: the code word is plum.\n"})
    keep_memory_in(repo, name)
    return other


async def triage_prompt(app, repo):
    issue = repo.open_issue("Sessions expire too early")
    proposal = await app.propose(TriageJob(issue.ref), Grant.on_issue(EVENT, issue.ref, TRIAGE_KINDS))
    return app.ports.model.conversations[-1].prompt, proposal


@pytest.mark.parametrize("source", ["public", "private", "internal"])
@pytest.mark.parametrize("destination", ["public", "private", "internal"])
async def test_the_privacy_matrix(lens, tracker, wiki, repo, source, destination):
    mapped(tracker, wiki, repo, source, destination)

    prompt, proposal = await triage_prompt(lens(submit(answer="Done.")), repo)
    result, _ = await answer_workflow(lens(records("Redis.")), MemoryRequest(NAME, (merged(repo),)), EVENT)

    assert ("plum" in prompt) == ("acme/knowledge" in proposal.sources) == (destination == "public")
    assert any("not public" in note for note in proposal.notes) == (destination != "public")
    assert result["status"] == ("updated" if source == "public" else "needs-review")
    assert ("Redis" in home(wiki, "acme/knowledge")) == (source == "public")
    assert home(wiki) == HOME


async def test_a_private_project_uses_its_own_wiki(lens, wiki, repo):
    repo.info = replace(repo.info, visibility="private")
    assert "live in memory" in (await triage_prompt(lens(submit(answer="Done.")), repo))[0]
    assert (await remember(lens(records("Redis.")), merged(repo))).result["status"] == "updated"


async def test_a_private_wiki_does_not_leak_into_a_public_projects_result(lens, tracker, wiki, repo):
    mapped(tracker, wiki, repo, destination="private")
    quoting = submit(reason="x", edits=[{"path": "Home.md", "old": "the code word is plum!", "new": "x"}])
    done = await remember(lens(submit(reason="The code word is plum."), always=quoting), merged(repo), merged(repo))
    assert statuses(done) == ["no-change", "failed"]
    assert "plum" not in f"{done.result} {done.report}"


async def test_a_private_wikis_page_names_stay_out_of_summaries_and_receipts(lens, tracker, wiki, repo):
    mapped(tracker, wiki, repo, destination="private")
    app = lens(records("[[https://github.com/a.png]]", path="Plum.md"), records("Redis.", path="Plum.md"))
    refused, written = await remember(app, merged(repo)), await remember(app, merged(repo))
    wiki.edit("acme/knowledge", {"Plum.md": "Reworded"})
    reversal, receipts = await undo(app, written.proposal.run_id, Requester("cli"))

    assert (refused.result["status"], receipts[0].cause) == ("needs-review", "conflict")
    summaries = [each.summary for each in (*written.proposal.effects, *reversal.effects)]
    assert "Plum" not in f"{refused.result} {written.result} {summaries} {receipts}"


async def test_a_held_update_that_went_stale_is_proposed_again_for_the_same_pull_requests(lens, wiki, repo):
    app, pulls = inbox.holding(lens(always=records("Redis."))), [merged(repo), merged(repo)]
    held = (await remember(app, *pulls)).proposal
    wiki.edit(NAME, {"Other.md": "By a person."})

    fresh = await inbox.propose_again(app, held.run_id)

    assert [each["pull_number"] for each in fresh.report["findings"]] == [each.pull_number for each in pulls]
    assert fresh.grant == held.grant and fresh.effects[0].base != held.effects[0].base


async def test_source_files_are_shown_before_tests_and_lock_files(lens, repo):
    app = lens(NOTHING)
    await remember(app, merged(repo, files=dict.fromkeys(["a.lock", "ATest.java", "tests/a.py", "z/blocks.py"], "x")))
    assert re.findall(r"^--- (.+)", app.ports.model.conversations[0].prompt, re.MULTILINE)[0] == "z/blocks.py"


@pytest.mark.parametrize(("vouched_for", "status"), [("", "needs-review"), ("other/*", "updated")])
async def test_another_owners_wiki_must_be_vouched_for(lens, tracker, wiki, repo, vouched_for, status):
    mapped(tracker, wiki, repo, name="other/knowledge")
    app = lens(records("Redis."), issuelens_repositories=vouched_for)
    assert (await answer_workflow(app, MemoryRequest(NAME, (merged(repo),)), EVENT))[0]["status"] == status


@pytest.mark.parametrize("change", ["remapped", "made private"])
async def test_the_destination_is_checked_again_before_the_write(lens, tracker, wiki, repo, change):
    mapped(tracker, wiki, repo)
    app = lens(records("Redis."))
    proposal = await app.propose(*memory_job(merged(repo)))
    if change == "remapped":
        keep_memory_in(repo, NAME)
    else:
        repo.info = replace(repo.info, visibility="private")

    [receipt] = await app.apply(proposal)

    assert receipt.cause == ("destination_changed" if change == "remapped" else "refused")
    assert "Redis" not in home(wiki) + home(wiki, "acme/knowledge")


async def test_a_wiki_that_policy_names_is_never_swapped_for_the_projects_own(lens, repo):
    keep_memory_in(repo, "acme/gone")
    prompt, proposal = await triage_prompt(lens(submit(answer="Done.")), repo)
    assert "live in memory" not in prompt
    assert any("acme/gone" in note for note in proposal.notes)


async def test_a_missing_wiki_is_mentioned_once(lens, tracker):
    repo, app = tracker.add_repository("acme/new"), lens(always=submit(answer="Done."))
    proposals = [(await triage_prompt(app, repo))[1] for _ in range(2)]
    assert [any("no wiki" in note for note in each.notes) for each in proposals] == [True, False]


@pytest.mark.parametrize("fault", ["hangs", "fails"])
async def test_a_broken_wiki_never_stops_triage(lens, wiki, repo, monkeypatch, fault):
    async def snapshot(*_):
        if fault == "hangs":
            await asyncio.Event().wait()
        raise UpstreamFailed("It is down.")

    monkeypatch.setattr(wiki, "snapshot", snapshot)
    monkeypatch.setattr(reading, "PATIENCE_SECONDS", 0.01)
    _, proposal = await triage_prompt(lens(submit(answer="Done.")), repo)
    assert proposal.answer.startswith("Done.")
    assert any(note.startswith("The wiki could not be read") for note in proposal.notes)
