"""Open issues that are probably fixed: a merged change says so, or their reporter does."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct

from issuelens.domain.history.mirror import Thread
from issuelens.domain.history.threads import Remark, claims_to_fix, sentences_of
from issuelens.domain.refs import same_name
from issuelens.domain.sweep.findings import Finding, quoted
from issuelens.domain.tracker.issues import GHOST
from issuelens.domain.tracker.pull_requests import PastCommit

_OTHER_WORDS = 14
"""A longer sentence may well be about something else that works."""
_WELL = r"(?: (?:fine|well|again|correctly|perfectly|as expected|for me))*"
_WORKS_NOW = re.compile(
    rf"\bwork(?:s|ing){_WELL} (?:now|again)\b|\bnow (?:it )?works{_WELL}(?: ?[.!,]|$)"
    r"|\b(?:this|it|that|issue|bug|problem)(?: is|['’]s| was| has been| seems| appears| looks)(?: to be| now| indeed)*"
    r" (?:fixed|resolved|solved|gone)\b"
    r"|^(?:(?:seems|looks|appears)(?: to be)? )?(?:fixed|resolved|solved)(?: now\b|[.!]|$)"
    r"|\bno longer (?:happens|occurs|crashes|reproduc\w+|an issue|a problem)"
    r"|\b(?:can(?:['’]?t|not)|unable to) reproduce (?:it |this )?(?:any ?more|any longer)|\bcan no longer reproduce"
    r"|\b(?:does ?n['’]?t|does not) (?:happen|occur|crash) any ?more",
    re.I,
)
_HEDGE = re.compile(
    r"\?|\b(?:if|once|when|until|unless|whether|before|hope\w*|should|would|could|will|might|maybe|possibl[ey]|thought|not|never"
    r"|only|part(?:ial)?ly)\b|n['’]t\b",
    re.I,
)
_GOES_ON = re.compile(
    r"\b(?:still|persists?|remains?|but|however|except|al?though|work-?around|downgrad\w+|revert\w+|reopen\w*"
    r"|(?:keep|leav)\w* (?:\w+ ){0,2}open)\b|(?:\bnot|n['’]t) (?:\w+ )?(?:fix|solv|resolv|work|help)"
    r"|\b(?:is|it['’]s) back\b",
    re.I,
)


class Claim(Struct, frozen=True):
    """A merged change says that it fixes an issue."""

    by: str
    quote: str
    at: datetime
    url: str


def claims_in_commits(commits: Iterable[PastCommit], repository: str) -> dict[int, Claim]:
    return {
        number: Claim(f"commit {commit.sha[:10]}", quote, commit.at, commit.url)
        for commit in commits
        for number, quote in claims_to_fix(*commit.message.partition("\n")[::2], repository).items()
    }


def probably_fixed(threads: Iterable[Thread], by_commit: dict[int, Claim]) -> Iterator[Finding]:
    for thread in threads:
        if finding := _by_a_change(thread, by_commit.get(thread.issue.number)) or _by_its_reporter(thread):
            yield finding


def _by_a_change(thread: Thread, by_commit: Claim | None) -> Finding | None:
    merged = (Claim(f"pull request #{it.pull}", it.quote, it.at, it.url) for it in thread.fixes if it.state == "merged")
    claim = max(merged, key=lambda each: each.at, default=by_commit)
    if claim is None or claim.at < thread.issue.created_at or _is_disputed(thread, claim.at):
        return None
    why = f"The {claim.by}, merged on {claim.at:%Y-%m-%d}, did not close it, but says {quoted(claim.quote)}"
    return Finding.about(thread.issue, "fixed", why, fixed_by=claim.by, evidence_url=claim.url)


def _by_its_reporter(thread: Thread) -> Finding | None:
    issue = thread.issue
    own = [
        it
        for it in thread.remarks
        if it.by_person and it.author != GHOST and same_name(it.author.login, issue.author.login)
    ]
    if (
        not own
        or not _WORKS_NOW.search(" ".join((last := own[-1]).text.split()))
        or _is_disputed(thread, last.created_at)
    ):
        return None
    for sentence in sentences_of(last.text):
        rest = _WORKS_NOW.sub("", sentence)
        if rest != sentence and len(rest.split()) <= _OTHER_WORDS and not _HEDGE.search(rest):
            why = f"Its reporter, {issue.author.login}, wrote on {last.created_at:%Y-%m-%d}: {quoted(sentence)}"
            return Finding.about(issue, "fixed", why, evidence_url=link_to(last, thread))
    return None


def _is_disputed(thread: Thread, since: datetime) -> bool:
    later = (each for each in thread.remarks if each.by_person and each.created_at >= since)
    return any(_GOES_ON.search(sentence) for each in later for sentence in sentences_of(each.text))


def link_to(remark: Remark, thread: Thread) -> str:
    return thread.issue.url and f"{thread.issue.url}#issuecomment-{remark.id}"
