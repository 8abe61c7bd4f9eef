"""Turns the workflow's event into a request, or a reason to skip it. The request holds no title or body."""

import asyncio

from issuelens.domain.errors import InvalidInput
from issuelens.domain.events.trigger import EVENT_ACTIONS, Trigger
from issuelens.domain.events.workflow_input import EVENT_LABEL, TASK_LABEL
from issuelens.entrypoints.action.inputs import Inputs
from issuelens.entrypoints.action.merges import memory_work
from issuelens.entrypoints.action.work import ActionRequest, SkipReason, labelled
from issuelens.entrypoints.action.workflow import Event, Workflow


def preflight(inputs: Inputs, workflow: Workflow) -> ActionRequest | SkipReason:
    match inputs.request_type:
        case "sync" | "attention" | "follow-up":
            return ActionRequest(workflow.repository)
        case "task":
            return ActionRequest(
                workflow.repository, labelled("A workflow asks for this task.", TASK_LABEL, inputs.input)
            )
        case "team-memory":
            return asyncio.run(memory_work(inputs, workflow))
        case "issue-loop":
            event = workflow.event(Event)
            if reason := _reason_to_skip(workflow.event_name, event):
                return reason
            trigger = _trigger(inputs, workflow, event)
            text = labelled("Look at this issue as it is now, and do what it calls for.", EVENT_LABEL, trigger)
            return ActionRequest(str(trigger.issue), text, trigger)


def _reason_to_skip(name: str, event: Event) -> SkipReason | None:
    on_pull_request = event.issue.pull_request is not None
    if name == "issues":
        by_reporter = event.issue.user and event.issue.user.login == event.sender.login
        if event.action not in EVENT_ACTIONS[name] or (
            event.action == "edited" and not (by_reporter and event.issue.labels)
        ):
            return "unsupported_issue_action"
        return "pull_request_issue" if on_pull_request else None
    if name == "issue_comment":
        if event.action not in EVENT_ACTIONS[name]:
            return "unsupported_comment_action"
        if on_pull_request:
            return "pull_request_comment"
        return (
            "bot_comment" if any(each and each.type == "Bot" for each in (event.sender, event.comment.user)) else None
        )
    return None if name == "workflow_dispatch" else "unsupported_event"


def _trigger(inputs: Inputs, workflow: Workflow, event: Event) -> Trigger:
    if workflow.is_manual:
        workflow.require_default_branch()
    if not (number := inputs.issue_number if workflow.is_manual else event.issue.number):
        raise InvalidInput("A manual run needs `issue-number`; pass the workflow's input on to it.")
    is_comment = workflow.event_name == "issue_comment"
    return Trigger(
        event_name=workflow.event_name,
        event_action="workflow_dispatch" if workflow.is_manual else event.action,
        repository=workflow.repository,
        issue_number=number,
        actor_login=event.sender.login,
        actor_type=event.sender.type,
        issue_author_association=event.issue.author_association,
        comment_id=event.comment.id or None,
        comment_author_login=event.comment.user.login if event.comment.user else None,
        comment_author_association=event.comment.author_association,
        comment_added=is_comment and event.action == "created",
        comment_edited=is_comment and event.action == "edited",
        manual_dispatch=workflow.is_manual,
    )
