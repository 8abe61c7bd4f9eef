"""The turns of conversations."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import msgspec
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Double,
    Index,
    LargeBinary,
    RowMapping,
    Table,
    Text,
    func,
    select,
)
from sqlalchemy.exc import IntegrityError

from issuelens.adapters.store.columns import as_json, metadata
from issuelens.adapters.store.database import Database
from issuelens.domain.chat.conversation import ConversationState
from issuelens.domain.errors import Conflict, NotFound
from issuelens.domain.model.attachments import Attachment
from issuelens.ports.conversations import ChatTurn

KEPT_FOR = timedelta(days=30)
chat_turns = Table(
    "chat_turns",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("conversation", Text),
    *(Column(name, Text, nullable=False) for name in ("thread", "state", "document", "items", "memory")),
    Column("touched_at", Double, nullable=False),
    Column("attachments", LargeBinary),
    Index("chat_turns_by_conversation", "owner", "conversation", "touched_at"),
    Index("chat_turns_by_time", "touched_at"),
)
_TURNS = select(*(each for each in chat_turns.c if each.name != "attachments"))
_RUNNING = chat_turns.c.state == "running"


class SqlConversations:
    def __init__(self, database: Database, lease_seconds: float = 30) -> None:
        self._database = database
        self._lease_seconds = lease_seconds

    async def begin(self, turn: ChatTurn) -> None:
        names = {"owner": turn.owner, "id": turn.id, "thread": turn.thread}
        row = {**names, "state": "running", "items": as_json(turn.items), **_outcome(turn)}
        expired = chat_turns.delete().where(chat_turns.c.touched_at < time.time() - KEPT_FOR.total_seconds())

        def begin(connection: Connection) -> None:
            connection.execute(expired)
            connection.execute(chat_turns.insert(), row)

        try:
            await self._database.write(begin)
        except IntegrityError:
            raise Conflict(f"There is already a response {turn.id}; fetch it, or choose another id.") from None

    async def renew(self, owner: str, turn_id: str) -> bool:
        return await self._update(_named(owner, turn_id) & _RUNNING, touched_at=time.time())

    async def finish(self, turn: ChatTurn, attachments: Sequence[Attachment] = ()) -> None:
        packed = msgspec.msgpack.encode(attachments) if attachments else None
        await self._update(_named(turn.owner, turn.id), state="finished", attachments=packed, **_outcome(turn))

    async def attachments_of(self, owner: str, turn_id: str) -> list[Attachment]:
        query = select(chat_turns.c.attachments).where(_named(owner, turn_id))
        packed = await self._database.read(lambda db: db.scalar(query))
        return msgspec.msgpack.decode(packed, type=list[Attachment]) if packed else []

    async def get(self, owner: str, turn_id: str) -> ChatTurn:
        query = _TURNS.where(_named(owner, turn_id))
        row = await self._database.read(lambda db: db.execute(query).mappings().first())
        if row is None:
            raise _missing(turn_id)
        return self._turn(row)

    async def latest(self, owner: str, limit: int) -> list[ChatTurn]:
        columns = chat_turns.c
        place = func.row_number().over(partition_by=columns.thread, order_by=columns.touched_at.desc())
        ranked = select(columns.id, columns.touched_at, place.label("place")).where(columns.owner == owner).subquery()
        last = select(ranked.c.id).where(ranked.c.place == 1).order_by(ranked.c.touched_at.desc()).limit(limit)
        query = _TURNS.where(columns.owner == owner, columns.id.in_(last)).order_by(columns.touched_at.desc())
        return [self._turn(row) for row in await self._database.read(lambda db: db.execute(query).mappings().all())]

    async def state_of(self, owner: str, conversation: str) -> ConversationState:
        columns = chat_turns.c
        query = (
            select(columns.memory)
            .where(columns.owner == owner, columns.conversation == conversation, columns.state == "finished")
            .order_by(columns.touched_at.desc())
            .limit(1)
        )
        stored = await self._database.read(lambda db: db.scalar(query))
        return msgspec.json.decode(stored, type=ConversationState) if stored else ConversationState()

    async def ask_to_stop(self, owner: str, turn_id: str) -> None:
        await self._update(_named(owner, turn_id) & _RUNNING, state="stopping")

    async def delete(self, owner: str, turn_id: str) -> None:
        deletion = chat_turns.delete().where(_named(owner, turn_id))
        if not await self._database.write(lambda db: db.execute(deletion).rowcount):
            raise _missing(turn_id)

    def _turn(self, row: RowMapping) -> ChatTurn:
        silent = time.time() - row["touched_at"] > self._lease_seconds
        return ChatTurn(
            owner=row["owner"],
            id=row["id"],
            thread=row["thread"],
            conversation=row["conversation"],
            state="finished" if row["state"] == "finished" else "lost" if silent else "running",
            document=msgspec.json.decode(row["document"]),
            items=msgspec.json.decode(row["items"]),
            conversation_state=msgspec.json.decode(row["memory"], type=ConversationState),
        )

    async def _update(self, which: ColumnElement[bool], **values: Any) -> bool:
        update = chat_turns.update().where(which).values(values)
        return bool(await self._database.write(lambda db: db.execute(update).rowcount))


def _named(owner: str, turn_id: str) -> ColumnElement[bool]:
    return (chat_turns.c.owner == owner) & (chat_turns.c.id == turn_id)


def _outcome(turn: ChatTurn) -> dict[str, Any]:
    content = {"document": as_json(turn.document), "memory": as_json(turn.conversation_state)}
    return {**content, "conversation": turn.conversation, "touched_at": time.time()}


def _missing(turn_id: str) -> NotFound:
    return NotFound(f"There is no response {turn_id}; check the id (responses are kept for {KEPT_FOR.days} days).")
