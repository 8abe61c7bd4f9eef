from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.clock import now
from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.history.threads import Remark
from issuelens.domain.search.query import Query
from issuelens.domain.search.results import hit, in_order
from issuelens.domain.search.words import Searchable
from issuelens.domain.tracker.issues import Issue, User


def filed(number, title, body="", day="2024-05-31T23:59:00", said=(), **fields):
    at = datetime.fromisoformat(day).replace(tzinfo=UTC)
    issue = Issue(repository="a/b", number=number, title=title, body=body, created_at=at, **{"updated_at": at} | fields)
    remarks = [Remark(id=1, author=by, text=text, created_at=at, updated_at=at) for by, text in said]
    return Searchable.of(issue, remarks)


ISSUES = [
    filed(1, "ICE in main()", "It crashes in std::vec", labels=("I-ICE", "good first issue"), type="Bug"),
    filed(2, "A slice of the library", "out\nof memory", "2024-06-01", assignees=("Ana",), comment_count=7),
    filed(
        3, "日本語の入力", "git push --force", "2023-01-01", state="closed", state_reason="not_planned", labels=("p1",)
    ),
    filed(
        4,
        "Memory is out",
        author=User("renovate[bot]", is_bot=True),
        updated_at=now(),
        comment_count=2,
        said=[(User("bo"), "A CRASH here too"), (User("stale[bot]", is_bot=True), "No activity")],
    ),
]


def found(text):
    return sorted(each.issue.number for each in Query(text).filter(ISSUES))


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("", [1, 2, 3, 4]),
        ("is:issue is:open label:i-ice", [1]),
        ('label:"good first issue",p1', [1, 3]),
        ("label:p1 label:I-ICE", []),
        ("-label:I-ICE no:assignee", [3, 4]),
        ("assignee:@ana OR type:bug", [1, 2]),
        ("assignee:*", [2]),
        ("author:app/renovate commenter:bo", [4]),
        ('reason:"not planned"', [3]),
        ("created:2024-05-31", [1, 4]),
        ("created:>2024-05-31", [2]),
        ("created:<=2024-05", [1, 3, 4]),
        ("created:2023..2023", [3]),
        ("created:2024-06-01T01:30:00+02:00..*", [1, 2, 4]),
        ("updated:>@today-1w", [4]),
        ("comments:>2", [2]),
        ("comments:0..2 is:open", [1, 4]),
        ("ice", [1]),
        ("crash", [1, 4]),
        ('"crash"', [4]),
        ("crash in:title,body", [1]),
        ("libraries", [2]),
        ("out memory", [2, 4]),
        ("“out of memory”", [2]),
        ("memory NOT crash", [2]),
        ("is:closed OR memory crash", [3, 4]),
        ("is:open (ice OR 入力)", [1]),
        ("-(ice OR 入力)", [2, 4]),
        ("main() std::vec", [1]),
        ("--force", [3]),
        ("activity", []),
    ],
)
def test_a_query_finds(query, numbers):
    assert found(query) == numbers


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("lable:bug", "`lable:` is not a qualifier"),
        ("repo:acme/secret", "not a qualifier"),
        ("is:pr", "use one of open"),
        ("no:project", "use one of label"),
        ("created:yesterday", "write a date"),
        ("created:9999", "write a date"),
        ("comments:many", "write a number"),
        ("sort:size", "use one of created"),
        ("assignee:@me", "your login"),
        ("label: bug", "give it a value"),
        ('label:"bug', "never closed"),
        ("crash OR", "lacks a term"),
        ("(crash", "never closed"),
        ("crash)", "without opening"),
    ],
)
def test_what_cannot_be_read_is_an_error(query, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        Query(query)


def test_the_order_is_the_one_asked_for_or_else_by_relevance():
    def order(text):
        return [each.issue.number for each in in_order(Query(text), ISSUES, {3: 2.0, 1: 1.0})]

    assert (order("a"), order("sort:comments"), order("sort:created-asc")) == ([3, 1, 2, 4], [2, 4, 3, 1], [3, 1, 4, 2])
    assert hit(Query("memory crash"), ISSUES[3]).why == 'It has "memory" in the title; "crash" in the comments.'


@given(st.lists(st.sampled_from([*'()"-:, .i*', " OR ", " NOT ", "label:", "is:open ", "created:", "ice ", "2024"])))
def test_a_query_and_its_negation_share_the_issues_between_them(parts):
    text = "".join(parts)
    with suppress(InvalidInput, LimitExceeded):
        assert sorted(found(text) + found(f"-( {text} )")) == [1, 2, 3, 4]


@pytest.mark.parametrize(("query", "numbers"), [('milestone:"V2 beta"', [1]), ("no:milestone", [2])])
def test_milestones(query, numbers):
    same = {"repository": "acme/widgets", "title": "A wish", "created_at": now(), "updated_at": now()}
    issues = [
        Searchable.of(each, ()) for each in (Issue(number=1, milestone="v2 beta", **same), Issue(number=2, **same))
    ]
    assert [each.issue.number for each in Query(query).filter(issues)] == numbers
