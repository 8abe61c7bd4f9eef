"""The steps that the model proposes for a request, and the check that they touch only what the user named."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct

from issuelens.domain.chat.conversation import ConversationState
from issuelens.domain.chat.scope import Scope
from issuelens.domain.criticals.heat import MAX_HOURS
from issuelens.domain.effects.base import EffectKind
from issuelens.domain.errors import InvalidInput, Refused
from issuelens.domain.model.verdicts import ANY_WORDS
from issuelens.domain.refs import (
    IssueRef,
    has_name,
    issues_named_in,
    parse_issue,
    parse_repository,
    repositories_named_in,
)
from issuelens.domain.text.restraint import QuotedLimits

JobName = Literal[
    "triage",
    "duplicates",
    "plan",
    "apply",
    "criticals",
    "backlog",
    "attention",
    "memory",
    "answer",
    "notify",
    "toolbox",
    "hands",
    "research",
]
Write = Literal["label", "assign", "comment", "wiki"]
MAX_STEPS = 8
MAX_ISSUES = 25
"""The most issues that one step may target."""

_ON_ISSUES: tuple[Write, ...] = ("label", "assign", "comment")
_WRITES: Mapping[JobName, tuple[Write, ...]] = {
    "triage": _ON_ISSUES,
    "plan": _ON_ISSUES,
    "apply": _ON_ISSUES,
    "backlog": _ON_ISSUES,
    "criticals": ("label",),
    "memory": ("wiki",),
}
PREVIEWED: Mapping[JobName, tuple[Write, ...]] = {"triage": _ON_ISSUES, "plan": ("comment",)}
"""The jobs that have a preview, and what it shows if the step lists no writes."""
_AS_LABELS: tuple[EffectKind, ...] = ("label", "type", "field")
_HANDLE = re.compile(r"[RS]\d+")
_ASKS_WHOSE_TURN = re.compile(r"(?:^|@issuelens |\bneeds? (?:\w+ )?)attention\b|\bwhose turn\b", re.I)
_ASKS_TO_SEND = re.compile(r"\b(?:send|e?mail|post) (?:it|this|that|me|the)\b", re.I)


class Step(Struct, frozen=True):
    job: JobName
    targets: Annotated[
        tuple[str, ...], Meta(max_length=MAX_ISSUES, description="Each owner/repo, owner/repo#N, or a scan's handle.")
    ] = ()
    writes: tuple[Write, ...] = ()
    preview: Annotated[bool, Meta(description="triage, plan: show the writes, and make none.")] = False
    uses: Annotated[tuple[str, ...], Meta(description="Handles of the results that it needs.")] = ()
    related: Annotated[tuple[str, ...], Meta(max_length=5, description="Other repositories to read.")] = ()
    recalls: Annotated[bool, Meta(description="It needs the files or messages of earlier turns.")] = False
    customised: Annotated[bool, Meta(description="The user gave criteria or a layout of their own.")] = False
    hours: Annotated[int, Meta(gt=0, le=MAX_HOURS, description="criticals: the time window.")] | None = None
    channel: Literal["email", "teams"] | None = None
    recipients: tuple[str, ...] = ()
    message: Annotated[str, Meta(description="notify: text that the user dictated."), ANY_WORDS] = ""


class Routing(Struct, frozen=True):
    steps: Annotated[tuple[Step, ...], Meta(max_length=MAX_STEPS)] = ()
    json_only: Annotated[bool, Meta(description="The user wants nothing but JSON back.")] = False
    left_out: Annotated[str, Meta(description="Beside steps: what they also asked for that no job does.")] = ""
    reply: Annotated[str, ANY_WORDS] = ""
    question: str = ""
    limits: QuotedLimits = ()


class Order(Struct, frozen=True):
    """A step whose every name has been checked."""

    step: Step
    repositories: tuple[str, ...] = ()
    issues: tuple[IssueRef, ...] = ()
    scans: tuple[str, ...] = ()
    """Handles of the scans whose findings are targets too."""
    related: tuple[str, ...] = ()


def handles(state: ConversationState) -> dict[str, str]:
    """The job behind each earlier result, or "preview". This turn's steps are `S1`, `S2` and so on."""
    return {f"R{number}": "preview" if it.previews else it.job for number, it in enumerate(state.results, 1)}


def authorise(routing: Routing, scope: Scope, state: ConversationState, offered: Collection[JobName]) -> list[Order]:
    """Checks each step. Raises `InvalidInput` if the model can correct it, or `Refused` for an unnamed target."""
    if not (routing.steps or routing.reply.strip() or routing.question.strip()):
        raise InvalidInput("Give steps, a reply or a question.")
    known, orders = handles(state), []
    for number, step in enumerate(routing.steps, 1):
        if step.job not in offered:
            raise Refused(f"the {step.job} job is not available here")
        orders.append(order := _order(step, known))
        _require_named(order, scope)
        known[f"S{number}"] = step.job
    return orders


def routing_without_model(words: str, scope: Scope) -> Routing | None:
    """Without a model, the only request in words that is understood is "what needs my attention?"."""
    if not _ASKS_WHOSE_TURN.search(words):
        return None
    named = [each for each in repositories_named_in(words) if has_name(scope.readable, each)] or scope.readable
    if len(named) != 1:
        return Routing(reply="Name one repository, as in “What needs my attention in owner/repo?”")
    left_out = "send it without a model; `issuelens attention --send` can" if _ASKS_TO_SEND.search(words) else ""
    return Routing((Step("attention", tuple(named)),), left_out=left_out)


def with_fields(writes: Iterable[Write]) -> tuple[EffectKind, ...]:
    """The kinds of effect that these writes allow. "label" also allows setting the type and fields."""
    return tuple(kind for each in writes for kind in (_AS_LABELS if each == "label" else (each,)))


def _order(step: Step, known: Mapping[str, str]) -> Order:
    if extra := set(step.writes) - set(_WRITES.get(step.job, ())):
        raise InvalidInput(f"The {step.job} job cannot write {', '.join(sorted(extra))}; that takes another step.")
    if unknown := set(step.uses) - set(known):
        raise InvalidInput(f"No earlier result or step has the handle {min(unknown)[:20]}.")
    if step.preview and step.job not in PREVIEWED:
        raise InvalidInput(f"The {step.job} job has no preview; leave out its writes, or the step.")
    if step.job == "apply" and {known[handle] for handle in step.uses} != {"preview"}:
        raise InvalidInput("The apply job takes in `uses` the handles of earlier previews; with none, `reply` so.")
    scans = [each for each in step.targets if _HANDLE.fullmatch(each)]
    if any(known.get(each) != "criticals" for each in scans):
        raise InvalidInput("Only an earlier criticals scan can be a target; put other handles in `uses`.")
    names = [each for each in step.targets if each not in scans]
    issues = tuple(parse_issue(each) for each in names if issues_named_in(each))
    repositories = tuple(parse_repository(each) for each in names if not issues_named_in(each))
    order = Order(step, repositories, issues, tuple(scans), tuple(map(parse_repository, step.related)))
    if expected := _wrong_targets(order):
        raise InvalidInput(f"The {step.job} job takes {expected}.")
    return order


def _wrong_targets(order: Order) -> str | None:
    match order.step.job:
        case "triage" | "duplicates" | "plan" if order.repositories or not order.step.targets:
            return "issues as its targets"
        case "criticals" | "backlog" | "attention" if not len(order.step.targets) == len(order.repositories) == 1:
            return "one repository as its target"
        case "research" if order.scans or len(order.step.targets) != 1:
            return "one repository or one issue as its target"
        case "memory" if order.scans or len({each.lower() for each in _homes(order)}) != 1:
            return "one repository, or pull requests of one repository, as its targets"
        case _:
            return None


def _require_named(order: Order, scope: Scope) -> None:
    for issue in order.issues:
        scope.require_issue(issue)
    for name in order.repositories:
        scope.require_repository(name, whole=order.step.job in ("criticals", "backlog"))
    for name in order.related:
        scope.require_repository(name, whole=False)
    scope.require_addresses(order.step.recipients)


def _homes(order: Order) -> list[str]:
    return [*order.repositories, *(issue.repository for issue in order.issues)]
