"""IssueLens inside another program. It takes your ports, reads no environment and starts no server."""

from issuelens.application.lens import IssueLens
from issuelens.application.ports import Options, Ports
from issuelens.application.roles.triage import TRIAGE_KINDS, TriageJob
from issuelens.application.undo import undo
from issuelens.domain.effects.base import Receipt
from issuelens.domain.errors import IssueLensError
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.proposals import Proposal, Review
from issuelens.domain.refs import IssueRef, parse_issue

__all__ = [
    "TRIAGE_KINDS",
    "Grant",
    "IssueLens",
    "IssueLensError",
    "IssueRef",
    "Options",
    "Ports",
    "Proposal",
    "Receipt",
    "Requester",
    "Review",
    "TriageJob",
    "parse_issue",
    "undo",
]
