"""Whether an issue still waits for its first look."""

from issuelens.domain.refs import same_name
from issuelens.domain.stamps import as_ours, is_app
from issuelens.domain.tracker.issues import Comment, Issue, IssueEvent, Timeline, User
from issuelens.domain.tracker.maintainers import is_known_maintainer


def is_triaged(issue: Issue, timeline: Timeline, identity: User | None) -> bool:
    """A maintainer has labelled, assigned or answered it, or we have commented."""
    return any(_sorted_by_maintainer(issue, event) for event in timeline.events) or any(
        _is_from_us(comment, identity) or _is_an_answer(issue, comment) for comment in timeline.comments
    )


def _sorted_by_maintainer(issue: Issue, event: IssueEvent) -> bool:
    """Only people with access can label or assign, but what a template adds is recorded under the reporter's name."""
    from_template = same_name(event.actor.login, issue.author.login) and not is_known_maintainer(
        issue.author, issue.association
    )
    return event.kind in ("labeled", "assigned") and not event.actor.is_bot and not from_template


def _is_an_answer(issue: Issue, comment: Comment) -> bool:
    by_maintainer = is_known_maintainer(comment.author, comment.association)
    speaks_to_us = comment.body.lstrip().lower().startswith("@issuelens")
    return by_maintainer and not speaks_to_us and not same_name(comment.author.login, issue.author.login)


def _is_from_us(comment: Comment, identity: User | None) -> bool:
    """An App's login is its own, so its comments need no stamp."""
    return (comment.author == identity and is_app(comment.author)) or as_ours(comment, identity) is not None
