"""A proposal, with the evidence that a maintainer needs to judge it."""

from dataclasses import dataclass
from functools import cached_property

from issuelens.domain.effects import Effect
from issuelens.domain.effects.issue import AddLabel, Assign, WriteComment
from issuelens.domain.history.advice import Suggestion
from issuelens.domain.history.backtest import LABEL_CURVE, OWNER_CURVE, Backtest, Point
from issuelens.domain.inbox.docket import Docket
from issuelens.domain.refs import parse_issue, same_name
from issuelens.domain.triage.report import DuplicateEntry, SimilarEntry, TriageReport


@dataclass(frozen=True)
class Odds:
    suggestion: Suggestion
    measured: Point | None
    """How suggestions that were at least this sure did in the backtest."""


@dataclass(frozen=True)
class Card:
    docket: Docket
    backtest: Backtest | None = None

    @cached_property
    def report(self) -> TriageReport | None:
        return self.docket.proposal.report_as(TriageReport)

    @cached_property
    def similar(self) -> list[tuple[SimilarEntry, DuplicateEntry | None]]:
        """Those that triage matched come first, each with its finding."""
        if self.report is None:
            return []
        found = self.report.duplicates
        matches = {each.url: each for each in (*found.potential_duplicates, *found.possibly_related)}
        return sorted(((each, matches.get(each.url)) for each in self.report.similar), key=lambda pair: not pair[1])

    @property
    def titles(self) -> dict[str, str]:
        return {self.short(each.issue): each.title for each, _ in self.similar}

    def short(self, issue: str) -> str:
        return parse_issue(issue).seen_from(self.docket.proposal.repository)

    def odds(self, effect: Effect) -> Odds | None:
        if not (self.report and isinstance(effect, AddLabel | Assign)):
            return None
        if isinstance(effect, AddLabel):
            name, suggestions, curve = effect.label, self.report.labels, LABEL_CURVE
        else:
            name, suggestions, curve = effect.login, self.report.owners, OWNER_CURVE
        suggestion = next((each for each in suggestions if each.calibrated and same_name(each.name, name)), None)
        if suggestion is None:
            return None
        curves = self.backtest.curves if self.backtest else ()
        points = [point for each in curves if each.title == curve for point in each.points]
        reached = (point for point in points if point.threshold <= suggestion.probability)
        return Odds(suggestion, max(reached, key=lambda point: point.threshold, default=None))


def draft_name(subject: str, effect: Effect) -> str:
    """The key under which the browser saves an unsent edit. A comment keeps its key in a newer proposal."""
    what = f"{effect.stamp.kind} comment" if isinstance(effect, WriteComment) else effect.summary
    return f"{subject.lower()} {effect.target} {what}"
