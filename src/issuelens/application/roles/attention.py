"""The attention use cases: whose turn it is on each open issue, as a report or as a digest that is sent."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from issuelens.application.context import Context
from issuelens.application.history.attention import read_attention
from issuelens.application.job import Draft, RepositoryJob
from issuelens.application.lens import IssueLens
from issuelens.application.previews import RoleResult, preview_or_apply
from issuelens.application.roles.notify.job import NotifyJob
from issuelens.application.run import Watcher
from issuelens.domain.attachments import EarlierAnswer
from issuelens.domain.attention.report import SHOWN, Attention, attention_markdown
from issuelens.domain.effects.messages import Channel
from issuelens.domain.grants import Grant, Requester


@dataclass(frozen=True)
class AttentionJob(RepositoryJob):
    """For a conversation, in which later steps can use its result."""

    role = "attention"

    async def draft(self, context: Context) -> Draft:
        report = await read_attention(context, await context.open(self.repository))
        shown = replace(report.first(SHOWN), notes=())  # the proposal has the notes
        return Draft(answer=attention_markdown(shown), report=shown)


async def find_attention(
    lens: IssueLens, repository: str, requester: Requester, *, waiting_label: str | None = None
) -> Attention:
    context = lens.reader(AttentionJob.role, Grant(requester, (repository,)))
    return await read_attention(context, await context.open(repository), waiting_label)


async def send_digest(
    lens: IssueLens,
    report: Attention,
    requester: Requester,
    *,
    channel: Channel,
    recipients: Sequence[str] = (),
    apply: bool = False,
    watch: Watcher | None = None,
) -> RoleResult[Attention]:
    """With no recipients, to the operator's."""
    digest = EarlierAnswer(attention_markdown(report), (report.repository,))
    job = NotifyJob(channel=channel, recipients=tuple(recipients), earlier=[digest])
    grant = job.grant(requester.naming(recipients), lens.options.recipients)
    proposal, receipts = await preview_or_apply(lens, job, grant, apply, watch)
    return RoleResult(proposal, receipts, report)
