"""A conversation. The page's script sends each turn to `/responses`, and this shows those that are stored."""

from dataclasses import dataclass
from typing import Self

from litestar import get
from litestar.params import FromQuery

from issuelens.application.roles.triage import TriageJob
from issuelens.domain.errors import NotFound
from issuelens.entrypoints.http import attachments
from issuelens.entrypoints.http.foundry import checked_id
from issuelens.entrypoints.http.pages.site import Page, Sited
from issuelens.ports.conversations import ChatTurn

_TURNS_SHOWN = 30


@dataclass(frozen=True)
class Exchange:
    asked: str
    files: list[str]
    answer: str
    problem: str
    running: bool

    @classmethod
    def of(cls, turn: ChatTurn) -> Self:
        parts = turn.items[-1]["content"]
        error = turn.document["error"] or {}
        stopped = turn.state == "lost" or turn.document["status"] == "cancelled"
        return cls(
            asked="\n\n".join(part["text"] for part in parts if "text" in part),
            files=[part.get("filename") or "image" for part in parts if "text" not in part],
            answer="".join(part["text"] for item in turn.document["output"] for part in item["content"]),
            problem="It was stopped; Runs shows what it had written by then." if stopped else error.get("message", ""),
            running=turn.state == "running",
        )


@get("/chat")
async def show(site: Sited, last: FromQuery[str] = "") -> Page:
    exchanges: list[Exchange] = []
    turn_id = checked_id(last or None, "last")
    while turn_id and len(exchanges) < _TURNS_SHOWN:
        try:
            turn = await site.service.conversations.get("", turn_id)
        except NotFound:
            break  # deleted, or past its retention
        exchanges.insert(0, Exchange.of(turn))
        turn_id = turn.document["previous_response_id"]
    latest = await site.search.find(TriageJob.role, limit=1)
    return await site.page(
        "chat",
        exchanges=exchanges,
        last=last if exchanges else "",
        has_model=site.lens.ports.model is not None,
        issue=latest[0].subject if latest else "owner/repo#123",
        max_bytes=attachments.MAX_TOTAL_BYTES,
    )
