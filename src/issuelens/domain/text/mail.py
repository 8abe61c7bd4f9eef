"""Where a reply by email ends, and the message that it answers begins. Many mail programs append that with no `>`.

They word its header in their user's language, so it is found by its shape, and by what GitHub leaves in it.
"""

import re

from issuelens.domain.text.markdown import Parts, parse

_INVISIBLE = re.compile("[\u00a0\u200e\u200f\u202a-\u202f\u2066-\u2069\ufeff]")
# In a reply by email, GitHub turns each address into ***@***.***
_GITHUBS_ADDRESS = r"(?:\*\*\*@\*\*\*|notifications@github\.com)"
_GITHUBS_SUBJECT = r"\[[\w.-]{1,100}+/[\w.-]{1,100}+\].{1,300}?\((?:Issue[ ]|PR[ ])?\#\d++\)"
_ADDRESS = r"(?:[\w*]@[\w*-]{1,63}+\.[\w*]|mailto:)"
_FIELD = r"[ \t*]{0,8}+[^\W\d_][^\n:：]{0,20}+[:：]"
_FROM = r"From|Von|De|Da|Van|Od|Fra|Från|От|发件人|寄件者|差出人|보낸[ ]사람"
_WROTE = r"wrote|writes|schrieb|écrit|escribió|escreveu|scritto|schreef|skrev|napisał|писал|写道|寫道|작성"
_COLON_AT_THE_END = r".*[:：][ \t]*+$"
_HEADER = re.compile(
    rf"""^(?:
    # -----Original Message-----
      [ \t]*+(?:[-—]{{3,}}+[ ]?[^\W\d][^\n|-]{{1,60}}+-{{3,}}+|_{{20,}}+[ \t]*+$)
    # From: Ana, and more such fields
    | (?={_FIELD})(?=.{{0,200}}?{_ADDRESS}).*+\n{{1,2}}{_FIELD}.*+\n{{1,2}}{_FIELD}
    | [ \t*]*+(?:{_FROM})[ *]?[:：](?=.{{0,200}}?{_ADDRESS}|.*+\n{{1,2}}{_FIELD})
    | {_FIELD}.{{0,20}}?{_GITHUBS_SUBJECT}
    # On Monday, Ana <…> wrote:
    | (?=.{{1,300}}+$)(?=.*?(?:{_ADDRESS}[\w*.]*+[ ]?[>)\]]|{_WROTE}|\d{{4}}\D.{{0,30}}\d:\d\d)){_COLON_AT_THE_END}
    | (?:.*+\n(?=[ <]*+{_GITHUBS_ADDRESS}))?(?=.*?{_GITHUBS_ADDRESS})(?:{_COLON_AT_THE_END}|.*+\n.{{0,40}}[:：][ ]*+$|.)
    | (?=.*?{_ADDRESS}).*+\n(?={_WROTE}){_COLON_AT_THE_END}
    # How GitHub's own mail begins
    | \S{{1,60}}+[ ](?:left[ ]a[ ]comment|created[ ]an[ ]issue)[ ]\(
    | Begin[ ]forwarded[ ]message
    )""",
    re.MULTILINE | re.VERBOSE,
)
_FOOTER = re.compile(r"Reply to this email directly|You are receiving this because")
_LINE = re.compile(r"^[ \t]*+(>?).++", re.MULTILINE)
_QUOTE_FOLLOWS = re.compile(r"(?<=[:： ])\s{0,40}+>")


def split_reply(text: str) -> tuple[str, str]:
    """The writer's part, and the appended mail. Takes text whose lines end in `\\n`."""
    plain, code = _INVISIBLE.sub(" ", text), None
    for line in _LINE.finditer(plain):
        is_quoted, header = bool(line[1]), _HEADER.match(plain, line.start())
        # Apple Mail quotes its header even where it does not quote the mail.
        begins = header and not _QUOTE_FOLLOWS.match(plain, header.end()) and (not is_quoted or _introduces(line[0]))
        is_footer = not is_quoted and _FOOTER.search(line[0])
        if begins or is_footer:
            code = _fenced_code(text) if code is None else code
            if line.start() not in code:
                # With GitHub's footer and no sign of where its mail begins, any of the words may be somebody else's.
                end = 0 if is_footer else line.start()
                return text[:end], text[end:]
    return text, ""


def _introduces(line: str) -> bool:
    return line.rstrip().endswith((":", "：")) and bool(re.search(_GITHUBS_ADDRESS, line))


def _fenced_code(text: str) -> Parts:
    return Parts.of(each for each in parse(text).find("code_block") if text.startswith(("```", "~~~"), each.start))
