"""What a report is about: the reporter's own words, and the files that they point at."""

import re
from collections.abc import Iterator

from issuelens.domain.text.frames import read_frame
from issuelens.domain.text.markdown import BARE_ADDRESS, HTML_COMMENT, Node, parse, prose
from issuelens.domain.text.origins import installed_path
from issuelens.domain.text.paths import Files, paths_in_traces, paths_named_in
from issuelens.domain.tracker.issues import Issue

_COMMENT = re.compile(rf"{HTML_COMMENT.pattern}|^\[(?://|comment)\]: [^\n]*", re.DOTALL | re.MULTILINE)
_CHOICE = re.compile(r"[\w/:+#-]++(?: [\w/:+#-]++)?")
_THEIR_OWN_FILE = re.compile(r"\bmy(?: own| project's| app's)? [`'\"*]*+[\w./\\-]{1,200}\.\w++", re.I)
_DOCUMENT_OR_SETTINGS = re.compile(r"[^/]+\.(?:md|rst|txt|json|ya?ml|toml|ini|cfg|conf)", re.I)
_IN_EVERY_PROJECT = re.compile(
    r"(?:package(?:-lock)?|[jt]sconfig|composer|settings|launch)\.json|(?:pyproject|cargo)\.toml|requirements\.txt"
    r"|pom\.xml|build\.gradle(?:\.kts)?|go\.(?:mod|sum)|\w+\.lock|(?:docker-)?compose\.ya?ml|(?:contributing|code_of_conduct)\.md",
    re.I,
)


def words_in(issue: Issue) -> str:
    """Where an area's keywords are looked for. A trace passes through many areas, and is judged by its files."""
    page = parse(issue.body)
    prompts = [each for each in page.find("heading") if issue.body.startswith("##", each.start)]
    words, after_frame = [], False
    for line in _without(issue.body, [*prompts, *_template(page)]).splitlines():
        frame = read_frame(line)
        if not (frame or (after_frame and line.startswith("    ")) or line.startswith("Traceback (")):
            words += [
                word
                for word in BARE_ADDRESS.sub(" ", line).split()
                if installed_path(word.replace("\\", "/").lstrip("`'\"(")) is None
            ]
        after_frame = frame is not None
    return " ".join([issue.title, *words, *issue.labels])


def files_in(issue: Issue) -> Files:
    """The innermost frame's comes first. The reporter's own `package.json` is not the repository's."""
    body = without_template(issue.body)
    traced = paths_in_traces(body, issue.repository)
    rest = "\n".join(line for line in body.splitlines() if not (traced and read_frame(line)))
    named = paths_named_in(_THEIR_OWN_FILE.sub(" ", f"{issue.title}\n{rest}"), issue.repository)
    after_a_slash = {name.rstrip(".") for name in re.findall(r"/([\w.@+~-]++)", rest)}

    def is_in_passing(path: str) -> bool:
        """A bare name such as README.md is usually a document that they read, or their own settings file."""
        singled_out = named[path] or path in issue.title or path in after_a_slash
        return bool(_IN_EVERY_PROJECT.fullmatch(path) or (_DOCUMENT_OR_SETTINGS.fullmatch(path) and not singled_out))

    return traced | {path: line for path, line in named.items() if not (path in traced or is_in_passing(path))}


def without_template(body: str) -> str:
    """Without hidden comments, and the task boxes that a form's author wrote."""
    return _without(body, list(_template(parse(body))))


def _template(page: Node) -> Iterator[Node]:
    """A task box was written by the form's author. Only a ticked choice, such as "Audio", says something."""
    for item in page.find("item"):
        if item.checked is False or (item.checked and not _CHOICE.fullmatch(prose(item))):
            yield item


def _without(markdown: str, nodes: list[Node]) -> str:
    """Cut from what was typed, since Markdown would garble a trace that is not in a block of code."""
    kept, position = [], 0
    for node in sorted(nodes, key=lambda each: each.start):
        if node.start >= position:
            kept.append(markdown[position : node.start])
            line_end = markdown.find("\n", node.start, node.end)
            position = node.end if line_end < 0 else line_end
    return _COMMENT.sub("", "".join([*kept, markdown[position:]]))
