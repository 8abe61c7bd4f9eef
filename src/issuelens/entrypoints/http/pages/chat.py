"""A conversation. The page's script sends each turn to `/responses`, and this shows those that are stored."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from litestar import get
from litestar.params import FromQuery

from issuelens.application.roles.triage import TriageJob
from issuelens.domain.errors import NotFound
from issuelens.domain.inbox.run_state import RunState
from issuelens.entrypoints.http import attachments
from issuelens.entrypoints.http.foundry import checked_id
from issuelens.entrypoints.http.pages.site import Page, Site, Sited
from issuelens.ports.conversations import ChatTurn

_TURNS_SHOWN = 30
_CONVERSATIONS_SHOWN = 30


@dataclass(frozen=True)
class Exchange:
    asked: str
    files: list[str]
    answer: str
    problem: str
    running: bool
    runs: list[RunState]

    @classmethod
    async def of(cls, site: Site, turn: ChatTurn) -> Self:
        error = turn.document["error"] or {}
        stopped = turn.state == "lost" or turn.document["status"] == "cancelled"
        answer = "".join(part["text"] for item in turn.document["output"] for part in item["content"])
        return cls(
            asked=_asked(turn),
            files=[part.get("filename") or "image" for part in turn.items[-1]["content"] if "text" not in part],
            answer="" if answer == error.get("message") else answer,
            problem="It was stopped; Runs shows what it had written by then." if stopped else error.get("message", ""),
            running=turn.state == "running",
            runs=await _runs_with_writes(site, turn),
        )


def _asked(turn: ChatTurn) -> str:
    return "\n\n".join(part["text"] for part in turn.items[-1]["content"] if "text" in part)


def _title(turn: ChatTurn) -> str:
    return next(iter(turn.conversation_state.turns), "") or _asked(turn)


async def _runs_with_writes(site: Site, turn: ChatTurn) -> list[RunState]:
    states = []
    for run_id in turn.conversation_state.runs if turn.state == "finished" else ():
        with suppress(NotFound):  # past its retention
            states.append(await site.state_of(run_id))
    return [each for each in states if each.docket and each.docket.proposal.effects]


@get("/chat")
async def show(site: Sited, last: FromQuery[str] = "") -> Page:
    exchanges: list[Exchange] = []
    turn_id = checked_id(last or None, "last")
    while turn_id and len(exchanges) < _TURNS_SHOWN:
        try:
            turn = await site.service.conversations.get("", turn_id)
        except NotFound:
            break  # deleted, or past its retention
        exchanges.insert(0, await Exchange.of(site, turn))
        turn_id = turn.document["previous_response_id"]
    latest = await site.search.find(TriageJob.role, limit=1)
    return await site.page(
        "chat",
        exchanges=exchanges,
        last=last if exchanges else "",
        conversations=[
            (each.id, _title(each), datetime.fromtimestamp(each.document["created_at"], UTC))
            for each in await site.service.conversations.latest("", _CONVERSATIONS_SHOWN)
        ],
        has_model=site.lens.ports.model is not None,
        issue=latest[0].subject if latest else "owner/repo#123",
        max_bytes=attachments.MAX_TOTAL_BYTES,
    )
