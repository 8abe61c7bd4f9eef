"""Whether an issue still waits for its first look."""

import re
from datetime import timedelta

from issuelens.domain.refs import same_name
from issuelens.domain.stamps import as_ours, is_app
from issuelens.domain.tracker.issues import Comment, Issue, IssueEvent, Timeline, User, is_known_maintainer
from issuelens.domain.tracker.label_names import means_waiting

_WITH_THE_FORM = timedelta(seconds=30)


def is_triaged(issue: Issue, timeline: Timeline, identity: User | None) -> bool:
    """A maintainer has labelled, assigned or answered it, or we have commented, since it came to this repository."""
    arrived = max((event.at for event in timeline.events_of("transferred")), default=None)
    events = (each for each in timeline.events if arrived is None or each.at > arrived)
    comments = (each for each in timeline.comments if arrived is None or each.created_at > arrived)
    return any(is_a_judgement(issue, event) for event in events) or any(
        _is_from_us(comment, identity) or _is_an_answer(issue, comment) for comment in comments
    )


def is_a_judgement(issue: Issue, event: IssueEvent) -> bool:
    """Whether a person sorted the issue by this event.

    Labels from a form do not count, though GitHub credits them to the reporter.
    """
    from_form = same_name(event.actor.login, issue.author.login) and (
        event.at - issue.created_at < _WITH_THE_FORM or not is_known_maintainer(issue.author, issue.association)
    )
    sorts = event.kind == "assigned" or (event.kind == "labeled" and not _asks_for_triage(event.subject))
    return sorts and _is_a_person(event.actor) and not from_form


def _asks_for_triage(label: str) -> bool:
    """`needs-info` is a judgement, and `needs-triage` is the lack of one."""
    return means_waiting(label) and bool(re.search(r"triag|\bun|\bnew\b|inbox", label, re.IGNORECASE))


def _is_a_person(user: User) -> bool:
    return not (user.may_be_a_robot or user.login.lower().endswith("bot"))


def could_be_an_answer(issue: Issue, comment: Comment) -> bool:
    speaks_to_us = comment.body.lstrip().lower().startswith("@issuelens")
    return _is_a_person(comment.author) and not speaks_to_us and not same_name(comment.author.login, issue.author.login)


def _is_an_answer(issue: Issue, comment: Comment) -> bool:
    return is_known_maintainer(comment.author, comment.association) and could_be_an_answer(issue, comment)


def _is_from_us(comment: Comment, identity: User | None) -> bool:
    """Nobody else can write under an App's login, so its comments are ours even without a stamp."""
    return (comment.author == identity and is_app(comment.author)) or as_ours(comment, identity) is not None
