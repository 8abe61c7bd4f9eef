import json
import subprocess
import sys

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.errors import IssueLensError
from issuelens.entrypoints.event_stream import Answer, read_answer

DONE = 'event: done\ndata: {"invocation_id": "i", "session_id": "s"}\n\n'


def message(content="Yes.", kind="assistant.message", agent=None, **data):
    event = {"type": kind, "agentId": agent, "data": {"messageId": "m", "content": content, **data}}
    return f"data: {json.dumps(event, ensure_ascii=False)}\n\n"


def stream(text, step=65536, kind="text/event-stream"):
    data = text.encode()
    chunks = (data[start : start + step] for start in range(0, len(data), step))
    return httpx.Response(200, headers={"content-type": kind}, content=chunks)


@given(st.text(min_size=1).filter(str.strip), st.integers(1, 50), st.sampled_from(["\n", "\r\n", "\r"]))
def test_the_answer_survives_any_chunks_and_line_endings(content, step, ending):
    text = f": keep-alive\n\n{message(content)}{DONE}".replace("\n", ending)

    assert read_answer(stream(text, step)) == Answer(content, "i", "s")


@pytest.mark.parametrize("charset", ["utf-8", "utf-16", "latin-1", "hex"])
def test_a_stream_is_utf8_and_may_start_with_a_byte_order_mark(charset):
    response = stream(f"\ufeff{message('Olá')}{DONE}", step=1, kind=f"text/event-stream; charset={charset}")

    assert read_answer(response).text == "Olá"


def test_only_the_root_agents_last_message_counts():
    others = message("a", agent="sub") + message("b", parentToolCallId="t") + message("c", "assistant.message_delta")
    seen = []

    assert read_answer(stream(message("Early.") + message() + others + DONE), on_event=seen.append).text == "Yes."
    assert len(seen) == 5


BROKEN = {
    "no done": (message(), "ended before"),
    "no ids": (message() + 'event: done\ndata: {"invocation_id": ""}\n\n', "without its ids"),
    "only deltas": (message(kind="assistant.message_delta") + DONE, "without a final answer"),
    "blank": (message() + message(" ") + DONE, "without a final answer"),
    "tool request": (message(toolRequests=[{}]) + DONE, "without a final answer"),
    "was a thought": (message(kind="assistant.message_start", phase="analysis") + message() + DONE, "without a final"),
    "error": (message() + 'data: {"type": "error", "message": "No model."}\n\n' + DONE, "No model."),
    "session error": ('data: {"type": "session.error", "data": {"message": "Quota."}}\n\n', "Quota."),
    "repeated key": ('data: {"type": "a", "type": "b"}\n\n', "unambiguous"),
    "half a character": ('data: {"type": "\\ud800"}\n\n', "unambiguous"),
    "list": ("data: []\n\n", "unambiguous"),
    "data is text": ('data: {"type": "a", "data": "b"}\n\n', "not an object"),
    "many messages": ("".join(message(messageId=str(n)) for n in range(257)), "256 messages"),
    "long line": (message("a" * 2**20), "1 MiB"),
    "long stream": (f": {'a' * 2**19}\n" * 17, "8 MiB"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_stream_fails_with_its_cause(case):
    text, cause = BROKEN[case]
    with pytest.raises(IssueLensError, match=cause):
        read_answer(stream(text))


def test_a_page_or_an_endless_stream_is_no_answer():
    with pytest.raises(IssueLensError, match="not an event stream"):
        read_answer(stream("<html>", kind="text/html"))
    with pytest.raises(IssueLensError, match="did not finish"):
        read_answer(stream(": keep-alive\n\n"), seconds=-1)


def test_the_reader_imports_nothing_heavy():
    program = "import sys, issuelens.entrypoints.event_stream; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()

    assert not {"msgspec", "sqlalchemy", "litestar", "dependency_injector"} & set(modules)
