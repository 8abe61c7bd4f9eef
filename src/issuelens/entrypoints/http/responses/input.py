"""The body of `POST /responses`. Fields that tune a model, such as `tools` and `temperature`, are ignored."""

import mimetypes
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.model.attachments import Attachment
from issuelens.entrypoints.http.attachments import Encoded, decoded, from_data_url, not_inline
from issuelens.entrypoints.http.foundry import new_id

_MAX_HISTORY_LENGTH = 1_000_000
Short = Annotated[str, Meta(max_length=512)]


class InputText(Struct, frozen=True, tag="input_text"):
    text: str


class OutputText(InputText, frozen=True, tag="output_text"):
    pass


class InputImage(Struct, frozen=True, tag="input_image"):
    image_url: Annotated[str | None, Meta(description="A base64 data URL.")] = None


class InputFile(Struct, frozen=True, tag="input_file"):
    filename: Annotated[str, Meta(max_length=255)] | None = None
    file_data: Annotated[str | None, Meta(description="A base64 data URL, or base64 alone.")] = None


Part = InputText | OutputText | InputImage | InputFile


class Message(Struct, frozen=True):
    content: str | Annotated[list[Part], Meta(max_length=100)]
    role: Literal["user", "assistant", "system", "developer"] = "user"
    type: Literal["message"] = "message"

    @property
    def parts(self) -> Sequence[Part]:
        if isinstance(self.content, str):
            return [OutputText(self.content) if self.role == "assistant" else InputText(self.content)]
        return self.content

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, InputText))


class ConversationRef(Struct, frozen=True):
    id: str


class NewResponse(Struct, frozen=True):
    input: str | Annotated[list[Message], Meta(max_length=1000)]
    instructions: Annotated[str, Meta(max_length=256 * 1024)] | None = None
    stream: bool | None = None
    store: bool | None = None
    background: bool | None = None
    previous_response_id: str | None = None
    conversation: str | ConversationRef | None = None
    model: Short | None = None
    metadata: Annotated[dict[Short, Short], Meta(max_length=16)] | None = None
    response_id: str | None = None
    agent_session_id: str | None = None
    agent_reference: Annotated[dict[Short, Short | None], Meta(max_length=16)] | None = None

    @property
    def messages(self) -> list[Message]:
        return [Message(self.input)] if isinstance(self.input, str) else self.input or [Message("")]

    @property
    def conversation_id(self) -> str | None:
        return self.conversation.id if isinstance(self.conversation, ConversationRef) else self.conversation

    def text(self) -> str:
        """Only the last user message can ask for anything."""
        if sum(len(message.text) for message in self.messages) > _MAX_HISTORY_LENGTH:
            raise LimitExceeded("The messages have over a million characters; chain turns by `previous_response_id`.")
        return self.messages[self._asking()].text

    def standing_instructions(self) -> str:
        texts = (message.text for message in self.messages if message.role in ("system", "developer"))
        return "\n".join(filter(None, (self.instructions, *texts)))

    def attachments(self) -> list[Attachment]:
        files = [part for message in self.messages for part in message.parts if not isinstance(part, InputText)]
        return decoded([_encoded(part, place) for place, part in enumerate(files, 1)])

    def history(self) -> list[tuple[str, str]]:
        earlier = self.messages[: self._asking()]
        return [(each.role, each.text) for each in earlier if each.role in ("user", "assistant") and each.text]

    def items(self, response_id: str) -> list[dict[str, Any]]:
        """The input as it is listed later, without the attachments' bytes."""
        return [
            {
                "id": new_id("msg", response_id),
                "type": "message",
                "role": message.role,
                "status": "completed",
                "content": [_listed(part) for part in message.parts],
            }
            for message in self.messages
        ]

    def _asking(self) -> int:
        spoken = [place for place, message in enumerate(self.messages) if message.role in ("user", "assistant")]
        if not spoken or self.messages[spoken[-1]].role != "user":
            raise InvalidInput("`input` does not end with a user message; add one that says what to do.")
        return spoken[-1]


def _encoded(part: InputImage | InputFile, place: int) -> Encoded:
    if isinstance(part, InputImage):
        return from_data_url(f"image {place}", part.image_url or "")
    name = part.filename or f"file {place}"
    if part.file_data is None:
        raise not_inline(name)
    if ":" in part.file_data[:16]:
        return from_data_url(name, part.file_data)
    return Encoded(name, mimetypes.guess_type(f"/{name}")[0] or "application/octet-stream", part.file_data)


def _listed(part: Part) -> dict[str, Any]:
    match part:
        case OutputText(text=text):
            return {"type": "output_text", "text": text, "annotations": []}
        case InputText(text=text):
            return {"type": "input_text", "text": text}
        case InputFile(filename=filename):
            return {"type": "input_file", "filename": filename}
        case _:
            return {"type": "input_image", "detail": "auto"}
