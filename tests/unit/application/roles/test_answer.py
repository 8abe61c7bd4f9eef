import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.adapters.in_memory.wiki import InMemoryWiki
from issuelens.application.roles.answer.evidence import diff_pages
from issuelens.application.roles.answer.job import AnswerJob
from issuelens.domain.errors import Conflict
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.prompts import size
from issuelens.domain.refs import IssueRef
from issuelens.domain.tracker.pull_requests import ChangedFile

GRANT = Grant(Requester("user"), ("acme/widgets",))
ON_THE_PULL = AnswerJob(issues=[IssueRef("acme/widgets", 1)], guidance="What changes?")


def open_large_pull(repo, files=250):
    contents = {f"src/file{n:03}.py": "".join(f"name_{n}_{line} = 1\n" for line in range(30)) for n in range(files)}
    return repo.open_pull_request("Rewrite", contents)


def reading_everything(asked):
    if [tool.name for tool in asked.tools] == ["submit"]:
        return submit(notes=f"NOTE of {asked.prompt.count('### src/')} files")
    return submit(answer="All read.") if "NOTE of" in asked.prompt else submit(needs_whole_diff=True)


async def test_open_issues_and_the_wiki_are_gathered_before_the_one_call(wire, repo):
    repo.open_issue("Login fails")
    repo.open_issue("Long gone", state="closed")
    wiki = InMemoryWiki()
    wiki.edit("acme/widgets", {"Login.md": "Login uses short-lived tokens."})
    model = ScriptedModel(submit(answer="One issue."))

    proposal = await wire(model, wiki=wiki).lens().propose(AnswerJob(["acme/widgets"], guidance="Login?"), GRANT)

    prompt = model.conversations[0].prompt
    assert ("#1 Login fails" in prompt, "short-lived" in prompt, "Long gone" in prompt) == (True, True, False)
    assert (proposal.answer, proposal.effects, proposal.sources) == ("One issue.", (), ("acme/widgets",))


async def test_it_reads_only_its_repositories_and_cannot_write(wire, tracker, repo):
    tracker.add_repository("acme/secrets")
    reads = (Call("get_file", {"repository": name, "path": "README.md"}) for name in ("acme/widgets", "acme/secrets"))
    model = ScriptedModel(*reads, Call("add_labels"), submit(), submit(answer="Done."))

    proposal = await wire(model).lens().propose(AnswerJob(["acme/widgets"]), GRANT)

    assert [result.success for result in model.results] == [True, False, False, True]
    assert [refusal.what for refusal in proposal.refusals] == ["tool get_file", "tool add_labels"]


@pytest.mark.parametrize("context_tokens", [128_000, 8_000])
async def test_every_line_of_a_large_pull_request_is_read_at_its_head(wire, repo, context_tokens):
    pull, model = open_large_pull(repo), ScriptedModel(always=reading_everything, context_tokens=context_tokens)

    proposal = await wire(model).lens().propose(ON_THE_PULL, GRANT)

    _, *pages, last = (each.prompt for each in model.conversations)
    assert "".join(pages).count("+name_") == 250 * 30
    assert all(pull.head_sha in page for page in pages)
    assert last.count("NOTE of") == len(pages) > 1
    assert (proposal.answer, proposal.notes) == ("All read.", ())


async def test_the_reply_says_when_pages_were_left_unread(wire, repo):
    open_large_pull(repo)

    quick = await wire(ScriptedModel(submit(answer="By ana."))).lens().propose(ON_THE_PULL, GRANT)
    capped = wire(ScriptedModel(always=reading_everything), issuelens_max_model_calls=1).lens()

    assert quick.notes == ("The answer rests on 1 of the diff's 3 pages.",)
    assert (await capped.propose(ON_THE_PULL, GRANT)).notes == ("The answer rests on 2 of the diff's 3 pages.",)


@pytest.mark.parametrize("pushes", [1, 9])
async def test_a_push_during_paging_starts_it_again_once(wire, tracker, repo, monkeypatch, pushes):
    pull, list_files, left = open_large_pull(repo, 3), tracker.pull_request_files, list(range(pushes))

    async def push_meanwhile(*arguments, **keywords):
        files = await list_files(*arguments, **keywords)
        if left:
            repo.pull_requests[1] = replace(pull, head_sha=repo.commit({"late.py": f"{left.pop()}\n"}, pull.head_ref))
        return files

    monkeypatch.setattr(tracker, "pull_request_files", push_meanwhile)
    lens = wire(model := ScriptedModel(submit(answer="Read."))).lens()

    if pushes == 1:
        await lens.propose(ON_THE_PULL, GRANT)
        assert "### late.py" in model.conversations[0].prompt
    else:
        with pytest.raises(Conflict, match="kept changing"):
            await lens.propose(ON_THE_PULL, GRANT)


@given(st.lists(st.lists(st.text("aé+", min_size=1, max_size=20), min_size=1, max_size=30), max_size=8))
def test_pages_fit_and_lose_no_line(patches):
    files = [ChangedFile(path="f", status="modified", patch="\n".join(lines)) for lines in patches]

    pages = diff_pages(files, 120)

    assert all(size(page) <= 120 and page.startswith("### f") for page in pages)
    kept = [line for line in "".join(pages).splitlines() if not line.startswith("###")]
    assert kept == [line for lines in patches for line in lines]
