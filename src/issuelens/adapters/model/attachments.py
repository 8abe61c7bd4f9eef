"""Gets a conversation's attachments to a model. Text goes into the prompt, which every provider can read."""

import codecs
from collections.abc import Awaitable, Callable
from dataclasses import replace

from issuelens.domain.errors import IssueLensError, LimitExceeded
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.prompts import BYTES_PER_TOKEN, Section, render, size, trim
from issuelens.domain.runs import Usage
from issuelens.domain.text.redaction import redact
from issuelens.ports.model import Conversation

_LEAST_BYTES = 1000
_TURNED_DOWN = (400, 404, 415, 422, 500)  # how servers answer a picture that their model cannot see


def is_text(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type == "application/json"


async def with_attachments(
    converse: Callable[[Conversation], Awaitable[None]], conversation: Conversation, context_tokens: int
) -> None:
    """Runs the conversation, and again without its images and PDFs if the server rejects those."""
    answered = False

    def on_usage(usage: Usage) -> None:
        nonlocal answered
        answered = True
        conversation.on_usage(usage)

    conversation = _with_text_inline(conversation, context_tokens)
    try:
        await converse(replace(conversation, on_usage=on_usage))
    except IssueLensError as error:
        turned_down = error.http_status in _TURNED_DOWN or isinstance(error, LimitExceeded)
        if answered or not (conversation.attachments and turned_down):
            raise
        for attachment in conversation.attachments:
            conversation.on_unread(attachment)
        await converse(replace(conversation, attachments=()))


def _with_text_inline(conversation: Conversation, context_tokens: int) -> Conversation:
    """Leaves only images and PDFs attached."""
    files = sorted((each for each in conversation.attachments if is_text(each.media_type)), key=lambda it: len(it.data))
    room = context_tokens * BYTES_PER_TOKEN - size(conversation.instructions + conversation.prompt)
    sections = []
    for done, file in enumerate(files):
        share = max(room // (len(files) - done), _LEAST_BYTES)
        whole = _decoded(file.data)
        if size(whole) > share:
            conversation.on_unread(Attachment(f"part of {file.name}", file.media_type, file.data))
        # Of a huge file, keep the start and the end, where a log usually says what went wrong.
        ends = whole if len(whole) <= 2 * share else f"{whole[:share]}\n{whole[-share:]}"
        text = trim(redact(f"{file.name}\n{ends}"), share + size(file.name) + 1)
        sections.append(Section("Attached file", text))
        room -= size(text)
    prompt = "\n\n".join(filter(None, [conversation.prompt, render(sections)]))
    media = [each for each in conversation.attachments if not is_text(each.media_type)]
    return replace(conversation, prompt=prompt, attachments=media)


def _decoded(data: bytes) -> str:
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as Windows PowerShell saves a log
    return data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
