"""Email and Teams messages."""

from collections.abc import Sequence
from typing import Literal, Self

from msgspec.structs import replace

from issuelens.domain.effects.base import BaseEffect, permanent, shown_as
from issuelens.domain.text.redaction import redact

Channel = Literal["email", "teams"]
CHANNEL_SETTINGS: dict[Channel, str] = {"email": "MAILING_URL", "teams": "PERSONAL_NOTIFICATION_URL"}


class Notify(BaseEffect, frozen=True, tag="notify"):
    """One email, or one Teams message. A Teams message has one recipient."""

    kind = limit = "notify"
    editable = shown_as(Message="message")
    inverse = permanent
    observable = False

    channel: Channel
    recipients: tuple[str, ...]
    title: str
    message: str
    """Markdown. An email's HTML is made from it as it is sent."""
    time_frame: str = ""
    workflow_run_url: str = ""

    @property
    def target(self) -> str:
        return self.channel

    @property
    def audience(self) -> Sequence[str]:
        return self.recipients

    @property
    def summary(self) -> str:
        return f"{'email' if self.channel == 'email' else 'Teams message'} to {', '.join(self.recipients)}"

    @property
    def preview(self) -> str:
        return f"{self.title}\n\n{self.message}"

    def sanitised(self, secrets: Sequence[str]) -> Self:
        texts = ("title", "message", "time_frame", "workflow_run_url")
        return replace(self, **{name: redact(getattr(self, name), secrets) for name in texts})
