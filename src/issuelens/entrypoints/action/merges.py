"""The preflight for team memory: a push, one pull request, or what another run asks of a coordinator."""

from typing import Any

from issuelens.adapters.github.coordination import source_run
from issuelens.adapters.github.tracker import GitHubTracker
from issuelens.application.roles.team_memory.discovery import discover_pull, discover_push
from issuelens.domain.errors import InvalidInput, Refused
from issuelens.domain.events.workflow_input import WORKFLOW_LABEL
from issuelens.domain.refs import IssueRef, same_name
from issuelens.domain.team_memory import coordination
from issuelens.domain.team_memory.coordination import COORDINATOR_WORKFLOW, SOURCE_WORKFLOW
from issuelens.domain.team_memory.pushes import Merges, Push, PushedRepository
from issuelens.domain.team_memory.requests import request_from_metadata
from issuelens.domain.tracker.pull_requests import PullRequest
from issuelens.entrypoints.action.inputs import Inputs
from issuelens.entrypoints.action.work import ActionRequest, SkipReason, labelled
from issuelens.entrypoints.action.workflow import Event, Workflow

Metadata = dict[str, Any]
_RUN_FIELDS = ("workflow_ref", "workflow_sha", "run_id", "run_attempt")


async def memory_work(inputs: Inputs, workflow: Workflow) -> ActionRequest | SkipReason:
    event, coordinated = workflow.event(Event), Metadata()
    if _is_coordinated(inputs, workflow):
        merges, coordinated = await _coordinated(inputs, workflow)
    elif workflow.event_name not in ("push", "workflow_dispatch", "pull_request_target"):
        return "unsupported_event"
    elif workflow.event_name == "pull_request_target" and not (event.action == "closed" and event.pull_request.merged):
        return "no_merged_pull_requests"
    else:
        merges = await _direct(inputs, workflow, event)
    if not merges.pulls:
        return "no_merged_pull_requests"
    metadata = _origin(workflow, event) | _described(merges) | coordinated
    prose = "Record in the team's wiki what these merges teach, and answer with the result as one JSON object."
    text = labelled(prose, WORKFLOW_LABEL, metadata)
    return ActionRequest(metadata["source_identity"], text, memory=request_from_metadata(metadata))


def _is_coordinated(inputs: Inputs, workflow: Workflow) -> bool:
    elsewhere = not same_name(inputs.source_repository or workflow.repository, workflow.repository)
    return elsewhere or bool(inputs.source_run_id) or f"/{COORDINATOR_WORKFLOW}@" in workflow.workflow_ref


async def _direct(inputs: Inputs, workflow: Workflow, event: Event) -> Merges:
    async with workflow.github(inputs.github_token) as client:
        if workflow.event_name == "push":
            return await discover_push(GitHubTracker(client), workflow.event(Push))
        workflow.require_default_branch()
        number = inputs.pull_request_number if workflow.is_manual else event.pull_request.number
        return await discover_pull(GitHubTracker(client), _pull(workflow.repository, number))


async def _coordinated(inputs: Inputs, workflow: Workflow) -> tuple[Merges, Metadata]:
    async with workflow.github(inputs.github_token) as client:
        home = await GitHubTracker(client).repository(workflow.repository)
    if not workflow.is_manual or workflow.workflow_ref != coordination.workflow_ref(home, COORDINATOR_WORKFLOW):
        raise Refused(f"Only a dispatch of {COORDINATOR_WORKFLOW} on the default branch can coordinate; run that.")
    name = inputs.source_repository or home.name
    coordination.check_listed(name, home, inputs.source_repositories)
    metadata = {
        "required_wiki_repository": home.name,
        "coordinator_repository": home.name,
        **{f"coordinator_{field}": getattr(workflow, field) for field in _RUN_FIELDS},
    }
    async with workflow.github(inputs.source_github_token) as client:
        tracker = GitHubTracker(client)
        source = await tracker.repository(name)
        coordination.check_source(name, source, home, inputs.source_repositories)
        if not inputs.source_run_id:
            return await discover_pull(tracker, _pull(source.name, inputs.pull_request_number)), metadata
        run = await source_run(client, source.name, inputs.source_run_id, inputs.source_run_attempt)
        coordination.check_run(run, source, inputs.push_after)
        pushed, ref = PushedRepository(source.id, source.name), f"refs/heads/{source.default_branch}"
        merges = await discover_push(
            tracker, Push(repository=pushed, ref=ref, before=inputs.push_before, after=inputs.push_after)
        )
    return merges, metadata | {
        "range_origin": "authorized-reconciliation",
        "event_name": "push",
        "event_action": "push",
        "actor_login": run.actor,
        "triggering_actor": run.triggering_actor,
        "workflow_ref": coordination.workflow_ref(source, SOURCE_WORKFLOW),
        "workflow_sha": run.head_sha,
        "run_id": run.id,
        "run_attempt": run.attempt,
    }


def _pull(repository: str, number: int | None) -> IssueRef:
    if not number:
        raise InvalidInput("A manual run needs `pull-request-number`; pass the workflow's input on to it.")
    return IssueRef(repository, number)


def _origin(workflow: Workflow, event: Event) -> Metadata:
    return {
        "event_name": workflow.event_name,
        "event_action": event.action or workflow.event_name,
        "actor_login": workflow.actor,
        "triggering_actor": workflow.triggering_actor,
        **{field: getattr(workflow, field) for field in _RUN_FIELDS},
    }


def _described(merges: Merges) -> Metadata:
    source, push = merges.source, merges.push
    pulls = [_merge(source.name, pull) for pull in merges.pulls]
    where = {"repository": source.name, "repository_id": source.id, "base_ref": source.default_branch}
    if push is None:
        return where | pulls[0]
    return where | {
        "push_before": push.before,
        "push_after": push.after,
        "source_tip_sha": merges.tip_sha,
        "commit_count": merges.commit_count,
        "source_identity": f"{source.name}@{push.before}..{push.after}",
        "pull_requests": pulls,
    }


def _merge(repository: str, pull: PullRequest) -> Metadata:
    return {
        "pull_number": pull.number,
        "merge_commit_sha": pull.merge_commit_sha,
        "merged_at": pull.merged_at,
        "source_identity": f"{repository}#{pull.number}:{pull.merge_commit_sha}",
    }
