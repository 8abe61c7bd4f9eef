"""Loose ends among the sample's old issues, and two more reports, for the follow-up and the sweep to find."""

from datetime import timedelta

from msgspec.structs import replace

from issuelens.adapters.in_memory.repository import InMemoryRepository
from issuelens.domain.clock import now
from issuelens.domain.tracker.issues import Issue

_WAITING = "needs-info"
_QUIET_FOR = timedelta(days=45)


def leave_loose_ends(repository: InMemoryRepository) -> None:
    then = now() - _QUIET_FOR
    bugs = (each for each in repository.issues.values() if each.state == "open" and "bug" in each.labels)
    fixed, working, abandoned, *_ = (each for each in bugs if each.updated_at < then)

    def say(issue: Issue, words: str, by: str) -> None:
        comment = repository.comment(issue.number, words, by=by)
        repository.comments[issue.number][comment.id] = replace(comment, created_at=then, updated_at=then)
        repository.update(issue.number, updated_at=then)

    repository.commit({"NEWS.md": f"Mended: {fixed.title}\n"}, message=f"Add the fix for #{fixed.number}")
    say(working, "Thank you, it works now in 3.0.", working.author.login)
    repository.record(abandoned.number, "labeled", _WAITING, by=abandoned.assignees[0], at=then)
    repository.update(abandoned.number, labels=(*abandoned.labels, _WAITING))
    say(abandoned, "Could you attach the log?", abandoned.assignees[0])


def file_a_thin_report(repository: InMemoryRepository) -> Issue:
    body = "### What happened?\n\nThe editor scrolls to the top when I save.\n\n### Version\n\nidk"
    return repository.open_issue("The editor scrolls on saving", body, author="demo-stoat")


def report_again(repository: InMemoryRepository, issue: Issue) -> Issue:
    trace = issue.body[issue.body.index("```") :]
    body = f"It closes each time that it syncs. I had sorted some notes into new folders.\n\n{trace}"
    return repository.open_issue("The app quits while syncing", body, author="demo-shrew")
