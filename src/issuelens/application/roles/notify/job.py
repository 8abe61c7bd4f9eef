"""From an earlier result, or the user's own message, to an email or Teams messages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec

from issuelens.application.asking import ask
from issuelens.application.context import Context
from issuelens.application.evidence.issue import policy_sections
from issuelens.application.job import Draft, Job
from issuelens.application.reading.hosts import trusted_hosts
from issuelens.application.reading.policy import load_policy
from issuelens.application.writers.messages import notifier_for
from issuelens.domain.effects.messages import Channel, Notify
from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.grants import Grant, Requester, sending_grant
from issuelens.domain.model.attachments import EarlierAnswer
from issuelens.domain.notify.layout import (
    Layout,
    compose,
    findings_in,
    report_for_layout,
    time_frame_of,
    title_of,
    workflow_run_in,
)
from issuelens.domain.policy import Instructions
from issuelens.domain.prompts import Section, size
from issuelens.domain.proposals import Refusal
from issuelens.domain.refs import REPOSITORY, has_name
from issuelens.domain.text.markdown import links, parse

_Parts = tuple[Layout, str, list[EarlierAnswer]]
_MAX_RECIPIENTS = 50
_MAX_BYTES: dict[Channel, int] = {"email": 256 * 1024, "teams": 24 * 1024}  # Teams takes about 28 KB in all


@dataclass(frozen=True, kw_only=True)
class NotifyJob(Job):
    """`guidance` is about the layout alone. With none, and no policy, no model is asked."""

    role = "notify"
    channel: Channel = "email"
    recipients: Sequence[str] = ()
    """If empty, the operator's recipients are used."""
    repository: str = ""
    """The repository whose policy applies. If empty, the first one that the earlier results came from."""
    message: str = ""

    @property
    def subject(self) -> str:
        sources = (source for answer in self.earlier for source in answer.sources)
        return self.repository or next((each for each in sources if re.fullmatch(REPOSITORY, each)), "")

    def grant(self, requester: Requester, operator_recipients: Iterable[str] = ()) -> Grant:
        readable = (self.subject,) if self.subject else ()
        return sending_grant(requester, "notify", self.channel, operator_recipients, readable)

    async def draft(self, context: Context) -> Draft:
        notifier_for(self.channel, context.ports.notifier)
        if not (self.message.strip() or any(answer.text.strip() or findings_in(answer) for answer in self.earlier)):
            raise InvalidInput("There is nothing to send; give the message, or ask for a result first.")
        if not (recipients := self._recipients(context)):
            return Draft(answer="Nothing was sent; ask in chat, and write out each recipient's address.")
        parts = await self._layout(context), self.message, self.earlier
        # Before escaping, which would disguise a secret.
        layout, own_words, earlier = msgspec.convert(context.redacted_values(msgspec.to_builtins(parts)), _Parts)
        hosts = await trusted_hosts(
            context, self.subject, (link for each in earlier for link in links(parse(each.text)))
        )
        message = compose(layout, own_words, earlier, self.subject, hosts)
        if size(message) > (limit := _MAX_BYTES[self.channel]):
            raise LimitExceeded(f"The message is over the {limit >> 10} KB that {self.channel} takes; send less of it.")
        title = title_of(layout, earlier, self.subject)
        extras = time_frame_of(earlier), workflow_run_in(context.grant.requester.words)
        audiences = [recipients] if self.channel == "email" else [(each,) for each in recipients]
        effects = [Notify(self.channel, audience, title, message, *extras) for audience in audiences]
        return Draft(answer=f"A notification for {', '.join(recipients)}.", effects=effects)

    def _recipients(self, context: Context) -> tuple[str, ...]:
        """Drops addresses that the grant does not allow, or the executor would refuse the whole email."""
        wanted = dict.fromkeys(each.strip().lower() for each in self.recipients or context.options.recipients)
        if not wanted:
            raise InvalidInput("There is nobody to send this to; give an address, or set RECIPIENTS.")
        if len(wanted) > _MAX_RECIPIENTS:
            raise LimitExceeded(f"A notification goes to at most {_MAX_RECIPIENTS} addresses; use a mailing list.")
        granted = tuple(each for each in wanted if has_name(context.grant.recipients, each))
        why = "neither the request nor RECIPIENTS names that address"
        context.decline(Refusal(f"notify {each}", why) for each in wanted if each not in granted)
        return granted

    async def _layout(self, context: Context) -> Layout:
        policy = Instructions("notification_content")
        if self.subject:
            repository = await context.open(self.subject)
            policy = await (await load_policy(context.tracker, repository.name)).instructions(policy.capability)
        if not (self.guidance.strip() or policy.content.strip()):
            return Layout()
        if context.ports.model is None:
            context.note("No model could read how the notification should look, so it has the default layout.")
            return Layout()
        content = [self.message]
        for answer in self.earlier:
            found = findings_in(answer)
            content.append(report_for_layout(found) if found else answer.text)
        sections = [*policy_sections([policy]), Section("Content", "\n\n".join(content), weight=6)]
        asked = replace(self, earlier=(), attachments=())
        return await ask(context, asked, Layout, sections, prompts=["notify", "skills/evidence"])
