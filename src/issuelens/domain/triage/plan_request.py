"""Whether someone who may ask for a plan has done so, in the issue that was just triaged."""

from issuelens.domain.issue_rules import IssueState
from issuelens.domain.stamps import as_ours
from issuelens.domain.text.intent import is_quoted_from
from issuelens.domain.tracker.issues import is_known_maintainer


def asks_for_a_plan(quotation: str, state: IssueState) -> bool:
    """The model quotes the request. As in any event, only the reporter's and the maintainers' words count."""
    issue = state.issue
    comments = (
        comment.body
        for comment in state.timeline.comments
        if comment.author == issue.author or is_known_maintainer(comment.author, comment.association)
        if not as_ours(comment, state.identity)
    )
    return bool(quotation) and any(is_quoted_from(quotation, text) for text in (issue.text, *comments))
