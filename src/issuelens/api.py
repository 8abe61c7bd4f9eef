"""IssueLens inside another program. It takes your ports, reads no environment and starts no server."""

from issuelens.application.lens import IssueLens
from issuelens.application.ports import Options, Ports
from issuelens.application.previews import RoleResult
from issuelens.application.roles.answer import answer_question
from issuelens.application.roles.attention import find_attention, send_digest
from issuelens.application.roles.criticals import find_criticals
from issuelens.application.roles.fix import fix_issue, pick_issue_to_fix
from issuelens.application.roles.follow_up import follow_up
from issuelens.application.roles.notify import send_notification
from issuelens.application.roles.plan import plan_issue
from issuelens.application.roles.search import search_issues
from issuelens.application.roles.sweep import sweep_backlog
from issuelens.application.roles.team_memory.maintain import update_team_memory
from issuelens.application.roles.triage import TRIAGE_KINDS, TriageJob, triage_issue
from issuelens.application.undo import undo
from issuelens.domain.effects.base import Receipt
from issuelens.domain.errors import IssueLensError
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import Proposal, Review
from issuelens.domain.refs import IssueRef, parse_issue
from issuelens.domain.team_memory.requests import MemoryRequest, MergedPull

__all__ = [
    "TRIAGE_KINDS",
    "Grant",
    "IssueLens",
    "IssueLensError",
    "IssueRef",
    "MemoryRequest",
    "MergedPull",
    "Options",
    "Ports",
    "Proposal",
    "Receipt",
    "Requester",
    "Review",
    "RoleResult",
    "TriageJob",
    "answer_question",
    "find_attention",
    "find_criticals",
    "fix_issue",
    "follow_up",
    "parse_issue",
    "pick_issue_to_fix",
    "plan_issue",
    "search_issues",
    "send_digest",
    "send_notification",
    "sweep_backlog",
    "triage_issue",
    "undo",
    "update_team_memory",
]
