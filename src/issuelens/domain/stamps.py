"""The hidden last line of our comments. It keeps on GitHub what later runs must know, so no database is needed."""

import re

import msgspec
from msgspec import Struct

from issuelens.domain.refs import same_name
from issuelens.domain.text.digests import digest
from issuelens.domain.tracker.issues import ACTIONS_BOT, Comment, Timeline, User

_TRAILER = re.compile(r"(?:\n<!-- issuelens-command:[^\n]* -->)?\n<!-- issuelens:v1 (\{[^\n]*\}) -->\Z")
_MARKER = re.compile(r"<!-- issuelens-command:v1:([^\s:]+:[0-9]+:[a-z]+):([a-z-]+) -->")


class Stamp(Struct, frozen=True, omit_defaults=True):
    kind: str
    """What the comment is: `triage-result`, `action-plan`, and so on."""
    basis: str = ""
    """A digest of what people had said when it was written."""
    command: str = ""
    """The command that it answers, as `OWNER/REPO#ISSUE:COMMENT_ID:COMMAND`."""
    originals: tuple[str, ...] = ()
    """The issues that it names as the same problem."""
    points: tuple[str, ...] = ()
    """Digests of its question and its workaround."""
    parts: tuple[str, ...] = ()
    """The kinds of comment that were published together with it, its own among them."""
    readiness: str = ""
    """Of the plan that it belongs to."""
    undone: bool = False
    digest: str = ""
    """Of the visible text, to notice a person's edit."""


class OurComment(Struct, frozen=True):
    comment: Comment
    text: str
    stamp: Stamp

    @property
    def edited_by_person(self) -> bool:
        return text_digest(self.text) != self.stamp.digest

    @property
    def is_ours_to_edit(self) -> bool:
        return not (self.edited_by_person or self.comment.thumbs_down or self.stamp.undone)


def text_digest(text: str) -> str:
    return digest(text.replace("\r\n", "\n").strip())


def stamped(text: str, stamp: Stamp) -> str:
    """The body to publish."""
    sealed = msgspec.json.encode(msgspec.structs.replace(stamp, digest=text_digest(text))).decode()
    command = [f"<!-- issuelens-command:v1:{stamp.command}:{stamp.kind} -->"] if stamp.command else []
    return "\n".join([text.rstrip(), "", *command, f"<!-- issuelens:v1 {sealed} -->"])


def as_ours(comment: Comment, identity: User | None) -> OurComment | None:
    """Our login alone proves nothing: a personal token is also a maintainer, and all workflows share one login."""
    if identity is None or not same_name(comment.author.login, identity.login):
        return None
    # A person's edit may add text below the stamp, so it is looked for from the end rather than only there.
    body = comment.body.replace("\r\n", "\n")
    start = body.rfind("\n<!-- issuelens:v1 ")
    line, _, added = body[start + 1 :].partition("\n")
    trailer = _TRAILER.search(body[: start + 1] + line.rstrip())
    if trailer is None:
        return _marked_only(comment) if is_app(identity) else None
    try:
        stamp = msgspec.json.decode(trailer[1], type=Stamp)
    except msgspec.DecodeError:
        return None
    return OurComment(comment, (body[: trailer.start()] + added).rstrip(), stamp)


def is_app(identity: User) -> bool:
    """Whether nobody else writes under this login."""
    return identity.is_bot and not same_name(identity.login, ACTIONS_BOT.login)


def _marked_only(comment: Comment) -> OurComment | None:
    """An older deployment of the App left the command's marker and no stamp."""
    marker = _MARKER.search(comment.body)
    return marker and OurComment(comment, _MARKER.sub("", comment.body).strip(), Stamp(marker[2], command=marker[1]))


def our_comments(timeline: Timeline, identity: User | None, kind: str | None = None) -> list[OurComment]:
    ours = (as_ours(comment, identity) for comment in timeline.comments)
    return [each for each in ours if each and kind in (None, each.stamp.kind)]
