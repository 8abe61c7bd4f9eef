"""What the mirror keeps of the talk around an issue: its comments, and the pull requests that say they fix it."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from msgspec import Struct

from issuelens.domain.refs import issues_named_in, same_name
from issuelens.domain.text.quoting import read_message
from issuelens.domain.tracker.issues import GHOST, Comment, Issue, User, is_known_maintainer

MAX_REMARK = 4000
_OUR_MARKER = re.compile(r"^<!-- issuelens(?:-command)?:v1", re.M)
_ISSUE = r"(?:(?:issue|bug)s? +)?[^\s,#]*(?:#|/issues/)\d+"
_FAULT_IN = r"(?:the|an?) (?:[\w-]+ ){0,4}(?:reported|described|bug|issue|problem|crash) in "
_FIXES = re.compile(
    rf"\b(?:(?:hot|bug)?fix(?:e[sd]|ing)?(?: for)?|clos(?:e[sd]?|ing)|(?:re)?solv(?:e[sd]?|ing))[ :*]+(?:{_FAULT_IN})?"
    rf"({_ISSUE}(?:(?:,| and| &|, and)? +{_ISSUE})*)",
    re.I,
)
_OTHER_NUMBER = re.compile(r"(?:(?<![\w/-])GH-|(?<=\bissue ))(?=\d)", re.I)
_LISTED_NUMBER = re.compile(r"(?:\r?\n){1,2} {0,3}[-*] (?=#\d+\r?$)", re.M)
_DOUBT_BEFORE = re.compile(
    r"(?:\b(?:not|partial(?:ly)?|partly|part of|towards?|step|temporar\w+|might|may(?:be)?|could|possibl[ey]|hopefully"
    r"|attempts?|tr(?:y|ies)|helps?|need(?:s|ed)?|todo|follow-?up will)|n['’]t)\b[^,(]*$",
    re.I,
)
"""Looks only within the claim's own clause, so "Do not crash, fixes #1" still counts as a fix."""
_DOUBT_AFTER = re.compile(
    r"\W*(?:\w+ ){0,2}(?:partial(?:ly)?|partly|in part)\b|[ ,(]*(?:\w+ ){0,2}(?:only|later)\b|[^.]*\?$", re.I
)
_REVERT = re.compile(r"\W*revert", re.I)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n")
_MAX_QUOTE = 200


class Remark(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A comment as the mirror keeps it. GitHub gives only its latest text, which is cut at `MAX_REMARK` characters."""

    id: int
    author: User = GHOST
    association: str = "NONE"
    created_at: datetime
    updated_at: datetime
    text: str
    ours: bool = False
    """It bears our marker, and a bot or a maintainer wrote it. Good for reading a thread, but no proof to act on."""

    @property
    def by_person(self) -> bool:
        return not (self.ours or self.author.is_robot)

    @property
    def by_maintainer(self) -> bool:
        return self.by_person and is_known_maintainer(self.author, self.association)


class Fix(Struct, frozen=True, kw_only=True):
    """A pull request says that it fixes an issue of the same repository."""

    issue: int
    pull: int
    title: str
    state: Literal["open", "merged", "closed"]
    at: datetime
    """When it reached that state."""
    quote: str
    """The sentence that says so."""
    author: User = GHOST
    url: str = ""


def is_on_pull_request(comment: Comment) -> bool:
    """The repository's listing mixes both kinds of comment, and only the address tells them apart."""
    return f"/pull/{comment.issue_number}#" in comment.url


def remark_of(comment: Comment) -> Remark:
    trusted = comment.author.is_bot or is_known_maintainer(comment.author, comment.association)
    return Remark(
        id=comment.id,
        author=comment.author,
        association=comment.association,
        created_at=comment.created_at,
        updated_at=comment.updated_at,
        text=comment.body[:MAX_REMARK],
        ours=trusted and _OUR_MARKER.search(comment.body) is not None,
    )


def sentences_of(markdown: str) -> list[str]:
    """The writer's own sentences, without hidden comments, code or quotations."""
    return _SENTENCE_END.split(read_message(markdown).words)


def claims_to_fix(title: str, body: str, repository: str) -> dict[int, str]:
    """The issues that a change says it fixes wholly, each with the sentence that says so."""
    quotes: dict[int, str] = {}
    title, body = _OTHER_NUMBER.sub("#", title), _LISTED_NUMBER.sub(" ", _OTHER_NUMBER.sub("#", body))
    if not _FIXES.search(f"{title}\n{body}"):
        return quotes
    # A revert's title quotes that of the change which it takes back.
    for sentence in [*([] if _REVERT.match(title) else _SENTENCE_END.split(title)), *sentences_of(body)]:
        for claim in _FIXES.finditer(sentence):
            before, after = sentence[max(claim.start() - 30, 0) : claim.start()], sentence[claim.end() :][:_MAX_QUOTE]
            if not (_DOUBT_BEFORE.search(before) or _DOUBT_AFTER.match(after)):
                named = issues_named_in(claim[1], repository)
                here = (ref.number for ref in named if same_name(ref.repository, repository))
                quotes |= dict.fromkeys(here, sentence.strip()[:_MAX_QUOTE])
    return quotes


def fixes_claimed_by(pull: Issue) -> Iterator[Fix]:
    for number, quote in claims_to_fix(pull.title, pull.body, pull.repository).items():
        yield Fix(
            issue=number,
            pull=pull.number,
            title=pull.title,
            state="merged" if pull.merged_at else pull.state,
            at=pull.merged_at or pull.closed_at or pull.created_at,
            quote=quote,
            author=pull.author,
            url=pull.url,
        )
