"""The writes to one issue, with a module for each subject."""

from issuelens.domain.effects.issue.assignees import Assign, Unassign
from issuelens.domain.effects.issue.base import OnIssue, PickKind
from issuelens.domain.effects.issue.closing import CloseIssue, ReopenIssue, closing_with_comment
from issuelens.domain.effects.issue.comments import EditComment, PostComment, React, RetractComment, WriteComment
from issuelens.domain.effects.issue.labels import AddLabel, EndWaiting, RemoveLabel, StartWaiting
from issuelens.domain.effects.issue.options import ClearField, ClearType, SetField, SetOption, SetType
from issuelens.domain.effects.issue.suggestions import DismissSuggestion, ExpireSuggestion

__all__ = [
    "AddLabel",
    "Assign",
    "ClearField",
    "ClearType",
    "CloseIssue",
    "DismissSuggestion",
    "EditComment",
    "EndWaiting",
    "ExpireSuggestion",
    "IssueEffect",
    "OnIssue",
    "OptionEffect",
    "PickKind",
    "PostComment",
    "React",
    "RemoveLabel",
    "ReopenIssue",
    "RetractComment",
    "SetField",
    "SetOption",
    "SetType",
    "StartWaiting",
    "Unassign",
    "WriteComment",
    "closing_with_comment",
]

OptionEffect = SetType | SetField | ClearType | ClearField
IssueEffect = (
    AddLabel
    | RemoveLabel
    | OptionEffect
    | StartWaiting
    | EndWaiting
    | Assign
    | Unassign
    | PostComment
    | EditComment
    | RetractComment
    | CloseIssue
    | ReopenIssue
    | DismissSuggestion
    | ExpireSuggestion
    | React
)
