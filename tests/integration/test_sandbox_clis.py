"""The real `gh` and `az` in the real sandbox. The host's proxy talks to servers on loopback."""

import base64
import json
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from dulwich.repo import Repo

from issuelens.adapters.in_memory.coding import InMemoryDrafts, InMemoryGit
from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.sandbox.workspace import SandboxedFolder
from issuelens.application.roles.fix.job import FixJob, fix_grant
from issuelens.domain.grants import Requester
from issuelens.domain.refs import IssueRef
from issuelens.domain.sandbox.operator import SandboxSettings
from tests.rigs.coding import PROJECT, TEST_COMMAND, bubblewrap, execute
from tests.rigs.programs import require

ISSUE = IssueRef("acme/widgets", 1)
GITHUB_TOKEN, AZURE_TOKEN = "planted-github-value", "planted-azure-value"
THREAD = {"__typename": "Issue", "number": 1, "title": "mean is wrong", "state": "OPEN", "body": "It should be 1.5."}
PUBLISHED = "2024-01-01T00:00:00Z"
FOUND = {"totalCount": 1, "issueCount": 1, "nodes": [THREAD]}
# How Azure DevOps describes a route to `az`: its fixed id, its area, its resource and its template.
LOCATIONS = [
    ("e81700f7-3be2-46de-8624-2eb35882fcaa", "Location", "ResourceAreas", "_apis/{resource}/{areaId}"),
    ("72c7ddf8-2cdc-4f60-90cd-ab71c14a399b", "wit", "workItems", "{project}/_apis/{area}/{resource}/{id}"),
    ("f5d33bc9-5b49-4a3c-a9bd-f3cd46dd2165", "wit", "workItemRelationTypes", "_apis/{area}/{resource}/{relation}"),
]
VERSIONS = {"resourceVersion": 3, "minVersion": "1.0", "maxVersion": "7.1", "releasedVersion": "7.0"}


def reply_to(request, body):
    match request.method, request.path:
        case "OPTIONS", "/acme/_apis":
            keys = ("id", "area", "resourceName", "routeTemplate")
            return web.json_response({"value": [dict(zip(keys, each, strict=True)) | VERSIONS for each in LOCATIONS]})
        case "GET", "/acme/_apis/wit/workItems/7":
            return web.json_response({"id": 7, "fields": {"System.Title": "Plan the mean"}})
        case "GET", "/acme/_apis/wit/workItemRelationTypes":
            return web.json_response({"count": 0, "value": []})
        case "GET", "/repos/acme/widgets/releases/tags/v1":
            return web.json_response({"tag_name": "v1", "body": "In v1, mean is wrong.", "published_at": PUBLISHED})
        case "POST", "/graphql" if "release(" in body:
            return web.json_response({"data": {"repository": {"release": {"databaseId": 1, "isDraft": False}}}})
        case "POST", "/graphql" if "RepositoryInfo" in body:
            return web.json_response({"data": {"repository": {"name": "widgets", "description": "Its mean is wrong."}}})
        case "POST", "/graphql" if "statusCheckRollup" in body:  # for a token that may not read checks
            path = ["repository", "pullRequest", "statusCheckRollup", "nodes", 0, "commit", "statusCheckRollup"]
            error = {"type": "FORBIDDEN", "path": path, "message": "Resource not accessible by integration"}
            return web.json_response({"data": {"repository": {"pullRequest": THREAD}}, "errors": [error]})
        case "POST", "/graphql" if "node(" in body:
            home = {"repository": {"nameWithOwner": "acme/hidden" if "I_elsewhere" in body else "acme/widgets"}}
            comments = {"comments": {"nodes": [{"body": "Yes, mean is wrong."}]}}
            return web.json_response({"data": {"node": home if "nameWithOwner" in body else comments}})
        case "POST", "/graphql":
            repository = {"hasIssuesEnabled": True, "issue": THREAD, "pullRequest": THREAD, "issues": FOUND}
            return web.json_response({"data": {"repository": repository, "search": FOUND}})
        case "GET", "/repos/acme/widgets/labels":
            more = {} if "page" in request.query else {"Link": '</repositories/1/labels?page=2>; rel="next"'}
            return web.json_response([{"name": "bug" if more else "docs"}], headers=more)
        case "GET", "/repos/acme/widgets/issues/2":
            return web.json_response({"url": "/repos/acme/hidden"}, status=301, headers={"Location": "/acme/hidden"})
    return web.json_response({"message": "Not Found"}, status=404)


@pytest.fixture
async def research(wire, tracker, repo, tmp_path):
    """Runs shell commands as a researcher's model, and returns what each printed. `.seen` is what the host sent on."""
    await bubblewrap(SandboxSettings())
    Repo.init(tmp_path).close()
    (tmp_path / ".git/config").write_text('[remote "origin"]\nurl = git@ssh.dev.azure.com:v3/acme/ops/lens\n')
    repo.commit(PROJECT)
    repo.open_issue("mean is wrong", "It should be 1.5.")

    async def serve(request):
        research.seen.append((request.method, request.path, request.headers.get("Authorization")))
        return reply_to(request, await request.text())

    async def research(*commands, **tools):
        url = str(server.make_url("")).rstrip("/")
        azure = {"azure-devops": {"host": url, "publishable": True}}
        operator = {"version": 1, "repositories": {"acme/widgets": {"test": TEST_COMMAND}}, "tools": azure | tools}
        (config := tmp_path / "operator.json").write_text(json.dumps(operator | {"sandbox": {"seconds": 120}}))
        settings = {
            "issuelens_operator_config": str(config),
            "github_api_url": url,
            "gh_token": GITHUB_TOKEN,
            "vault": {"azure-devops": AZURE_TOKEN},
        }
        coding = replace(wire(**settings).workshop(), git=InMemoryGit(tracker), drafts=InMemoryDrafts(tracker))
        model = ScriptedModel(*(execute("shell_exec", argv=["sh", "-c", x]) for x in commands), submit(answer="Done."))
        job, grant = FixJob(ISSUE, profile="researcher"), fix_grant(Requester("cli"), ISSUE)
        research.proposal = await wire(model, workshop=coding).lens().propose(job, grant)
        research.told = model.conversations[0].tools[1].description
        return [each.error.message if each.error else each.result for each in model.results[:-1]]

    research.seen = []
    async with RawTestServer(serve) as server:
        yield research


async def test_gh_reads_the_granted_repository_with_a_token_that_it_never_holds(research):
    require("gh")
    *threads, labels, token = await research(
        *("gh issue view 1 --comments", "gh issue view 1", "gh pr view 1", "gh issue list"),
        *("gh issue list --search mean", "gh release view v1", "gh repo view", "gh repo view acme/widgets"),
        "gh repo view --json description,primaryLanguage,languages,licenseInfo,latestRelease,repositoryTopics",
        "gh auth status && echo mean is wrong",
        "gh api 'repos/{owner}/{repo}/labels' --paginate --jq '.[].name'",
        "gh auth token",
    )
    assert all("mean is wrong" in each for each in threads), "".join(threads)
    assert (labels, token) == ("bug\ndocs\n", "placeholder\n")
    assert {each[2] for each in research.seen} == {f"Bearer {GITHUB_TOKEN}"}
    assert "`gh` reads acme/widgets" in research.told


async def test_gh_cannot_write_or_read_secrets_or_other_repositories(research):
    require("gh")
    *refused, moved = await research(
        "gh api repos/acme/widgets/issues -f title=x",
        "gh api graphql -f query='mutation { closeIssue { id } }'",
        "gh secret list",
        """gh api graphql -f query='{ node(id: "I_elsewhere") { ... on Issue { body } } }'""",
        "gh issue view 1 --repo acme/other",
        "gh api repos/acme/widgets/issues/2",
    )
    assert all("403" in each for each in refused), refused
    assert len(research.proposal.refusals) == len(refused)
    assert "It has moved" in moved and "hidden" not in str([refused, moved])
    assert [each[1] for each in research.seen] == ["/graphql", "/repos/acme/widgets/issues/2"]


async def test_az_reads_the_inferred_organization_and_nothing_more(research):
    require("az")
    title, secrets = await research(
        "az boards work-item relation show --id 7 --query 'fields.*' --output tsv",
        "az rest --url https://dev.azure.com/acme/p/_apis/distributedtask/variablegroups",
    )
    assert title == "Plan the mean\n"
    assert "is not one of the reads" in secrets
    basic = f"Basic {base64.b64encode(f':{AZURE_TOKEN}'.encode()).decode()}"
    reads = {("GET", f"/acme/_apis/wit/{each}", basic) for each in ("workItems/7", "workItemRelationTypes")}
    assert set(research.seen) == {("OPTIONS", "/acme/_apis", basic), *reads}


async def test_the_model_is_told_only_of_what_is_there_and_allowed(research, monkeypatch):
    await research(gh=False, **{"azure-devops": {"org": "acme"}})  # not publishable, and the repository is public
    assert "`gh`" not in research.told and "`az`" not in research.told
    has = SandboxedFolder.has
    monkeypatch.setattr(SandboxedFolder, "has", lambda workspace, program: has(workspace, f"absent-{program}"))
    await research()
    assert "`gh`" not in research.told and "`az`" not in research.told
