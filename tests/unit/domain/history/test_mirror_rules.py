from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.history.mirror import (
    Mark,
    MirrorStatus,
    SyncState,
    latest,
    marks_in_comments,
    marks_in_events,
    precedent_of,
)
from issuelens.domain.tracker.issues import Comment, IssueEvent, Repository, User
from tests.rigs.history import START, issue


def said(body, *, by="ana", association="MEMBER", day=0):
    at, author = START + timedelta(days=day), User(by, by.endswith("[bot]"))
    comment = Comment(
        id=1, issue_number=9, author=author, association=association, body=body, created_at=at, updated_at=at
    )
    return list(marks_in_comments([comment], "acme/widgets"))


def did(kind, subject="", *, by="ana", day=1):
    actor = User(by, by.endswith("[bot]"))
    event = IssueEvent(id=1, issue_number=9, kind=kind, actor=actor, at=START + timedelta(days=day), subject=subject)
    return list(marks_in_events([event]))


def originals(marks, state="closed", **fields):
    return precedent_of(issue(9, "It fails", state=state, **fields), latest(marks)).originals


@pytest.mark.parametrize(
    "body",
    [
        "Duplicate of #3",
        "Thanks! Closing as a dupe of #3.",
        "This isn't new. Duplicate of https://github.com/acme/widgets/issues/3",
        "Closing in favor of Acme/Widgets#3",
    ],
)
def test_a_maintainers_statement_links_a_closed_issue(body):
    assert originals(said(body)) == (3,)
    assert originals(said(body), state="open") == ()


@pytest.mark.parametrize(
    "body",
    [
        "Is this a duplicate of #3?",
        "Not a duplicate of #3.",
        "Possible duplicate of #3",
        "> Thanks. Duplicate of #3",
        "Duplicate of other/repo#3",
        "Duplicate of #9",
        "Duplicate of #3\n<!-- issuelens:v1 {} -->",
    ],
)
def test_doubts_quotations_and_our_own_words_link_nothing(body):
    assert originals(said(body)) == ()


def test_a_strangers_claim_needs_github_to_agree_and_a_bots_never_counts():
    claim = said("Duplicate of #3", by="stranger", association="NONE")
    assert originals(claim) == ()
    assert originals(claim, author="stranger") == (3,)
    assert originals(claim, state_reason="duplicate") == (3,)
    assert originals(claim + did("marked_as_duplicate")) == (3,)
    assert originals(said("Duplicate of #3", by="app[bot]"), state_reason="duplicate") == ()


@pytest.mark.parametrize("kind", ["reopened", "unmarked_as_duplicate"])
def test_an_overruled_claim_is_dropped_until_it_is_made_again(kind):
    marks = said("Duplicate of #3") + did(kind) + did("closed", day=2)
    assert originals(marks) == ()
    assert originals(marks + said("Duplicate of #4", day=2)) == (4,)


def test_what_a_bot_set_is_not_learned_unless_a_person_set_it_again():
    filed = issue(9, "It fails", labels=("Bug", "p1", "ui"), assignees=("bo", "cy"))
    marks = [mark for name in ("bug", "p1") for mark in did("labeled", name, by="app[bot]")]
    marks += did("unlabeled", "p1", day=2) + did("labeled", "p1", day=3) + did("assigned", "bo", by="app[bot]")

    precedent = precedent_of(filed, latest(marks))

    assert (precedent.labels, precedent.unjudged, precedent.assignees) == (("p1", "ui"), ("Bug",), ("cy",))


@given(st.permutations([Mark(9, "label", "ab"[day % 2], START + timedelta(days=day)) for day in range(5)]))
def test_the_last_word_wins_in_whatever_order_it_arrives(marks):
    assert [(each.subject, each.at.day) for each in sorted(latest(marks), key=lambda mark: mark.at)] == [
        ("b", 4),
        ("a", 5),
    ]


def test_a_history_says_when_only_comments_and_events_are_missing():
    status = MirrorStatus(Repository("github.com", 1, "acme/widgets"), 3, SyncState(synced_at=START))
    assert "covers all 3 issues, but not yet all their comments and events" in status.summary
