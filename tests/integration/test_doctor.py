"""The doctor, on the real GitHub adapter and the simulator."""

import asyncio
from importlib.resources import files
from types import SimpleNamespace

import pytest
from sqlalchemy import inspect, text

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.wiki import InMemoryWiki
from issuelens.adapters.store.database import Database
from issuelens.entrypoints.cli.diagnosis import Doctor
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.settings import Settings
from tests.rigs.programs import require

NAME = "acme/widgets"
MEMORY = "version: 1\ninstructions:\n  team_memory: {path: README.md, wiki_repository: %s}"


@pytest.fixture
def wiki():
    return InMemoryWiki()


@pytest.fixture
def examine(github, repo, wiki, tmp_path):
    async def examine(auth="app", names=(NAME,), **keywords):
        overrides = {name: keywords.pop(name) for name in list(keywords) if name in Container.providers}
        container = Container(settings=Settings(**github.settings(auth) | keywords, issuelens_home=str(tmp_path)))
        container.override_providers(wiki=wiki, **overrides)
        async with container.cleanup():
            findings = await Doctor(container).examine(names)
        assert github.writes == []
        return {each.check: f"{each.status}: {each.message}" for each in findings}

    return examine


async def test_a_sound_installation(examine, wiki):
    wiki.edit(NAME, {"Home.md": "Hello"})
    found = await examine(
        model=ScriptedModel(submit()),
        issuelens_api_token="t" * 20,
        issuelens_webhook_secret="s" * 20,
        mailing_url="https://mail.example/hook",
    )
    assert found.pop("sandbox").startswith("skipped") and found.pop("workflow").startswith("skipped")
    assert set(found) == {
        *(
            "credentials",
            "permissions",
            "policy",
            "wiki",
            "suggestions",
            "runtime",
            "model",
            "database",
            "service",
            "messages",
        )
    }
    assert [each for each in found.values() if not each.startswith("ok: ")] == []
    assert "issuelens[bot]" in found["credentials"]


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("", "", "ok: The issue loop in .github/workflows/loop.yml"),
        ("actions: read", "", "warning: In .github/workflows/loop.yml, add `actions: read`"),
        ("issues: write", "issues: read", "add `issues: write`"),
        ("issue-number:", "summary-mode: status\n          issue-number:", "set `summary-mode: full`"),
        ("issue-number:", "agent-url: https://agent.example\n          issue-number:", "skipped"),
        ("jobs:", "jobs: [", "skipped"),
    ],
)
async def test_the_issue_loop_has_what_apply_needs(examine, repo, old, new, told):
    written_by_init = (files("issuelens") / "templates" / "issue-loop.yml").read_text()
    repo.commit(
        {".github/workflows/loop.yml": written_by_init.replace(old, new), ".github/workflows/ci.yml": "on: push"}
    )
    assert told in (await examine("token"))["workflow"]


async def test_an_issue_loop_beside_a_service_with_webhooks_is_reported(examine, repo):
    repo.commit({".github/workflows/loop.yml": (files("issuelens") / "templates" / "issue-loop.yml").read_text()})
    found = await examine(issuelens_webhook_secret="s" * 20)
    assert found["workflow"].startswith("warning: This service and .github/workflows/loop.yml would both answer")


async def test_one_fault_hides_no_other_and_no_secret_shows(examine):
    found = await examine(
        "token",
        gh_token="ghp_expired",
        issuelens_model_api_key="sk-hidden",
        issuelens_database_url="mysql://ana:hunter2@db/x",
        mailing_url="http://mail.example/?sig=hunter2",
        issuelens_operator_config="/missing.yml",
    )
    failed = {check for check, finding in found.items() if finding.startswith("failed")}
    assert failed == {"credentials", "model", "database", "messages", "sandbox"}
    assert "hunter2" not in str(found)


async def test_each_permission_that_the_app_lacks_is_named(examine, github, tmp_path):
    github.accounts.app_permissions = {"metadata": "read", "issues": "read", "contents": "read"}
    assert "lacks `issues: write` and `pull_requests: read`;" in (await examine())["permissions"]

    operator = tmp_path / "operator.yml"
    operator.write_text(
        "version: 1\nrepositories:\n  acme/widgets: {test: [make], actions: {workflow: w.yml, ref: main}}"
    )
    found = await examine(issuelens_operator_config=str(operator))
    assert "`contents: write` and `pull_requests: write` and `actions: write`" in found["permissions"]


async def test_the_real_sandbox(examine, tmp_path):
    require("bwrap")
    (operator := tmp_path / "operator.yml").write_text("version: 1")
    assert (await examine(issuelens_operator_config=str(operator)))["sandbox"].startswith("ok")


async def test_why_the_sandbox_does_not_start_is_said_whatever_else_is_wrong(examine, tmp_path):
    require("bwrap")
    (operator := tmp_path / "operator.yml").write_text("version: 1\nsandbox: {mounts: [/opt/no-such-toolchain]}")
    found = await examine("anonymous", issuelens_operator_config=str(operator), github_app_id="1")
    assert "half configured" in found["credentials"]
    assert found["sandbox"].startswith("failed") and "/opt/no-such-toolchain" in found["sandbox"]


async def test_where_the_app_cannot_write(examine, github):
    assert "add it to ISSUELENS_REPOSITORIES" in (await examine(issuelens_repositories="other/*"))["permissions"]
    assert (await examine(names=["acme/typo"]))["repository"].startswith("failed")
    github.accounts.installed_on = []
    assert "not installed on acme/widgets" in (await examine())["permissions"]


async def test_tokens(examine, github, repo):
    assert (await examine("anonymous"))["credentials"].startswith("warning")
    assert "only at the first write" in (await examine("actions"))["permissions"]
    outsider = github.accounts.issue("personal", "outsider")
    assert "not known as a writer" in (await examine("token", gh_token=outsider))["permissions"]
    narrow = github.accounts.issue("personal", "ana", {"issues": "write"})
    assert (await examine("token", gh_token=narrow))["permissions"].startswith("failed")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({".github/issuelens.yml": "version: 1\nlimit: {}"}, "limits"),
        ({".github/issuelens.yml": "version: 1\ninstructions:\n  planning: {path: gone.md}"}, "failed: gone.md"),
        ({".github/label-instructions.md": "Be brief."}, "warning: With no model"),
    ],
)
async def test_policy(examine, repo, files, expected):
    repo.commit(files)
    found = (await examine())["policy"]
    assert expected in found and not found.startswith("ok")


async def test_a_missing_wiki_is_a_fault_only_where_one_is_wanted(examine, repo):
    assert (await examine())["wiki"].startswith("skipped")
    assert (await examine(issuelens_memory_repositories="acme/*"))["wiki"].startswith("failed")
    repo.commit({"README.md": "Hi", ".github/issuelens.yml": MEMORY % NAME})
    assert "failed: acme/widgets has no wiki" in (await examine())["wiki"]


async def test_a_wiki_that_cannot_be_updated(examine, github, tracker, repo, wiki):
    wiki.edit(NAME, {"Home.md": "Hello"})
    github.accounts.app_permissions["contents"] = "read"
    assert (await examine())["wiki"].startswith("warning")
    assert (await examine(issuelens_memory_repositories=NAME))["wiki"].startswith("failed")

    tracker.add_repository("other/notes")
    wiki.edit("other/notes", {"Home.md": "Hello"})
    repo.commit({"README.md": "Hi", ".github/issuelens.yml": MEMORY % "other/notes"})
    assert "warning: other/notes belongs to another owner" in (await examine())["wiki"]


async def test_a_model_that_calls_no_tool_or_hangs(examine):
    assert "never submitted a valid verdict" in (await examine(names=(), model=ScriptedModel()))["model"]
    hung = SimpleNamespace(warm=asyncio.Event().wait)
    found = await examine(names=(), model=hung, issuelens_deadline_seconds=0.05)
    assert found["runtime"].startswith("failed: No answer") and found["model"].startswith("skipped")


async def test_the_database_is_left_as_it_is(examine, database_url):
    async def finding():
        return (await examine("anonymous", (), issuelens_database_url=database_url))["database"]

    assert "the next run makes" in await finding()
    untouched = Database(database_url, migrate=False)
    assert inspect(untouched.engine).get_table_names() == []
    Database(database_url).close()
    assert "up to date" in await finding()
    untouched.transact(lambda connection: connection.execute(text("UPDATE alembic_version SET version_num = '9999'")))
    untouched.close()
    assert "newer than this program" in await finding()


async def test_foundry(examine, database_url):
    found = await examine(names=(), foundry_hosting_environment="yes", issuelens_database_url=database_url)
    assert ("forgets its conversations" in found["database"]) == database_url.startswith("sqlite")
    found = await examine(names=(), foundry_hosting_environment="yes", issuelens_api_token="t" * 20)
    assert found["service"].startswith("failed")


async def test_a_service_that_is_half_set_up(examine):
    assert "no repository" in (await examine("token", (), issuelens_api_token="t" * 20))["service"]
    assert "nothing else" in (await examine("app", (), issuelens_webhook_secret="s" * 20))["service"]
