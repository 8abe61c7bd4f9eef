"""Pairs of open issues that may be one problem, the evidence for each, and the groups that they form."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.history.advice import Similar
from issuelens.domain.history.duplicates import find_without_model
from issuelens.domain.history.mirror import Thread
from issuelens.domain.history.threads import sentences_of
from issuelens.domain.refs import issues_named_in
from issuelens.domain.sweep.findings import Finding, quoted
from issuelens.domain.text.frames import read_frame
from issuelens.domain.text.signatures import Crash, crash_in, is_stock, specific_errors, stable

_CANDIDATES = 3
_LOOK_FROM = 0.03
"""The score below which a pair is not worth anyone's time, unless it has the same crash."""
_MESSAGE_WORDS, _CALLS = 5, 3
_PREFIX = re.compile(r"^.*(?:error|exception|fatal|panic|failed)\S{0,100}(?: at|[:\]]) *", re.I)
_SAME = re.compile(
    r"\b(?:dup(?:e|licate)?s?|same (?:(?:\w+ )?(?:issue|bug|problem|thing|error|crash|cause) )?as|identical)\b", re.I
)
_DENIAL = re.compile(r"\b(?:not|no|unlike|differ\w*|but)\b|n['’]t\b", re.I)


class Pair(Struct, frozen=True):
    finding: Finding
    """About the newer issue."""
    has_evidence: bool
    """False if the two only read alike, which is never enough to call them duplicates."""
    weight: float


class _Reading:
    """One issue's texts, read once however many pairs it is in."""

    def __init__(self, thread: Thread) -> None:
        self.thread, self.issue = thread, thread.issue
        self.remarks = [each for each in thread.remarks if each.by_person]
        self.text = "\n".join([self.issue.text, *(each.text for each in self.remarks)])

    @cached_property
    def messages(self) -> dict[str, str]:
        """Its error lines, by their words after "error:"."""
        bare = ((_PREFIX.sub("", key).strip("'\"`"), line) for key, line in specific_errors(self.text).items())
        return {key: line for key, line in bare if len(key.split()) >= _MESSAGE_WORDS and not is_stock(key)}

    @cached_property
    def report(self) -> str:
        """Its title and body, normalised like the keys of `messages`."""
        return "\n".join(map(stable, self.issue.text.splitlines()))

    @cached_property
    def crash(self) -> Crash | None:
        return crash_in(self.issue.body, self.issue.repository)

    @cached_property
    def calls(self) -> list[str]:
        """The functions in the frames that it prints."""
        frames = filter(None, map(read_frame, self.issue.body.splitlines()))
        return [each.function for each in frames if each.function]

    @property
    def error(self) -> str:
        return stable(self.crash.error) if self.crash else ""

    def cites(self, other: "_Reading") -> bool:
        return _refers_to(self.text, other)

    def calls_it_the_same(self, other: "_Reading") -> str:
        for remark in (each for each in self.remarks if _refers_to(each.text, other)):
            for sentence in sentences_of(remark.text):
                if _refers_to(sentence, other) and _SAME.search(sentence) and not _DENIAL.search(sentence):
                    return f"{remark.author.login} wrote {quoted(sentence)} on #{self.issue.number}."
        return ""


def likely_pairs(
    threads: Sequence[Thread], older: Mapping[int, Sequence[Similar]], closest: Mapping[int, Sequence[Similar]]
) -> list[Pair]:
    """Best first. `threads` are the open issues; history gives each one's `older` and `closest` neighbours."""
    readings = {each.issue.number: _Reading(each) for each in threads}
    pairs = []
    for number, newer in readings.items():
        candidates = [each for each in older.get(number, ()) if each.issue.number in readings][:_CANDIDATES]
        named = {
            int(each.subject)
            for each in newer.thread.marks
            if each.kind == "original" and each.standing == "maintainer"
        }
        named -= {each.issue.number for each in candidates}
        candidates += [Similar(readings[each].issue, _LOOK_FROM) for each in sorted(named) if each in readings]
        for candidate in candidates:
            back = (each.score for each in closest.get(candidate.issue.number, ()) if each.issue.number == number)
            if pair := _pair(newer, readings[candidate.issue.number], candidate, next(back, 0)):
                pairs.append(pair)
    return sorted(pairs, key=lambda each: (not each.has_evidence, -each.weight, each.finding.number))


def grouped(findings: Iterable[Finding]) -> Iterator[Finding]:
    """One finding for each issue, its first. In a chain of duplicates, each points at the oldest issue."""
    first: dict[int | None, Finding] = {}
    for finding in findings:
        first.setdefault(finding.number, finding)
    roots: dict[int | None, Finding] = {}
    for finding in first.values():
        path = [finding]
        while onward := roots.get(path[-1].original) or first.get(path[-1].original):  # each step is to an older issue
            path.append(onward)
        root = path[-1]
        roots |= {each.number: root for each in path}
        via = f" #{finding.original} is in turn a duplicate of #{root.original}." * (root is not finding)
        yield replace(finding, original=root.original, original_title=root.original_title, why=finding.why + via)


def _pair(newer: _Reading, older: _Reading, candidate: Similar, score_back: float) -> Pair | None:
    issue, original = newer.issue, older.issue
    if (original.created_at, original.number) >= (issue.created_at, issue.number):
        return None
    is_alike = candidate.strong or candidate.score >= _LOOK_FROM
    claim = find_without_model(issue, candidate)
    evidence = f"It and #{original.number} have {claim.primary_match}." if claim and claim.primary_match else ""
    if is_alike and not evidence:
        evidence = newer.calls_it_the_same(older) or older.calls_it_the_same(newer)
    if candidate.strong and not evidence:
        evidence = _same_message(newer, older) or _same_calls(newer, older) or _same_title(newer, older)
    if not (evidence or is_alike):
        return None
    is_linked, are_failures = newer.cites(older) or older.cites(newer), bool(newer.messages and older.messages)
    why = evidence or f"It reads much like #{original.number}{', and one refers to the other' * is_linked}."
    finding = Finding.about(issue, "duplicate", why, original=original.number, original_title=original.title)
    return Pair(finding, bool(evidence), (candidate.score + score_back) * (1 + is_linked) * (1 + are_failures))


def _same_message(newer: _Reading, older: _Reading) -> str:
    """Evidence if one thread's error is in the other's report, unless each report also has an error of its own."""
    for one, other in ((newer, older), (older, newer)):
        for message, line in one.messages.items():
            if message in other.report and not _report_other_errors(newer, older):
                return f"It and #{older.issue.number} both have the error {quoted(_PREFIX.sub('', line).strip('`> '))}."
    return ""


def _same_calls(newer: _Reading, older: _Reading) -> str:
    """The same crash, of which one report names more of the innermost frames, as a build with symbols does."""
    for one, other in ((newer, older), (older, newer)):
        top = [each.function for each in one.crash.frames[:_CALLS]] if one.crash and one.crash.in_project else []
        if len(top) == _CALLS and any(other.calls[start : start + _CALLS] == top for start in range(1, _CALLS + 1)):
            return f"It and #{older.issue.number} both crash under {', '.join(top)}." * (one.error == other.error)
    return ""


def _report_other_errors(one: _Reading, other: _Reading) -> bool:
    ours, theirs = ({key for key in each.messages if key in each.report} for each in (one, other))
    return bool(ours - theirs and theirs - ours)


def _same_title(newer: _Reading, older: _Reading) -> str:
    ours, theirs = (re.findall(r"\w+", each.issue.title.casefold()) for each in (newer, older))
    is_telling = len(ours) >= _MESSAGE_WORDS and not (is_stock(newer.issue.title) or _report_other_errors(newer, older))
    return f"It has the same title as #{older.issue.number}." * (ours == theirs and is_telling)


def _refers_to(text: str, other: _Reading) -> bool:
    issue = other.issue
    return str(issue.number) in text and any(
        ref.key == issue.ref.key for ref in issues_named_in(text, issue.repository)
    )
