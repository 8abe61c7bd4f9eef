"""What `gh` and `az` may ask for."""

import json
from urllib.parse import quote

import pytest

from issuelens.domain.errors import Refused
from issuelens.domain.sandbox.azure_devops import check_request, organization_in
from issuelens.domain.sandbox.github import rest_read, without_tokens
from issuelens.domain.sandbox.github_graphql import graphql_read
from issuelens.domain.sandbox.operator import AzureDevOps
from issuelens.domain.sandbox.requests import Request

HOME = 'repository(owner: "a", name: "b")'


def query(text, **variables):
    body = json.dumps({"query": text, "variables": variables}).encode()
    return graphql_read(Request("POST", "/graphql", body=body), "a/b")


@pytest.mark.parametrize(
    "line",
    [
        *("POST /repos/a/b/issues", "DELETE /repos/a/b", "GET /user", "GET /repositories/1/issues"),
        *(f"GET /repos/a/b/{each}" for each in ("actions/secrets", "hooks", "keys", "releases", "issues/1/timeline")),
        *(f"GET /repos/a/b/contents/{each}/hooks" for each in ("..", "%2e%2e", "%252e%252e", "x%2f..%2f..", "..;")),
        *("GET /repos/a/b/compare/main...other:main", "GET /repos/a/b/actions/runs/1/logs"),
        *("GET /repos/a/b/branches/main/protection", "GET /repos/a/b/actions/jobs/1/logs"),
        *(
            f"GET /search/issues?q={quote(each)}"
            for each in ("x", "repo:a/b org:a", '"x repo:a/b y"', "repo:a/b OR x", "-repo:a/b", "-( (x) repo:a/b )")
        ),
        "GET /search/issues?q=repo:a/b&q=x",
    ],
)
def test_github_refuses_writes_secrets_and_ways_out(line):
    with pytest.raises(Refused):
        rest_read(Request(*line.split()))


@pytest.mark.parametrize(
    "route",
    [
        *("commits/abc/pulls", "commits/abc/status", "commits/release/1.x", "branches/main", "contributors"),
        *("git/ref/tags/v1", "git/refs/heads/main", "git/commits/abc", "issues/1/reactions", "pulls/comments"),
    ],
)
def test_github_allows_what_tracing_a_regression_takes(route):
    assert rest_read(Request("GET", f"/repos/a/b/{route}")).repository == "a/b"


@pytest.mark.parametrize(
    "text",
    [
        "mutation { closeIssue { id } }",
        f"query A {{ {HOME} {{ id }} }} query B {{ viewer {{ login }} }}",
        '{ nodes(ids: ["x"]) { id } }',
        f'{{ {HOME} {{ id }} other: repository(owner: "a", name: "c") {{ id }} }}',
        f"{{ {HOME} {{ owner {{ repositories {{ nodes {{ name }} }} }} }} }}",
        f"{{ {HOME} {{ owner {{ ... on Organization {{ name: organizationBillingEmail }} }} }} }}",
        f"{{ {HOME} {{ ...F issue {{ author {{ ...F }} }} }} }} fragment F on User {{ issues {{ id }} ...F }}",
        f"{{ {HOME} {{ issue {{ comments: timelineItems {{ totalCount }} }} }} }}",
        f'{{ {HOME} {{ release(tagName: "draft") {{ description }} }} }}',
        '{ search(type: REPOSITORY, query: "repo:a/b") { issueCount } }',
        "{ a" * 900 + "}" * 900,
    ],
    ids=lambda text: text[-50:],
)
def test_a_query_cannot_write_or_leave_its_repository(text):
    with pytest.raises(Refused):
        query(text)


def test_a_read_names_its_repository_and_what_is_private_is_taken_out():
    read = query(
        'query($o: String!) { repository(owner: $o, name: "d") { pullRequest(number: 1) { id projectCards { a } } } }',
        o="C",
    )
    assert (read.repository, b"projectCards" in read.request.body) == ("c/d", False)
    assert rest_read(Request("GET", "/search/issues?q=" + quote('( "a b" ) repo:c/d is:open'))).repository == "c/d"
    assert "AB1" not in without_tokens('{"temp_clone_token":"AB1","download_url":"https://x/a?token=AB1"}')


@pytest.mark.parametrize(
    "line",
    [
        *("GET /other/_apis/projects", "POST /acme/_apis/projects", "PATCH /acme/_apis/wit/workitems/1"),
        *("GET /acme/p/_apis/distributedtask/variablegroups", "GET /acme/p/_apis/serviceendpoint/endpoints"),
        *("GET /acme/p/_apis/build/definitions?includeAllProperties=true", "GET /acme/p/_apis/build/builds/1/logs"),
        *("GET /acme/../other/_apis/projects", "GET /acme/p/_apis/git/repositories"),
    ],
)
def test_azure_devops_refuses_what_the_operator_has_not_listed(line):
    reads = AzureDevOps("acme", ("core", "wit", "pipelines")).reads.values()
    check_request(Request("GET", "/Acme/Big%20Plan/_apis/wit/workItems/7?$expand=all"), "acme", reads)
    with pytest.raises(Refused):
        check_request(Request(*line.split()), "acme", reads)


@pytest.mark.parametrize(
    "line",
    [
        *("POST /acme/_apis/wit/wiql", "GET /acme/_apis/wit/workItems?ids=1,2", "GET /acme/_apis/projects/Plan"),
        *("GET /acme/_apis/git/pullRequests/3", "GET /acme/p/_apis/git/repositories/r/pullRequests"),
        *(
            f"GET /acme/p/_apis/git/repositories/r/{each}"
            for each in ("pullRequests/3/reviewers", "pullRequests/3/workitems", "commits", "commits/0a1b/changes")
        ),
    ],
)
def test_azure_devops_allows_the_routes_that_az_reads_by(line):
    method, path = line.replace("/acme/", "").partition("?")[0].split()
    assert sum(each.covers(method, path) for each in AzureDevOps("acme").reads.values()) == 1


@pytest.mark.parametrize(
    "address",
    [
        *(
            "https://ana@dev.azure.com/acme/p/_git/r",
            "git@ssh.dev.azure.com:v3/acme/p/r",
            "https://dev.azure.com/acme/",
        ),
        *("https://acme.visualstudio.com/p/_git/r", "acme@vs-ssh.visualstudio.com:v3/acme/p/r"),
    ],
)
def test_the_organization_is_inferred(address):
    assert organization_in(["git@github.com:a/b.git", "https://dev.azure.com.example/other/", address]) == "acme"
