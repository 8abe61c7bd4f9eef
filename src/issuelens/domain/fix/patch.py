"""What a patch may touch and hold."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace
from pathspec import GitIgnoreSpec

from issuelens.domain.effects.code import SAMPLE_NOTE
from issuelens.domain.fix.inline_tests import with_tests_of
from issuelens.domain.fix.verification import Candidate
from issuelens.domain.policy import is_relative_path
from issuelens.domain.refs import IssueRef, issues_named_in
from issuelens.domain.sandbox.operator import Project
from issuelens.domain.text.diffs import hunks
from issuelens.domain.text.lines import lines_of
from issuelens.domain.text.redaction import redact
from issuelens.domain.tracker.files import Change, File, FileTree, checksum

MAX_FILES = 50
MAX_PATCH_BYTES = 1024 * 1024
MAX_SAMPLE_BYTES = 32 * 1024
# All of .github, since a workflow also runs the actions and scripts beside it, and our policy lives there.
_ALWAYS_PROTECTED = (".github", ".git", ".gitmodules", ".gitattributes", "codeowners", "git~1", ".git.")
_CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b[\s:*_]+(?:GH-([0-9]{1,9})|(\S+))", re.IGNORECASE)


def tests_among(changes: Iterable[Change], base: FileTree, project: Project) -> list[Change]:
    """The patch without its fix: its test files, and its source files with only their new tests."""
    tests = []
    for change in changes:
        old = base.files.get(change.path)
        if _fits(project.test_paths, change.path):
            tests.append(change)
        elif old and change.text and (text := with_tests_of(change.path, _text(old), change.text)):
            tests.append(replace(change, text=text))
    return tests


def not_ignored(paths: Sequence[str], base: FileTree) -> list[str]:
    """Without what a build leaves behind, as far as the top .gitignore tells."""
    try:
        return list(
            GitIgnoreSpec.from_lines(_text(base.files.get(".gitignore")).splitlines()).match_files(paths, negate=True)
        )
    except ValueError:  # Git passes over a pattern that it cannot read, but the library refuses the file
        return list(paths)


def path_objection(paths: Sequence[str], project: Project) -> str | None:
    if len(paths) > MAX_FILES:
        return f"a patch may change {MAX_FILES} files at most"
    protected = [pattern.lower() for pattern in project.protected_paths]
    for path in paths:
        if not is_relative_path(path) or len(path) > 240:
            return f"{path[:80]!r} is not a path inside the repository"
        if any(part.lower() in _ALWAYS_PROTECTED for part in path.split("/")) or _fits(protected, path.lower()):
            return f"{path} is protected"
        if not _fits(project.allowed_paths, path):
            return f"{path} is outside the allowed paths"
    return None


def patch_objection(changes: Sequence[Change], base: FileTree, project: Project, secrets: Sequence[str]) -> str | None:
    if why := _files_objection(changes, base, project, secrets):
        return why
    tests = tests_among(changes, base, project)
    if deleted := [each.path for each in tests if each.text is None]:
        return f"it deletes the test {deleted[0]}"
    if not any(each.text for each in tests):
        return f"it adds no test, in a source file or in one that matches {', '.join(project.test_paths)}"
    return "it changes nothing but tests" if list(changes) == tests else None


def sample_objection(candidate: Candidate, base: FileTree, project: Project, secrets: Sequence[str]) -> str | None:
    if (sample := candidate.sample) is None:
        return None
    taken = {*base.files, *(each.path for each in candidate.changes), SAMPLE_NOTE}
    if not sample.files or any(each.path in taken or not each.text for each in sample.files):
        return "the sample must be new files of its own, which are not among the patch's"
    if sum(len((each.text or "").encode()) for each in sample.files) > MAX_SAMPLE_BYTES:
        return f"the sample may hold {MAX_SAMPLE_BYTES // 1024} KB"
    return _files_objection(sample.files, base, project, secrets)


def closing_objection(description: str, issue: IssueRef) -> str | None:
    """A merge closes each issue that follows one of GitHub's keywords, and only this one was asked for."""
    closed = " ".join(named or f"#{number}" for number, named in _CLOSING.findall(redact(description)))
    others = [each for each in issues_named_in(closed, issue.repository) if each.key != issue.key]
    return f"its description would close {others[0]} too, so put no word like `fixes` before that" if others else None


def unified_diff(changes: Iterable[Change], base: FileTree) -> str:
    lines: list[str] = []
    for change in changes:
        file = base.files.get(change.path)
        lines.append(f"--- a/{change.path}" if file else "--- /dev/null")
        lines.append("+++ /dev/null" if change.text is None else f"+++ b/{change.path}")
        # Compared with their endings, so that the preview shows each line that GitHub will.
        before, after = lines_of(_text(file)), lines_of(change.text or "")
        lines += (line.rstrip("\r\n") for line in hunks(before, after))
    return "\n".join(lines)


def _files_objection(changes: Sequence[Change], base: FileTree, project: Project, secrets: Sequence[str]) -> str | None:
    if why := path_objection([each.path for each in changes], project):
        return why
    if len({each.path for each in changes}) < len(changes):
        return "it names a file twice"
    if sum(len((each.text or "").encode()) for each in changes) > MAX_PATCH_BYTES:
        return f"the changed files may hold {MAX_PATCH_BYTES // 1024} KB in all"
    for change in changes:
        if why := _change_objection(change, base, secrets):
            return f"{change.path} {why}"
    return None


def _change_objection(change: Change, base: FileTree, secrets: Sequence[str]) -> str | None:
    before = base.files.get(change.path)
    if checksum(before) != change.replaces or not (before or change.text is not None):
        return "has changed on the default branch since the patch was made"
    if before and before.kind == "link":
        return "is a symbolic link"
    # Only new lines count: a file may always have held a sample key, or a byte order mark.
    old = set(_text(before).replace("\r\n", "\n").split("\n"))
    lines = (change.text or "").replace("\r\n", "\n").split("\n")
    added = "\n".join(line for line in lines if line not in old).removeprefix("\ufeff")
    return "gains a secret or an invisible character" if redact(added, secrets) != added else None


def _text(file: File | None) -> str:
    return file.content.decode(errors="replace") if file else ""


def _fits(patterns: Iterable[str], path: str) -> bool:
    return GitIgnoreSpec.from_lines(patterns).match_file(path)
