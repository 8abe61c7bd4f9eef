from datetime import timedelta

import pytest

from issuelens.domain.history.mirror import precedent_of
from issuelens.domain.history.threads import fixes_claimed_by, remark_of
from issuelens.domain.stamps import Stamp, stamped
from issuelens.domain.tracker.issues import Comment, User
from tests.rigs.history import START, issue

OURS = stamped("Thanks.", Stamp("triage-result"))


def comment(body, author="bo", association="NONE", at=START):
    user = User(author, author.endswith("[bot]"))
    return Comment(id=1, issue_number=1, author=user, association=association, body=body, created_at=at, updated_at=at)


@pytest.mark.parametrize(
    ("body", "numbers"),
    [
        ("Fixes #1", [1]),
        ("This is a fix for #1. See also #2.", [1]),
        ("Closes: #1, #2 and acme/widgets#3", [1, 2, 3]),
        ("Resolves https://github.com/acme/widgets/issues/4", [4]),
        ("Fixes other/project#1", []),
        ("<!-- Write: Fixes #123 -->\n\n```\nfixes #2\n```\n> closes #3", []),
        ("This doesn't fix #1. Partially fixes #2.", []),
        ("Prefixes #1", []),
        ("Fix GH-1. This should solve bug #2.", [1, 2]),
        ("Might fix #1. An attempt to fix #2. Does this fix #3?", []),
        ("Fixes #1 (partially). Fixes #2 on Linux only.", []),
        ("Do not crash on empty input, fixes #1. Try harder to connect (closes #2)", [1, 2]),
        ("Fix #1: it hangs only on Windows. Fix #2 - only load once", [1, 2]),
        ("This fixes the slow start reported in #1. Solves the crash in #2. Fix the typo in #3.", [1, 2]),
        ("Fixes issue 1. Hotfix for #2. **Fixes** #3. Fixes bug 4.", [1, 2, 3]),
        ("Fixes:\r\n- #1\r\n- #2\r\n- #3 is related", [1, 2]),
        ("Maybe fixes #1. Temporary fix for #2. We still need to fix #3. A follow-up will fix #4.", []),
    ],
)
def test_what_a_pull_request_says_it_fixes(body, numbers):
    assert [each.issue for each in fixes_claimed_by(issue(9, "A change", body, is_pull_request=True))] == numbers


@pytest.mark.parametrize(
    ("said", "ours"),
    [
        (comment(OURS, "issuelens[bot]"), True),
        (comment("Long. " * 1000 + OURS, "ana", "MEMBER"), True),
        (comment(OURS), False),
        (comment(OURS.replace("\n", "\n> "), "ana", "MEMBER"), False),
    ],
)
def test_a_comment_is_ours_by_its_marker_unless_a_stranger_copied_it_or_someone_quoted_it(said, ours):
    assert remark_of(said).ours == ours


def test_the_past_holds_only_the_comments_written_by_then():
    early, late = (remark_of(comment("Hello", at=START + timedelta(days=days))) for days in (2, 9))
    precedent = precedent_of(issue(1, "It fails"), (), (early, late))
    assert precedent.as_of(START + timedelta(days=5)).remarks == (early,)
