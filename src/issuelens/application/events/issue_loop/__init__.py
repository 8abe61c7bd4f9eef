"""Events on issues. `decide` makes a proposal, which can be stored, and `finish` applies it."""

from issuelens.application.commands import finish
from issuelens.application.events.issue_loop.deciding import Decision, decide, unanswered_commands

__all__ = ["Decision", "decide", "finish", "unanswered_commands"]
