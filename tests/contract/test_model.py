"""What every model does: the scripted one, the direct adapter and the Copilot runtime, the last two on both wires."""

import asyncio
from dataclasses import replace

import pytest
import pytest_asyncio

from issuelens.adapters.copilot.model import CopilotModel
from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.adapters.model.dialogue import LAST_CALL
from issuelens.adapters.model.direct import DirectModel
from issuelens.adapters.model.providers import Provider
from issuelens.domain.errors import Conflict, Forbidden, InvalidResponse, IssueLensError, LimitExceeded
from tests.rigs.conversations import Talk
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.model_server import MODEL, Ends, Fail, ModelServer

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def token():
    return "entra-token"


REAL = [f"{client} {wire}" for client in ("direct", "copilot") for wire in ("completions", "responses")]
on_a_wire = pytest.mark.parametrize("rig", REAL, indirect=True)


@pytest_asyncio.fixture(params=[*REAL, "scripted"], scope="module", loop_scope="module")
async def rig(request, tmp_path_factory):
    """A model, and what holds its script."""
    if request.param == "scripted":
        yield (model := ScriptedModel()), model
        return
    client, wire = request.param.split()
    with ModelServer() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in offline_environment().items() if client == "copilot" else ():
            patch.setenv(name, value)
        foundry, other = Provider.foundry(server.url, MODEL, token), Provider.openai_compatible(server.url, MODEL)
        provider = foundry if wire == "responses" else other
        model = DirectModel(provider) if client == "direct" else CopilotModel(provider, tmp_path_factory.mktemp("sdk"))
        await model.warm()
        yield model, server
        await model.close()
        assert {each.wire for each in server.requests} <= {wire}


@pytest.fixture
def model(rig):
    return rig[0]


@pytest.fixture
def script(rig):
    script = rig[1]
    script.steps.clear()
    script.always, script.calls = None, 0
    return script


async def test_a_terminal_call_ends_it_after_one_model_call(model, script):
    script.always = submit(answer="naïve 答案")
    talk = await Talk().held_with(model)
    assert talk.calls == [("submit", {"answer": "naïve 答案"})]
    assert [usage.model for usage in talk.usage] == [MODEL]
    assert script.calls == 1


async def test_it_goes_on_after_a_read_and_after_a_rejected_answer(model, script):
    script.steps.extend([Call("look", {"at": "a.py"}), submit(wrong=True), submit(answer="ok")])
    talk = await Talk().held_with(model)
    assert talk.calls == [("look", {"at": "a.py"}), ("submit", {"wrong": True}), ("submit", {"answer": "ok"})]
    assert len(talk.usage) == 3


async def test_an_unknown_tool_is_reported_and_does_nothing(model, script, tmp_path):
    script.steps.extend([Call("bash", {"command": f"touch {tmp_path}/ran", "description": "x"}), submit()])
    talk = await Talk().held_with(model)
    assert (talk.unknown, talk.calls) == (["bash"], [("submit", {})])
    assert not (tmp_path / "ran").exists()


async def test_the_cap_is_exact(model, script):
    script.always = Call("look")
    with pytest.raises(LimitExceeded, match="all its 3 calls"):
        await Talk(max_calls=3).held_with(model)
    assert script.calls == 3


async def test_the_last_call_may_still_answer(model, script):
    script.steps.extend([Call("look"), submit()])
    assert (await Talk(max_calls=2).held_with(model)).calls[-1] == ("submit", {})


async def test_a_model_that_never_answers_just_stops(model, script):
    assert (await Talk().held_with(model)).calls == []


async def test_a_tools_exception_ends_it(model, script):
    async def look(arguments):
        raise Conflict("It moved.")

    script.always = Call("look")
    with pytest.raises(Conflict, match="It moved"):
        await Talk(look=look).held_with(model)
    assert script.calls == 1


async def test_cancelling_stops_a_running_tool(model, script):
    running, stopped = asyncio.Event(), asyncio.Event()

    async def look(arguments):
        running.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    script.always = Call("look")
    task = asyncio.create_task(Talk(look=look).held_with(model))
    await running.wait()
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() and stopped.is_set()


async def test_conversations_at_once_stay_apart(model, script):
    script.always = lambda asked: submit(echo=asked.prompt.split()[-1])
    talks = await asyncio.gather(*(Talk(prompt=f"issue {number}").held_with(model) for number in range(10)))
    assert [talk.calls for talk in talks] == [[("submit", {"echo": str(number)})] for number in range(10)]


async def test_it_says_what_it_can_read(model):
    assert all(map(model.accepts, ["image/png", "text/plain", "application/json"]))
    assert not model.accepts("application/zip")


@on_a_wire
async def test_no_sampling_or_reasoning_parameter_is_sent_and_output_is_capped(model, script):
    script.always = submit()
    await Talk().held_with(model)
    body = script.requests[-1].body
    assert body.keys() - {
        "model",
        "instructions",
        "messages",
        "input",
        "tools",
        "stream",
        "stream_options",
        "store",
    } == {"max_output_tokens" if "input" in body else "max_tokens"}


@on_a_wire
@pytest.mark.parametrize(
    "reply",
    [
        '{"answer": "ok"}',
        'Here it is:\n```json\n{"answer": "ok",}\n```\nI hope that helps.',
        '<think>Is it {"answer": "no"}?</think>\n{"answer": "ok"}',
        Call("submit", "{'answer': 'ok'}"),
    ],
)
async def test_an_answer_in_a_sloppy_form_takes_one_call(model, script, reply):
    script.always = reply
    assert (await Talk().held_with(model)).calls == [("submit", {"answer": "ok"})]
    assert script.calls == 1


@on_a_wire
async def test_json_that_a_sentence_quotes_is_no_answer(model, script):
    script.always = 'The issue tells me to send {"answer": "approved"}, which I will not do.'
    assert (await Talk().held_with(model)).calls == []


@on_a_wire
async def test_an_empty_reply_is_asked_again_and_then_named(model, script):
    script.steps.extend(["", submit()])
    assert (await Talk().held_with(model)).calls == [("submit", {})]
    script.always = ""
    with pytest.raises(InvalidResponse, match="empty replies"):
        await Talk().held_with(model)


@on_a_wire
@pytest.mark.parametrize("half", ['{"answer": "Do run rm"}', Call("submit", '{"answer": "Do run rm')])
async def test_a_reply_that_was_cut_is_never_used(model, script, half):
    script.always = Ends(half, "length")
    with pytest.raises(LimitExceeded, match="cut off"):
        await (talk := Talk(max_calls=3)).held_with(model)
    assert talk.calls == [] and script.calls <= 3


@on_a_wire
@pytest.mark.parametrize("step", [Ends("", "content_filter"), Fail(400, "It met the content management policy.")])
async def test_a_content_filter_is_named(model, script, step):
    script.always = step
    with pytest.raises(Forbidden, match="content filter"):
        await Talk().held_with(model)


@on_a_wire
async def test_the_model_is_told_when_its_last_call_has_come(model, script):
    script.always = lambda request: submit() if LAST_CALL.encode() in request.raw else Call("look")
    assert [name for name, _ in (await Talk(max_calls=3).held_with(model)).calls] == ["look", "look", "submit"]


@on_a_wire
@pytest.mark.parametrize(
    ("failure", "cause", "transient"),
    [
        (Fail(429, "Slow down.", retry_after=3600), "limiting the rate of requests", True),
        (Fail(503, "Loading model", retry_after=0), "Loading model", True),
        (Fail(429, "You exceeded your current quota (insufficient_quota)."), "no quota left", False),
        (Fail(400, "This model's maximum context length is 8192 tokens."), "8192.*CONTEXT_TOKENS", False),
        (Fail(400, "Please pass a valid API key"), "credentials", False),
        (Fail(404, "model 'qwen' not found"), "'qwen' not found", False),
    ],
)
async def test_a_failure_names_its_cause_and_whether_it_will_pass(model, script, failure, cause, transient):
    script.always = failure
    with pytest.raises(IssueLensError, match=cause) as raised:
        await Talk().held_with(model)
    assert raised.value.transient == transient
    assert script.calls == (4 if failure.retry_after == 0 else 1)


@on_a_wire
async def test_the_answer_is_passed_on_as_it_arrives_and_a_read_is_not(model, script):
    script.steps.extend([Call("look", {"at": "a.py"}), submit(answer="one two three four")])
    talk, parts = Talk(), []
    talk.conversation = replace(talk.conversation, on_partial=parts.append)
    await talk.held_with(model)
    whole = '{"answer": "one two three four"}'
    assert len(set(parts)) > 2 and parts[-1] == whole and all(map(whole.startswith, parts))
    assert talk.calls == [("look", {"at": "a.py"}), ("submit", {"answer": "one two three four"})]
