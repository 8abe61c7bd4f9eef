"""Events on issues. `decide` makes a proposal to store, `finish` applies it, and `plan_after` may follow."""

from issuelens.application.commands import finish
from issuelens.application.events.issue_loop.deciding import Decision, decide, plan_after, unanswered_commands

__all__ = ["Decision", "decide", "finish", "plan_after", "unanswered_commands"]
