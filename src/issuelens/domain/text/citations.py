"""The issues that a person's text refers to."""

import re

from issuelens.domain.refs import IssueRef, issues_named_in
from issuelens.domain.text.frames import read_frame
from issuelens.domain.text.markdown import BARE_ADDRESS, links, parse, prose

_COUNTED = re.compile(
    r"\b(?:attempt|try|step|test|run|case|example|option|frame|thread|line|item|build|no\.) #\d++", re.I
)
_SPELLED_OUT = re.compile(r"(?:\bGH-|\bissue |(?<=\]\()\.\./issues/)(?=\d++(?!\.\d))", re.I)
_NO_CODE = re.compile(r"(?:[\w ,/-]|(?<=\w)\.|#(?=\d))++")
"""A code span of only words and references, such as `see #7`. People write these to avoid a back-link."""


def issues_cited_in(markdown: str, repository: str) -> list[IssueRef]:
    """Not the `#33` of a colour in code, of a debugger's frame or of "attempt #33"."""
    markdown = _SPELLED_OUT.sub("#", markdown)
    if "#" not in markdown and "/issues/" not in markdown:
        return []
    page = parse(markdown)
    lines = prose(page, without={"code", "code_block", "unread"}).splitlines()
    lines += [each.text for each in page.find("code") if _NO_CODE.fullmatch(each.text)]
    said = (line for line in lines if not read_frame(line))
    in_code = (address for each in page.find("code", "code_block") for address in BARE_ADDRESS.findall(each.text))
    return issues_named_in(_COUNTED.sub(" ", "\n".join([*said, *links(page), *in_code])), repository)
