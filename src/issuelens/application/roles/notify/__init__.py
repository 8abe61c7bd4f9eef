"""The notify role: a message by email or to Teams."""

from collections.abc import Sequence
from typing import Unpack

from issuelens.application.job import Briefing
from issuelens.application.lens import IssueLens
from issuelens.application.previews import RoleResult, preview_or_apply
from issuelens.application.roles.notify.job import NotifyJob
from issuelens.application.run import Watcher
from issuelens.domain.effects.messages import Channel
from issuelens.domain.grants import Requester


async def send_notification(
    lens: IssueLens,
    message: str,
    requester: Requester,
    *,
    apply: bool = False,
    channel: Channel = "email",
    recipients: Sequence[str] = (),
    repository: str = "",
    watch: Watcher | None = None,
    **briefing: Unpack[Briefing],
) -> RoleResult[None]:
    """A recipient must be one of the operator's, or be named in the requester's words."""
    job = NotifyJob(channel=channel, recipients=tuple(recipients), repository=repository, message=message, **briefing)
    proposal, receipts = await preview_or_apply(lens, job, job.grant(requester, lens.options.recipients), apply, watch)
    return RoleResult(proposal, receipts, None)
