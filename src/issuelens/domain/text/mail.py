"""Where a reply by email ends, and the message that it answers begins. Many mail programs append that with no `>`.

They word it in their user's language, so it is found by its shape.
"""

import re

from issuelens.domain.text.markdown import Parts, parse

_ADDRESS = r"(?:[\w*]@[\w*-]{1,63}+\.[\w*]|mailto:)"  # GitHub turns those in a reply into ***@***.***
_FIELD = r"[ \t*]{0,8}+[^\W\d_][^\n:：]{0,20}+[:：]"
_FROM = r"From|Von|De|Da|Van|Od|Fra|Från|От|发件人|寄件者|差出人|보낸 사람"
_WROTE = r"wrote|writes|schrieb|écrit|escribió|escreveu|scritto|schreef|skrev|napisał|писал|写道|寫道|작성"
_ORIGINAL = re.compile(
    rf"""
    ^(?![ \t]*+>)(?:
        [ \t]*+(?:[-—]{{3,}}+[ ]?[^\W\d][^\n|-]{{1,60}}+-{{3,}}+|_{{20,}}+)[ \t]*+$     # -----Original Message-----
      | (?={_FIELD})(?:[ \t*]*+(?:{_FROM})[ *]?[:：]|(?=.{{0,200}}?{_ADDRESS})).*+\n{{1,2}}{_FIELD}.*+\n{{1,2}}{_FIELD}
      | [ \t*]*+(?:{_FROM})[ *]?[:：](?=.{{0,200}}?{_ADDRESS}|.*+\n{_FIELD})
      | (?=.{{1,300}}+$)                                                            # On Monday, Ana <…> wrote:
        (?=.*?(?:{_ADDRESS}[\w*.]*+[ ]?[>)\]]|{_WROTE}|\d{{4}}\D.{{0,30}}\d:\d\d))
        (?:.*+\n(?={_WROTE}))?.*[:：][ \t]*+$(?!\s*+>)
      | \S{{1,60}}+[ ](?:left[ ]a[ ]comment|created[ ]an[ ]issue)[ ]\(                # how GitHub's own mail begins
      | Begin[ ]forwarded[ ]message
    )
    """,
    re.MULTILINE | re.VERBOSE,
)
_GITHUBS_FOOTER = re.compile(
    r"^(?![ \t]*+>).{0,8}(?:Reply to this email directly|You are receiving this because)", re.M
)


def split_reply(text: str) -> tuple[str, str]:
    """The writer's part, and the appended mail. Takes text whose lines end in `\\n`."""
    starts = [match.start() for match in _ORIGINAL.finditer(text)]
    footers = [match.start() for match in _GITHUBS_FOOTER.finditer(text)]
    if not (starts or footers):
        return text, ""
    code = Parts.of(each for each in parse(text).find("code_block") if text.startswith(("```", "~~~"), each.start))
    starts, footers = ([each for each in found if each not in code] for found in (starts, footers))
    # With GitHub's footer and no sign of where its mail begins, any of the words may be somebody else's.
    end = starts[0] if starts else 0 if footers else len(text)
    return text[:end], text[end:]
