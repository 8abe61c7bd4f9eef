"""The command language. It is fixed: no policy can rename a command, add one or change who may give it."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Literal, cast, get_args

from msgspec import Struct

from issuelens.domain.chat.arguments import Arguments, read_arguments
from issuelens.domain.chat.scope import numbers_named_in
from issuelens.domain.errors import Refused
from issuelens.domain.refs import IssueRef, issues_named_in, repositories_named_in
from issuelens.domain.text.quoting import read_message

WorkName = Literal["triage", "retriage", "plan", "replan", "go", "duplicates"]
PlainName = Literal[
    "label", "unlabel", "assign", "unassign", "type", "duplicate", "needs-info", "close", "apply", "undo", "help"
]
CommandName = Literal[WorkName, PlainName]
COMMANDS_HELP = """\
| Command | Does |
|---|---|
| `@issuelens triage`, `@issuelens retriage` | Labels, assigns and answers an issue, from the current evidence |
| `@issuelens apply` | Writes what the last triage held or suggested |
| `@issuelens undo` | Reverses our last change to the issue |
| `@issuelens label bug "good first issue"`, `@issuelens unlabel` | Adds or removes labels |
| `@issuelens assign LOGIN`, `@issuelens unassign` | Adds or removes assignees; `me` is you |
| `@issuelens type Bug` | Sets the issue's type |
| `@issuelens needs-info` | Marks it as waiting for its reporter |
| `@issuelens close` | Closes it as not planned, if its reporter has not answered |
| `@issuelens duplicates` | Looks for its duplicates |
| `@issuelens duplicate #7` | Closes it as a duplicate of that issue |
| `@issuelens plan`, `@issuelens replan` | Posts or revises an action plan and a design specification. Needs a model |
| `@issuelens go` | Drafts a fix, where the operator has enabled that. Needs a model |

Write one in a comment on the issue, or in chat (`issuelens chat` or `/responses`) with the issue after it:
`@issuelens triage owner/repo#123`."""

MENTION = "@issuelens "
_COMMAND = re.compile(rf"(?<![^\s*(]){MENTION}({'|'.join(get_args(CommandName))})(?![\w/'’-]|\.\w)")
_ANY_WORD = re.compile(rf"(?<![^\s*(]){MENTION}([\w-]{{2,20}}+)(?![\w/'’]|\.\w)")
_NEXT_WORD = re.compile(r"[ \t]+(\S+)")
_SENTENCE_END = re.compile(r"[.!?;。！？]\s|\n")
_CLAUSE_END = re.compile(r"[,:(，—–]|\s-\s|\b(?:so|but)\b", re.IGNORECASE)
_WRAPPED = re.compile(r"(n['’]t|\b(?:not|never|run|type|use|say|write|comment|with|to)\b|:)\n", re.IGNORECASE)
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
_ONLY_OUTRIGHT = {"go", "apply", "undo", "duplicate", "close"}
"""These are costly if misread, so only polite words such as "please" may come before them in their clause."""
TAKE_NAMES = frozenset({"label", "unlabel", "assign", "unassign", "type"})
_GUIDE_A_TRIAGE = frozenset({"label", "assign", "type"})
"""In a comment that also says `triage`, these count as instructions for that triage, not as commands."""
_MOST_READ = 6
_NEARLY = 0.75
"""How alike two spellings must be. Two swapped letters out of four just pass."""
_REACH = 200


class Command(Struct, frozen=True):
    name: CommandName
    guidance: str = ""
    """The rest of the person's own words."""
    next_word: str = ""
    """The word after the command, which may name an issue."""
    names: tuple[str, ...] = ()
    """The labels, people or type that a plain command gives, or a duplicate's original."""
    refusal: str = ""
    """Set when the comment was not understood. The command is then `help`, which replies with this reason."""

    @property
    def is_plain(self) -> bool:
        return self.name in get_args(PlainName)

    def names_for(self, login: str) -> tuple[str, ...]:
        """`login` is whom "me" stands for."""
        if self.name not in ("assign", "unassign"):
            return self.names
        return tuple(login if each.lower() == "me" and login else each.removeprefix("@") for each in self.names)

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


def begins_like_a_command(markdown: str) -> bool:
    """Whether a command is given, even one that goes on as a sentence, such as "@issuelens assign to me"."""
    return MENTION in markdown and any(map(_is_given, _COMMAND.finditer(read_message(markdown).words)))


def misspelt_command(markdown: str) -> tuple[str, CommandName] | None:
    """A word in a command's place that is nearly one, with the command that it is nearest to."""
    names = get_args(CommandName)
    words = read_message(markdown).words if MENTION in markdown else ""
    for found in islice(_ANY_WORD.finditer(words), _MOST_READ):
        word = found[1]
        if word in names or not (near := get_close_matches(word.lower(), names, 1, _NEARLY)) or not _is_given(found):
            continue
        # "labels" and "closed" are real words, which may begin a sentence.
        rest = _SENTENCE_END.split(words[found.end() : found.end() + _REACH])[0]
        if not (word.lower().startswith(near[0]) and len(rest.split()) > 1):
            return word, near[0]
    return None


def command_in(words: str) -> Command | None:
    """The command in text that has had its quotations and code removed. Raises `Refused` if there are several."""
    given = list(islice(filter(None, map(_read, filter(_is_given, _COMMAND.finditer(words)))), _MOST_READ))
    if len(given) < _MOST_READ and any(each.name in ("triage", "retriage") for each in given):
        given = [each for each in given if each.name not in _GUIDE_A_TRIAGE]
    if len(given) > 1:
        raise Refused("there is more than one command; give one at a time")
    return given[0] if given else None


def _read(found: re.Match[str]) -> Command | None:
    """None where a plain command's word begins a request in free text, as in "@issuelens label this as a bug"."""
    name, words = cast(CommandName, found[1]), found.string
    arguments: Arguments | None = None
    if name == "duplicates" or name in get_args(PlainName):
        arguments = read_arguments(words, found.end(), takes_names=name in TAKE_NAMES)
        if arguments is None and name != "needs-info":  # which the question for the reporter may follow
            return None
    if arguments is None:
        next_word = _NEXT_WORD.match(words, found.end())
        arguments = Arguments(issues=(next_word[1],) if next_word else (), end=found.end())
    names, issues = arguments.names, arguments.issues
    if name == "duplicate" and issues:
        original = _original_among(issues, words[found.end() : arguments.end])
        names, issues = (original,), tuple(each for each in issues if each != original)
    if len(issues) > 1:
        return None
    guidance = f"{words[: found.start()].rstrip(' ')} {words[arguments.end :].lstrip(' ')}".strip()
    return Command(name, guidance, "".join(issues), names)


def _original_among(issues: Sequence[str], text: str) -> str:
    """Chat names the duplicate too: `duplicate owner/repo#9 of #7`, or `duplicate #7 on owner/repo#9`."""
    after_of = [each for each in issues if re.search(rf"\bof\W+{re.escape(each)}(?!\d)", text)]
    return next(iter(after_of or [each for each in issues if each.startswith("#")] or issues))


def _is_given(found: re.Match[str]) -> bool:
    """False if the command is only forbidden, put off or talked about, as in "Don't run @issuelens go yet"."""
    before = _WRAPPED.sub(r"\1 ", found.string[max(found.start() - _REACH, 0) : found.start()])
    sentence = _SENTENCE_END.split(before)[-1]
    # A label may be called "later". There, it is the form of the arguments that tells a command from talk.
    if _WITHHELD.search(sentence) or (found[1] not in TAKE_NAMES and _SPOKEN_OF.match(found.string, found.end())):
        return False
    clause = _CLAUSE_END.split(sentence)[-1]
    may_follow_words = found[1] not in _ONLY_OUTRIGHT or MENTION in clause  # a second command makes it a refusal
    return bool(_COURTESY.fullmatch(clause)) or (may_follow_words and not _DOUBT.search(clause))
