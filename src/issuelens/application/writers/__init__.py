"""One writer for each family of effects. Only the executor uses them."""

from collections.abc import Awaitable
from typing import Any

from issuelens.application.ports import Options, Ports
from issuelens.application.writers.base import Writer
from issuelens.application.writers.code import CodeWriter
from issuelens.application.writers.issue import IssueEffectWriter
from issuelens.application.writers.messages import MessageWriter
from issuelens.application.writers.toolbox import ToolboxWriter
from issuelens.application.writers.wiki import WikiEffectWriter
from issuelens.application.writers.workflow import WorkflowWriter
from issuelens.domain.effects import Effect
from issuelens.domain.effects.code import OnCode
from issuelens.domain.effects.issue import OnIssue
from issuelens.domain.effects.messages import Notify
from issuelens.domain.effects.toolbox import CallTool
from issuelens.domain.effects.wiki import OnWiki
from issuelens.domain.effects.workflow import OnWorkflow
from issuelens.domain.policy import Config
from issuelens.domain.proposals import Proposal


async def open_writer(
    effect: Effect, ports: Ports, options: Options, proposal: Proposal, config: Awaitable[Config]
) -> Writer[Any]:
    if isinstance(effect, OnIssue):
        return await IssueEffectWriter.open(ports, effect.issue, proposal, config)
    limits = (await config).limits
    match effect:
        case OnWiki():
            return await WikiEffectWriter.open(ports, options, effect, proposal.run_id)
        case OnCode():
            return CodeWriter(ports.tracker, ports.require_coding(), proposal, limits)
        case OnWorkflow():
            return WorkflowWriter(ports.require_coding())
        case Notify():
            return MessageWriter(ports.notifier)
        case CallTool():
            return ToolboxWriter(ports.toolbox, options.secrets)
