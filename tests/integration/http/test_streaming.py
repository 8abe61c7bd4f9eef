"""Answers that stream, from a model's server through the real adapter to a client."""

import asyncio
import json

import pytest
from openai import AsyncOpenAI

from issuelens.adapters.in_memory.model import submit
from issuelens.adapters.model.direct import DirectModel
from issuelens.adapters.model.providers import Provider
from issuelens.domain.text.streaming import WITHDRAWN
from issuelens.entrypoints.event_stream import read_events
from tests.rigs.model_server import MODEL, Ends, Fail, ModelServer

ONE = "acme/widgets#1"
WORDS = "The token expires early, and nothing renews it. " * 6
ANSWER = {"job": "answer", "targets": [ONE]}
PLAN = submit(action_plan=f"## Action Plan\n{WORDS}", design_specification=WORDS)


@pytest.fixture
async def talk(serve):
    """The deltas and the last event of a turn, in which the model takes these steps."""
    with ModelServer() as server:
        model = DirectModel(Provider.openai_compatible(server.url, MODEL))
        client = await serve(model=model)

        async def talk(*steps, text=f"Look at {ONE}"):
            server.steps.extend(steps)
            response = await client.post("/responses", json={"input": text, "stream": True})
            events = [event for _, event in read_events(response)]
            return [each["delta"] for each in events if "delta" in each], events[-1]["response"]

        talk.client, talk.server = client, server
        yield talk
        await model.close()


def text_of(response):
    return response["output"][0]["content"][0]["text"]


@pytest.mark.parametrize(
    "steps",
    [
        [submit(reply=WORDS)],
        [submit(steps=[ANSWER]), submit(answer=WORDS)],
        [submit(steps=[{"job": "plan", "targets": [ONE]}]), PLAN],
        [submit(steps=[{"job": "duplicates", "targets": [ONE]}, ANSWER]), submit(), submit(answer=WORDS)],
    ],
    ids=["reply", "answer", "plan", "second step"],
)
async def test_the_deltas_add_up_to_the_answer(talk, steps):
    deltas, response = await talk(*steps)
    assert len(deltas) > 2 and "".join(deltas) == text_of(response) and WORDS.strip() in text_of(response)


@pytest.mark.parametrize(
    "steps",
    [
        [submit(steps=[{"job": "plan", "targets": [ONE], "writes": ["comment"]}]), PLAN],
        [submit(steps=[ANSWER], json_only=True), submit(answer=WORDS)],
    ],
    ids=["published", "json"],
)
async def test_what_is_published_or_is_for_a_program_comes_whole(talk, steps):
    deltas, response = await talk(*steps)
    assert deltas == [text_of(response)] and response["status"] == "completed"


async def test_a_secret_that_spans_the_pieces_is_in_none_of_them(talk):
    deltas, response = await talk(submit(reply=f"The key is ghp_{'Zq' * 60} here."))
    assert len(deltas) > 1 and "".join(deltas) == text_of(response) == "The key is ***REDACTED*** here."


async def test_a_reply_that_was_cut_off_is_withdrawn(talk):
    deltas, response = await talk(Ends(submit(reply=WORDS), "length"), submit(reply="It expires."))
    assert "".join(deltas).endswith(f"{WITHDRAWN}It expires.") and text_of(response) == "It expires."


async def test_a_failed_turn_has_its_message_in_the_output(talk):
    deltas, response = await talk(Fail(401))
    assert response["status"] == "failed" and deltas == [text_of(response)] == [response["error"]["message"]]


@pytest.mark.parametrize("text", ["", " \n", []])
async def test_empty_input_gets_a_greeting(talk, text):
    _, response = await talk(text=text)
    assert text_of(response).startswith("Hello") and talk.server.calls == 0


async def test_openais_client_follows_the_stream(talk):
    talk.server.steps.append(submit(reply=WORDS))
    async with (
        AsyncOpenAI(base_url=str(talk.client.base_url), api_key="-") as client,
        client.responses.stream(model="issuelens", input="Hi") as stream,
    ):
        seen = [event.snapshot async for event in stream if event.type == "response.output_text.delta"]
        assert len(seen) > 2 and seen[-1] == (await stream.get_final_response()).output_text


async def test_an_invocation_gets_the_first_words_while_the_model_is_still_writing(serve, model):
    heard, converse = asyncio.Event(), model.converse

    async def slowly(conversation):
        conversation.on_partial('{"reply": "It expires ear')
        await heard.wait()
        await converse(conversation)

    model.converse, model.always, deltas = slowly, submit(reply="It expires early."), []
    async with (await serve()).stream("POST", "/invocations", json={"input": "Why?"}) as response:
        async for line in response.aiter_lines():
            if "deltaContent" in line:
                deltas.append(json.loads(line.removeprefix("data: "))["data"]["deltaContent"])
                heard.set()
    assert deltas == ["It expires", " early."]
