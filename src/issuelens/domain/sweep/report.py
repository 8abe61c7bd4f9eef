"""What a sweep found, with each issue in at most one list."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec import Struct

from issuelens.domain.history.mirror import Thread
from issuelens.domain.policy import Limits
from issuelens.domain.sweep.duplicates import grouped
from issuelens.domain.sweep.findings import Finding, Ground

_WORTH_A_LOOK = 50
_AT_THE_MERGE = timedelta(minutes=5)


class SweepReport(Struct, frozen=True, kw_only=True):
    repository: str
    open_issues: int
    duplicates: tuple[Finding, ...]
    """The best evidence first."""
    fixed: tuple[Finding, ...]
    abandoned: tuple[Finding, ...]
    worth_a_look: tuple[Finding, ...] = ()
    """Pairs that only read alike. Closing these is not proposed."""
    opinions: tuple[Finding, ...] = ()
    """All that a model has judged, so that the next sweep need not ask again."""

    @property
    def findings(self) -> list[Finding]:
        return [*self.fixed, *self.duplicates, *self.abandoned]

    @property
    def summary(self) -> str:
        return f"{len(self.findings):,} of {self.open_issues:,} open issues could be closed."


def may_be_closed(thread: Thread, ground: Ground, limits: Limits) -> bool:
    """Not one that someone is fixing, whose comments have not all been read, or that a person has reopened."""
    issue = thread.issue
    is_being_fixed = any(each.state == "open" for each in thread.fixes)
    if is_being_fixed or issue.locked or thread.lacks_comments or limits.reason_to_skip(issue):
        return False
    if issue.state_reason != "reopened" and not any(it.kind == "duplicate" and it.removed for it in thread.marks):
        return True
    # Reopening after a fix that did not hold says nothing about whether it is a duplicate.
    merges = [each.at for each in thread.fixes if each.state == "merged"]
    by_hand = (it for it in thread.marks if it.kind == "closed" and not it.subject)
    was_ruled_on = any(not any(abs(it.at - at) < _AT_THE_MERGE for at in merges) for it in by_hand)
    return ground == "duplicate" and issue.state_reason == "reopened" and not was_ruled_on


def sweep_report(
    repository: str, open_issues: int, findings: Sequence[Finding], alike: Sequence[Finding]
) -> SweepReport:
    fixed = {each.number: each for each in findings if each.ground == "fixed"}
    # An issue that is to be kept must stay open, and one that others report too is not abandoned.
    duplicates = tuple(grouped(it for it in findings if it.original and not fixed.keys() & {it.number, it.original}))
    taken = {*fixed, *(each.number for each in duplicates)}
    kept = {each.original for each in duplicates}
    to_look_at = {each.number: each for each in reversed(alike) if each.number not in taken}
    return SweepReport(
        repository=repository,
        open_issues=open_issues,
        duplicates=duplicates,
        fixed=tuple(fixed.values()),
        abandoned=tuple(each for each in findings if each.ground == "abandoned" and each.number not in taken | kept),
        worth_a_look=tuple(each for each in alike if to_look_at.get(each.number) is each)[:_WORTH_A_LOOK],
    )
