"""The command language. It is fixed: no policy can rename a command, add one or change who may give it."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Literal, cast, get_args

from msgspec import Struct

from issuelens.domain.chat.scope import numbers_named_in
from issuelens.domain.errors import Refused
from issuelens.domain.refs import IssueRef, issues_named_in, repositories_named_in
from issuelens.domain.text.quoting import read_message

CommandName = Literal["triage", "retriage", "plan", "replan", "go"]
COMMANDS_HELP = """\
| Command | Does |
|---|---|
| `@issuelens triage` | Labels, assigns and answers an issue |
| `@issuelens retriage` | Does so again, from the current evidence |
| `@issuelens plan` | Posts an action plan and a design specification |
| `@issuelens replan` | Revises them |
| `@issuelens go` | Drafts a fix, where the operator has enabled that |

Write one in a comment on the issue, or in chat (`issuelens chat` or `/responses`) with the issue after it:
`@issuelens triage owner/repo#123`."""

MENTION = "@issuelens "
_COMMAND = re.compile(rf"(?<![^\s*(]){MENTION}({'|'.join(get_args(CommandName))})(?![\w/'’-]|\.\w)")
_NEXT_WORD = re.compile(r"[ \t]+(\S+)")
_SENTENCE_END = re.compile(r"[.!?;。！？]\s|\n")
_CLAUSE_END = re.compile(r"[,:(，—–]|\s-\s|\b(?:so|but)\b", re.IGNORECASE)
_WRAPPED = re.compile(r"(n['’]t|\b(?:not|never|run|type|use|say|write|comment|with|to)\b:?)\n", re.IGNORECASE)
_WITHHELD = re.compile(
    r"^\W*(?:if|when|once|after|before|until|unless|to)\b"
    r"|(?:^\W*|please |, )(?:do not|don['’]?t|never)\b"
    r"(?:,| (?:\w+ )?(?:run|type|use|say|write|comment|do)\b(?! \w+ \w+,))"
    r"|\b(?:wrote|said|says|typed|example|e\.g\.)\W*\Z",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"(?:\W|\b(?:please|pls|ok|okay|yes|sure|now|then|and|hi|hey|thanks|lgtm|looks good|approved|(?:can|could) you"
    r"|run|[0-9]+)\b)*+",
    re.IGNORECASE,
)
_DOUBT = re.compile(
    r"n['’]t\b|\b(?:dont|cannot|not|never|no|nobody|without|avoid|stop|wait|hold|if|when|once|until|unless|before|after"
    r"|can|could|may|might|should|would|will|to|with|by|ran|running|use[ds]?|using|typed?|say|said|write|wrote|comment)\b",
    re.IGNORECASE,
)
_SPOKEN_OF = re.compile(
    r"[* ]*(?:\? *no\b|(?:is|was|does|did|will|would|can|should)\b(?! (?:this|it|that|there|you|we|i)\b)"
    r"|\w+n['’]t (?:work|run|do)\b|(?:yet|later|tomorrow|means|fails|failed|command)\b)",
    re.IGNORECASE,
)
_ONLY_OUTRIGHT = {"go"}
"""Commands that cost too much to be taken from the middle of a clause, in whichever language it may be."""
_REACH = 200


class Command(Struct, frozen=True):
    name: CommandName
    guidance: str = ""
    """The rest of the person's own words."""
    next_word: str = ""

    def target(self, home: str | None = None) -> IssueRef | None:
        """The issue written right after it. A bare `#5` belongs to `home`."""
        return next(iter(issues_named_in(self.next_word, home)), None)

    def target_in_chat(self, discussed: Sequence[str], known: Sequence[str]) -> IssueRef | None:
        """The issue after it, or else the only one in view. A bare `#5` falls back on the `known` repository."""
        in_view = " ".join([self.guidance, *discussed])
        homes = repositories_named_in(in_view) or known
        home = homes[0] if len(homes) == 1 else ""
        if explicit := self.target(home):
            return explicit
        if repositories_named_in(self.next_word):
            return None
        numbers = numbers_named_in(f"{self.guidance}\n#{self.next_word}")
        issues = {each.key: each for each in (*issues_named_in(in_view), *(IssueRef(home, each) for each in numbers))}
        return only if len(issues) == 1 and (only := issues.popitem()[1]).repository else None


def parse_command(markdown: str) -> Command | None:
    return command_in(read_message(markdown).words) if MENTION in markdown else None


def command_in(words: str) -> Command | None:
    """Takes a person's own words. Raises `Refused` when they hold several commands."""
    match list(islice(filter(_is_given, _COMMAND.finditer(words)), 2)):
        case []:
            return None
        case [found]:
            before, after = words[: found.start()], words[found.end() :]
            next_word = _NEXT_WORD.match(after)
            guidance = f"{before.rstrip(' ')} {after.lstrip(' ')}".strip()
            return Command(cast(CommandName, found[1]), guidance, next_word[1] if next_word else "")
        case _:
            raise Refused("there is more than one command; give one at a time")


def _is_given(found: re.Match[str]) -> bool:
    """Rather than forbidden, put off or talked about, as in "Please don't run @issuelens go yet"."""
    before = _WRAPPED.sub(r"\1 ", found.string[max(found.start() - _REACH, 0) : found.start()])
    sentence = _SENTENCE_END.split(before)[-1]
    if _WITHHELD.search(sentence) or _SPOKEN_OF.match(found.string, found.end()):
        return False
    clause = _CLAUSE_END.split(sentence)[-1]
    may_follow_words = found[1] not in _ONLY_OUTRIGHT or MENTION in clause  # a second command makes it a refusal
    return bool(_COURTESY.fullmatch(clause)) or (may_follow_words and not _DOUBT.search(clause))
