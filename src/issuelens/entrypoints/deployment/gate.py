"""What must hold before a deployment may ask for approval."""

from collections.abc import Mapping

from msgspec import Struct

from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.endpoints import endpoint
from issuelens.adapters.github.tracker import GitHubTracker
from issuelens.domain.errors import NotFound, Refused

ENVIRONMENT = "foundry-production"
CI_WORKFLOW = "ci.yml"


class _Rule(Struct):
    type: str
    reviewers: tuple[dict[str, object], ...] = ()


class _Environment(Struct):
    protection_rules: tuple[_Rule, ...] = ()
    can_admins_bypass: bool = True


class _Runs(Struct):
    total_count: int


async def check_gate(github: GitHubClient, run: Mapping[str, str]) -> None:
    """`run` holds the runner's variables. GitHub creates a missing environment unprotected, so we check it."""
    name, sha = run["GITHUB_REPOSITORY"], run["GITHUB_SHA"]
    branch = (await GitHubTracker(github).repository(name)).default_branch
    if run["GITHUB_REF"] != f"refs/heads/{branch}":
        raise Refused(f"Only {branch} is deployed; run the workflow from that branch.")
    try:
        environment = await github.read(endpoint(name, "actions", "environments", ENVIRONMENT), _Environment)
    except NotFound:
        environment = _Environment()
    if not any(rule.type == "required_reviewers" and rule.reviewers for rule in environment.protection_rules):
        raise Refused(f"Nobody has to approve a deployment; give the environment {ENVIRONMENT} required reviewers.")
    if environment.can_admins_bypass:
        raise Refused(f"Administrators can bypass the approval; turn that off in the environment {ENVIRONMENT}.")
    runs = ("actions", "workflows", CI_WORKFLOW, "runs")
    passed = endpoint(name, "actions", *runs, head_sha=sha, branch=branch, event="push", status="success")
    if not (await github.read(passed, _Runs)).total_count:
        raise Refused(f"CI has not passed on {sha[:12]}; wait for it, then run this again.")
