from datetime import timedelta

import pytest
from msgspec.structs import replace

from issuelens.adapters.store import conversations
from issuelens.adapters.store.conversations import SqlConversations
from issuelens.domain.chat.conversation import ConversationState
from issuelens.domain.errors import Conflict, NotFound
from issuelens.domain.model.attachments import Attachment
from issuelens.ports.conversations import ChatTurn

TURN = ChatTurn(owner="ana", id="r1", thread="c", conversation="c", document={"text": "é\0"}, items=[{"id": "m"}])
FINISHED = replace(
    TURN, state="finished", document={"text": "done"}, conversation_state=ConversationState(turns=("hello\0",))
)


@pytest.fixture
async def store(database):
    store = SqlConversations(database)
    await store.begin(TURN)
    return store


async def test_a_turn_comes_back_as_it_was_stored(store):
    assert await store.get("ana", "r1") == TURN
    await store.finish(FINISHED)
    assert await store.get("ana", "r1") == FINISHED


async def test_a_conversation_remembers_its_last_finished_turn(store):
    await store.finish(FINISHED)
    await store.begin(replace(TURN, id="r2"))
    assert await store.state_of("ana", "c") == FINISHED.conversation_state
    await store.finish(replace(FINISHED, id="r2", conversation_state=ConversationState(turns=("later",))))
    assert (await store.state_of("ana", "c")).turns == ("later",)


async def test_attachments_are_kept_for_their_owner_alone(store):
    files = [Attachment("a.png", "image/png", b"\x89\0")]
    await store.finish(FINISHED, files)

    assert [await store.attachments_of(owner, "r1") for owner in ("ana", "bo")] == [files, []]


async def test_owners_share_neither_turns_nor_ids(store):
    await store.ask_to_stop("bo", "r1")
    assert await store.renew("ana", "r1")
    await store.finish(FINISHED)

    assert await store.state_of("bo", "c") == ConversationState()
    for call in (store.get, store.delete):
        with pytest.raises(NotFound):
            await call("bo", "r1")
    await store.begin(replace(TURN, owner="bo"))
    with pytest.raises(Conflict):
        await store.begin(TURN)


async def test_renewal_tells_a_turn_to_stop(store):
    await store.ask_to_stop("ana", "r1")

    assert not await store.renew("ana", "r1")
    assert (await store.get("ana", "r1")).state == "running"


async def test_a_deleted_turn_does_not_come_back(store):
    await store.delete("ana", "r1")
    await store.finish(FINISHED)

    assert not await store.renew("ana", "r1")
    with pytest.raises(NotFound):
        await store.get("ana", "r1")


async def test_a_turn_that_is_not_renewed_is_lost(store, database):
    assert (await SqlConversations(database, lease_seconds=0).get("ana", "r1")).state == "lost"


async def test_old_turns_are_forgotten(store, monkeypatch):
    monkeypatch.setattr(conversations, "KEPT_FOR", timedelta(0))
    await store.begin(replace(TURN, id="r2"))

    with pytest.raises(NotFound):
        await store.get("ana", "r1")
