from datetime import timedelta
from itertools import count

import pytest

from issuelens.domain.attention.report import HEADINGS, attention_markdown
from issuelens.domain.attention.turns import whose_turn
from issuelens.domain.history.mirror import Mark, Thread
from issuelens.domain.history.threads import Fix, Remark
from issuelens.domain.tracker.issues import Issue, User
from tests.rigs.history import START

_ids = count(1)


def ago(days):
    return START - timedelta(days=days)


def said(login, days, text="Hello."):
    """ana is a maintainer, and "us" is IssueLens with her token."""
    author = User("ana" if login == "us" else login, login.endswith("[bot]"))
    rights = {"association": "MEMBER" if author.login == "ana" else "NONE", "ours": login == "us"}
    return Remark(id=next(_ids), author=author, text=text, created_at=ago(days), updated_at=ago(days), **rights)


def thread(*remarks, days=60, marks=(), fixes=(), **fields):
    usual = {"number": 1, "title": "It fails", "author": User("rita"), "comment_count": len(remarks)}
    issue = Issue(repository="a/b", created_at=ago(days), updated_at=START, **usual | fields)
    return Thread(issue, remarks, marks, fixes)


WAITING = {"labels": ("Needs-Info",), "marks": (Mark(1, "label", "needs-info", ago(10), "ana"),)}
FIX = Fix(issue=1, pull=2, title="", state="open", at=ago(3), quote="Fixes #1")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (thread(), {"unanswered": 60}),
        (thread(said("us", 59), said("stale[bot]", 30), said("eve", 20), said("rita", 9)), {"unanswered": 60}),
        (thread(association="OWNER"), {}),
        (thread(author=User("renovate[bot]", is_bot=True)), {}),
        (thread(comment_count=3), {}),
        (thread(said("ana", 50, "Confirmed.")), {}),
        (thread(said("cy", 50), marks=(Mark(1, "label", "bug", ago(50), "cy"),)), {}),
        (thread(said("ana", 50), said("rita", 40), said("rita", 30), said("us", 29)), {"reporter_replied": 40}),
        (thread(said("ana", 50, "Which version?"), said("stale[bot]", 5)), {"waiting_on_reporter": 50}),
        (thread(said("ana", 50, "@bo can you look?")), {}),
        (thread(said("ana", 50, "> Is it known?\n\nYes.")), {}),
        (thread(said("rita", 20), **WAITING), {"waiting_on_reporter": 10}),
        (thread(said("rita", 4), **WAITING), {"reporter_replied": 4}),
        (thread(said("us", 9), labels=("needs-info",)), {"waiting_on_reporter": 9}),
        (thread(said("ana", 45), said("stale[bot]", 1), assignees=("ana",)), {"idle": 45}),
        (thread(said("ana", 45), assignees=("bo",), marks=(Mark(1, "assignee", "bo", ago(2), "ana"),)), {}),
        (thread(said("ana", 45), assignees=("ana",), fixes=(FIX,)), {}),
        (thread(said("ana", 45), *(said(each, 5) for each in "xyz")), {"heating_up": 5}),
        (
            thread(said("ana", 45), *(said(each, 5) for each in ("x", "x", "x", "ci[bot]", "rita"))),
            {"reporter_replied": 5},
        ),
        (thread(days=2, thumbs_up=8), {"heating_up": 2, "unanswered": 2}),
    ],
)
def test_whose_turn_it_is_and_for_how_many_days(given, expected):
    report = whose_turn("a/b", [given], START, "needs-info")
    assert {turn: each.days for turn in HEADINGS for each in getattr(report, turn)} == expected


def test_the_longest_wait_comes_first_unless_everyone_has_long_gone():
    report = whose_turn("a/b", [thread(days=days, number=days) for days in (2, 2000, 40, 200)], START)
    assert [each.number for each in report.unanswered] == [40, 2, 200, 2000]


def test_a_title_stays_text_and_long_lists_are_counted():
    threads = [thread(number=number, title="[x](http://evil.example) <b>") for number in range(1, 13)]
    text = attention_markdown(whose_turn("a/b", threads, START))
    assert "### Unanswered (12)" in text
    assert r"\[x\](http://evil.example) &lt;b&gt;" in text
    assert text.endswith("- and 2 more")
