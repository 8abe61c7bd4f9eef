"""The attention use cases: whose turn it is on each open issue, as a report or as a digest that is sent."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from issuelens.application.context import Context
from issuelens.application.exchange import Applied
from issuelens.application.history.attention import read_attention
from issuelens.application.job import Draft, RepositoryJob
from issuelens.application.lens import IssueLens
from issuelens.application.previews import RoleResult
from issuelens.application.roles.notify import send_notification
from issuelens.application.run import Watcher
from issuelens.domain.attention.report import SHOWN, Attention, attention_markdown
from issuelens.domain.effects.messages import Channel
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.model.attachments import EarlierAnswer


@dataclass(frozen=True)
class AttentionJob(RepositoryJob):
    role = "attention"

    async def draft(self, context: Context) -> Draft:
        report = await read_attention(context, await context.open(self.repository))
        shown = replace(report.first(SHOWN), notes=())  # the proposal has the notes
        return Draft(answer=attention_markdown(shown), report=shown)


async def find_attention(
    lens: IssueLens, repository: str, requester: Requester, *, waiting_label: str | None = None
) -> Attention:
    context = lens.reader(requester, repository)
    return await read_attention(context, await context.open(repository), waiting_label)


async def log_attention(lens: IssueLens, repository: str, requester: Requester, watch: Watcher | None) -> Applied:
    """`find_attention` as a logged run, so that later steps of a conversation can use its result."""
    return Applied(await lens.propose(AttentionJob(repository), Grant(requester, (repository,)), watch=watch))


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
    digest, requester = EarlierAnswer(attention_markdown(report), (report.repository,)), requester.naming(recipients)
    sent = await send_notification(
        lens, "", requester, apply=apply, channel=channel, recipients=recipients, watch=watch, earlier=[digest]
    )
    return RoleResult(sent.proposal, sent.receipts, report)
