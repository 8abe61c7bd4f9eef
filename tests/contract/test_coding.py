"""Git, drafts, workflows, memory and the vault."""

import pytest

from issuelens.adapters.git.branches import DulwichGit
from issuelens.adapters.github.actions import GitHubWorkflows
from issuelens.adapters.github.drafts import GitHubDrafts
from issuelens.adapters.in_memory.coding import InMemoryDrafts, InMemoryGit, InMemoryMemory, InMemoryWorkflows
from issuelens.adapters.sandbox.cache_memory import FileMemory
from issuelens.adapters.sandbox.fetch import VaultedWeb
from issuelens.domain import errors
from issuelens.domain.effects.workflow import Delegation
from issuelens.domain.refs import IssueRef
from issuelens.domain.sandbox.operator import Credential
from issuelens.domain.tracker.files import Change, Commit, File
from issuelens.domain.tracker.issues import Label, Repository
from tests.rigs.coding import web_server
from tests.rigs.git_server import GitServer
from tests.rigs.github.routes.actions import runs

NAME = "acme/widgets"
FILES = {"README.md": "hello", "src/a.py": "a", "src/gone.py": "gone"}
CHANGES = (Change("src/a.py", "b"), Change("src/gone.py", None), Change("tests/né/test_a.py", "t"))
JOB = Delegation(IssueRef(NAME, 1), "worker.yml", "main", "editor", "abc")


@pytest.fixture
def server(tmp_path):
    with GitServer(tmp_path / "git") as server:
        server.commit(NAME, FILES, branch="main")
        yield server


def dulwich(server, token="git-token"):
    async def give(repository, write):
        return token

    return DulwichGit(server.url, give)


@pytest.fixture(params=["in-memory", "dulwich"])
def git(request, repo, tracker):
    repo.commit(FILES)
    return InMemoryGit(tracker) if request.param == "in-memory" else dulwich(request.getfixturevalue("server"))


async def test_a_branch_is_made_once_and_never_moved(git):
    base = await git.snapshot(NAME, "main")
    commit = Commit(base.commit, "Fix\n", CHANGES, 1_700_000_000)
    assert await git.head(NAME, "agent/x") is None
    sha = await git.create_branch(NAME, "agent/x", commit)
    assert sha == await git.head(NAME, "agent/x") == await git.sha_of(NAME, commit)
    expected = {"README.md": File(b"hello"), "src/a.py": File(b"b"), "tests/né/test_a.py": File(b"t")}
    assert (await git.snapshot(NAME, "agent/x")).files == expected
    for branch in ("agent/x", "main"):
        with pytest.raises(errors.Conflict):
            await git.create_branch(NAME, branch, Commit(base.commit, "Other\n", CHANGES, 1))
    assert await git.head(NAME, "main") == base.commit
    with pytest.raises(errors.NotFound):
        await git.snapshot(NAME, "nowhere")


async def test_another_process_builds_on_an_older_base_and_keeps_modes(server):
    base = server.commit(NAME, {"run": "x", "link": "src"}, modes={"run": "100755", "link": "120000"})
    server.commit(NAME, {"later": "y"})
    git = dulwich(server)
    await git.create_branch(NAME, "agent/x", Commit(base, "Fix\n", (Change("run", "z"),), 1))
    server.fsck(NAME)
    files = (await git.snapshot(NAME, "agent/x")).files
    assert (files["run"], files["link"], "later" in files) == (File(b"z", "executable"), File(b"src", "link"), False)
    for path in ("link", "link/a.py", "src"):
        with pytest.raises(errors.Refused):
            await git.sha_of(NAME, Commit(base, "Fix\n", (Change(path, "z"),), 1))


async def test_git_failures_say_whether_the_push_may_have_happened(server, monkeypatch):
    git, commit = dulwich(server), Commit(server.head(NAME), "Fix\n", CHANGES, 1)
    with pytest.raises(errors.Unauthenticated):
        await dulwich(server, "wrong").head(NAME, "main")
    server.cut_next_push("after")
    with pytest.raises(errors.OutcomeUnknown):
        await git.create_branch(NAME, "agent/x", commit)
    assert await git.head(NAME, "agent/x") == await git.sha_of(NAME, commit)
    server.statuses.extend([None, 502])
    with pytest.raises(errors.OutcomeUnknown):
        await git.create_branch(NAME, "agent/y", commit)
    with pytest.raises(errors.Forbidden, match="check its rules"):
        await git.create_branch(NAME, "agent/x/below", commit)
    monkeypatch.setattr("issuelens.adapters.git.branches.MAX_CHECKOUT_BYTES", 10)
    with pytest.raises(errors.LimitExceeded):
        await git.snapshot(NAME, "main")


@pytest.mark.parametrize("real", [False, True])
async def test_a_draft_is_found_by_its_branch_even_when_closed(real, repo, tracker, connect):
    drafts = GitHubDrafts(connect("app").client) if real else InMemoryDrafts(tracker)
    repo.commit(FILES, "agent/x")
    assert await drafts.pull_from(NAME, "agent/x") is None
    pull = await drafts.open_draft(NAME, "agent/x", "main", "Title", "Body")
    assert (pull.draft, pull.title, pull.base_ref) == (True, "Title", "main")
    with pytest.raises(errors.InvalidInput):
        await drafts.open_draft(NAME, "agent/x", "main", "Title", "Body")
    await drafts.create_label(NAME, Label("new", "Why"))
    assert Label("new", "Why") in repo.labels
    assert await drafts.label_draft(NAME, pull.number, "new") == ("new",)
    assert (await drafts.pull_from(NAME, "agent/x")).labels == ("new",)
    assert await drafts.unlabel_draft(NAME, pull.number, "new") == ()
    repo.close(pull.number, by="ana")
    assert (await drafts.pull_from(NAME, "agent/x")).state == "closed"


@pytest.mark.parametrize("real", [False, True])
async def test_a_run_is_found_by_its_correlation_id_and_cancelled(real, repo, connect):
    workflows = GitHubWorkflows(connect("app").client) if real else InMemoryWorkflows()
    assert await workflows.latest(JOB) is None
    await workflows.dispatch(JOB, {"correlation_id": "abc"})
    await workflows.dispatch(Delegation(JOB.subject, "worker.yml", "main", "editor", "xyz"), {"correlation_id": "xyz"})
    run = await workflows.latest(JOB)
    assert (run.id, run.state) == (1, "queued")
    assert await workflows.result(JOB, run.id, 100) is None
    await workflows.cancel(JOB, run.id)
    assert (await workflows.latest(JOB)).state == "cancelled"


async def test_githubs_states_and_artifacts(repo, github, connect):
    workflows = GitHubWorkflows(connect().client)
    await workflows.dispatch(JOB, {"correlation_id": "abc"})
    [run] = runs(github)
    run.status = "in_progress"
    assert (await workflows.latest(JOB)).state == "running"
    run.finish("{}")
    assert ((await workflows.latest(JOB)).state, await workflows.result(JOB, 1, 1000)) == ("completed", b"{}")
    run.finish(" " * 100_000, "timed_out")
    assert (await workflows.latest(JOB)).state == "failed"
    with pytest.raises(errors.LimitExceeded):
        await workflows.result(JOB, 1, 1000)
    run.finish("{}", name="other.json")
    with pytest.raises(errors.InvalidResponse):
        await workflows.result(JOB, 1, 1000)


@pytest.mark.parametrize("real", [False, True])
async def test_memory_is_kept_by_repository_id(real, tmp_path):
    memory = FileMemory(tmp_path / "memory") if real else InMemoryMemory()
    await memory.save(Repository("h", 1, "a/b"), {"notes.md": "ü"})
    assert await memory.load(Repository("h", 1, "a/renamed")) == {"notes.md": "ü"}
    assert await memory.load(Repository("h", 2, "a/b")) == {}


@pytest.mark.parametrize("scheme", ["bearer", "basic", "plain"])
async def test_a_secret_goes_only_to_its_hosts_and_never_comes_back(scheme):
    web = VaultedWeb({"key": "s3cret"})
    with web_server() as other, web_server(away=(302, {"Location": f"{other.url}/x"}, "")) as own:
        hosts, credential = [own.url, other.url], ("key", Credential((own.url,), scheme))
        assert (await web.get(f"{own.url}/me", hosts, credential)).text.endswith("***REDACTED***")
        assert (await web.get(f"{own.url}/away", hosts, credential)).text == "/x as None"
        with pytest.raises(errors.Refused, match="is not for"):
            await web.get(other.url, hosts, credential)
        with pytest.raises(errors.Refused, match="allow-list"):
            await web.get(f"{own.url}/away", [own.url], credential)
        with pytest.raises(errors.Refused, match="allow-list"):
            await web.get(other.url.replace("//", f"//{own.url[7:]}@"), [own.url])
        assert other.seen == [("/x", None)]


async def test_a_secret_is_struck_out_of_json_and_urls_too():
    with web_server(echo=r'a/b"c a/b\"c a\/b\"c a%2Fb%22c') as server:
        fetched = await VaultedWeb({"key": 'a/b"c', "blank": ""}).get(f"{server.url}/echo", [server.url])
    assert fetched.text.split() == ["***REDACTED***"] * 4


async def test_a_fetch_is_bounded():
    web = VaultedWeb({})
    with web_server(loop=(302, {"Location": "/loop"}, ""), big="x" * 2_000_000) as server:
        for path in ("loop", "big"):
            with pytest.raises(errors.LimitExceeded):
                await web.get(f"{server.url}/{path}", [server.url])
        with pytest.raises(errors.Misconfigured, match="ISSUELENS_VAULT_MY_KEY"):
            await web.get(server.url, [server.url], ("my-key", Credential((server.url,))))
        with pytest.raises(errors.InvalidInput):
            await web.get(f"{server.url}x", [server.url])
        with pytest.raises(errors.TimedOut):
            await VaultedWeb({}, seconds=0).get(server.url, [server.url])
