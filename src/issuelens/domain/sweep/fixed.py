"""Open issues that are probably fixed: a merged change says so, or their reporter does."""

import re
from collections.abc import Iterable, Iterator, Sequence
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
_IT = r"(?:this|it|that|issue|bug|problem|error|crash)"
_WORKING = r"(?:^|, |(?:\b(?:is|are|be|its?|seems|all|started|back to)|['’]s) (?:now )?)working"
"""Said of the program's state, unlike "stopped working" or "I am working"."""
_SAYINGS = (
    rf"(?:\bworks|{_WORKING}){_WELL} (?:now|again|after (?:up|re))",
    rf"\b(?:now (?:it )?|the fix )works{_WELL}(?: ?[.!,]|$)",
    rf"\b{_IT}(?: is|['’]s| was| has been| seems| appears| looks)(?: to be| now| indeed)*"
    r" (?:fixed|(?:re)?solved|gone)\b",
    rf"^(?:(?:seems|looks|appears|confirmed|{_IT})(?: to be)? )?(?:fixed|(?:re)?solved)(?: now\b| in v?\d|[.!,]|$)",
    r"^(?:fixed|(?:re)?solved) (?:after|by) up(?:dat|grad)ing",
    r"\b(?:fixed|(?:re)?solved) (?:(?:the|my) (?:issue|bug|problem)\b|(?:it|this)(?: for me)?(?: ?[.!,]|$))",
    rf"\b{_IT} (?:went|has gone) away|\bdid the trick|\ball good now",
    r"\bno longer (?:happens|occurs|crashes|present|reproduc\w+|an issue|a problem|see (?:it|this)\b)",
    r"\b(?:can(?:['’]?t|not)|unable to) reproduce (?:it |this )?(?:any ?more|any longer)|\bcan no longer reproduce",
    r"\b(?:does ?n['’]?t|not) (?:happen|occur|crash)(?:r?ing)? any ?more",
    rf"\b{_IT} can (?:now )?be closed|\byou can close (?:this|it|the issue)(?: issue)?(?: now)?(?: ?[.!,]|$)",
)
_WORKS_NOW = re.compile("|".join(_SAYINGS), re.I)
_HEDGE = re.compile(
    r"\?|\b(?:if|once|when|until|unless|whether|before|hope\w*|should|would|could|will|might|maybe|possibl[ey]|thought"
    r"|not|never(?! mind)|nothing|none|neither|only|part(?:ial)?ly|temporar\w+|barely|hardly|sometimes"
    r"|how|the way)\b|n['’]t\b",
    re.I,
)
_GOES_ON = re.compile(
    r"\b(?:still|persists?|remains?|but|however|except|al?though|work-?around|downgrad\w+|revert\w+|reopen\w*"
    r"|(?:keep|leav)\w* (?:\w+ ){0,2}open)\b|(?:\bnot|n['’]t) (?:\w+ )?(?:fix|solv|resolv|work|help)"
    r"|\b(?:is|it['’]s) back\b",
    re.I,
)
_REVERTED = re.compile(r"This reverts commit ([0-9a-f]{7,40})")


class Claim(Struct, frozen=True):
    """A merged change says that it fixes an issue."""

    by: str
    quote: str
    at: datetime
    url: str
    pull: int | None = None


def claims_in_commits(commits: Sequence[PastCommit], repository: str) -> dict[int, Claim]:
    """The latest for each issue, unless it was reverted. `commits` are newest first."""
    reverted = tuple(sha for commit in commits for sha in _REVERTED.findall(commit.message))
    claims = {}
    for commit in reversed([each for each in commits if not each.sha.startswith(reverted)]):
        title, _, body = commit.message.partition("\n")
        for number, quote in claims_to_fix(title, body, repository).items():
            claims[number] = Claim(f"commit {commit.sha[:10]}", quote, commit.at, commit.url)
    return claims


def probably_fixed(threads: Iterable[Thread], by_commit: dict[int, Claim]) -> Iterator[Finding]:
    for thread in threads:
        if finding := _by_a_change(thread, by_commit.get(thread.issue.number)) or _by_its_reporter(thread):
            yield finding


def _by_a_change(thread: Thread, by_commit: Claim | None) -> Finding | None:
    merged = (each for each in thread.fixes if each.state == "merged")
    claims = (Claim(f"pull request #{each.pull}", each.quote, each.at, each.url, each.pull) for each in merged)
    claim = max(claims, key=lambda each: each.at, default=by_commit)
    if claim is None or claim.at < thread.issue.created_at or _is_disputed(thread, claim.at):
        return None
    why = f"The {claim.by}, merged on {claim.at:%Y-%m-%d}, did not close it, but says {quoted(claim.quote)}"
    return Finding.about(thread.issue, "fixed", why, fixed_by=claim.by, pull=claim.pull, evidence_url=claim.url)


def _by_its_reporter(thread: Thread) -> Finding | None:
    issue = thread.issue
    by_people = (each for each in reversed(thread.remarks) if each.by_person and each.author != GHOST)
    last = next((each for each in by_people if same_name(each.author.login, issue.author.login)), None)
    sentence = next(filter(_says_it_works, sentences_of(last.text)), "") if last else ""
    if not (last and sentence) or _is_disputed(thread, last.created_at):
        return None
    why = f"Its reporter, {issue.author.login}, wrote on {last.created_at:%Y-%m-%d}: {quoted(sentence)}"
    return Finding.about(issue, "fixed", why, evidence_url=link_to(last, thread))


def _says_it_works(sentence: str) -> bool:
    rest = _WORKS_NOW.sub("", sentence)
    return rest != sentence and len(rest.split()) <= _OTHER_WORDS and not _HEDGE.search(rest)


def _is_disputed(thread: Thread, since: datetime) -> bool:
    later = (each for each in thread.remarks if each.by_person and each.created_at >= since)
    return any(_GOES_ON.search(sentence) for each in later for sentence in sentences_of(each.text))


def link_to(remark: Remark, thread: Thread) -> str:
    return thread.issue.url and f"{thread.issue.url}#issuecomment-{remark.id}"
