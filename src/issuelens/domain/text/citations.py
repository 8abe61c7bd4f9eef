"""The issues that a person's text refers to."""

import re

from issuelens.domain.refs import IssueRef, issues_named_in
from issuelens.domain.text.frames import read_frame
from issuelens.domain.text.markdown import links, parse, prose

_COUNTED = re.compile(
    r"\b(?:attempt|try|step|test|run|case|example|option|frame|thread|line|item|build|no\.) #\d++", re.I
)
_SPELLED_OUT = re.compile(r"\b(?:GH-|issue )(?=\d++(?!\.\d))", re.I)


def issues_cited_in(markdown: str, repository: str) -> list[IssueRef]:
    """Not the `#33` of a colour in code, of a debugger's frame or of "attempt #33"."""
    markdown = _SPELLED_OUT.sub("#", markdown)
    if "#" not in markdown and "/issues/" not in markdown:
        return []
    page = parse(markdown)
    said = (line for line in prose(page, without={"code", "code_block", "unread"}).splitlines() if not read_frame(line))
    return issues_named_in(_COUNTED.sub(" ", "\n".join([*said, *links(page)])), repository)
