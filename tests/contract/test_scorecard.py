from datetime import UTC, date, datetime

from issuelens.adapters.store.scorecard import SqlScorecard
from issuelens.domain.history.mirror import Mark
from issuelens.domain.inbox.scorecard import Pick, Tally, picks_reversed
from issuelens.domain.refs import IssueRef

ISSUE = IssueRef("Acme/Widgets", 1)


def on(day):
    return datetime(2025, 9, day, tzinfo=UTC)


async def test_the_latest_word_stands_and_counts_in_the_week_of_the_pick(database, repo):
    scorecard = SqlScorecard(database)
    await scorecard.record([Pick(ISSUE, "label", name, "kept", on(3)) for name in ("bug", "bug", "p1")])
    await scorecard.record([Pick(ISSUE, "owner", "ana", "rejected", on(9)), Pick(ISSUE, "owner", "ana", "kept", on(8))])
    marks = [
        Mark(1, "label", "Bug", on(20), removed=True),
        Mark(1, "label", "p1", on(2), removed=True),
        Mark(1, "label", "p1", on(20), standing="automation", removed=True),
        Mark(1, "assignee", "ana", on(20), removed=True),
    ]
    await scorecard.record(list(picks_reversed("acme/widgets", marks)))

    recent = {Tally(date(2025, 9, 8), "owner", "rejected", 1)}
    earlier = {Tally(date(2025, 9, 1), "label", fate, 1) for fate in ("kept", "reversed")}
    assert set(await scorecard.tally(repo.info.name, date(2025, 9, 1))) == earlier | recent
    assert set(await scorecard.tally(repo.info.name, date(2025, 9, 8))) == recent
    assert await scorecard.rejected(ISSUE) == {("owner", "ana")}


def test_removing_a_duplicate_mark_or_label_takes_back_our_duplicate():
    marks = [Mark(1, "duplicate", "", on(1), removed=True), Mark(1, "label", "*Duplicate", on(1), removed=True)]
    assert [each.kind for each in picks_reversed("acme/widgets", marks)] == ["duplicate", "label", "duplicate"]
