"""Email and Teams messages."""

from dataclasses import dataclass

from issuelens.application.writers.base import Written
from issuelens.application.writers.email_html import email_html
from issuelens.domain.effects.messages import CHANNEL_SETTINGS, Channel, Notify
from issuelens.domain.errors import Misconfigured
from issuelens.ports.notifier import Email, Notifier, TeamsMessage


@dataclass
class MessageWriter:
    notifier: Notifier | None

    async def already_done(self, effect: Notify) -> None:
        return None

    async def check(self, effect: Notify) -> None:
        notifier_for(effect.channel, self.notifier)

    async def write(self, effect: Notify) -> Written:
        status = await notifier_for(effect.channel, self.notifier).send(_message(effect))
        return Written({"status": "accepted", "http_status": str(status)})


def notifier_for(channel: Channel, notifier: Notifier | None) -> Notifier:
    if notifier is None or channel not in notifier.channels:
        raise Misconfigured(f"Sending by {channel} is not set up; set {CHANNEL_SETTINGS[channel]}.")
    return notifier


def _message(effect: Notify) -> Email | TeamsMessage:
    if effect.channel == "teams":
        (recipient,) = effect.recipients
        return TeamsMessage(effect.title, effect.message, recipient, effect.workflow_run_url)
    body = email_html(effect.title, effect.message)
    return Email(effect.title, body, effect.recipients, effect.time_frame, effect.workflow_run_url)
