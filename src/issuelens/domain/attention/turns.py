"""Works out whose turn it is from who commented last, ignoring bots and IssueLens itself."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from issuelens.domain.attention.report import HEADINGS, Attention, Entry, Turn, duration
from issuelens.domain.history.mirror import Thread
from issuelens.domain.history.threads import Remark
from issuelens.domain.refs import has_name, same_name
from issuelens.domain.text.quoting import read_message
from issuelens.domain.tracker.issues import GHOST, is_known_maintainer

IDLE_AFTER = timedelta(days=30)
DORMANT_AFTER = timedelta(days=90)
HEAT_WINDOW = timedelta(days=14)
HEAT_PEOPLE = 3
_ASKS = re.compile(r"\?(?![\w=])|[？؟]|\bplease\b", re.I)
_MENTION = re.compile(r"(?<![\w/])@([\w-]+)")


class _Finding(NamedTuple):
    turn: Turn
    since: datetime
    why: str
    pressure: tuple[float, ...]
    """The sort key within its list, highest first."""


def whose_turn(repository: str, threads: Sequence[Thread], at: datetime, waiting_label: str | None = None) -> Attention:
    """`threads` are those of the open issues."""
    triagers = _triagers(threads)
    found: list[tuple[_Finding, Thread]] = []
    for thread in threads:
        talk = _Talk(thread, triagers, at)
        found += [(each, thread) for each in (talk.turn(waiting_label), talk.heat()) if each]
    lists: dict[Turn, list[Entry]] = {turn: [] for turn in HEADINGS}
    for finding, thread in sorted(found, key=lambda pair: pair[0].pressure, reverse=True):
        issue, fixes = thread.issue, [each for each in thread.fixes if each.state != "closed"]
        claims = [f"Pull request #{each.pull} ({each.state}) says that it fixes this." for each in fixes[-1:]]
        entry = Entry(
            number=issue.number,
            title=issue.title,
            url=issue.url,
            why=" ".join([finding.why, *claims]),
            since=finding.since,
            days=max((at - finding.since).days, 0),
            assignees=issue.assignees,
        )
        lists[finding.turn].append(entry)
    return Attention(
        repository=repository,
        open_issues=len(threads),
        totals={turn: len(entries) for turn, entries in lists.items()},
        unanswered=tuple(lists["unanswered"]),
        reporter_replied=tuple(lists["reporter_replied"]),
        waiting_on_reporter=tuple(lists["waiting_on_reporter"]),
        idle=tuple(lists["idle"]),
        heating_up=tuple(lists["heating_up"]),
    )


def _triagers(threads: Iterable[Thread]) -> set[str]:
    """People who labelled or assigned someone else's issue: GitHub does not mark private members as maintainers."""
    return {
        mark.actor.casefold()
        for thread in threads
        for mark in thread.marks
        if mark.kind in ("label", "assignee") and mark.standing == "maintainer"
        if mark.actor != GHOST.login and not same_name(mark.actor, thread.issue.author.login)
    }


class _Talk:
    """One issue's comments, divided among the reporter, the project and everyone else."""

    def __init__(self, thread: Thread, triagers: set[str], at: datetime) -> None:
        self._thread, self._at = thread, at
        issue = self._issue = thread.issue
        self._reporter = issue.author.login
        team = triagers | {login.casefold() for login in issue.assignees}
        is_insider = is_known_maintainer(issue.author, issue.association) or self._reporter.casefold() in team
        self._awaits_an_answer = not (is_insider or issue.author.is_robot)
        self._people = [each for each in thread.remarks if each.by_person]
        self._replies: list[Remark] = []
        self._answers: list[Remark] = []
        self._others: list[Remark] = []
        for each in self._people:
            if each.author != GHOST and same_name(each.author.login, self._reporter):
                self._replies.append(each)
            elif each.by_maintainer or each.association == "CONTRIBUTOR" or each.author.login.casefold() in team:
                self._answers.append(each)
            else:
                self._others.append(each)

    def turn(self, waiting_label: str | None) -> _Finding | None:
        if waiting_label and has_name(self._issue.labels, waiting_label):
            return self._under(waiting_label)
        if self._thread.lacks_comments or not self._awaits_an_answer:
            return self._idle()
        if not self._answers:
            return self._idle() or self._unanswered()
        return self._replied(self._answers[-1].created_at, self._answers[-1]) or self._asked() or self._idle()

    def heat(self) -> _Finding | None:
        start, voices = self._at - HEAT_WINDOW, [*self._others, *self._answers]
        recent = [each for each in voices if each.created_at >= start and not each.by_maintainer]
        people = len({each.author.login for each in recent})
        before = {each.author.login for each in self._others if start - HEAT_WINDOW <= each.created_at < start}
        # A 👍 has no date in the mirror, so it counts only on a new issue.
        thumbs = self._issue.thumbs_up if self._issue.created_at >= start else 0
        if max(people, thumbs) < max(HEAT_PEOPLE, len(before) + 1):
            return None
        since = self._issue.created_at if thumbs else min(each.created_at for each in recent)
        signs = {f"comments from {_people(people)} besides the reporter": people, f"{thumbs} 👍": thumbs}
        gained = " and ".join(sign for sign, count in signs.items() if count)
        return _Finding("heating_up", since, f"It gained {gained} in {self._ago(since)}.", (people + thumbs,))

    def _under(self, label: str) -> _Finding:
        """For an issue with the waiting label.

        If we do not know when it was set, the project's last comment dates it.
        """
        asked = [each.created_at for each in self._thread.remarks if each.ours or each in self._answers]
        mark = self._thread.last_set("label", label)
        since = mark.at if mark else max(asked, default=self._issue.created_at)
        answer = self._answers[-1] if self._answers else None
        if reply := self._replied(max(since, answer.created_at) if answer else since, answer):
            return reply._replace(why=f"{reply.why} It is still labelled {label}.")
        return self._waiting(
            since, f"It has been labelled {label} for {self._ago(since)}, and waits for {self._reporter}."
        )

    def _replied(self, after: datetime, answer: Remark | None) -> _Finding | None:
        if (reply := next((each for each in self._replies if each.created_at > after), None)) is None:
            return None
        to = f" to {answer.author.login}" if answer else ""
        why = f"{self._reporter} replied{to} {self._ago(reply.created_at)} ago."
        return _Finding("reporter_replied", reply.created_at, why, self._pressure(reply.created_at))

    def _asked(self) -> _Finding | None:
        """The issue waits for its reporter if the project's last comment asked them for something."""
        last = self._answers[-1]
        if not (_ASKS.search(last.text) and _ASKS.search(words := read_message(last.text).words)):
            return None
        if named := _MENTION.findall(words):
            if not has_name(named, self._reporter):
                return None
        elif {each.author.login for each in self._people[-2:]} - {last.author.login, self._reporter}:
            return None  # it follows, or was taken up by, a third person
        why = f"{last.author.login} asked {self._ago(last.created_at)} ago, and {self._reporter} has not replied."
        return self._waiting(last.created_at, why)

    def _waiting(self, since: datetime, why: str) -> _Finding:
        return _Finding("waiting_on_reporter", since, why, (-since.timestamp(),))

    def _unanswered(self) -> _Finding:
        since, others = self._issue.created_at, len({each.author.login for each in self._others})
        why = f"{self._reporter} filed it {self._ago(since)} ago, and nobody from the project has answered."
        why += f" Besides the reporter, {_people(others)} commented." * bool(others)
        return _Finding("unanswered", since, why, self._pressure(since))

    def _idle(self) -> _Finding | None:
        if not (owners := self._issue.assignees):
            return None
        assigned = (self._thread.last_set("assignee", login) for login in owners)
        working = [*self._answers, *(() if self._awaits_an_answer else self._replies)]
        unread = [self._issue.updated_at] * self._thread.lacks_comments
        signs = [*(mark.at for mark in assigned if mark), *(each.at for each in self._thread.fixes), *unread]
        since = max([self._issue.created_at, *signs, *(each.created_at for each in working)])
        if self._at - since < IDLE_AFTER:
            return None
        why = f"It is assigned to {', '.join(owners)}, with no word from the project for {self._ago(since)}."
        return _Finding("idle", since, why, (-since.timestamp(),))

    def _pressure(self, since: datetime) -> tuple[float, ...]:
        """Issues with recent activity come first, longest wait first. Dormant ones follow, newest first."""
        last_word = self._people[-1].created_at if self._people else self._issue.created_at
        if self._at - last_word < DORMANT_AFTER:
            return 1, -since.timestamp()
        return 0, since.timestamp()

    def _ago(self, moment: datetime) -> str:
        return duration(self._at - moment)


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"
