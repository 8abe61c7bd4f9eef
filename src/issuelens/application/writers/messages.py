"""Email and Teams messages. An email's styles are inline, since mail programs drop a style sheet."""

from dataclasses import dataclass
from html import escape

from issuelens.application.writers.base import Written
from issuelens.domain.effects.messages import CHANNEL_SETTINGS, Channel, Notify
from issuelens.domain.errors import Misconfigured
from issuelens.domain.text.rendering import Renderer
from issuelens.ports.notifier import Email, Notifier, TeamsMessage

_CELL = "border:1px solid #d1d9e0;padding:4px 8px"
_STYLES = {
    "a": "color:#0969da",
    "blockquote": "margin:0;padding-left:12px;border-left:3px solid #d1d9e0",
    "code": "font-family:Consolas,monospace;background:#f6f8fa",
    "h2": "font-size:16px;border-bottom:1px solid #d1d9e0",
    "li": "margin:6px 0",
    "table": "border-collapse:collapse",
    "td": _CELL,
    "th": _CELL,
}
_PAGE = """\
<div style="font-family:'Segoe UI',Arial,sans-serif;font-size:14px;line-height:1.5;color:#1f2328;max-width:720px">
<h1 style="font-size:20px">{title}</h1>
{content}<p style="color:#59636e;font-size:12px">Sent by IssueLens.</p>
</div>"""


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


def email_html(title: str, markdown: str) -> str:
    renderer = Renderer({tag: f'style="{style}"' for tag, style in _STYLES.items()})
    return _PAGE.format(title=escape(title), content=renderer.render(markdown))
