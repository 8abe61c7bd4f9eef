"""The kinds of write that a request rules out, as in "dry run" or "labels only, no comment".

Code reads the usual English ones, so they hold whatever a model makes of the request. A model quotes any other as a
`Limit`. In doubt a kind is ruled out: a person can ask again, but cannot unsend a comment.
"""

import re
from collections.abc import Iterable
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct

Kind = TypeVar("Kind", bound=str)

_WORDS = {
    "comment": r"comment(?:s|ing)?|repl(?:y|ies|ying)|respond(?:ing)?",
    "label": r"(?:re)?label(?:s|l?ing)?|tag(?:s|ging)?",
    "type": r"(?:issue )?types?",
    "field": r"(?:issue )?fields?",
    "assign": r"(?:re)?assign(?:ees?|ments?|ing)?|owners?",
    "close": r"clos(?:e|ing)(?! (?:match|dup|relat))",
    "react": r"(?:eyes )?react(?:ions?|ing)?|eyes|👀",
    "wiki": r"wiki(?: (?:edits?|changes?|updates?|pages?))?",
    "notify": r"(?:e-?)?mail(?:s|ing)?|notif(?:y|ying|ications?)|messages?",
}
_SENT_ELSEWHERE = {"notify", "toolbox"}
_BESIDE_THE_WORK = {"react", "wiki", *_SENT_ELSEWHERE}
_KIND = rf"(?:{'|'.join(_WORDS.values())})(?!\w)"
_NOT = r"(?:\b(?:do not|don'?t|never|not to|must not|mustn't|should not|shouldn't|no need (?:to|for)|avoid|skip)|\bnot)"
# "Issues with no labels" describes issues, and limits nothing.
_NO = (
    r"(?<!with )(?<!has )(?<!have )(?<!had )(?<!are )(?<!\bis )(?<!got )\b(?:no|neither|nor)"
    r"|(?<!issues )(?<!issue )(?<!ones )(?<!those )\b(?:without|w/o)|\b(?:except|refrain from|hold off on)"
)
_WRITE = r"(?:post|writ|publish|apply|chang|modify|touch|updat|edit|alter|sav|commit|push|mak|do|act)(?:e|ing)?"
_ADD = rf"(?:{_WRITE}|add|adding|leave|leaving|send|sending|set|setting|put|create)"
_FILLER = r"(?:a|an|any|the|new|public|more|further|actually|really|ever|yet|to)"
# What follows must not single one thing out: "don't assign ana" and "don't label it a bug" leave the kind allowed.
_END = (
    r"(?= ?(?:[^\w\s@`\"'/-]|-\s|\n|\Z)| (?:any\w*|every\w*|yet|please|now|at all|though|either|needed|necessary"
    r"|required|this time|here|there|on|to|for|back|until|unless|and|or|nor|but|just|only|i|we|thanks|pls|today|again"
    r"|because|since|so|if|while|before|publicly|as (?:it|this|that|the|they|we|i))\b"
    r"| \S{0,140}#[0-9])"
)
_IT = r"(?: (?:it|them|this|that|these|(?:the|this) (?:issues?|results?|plan|answer|repo\w*)|github))?"
_LIST = rf"{_KIND}(?:(?:, ?|,? (?:and|or|nor) |/| ?\+ ?)(?:{_ADD} )?(?:{_FILLER} )?{_KIND}){{0,5}}"
_FORBIDDEN = re.compile(
    rf"(?:{_NOT}|{_NO}) (?:{_FILLER} )?(?:{_ADD}(?: or \w+)? )?(?:{_FILLER} ){{0,2}}(?P<kinds>{_LIST}){_IT}{_END}"
    rf"(?:(?: [^\s,;]{{1,140}}+(?<![.!?])){{1,4}}? n?or (?:{_ADD} )?(?:{_FILLER} )?(?P<more>{_LIST}))?"
    rf"|\bleave (?:the )?(?P<alone>{_LIST}) (?:alone|untouched|unchanged|as)\b"
    # An issue gets one comment, so whatever follows that word cannot single one out.
    rf"|(?:{_NOT}|{_NO}) (?:{_ADD} )?(?:{_FILLER} ){{0,2}}(?P<any>comment)(?:s|ing)?\b(?! out| in (?:\w+ )?code)"
    rf"|\b(?P<nobody>assign|notify|e?mail) (?:nobody|no[ -]one)\b"
)
_ONLY = re.compile(
    rf"\b(?P<before>{_LIST})(?: it| them)?[ -]only{_END}|\b(?P<first>{_LIST}){_IT},? (?:and )?nothing (?:else|more)\b"
    rf"|\b(?:only|just|nothing but) (?:{_ADD} )?(?:{_FILLER} )?(?P<after>{_LIST})"
)
_DRY_RUN = re.compile(r"(?<!not a )(?<!no )(?<![\w-])(?:(?<!the )--)?dry[ _-]?run\b")
_NOTHING = re.compile(
    rf"\b(?:read|preview|report|analysis|suggest(?:ions?)?)[ -]only\b(?! (?:the|file|field|folder)\b)"
    rf"|\b{_WRITE} nothing\b(?! (?:but|else|more))"
    r"|\bnothing (?:\w+ ){0,2}(?:written|posted|changed|applied|published)\b"
    rf"|(?:{_NOT}|{_NO}) (?:{_FILLER} )?(?:\w+ or )?{_WRITE}(?: or \w+)?{_IT}{_END}(?! anything (?:else|but|in)\b)"
    rf"|(?:{_NO}|\b{_WRITE} no) (?:writes|changes|edits|side[ -]effects){_END}|{_NOT} make any changes{_END}"
    r"|\b(?:just|only) (?:(?:tell|show) me|preview|suggest|pretend)\b"
    r"|\A\W*preview(?= (?:the|this|a|it)\b|\W*\Z)|(?:(?<=[0-9])|(?<=@issuelens triage)),? preview\W*\Z"
    r"|\b(?:what|which) (?:\w+ )?(?:would you|you would|you'd)\b"
)
_ASKS_TO_SEND = re.compile(r"\b(?:e-?mail|mail|send|notify|teams)\b")


class Limit(Struct, frozen=True):
    quote: str
    forbids: tuple[Literal["label", "assign", "comment", "everything"], ...]

    @property
    def asks_for_preview(self) -> bool:
        return not any(map(self.allows, ("label", "assign", "comment")))

    def allows(self, kind: str) -> bool:
        return not {"everything", "label" if kind in ("type", "field") else kind} & set(self.forbids)


QuotedLimits = Annotated[
    tuple[Limit, ...], Meta(description="The request's words, in any language, that forbid writes.")
]
"""A field of a verdict."""


def kinds_allowed(words: str, kinds: Iterable[Kind]) -> tuple[Kind, ...]:
    """Those of `kinds` that a person's own `words` do not rule out."""
    text = re.sub(r"[^\S\n]+", " ", re.sub(r"`[^`\n]*`", "`", words).lower().replace("’", "'").replace("*", ""))
    text, allowed = re.sub(r"\bno-", "no ", text), tuple(kinds)
    # A line's end may close a sentence, or be where a mail program wrapped one.
    for reading in {text, " ".join(text.split())}:
        allowed = _allowed_by(reading, allowed)
    return allowed


def without_preview_words(words: str) -> str:
    """The request as if it were to be carried out, for a preview of just that. Its other limits stay."""
    for pattern in (_DRY_RUN, _NOTHING):
        words = re.sub(pattern.pattern, "", words.replace("’", "'"), flags=re.IGNORECASE)
    return words


def _allowed_by(text: str, kinds: Iterable[Kind]) -> tuple[Kind, ...]:
    allowed = list(kinds)
    if not allowed or _DRY_RUN.search(text):
        return ()
    if _NOTHING.search(text):
        allowed = [kind for kind in allowed if kind in _SENT_ELSEWHERE and _ASKS_TO_SEND.search(text)]
    if only := _kinds_in(_ONLY, text):
        allowed = [kind for kind in allowed if kind in only | _BESIDE_THE_WORK]
    forbidden = _kinds_in(_FORBIDDEN, text)
    return tuple(kind for kind in allowed if kind not in forbidden)


def _kinds_in(pattern: re.Pattern[str], text: str) -> set[str]:
    named = " ".join({group for match in pattern.finditer(text) for group in match.groups("")})
    return {kind for kind, words in _WORDS.items() if re.search(words, named)}
