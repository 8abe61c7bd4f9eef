"""A command in chat, whose issue is the one that the user names or was just discussing."""

from dataclasses import replace

from issuelens.application.chat.replies import StepResult, reply_text, unread
from issuelens.application.chat.turn import Turn
from issuelens.application.commands import finish, propose_command
from issuelens.application.exchange import Reply
from issuelens.domain.chat.commands import Command
from issuelens.domain.refs import has_name, same_name
from issuelens.domain.text.addresses import addresses_in


async def run_command(turn: Turn, command: Command) -> Reply:
    lens, state = turn.lens, turn.request.state
    issue = command.target_in_chat(state.targets, turn.scope.readable)
    if issue is None:
        text = f"Which issue? Put it after the command: `@issuelens {command.name} owner/repo#123`."
        return Reply(text, state=state.after(turn.words))
    beside = replace(turn, words=command.guidance)
    earlier = [each.answer for each in state.results if same_name(each.subject, str(issue))]
    kept = turn.request.earlier_attachments if has_name(state.targets, str(issue)) else ()
    proposal = await propose_command(
        lens,
        command.name,
        issue,
        beside.requester,
        guidance=beside.guidance,
        attachments=[*turn.request.attachments, *kept],
        earlier=earlier[-1:],
        watch=turn.watch,
    )
    remark = "" if lens.ports.model else unread(turn.request.attachments, "there is no model")
    if addresses_in(command.guidance):
        remark += "\n\nA command sends no message; to have this sent, ask in your own words."
    done = StepResult(proposal.role, await finish(lens, proposal, watch=turn.watch), remark)
    text = reply_text([done], lens.options)
    return Reply(text, done.runs, state.after(turn.words, [done.as_result()], [str(issue)]))
