"""Makes the new part of a page safe to publish, and leaves what people wrote as it is."""

import re
from bisect import bisect
from collections.abc import Collection, Sequence
from itertools import accumulate, groupby

from issuelens.domain.errors import InvalidInput
from issuelens.domain.text.hosts import may_link
from issuelens.domain.text.lines import lines_of, with_line_ends_of
from issuelens.domain.text.markdown import links, parse
from issuelens.domain.text.redaction import REDACTED, redact
from issuelens.domain.text.sanitiser import sanitise

_TAG = r"<[A-Za-z/!?][^<>]*>?"
_MARKUP = re.compile(
    rf"!\[[^\[\]]*\]\([^()\s]*\)|{_TAG}|(?:https?://|www\.)[^\s<>()]+|@[\w/-]+|&#?\w+;|\[\^\w+\]"
    r"|(?<![\w.-])[\w.-]{1,100}+/[\w.-]{1,100}+#\d+"
)
_WIKI_IMAGE = re.compile(r"\[\[\s*(?:https?:)?//[^\[\]|]*", re.IGNORECASE)  # GitHub's wikis load [[URL]] as an image
_COULD_BE_LIVE = re.compile(r"[<&@\[/]|(?i:www\.)")
_MOST_MARKED_LINES = 1000  # each is parsed on its own
_CHARACTERS_A_LINE = 64
_STAND_IN = "KEPT{}MARKUP"


def safe_page(
    before: str, after: str, repository: str, secrets: Sequence[str], hosts: Collection[str] | None = None
) -> str:
    """With `hosts`, the links that it adds lead only there and to GitHub."""
    known = {line.rstrip("\r\n") for line in lines_of(before)}

    def is_new(line: str) -> bool:
        return line.rstrip("\r\n") not in known

    # A run of lines at a time, since a private key spans several.
    runs = ((new, "".join(lines)) for new, lines in groupby(lines_of(after), is_new))
    text = "".join(with_line_ends_of(run, redact(run, secrets)) if new else run for new, run in runs)
    blocks = parse(re.sub(r"\r(?!\n)", " ", text)).find("code_block")
    ends = list(accumulate(map(len, lines_of(text))))
    code = {row for each in blocks for row in range(bisect(ends, each.start), bisect(ends, each.end - 1) + 1)}
    theirs = set(_MARKUP.findall(before))
    lines = lines_of(text)
    rows = [row for row, line in enumerate(lines) if row not in code and _COULD_BE_LIVE.search(line) and is_new(line)]
    if len(rows) > (most := max(_MOST_MARKED_LINES, len(text) // _CHARACTERS_A_LINE)):
        raise InvalidInput(f"More than {most} new lines hold links, paths or markup; write less, or use a code block.")
    for row in rows:
        lines[row] = _safe_line(lines[row], theirs, repository, hosts)
    page = "".join(lines)
    # A link can also span lines, or be built around an address that the page already had.
    if hosts is not None and not all(may_link(each, hosts) for each in new_links(before, page)):
        raise InvalidInput("The edit links to a site that no maintainer has named; name the site, or drop the link.")
    return page


def new_links(before: str, after: str) -> set[str]:
    return set(links(parse(after))) - set(links(parse(before)))


def with_unseen_parts(before: str, after: str, secrets: Sequence[str]) -> str:
    """Restores the secrets in a page that was edited from a redacted copy, on each line that was left unchanged."""
    originals: dict[str, str] = {}
    for line in lines_of(before):
        shown = redact(line, secrets)
        if originals.setdefault(shown, line) != line and REDACTED in shown:
            originals[shown] = shown  # two lines look the same and hide different things
    lines = lines_of(with_line_ends_of(before, after))
    page = "".join(originals.get(line.replace("\r\n", "\n"), line) for line in lines)
    if page.count(REDACTED) > before.count(REDACTED) and REDACTED in redact(before, secrets):
        raise InvalidInput(f"{REDACTED} would replace text that was hidden from you; use patch_wiki_pages instead.")
    return page


def adds_live_markup(before: str, after: str) -> bool:
    """The final check, on the whole page: an edit can turn existing code into live markup by closing a fence early."""
    return not _live_markup(after) <= _live_markup(before)


def _safe_line(line: str, theirs: set[str], repository: str, hosts: Collection[str] | None) -> str:
    """An edited line keeps the links, images, tags and mentions that the page already had."""
    text = line.strip()
    kept = {each: _STAND_IN.format(index) for index, each in enumerate(_MARKUP.findall(text)) if each in theirs}
    ours = _MARKUP.sub(lambda match: kept.get(match[0], match[0]), text)
    safe = sanitise(ours, repository, hosts=hosts, on_issue=False)
    originals = {stand_in: markup for markup, stand_in in kept.items()}
    safe = re.sub(_STAND_IN.format("[0-9]+"), lambda match: originals.get(match[0], match[0]), safe)
    return line.replace(text, safe, 1)


def _live_markup(page: str) -> set[str]:
    found = set(_WIKI_IMAGE.findall(page))
    for node in parse(page).find("image", "html", "html_block", "unread"):
        if node.kind in ("html", "html_block"):
            found.update(re.findall(_TAG, node.text))
        else:
            found.add(node.url or node.text)  # what could not be read may hold anything
    return found
